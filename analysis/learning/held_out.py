"""How much should wrong answers count? Cross-validation on students and items held out."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import enough
from analysis.core.inference import ALPHA, clustered_error, normal_above
from analysis.learning.prediction import correlate, with_limits
from analysis.models import Curves, fit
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
LEADS = [name + end for name in ("gain", "gain_on_count") for end in ("", "_low", "_high")]
COLUMNS = ["wave", "respondents", "number_correct", "two_pl", "nested", *LEADS, "verdict", "weight"]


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
    study, rows = as_study(study), list[object]()
    adjustments = adjustments or Adjustments(study)
    rng, units = np.random.default_rng(study.settings.resampling.seed), adjustments.units
    untested = {"wave": "", "respondents": len(study), "verdict": "not tested", "weight": 0.0}
    if study.student_count < ENOUGH_TO_ORDER or units.max() < FEWEST_IN_WAVE:
        return pd.DataFrame([untested], columns=COLUMNS)
    units = rng.permutation(units.max() + 1)[units]
    scores, targets = _held_out(adjustments, units, rng)

    # The last score is the number correct. Each wave's figures are [score] and [score, set].
    waves = {
        name: (sets, *correlate(scores[..., sets], targets[:, sets]))
        for name, part in study.by_wave().items()
        if (sets := np.isin(study.positions, part.positions) & (units < MOST_STUDENTS)).sum()
        >= FEWEST_IN_WAVE
    }
    merit, influences = np.zeros(len(scores)), np.zeros((len(scores), len(study)))
    for sets, r, influence in waves.values():
        merit += sets.mean() * np.nan_to_num(r - r[0])
        influences[:, sets] = sets.mean() * np.nan_to_num(influence - influence[0])
    clear = merit > normal_above(ALPHA) * clustered_error(influences, units)[0] + 1e-6
    best = int(np.argmax((merit * clear)[:-1]))

    for name, (sets, r, influence) in waves.items():
        gain, on_count = with_limits(
            r[best] - r[[0, -1]], influence[best] - influence[[0, -1]], units[sets]
        ).T
        verdict = "gain" if gain[1] > 0 else "loss" if gain[2] < 0 else "no gain here"
        if enough(study, sets.sum()):
            rows.append(
                (name, sets.sum(), *r[[-1, 0, best]], *gain, *on_count, verdict, WEIGHTS[best])
            )
    return pd.DataFrame(rows or [untested | {"weight": WEIGHTS[best]}], columns=COLUMNS)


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
        abilities = _abilities(curves, fit(others.study, "2pl", nodes=61).curves, seen)
        scores[:-1, :, held] = abilities.reshape(len(WEIGHTS), SPLITS, -1)
    return scores, targets


def _abilities(nested: Curves, two_pl: Curves, codes: NDArray) -> NDArray[np.float64]:
    """The posterior means [weight, set]. A weight of zero stands for the 2PL, as in `score`."""
    plain, keys, full = (
        curves.posteriors(codes, THETA, -(THETA**2) / 2, weight)
        for curves, weight in ((two_pl, 0), (nested, 0), (nested, 1))
    )
    # The log-posterior is linear in the weight, so two posteriors give all the others.
    heights = [plain, *(keys * (full / keys) ** weight for weight in WEIGHTS[1:])]
    return np.array([each @ THETA / each.sum(axis=1) for each in heights])
