"""Which items a student was never given."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.table import Mask

FEWEST_ALIKE = 5  # response sets, before what they all leave blank says anything
FEWEST_IN_CLASS = 10  # fewer students may all skip one item by chance
NEARLY_WHOLE = 0.9  # of the items
AT_THE_END = 0.8  # of the blanks
HARDLY_ANYONE = 0.02  # of the response sets


def not_given(
    blank: Mask,
    waves: pd.Categorical | None,
    *parts: pd.Categorical | None,
    given: bool | None = None,
) -> Mask:
    """Which blanks [set, item] are of items never put to the student. Within each wave:

    - where hardly anyone answered over nine tenths of the items, as with booklets, a bank or an
      adaptive test, every blank, unless they nearly all lie after the last answer;
    - in a test that is sat whole, those of an item that nobody answered, or nobody in one of the
      `parts` (a group, a class, a form) that has ten students or more.

    `given` is the setting `blanks.given`, which says whether the test is sat whole.
    """
    if given is False or not blank.any():
        return blank
    absent = np.zeros(blank.shape, bool)
    sittings = [np.arange(len(blank))] if waves is None else _members(waves)
    all_tiny = waves is not None and max(map(len, sittings), default=0) < FEWEST_ALIKE
    for sets in sittings:
        if len(sets) < FEWEST_ALIKE and not all_tiny:  # as in a make-up sitting: blanks are skips
            continue
        gaps = blank[sets]
        unused = gaps.all(axis=0)
        whole = (~gaps).sum(axis=1) > NEARLY_WHOLE * (~unused).sum()
        partial = given is None and len(sets) >= FEWEST_ALIKE and whole.mean() < HARDLY_ANYONE
        if partial:  # running out of time leaves blanks only at the end; a design, anywhere
            at_the_end = np.logical_and.accumulate(gaps[:, ::-1], axis=1)
            partial = at_the_end.sum() <= AT_THE_END * gaps.sum()
        absent[sets] = gaps if partial else unused
        for part in parts:
            for members in [] if part is None else _members(part[sets]):
                if len(members) >= FEWEST_IN_CLASS:
                    absent[sets[members]] |= gaps[members].all(axis=0)
    return absent


def _members(labels: pd.Categorical) -> list[NDArray]:
    return list(pd.Series(labels).groupby(labels, observed=True).indices.values())
