"""What can be found in an item, and the plain words for it, which every table and page shares."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analysis.ranking.order import quoted

REVISE, LOOK, KEEP, NOTE = "revise", "look at", "keep", "note"
WITHHELD = "Too few students are concerned for percentages to be shown."
WAVE_NAMES = {"pre": "the pretest", "post": "the post-test"}


class Words(NamedTuple):
    """Three plain statements for an item's author, each of whole sentences."""

    cause: str
    evidence: str
    advice: str


# The most pressing first. The numbered fields are a reason's `percents`.
WORDS = {
    "doubtful_key": Words(
        "The key may be wrong: stronger students choose {options}, not {key}.",
        "Of the strongest students, {0} chose {options} and {1} chose {key}.",
        "Work the question again. If {options} is right, change the key. If the key is right, "
        "look for wording that leads good students to {options}.",
    ),
    "weak_key": Words(
        "Strong students do little or no better on it than weak ones.",
        "About {0} of those who do best on the other questions get it right, and about {1} of "
        "those who do worst.",
        "Check that it can be read in only one way, and that it asks about what was taught. Ask "
        "a few good students to explain their answers, then reword or replace it.",
    ),
    "beats_key": Words(
        "A wrong answer, {options}, attracts strong students.",
        "{0} of the strongest students chose {options}, against {1} of the weakest.",
        "Check whether {options} can be defended. If it can, accept it too, or reword it so that "
        "it is clearly wrong.",
    ),
    "unfair": Words(
        "It is harder for {group} students than for {other} students with the same total score.",
        "{when}{0} of all {group} students were right, against {1} of all {other} students.",
        "Look for a word, symbol or situation in it that {group} students know less well, and "
        "reword that. If there is none, ask their teachers whether they had met this topic. If "
        "neither explains it, leave the question out whenever you compare the groups.",
    ),
    "unfair_distractor": Words(
        "A wrong answer, {options}, attracts {group} students more than {other} students with the "
        "same total score.",
        "{when}{0} of all {group} students chose {options}, against {1} of all {other} students.",
        "Ask some {group} students why {options} seems right. Reword it if the wording misleads "
        "them; if they were taught it, tell their teachers.",
    ),
    "blanks": Words(
        "Many students skip it.",
        "{0} left it blank, against {1} for a typical question.",
        "Check that it is easy to find, to read and to answer on the page or screen.",
    ),
    "dependent": Words(
        "It may repeat {partner}, or one may give the other away.",
        "{0} got both right or both wrong; for unrelated questions that would be about {1}.",
        "Read the two together. If one leads to the other's answer, change or drop one of them.",
    ),
    "too_hard": Words(
        "It is too hard for these students, who do no better than guessing.",
        "{0} were right, and a blind guess would give {1}.",
        "That is no fault of the question. Keep it for stronger students, or for after teaching.",
    ),
    "not_reached": Words(
        "Many students stop before they reach it.",
        "{0} left it blank, against {1} for a typical question.",
        "Allow more time, or shorten the test.",
    ),
    "shared_stem": Words(
        "It goes together with {partner}, as questions on one passage or topic do.",
        "{0} got both right or both wrong; for unrelated questions that would be about {1}.",
        "Nothing needs changing. Together they tell less than separate questions would.",
    ),
    "unused_distractor": Words(
        "Hardly anybody chooses {options}.",
        "Fewer than 1% of students did.",
        "When you next edit it, put a mistake that students do make in that place.",
    ),
    "key_misfit": Words(
        "The curve for its right answer is only a rough guide.",
        "The percentage of students who were right is about {value:.0f} points off the curve.",
        "Nothing needs changing. Trust the percentages more than the curve.",
    ),
    "distractor_misfit": Words(
        "The curves for its wrong answers are only a rough guide.",
        "The percentages who chose them are about {value:.0f} points off the curves.",
        "Nothing needs changing. Trust the percentages more than the curves.",
    ),
}


class Reason(NamedTuple):
    """One finding about an item. Its `verdict` is "revise", "look at", or "note" for a remark."""

    item: str
    code: str
    verdict: str
    value: float  # the check's own statistic: a correlation, a contrast, a delta or a percentage
    percents: tuple[float, ...] = ()  # those in the evidence; NaN where one may not be shown
    options: tuple[str, ...] = ()  # the wrong answers concerned
    other: str = ""  # the key, the other item, or the group that `group` is compared with
    group: str = ""  # the group that finds it harder, or is drawn to the wrong answer
    wave: str = ""  # where that difference between the groups is largest

    def urgency(self) -> tuple[int, int, float]:
        size = self.value if self.code == "weak_key" else -abs(self.value)
        return [REVISE, LOOK, NOTE].index(self.verdict), list(WORDS).index(self.code), size

    def words(
        self, option: Callable[[str], str] = quoted, item: Callable[[str], str] = str
    ) -> Words:
        """The cause, the evidence and what to try. `option` and `item` say how those are shown."""
        *others, last = list(map(option, self.options)) or [""]
        fields = {
            "options": ", ".join(others) + " or " * bool(others) + last,
            "value": self.value,
            "key": option(self.other),
            "partner": item(self.other),
            "other": f"“{self.other}”",
            "group": f"“{self.group}”",
            "when": f"At {wave_name(self.wave)}, " * bool(self.wave),
        }
        percents = [f"{percent:.0f}%" for percent in self.percents]
        words = Words(*(part.format(*percents, **fields) for part in WORDS[self.code]))
        return words._replace(evidence=WITHHELD) if np.isnan(self.percents).any() else words


def wave_name(wave: str) -> str:
    """A wave as it reads after "at": "the pretest" for `pre`, and otherwise its name in quotes."""
    return WAVE_NAMES.get(wave.casefold(), f"“{wave}”")
