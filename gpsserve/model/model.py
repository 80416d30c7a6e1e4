"""A model: RESPONSE = scale * inverse_link(constant + sum of coefficient * term + offset + ln exposure)."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.model.inputs import UNSEEN, CategoryInput, Input, NumberInput, Target
from gpsserve.model.links import INVERSE_LINKS
from gpsserve.model.missing_codes import NO_CODES, MissingCodes
from gpsserve.model.names import compacted, made_distinct
from gpsserve.model.reasons import Explainer, Reasons
from gpsserve.model.records import Records, Scores
from gpsserve.model.sums import LinearPredictor, Overflow
from gpsserve.model.terms import Term, term_name


@dataclass(frozen=True)
class Origin:
    """Where a model came from. It is for people to read, and no score depends on it."""

    grove: str | None  # the file's stem; None for a grove that was not read from a file
    family: str
    path: str
    elasticity: float | None
    point: int
    rows: Mapping[str, int]  # by sample
    metrics: Mapping[str, Mapping[str, float | None]]  # by sample, then by metric
    parameters: Mapping[str, float] = field(default_factory=dict)  # the family's own


@dataclass(frozen=True)
class Model:
    """Holds only the inputs and terms that it uses."""

    target: Target
    link: str
    inputs: tuple[Input, ...]
    terms: tuple[Term, ...]
    coefficients: tuple[float, ...]
    constant: float
    origin: Origin
    cutoff: float = 0.5
    term_means: tuple[float, ...] = ()  # on the learn rows; no score depends on them
    missing_codes: MissingCodes = NO_CODES
    scale: float = 1.0  # under zero inflation, the probability of no extra zero

    @cached_property
    def numbers(self) -> tuple[NumberInput, ...]:
        return tuple(item for item in self.inputs if isinstance(item, NumberInput))

    @cached_property
    def number_names(self) -> Sequence[str]:
        return compacted([item.name for item in self.numbers])

    @cached_property
    def categories(self) -> tuple[CategoryInput, ...]:
        return tuple(item for item in self.inputs if isinstance(item, CategoryInput))

    @property
    def columns(self) -> list[str]:
        """Name all that a record needs for its score."""
        return list(dict.fromkeys([*(item.name for item in self.inputs), *self.target.offsets.values()]))

    @cached_property
    def term_names(self) -> list[str]:
        inputs = {item.name: item for item in self.inputs}
        return made_distinct(term_name(term, inputs) for term in self.terms)

    @cached_property
    def fingerprint(self) -> str:
        """Hash what the model computes, and nothing about where it came from."""
        computed = [
            self.target,
            self.link,
            self.inputs,
            self.terms,
            self.coefficients,
            self.constant,
            self.cutoff,
            *([self.missing_codes] if self.missing_codes else []),
            *([self.scale] if self.scale != 1 else []),
        ]
        return hashlib.sha256(json.dumps(computed, default=_field_values).encode()).hexdigest()[:16]

    def score(self, records: Records) -> Scores:
        """Raise Overflow if a record is too large to score."""
        linear = self._linear.of(records.numbers, records.levels)
        if self.target.offset is not None:
            linear = self._with_offset(linear, records.roles["offset"])
        if self.target.exposure is None:
            response = INVERSE_LINKS[self.link](linear)
        else:
            exposure = records.roles["exposure"]
            response = INVERSE_LINKS[self.link](linear + np.log(exposure + (exposure == 0)))
            response *= exposure > 0
        if self.scale != 1:
            response = self.scale * response
        binary = self.target.classes is not None
        return Scores(
            response=response,
            residual=None if records.observed is None else response - records.observed,
            link=linear if binary else None,
            is_event=response >= self.cutoff if binary else None,
            unseen=(records.levels == UNSEEN).sum(axis=0) if self.categories else None,
        )

    @np.errstate(over="ignore")
    def _with_offset(self, linear: Floats, offset: Floats) -> Floats:
        total = linear + offset
        if overflowed := np.flatnonzero(np.isinf(total)).tolist():
            raise Overflow({record: (str(self.target.offset), offset.item(record)) for record in overflowed})
        return total

    def explain(self, records: Records, scores: Scores, most: int) -> Reasons | None:
        """Give each record's `most` largest contributions, or None if `most` is 0."""
        return (
            self._explainer.reasons(records.numbers, records.levels, scores.response, most) if most else None
        )

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._linear, self.coefficients, self.term_means, self.constant)

    @cached_property
    def _linear(self) -> LinearPredictor:
        return LinearPredictor(self.inputs, self.terms, self.coefficients, self.constant)


def _field_values(item: Any) -> list[Any]:
    return [type(item).__name__, *(getattr(item, part.name) for part in fields(item))]
