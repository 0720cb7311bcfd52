"""Why an answer is blank: the student skipped the item, did not reach it, or was never given it."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.arrange import ResponseSets
from analysis.study.data import MISSING, Study
from analysis.study.given import not_given
from analysis.study.labels import listing
from analysis.study.options import Reading
from analysis.study.people import categories
from analysis.study.questions import Question
from analysis.study.settings import Settings
from analysis.study.table import Column, Mask

ANSWERED, SKIPPED, NOT_REACHED, NOT_GIVEN = range(4)
KINDS = "answered", "skipped", "not_reached", "not_given"
MANY_BLANKS = 0.2  # of the students
GIVEN_OR_NOT = {
    "Everyone was given the whole test": {"blanks": {"given": True}},
    "A blank is an item not given": {"blanks": {"given": False}},
}


def blank_kinds(study: Study) -> NDArray[np.int8]:
    """[set, item]: ANSWERED, SKIPPED, NOT_REACHED or NOT_GIVEN. An unscorable mark is a blank.

    Not reached are the blanks after a student's last answer, where there are two or more.
    """
    blank, stated = study.codes < 0, study.settings.blanks
    if stated.score == "wrong":  # cleaning has told them apart
        absent = study.codes == MISSING
    elif study.absent is None:
        absent = not_given(blank, study.waves, study.groups, study.classes, given=stated.given)
    else:
        absent = study.absent & blank
    trailing = np.logical_and.accumulate(blank[:, ::-1], axis=1)[:, ::-1] & ~absent
    kinds = blank.astype(np.int8)
    kinds[trailing & (trailing.sum(axis=1) >= 2)[:, None]] = NOT_REACHED
    kinds[absent] = NOT_GIVEN
    return kinds


def find_absent(
    sets: ResponseSets,
    items: Sequence[str],
    readings: Sequence[Reading],
    answered: Mask,
    waves: pd.Categorical | None,
    splits: Sequence[Column | None],
    settings: Settings,
) -> Mask:
    """[item, set]: the items not given. Their cells are empty, or hold the commonest blank code.

    Any other code, such as 9 among empty cells, says that the student had the item and skipped it.
    """
    written = Counter[str]()
    for reading in readings:
        cells = sets.answers[reading.item].take(~reading.given.filled)
        written.update({"": len(cells.codes) - cells.counts.total(), **cells.counts})
    gaps = {"", written.most_common(1)[0][0]}
    blank = np.array([sets.answers[item].among(gaps) for item in items]).T
    parts = [categories(column.take(answered)) for column in splits if column]
    sittings = None if waves is None else waves[answered]
    absent = np.zeros_like(blank)
    absent[answered] = not_given(blank[answered], sittings, *parts, given=settings.blanks.given)
    absent[~answered] = absent.any(axis=0)  # an empty row had only what everybody had
    lacking = (blank & ~absent)[answered].sum(axis=0) > MANY_BLANKS * answered.sum()
    if settings.blanks.given is None and (lacking.any() or absent.any(axis=0).mean() > 0.5):
        text = (
            f"Many students left {listing(compress(items, lacking))} blank, which counts against "
            "their marks. If they were not given these items, set blanks.given to false."
            if lacking.any()
            else "Students seem to have been given different items, so a blank counts against no "
            "one. If everyone was given the whole test, set blanks.given to true."
        )
        sets.table.doubts.append(Question(text, GIVEN_OR_NOT))
    return absent.T
