"""Why an answer is blank: the student skipped the item, did not reach it, or was never given it."""

import numpy as np
from numpy.typing import NDArray

from analysis.study.data import MISSING, Study
from analysis.study.given import not_given

ANSWERED, SKIPPED, NOT_REACHED, NOT_GIVEN = range(4)
KINDS = "answered", "skipped", "not_reached", "not_given"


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
