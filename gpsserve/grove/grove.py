"""A grove: the inputs, terms and paths of one training run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gpsserve.arrays import Floats
from gpsserve.grove.paths import Path
from gpsserve.metrics.catalog import Fit, Sample, metric_names
from gpsserve.model.inputs import Input, Target
from gpsserve.model.model import Model, Origin
from gpsserve.model.terms import Term


@dataclass(frozen=True)
class Preparation:
    """What training did to the data."""

    predictors: Sequence[str]  # every column offered, in order: a bare matrix is matched against these
    left_out: Mapping[str, str]  # from column to reason
    dropped_rows: Mapping[str, int]  # from reason to count
    filled_values: int


@dataclass(frozen=True, eq=False)
class Grove:
    """`inputs` and `terms` are those that some point uses."""

    target: Target
    family: str
    link: str
    inputs: tuple[Input, ...]
    terms: tuple[Term, ...]
    term_spreads: Floats  # standard deviations on the learn rows
    paths: tuple[Path, ...]
    samples: Mapping[str, Sample]
    preparation: Preparation
    options: Mapping[str, Any]  # as given, with their defaults
    settings: Mapping[str, float]  # what the `auto` options came to, and the folds used
    name: str | None = None  # the stem of the file that it was read from
    _metrics: dict[tuple[str, str, str], Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def binary(self) -> bool:
        return self.target.classes is not None

    @property
    def rows(self) -> dict[str, int]:
        return {name: sample.rows for name, sample in self.samples.items()}

    def metric(self, path: Path, sample: str, name: str) -> Floats:
        """Give one metric at each of a path's points, with NaN where it is undefined."""
        key = (path.name, sample, name)
        if key not in self._metrics:
            fit = Fit(self.samples[sample], path.coefficients.sizes, path.measured[sample])
            self._metrics[key] = fit.values(name)
        return self._metrics[key]


@dataclass(frozen=True, eq=False)
class Point:
    grove: Grove
    path: Path
    number: int  # counted from 1

    @property
    def size(self) -> int:
        return int(self.path.coefficients.sizes[self.number - 1])

    def metric(self, sample: str, name: str) -> float | None:
        value = float(self.grove.metric(self.path, sample, name)[self.number - 1])
        return None if math.isnan(value) else value

    def importances(self) -> list[float]:
        """Give |coefficient| * standard deviation for each term in use, the largest scaled to 100."""
        terms, values = self.path.coefficients.at(self.number - 1)
        raw = abs(values) * self.grove.term_spreads[terms]
        return (100 * (raw / (raw.max(initial=0.0) or 1.0))).tolist()

    def model(self) -> Model:
        grove, path = self.grove, self.path
        positions, values = path.coefficients.at(self.number - 1)
        terms = tuple(grove.terms[position] for position in positions.tolist())
        used = {factor.input for term in terms for factor in term}
        names = metric_names(grove.binary)
        metrics = {sample: {name: self.metric(sample, name) for name in names} for sample in grove.samples}
        return Model(
            target=grove.target,
            link=grove.link,
            inputs=tuple(item for item in grove.inputs if item.name in used),
            terms=terms,
            coefficients=tuple(values.tolist()),
            constant=float(path.coefficients.constants[self.number - 1]),
            origin=Origin(
                grove.name, grove.family, path.name, path.elasticity, self.number, grove.rows, metrics
            ),
        )
