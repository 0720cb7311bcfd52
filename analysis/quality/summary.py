"""Run all the checks of fit, reliability and fairness, and keep their tables together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Gate, Slice, enough, shareable
from analysis.core.observed import observed_shares
from analysis.core.totals import AbilityScale, earned, sat_whole, unlinked_booklets
from analysis.errors import InputError
from analysis.models import Fit
from analysis.models.adjustments import Adjustments
from analysis.models.dichotomous import compare_models, fit_3pl, fit_rasch
from analysis.quality.classical import (
    item_correlations,
    item_statistics,
    score_reliability,
    tally_correct,
)
from analysis.quality.dependence import q3
from analysis.quality.dif import describe_groups, purified_dif
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.groups import FEWEST_TO_COMPARE, group_pairs
from analysis.quality.item_fit import distractor_fit, grouped_chi_square, s_x2
from analysis.study import Study, as_study
from analysis.study.blanks import KINDS, blank_kinds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

CRONBACH, MARGINAL = "Cronbach's alpha", "marginal reliability"


@dataclass(frozen=True, eq=False)
class Reliability:
    """Each table has a `wave` and a `group`, which is empty for all students together."""

    alpha: pd.DataFrame
    items: pd.DataFrame
    correlations: pd.DataFrame
    unlinked: list[list[str]]  # each booklet's items, where no shared item links the booklets

    @property
    def overall(self) -> pd.DataFrame:
        """The rows of `alpha` for all students, in the waves where it could be estimated."""
        return self.alpha.query("group == ''").dropna(subset="alpha")

    @property
    def marginal(self) -> bool:
        """Whether students sat different items, so that `alpha` holds a marginal reliability."""
        return bool((self.overall["kind"] == MARGINAL).any())


def blank_table(study: Study) -> pd.DataFrame:
    """Count each item's blanks by kind, in each wave, overall and by group.

    Args:
        study: As `load_study` returns it.

    A row for each `item`, `wave` and `group` (empty for everyone), with how many `answered` it,
    `skipped` it, had `not_reached` it (it is among two or more blanks at the end) or were
    `not_given` it.
    `percent_blank` is 100 (skipped + not reached) / those who were given it. An unscorable mark
    counts as a blank.

    >>> from analysis import simulate
    >>> study = simulate(200, 6)
    >>> study.codes[:3, 4:] = -1
    >>> blank_table(study)["not_reached"].tolist()
    [0, 0, 0, 0, 3, 3]
    """
    gate, tables = Gate(as_study(study), bands=False), []
    kinds, names = blank_kinds(gate.study), gate.study.item_names
    for one in gate.slices("all", "group"):
        counts = {
            name: one.count((kinds[one.sets] == kind).sum(axis=0), len(one.sets))
            for kind, name in enumerate(KINDS)
        }
        labels = {"item": names, "wave": one.wave, "group": one.level}
        tables.append(pd.DataFrame(labels | counts).assign(rounded=one.rounded))
    table = pd.concat(tables, ignore_index=True)
    blank = table["skipped"] + table["not_reached"]
    return table.assign(percent_blank=100 * blank / (blank + table["answered"]))


def reliability(study: Study) -> Reliability:
    """Reliability, item statistics and item correlations in each wave, overall and by group.

    alpha = k / (k - 1) * (1 - the sum of the k items' variances / the variance of their total)

    Where the average student answered under nine tenths of the items, as in booklets or an adaptive
    test, the column `alpha` holds the marginal reliability of what a student sat, and `kind` says
    so. Each other figure uses those who answered the item, or both items of a pair. A student's
    total is equated to the whole test for items not given or not reached. `upper_lower` is the
    share correct in the strongest band of total score, about a fifth, less that in the weakest.

    Args:
        study: As `load_study` returns it.

    The tables `alpha` (with Feldt's 95% limits, and the totals' mean and SD), `items` and
    `correlations`, and any `unlinked` booklets.

    >>> from analysis import simulate
    >>> alpha = reliability(simulate(500, 20)).alpha
    >>> bool(0.7 < alpha["low"][0] < alpha["alpha"][0] < alpha["high"][0] < 0.95)
    True
    """
    gate, alphas, items, pairs = Gate(as_study(study)), [], [], []
    study, length = gate.study, len(gate.study.items)
    scale = None if sat_whole(study.codes) else AbilityScale.of(study.codes)
    for one in gate.slices("all", "group"):
        group, totals = study.select(one.sets), gate.totals[one.sets]
        labels = {"wave": one.wave, "group": one.level}
        alpha, low, high = score_reliability(group, scale)
        own = item_statistics(group).assign(**labels, rounded=one.rounded, upper_lower=np.nan)
        alphas.append(
            {
                **labels,
                "respondents": len(group),
                "mean_score": one.mean(totals.mean(), length),
                "alpha": alpha,
                "low": low,
                "high": high,
                "kind": CRONBACH if sat_whole(group.codes) else MARGINAL,
                "sd_score": one.mean(totals.std(ddof=1), length),
                "items_answered": round(own["respondents"].sum() / len(group)),
                "rounded": one.rounded,
            }
        )
        own["share_correct"] = _share_correct(study, one)
        bands = [band for band in gate.slices("ability") if band.wave == one.wave]
        if bands and one.by == "all":
            own["upper_lower"] = _share_correct(study, bands[-1]) - _share_correct(study, bands[0])
        items.append(own.dropna(subset="share_correct"))
        pairs.append(item_correlations(group).assign(**labels))
    return Reliability(
        pd.DataFrame(alphas),
        pd.concat(items, ignore_index=True),
        pd.concat(pairs, ignore_index=True),
        unlinked_booklets(study),
    )


def _share_correct(study: Study, one: Slice) -> NDArray[np.float64]:
    """Each item's, as it may be published; NaN where too few answered it."""
    right, answers = tally_correct(study.codes[one.sets])
    return one.count(right, answers) / np.where(enough(study, answers), answers, np.nan)


@dataclass(frozen=True, eq=False)
class ModelFit:
    models: pd.DataFrame
    parameters: pd.DataFrame  # the 2PL's discrimination and difficulty, and the 3PL's guessing
    key_fit: pd.DataFrame
    distractor_fit: pd.DataFrame
    grouped: pd.DataFrame  # chi-square in ability groups, which flags nothing
    observed: pd.DataFrame  # the share correct by ability
    q3: pd.DataFrame
    by_total: bool  # whether `key_fit` compares at each total score, and not in bands of ability

    @property
    def misfits(self) -> dict[str, list[str]]:
        """The items whose `keys` misfit, and those whose `distractors` do."""
        return {"keys": _flagged(self.key_fit), "distractors": _flagged(self.distractor_fit)}

    @property
    def tested(self) -> dict[str, int]:
        """How many items' `keys`, and how many items' `distractors`, had the answers for a test."""
        tables = {"keys": self.key_fit, "distractors": self.distractor_fit}
        return {name: int(table["tested"].sum()) for name, table in tables.items()}

    @property
    def best_model(self) -> str:
        """By BIC."""
        return self.models.sort_values("bic")["model"].iloc[0]

    @property
    def unconverged(self) -> list[str]:
        return self.models.query("not converged")["model"].tolist()

    @property
    def dependent(self) -> pd.DataFrame:
        """The flagged rows of `q3`, the strongest first."""
        return self.q3.query("flagged").sort_values("q3", ascending=False)

    def plot(self, items: str | Iterable[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """For one item or several, the observed shares correct over the 2PL's curve."""
        from analysis import plots

        return plots.key_fit(self, items, ax=ax)


def _flagged(tests: pd.DataFrame) -> list[str]:
    return tests.query("flagged")["item"].unique().tolist()


def model_fit(nested: Fit, two_pl: Fit) -> ModelFit:
    """Compare the Rasch model, 2PL and 3PL, and test how well each item's curves fit.

    S-X² = the sum over total scores of (observed - expected)² / expected, for right and wrong in
    `key_fit`. Bands of ability take the totals' place where students sat different items, and among
    the wrong answers in `distractor_fit`. Yen's Q3 is the correlation of two items' residuals. A
    blank leaves a student out of its item. An item with too few answers is not `tested`.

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
        sat_whole(study.codes),
    )


@dataclass(frozen=True, eq=False)
class Fairness:
    dif: pd.DataFrame
    distractors: pd.DataFrame
    difficulties: pd.DataFrame
    removed: pd.DataFrame
    gaps: pd.DataFrame

    @property
    def reference(self) -> str:
        return self.dif["reference"].iloc[0]

    @property
    def focal(self) -> list[str]:
        return self.dif["focal"].unique().tolist()

    @property
    def unfair(self) -> list[str]:
        return _flagged(self.dif)

    @property
    def unfair_distractors(self) -> list[str]:
        """The items in which groups choose different wrong answers."""
        return _flagged(self.distractors)

    @property
    def share_tested(self) -> float:
        """Of the keys' tests, over all items, groups and waves."""
        return self.dif["tested"].mean()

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


def fairness(
    study: Study, adjustments: Adjustments | None = None, *, purify: bool = True
) -> Fairness:
    """Compare each large enough group with the reference, in each wave.

    delta = -2.35 ln(the Mantel-Haenszel odds ratio of being right, reference against focal, among
    students of equal total score). A blank leaves a student out of its item, whatever its cause.
    Where answers are missing the total is equated to the whole test, so that a group that ran out
    of time, or had a shorter form, is not matched with weaker students. A row counts for less if it
    may be random or a copy, and the p-values allow for classmates answering alike, and for the
    number of items, groups and waves.

    Args:
        study: A study with a `group`.
        adjustments: Those of a fit to this study, which saves working them out again.
        purify: Whether unfair items are taken out of the total on which the others are matched.

    `dif` for the keys and `distractors` for the wrong answers, each saying what was `tested` and
    `flagged`; each group's Rasch `difficulties`; and the items `removed` from the total, with the
    groups' `gaps` before and after. `matched_focal` is the focal group's share correct, or the
    `option`'s share of its wrong answers. `matched_reference` is the same share among students of
    the reference group with the same scores.

    >>> from dataclasses import replace
    >>> from analysis import simulate
    >>> study = replace(simulate(600, 12), groups=pd.Categorical(["day", "evening"] * 300))
    >>> study.codes[1::4, 0] = 1  # half of the evening class gets the first item wrong
    >>> fairness(study).dif.query("flagged")[["item", "favours"]].to_numpy().tolist()
    [['Q1', 'day']]
    """
    study = as_study(study)
    adjustments, study = adjustments or Adjustments(study), shareable(study)
    if study.groups is None:
        raise InputError(
            "Fairness needs groups, other than single classes. Name their column with --group, or "
            "`group` in the study. If that column was wrongly taken for the classes, add "
            "--classroom none."
        )
    pairs = group_pairs(study, adjustments.weights)
    if not pairs:
        raise InputError(
            f"Fairness needs the reference group and one other with {FEWEST_TO_COMPARE} students "
            "or more in the same wave, and no fewer than `privacy.min_group`. Check --group and "
            "--reference."
        )
    kinds, rasch, tables = blank_kinds(study), ["b_reference", "b_focal", "focal_mean"], []
    marks = earned(study.codes, kinds)
    for pair in pairs:
        tests, removed = purified_dif(pair, purify)
        kept = ~tests.index.isin(removed.index)
        tests = tests.join(describe_groups(pair)).assign(rounded=pair.rounded)
        wrong = distractor_dif(pair, kept).assign(rounded=pair.rounded)
        fair = marks[:, kept]
        if len(removed) and not sat_whole(study.codes):  # removed items had a say in those marks
            fair = earned(study.codes[:, kept], kinds[:, kept])
        gaps = pd.DataFrame([pair.labels]).assign(items_after=kept.sum())
        gaps[["gap_before", "se_before"]] = _gap(marks[:, pair.compared], pair.sides)
        gaps[["gap_after", "se_after"]] = _gap(fair[:, pair.compared[kept]], pair.sides)
        gaps["rounded"] = pair.rounded
        difficulties = tests[["item", *pair.labels, *rasch]]
        tables.append((tests.drop(columns=rasch), wrong, difficulties, removed, gaps))
    return Fairness(*(pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)))


def _gap(marks: NDArray, sides: list[Slice]) -> tuple[float, float]:
    """The focal group's mean percentage less the reference group's, and its standard error."""
    scores = [100 * pd.DataFrame(marks[one.sets]).mean(axis=1) for one in sides]
    reference, focal = (one.mean(own.mean(), 100) for one, own in zip(sides, scores, strict=True))
    return focal - reference, np.hypot(*(own.sem() for own in scores))
