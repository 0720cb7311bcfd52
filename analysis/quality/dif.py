"""Differential item functioning: is an item harder for one group at the same total score?"""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import ALPHA, adjust, chi2_tail, normal_above
from analysis.models.dichotomous import fit_rasch
from analysis.quality.classical import phi
from analysis.quality.groups import MATCHED, GroupPair, allow_for_classes
from analysis.study.data import CORRECT, MISSING

ETS_SCALE = 2.35
FEWEST_ITEMS = 3
CONFIRMING_DELTA, CONFIRMING_P = 0.75, 0.01
FAVOURS = {None: "not estimated", "A": "neither"}  # the other classes favour a group
NEARLY_AS_UNFAIR = 0.8  # of the largest delta; such items leave the matching score together


@np.errstate(divide="ignore", invalid="ignore")
def mantel_haenszel(counts: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Delta, its error and chi-square for counts [stratum, (reference, focal), (yes, no)], or
    for each of several such tables.

    Delta is negative where the focal group says yes less. Its error is Robins, Breslow and
    Greenland's. In R: `mantelhaen.test`.
    """
    (a, c), (b, d) = counts.T
    n = np.maximum(a + b + c + d, 2)
    along, across, agreeing = a * d / n, b * c / n, (a + d) / n
    r, s = along.sum(axis=0), across.sum(axis=0)
    variance = ((agreeing / r + (1 - agreeing) / s) * (along / r + across / s)).sum(axis=0) / 2
    # The continuity correction must not carry a small excess past zero.
    excess = abs(r - s) - 0.5 * (abs(r - s) >= 0.5)
    chi2 = excess**2 / ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum(axis=0)
    return -ETS_SCALE * np.log(r / s), ETS_SCALE * np.sqrt(variance), chi2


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


def is_flagged(pair: GroupPair, anchor: NDArray, answers: NDArray, delta: float, p: float) -> bool:
    """Whether a `delta` of 1 or more is significant, and most of it remains between students whom
    the `anchor` items show to be of equal ability.
    """
    if not (p < ALPHA and abs(delta) >= 1):
        return False
    again, _, chi2 = mantel_haenszel(pair.tally(pair.ability_strata(anchor), answers, 2)[0])
    return bool(again * np.sign(delta) >= CONFIRMING_DELTA and chi2_tail(chi2, 1) < CONFIRMING_P)


def key_dif(pair: GroupPair, anchor: NDArray[np.bool_], items: NDArray[np.bool_]) -> pd.DataFrame:
    """The Mantel-Haenszel test of these `items`, each matched on the total of the `anchor` items
    and itself. Without its own answer in the total, a weaker group would seem to do worse on it.

    `delta_mh` is negative where the item is harder for the focal group. `ets_class` uses the plain
    p, and `flagged` the adjusted p: see `is_flagged`. Rows are indexed by the items' places.
    """
    shared, codes, rows, designs = pair.strata(anchor), pair.study.codes, [], []
    answers = np.where((codes != MISSING) & pair.compared, codes != CORRECT, np.int8(-1)).T
    places, own = np.flatnonzero(items), np.eye(len(items), dtype=bool)
    for place in places:
        strata = shared if anchor[place] else pair.strata(anchor | own[place])
        counts, design = pair.tally(strata, answers[place], 2)
        rows.append((*mantel_haenszel(counts), *pair.like_for_like(strata, answers[place])))
        designs.append(design)
    delta, se, chi2, *matched = np.transpose(rows)
    effect, p = allow_for_classes(chi2, 1, designs)
    se *= np.sqrt(effect)
    adjusted, classes = adjust(p, families=pair.comparisons), list(map(ets_class, delta, se, p))
    columns = {
        "item": np.take(pair.study.item_names, places),
        **pair.labels,
        "delta_mh": delta,
        "delta_se": se,
        "chi2": chi2,
        "p": p,
        "p_adjusted": adjusted,
        "ets_class": classes,
        "tested": ~np.isnan(delta),
        "flagged": list(
            map(partial(is_flagged, pair), anchor & ~own[places], answers[places], delta, adjusted)
        ),
        "favours": [
            FAVOURS.get(name, side)
            for name, side in zip(classes, pair.favoured(delta), strict=True)
        ],
        **dict(zip(MATCHED, matched, strict=True)),
    }
    return pd.DataFrame(columns, places)


def describe_groups(pair: GroupPair) -> pd.DataFrame:
    """For each item: both groups' shares correct and Rasch difficulties, `phi` and `lord_l`.

    The difficulties are logits on the reference group's scale. Lord's L is their difference on
    delta's scale, and phi is the correlation of being in the focal group with being right. These
    can be turned back into the shares, so they are withheld where the shares are rounded.
    """
    right, answers = pair.correct
    reference, focal = pair.published(right / answers.clip(1), answers)
    exact = ~np.isnan(focal) & (not pair.rounded)
    b, own = (fit_rasch(group).items["difficulty"].where(exact) for group in pair.groups)
    mean = (b - own).mean()
    return pd.DataFrame(
        {
            "lord_l": ETS_SCALE * (own + mean - b),
            "phi": np.where(exact, phi(np.array([answers - right, right])), np.nan),
            "share_reference": reference,
            "share_focal": focal,
            "b_reference": b,
            "b_focal": own + mean,
            "focal_mean": mean,
        }
    )


def purified_dif(pair: GroupPair, purify: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`key_dif` on a score that is free of unfair items, and a row for each item removed from it.

    Items that are unfair to one group lower its scores, so that fair items seem to favour it. The
    most unfair are removed and the rest are tested again, until none of them is flagged or only
    three are left.
    """
    every = np.ones(len(pair.study.items), bool)
    anchor, tests = every.copy(), key_dif(pair, every, every)
    removed = tests[:0]
    while purify and tests["flagged"].any() and anchor.sum() > FEWEST_ITEMS:
        sizes = tests["delta_mh"][tests["flagged"]].abs().nlargest(anchor.sum() - FEWEST_ITEMS)
        worst = sizes.index[sizes >= NEARLY_AS_UNFAIR * sizes.max()]
        anchor[worst] = False
        removed, tests = pd.concat([removed, tests.loc[worst]]), key_dif(pair, anchor, anchor)
    tests = tests if anchor.all() else key_dif(pair, anchor, every)
    return tests, removed[["wave", "item", "focal", "delta_mh", "favours"]]
