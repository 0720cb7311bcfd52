"""How often tied wrong answers get a `better` in synthetic classrooms that break the model.

python -m benchmarks.classrooms [TESTS [REPLICATES [ESTIMATION]]]
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.models.draw import random_curves
from analysis.models.simulation import simulate
from analysis.ranking.rank import rank
from analysis.study import Study, load_study

ITEMS = 30
HARD = {"misconceptions": 2, "mean": -1.0}
DESIGNS: dict[str, dict[str, Any]] = {
    "The model holds": {},
    "A hard test with two misconceptions": HARD,
    **{f"{count} classes": {"classes": count} for count in (2, 4, 8, 20, 100)},
    "Two waves": {"waves": 2},
    "3% answer C throughout": {"one_letter": 0.03},
    "A third of the rows copied": {"copied": 1 / 3},
    "All at once, in 20 classes": HARD
    | {"classes": 20, "waves": 2, "one_letter": 0.03, "copied": 1 / 3},
}


def as_read(study: Study, one_letter: float, seed: int, **settings: Any) -> Study:
    """Give the options shuffled letters, and read the answers as a user's file is read."""
    rng = np.random.default_rng(seed)
    letters = np.array([rng.permutation(list("ABCDE")) for _ in study.items])
    answers = pd.DataFrame(letters[np.arange(ITEMS), study.codes], columns=study.item_names)
    answers.loc[rng.random(len(study)) < one_letter] = "C"
    people = {"id": study.students, "wave": study.waves, "class": study.classes}
    answers = answers.assign(**{name: part for name, part in people.items() if part is not None})
    return load_study(answers, dict(zip(study.item_names, letters[:, 0], strict=True)), **settings)


def false_orders(
    design: dict[str, Any], students: int, seed: int, replicates: int, estimation: str = "two-stage"
) -> pd.Series:
    """For each item of a test whose distractors are all tied: did it get a `better`?"""
    curves = random_curves(np.random.default_rng([students, seed]), ITEMS)
    curves = replace(curves, slopes=curves.slopes * (np.arange(curves.slopes.shape[1]) == 0))
    design = dict(design)
    one_letter = design.pop("one_letter", 0.0)
    study = as_read(
        simulate(students, curves, seed, **design),
        one_letter,
        seed,
        synthetic=True,
        model={"estimation": estimation},
        resampling={"replicates": replicates, "seed": seed},
    )
    pairs = rank(study, jobs=1, cache=False, progress=False).pairs
    return (pairs["verdict"] == "better").groupby(pairs["item"]).any()


def main(tests: int = 40, replicates: int = 400, estimation: str = "two-stage") -> None:
    for name, design in DESIGNS.items():
        cells = []
        for students in (650, 5000):
            found = pd.concat(
                false_orders(design, students, seed, replicates, estimation)
                for seed in range(tests)
            )
            cells.append(f"{found.mean():.1%} of {len(found):,} at {students:,}")
        print(f"{name}: {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main(*[int(word) if word.isdigit() else word for word in sys.argv[1:]])  # type: ignore[arg-type]
