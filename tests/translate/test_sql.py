import math
import sqlite3
from dataclasses import replace

import pytest

from gpsserve.model.missing_codes import missing_codes
from gpsserve.model.terms import Comparison, LevelIn, NumberValue
from gpsserve.translate.languages import sql
from gpsserve.translate.running.runner import RunError
from gpsserve.translate.running.sql import TABLE
from gpsserve.translate.translate import translate
from tests.support.random_models import random_model
from tests.translate.engines import DIALECT_ENGINES, assert_agrees, trying_columns
from tests.translate.models import HOSTILE, category, hostile_model, model_of, number

# 1 + 2 x, with x filled by 10, and 100 more where it is missing.
MODEL = model_of(
    [number("x", fill=10.0)],
    [(NumberValue("x"),), (Comparison("x", "missing"),)],
    coefficients=[2, 100],
    constant=1,
)


def responses(runner, columns, text=(), model=MODEL, **options):
    with runner.loaded(columns, set(text)):
        _, rows = runner.query(translate(model, "sql", dialect=runner.dialect, table=TABLE, **options))
    return sorted(map(tuple, rows))


@pytest.mark.parametrize("name", DIALECT_ENGINES)
def test_an_absent_column_is_an_error(engine, name):
    with pytest.raises(RunError, match="x"):
        responses(engine(name), {"other": [1.0]})


@pytest.mark.parametrize("name", DIALECT_ENGINES)
def test_ids_pass_through_as_typed_even_if_they_are_inputs(engine, name):
    columns = {"Loan ID": ["007", "it's"], "x": [1.0, 2.0]}
    assert responses(engine(name), columns, ["Loan ID"], id="Loan ID, x") == [("007", 1, 3), ("it's", 2, 5)]


@pytest.mark.parametrize("name", ["duckdb", "postgres", "spark", "ansi-duckdb", "ansi-postgres"])
def test_nan_is_missing(engine, name):
    assert responses(engine(name), {"x": [math.nan]}) == [(121,)]


@pytest.mark.parametrize("name", ["sqlite", "ansi-sqlite"])
def test_a_table_of_text_as_sqlite_imports_it(engine, name):
    assert responses(engine(name), {"x": ["", "NA", "1.50", "3"]}, ["x"]) == [(4,), (7,), (121,), (121,)]


@pytest.mark.parametrize(
    "name", ["ansi-duckdb", "ansi-postgres", *(name for name in DIALECT_ENGINES if name != "mysql")]
)
def test_an_infinity_gets_no_score_even_under_a_cap(engine, name):
    model = model_of([number("x", low=0.0, high=5.0)], coefficients=[2], constant=1)
    columns = {"id": [1.0, 2.0, 3.0], "x": [math.inf, -math.inf, 1e300]}
    assert responses(engine(name), columns, model=model, id="id") == [(1, None), (2, None), (3, 11)]


@pytest.mark.parametrize("name", ["sqlite", "ansi-sqlite", "mysql"])
@pytest.mark.parametrize("column", ["x", "y"])
def test_a_word_in_a_number_gets_no_score(engine, name, column):
    words = ["many", "5 kg", "1,000", "$8", "inf", "1.2.3", "-"]
    texts = [*words, " 1.5 ", "-.5e1", "2."]
    columns = {"id": list(map(float, range(10))), "x": [1.0] * 10, "y": [1.0] * 10, column: texts}
    rows = responses(engine(name), columns, [column], id="id", residual=True)
    assert [row[1] for row in rows] == [None] * len(words) + ([4, -9, 5] if column == "x" else [3, 3, 3])


@pytest.mark.parametrize("name", ["sqlite", "ansi-sqlite"])
def test_a_word_that_is_a_missing_code(engine, name):
    model = replace(MODEL, missing_codes=missing_codes(["?", "it's gône"]))
    assert responses(engine(name), {"x": ["?", "it's gône"]}, ["x"], model) == [(121,), (121,)]


@pytest.mark.parametrize("name", DIALECT_ENGINES)
def test_a_view_over_a_table_of_whole_numbers(engine, name):
    runner = engine(name)
    model = model_of([number("x"), category("g", ["a", "b"])], coefficients=[0.5, 0.25, 8], constant=0)
    # The table has the name of one of the query's own steps.
    runner.query("CREATE TABLE prepared AS SELECT 3 AS x, 'a' AS g UNION ALL SELECT 5, 'b'")
    try:
        runner.query(
            translate(model, "sql", dialect=runner.dialect, table="prepared", view="scores", id=["x"])
        )
        names, rows = runner.query("SELECT * FROM scores WHERE x = 3")
    finally:
        runner.query("DROP VIEW IF EXISTS scores")
        runner.query("DROP TABLE prepared")
    assert (names, [tuple(row) for row in rows]) == (["x", "RESPONSE", "UNSEEN"], [(3, 1.75, 0)])


def test_a_where_on_a_view_reaches_the_index():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE records (id INTEGER PRIMARY KEY, g TEXT)")
    database.execute(
        translate(model_of([category("g", ["a", "b"])]), "sql", dialect="sqlite", view="v", id="id")
    )
    assert "USING INTEGER PRIMARY KEY" in str(
        database.execute("EXPLAIN QUERY PLAN SELECT * FROM v WHERE id = 1").fetchall()
    )


def test_mysql_reads_a_level_alike_in_any_mode_and_character_set(engine):
    runner = engine("mysql")
    model = model_of([category("g", ["other", "a\\b", "é"])], coefficients=[1, 2, 3], constant=0)
    with runner.loaded({"g": ["a\\b", "é", "e"]}, {"g"}):
        runner.query(f"ALTER TABLE {TABLE} MODIFY g TEXT CHARACTER SET latin1")
        runner.query("SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
        try:
            _, rows = runner.query(translate(model, "sql", dialect="mysql", table=TABLE))
        finally:
            runner.query("SET sql_mode = DEFAULT")
    assert sorted(rows) == [(1, 1), (2, 0), (3, 0)]


@pytest.mark.parametrize("name", ["sqlite", "duckdb"])
def test_a_column_that_ignores_case_is_still_compared_exactly(engine, name):
    runner = engine(name)
    runner.query("CREATE TEMPORARY TABLE blind (g TEXT COLLATE NOCASE)")
    runner.query("INSERT INTO blind VALUES ('bB')")
    model = model_of([category("g", ["aa", "bb"])], coefficients=[1, 2], constant=0)
    assert runner.query(translate(model, "sql", dialect=name, table="blind"))[1] == [(1, 1)]


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize("seed", [None, 1, 2, 3, 4])
def test_levels_that_are_joined_from_a_list(engine, monkeypatch, name, seed):
    monkeypatch.setattr(sql, "_MOST_CASES", 0)
    model = hostile_model(HOSTILE) if seed is None else random_model(seed, binary=seed == 2)
    assert "LEFT JOIN" in translate(model, "sql", dialect=name)
    assert_agrees(engine(name), model, trying_columns(model))


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres"])
def test_hundreds_of_dummies(engine, name):
    model = model_of([category("g", [f"a{n}" for n in range(400)])])
    assert_agrees(engine(name), model, trying_columns(model))


def test_sqlite_indexes_a_long_list():
    """Its estimate of a list's length wraps round past 32,767 rows."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE records (g TEXT, id INTEGER, feature INTEGER, value REAL)")
    levels = category("g", [f"a{n}" for n in range(20_000)])
    queries = [
        translate(model_of([levels], [(LevelIn("g", (1,)),)]), "sql", dialect="sqlite"),
        translate(
            model_of([number(f"X{n}") for n in range(1, 40_000)]), "sql", dialect="sqlite", sparse=True
        ),
    ]
    for query in queries:
        assert "AUTOMATIC" in str(database.execute(f"EXPLAIN QUERY PLAN {query}").fetchall())


@pytest.mark.parametrize("name", ["sqlite", "duckdb"])
def test_a_join_of_levels_is_exact_on_a_column_that_ignores_case(engine, name):
    runner = engine(name)
    runner.query("CREATE TEMPORARY TABLE levels_1 (g TEXT COLLATE NOCASE)")
    runner.query("INSERT INTO levels_1 VALUES ('bB7'), (' BB7')")
    model = model_of([category("g", [f"bb{n}" for n in range(400)])], coefficients=range(1, 401), constant=0)
    rows = runner.query(translate(model, "sql", dialect=name, table="levels_1"))[1]
    assert sorted(rows) == [(1, 1), (8, 0)]
