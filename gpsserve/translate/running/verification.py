"""Translate a model, run it on every engine that can be had, and compare each with the scorer."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import NamedTuple

from gpsserve.errors import TranslationError
from gpsserve.model.model import Model
from gpsserve.translate.running import sql
from gpsserve.translate.running.comparison import Difference, Expected
from gpsserve.translate.running.compiled import CRunner, JavaRunner
from gpsserve.translate.running.pmml import EVALUATORS, PmmlRunner
from gpsserve.translate.running.records import Columns
from gpsserve.translate.running.runner import RunError, Runner, UnavailableError
from gpsserve.translate.translate import translate


class Engine(NamedTuple):
    language: str
    dialect: str | None
    title: str
    start: Callable[[], Runner]
    sparse: bool = False  # it gets the code of `--sparse`


class Finding(NamedTuple):
    """The code ran and gave a `difference`, or it `failed`, or it was `not_run`."""

    engine: Engine
    difference: Difference | None = None
    failed: str | None = None
    not_run: str | None = None

    @property
    def agrees(self) -> bool:
        return self.difference is not None and self.difference.agrees


def engines(*, postgres: str | None = None, mysql: str | None = None) -> list[Engine]:
    """`postgres` and `mysql` are the addresses of servers. None is ever guessed."""
    return [
        Engine("c", None, "C compiler", CRunner),
        Engine("java", None, "JDK", JavaRunner),
        *(Engine("pmml", None, package, partial(PmmlRunner, package)) for package in EVALUATORS),
        Engine("sql", "ansi", "SQLite", partial(sql.SqliteRunner, "ansi")),
        Engine("sql", "sqlite", "SQLite", sql.SqliteRunner),
        Engine("sql", "duckdb", "DuckDB", sql.DuckdbRunner),
        Engine("sql", "postgres", "PostgreSQL", partial(sql.PostgresRunner, postgres)),
        Engine("sql", "mysql", "MySQL", partial(sql.MysqlRunner, mysql)),
        Engine("sql", "spark", "Spark", sql.SparkRunner),
    ]


def verify(model: Model, columns: Columns, chosen: Sequence[Engine]) -> Iterator[Finding]:
    expected = Expected(model, columns)
    for engine in chosen:
        try:
            with engine.start() as runner:
                runner.sparse = engine.sparse
                code = translate(model, engine.language, **runner.options(model, columns))
                outputs = runner.run(model, code, columns)
                finding = Finding(engine, expected.compare(outputs, runner.gives_residual))
        except UnavailableError as absence:
            finding = Finding(engine, not_run=str(absence))
        except (RunError, TranslationError, BrokenExecutor) as fault:
            finding = Finding(engine, failed=str(fault))
        yield finding
