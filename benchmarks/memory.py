"""The memory estimates beside measured peaks, each job in a process of its own. Linux only.

An estimate must stay under its peak, or a job that fits could be refused.

    python benchmarks/memory.py [JOB ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import gpsserve
from gpsserve.training import problem, sources
from gpsserve.training.memory import files
from gpsserve.training.memory.needs import needs

# Rows, columns, how they are given, whether the target is binary, and the options.
JOBS: dict[str, tuple[int, int, str, bool, dict[str, Any]]] = {
    "tall": (500_000, 100, "dense", False, {"elasticity": 1}),
    "tall-binary": (500_000, 20, "dense", True, {"points": 50}),
    "wide": (200, 200_000, "dense", False, {"steps": 500}),
    "sparse": (20_000, 1_000_000, "sparse", True, {"steps": 500}),
    "gram": (3_000, 1_000, "dense", False, {"algorithm": "covariance", "steps": 500}),
    "folds": (2_000, 10, "dense", False, {"folds": 300, "points": 1_000}),
    "bootstrap": (300_000, 10, "dense", False, {"bootstrap": 50, "elasticity": 1}),
    "csv": (300_000, 30, ".csv", False, {"elasticity": 1, "points": 10}),
    "parquet": (500_000, 50, ".parquet", False, {"elasticity": 1, "points": 10}),
}


def resident(figure: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(figure))


def from_now() -> int:
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    return resident("VmRSS")


def make(rows: int, columns: int, kind: str, binary: bool) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    if kind == "sparse":
        x = sparse.random_array((rows, columns), density=150 / columns, format="csr", rng=rng)
    else:
        x = rng.normal(size=(rows, columns))
    y = x[:, :5] @ np.ones(5) + rng.normal(size=rows)
    return x, y > 0 if binary else y


def measure(name: str, folder: Path) -> None:
    rows, columns, kind, binary, options = JOBS[name]
    gpsserve.train(*make(3_000, min(columns, 600), kind, binary), elasticity=1, steps=50)  # loads the kernels
    data, target = make(rows, columns, kind, binary)
    found: list[float] = []
    if kind.startswith("."):
        frame = pd.DataFrame(data.round(5)).add_prefix("x").assign(y=target)
        data, target = folder / f"data{kind}", "y"
        (frame.to_csv if kind == ".csv" else frame.to_parquet)(data, index=False)

        def note_files(path: Path, options: Any, reading: Any) -> None:
            samples = files._samples(files.data_files(path)[0], options, reading)
            found.extend([sum(sample.table_bytes + sample.predictor_bytes for sample in samples), from_now()])

        sources.check_files = note_files
    else:
        problem.check_memory = lambda shape, *_: found.extend([sum(needs(shape).values()), from_now()])
    gpsserve.train(data, target, **options)
    estimate, peak = found[0], resident("VmHWM") - found[1]
    print(f"{name:12} {estimate / 2**20:12,.0f} {peak / 2**20:9,.0f} {estimate / peak:6.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.argv[1], Path(scratch))
    else:
        print(f"{'job':12} estimate MiB  peak MiB  ratio", flush=True)
        for job in sys.argv[1:] or JOBS:
            subprocess.run([sys.executable, __file__, job], check=True)
