"""The check for split refits, and the experiment with a dummy respondent."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.table import Table
from analysis.display.text import Text
from analysis.results.topics.topic import Pages, Topic, figure

SLOPES = "How one item's slopes spread, with a dummy respondent."


class AnomalyTopic(Topic):
    def largest_first(self) -> pd.DataFrame:
        """A row for each clump of fits with a dummy respondent."""
        return self._found.dummy.summary().sort_values("fits", kind="stable")[::-1]

    def finding(self) -> Text:
        """What the experiment with a dummy respondent shows."""
        largest, *others = self.largest_first().itertuples()
        if not others:
            return Text("Here that imaginary student does not bring such a jump about.")
        return Text(
            "Here that imaginary student is enough to cause such a jump. It shifts all the "
            f"estimates by about {abs(others[0].level - largest.level):.1f}. A ranking rests only "
            f"on the gaps between them, which change by {others[0].gap_change:.2f}."
        )

    def own_refits(self) -> Text:
        """Whether the refits behind this study's ranking fall into separate clumps."""
        screen = self._found.screen
        return Text(
            f"{screen.apart or 'None'} of its {len(screen.places):,} refits stand apart from the "
            f"rest. The widest empty stretch between them is {screen.widest_gap:.2f} standard "
            "deviations"
        )

    def dummy_clumps(self) -> Table:
        """The clumps of fits with a dummy respondent."""
        columns = {
            "clump": "Clump",
            "fits": "Fits",
            "ability": "Dummy's ability",
            "level": "Mean slope",
            "gap_change": "Change within items",
        }
        return self._table(self._found.dummy.summary().reset_index(), columns)

    @figure("Two histograms of where the refits lie, along two lines that would show a jump.")
    def replicate_screen(self) -> Pages:
        """Where the study's own refits lie."""
        return [partial(plots.replicate_screen, self._found.screen.places)]

    @figure(SLOPES)
    def dummy_slopes(self) -> Pages:
        """One item's slopes in all the fits with a dummy respondent: the paper's Fig. 4."""
        return self._slopes(self.largest_first().index)

    @figure(SLOPES)
    def smaller_clump(self) -> Pages:
        """The same in the smaller clump alone: the paper's Fig. 5."""
        return self._slopes(self.largest_first().index[:2][-1:])

    def _slopes(self, clumps: pd.Index) -> Pages:
        found = self._found
        profiles, dummy, item = found.profiles, found.dummy, str(found.examples.slopes)
        options = profiles.items[item].options
        slopes = dummy.slopes[:, list(profiles.items).index(item), : len(options)]
        ranked = pd.DataFrame(slopes, columns=options)[list(profiles.densities[item])]
        parts = [ranked[dummy.fits["clump"] == clump] for clump in clumps]
        return [partial(plots.dummy_slopes, profiles, item, parts, len(ranked))]

    @figure("The dummy's fitted ability, and the mean slope, against the start value of each fit.")
    def dummy_ability(self) -> Pages:
        """Where each fit with a dummy respondent ended, against where it started."""
        return [partial(plots.dummy_ability, self._found.dummy.fits)]
