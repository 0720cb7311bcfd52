"""How often planted misconceptions and item faults are found, in synthetic tests of 30 items.

python -m benchmarks.recovery [TESTS]
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

from analysis import modules, rank, what_to_revise
from benchmarks.planting import FAULTS, overlap, with_faults, with_misconceptions
from benchmarks.threats import EVERY_THREAT

THREATS = {name: value for name, value in EVERY_THREAT.items() if name != "planting"}
DESIGNS: list[dict[str, Any]] = [
    {"students": 800, "dominant": 4},
    {"students": 650, "choice": 4},
    {"students": 650, "choice": 8},
    {"students": 2000, "choice": 8},
    {"students": 2000, "choice": 6, "strength": 1.0},
    {"students": 2000, "choice": 6, "together": 0.4},
    {"students": 2000, "choice": 4, "one_letter": True},
    {"students": 2000, "choice": 3, "dominant": 3},
    {"students": 2000, "choice": 3, "dominant": 3, "threats": THREATS},
]


def recovered(design: dict[str, Any], tests: int) -> float:
    studies = (with_misconceptions(seed, **design) for seed in range(tests))
    return float(np.mean([overlap(modules(study).found, planted) for study, planted in studies]))


def faults_found(students: int, seed: int) -> dict[str, bool]:
    ranking = rank(with_faults(seed, students), jobs=1, cache=False, progress=False)
    reasons = what_to_revise(ranking).reasons
    given = set(zip(reasons["code"], reasons["item"], strict=True))
    return {code: (code, item) in given for code, item in FAULTS.items()}


def main(tests: int = 20) -> None:
    for design in DESIGNS:
        print(f"{design}: Jaccard {recovered(design, tests):.2f}", flush=True)
    found = {
        students: pd.DataFrame([faults_found(students, seed) for seed in range(tests)]).sum()
        for students in (650, 6000)
    }
    print(
        f"Tests, of {tests}, in which each fault got its own reason", pd.DataFrame(found), sep="\n"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
