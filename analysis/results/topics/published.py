"""The comparison with a published ranking."""

from functools import partial

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.ranking.published import Agreement
from analysis.results.topics.topic import Topic, required


class PublishedTopic(Topic):
    @property
    def _agreement(self) -> Agreement:
        return required(self._found.published, "a `published` table")

    def filled(self) -> int:
        """How many options the published table lacks a value for, which a stand-in made up."""
        return int(self._agreement.options["filled"].sum())

    def published_slopes(self) -> Pictures:
        """This study's slopes and percentages against the published ones."""
        alt = "This report's slopes and percentages against the published ones."
        draw = partial(plots.published_slopes, self._agreement.options.query("not filled"))
        return self._pictures("published-slopes", alt, [draw])
