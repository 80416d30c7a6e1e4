"""PMML, on JPMML-Evaluator or PMML4S. Each needs a Java machine, which gets a process of its own."""

import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from gpsserve.model.model import Model
from gpsserve.translate.languages.pmml import output_names
from gpsserve.translate.options import Options
from gpsserve.translate.plan import lower
from gpsserve.translate.running.comparison import Outputs
from gpsserve.translate.running.records import Columns
from gpsserve.translate.running.runner import RunError, Runner, find_program, need_module

Results = list[dict[str, Any]]


def _on_jpmml(document: str, records: Results) -> Results:
    from jpmml_evaluator import make_evaluator

    # Unless lax, it refuses a model with over 1,000 inputs.
    evaluator = make_evaluator(document.encode(), backend="jpype", lax=len(records[0]) > 1_000)
    return [evaluator.evaluate(record) for record in records]


def _on_pmml4s(document: str, records: Results) -> Results:
    from pypmml import Model, PMMLContext

    PMMLContext.getOrCreate(gateway="jpype")
    # JSON carries every digit, where a frame would be rounded to ten.
    return json.loads(Model.fromString(document).predict(json.dumps(records)))


_EVALUATORS: dict[str, tuple[Callable[[str, Results], Results], str]] = {
    "jpmml-evaluator": (_on_jpmml, "jpmml_evaluator"),
    "pypmml": (_on_pmml4s, "pypmml"),
}
EVALUATORS = tuple(_EVALUATORS)


def _evaluate(package: str, document: str, records: Results) -> Results:
    try:
        return _EVALUATORS[package][0](document, records)
    except Exception as error:  # Java's exceptions cannot cross to another process
        raise RunError(str(error)) from None


class PmmlRunner(Runner):
    language = "pmml"

    def __init__(self, package: str) -> None:
        need_module(_EVALUATORS[package][1], package)
        find_program(["java"], "install Java, such as default-jre-headless")
        self._package = package
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def options(self, model: Model, columns: Columns) -> dict[str, Any]:
        return {"residual": model.target.name in columns}

    def run(self, model: Model, code: str, columns: Columns) -> Outputs:
        records = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        results = self._process.submit(_evaluate, self._package, code, records).result()
        fields = output_names(lower(model), Options(**self.options(model, columns)))
        return {name: [result.get(field) for result in results] for name, field in fields.items()}

    def close(self) -> None:
        self._process.shutdown(cancel_futures=True)
