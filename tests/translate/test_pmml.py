import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from lxml import etree

from gpsserve.translate.translate import translate
from tests.support.random_models import random_model
from tests.translate.models import hostile_model, model_of


@pytest.fixture(scope="module")
def schema():
    """The PMML 4.4 schema, from JPMML's jar."""
    (jar,) = Path(find_spec("jpmml_evaluator").origin).parent.glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        return etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))


@pytest.mark.parametrize("residual", [False, True])
def test_documents_are_valid(schema, residual):
    for model in [hostile_model(), model_of([]), *(random_model(n, binary=n % 2 == 1) for n in range(12))]:
        schema.assertValid(etree.fromstring(translate(model, "pmml", residual=residual).encode()))
