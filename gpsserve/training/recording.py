"""What a grove records of how it was trained. Nothing is recorded that cannot change it."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from gpsserve.model.names import as_list
from gpsserve.model.values import spell_number
from gpsserve.training.option_values import Splits
from gpsserve.training.options import Options, flag_name
from gpsserve.training.preparation.prepared import Prepared
from gpsserve.training.sources import name_of

_UNRECORDED = ("threads", "scheduler", "save_oob")


def recorded_options(data: Prepared, options: Options) -> dict[str, Any]:
    """A vector stands as its column's name, and a frame as a word in capitals."""
    given = {
        item.name: getattr(options, item.name) for item in fields(options) if item.name not in _UNRECORDED
    }
    given |= {role.replace("-", "_"): name for role, name in data.role_names.items() if role != "target"}
    if isinstance(options.folds, Splits):
        given["folds"] = "SPLITS"
    if options.test_file is not None:
        given["test_file"] = name_of(options.test_file, "TEST_FILE")
    return given


def command_line(source: Sequence[str], data: Prepared, options: Options) -> tuple[str, ...]:
    words = ["gpsserve", "train", *source, "--target", data.target.name]
    defaults = Options()
    for name, value in recorded_options(data, options).items():
        if value is True:
            words.append(flag_name(name))
        elif name == "where":
            words += [word for condition in value for word in (flag_name(name), condition)]
        elif value != getattr(defaults, name):
            words += [
                flag_name(name),
                as_list(map(_spelt, value)) if isinstance(value, tuple) else _spelt(value),
            ]
    return tuple(words)


def _spelt(value: Any) -> str:
    if isinstance(value, tuple):
        return "=".join(map(_spelt, value))
    return spell_number(value) if isinstance(value, float) else str(value)
