"""Each item's verdict, in words that have the test's own wording."""

from functools import partial

from analysis.meaning.reasons import Reason, Words
from analysis.results.topics.topic import Topic


class ReviseTopic(Topic):
    def words(self, reason: Reason) -> Words:
        """Its cause, evidence and advice, with the start of each option's wording."""
        names = self._found.names
        return reason.words(partial(names.option, reason.item, most=40), names.item)

    def lists(self) -> dict[str, list[str]]:
        """The items that need work, under each action, the most pressing first."""
        needy = self._found.revision.items.query("reasons != ''")
        return needy.groupby("action", sort=False)["item"].agg(list).to_dict()

    def by_advice(self, names: list[str]) -> dict[str, dict[str, Words]]:
        """These items' main reasons, under the advice that they share."""
        shared: dict = {}
        for name in names:
            words = self.words(self._found.revision.of(name)[0])
            shared.setdefault(words.advice, {})[name] = words
        return shared
