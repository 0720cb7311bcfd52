"""How often each class gives each answer, and whether that is more than its ability explains."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, softmax

from analysis.core.copies import copy_weights
from analysis.core.inference import adjust
from analysis.core.strata import crossed, label_numbers, sittings
from analysis.core.totals import ability_bands, total_scores
from analysis.meaning.prevalence import Idea as Misconception
from analysis.models.calibration import Matched
from analysis.models.posterior import group_distributions
from analysis.models.random_rows import THETA, random_given, random_rows
from analysis.study.data import MISSING, Study

FEWEST_IN_STRATUM, MOST_BANDS = 10, 10
ANSWERS_AT_ONCE = 50  # which bounds the memory that a large study takes


def beyond_two_largest(sizes: ArrayLike) -> int:
    """How many students are outside the two largest classes. Where they are few, "the other
    classes" of one of those two would describe the other one.
    """
    return np.sort(sizes)[:-2].sum()


def class_answers(
    study: Study, people: pd.DataFrame, ideas: Sequence[Misconception], known: Matched | None
) -> pd.DataFrame:
    """The table `Classes.answers`: against a calibration if one is `known`, or else the rest.

    `people` has each response set's `class` and `wave`.
    """
    label_of = {option: idea.label for idea in reversed(ideas) for option in idea.options}
    code_of = {(i.name, o): code for i in study.items for code, o in enumerate(i.options)}
    # An option is tested as a misconception with that one member.
    members = {(*one, not code, label_of.get(one, "")): [one] for one, code in code_of.items()}
    members |= {("", "", False, idea.label): list(idea.options) for idea in ideas}
    codes = dict(zip(study.item_names, np.ascontiguousarray(study.codes.T), strict=True))

    def mean_over_items(subjects: list[tuple], value: Callable) -> pd.DataFrame:
        """[set, subject]: a value's mean over the subject's items that were answered."""
        columns = {}
        for subject in subjects:
            options = [one for one in members[subject] if one in code_of]
            answered = {item: codes[item] != MISSING for item, _ in options}
            total = sum(value(one) * answered[one[0]] for one in options)
            columns[subject] = pd.Series(total, people.index) / sum(answered.values())
        return pd.DataFrame(columns).rename_axis(columns=["item", "option", "correct", "label"])

    if known:
        curves = known.calibration.curves()
        random = random_given(curves, known.study.codes, known.calibration.nodes)
        predicted = _predicted(known, 1 - random)
    else:
        random, strata = random_rows(study), _strata(study)
    weight, tables = copy_weights(study) * (1 - random), []
    for start in range(0, len(members), ANSWERS_AT_ONCE):
        subjects = list(members)[start : start + ANSWERS_AT_ONCE]
        chosen = mean_over_items(subjects, lambda one: codes[one[0]] == code_of[one])
        weights = chosen.notna().mul(weight, axis=0)
        if known:
            expected = mean_over_items(subjects, predicted)
            variance, outside = expected * (1 - expected), 1
        else:
            size, own, total = (
                part.groupby(cells).transform("sum")
                for part, cells in (
                    (weights, strata),
                    (weights, crossed(strata, sittings(study))),
                    (weights * chosen, strata),
                )
            )
            # A class is part of its own stratum. Only the share `outside` it is a comparison.
            expected, outside = total / size, 1 - own / size
            squares = (weights * (chosen - expected) ** 2).groupby(strata).transform("sum")
            variance = outside * squares / (size - 1).clip(lower=1)
        weighed = {"size": 1, "worth": outside, "mean": expected, "variance": variance}
        parts = {"students": chosen.notna(), "chosen": chosen}
        parts |= {name: weights * part for name, part in (weighed | {"seen": chosen}).items()}
        sums = {
            name: part.groupby([people["class"], people["wave"]], dropna=False)
            .sum()
            .T.stack([0, 1])
            for name, part in parts.items()
        }
        tables.append(pd.DataFrame(sums).reset_index())
    return _tested(pd.concat(tables, ignore_index=True).query("students > 0"))


def _tested(sums: pd.DataFrame) -> pd.DataFrame:
    counts = sums[["chosen", "students"]]
    rest = (
        counts.groupby([sums[name] for name in ("wave", "item", "option", "label")]).transform(
            "sum"
        )
        - counts
    )
    table = sums[["class", "wave", "item", "option", "correct", "label", "students"]]
    table = table.assign(
        percent=100 * sums["chosen"] / sums["students"],
        rest=100 * rest["chosen"] / rest["students"],
    )
    sums = sums[(sums["variance"] > 1e-6) & ~sums["correct"]]
    excess = 100 * (sums["seen"] - sums["mean"]) / sums["worth"]
    # A class's counts are small, so the tail is that of the binomial with this mean and variance.
    chance, seen = sums["mean"] / sums["size"], sums["seen"] / sums["size"]
    trials = chance * (1 - chance) * sums["size"] ** 2 / sums["variance"]
    table["expected"] = (table["percent"] - excess).clip(0, 100)
    table["p"] = betainc(trials * seen + 0.5, trials * (1 - seen) + 0.5, chance)
    table["p_adjusted"] = table.groupby(["class", "wave"])["p"].transform(adjust, "bonferroni")
    return table.dropna(subset="class")


def _strata(study: Study) -> NDArray[np.int64]:
    """Wave by group by band of total score, so that a whole group's habit is no class's excess.

    A group with too few classes to compare them with each other joins the largest group.
    """
    waves, groups, rooms = (
        label_numbers(labels, len(study)) for labels in (study.waves, study.groups, study.classes)
    )
    others = (
        pd.Series(rooms)
        .groupby([waves, groups])
        .transform(lambda own: beyond_two_largest(np.bincount(own)))
    )
    cells = crossed(
        waves, np.where(others < FEWEST_IN_STRATUM, np.bincount(groups).argmax(), groups)
    )
    bands = (
        pd.Series(total_scores(study).round(3))
        .groupby(cells)
        .transform(lambda own: ability_bands(own.to_numpy(), FEWEST_IN_STRATUM, MOST_BANDS))
    )
    return crossed(cells, bands.to_numpy(int))


def _predicted(known: Matched, weights: NDArray) -> Callable[[tuple[str, str]], NDArray]:
    """Each set's chance of choosing an option, at the ability that its right and wrong show.

    Each class has its own distribution of ability in each wave, or a weak class would stand out.
    An option that the calibration never met has a chance of NaN.
    """
    curves, codes, sitting = known.calibration.curves(), known.study.codes, sittings(known.study)
    theta, se, _ = curves.abilities(codes, known.calibration.nodes, 0).to_numpy().T
    mean, variance = group_distributions(theta, se, sitting, weights + 1e-3)
    posterior = curves.posteriors(codes, THETA, 0 * THETA, 0)
    posterior *= softmax(-((THETA - mean[:, None]) ** 2) / (2 * variance[:, None]), axis=1)[sitting]
    posterior /= posterior.sum(axis=1, keepdims=True)
    chances = {
        (item.name, option): chance
        for item, own in zip(curves.items, curves.probabilities(THETA), strict=True)
        for option, chance in zip(item.options, own, strict=False)
    }
    return lambda option: posterior @ chances.get(option, np.nan * THETA)
