"""The reader of SAS, SPSS and Stata files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from gpsserve.arrays import Floats
from gpsserve.errors import DataError, quoted
from gpsserve.files import FilePath
from gpsserve.tables import arrow
from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.formats import SAS, SPSS, STATA, damaged, extension, opened, other_format
from gpsserve.tables.table import FileTable, Table

# Large, since the library passes over all the earlier rows to reach a block.
BLOCK_CELLS = 1 << 22
_READERS = {
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
}
_TRANSPORT_RECORD = 80
_DAY = 86_400
_LATEST_SECOND = 253_402_300_800  # the year 10000

# A date is a number that only its display format marks. The library knows too few formats, and cannot
# type a block whose dates are all missing. For each format: what it shows, and the seconds in a unit.
_CLOCKS: dict[str, list[tuple[str, str, float]]] = {
    SAS: [
        (r"DATETIME|(DATE|MDY)AMPM|DT[A-Z]+|([BE]|IS)8601D[TNZX]|NLDATM[A-Z]*", "moment", 1),
        (
            r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|MON(YY|NAME|TH)|YEAR|QTRR?|"
            r"(WEEK|WORD)DAT[EX]|WEEKDAY|DOWNAME|JULIAN|([BE]|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|MY|W[DK]X)",
            "day",
            _DAY,
        ),
        (r"TIME(AMPM)?|TOD|HHMM|([BE]|IS)8601TM", "time", 1),
    ],
    SPSS: [
        ("DATETIME|YMDHMS", "moment", 1),
        ("[AEJS]?DATE|MOYR|QYR|WKYR", "day", 1),
        ("[DM]?TIME", "time", 1),
    ],
    STATA: [("%-?t[cC].*", "moment", 0.001), ("%-?t?d.*", "day", _DAY)],
}
_EPOCHS = {SAS: "1960-01-01", SPSS: "1582-10-14", STATA: "1960-01-01"}


def read_whole(path: FilePath, encoding: str | None) -> Table:
    columns, facts = _read(path, encoding)
    coded = {
        name
        for name, labels in facts.variable_value_labels.items()
        if facts.variable_measure.get(name) != "scale"
        and set(columns.column(name).drop_null().unique().to_pylist()) <= set(labels)
    }
    return ArrowTable(columns, quoted(path, 200), coded=coded)


def read_in_blocks(path: FilePath, encoding: str | None) -> Iterator[FileTable]:
    _, facts = _read(path, encoding, metadataonly=True)
    size, done = max(1, BLOCK_CELLS // max(1, facts.number_columns)), 0
    while True:
        columns, _ = _read(path, encoding, row_offset=done, row_limit=size)
        table = ArrowTable(columns, quoted(path, 200), done)
        done += table.row_count
        table.share_read = done / facts.number_rows if facts.number_rows else None
        yield table
        if table.row_count < size or done == facts.number_rows:
            return


def _read(path: FilePath, encoding: str | None, **part: Any) -> tuple[Any, Any]:
    kind = str(other_format(path))
    with opened(path) as stream:
        # A transport file does not state its rows, so only its length shows that it was cut.
        if extension(path) == ".xpt" and Path(path).stat().st_size % _TRANSPORT_RECORD:
            raise damaged(path, kind)
        try:
            values, facts = _READERS[extension(path)](
                stream, encoding=encoding, output_format="dict", disable_datetime_conversion=True, **part
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
                raise DataError(
                    f"The text in {quoted(path, 200)} is not in the encoding that was stated or assumed. "
                    "Name its encoding with --encoding, such as cp1252."
                ) from None
            raise damaged(path, kind) from None
    columns = [
        arrow.strings([text or "" for text in values[name]])
        if facts.readstat_variable_types[name] == "string"
        else _numbers(np.array(values[name], np.float64), facts.original_variable_types[name] or "", kind)
        for name in facts.column_names
    ]
    return pa.Table.from_arrays(columns, facts.column_names), facts


def _numbers(values: Floats, display: str, kind: str) -> arrow.Column:
    for pattern, shows, unit in _CLOCKS[kind]:
        if re.fullmatch(rf"(?:{pattern})[\d.]*", display, re.IGNORECASE):
            return _times(values) if shows == "time" else _dates(values * unit, _EPOCHS[kind], shows)
    return arrow.column(values)


def _dates(seconds: Floats, epoch: str, shows: str) -> arrow.Column:
    known = abs(seconds) < 2 * _LATEST_SECOND
    seconds = np.where(known, seconds, 0) + np.datetime64(epoch, "s").astype(np.int64)
    if shows == "day":
        return arrow.from_numpy((seconds // _DAY).astype(np.int32), known).view(pa.date32())
    return arrow.from_numpy(np.round(seconds * 1e3).astype(np.int64), known).view(pa.timestamp("ms"))


def _times(seconds: Floats) -> arrow.Column:
    """Give text, since a time here can be negative or pass 24 hours."""

    def spelt(time: float) -> str:
        minutes, rest = divmod(round(abs(time), 6), 60)
        clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").removesuffix(".")
        return "-" * (time < 0) + clock

    distinct, codes = np.unique(seconds, return_inverse=True)
    return arrow.taken(arrow.strings([spelt(t) if np.isfinite(t) else "" for t in distinct.tolist()]), codes)
