"""How matched students' answers changed from the first wave to the last."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Gate, Slice, enough
from analysis.core.inference import (
    clustered_error,
    margin,
    wilson_interval,
)
from analysis.core.strata import end_waves, matched_sets, tabulate
from analysis.core.totals import earned
from analysis.errors import InputError
from analysis.learning.orders import supported_orders
from analysis.learning.prediction import with_limits
from analysis.learning.symmetry import ordered_pairs, symmetry_tests
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import CalibratedItem, Calibration, match
from analysis.study import as_study
from analysis.study.blanks import blank_kinds
from analysis.study.data import ENOUGH_TO_ORDER, MISSING, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

MOVEMENT = [
    "answers",
    "better",
    "worse",
    "same",
    "unresolved",
    "net",
    "low",
    "high",
    "balance",
    "balance_low",
    "balance_high",
]


@dataclass(frozen=True, eq=False)
class Transitions:
    """Aggregates only. In every table an item's options stand in ranked order, the key first.

    Every figure is about all the matched students. Where exact ones would give away a few students,
    an item's counts are `rounded`, and so are the `gain`'s two means. With fewer than 100 matched
    students no single item is tested, and `symmetry` is empty.
    """

    waves: tuple[str, str]
    matched: int
    unmatched: tuple[int, int]  # only in the first wave, only in the last
    counts: dict[str, pd.DataFrame]  # for each item, before (rows) by after (columns)
    symmetry: pd.DataFrame  # an item's McNemar-Bowker test
    options: pd.DataFrame  # each option's `label`, chance of ending correct, and net inflow
    pairs: pd.DataFrame  # two options: the moves between them, and what each of three ways supports
    movement: pd.Series  # among those wrong both times
    direction: int  # of that movement: 1 if shown to be up, -1 if down, and otherwise 0
    gain: pd.Series

    def one_way(self) -> pd.DataFrame:
        """Where clearly more students `moved` from the answer `before` to the answer `after` than
        came `back`. `label` is the user's for the answer that they moved into, or empty.
        """
        rows = [
            (r.item, *(r.lower, r.higher)[:: r.moves], *(r.up, r.down)[:: r.moves])
            for r in self.pairs.query("moves != 0").itertuples()
        ]
        labels = self.options[["item", "option", "label", "rounded"]].rename(
            columns={"option": "after"}
        )
        return pd.DataFrame(rows, columns=["item", "before", "after", "moved", "back"]).merge(
            labels
        )

    def plot(self, items: str | Iterable[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """For one item or several, how many went from each answer to each other."""
        from analysis import plots

        return plots.transition_grids(self, items, ax=ax)

    def _repr_html_(self) -> str:
        return self.options.to_html(index=False, max_rows=60)


def transitions(
    study: Study, calibration: Calibration, adjustments: Adjustments | None = None
) -> Transitions:
    """Follow matched students from the first wave to the last, and read it against a ranking.

    net movement = (moves to a better wrong answer - moves to a worse one) / cases wrong both times
    normalised gain = (after - before) / (100 - before), in percent correct

    A blank in either wave leaves a student out of that item's table. In the gain a skipped item is
    wrong, and one not given or not reached counts as the student's chance of getting it right.

    Args:
        study: A study with two or more waves, and ids that link them.
        calibration: The ranking: the study's own, `calibrate(rank(study))`, or a saved one.
        adjustments: As in `fit`.

    >>> from analysis import calibrate, rank, simulate
    >>> study = simulate(200, 8, waves=2)
    >>> changes = transitions(study, calibrate(rank(study, cache=False, progress=False)))
    >>> changes.matched, bool(changes.gain["low"] > 10), changes.counts["Q1"].shape
    (200, True, (5, 5))
    """
    gate, floor = Gate(study := as_study(study)), study.settings.privacy.min_group
    before, _, unmatched = matched_sets(study)
    if not gate.ends:
        raise InputError(
            f"Transitions need {floor} students with the same id in two waves; found {len(before)}."
        )
    matched = match(gate.study, calibration)
    units = (adjustments or Adjustments(study)).units[before]
    items, codes = matched.calibration.items, matched.study.codes
    exact, counts, options = {}, {}, []
    for item, answers in zip(items, codes.T, strict=True):
        pairs, both = gate.both_times(answers >= 0)
        if enough(study, len(both)):
            labels = item.as_item().options
            ranks = pd.Series([0, *(wrong.rank for wrong in item.distractors)], labels, "Int64")
            ranks = ranks.sort_values(kind="stable")
            places = ranks.index.get_indexer(labels)
            exact[item.item] = table = tabulate((len(ranks), len(ranks)), *places[answers[pairs]])
            counts[item.item] = pd.DataFrame(both.count(table), ranks.index, ranks.index)
            options.append(_options(study, item.item, ranks, table, both))
    if not counts:
        raise InputError(f"No item was answered in both waves by {floor} students.")
    tested = exact if len(before) >= ENOUGH_TO_ORDER else {}
    movement = _movement(items, codes[gate.followed], units)
    up, down = movement.filter(like="low") > 0, movement.filter(like="high") < 0
    by_option = pd.concat(options, ignore_index=True)
    ordered = ordered_pairs([item for item in items if item.item in counts], tested, counts)
    return Transitions(
        end_waves(study),
        len(before),
        unmatched,
        counts,
        symmetry_tests(tested),
        by_option,
        ordered.merge(by_option[["item", "rounded"]].drop_duplicates()),
        movement,
        int(up.all()) - int(down.all()),
        _gain(gate, units),
    )


def followed_on_an_item(study: Study) -> bool:
    """Whether enough students answered some item in both waves for `transitions` to describe."""
    answered = study.codes[np.array(matched_sets(study)[:2])] >= 0
    return enough(study, answered.all(axis=0).sum(axis=0).max())


def _movement(items: list[CalibratedItem], codes: NDArray, units: NDArray) -> pd.Series:
    """Among cases wrong both times: each kind of move's share, and two measures with 95% limits.

    Teaching that merely makes one option rarer sends traffic one way, up or down as that option
    happens to rank, and with enough students any such traffic is significant. What marks learning
    is that the items agree. So the interval of `net` takes items as clusters as well as students.

    A popular option that is taught away dominates `net`, and the popular ones are mostly the worse.
    In `balance` a pair counts the same whichever option changed in popularity: it is the items'
    mean of the sum of (up - down) / (up + down + 2) over their ordered pairs.
    """
    counted = (codes > 0).all(axis=0)
    signs, leans = np.zeros(counted.shape), np.zeros(len(items))
    for index, (old, new) in enumerate(np.moveaxis(codes.clip(0), -1, 0)):
        better = supported_orders(items[index])
        signs[:, index] = (1 * better - better.T)[new, old]
        up = tabulate(better.shape, new, old)
        leans[index] = ((up - up.T) / (up + up.T + 2))[better].sum()
    answers = counted.sum().clip(1)
    shares = np.sum([signs > 0, signs < 0, counted & np.equal(*codes)], axis=(1, 2)) / answers
    net, each_item = signs.sum() / answers, np.arange(len(items))
    influence = (signs - net * counted) / answers
    by_item, freedom = clustered_error(influence.sum(0), each_item, counted.any(0))
    by_student, students = clustered_error(influence.sum(1), units, counted.any(1))
    both = by_item**2 + by_student**2 - (influence**2).sum()
    reach = margin(np.sqrt(max(by_item**2, by_student**2, both)), min(freedom, students))
    limits = np.fmax(net - reach, -1), np.fmin(net + reach, 1)
    figures = counted.sum(), *shares, 1 - shares.sum(), net, *limits, *_mean(leans, each_item)
    return pd.Series(figures, MOVEMENT)


def _mean(values: NDArray, clusters: NDArray) -> NDArray:
    return with_limits(values.mean(), (values - values.mean()) / len(values), clusters)


@np.errstate(divide="ignore", invalid="ignore")
def _gain(gate: Gate, units: NDArray) -> pd.Series:
    """Percent correct on the items given in both waves, Hake's normalised gain and Cohen's d."""
    study, sets, (first, last) = gate.study, gate.followed, gate.ends
    given = (study.codes[sets] != MISSING).any(axis=1).all(axis=0)
    pre, post = (
        100 * earned(study.codes, blank_kinds(study))[:, given].mean(axis=1, dtype=float)[sets]
    )
    change, low, high = _mean(post - pre, units)
    return pd.Series(
        {
            "before": first.mean(pre.mean(), 100),
            "after": last.mean(post.mean(), 100),
            "change": change,
            "low": low,
            "high": high,
            # With all its digits, it would give back a mean that was rounded.
            "normalised_gain": np.round(change / (100 - pre.mean()), 2 if first.rounded else 15),
            "rounded": float(first.rounded),
            "effect_size": change / np.sqrt((pre.var(ddof=1) + post.var(ddof=1)) / 2),
        }
    )


def _options(
    study: Study, item: str, ranks: pd.Series, table: NDArray, both: Slice
) -> pd.DataFrame:
    def shown(students: NDArray) -> NDArray[np.float64]:
        return np.where(enough(study, students), students, np.nan)

    started, ended_right = both.count(table.sum(axis=1)), both.count(table[:, 0])
    low, high = wilson_interval(ended_right, shown(started))
    between = table[1:, 1:] * (1 - np.eye(len(table) - 1))
    inflow, outflow = both.count(between.sum(axis=0)), both.count(between.sum(axis=1))
    labels = study.items[study.item_names.index(item)].misconceptions
    return pd.DataFrame({"item": item, "option": ranks.index}).assign(
        label=["; ".join(label for own, label in labels if own == name) for name in ranks.index],
        rank=ranks.array,
        started=started,
        correct_after=ended_right / shown(started),
        low=low,
        high=high,
        net_inflow=[np.nan, *(inflow - outflow) / shown(inflow + outflow)],
        rounded=both.rounded,
    )
