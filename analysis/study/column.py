"""A column as codes into its distinct texts, so that no work is done for each cell in Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.labels import cell_text, tidy


@dataclass(frozen=True, eq=False)
class Column:
    """`labels` are distinct, and may include some that no row holds any longer."""

    header: str
    codes: NDArray[np.signedinteger]
    labels: Sequence[str]

    @classmethod
    def of(cls, header: str, codes: NDArray, labels: Sequence[str]) -> "Column":
        """Build a column from labels that may repeat."""
        merged, distinct = pd.factorize(np.array(labels, dtype=object))
        small = np.min_scalar_type(-len(distinct) - 1)
        return cls(header, merged.astype(small)[codes], distinct.tolist())

    @classmethod
    def from_values(cls, header: str, values: pd.Series) -> "Column":
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:  # lists in cells
            codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
        # A missing value has the code -1, which picks the last label.
        return cls.of(header, codes, [*(tidy(cell_text(v)) for v in distinct.tolist()), ""])

    @classmethod
    def constant(cls, header: str, label: str, rows: int) -> "Column":
        return cls(header, np.zeros(rows, dtype=np.int8), [label])

    @classmethod
    def stack(cls, parts: Sequence["Column"]) -> "Column":
        offsets = np.cumsum([0, *(len(part.labels) for part in parts[:-1])])
        codes = [part.codes + offset for part, offset in zip(parts, offsets, strict=True)]
        labels = [label for part in parts for label in part.labels]
        return cls.of(parts[0].header, np.concatenate(codes), labels)

    def __getitem__(self, row: int) -> str:
        return self.labels[self.codes[row]]

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each text occurs, leaving out empty cells."""
        counts = np.bincount(self.codes, minlength=len(self.labels)).tolist()
        return {label: n for label, n in zip(self.labels, counts, strict=True) if n and label}

    def take(self, rows: NDArray | slice) -> "Column":
        return replace(self, codes=self.codes[rows])

    def relabel(self, rename: Callable[[str], str]) -> "Column":
        return Column.of(self.header, self.codes, [rename(label) for label in self.labels])

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(label)) for label in self.labels], dtype=bool)[self.codes]

    def values(self) -> NDArray[np.object_]:
        """Each row's text, and None for an empty cell."""
        return np.array([label or None for label in self.labels], dtype=object)[self.codes]
