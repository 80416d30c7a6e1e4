"""The options of `translate`, declared once for the command and for Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from gpsserve.errors import OptionError, listed, quoted
from gpsserve.model.names import from_list

LANGUAGES = ("sas", "c", "java", "pmml", "sql")
SPARSE_LANGUAGES = ("c", "java", "sql")


def _option(languages: Sequence[str], metavar: str, help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"languages": languages, "metavar": metavar, "help": help})


@dataclass(frozen=True)
class Options:
    name: str | None = _option(
        LANGUAGES, "NAME", "The C prefix, the Java class, the PMML model, or the data set that SAS writes."
    )
    table: str | None = _option(
        ("sas", "sql"), "NAME", "The table to score. SQL reads 'records' without it, and SAS gets a fragment."
    )
    id: str | Sequence[str] | None = _option(("sas", "sql"), "A,B", "SAS, SQL: columns to pass through.")
    residual: bool = _option(
        LANGUAGES,
        "",
        "SAS, SQL, PMML: also read the target and give RESIDUAL. C and Java always offer it.",
        False,
    )
    sparse: bool = _option(
        SPARSE_LANGUAGES, "", "C, Java, SQL: take a record as the indices and values that are not 0.", False
    )
    dialect: str | None = _option(
        ("sql",), "D", "SQL: ansi (default), sqlite, duckdb, postgres, mysql, spark."
    )
    view: str | None = _option(("sql",), "NAME", "SQL: create this view instead of running a query.")
    header: bool = _option(("c",), "", "C: give the header file instead of the source.", False)
    package: str | None = _option(("java",), "NAME", "Java: the class's package.")
    begin_label: str | None = _option(("sas",), "LABEL", "SAS: label the start, as SPM's MODELBEGIN does.")
    done_label: str | None = _option(("sas",), "LABEL", "SAS: label the end, as SPM's MODELDONE does.")
    present_test: str | None = _option(
        ("sas",), "TEST", "SAS: the test that a number is present, such as SPM's 'gt .z'."
    )

    @property
    def id_columns(self) -> list[str]:
        names = from_list(self.id, keep_blanks=True) if isinstance(self.id, str) else self.id or ()
        if not all(names):
            raise OptionError("--id has an empty name. List the columns as A,B.")
        return list(dict.fromkeys(names))


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def checked_options(language: str, given: dict[str, Any]) -> Options:
    if language not in LANGUAGES:
        raise OptionError(f"There is no language {quoted(language)}. Choose from {listed(LANGUAGES)}.")
    declared = {item.name: item for item in fields(Options)}
    for name, value in given.items():
        if name not in declared:
            raise OptionError(f"There is no option {quoted(name)}. Choose from {listed(declared, None)}.")
        languages = declared[name].metadata["languages"]
        if value == "":
            raise OptionError(f"{flag(name)} is empty. Give it a value or leave it out.")
        if value and language not in languages:
            raise OptionError(f"{flag(name)} is for {' and '.join(languages)}, not {language}. Leave it out.")
    return Options(**given)
