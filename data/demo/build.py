"""Simulate the second synthetic study: two matched waves, three groups and known faults.

python -m data.demo.build
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.models import Curves
from analysis.models.simulate import draw_codes, random_curves

FOLDER = Path(__file__).parent
SEED = 7
STUDENTS, ITEMS = 1200, 16
GROUPS = {"day": (0.5, 0.0), "evening": (0.3, -0.4), "online": (0.2, 0.1)}  # share, mean ability
LEARNT = 0.8  # from pretest to post-test, in SDs


def curves_of(group: str, curves: Curves) -> Curves:
    intercepts = curves.intercepts.copy()
    if group == "evening":
        intercepts[3, 0] -= 1.1  # Q4 is harder
        intercepts[6, 2] += 1.3  # Q7's second distractor draws them
    if group == "online":
        intercepts[10, 0] += 1.1  # Q11 is easier
    return replace(curves, intercepts=intercepts)


def main() -> None:
    rng = np.random.default_rng(SEED)
    curves = random_curves(rng, ITEMS, shares=(0.42, 0.3, 0.18, 0.1), slope_sd=0.55)
    curves.slopes[:, 0] += 0.3
    curves.slopes[1, 1:] = 0.0  # Q2's distractors are truly tied
    letters = np.array([rng.permutation(list("ABCDE")) for _ in range(ITEMS)])
    names = [item.name for item in curves.items]

    groups = rng.choice(list(GROUPS), STUDENTS, p=[share for share, _ in GROUPS.values()])
    ability = rng.normal([GROUPS[group][1] for group in groups], 0.85) - LEARNT / 2 + 0.1
    waves = []
    for wave in ("pre", "post"):
        codes, uniforms = np.zeros((STUDENTS, ITEMS), int), rng.random((STUDENTS, ITEMS))
        for group in GROUPS:
            members = groups == group
            codes[members] = draw_codes(
                curves_of(group, curves), ability[members], uniforms[members]
            )
        answers = pd.DataFrame(letters[np.arange(ITEMS), codes], columns=names)
        people = pd.DataFrame(
            {"id": [f"s{n:04}" for n in range(STUDENTS)], "wave": wave, "section": groups}
        )
        waves.append(
            people.join(answers.mask(rng.random(codes.shape) < 0.004))[rng.random(STUDENTS) < 0.95]
        )
        ability = ability + rng.normal(LEARNT, 0.35, STUDENTS)

    pd.concat(waves).to_csv(FOLDER / "synthetic-responses.csv", index=False, lineterminator="\n")
    pd.DataFrame({"item": names, "key": letters[:, 0]}).to_csv(
        FOLDER / "key.csv", index=False, lineterminator="\n"
    )


if __name__ == "__main__":
    main()
