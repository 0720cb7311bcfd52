"""A table of text that remembers where each row came from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.labels import fold, listing


@dataclass(frozen=True, eq=False)
class Table:
    """Headers may repeat or be empty. `lines` count from 1, as a spreadsheet shows them."""

    columns: list[Column]
    lines: NDArray[np.int64]
    files: Column

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def source(self) -> str:
        return " and ".join(self.files.labels)

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    def place(self, row: int) -> str:
        return f"{self.files[row]}, row {self.lines[row]}"

    def take(self, rows: NDArray) -> "Table":
        if rows.dtype == bool and rows.all():
            return self
        columns = [column.take(rows) for column in self.columns]
        return Table(columns, self.lines[rows], self.files.take(rows))

    def with_column(self, column: Column) -> "Table":
        return replace(self, columns=[*self.columns, column])

    def filled_rows(self) -> NDArray[np.bool_]:
        filled = np.zeros(len(self), dtype=bool)
        for column in self.columns:
            if not filled.all():
                filled |= column.where(bool)
        return filled

    def named(self, name: str) -> list[Column]:
        """The columns with this header, or failing that, with it in another case."""
        exact = [column for column in self.columns if column.header == name]
        return exact or [column for column in self.columns if fold(column.header) == fold(name)]

    def column(self, name: str, setting: str) -> Column:
        """The one column that a setting names."""
        found = self.named(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {len(found)} columns are headed '{name}', which `{setting}` "
                "names. Rename all but one."
            )
        if not found:
            raise InputError(
                f"{self.source}: there is no column '{name}', which `{setting}` names. "
                f"Use one of the headers: {listing(filter(None, self.headers), 12)}."
            )
        return found[0]


def stack_tables(tables: Sequence[Table]) -> Table:
    """One below the other, with columns matched by header. A column that one lacks is empty."""
    slots: dict[tuple[str, int], dict[int, Column]] = {}
    for number, table in enumerate(tables):
        seen: Counter[str] = Counter()
        for column in table.columns:
            name = fold(column.header)
            slots.setdefault((name, seen[name]), {})[number] = column
            seen[name] += 1
    columns = []
    for found in slots.values():
        header = next(iter(found.values())).header
        parts = [found.get(n) or Column.constant(header, "", len(t)) for n, t in enumerate(tables)]
        columns.append(Column.stack(parts))
    lines = np.concatenate([table.lines for table in tables])
    return Table(columns, lines, Column.stack([table.files for table in tables]))
