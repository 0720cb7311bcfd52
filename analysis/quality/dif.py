"""Differential item functioning: is an item harder for one group at the same total score?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Slice, enough
from analysis.core.inference import ALPHA, chi2_tail, normal_above
from analysis.models.dichotomous import fit_rasch
from analysis.quality.groups import FEWEST_TO_COMPARE, MATCHED, GroupPair, allow_for_classes
from analysis.study.data import CORRECT, MISSING, Study

ETS_SCALE = 2.35
FEWEST_ITEMS = 3
CONFIRMING_DELTA, CONFIRMING_P = 0.75, 0.01
NEARLY_AS_UNFAIR = 0.8  # of the largest delta; such items leave the matching score together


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


def holds_up(
    pair: GroupPair, strata: NDArray, among: NDArray, chose: NDArray, delta: float
) -> bool:
    """Whether most of a `delta` that is just notable would remain in these other `strata`."""
    again, _, chi2 = mantel_haenszel(pair.tally(strata, np.where(among, ~chose, -1), 2)[0])
    return bool(again * np.sign(delta) >= CONFIRMING_DELTA and chi2_tail(chi2, 1) < CONFIRMING_P)


def key_dif(pair: GroupPair, anchor: NDArray[np.bool_], items: NDArray[np.bool_]) -> pd.DataFrame:
    """The Mantel-Haenszel test of these `items`, each matched on the total of the `anchor` items
    and itself. Without its own answer in the total, a weaker group would seem to do worse on it.

    `delta_mh` is negative where the item is harder for the focal group. `ets_class` uses the plain
    p, and `flagged` is class B or C with the adjusted p too, if that `holds_up` at equal ability.
    """
    shared, places, tallies, shares = pair.strata(anchor), np.arange(len(anchor)), [], []
    answered = (pair.study.codes != MISSING) & answered_by_both(pair)
    rights = pair.study.codes == CORRECT
    for place in places[items]:
        strata = shared if anchor[place] else pair.strata(anchor | (places == place))
        among, right = answered[:, place], rights[:, place]
        tallies.append(pair.tally(strata, np.where(among, ~right, -1), 2))
        shares.append(pair.like_for_like(strata, among, right))
    counts, designs = map(np.array, zip(*tallies, strict=True))
    delta, se, chi2 = mantel_haenszel(counts)
    effect, p = allow_for_classes(chi2, 1, designs)
    se *= np.sqrt(effect)
    classes, adjusted = list(map(ets_class, delta, se, p)), pair.adjust(p)
    notable = np.array([name in ("B", "C") for name in classes])
    flagged = notable & (adjusted < ALPHA)
    for row, place in zip(np.flatnonzero(flagged), places[items][flagged], strict=True):
        strata, right = pair.ability_strata(anchor & (places != place)), rights[:, place]
        flagged[row] = holds_up(pair, strata, answered[:, place], right, delta[row])
    return pd.DataFrame(
        {
            "item": np.array(pair.study.item_names, object)[items],
            **pair.labels,
            "delta_mh": delta,
            "delta_se": se,
            "chi2": chi2,
            "p": p,
            "p_adjusted": adjusted,
            "ets_class": classes,
            "tested": ~np.isnan(delta),
            "flagged": flagged,
            "favours": np.select(
                [np.isnan(delta), ~notable, delta > 0],
                ["not estimated", "neither", pair.labels["focal"]],
                pair.labels["reference"],
            ),
        }
    ).join(pd.DataFrame(shares, columns=MATCHED))


def describe_groups(study: Study, reference: Slice, focal: Slice) -> pd.DataFrame:
    """For each item: both groups' shares correct and Rasch difficulties, `phi` and `lord_l`.

    The difficulties are logits on the reference group's scale. Lord's L is their difference on
    delta's scale, and phi is the correlation of being in the focal group with being right. These
    can be turned back into the shares, so they are withheld where the shares are rounded.
    """
    groups = [study.select(one.sets) for one in (reference, focal)]
    sides = [pd.DataFrame(group.scored()) for group in groups]
    both, sizes = pd.concat(sides), np.array([side.count() for side in sides])
    shown = enough(study, sizes.min(axis=0))
    exact = shown & (not (reference.rounded or focal.rounded))
    p, q = (side.mean().where(shown) for side in sides)
    b, own = (fit_rasch(group).items["difficulty"].where(exact) for group in groups)
    phi = (q - p) * np.sqrt(sizes.prod(axis=0)) / both.count() / both.std(ddof=0)
    mean = (b - own).mean()
    return pd.DataFrame(
        {
            "lord_l": ETS_SCALE * (own + mean - b),
            "phi": phi.where(exact),
            "share_reference": reference.share(p, sides[0].count()).where(shown),
            "share_focal": focal.share(q, sides[1].count()).where(shown),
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
        anchor[np.flatnonzero(anchor)[worst]] = False
        removed, tests = pd.concat([removed, tests.loc[worst]]), key_dif(pair, anchor, anchor)
    tests = tests if anchor.all() else key_dif(pair, anchor, every)
    return tests, removed[["wave", "item", "focal", "delta_mh", "favours"]]
