"""Which groups and classes may be published, and under what names."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from analysis.core import disclosure as withheld
from analysis.study.data import MIN_GROUP, Study


def class_names(study: Study) -> dict[str, str]:
    """Each class's name in the data -> its name in results. Keep this private.

    Unless the study sets `name_classes`, the names are "Class 1", "Class 2" and so on, in an order
    that cannot be worked out without the responses.

    >>> from analysis import simulate
    >>> class_names(simulate(200, 8))
    {}
    """
    names = [] if study.classes is None else list(study.classes.categories)
    if study.settings.name_classes:
        return {name: str(name) for name in names}
    secret = hashlib.sha256(b"classes" + study.codes.tobytes()).digest()
    names.sort(key=lambda name: hashlib.sha256(secret + str(name).encode()).digest())
    return {name: f"Class {number}" for number, name in enumerate(names, start=1)}


def published_classes(study: Study) -> pd.Categorical | None:
    """The study's classes under their published names, and in those names' order."""
    if study.classes is None:
        return None
    names = class_names(study)
    return study.classes.reorder_categories(list(names)).rename_categories(names)


def class_numbers(classes: pd.Categorical) -> tuple[NDArray[np.int64], int]:
    """Each set's class as a number, and how many there are. The last is for no known class."""
    size = len(classes.categories) + 1
    return classes.codes % np.int64(size), size


def large_parts(sizes: NDArray) -> NDArray[np.bool_]:
    """Which parts of a whole may be shown. The last size is of those who belong to none.

    A part needs ten students, and so does the remainder, which is the whole less the parts shown.
    """
    shown = np.append(sizes[:-1] >= MIN_GROUP, False)
    if 0 < sizes[~shown].sum() < MIN_GROUP and shown.any():
        shown[np.flatnonzero(shown)[sizes[shown].argmin()]] = False
    return shown[:-1]


@dataclass(frozen=True, eq=False)
class Wave:
    """The `sets` of one wave that may be described, with their groups and published classes."""

    name: str
    sets: NDArray[np.int64]
    groups: pd.Categorical | None
    classes: pd.Categorical | None
    _known: dict[bytes, tuple[NDArray, NDArray]] = field(default_factory=dict)

    def shown(self, counted: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """A flag for each group and for each class, where the sets `counted` make a figure.

        No sum or difference of the whole, the groups shown and the classes shown leaves fewer than
        ten students. Groups come first, since other tables publish them too.
        """
        key = np.packbits(counted).tobytes()
        if key not in self._known:
            parts = self.groups, self.classes
            shape = [1 if part is None else len(part.categories) + 1 for part in parts]
            places = [
                np.zeros(counted.sum(), int) if part is None else part.codes[counted] % np.int64(n)
                for part, n in zip(parts, shape, strict=True)
            ]
            sizes = sparse.coo_array((np.ones(counted.sum(), np.int32), tuple(places)), shape=shape)
            self._known[key] = _shown(sizes.tocsr())
        return self._known[key]


def shown_waves(study: Study, classes: pd.Categorical | None) -> list[Wave]:
    """The waves of ten or more, with the students and groups that every other table describes."""
    positions, part = np.flatnonzero(withheld.shown_sets(study)), withheld.shown(study)
    labels = pd.Categorical([""] * len(part)) if part.waves is None else part.waves
    return [
        Wave(
            name,
            positions[mask],
            None if part.groups is None else part.groups[mask],
            None if classes is None else classes[positions[mask]],
        )
        for name in labels.categories
        if (mask := labels == name).sum() >= MIN_GROUP
    ]


def _shown(sizes: sparse.csr_array) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    groups, classes = large_parts(sizes.sum(axis=1)), large_parts(sizes.sum(axis=0))
    sizes = _merging(groups) @ sizes
    while classes.any() and (side := _exposed(sizes @ _merging(classes).T)) is not None:
        # Withhold a class that straddles the cut or, failing that, hide the few among a class.
        inside, outside = (sizes[np.flatnonzero(s)].sum(axis=0) for s in (side, ~side))
        hidden = np.append(~classes, True)
        few = inside if inside[hidden].sum() < outside[hidden].sum() else outside
        straddles = np.minimum(inside, outside)[~hidden] > 0
        order = np.lexsort([(inside + outside)[~hidden], few[~hidden] == 0, ~straddles])
        classes[np.flatnonzero(classes)[order[0]]] = False
    return groups, classes


def _merging(shown: NDArray[np.bool_]) -> sparse.csr_array:
    """Sums the parts that are not shown, and those in no part, into one last row."""
    rows = np.where(np.append(shown, False), np.append(shown, False).cumsum() - 1, shown.sum())
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, np.arange(len(rows)))))


def _exposed(sizes: sparse.csr_array) -> NDArray[np.bool_] | None:
    """Some groups that differ from a union of classes by one to nine students, if there are any.

    With students as the edges between groups and classes, such a difference is a small cut.
    """
    graph = sparse.block_array([[None, sizes], [sizes.T, None]], format="csr")
    waiting = np.flatnonzero(sizes.sum(axis=1)).tolist()
    while len(waiting) > 1:
        source = waiting.pop()
        joined = np.intersect1d(breadth_first_order(graph, source)[0], waiting).tolist()
        for sink in joined:
            flow = maximum_flow(graph, source, sink)
            if flow.flow_value < MIN_GROUP:
                reached = breadth_first_order(graph - flow.flow > 0, source)[0]
                return np.isin(np.arange(sizes.shape[0]), reached)
        waiting = [group for group in waiting if group not in joined]
    return None
