import math
import subprocess
from dataclasses import replace

import pytest

from gpsserve.model.terms import Comparison, NumberValue
from gpsserve.translate.running.compiled import CRunner
from gpsserve.translate.running.runner import RunError
from gpsserve.translate.translate import translate
from tests.support.random_models import CODES
from tests.translate.engines import STRICT
from tests.translate.models import category, model_of, number

INPUTS = [number("x"), number("capped", high=1.0), number("cut")]
TERMS = [(NumberValue("x"),), (NumberValue("capped"),), (Comparison("cut", ">", 0.0),)]


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only"])
def test_c_refuses_a_compiler_that_would_drop_the_tests_for_nan(engine, flag):
    engine("c")
    model = model_of([number("x")])
    with pytest.raises(RunError, match="NAN marks a missing value"):
        CRunner("cc", [flag]).run(model, translate(model, "c"), {"x": [1.0]})


def test_c_gives_no_score_for_an_infinite_input(engine):
    model = model_of(INPUTS, TERMS, classes=["no", "yes"])
    columns = {"x": [math.inf, 0.0, 0.0], "capped": [0.0, math.inf, 0.0], "cut": [0.0, 0.0, -math.inf]}
    outputs = engine("c").run(model, translate(model, "c"), columns)
    assert all(map(math.isnan, outputs["RESPONSE"]))
    assert outputs["CLASS"] == [None] * 3


def test_two_c_models_share_a_source_file(engine, tmp_path):
    engine("c")
    models = {
        name: model_of([number("x"), category("g", ["a", "b"])], constant=n) for n, name in enumerate("pq")
    }
    code = "".join(translate(model, "c", name=name) for name, model in models.items())
    main = 'int main(void) { p_record p = {0, "a"}; q_record q = {0, "a"};'
    main += " return (int)(q_score(&q).response - p_score(&p).response + 41.5); }\n"
    (tmp_path / "both.c").write_text(code + main)
    subprocess.run(["cc", "-std=c99", *STRICT, "both.c", "-lm"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 42


JAVA_CASES = """
import java.util.*;
import java.util.function.*;

public class Cases {
    static void show(Supplier<Model.Score> call) {
        try { System.out.println(call.get().response); }
        catch (IllegalArgumentException error) { System.out.println(error.getMessage()); }
    }

    static void typed(Consumer<Model.Input> change) {
        Model.Input input = new Model.Input();
        input.x = input.capped = input.cut = 0;
        input.g = "a";
        change.accept(input);
        show(() -> Model.score(input));
    }

    static void mapped(String column, Object value) {
        Map<String, Object> values = new HashMap<>();
        for (String name : new String[] {"x", "capped", "cut"}) values.put(name, 0);
        values.put("g", "a");
        values.put(column, value);
        show(() -> Model.score(values));
    }

    public static void main(String[] arguments) {
        Model.Input unset = new Model.Input();
        typed(input -> input.x = unset.x);
        typed(input -> input.cut = unset.cut);
        typed(input -> input.g = unset.g);
        typed(input -> input.capped = Double.POSITIVE_INFINITY);
        show(() -> Model.score(Collections.singletonMap("cut", 1)));
        mapped("x", "1,5");
        mapped("x", " 1.5e1 ");
        mapped("x", "n/a");
        mapped("x", new java.math.BigDecimal("2"));
        mapped("g", 10.0);
        mapped("x", " ? ");
        mapped("x", "-999");
    }
}
"""


def test_java_throws_on_absent_and_bad_inputs_and_reads_text(engine, tmp_path):
    engine("java")
    group = category("g", ["a", "10"])
    model = model_of(
        [*INPUTS, group], [*TERMS, *model_of([group]).terms], coefficients=[1, 1, 1, 0.5, 7], constant=0.0
    )
    (tmp_path / "Model.java").write_text(translate(replace(model, missing_codes=CODES), "java"))
    (tmp_path / "Cases.java").write_text(JAVA_CASES)
    subprocess.run(["javac", "Model.java", "Cases.java"], cwd=tmp_path, check=True)
    printed = subprocess.run(
        ["java", "-cp", ".", "Cases"], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert printed.stdout.splitlines() == [
        "x was not set, or is infinite",
        "cut was not set, or is infinite",
        "g was not set",
        "capped was not set, or is infinite",
        "Absent inputs: [x, capped, g]",
        "x is not a number: 1,5",
        *("15.5", "1.0", "2.5", "7.0", "1.0", "1.0"),
    ]
