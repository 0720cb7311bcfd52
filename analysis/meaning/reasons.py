"""The reasons for revising an item, and their plain words, which every table and page shares."""

from collections.abc import Callable
from typing import NamedTuple

from analysis.ranking.order import quoted

VERDICTS = REVISE, LOOK, _ = ("revise", "look at", "keep")

# The most pressing first.
WORDS = {
    "doubtful_key": "Check the key: stronger students choose {options}, not {key}.",
    "weak_key": "The key hardly tells strong students from weak (correlation {correlation}).",
    "beats_key": "As ability rises, {options} gain{s} on the key.",
    "unfair": "At equal total score, it is {harder} for group {group} than for {other}.",
    "unfair_distractor": (
        "At equal total score, group {drawn} chooses {options} more often than {spared} does."
    ),
    "dependent": "It goes with {other} more than ability explains.",
    "key_misfit": "The share who get it right is {value:.0f} points off the fitted curve.",
    "distractor_misfit": "Its wrong answers are {value:.0f} points off their fitted curves.",
    "blanks": "{value:.0f}% left it blank.",
    "not_reached": "{value:.0f}% left it blank, most of whom had stopped answering.",
    "unused_distractor": "{nobody} chooses {options}.",
}


class Reason(NamedTuple):
    """`value` is the check's own statistic: a correlation, a contrast, a delta or a percentage."""

    item: str
    code: str
    verdict: str
    value: float
    options: tuple[str, ...] = ()  # the wrong answers concerned
    other: str = ""  # the key, the other item, or the reference group
    group: str = ""

    @property
    def follows_from_key(self) -> bool:
        return self.code in ("beats_key", "key_misfit", "distractor_misfit", "unfair")

    def urgency(self) -> tuple[int, int, float]:
        size = self.value if self.code in ("weak_key", "unused_distractor") else -abs(self.value)
        return VERDICTS.index(self.verdict), list(WORDS).index(self.code), size

    def words(self, option: Callable[[str], str] = quoted, item: Callable[[str], str] = str) -> str:
        """A sentence, in which `option` and `item` say how those are shown."""
        *others, last = list(map(option, self.options)) or [""]
        joiner = " or " if self.code == "unused_distractor" else " and "
        drawn, spared = (self.group, self.other)[:: 1 if self.value > 0 else -1]
        return WORDS[self.code].format(
            options=", ".join(others) + joiner * bool(others) + last,
            s="" if others else "s",
            value=self.value,
            correlation=f"{self.value:z.2f}".replace("-", "−"),
            key=option(self.other),
            other=item(self.other) if self.code == "dependent" else f"“{self.other}”",
            group=f"“{self.group}”",
            harder="harder" if self.value < 0 else "easier",
            drawn=f"“{drawn}”",
            spared=f"“{spared}”",
            nobody="Hardly anybody" if self.value else "Nobody",
        )
