"""Synthetic studies, from the model alone or with any mix of the ways that students break it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from analysis.errors import InputError
from analysis.models.curves import Curves
from analysis.study.data import CORRECT, MISSING, Item, Study, study_from_codes
from analysis.study.settings import Settings

CLASS_SD = 0.5
TAUGHT_AWAY = 1.5
MISCONCEPTION_LOADING, MISCONCEPTION_ITEMS = 2.0, 0.6
TOPIC_CORRELATION = 0.8
FAVOURITE_LETTER, NEXT_LETTER = 1.5, 0.5
NO_LETTER = np.array([-2])  # a place that no letter follows or repeats
SKIPPED, MISCOPIED = 0.2, 0.03
ADAPTIVE_NOISE = 0.3  # in SDs of ability; without it everyone would begin with the same items

Design = Literal["whole", "booklets", "bank", "adaptive"]
Effects = Mapping[tuple[str, int], Callable[[pd.DataFrame], ArrayLike]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Simulated(Study):
    """A synthetic study. `truth.loc[study.index]` gives each row's `ability`, whether it is
    `random`, and its `student`, `wave`, `group` and `classroom`, each numbered from 0.
    """

    truth: pd.DataFrame


def random_curves(
    rng: np.random.Generator,
    items: int = 20,
    shares: tuple[float, ...] = (0.45, 0.3, 0.15, 0.1),
    slope_sd: float = 0.5,
    shuffled: bool = False,
) -> Curves:
    """A nested logit test whose distractors have these shares at average ability.

    Every key is A, unless each item's letters are `shuffled`.
    """
    discrimination = rng.uniform(0.8, 2.0, items)
    slopes = np.column_stack([discrimination, rng.normal(0, slope_sd, (items, len(shares)))])
    key_intercepts = -discrimination * rng.normal(0, 0.8, items)
    intercepts = np.column_stack([key_intercepts, np.tile(np.log(shares), (items, 1))])
    letters = np.tile(list(ascii_uppercase[: len(shares) + 1]), (items, 1))
    rows = enumerate((rng.permuted(letters, axis=1) if shuffled else letters).tolist(), start=1)
    names = tuple(Item(f"Q{number}", (key,), tuple(wrong)) for number, (key, *wrong) in rows)
    return Curves("nested", names, slopes, intercepts)


def choose(
    right: NDArray | float, wrong: NDArray, rng: np.random.Generator, axis: int = -1
) -> NDArray:
    """Coded answers to one item, from the chance of being `right` and the logits of the `wrong`
    answers, which lie along `axis`. Adding Gumbel noise and taking the largest draws from them.
    """
    choice = 1 + (wrong + rng.gumbel(size=wrong.shape)).argmax(axis=axis)
    return np.where(rng.random(choice.shape) < right, CORRECT, choice)


def simulate(
    students: int = 500,
    items: int | Curves = 20,
    seed: int = 0,
    *,
    mean: float = 0.0,
    sd: float = 1.0,
    design: Design = "whole",
    given: float = 0.5,
    classes: int = 0,
    class_habits: float = 0.5,
    groups: int = 0,
    gap: float = 0.0,
    waves: int = 1,
    learnt: float = 0.8,
    dropout: float = 0.0,
    topics: int = 0,
    misconceptions: int = 0,
    guessing: float = 0.0,
    random_rows: float = 0.0,
    letter_habits: float = 0.0,
    copied: float = 0.0,
    left_blank: float = 0.0,
    effects: Effects | None = None,
    **settings: Any,
) -> Simulated:
    """A synthetic study from a nested logit. The options combine, and none changes a true slope.

    Args:
        students: How many; each gives one response set in each wave.
        items: How many to draw at random, or the curves of known ones, such as `fit(study).curves`.
        seed: The seed of every draw.
        mean: The mean of ability, over all waves and groups.
        sd: Its standard deviation within a wave and group.
        design: Who is given which items. `booklets` are runs of items, each of which shares half
            with the next. From a `bank`, each student gets a random draw. An `adaptive` test gives
            next the item whose difficulty best suits the student's answers so far.
        given: The share of the items that each student is given, unless the design is `whole`.
        classes: Each has its own mean ability, with SD 0.5.
        class_habits: The SD of a class's liking for each distractor, in logits.
        groups: Labels given at random, so no item is unfair to any.
        gap: How far each group's ability lies below that of the one before.
        waves: Each takes 1.5 from the logit of one distractor in each item.
        learnt: What each wave adds to ability.
        dropout: The share of students, mostly weak ones, who leave after the first wave.
        topics: Items take turns among this many abilities, each correlated 0.8 with `ability`.
        misconceptions: Each is a standard normal trait, unrelated to ability, that adds twice its
            value to one distractor's logit in 60% of the items.
        guessing: The chance of a right answer at the lowest ability.
        random_rows: The share of rows in which every option is as likely as any other.
        letter_habits: The share of students who, when wrong, lean to a favourite letter (1.5
            logits). After a wrong answer they also avoid its letter and favour the next (0.5 each).
        copied: The share of rows that are a classmate's, with 3% of the answers changed.
        left_blank: The share of rows that skip a fifth of what they would get wrong, and stop
            somewhere in the last third of the test.
        effects: What to add to an option's logit, as a function of the table `truth`. An option is
            its item's name and its position in `Item.options`, so the key is 0.
        settings: Any setting of a study file.

    >>> simulate(300, 12, classes=10, waves=2)
    Study(600 response sets, 12 items)

    Here Q1 is a logit harder for the second group, who are also half an SD weaker:

    >>> unfair = {("Q1", 0): lambda truth: -1.0 * truth["group"]}
    >>> study = simulate(4000, 12, groups=2, gap=0.5, effects=unfair)
    >>> study.truth.groupby("group")["ability"].mean().round(1).diff().iloc[1].round(1).item()
    -0.5
    """
    shares = dropout, guessing, random_rows, letter_habits, copied, left_blank
    if students < 2 or waves < 1 or min(shares) < 0 or max(shares) >= 1:
        raise InputError("Simulate at least 2 students and 1 wave, with shares from 0 to below 1.")
    if design not in get_args(Design) or not 0 < given <= 1:
        raise InputError(f"Simulate a design of {get_args(Design)}, with `given` above 0, up to 1.")
    rng = np.random.default_rng(seed)
    apart = rng.spawn(1)[0]  # a second stream, so that adding most threats redraws nothing else
    curves = items if isinstance(items, Curves) else random_curves(rng, items)
    classes, groups = max(classes, 1), max(groups, 1)

    wave, student = np.divmod(np.arange(students * waves), students)
    room, group = student % classes, apart.integers(groups, size=students)[student]
    class_sd, time = CLASS_SD * (classes > 1), wave - (waves - 1) / 2
    standing = rng.normal(0, class_sd, classes)[room]
    standing += rng.normal(0, np.sqrt(1 - class_sd**2), students)[student]
    centre = mean + learnt * time - gap * (group - (groups - 1) / 2)
    ability, random = centre + sd * standing, apart.random(len(wave)) < random_rows
    people = {"student": student, "wave": wave, "group": group, "classroom": room}
    truth = pd.DataFrame(people | {"ability": ability, "random": random})
    traits = rng.normal(size=(misconceptions, students))
    by_topic = centre + sd * (
        TOPIC_CORRELATION * standing
        + apart.normal(0, np.sqrt(1 - TOPIC_CORRELATION**2), (topics, students))[:, student]
    )
    habitual, favourite = apart.random((2, students, 1))[:, student]

    codes, last = np.empty((len(wave), len(curves.items)), np.int8), NO_LETTER
    for index, item in enumerate(curves.items):
        theta, size = by_topic[index % topics] if topics else ability, len(item.options)
        logits = theta[:, None] * curves.slopes[index, :size] + curves.intercepts[index, :size]
        for (name, option), effect in (effects or {}).items():
            if name == item.name:
                logits[:, option] += effect(truth)
        wrong, offered = logits[:, 1:], np.flatnonzero(~np.isnan(logits[0, 1:]))
        wrong += rng.normal(0, class_habits * (classes > 1), (classes, size - 1))[room]
        wrong[:, rng.choice(offered)] -= TAUGHT_AWAY * time
        for trait in traits[rng.random(misconceptions) < MISCONCEPTION_ITEMS]:
            wrong[:, rng.choice(offered)] += MISCONCEPTION_LOADING * trait[student]
        wrong[random] = 0
        letters = np.argsort(np.argsort(item.options))  # each option's place in the alphabet
        step = letters[1:] - last
        wrong += (habitual < letter_habits) * (
            FAVOURITE_LETTER * (letters[1:] == favourite * size // 1)
            + NEXT_LETTER * np.select([step == 1, step == 0], [1, -1])
        )
        right = np.where(random, 1 / size, guessing + (1 - guessing) * expit(logits[:, 0]))
        codes[:, index] = choose(right, np.nan_to_num(wrong, nan=-np.inf), rng)
        last = np.append(NO_LETTER, letters[1:])[codes[:, [index]]]

    if design != "whole":
        length = max(round(given * len(curves.items)), 2)
        codes[~_given(codes, curves, design, length, rng.spawn(1)[0])] = MISSING
    _copy(codes, room * waves + wave, copied, rng)
    _leave_blank(codes, left_blank, apart)
    resolve = standing + apart.normal(0, 0.5, students)[student]
    study = study_from_codes(
        codes,
        curves.items,
        Settings.model_validate(settings | {"synthetic": True}),
        student,
        _labels(wave, "wave", waves),
        _labels(group, "group", groups),
        _labels(room, "class", classes),
    ).select((wave == 0) | (resolve >= np.quantile(resolve, dropout)))
    return Simulated(**vars(study), truth=truth)


def _given(
    codes: NDArray, curves: Curves, design: Design, length: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Which `length` items each row is given, of all those that it has an answer ready for."""
    sets, items = codes.shape
    if design == "booklets":
        starts = rng.choice(np.arange(0, items, length // 2), (sets, 1))
        return (np.arange(items) - starts) % items < length
    if design == "bank":
        return rng.permuted(np.tile(np.arange(items) < length, (sets, 1)), axis=1)
    slopes, intercepts = curves.slopes[:, 0], curves.intercepts[:, 0]
    difficulty = -intercepts / np.maximum(slopes, 0.1)
    given, rows = np.zeros(codes.shape, bool), np.arange(sets)
    estimate, precision = np.zeros(sets), np.ones(sets)
    for _ in range(length):  # each answer moves the estimate by one Newton step
        distance = np.abs(difficulty - rng.normal(estimate, ADAPTIVE_NOISE)[:, None])
        item = np.where(given, np.inf, distance).argmin(axis=1)
        given[rows, item], chance = True, expit(slopes[item] * estimate + intercepts[item])
        precision += slopes[item] ** 2 * chance * (1 - chance)
        estimate += slopes[item] * ((codes[rows, item] == CORRECT) - chance) / precision
    return given


def _copy(codes: NDArray, sittings: NDArray, share: float, rng: np.random.Generator) -> None:
    copies = rng.random(len(codes)) < share
    for sitting in np.unique(sittings[copies]):
        present = sittings == sitting
        sources, copiers = np.flatnonzero(present & ~copies), np.flatnonzero(present & copies)
        if len(sources):
            own = rng.random(codes[copiers].shape) < MISCOPIED
            seen = codes[rng.choice(sources, len(copiers))]
            own &= (seen != MISSING) & (codes[copiers] != MISSING)
            codes[copiers] = np.where(own, codes[copiers], seen)


def _leave_blank(codes: NDArray, share: float, rng: np.random.Generator) -> None:
    rows = rng.random(len(codes)) < share
    given, items = codes[rows], codes.shape[1]
    skipped = (given != CORRECT) & (rng.random(given.shape) < SKIPPED)
    unreached = np.arange(items) > rng.uniform(2 / 3, 1, (len(given), 1)) * items
    codes[rows] = np.where(skipped | unreached, MISSING, given)


def _labels(numbers: NDArray, word: str, count: int) -> pd.Categorical | None:
    names = pd.Index([f"{word} {number + 1}" for number in range(count)])
    return pd.Categorical.from_codes(numbers, names) if count > 1 else None
