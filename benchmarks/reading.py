"""Time the reading of CSV files, as training reads them, beside pandas.read_csv.

    python benchmarks/reading.py

Each shape is read at a tenth of its size too. Run it on an idle machine.
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gpsserve.tables.sources import open_table

# Rows, columns of numbers, columns of text, and the share of numbers that are missing.
SHAPES = {
    "wide": (1_000, 20_000, 0, 0.0),
    "tall": (1_000_000, 20, 0, 0.0),
    "mixed": (1_000_000, 14, 6, 0.02),
}
LEVELS = pa.array(["north", "south", "east", "west", "centre"])


def simulate(rows: int, numbers: int, texts: int, missing: float, seed: int = 0) -> dict[str, pa.Array]:
    random = np.random.default_rng(seed)
    return {
        **{
            f"x{number}": pa.array(random.normal(size=rows).round(4), mask=random.random(rows) < missing)
            for number in range(numbers)
        },
        **{f"c{number}": LEVELS.take(random.integers(len(LEVELS), size=rows)) for number in range(texts)},
    }


def append_csv(path: Path, columns: dict[str, pa.Array]) -> None:
    header = "" if path.exists() else ",".join(columns) + "\n"
    with path.open("ab") as stream:
        stream.write(header.encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), stream, options)


def read(path: Path) -> None:
    table = open_table(path)
    kinds = dict(enumerate(table.kinds(range(len(table.names)))))
    table.numbers([position for position, kind in kinds.items() if kind == "number"])
    for position, kind in kinds.items():
        if kind == "text":
            table.labels(position)


def main() -> None:
    print(f"{'':7}{'rows':>10}{'columns':>9}{'MB':>6}{'gpsserve s':>12}{'pandas s':>10}{'time / pandas':>15}")
    for name, (all_rows, numbers, texts, missing) in SHAPES.items():
        for rows in (all_rows // 10, all_rows):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "data.csv")
                append_csv(path, simulate(rows, numbers, texts, missing))
                ours, peer = (
                    min(timeit.repeat(partial(reader, path), number=1, repeat=3))
                    for reader in (read, pd.read_csv)
                )
                print(
                    f"{name:7}{rows:10,}{numbers + texts:9,}{path.stat().st_size / 1e6:6.0f}"
                    f"{ours:12.3f}{peer:10.3f}{ours / peer:15.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
