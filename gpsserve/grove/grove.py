"""A grove: the inputs, terms and paths of one training run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import OptionError, quoted
from gpsserve.grove.paths import Coefficients, Path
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
    cutoff: float = Model.cutoff  # CLASS is the event where RESPONSE reaches it
    _metrics: dict[tuple[str, str, str], Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def binary(self) -> bool:
        return self.target.classes is not None

    @property
    def rows(self) -> dict[str, int]:
        return {name: sample.rows for name, sample in self.samples.items()}

    @property
    def is_one_point(self) -> bool:
        return len(self.paths) == 1 and len(self.paths[0].numbers) == 1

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
    number: int  # one of the path's `numbers`

    @property
    def index(self) -> int:
        """Give the point's position in its path's arrays."""
        return self.path.numbers.index(self.number)

    @property
    def size(self) -> int:
        return int(self.path.coefficients.sizes[self.index])

    def metric(self, sample: str, name: str) -> float | None:
        value = float(self.grove.metric(self.path, sample, name)[self.index])
        return None if math.isnan(value) else value

    def importances(self) -> list[float]:
        """Give |coefficient| * standard deviation for each term in use, the largest scaled to 100."""
        terms, values = self.path.coefficients.at(self.index)
        raw = abs(values) * self.grove.term_spreads[terms]
        return (100 * (raw / (raw.max(initial=0.0) or 1.0))).tolist()

    def model(self) -> Model:
        grove, path = self.grove, self.path
        positions, values = path.coefficients.at(self.index)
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
            constant=float(path.coefficients.constants[self.index]),
            origin=Origin(
                grove.name, grove.family, path.name, path.elasticity, self.number, grove.rows, metrics
            ),
            cutoff=grove.cutoff,
        )

    def alone(self, cutoff: float | None = None) -> Grove:
        """Give a grove of just this point, under its own number, with only the inputs and terms in use."""
        grove, path, model = self.grove, self.path, self.model()
        if cutoff is not None:
            _check_cutoff(grove, cutoff)
        cutoff = grove.cutoff if cutoff is None else float(cutoff)

        def own(metrics: Mapping[str, Floats]) -> dict[str, Floats]:
            kept = {name: values[self.index : self.index + 1] for name, values in metrics.items()}
            if cutoff != grove.cutoff and "class_error" in kept:  # it was measured at the other cutoff
                kept["class_error"] = np.array([np.nan])
            return kept

        positions, values = path.coefficients.at(self.index)
        size = len(positions)
        only = replace(
            path,
            coefficients=Coefficients(
                np.array([model.constant]), np.array([0, size]), np.arange(size), values
            ),
            measured={sample: own(metrics) for sample, metrics in path.measured.items()},
            standard_errors=own(path.standard_errors),
            numbers=(self.number,),
        )
        spreads = grove.term_spreads[positions]
        return replace(
            grove, inputs=model.inputs, terms=model.terms, term_spreads=spreads, paths=(only,), cutoff=cutoff
        )


def _check_cutoff(grove: Grove, cutoff: float) -> None:
    if not grove.binary:
        raise OptionError(f"--cutoff is for a binary target, and {quoted(grove.target.name)} is not one.")
    if not (isinstance(cutoff, Real) and 0 < cutoff < 1):
        raise OptionError(f"--cutoff must be a probability between 0 and 1, not {quoted(cutoff)}.")
