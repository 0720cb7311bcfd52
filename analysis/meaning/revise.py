"""Which items to revise: every check of an item, gathered into one verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtr

from analysis.core.disclosure import enough, shareable
from analysis.core.inference import ALPHA, wilson_interval
from analysis.core.observed import option_shares
from analysis.meaning.modules import Modules
from analysis.meaning.modules import modules as find_modules
from analysis.meaning.reasons import KEEP, LOOK, NOTE, REVISE, UNJUDGED, Reason, Words
from analysis.models import fit
from analysis.models.adjustments import Adjustments
from analysis.quality.groups import group_pairs
from analysis.quality.screening import doubtful_keys, key_statistics, measures_nothing, poor_keys
from analysis.quality.summary import Fairness, ModelFit, fairness, model_fit
from analysis.ranking.order import Order
from analysis.ranking.rank import Ranking, rank
from analysis.study import as_study
from analysis.study.blanks import NOT_GIVEN, NOT_REACHED, SKIPPED, blank_kinds
from analysis.study.data import ENOUGH_TO_ORDER, Study
from analysis.study.marks import is_code

RARE = 0.01  # of the answers, and surely under twice that
MANY_BLANKS = 0.1  # of those given the item, and surely over twice the median item's share


@dataclass(frozen=True, eq=False, repr=False)
class Revision:
    """What `what_to_revise` returns.

    `items` has a row for each item, the most pressing first: its `verdict` (revise, look at or
    keep), the `action` to take (check the key, consider dropping, rewrite later or keep), the
    `reasons` for it and any other `notes` in plain words, their `codes`, and its `text`.
    `unchecked` lists the codes of the checks that this study could not support, on which "keep" is
    silent. If the test `measures_nothing`, its items get "cannot tell" in place of "keep".
    """

    items: pd.DataFrame
    found: tuple[Reason, ...]  # the most pressing first
    unchecked: tuple[str, ...]
    warning: str  # what to say before all else if the test measures nothing, or else empty

    @property
    def measures_nothing(self) -> bool:
        return bool(self.warning)

    @property
    def reasons(self) -> pd.DataFrame:
        """A row for each reason or note: the fields of `Reason`, its `action`, `cause`, `evidence`
        and `advice`, and the cause and evidence together as `words`.
        """
        rows = [(*one, one.action, *one.words()) for one in self.found]
        table = pd.DataFrame(rows, columns=[*Reason._fields, "action", *Words._fields])
        return table.assign(words=table["cause"] + " " + table["evidence"])

    def of(self, item: str) -> list[Reason]:
        return [one for one in self.found if one.item == item]

    def __repr__(self) -> str:
        return f"{self.warning}\n{self.items.to_string(index=False)}".lstrip("\n")

    def _repr_html_(self) -> str:
        return f"<p>{self.warning}</p>" * self.measures_nothing + self.items.to_html(index=False)


def what_to_revise(source: Study | Ranking) -> Revision:
    """Say of each item whether to keep it, look at it or revise it, and why.

    A verdict needs a significance test behind it, and a cause that the item's author can act on.
    Anything else that is worth knowing is a note. docs/items-and-classes.md lists the checks.

    Args:
        source: A ranking, or a study, which is ranked if it has 100 students. With fewer, the
            checks that need them are `unchecked`.

    >>> from analysis import simulate
    >>> study = simulate(90, 12)
    >>> study.codes[::2, 3] = -1
    >>> what_to_revise(study).items.loc[0, ["item", "verdict", "reasons"]].tolist()
    ['Q4', 'look at', 'Many students skip it. 50% left it blank, against 0% for a typical ...']
    """
    study = source.fit.study if isinstance(source, Ranking) else as_study(source)
    groups = fairness(study) if any(group_pairs(study)) else None
    if study.student_count < ENOUGH_TO_ORDER:
        return revision(study, groups=groups)
    ranking = source if isinstance(source, Ranking) else rank(study, progress=False)
    checks = model_fit(ranking.fit, fit(study, "2pl"))
    modules = find_modules(study, fitted=ranking.fit)
    return revision(study, lambda: ranking, checks, groups, modules, ranking.fit.adjustments)


def revision(
    study: Study,
    order: Callable[[], Order] | None = None,
    checks: ModelFit | None = None,
    groups: Fairness | None = None,
    modules: Modules | None = None,
    adjustments: Adjustments | None = None,
    doubted: pd.DataFrame | None = None,
    warning: str | None = None,
) -> Revision:
    """`what_to_revise`, from the results that are already at hand.

    `order` takes all the refits, so it is called only if some wrong answer gains with the score.
    """
    adjustments = adjustments or Adjustments(study)
    # The bands serve the evidence alone, so the privacy floor decides no verdict.
    bands, keys = option_shares(study).query("by == 'ability'"), key_statistics(study, adjustments)
    if doubted is None:
        doubted = doubtful_keys(shareable(study.with_constant_items), adjustments)
    poor = list(_of_poor_keys(keys))
    found = [*poor, *_of_blanks(study), *_of_rare_options(study)]
    found += _of_dependence(study, checks, modules) if checks else ()
    found += _of_fairness(groups) if groups else ()
    curves = list(_of_order(order(), keys, bands)) if order and any(keys["rising"]) else []
    curves += _of_fit(checks) if checks else ()
    # An item that everybody guesses has no curves to judge, and a wrong key upsets every other
    # check of its item. What those checks say would only hide the cause.
    guessed, asked = {one.item for one in poor if one.code == "too_hard"}, set(doubted["item"])
    found += [one for one in curves if one.item not in guessed]
    found = [*_of_doubts(doubted, bands), *(one for one in found if one.item not in asked)]
    found.sort(key=Reason.urgency)

    unchecked = ["weak_key"] * keys.empty + ["beats_key"] * (not order or keys.empty)
    unchecked += ["unfair", "unfair_distractor"] * (not groups)
    unchecked += ["dependent", "key_misfit", "distractor_misfit"] * (not checks)
    warning = measures_nothing(study) if warning is None else warning
    items = _by_item(study, found, UNJUDGED if warning else KEEP)
    return Revision(items, tuple(found), tuple(unchecked), warning)


def _by_item(study: Study, found: list[Reason], otherwise: str) -> pd.DataFrame:
    texts, rows = {item.name: item.text for item in study.items}, []
    for name in dict.fromkeys([*(one.item for one in found if one.verdict != NOTE), *texts]):
        own = [one for one in found if one.item == name]
        reasons, notes = (
            " ".join(" ".join(one.words()[:2]) for one in own if (one.verdict == NOTE) == noted)
            for noted in (False, True)
        )
        judged = (own[0].verdict, own[0].action) if reasons else (otherwise, otherwise)
        codes = " ".join(dict.fromkeys(one.code for one in own))
        rows.append((name, *judged, reasons, notes, codes, texts.get(name, "")))
    columns = ["item", "verdict", "action", "reasons", "notes", "codes", "text"]
    return pd.DataFrame(rows, columns=columns)


def _in_outer_bands(bands: pd.DataFrame, item: str, option: str) -> tuple[float, float, bool]:
    """The percentage who chose it in the strongest and the weakest band, over all waves, and
    whether those are rounded. NaN where they are withheld.
    """
    waves = bands[(bands["item"] == item) & (bands["option"] == option)].groupby("wave")
    ends = [end[waves.size() > 1].sum(numeric_only=True) for end in (waves.last(), waves.first())]
    strongest, weakest = (100 * end["count"] / (end["respondents"] or np.nan) for end in ends)
    return strongest, weakest, any(end["rounded"] for end in ends)


def _of_doubts(doubted: pd.DataFrame, bands: pd.DataFrame) -> Iterator[Reason]:
    for row in doubted.itertuples():
        rival, _, rounded = _in_outer_bands(bands, row.item, row.likelier)
        key = _in_outer_bands(bands, row.item, row.key)[0]
        percents = 100 * row.likelier_share, 100 * row.key_share, rival, key
        facts = row.bayes_factor, percents, (row.likelier,), row.key
        yield Reason(row.item, "doubtful_key", REVISE, *facts, rounded=rounded)


def _of_poor_keys(keys: pd.DataFrame) -> Iterator[Reason]:
    for row in poor_keys(keys).itertuples():
        if row.finding == "too_hard":
            percents = 100 * row.share, 100 * row.guess
            yield Reason(row.item, "too_hard", NOTE, row.correlation, percents)
            continue
        percents = (100 * row.strongest, 100 * row.weakest) if row.may_show else (np.nan, np.nan)
        verdict = REVISE if row.flat else LOOK
        yield Reason(row.item, "weak_key", verdict, row.correlation, percents, (row.rival,))


def _of_blanks(study: Study) -> Iterator[Reason]:
    kinds = blank_kinds(study)
    skipped, unreached = ((kinds == kind).sum(axis=0) for kind in (SKIPPED, NOT_REACHED))
    given = np.maximum((kinds != NOT_GIVEN).sum(axis=0), 1)
    share = (skipped + unreached) / given
    usual, stopped = np.median(share), unreached > skipped
    stopped[-1] = True  # skipping the last item and stopping before it look the same
    p = bdtrc(skipped + unreached - 1, given, np.clip(2 * usual, MANY_BLANKS / 2, 1))
    for index in np.flatnonzero((share >= MANY_BLANKS) & (p * len(p) < ALPHA)):
        code = ("not_reached", NOTE) if stopped[index] else ("blanks", LOOK)
        percent = 100 * share[index]
        yield Reason(study.items[index].name, *code, percent, (percent, 100 * usual))


def _of_rare_options(study: Study) -> Iterator[Reason]:
    """Only options that are known to be on the paper count, since a stray mark is rare too."""
    declared = study.settings.options
    for item, counts in zip(study.items, study.counts(), strict=True):
        stated = item.name in declared if isinstance(declared, dict) else bool(declared)
        chosen = dict(zip(item.distractors, counts[1:], strict=True))
        rare = {
            option: count
            for option, count in sorted((chosen | dict.fromkeys(item.unchosen, 0)).items())
            if option not in (*item.unranked, *study.settings.unranked)
            and count < RARE * counts.sum()
            and wilson_interval(count, counts.sum())[1] < 2 * RARE
            and (stated or option in dict(item.option_texts) or (is_code(option) and count > 2))
        }
        if rare:
            most = 100 * max(rare.values()) / counts.sum()
            yield Reason(item.name, "unused_distractor", NOTE, most, options=tuple(rare))


def _of_order(order: Order, keys: pd.DataFrame, bands: pd.DataFrame) -> Iterator[Reason]:
    """For each item, the wrong answer whose slope is furthest above the key's, after Bonferroni's
    bound over the items, if its observed share surely rises too.

    Lucky guesses flatten a key's slope, so that is first scaled up by as much as they could.
    """
    options = order.ranked(filtered=True).merge(keys[["item", "share", "floor", "rising"]])
    known = 1 - options["floor"] / options["share"]  # of the right answers
    key_slope = (options["slope"] - options["gain_on_key"]).clip(lower=0)
    gain = options["gain_on_key"] - key_slope * (1 / known.where(known > 0) - 1)
    steep = options[ndtr(-gain / options["gain_se"]) * len(keys) < ALPHA]
    rows = steep.sort_values("gain_on_key").itertuples()
    for row in {row.item: row for row in rows if row.option in row.rising}.values():
        *percents, rounded = _in_outer_bands(bands, row.item, row.option)
        facts = row.gain_on_key, tuple(percents), (row.option,)
        yield Reason(row.item, "beats_key", REVISE, *facts, rounded=rounded)


def _of_fit(checks: ModelFit) -> Iterator[Reason]:
    for code, table in ("key_misfit", checks.key_fit), ("distractor_misfit", checks.distractor_fit):
        for row in table[table["flagged"]].itertuples():
            yield Reason(row.item, code, NOTE, 100 * row.rmsd)


def _of_dependence(study: Study, checks: ModelFit, modules: Modules | None) -> Iterator[Reason]:
    """Two items alone may repeat each other. More, or two of one cluster, share a stem or topic."""
    partners: dict[str, dict] = defaultdict(dict)  # each item's, with their Q3, the closest first
    for row in checks.dependent.itertuples():
        if not (modules and modules.explains(row.first, row.second)):
            partners[row.first][row.second] = partners[row.second][row.first] = row.q3
    for name, own in partners.items():
        partner, *others = own
        pair = study.select_items([name, partner])
        one, other = (item.cluster for item in pair.items)
        shared = others or len(partners[partner]) > 1 or (one and one == other)
        first, second = pair.scored().T
        sides = [first[(second == mark) & ~np.isnan(first)] for mark in (1, 0)]
        shown = all(enough(study, len(side)) for side in sides)
        percents = tuple(100 * side.mean() if shown else np.nan for side in sides)
        code = ("shared_stem", NOTE) if shared else ("dependent", LOOK)
        yield Reason(name, *code, own[partner], percents, other=partner)


def _of_fairness(groups: Fairness) -> Iterator[Reason]:
    """For each item and group, the wave of the gravest class and then the widest observed gap."""
    of_keys = groups.dif.assign(code="unfair", option="", delta=-groups.dif["delta_mh"])
    table = pd.concat([of_keys, groups.distractors.assign(code="unfair_distractor", ets_class="")])
    table["gap"] = (table["matched_focal"] - table["matched_reference"]).abs()
    table = table[table["flagged"]].sort_values(["ets_class", "gap"], ascending=False)
    for row in table.drop_duplicates(["code", "item", "focal"]).itertuples():
        percents = 100 * row.matched_focal, 100 * row.matched_reference
        facts = row.delta, percents, (row.option,) * bool(row.option), row.reference, row.focal
        verdict = REVISE if row.ets_class == "C" else LOOK
        yield Reason(row.item, row.code, verdict, *facts, row.wave, row.rounded)
