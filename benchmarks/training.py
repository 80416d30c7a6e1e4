"""Time cross-validated training beside glmnet, adelie and scikit-learn, and compare holdout losses.

    python benchmarks/training.py [--problems mid,wide,tall_logistic] [--seeds 5]

The first run installs glmnet (with micromamba) and adelie under .benchmark-peers. Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from problems import SHAPES, Shape, holdout_loss, simulate

HERE = Path(__file__).parent
PEERS = HERE.parent / ".benchmark-peers"
OURS = ("gpsserve, lasso", "gpsserve, four paths")
CORES = os.cpu_count() or 1


def install_peers() -> None:
    if not (PEERS / "glmnet").exists():
        packages = ["r-glmnet", "r-doparallel"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", PEERS / "glmnet", "-c", "conda-forge", *packages],
            check=True,
        )
    if not (PEERS / "adelie").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / "adelie"], check=True)
        subprocess.run([PEERS / "adelie/bin/pip", "install", "-q", "adelie"], check=True)


def commands() -> dict[str, list[Path | str]]:
    in_python = [sys.executable, HERE / "trainers/fit.py"]
    return {
        "glmnet": [PEERS / "glmnet/bin/Rscript", HERE / "trainers/fit.R"],
        "adelie": [PEERS / "adelie/bin/python", HERE / "trainers/fit.py"],
        "scikit-learn": in_python,
        **dict.fromkeys(OURS, in_python),
    }


def run(trainer: str, folder: str, family: str, threads: int) -> np.ndarray:
    """Give the seconds, followed by the holdout predictions."""
    # Settings that pin OpenBLAS to an older processor would slow every trainer, each by its own amount.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    subprocess.run([*commands()[trainer], trainer, folder, family, str(threads)], check=True, env=environment)
    return np.fromfile(Path(folder, "result"))


def measure(shape: Shape, seeds: int) -> dict[str, tuple[int, float, float]]:
    """Give each trainer's threads, mean seconds and mean holdout loss.

    A peer tries one thread and all cores on the first seed, and keeps the faster.
    """
    threads = {trainer: [CORES] if trainer in OURS else sorted({1, CORES}) for trainer in commands()}
    results: dict[str, list[tuple[float, float]]] = {trainer: [] for trainer in threads}
    for seed in range(seeds):
        problem = simulate(shape, seed)
        with tempfile.TemporaryDirectory() as folder:
            for name, values in problem.items():
                values.tofile(Path(folder, name))
            for trainer, counts in threads.items():
                tries = {count: run(trainer, folder, shape.family, count) for count in counts}
                counts[:] = [min(tries, key=lambda count, tries=tries: tries[count][0])]
                seconds, response = tries[counts[0]][0], tries[counts[0]][1:]
                results[trainer].append((seconds, holdout_loss(shape.family, problem["holdout_y"], response)))
    return {trainer: (threads[trainer][0], *np.mean(runs, axis=0)) for trainer, runs in results.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--problems", default="mid,wide,tall_logistic", help=f"any of {', '.join(SHAPES)}")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    install_peers()
    for name in arguments.problems.split(","):
        shape = SHAPES[name]
        figures = measure(shape, arguments.seeds)
        fastest_peer = min(seconds for trainer, (_, seconds, _) in figures.items() if trainer not in OURS)
        print(
            f"\n{name}: {shape.rows:,} x {shape.columns:,}, {shape.family}; means of {arguments.seeds} seeds"
        )
        print(
            f"{'':22}{'threads':>8}{'seconds':>9}{'x fastest peer':>16}{'holdout loss':>14}{'x glmnet':>10}"
        )
        for trainer, (threads, seconds, loss) in figures.items():
            speed, accuracy = fastest_peer / seconds, loss / figures["glmnet"][2]
            print(
                f"{trainer:22}{threads:8}{seconds:9.3f}{speed:16.2f}{loss:14.4f}{accuracy:10.3f}", flush=True
            )


if __name__ == "__main__":
    main()
