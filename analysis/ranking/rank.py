"""From a study to the ranking of its wrong answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.profiles import Profiles
from analysis.errors import InputError
from analysis.models import Fit, fit
from analysis.ranking.contrasts import compare_options, paper_symbol, spread, with_verdicts
from analysis.ranking.order import Order
from analysis.ranking.profiles import profiles_of
from analysis.ranking.resample import Replicates, Running, resample
from analysis.ranking.robust import with_robustness
from analysis.study.data import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax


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
        matrices = []
        for index, item in enumerate(self.fit.study.items):
            drawn = self.replicates.slopes[:, index, : len(item.options)].astype(float)
            present = np.ma.masked_invalid(drawn)
            off = (present.anom(axis=0) / np.sqrt(present.count(axis=0).clip(2) - 1)).filled(0.0)
            matrices.append(off.T @ off * self.replicates.to_standard_error**2)
        return matrices

    @cached_property
    def profiles(self) -> Profiles:
        """Each item's curves and resampled slopes, from which `analysis.plots` draws."""
        return profiles_of(self.fit, self.options, self.replicates.slopes)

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
            "copied_rows": self.fit.adjustments.copied_rows,
            "random_share": self.fit.adjustments.random_share,
            "weight": round(float(self.fit.problem.weights.sum()), 1),
            "sittings": int(self.fit.adjustments.sittings.max()) + 1,
            **(self.fit.second[0].summary() if self.fit.second else {}),
            "nodes": self.fit.nodes,
            "penalty": self.fit.penalty,
            "seed": study.settings.resampling.seed,
            "synthetic": study.settings.synthetic,
            "data_sha256": study.digest(),
        }

    def plot(self, items: str | Sequence[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """Each option's chance against ability, for one item, several or all."""
        from analysis import plots

        return plots.option_curves(self, items, ax=ax)

    def plot_overview(self, items: Sequence[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """The whole test's slopes, with their uncertainty."""
        from analysis import plots

        return plots.overview(self, items, ax=ax)

    def plot_keys(self, items: str | Sequence[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """The chance of the right answer against ability."""
        from analysis import plots

        return plots.key_curves(self, items, ax=ax)

    def plot_slopes(self, item: str, *, ax: "Ax" = None) -> "Figure":
        """How one item's slopes spread over the refits."""
        from analysis import plots

        return plots.slope_densities(self, item, ax=ax)

    def __repr__(self) -> str:
        return self.table().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)


def rank(
    study: Study | str | Path,
    *,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Ranking:
    """Fit the nested logit, resample it, and compare every item's distractors.

    A wrong answer's slope is its rise in log odds, against the other wrong answers, for one SD of
    ability. A pair is `better` where its gap is above zero by a 95% interval that holds for all
    of the item's pairs at once, and `robust` where that does not depend on how rows are weighted or
    on fitting in two stages. A blank says nothing of which wrong answer a student prefers. The
    study's settings decide the numbers; the other arguments only how they are reached.

    Args:
        study: From `load_study` or `simulate`, or the path of a study file.
        jobs: Cores to use; all by default.
        cache: Whether to read and keep the refits on disk.
        progress: Whether to show a progress bar.
        scheduler: The address of a Dask scheduler whose workers do the refits.

    >>> from analysis import simulate
    >>> ranking = rank(simulate(500, 10, resampling={"replicates": 200}), progress=False)
    >>> ranking.table()["item"].tolist()[:3], "better" in set(ranking.pairs["verdict"])
    (['Q1', 'Q2', 'Q3'], True)
    """
    return rank_fit(fit(study), Running(jobs, cache, progress, scheduler))


def rank_fit(fitted: Fit, running: Running, check: bool = True) -> Ranking:
    """Without the `check`, which takes two more fits, the pairs lack `robust` and its gaps."""
    replicates = resample(fitted, running=running)
    if replicates.failed > len(replicates) / 2:
        raise InputError(
            f"{replicates.failed} of {len(replicates)} refits did not converge, so nothing can be "
            "ranked. Use the default penalty and grid."
        )
    options, thresholds = place_options(fitted), fitted.study.settings.thresholds
    to_error, ranked = replicates.to_standard_error, options["status"] == "ranked"
    converged = replicates.slopes[replicates.converged]
    slopes, labels = options["slope"].to_numpy(), options["option"].to_numpy(object)
    errors, found = [], {}
    for index, (name, rows) in enumerate(options.groupby("item", sort=False)):
        drawn = converged[:, index, : len(rows)].astype(float)
        errors.append([spread(drawn), spread(drawn - drawn[:, :1])])
        best_first = rows["rank"].dropna().sort_values().index[1:]  # the key has rank 0
        own = labels[best_first], slopes[best_first], drawn[:, best_first - rows.index[0]]
        found[name] = pd.DataFrame(compare_options(*own, to_error, thresholds))
    pairs = pd.concat(found, names=["item"]).reset_index(0).reset_index(drop=True)
    pairs["paper"] = [paper_symbol(g, thresholds) for g in pairs["g"]]
    pairs = with_verdicts(pairs, thresholds.margin)
    if check:
        pairs = with_robustness(fitted, pairs)

    se, gain_se = np.hstack(errors) * to_error
    options["se"] = np.where(options["status"].isin(["not chosen", "too rare"]), np.nan, se)
    options = options.join(rank_ranges(options, pairs))
    # Among students at the average wrong answer, the odds of this option against the key rise so.
    key_slopes = options.groupby("item")["slope"].transform("first")
    options["gain_on_key"] = (options["slope"] - key_slopes).where(ranked)
    options["gain_se"] = np.where(ranked, gain_se, np.nan)
    return Ranking(_in_order(options, fitted.study), pairs, thresholds, fitted, replicates)


def place_options(fitted: Fit) -> pd.DataFrame:
    """The fit's table with each option's `status`, and its `rank`: 0 for the key, 1 for the best
    wrong answer.
    """
    study, options = fitted.study, fitted.table()
    rules = {
        "key": options["correct"] == 1,
        "not chosen": options["count"] == 0,
        "not ranked": [label in item.unranked for item in study.items for label in item.options],
        "too rare": fitted.choosers[fitted.listed].round() < study.settings.thresholds.min_choosers,
    }
    options["status"] = np.select(list(rules.values()), list(rules), "ranked")
    slopes = options["slope"].where(options["status"] == "ranked")
    ranks = slopes.groupby(options["item"]).rank(method="first", ascending=False)
    return options.assign(rank=ranks.mask(rules["key"], 0).astype("Int64"))


def rank_ranges(options: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The best and the worst rank that the supported comparisons leave open."""
    better = pairs[pairs["verdict"] == "better"]
    every = pd.MultiIndex.from_frame(options[["item", "option"]])
    above, below = (
        better.groupby(["item", side]).size().reindex(every, fill_value=0).to_numpy()
        for side in ("lower", "higher")
    )
    last = options.groupby("item")["rank"].transform("max")
    ranges = pd.DataFrame({"rank_low": 1 + above, "rank_high": last - below}).astype("Int64")
    return ranges.where(options["status"] == "ranked").mask(options["status"] == "key", 0)


def _in_order(options: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Item by item and best first, ending with the declared options that nobody chose."""
    nobody = {"correct": 0, "count": 0, "percent": 0.0, "status": "not chosen"}
    absent = [
        {"item": item.name, "option": o, **nobody} for item in study.items for o in item.unchosen
    ]
    options = pd.concat([options, pd.DataFrame(absent)]) if absent else options
    place = pd.Index(study.item_names).get_indexer(options["item"])
    ordered = options.assign(place=place).sort_values(["place", "rank"], kind="stable")
    return ordered.drop(columns="place").reset_index(drop=True)
