"""What generated code makes of offsets, exposures and trials at their edges."""

import math
from dataclasses import replace

import numpy as np
import pytest

from gpsserve.errors import TranslationError
from gpsserve.model.inputs import Target
from gpsserve.translate.running.runner import RunError
from gpsserve.translate.translate import translate
from tests.translate.engines import ENGINES
from tests.translate.models import category, model_of, number

PLAIN = model_of([number("x")], coefficients=[1.0], constant=0.0)
COUNTS = replace(PLAIN, link="log", scale=0.5, target=Target("y", exposure="years"))
SHARES = replace(PLAIN, link="logit", target=Target("y", trials="n"))


def run(runner, model, columns, output="RESPONSE"):
    code = translate(model, runner.language, **runner.options(model, columns))
    return np.array(runner.run(model, code, columns)[output], float)


@pytest.mark.parametrize("name", ENGINES)
def test_no_exposure_scores_exactly_zero_and_exp_is_held(engine, name):
    columns = {"x": [1.0, 1e6, -1e6, 1e6, 1.0, 1.0], "years": [0.0, 0.0, 0.0, 1e9, 2.0, None], "y": [1.0] * 6}
    expected = [0, 0, 0, 0.5 * math.exp(700), math.e, math.nan]
    np.testing.assert_allclose(run(engine(name), COUNTS, columns), expected, rtol=1e-14, atol=0)


@pytest.mark.parametrize("name", ENGINES)
def test_a_negative_exposure_gets_no_score(engine, name):
    columns = {"x": [1.0], "years": [-1.0], "y": [1.0]}
    if name in ("java", "jpmml"):
        with pytest.raises(RunError, match=r"exposure is negative|invalid value"):
            run(engine(name), COUNTS, columns)
    else:
        assert np.isnan(run(engine(name), COUNTS, columns)).all()


@pytest.mark.parametrize("name", ENGINES)
def test_impossible_successes_get_no_residual(engine, name):
    columns = {"x": [0.0] * 4, "y": [1.0, 0.0, 5.0, -1.0], "n": [4.0, 0.0, 4.0, 4.0]}
    if name == "java":
        with pytest.raises(RunError, match=r"cannot be 5\.0 successes in 4\.0 trials"):
            run(engine(name), SHARES, columns)
    else:
        np.testing.assert_array_equal(run(engine(name), SHARES, columns, "RESIDUAL"), [0.25, *[np.nan] * 3])


def test_a_category_of_text_cannot_be_an_offset_too():
    model = replace(model_of([category("g", ["01", "02"])]), target=Target("y", offset="g"))
    with pytest.raises(TranslationError, match="both the offset and a category of text"):
        translate(model, "c")
