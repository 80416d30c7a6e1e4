"""Time cross-validated training beside glmnet, adelie and scikit-learn, and compare holdout losses.

    python benchmarks/training.py FOLDER [--groups dense,real,small,text] [--seeds 5]

FOLDER holds the public data files that REAL names. Run it on an idle machine.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from problems import SHAPES, Problem, real_splits, simulate
from racing import print_header, print_race, race

REAL = ["ames.csv", "spam.csv", "credit.csv", "leukemia.csv.gz", "car_insurance.csv.gz"]
GROUPS = {
    "dense": ["tall", "mid", "wide", "tall_logistic", "wide_logistic"],
    "real": REAL,
    "small": ["small"],
    "text": ["text"],
}
PEERS = ["glmnet", "adelie", "scikit-learn"]
MOST_TEXT_SEEDS = 3  # each takes glmnet minutes


def problems(name: str, folder: Path, seeds: int) -> Iterable[Problem]:
    if name in REAL:
        return real_splits(folder / name, seeds)
    return (
        simulate(SHAPES[name], seed)
        for seed in range(min(seeds, MOST_TEXT_SEEDS) if name == "text" else seeds)
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--groups", default=",".join(GROUPS))
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print_header(PEERS[0])
    for group in arguments.groups.split(","):
        speeds = [
            print_race(name, race(problems(name, arguments.folder, arguments.seeds), PEERS), PEERS[0])
            for name in GROUPS[group]
        ]
        if len(speeds) > 1:
            lasso, default = np.exp(np.log(speeds).mean(axis=0))
            print(f"{'geometric mean':62}{lasso:12.1f}{default:8.1f}\n", flush=True)


if __name__ == "__main__":
    main()
