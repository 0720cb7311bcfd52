"""How often each planted fault of an item is found, in synthetic tests of 30 items.

python -m benchmarks.faults [TESTS]
"""

import sys

import pandas as pd

from analysis import rank, what_to_revise
from benchmarks.planting import FAULTS, with_faults


def faults_found(students: int, seed: int) -> dict[str, bool]:
    ranking = rank(with_faults(seed, students), jobs=1, cache=False, progress=False)
    reasons = what_to_revise(ranking).reasons
    given = set(zip(reasons["code"], reasons["item"], strict=True))
    return {code: (code, item) in given for code, item in FAULTS.items()}


def main(tests: int = 20) -> None:
    found = {
        students: pd.DataFrame([faults_found(students, seed) for seed in range(tests)]).sum()
        for students in (650, 6000)
    }
    print(f"In how many of {tests} tests each fault got its own reason:")
    print(pd.DataFrame(found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
