"""Does crediting wrong answers predict better? A test on students and items held out."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.models import fit
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

FOLDS = 5
SPLITS = 20
BOOTSTRAPS = 1000
MOST_STUDENTS = 10_000
SCORES = ["number_correct", "two_pl", "nested"]


def held_out_comparison(study: Study) -> pd.DataFrame:
    """Fit on four fifths of the students, score the rest on half the items, predict the other half.

    Each score's column is its correlation with the share correct on the other half, averaged over
    20 random halves. `gain` is the nested logit's lead over the 2PL, and `gain_on_count` over the
    number correct, with 95% limits from a bootstrap of students.
    Waves differ in level, so each has its own row.
    """
    rng = np.random.default_rng(study.settings.resampling.seed)
    student, labels = pd.factorize(study.students)
    shuffled = rng.permutation(len(labels))[student]
    study, student = study.select(shuffled < MOST_STUDENTS), shuffled[shuffled < MOST_STUDENTS]
    count = len(study.items)
    halves = [rng.permutation(count) < count // 2 for _ in range(SPLITS)]

    scores = np.empty((len(SCORES), SPLITS, len(study)))
    for fold in range(FOLDS):
        held = student % FOLDS == fold
        others = study.select(~held)
        fits = [fit(others, "2pl"), fit(others, "nested")]
        for split, half in enumerate(halves):
            seen = np.where(half, study.codes[held], MISSING).astype(np.int8)
            abilities = [fitted.curves.abilities(seen, fitted.nodes)["theta"] for fitted in fits]
            scores[:, split, held] = [(seen == CORRECT).sum(axis=1), *abilities]
    scored = pd.DataFrame(study.scored())
    targets = np.array([scored.loc[:, ~half].mean(axis=1) for half in halves])

    waves = pd.Series(study.waves if study.waves is not None else [""] * len(study))
    rows = [
        {
            "wave": wave,
            "respondents": len(sets),
            **_compare(scores[:, :, sets], targets[:, sets], rng),
        }
        for wave, sets in waves.groupby(waves, observed=True).indices.items()
        if len(sets) >= MIN_GROUP
    ]
    return pd.DataFrame(rows)


def _compare(scores: NDArray, targets: NDArray, rng: np.random.Generator) -> dict[str, object]:
    sets, known = targets.shape[1], ~np.isnan(targets)
    weights = np.vstack(
        [np.ones(sets), rng.multinomial(sets, np.full(sets, 1 / sets), BOOTSTRAPS)]
    ).T
    targets, total = np.nan_to_num(targets), known @ weights

    def mean(values: NDArray) -> NDArray:
        return (values * known) @ weights / total

    with np.errstate(invalid="ignore", divide="ignore"):
        covariance = mean(scores * targets) - mean(scores) * mean(targets)
        spread = (mean(scores**2) - mean(scores) ** 2) * (mean(targets**2) - mean(targets) ** 2)
        by_count, by_2pl, by_nested = np.nanmean(covariance / np.sqrt(spread), axis=1)
    row = dict(zip(SCORES, (by_count[0], by_2pl[0], by_nested[0]), strict=True))
    for name, lead in (("gain", by_nested - by_2pl), ("gain_on_count", by_nested - by_count)):
        row[name] = lead[0]
        row[f"{name}_low"], row[f"{name}_high"] = np.nanquantile(lead[1:], [0.025, 0.975])
    row["verdict"] = (
        "gain" if row["gain_low"] > 0 else "loss" if row["gain_high"] < 0 else "no gain here"
    )
    return row
