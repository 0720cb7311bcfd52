"""Put a fit in the form that can be saved and shared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.core.hidden_wording import withhold_one_offs
from analysis.learning.held_out import supported_weight
from analysis.meaning.search import find_modules
from analysis.models import Curves, Fit, fit
from analysis.models.calibration import (
    CalibratedItem,
    Calibration,
    Distractor,
    KeyLogit,
    Logit,
    Matrix,
    Module,
    as_matrix,
)
from analysis.models.scored_options import scored_options
from analysis.quality.precision import key_covariances
from analysis.ranking.rank import Ranking, place_options
from analysis.study.data import ENOUGH_TO_ORDER


def calibrate(
    ranking: Ranking,
    two_pl: Fit | None = None,
    *,
    weight: float | None = None,
    modules: Sequence[Module] | None = None,
) -> Calibration:
    """Put a ranking's fit in the form that can be saved and shared. It holds no one's answers.

    Blanks are treated as the study's fit treated them. Saving takes 100 students.

    Args:
        ranking: From `rank(study)`.
        two_pl: `fit(study, "2pl")`, if it is at hand.
        weight: From 0 to 1, on the wrong answers' log-likelihood in a score. By default it is the
            one that predicts best in cross-validation: the `weight` of `held_out_comparison`.
        modules: The sets of wrong answers that go together, to be carried to other classes. By
            default, those that the study shows.

    >>> from analysis import rank, simulate
    >>> calibration = calibrate(rank(simulate(400, 8), cache=False, progress=False))
    >>> calibration.version, calibration.students, 0 <= calibration.weight <= 1
    (3, 400, True)
    """
    study = ranking.fit.study
    nested = replace(ranking.fit, study=withhold_one_offs(study))
    found = find_modules(nested) if modules is None else list(modules)
    shared = calibration_of(nested, two_pl, ranking, weight)
    return shared.model_copy(update={"data_sha256": study.digest(), "modules": found})


def calibration_of(
    nested: Fit,
    two_pl: Fit | None = None,
    ranking: Ranking | None = None,
    weight: float | None = None,
) -> Calibration:
    """A fit's parameters; without its ranking, no option is known to beat another."""
    study, two_pl = nested.study, two_pl or fit(nested.study, "2pl", nested.penalty)

    ranks, better = {}, {}
    if len(np.unique(study.students)) >= ENOUGH_TO_ORDER:
        options = place_options(nested)
        ranks = (
            options[options["status"] == "ranked"].set_index(["item", "option"])["rank"].to_dict()
        )
        if ranking is not None:
            pairs = ranking.pairs
            better = (
                pairs[pairs["verdict"] == "better"]
                .groupby(["item", "higher"])["lower"]
                .agg(list)
                .to_dict()
            )

    def logit(curves: Curves, index: int, code: int) -> dict:
        return {"slope": curves.slopes[index, code], "intercept": curves.intercepts[index, code]}

    of_keys, scored = key_covariances(two_pl), scored_options(nested)

    def covariance(index: int) -> Matrix | None:
        if ranking is None:
            return None
        listed = np.append(0, 1 + np.flatnonzero(nested.counts[index, 1:]))
        return as_matrix(ranking.covariances[index][np.ix_(listed, listed)])

    items = [
        CalibratedItem(
            item=item.name,
            keys=list(item.keys),
            covariance=covariance(index),
            key=Logit(**logit(nested.curves, index, 0)),
            two_pl=KeyLogit(**logit(two_pl.curves, index, 0), covariance=as_matrix(of_keys[index])),
            key_count=nested.counts[index, 0],
            distractors=[
                Distractor(
                    option=label,
                    **logit(nested.curves, index, code),
                    rank=ranks.get((item.name, label)),
                    better_than=better.get((item.name, label), []),
                    count=nested.counts[index, code],
                    scored=bool(scored[index, code]),
                )
                for code, label in enumerate(item.distractors, start=1)
                if nested.counts[index, code]
            ],
        )
        for index, item in enumerate(study.items)
    ]
    return Calibration(
        title=study.settings.title,
        synthetic=study.settings.synthetic,
        respondents=len(study),
        students=len(np.unique(study.students)),
        estimation="two-stage" if nested.second else "joint",
        data_sha256=study.digest(),
        nodes=nested.nodes,
        weight=supported_weight(nested) if weight is None else weight,
        items=items,
    )
