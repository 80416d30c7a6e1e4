"""Measure what training costs beside its steps: starting, compiling, resampling, memory and growth.

    python benchmarks/training_costs.py BOSTON_CSV

Run it on an idle machine with Linux.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from problems import SHAPES, Shape, simulate
from racing import DEFAULT, ENVIRONMENT, run

import gpsserve

LASSO_CV = """
import sys, pandas, sklearn.linear_model
data = pandas.read_csv(sys.argv[1])
sklearn.linear_model.LassoCV(cv=10).fit(data.drop(columns="MV"), data["MV"])
"""
# Prints the peak of resident memory during training, less what was resident before, over the matrix's size.
MEMORY = """
import re, sys, numpy, gpsserve
def resident(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
rows, columns, dtype, family = int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]
x = numpy.random.default_rng(0).standard_normal((rows, columns), dtype)
y = x[:, :20].sum(axis=1) + 3 * numpy.random.default_rng(1).standard_normal(rows)
y = y > 0 if family == "binomial" else y
gpsserve.train(x[:3000, :1000], y[:3000])
open("/proc/self/clear_refs", "w").write("5")
before = resident("VmRSS")
gpsserve.train(x, y)
print((resident("VmHWM") - before) / x.nbytes)
"""
LARGE_MATRICES = [
    (1_000_000, 200, "float64", "normal"),
    (1_000_000, 200, "float32", "binomial"),
    (10_000, 20_000, "float64", "normal"),
]
GROWING = [
    ("rows", SHAPES["tall"]),
    ("rows", SHAPES["tall_logistic"]),
    ("rows", Shape(3_000, 1_500, 40, "normal")),
    ("columns", Shape(700, 8_000, 25, "normal")),
    ("columns", Shape(4_000, 900, 25, "binomial")),
    ("columns", Shape(30_000, 60, 25, "normal")),
    ("rows", Shape(20_000, 300_000, 100, "binomial", words_a_row=60)),
]


def process_seconds(*arguments: object, **variables: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        check=True,
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
    )
    return time.perf_counter() - start, done.stdout + done.stderr


def starting(boston: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        train = ["-m", "gpsserve", "train", boston, "--target", "MV", "-o", Path(folder, "boston.grv")]
        first, printed = process_seconds(*train, NUMBA_CACHE_DIR=folder)
        says = "says" if "ompiling" in printed else "does not say"
        print(f"The first run takes {first:.1f} s, and {says} that it compiles.")
        pairs = [
            (process_seconds(*train, NUMBA_CACHE_DIR=folder)[0], process_seconds("-c", LASSO_CV, boston)[0])
            for _ in range(9)
        ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"A later one takes {ours:.2f} s, which is {ours / theirs:.2f} x a script of read_csv and LassoCV.\n"
    )


def resampling() -> None:
    for name in ("small", "tall", "mid", "tall_logistic", "wide_logistic"):
        problem, seconds = simulate(SHAPES[name], seed=0), []
        for cycles in (2, None, 100):  # the first loads the kernels
            start = time.perf_counter()
            gpsserve.train(problem.x, problem.y, bootstrap=cycles)
            seconds.append(time.perf_counter() - start)
        print(
            f"{name}: 100 bootstrap cycles add {seconds[2] / seconds[1] - 1:.1f} x a default run", flush=True
        )
    print()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("boston", type=Path)
    starting(parser.parse_args().boston)
    resampling()
    for rows, columns, dtype, family in LARGE_MATRICES:
        extra = float(process_seconds("-c", MEMORY, rows, columns, dtype, family)[1])
        print(
            f"{rows:,} x {columns:,}, {dtype}, {family}: {extra:.2f} x the matrix in memory besides",
            flush=True,
        )
    print()
    for side, shape in GROWING:
        larger = shape._replace(**{side: 10 * getattr(shape, side)})
        before, after = (run(DEFAULT, simulate(own, seed=11)).seconds for own in (shape, larger))
        described = f"{shape.rows:,} x {shape.columns:,}, {shape.family}"
        print(
            f"{described}: {before:.2f} s, and {after / before:.1f} x that with ten times the {side}",
            flush=True,
        )


if __name__ == "__main__":
    main()
