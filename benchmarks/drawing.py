"""Whole studies drawn at random: their size, difficulty, design and threats."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analysis import Curves, Study, random_curves, simulate
from analysis.models.simulation import Simulated
from benchmarks.claims import Sheets

STUDENTS, ITEMS, OPTIONS = (20, 20_000), (5, 200), (2, 8)
MEAN_ABILITY = 2.5  # either way: from about 10% right, before guessing, to about 90%
DESIGNS = {"whole": 0.4, "booklets": 0.2, "bank": 0.2, "adaptive": 0.2}
FEWEST_GIVEN = 4
THREAT_CHANCE, CLASS_SIZE = 0.25, 25
THREATS = {
    "guessing": 0.2,  # or a blind guess's chance, if that is less
    "random_rows": 0.1,
    "letter_habits": 0.5,
    "gap": 1.0,
    "topics": 3,
    "misconceptions": 2,
    "classes": 20,
    "waves": 2,
    "dropout": 0.3,
    "left_blank": 0.3,
    "copied": 0.2,
}
# The reasons that count as finding each fault.
FAULTS = {
    "Q1": ("mistyped key", {"doubtful_key", "beats_key"}),
    "Q2": ("flat key", {"weak_key"}),
    "Q3": ("unfair item", {"unfair"}),
    "Q4": ("repeated item", {"dependent", "shared_stem"}),  # with Q5
}


def draw_plan(seed: int, most_students: int = STUDENTS[1]) -> dict[str, Any]:
    """A study's description. Its sizes are log-uniform, and each threat is drawn by itself."""
    rng = np.random.default_rng([seed, 0])
    sizes = np.exp(rng.uniform(*np.log([(STUDENTS[0], most_students), ITEMS]).T))
    students, items = sizes.round().astype(int).tolist()
    plan = {
        "students": students,
        "items": items,
        "options": int(rng.integers(*OPTIONS, endpoint=True)),
        "mean": rng.uniform(-MEAN_ABILITY, MEAN_ABILITY),
        "design": str(rng.choice(list(DESIGNS), p=list(DESIGNS.values()))),
        "given": max(rng.uniform(0.25, 0.6), FEWEST_GIVEN / items),
    }
    plan |= {name: size * (rng.random() < THREAT_CHANCE) for name, size in THREATS.items()}
    return plan | {
        "guessing": min(plan["guessing"], 1 / plan["options"]),
        "classes": min(plan["classes"], students // CLASS_SIZE),
        "class_habits": 0.5 * (seed % 2),
        "waves": 2 if plan["waves"] or plan["dropout"] else 1,
    }


def draw_curves(seed: int, plan: dict[str, Any]) -> Curves:
    """Sound items. A key's slope is from 0.8 to 2, and no wrong answer's is over half of it. The
    wrong answers of Q1, Q3, Q5 and so on are tied.
    """
    rng, wrong_options = np.random.default_rng([seed, 1]), plan["options"] - 1
    curves = random_curves(rng, plan["items"], (1.0,) * wrong_options, shuffled=True)
    shares = rng.dirichlet(np.full(wrong_options, 3.0), plan["items"])
    half = curves.slopes[:, :1] / 2
    wrong = np.clip(curves.slopes[:, 1:], -half, half)
    curves.slopes[:, 1:] = np.minimum(wrong - (wrong * shares).sum(axis=1, keepdims=True), half)
    curves.slopes[::2, 1:], curves.intercepts[:, 1:] = 0, np.log(shares)
    return curves


def draw_study(seed: int, plan: dict[str, Any], faulty: bool = False) -> Simulated:
    """Two groups take a test of sound items, or one whose first items have the `FAULTS`. Nobody
    learns between the waves.
    """
    rng, curves, plan = np.random.default_rng([seed, 2]), draw_curves(seed, plan), dict(plan)
    students, _, options = (plan.pop(name) for name in ("students", "items", "options"))
    effects = {}
    if faulty:
        curves.slopes[1], curves.intercepts[1, 0] = 0, 0.5
        stem = 2.5 * rng.normal(size=students)
        effects = {("Q3", 0): lambda truth: -1.3 * truth["group"]}
        effects |= {(name, 0): lambda truth: stem[truth["student"]] for name in ("Q4", "Q5")}
    study = simulate(students, curves, seed, groups=2, learnt=0, effects=effects, **plan)
    return mistyped(study, 0, int(rng.integers(1, options))) if faulty else study


def mistyped(study: Any, index: int, code: int) -> Any:
    """The same answers, under a key that gives one of an item's wrong answers as right."""
    items, codes, item = list(study.items), study.codes.copy(), study.items[index]
    labels = list(item.options)
    labels[0], labels[code] = labels[code], labels[0]
    items[index] = replace(item, keys=(labels[0],), distractors=tuple(labels[1:]))
    codes[:, index] = pd.Series(codes[:, index]).replace({0: code, code: 0})
    return replace(study, items=tuple(items), codes=codes)


def as_sheets(study: Study, **settings: Any) -> Sheets:
    """The answers as a user's file holds them, so that the reader's cleaning runs too."""
    letters = np.array([[*item.options, ""] for item in study.items], object)
    answers = pd.DataFrame(letters[np.arange(len(letters)), study.codes], columns=study.item_names)
    people = {"id": study.students, "wave": study.waves, "class": study.classes}
    answers = answers.assign(**{name: part for name, part in people.items() if part is not None})
    usual = {
        "synthetic": True,
        "group": {"column": "group", "reference": "group 1"},
        "resampling": {"replicates": 200},
    }
    key = {item.name: item.keys[0] for item in study.items}
    return answers.assign(group=study.groups), key, usual | settings
