"""Models made by hand: hostile, large, or just what one test needs."""

import numpy as np

from gpsserve.model.inputs import CategoryInput, NumberInput, Target
from gpsserve.model.model import Model, Origin
from gpsserve.model.terms import Comparison, Hinge, LevelIn, NumberValue
from tests.support.random_models import text_levels

HOSTILE = (
    *(
        "a b",
        "a_b",
        "a-b",
        "it's",
        'say "hi"',
        "'\"",
        "`tick`",
        "back\\slash",
        "ends\\",
        "new\nline",
        "cr\r\nlf",
    ),
    *(
        "tab\there",
        "*/",
        "/* x",
        "??/",
        "???=",
        "\\u000a",
        "\\é",
        "%macro",
        "&x",
        "%let x=1;",
        "a; *b;",
        "]]>",
        "<a>",
    ),
    *(
        "--",
        "a--->",
        "{{ x }}",
        "{% x %}",
        "%s %d",
        "$1",
        "?",
        ":x",
        "größe",
        "日本語",
        "1st",
        "a\u202eb",
        "a.b",
    ),
    *("select", "int", "class", "double", "new", "end", "not", "NULL", "NAN", "EOF", "errno", "linux", "_N_"),
    *(
        "RESPONSE",
        "RESIDUAL",
        "LINK",
        "UNSEEN",
        "record",
        "result",
        "input",
        "level",
        "observed",
        "total",
        "t",
    ),
    *("Math", "exp", "filled", "model_score", "prepared(a b)", "code(a_b)", "scorable", "x_a_b_missing"),
    *("a name that is well over thirty-two characters 1", "a name that is well over thirty-two characters 2"),
)
# These cannot name a column in every engine, but they can be levels.
HOSTILE_LEVELS = (*HOSTILE, "😀", "${env:HOME}", "e", "é", "e\u0301", ".", "NA", "a  b", "x" * 300)


def number(name, fill=0.5, low=None, high=None):
    return NumberInput(name, fill, low, high)


def category(name, levels, fill=0):
    return CategoryInput(name, text_levels(levels), 0, fill)


def main_terms(item):
    if isinstance(item, NumberInput):
        return [(NumberValue(item.name),)]
    return [(LevelIn(item.name, (level,)),) for level in range(len(item.levels.items))]


def model_of(inputs, terms=None, *, target="y", classes=None, coefficients=None, constant=0.25):
    terms = [term for item in inputs for term in main_terms(item)] if terms is None else terms
    drawn = np.random.default_rng(len(terms)).normal(size=len(terms)) / max(1, len(terms)) ** 0.5
    return Model(
        Target(target, classes and text_levels(classes)),
        "logit" if classes else "identity",
        tuple(inputs),
        tuple(terms),
        tuple(drawn.tolist() if coefficients is None else coefficients),
        constant,
        Origin(None, "binomial" if classes else "normal", "lasso", 1.0, 1, {"learn": 9}, {"learn": {}}),
    )


def hostile_model(names=HOSTILE):
    """Every hostile text names an input, and is a level too."""
    inputs = [category(name, ["p", "q"]) if n % 8 == 1 else number(name) for n, name in enumerate(names)]
    inputs.append(category("levels", HOSTILE_LEVELS))
    terms = [term for item in inputs for term in main_terms(item)]
    terms += [(Comparison("a b", "missing"),), (NumberValue("*/"), NumberValue("??/", 1.0))]
    return model_of(inputs, terms, classes=["no", "yes"])


def wide_model(count):
    return model_of([number(f"x{n}", fill=n / 7) for n in range(count)])


def rules_model(count, numbers=900):
    """Every kind of term, over as many columns as each database's tables allow."""
    rng = np.random.default_rng(count)
    inputs = [number(f"x{n}", high=2.0 if n % 5 == 0 else None) for n in range(numbers)]
    inputs[7] = number("x7", fill=None)
    groups = [category(f"g{n}", ["a", "b", "c"], fill=None if n == 3 else 1) for n in range(20)]
    terms = [(Comparison(item.name, "missing"),) for item in inputs]
    terms += [term for item in groups for term in main_terms(item)]
    while len(terms) < count:
        first, second = (inputs[n].name for n in rng.integers(numbers, size=2))
        edge, group = round(rng.normal(), 3), groups[len(terms) % 20].name
        kinds = [
            (Hinge(first, edge, True),),
            (Comparison(first, ">", edge), Comparison(second, "<=", 0.5)),
            (NumberValue(first, edge), LevelIn(group, (0, 2))),
        ]
        terms.append(kinds[len(terms) % 3])
    return model_of(inputs + groups, terms, classes=["no", "yes"])


def levels_model(count):
    """A dummy for each level, and a rule on half of them."""
    item = category("zip", [f"area {n}" for n in range(count)])
    half = (NumberValue("x"), LevelIn("zip", tuple(range(0, count, 2))))
    return model_of([item, number("x")], [*main_terms(item), half])
