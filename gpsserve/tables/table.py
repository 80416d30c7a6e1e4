"""What training and scoring ask of the user's data, whatever it came from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from gpsserve.arrays import Floats, Ints
from gpsserve.model.names import ColumnNames
from gpsserve.model.values import Value

Kind = Literal["number", "text", "date"]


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

    @cached_property
    def columns(self) -> ColumnNames:
        return ColumnNames(self.names, self.source)

    @abstractmethod
    def kinds(self, positions: Sequence[int]) -> list[Kind]:
        """Infer what the columns hold, for training. One with no value at all holds numbers.

        A column of numbers with a few stray words is an error that names column, row and value.
        """

    @abstractmethod
    def numbers(self, positions: Sequence[int]) -> Floats:
        """Give an array row for each column, in single or double precision, with NaN for a missing value.

        It may be a view of the caller's data in any memory order, so it must not be written to. A word or
        an infinity is an error that names column, row and value.
        """

    @abstractmethod
    def labels(self, position: int) -> Labels: ...

    @abstractmethod
    def place(self, row: int) -> str:
        """Say where the user finds a row, such as "line 17 of 'houses.csv'"."""
