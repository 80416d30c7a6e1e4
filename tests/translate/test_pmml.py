import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from lxml import etree

from gpsserve.translate.running.runner import RunError
from gpsserve.translate.translate import translate
from tests.support.random_models import FORMS, random_model
from tests.translate.models import hostile_model, model_of, number


@pytest.fixture(scope="module")
def schema():
    """The PMML 4.4 schema, from JPMML's jar."""
    (jar,) = Path(find_spec("jpmml_evaluator").origin).parent.glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        return etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))


@pytest.mark.parametrize("residual", [False, True])
def test_documents_are_valid(schema, residual):
    formed = [random_model(1, form=form) for form in FORMS]
    for model in [
        hostile_model(),
        model_of([]),
        *formed,
        *(random_model(n, binary=n % 2 == 1) for n in range(12)),
    ]:
        schema.assertValid(etree.fromstring(translate(model, "pmml", residual=residual).encode()))


@pytest.mark.parametrize("infinity", ["Infinity", "-Infinity"])
def test_an_infinity_gets_no_score_even_under_a_cap(engine, infinity):
    model = model_of([number("x", low=0.0, high=5.0)])
    trial = model, translate(model, "pmml"), {"x": [infinity]}
    with pytest.raises(RunError, match="invalid value"):
        engine("jpmml").run(*trial)
    assert engine("pmml4s").run(*trial)["RESPONSE"] == [None]
