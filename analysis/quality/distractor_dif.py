"""Differential distractor functioning: do groups of one score pick different wrong answers?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import ALPHA
from analysis.quality.dif import holds_up, mantel_haenszel
from analysis.quality.groups import FEWEST_TO_COMPARE, MATCHED, GroupPair, allow_for_classes
from analysis.study.data import CORRECT, Item

FEWEST_CHOOSERS = 10  # rarer distractors are pooled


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


def _test(item: Item, counts: NDArray) -> dict:
    """Empty where there are too few wrong answers for a test."""
    counts = counts[(counts.sum(axis=2) > 0).all(axis=1)]
    common = counts.sum(axis=(0, 1)) >= FEWEST_CHOOSERS
    if counts.sum(axis=(0, 2)).min() < FEWEST_TO_COMPARE or not common.any():
        return {}
    chi2, df = general_association(
        np.dstack([counts[:, :, common], counts[:, :, ~common].sum(axis=2)])
    )
    chosen = counts.transpose(2, 0, 1)
    delta, _, alone = mantel_haenszel(np.stack([chosen, counts.sum(axis=2) - chosen], axis=-1))
    clearest = np.where(common, np.nan_to_num(alone), -1).argmax()
    found = {"chi2": chi2, "df": df, "option": item.distractors[clearest], "delta": delta[clearest]}
    return found if df else {}


def distractor_dif(pair: GroupPair, anchor: NDArray[np.bool_]) -> pd.DataFrame:
    """A test of each item, among the students who chose a wrong answer, matched on the `anchor`.

    `option` is the distractor on which the groups differ most clearly, and `delta` its log odds
    ratio against the other distractors on the ETS scale, positive where it `draws` the focal group.
    `flagged` needs an adjusted p below 0.05 and a delta of 1 or more in size, which
    `holds_up` at equal ability.
    In R: `mantelhaen.test(table(group, answer, total))`.
    """
    strata, rows, designs = pair.strata(anchor), [], []
    for item, codes in zip(pair.study.items, pair.study.codes.T, strict=True):
        counts, design = pair.tally(strata, codes - 1, max(len(item.distractors), 1))
        if found := _test(item, counts):
            chose = codes == item.options.index(found["option"])
            found |= pair.like_for_like(strata, codes > CORRECT, chose)
        rows.append({"item": item.name, **pair.labels, **found})
        designs.append(design)
    columns = ["item", *pair.labels, "chi2", "df", "option", "delta", *MATCHED]
    table = pd.DataFrame(rows, columns=columns)
    table["p"] = allow_for_classes(table["chi2"], table["df"], np.array(designs))[1]
    table["p_adjusted"], table["tested"] = pair.adjust(table["p"]), table["p"].notna()
    table["flagged"] = (table["p_adjusted"] < ALPHA) & (table["delta"].abs() >= 1)
    for place, row in table[table["flagged"]].iterrows():
        codes, options = pair.study.codes[:, place], pair.study.items[place].options
        chose, strata = codes == options.index(row["option"]), pair.ability_strata(anchor)
        table.loc[place, "flagged"] = holds_up(pair, strata, codes > CORRECT, chose, row["delta"])
    drawn = np.where(table["delta"] > 0, pair.labels["focal"], pair.labels["reference"])
    return table.assign(draws=np.where(table["flagged"], drawn, "neither"))
