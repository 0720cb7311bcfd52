"""Differential item functioning: is an item harder for one group at the same total score?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import ALPHA, normal_above
from analysis.models.dichotomous import fit_rasch
from analysis.quality.groups import FEWEST_TO_COMPARE, GroupPair, allow_for_classes
from analysis.study.data import CORRECT, MISSING, Study

ETS_SCALE = 2.35
FEWEST_ITEMS = 3
MATCHED = ["matched_reference", "matched_focal", "focal_answers"]


@np.errstate(divide="ignore", invalid="ignore")
def mantel_haenszel(counts: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Delta, its error and chi-square for [..., stratum, (reference, focal), (yes, no)].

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


def answered_by_both(pair: GroupPair) -> NDArray[np.bool_]:
    """For each item, whether enough of each group answered it for a comparison."""
    seen = pair.study.codes != MISSING
    return (
        np.minimum(seen[pair.is_focal].sum(axis=0), seen[~pair.is_focal].sum(axis=0))
        >= FEWEST_TO_COMPARE
    )


def key_dif(pair: GroupPair, anchor: NDArray[np.bool_]) -> pd.DataFrame:
    """The Mantel-Haenszel test of each item, matched on the total of the `anchor` items and itself.

    `delta_mh` is negative where the item is harder for the focal group. `ets_class` uses the plain
    p, and `flagged` is class B or C with the adjusted p too.
    """
    shared, tallies, shares = pair.strata(anchor), [], []
    answered = (pair.study.codes != MISSING) & answered_by_both(pair)
    for index, codes in enumerate(pair.study.codes.T):
        # Without the item's own answer in the score, a weaker group would seem to do worse on it.
        strata = shared if anchor[index] else pair.strata(anchor | (np.arange(len(anchor)) == index))
        among, right = answered[:, index], codes == CORRECT
        tallies.append(pair.tally(strata, np.where(among, ~right, -1), 2))
        shares.append(pair.like_for_like(strata, among, right))
    counts, designs = map(np.array, zip(*tallies, strict=True))
    delta, se, chi2 = mantel_haenszel(counts)
    effect, p = allow_for_classes(chi2, 1, designs)
    se *= np.sqrt(effect)
    classes, adjusted = list(map(ets_class, delta, se, p)), pair.adjust(p)
    notable = np.array([name in ("B", "C") for name in classes])
    return pd.DataFrame(
        {
            "item": pair.study.item_names,
            **pair.labels,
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
                ["not estimated", "neither", pair.labels["focal"]],
                pair.labels["reference"],
            ),
        }
    ).join(pd.DataFrame(shares, columns=MATCHED))


def describe_groups(reference: Study, focal: Study) -> pd.DataFrame:
    """For each item: both groups' shares correct and Rasch difficulties, `phi` and `lord_l`.

    Give it whole cells. A Rasch difficulty only restates a share, and can be turned back into it.
    The difficulties are logits on the reference group's scale. Lord's L is their difference on
    delta's scale, and phi is the correlation of being in the focal group with being right.
    """
    sides = [pd.DataFrame(group.scored()) for group in (reference, focal)]
    both, sizes = pd.concat(sides), np.array([side.count() for side in sides])
    enough = sizes.min(axis=0) >= focal.settings.privacy.min_group
    p, q = (side.mean().where(enough) for side in sides)
    b, own = (fit_rasch(group).items["difficulty"].where(enough) for group in (reference, focal))
    mean = (b - own).mean()
    return pd.DataFrame(
        {
            "lord_l": ETS_SCALE * (own + mean - b),
            "phi": (q - p) * np.sqrt(sizes.prod(axis=0)) / both.count() / both.std(ddof=0),
            "share_reference": p,
            "share_focal": q,
            "b_reference": b,
            "b_focal": own + mean,
            "focal_mean": mean,
        }
    )


def purified_dif(pair: GroupPair, purify: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`key_dif` on a score that is free of unfair items, and a row for each item removed from it.

    Items that are unfair to one group lower its scores, so that fair items seem to favour it. The
    most unfair item is removed and all are tested again, until none that is left is flagged or only
    three are left.
    """
    anchor = np.ones(len(pair.study.items), bool)
    tests = key_dif(pair, anchor)
    removed = tests[:0]
    while purify and (suspects := tests["flagged"] & anchor).any() and anchor.sum() > FEWEST_ITEMS:
        worst = tests["delta_mh"].abs().where(suspects).argmax()
        removed, anchor[worst] = pd.concat([removed, tests.iloc[[worst]]]), False
        tests = key_dif(pair, anchor)
    return tests, removed[["wave", "item", "focal", "delta_mh", "favours"]]
