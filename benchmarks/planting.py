"""Plant misconceptions and item faults in the simulator's studies, through its `effects`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from analysis import Curves, Study, random_curves, simulate
from analysis.models.simulation import Effects, Simulated
from analysis.study.data import MISSING

Answers = set[tuple[str, str]]  # (item, option)
DOMINANT_SHARE, DOMINANT_STRENGTH, DOMINANT_MEMBERS = 0.9, 1.6, 3


def of_student(values: NDArray, with_ability: float = 0.0) -> Callable[[pd.DataFrame], NDArray]:
    """An effect that gives each student their own value, in every wave."""
    return lambda truth: values[truth["student"]] + with_ability * truth["ability"].to_numpy()


def misconceptions(
    curves: Curves,
    students: int,
    rng: np.random.Generator,
    choice: int = 0,
    dominant: int = 0,
    members: int = 6,
    strength: float = 1.5,
    with_ability: float = 0.0,
    together: float = 0.0,
    one_letter: bool = False,
    sample: int = 0,
) -> tuple[Effects, list[Answers]]:
    """The effects that plant misconceptions, and the answers of each, the dominant ones first.

    A `dominant` misconception has three items to itself, the last ones of the test. Its answers
    hold 90% of the wrong ones, and a standard normal trait adds 1.6 times itself to their logit
    against every other option, so it makes students wrong. A `choice` misconception only decides
    among wrong answers: its trait adds `strength` times itself to each of its `members`.
    Those traits correlate `together` with each other, and `with_ability`. Another `sample` from
    the same `rng` has the same misconceptions, and new students to hold them.
    """
    effects: dict = {}
    planted, draw_trait = [], partial(rng.spawn(sample + 1)[sample].normal, size=students)
    letters = np.array([item.options for item in curves.items])
    free = np.ones(letters.shape, bool)
    free[:, 0] = False
    for number in range(dominant):
        pull = DOMINANT_STRENGTH * draw_trait()
        against_key = np.log(1 - DOMINANT_SHARE + DOMINANT_SHARE * np.exp(pull))
        own = len(letters) - 1 - np.arange(DOMINANT_MEMBERS) * dominant - number
        for index in own:
            name, (first, *others) = curves.items[index].name, curves.intercepts[index, 1:]
            lead = np.log(DOMINANT_SHARE / (1 - DOMINANT_SHARE) * np.exp(others).sum()) - first
            effects |= {(name, 0): of_student(-against_key), (name, 1): of_student(lead + pull)}
        free[own] = False
        planted.append({(curves.items[index].name, str(letters[index, 1])) for index in own})

    shared = draw_trait()
    for number in range(choice):
        trait = np.sqrt(together) * shared + np.sqrt(1 - together) * draw_trait()
        effect = of_student(
            strength * np.sqrt(1 - with_ability**2) * trait, strength * with_ability
        )
        open_to = free & (letters == np.unique(letters)[number]) if one_letter else free
        planted.append(set())
        for index in rng.choice(np.flatnonzero(open_to.any(axis=1)), members, replace=False):
            name, option = curves.items[index].name, int(rng.choice(np.flatnonzero(open_to[index])))
            effects[name, option], free[index, option] = effect, False
            planted[-1].add((name, str(letters[index, option])))
    return effects, planted


def with_misconceptions(
    seed: int, students: int = 2000, items: int = 30, threats: dict | None = None, **planting: Any
) -> tuple[Simulated, list[Answers]]:
    """A test with shuffled letters, and the answers of each misconception planted in it.

    `threats` are arguments of `simulate`, and the rest are those of `misconceptions`.
    """
    rng = np.random.default_rng([seed, 1])
    curves = random_curves(rng, items, shuffled=True)
    effects, planted = misconceptions(curves, students, rng, **planting)
    return simulate(students, curves, seed, effects=effects, **threats or {}), planted


def weak_groups(seed: int, students: int = 780) -> tuple[Simulated, list[Answers], NDArray]:
    """A hard test with guessing, and twelve groups as small and weak as a real pretest's.

    Each group has two or three answers, on items of its own, and a standard normal trait that makes
    students miss those items. In four groups the answers hold 93% of their items' errors whatever
    the trait, as those against Newton's third law do. In the rest they hold 25% to 60%, and the
    trait also draws students to them from the other wrong answers, some weakly and some strongly.

    The traits' strengths are tuned on large samples, so that net of the score nine groups correlate
    by 0.15 to 0.23, and three by 0.32 to 0.35. The last result gives those correlations in one more
    large sample.
    """
    rng = np.random.default_rng([seed, 2])
    curves = random_curves(rng, 30, shuffled=True)
    group = rng.permutation(np.repeat(np.arange(12), [2, 3] * 6))
    shares = np.where(group % 3 == 0, 0.93, rng.uniform(0.25, 0.6, 30))
    drawing = np.where(np.arange(12) % 3 == 0, 0, rng.uniform(0.3, 1, 12))[group]
    wanted = rng.permutation([*np.linspace(0.15, 0.23, 9), *np.linspace(0.32, 0.35, 3)])
    strengths = np.full(12, 1.5)
    curves.slopes[:, 1:] /= 2  # steeper ones would change the shares among these weak students
    others = np.exp(curves.intercepts[:, 2:]).sum(axis=1)
    curves.intercepts[:, 1] = np.log(shares / (1 - shares) * others)

    def draw(size: int) -> Simulated:
        pulls, effects = strengths[:, None] * rng.normal(size=(12, size)), {}
        for item, pull, share, part in zip(
            curves.items, pulls[group], shares, drawing, strict=True
        ):
            effects[item.name, 0] = of_student(-np.log(1 - share + share * np.exp(pull)))
            effects[item.name, 1] = of_student(part * pull)
        return simulate(
            size, curves, int(rng.integers(2**31)), mean=-0.8, guessing=0.15, effects=effects
        )

    def correlations() -> NDArray:
        study = draw(10_000)
        cubic, chosen = np.vander(study.number_correct / 30, 4), study.codes == 1
        pairs = np.corrcoef((chosen - cubic @ np.linalg.lstsq(cubic, chosen)[0]).T)
        same = (group[:, None] == group) & ~np.eye(30, dtype=bool)
        return np.bincount(group, (pairs * same).sum(axis=1)) / np.bincount(group, same.sum(axis=1))

    for _ in range(4):
        strengths *= (wanted / correlations().clip(0.03)) ** 0.7
    answers = [(item.name, item.distractors[0]) for item in curves.items]
    planted = [{answers[index] for index in np.flatnonzero(group == one)} for one in range(12)]
    return draw(students), planted, correlations()


def overlap(found: Sequence[Any], planted: list[Answers]) -> float:
    """The mean Jaccard index of the best pairing. A module missed or invented counts as 0."""
    sets = [{(one.item, one.option) for one in module.members} for module in found]
    indices = np.array([[len(a & b) / len(a | b) for b in planted] for a in sets])
    return indices[linear_sum_assignment(-indices)].sum() / max(indices.shape) if sets else 0.0


FAULTS = {  # the reason that `what_to_revise` should give -> the item that has the fault
    "doubtful_key": "Q1",
    "weak_key": "Q2",
    "beats_key": "Q3",
    "unused_distractor": "Q4",
    "key_misfit": "Q5",
    "distractor_misfit": "Q6",
    "unfair": "Q7",
    "unfair_distractor": "Q8",
    "dependent": "Q9",  # with Q10
    "blanks": "Q11",
}


def with_faults(seed: int, students: int, items: int = 30, **threats: Any) -> Study:
    """Two groups half an SD apart, on a test whose first eleven items have the `FAULTS`."""
    rng = np.random.default_rng([seed, 1])
    curves = random_curves(rng, items)
    curves.slopes[:11, 0], curves.intercepts[:11, 0] = 1.3, 0
    curves.slopes[1], curves.slopes[2], curves.intercepts[3, 4] = 0, [0.7, 0, 0, 2, 0], -7
    curves.slopes[4, 0] = 0
    testlet = of_student(2 * rng.normal(size=students))
    effects: Effects = {
        ("Q5", 0): lambda truth: 1.6 * abs(truth["ability"] + 0.7) - 1.8,  # the weakest do well
        ("Q6", 2): lambda truth: 2 * abs(truth["ability"] + 0.5) - 1.5,  # the middle avoid it
        ("Q7", 0): lambda truth: -1.3 * truth["group"],
        ("Q8", 2): lambda truth: 1.5 * truth["group"],
        ("Q9", 0): testlet,
        ("Q10", 0): testlet,
    }
    design: dict = {"options": list("ABCDE"), "resampling": {"replicates": 200}} | threats
    study = simulate(students, curves, seed, groups=2, gap=0.5, effects=effects, **design)
    codes = study.codes.copy()
    codes[:, 0] = np.select([codes[:, 0] == 0, codes[:, 0] == 1], [1, 0], codes[:, 0])
    codes[rng.random(len(codes)) < 0.2, 10] = MISSING
    return replace(study, codes=codes)
