"""Time the Poisson, gamma and Tweedie families beside glum and glmnet, and every family beside Poisson.

    python benchmarks/families.py [--seeds 1] [--parts peers,families]

All have the shape of `tall_poisson`. Run it on an idle machine.
"""

import argparse
import time

import numpy as np
from problems import SHAPES, TRIALS, simulate
from racing import print_header, print_race, race

import gpsserve
from gpsserve.families import FAMILIES

SHAPE = SHAPES["tall_poisson"]
PEERS = {"poisson": ["glmnet", "glum"], "gamma": ["glum"], "tweedie": ["glum"]}


def seconds(family: str, **options: object) -> float:
    """Give the quicker of two runs, as the first may have to compile."""
    problem = simulate(SHAPE._replace(family=family), 0)
    if FAMILIES[family].support == "successes" and family != "binomial":
        options["trials"] = np.full(SHAPE.rows, TRIALS)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        gpsserve.train(problem.x, problem.y, family=family, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--parts", default="peers,families")
    arguments = parser.parse_args()
    for family, peers in PEERS.items() if "peers" in arguments.parts else ():
        print_header(peers[0])
        problems = (simulate(SHAPE._replace(family=family), seed, 20_000) for seed in range(arguments.seeds))
        print_race(family, race(problems, peers), peers[0])
    if "families" in arguments.parts:
        poisson = seconds("poisson", elasticity=1)
        print(f"\n{'With --elasticity 1':24}{'seconds':>8}{'x poisson':>11}")
        for family in FAMILIES:
            own = poisson if family == "poisson" else seconds(family, elasticity=1)
            print(f"{family:24}{own:8.2f}{own / poisson:11.2f}", flush=True)


if __name__ == "__main__":
    main()
