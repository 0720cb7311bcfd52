"""Differential distractor functioning: do groups of one score pick different wrong answers?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import ALPHA, adjust, chi2_tail
from analysis.quality.dif import mantel_haenszel
from analysis.quality.groups import GroupPair, group_pairs
from analysis.study.data import MIN_GROUP, Item, Study

FEWEST_CHOOSERS = 10  # rarer distractors are pooled
COLUMNS = ["item", "chi2", "df", "p", "option", "delta"]


def general_association(counts: NDArray) -> tuple[float, int]:
    """The Cochran-Mantel-Haenszel statistic and its df, for [stratum, two groups, option]."""
    groups, options = counts.sum(axis=2), counts.sum(axis=1)
    n = groups.sum(axis=1)
    shares = options / n[:, None]
    excess = (counts[:, 1] - groups[:, 1:] * shares).sum(axis=0)
    weighted = shares * (groups.prod(axis=1) / (n - 1))[:, None]
    covariance = np.diag(weighted.sum(axis=0)) - weighted.T @ shares
    inverse = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True)
    return float(excess @ inverse @ excess), round(np.trace(inverse @ covariance))


def _item_row(item: Item, codes: NDArray, strata: NDArray, is_focal: NDArray) -> tuple:
    wrong, shape = codes > 0, (strata.max() + 1, 2, max(len(item.distractors), 1))
    cells = np.ravel_multi_index((strata[wrong], is_focal[wrong], codes[wrong] - 1), shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)
    counts = counts[(counts.sum(axis=2) > 0).all(axis=1)]
    common = counts.sum(axis=(0, 1)) >= FEWEST_CHOOSERS
    if counts.sum(axis=(0, 2)).min() < MIN_GROUP or not common.any():
        return item.name, np.nan, np.nan, np.nan, None, np.nan
    chi2, df = general_association(
        np.dstack([counts[:, :, common], counts[:, :, ~common].sum(axis=2)])
    )
    if df == 0:
        return item.name, np.nan, np.nan, np.nan, None, np.nan
    options = np.flatnonzero(common)
    chosen = counts.transpose(2, 0, 1)[options]
    delta, _, alone, _ = mantel_haenszel(np.stack([chosen, counts.sum(axis=2) - chosen], axis=-1))
    clearest = np.nan_to_num(alone).argmax()
    option = item.distractors[options[clearest]]
    return item.name, chi2, df, chi2_tail(chi2, df), option, delta[clearest]


def _compare(pair: GroupPair) -> pd.DataFrame:
    study, strata = pair.study, pair.strata()
    rows = [
        _item_row(item, codes, strata, pair.is_focal)
        for item, codes in zip(study.items, study.codes.T, strict=True)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS).assign(**pair.labels())
    table["tested"] = table["p"].notna()
    table["p_adjusted"] = adjust(table["p"])
    table["flagged"] = (table["p_adjusted"] < ALPHA) & (table["delta"].abs() >= 1)
    drawn = np.where(table["delta"] > 0, pair.focal, pair.reference)
    return table.assign(draws=pd.Series(drawn).where(table["flagged"], "neither"))


def distractor_dif(study: Study) -> pd.DataFrame:
    """A row for each item, focal group and wave, from the students who chose a wrong answer.

    `option` is the distractor on which the groups differ most clearly, and `delta` its log odds
    ratio against the other distractors on the ETS scale, positive where it `draws` the focal group.
    `flagged` needs an adjusted p below 0.05 and a delta of 1 or more in size.
    In R: `mantelhaen.test(table(group, answer, total))`.
    """
    tables = [_compare(pair) for pair in group_pairs(study)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
