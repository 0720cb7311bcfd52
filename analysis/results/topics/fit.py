"""Model fit, reliability and dependence between items."""

from functools import partial

from analysis import plots
from analysis.display.table import Table
from analysis.results.topics.topic import Pages, Topic, figure, intervals


class FitTopic(Topic):
    def models(self) -> Table:
        """The Rasch model, the 2PL and the 3PL, compared."""
        columns = {
            "model": "Model",
            "parameters": "Parameters",
            "log_likelihood": ("Log-likelihood", ",.1f"),
            "aic": ("AIC", ",.1f"),
            "bic": ("BIC", ",.1f"),
        }
        return self._table(self._found.fit_checks.models, columns)

    def item_parameters(self) -> Table:
        """Each item's discrimination and difficulty under the 2PL."""
        columns = {
            "item": "Item",
            "discrimination": "Discrimination a",
            "slope_se": "SE of a",
            "difficulty": "Difficulty b",
            "difficulty_se": "SE of b",
        }
        return self._table(self._found.item_parameters, columns)

    def item_fit(self) -> Table:
        """The S-X² tests of each item's key and of its wrong answers."""
        checks = self._found.fit_checks
        columns = {
            "item": "Item",
            "statistic": ("Key: X²", ".1f"),
            "df": ("df", ".0f"),
            "p_adjusted": ("Key: p", "p"),
            "rmsd": ("Key: RMSD", ".3f"),
            "p_adjusted_wrong": ("Wrong answers: p", "p"),
            "rmsd_wrong": ("Wrong answers: RMSD", ".3f"),
        }
        return self._table(
            checks.key_fit.merge(checks.distractor_fit, on="item", suffixes=("", "_wrong")), columns
        )

    def alpha(self) -> Table:
        """The scores' mean, SD and reliability, in each wave and group."""
        found = self._found.reliability
        frame = found.alpha.assign(shown=intervals(found.alpha, "alpha", ".2f"))
        columns = {
            "wave": "Wave",
            "group": "Group",
            "respondents": "Students",
            "mean_score": ("Mean score", ".1f"),
            "sd_score": ("SD", ".1f"),
            "shown": "Reliability" if found.marginal else "Alpha",
        }
        named = frame.replace({"group": {"": "all students"}}) if frame["group"].any() else frame
        return self._table(named, columns)

    def classical(self) -> Table:
        """The classical statistics of each item, as far as the test's design has them."""
        columns = {
            "item": "Item",
            "wave": "Wave",
            "share_correct": "Share correct",
            "share_if_all": "If given to all",
            "upper_lower": "Strongest less weakest",
            "rest_correlation": "Correlation with the other items",
            "alpha_without": ("Alpha without it", ".3f"),
        }
        return self._table(self._found.reliability.items.query("group == ''"), columns)

    @figure("Observed shares correct over the fitted curve.")
    def key_fit(self, items: list[str] | None = None) -> Pages:
        """The observed shares correct over the fitted curve, by default where they misfit."""
        checks = self._found.fit_checks
        pages = plots.canvas.pages(items or checks.misfits["keys"], *plots.quality.KEY_FIT_GRID)
        return [partial(plots.key_fit, checks, page) for page in pages]

    @figure("Eigenvalues against those of one ability, and a map of correlations between items.")
    def dependence(self) -> Pages:
        """The eigenvalues, and the correlations between items that ability does not explain."""
        found = self._found
        return [partial(plots.dependence, found.fit_checks, found.dimensionality.eigenvalues)]
