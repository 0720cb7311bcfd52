"""Does an outside measure, such as a course grade, bear out the score and the ranking?"""

from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import enough
from analysis.core.strata import in_waves, sittings, students_in
from analysis.errors import InputError
from analysis.learning.calibrate import calibrate
from analysis.learning.orders import supported_orders
from analysis.learning.prediction import correlate, with_limits
from analysis.learning.scores import thetas
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import Calibration, Matched, match
from analysis.study import Study, as_study
from analysis.study.blanks import NOT_GIVEN

FEWEST_MEASURED = 30  # students in a wave; a cubic fits fewer too easily
FEWEST_CLASSES = 10  # to serve as clusters; an interval from fewer would say nothing
COLUMNS = [
    "score",
    "wave",
    "respondents",
    "correlation",
    "low",
    "high",
    "lead",
    "lead_low",
    "lead_high",
]


@dataclass(frozen=True, eq=False)
class Criterion:
    """Aggregates only. `correlations` is criterion.csv, and empty where too few were measured."""

    correlations: pd.DataFrame  # a wave and `score`; `lead` is theta's correlation less this one's
    orders: int  # the supported orders for which both answers' choosers were measured
    borne_out: int  # those in which the better answer's choosers did better; by chance, half

    def _repr_html_(self) -> str:
        summary = f"<p>{self.borne_out} of {self.orders} supported orders are borne out.</p>"
        return self.correlations.to_html(index=False) + summary


def criterion_validity(
    study: Study, calibration: Calibration | None = None, adjustments: Adjustments | None = None
) -> Criterion:
    """Test whether the partial-credit score predicts the study's `criterion` better than the 2PL
    and the number correct do, and count the supported orders that the criterion bears out.

    Within each wave, the best cubic in each score is correlated with the criterion. The scores
    never see it. The 95% intervals take classes as clusters where there are ten or more, and
    otherwise students with their copies. Students without a criterion are left out.

    An order is borne out if those who chose the better answer have the better mean criterion, each
    measured from their own class and wave. "Better" is the direction of a higher number correct.

    Args:
        study: Loaded with `criterion`, the name of a numeric column.
        calibration: The scores' parameters and the ranking; by default the study's own.
        adjustments: As in `fit`.

    >>> from dataclasses import replace
    >>> from analysis import simulate
    >>> study = simulate(1000, 12, resampling={"replicates": 100})
    >>> found = criterion_validity(replace(study, criterion=study.truth["ability"].to_numpy()))
    >>> bool(found.correlations["lead_low"][1] > 0), found.borne_out / found.orders > 0.9
    (True, True)
    """
    if (study := as_study(study)).criterion is None:
        raise InputError("Name the column of the outside measure with `criterion` or --criterion.")
    matched = match(study, calibration or calibrate(study, modules=[]))
    scores = thetas(matched).drop(columns="se")
    share = matched.study.number_correct / (matched.kinds != NOT_GIVEN).sum(axis=1)
    scores.insert(0, "number_correct", share)
    leads = _leads(matched, study.criterion, share)
    return Criterion(correlations(study, scores, adjustments), len(leads), int((leads > 0).sum()))


def correlations(
    study: Study, scores: pd.DataFrame, rows: Adjustments | None = None
) -> pd.DataFrame:
    """Each column's correlation with the criterion in each wave, and the last column's lead."""
    clusters, target = (rows or Adjustments(study)).units, np.asarray(study.criterion)
    found: list[tuple] = []
    if study.classes is not None and len(study.classes.unique()) >= FEWEST_CLASSES:
        clusters = study.classes.codes + 1
    for wave, in_wave in in_waves(study).items():
        sets = in_wave & ~np.isnan(target)
        students = students_in(study, sets)
        if students >= FEWEST_MEASURED and enough(study, students):
            r, influence = correlate(scores.to_numpy().T[:, None, sets], target[None, sets])
            own = with_limits(r, influence, clusters[sets]).clip(0, 1)
            leads = with_limits(r[-1] - r, influence[-1] - influence, clusters[sets])
            found += zip(scores, repeat(wave), repeat(sets.sum()), *own, *leads)
    return pd.DataFrame(found, columns=COLUMNS)


def _leads(matched: Matched, criterion: NDArray, right: NDArray) -> pd.Series:
    """For each supported order, the lead in the criterion of the better answer's choosers."""
    values, sitting, leads = pd.Series(criterion), sittings(matched.study), []
    direction = np.sign((values - values.groupby(sitting).transform("mean")).corr(pd.Series(right)))
    for item, codes in zip(matched.calibration.items, matched.study.codes.T, strict=True):
        wrong, (better, worse) = values.where(codes > 0), supported_orders(item).nonzero()
        means = (wrong - wrong.groupby(sitting).transform("mean")).groupby(codes).mean()
        leads.extend(means.reindex(better).to_numpy() - means.reindex(worse))
    return (direction * pd.Series(leads, dtype=float)).dropna()
