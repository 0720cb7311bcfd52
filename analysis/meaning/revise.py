"""What to revise: every check of an item, gathered into one verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.core.disclosure import shown
from analysis.core.inference import ALPHA, adjust, wilson_interval
from analysis.meaning.reasons import LOOK, REVISE, VERDICTS, Reason
from analysis.models import fit
from analysis.quality.groups import group_pairs
from analysis.quality.screening import doubtful_keys, weak_keys
from analysis.quality.summary import Fairness, ModelFit, blank_table, fairness, model_fit
from analysis.ranking.order import Order
from analysis.ranking.rank import Ranking, rank
from analysis.study.data import ENOUGH_TO_ORDER, Item, Study
from analysis.study.marks import is_code

RARE_PERCENT = 1.0  # of the answers, and surely under twice that
MANY_BLANKS = 10.0  # percent, and surely twice the median item's


@dataclass(frozen=True, eq=False, repr=False)
class Revision:
    """`items` has a row for each item, the most pressing first: its `verdict` (revise, look at or
    keep), its `reasons` in plain words, their `codes`, and its `text`. `reasons` has a row for each
    reason, with the fields of `Reason` and its `words`. `unchecked` lists the codes of the checks
    that this study could not support, on which "keep" is silent.
    """

    items: pd.DataFrame
    reasons: pd.DataFrame
    unchecked: tuple[str, ...]

    def __repr__(self) -> str:
        return self.items.to_string(index=False)

    def _repr_html_(self) -> str:
        return self.items.to_html(index=False)


def what_to_revise(source: Study | Ranking) -> Revision:
    """Say of each item whether to keep it, look at it or revise it, and why.

    Revise: a doubtful or weak key, a wrong answer that gains on the key as ability rises
    (slope - the key's slope > 0, at p < 0.05 adjusted over all options), or unfairness of class C.
    Look at: unfairness of class B or in the wrong answers, misfit, dependence on another item, a
    wrong answer that under 1% choose, or at least 10% blank and twice the usual share. An item that
    a student was never given is no blank.

    Args:
        source: A ranking, or a study, which is ranked if it has 100 students. With fewer, the
            checks that need a model are `unchecked`.

    >>> from analysis import simulate
    >>> study = simulate(90, 12)
    >>> study.codes[::2, 3] = -1
    >>> what_to_revise(study).items.loc[0, ["item", "verdict", "reasons"]].tolist()
    ['Q4', 'look at', '50% left it blank.']
    """
    study = source if isinstance(source, Study) else source.fit.study
    ranking = checks = None
    if len(np.unique(study.students)) >= ENOUGH_TO_ORDER:
        ranking = rank(study, progress=False) if isinstance(source, Study) else source
        checks = model_fit(ranking.fit, fit(study, "2pl"))
    groups = fairness(study) if any(group_pairs(shown(study))) else None
    return revision(study.items, own_reasons(study), ranking, checks, groups)


def own_reasons(study: Study) -> list[Reason]:
    """Those that need no model and no groups."""
    return [*_of_keys(study), *_of_blanks(study), *_of_rare_options(study)]


def revision(
    items: Sequence[Item],
    own: list[Reason],
    order: Order | None,
    checks: ModelFit | None,
    groups: Fairness | None,
) -> Revision:
    """The same, from results that are already at hand."""
    found = list(own)
    found += _of_order(order) if order else ()
    found += _of_fit(checks) if checks else ()
    found += _of_fairness(groups) if groups else ()
    unchecked = ["beats_key"] * (not order) + ["unfair", "unfair_distractor"] * (not groups)
    unchecked += ["key_misfit", "distractor_misfit", "dependent"] * (not checks)
    # A wrong key upsets every other check of its item, and they would only hide the cause.
    doubted = {one.item for one in found if one.code == "doubtful_key"}
    found = [one for one in found if one.item not in doubted or not one.follows_from_key]
    found.sort(key=Reason.urgency)

    by_item: dict[str, list[Reason]] = {}
    for reason in found:
        by_item.setdefault(reason.item, []).append(reason)
    texts = {item.name: item.text for item in items}
    by_item |= {name: [] for name in texts if name not in by_item}
    rows = [
        (
            name,
            reasons[0].verdict if reasons else VERDICTS[-1],
            " ".join(reason.words() for reason in reasons),
            " ".join(dict.fromkeys(reason.code for reason in reasons)),
            texts[name],
        )
        for name, reasons in by_item.items()
    ]
    return Revision(
        pd.DataFrame(rows, columns=["item", "verdict", "reasons", "codes", "text"]),
        pd.DataFrame([(*one, one.words()) for one in found], columns=[*Reason._fields, "words"]),
        tuple(unchecked),
    )


def _of_keys(study: Study) -> Iterator[Reason]:
    for row in doubtful_keys(study).itertuples():
        yield Reason(
            row.item, "doubtful_key", REVISE, row.likelier_correlation, (row.likelier,), row.key
        )
    for row in weak_keys(study).itertuples():
        yield Reason(row.item, "weak_key", REVISE, row.correlation, other=row.key)


def _of_blanks(study: Study) -> Iterator[Reason]:
    counts = (
        blank_table(study).query("group == ''").groupby("item", sort=False).sum(numeric_only=True)
    )
    counts["blank"] = counts["skipped"] + counts["not_reached"]
    counts = counts[counts["blank"] + counts["answered"] > 0]
    given = counts["blank"] + counts["answered"]
    share, low = counts["blank"] / given, wilson_interval(counts["blank"], given)[0]
    many = (100 * share >= MANY_BLANKS) & (low > max(2 * share.median(), MANY_BLANKS / 200))
    for item, row in counts[many].iterrows():
        code = "not_reached" if row["not_reached"] > row["skipped"] else "blanks"
        yield Reason(str(item), code, LOOK, 100 * share[item])


def _of_rare_options(study: Study) -> Iterator[Reason]:
    """Of options known to be on the paper: a stray mark is rare too, and is no distractor."""
    declared, every_count = study.settings.options, study.counts()
    for item, counts in zip(study.items, every_count, strict=True):
        if not counts.sum():
            continue
        stated = item.name in declared if isinstance(declared, dict) else bool(declared)
        chosen = dict(zip(item.distractors, counts[1:], strict=True))
        rare = {
            option: count
            for option, count in sorted((chosen | dict.fromkeys(item.unchosen, 0)).items())
            if option not in (*item.unranked, *study.settings.unranked)
            and 100 * count < RARE_PERCENT * counts.sum()
            and 100 * wilson_interval(count, counts.sum())[1] < 2 * RARE_PERCENT
            and (stated or option in dict(item.option_texts) or (is_code(option) and count > 2))
        }
        if rare:
            most = 100 * max(rare.values()) / counts.sum()
            yield Reason(item.name, "unused_distractor", LOOK, most, tuple(rare))


def _of_order(order: Order) -> Iterator[Reason]:
    options = order.ranked(filtered=True)
    p = adjust(ndtr(-options["gain_on_key"] / options["gain_se"]))
    for item, rows in options[p < ALPHA].groupby("item", sort=False):
        yield Reason(
            str(item), "beats_key", REVISE, rows["gain_on_key"].max(), tuple(rows["option"])
        )


def _of_fit(checks: ModelFit) -> Iterator[Reason]:
    for code, table in ("key_misfit", checks.key_fit), ("distractor_misfit", checks.distractor_fit):
        for row in table[table["flagged"]].itertuples():
            yield Reason(row.item, code, LOOK, 100 * row.rmsd)
    pairs = checks.q3[checks.q3["flagged"]]
    both_ways = pd.concat([pairs, pairs.rename(columns={"first": "second", "second": "first"})])
    for row in both_ways.sort_values("q3", ascending=False).drop_duplicates("first").itertuples():
        yield Reason(row.first, "dependent", LOOK, row.q3, other=row.second)


def _of_fairness(groups: Fairness) -> Iterator[Reason]:
    """For each item and group, the wave where it is worst."""
    for row in _worst(groups.dif, "delta_mh", ["ets_class"]):
        verdict = REVISE if row.ets_class == "C" else LOOK
        yield Reason(row.item, "unfair", verdict, row.delta_mh, (), row.reference, row.focal)
    for row in _worst(groups.distractors, "delta", []):
        yield Reason(
            row.item, "unfair_distractor", LOOK, row.delta, (row.option,), row.reference, row.focal
        )


def _worst(table: pd.DataFrame, size: str, first: list[str]) -> Iterator:
    if len(table):
        flagged = table.assign(size=table[size].abs())[table["flagged"]]
        flagged = flagged.sort_values([*first, "size"], ascending=False)
        yield from flagged.drop_duplicates(["item", "focal"]).itertuples()
