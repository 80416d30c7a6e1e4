"""Reasons in the replies of gpsserve.v1.Scoring, and what the client makes of those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpsserve.model.reasons import Reasons
from gpsserve.serving.core.values import DOUBLES
from gpsserve.serving.protocols.messages import encoded_field, v1


def add_reasons(entries: Sequence[Any], reasons: Reasons) -> None:
    """Fill in the RecordScore of each record that was not refused."""
    rows = zip(reasons.inputs.T, reasons.contributions.T, reasons.baseline.tolist(), strict=True)
    for entry, (inputs, contributions, baseline) in zip(entries, rows, strict=True):
        if entry.HasField("response"):
            entry.baseline = baseline
            for position, contribution in zip(inputs.tolist(), contributions.tolist(), strict=True):
                entry.reasons.add(input=reasons.names[position], contribution=contribution)


def encoded_reasons(reasons: Reasons) -> list[bytes]:
    """Give the fields of a ScoreColumnsReply."""
    reply, column = v1.ScoreColumnsReply, v1.ReasonColumn
    ranks = [
        column(inputs=inputs.tolist()).SerializeToString()
        + encoded_field(column.CONTRIBUTIONS_FIELD_NUMBER, contributions.astype(DOUBLES).tobytes())
        for inputs, contributions in zip(reasons.inputs, reasons.contributions, strict=True)
    ]
    return [
        reply(input_names=reasons.names).SerializeToString(),
        *(encoded_field(reply.REASONS_FIELD_NUMBER, rank) for rank in ranks),
        encoded_field(reply.BASELINE_FIELD_NUMBER, reasons.baseline.astype(DOUBLES).tobytes()),
    ]


def joined_reasons(replies: Sequence[Any]) -> Reasons:
    def ranks(field: str, dtype: type) -> Any:
        parts: list[Any] = [
            np.array([np.asarray(getattr(rank, field), dtype) for rank in reply.reasons], dtype).reshape(
                len(reply.reasons), len(reply.baseline)
            )
            for reply in replies
        ]
        return np.concatenate(parts, axis=1)

    baseline = np.concatenate([np.asarray(reply.baseline, np.float64) for reply in replies])
    return Reasons(
        replies[0].input_names[:], ranks("inputs", np.int32), ranks("contributions", np.float64), baseline
    )
