"""Synthetic studies, from the model alone or with the ways in which classrooms break it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.errors import InputError
from analysis.models.curves import Curves
from analysis.models.draw import random_curves
from analysis.study.data import CORRECT, Study, study_from_codes
from analysis.study.settings import Settings

CLASS_SD = 0.5  # of a class's mean ability, and of its habit on each distractor's logit
LEARNT = 0.8  # from one wave to the next, in SDs
TAUGHT_AWAY = 1.5  # the fall in one distractor's logit in each item, from one wave to the next
MISCONCEPTION_LOADING, MISCONCEPTION_ITEMS = 2.0, 0.6


def simulate(
    students: int = 500,
    items: int | Curves = 20,
    seed: int = 0,
    *,
    mean: float = 0.0,
    sd: float = 1.0,
    classes: int = 0,
    groups: int = 0,
    waves: int = 1,
    misconceptions: int = 0,
    copied: float = 0.0,
    **settings: Any,
) -> Study:
    """A synthetic study from a nested logit, with key A and no blanks.

    Args:
        students: How many; each gives one response set in each wave.
        items: How many to draw at random, or the curves of known ones, such as `fit(study).curves`.
        seed: The seed of every draw.
        mean: The mean of ability, over all waves.
        sd: Its standard deviation within a wave.
        classes: Each has a mean ability, and a habit added to every distractor's logit, both
            with SD 0.5.
        groups: Labels given at random, so no item is unfair to any.
        waves: Each adds 0.8 to ability, and takes 1.5 from one distractor's logit in each item.
        misconceptions: Each is a standard normal trait, unrelated to ability, that adds twice its
            value to one distractor's logit in 60% of the items.
        copied: The share of rows that are another's, with 3% of the answers changed.
        settings: Any setting of a study file.

    None of these changes a true slope.

    >>> simulate(300, 12, classes=10, waves=2)
    Study(600 response sets, 12 items)
    """
    if students < 2 or waves < 1 or not 0 <= copied < 1:
        raise InputError(
            "Simulate at least 2 students and 1 wave, with `copied` from 0 to below 1."
        )
    rng = np.random.default_rng(seed)
    curves = items if isinstance(items, Curves) else random_curves(rng, items)
    student, wave = np.tile(np.arange(students), waves), np.repeat(np.arange(waves), students)
    in_class, class_sd = student % max(classes, 1), CLASS_SD * (classes > 1)
    ability = rng.normal(0, class_sd, max(classes, 1))[in_class]
    ability += rng.normal(0, np.sqrt(1 - class_sd**2), students)[student]
    theta = mean + sd * ability + LEARNT * (wave - (waves - 1) / 2)
    traits = rng.normal(size=(misconceptions, students))

    codes = np.empty((len(theta), len(curves.items)), np.int8)
    for index, (slopes, intercepts) in enumerate(
        zip(curves.slopes, curves.intercepts, strict=True)
    ):
        logits = np.nan_to_num(theta[:, None] * slopes + intercepts, nan=-np.inf)
        wrong, offered = logits[:, 1:], np.flatnonzero(~np.isnan(slopes[1:]))
        wrong += rng.normal(0, class_sd, (max(classes, 1), wrong.shape[1]))[in_class]
        wrong[:, rng.choice(offered)] -= TAUGHT_AWAY * (wave - (waves - 1) / 2)
        for trait in traits[rng.random(misconceptions) < MISCONCEPTION_ITEMS]:
            wrong[:, rng.choice(offered)] += MISCONCEPTION_LOADING * trait[student]
        choice = 1 + (wrong + rng.gumbel(size=wrong.shape)).argmax(axis=1)
        codes[:, index] = np.where(rng.random(len(theta)) < expit(logits[:, 0]), CORRECT, choice)

    copies = rng.random(len(codes)) < copied
    for sitting in np.unique((in_class * waves + wave)[copies]):
        present = in_class * waves + wave == sitting
        sources, copiers = np.flatnonzero(present & ~copies), np.flatnonzero(present & copies)
        if len(sources):
            own = rng.random(codes[copiers].shape) < 0.03
            codes[copiers] = np.where(own, codes[copiers], codes[rng.choice(sources, len(copiers))])

    def labels(numbers: np.ndarray, word: str, count: int) -> pd.Categorical | None:
        names = pd.Index([f"{word} {number + 1}" for number in range(count)])
        return pd.Categorical.from_codes(numbers, names) if count > 1 else None

    return study_from_codes(
        codes,
        curves.items,
        Settings.model_validate(settings | {"synthetic": True}),
        student,
        labels(wave, "wave", waves),
        labels(rng.integers(max(groups, 1), size=students)[student], "group", groups),
        labels(in_class, "class", classes),
    )
