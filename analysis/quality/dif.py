"""Differential item functioning: is an item harder for one group at the same total score?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from analysis.inference import ALPHA, adjust
from analysis.quality.dichotomous import fit_rasch
from analysis.quality.groups import Contrast, contrasts, stratified_counts
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

ETS_SCALE = 2.35
FEWEST_ITEMS = 3
STATISTICS = [
    "delta_mh",
    "delta_se",
    "chi2",
    "p",
    "phi",
    "share_reference",
    "share_focal",
    "matched_reference",
    "matched_focal",
    "matched_reference_se",
    "matched_focal_se",
]


def mantel_haenszel(counts: NDArray) -> tuple[float, float, float, float]:
    """Delta, its standard error, chi-square and p for [stratum, (reference, focal), (yes, no)].

    Delta is negative where the focal group says yes less. In R: `mantelhaen.test`.
    """
    counts = counts[(counts.sum(axis=1) > 0).all(axis=1)]
    if not len(counts):
        return np.nan, np.nan, np.nan, np.nan
    table = StratifiedTable(counts.transpose(1, 2, 0))
    expected = counts[:, 0].sum(axis=1) * counts[:, :, 0].sum(axis=1) / counts.sum(axis=(1, 2))
    # The continuity correction must not carry a small excess past zero.
    test = table.test_null_odds(correction=abs((counts[:, 0, 0] - expected).sum()) >= 0.5)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (
            -ETS_SCALE * table.logodds_pooled,
            ETS_SCALE * table.logodds_pooled_se,
            test.statistic,
            test.pvalue,
        )


def ets_class(delta: float, se: float, p: float) -> str | None:
    """A: under 1 or not significant. C: 1.5 or more and significantly above 1. B: the rest."""
    if np.isnan(delta):
        return None
    if abs(delta) < 1 or p >= ALPHA:
        return "A"
    return "C" if abs(delta) >= 1.5 and abs(delta) - 1 > stats.norm.isf(ALPHA) * se else "B"


def _item_statistics(strata: NDArray, is_focal: NDArray, right: NDArray) -> list[float]:
    if min(is_focal.sum(), (~is_focal).sum()) < MIN_GROUP:
        return [np.nan] * len(STATISTICS)
    counts = stratified_counts(strata, is_focal, (~right).astype(int), 2)
    sizes = counts.sum(axis=2)
    shares, weights = counts[:, :, 0] / sizes, sizes.prod(axis=1) / sizes.sum(axis=1)
    weights /= weights.sum()
    pooled = counts[:, :, 0].sum(axis=1) / sizes.sum(axis=1)
    matched = [*weights @ shares, *np.sqrt((weights**2 * pooled * (1 - pooled)) @ (1 / sizes))]
    phi = np.corrcoef(is_focal, right)[0, 1] if right.std() > 0 else np.nan
    if sizes.sum(axis=0).min() < MIN_GROUP:
        matched = [np.nan] * 4
    return [
        *mantel_haenszel(counts),
        phi,
        right[~is_focal].mean(),
        right[is_focal].mean(),
        *matched,
    ]


def _compare(contrast: Contrast) -> pd.DataFrame:
    strata, rows = contrast.strata(), []
    for codes in contrast.study.codes.T:
        seen = codes != MISSING
        rows.append(_item_statistics(strata[seen], contrast.is_focal[seen], codes[seen] == CORRECT))
    table = pd.DataFrame({"item": contrast.study.item_names, **contrast.labels()})
    table[STATISTICS] = rows
    table["p_adjusted"] = adjust(table["p"])
    table["ets_class"] = [
        ets_class(*row) for row in table[["delta_mh", "delta_se", "p"]].to_numpy()
    ]
    notable = table["ets_class"].isin(["B", "C"])
    table["flagged"] = notable & (table["p_adjusted"] < ALPHA)
    favoured = np.where(table["delta_mh"] > 0, contrast.focal, contrast.reference)
    table["favours"] = (
        pd.Series(favoured)
        .where(notable, "neither")
        .where(table["delta_mh"].notna(), "not estimated")
    )
    return table


def lord_l(contrast: Contrast) -> NDArray[np.float64]:
    """2.35 (b_focal - b_reference - their mean difference), from a Rasch fit to each group."""
    difficulties = []
    for members in (contrast.is_focal, ~contrast.is_focal):
        group = contrast.study.select(members)
        enough = (group.codes != MISSING).sum(axis=0) >= MIN_GROUP
        difficulties.append(fit_rasch(group).items["difficulty"].where(enough))
    gap = difficulties[0] - difficulties[1]
    return ETS_SCALE * (gap - gap.mean()).to_numpy()


def dif(study: Study) -> pd.DataFrame:
    """A row for each item, focal group and wave.

    `delta_mh` is negative, and `lord_l` positive, where the item is harder for the focal group.
    `ets_class` uses the plain p; `flagged` is B or C with the p adjusted across items too. `phi`
    is the correlation of being in the focal group with being right. The `matched` shares correct
    weight both groups to one spread of total scores. A blank leaves a student out of its item.
    """
    tables = [_compare(contrast).assign(lord_l=lord_l(contrast)) for contrast in contrasts(study)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def reduce_instrument(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """In each wave, remove the most unfair item and test again, until none is flagged.

    Returns the items removed, in order, and each group's gap before and after. A round removes
    one item and three always remain, so it ends; `still_flagged` counts what is then left.
    """
    removed, gaps = [], []
    for wave in dict.fromkeys(contrast.wave for contrast in contrasts(study)):
        full = [contrast for contrast in contrasts(study) if contrast.wave == wave]
        kept = study.item_names
        while True:
            reduced = [
                replace(contrast, study=contrast.study.select_items(kept)) for contrast in full
            ]
            flagged = pd.concat(map(_compare, reduced), ignore_index=True).query("flagged")
            if flagged.empty or len(kept) <= FEWEST_ITEMS:
                break
            worst = flagged.loc[flagged["delta_mh"].abs().idxmax()]
            removed.append(worst[["wave", "item", "focal", "delta_mh", "favours"]].to_dict())
            kept.remove(worst["item"])
        for before, after in zip(full, reduced, strict=True):
            sizes = {"items_after": len(kept), "still_flagged": flagged["item"].nunique()}
            gaps.append(
                {**before.labels(), **sizes, **_gap(before, "before"), **_gap(after, "after")}
            )
    return pd.DataFrame(
        removed, columns=["wave", "item", "focal", "delta_mh", "favours"]
    ), pd.DataFrame(gaps)


def _gap(contrast: Contrast, when: str) -> dict[str, float]:
    """The focal group's lead in percentage points, on the items that both groups saw."""
    codes, is_focal = contrast.study.codes, contrast.is_focal
    shared = (codes[is_focal] != MISSING).any(axis=0) & (codes[~is_focal] != MISSING).any(axis=0)
    if not shared.any():
        return {f"gap_{when}": np.nan, f"se_{when}": np.nan}
    percent = 100 * (codes[:, shared] == CORRECT).mean(axis=1)
    focal, reference = percent[is_focal], percent[~is_focal]
    se = np.hypot(stats.sem(focal), stats.sem(reference))
    return {f"gap_{when}": focal.mean() - reference.mean(), f"se_{when}": se}
