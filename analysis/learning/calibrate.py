"""Put a fit in the form that can be saved and shared."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from analysis.core.disclosure import answered_by_enough
from analysis.core.hidden_wording import publishable, withhold_one_offs
from analysis.learning.held_out import held_out_comparison
from analysis.meaning.module_search import find_modules
from analysis.models import Curves, Fit, fit
from analysis.models.calibration import (
    CalibratedItem,
    Calibration,
    Distractor,
    KeyLogit,
    Logit,
    Module,
    as_matrix,
)
from analysis.models.scored_options import scored_options
from analysis.ranking.rank import Ranking, place_options, rank
from analysis.study import as_study
from analysis.study.data import ENOUGH_TO_ORDER, Study


def calibrate(
    ranking: Ranking | Study,
    two_pl: Fit | None = None,
    *,
    weight: float | None = None,
    modules: Sequence[Module] | None = None,
    known: Container[tuple[str, str]] = (),
) -> Calibration:
    """Put a ranking's fit in the form that can be saved and shared. It holds no one's answers.

    Blanks are treated as the study's fit treated them. Saving takes 100 students. Wording that the
    study hides is replaced by numbers and one-way fingerprints, so that the calibration still
    scores another class that answered the same words.

    Args:
        ranking: From `rank(study)`. A study is ranked first.
        two_pl: `fit(study, "2pl")`, if it is at hand.
        weight: From 0 to 1, on the wrong answers' log-likelihood in a score. By default it is the
            one that predicts best in cross-validation: the `weight` of `held_out_comparison`.
        modules: The sets of wrong answers that go together, to be carried to other classes. By
            default, those that the study shows.
        known: Each (item, option) that may be quoted however few students typed it.

    >>> from analysis import rank, simulate
    >>> calibration = calibrate(rank(simulate(400, 8), cache=False, progress=False))
    >>> calibration.version, calibration.students, 0 <= calibration.weight <= 1
    (3, 400, True)
    """
    ranking = ranking if isinstance(ranking, Ranking) else rank(as_study(ranking))
    study = ranking.fit.study
    nested = replace(ranking.fit, study=withhold_one_offs(study, known))
    found = find_modules(nested) if modules is None else list(modules)
    whole = calibration_of(nested, two_pl, ranking, weight)
    items = list(compress(whole.items, answered_by_enough(study)))
    shared = whole.model_copy(
        update={"data_sha256": study.digest(), "modules": found, "items": items}
    )
    return shared.labelled_as(publishable(study, known).items)


def calibration_of(
    nested: Fit,
    two_pl: Fit | None = None,
    ranking: Ranking | None = None,
    weight: float | None = None,
) -> Calibration:
    """A fit's parameters, with nothing withheld. Without its ranking, no option beats another."""
    study, two_pl = nested.study, two_pl or fit(nested.study, "2pl", nested.penalty)
    ranks = place_options(nested).set_index(["item", "option"])["rank"].dropna().to_dict()
    better = set(
        ranking.pairs.set_index(["verdict", "item", "higher", "lower"]).index if ranking else ()
    )
    if study.student_count < ENOUGH_TO_ORDER:
        ranks, better = {}, set()
    scored, items = scored_options(nested), []

    def logit(curves: Curves, *place: int) -> dict:
        return {"slope": curves.slopes[place], "intercept": curves.intercepts[place]}

    for index, item in enumerate(study.items):
        chosen = (np.flatnonzero(nested.counts[index, 1:]) + 1).tolist()
        # The fit's own study still has the real labels of rare answers.
        said = (ranking.fit if ranking else nested).study.items[index].options
        distractors = [
            Distractor(
                option=item.options[code],
                **logit(nested.curves, index, code),
                rank=ranks.get((item.name, item.options[code])),
                better_than=[
                    item.options[low]
                    for low in chosen
                    if ("better", item.name, said[code], said[low]) in better
                ],
                count=nested.counts[index, code],
                scored=bool(scored[index, code]),
            )
            for code in chosen
        ]
        listed = [0, *chosen]
        items.append(
            CalibratedItem(
                item=item.name,
                keys=list(item.keys),
                covariance=as_matrix(ranking.covariances[index][listed][:, listed])
                if ranking
                else None,
                key=Logit(**logit(nested.curves, index, 0)),
                two_pl=KeyLogit(**logit(two_pl.curves, index, 0)),
                key_count=nested.counts[index, 0],
                fingerprints=dict(item.fingerprints),
                distractors=distractors,
            )
        )
    if weight is None:
        weight = held_out_comparison(study, nested.adjustments)["weight"][0]
    return Calibration(
        title=study.settings.title,
        synthetic=study.settings.synthetic,
        respondents=len(study),
        students=study.student_count,
        estimation=nested.estimation,
        data_sha256=study.digest(),
        nodes=nested.nodes,
        weight=weight,
        items=items,
    )
