"""Time `gpsserve score` from CSV to CSV beside a pandas and scikit-learn script, with peak memory.

    python benchmarks/scoring.py [--rows 5000000]

A tenth of the rows is scored too. Both run as commands, so start-up counts. It needs Linux.
Run it on an idle machine.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from reading import append_csv, simulate
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import gpsserve

NUMBERS, TEXTS, MISSING = 10, 3, 0.01
PART_ROWS = 100_000
COMMANDS = {
    "gpsserve": ["-m", "gpsserve", "score", "model.grv", "data.csv", "-o", "gpsserve.csv"],
    "peer": [Path(__file__).resolve().with_name("scoring_peer.py"), "model.pickle", "data.csv", "peer.csv"],
}
# A child starts from its parent's peak memory, so a small process stands between this one and the command.
PEAK_KIB = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_data(path: Path, rows: int) -> None:
    path.unlink(missing_ok=True)
    for start in range(0, rows, PART_ROWS):
        count = min(PART_ROWS, rows - start)
        columns = simulate(count, NUMBERS, TEXTS, MISSING, seed=start)
        values = [column.to_numpy(zero_copy_only=False) for column in columns.values()]
        signal = np.nansum(values[:NUMBERS], axis=0) + sum(text == "north" for text in values[NUMBERS:])
        noise = np.random.default_rng(start + 1).normal(size=count)
        append_csv(path, {**columns, "y": pa.array((signal + noise).round(3))})


def train_both(folder: Path) -> None:
    """Both models use every column, fill missing numbers with the median, and have a dummy a level."""
    write_data(folder / "data.csv", 20_000)
    frame = pd.read_csv(folder / "data.csv")
    model = gpsserve.train(frame, "y", elasticity=[2], missing="impute").select()
    assert len(model.inputs) == NUMBERS + TEXTS
    model.save(folder / "model.grv")
    preparation = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector("^x")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector("^c")),
    )
    pipeline = make_pipeline(preparation, Ridge()).fit(frame.drop(columns="y"), frame["y"])
    (folder / "model.pickle").write_bytes(pickle.dumps(pipeline))


def run(name: str, folder: Path) -> tuple[float, float]:
    """Give the seconds and the peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-c", PEAK_KIB, sys.executable, *COMMANDS[name]]
    peak = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    return time.perf_counter() - started, int(peak) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=5_000_000)
    most_rows = parser.parse_args().rows
    print(f"{'rows':>10}{'gpsserve s':>12}{'MB':>6}{'peer s':>9}{'MB':>6}{'x faster':>10}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train_both(folder)
        for rows in (most_rows // 10, most_rows):
            write_data(folder / "data.csv", rows)
            (ours, our_peak), (peer, peer_peak) = (run(name, folder) for name in COMMANDS)
            first, second = (pd.read_csv(folder / f"{name}.csv")["RESPONSE"] for name in COMMANDS)
            assert len(first) == rows and first.corr(second) > 0.999
            print(
                f"{rows:10,}{ours:12.2f}{our_peak:6.0f}{peer:9.2f}{peer_peak:6.0f}{peer / ours:10.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
