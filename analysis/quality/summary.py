"""Run all the checks of fit, reliability and fairness, and keep their tables together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import shown, shown_sets
from analysis.core.inference import ALPHA
from analysis.errors import InputError
from analysis.models import Fit
from analysis.models.draw import plausible_abilities
from analysis.quality.classical import cronbach_alpha, item_correlations, item_statistics
from analysis.quality.dependence import q3
from analysis.quality.dichotomous import compare_models, fit_3pl, fit_rasch
from analysis.quality.dif import dif, reduce_instrument
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.groups import large_groups
from analysis.quality.item_fit import GROUP_SIZE, distractor_fit, grouped_chi_square, s_x2
from analysis.quality.linking import linked_difficulties
from analysis.quality.observed import observed_shares
from analysis.study.blanks import (
    ANSWERED,
    NOT_GIVEN,
    NOT_REACHED,
    SKIPPED,
    blank_kinds,
    total_scores,
)
from analysis.study.data import MIN_GROUP, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

EVERYONE = ""  # in a `group` column


@dataclass(frozen=True, eq=False)
class Reliability:
    """Each table has a `wave` and a `group`, which is empty for all students together."""

    alpha: pd.DataFrame
    items: pd.DataFrame
    correlations: pd.DataFrame

    @property
    def negative_pairs(self) -> pd.DataFrame:
        return self.correlations[(self.correlations["phi"] < 0) & (self.correlations["p"] < ALPHA)]


def _parts(study: Study) -> Iterator[tuple[str, str, NDArray[np.int64]]]:
    """Each wave and group that may be described, with the positions of its response sets."""
    positions, study = np.flatnonzero(shown_sets(study)), shown(study)
    for wave, part in study.by_wave().items():
        sets = positions if study.waves is None else positions[study.waves == wave]
        if len(sets):
            yield wave, EVERYONE, sets
            yield from ((wave, name, sets[mask]) for name, mask in large_groups(part).items())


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
    kinds, tables = blank_kinds(study), []
    names = {
        "answered": ANSWERED,
        "skipped": SKIPPED,
        "not_reached": NOT_REACHED,
        "not_given": NOT_GIVEN,
    }
    for wave, group, sets in _parts(study):
        counts = {name: (kinds[sets] == kind).sum(axis=0) for name, kind in names.items()}
        tables.append(
            pd.DataFrame({"item": study.item_names, "wave": wave, "group": group, **counts})
        )
    table = pd.concat(tables, ignore_index=True)
    blank = table["skipped"] + table["not_reached"]
    return table.assign(percent_blank=100 * blank / (blank + table["answered"]))


def reliability(study: Study) -> Reliability:
    """Alpha, item statistics and item correlations in each wave, overall and by group.

    alpha = k / (k - 1) * (1 - the sum of the k items' variances / the variance of their total)

    Each figure uses those who answered the item, or both items of a pair. A student's total is
    equated to the whole test for items not given or not reached. Groups and waves of under ten have
    no rows, and a few others may be left out so that they cannot be found by subtraction.

    Args:
        study: As `load_study` returns it.

    The tables `alpha` (with Feldt's 95% limits), `items` and `correlations`.

    >>> from analysis import simulate
    >>> alpha = reliability(simulate(500, 20)).alpha
    >>> bool(0.7 < alpha["low"][0] < alpha["alpha"][0] < alpha["high"][0] < 0.95)
    True
    """
    alphas, items, pairs = [], [], []
    for wave, name, sets in _parts(study):
        group = study.select(sets)
        alphas.append((wave, name, len(group), total_scores(group).mean(), *cronbach_alpha(group)))
        items.append(item_statistics(group).assign(wave=wave, group=name))
        pairs.append(item_correlations(group).assign(wave=wave, group=name))
    alpha = pd.DataFrame(
        alphas, columns=["wave", "group", "respondents", "mean_score", "alpha", "low", "high"]
    )
    return Reliability(
        alpha, pd.concat(items, ignore_index=True), pd.concat(pairs, ignore_index=True)
    )


@dataclass(frozen=True, eq=False)
class ModelFit:
    models: pd.DataFrame
    parameters: pd.DataFrame  # the 2PL's discrimination and difficulty, and the 3PL's guessing
    key_fit: pd.DataFrame
    distractor_fit: pd.DataFrame
    grouped: pd.DataFrame  # chi-square in ability groups, overall and by `group`
    observed: pd.DataFrame  # the share correct by ability, overall and by `group`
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
    study, three_pl = nested.study, fit_3pl(two_pl)
    theta = plausible_abilities(two_pl, np.random.default_rng(study.settings.resampling.seed))
    keys = {item.name: item.options[0] for item in study.items}
    grouped, observed = [], []
    positions = np.flatnonzero(shown_sets(study))
    groups = {name: positions[mask] for name, mask in large_groups(shown(study)).items()}
    for name, sets in ({EVERYONE: np.arange(len(study))} | groups).items():
        grouped.append(grouped_chi_square(two_pl, sets).assign(group=name))
        size = len(sets)
        least = max(min(GROUP_SIZE, size // 5), size // 15, MIN_GROUP)
        shares = observed_shares(study.select(sets), theta[sets], least)
        observed.append(shares[shares["option"] == shares["item"].map(keys)].assign(group=name))
    parameters = two_pl.table()[["item", "discrimination", "difficulty"]]
    return ModelFit(
        compare_models(fit_rasch(study, two_pl.nodes), two_pl, three_pl),
        parameters.assign(guessing=three_pl.items["guessing"]),
        s_x2(two_pl),
        distractor_fit(nested),
        pd.concat(grouped, ignore_index=True),
        pd.concat(observed, ignore_index=True),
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
        """Each item in one focal group and wave, the first by default, against the reference."""
        from analysis import plots

        return plots.group_difficulties(self, focal, wave, ax=ax)

    def _repr_html_(self) -> str:
        return self.dif.to_html(index=False, max_rows=60)


def fairness(study: Study) -> Fairness:
    """Compare each group of ten or more with the reference, in each wave.

    delta = -2.35 ln(the Mantel-Haenszel odds ratio of being right, reference against focal, among
    students of equal total score). A blank leaves a student out of its item, whatever its cause.
    Where answers are missing the total is equated to the whole test, so that a group that ran out
    of time, or had a shorter form, is not matched with weaker students.

    Args:
        study: A study with a `group`.

    `dif` for the keys and `distractors` for the wrong answers, each saying what was `tested` and
    `flagged`; each group's linked `difficulties`; and the items `removed` until none is flagged,
    with the groups' `gaps` before and after.

    >>> from dataclasses import replace
    >>> from analysis import simulate
    >>> study = replace(simulate(600, 12), groups=pd.Categorical(["day", "evening"] * 300))
    >>> study.codes[1::4, 0] = 1  # half of the evening class gets the first item wrong
    >>> fairness(study).dif.query("flagged")[["item", "favours"]].to_numpy().tolist()
    [['Q1', 'day']]
    """
    if study.groups is None:
        raise InputError(
            "Fairness needs groups. Name their column with --group, or `group` in the study."
        )
    table = dif(study)
    if table.empty:
        raise InputError(
            f"Fairness needs the reference group and one other with {MIN_GROUP} students or more "
            "in the same wave. Check --group and --reference."
        )
    return Fairness(
        table, distractor_dif(study), linked_difficulties(study, table), *reduce_instrument(study)
    )
