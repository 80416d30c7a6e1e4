"""Users' names and levels stay text: in identifiers, strings and comments alike."""

from dataclasses import replace

import pytest

from gpsserve.errors import TranslationError
from gpsserve.translate.translate import translate
from tests.translate.engines import ENGINES, assert_agrees, trying_columns
from tests.translate.models import HOSTILE, category, hostile_model, model_of, number


@pytest.mark.parametrize("name", ENGINES)
def test_hostile_names_and_levels_survive(engine, name):
    # NULL is a name like any other in SAS, but a keyword in saslite.
    model = hostile_model([text for text in HOSTILE if (name, text) != ("saslite", "NULL")])
    assert_agrees(engine(name), model, trying_columns(model))


@pytest.mark.parametrize("name", [name for name in ENGINES if name not in ("c++", "ansi-postgres")])
def test_hostile_classes_target_and_grove_survive(engine, name):
    # Each engine starts anew for each model, so each text is made of many of the hostile ones.
    first, second = "|".join(HOSTILE[::2]), "|".join(HOSTILE[1::2])
    model = model_of([number("x")], target="*/ --> \"'\\u000a\n`%y", classes=[first, second])
    model = replace(model, origin=replace(model.origin, grove=f"{second[:150]}\\"))
    assert_agrees(engine(name), model, trying_columns(model))


@pytest.mark.parametrize("name", ["saslite", "jpmml", "sqlite", "duckdb", "mysql"])
def test_a_target_called_class_is_not_overwritten(engine, name):
    model = model_of([number("g1"), number("link")], target="class", classes=["ALL", "AML"])
    assert_agrees(engine(name), model, trying_columns(model))


@pytest.mark.parametrize("name", ["c", "java", "jpmml", "saslite", "postgres"])
def test_names_that_differ_only_in_case_stay_apart(engine, name):
    model = model_of([number("Rate"), number("rate"), category("RATE", ["a", "b"])])
    assert_agrees(engine(name), model, trying_columns(model))


@pytest.mark.parametrize("name", ["java", "saslite", "duckdb", "mysql", "spark"])
def test_control_characters_in_a_level(engine, name):
    model = model_of([category("x", ["a\0b", "a\x01b", "a\x7fb", "a"])])
    assert_agrees(engine(name), model, trying_columns(model))


@pytest.mark.parametrize(
    ("inputs", "to", "options", "named"),
    [
        ([category("x", ["a\0b", "c"])], "c", {}, r"level 'a\\x00b' of 'x'"),
        ([category("x", ["a" * 5_000, "c"])], "c", {}, "4,095 bytes"),
        ([category("x", ["a" * 70_000, "c"])], "java", {}, "characters long"),
        ([category("x", ["a" * 40_000, "c"])], "sas", {}, "32,767 bytes"),
        ([category("x", ["a\x01b", "c"])], "pmml", {}, r"level 'a\\x01b'"),
        ([number("a\x1bb")], "pmml", {}, r"column 'a\\x1bb'"),
        ([category("x", ["a\0b", "c"])], "sql", {"dialect": "postgres"}, "NUL"),
        ([number("Rate"), number("rate")], "sql", {"dialect": "sqlite"}, "'Rate', 'rate'"),
        ([number("x" * 63 + "a"), number("x" * 63 + "b")], "sql", {"dialect": "postgres"}, "apart"),
        ([number("x" * 65)], "sql", {"dialect": "mysql"}, "64 characters"),
        ([number("${env:HOME}")], "sql", {"dialect": "spark"}, "substitutes"),
    ],
)
def test_what_a_language_cannot_hold_is_refused(inputs, to, options, named):
    with pytest.raises(TranslationError, match=f"{named}.*Rename"):
        translate(model_of(inputs), to, **options)
