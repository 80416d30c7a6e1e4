"""Every training option, declared once for the command line, `gpsserve.train` and docs/options.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from gpsserve.errors import OptionError, quoted
from gpsserve.families import FAMILIES
from gpsserve.limits import MOST_FOLDS, MOST_POINTS, MOST_STEPS
from gpsserve.model.names import nearest
from gpsserve.training import option_values as read

DEFAULT_FOLDS = 10


class Declaration(NamedTuple):
    group: str
    metavar: str
    reader: read.Reader
    help: str
    shown_default: str = ""
    repeatable: bool = False  # a list, to which each use on the command line adds


def _option(*declaration: Any, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(*declaration, **more)})


@dataclass(frozen=True)
class Options:
    predictors: tuple[str, ...] | None = _option(
        "Columns", "A,B", read.names, "The columns to choose among.", "all the others", repeatable=True
    )
    exclude: tuple[str, ...] = _option(
        "Columns", "A,B", read.names, "Columns that are not predictors.", default=(), repeatable=True
    )
    categorical: tuple[str, ...] = _option(
        "Columns",
        "A,B",
        read.names,
        "Columns to treat as categories, although they hold numbers, dates or nearly distinct text.",
        default=(),
        repeatable=True,
    )
    weight: object = _option(
        "Columns", "COLUMN", lambda value: value, "Row weights. Rows of weight 0 are not used."
    )
    event: str | None = _option(
        "Columns",
        "VALUE",
        read.level,
        "The value of a binary target whose probability is modelled.",
        "1, true or yes; else the rarer value",
    )
    reference: tuple[tuple[str, str], ...] = _option(
        "Columns",
        "COLUMN=LEVEL",
        read.levels_by_column,
        "A category's level that gets no dummy.",
        default=(),
        repeatable=True,
    )
    family: str | None = _option(
        "Model",
        "|".join(FAMILIES),
        read.one_of(*FAMILIES),
        "The loss: squared error, or logistic.",
        "binomial for a target with two values, else normal",
    )
    elasticity: tuple[float, ...] = _option(
        "Path",
        "E,E",
        read.elasticities,
        "A path for each: 0 is compact, 1 the lasso, 2 ridge. 0:2:21 gives 21 evenly spaced.",
        "0,1,1.1,2",
        default=(0.0, 1.0, 1.1, 2.0),
        repeatable=True,
    )
    steps: int | None = _option(
        "Path",
        "N",
        read.or_auto(read.whole_number(1, MOST_STEPS)),
        "The most steps on a path. With auto, a path stops once it is clearly past its best.",
        "auto",
    )
    points: int = _option(
        "Path", "N", read.whole_number(2, MOST_POINTS), "Models saved from each path.", "200", default=200
    )
    skew: float | None = _option(
        "Path",
        "S",
        read.or_auto(read.number_between(0, 100)),
        "1 spaces the points evenly in learn loss; more crowds them towards the path's end.",
        "auto",
    )
    learn_rate: float | None = _option(
        "Path",
        "R",
        read.or_auto(read.number_between(0, 1)),
        "The fraction of the loss that one step removes.",
        "auto",
    )
    missing: str = _option(
        "Preparation",
        "flag|impute|drop",
        read.one_of("flag", "impute", "drop"),
        "impute fills a missing number with the median; flag also offers an 'is missing' term; "
        "drop leaves incomplete rows out, and unscored.",
        "flag",
        default="flag",
    )
    case: str | None = _option(
        "Preparation",
        "keep|ignore",
        read.one_of("keep", "ignore"),
        "Whether levels that differ only in letter case stay apart.",
        "ignore, but ask if both spellings are common",
    )
    folds: int | None = _option(
        "Testing", "V", read.whole_number(2, MOST_FOLDS), "Cross-validation folds.", str(DEFAULT_FOLDS)
    )
    test_fraction: float | None = _option(
        "Testing", "F", read.number_between(0, 1), "Test on about this share of the rows, drawn at random."
    )
    no_test: bool = _option(
        "Testing", "", read.flag, "Learn from all rows, and choose the optimal point by BIC.", default=False
    )
    seed: int = _option(
        "Testing",
        "N",
        read.whole_number(0, 2**32 - 1),
        "Changes the rows that --test-fraction draws. 0 draws SPM's.",
        "0",
        default=0,
    )
    threads: int | None = _option(
        "Machine", "N", read.whole_number(1, 1024), "The most cores to use. The model is the same.", "all"
    )


DECLARATIONS: dict[str, Declaration] = {item.name: item.metadata["declaration"] for item in fields(Options)}


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_options(given: Mapping[str, Any]) -> Options:
    """Check the values that a user gave. None stands for an option's default."""
    options = Options(**{name: _read(name, value) for name, value in given.items() if value is not None})
    testing = [flag_name(name) for name in ("folds", "test_fraction", "no_test") if getattr(options, name)]
    if len(testing) > 1:
        raise OptionError(f"{' and '.join(testing)} are different ways of testing. Give only one of them.")
    return options


def _read(name: str, value: Any) -> Any:
    if name not in DECLARATIONS:
        guess = nearest(name, DECLARATIONS)
        hint = f"Did you mean {quoted(guess)}?" if guess else f"The options are {', '.join(DECLARATIONS)}."
        raise OptionError(f"There is no training option {quoted(name)}. {hint}")
    try:
        return DECLARATIONS[name].reader(value)
    except ValueError as error:
        raise OptionError(f"{flag_name(name)} must be {error}, not {quoted(value)}.") from None
