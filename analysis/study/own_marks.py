"""Comparing our marks with those that the file holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.study.key import EVERYONE, UNSCORED
from analysis.study.labels import listing
from analysis.study.options import Reading
from analysis.study.questions import Question
from analysis.study.settings import Settings
from analysis.study.slots import match_pattern
from analysis.study.table import Table
from analysis.study.vocabulary import is_total

ROWS_TO_COMPARE = 500
FEWEST_ROWS = 10
ROUNDING = 0.03  # variance, in squared marks, that a rounded percentage may add
MOST_CHANGES = 10


def compare_marks(table: Table, readings: Sequence[Reading], settings: Settings) -> None:
    """Where the file's marks are not ours on some scale, look for the keys that explain it.

    Each step changes the one key that brings the two closest. An item may also lose its key.
    """
    rows = np.arange(0, len(table), 1 + len(table) // ROWS_TO_COMPARE)
    marks = [slot.column for slot in match_pattern(table, settings.columns.score)]
    totals = [c for c in table.headed(is_total) if c.header not in settings.roles][:1]
    if len(rows) < FEWEST_ROWS or not (marks or totals):
        return
    points = np.array([column.points[rows] for column in marks or totals])
    theirs = (points > 0 if marks else points).sum(axis=0)
    answers = {reading.item: reading.chosen.take(rows) for reading in readings}
    if not theirs.std():
        return
    right = {reading.item: answers[reading.item].among(reading.keys) for reading in readings}
    ours: Any = sum(right.values())
    changes: dict[str, list[str]] = {}
    total, most = ours, min(MOST_CHANGES, len(right) / 3)
    while _unexplained(total, theirs) >= ROUNDING and len(changes) < most:
        trials = {
            (item, option): total - right[item] + column.holds(option)
            for item, column in answers.items()
            if item not in changes
            for option in [UNSCORED, *column.counts]
        }
        item, option = min(trials, key=lambda change: _unexplained(trials[change], theirs))
        total, changes[item] = trials[item, option], [option]
    if _unexplained(total, theirs) >= ROUNDING:
        # A mark that is less like ours than this measures something else.
        if _unexplained(ours, theirs) < ours.var() / 4:
            table.notes.append(
                "The file's own marks differ from ours, and no change of a few keys explains it. "
                "It may weight the items, give part marks or count other questions."
            )
    elif changes.keys() - settings.rescore.keys():
        choices = {
            "Mark them as the file does": changes,
            "Keep our key": {r.item: list(r.keys) for r in readings if r.item in changes},
        }
        # Totals cannot show whether such an item gave everyone a mark or no one, so offer both.
        if credited := {item: [EVERYONE] for item in changes if changes[item] == [UNSCORED]}:
            choices["Mark them as the file does, with credit for everyone"] = changes | credited
        table.doubts.append(
            Question(
                "The file's own marks differ from ours. They would agree if "
                f"{listing(changes, MOST_CHANGES)} had another key, or counted the same for "
                "everyone. Check the key, and correct it under rescore.",
                {label: {"rescore": keys} for label, keys in choices.items()},
            )
        )


def _unexplained(ours: NDArray, theirs: NDArray) -> float:
    """The variance of our marks that no rescaling of theirs accounts for."""
    (own, shared), (_, other) = np.cov(ours, theirs)
    return own - shared**2 / other
