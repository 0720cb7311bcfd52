"""From a study to the ranking of its wrong answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.models import Fit, fit
from analysis.ranking.contrasts import compare_options, rank_range, spread
from analysis.ranking.order import Order
from analysis.ranking.resample import Replicates, Running, resample
from analysis.study.data import Study

ENOUGH_TO_ORDER = 100  # students; for fewer, no order is put before a reader


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Order):
    """An order with the fit and the replicates that it came from."""

    fit: Fit
    replicates: Replicates

    def summary(self) -> dict[str, object]:
        study = self.fit.study
        return {
            "respondents": len(study),
            "items": len(study.items),
            "parameters": self.fit.parameters,
            "log_likelihood": self.fit.log_likelihood,
            "converged": self.fit.converged,
            "replicates": len(self.replicates),
            "failed_replicates": self.replicates.failed,
            "nodes": self.fit.nodes,
            "penalty": self.fit.penalty,
            "seed": study.settings.resampling.seed,
            "synthetic": study.settings.synthetic,
            "data_sha256": study.digest(),
        }

    def __repr__(self) -> str:
        return self.table().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)


def rank(
    study: Study,
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Ranking:
    """Fit the nested logit, resample it, and compare every item's distractors.

    The study's settings decide the numbers; the arguments here only how they are reached.

        rank(load_study("answers.csv", key="key.csv")).pairs
    """
    return rank_fit(fit(study), Running(jobs, cache, progress, scheduler))


def rank_fit(fitted: Fit, running: Running) -> Ranking:
    replicates = resample(fitted, running=running)
    if replicates.failed > len(replicates) / 2:
        raise InputError(
            f"{replicates.failed} of {len(replicates)} refits did not converge, so nothing can be "
            "ranked. Use the default penalty and grid."
        )
    table = fitted.table()
    parts = [_rank_item(fitted, index, rows, replicates) for index, (_, rows) in enumerate(table.groupby("item", sort=False))]
    options = pd.concat([rows for rows, _ in parts], ignore_index=True)
    options = options.astype(dict.fromkeys(["rank", "rank_low", "rank_high"], "Int64"))
    pairs = pd.concat([rows for _, rows in parts if len(rows)] or [parts[0][1]], ignore_index=True)
    return Ranking(options, pairs, fitted.study.settings.thresholds, fitted, replicates)


def _rank_item(
    fitted: Fit, index: int, options: pd.DataFrame, replicates: Replicates
) -> tuple[pd.DataFrame, pd.DataFrame]:
    item, thresholds = fitted.study.items[index], fitted.study.settings.thresholds
    options = options.reset_index(drop=True)
    drawn = replicates.slopes[:, index, : len(options)].astype(float)
    options["se"] = spread(drawn) * replicates.to_standard_error
    options["status"] = np.select(
        [
            options["correct"] == 1,
            options["count"] == 0,
            options["option"].isin(item.unranked),
            options["count"] < thresholds.min_choosers,
        ],
        ["key", "not chosen", "not ranked", "too rare"],
        "ranked",
    )
    options.loc[options["status"].isin(["not chosen", "too rare"]), "se"] = np.nan
    ranked = options[options["status"] == "ranked"].sort_values("slope", ascending=False, kind="stable")
    labels = list(ranked["option"])
    pairs = compare_options(
        labels,
        ranked["slope"].to_numpy(),
        drawn[:, ranked.index],
        replicates.to_standard_error,
        thresholds,
    )
    pairs.insert(0, "item", item.name)

    ranks = {0: (0, 0, 0)}
    for place, (row, label) in enumerate(ranked["option"].items(), start=1):
        ranks[row] = (place, *rank_range(label, pairs, len(labels)))
    options[["rank", "rank_low", "rank_high"]] = pd.DataFrame.from_dict(ranks, orient="index")

    # Among students at the average wrong answer, the odds of this option against the key rise so.
    options["gain_on_key"] = options["slope"].where(options["status"] == "ranked") - options["slope"][0]
    options["gain_se"] = spread(drawn - drawn[:, :1]) * replicates.to_standard_error
    options["gain_se"] = options["gain_se"].where(options["status"] == "ranked")

    unchosen = {"item": item.name, "correct": 0, "count": 0, "percent": 0.0, "status": "not chosen"}
    absent = [pd.DataFrame([{**unchosen, "option": label}]) for label in item.unchosen]
    return pd.concat([options.sort_values("rank", kind="stable"), *absent]), pairs
