"""How the estimator departs from treating every row as one independent, honest student.

`python -m benchmarks.adjustments` measures what each adjustment buys.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.core.copies import copy_sets, joined
from analysis.core.strata import crossed, label_numbers, sittings
from analysis.models.random_rows import random_rows
from analysis.study.data import Study

FEWEST_FOR_MIXTURE = 30  # rows; with fewer, the curves are so rough that an honest row looks random
MOST_RANDOM = 0.999  # so that no row's weight is quite zero
SMALLEST_CLASS = 5  # rows in a wave; a smaller class joins those whose class is unknown
LARGE_CLASS, MOST_LARGE_CLASSES = 200, 12  # such classes have intercepts of their own
BAND = 0.5  # SDs of mean ability, within which smaller classes share their intercepts


class Adjustments:
    """A study's rows: their `weights`, their independent `units` and their `sittings`, and whether
    guessers' habit of letters is undone. Each is worked out when first used.

    Args:
        study: The rows.
        known: Values to use in place of those that would be worked out, such as `random`.
    """

    undo_letter_order = True

    def __init__(self, study: Study, **known: object) -> None:
        self.study = study
        vars(self).update(known)

    @cached_property
    def copies(self) -> NDArray[np.int64]:
        """A number for each row, which it shares with its copies."""
        return copy_sets(self.study)

    @cached_property
    def units(self) -> NDArray[np.int64]:
        """A number for each row, shared by one student's rows and by all their copies. Refits draw
        whole units, and standard errors take them as clusters.
        """
        return joined(self.study.students, self.copies)

    @cached_property
    def once(self) -> NDArray[np.float64]:
        """Weights under which a row and all its copies count as one."""
        if not self.weighted:
            return np.ones(len(self.study))
        return 1 / np.bincount(self.copies)[self.copies]

    @cached_property
    def random(self) -> NDArray[np.float64]:
        """Each row's probability of having been answered at random, to three decimals."""
        if len(self.study) < FEWEST_FOR_MIXTURE or not self.study.settings.model.random_rows:
            return np.zeros(len(self.study))
        return random_rows(self.study, self.once).round(3).clip(max=MOST_RANDOM)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """How much each row counts: copies share one weight, and a random row has next to none."""
        return self.once * (1 - self.random) if self.weighted else self.once

    @cached_property
    def sittings(self) -> NDArray[np.int64]:
        """A number for each row, shared by its class in its wave, within which it is compared."""
        return sittings(self.study, SMALLEST_CLASS)

    @cached_property
    def weighted(self) -> bool:
        return self.study.settings.model.weighted

    @property
    def copied_rows(self) -> int:
        """How many rows repeat another, which is itself not counted."""
        return len(self.study) - len(np.unique(self.copies))

    @property
    def random_share(self) -> float:
        return round(float(np.average(self.random, weights=self.once)), 4)

    def strata(self, theta: NDArray) -> NDArray[np.int64]:
        """A number for each row, shared by the sittings that have the same intercepts.

        Within a wave, each large class has its own. Smaller classes of like mean ability `theta`
        share theirs: their own would be noise, and would inflate the slopes.
        """
        sizes = np.bincount(self.sittings)
        large = np.argsort(-sizes, kind="stable")[:MOST_LARGE_CLASSES]
        band = np.round(np.bincount(self.sittings, theta) / sizes / BAND).astype(np.int64)
        band -= band.min()
        own = large[sizes[large] >= LARGE_CLASS]
        band[own] = band.max() + 1 + own
        return crossed(label_numbers(self.study.waves, len(theta)), band[self.sittings])

    def alike(self, random: NDArray | float = 0.0) -> "Adjustments":
        """The same units and sittings, with all rows alike but for a known chance of `random`."""
        ones = np.ones(len(self.study))
        known = {"once": ones, "random": random * ones, "weights": ones - random}
        return Adjustments(self.study, copies=self.copies, **known)

    def select(self, sets: NDArray) -> "Adjustments":
        """For some of the rows, with what all the rows showed of them."""
        known = {name: getattr(self, name)[sets] for name in ("copies", "once", "random")}
        return Adjustments(self.study.select(sets), **known)
