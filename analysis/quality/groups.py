"""Which groups are compared, on what matching score, and how much each student counts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analysis.core.disclosure import Gate, Slice, enough, shareable
from analysis.core.inference import chi2_tail, clustered_error, ratio_influence
from analysis.core.strata import in_waves, students_in, tabulate
from analysis.core.totals import NODES, AbilityScale, ability_bands, completed, sat_whole
from analysis.quality.classical import tally_correct
from analysis.study.data import MISSING, Study

FEWEST_TO_COMPARE = 10  # students of each group
MATCHED = ["matched_reference", "matched_focal"]
ABILITY_STEP, ABILITY_LEVELS = 0.4, 40  # logits, and how many such steps
NOBODY = Slice("", "group", "", np.arange(0))  # for a group that the gate withholds
BORROWED_FREEDOM = 20  # how much the test's average design effect counts beside an item's own


@dataclass(frozen=True, eq=False)
class GroupPair:
    """One wave's response sets from the reference group and one focal group."""

    labels: dict[str, str]  # wave, reference and focal
    study: Study
    is_focal: NDArray[np.bool_]
    weights: NDArray[np.float64]
    sides: list[Slice]  # through which the two groups' shares are published; empty ones withhold
    comparisons: int = 1  # of any group in any wave, in the whole study

    @property
    def rounded(self) -> bool:
        return any(side.rounded for side in self.sides)

    @cached_property
    def marks(self) -> NDArray[np.float32]:
        return completed(self.study.codes)

    @cached_property
    def _scales(self) -> list[AbilityScale]:
        """The reference and the focal group's own abilities, on the same items."""
        pooled = AbilityScale.of(self.study.codes)
        return [AbilityScale.of(group.codes, pooled) for group in self.groups]

    def favoured(self, delta: NDArray) -> list[str]:
        """For each delta, the group that it favours."""
        return [self.labels["focal" if size > 0 else "reference"] for size in delta]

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
        lots = np.random.default_rng(0).random(len(codes))
        levels = (logits - logits.mean()) / ABILITY_STEP + lots
        return (levels + ABILITY_LEVELS / 2).clip(0, ABILITY_LEVELS).astype(np.int64)

    @cached_property
    def groups(self) -> tuple[Study, Study]:
        """The reference group, and the focal group."""
        return self.study.select(~self.is_focal), self.study.select(self.is_focal)

    @cached_property
    def correct(self) -> NDArray[np.int64]:
        """The counts [(right, answered), group, item]."""
        return np.stack([tally_correct(group.codes) for group in self.groups], axis=1)

    @property
    def compared(self) -> NDArray[np.bool_]:
        """For each item, whether enough of each group answered it for a comparison."""
        return self.correct[1].min(axis=0) >= FEWEST_TO_COMPARE

    @np.errstate(divide="ignore", invalid="ignore")
    def published(self, shares: Iterable, answers: NDArray) -> NDArray[np.float64]:
        """The two groups' shares of so many answers, rounded or withheld as the gate requires."""
        shown = enough(self.study, answers.min(axis=0)) & all(self.sides)
        return np.where(shown, list(map(Slice.share, self.sides, shares, answers)), np.nan)

    def like_for_like(self, strata: NDArray, answers: NDArray) -> NDArray[np.float64]:
        """The share who gave answer 0 among students of the reference group with the focal group's
        scores (Dorans and Kulick, 1986), and in the focal group. A negative answer is left out.

        Where the reference group has nobody at a score, its nearest scores stand in.
        """
        sizes, chosen = (
            tabulate((2, strata.max() + 1), self.is_focal, strata, weights=sets)
            for sets in (answers >= 0, answers == 0)
        )
        if not (totals := sizes.sum(axis=1)).all():
            return np.full(2, np.nan)
        scores = np.flatnonzero(sizes[0])
        equals = np.interp(range(len(sizes[0])), scores, chosen[0, scores] / sizes[0, scores])
        return self.published([equals @ sizes[1], chosen[1].sum()] / totals[1], totals)

    @np.errstate(divide="ignore", invalid="ignore")
    def tally(self, strata: NDArray, answers: NDArray, width: int) -> tuple[NDArray, tuple]:
        """The weighted counts [stratum, (reference, focal), answer] of answers numbered from 0,
        and their design effect with its degrees of freedom. A negative answer is left out.

        Classmates answer alike, so groups made of whole classes differ more by chance than groups
        of separate students. The design effect is the ratio of the two variances.
        """
        weights, answers = self.weights * (answers >= 0), answers.clip(0)
        shape = strata.max() + 1, 2, width
        counts = tabulate(shape, strata, self.is_focal, answers, weights=weights)
        if (classes := self.study.classes) is None:
            return counts, (1, np.inf)
        shares = np.nan_to_num(counts / counts.sum(axis=(1, 2), keepdims=True))
        group = self.is_focal - shares[:, 1].sum(axis=1)[strata]
        excess = (np.eye(width)[answers] - shares.sum(axis=1)[strata]).T
        sizes = weights * group**2
        influence = ratio_influence(weights * group * excess, sizes)[1]
        alone = len(classes.categories) + np.arange(len(classes))  # where the class is unknown
        errors, freedom = clustered_error(
            influence, np.where(classes.isna(), alone, classes.codes), sizes
        )
        return counts, ((errors**2).sum() / (influence**2).sum(), freedom[0])


def allow_for_classes(chi2: NDArray, df: NDArray | int, designs: list) -> tuple[NDArray, NDArray]:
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
    slices = {(one.wave, one.level): one for one in Gate(study, bands=False).slices("group")}
    (reference, *others), pairs, comparisons = study.groups.categories, [], 0
    for (wave, in_wave), focal in product(in_waves(study).items(), others):
        both = in_wave & study.groups.isin([reference, focal])
        own, is_focal = study.select(both), study.groups[both] == focal
        fewest = min(students_in(own, is_focal), students_in(own, ~is_focal))
        comparisons += fewest >= FEWEST_TO_COMPARE
        if fewest >= FEWEST_TO_COMPARE and enough(study, fewest):
            labels = {"wave": wave, "reference": reference, "focal": focal}
            sides = [slices.get((wave, name), NOBODY) for name in (reference, focal)]
            pairs.append(GroupPair(labels, own, is_focal, weights[both], sides))
    return [replace(pair, comparisons=comparisons) for pair in pairs]
