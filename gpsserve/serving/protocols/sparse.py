"""The messages for sparse records and for numbered columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpsserve.errors import DataError
from gpsserve.model.names import NumberedNames
from gpsserve.model.sparse import SparseNumbers
from gpsserve.serving.core.scorer import Scorer
from gpsserve.serving.core.sparse import SparseScorer, SparseValues
from gpsserve.serving.core.values import DOUBLES
from gpsserve.serving.protocols.messages import encoded_field, v1


def sparse_scorer(scorer: Scorer) -> SparseScorer:
    if "sparse" not in scorer.kept:
        scorer.kept["sparse"] = SparseScorer(scorer)
    return scorer.kept["sparse"]


def read_sparse(request: Any) -> SparseValues:
    message = request.sparse
    counts, columns = np.asarray(message.counts, np.int64), np.asarray(message.columns, np.int64)
    if not counts.sum() == len(columns) == len(message.values):
        raise DataError(
            f"In `sparse`, the counts add up to {counts.sum():,}, with {len(columns):,} columns and "
            f"{len(message.values):,} values. The three must be equal."
        )
    if request.HasField("record_count") and request.record_count != len(counts):
        raise DataError(
            f"`sparse` has {len(counts):,} counts, and the request has {request.record_count:,} records."
        )
    if columns.max(initial=-1) >= len(message.names):
        raise DataError(f"`sparse` has a column past its {len(message.names):,} names.")
    return SparseValues(message.names[:], counts, columns, np.asarray(message.values, np.float64))


def encoded_sparse(numbers: SparseNumbers, names: Sequence[str]) -> bytes:
    """Give the request's field, with only the names that these records use."""
    used, columns = np.unique(numbers.inputs, return_inverse=True)
    message = v1.SparseValues(
        names=[names[at] for at in used.tolist()],
        counts=np.diff(numbers.starts).tolist(),
        columns=columns.tolist(),
    )
    values = encoded_field(v1.SparseValues.VALUES_FIELD_NUMBER, numbers.values.astype(DOUBLES).tobytes())
    return encoded_field(v1.ScoreColumnsRequest.SPARSE_FIELD_NUMBER, message.SerializeToString() + values)


def predictor_fields(predictors: Sequence[str]) -> dict[str, Any]:
    """Give the fields of DescribeGroveReply that name them."""
    if not isinstance(predictors, NumberedNames):
        return {"predictors": predictors}
    span, (firsts, lengths) = predictors.span, predictors.runs()
    numbered = v1.NumberedColumns(
        prefix=predictors.prefix,
        first=span.start,
        count=len(span),
        run_firsts=firsts.tolist(),
        run_lengths=lengths.tolist(),
    )
    return {"numbered_predictors": numbered, "predictors": predictors.others}


def described_predictors(message: Any) -> Sequence[str]:
    if not message.HasField("numbered_predictors"):
        return message.predictors[:]
    numbered = message.numbered_predictors
    span = range(numbered.first, numbered.first + numbered.count)
    firsts, lengths = np.asarray(numbered.run_firsts), np.asarray(numbered.run_lengths)
    return NumberedNames.from_runs(numbered.prefix, span, firsts, lengths, message.predictors)
