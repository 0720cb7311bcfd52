"""The comparison with a published ranking."""

from functools import partial

from analysis import plots
from analysis.ranking.published import Agreement
from analysis.results.topics.topic import Pages, Topic, figure, required


class PublishedTopic(Topic):
    @property
    def _agreement(self) -> Agreement:
        return required(self._found.published, "a `published` table")

    def filled(self) -> int:
        """How many options the published table lacks a value for, which a stand-in made up."""
        return int(self._agreement.options["filled"].sum())

    @figure("This report's slopes and percentages against the published ones.")
    def published_slopes(self) -> Pages:
        """This study's slopes and percentages against the published ones."""
        return [partial(plots.published_slopes, self._agreement.options.query("not filled"))]
