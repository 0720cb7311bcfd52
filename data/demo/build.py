"""Simulate the second synthetic study: two matched waves, groups, classes and known faults.

python -m data.demo.build
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.models.simulation import choose

FOLDER = Path(__file__).parent
SEED = 21
STUDENTS = 1200
GROUPS = {"day": (12, 0.0), "evening": (7, -0.4), "online": (5, 0.1)}  # classes, mean ability
LEARNT = 0.8  # from pretest to post-test, in SDs
SHARES = (0.42, 0.3, 0.18, 0.1)  # of the wrong answers, the misconception's first
PULL = 1.5  # what one SD of holding a misconception adds to its options' logits
# The misconceptions that are real, and what the course takes from each, in SDs.
UNLEARNT = {
    "Reads the parts as whole numbers": 1.1,
    "Adds instead of scaling": -0.6,
    "Multiplying always makes bigger": 0.3,
    "Reads a letter as a digit": 0.8,
}


def main() -> None:
    rng = np.random.default_rng(SEED)
    key = pd.read_csv(FOLDER / "key.csv", index_col="item")["key"]
    text = pd.read_csv(FOLDER / "text.csv", dtype=str).dropna(subset="option")
    wrong = text[text["option"] != text["item"].map(key)]

    sections = np.repeat(list(GROUPS), [classes for classes, _ in GROUPS.values()])
    room = rng.integers(len(sections), size=STUDENTS)
    section = sections[room]
    ability = rng.normal([GROUPS[name][1] for name in section], 0.85) - LEARNT / 2 + 0.1
    ability += rng.normal(0, 0.15, len(sections))[room]
    abilities = np.stack([ability, ability + rng.normal(LEARNT, 0.35, STUDENTS)])  # [wave, student]
    holds = {
        label: rng.normal(size=STUDENTS) - np.array([[0], [taken]])
        for label, taken in UNLEARNT.items()
    }

    answers = {}
    for item, options in wrong.groupby("item", sort=False):
        real = options["label"].isin(list(UNLEARNT))
        shares = np.log(SHARES)[np.argsort(np.lexsort([rng.random(len(SHARES)), ~real]))]
        slopes = rng.normal(0, 0.55, len(SHARES)) * (item != "Q2")  # Q2's are truly tied
        logits = {
            row.option: share
            + (PULL * holds[row.label] if row.label in holds else 0)
            + (-0.4 if row.label in holds else slope) * abilities
            for row, share, slope in zip(options.itertuples(), shares, slopes, strict=True)
        }
        right = rng.uniform(1.1, 2.3) * (abilities - rng.normal(0.2, 0.5))
        if item == "Q4":
            right -= 1.1 * (section == "evening")
        if item == "Q11":
            right += 1.1 * (section == "online")
        if item == "Q7":
            logits["B"] += 1.5 * (section == "evening")
        if item == "Q6":  # one class was taught it
            logits["A"][1] += 3.0 * (room == 0)
            right[1] -= 1.0 * (room == 0)
        codes = choose(expit(right), np.stack(list(logits.values())), rng, axis=0)
        answers[item] = np.array([key[item], *logits])[codes].ravel()

    people = pd.DataFrame(
        {
            "id": [f"s{n:04}" for n in range(STUDENTS)] * 2,
            "wave": np.repeat(["pre", "post"], STUDENTS),
            "section": np.tile(section, 2),
        }
    )
    table = pd.DataFrame(answers)
    table = people.join(table.mask(rng.random(table.shape) < 0.004))
    table["class"] = [f"room {n + 101}" for n in room] * 2
    table = table[rng.random(len(table)) < 0.95]
    table.to_csv(FOLDER / "synthetic-responses.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
