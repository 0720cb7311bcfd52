"""How matched students' answers changed from the first wave to the last."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import matched_sets, shown_sets
from analysis.core.inference import ALPHA, adjust, t_above, wilson_interval
from analysis.errors import InputError
from analysis.learning.symmetry import bowker, fisher_test, sign_test
from analysis.models.calibration import CalibratedItem, Calibration, match
from analysis.quality.observed import FEWEST_IN_BIN
from analysis.study.blanks import earned
from analysis.study.data import MIN_GROUP, MISSING, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

MOVES = ["better", "worse", "same", "unresolved"]
WAYS = ["slopes", "moves", "outcomes"]


@dataclass(frozen=True, eq=False)
class Transitions:
    """Aggregates only. In every table an item's options stand in ranked order, the key first."""

    waves: tuple[str, str]
    matched: int
    unmatched: tuple[int, int]  # only in the first wave, only in the last
    withheld: int  # of the matched, left out so that nobody is found by subtraction
    counts: dict[str, pd.DataFrame]  # for each item, before (rows) by after (columns)
    symmetry: pd.DataFrame  # an item's McNemar-Bowker test
    options: pd.DataFrame  # the chance of ending correct, and the net inflow, for each option
    pairs: pd.DataFrame  # two options: the moves between them, and what each of three ways supports
    movement: pd.Series  # among those wrong both times
    gain: pd.Series

    @property
    def direction(self) -> int:
        """Among those wrong both times: 1 if shown to move up, -1 if down, and otherwise 0.

        The interval on the net share must exclude zero, and the items' `balance` must too.
        """
        moved = self.movement
        up, down = moved[["low", "balance_low"]].min(), moved[["high", "balance_high"]].max()
        return int(up > 0) - int(down < 0)

    def plot(self, items: str | Iterable[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """For one item or several, how many went from each answer to each other."""
        from analysis import plots

        return plots.transition_grids(self, items, ax=ax)

    def _repr_html_(self) -> str:
        return self.symmetry.to_html(index=False, max_rows=60)


def transitions(study: Study, calibration: Calibration) -> Transitions:
    """Follow matched students from the first wave to the last, and read it against a ranking.

    net movement = (moves to a better wrong answer - moves to a worse one) / cases wrong both times
    normalised gain = (after - before) / (100 - before), in percent correct

    A blank in either wave leaves a student out of that item's table. In the gain a skipped item is
    wrong, and one not given or not reached counts as the student's chance of getting it right.

    Args:
        study: A study with two or more waves, and ids that link them.
        calibration: The ranking: the study's own, `calibrate(rank(study))`, or a saved one.

    >>> from analysis import calibrate, rank, simulate
    >>> study = simulate(200, 8, waves=2)
    >>> changes = transitions(study, calibrate(rank(study, cache=False, progress=False)))
    >>> changes.matched, bool(changes.gain["low"] > 10), changes.counts["Q1"].shape
    (200, True, (5, 5))
    """
    matched, (first, last, unmatched) = match(study, calibration), matched_sets(study)
    if study.waves is None or len(first) < MIN_GROUP:
        raise InputError(
            f"Transitions need {MIN_GROUP} students with the same id in two waves; found "
            f"{len(first)}."
        )
    kept, codes = shown_sets(study)[first], matched.study.codes
    before, after = codes[first[kept]], codes[last[kept]]
    counts, moves = {}, np.zeros((*before.shape, len(MOVES)), bool)
    for index, item in enumerate(matched.calibration.items):
        counts[item.item] = _count(item, before[:, index], after[:, index])
        moves[:, index] = _moves(item, before[:, index], after[:, index])
    given = (before != MISSING).any(axis=0) & (after != MISSING).any(axis=0)
    marks = [earned(codes[sets], matched.kinds[sets]) for sets in (first[kept], last[kept])]

    tests = [
        (name, table.to_numpy().sum(), *bowker(table.to_numpy())) for name, table in counts.items()
    ]
    symmetry = pd.DataFrame(tests, columns=["item", "students", "chi2", "df", "p", "exact"])
    symmetry["p_adjusted"] = adjust(symmetry["p"])
    options = pd.concat(
        [_options(item, counts[item.item]) for item in matched.calibration.items], ignore_index=True
    )
    waves = (study.waves.categories[0], study.waves.categories[-1])
    pairs = _pairs(matched.calibration, counts)
    return Transitions(
        waves,
        len(first),
        unmatched,
        int((~kept).sum()),
        counts,
        symmetry,
        options,
        pairs,
        pd.concat([_movement(moves), _balance(pairs, list(counts))]),
        _gain(*(wave[:, given] for wave in marks)),
    )


def _count(item: CalibratedItem, before: NDArray, after: NDArray) -> pd.DataFrame:
    labels, both = np.array(item.as_item().options, object), (before >= 0) & (after >= 0)
    table = np.zeros((len(labels), len(labels)), np.int64)
    np.add.at(table, (before[both], after[both]), 1)
    order = np.argsort([0, *(wrong.rank or np.inf for wrong in item.distractors)], kind="stable")
    return pd.DataFrame(table[np.ix_(order, order)], labels[order], labels[order])


def _moves(item: CalibratedItem, before: NDArray, after: NDArray) -> NDArray[np.bool_]:
    """[student, kind of move], for those who chose a distractor both times."""
    labels = item.as_item().options
    beats = np.zeros((len(labels) + 2, len(labels) + 2), bool)  # the negative codes index the end
    for code, wrong in enumerate(item.distractors, start=1):
        beats[code, : len(labels)] = [label in wrong.better_than for label in labels]
    kinds = np.column_stack([beats[after, before], beats[before, after], before == after])
    return np.column_stack([kinds, ~kinds.any(axis=1)]) & ((before > 0) & (after > 0))[:, None]


def _movement(moves: NDArray) -> pd.Series:
    """The shares of each kind of move in [student, item, kind], and 95% limits on `net`.

    Teaching that merely makes one option rarer sends traffic one way, up or down as that option
    happens to rank, and with enough students any such traffic is significant. What marks learning
    is that the items agree. So items are units of the interval as well as students (two-way
    clustering), and it has the degrees of freedom of the fewer.
    """
    counted = moves.any(axis=2)
    answers = counted.sum()
    shares = moves.sum(axis=(0, 1)) / max(answers, 1)
    net = shares[0] - shares[1]
    residuals = moves[..., 0] - net * counted - moves[..., 1]
    residuals = residuals[np.ix_(counted.any(axis=1), counted.any(axis=0))]
    reach = np.inf
    if min(residuals.shape) > 1:
        by_item, by_student = (
            len(sums) * sums.var(ddof=1) for sums in (residuals.sum(axis=0), residuals.sum(axis=1))
        )
        variance = max(by_item, by_student, by_item + by_student - (residuals**2).sum())
        reach = t_above(ALPHA / 2, min(residuals.shape) - 1) * np.sqrt(variance) / answers
    low, high = np.clip([net - reach, net + reach], -1, 1)
    return pd.Series([answers, *shares, net, low, high], ["answers", *MOVES, "net", "low", "high"])


def _balance(pairs: pd.DataFrame, items: list[str]) -> pd.Series:
    """Per item, the sum of (up - down) / (up + down + 2) over its ordered pairs, with 95% limits.

    A popular option that is taught away dominates the net share, and the popular ones are mostly
    the worse. Here a pair counts the same whichever of its options changed in popularity.
    """
    ordered = pairs[pairs["slopes"] == 1]
    leans = (ordered["up"] - ordered["down"]) / (ordered["up"] + ordered["down"] + 2)
    by_item = leans.groupby(ordered["item"]).sum().reindex(items, fill_value=0).astype(float)
    reach = t_above(ALPHA / 2, len(items) - 1) * by_item.sem() if len(items) > 1 else np.inf
    limits = by_item.mean() + np.array([0, -reach, reach])
    return pd.Series(limits, ["balance", "balance_low", "balance_high"])


@np.errstate(divide="ignore", invalid="ignore")
def _gain(before: NDArray, after: NDArray) -> pd.Series:
    """Percent correct on the items given in both waves, Hake's normalised gain and Cohen's d."""
    pre, post = (pd.Series(100 * marks.mean(axis=1, dtype=float)) for marks in (before, after))
    change = post.mean() - pre.mean()
    reach = t_above(ALPHA / 2, len(pre) - 1) * (post - pre).sem()
    return pd.Series(
        {
            "before": pre.mean(),
            "after": post.mean(),
            "change": change,
            "low": change - reach,
            "high": change + reach,
            "normalised_gain": change / (100 - pre.mean()),
            "effect_size": change / np.sqrt((pre.var(ddof=1) + post.var(ddof=1)) / 2),
        }
    )


def _options(item: CalibratedItem, table: pd.DataFrame) -> pd.DataFrame:
    counts = table.to_numpy()
    started, ended_right = counts.sum(axis=1), counts[:, 0]
    trials = np.where(started >= FEWEST_IN_BIN, started, np.nan)
    low, high = wilson_interval(ended_right, trials)
    between = counts[1:, 1:] * (1 - np.eye(len(counts) - 1))
    inflow, outflow = between.sum(axis=0), between.sum(axis=1)
    net = (inflow - outflow) / np.where(inflow + outflow >= FEWEST_IN_BIN, inflow + outflow, np.nan)
    ranks = {wrong.option: wrong.rank for wrong in item.distractors}
    columns = {
        "option": table.index,
        "rank": pd.array([0, *map(ranks.get, table.index[1:])], "Int64"),
        "started": started,
        "correct_after": ended_right / trials,
        "low": low,
        "high": high,
        "net_inflow": [np.nan, *net],
    }
    return pd.DataFrame({"item": item.item, **columns})


def _pairs(calibration: Calibration, counts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Every two of an item's key and ranked distractors, with exact tests adjusted over the study.

    Each of `slopes`, `moves` and `outcomes` is 1 where that way supports `higher` over `lower`,
    -1 where it supports the reverse, and otherwise 0. `moves` shows one-way traffic, which a mere
    change in an option's popularity also gives.
    """
    rows = []
    for item in calibration.items:
        labels, table = list(counts[item.item].index), counts[item.item].to_numpy()
        started, beats = (
            table.sum(axis=1),
            {w.option: w.better_than for w in item.distractors if w.rank},
        )
        for high, low in combinations(range(len(beats) + 1), 2):
            up, down, both = table[low, high], table[high, low], [high, low]
            p_outcomes = lead = np.nan
            if high and started[both].min() >= FEWEST_IN_BIN:
                p_outcomes = fisher_test(table[both, 0], started[both])
                lead = table[high, 0] / started[high] - table[low, 0] / started[low]
            supported = int(labels[low] in beats.get(labels[high], []))
            moved = (up, down, sign_test(up, down))
            rows.append(
                (
                    item.item,
                    labels[high],
                    labels[low],
                    not high,
                    *moved,
                    lead,
                    p_outcomes,
                    supported,
                )
            )
    names = [
        "item",
        "higher",
        "lower",
        "to_key",
        "up",
        "down",
        "p_moves",
        "lead",
        "p_outcomes",
        "slopes",
    ]
    pairs = pd.DataFrame(rows, columns=names)
    for way, direction in (("moves", pairs["up"] - pairs["down"]), ("outcomes", pairs["lead"])):
        # Moves to the key are so plain that, in one family, they would carry the others through.
        pairs[f"p_{way}_adjusted"] = pairs.groupby("to_key")[f"p_{way}"].transform(adjust)
        pairs[way] = np.sign(direction).where(pairs[f"p_{way}_adjusted"] < ALPHA, 0).astype(int)
    votes = pairs[WAYS]
    clash = (votes > 0).any(axis=1) & (votes < 0).any(axis=1)
    pairs["agreement"] = np.select(
        [clash, (votes != 0).sum(axis=1) >= 2], ["clash", "agree"], "open"
    )
    return pairs
