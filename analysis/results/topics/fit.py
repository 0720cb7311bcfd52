"""Model fit, reliability and dependence between items."""

from functools import partial

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.results.topics.topic import Topic, intervals


class FitTopic(Topic):
    def models(self) -> Table:
        """The Rasch model, the 2PL and the 3PL, compared."""
        columns = {
            "model": "Model",
            "parameters": ("Parameters", "d"),
            "log_likelihood": ("Log-likelihood", ",.1f"),
            "aic": ("AIC", ",.1f"),
            "bic": ("BIC", ",.1f"),
        }
        return self._table(self._found.fit_checks.models, columns)

    def item_parameters(self) -> Table:
        """Each item's discrimination and difficulty under the 2PL."""
        columns = {
            "item": "Item",
            "discrimination": ("Discrimination a", ".2f"),
            "slope_se": ("SE of a", ".2f"),
            "difficulty": ("Difficulty b", ".2f"),
            "difficulty_se": ("SE of b", ".2f"),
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
            "respondents": ("Students", ","),
            "mean_score": ("Mean score", ".1f"),
            "sd_score": ("SD", ".1f"),
            "shown": "Reliability" if found.marginal else "Alpha",
        }
        named = frame.replace({"group": {"": "all students"}}) if frame["group"].any() else frame
        return self._table(named, columns)

    def classical(self) -> Table:
        """The classical statistics of each item, as far as the test's design has them."""
        frame = self._found.reliability.items.query("group == ''")
        columns = {
            "item": "Item",
            "wave": "Wave",
            "share_correct": ("Share correct", ".2f"),
            "share_if_all": ("If given to all", ".2f"),
            "upper_lower": ("Strongest less weakest", ".2f"),
            "rest_correlation": ("Correlation with the other items", ".2f"),
            "alpha_without": ("Alpha without it", ".3f"),
        }
        return self._table(frame, {name: columns[name] for name in columns if name in frame})

    def key_fit(self, items: list[str] | None = None) -> Pictures:
        """The observed shares correct over the fitted curve, by default where they misfit."""
        names = items or self._found.fit_checks.misfits["keys"]
        pages = plots.canvas.pages(names, *plots.quality.KEY_FIT_GRID)
        draws = [partial(plots.key_fit, self._found.fit_checks, page) for page in pages]
        return self._pictures(
            "key-fit", "Observed shares correct over the fitted curve.", draws, items
        )

    def dependence(self) -> Pictures:
        """The eigenvalues, and the correlations between items that ability does not explain."""
        draw = partial(
            plots.dependence, self._found.fit_checks, self._found.dimensionality.eigenvalues
        )
        alt = "Eigenvalues against those of one ability, and a map of correlations between items."
        return self._pictures("dependence", alt, [draw])
