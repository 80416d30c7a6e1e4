"""Seeded groves on a matrix's numbered columns, and sparse records for them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gpsserve.grove.grove import Preparation
from gpsserve.grove.paths import Coefficients
from gpsserve.grove.selection import Selector, select
from gpsserve.model.inputs import NumberInput, Target
from gpsserve.model.names import NumberedNames
from gpsserve.model.terms import Comparison, NumberValue
from tests.support.random_models import EDGES, number_levels, random_grove


def with_terms(grove, inputs, terms, seed=0):
    """Give a grove of one path, whose optimal point has all the terms."""
    rng, count = np.random.default_rng(seed), len(terms)
    starts = np.array([0, 0, count // 2, count])
    coefficients = Coefficients(rng.normal(size=3), starts, np.arange(count), rng.normal(size=count))
    return replace(
        grove,
        inputs=tuple(inputs),
        terms=tuple(terms),
        term_means=rng.random(count) / 10,
        term_spreads=np.ones(count),
        paths=(replace(grove.paths[0], coefficients=coefficients),),
    )


def sparse_grove(seed=0, *, width=60, used=25, binary=False, prefix="X", first=1, prepared=True):
    """Its terms are plain. Where `prepared`, some inputs have caps, a missing flag or no fill."""
    rng = np.random.default_rng(seed)
    names = NumberedNames(prefix, range(first, first + width))
    inputs, terms = [], []
    for position in np.sort(rng.choice(width, used, replace=False)).tolist():
        kind = int(rng.integers(12)) if prepared else None
        low, high = {0: (0.0, 1.0), 1: (0.1, None), 2: (-0.25, 2.75), 3: (None, -0.25)}.get(
            kind, (None, None)
        )
        inputs.append(NumberInput(names[position], {4: None, 5: 0.5}.get(kind, 0.0), low, high))
        terms += [(NumberValue(names[position]),)] * (kind != 6)
        terms += [(Comparison(names[position], "missing"),)] * (kind in (2, 5, 6))
    grove = with_terms(random_grove(seed, binary=binary), inputs, terms, seed)
    target = Target("label", number_levels([-1, 1]) if binary else None)
    return replace(grove, target=target, preparation=Preparation(names, {}, {}, 0))


def optimal(grove):
    return select(grove, Selector()).model()


def sparse_matrix(seed=0, rows=50, width=60, share=0.15):
    """It has missing values, missing codes, values on edges, and an empty first row."""
    rng = np.random.default_rng(seed)
    values = rng.choice([*EDGES, *rng.normal(size=20), np.nan, -999.0], (rows, width))
    values[:1] = 0
    return sparse.csr_array(np.where(rng.random((rows, width)) < share, values, 0))
