"""Moved to core/observed.py."""

import numpy as np
import pandas as pd

from analysis.core import observed
from analysis.core.observed import option_shares as option_shares
from analysis.study.data import CORRECT, Study

FEWEST_IN_BIN = 5


def observed_shares(study, ability, least=None):  # type: ignore[no-untyped-def]
    return observed.observed_shares(study, ability)


def option_totals(study: Study) -> pd.DataFrame:
    rows = [
        (item.name, option, int(code == CORRECT), count, 100 * count / max(counts.sum(), 1), np.nan)
        for item, counts in zip(study.items, study.counts(), strict=True)
        for code, (option, count) in enumerate(zip(item.options, counts, strict=True))
    ]
    return pd.DataFrame(
        rows, columns=["item", "option", "correct", "count", "percent", "rest_score"]
    )
