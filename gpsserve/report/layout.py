"""Plain aligned text, which reads the same on a terminal, in a log and in a pipe."""

import math
from collections.abc import Sequence

from rich.cells import cell_len

from gpsserve.errors import printable


def figure(value: float | None, digits: int = 6) -> str:
    """Round to significant digits, without an exponent where the number is of an everyday size."""
    if value is None:
        return "-"
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capitalized(text: str) -> str:
    """Unlike str.capitalize, leave the rest as it is: AICc."""
    return text[:1].upper() + text[1:]


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1, indent: str = "  ") -> str:
    """Align the first `text_columns` columns left and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return cell + padding if column < text_columns else padding + cell

    return "\n".join((indent + "  ".join(map(padded, range(len(row)), row))).rstrip() for row in cells)
