"""The client's records as requests of a modest size, and the replies as scores."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, printable, quoted
from gpsserve.limits import MOST_RECORDS_IN_A_CALL
from gpsserve.model.inputs import MISSING, UNSEEN, Levels
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.model import Model
from gpsserve.model.records import Records, Scores
from gpsserve.model.sparse import SparseNumbers
from gpsserve.model.values import level_text
from gpsserve.serving.core.values import DOUBLES
from gpsserve.serving.protocols.messages import encoded_field, v1
from gpsserve.serving.protocols.sparse import encoded_sparse

# Under the smallest limit that a server can have.
_BATCH_BYTES = 768 << 10
_COLUMNS_FIELD = v1.ScoreColumnsRequest.COLUMNS_FIELD_NUMBER
_NUMBERS_FIELD = v1.Column.NUMBERS_FIELD_NUMBER


def check_sendable(model: Model, given: Collection[str]) -> None:
    """A request has one column of each name, and an offset must go as numbers."""
    offsets = model.target.offsets
    text = {item.name for item in model.categories if not item.levels.numeric}
    for role, column in offsets.items():
        uses = [*offsets.values(), *(item.name for item in model.inputs)].count(column)
        if column in text or (role in given and uses > 1):
            raise DataError(
                f"{quoted(column)} is the {role} and has another use in this model, but a request can "
                f"hold it only once. {'Score without a server' if column in text else f'Leave {role}= out'}."
            )


def encoded_batches(model: Model, records: Records, **fields: Any) -> Iterator[bytes]:
    """Give at least one ScoreColumnsRequest, each with `fields`. The observed values stay here."""
    spellings = [_spellings(item.levels, model.missing_codes) for item in model.categories]
    numbers, names = records.numbers, [item.name for item in model.numbers]
    offsets = {column: records.roles[role] for role, column in model.target.offsets.items()}
    if isinstance(numbers, SparseNumbers):
        batches = _sparse_batches(model, numbers, spellings)
    else:
        step = _batch_size(model, spellings)
        batches = (slice(start, start + step) for start in range(0, max(numbers.shape[1], 1), step))
    for rows in batches:
        levels = records.levels[:, rows]
        head = v1.ScoreColumnsRequest(record_count=levels.shape[1], **fields).SerializeToString()
        columns = {
            item.name: _level_column(item.name, texts, codes)
            for item, texts, codes in zip(model.categories, spellings, levels, strict=True)
        }
        if isinstance(numbers, SparseNumbers):
            head += encoded_sparse(numbers.of(rows), names)
        else:
            columns |= zip(names, map(_number_column, names, numbers[:, rows]), strict=True)
        columns |= {name: _number_column(name, values[rows]) for name, values in offsets.items()}
        yield b"".join([head, *(encoded_field(_COLUMNS_FIELD, column) for column in columns.values())])


def _sparse_batches(model: Model, numbers: SparseNumbers, spellings: list[dict[int, str]]) -> Iterator[slice]:
    """At worst, each value brings its name and each record its texts."""
    value = 14 + max((len(item.name.encode()) for item in model.numbers), default=0)
    offsets = model.target.offsets.values()
    record = (
        3
        + 8 * len(offsets)
        + sum(7 + max(len(text.encode()) for text in texts.values()) for texts in spellings)
    )
    room = _BATCH_BYTES - sum(
        len(name.encode()) + 16 for name in [*offsets, *(item.name for item in model.categories)]
    )
    return numbers.blocks(math.ceil(record / value), room // value)


def _spellings(levels: Levels, missing_codes: MissingCodes) -> dict[int, str]:
    """Give a text for each code that the server will read as that code."""
    texts = {code: level_text(level.matches[0]) for code, level in enumerate(levels.items) if level.matches}
    stranger = "?"
    while levels.code(stranger) != UNSEEN or stranger in missing_codes.spellings:
        stranger += "?"
    return texts | {MISSING: "", UNSEEN: stranger}


def _batch_size(model: Model, spellings: list[dict[int, str]]) -> int:
    """A batch holds each text once: at most all of them, and at most one a record."""
    names = sum(len(name.encode()) + 16 for name in model.columns)
    record = 8 * (len(model.numbers) + len(model.target.offsets)) + 3 * len(spellings) + 1
    sizes = [[len(text.encode()) + 4 for text in texts.values()] for texts in spellings]
    with_all_texts = (_BATCH_BYTES - names - sum(map(sum, sizes))) // record
    with_own_texts = (_BATCH_BYTES - names) // (record + sum(map(max, sizes)))
    return min(max(with_all_texts, with_own_texts, 1), MOST_RECORDS_IN_A_CALL)


def _number_column(name: str, values: Floats) -> bytes:
    packed = values.astype(DOUBLES, copy=False).tobytes()
    return v1.Column(name=name).SerializeToString() + encoded_field(_NUMBERS_FIELD, packed)


def _level_column(name: str, spellings: dict[int, str], codes: Ints) -> bytes:
    distinct, positions = np.unique(codes, return_inverse=True)
    texts = [spellings[code] for code in distinct.tolist()]
    return v1.Column(name=name, texts=texts, codes=positions.tolist()).SerializeToString()


def joined_scores(
    model: Model, replies: Sequence[Any], observed: Floats | None, place: Callable[[int], str]
) -> Scores:
    def column(name: str, dtype: type) -> Any:
        return np.concatenate([np.asarray(getattr(reply, name), dtype) for reply in replies])

    before = 0
    for reply in replies:
        for error in reply.errors:
            raise DataError(
                f"The server refused {place(before + error.caseid - 1)}: {printable(error.error)}"
            )
        before += len(reply.response)
    response, binary = column("response", np.float64), model.target.classes is not None
    return Scores(
        response=response,
        residual=None if observed is None else response - observed,
        link=column("link", np.float64) if binary else None,
        is_event=column("is_event", np.bool_) if binary else None,
        unseen=column("unseen", np.int_) if model.categories else None,
    )
