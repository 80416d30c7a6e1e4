"""A model's inputs and target: columns of the user's data, with their preparation."""

import math
from dataclasses import dataclass
from functools import cached_property

from gpsserve.model.values import Value, level_number, level_text

# The codes of values that are not one of the known levels.
MISSING = -1
UNSEEN = -2


@dataclass(frozen=True, slots=True)
class Level:
    """`matches` holds a text level's spellings, or a numeric one's number. The missing level has none."""

    name: str
    matches: tuple[str, ...] | tuple[float, ...]


@dataclass(frozen=True)
class Levels:
    """The known values of a category. Where `numeric`, they are compared as numbers."""

    items: tuple[Level, ...]
    numeric: bool

    @cached_property
    def _codes(self) -> dict[object, int]:
        return {match: code for code, level in enumerate(self.items) for match in level.matches}

    def code(self, value: Value) -> int:
        """Give the position of the value's level, or MISSING, or UNSEEN."""
        if self.numeric:
            number = level_number(value)
            return MISSING if number is not None and math.isnan(number) else self._codes.get(number, UNSEEN)
        text = level_text(value)
        return self._codes.get(text, UNSEEN) if text else MISSING


@dataclass(frozen=True, slots=True)
class NumberInput:
    """A missing value becomes `fill`, or with no fill leaves the record unscored. Then the caps apply."""

    name: str
    fill: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class CategoryInput:
    """An unseen value takes the level `most_frequent`, and a missing one the level `fill`.

    With no fill, a missing value leaves the record unscored.
    """

    name: str
    levels: Levels
    most_frequent: int
    fill: int | None


Input = NumberInput | CategoryInput


@dataclass(frozen=True, slots=True)
class Target:
    """A binary target has two `classes`: the second is the event, so a class's code is its observed value.

    The last three name columns.
    """

    name: str
    classes: Levels | None = None
    offset: str | None = None  # it is added to the linear predictor
    exposure: str | None = None  # its log is added; only with the log link
    trials: str | None = None  # the target then holds successes, and is observed as a share of these

    @property
    def event(self) -> str | None:
        return self.classes.items[1].name if self.classes else None

    @property
    def offsets(self) -> dict[str, str]:
        """Give the columns that every score needs beside the inputs, by role."""
        roles = {"offset": self.offset, "exposure": self.exposure}
        return {role: column for role, column in roles.items() if column is not None}

    @property
    def roles(self) -> dict[str, str]:
        """Give the offsets, and then the trials."""
        return self.offsets if self.trials is None else {**self.offsets, "trials": self.trials}
