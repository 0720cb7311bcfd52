"""Synthetic tests with planted modules, and with the habits that can be mistaken for them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from analysis.models import Curves
from analysis.models.calibration import Module
from analysis.models.draw import random_curves
from analysis.study.data import MISSING, Item, Study, study_from_codes
from analysis.study.settings import Resampling, Settings

LETTERS = np.array(list("ABCDE"))


@dataclass(frozen=True)
class Design:
    students: int = 2000
    items: int = 30
    modules: int = 0
    members: int = 6
    strength: float = 1.5  # what one SD of a module's trait adds to each member's logit
    with_ability: float = 0.0  # the traits' correlation with ability
    together: float = 0.0  # their correlation with one another
    one_letter: bool = False  # every member of a module has the same letter
    distractors: int = 4
    classes: int = 0  # each with its own mean ability, mean traits and liking for each option
    habit: float = 0.5  # the SD of those likings, and of a wave's
    waves: int = 1
    repeated: float = 0.0  # the chance that a student's luck on an item carries over a wave
    copied: float = 0.0  # the share of rows copied from another
    sources: int = 0  # how many rows they are copied from; by default any
    classmates: bool = False  # a copier sits in the class of their source
    miscopied: float = 0.0  # the share of a copied row's answers that are the student's own
    favourite: float = 0.0  # the share of students who mark their own letter 40% of the time
    guessing: float = 0.0  # the chance of a random answer at low ability
    blank: float = 0.0


@dataclass(frozen=True, eq=False)
class Test:
    """The curves and the planted modules, from which any number of studies can be drawn."""

    __test__ = False

    design: Design
    curves: Curves
    planted: NDArray[np.int64]  # [module, member, (item, code)]
    wave_habits: NDArray[np.float64]

    @classmethod
    def of(cls, design: Design, rng: np.random.Generator) -> "Test":
        shares = np.array([0.45, 0.3, 0.15, 0.1])[: design.distractors]
        curves = random_curves(rng, design.items, tuple(shares / shares.sum()))
        letters = [rng.permutation(LETTERS[: len(shares) + 1]).tolist() for _ in curves.items]
        items = [Item(f"Q{n + 1}", (row[0],), tuple(row[1:])) for n, row in enumerate(letters)]
        free = np.ones((design.items, len(shares) + 1), bool)
        free[:, 0] = False
        planted = np.zeros((design.modules, design.members, 2), int)
        for number, module in enumerate(planted):
            open_to = free & (np.array(letters) == LETTERS[number]) if design.one_letter else free
            chosen = rng.choice(np.flatnonzero(open_to.any(axis=1)), design.members, replace=False)
            module[:] = [(index, rng.choice(np.flatnonzero(open_to[index]))) for index in chosen]
            free[tuple(module.T)] = False
        habits = rng.normal(0, design.habit, (design.waves, design.items, len(shares)))
        return cls(design, replace(curves, items=tuple(items)), planted, habits)

    def modules(self) -> list[set[tuple[str, str]]]:
        items = self.curves.items
        return [{(items[i].name, items[i].options[k]) for i, k in one} for one in self.planted]

    def draw(self, rng: np.random.Generator) -> Study:
        d, n = self.design, self.design.students
        room = rng.integers(max(d.classes, 1), size=n)

        def of_class(sd: float, *shape: int) -> NDArray:
            return rng.normal(0, sd * bool(d.classes), (max(d.classes, 1), *shape))[room]

        theta = rng.normal(size=n) + of_class(0.5)
        traits = np.sqrt(1 - d.together) * rng.normal(size=(n, d.modules))
        traits += np.sqrt(d.together) * rng.normal(size=(n, 1)) + of_class(0.3, d.modules)
        traits = np.sqrt(1 - d.with_ability**2) * traits + d.with_ability * theta[:, None]
        habits = of_class(d.habit, d.items, d.distractors)
        for trait, module in zip(traits.T, self.planted, strict=True):
            habits[:, module[:, 0], module[:, 1] - 1] += d.strength * trait[:, None]
        liked = np.where(rng.random(n) < d.favourite, rng.choice(list("BCCCD"), n), "")
        options = np.array([item.options for item in self.curves.items])

        copies = int(d.copied * n)
        sources = copies + rng.integers(d.sources or n - copies, size=copies)
        room[:copies] = room[sources] if d.classmates else room[:copies]

        luck, waves = rng.gumbel(size=habits.shape), []
        for wave in range(d.waves):
            ability = theta + 0.8 * (wave - (d.waves - 1) / 2)
            logits = ability[:, None, None] * self.curves.slopes + self.curves.intercepts
            luck = np.where(
                rng.random((n, d.items, 1)) < d.repeated, luck, rng.gumbel(size=luck.shape)
            )
            wrong = (logits[..., 1:] + habits + self.wave_habits[wave] + luck).argmax(axis=2) + 1
            codes = np.where(rng.random(wrong.shape) < expit(logits[..., 0]), 0, wrong)
            guessed = rng.random(codes.shape) < d.guessing * expit(-2 * ability)[:, None]
            codes = np.where(guessed, rng.integers(d.distractors + 1, size=codes.shape), codes)
            if d.favourite:
                marked = (rng.random(codes.shape) < 0.4) & (liked != "")[:, None]
                codes = np.where(marked, (options == liked[:, None, None]).argmax(axis=2), codes)
            copy = codes[sources]
            codes[:copies] = np.where(rng.random(copy.shape) < d.miscopied, codes[:copies], copy)
            waves.append(np.where(rng.random(codes.shape) < d.blank, MISSING, codes))
        names = [f"wave {wave + 1}" for wave in range(d.waves)]
        return study_from_codes(
            np.vstack(waves),
            self.curves.items,
            Settings(synthetic=True),
            students=np.tile(np.arange(n), d.waves),
            waves=pd.Categorical(np.repeat(names, n), names) if d.waves > 1 else None,
            classes=pd.Categorical(np.tile(room, d.waves).astype(str)) if d.classes else None,
        )


def planted_study(seed: int, **design: float) -> tuple[Study, list[set[tuple[str, str]]]]:
    rng = np.random.default_rng(seed)
    test = Test.of(Design(**design), rng)  # type: ignore[arg-type]
    return test.draw(rng), test.modules()


def overlap(found: list[Module], planted: list[set[tuple[str, str]]]) -> float:
    """The mean Jaccard index of the best pairing. A module missed or invented counts as 0."""
    sets = [{(one.item, one.option) for one in module.members} for module in found]
    indices = np.array([[len(a & b) / len(a | b) for b in planted] for a in sets])
    return indices[linear_sum_assignment(-indices)].sum() / max(indices.shape) if sets else 0.0


def labelled(study: Study, labels: dict[str, set[tuple[str, str]]]) -> Study:
    items = [
        replace(
            item,
            misconceptions=tuple(
                (option, label)
                for label, options in labels.items()
                for name, option in sorted(options)
                if name == item.name
            ),
        )
        for item in study.items
    ]
    return replace(study, items=tuple(items))


FAULTS = {  # code -> the item that has it
    "doubtful_key": "Q1",
    "weak_key": "Q2",
    "beats_key": "Q3",
    "unused_distractor": "Q4",
    "key_misfit": "Q5",
    "distractor_misfit": "Q6",
    "unfair": "Q7",
    "unfair_distractor": "Q8",
    "dependent": "Q9",  # on Q10
    "blanks": "Q11",
}


def faulty_study(seed: int, students: int, items: int = 30, faults: bool = True) -> Study:
    """Two groups half an SD apart, on a test whose first eleven items have the `FAULTS`."""
    rng = np.random.default_rng(seed)
    curves = random_curves(rng, items)
    focal = rng.random(students) < 0.4
    theta = rng.normal(0.2 - 0.5 * focal)
    logits = theta[:, None, None] * curves.slopes + curves.intercepts
    if faults:
        logits[:, :11, 0] = 1.3 * theta[:, None]
        logits[:, 1] = [0, *curves.intercepts[1, 1:]]
        logits[:, 2] = np.outer(theta, [0.7, 0, 0, 2.0, 0]) + curves.intercepts[2]
        logits[:, 3, 4] = -7
        logits[:, 4, 0] = 1.6 * np.abs(theta + 0.7) - 1.8  # the weakest do well too
        logits[:, 5, 2] += 2 * np.abs(theta + 0.5) - 1.5  # the middle avoid it
        logits[:, 6, 0] -= 1.3 * focal
        logits[:, 7, 2] += 1.5 * focal
    wrong = (logits[..., 1:] + rng.gumbel(size=logits[..., 1:].shape)).argmax(axis=2) + 1
    codes = np.where(rng.random(wrong.shape) < expit(logits[..., 0]), 0, wrong)
    if faults:
        codes[:, 0] = np.array([1, 0, 2, 3, 4])[codes[:, 0]]
        follows = np.where(codes[:, 9] == 0, 0, wrong[:, 8])
        codes[:, 8] = np.where(rng.random(students) < 0.5, follows, codes[:, 8])
        codes[rng.random(students) < 0.2, 10] = MISSING
    settings = Settings(
        synthetic=True, options=list(LETTERS), resampling=Resampling(replicates=200)
    )
    groups = pd.Categorical.from_codes(focal.astype(int), ["reference", "focal"])
    return study_from_codes(codes, curves.items, settings, groups=groups)
