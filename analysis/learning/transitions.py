"""How matched students' answers changed from the first wave to the last."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from analysis.errors import InputError
from analysis.inference import ALPHA, adjust, wilson_interval
from analysis.learning.calibration import CalibratedItem, Calibration, match
from analysis.learning.symmetry import bowker
from analysis.quality.observed import FEWEST_IN_BIN
from analysis.study.data import CORRECT, MIN_GROUP, MISSING, Study

MOVES = ["better", "worse", "same", "unresolved"]
WAYS = ["slopes", "moves", "outcomes"]


@dataclass(frozen=True, eq=False)
class Transitions:
    """Aggregates only. In every table an item's options stand in ranked order, the key first."""

    waves: tuple[str, str]
    matched: int
    unmatched: tuple[int, int]  # only in the first wave, only in the last
    counts: dict[str, pd.DataFrame]  # for each item, before (rows) by after (columns)
    symmetry: pd.DataFrame  # an item's McNemar-Bowker test
    options: pd.DataFrame  # the chance of ending correct, and the net inflow, for each option
    pairs: pd.DataFrame  # two options: the moves between them, and what each of three ways supports
    movement: pd.Series  # among those wrong both times
    gain: pd.Series

    def _repr_html_(self) -> str:
        return self.symmetry.to_html(index=False, max_rows=60)


def matched_sets(study: Study) -> tuple[NDArray, NDArray, tuple[int, int]]:
    """The positions of each matched student's first and last response set, and the unmatched.

    A match needs the same id, and one item answered both times.
    """
    if study.waves is None:
        return np.zeros(0, int), np.zeros(0, int), (len(study), 0)
    first, last = (np.flatnonzero(study.waves == study.waves.categories[end]) for end in (0, -1))
    _, in_first, in_last = np.intersect1d(
        study.students[first], study.students[last], return_indices=True
    )
    before, after = first[in_first], last[in_last]
    overlap = ((study.codes[before] != MISSING) & (study.codes[after] != MISSING)).any(axis=1)
    matched = int(overlap.sum())
    return before[overlap], after[overlap], (len(first) - matched, len(last) - matched)


def transitions(study: Study, calibration: Calibration) -> Transitions:
    """Read the changes against a ranking: the study's own, `calibrate(rank(study))`, or another's.

    A student who left an item blank in either wave is left out of that item's table.
    """
    study = (matched := match(study, calibration)).study
    first, last, unmatched = matched_sets(study)
    if study.waves is None or len(first) < MIN_GROUP:
        raise InputError(
            f"Transitions need {MIN_GROUP} students with the same id in two waves; found "
            f"{len(first)}."
        )
    before, after = study.codes[first], study.codes[last]
    counts, moves = {}, np.zeros((len(first), len(MOVES)))
    for index, item in enumerate(matched.calibration.items):
        counts[item.item] = _count(item, before[:, index], after[:, index])
        moves += _moves(item, before[:, index], after[:, index])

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
        counts,
        symmetry,
        options,
        pairs,
        _movement(moves),
        _gain(before, after),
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
    """The shares of each kind of move. The interval on `net` treats students as the units."""
    answers = moves.sum()
    shares = moves.sum(axis=0) / max(answers, 1)
    net = shares[0] - shares[1]
    residuals = moves[:, 0] - moves[:, 1] - net * moves.sum(axis=1)
    reach = (
        stats.t.isf(ALPHA / 2, len(moves) - 1)
        * residuals.std(ddof=1)
        * np.sqrt(len(moves))
        / max(answers, 1)
    )
    return pd.Series(
        [answers, *shares, net, net - reach, net + reach], ["answers", *MOVES, "net", "low", "high"]
    )


def _gain(before: NDArray, after: NDArray) -> pd.Series:
    """Percent correct on the items given in both waves, Hake's normalised gain and Cohen's d."""
    given = (before != MISSING).any(axis=0) & (after != MISSING).any(axis=0)
    pre, post = (100 * (codes[:, given] == CORRECT).mean(axis=1) for codes in (before, after))
    change = post.mean() - pre.mean()
    reach = stats.t.isf(ALPHA / 2, len(pre) - 1) * stats.sem(post - pre)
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
    -1 where it supports the reverse, and otherwise 0.
    """
    rows = []
    for item in calibration.items:
        table, ranked = (
            counts[item.item],
            {wrong.option: wrong for wrong in item.distractors if wrong.rank},
        )
        key, started = table.index[0], table.sum(axis=1)
        for higher, lower in combinations(
            [key, *(label for label in table.index if label in ranked)], 2
        ):
            up, down = table.at[lower, higher], table.at[higher, lower]
            p_moves = (
                min(1.0, 2 * stats.binom.cdf(min(up, down), up + down, 0.5))
                if up + down
                else np.nan
            )
            p_outcomes = lead = np.nan
            if higher != key and min(started[higher], started[lower]) >= FEWEST_IN_BIN:
                ended = [
                    (table.at[label, key], started[label] - table.at[label, key])
                    for label in (higher, lower)
                ]
                p_outcomes = stats.fisher_exact(ended).pvalue
                lead = ended[0][0] / started[higher] - ended[1][0] / started[lower]
            supported = higher != key and lower in ranked[higher].better_than
            rows.append(
                (
                    item.item,
                    higher,
                    lower,
                    higher == key,
                    up,
                    down,
                    p_moves,
                    lead,
                    p_outcomes,
                    int(supported),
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
