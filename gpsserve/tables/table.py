"""What training and scoring ask of the user's data, whatever it came from."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from gpsserve.arrays import Floats, Ints, Positions
from gpsserve.errors import DataError, listed, quoted
from gpsserve.limits import MOST_COLUMNS
from gpsserve.model.missing_codes import NO_CODES, MissingCodes
from gpsserve.model.names import ColumnNames, NumberedNames
from gpsserve.model.values import Value

Kind = Literal["number", "text", "date"]
# The decimal mark. None is for a file that does not show which it uses.
Mark = Literal["point", "comma"] | None

INFINITE = "which is infinite. Give a finite number, or leave it empty if it is missing."


class Labels(NamedTuple):
    """A column's distinct values, and each row's position among them.

    Text is as typed, so `00123` keeps its zeros. A missing value is None, NaN or blank text.
    """

    values: list[Value]
    codes: Ints


class Table(ABC):
    """Columns are addressed by position, and rows are counted from 0."""

    source: str  # for messages: a quoted file name, "the frame" or "the matrix"
    names: Sequence[str]
    row_count: int
    decimal: Mark = "point"  # how text spells a number
    index: Any = None  # a frame's own, which its scores keep
    notes: Sequence[str] = ()  # sentences on what the reader skipped
    advice: str = ""  # for a user who names a column that is not there
    missing_codes: MissingCodes = NO_CODES
    # What a sparse file holds beside its matrix, such as qid. Training offers these only if they are named.
    not_predictors: Sequence[int] = ()

    @cached_property
    def columns(self) -> ColumnNames:
        return ColumnNames(self.names, self.source, self.advice)

    def parsing(self, codes: MissingCodes) -> Self:
        """Give a twin that reads these as missing where it turns text into numbers. See `without_codes`."""
        twin = copy.copy(self)
        twin.missing_codes = codes
        return twin

    @abstractmethod
    def kinds(self, positions: Positions) -> list[Kind]:
        """Infer what the columns hold, for training. One with no value at all holds numbers.

        A column of numbers with a few stray words is an error that names column, row and value.
        """

    @abstractmethod
    def numbers(self, positions: Sequence[int]) -> Floats:
        """Give an array row for each column, in single or double precision, with NaN for a missing value.

        It may be a view of the caller's data in any memory order, so it must not be written to. A word or
        an infinity is an error that names column, row and value.
        """

    def sparse_numbers(self, positions: Positions) -> Any:
        """Give a sparse table's columns as a `scipy.sparse.csr_array`, or None if the table is not sparse.

        It has a row for each record, sorted indices and no duplicates, and may have stored zeros. The rest
        is as in `numbers`: it too may share the caller's arrays.
        """
        return None

    @abstractmethod
    def labels(self, position: int) -> Labels: ...

    def number_labels(self, position: int) -> Labels:
        """Give labels for a category whose levels are numbers: `2,5` and `$800` come as floats."""
        return self.labels(position)

    @abstractmethod
    def place(self, row: int) -> str:
        """Say where the user finds a row, such as "line 17 of 'houses.csv'"."""

    def fault(self, position: int, row: int, value: object, advice: str) -> DataError:
        column = quoted(self.names[position])
        return DataError(f"Column {column} has {quoted(value)} in {self.place(row)}, {advice}")


class FileTable(Table):
    """A block of a file's rows, with what `score` needs to pass its columns on."""

    empty_rows = 0  # skipped
    share_read: float | None = None  # of the file, at the end of this block; None if its length is unknown

    @abstractmethod
    def copied(self, position: int) -> Any:
        """Give a column as an Arrow array of the file's own type: text as typed, or numbers, or dates."""

    @abstractmethod
    def only(self, rows: Ints) -> "FileTable":
        """Give a table of just these rows. They keep their places."""


def check_names(names: Sequence[str], where: str) -> None:
    if len(names) > MOST_COLUMNS:
        raise DataError(f"There are {len(names):,} columns in {where}, and the limit is {MOST_COLUMNS:,}.")
    if isinstance(names, NumberedNames):
        repeated = [
            name for at, name in enumerate(names.others, len(names.numbers)) if names.find(name) != at
        ]
    else:
        repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise DataError(
            f"More than one column is named {listed(repeated)} in {where}. Give each its own name."
        )
