"""Which groups are compared, on what matching score, and how much each student counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analysis.core.disclosure import enough, shareable
from analysis.core.inference import adjust, chi2_tail, clustered_error, ratio_influence
from analysis.core.totals import NODES, AbilityScale, ability_bands, completed, sat_whole
from analysis.study.data import MISSING, Study

FEWEST_TO_COMPARE = 10  # students of each group
MATCHED = ["matched_reference", "matched_focal", "reference_answers", "focal_answers"]
ABILITY_STEP, ABILITY_LEVELS = 0.4, 40  # logits, and how many such steps
BORROWED_FREEDOM = 20  # how much the test's average design effect counts beside an item's own


@dataclass(frozen=True, eq=False)
class GroupPair:
    """One wave's response sets from the reference group and one focal group."""

    labels: dict[str, str]  # wave, reference and focal
    study: Study
    is_focal: NDArray[np.bool_]
    weights: NDArray[np.float64]
    comparisons: int  # of any group in any wave, in the whole study

    @cached_property
    def marks(self) -> NDArray[np.float32]:
        return completed(self.study.codes)

    @cached_property
    def _scales(self) -> list[AbilityScale]:
        """The reference and the focal group's own abilities, on the same items."""
        codes, pooled = self.study.codes, AbilityScale.of(self.study.codes)
        return [AbilityScale.of(codes[side], pooled) for side in (~self.is_focal, self.is_focal)]

    def strata(self, items: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The total score on these items, or its quantile if the study says so.

        Were a blank to add nothing, a group with more blanks would be matched with weaker students
        of the other, and every item that it did answer would seem to favour it.
        """
        codes, group = self.study.codes, self.study.settings.group
        # Where most marks are filled in, the items left out must have no say in them.
        marks = self.marks[:, items] if sat_whole(codes) else completed(codes[:, items])
        total = np.rint(marks.sum(axis=1)).astype(np.int64)
        return ability_bands(total, 1, group.quantiles) if group and group.quantiles else total

    def ability_strata(self, items: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Levels of the ability to expect from these items' answers and from the student's group.

        A short test measures roughly, so at one total score the weaker group is still the weaker.
        At one of these levels it is not, as with SIBTEST's correction (Shealy and Stout, 1993).
        """
        codes = np.where(items, self.study.codes, np.int8(MISSING))
        logits = np.zeros(len(codes))
        for side, scale in zip((~self.is_focal, self.is_focal), self._scales, strict=True):
            posteriors = scale.posteriors(codes[side])
            logits[side] = scale.intercepts.mean() + scale.spread * posteriors @ NODES
        # Rounding by lot lets the two groups meet where a short test gives only a few values.
        levels = (logits - logits.mean()) / ABILITY_STEP + np.random.default_rng(0).random(
            len(codes)
        )
        return (levels + ABILITY_LEVELS / 2).clip(0, ABILITY_LEVELS).astype(np.int64)

    def adjust(self, p: NDArray) -> NDArray[np.float64]:
        """By Benjamini and Hochberg over the items, and by Bonferroni over the comparisons."""
        return (adjust(p) * self.comparisons).clip(max=1)

    def like_for_like(self, strata: NDArray, among: NDArray, chose: NDArray) -> dict[str, float]:
        """The share who `chose` an answer `among` some students of the focal group, and that among
        students of the reference group with the same scores (Dorans and Kulick, 1986).

        Where the reference group has nobody at a score, its nearest scores stand in.
        """
        focal, others = among & self.is_focal, among & ~self.is_focal
        if not (focal.any() and others.any()):
            return {}
        sizes, chosen = np.bincount(strata[others]), np.bincount(strata[others], chose[others])
        scores = np.flatnonzero(sizes)
        equals = np.interp(np.arange(strata.max() + 1), scores, chosen[scores] / sizes[scores])
        found = equals[strata[focal]].mean(), chose[focal].mean(), others.sum(), focal.sum()
        return dict(zip(MATCHED, found, strict=True))

    @np.errstate(divide="ignore", invalid="ignore")
    def tally(self, strata: NDArray, answers: NDArray, width: int) -> tuple[NDArray, NDArray]:
        """The weighted counts [stratum, (reference, focal), answer] of answers numbered from 0,
        and their design effect with its degrees of freedom. A negative answer is left out.

        Classmates answer alike, so groups made of whole classes differ more by chance than groups
        of separate students. The design effect is the ratio of the two variances.
        """
        weights, answers = self.weights * (answers >= 0), np.maximum(answers, 0)
        places = (2 * strata + self.is_focal) * width + answers
        size = 2 * width * (max(len(self.study.items), ABILITY_LEVELS) + 1)
        counts = np.bincount(places, weights, size).reshape(-1, 2, width)
        if (classes := self.study.classes) is None:
            return counts, np.array([1, np.inf])
        shares = counts / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1e-12)
        group = self.is_focal - shares[strata, 1].sum(axis=1)
        excess = (np.eye(width)[answers] - shares.sum(axis=1)[strata]).T
        sizes = weights * group**2
        influence = ratio_influence(weights * group * excess, sizes)[1]
        alone = len(classes.categories) + np.arange(len(classes))  # where the class is unknown
        errors, freedom = clustered_error(
            influence, np.where(classes.isna(), alone, classes.codes), sizes
        )
        return counts, np.array([(errors**2).sum() / (influence**2).sum(), freedom[0]])


def allow_for_classes(
    chi2: NDArray, df: NDArray | int, designs: NDArray
) -> tuple[NDArray, NDArray]:
    """Each item's design effect, and the p of its chi-square given that (Rao and Scott, 1981).

    A few classes fix one item's design effect poorly, so it is drawn towards the test's average.
    """
    own, freedom = np.transpose(designs)
    known = np.isfinite(own * freedom)
    if not known.any():
        return np.ones(len(own)), chi2_tail(chi2, df)
    own, freedom = np.where(known, [own, freedom], 0)
    total = freedom + BORROWED_FREEDOM
    effect = np.maximum((own * freedom + own[known].mean() * BORROWED_FREEDOM) / total, 1)
    return effect, special.fdtrc(df, df * total, chi2 / df / effect)


def group_pairs(study: Study, weights: NDArray | None = None) -> list[GroupPair]:
    """Each group against the reference, wave by wave, where both are large enough.

    A comparison that the privacy floor withholds still counts among the `comparisons`, so that the
    floor changes no p-value.
    """
    study, weights = shareable(study), np.ones(len(study)) if weights is None else weights
    if study.groups is None:
        return []
    (reference, *others), found = study.groups.categories, []
    for wave in [""] if study.waves is None else study.waves.categories:
        in_wave = study.waves is None or study.waves == wave
        for focal in others:
            sides = [(study.groups == name) & in_wave for name in (reference, focal)]
            fewest = min(len(np.unique(study.students[side])) for side in sides)
            if fewest >= FEWEST_TO_COMPARE:
                labels = {"wave": wave, "reference": reference, "focal": focal}
                found.append((labels, sides[0] | sides[1], sides[1], fewest))
    return [
        GroupPair(labels, study.select(both), is_focal[both], weights[both], len(found))
        for labels, both, is_focal, fewest in found
        if enough(study, fewest)
    ]
