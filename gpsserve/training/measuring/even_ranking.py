"""ROC and lift of rows with equal weights, from one sort of integers, which is several times as quick.

A row's key is its score's bits, arranged to sort as the scores do, with its class in place of the last bit.
"""

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel
from gpsserve.training.searching import first_from


def rank_evenly(scores: Floats, is_event: Ints, top_share: float, out: Floats) -> None:
    keys = scores.view(f"i{scores.itemsize}")
    _make_keys(keys, is_event, np.iinfo(keys.dtype).max)
    keys.sort()
    _rank_sorted(keys, top_share * len(is_event), out)


@kernel
def _make_keys(bits: Ints, is_event: Ints, all_but_sign: int) -> None:
    integer = bits.dtype.type
    for point in range(len(bits)):
        own = bits[point]
        for row in range(len(own)):
            size = integer(own[row] & (all_but_sign - 1))
            own[row] = integer(-size if own[row] < 0 else size) | integer(is_event[row])


@kernel
def _rank_sorted(all_keys: Ints, top_rows: float, out: Floats) -> None:
    """The events' places add up to the pairs that they win, once their pairs with each other are taken off.

    Among equal scores the events come last, so half of those pairs are taken off too.
    """
    for point in range(len(all_keys)):
        keys = all_keys[point]
        events = places = 0
        for place in range(len(keys)):
            events += keys[place] & 1
            places += place * (keys[place] & 1)
        tied = 0
        for first in range(1, len(keys), 64):
            block, before, meets = keys[first : first + 64], keys[first - 1 :], False
            for k in range(len(block)):
                meets |= block[k] ^ before[k] == 1
            for place in range(first, first + len(block) if meets else first):
                if keys[place] ^ keys[place - 1] == 1:
                    start, stop = place - 1, place + 1
                    while start > 0 and keys[start - 1] == keys[start]:
                        start -= 1
                    while stop < len(keys) and keys[stop] == keys[place]:
                        stop += 1
                    tied += (place - start) * (stop - place)
        out[point, 0] = (places - events * (events - 1) // 2 - tied / 2) / (events * (len(keys) - events))

        # The top rows end among those that have the score `edge`, which share what room is left.
        edge = np.intp(keys[len(keys) - 1 - int(top_rows)]) & ~1
        start, middle, stop = (
            first_from(keys, 0, len(keys), edge),
            first_from(keys, 0, len(keys), edge + 1),
            first_from(keys, 0, len(keys), edge + 2),
        )
        above, caught = keys[stop:], 0
        for place in range(len(above)):
            caught += above[place] & 1
        shared = (top_rows - len(above)) * (stop - middle) / (stop - start)
        out[point, 1] = (caught + shared) / (events * top_rows / len(keys))
