"""How much should wrong answers count? Cross-validation on students and items held out."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_expit, logsumexp

from analysis.core.copies import independent_units
from analysis.core.inference import ALPHA, normal_above
from analysis.models import Curves, Fit, fit
from analysis.models.scored_options import only_scored, scored_options, skips_as_worst
from analysis.study.blanks import NOT_GIVEN, NOT_REACHED, SKIPPED, blank_kinds
from analysis.study.data import CORRECT, ENOUGH_TO_ORDER, MIN_GROUP, Study

FOLDS = 5
SPLITS = 20
INNER_SPLITS = 10
WEIGHTS = np.array([0.0, 0.25, 0.5, 0.75, 1.0])
MOST_STUDENTS = 10_000
THETA = np.linspace(-4, 4, 33, dtype=np.float32)
ROWS_AT_ONCE = 250  # so that their posteriors stay in the processor's cache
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
        self.part = self.unit % FOLDS
        self.given, self.skipped = kinds != NOT_GIVEN, np.isin(kinds, [SKIPPED, NOT_REACHED])
        waves = self.study.waves
        self.wave = np.zeros(len(self.unit), int) if waves is None else waves.codes

        self.too_few = len(labels) <= MIN_GROUP or np.bincount(self.wave).max() < MIN_GROUP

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
        nested = fit(others, nodes=self.study.settings.model.nodes or 61)
        curves = only_scored(nested.curves, scored_options(nested))
        codes = skips_as_worst(self.study.codes[held], self.skipped[held], curves)
        seen = (codes, self.given[held], self.halves[:splits])
        scores = _abilities(curves, *seen, WEIGHTS)
        if self.study.settings.model.estimation == "joint":  # its keys' curves are not the 2PL's
            scores[:1] = _abilities(
                fit(others, "2pl", nodes=nested.nodes).curves, *seen, WEIGHTS[:1]
            )
        return scores

    def each_left_out(self) -> NDArray[np.float32]:
        scores = np.empty((len(WEIGHTS), SPLITS, len(self.part)), np.float32)
        for part in range(FOLDS):
            scores[..., self.part == part] = self.scores((part,), SPLITS)
        return scores

    def best(self, scores: NDArray, sets: NDArray) -> int:
        """Which weight predicts these sets best, within waves, of those that are shown to beat
        a weight of zero (one-sided, at 5%).
        """
        merit, pulls = np.zeros(len(WEIGHTS)), np.zeros((len(WEIGHTS), len(sets)))
        for wave in np.unique(self.wave[sets]):
            own = sets & (self.wave == wave)
            r, influence = _correlate(scores[..., own], self.targets[: scores.shape[1], own])
            merit += own.mean() * np.nan_to_num(r - r[0])
            pulls[:, own] = own.mean() * np.nan_to_num(influence - influence[0])
        errors = np.linalg.norm([np.bincount(self.unit, pull) for pull in pulls], axis=1)
        return int(np.argmax(merit * (merit > normal_above(ALPHA) * errors + 1e-6)))

    def chosen_without_each(self) -> NDArray[np.int64]:
        """For each part, the best weight by a cross-validation of the other four alone."""
        inner = np.zeros((FOLDS, len(WEIGHTS), INNER_SPLITS, len(self.part)), np.float32)
        for pair in combinations(range(FOLDS), 2):
            scores = self.scores(pair, INNER_SPLITS)
            for part in pair:
                inner[part][..., np.isin(self.part, pair)] = scores
        return np.array([self.best(inner[part], self.part != part) for part in range(FOLDS)])


def _abilities(
    curves: Curves, codes: NDArray, given: NDArray, halves: NDArray, weights: NDArray
) -> NDArray[np.float32]:
    """The posterior means [weight, half, set], as `Curves.abilities` gives them one at a time.

    A logit's log-likelihood is slope * theta less a normaliser, so all halves take one product.
    """
    logits = curves.slopes[..., None] * THETA + curves.intercepts[..., None]
    logits = np.pad(np.nan_to_num(logits, nan=-1e4), ((0, 0), (0, 1), (0, 0)), constant_values=-1e4)
    chosen = curves.slopes[np.arange(len(logits)), codes.clip(0)].astype(np.float32)
    has_curve = (codes > CORRECT) & ~np.isnan(chosen)
    theta, shape = THETA[:, None, None], (len(THETA), len(halves), -1)

    def part(picked: NDArray, counted: NDArray, logs: NDArray) -> Callable[[slice], NDArray]:
        """The log-likelihoods [node, half, set] of some rows."""
        slopes, marks = np.nan_to_num(chosen * picked), counted.astype(np.float32)
        logs = (logs.T[:, None] * halves).astype(np.float32).reshape(-1, len(logits))
        return lambda rows: (
            theta * (halves @ slopes[rows].T) + (logs @ marks[rows].T).reshape(shape)
        )

    keys = part(codes == CORRECT, given, log_expit(-logits[:, 0]))
    wrong = part(has_curve, has_curve, -logsumexp(logits[:, 1:], axis=1))
    means = np.empty((len(weights), len(halves), len(codes)), np.float32)
    for start in range(0, len(codes), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        from_keys, from_wrong = keys(rows), wrong(rows)
        from_keys -= theta**2 / 2
        for index, weight in enumerate(weights.tolist()):
            height = from_keys + weight * from_wrong
            height -= height.max(axis=0)
            np.exp(np.maximum(height, -40, out=height), out=height)
            means[index, :, rows] = np.tensordot(THETA, height, 1) / height.sum(axis=0)
    return means


@np.errstate(invalid="ignore", divide="ignore")
def _correlate(scores: NDArray, targets: NDArray) -> tuple[NDArray, NDArray]:
    """For scores [score, split, set]: the correlations with the targets, averaged over the splits,
    and each set's influence on them.

    Each score is first replaced by the cubic in it that fits the target best. Ability is curved
    against a share correct, and would otherwise lose to the number correct even under the model.
    """
    known = ~np.isnan(targets) & ~np.isnan(scores).any(axis=0)
    sizes = known.sum(axis=-1, keepdims=True)

    def unit(values: NDArray) -> NDArray[np.float64]:
        values = np.where(known, values, 0).astype(float)
        values = (values - values.sum(axis=-1, keepdims=True) / sizes) * known
        return values / np.sqrt((values**2).sum(axis=-1, keepdims=True))

    x, y = np.nan_to_num(unit(scores)), unit(targets)
    powers = np.nan_to_num(np.stack([x, unit(x * x), unit(x * x * x)], axis=-2))
    inverse = np.linalg.pinv(powers @ powers.mT, rtol=1e-8, hermitian=True)
    x = unit(((inverse @ (powers @ y[..., None])).mT @ powers)[..., 0, :])
    r = (x * y).sum(axis=-1, keepdims=True)
    usable = np.isfinite(r).all(axis=0)[:, 0]
    x, y, r = x[:, usable], y[usable], r[:, usable]
    influence = x * y - r * (x**2 + y**2) / 2
    return r.sum(axis=1)[:, 0] / usable.sum(), influence.sum(axis=1) / usable.sum()


def _can_validate(study: Study) -> bool:
    return len(np.unique(study.students)) >= ENOUGH_TO_ORDER


def supported_weight(nested: Fit) -> float:
    """The weight for wrong answers that predicts best. Under 100 students support none."""
    model = nested.study.settings.model.model_copy(
        update={"estimation": nested.estimation, "penalty": nested.penalty}
    )
    study = replace(
        nested.study, settings=nested.study.settings.model_copy(update={"model": model})
    )
    if not _can_validate(study) or (folds := _Folds(study)).too_few:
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
    folds = _Folds(study)
    if folds.too_few:
        untested = {"wave": "", "respondents": len(study), "verdict": "not tested", "weight": 0.0}
        return pd.DataFrame([untested], columns=COLUMNS)
    scores, everyone = folds.each_left_out(), np.ones(len(folds.part), bool)
    weight = WEIGHTS[folds.best(scores, everyone)] if _can_validate(study) else 0.0
    picked = folds.chosen_without_each()[folds.part]
    nested = np.take_along_axis(scores, picked[None, None], axis=0)[0]
    compared = np.array([folds.shares, scores[0], nested])
    names = [""] if study.waves is None else study.waves.categories
    rows = [
        {
            "wave": name,
            "respondents": int(sets.sum()),
            **_compare(compared[..., sets], folds.targets[:, sets], folds.unit[sets]),
            "weight": weight,
        }
        for wave, name in enumerate(names)
        if (sets := folds.wave == wave).sum() >= MIN_GROUP
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _compare(scores: NDArray, targets: NDArray, units: NDArray) -> dict[str, object]:
    r, influence = _correlate(scores, targets)
    row = dict(zip(SCORES, r, strict=True))
    for name, rival in (("gain", 1), ("gain_on_count", 0)):
        error = np.linalg.norm(np.bincount(units, influence[2] - influence[rival]))
        lead, reach = r[2] - r[rival], normal_above(ALPHA / 2) * error
        row |= {name: lead, f"{name}_low": lead - reach, f"{name}_high": lead + reach}
    row["verdict"] = (
        "gain" if row["gain_low"] > 0 else "loss" if row["gain_high"] < 0 else "no gain here"
    )
    return row
