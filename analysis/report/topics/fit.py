"""Model fit, reliability and dependence between items."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis import plots, quality
from analysis.core.inference import ALPHA
from analysis.plots import canvas
from analysis.plots.quality import KEY_FIT_GRID
from analysis.quality import dependence as residuals
from analysis.quality.summary import ModelFit, Reliability
from analysis.report.figure import Plot, paged
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table

MOST_PAIRS = 15
PLACE: dict = {"wave": "Wave", "group": "Group"}


@finding
def fit_checks(work: Work) -> ModelFit:
    return quality.model_fit(work.nested, work.two_pl)


@finding
def two_pl(work: Work) -> pd.DataFrame:
    return work.two_pl.table(se=True)


@finding
def dimensionality(work: Work) -> residuals.Dimensionality:
    return residuals.dimensionality(work.nested)


@finding
def reliability(work: Work) -> Reliability:
    return quality.reliability(work.study)


def significant(found: Findings, p_values: pd.Series) -> int:
    return int((p_values < ALPHA).sum())


def preferred(found: Findings) -> list[str]:
    """The best model by AIC, and by BIC."""
    return list(found.fit_checks.models.set_index("model")[["aic", "bic"]].idxmin())


def models(found: Findings) -> Table:
    columns: dict = {
        "model": "Model",
        "parameters": ("Parameters", "d"),
        "log_likelihood": ("Log-likelihood", ",.1f"),
    }
    return Table(
        found.fit_checks.models, columns | {"aic": ("AIC", ",.1f"), "bic": ("BIC", ",.1f")}
    )


def item_parameters(found: Findings) -> Table:
    columns: dict = {
        "item": "Item",
        "discrimination": ("Discrimination a", ".2f"),
        "slope_se": ("SE of a", ".2f"),
        "difficulty": ("Difficulty b", ".2f"),
        "difficulty_se": ("SE of b", ".2f"),
        "guessing": ("3PL guess", ".2f"),
    }
    return Table(found.two_pl.merge(found.fit_checks.parameters[["item", "guessing"]]), columns)


def item_fit(found: Findings) -> Table:
    fit = found.fit_checks
    frame = fit.key_fit.merge(fit.distractor_fit, on="item", suffixes=("", "_wrong"))
    flags = {
        (True, True): "both",
        (True, False): "key",
        (False, True): "wrong answers",
        (False, False): "",
    }
    frame["misfit"] = [
        flags[pair] for pair in zip(frame["flagged"], frame["flagged_wrong"], strict=True)
    ]
    columns: dict = {
        "item": "Item",
        "misfit": "Misfit",
        "statistic": ("S-X²", ".1f"),
        "df": ("df", ".0f"),
        "p_adjusted": ("Key: p", "p"),
        "rmsd": ("Key: RMSD", ".3f"),
        "p_adjusted_wrong": ("Wrong answers: p", "p"),
        "rmsd_wrong": ("Wrong answers: RMSD", ".3f"),
    }
    if not frame["misfit"].any():
        del columns["misfit"]
    return Table(frame, columns)


def grouped_fit(found: Findings) -> Table:
    columns: dict = {
        "item": "Item",
        "group": "Group",
        "chi2": ("χ²", ".1f"),
        "df": ("df", ".0f"),
        "p": ("p", "p"),
        "v": ("V", ".3f"),
    }
    return Table(_everyone(found.fit_checks.grouped.dropna(subset="chi2")), columns)


def _everyone(frame: pd.DataFrame) -> pd.DataFrame:
    """Where there are groups, name the rows that are for all of them."""
    return frame.replace({"group": {"": "all students"}}) if (frame["group"] != "").any() else frame


def alpha(found: Findings) -> Table:
    items = found.reliability.items.merge(found.reliability.alpha, on=["wave", "group"])
    raising = (
        items[items["alpha_without"] > items["alpha"]]
        .groupby(["wave", "group"])["item"]
        .agg(found.names.items)
    )
    frame = found.reliability.alpha.join(raising.rename("raised_by"), on=["wave", "group"]).fillna(
        {"raised_by": "none"}
    )
    columns: dict = {
        "respondents": ("Students", ","),
        "alpha": ("Alpha", ".2f"),
        "low": ("From", ".2f"),
        "high": ("To", ".2f"),
    }
    return Table(_everyone(frame), PLACE | columns | {"raised_by": "Higher without item"})


def classical(found: Findings) -> Table:
    columns: dict = {
        "item": "Item",
        "wave": "Wave",
        "difficulty": ("Share correct", ".2f"),
        "discrimination": ("Discrimination", ".2f"),
        "rest_correlation": ("Correlation with rest", ".2f"),
        "alpha_without": ("Alpha without it", ".3f"),
    }
    return Table(found.reliability.items.query("group == ''"), columns)


def negative_pairs(found: Findings) -> Table:
    columns: dict = {
        "first": "Item",
        "second": "With item",
        "phi": ("Phi", ".2f"),
        "tetrachoric": ("Tetrachoric", ".2f"),
        "p": ("p", "p"),
        "p_adjusted": ("Adjusted p", "p"),
    }
    frame = found.reliability.negative_pairs.nsmallest(MOST_PAIRS, "p")
    linked = frame[["first", "second"]].map(found.names.item)
    return Table(_everyone(frame.assign(**linked)), PLACE | columns)


def key_fit(found: Findings) -> Iterator[Plot]:
    pages = canvas.pages([item.name for item in found.items], *KEY_FIT_GRID)
    return paged(partial(plots.key_fit, found.fit_checks), pages)


def dependence(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(plots.dependence, found.fit_checks, found.dimensionality))
