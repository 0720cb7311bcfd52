"""What can be found in an item, and the plain words for it, which every table and page shares."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analysis.ranking.order import quoted

REVISE, LOOK, KEEP, NOTE, UNJUDGED = "revise", "look at", "keep", "note", "cannot tell"
CHECK_KEY, DROP, REWRITE = "check the key", "consider dropping", "rewrite later"
# What to do with an item, the most pressing first, and what each of those means.
ACTIONS = {
    CHECK_KEY: "Another answer may be right. Settle that before you give out marks.",
    DROP: "As it stands, it may make the scores less accurate or less fair.",
    REWRITE: "It can stay in these scores, but read it again before the test is next given.",
    KEEP: "These answers show no fault in it.",
    UNJUDGED: "An item is judged against the rest of the test, and that measured next to nothing.",
}
WITHHELD = "Too few students are concerned for percentages to be shown."
WAVE_NAMES = {"pre": "the pretest", "post": "the post-test"}


class Words(NamedTuple):
    """Three plain statements for an item's author, each of whole sentences."""

    cause: str
    evidence: str
    advice: str


TOGETHER = (
    "It was answered rightly by {0} of those who got {partner} right, and by {1} of those who did "
    "not. With ability allowed for, the two still correlate at {value:.2f}."
)
# The most pressing first. The numbered fields are a reason's `percents`.
WORDS = {
    "doubtful_key": Words(
        "Could {options} be the right answer, and not {key}?",
        "{0} of the answers were {options}, and {1} were {key}. "
        "Of the strongest students, {2} chose {options} and {3} chose {key}.",
        "Work the question again. If {options} is right, change the key. If {key} is right, "
        "{options} is a tempting mistake, or the wording leads to it.",
    ),
    "beats_key": Words(
        "Could {options} be right too? It gains with ability faster than the key does.",
        "{0} of the strongest students chose {options}, against {1} of the weakest.",
        "If {options} can be defended, accept it too. If not, reword it so that it is clearly "
        "wrong.",
    ),
    "weak_key": Words(
        "It tells strong students from weak far less well than this test's other questions do.",
        "Of those who did best on the other questions {0} got it right, and of those who did worst "
        "{1}. "
        "The stronger students' commonest wrong answer is {options}.",
        "Ask a few good students to explain their wrong answers. A question may have two "
        "readings, or ask what was not taught.",
    ),
    "unfair": Words(
        "It is {harder} for {group} students than for {other} students with the same total score.",
        "{when}{0} of {group} students were right, against {1} of {other} students with the same "
        "scores. That is a reason to read it again, and no proof of bias.",
        "Look for a word, symbol or situation that one group knows better. If there is one, reword "
        "the question, and leave it out of these scores. If the groups were taught differently, "
        "the question may be fair.",
    ),
    "unfair_distractor": Words(
        "A wrong answer, {options}, attracts {group} students {more} than {other} students with "
        "the same total score.",
        "{when}{0} of the {group} students who were wrong chose {options}, against {1} of such "
        "{other} students with the same scores.",
        "Ask some {group} and some {other} students what they make of {options}. Reword it if the "
        "wording misleads one group; if one was taught it, tell their teachers.",
    ),
    "blanks": Words(
        "Many students skip it.",
        "{0} left it blank, against {1} for a typical question.",
        "Check that it is easy to find, to read and to answer on the page or screen.",
    ),
    "dependent": Words(
        "It may repeat {partner}, or one may give the other away.",
        TOGETHER,
        "Read the two together. If one leads to the other's answer, change or drop one of them.",
    ),
    "too_hard": Words(
        "It is too hard for these students, who do not clearly beat guessing.",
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
        TOGETHER,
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
    value: float  # the check's own statistic: such as a correlation, a delta or a percentage
    percents: tuple[float, ...] = ()  # those in the evidence; NaN where one may not be shown
    options: tuple[str, ...] = ()  # the wrong answers concerned
    other: str = ""  # the key, the other item, or the group that `group` is compared with
    group: str = ""  # the group that differs from the reference, which `value` is signed for
    wave: str = ""  # where that difference between the groups is largest
    rounded: bool = False  # whether the percents come from counts that were rounded for privacy

    @property
    def action(self) -> str:
        """Its entry in `ACTIONS`. A note asks for nothing, so its item is kept."""
        if self.code in ("doubtful_key", "beats_key"):
            return CHECK_KEY
        return {REVISE: DROP, LOOK: REWRITE, NOTE: KEEP}[self.verdict]

    def urgency(self) -> tuple[int, int, float]:
        size = self.value if self.code == "weak_key" else -abs(self.value)
        return list(ACTIONS).index(self.action), list(WORDS).index(self.code), size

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
            "harder": "harder" if self.value > 0 else "easier",
            "more": "more" if self.value > 0 else "less",
        }
        cause, evidence, advice = WORDS[self.code]
        withheld = [f"{{{place}}}" for place in np.flatnonzero(np.isnan(self.percents))]
        sentences = re.split(r"(?<=\.) ", evidence)
        evidence = " ".join(one for one in sentences if not any(w in one for w in withheld))
        evidence += " Those are rounded, for privacy." * (self.rounded and not withheld)
        percents = [f"{percent:.0f}%" for percent in self.percents]
        parts = cause, evidence or WITHHELD, advice
        return Words(*(part.format(*percents, **fields) for part in parts))


def wave_name(wave: str) -> str:
    """A wave as it reads after "at": "the pretest" for `pre`, and otherwise its name in quotes."""
    return WAVE_NAMES.get(wave.casefold(), f"“{wave}”")
