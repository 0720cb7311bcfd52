"""How much should wrong answers count? Cross-validation on students and items held out."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.copies import independent_units
from analysis.core.inference import ALPHA, clustered_error, normal_above
from analysis.core.strata import label_numbers
from analysis.learning.prediction import correlate, with_limits
from analysis.models import Curves, Fit, fit
from analysis.models.random_rows import random_rows
from analysis.models.scored_options import only_scored, scored_options, skips_as_worst
from analysis.study import as_study
from analysis.study.blanks import NOT_GIVEN, NOT_REACHED, SKIPPED, blank_kinds
from analysis.study.data import CORRECT, ENOUGH_TO_ORDER, MISSING, Study

FOLDS = 5
SPLITS = 20
INNER_SPLITS = 10
WEIGHTS = np.array([0.0, 0.25, 0.5, 0.75, 1.0])
MOST_STUDENTS = 10_000
FEWEST_TO_TEST = 10  # independent students, and response sets in a wave
THETA = np.linspace(-4, 4, 33)
SCORES = ["number_correct", "two_pl", "nested"]
LEADS = [name + end for name in ("gain", "gain_on_count") for end in ("", "_low", "_high")]
COLUMNS = ["wave", "respondents", *SCORES, *LEADS, "verdict", "weight"]


class _Folds:
    """The students in five parts, and the items in random halves.

    A student's waves, and rows that copy one another, stay in one part.
    """

    def __init__(self, study: Study) -> None:
        rng = np.random.default_rng(study.settings.resampling.seed)
        unit, labels = pd.factorize(independent_units(study))
        unit = rng.permutation(len(labels))[unit]
        kept = unit < MOST_STUDENTS
        kinds, self.unit, self.study = blank_kinds(study)[kept], unit[kept], study.select(kept)
        self.part, self.random = self.unit % FOLDS, random_rows(study)[kept]
        self.given, self.skipped = kinds != NOT_GIVEN, np.isin(kinds, [SKIPPED, NOT_REACHED])
        self.wave = label_numbers(self.study.waves, len(self.unit))

        self.too_few = (
            len(labels) <= FEWEST_TO_TEST or np.bincount(self.wave).max() < FEWEST_TO_TEST
        )

        count = len(study.items)
        drawn = [rng.permutation(count) < count // 2 for _ in range(SPLITS // 2)]
        self.halves = np.array([side for half in drawn for side in (half, ~half)], np.float32)
        right = self.study.codes == CORRECT
        with np.errstate(invalid="ignore"):
            self.shares, self.targets = (
                (items @ right.T) / (items @ self.given.T)
                for items in (self.halves, 1 - self.halves)
            )

    def scores(self, left_out: tuple[int, ...], splits: int) -> NDArray[np.float32]:
        """[weight, split, set] for the sets of these parts, from a fit to the other parts."""
        held = np.isin(self.part, left_out)
        others = self.study.select(~held)
        nested = fit(others, nodes=self.study.settings.model.nodes or 61, random=self.random[~held])
        curves = only_scored(nested.curves, scored_options(nested))
        codes = skips_as_worst(self.study.codes[held], self.skipped[held], curves)
        two_pl = fit(others, "2pl", nodes=nested.nodes).curves
        seen = np.where(self.halves[:splits, None], codes, MISSING)
        return _abilities(curves, two_pl, np.vstack(seen)).reshape(len(WEIGHTS), splits, -1)

    def each_left_out(self) -> NDArray[np.float32]:
        scores = np.empty((len(WEIGHTS), SPLITS, len(self.part)), np.float32)
        for part in range(FOLDS):
            scores[..., self.part == part] = self.scores((part,), SPLITS)
        return scores

    def best(self, scores: NDArray, sets: NDArray) -> int:
        """Which weight predicts these sets best, within waves, of those that are shown to beat
        a weight of zero (one-sided, at 5%).
        """
        merit, influences = np.zeros(len(WEIGHTS)), np.zeros((len(WEIGHTS), len(sets)))
        for wave in np.unique(self.wave[sets]):
            own = sets & (self.wave == wave)
            r, influence = correlate(scores[..., own], self.targets[: scores.shape[1], own])
            merit += own.mean() * np.nan_to_num(r - r[0])
            influences[:, own] = own.mean() * np.nan_to_num(influence - influence[0])
        errors, _ = clustered_error(influences, self.unit, sets)
        return int(np.argmax(merit * (merit > normal_above(ALPHA) * errors + 1e-6)))

    def chosen_without_each(self) -> NDArray[np.int64]:
        """For each part, the best weight by a cross-validation of the other four alone."""
        inner = np.zeros((FOLDS, len(WEIGHTS), INNER_SPLITS, len(self.part)), np.float32)
        for pair in combinations(range(FOLDS), 2):
            scores = self.scores(pair, INNER_SPLITS)
            for part in pair:
                inner[part][..., np.isin(self.part, pair)] = scores
        return np.array([self.best(inner[part], self.part != part) for part in range(FOLDS)])


def _abilities(nested: Curves, two_pl: Curves, codes: NDArray) -> NDArray[np.float64]:
    """The posterior means [weight, set]. A weight of zero stands for the 2PL, as in `score`."""
    plain, keys, full = (
        np.log(curves.posteriors(codes, THETA, -(THETA**2) / 2, weight)).astype(np.float32)
        for curves, weight in ((two_pl, 0), (nested, 0), (nested, 1))
    )
    logs = [plain, *(keys + weight * (full - keys) for weight in WEIGHTS[1:].tolist())]
    return np.array([heights @ THETA / heights.sum(axis=1) for heights in map(np.exp, logs)])


def supported_weight(nested: Fit) -> float:
    """The weight for wrong answers that predicts best. Under 100 students support none."""
    model = nested.study.settings.model.model_copy(
        update={"estimation": nested.estimation, "penalty": nested.penalty}
    )
    study = replace(
        nested.study, settings=nested.study.settings.model_copy(update={"model": model})
    )
    if study.student_count < ENOUGH_TO_ORDER or (folds := _Folds(study)).too_few:
        return 0.0
    return float(WEIGHTS[folds.best(folds.each_left_out(), np.ones(len(folds.part), bool))])


def held_out_comparison(study: Study) -> pd.DataFrame:
    """Test whether crediting wrong answers predicts better than right and wrong alone.

    The model is fitted to four fifths of the students. The rest are scored on half the items, and
    the best cubic in each score is correlated with their share correct on the other half, over 20
    halves. The weight of the wrong answers (0, 0.25, 0.5, 0.75 or 1) is the best of those that
    clearly beat 0, by the same test within the four fifths. So the students who judge it played no
    part in choosing it. Blanks count as they do in `score`.

    Args:
        study: As `load_study` returns it.

    A row for each wave, since waves differ in level. `number_correct`, `two_pl` and `nested` are
    the correlations. `gain` is the nested logit's lead over the 2PL, and `gain_on_count` over the
    number correct, each with 95% limits by the delta method. `weight` is the one that the whole
    study supports, which `score` and `calibrate` use. With ten independent students or fewer, the
    `verdict` is "not tested".

    >>> from analysis import simulate
    >>> (row,) = held_out_comparison(simulate(1000, 20)).to_dict("records")
    >>> row["verdict"], row["weight"] >= 0.5
    ('gain', True)
    """
    folds = _Folds(study := as_study(study))
    if folds.too_few:
        untested = {"wave": "", "respondents": len(study), "verdict": "not tested", "weight": 0.0}
        return pd.DataFrame([untested], columns=COLUMNS)
    scores, everyone = folds.each_left_out(), np.ones(len(folds.part), bool)
    weight = (
        WEIGHTS[folds.best(scores, everyone)] if study.student_count >= ENOUGH_TO_ORDER else 0.0
    )
    picked = folds.chosen_without_each()[folds.part]
    nested = np.take_along_axis(scores, picked[None, None], axis=0)[0]
    compared = np.array([folds.shares, scores[0], nested])
    names = ["", *([] if study.waves is None else study.waves.categories)]
    rows = [
        {
            "wave": name,
            "respondents": int(sets.sum()),
            **_compare(compared[..., sets], folds.targets[:, sets], folds.unit[sets]),
            "weight": weight,
        }
        for wave, name in enumerate(names)
        if (sets := folds.wave == wave).sum()
        >= max(FEWEST_TO_TEST, study.settings.privacy.min_group)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _compare(scores: NDArray, targets: NDArray, units: NDArray) -> dict[str, object]:
    r, influence = correlate(scores, targets)
    row = dict(zip(SCORES, r, strict=True))
    for name, rival in (("gain", 1), ("gain_on_count", 0)):
        lead = with_limits(r[2] - r[rival], influence[2] - influence[rival], units)
        row |= zip((name, f"{name}_low", f"{name}_high"), lead, strict=True)
    row["verdict"] = (
        "gain" if row["gain_low"] > 0 else "loss" if row["gain_high"] < 0 else "no gain here"
    )
    return row
