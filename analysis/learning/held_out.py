"""How much should wrong answers count? Cross-validation on students and items held out."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import enough
from analysis.core.inference import ALPHA, clustered_error, normal_above
from analysis.core.strata import in_waves
from analysis.learning.prediction import correlate, with_limits
from analysis.models import fit
from analysis.models.adjustments import Adjustments
from analysis.models.scored_options import only_scored, scored_options, skips_as_worst
from analysis.study import as_study
from analysis.study.blanks import NOT_GIVEN, blank_kinds
from analysis.study.data import CORRECT, ENOUGH_TO_ORDER, MISSING, Study

FOLDS, SPLITS = 5, 20
WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
MOST_STUDENTS = 10_000
FEWEST_IN_WAVE = 10  # response sets, to correlate anything
THETA = np.linspace(-4, 4, 33)
LEADS = [
    "gain",
    "gain_low",
    "gain_high",
    "gain_on_count",
    "gain_on_count_low",
    "gain_on_count_high",
]
COLUMNS = ["wave", "respondents", "number_correct", "two_pl", "nested", *LEADS, "verdict"]


def held_out_comparison(study: Study, adjustments: Adjustments | None = None) -> pd.DataFrame:
    """Test whether crediting wrong answers predicts better than right and wrong alone.

    The model is fitted to four fifths of the students. The rest are scored on half the items, and
    the best cubic in each score is correlated with their share correct on the other half, over 20
    halves and all five fifths. The weight of the wrong answers (0, 0.25, 0.5, 0.75 or 1) is the
    best of those that clearly beat 0. Blanks count as they do in `score`.

    Args:
        study: As `load_study` returns it.
        adjustments: As in `fit`.

    A row for each wave, since waves differ in level. `number_correct`, `two_pl` and `nested` are
    the correlations, the last at the `weight` that `score` and `calibrate` use. `gain` is its lead
    over the 2PL, and `gain_on_count` over the number correct, each with 95% limits. With fewer than
    100 students the weight is 0 and the `verdict` is "not tested".

    >>> from analysis import simulate
    >>> (row,) = held_out_comparison(simulate(1000, 20)).to_dict("records")
    >>> row["verdict"], row["weight"] >= 0.5
    ('gain', True)
    """
    study = as_study(study)
    adjustments = adjustments or Adjustments(study)
    rng, units = np.random.default_rng(study.settings.resampling.seed), adjustments.units
    untested = {"wave": "", "respondents": len(study), "verdict": "not tested"}
    if study.student_count < ENOUGH_TO_ORDER or units.max() < FEWEST_IN_WAVE:
        return pd.DataFrame([untested], columns=COLUMNS).assign(weight=0.0)
    units = rng.permutation(units.max() + 1)[units]
    scores, targets = _held_out(adjustments, units, rng)

    # The last score is the number correct. Each wave's figures are [score] and [score, set].
    waves, merit, influences = [], np.zeros(len(scores)), np.zeros((len(scores), len(study)))
    for name, in_wave in in_waves(study).items():
        sets = in_wave & (units < MOST_STUDENTS)
        if sets.sum() >= FEWEST_IN_WAVE:
            r, influence = correlate(scores[..., sets], targets[:, sets])
            merit += sets.mean() * np.nan_to_num(r - r[0])
            influences[:, sets] = sets.mean() * np.nan_to_num(influence - influence[0])
            waves.append((name, units[sets], r, influence))
    clear = merit > normal_above(ALPHA) * clustered_error(influences, units)[0] + 1e-6
    best = (merit * clear)[:-1].argmax()

    rows: list = []
    for name, own, r, influence in waves:
        gain, *_, on_count = with_limits(r[best] - r, influence[best] - influence, own).T
        verdict = "gain" if gain[1] > 0 else "loss" if gain[2] < 0 else "no gain here"
        if enough(study, len(own)):
            rows.append((name, len(own), r[-1], r[0], r[best], *gain, *on_count, verdict))
    return pd.DataFrame(rows or [untested], columns=COLUMNS).assign(weight=WEIGHTS[best])


@np.errstate(invalid="ignore")
def _held_out(
    rows: Adjustments, units: NDArray, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    """The scores [each weight and then the share correct, split, set] on half the items, and the
    share correct [split, set] on the others. A student's waves and copies stay in one fold.
    """
    study = rows.study
    kinds, count, used = blank_kinds(study), len(study.items), units < MOST_STUDENTS
    drawn = [rng.permutation(count) < count // 2 for _ in range(SPLITS // 2)]
    halves = np.array([side for half in drawn for side in (half, ~half)], np.float32)
    shares, targets = (
        (items @ (study.codes == CORRECT).T) / (items @ (kinds != NOT_GIVEN).T)
        for items in (halves, 1 - halves)
    )
    scores = np.tile(shares, (len(WEIGHTS) + 1, 1, 1))
    for fold in range(FOLDS):
        held, kept = used & (units % FOLDS == fold), used & (units % FOLDS != fold)
        others = rows.select(kept)
        nested = fit(others.study, nodes=61, adjustments=others)
        curves = only_scored(nested.curves, scored_options(nested))
        codes = skips_as_worst(study.codes[held], kinds[held], curves)
        seen = np.concatenate(np.where(halves[:, None], codes, MISSING))
        two_pl = fit(others.study, "2pl", nodes=61).curves
        for score, weight in zip(scores, WEIGHTS, strict=False):
            model = curves if weight else two_pl  # as in `score`
            posteriors = model.posteriors(seen, THETA, -(THETA**2) / 2, weight)
            score[:, held] = (posteriors @ THETA).reshape(SPLITS, -1)
    return scores, targets
