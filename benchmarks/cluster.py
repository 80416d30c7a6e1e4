"""Training on data four times the workers' memory, beside one machine; a killed worker; and what travels.

    python benchmarks/cluster.py [--limit MiB] [--times 4] [--only normal|binomial|killed]

With the defaults it needs about 20 GB of disk, which it frees, and 10 GB of memory for the one machine.
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import gpsserve
from gpsserve.training.progress import Progress

WORKERS, COLUMNS, ROWS_A_FILE = 2, 100, 40_000
OPTIONS = {"elasticity": 1, "points": 50, "predictors": "X*"}
LOSSES = {"normal": "mse", "binomial": "cross_entropy"}
WALKING = "Walking the paths"


def made_rows(number: int) -> dict[str, Any]:
    rng = np.random.default_rng(number)
    x = rng.normal(size=(COLUMNS, ROWS_A_FILE)) + 0.5 * rng.normal(size=ROWS_A_FILE)
    signal = np.linspace(0.3, -0.3, 20) @ x[:20]
    targets = {
        "normal": signal + rng.normal(size=ROWS_A_FILE),
        "binomial": signal > rng.logistic(size=ROWS_A_FILE),
    }
    return {f"X{j + 1}": column for j, column in enumerate(x)} | targets


def write_files(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        pq.write_table(pa.table(made_rows(number)), folder / f"{number}.parquet", use_dictionary=False)
    return folder


def on_one_machine(folder: Path, count: int, families: list[str]) -> dict[str, Any]:
    """The same rows in the same order, and so the same folds, as one matrix."""
    x, targets = np.empty((COLUMNS, count * ROWS_A_FILE)), {family: [] for family in families}
    for number in range(count):
        table = pq.read_table(folder / f"{number}.parquet")
        x[:, number * ROWS_A_FILE : (number + 1) * ROWS_A_FILE] = table.columns[:COLUMNS]
        for family, parts in targets.items():
            parts.append(table[family].to_numpy())
    return {
        family: gpsserve.train(x.T, np.concatenate(y), **OPTIONS).select() for family, y in targets.items()
    }


def processes(client: Client) -> list[psutil.Process]:
    return list(map(psutil.Process, client.run(lambda: psutil.Process().pid).values()))


def meters(client: Client) -> tuple[float, int]:
    """Give the workers' seconds of CPU, and the bytes of results and of work that they have sent."""
    sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    return sum(sum(worker.cpu_times()[:2]) for worker in processes(client)), sum(sent.values())


@contextlib.contextmanager
def at_each_update(note: Any) -> Iterator[None]:
    before, Progress.update = Progress.update, lambda _, stage, fraction: note(stage)
    try:
        yield
    finally:
        Progress.update = before


def large_run(client: Client, folder: Path, family: str, expected: Any, cells: int) -> None:
    workers, marks, start = processes(client), [], time.perf_counter()
    with at_each_update(lambda stage: marks.append((stage, *meters(client)))):
        model = gpsserve.train(folder, family, scheduler=client, **OPTIONS).select()
    seconds, (end_cpu, end_bytes) = time.perf_counter() - start, meters(client)
    ours, theirs = (own.metrics["test"][LOSSES[family]] for own in (model, expected))
    print(
        f"{family}: test loss {ours:.7f}, and {theirs:.7f} on one machine: {abs(ours / theirs - 1):.6%} apart"
    )
    if family == "binomial":
        print(f"  ROC {model.metrics['test']['roc']:.6f}, and {expected.metrics['test']['roc']:.6f}")
    print(f"  {seconds:.0f} s; {sum(not worker.is_running() for worker in workers)} workers restarted")
    walking = [mark for mark in marks if mark[0] == WALKING]
    stages = {"before the walk": (marks[0], walking[0]), "after it": (walking[-1], ("", end_cpu, end_bytes))}
    rounds = np.median([np.subtract(b[1:], a[1:]) for a, b in pairwise(walking)], axis=0)
    costs = {name: np.subtract(b[1:], a[1:]) for name, (a, b) in stages.items()}
    for name, (cpu, sent) in (costs | {f"each of {len(walking)} rounds": rounds}).items():
        print(
            f"  {name:18} {cpu:6.1f} s of CPU, {cpu / cells * 1e9:6.1f} ns a cell, {sent / 1e6:8.2f} MB sent",
            flush=True,
        )


def killed_run(client: Client, folder: Path) -> None:
    expected, stages = gpsserve.train(folder, "binomial", scheduler=client, **OPTIONS), []
    victim = processes(client)[0]

    def kill_in_the_third_round(stage: str) -> None:
        stages.append(stage)
        if stage == WALKING and stages.count(WALKING) == 3:
            victim.kill()

    with at_each_update(kill_in_the_third_round):
        found = gpsserve.train(folder, "binomial", scheduler=client, **OPTIONS)
    is_same = (
        found.points().equals(expected.points())
        and found.select().fingerprint == expected.select().fingerprint
    )
    print(
        f"a worker killed in round 3 of {stages.count(WALKING)}: {not victim.is_running()}; "
        f"same model: {is_same}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=700, help="each worker's memory, in MiB")
    parser.add_argument("--times", type=float, default=4)
    parser.add_argument("--only", choices=[*LOSSES, "killed"])
    asked = parser.parse_args()
    memory, file_bytes = WORKERS * asked.limit << 20, 8 * COLUMNS * ROWS_A_FILE
    count = int(np.ceil(asked.times * memory / file_bytes))
    families = [family for family in LOSSES if asked.only in (None, family)]
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=memory // WORKERS,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=scratch,
            silence_logs="ERROR",
        ) as cluster,
        Client(cluster) as client,
    ):
        if families:
            folder = write_files(Path(scratch, "large"), count)
            print(
                f"{count * ROWS_A_FILE:,} rows of {COLUMNS} doubles in {count} files: "
                f"{count * file_bytes >> 20:,} MiB, {count * file_bytes / memory:.2f} times "
                "the workers' memory",
                flush=True,
            )
            for family, expected in on_one_machine(folder, count, families).items():
                large_run(client, folder, family, expected, count * ROWS_A_FILE * COLUMNS)
        if asked.only in (None, "killed"):
            killed_run(client, write_files(Path(scratch, "small"), max(4, count // 16)))


if __name__ == "__main__":
    main()
