"""Facts about each SQL engine."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from gpsserve.errors import OptionError, listed, quoted


def _standard_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _joined_string(function: str) -> Callable[[str], str]:
    """Spell control characters by number, since editors and shells rewrite line breaks."""

    def write(text: str) -> str:
        pieces = re.findall(r"[\0-\x1f]|[^\0-\x1f]+", text) or [""]
        return " || ".join(f"{function}({ord(p)})" if "" < p < " " else _standard_string(p) for p in pieces)

    return write


def _escaped(text: str, awkward: str) -> str:
    return re.sub(rf"[\0-\x1f\\{awkward}]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _postgres_string(text: str) -> str:
    # An E string reads the same whatever standard_conforming_strings says.
    escaped = _escaped(text, "")
    return ("" if escaped == text else "E") + _standard_string(escaped)


def _mysql_string(text: str) -> str:
    # Hexadecimal reads the same whatever the SQL mode and the connection's character set.
    plain = text.isascii() and text.isprintable() and "\\" not in text
    return _standard_string(text) if plain else f"_utf8mb4 X'{text.encode().hex()}'"


def _spark_string(text: str) -> str:
    # Spark substitutes ${name} even inside a string.
    return "'" + _escaped(text, "'").replace("${", "\\u0024{") + "'"


def _mysql_name_fault(name: str) -> str | None:
    if len(name) > 64:
        return "it is over 64 characters long"
    if name != name.rstrip(" \t\n\r\f\v"):
        return "it ends in a space"
    return "it has a character past U+FFFF" if max(name) > "\uffff" else None


@dataclass(frozen=True)
class Dialect:
    """In each format, {0} is a column, and {1} lists the words for a missing number in upper case."""

    title: str
    double: str
    number: str  # reads a column as a double, with NULL for a missing value
    faulty: str  # holds for an infinity, and for a word that `number` would read without an error
    text: str  # reads a column without outer spaces, in a form that compares exactly
    string: Callable[[str], str] = _standard_string
    quote: str = '"'
    zero: str = "0e0"
    fence: str = ""  # ends a subquery that the planner must not copy into each use of its columns
    same_name: Callable[[str], object] = str.lower  # equal for names that the engine cannot tell apart
    name_fault: Callable[[str], str | None] = lambda name: None
    holds_nul: bool = False
    maps_levels: bool = False
    joins_levels: bool = False  # it compares exactly in a join too, and indexes a list of VALUES
    integer: str = "INTEGER"  # as CAST names it
    most_columns: int | None = None  # in a table
    reads_rows_as_json: bool = False  # where the engines share no form of VALUES

    def identifier(self, name: str) -> str:
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def path(self, name: str) -> str:
        if not all(name.split(".")):
            raise OptionError(f"{quoted(name)} is not a name for SQL. Give one like houses or sales.houses.")
        return ".".join(map(self.identifier, name.split(".")))


DIALECTS = {
    "ansi": Dialect(
        "standard SQL",
        "DOUBLE PRECISION",
        # The test fails for NaN, and for text in SQLite, which CAST alone would read as 0.
        "CASE WHEN {0} <= CAST(1e308 AS DOUBLE PRECISION) THEN CAST({0} AS DOUBLE PRECISION) END",
        "{0} NOT BETWEEN CAST(-1e308 AS DOUBLE PRECISION) AND CAST(1e308 AS DOUBLE PRECISION)\n"
        "        AND UPPER(TRIM(CAST({0} AS VARCHAR(99)))) NOT IN ({1})",
        "TRIM({0})",
    ),
    "sqlite": Dialect(
        "SQLite",
        "REAL",
        # CAST alone reads any text as 0, such as the empty text that .import leaves for a missing value.
        "CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
        "{0} NOT BETWEEN CAST(-1e308 AS REAL) AND CAST(1e308 AS REAL)\n"
        "        AND UPPER(TRIM({0})) NOT IN ({1})",
        "TRIM({0})",
        _joined_string("char"),
        fence="LIMIT -1 OFFSET 0",
        most_columns=2_000,
        joins_levels=True,
    ),
    "duckdb": Dialect(
        "DuckDB",
        "DOUBLE",
        "NULLIF(CAST({0} AS DOUBLE), 'NaN')",
        "ISINF(CAST({0} AS DOUBLE))",
        "TRIM({0}, ' ') COLLATE C",
        _joined_string("chr"),
        joins_levels=True,
        holds_nul=True,
    ),
    "postgres": Dialect(
        "PostgreSQL",
        "DOUBLE PRECISION",
        "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')",
        "ABS(CAST({0} AS DOUBLE PRECISION)) = 'Infinity'",
        'TRIM(CAST({0} AS TEXT)) COLLATE "C"',
        _postgres_string,
        zero="0::float8",
        fence="OFFSET 0",
        most_columns=1_600,
        joins_levels=True,
        same_name=lambda name: name.encode()[:63].decode(errors="ignore"),
    ),
    "mysql": Dialect(
        "MySQL and MariaDB",
        "DOUBLE",
        "CAST({0} AS DOUBLE)",
        # CAST reads any text as 0. The character set of a numeric type is binary.
        "CHARSET({0}) <> 'binary' "
        "AND {0} NOT REGEXP '^ *[-+]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][-+]?[0-9]+)? *$'",
        "CAST(TRIM(CONVERT({0} USING utf8mb4)) AS BINARY)",
        _mysql_string,
        quote="`",
        fence="LIMIT 18446744073709551615",
        name_fault=_mysql_name_fault,
        integer="SIGNED",
        most_columns=4_096,
        reads_rows_as_json=True,
        holds_nul=True,
    ),
    "spark": Dialect(
        "Spark SQL",
        "DOUBLE",
        "NANVL(CAST({0} AS DOUBLE), NULL)",
        "ABS(CAST({0} AS DOUBLE)) = DOUBLE('Infinity')",
        "TRIM({0})",
        _spark_string,
        quote="`",
        name_fault=lambda name: "Spark substitutes ${...}" if "${" in name else None,
        maps_levels=True,
        holds_nul=True,
    ),
}


def find_dialect(name: str | None) -> Dialect:
    key = (name or "ansi").lower()
    if key not in DIALECTS:
        raise OptionError(f"There is no dialect {quoted(name)}. Choose from {listed(DIALECTS)}.")
    return DIALECTS[key]
