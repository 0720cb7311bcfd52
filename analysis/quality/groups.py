"""Which groups can be compared, and on what matching score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from analysis.study.blanks import completed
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
class GroupPair:
    """One wave's response sets from the reference group and one focal group."""

    wave: str
    reference: str
    focal: str
    study: Study
    is_focal: NDArray[np.bool_]

    @cached_property
    def marks(self) -> NDArray[np.float32]:
        return completed(self.study.codes)

    def strata(self, items: NDArray | slice = slice(None)) -> NDArray[np.int64]:
        """The total score on these items, or its quantile if the study says so.

        Were a blank to add nothing, a group with more blanks would be matched with weaker students
        of the other, and every item that it did answer would seem to favour it.
        """
        total = np.rint(self.marks[:, items].sum(axis=1)).astype(np.int64)
        group = self.study.settings.group
        if group is None or group.quantiles is None:
            return total
        return np.searchsorted(
            np.quantile(total, np.linspace(0, 1, group.quantiles + 1)[1:-1]), total
        )

    def tally(self, strata: NDArray, values: NDArray) -> NDArray[np.float64]:
        """Sum values [set, column] into [column, stratum, (reference, focal)]."""
        cells, sets = 2 * strata + self.is_focal, np.arange(len(strata))
        shape = (2 * strata.max() + 2, len(sets))
        members = sparse.csr_array((np.ones(len(sets), np.float32), (cells, sets)), shape)
        return (members @ values).T.reshape(values.shape[1], -1, 2).astype(float)

    def labels(self) -> dict[str, str]:
        return {"wave": self.wave, "reference": self.reference, "focal": self.focal}


def group_pairs(study: Study) -> Iterator[GroupPair]:
    """Each large enough group against the reference, wave by wave."""
    if study.groups is None or not len(study.groups.categories):
        return
    reference = study.groups.categories[0]
    for wave, part in study.by_wave().items():
        masks = large_groups(part)
        for focal, mask in masks.items():
            if focal != reference and reference in masks:
                both = mask | masks[reference]
                yield GroupPair(wave, reference, focal, part.select(both), mask[both])
