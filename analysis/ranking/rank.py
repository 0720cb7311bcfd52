"""From a study to the ranking of its wrong answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.models import Fit, fit
from analysis.models.copies import copy_sets
from analysis.ranking.contrasts import compare_options, rank_range, spread
from analysis.ranking.density import density
from analysis.ranking.order import Order
from analysis.ranking.resample import Replicates, Running, resample
from analysis.study.data import Study

ENOUGH_TO_ORDER = 100  # students; for fewer, no order is put before a reader


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Order):
    """An order with the fit and the replicates that it came from."""

    fit: Fit
    replicates: Replicates

    @cached_property
    def covariances(self) -> list[NDArray[np.float64]]:
        """For each item, the covariance of its slopes, in the order of its `options`.

        An option that a replicate lacks is put at its full-data slope there, which keeps the
        matrix a covariance. One that nobody chose has zeros.
        """
        slopes, matrices = self.replicates.slopes, []
        converged = ~np.isnan(slopes[:, 0, 0])
        for index, item in enumerate(self.fit.study.items):
            drawn = slopes[converged, index, : len(item.options)].astype(float)
            present = np.maximum((~np.isnan(drawn)).sum(axis=0), 2)
            off = np.nan_to_num(drawn - np.nansum(drawn, axis=0) / present) / np.sqrt(present - 1)
            matrices.append(off.T @ off * self.replicates.to_standard_error**2)
        return matrices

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
            "estimation": self.fit.estimation,
            "classes": 0 if study.classes is None else len(study.classes.unique().dropna()),
            "copied_rows": len(study) - 1 - int(copy_sets(study).max()),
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
    table = place_options(fitted)
    parts = [
        _rank_item(fitted, index, rows, replicates)
        for index, (_, rows) in enumerate(table.groupby("item", sort=False))
    ]
    options = pd.concat([rows for rows, _ in parts], ignore_index=True)
    options = options.astype(dict.fromkeys(["rank", "rank_low", "rank_high"], "Int64"))
    pairs = pd.concat([rows for _, rows in parts if len(rows)] or [parts[0][1]], ignore_index=True)
    return Ranking(options, pairs, fitted.study.settings.thresholds, fitted, replicates)


def place_options(fitted: Fit) -> pd.DataFrame:
    """The fit's table with each option's `status`, and its `rank`: 0 for the key, 1 for the best
    wrong answer.
    """
    study, options = fitted.study, fitted.table()
    rules = {
        "key": options["correct"] == 1,
        "not chosen": options["count"] == 0,
        "not ranked": [label in item.unranked for item in study.items for label in item.options],
        "too rare": options["count"] < study.settings.thresholds.min_choosers,
    }
    options["status"] = np.select(list(rules.values()), list(rules), "ranked")
    slopes = options["slope"].where(options["status"] == "ranked")
    ranks = slopes.groupby(options["item"]).rank(method="first", ascending=False)
    return options.assign(rank=ranks.mask(rules["key"], 0).astype("Int64"))


def _rank_item(
    fitted: Fit, index: int, options: pd.DataFrame, replicates: Replicates
) -> tuple[pd.DataFrame, pd.DataFrame]:
    item, thresholds = fitted.study.items[index], fitted.study.settings.thresholds
    options = options.reset_index(drop=True)
    drawn = replicates.slopes[:, index, : len(options)].astype(float)
    options["se"] = spread(drawn) * replicates.to_standard_error
    options.loc[options["status"].isin(["not chosen", "too rare"]), "se"] = np.nan
    ranked = options[options["status"] == "ranked"].sort_values("rank")
    labels = list(ranked["option"])
    pairs = compare_options(
        labels,
        ranked["slope"].to_numpy(),
        drawn[:, ranked.index],
        replicates.to_standard_error,
        thresholds,
    )
    pairs.insert(0, "item", item.name)

    ranges = {0: (0, 0)} | {
        row: rank_range(label, pairs, len(labels)) for row, label in ranked["option"].items()
    }
    options[["rank_low", "rank_high"]] = pd.DataFrame.from_dict(ranges, orient="index")

    # Among students at the average wrong answer, the odds of this option against the key rise so.
    options["gain_on_key"] = (
        options["slope"].where(options["status"] == "ranked") - options["slope"][0]
    )
    options["gain_se"] = spread(drawn - drawn[:, :1]) * replicates.to_standard_error
    options["gain_se"] = options["gain_se"].where(options["status"] == "ranked")

    unchosen = {"item": item.name, "correct": 0, "count": 0, "percent": 0.0, "status": "not chosen"}
    absent = [pd.DataFrame([{**unchosen, "option": label}]) for label in item.unchosen]
    return pd.concat([options.sort_values("rank", kind="stable"), *absent]), pairs


def slope_densities(ranking: Ranking) -> dict[str, dict[str, NDArray]]:
    """For each item's ranked options, [(slope, density), point] over the replicates."""
    study, densities = ranking.fit.study, {}
    for name, rows in ranking.ranked().groupby("item", sort=False):
        index = study.item_names.index(name)
        columns = {label: study.items[index].options.index(label) for label in rows["option"]}
        densities[name] = {
            label: density(ranking.replicates.slopes[:, index, code])
            for label, code in columns.items()
        }
    return densities
