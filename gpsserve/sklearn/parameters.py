"""The estimators' parameters: `cv`, and whatever the training options and the selector declare."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import field, fields, make_dataclass
from typing import Any, NamedTuple

from gpsserve.grove.selection import Selector
from gpsserve.training.options import DECLARATIONS, DEFAULT_FOLDS, Options

# `cv` stands for the folds, the event is always `classes_[1]`, and a test file would have no `y`.
_NOT_OFFERED = ("folds", "event", "test_file")
_DOC_WIDTH = 100


class Parameter(NamedTuple):
    default: Any
    help: str
    shown_default: str = ""


_TRAINING = {
    item.name: Parameter(item.default, DECLARATIONS[item.name].help, DECLARATIONS[item.name].shown_default)
    for item in fields(Options)
    if item.name not in _NOT_OFFERED
}
# A name in both, such as `elasticity`, goes to training, which settles it for the selector too.
_SELECTING = {
    item.name: Parameter(item.default, item.metadata["help"])
    for item in fields(Selector)
    if item.name not in DECLARATIONS
}
_CV = Parameter(
    None,
    "A number of folds, a scikit-learn splitter, or a list of (learn positions, test positions).",
    f"{DEFAULT_FOLDS} folds",
)
PARAMETERS = {"cv": _CV, **_SELECTING, **_TRAINING}


def initializer(class_name: str) -> Callable[..., None]:
    """Make an `__init__` that stores each parameter. scikit-learn reads their names from its signature."""
    declared = [(name, object, field(default=item.default)) for name, item in PARAMETERS.items()]
    made = vars(make_dataclass(class_name, declared, kw_only=True))["__init__"]
    made.__annotations__ = {}
    return made


def documented(docstring: str | None) -> str:
    """Follow a class's docstring with its parameters, laid out as scikit-learn's are."""
    lines = ["Parameters", "----------"]
    for name, item in PARAMETERS.items():
        meaning = f" Default: {item.shown_default}." if item.shown_default else ""
        lines.append(f"{name} : default={item.default!r}")
        lines += ["    " + line for line in textwrap.wrap(item.help + meaning, _DOC_WIDTH)]
    return f"{(docstring or '').rstrip()}\n\n" + textwrap.indent("\n".join(lines), "    ")


def training_options(values: Mapping[str, Any]) -> dict[str, Any]:
    return _changed(values, _TRAINING)


def selector(values: Mapping[str, Any]) -> dict[str, Any]:
    return _changed(values, _SELECTING)


def _changed(values: Mapping[str, Any], declared: Mapping[str, Parameter]) -> dict[str, Any]:
    """Leave out the defaults, as some options may be given only along with another."""
    return {
        name: values[name]
        for name, (default, *_) in declared.items()
        if name in values and not (type(values[name]) is type(default) and values[name] == default)
    }
