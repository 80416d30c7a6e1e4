"""Damaged and hostile groves, read in a process with a cap on its memory and its processor time.

For a long run: python -m tests.grove.test_fuzz SEED CASES
"""

import hashlib
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest

from gpsserve.errors import GpsserveError, GroveError
from gpsserve.grove.file import pack, unpack
from gpsserve.grove.selection import Selector, select
from tests.grove.test_file import slots
from tests.support.caps import cap_memory, needs_caps
from tests.support.command import run_command
from tests.support.needs import ROOT
from tests.support.random_models import FORMS, as_records, random_columns, random_grove

SPARE_BYTES = 300 << 20
STRANGERS = [
    *(None, True, -1, 0, 1, 2**31, 2**64 - 1, 0.0, -1.0, 1e308, np.inf, np.nan),
    *("", "text", "\0", "x" * 999, b"", b"\xff" * 8, [], [[]], [0], {}, {"a": None}),
    *(msgpack.ExtType(1, b"x"), msgpack.Timestamp(1)),
]


def with_checksum(content):
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


def damaged(content, rng):
    start, length = rng.randrange(len(content)), rng.choice([1, 2, 8, 100])
    middle = rng.choice(
        [
            bytes(byte ^ 1 << rng.randrange(8) for byte in content[start : start + length]),
            b"",
            bytes(length),
            rng.randbytes(length),
            content[start : start + length] * 2,
        ]
    )
    return content[:start] if rng.random() < 0.1 else content[:start] + middle + content[start + length :]


def retyped(content, rng):
    entries = msgpack.unpackb(content)
    places = list(slots(entries))[2:-1]
    node, key = rng.choice(places)
    other, other_key = rng.choice(places)
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = rng.choice([rng.choice(STRANGERS), msgpack.unpackb(msgpack.packb(other[other_key]))])
    return msgpack.packb(entries)


def bombs(content):
    """Small files that ask for much memory or much recursion."""
    start, size = content[: content.index(b"version") + 8] + msgpack.packb("target"), 8 << 20
    claim = size.to_bytes(4, "big")
    for body in (
        b"\x91" * size,
        (b"\xdd" + claim) * 1000 + bytes(size),
        b"\xdd" + claim + b"\x90" * size,
        b"\xdd" + claim + b"\x80" * size,
        *(kind + b"\xff" * 4 for kind in (b"\xdd", b"\xdf", b"\xdb", b"\xc6")),
    ):
        yield start + body + bytes(32)
    entries = msgpack.unpackb(content)
    for filler in ([], {}):
        yield msgpack.packb({**entries, "terms": [filler] * size})


def use(content, rng, folder):
    """A forged grove with a good checksum may be a valid one. Then all that reads it must work or refuse."""
    try:
        grove = unpack(content)
        model = select(grove, Selector(**rng.choice([{}, {"size": 2}, {"one_se": True}]))).model()
    except GpsserveError:
        return "forged, refused"
    apart = replace(model, target=replace(model.target, name="named like no input"))
    model.score(as_records(apart, random_columns(apart, 0, 3)))
    path = Path(folder, "m.grv")
    path.write_bytes(content)
    command, *options = rng.choice(
        [
            ["show"],
            ["show", "--json"],
            ["show", "--table", "points"],
            ["show", "--table", "factors"],
            ["select", "-o", Path(folder, "one.grv")],
        ]
    )
    assert run_command(command, path, *options).status in (0, 2)
    return "forged, valid"


def fuzz(seed, cases):
    contents = [pack(random_grove(number, binary=number % 2 == 0, term_count=6)) for number in range(4)]
    contents += [pack(random_grove(1, form=form, term_count=6)) for form in list(FORMS)[2::5]]
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        use(contents[0], random.Random(0), folder)  # loads the libraries, which the cap is not for
        cap_memory(SPARE_BYTES)
        resource.setrlimit(resource.RLIMIT_CPU, (30 + cases // 100,) * 2)
        for bomb in bombs(contents[0]):
            with pytest.raises(GroveError):
                unpack(with_checksum(bomb))
        for case in range(cases):
            rng = random.Random(f"{seed} {case}")
            content = rng.choice(contents)
            changed = rng.choice([damaged, retyped])(content, rng)
            if changed == content:
                continue
            try:
                with pytest.raises(GroveError):
                    unpack(changed)
                outcomes["damaged, refused"] += 1
                outcomes[use(with_checksum(changed), rng, folder)] += 1
            except BaseException as error:
                error.add_note(f"in case {case} of seed {seed}")
                raise
    return outcomes


@needs_caps
def test_every_damaged_grove_is_refused_within_the_caps():
    command = [sys.executable, "-m", "tests.grove.test_fuzz", "0", "1500"]
    outcome = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    assert all(kind in outcome.stdout for kind in ("damaged, refused", "forged, refused", "forged, valid"))


def test_a_count_too_large_for_arithmetic_is_refused():
    entries = msgpack.unpackb(pack(random_grove(0)))
    entries["samples"]["learn"]["rows"] = 2**64 - 1
    with pytest.raises(GroveError):
        unpack(with_checksum(msgpack.packb(entries)))


if __name__ == "__main__":
    print(dict(fuzz(int(sys.argv[1]), int(sys.argv[2]))))
