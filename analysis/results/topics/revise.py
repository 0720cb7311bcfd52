"""Each item's verdict, in words that have the test's own wording."""

from functools import partial

from analysis.meaning.reasons import ACTIONS, NOTE, Reason, Words
from analysis.results.topics.topic import Topic


class ReviseTopic(Topic):
    def words(self, reason: Reason, wording: int = 40) -> Words:
        """Its cause, evidence and advice, with so many characters of each option's wording."""
        names = self._found.names
        return reason.words(partial(names.option, reason.item, most=wording), names.item)

    def pressing(self) -> list[Reason]:
        """The main reason of each item that needs work, the most pressing first."""
        first: dict[str, Reason] = {}
        for reason in self._found.revision.found:
            if reason.verdict != NOTE:
                first.setdefault(reason.item, reason)
        return list(first.values())

    def lists(self) -> list[tuple[str, str, list[str]]]:
        """Each action that some item needs, what it means, and those items."""
        actions = self._found.revision.items.groupby("action")["item"].agg(list)
        needed = {reason.action for reason in self.pressing()}
        return [(one, meaning, actions[one]) for one, meaning in ACTIONS.items() if one in needed]

    def by_advice(self, action: str) -> dict[str, list[tuple[str, Words]]]:
        """The items that need this action and their main reasons, under the advice they share."""
        shared: dict[str, list[tuple[str, Words]]] = {}
        for reason in self.pressing():
            if reason.action == action:
                words = self.words(reason)
                shared.setdefault(words.advice, []).append((reason.item, words))
        return shared
