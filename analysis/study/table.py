"""A table of text that remembers where each row came from.

A column is codes into its distinct texts, so that no work is done for each cell in Python.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.labels import counted, fold, listing, natural, number_in, squash
from analysis.study.questions import Question

FILE_WAVE = "(wave of the file)"  # the header of the column that says which file a row is from
MAX_LABELLED_ROWS = 12

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Column:
    """`labels` are distinct, and may include some that no row holds any longer."""

    header: str
    codes: NDArray[np.signedinteger]
    labels: Sequence[str]
    caption: str = ""  # the question's wording, where the file has it

    @classmethod
    def of(cls, header: str, codes: NDArray, labels: Sequence[str], caption: str = "") -> Self:
        """Build a column from labels that may repeat."""
        merged, distinct = pd.factorize(np.array(labels, dtype=object))
        small = np.min_scalar_type(-len(distinct) - 1)
        return cls(header, merged.astype(small).take(codes), distinct.tolist(), caption)

    @classmethod
    def constant(cls, header: str, label: str, rows: int) -> Self:
        return cls(header, np.zeros(rows, dtype=np.int8), [label])

    @classmethod
    def gather(cls, rows: int, parts: Sequence[tuple["Column", NDArray | slice]]) -> Self:
        """Each part's cells in the rows given with it; any other row is empty."""
        codes, labels = np.zeros(rows, dtype=np.int32), [""]
        for column, targets in parts:
            codes[targets] = column.codes + np.int32(len(labels))
            labels += column.labels
        return cls.of(parts[0][0].header, codes, labels, parts[0][0].caption)

    def __getitem__(self, row: int | np.integer) -> str:
        return self.labels[self.codes[row]]

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each text occurs, leaving out empty cells."""
        counts = np.bincount(self.codes, minlength=len(self.labels)).tolist()
        return Counter({text: n for text, n in zip(self.labels, counts, strict=True) if n and text})

    @cached_property
    def variety(self) -> int:
        """How many different texts there are. For a million ids, `counts` would be slow."""
        return int(np.count_nonzero(np.bincount(self.codes[self.filled])))

    @property
    def distinct(self) -> list[str]:
        return sorted(self.counts, key=natural)

    @property
    def filled(self) -> Mask:
        return ~self.holds("")

    def holds(self, label: str) -> Mask:
        return self.codes == [*self.labels, label].index(label)

    def among(self, labels: Container[str]) -> Mask:
        return self.where(labels.__contains__)

    def take(self, rows: NDArray | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def relabel(self, rename: Callable[[str], str]) -> Self:
        labels = list(map(rename, self.labels))
        same = labels == self.labels
        return self if same else self.of(self.header, self.codes, labels, self.caption)

    def renamed(self, names: Mapping[str, str]) -> Self:
        return self.relabel(lambda label: names.get(label, label)) if names else self

    def map(self, function: Callable[[str], object], dtype: type) -> NDArray:
        """The function's value for each row, worked out once for each label."""
        return np.fromiter(map(function, self.labels), dtype).take(self.codes)

    def where(self, test: Callable[[str], object]) -> Mask:
        return self.map(test, bool)

    @property
    def points(self) -> NDArray:
        """Each row's cell, read as a score."""
        return self.map(number_in, float)

    def values(self) -> NDArray:
        """Each row's text, and None for an empty cell."""
        return self.map(lambda label: label or None, object)

    def categorical(self, order: Sequence[str]) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, pd.Index(self.labels)).set_categories(order)

    def decides(self, other: "Column") -> bool:
        """Whether rows that are alike here are alike in the other column, where that is filled."""
        filled = other.filled
        return pd.Series(other.codes[filled]).groupby(self.codes[filled]).nunique().eq(1).all()

    def is_cut_from(self, totals: NDArray) -> bool:
        """Whether this is a score, a grade or a pass mark: each value covers one range of totals.

        Rows marked with the wrong key can all score low too, but few of them have exactly the
        highest total of their range, as many do just below a cut.
        """
        bands = pd.Series(totals).groupby(self.codes).agg(["min", "max", "size"])
        low, high, size = bands.sort_values(["min", "max"]).to_numpy().T
        return bool((high[:-1] <= low[1:]).all() and (totals == high[0]).sum() > size[0] / 7)


@dataclass(frozen=True, eq=False)
class Table:
    """Headers may repeat or be empty.

    Messages give a row's `lines`, which count from 1 as a spreadsheet shows them. Results are
    labelled with its `index`, which is what pandas calls the row.
    """

    columns: list[Column]
    lines: NDArray[np.int64]
    index: pd.Index
    files: Column
    notes: list[str] = field(default_factory=list)  # for the user; shared with derived tables
    unit: str = "row"  # what a line is in the file
    unsplit: Sequence[str] = ()  # the first lines of a text file that has no separators
    doubts: list[Question] = field(default_factory=list)  # questions that can wait; shared too

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def source(self) -> str:
        return " and ".join(filter(None, self.files.labels))

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    def place(self, row: int | np.integer) -> str:
        return f"{self.files[row]}, {self.unit} {self.lines[row]}"

    def note_left_out(self, rows: int | np.integer, which: str) -> None:
        if rows:
            self.notes.append(f"Left out {counted(rows, 'row')} {which}.")

    def take(self, rows: NDArray) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        lines, index, files = self.lines[rows], self.index[rows], self.files.take(rows)
        return replace(self, columns=columns, lines=lines, index=index, files=files)

    def head(self, rows: int) -> pd.DataFrame:
        cells = [column.take(slice(rows)).values() for column in self.columns]
        return pd.DataFrame(cells, self.headers, self.lines[:rows]).T.fillna("")

    def without(self, columns: Collection[Column | None]) -> Self:
        return replace(self, columns=[column for column in self.columns if column not in columns])

    def filled_rows(self) -> Mask:
        return reduce(np.logical_or, (c.filled for c in self.columns if c.header != FILE_WAVE))

    def labelled(self, labels: Collection[str]) -> tuple[Column | None, Mask]:
        """The first column in which a few rows have one of these labels, and those rows."""
        wanted = set(map(str.casefold, labels))
        for column in self.columns:
            if not wanted.isdisjoint(map(str.casefold, column.labels)):  # quick for a million ids
                rows = column.relabel(str.casefold).among(wanted)
                if 0 < rows.sum() <= MAX_LABELLED_ROWS:
                    return column, rows
        return None, np.zeros(len(self), dtype=bool)

    def headed(self, test: Callable[[str], object]) -> list[Column]:
        return [column for column in self.columns if test(column.header)]

    def named(self, name: str | None) -> list[Column]:
        """The columns with this header, or failing that, with it in another case or spacing."""
        for form in (str, fold, lambda text: squash(text) or text):
            if found := [c for c in self.columns if name and form(c.header) == form(name)]:
                break
        return found

    def column(self, name: str | None, setting: str) -> Column:
        """The one column that a setting names."""
        found = self.named(name)
        if len(found) != 1:
            raise InputError(
                f"{self.source}: `{setting}` names the column '{name}', which is missing or "
                f"repeated. The headers are {listing(self.headers, 12)}."
            )
        return found[0]


def stack(waves: Mapping[str, Table]) -> Table:
    """One below the other, with columns matched by header. A column that one lacks is empty."""
    tables = list(waves.values())
    lines = np.concatenate([table.lines for table in tables])
    parts, end = defaultdict(list), 0
    for table in tables:
        rows, seen = slice(end, end := end + len(table)), Counter[str]()
        for column in [table.files, *table.columns]:
            seen[name := fold(column.header)] += 1
            parts[name, seen[name]].append((column, rows))
    files, *columns = (Column.gather(end, found) for found in parts.values())
    index = pd.concat({wave: table.index.to_series() for wave, table in waves.items()}).index
    return Table(columns, lines, index, files, [n for t in tables for n in t.notes], tables[0].unit)
