"""Differential distractor functioning: do groups of one score pick different wrong answers?"""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import adjust
from analysis.quality.dif import is_flagged, mantel_haenszel
from analysis.quality.groups import FEWEST_TO_COMPARE, MATCHED, GroupPair, allow_for_classes
from analysis.study.data import CORRECT

FEWEST_CHOOSERS = 10  # rarer distractors are pooled
UNTESTED = np.nan, np.nan, CORRECT, np.nan  # too few wrong answers


def general_association(counts: NDArray) -> tuple[float, int]:
    """The Cochran-Mantel-Haenszel statistic and its df, for [stratum, two groups, option]."""
    groups, options = counts.sum(axis=2), counts.sum(axis=1)
    n = groups.sum(axis=1)
    shares = options / n[:, None]
    excess = (counts[:, 1] - groups[:, 1:] * shares).sum(axis=0)
    weighted = shares * (groups.prod(axis=1) / np.maximum(n - 1, 1))[:, None]
    covariance = np.diag(weighted.sum(axis=0)) - weighted.T @ shares
    inverse = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True)
    return float(excess @ inverse @ excess), round(np.trace(inverse @ covariance))


def _test(counts: NDArray) -> tuple[float, float, int, float]:
    """Chi-square, its df, and the code and delta of the clearest distractor."""
    counts = counts[counts.sum(axis=2).all(axis=1)]
    common = counts.sum(axis=(0, 1)) >= FEWEST_CHOOSERS
    if counts.sum(axis=(0, 2)).min() < FEWEST_TO_COMPARE or not common.any():
        return UNTESTED
    chi2, df = general_association(
        np.dstack([counts[:, :, common], counts[:, :, ~common].sum(axis=2)])
    )
    chosen = counts.transpose(2, 0, 1)
    delta, _, alone = mantel_haenszel(np.stack([chosen, counts.sum(axis=2) - chosen], axis=-1))
    clearest = int(np.where(common, np.nan_to_num(alone), -1).argmax())
    return (chi2, df, clearest + 1, delta[clearest]) if df else UNTESTED


def distractor_dif(pair: GroupPair, anchor: NDArray[np.bool_]) -> pd.DataFrame:
    """A test of each item, among the students who chose a wrong answer, matched on the `anchor`.

    `option` is the distractor on which the groups differ most clearly, and `delta` its log odds
    ratio against the other distractors on the ETS scale, positive where it `draws` the focal group.
    For `flagged`, see `is_flagged`. In R: `mantelhaen.test(table(group, answer, total))`.
    """
    strata, rows, designs, answers = pair.strata(anchor), [], [], []
    for item, codes in zip(pair.study.items, pair.study.codes.T, strict=True):
        counts, design = pair.tally(strata, codes - 1, max(len(item.distractors), 1))
        chi2, df, code, delta = _test(counts)
        chose = np.where((codes > CORRECT) & (code > CORRECT), codes != code, np.int8(-1))
        found = chi2, df, item.options[code] if code else np.nan, delta
        rows.append((item.name, *pair.labels.values(), *found, *pair.like_for_like(strata, chose)))
        designs.append(design)
        answers.append(chose)
    columns = ["item", *pair.labels, "chi2", "df", "option", "delta", *MATCHED]
    table = pd.DataFrame(rows, columns=columns)
    p = allow_for_classes(table["chi2"], table["df"], designs)[1]
    adjusted = adjust(p, families=pair.comparisons)
    flagged = list(map(partial(is_flagged, pair, anchor), answers, table["delta"], adjusted))
    draws = np.where(flagged, pair.favoured(table["delta"]), "neither")
    return table.assign(p=p, p_adjusted=adjusted, tested=~np.isnan(p), flagged=flagged, draws=draws)
