"""Run all the checks of fit, reliability and fairness, and keep their tables together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.core.copies import copy_weights
from analysis.core.disclosure import Cells
from analysis.core.inference import ALPHA
from analysis.core.observed import observed_shares, option_shares
from analysis.core.totals import earned
from analysis.errors import InputError
from analysis.models import Fit
from analysis.models.dichotomous import compare_models, fit_3pl, fit_rasch
from analysis.models.random_rows import random_rows
from analysis.quality.classical import cronbach_alpha, item_correlations, item_statistics
from analysis.quality.dependence import q3
from analysis.quality.dif import answered_by_both, describe_groups, purified_dif
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.groups import FEWEST_TO_COMPARE, group_pairs
from analysis.quality.item_fit import distractor_fit, grouped_chi_square, s_x2
from analysis.study import Study, as_study
from analysis.study.blanks import KINDS, blank_kinds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax


@dataclass(frozen=True, eq=False)
class Reliability:
    """Each table has a `wave` and a `group`, which is empty for all students together."""

    alpha: pd.DataFrame
    items: pd.DataFrame
    correlations: pd.DataFrame

    @property
    def negative_pairs(self) -> pd.DataFrame:
        return self.correlations[(self.correlations["phi"] < 0) & (self.correlations["p"] < ALPHA)]


def blank_table(study: Study) -> pd.DataFrame:
    """Count each item's blanks by kind, in each wave, overall and by group.

    Args:
        study: As `load_study` returns it.

    A row for each `item`, `wave` and `group` (empty for everyone), with how many `answered` it,
    `skipped` it, had `not_reached` it (it is among two or more blanks at the end) or were
    `not_given` it (a booklet or a shorter form, told from how the blanks lie).
    `percent_blank` is 100 (skipped + not reached) / those who were given it. An unscorable mark
    counts as a blank.

    >>> from analysis import simulate
    >>> study = simulate(200, 6)
    >>> study.codes[:3, 4:] = -1
    >>> blank_table(study)["not_reached"].tolist()
    [0, 0, 0, 0, 3, 3]
    """
    cells = Cells(as_study(study))
    kinds, names = blank_kinds(cells.study), cells.study.item_names
    tables = [
        pd.DataFrame({"item": names, "wave": wave, "group": group}).assign(
            **{name: (kinds[sets] == kind).sum(axis=0) for kind, name in enumerate(KINDS)}
        )
        for wave, _, group, sets in cells.slices("all", "group")
    ]
    table = pd.concat(tables, ignore_index=True)
    blank = table["skipped"] + table["not_reached"]
    return table.assign(percent_blank=100 * blank / (blank + table["answered"]))


def reliability(study: Study) -> Reliability:
    """Alpha, item statistics and item correlations in each wave, overall and by group.

    alpha = k / (k - 1) * (1 - the sum of the k items' variances / the variance of their total)

    Each figure uses those who answered the item, or both items of a pair. A student's total is
    equated to the whole test for items not given or not reached. `upper_lower` is the share
    correct in the strongest band of total score, about a fifth, less that in the weakest. The
    figures by wave and group may leave out a few students, as docs/privacy.md explains.

    Args:
        study: As `load_study` returns it.

    The tables `alpha` (with Feldt's 95% limits), `items` and `correlations`.

    >>> from analysis import simulate
    >>> alpha = reliability(simulate(500, 20)).alpha
    >>> bool(0.7 < alpha["low"][0] < alpha["alpha"][0] < alpha["high"][0] < 0.95)
    True
    """
    cells, alphas, items, pairs = Cells(as_study(study)), [], [], []
    for wave, _, name, sets in cells.slices("all", "group"):
        group = cells.study.select(sets)
        alphas.append((wave, name, len(sets), cells.totals[sets].mean(), *cronbach_alpha(group)))
        items.append(item_statistics(group).assign(wave=wave, group=name))
        pairs.append(item_correlations(group).assign(wave=wave, group=name))
    bands = (
        option_shares(cells.study).query("correct and by == 'ability'").groupby(["item", "wave"])
    )
    spread = (bands["share"].last() - bands["share"].first())[bands.size() > 1]
    spread = spread.reset_index(name="upper_lower").assign(group="")
    columns = ["wave", "group", "respondents", "mean_score", "alpha", "low", "high"]
    return Reliability(
        pd.DataFrame(alphas, columns=columns),
        pd.concat(items).query("respondents >= @cells.floor").merge(spread, "left"),
        pd.concat(pairs, ignore_index=True),
    )


@dataclass(frozen=True, eq=False)
class ModelFit:
    models: pd.DataFrame
    parameters: pd.DataFrame  # the 2PL's discrimination and difficulty, and the 3PL's guessing
    key_fit: pd.DataFrame
    distractor_fit: pd.DataFrame
    grouped: pd.DataFrame  # chi-square in ability groups, which flags nothing
    observed: pd.DataFrame  # the share correct by ability
    q3: pd.DataFrame

    def plot(self, items: str | Iterable[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """For one item or several, the observed shares correct over the 2PL's curve."""
        from analysis import plots

        return plots.key_fit(self, items, ax=ax)


def model_fit(nested: Fit, two_pl: Fit) -> ModelFit:
    """Compare the Rasch model, 2PL and 3PL, and test how well each item's curves fit.

    S-X² = the sum over total scores of (observed - expected)² / expected, for right and wrong in
    `key_fit` and among the wrong answers in `distractor_fit`. Yen's Q3 is the correlation of two
    items' residuals. A blank leaves a student out of its item, and counts towards the total as a
    seeded draw from the model. An item with too few answers is not `tested`.

    Args:
        nested, two_pl: `fit(study)` and `fit(study, "2pl")`.

    >>> from analysis import fit, simulate
    >>> study = simulate(500, 12)
    >>> checks = model_fit(fit(study), fit(study, "2pl"))
    >>> checks.models["model"].tolist(), int(checks.key_fit["flagged"].sum())
    (['Rasch', '2PL', '3PL'], 0)
    """
    if not (isinstance(nested, Fit) and isinstance(two_pl, Fit)):
        raise InputError('`model_fit` needs two fits: `fit(study)` and `fit(study, "2pl")`.')
    study, three_pl = nested.study, fit_3pl(two_pl)
    theta = nested.plausible_abilities(np.random.default_rng(study.settings.resampling.seed))
    parameters = two_pl.table()[["item", "discrimination", "difficulty"]]
    return ModelFit(
        compare_models(fit_rasch(study, two_pl.nodes), two_pl, three_pl),
        parameters.assign(guessing=three_pl.items["guessing"]),
        s_x2(two_pl),
        distractor_fit(nested),
        grouped_chi_square(two_pl),
        observed_shares(study, theta).query("correct"),
        q3(two_pl),
    )


@dataclass(frozen=True, eq=False)
class Fairness:
    dif: pd.DataFrame
    distractors: pd.DataFrame
    difficulties: pd.DataFrame
    removed: pd.DataFrame
    gaps: pd.DataFrame

    @property
    def untested(self) -> list[str]:
        """The items that no comparison could test."""
        tested = self.dif.groupby("item", sort=False)["tested"].any()
        return list(tested.index[~tested])

    def plot(
        self, focal: str | None = None, wave: str | None = None, *, ax: "Ax" = None
    ) -> "Figure":
        """Each item's delta in one focal group and wave, the first by default."""
        from analysis import plots

        return plots.group_difficulties(self, focal, wave, ax=ax)

    def _repr_html_(self) -> str:
        return self.dif.to_html(index=False, max_rows=60)


def fairness(study: Study, purify: bool = True) -> Fairness:
    """Compare each large enough group with the reference, in each wave.

    delta = -2.35 ln(the Mantel-Haenszel odds ratio of being right, reference against focal, among
    students of equal total score). A blank leaves a student out of its item, whatever its cause.
    Where answers are missing the total is equated to the whole test, so that a group that ran out
    of time, or had a shorter form, is not matched with weaker students. A row counts for less if it
    may be random or a copy, and the p-values allow for classmates answering alike.

    Args:
        study: A study with a `group`.

    `dif` for the keys and `distractors` for the wrong answers, each saying what was `tested` and
    `flagged`; each group's Rasch `difficulties`; and the items `removed` until none is flagged,
    with the groups' `gaps` before and after.

    >>> from dataclasses import replace
    >>> from analysis import simulate
    >>> study = replace(simulate(600, 12), groups=pd.Categorical(["day", "evening"] * 300))
    >>> study.codes[1::4, 0] = 1  # half of the evening class gets the first item wrong
    >>> fairness(study).dif.query("flagged")[["item", "favours"]].to_numpy().tolist()
    [['Q1', 'day']]
    """
    cells = Cells(study := as_study(study))
    if cells.study.groups is None:
        raise InputError(
            "Fairness needs groups, other than single classes. Name their column with --group, or "
            "`group` in the study. If that column was wrongly taken for the classes, add "
            "--classroom none."
        )
    # The joint fit weights all rows alike, so that its results agree with R's.
    unweighted = study.settings.model.estimation == "joint"
    weights = None if unweighted else copy_weights(study) * (1 - random_rows(study))
    pairs = list(group_pairs(study, weights))
    if not pairs:
        raise InputError(
            "Fairness needs the reference group and one other with "
            f"{max(FEWEST_TO_COMPARE, cells.floor)} students or more in the same wave. "
            "Check --group and --reference."
        )
    marks = 100 * earned(cells.study.codes, blank_kinds(cells.study))
    members = {(wave, group): sets for wave, _, group, sets in cells.slices("group")}
    tables = []
    for pair in pairs:
        wave, *names = pair.labels.values()
        sides = [members.get((wave, name), np.zeros(0, int)) for name in names]
        tests, removed = purified_dif(pair, purify)
        tests = tests.join(describe_groups(*map(cells.study.select, sides)))
        rasch = ["b_reference", "b_focal", "focal_mean"]
        tests, difficulties = tests.drop(columns=rasch), tests[["item", *pair.labels, *rasch]]
        kept, shared = ~tests["item"].isin(removed["item"]), answered_by_both(pair)
        gaps = pd.DataFrame([pair.labels]).assign(items_after=kept.sum())
        for when, items in (("before", shared), ("after", shared & kept)):
            reference, focal = (pd.DataFrame(marks[sets][:, items]).mean(axis=1) for sets in sides)
            gaps[f"gap_{when}"] = focal.mean() - reference.mean()
            gaps[f"se_{when}"] = np.hypot(focal.sem(), reference.sem())
        tables.append((tests, distractor_dif(pair, kept.to_numpy()), difficulties, removed, gaps))
    return Fairness(*(pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)))
