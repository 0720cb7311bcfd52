"""Differential item functioning: is an item harder for one group at the same total score?"""

from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import shown
from analysis.core.inference import ALPHA, adjust, chi2_tail, normal_above
from analysis.quality.dichotomous import rasch_difficulties
from analysis.quality.groups import GroupPair, group_pairs
from analysis.study.blanks import blank_kinds, earned
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

ETS_SCALE = 2.35
FEWEST_ITEMS = 3
SHARES = [
    "phi",
    "share_reference",
    "share_focal",
    "matched_reference",
    "matched_focal",
    "matched_reference_se",
    "matched_focal_se",
]


@np.errstate(divide="ignore", invalid="ignore")
def mantel_haenszel(counts: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Delta, its error, chi-square and p for [..., stratum, (reference, focal), (yes, no)].

    Delta is negative where the focal group says yes less. Its error is Robins, Breslow and
    Greenland's. In R: `mantelhaen.test`.
    """
    (a, b), (c, d) = np.moveaxis(counts, (-2, -1), (0, 1))
    n = np.maximum(a + b + c + d, 2)
    along, across, agreeing = a * d / n, b * c / n, (a + d) / n
    r, s = along.sum(axis=-1), across.sum(axis=-1)
    variance = (
        (agreeing * along).sum(axis=-1) / r**2
        + (agreeing * across + (1 - agreeing) * along).sum(axis=-1) / (r * s)
        + ((1 - agreeing) * across).sum(axis=-1) / s**2
    ) / 2
    # The continuity correction must not carry a small excess past zero.
    excess = np.abs(r - s) - 0.5 * (np.abs(r - s) >= 0.5)
    chi2 = excess**2 / ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum(axis=-1)
    return -ETS_SCALE * np.log(r / s), ETS_SCALE * np.sqrt(variance), chi2, chi2_tail(chi2, 1)


def ets_class(delta: float, se: float, p: float) -> str | None:
    """A: under 1 or not significant. C: 1.5 or more and significantly above 1. B: the rest.

    Where nobody in a group is right, or nobody wrong, delta is infinite and has no error: C.
    """
    if np.isnan(delta):
        return None
    if abs(delta) < 1 or p >= ALPHA:
        return "A"
    beyond_one = np.isinf(delta) or abs(delta) - 1 > normal_above(ALPHA) * se
    return "C" if abs(delta) >= 1.5 and beyond_one else "B"


def _counts(pair: GroupPair, items: NDArray | slice = slice(None)) -> NDArray[np.float64]:
    """[item, stratum, (reference, focal), (right, wrong)]; empty unless ten of each answered."""
    strata, codes = pair.strata(items), pair.study.codes[:, items]
    right, seen = pair.tally(strata, codes == CORRECT), pair.tally(strata, codes != MISSING)
    enough = seen.sum(axis=1).min(axis=1) >= MIN_GROUP
    return np.stack([right, seen - right], axis=-1) * enough[:, None, None, None]


def _test(pair: GroupPair, items: NDArray | slice = slice(None)) -> pd.DataFrame:
    delta, se, chi2, p = mantel_haenszel(_counts(pair, items))
    classes, adjusted = list(map(ets_class, delta, se, p)), adjust(p)
    notable = np.array([name in ("B", "C") for name in classes])
    return pd.DataFrame(
        {
            "item": np.array(pair.study.item_names, object)[items],
            **pair.labels(),
            "delta_mh": delta,
            "delta_se": se,
            "chi2": chi2,
            "p": p,
            "p_adjusted": adjusted,
            "ets_class": classes,
            "tested": ~np.isnan(delta),
            "flagged": notable & (adjusted < ALPHA),
            "favours": np.select(
                [np.isnan(delta), ~notable, delta > 0],
                ["not estimated", "neither", pair.focal],
                pair.reference,
            ),
        }
    )


@np.errstate(divide="ignore", invalid="ignore")
def _shares(pair: GroupPair) -> NDArray[np.float64]:
    """[item, SHARES]."""
    counts = _counts(pair)
    whole = counts.sum(axis=1)
    margins = whole.sum(axis=1).prod(axis=1) * whole.sum(axis=2).prod(axis=1)
    phi = (whole[:, 1, 0] * whole[:, 0, 1] - whole[:, 0, 0] * whole[:, 1, 1]) / np.sqrt(margins)

    sizes = counts.sum(axis=3)
    weights = sizes.prod(axis=2, keepdims=True) / sizes.sum(axis=2, keepdims=True)
    weights /= np.nansum(weights, axis=1, keepdims=True)
    pooled = counts[..., 0].sum(axis=2, keepdims=True) / sizes.sum(axis=2, keepdims=True)
    means = np.nansum(weights * counts[..., 0] / sizes, axis=1)
    errors = np.sqrt(np.nansum(weights**2 * pooled * (1 - pooled) / sizes, axis=1))
    enough = (sizes * (weights > 0)).sum(axis=1).min(axis=1, keepdims=True) >= MIN_GROUP
    matched = np.where(enough, np.hstack([means, errors]), np.nan)
    return np.column_stack([phi, whole[..., 0] / whole.sum(axis=2), matched])


def dif(study: Study) -> pd.DataFrame:
    """A row for each item, focal group and wave.

    `delta_mh` is negative, and `lord_l` positive, where the item is harder for the focal group.
    `ets_class` uses the plain p; `flagged` is B or C with the p adjusted across items too. `lord_l`
    is 2.35 (b_focal - b_reference - their mean difference), from a Rasch fit to each group. `phi`
    is the correlation of being in the focal group with being right. The `matched` shares correct
    weight both groups to one spread of total scores. A blank leaves a student out of its item, and
    an item is `tested` only if ten of each group answered it, some of them at equal scores.
    """
    described, tables = _described(study), []
    for _, same_wave in groupby(group_pairs(study), lambda pair: pair.wave):
        pairs = list(same_wave)
        reference = rasch_difficulties(pairs[0].study.select(~pairs[0].is_focal))
        for pair in pairs:
            table, part = _test(pair), described.get((pair.wave, pair.focal))
            table[SHARES] = _shares(part) if part else np.nan
            gap = rasch_difficulties(pair.study.select(pair.is_focal)) - reference
            tables.append(table.assign(lord_l=ETS_SCALE * (gap - gap.mean())))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _described(study: Study) -> dict[tuple[str, str], GroupPair]:
    """The tests use every student. Shares and means, which could be subtracted, use these."""
    return {(pair.wave, pair.focal): pair for pair in group_pairs(shown(study))}


def reduce_instrument(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """In each wave, remove the most unfair item and test again, until none is flagged.

    Returns the items removed, in order, and each group's gap before and after. A round removes
    one item and three always remain, so it ends; `still_flagged` counts what is then left.
    """
    columns = ["wave", "item", "focal", "delta_mh", "favours"]
    described, removed, gaps = _described(study), [], []
    for _, same_wave in groupby(group_pairs(study), lambda pair: pair.wave):
        pairs, kept = list(same_wave), np.ones(len(study.items), bool)
        while True:
            tests = pd.concat([_test(pair, kept) for pair in pairs], ignore_index=True)
            flagged = tests[tests["flagged"]]
            if flagged.empty or kept.sum() <= FEWEST_ITEMS:
                break
            worst = flagged.loc[flagged["delta_mh"].abs().idxmax()]
            removed.append(worst[columns].to_dict())
            kept[study.item_names.index(worst["item"])] = False
        for pair in pairs:
            row = {"items_after": int(kept.sum()), "still_flagged": flagged["item"].nunique()}
            for when, items in (("before", np.ones_like(kept)), ("after", kept)):
                part = described.get((pair.wave, pair.focal))
                row[f"gap_{when}"], row[f"se_{when}"] = _gap(part, items)
            gaps.append(pair.labels() | row)
    return pd.DataFrame(removed, columns=columns), pd.DataFrame(gaps)


def _gap(pair: GroupPair | None, items: NDArray[np.bool_]) -> tuple[float, float]:
    """The focal group's lead in percentage points and its error, on items that both groups saw."""
    if pair is None:
        return np.nan, np.nan
    seen, sides = pair.study.codes != MISSING, (pair.is_focal, ~pair.is_focal)
    shared = items & np.all([seen[side].sum(axis=0) >= MIN_GROUP for side in sides], axis=0)
    if not shared.any():
        return np.nan, np.nan
    marks = earned(pair.study.codes, blank_kinds(pair.study))
    percent = pd.Series(100 * marks[:, shared].mean(axis=1, dtype=float))
    focal, reference = (percent[side] for side in sides)
    return focal.mean() - reference.mean(), np.hypot(focal.sem(), reference.sem())
