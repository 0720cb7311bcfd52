"""Which groups can be compared, and on what matching score."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.study.data import MIN_GROUP, Study


def large_groups(study: Study) -> dict[str, NDArray[np.bool_]]:
    """A mask for each group of ten students or more, the reference first."""
    if study.groups is None:
        return {}
    masks = {name: np.asarray(study.groups == name) for name in study.groups.categories}
    return {
        name: mask
        for name, mask in masks.items()
        if len(np.unique(study.students[mask])) >= MIN_GROUP
    }


@dataclass(frozen=True, eq=False)
class Contrast:
    """One wave's response sets from the reference group and one focal group."""

    wave: str
    reference: str
    focal: str
    study: Study
    is_focal: NDArray[np.bool_]

    def strata(self) -> NDArray[np.int64]:
        """The total score, to which a blank adds nothing, or its quantile if the study says so."""
        total, group = self.study.number_correct, self.study.settings.group
        if group is None or group.quantiles is None:
            return total
        return np.searchsorted(
            np.quantile(total, np.linspace(0, 1, group.quantiles + 1)[1:-1]), total
        )

    def labels(self) -> dict[str, str]:
        return {"wave": self.wave, "reference": self.reference, "focal": self.focal}


def contrasts(study: Study) -> Iterator[Contrast]:
    """Each large enough group against the reference, wave by wave."""
    if study.groups is None or not len(study.groups.categories):
        return
    reference = study.groups.categories[0]
    for wave, part in study.by_wave().items():
        masks = large_groups(part)
        for focal, mask in masks.items():
            if focal != reference and reference in masks:
                both = mask | masks[reference]
                yield Contrast(wave, reference, focal, part.select(both), mask[both])


def stratified_counts(
    strata: NDArray, is_focal: NDArray, answers: NDArray, kinds: int
) -> NDArray[np.float64]:
    """[stratum, (reference, focal), answer], for the strata that hold both groups."""
    counts = np.zeros((strata.max(initial=0) + 1, 2, kinds))
    np.add.at(counts, (strata, is_focal.astype(int), answers), 1)
    return counts[(counts.sum(axis=2) > 0).all(axis=1)]
