"""Why an answer is blank.

A file does not say whether an item was put before a student, so that is read from how the blanks
lie: a form leaves the same gap in many rows, and a student's own skipping does not.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.data import MISSING, Study

ANSWERED, SKIPPED, NOT_REACHED, NOT_GIVEN = range(4)
KINDS = "answered", "skipped", "not_reached", "not_given"
FEWEST_ALIKE = 5  # response sets, before what they all leave blank says anything
FEWEST_IN_CLASS = 10  # fewer students may all skip one item by chance
FORM_SHARE = 0.03  # of a wave
FORM_PEAK = 3  # both a ratio and a number of standard errors
BANK_SHARE = 0.25
MOST_FORMS = 100


def not_given(
    blank: NDArray[np.bool_], waves: pd.Categorical | None, *parts: pd.Categorical | None
) -> NDArray[np.bool_]:
    """Which blanks [set, item] are of items never put to the student. Within each wave, those of

    1. an item that nobody answered, or nobody in one of the `parts` (a group, a class) of ten;
    2. a form: two or more items that 3% of the wave all left blank, where that exact gap is over
       three times as common as any gap one item longer or shorter. Running out of time leaves
       gaps of every length, so it makes no such peak;
    3. a draw from a bank: nobody answered over nine tenths of the items, and a quarter answered
       the greatest number. Whoever answered fewer is taken to have skipped the difference.
    """
    absent = np.zeros(blank.shape, bool)
    for sets in _members(waves, len(blank)):
        if len(sets) < FEWEST_ALIKE:
            continue
        gaps = blank[sets]
        found = np.tile(gaps.all(axis=0), (len(sets), 1))
        for part in parts:
            for members in _members(None if part is None else part[sets], len(sets)):
                found[members] |= gaps[members].all(axis=0) & (len(members) >= FEWEST_IN_CLASS)
        used = ~gaps.all(axis=0)
        found[:, used] |= _by_design(gaps[:, used])
        absent[sets] = found
    return absent


def _members(labels: pd.Categorical | None, sets: int) -> list[NDArray]:
    if labels is None:
        return [np.arange(sets)]
    return list(pd.Series(labels).groupby(labels, observed=True).indices.values())


def _by_design(blank: NDArray[np.bool_]) -> NDArray[np.bool_]:
    absent, items = np.zeros(blank.shape, bool), blank.shape[1]
    if not blank.any():
        return absent
    for form in sorted(_forms(blank), key=np.sum):  # a student gets the largest gap that fits
        absent[blank[:, form].all(axis=1)] = form
    lacking = blank.sum(axis=1)
    fewest = lacking.min()
    if fewest >= items / 10 and (lacking == fewest).sum() >= max(
        FEWEST_ALIKE, BANK_SHARE * len(blank)
    ):
        rest = ~absent.any(axis=1)
        absent[rest] = blank[rest] & (blank[rest].cumsum(axis=1, dtype=np.int16) <= fewest)
    return absent


def _forms(blank: NDArray[np.bool_]) -> Iterator[NDArray[np.bool_]]:
    packed = np.ascontiguousarray(np.packbits(blank[blank.any(axis=1)], axis=1))
    distinct, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_counts=True)
    gaps = distinct.view(np.uint8).reshape(len(counts), -1)
    for index in np.argsort(-counts, kind="stable")[:MOST_FORMS]:
        gap, count = gaps[index], counts[index]
        if count < FORM_PEAK**2:
            return
        rival = counts[np.bitwise_count(gaps ^ gap).sum(axis=1) == 1].max(initial=0)
        holding = counts[((gaps & gap) == gap).all(axis=1)].sum()
        if (
            np.bitwise_count(gap).sum() >= 2
            and holding >= FORM_SHARE * len(blank)
            and count - rival >= max((FORM_PEAK - 1) * rival, FORM_PEAK * np.sqrt(count + rival))
        ):
            yield np.unpackbits(gap, count=blank.shape[1]).astype(bool)


def blank_kinds(study: Study) -> NDArray[np.int8]:
    """[set, item]: ANSWERED, SKIPPED, NOT_REACHED or NOT_GIVEN. An unscorable mark is a blank.

    Not reached are the blanks after a student's last answer, where there are two or more.
    """
    blank = study.codes < 0
    if study.settings.blanks.score == "wrong":  # cleaning has told them apart
        absent = study.codes == MISSING
    else:
        absent = not_given(blank, study.waves, study.groups, study.classes)
    trailing = np.logical_and.accumulate(blank[:, ::-1], axis=1)[:, ::-1] & ~absent
    kinds = blank.astype(np.int8)
    kinds[trailing & (trailing.sum(axis=1) >= 2)[:, None]] = NOT_REACHED
    kinds[absent] = NOT_GIVEN
    return kinds
