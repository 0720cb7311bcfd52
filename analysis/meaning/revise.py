"""Which items to revise: every check of an item, gathered into one verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.core.inference import ALPHA, adjust, wilson_interval
from analysis.core.observed import option_shares
from analysis.meaning.modules import Modules
from analysis.meaning.modules import modules as find_modules
from analysis.meaning.reasons import KEEP, LOOK, NOTE, REVISE, Reason
from analysis.models import fit
from analysis.quality.groups import group_pairs
from analysis.quality.screening import poor_keys
from analysis.quality.summary import Fairness, ModelFit, fairness, model_fit
from analysis.ranking.order import Order
from analysis.ranking.rank import Ranking, rank
from analysis.study import as_study
from analysis.study.blanks import NOT_GIVEN, NOT_REACHED, SKIPPED, blank_kinds
from analysis.study.data import CORRECT, ENOUGH_TO_ORDER, Study
from analysis.study.marks import is_code

RARE = 0.01  # of the answers, and surely under twice that
MANY_BLANKS = 0.1  # of those given the item, and surely over twice the median item's share
TOP_FIFTH = 1.4  # the mean of the highest fifth of a standard normal


@dataclass(frozen=True, eq=False, repr=False)
class Revision:
    """What `what_to_revise` returns.

    `items` has a row for each item, the most pressing first: its `verdict` (revise, look at or
    keep), the `reasons` for it and any other `notes` in plain words, their `codes`, and its `text`.
    `unchecked` lists the codes of the checks that this study could not support, on which "keep" is
    silent.
    """

    items: pd.DataFrame
    found: tuple[Reason, ...]  # the most pressing first
    unchecked: tuple[str, ...]

    @property
    def reasons(self) -> pd.DataFrame:
        """A row for each reason or note: the fields of `Reason`, its `cause`, `evidence` and
        `advice`, and the first two together as `words`.
        """
        rows = [(*one, *one.words()) for one in self.found]
        table = pd.DataFrame(rows, columns=[*Reason._fields, "cause", "evidence", "advice"])
        return table.assign(words=table["cause"] + " " + table["evidence"])

    def of(self, item: str) -> list[Reason]:
        return [one for one in self.found if one.item == item]

    def __repr__(self) -> str:
        return self.items.to_string(index=False)

    def _repr_html_(self) -> str:
        return self.items.to_html(index=False)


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
    return revision(study, ranking, checks, groups, find_modules(study, fitted=ranking.fit))


def revision(
    study: Study,
    order: Order | None = None,
    checks: ModelFit | None = None,
    groups: Fairness | None = None,
    modules: Modules | None = None,
) -> Revision:
    """`what_to_revise`, from the results that are already at hand."""
    shares = option_shares(study)  # for the evidence alone, so the floor decides no verdict
    bands = shares.query("by == 'ability'")
    keys = list(_of_keys(study, bands))
    found = [*_of_blanks(study), *_of_rare_options(study)]
    curves = list(_of_order(order, bands)) if order else []
    curves += _of_fit(checks) if checks else ()
    found += _of_dependence(study, checks, modules) if checks else ()
    found += _of_fairness(study, groups, shares) if groups else ()
    # An item that everybody guesses has no curves to judge, and a wrong key upsets every other
    # check of its item. What those checks say would only hide the cause.
    finding = {one.item: one.code for one in keys}
    found += [one for one in curves if finding.get(one.item) != "too_hard"]
    found = keys + [one for one in found if finding.get(one.item) != "doubtful_key"]
    found.sort(key=Reason.urgency)

    texts = {item.name: item.text for item in study.items}
    pressing = [one.item for one in found if one.verdict != NOTE]
    rows = []
    for name in dict.fromkeys([*pressing, *texts]):
        own = [one for one in found if one.item == name]
        reasons, notes = (
            " ".join(" ".join(one.words()[:2]) for one in own if (one.verdict == NOTE) == noted)
            for noted in (False, True)
        )
        codes = " ".join(dict.fromkeys(one.code for one in own))
        rows.append((name, own[0].verdict if reasons else KEEP, reasons, notes, codes, texts[name]))
    unchecked = ["weak_key"] * (study.student_count < ENOUGH_TO_ORDER) + ["beats_key"] * (not order)
    unchecked += ["unfair", "unfair_distractor"] * (not groups)
    unchecked += ["dependent", "key_misfit", "distractor_misfit"] * (not checks)
    columns = ["item", "verdict", "reasons", "notes", "codes", "text"]
    return Revision(pd.DataFrame(rows, columns=columns), tuple(found), tuple(unchecked))


def _percents(shares: pd.DataFrame, item: str, option: str, *levels: str) -> tuple[float, ...]:
    """Who chose it, in each of these groups or bands of `shares`. NaN where that is withheld."""
    rows = shares[(shares["item"] == item) & (shares["option"] == option)]
    sums = rows.groupby("level")[["count", "respondents"]].sum().reindex(levels)
    return tuple(100 * sums["count"] / sums["respondents"])


def _of_keys(study: Study, bands: pd.DataFrame) -> Iterator[Reason]:
    for row in poor_keys(study).itertuples():
        verdict, value = REVISE if row.sure else LOOK, row.correlation
        options: tuple[str, ...] = ()
        if row.finding == "doubtful_key":
            value, options = row.likelier_correlation, (row.likelier,)
            top = bands["level"].max()
            percents = _percents(bands, row.item, row.likelier, top)
            percents += _percents(bands, row.item, row.key, top)
        elif row.finding == "weak_key":
            # The bands' total score includes this item, which would flatter it. So these come from
            # the regression of the answer on the score on the other items.
            lead = TOP_FIFTH * row.correlation * np.sqrt(row.share * (1 - row.share))
            percents = tuple(100 * np.clip([row.share + lead, row.share - lead], 0, 1))
        else:
            verdict, percents = NOTE, (100 * row.share, 100 * row.guess)
        yield Reason(row.item, row.finding, verdict, value, percents, options, row.key)


def _of_blanks(study: Study) -> Iterator[Reason]:
    kinds = blank_kinds(study)
    skipped, unreached = ((kinds == kind).sum(axis=0) for kind in (SKIPPED, NOT_REACHED))
    given = np.maximum((kinds != NOT_GIVEN).sum(axis=0), 1)
    share, low = (skipped + unreached) / given, wilson_interval(skipped + unreached, given)[0]
    usual = np.median(share)
    for index in np.flatnonzero((share >= MANY_BLANKS) & (low > max(2 * usual, MANY_BLANKS / 2))):
        code = ("not_reached", NOTE) if unreached[index] > skipped[index] else ("blanks", LOOK)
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


def _of_order(order: Order, bands: pd.DataFrame) -> Iterator[Reason]:
    """For each item, the wrong answer whose slope is furthest above the key's."""
    options = order.ranked(filtered=True)
    steep = options[adjust(ndtr(-options["gain_on_key"] / options["gain_se"])) < ALPHA]
    for row in steep.sort_values("gain_on_key").drop_duplicates("item", keep="last").itertuples():
        percents = _percents(bands, row.item, row.option, bands["level"].max(), "1")
        yield Reason(row.item, "beats_key", REVISE, row.gain_on_key, percents, (row.option,))


def _of_fit(checks: ModelFit) -> Iterator[Reason]:
    for code, table in ("key_misfit", checks.key_fit), ("distractor_misfit", checks.distractor_fit):
        for row in table[table["flagged"]].itertuples():
            yield Reason(row.item, code, NOTE, 100 * row.rmsd)


def _of_dependence(study: Study, checks: ModelFit, modules: Modules | None) -> Iterator[Reason]:
    """Two items alone may repeat each other. More, or two of one cluster, share a stem or topic."""
    pairs = checks.q3[checks.q3["flagged"]]
    pairs = pd.concat([pairs, pairs.rename(columns={"first": "second", "second": "first"})])
    partners, scored = pairs["first"].value_counts(), study.scored()
    for row in pairs.sort_values("q3", ascending=False).drop_duplicates("first").itertuples():
        if modules and modules.explains(row.first, row.second):
            continue
        places = [study.item_names.index(name) for name in (row.first, row.second)]
        one, other = (study.items[place].cluster for place in places)
        shared = partners[row.first] + partners[row.second] > 2 or (one and one == other)
        first, second = scored[:, places].T
        by_chance = (1 + np.nanmean(2 * first - 1) * np.nanmean(2 * second - 1)) / 2
        percents = 100 - 100 * np.nanmean(abs(first - second)), 100 * by_chance
        code = ("shared_stem", NOTE) if shared else ("dependent", LOOK)
        yield Reason(row.first, *code, row.q3, percents, other=row.second)


def _of_fairness(study: Study, groups: Fairness, shares: pd.DataFrame) -> Iterator[Reason]:
    """For each item and group, the wave in which the difference is largest."""
    keys = {item.name: item.options[CORRECT] for item in study.items}
    of_keys = groups.dif.assign(code="unfair", option=groups.dif["item"].map(keys))
    of_keys["delta"] = -of_keys["delta_mh"]  # positive where the focal group is wrong more often
    table = pd.concat([of_keys, groups.distractors.assign(code="unfair_distractor", ets_class="")])
    table = table[table["flagged"]].assign(size=lambda rows: rows["delta"].abs())
    table = table.sort_values(["ets_class", "size"], ascending=False)
    for row in table.drop_duplicates(["code", "item", "focal"]).itertuples():
        group, other = (row.focal, row.reference) if row.delta > 0 else (row.reference, row.focal)
        in_wave = shares[(shares["by"] == "group") & (shares["wave"] == row.wave)]
        percents = _percents(in_wave, row.item, row.option, group, other)
        verdict = REVISE if row.ets_class == "C" else LOOK
        yield Reason(
            row.item, row.code, verdict, row.size, percents, (row.option,), other, group, row.wave
        )
