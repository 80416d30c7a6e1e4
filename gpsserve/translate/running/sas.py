"""A SAS program that holds records and their expected scores, and checks the model's code against them."""

import math
from pathlib import Path
from typing import Any

from gpsserve.model.model import Model
from gpsserve.translate.languages import sas
from gpsserve.translate.options import Options
from gpsserve.translate.plan import lower
from gpsserve.translate.rendering import filled_lines, render
from gpsserve.translate.running.comparison import TOLERANCE, Expected
from gpsserve.translate.running.records import Columns, text_columns

# Older SAS reads data lines as 80-column cards.
_CARD = 78
# SAS may read a 17-digit number a bit or two off, so its records keep this far from a threshold, or on it.
EDGE_GAP = 1e-12
_OPENING = "/* Written by gpsserve verify."


def is_checking_program(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(_OPENING)) == _OPENING.encode()


def checking_program(model: Model, code: str, columns: Columns) -> str:
    """`code` is the model's fragment, with RESIDUAL."""
    plan = lower(model)
    variables, outputs, space = sas.names_of(plan, Options(residual=True))
    expected = Expected(model, columns)

    # Data lines hold only numbers. A text value is a number there, and a literal in the code that follows.
    fields: dict[str, list[Any]] = {space.claim("_v_record"): list(range(1, expected.count + 1))}
    decoded: list[tuple[str, str, dict[str, int], int]] = []

    def add_text(variable: str, values: list[Any]) -> None:
        positions = {
            value: n for n, value in enumerate(dict.fromkeys(v for v in values if v and v.strip(" ")), 1)
        }
        field = space.claim(f"_v_text{len(decoded) + 1}")
        fields[field] = [positions.get(value, 0) for value in values]
        decoded.append(
            (variable, field, positions, max((len(value.encode()) for value in positions), default=1))
        )

    text = text_columns(model)
    for column, values in columns.items():
        if column in text:
            add_text(variables[column], values)
        else:
            fields[variables[column]] = values

    checks = []
    for name, scores in expected.values.items():
        wanted, allowed = (
            space.claim(f"_v_expected_{name.lower()}"),
            space.claim(f"_v_allowed_{name.lower()}"),
        )
        if scores.dtype == object:
            add_text(wanted, scores.tolist())
        else:
            fields[wanted] = scores.tolist()
        if name in expected.scales:
            fields[allowed] = [float(f"{TOLERANCE * scale:.3g}") for scale in expected.scales[name]]
        elif name == "CLASS":
            fields[allowed] = expected.undecided.astype(int).tolist()
        checks.append((name, outputs[name], wanted, allowed))

    cards = [
        line
        for record in zip(*fields.values(), strict=True)
        for line in filled_lines(
            ("." if v is None or math.isnan(v) else sas.literal(v) for v in record), width=_CARD
        )
    ]
    return render(
        "sas/check.j2",
        plan,
        opening=_OPENING,
        code=code,
        count=expected.count,
        fields=list(fields),
        cards=cards,
        decoded=decoded,
        checks=checks,
        own={name: space.claim(f"_v_{name}") for name in ("differs", "failures", "checked")},
        literal=sas.literal,
        statement=sas.statement,
    )
