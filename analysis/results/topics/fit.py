"""Model fit, reliability and dependence between items."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.core.inference import ALPHA
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.plots import canvas
from analysis.plots.quality import KEY_FIT_GRID
from analysis.results.topics.topic import Topic

MOST_PAIRS = 15
PLACE: dict = {"wave": "Wave", "group": "Group"}


def _everyone(frame: pd.DataFrame) -> pd.DataFrame:
    """Where there are groups, name the rows that are for all of them."""
    return frame.replace({"group": {"": "all students"}}) if (frame["group"] != "").any() else frame


class FitTopic(Topic):
    def significant(self, p_values: pd.Series) -> int:
        return int((p_values < ALPHA).sum())

    def preferred(self) -> list[str]:
        """The best model by AIC, and by BIC."""
        return list(self._found.fit_checks.models.set_index("model")[["aic", "bic"]].idxmin())

    def models(self) -> Table:
        columns: dict = {
            "model": "Model",
            "parameters": ("Parameters", "d"),
            "log_likelihood": ("Log-likelihood", ",.1f"),
        }
        return self._table(
            self._found.fit_checks.models,
            columns | {"aic": ("AIC", ",.1f"), "bic": ("BIC", ",.1f")},
        )

    def item_parameters(self) -> Table:
        columns: dict = {
            "item": "Item",
            "discrimination": ("Discrimination a", ".2f"),
            "slope_se": ("SE of a", ".2f"),
            "difficulty": ("Difficulty b", ".2f"),
            "difficulty_se": ("SE of b", ".2f"),
            "guessing": ("3PL guess", ".2f"),
        }
        return self._table(
            self._found.item_parameters.merge(
                self._found.fit_checks.parameters[["item", "guessing"]]
            ),
            columns,
        )

    def item_fit(self) -> Table:
        fit = self._found.fit_checks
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
        return self._table(frame, columns)

    def grouped_fit(self) -> Table:
        columns: dict = {
            "item": "Item",
            "group": "Group",
            "chi2": ("χ²", ".1f"),
            "df": ("df", ".0f"),
            "p": ("p", "p"),
            "v": ("V", ".3f"),
        }
        return self._table(_everyone(self._found.fit_checks.grouped.dropna(subset="chi2")), columns)

    def alpha(self) -> Table:
        items = self._found.reliability.items.merge(
            self._found.reliability.alpha, on=["wave", "group"]
        )
        raising = (
            items[items["alpha_without"] > items["alpha"]]
            .groupby(["wave", "group"])["item"]
            .agg(self._found.names.items)
        )
        frame = self._found.reliability.alpha.join(
            raising.rename("raised_by"), on=["wave", "group"]
        ).fillna({"raised_by": "none"})
        columns: dict = {
            "respondents": ("Students", ","),
            "alpha": ("Alpha", ".2f"),
            "low": ("From", ".2f"),
            "high": ("To", ".2f"),
        }
        return self._table(_everyone(frame), PLACE | columns | {"raised_by": "Higher without item"})

    def classical(self) -> Table:
        columns: dict = {
            "item": "Item",
            "wave": "Wave",
            "difficulty": ("Share correct", ".2f"),
            "discrimination": ("Discrimination", ".2f"),
            "rest_correlation": ("Correlation with rest", ".2f"),
            "alpha_without": ("Alpha without it", ".3f"),
        }
        return self._table(self._found.reliability.items.query("group == ''"), columns)

    def negative_pairs(self) -> Table:
        columns: dict = {
            "first": "Item",
            "second": "With item",
            "phi": ("Phi", ".2f"),
            "tetrachoric": ("Tetrachoric", ".2f"),
            "p": ("p", "p"),
            "p_adjusted": ("Adjusted p", "p"),
        }
        frame = self._found.reliability.negative_pairs.nsmallest(MOST_PAIRS, "p")
        linked = frame[["first", "second"]].map(self._found.names.item)
        return self._table(_everyone(frame.assign(**linked)), PLACE | columns)

    def key_fit(self) -> Pictures:
        alt = "Observed shares correct over the fitted curve."
        return self._pictures(
            "key-fit",
            alt,
            [
                partial(plots.key_fit, self._found.fit_checks, page)
                for page in canvas.pages([item.name for item in self._found.items], *KEY_FIT_GRID)
            ],
        )

    def dependence(self) -> Pictures:
        alt = "Eigenvalues against those expected from one ability, and a map of residual correlations."
        return self._pictures(
            "dependence",
            alt,
            [partial(plots.dependence, self._found.fit_checks, self._found.dimensionality)],
        )
