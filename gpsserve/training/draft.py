"""A grove while it grows: its paths refer to training columns, and it still has every fit's points."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Ints
from gpsserve.grove.grove import Grove, Point
from gpsserve.grove.paths import LARGEST_RESIDUALS, Coefficients, Details, Path
from gpsserve.grove.selection import Selector, select
from gpsserve.model.records import Scores, score_columns
from gpsserve.training.measuring.measurer import Measurer
from gpsserve.training.problem import Problem
from gpsserve.training.saving import in_raw_units


class Draft:
    def __init__(
        self, grove: Grove, problem: Problem, measurers: dict[str, Measurer], save_folds: bool
    ) -> None:
        self.grove = grove
        self._problem = problem
        self._measurers = measurers
        self._save_folds = save_folds
        self._fits: dict[str, Sequence[Coefficients]] = {}

    def add_path(self, name: str, elasticity: float | None, steps: int, fits: Sequence[Coefficients]) -> None:
        """Measure a path, given each fit's points in the matrix's units. Its best point gets details."""
        self._fits[name] = fits
        measures = {sample: measurer.measure(fits) for sample, measurer in self._measurers.items()}
        path = Path(
            name=name,
            elasticity=elasticity,
            steps=steps,
            coefficients=in_raw_units(fits[0], self._problem),
            measured={sample: measured.values for sample, measured in measures.items()},
            standard_errors=measures["test"].standard_errors if "test" in measures else {},
            fold_models=tuple(in_raw_units(fold, self._problem) for fold in fits[1:] if self._save_folds),
        )
        self.grove = replace(self.grove, paths=(*self.grove.paths, path))
        best = self.best(name)
        if len(fits) > 1:
            by_fold = {
                "size": np.array([fold.sizes for fold in fits[1:]], np.float64),
                **measures["test"].by_fit,
            }
            numbers = path.numbers if self._save_folds else [best.number]
            self.add_details(
                name, {n: {"folds": {k: v[:, n - 1] for k, v in by_fold.items()}} for n in numbers}
            )
        models = self.models(best)
        shares = {sample: m.error_shares(models, LARGEST_RESIDUALS) for sample, m in self._measurers.items()}
        self.add_details(name, {best.number: {"error_shares": shares}})

    def add_details(self, name: str, by_number: dict[int, dict[str, Any]]) -> None:
        def enriched(path: Path) -> Path:
            added = {n: replace(path.details.get(n, Details()), **more) for n, more in by_number.items()}
            return replace(path, details={**path.details, **added})

        paths = tuple(enriched(path) if path.name == name else path for path in self.grove.paths)
        self.grove = replace(self.grove, paths=paths)

    def best(self, path: str | None = None) -> Point:
        return select(self.grove, Selector(path=path))

    def models(self, point: Point) -> list[Coefficients]:
        """Give each fit's model at a point, in the matrix's units."""
        return [points.only(point.index) for points in self._fits[point.path.name]]

    def out_of_fold(self, point: Point, table_rows: Ints) -> dict[str, NDArray[Any]]:
        """Score each learn row with the fold that held it out. `table_rows` are the kept rows' positions."""
        problem, target, partition = self._problem, self.grove.target, self._problem.partition
        order = partition.order[partition.learn_rows]
        as_read = order.argsort()
        working = self._measurers["test"].linear_predictor(self.models(point)).astype(np.float64)
        linear = problem.target_scaling.centre + problem.target_scaling.scale * working[as_read]
        observed = problem.raw_observed[as_read]
        response = problem.family.assess(linear, observed)[0]
        scores = Scores(response, response - observed, linear, response >= self.grove.cutoff, None)
        columns = score_columns(target, scores, observed)
        fold_name = "FOLD_NUMBER" if "FOLD" in map(str.upper, columns) else "FOLD"
        return {
            "CASEID": table_rows[order[as_read]] + 1,
            fold_name: partition.parts[order[as_read]] + 1,
            **columns,
        }


def mean_model(models: Sequence[Coefficients]) -> Coefficients:
    """Average one-point models."""
    terms, places = np.unique(np.concatenate([model.terms for model in models]), return_inverse=True)
    values = np.bincount(places, np.concatenate([model.values for model in models]), len(terms)) / len(models)
    constant = np.mean([model.constants for model in models], axis=0)
    return Coefficients(
        constant, np.array([0, np.count_nonzero(values)]), terms[values != 0], values[values != 0]
    )
