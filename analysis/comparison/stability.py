"""Does a ranking hold in parts of its own data, and under other models of ability?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from analysis.comparison.compare import linked_slopes
from analysis.comparison.differences import differences, item_verdicts
from analysis.comparison.linking import link, match_items
from analysis.comparison.sources import parts_of
from analysis.core.inference import ALPHA
from analysis.learning.calibrate import calibrate
from analysis.models import fit
from analysis.models.second_stage import slopes_given
from analysis.ranking.rank import Ranking, rank_fit
from analysis.ranking.resample import Running
from analysis.study.data import Study
from analysis.study.settings import MIN_ITEMS

COLUMNS = ["check", "part", "item", "pairs", "same_order", "outcome"]
PART_REPLICATES, MOST_PARTS = 300, 8
BEYOND_CHANCE = ndtri(1 - ALPHA)  # in standard errors, on one side


def stability(ranking: Ranking, three_pl: pd.DataFrame, running: Running) -> pd.DataFrame:
    """Check each item's supported orders again: a row for each check and item that has any.

    The checks are `wave` and `group`, which compare the parts as `compare` does, and refits of
    the whole study: without the rest of an item's `cluster`, by the other `estimation`, and with
    a `3pl` (its slope, difficulty and guessing) for the key. `same_order` counts the `pairs` that
    keep their sign. An item `holds` if each gap is again clearly positive, in every part. It is
    `reversed` if one is clearly negative, and `differs` if the parts' gaps do; else `unclear`.
    """
    study, fitted = ranking.fit.study, ranking.fit
    better = ranking.pairs[ranking.pairs["verdict"] == "better"]
    if better.empty:
        return pd.DataFrame(columns=COLUMNS)
    theta = fitted.problem.grid.theta[0, : fitted.nodes]
    slope, difficulty, guessing = (
        three_pl[[name]].to_numpy() for name in ("slope", "difficulty", "guessing")
    )
    guessed = guessing + (1 - guessing) * expit(slope * (theta - difficulty))
    other = "joint" if fitted.estimation == "two-stage" else "two-stage"
    refits = {
        ("estimation", other): fit(study, estimation=other).curves.slopes[:, 1:],
        ("3pl", ""): slopes_given(study, guessed, fitted.penalty),
        **{("cluster", name): slopes for name, slopes in _without_clusters(ranking, theta).items()},
    }
    checks = [
        _between_parts(better, study, labels, running).assign(check=check)
        for check, labels in (("wave", study.waves), ("group", study.groups))
    ]
    checks += [
        _after_refit(better, study, slopes).assign(check=check, part=part)
        for (check, part), slopes in refits.items()
    ]
    return pd.concat([table for table in checks if len(table)], ignore_index=True)[COLUMNS]


def _without_clusters(ranking: Ranking, theta: NDArray) -> dict[str, NDArray]:
    """Each cluster's slopes, with ability measured by the items outside it; NaN for the others."""
    study, found = ranking.fit.study, {}
    for cluster in dict.fromkeys(item.cluster for item in study.items):
        inside = np.array([item.cluster == cluster for item in study.items])
        if cluster is not None and (~inside).sum() >= MIN_ITEMS:
            others = study.select_items([i.name for i in study.items if i.cluster != cluster])
            right = np.full((len(inside), len(theta)), np.nan)
            right[~inside] = fit(others, "2pl", nodes=len(theta)).curves.probabilities(theta)[:, 0]
            slopes = slopes_given(study, right, ranking.fit.penalty)
            found[cluster] = np.where(inside[:, None], slopes, np.nan)
    return found


def _after_refit(better: pd.DataFrame, study: Study, slopes: NDArray) -> pd.DataFrame:
    """The students are the same, so the ranking's own standard errors serve."""
    slope_of = {
        (item.name, label): value
        for item, values in zip(study.items, slopes, strict=True)
        for label, value in zip(item.distractors, values, strict=False)
    }
    gaps = [slope_of[r.item, r.higher] - slope_of[r.item, r.lower] for r in better.itertuples()]
    return _outcomes(better.assign(z=gaps / better["se"]))


def _between_parts(
    better: pd.DataFrame, study: Study, labels: pd.Categorical | None, running: Running
) -> pd.DataFrame:
    resampling = study.settings.resampling
    fewer = resampling.model_copy(
        update={"replicates": min(resampling.replicates, PART_REPLICATES)}
    )
    study = replace(study, settings=study.settings.model_copy(update={"resampling": fewer}))
    parts = parts_of(study, labels)
    largest = sorted(parts, key=lambda name: -len(parts[name]))[:MOST_PARTS]
    if len(largest) < 2:
        return pd.DataFrame(columns=COLUMNS)
    quietly = replace(running, progress=False)
    sources = {
        name: calibrate(rank_fit(fit(parts[name]), quietly), weight=0.0, modules=[])
        for name in largest
    }
    versions, _ = match_items(sources)
    links = link(sources, versions)
    slopes = linked_slopes(versions, links)

    def least_z(item: str, pair: list[str]) -> float:
        found = [own.gaps(pair) for own in slopes[item].values() if set(pair) <= set(own.labels)]
        return min(gap[0] / np.sqrt(var[0]) for gap, var in found) if len(found) > 1 else np.nan

    z = [least_z(row.item, [row.higher, row.lower]) for row in better.itertuples()]
    table = _outcomes(better.assign(z=z))
    verdicts = item_verdicts(differences(slopes, links, study.settings.thresholds.margin))
    changed = table["item"].map(verdicts[verdicts.isin(["reversed", "differs"])])
    outcome = changed.fillna(table["outcome"].replace("reversed", "unclear"))
    return table.assign(outcome=outcome, part=", ".join(name for name in parts if name in largest))


def _outcomes(pairs: pd.DataFrame) -> pd.DataFrame:
    z = pairs.dropna(subset="z").groupby("item", sort=False)["z"]
    table = z.agg(pairs="size", same_order=lambda values: (values > 0).sum(), least="min")
    reversed_ = table["least"] < ndtri(ALPHA / 2 / table["pairs"].astype(float))
    outcome = np.select(
        [reversed_, table["least"] > BEYOND_CHANCE], ["reversed", "holds"], "unclear"
    )
    return table.drop(columns="least").assign(outcome=outcome).reset_index()
