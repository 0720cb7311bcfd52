"""One table, for Jupyter, any Quarto document, the report's formats and its downloads."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from analysis.display.layout import Layout, Row
from analysis.display.quarto import book_folder, cell_output, in_quarto, raw_blocks
from analysis.display.text import Names, number, plain
from analysis.output import csv_text
from analysis.paths import Contents

Columns = Mapping[str, Sequence[str]]  # a header, or a header and a number format
USUAL = {"f": ".2f", "i": ",", "u": ","}  # the formats of columns that are given none, by dtype
# The results' columns whose names would not read well with only their underscores removed.
HEADERS = {
    "p_adjusted": "Adjusted p",
    "se": "SE",
    "low": "Lower limit",
    "high": "Upper limit",
    "df": "df",
    "q3": "Q3",
    "chi2": "χ²",
    "rmsd": "RMSD",
    "delta_mh": "MH delta",
    "delta_se": "SE of delta",
    "ets_class": "ETS category",
}
_LINKS = (
    '<p class="files">Download this table: <a href="/downloads/{0}.csv" download>CSV</a>, '
    '<a href="/downloads/{0}.tex" download>LaTeX</a></p>'
)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table that shows properly in Jupyter and in every Quarto format. `frame` has its numbers.

    `columns` maps the frame's columns to a header, or to a header and a number format. Columns
    called `item` and `option` are shown with their wording, and an unnamed `wave` or `group` is
    left out. With `blocks`, which maps each item to a heading, an item's rows stay together under
    it. A true `<column>_filled` puts a dagger on that cell, and a true `rounded` a note on its row.
    """

    frame: pd.DataFrame
    columns: Columns
    names: Names
    synthetic: bool
    blocks: Mapping[str, str] = field(default_factory=dict)
    name: str = ""  # of its downloads
    caption: str = ""  # of the LaTeX download

    def with_downloads(self, name: str, caption: str) -> Self:
        """On the report's site, offer the table as `name`.csv and `name`.tex."""
        return replace(self, name=name, caption=caption)

    @cached_property
    def _shown(self) -> dict[str, Sequence[str]]:
        """Each column's header and number format."""
        note = {"rounded": "Note"} if any(self.frame.get("rounded", ())) else {}
        return {
            name: (spec, USUAL.get(self.frame[name].dtype.kind, ""))
            if isinstance(spec, str)
            else spec
            for name, spec in {**self.columns, **note}.items()
            if name not in ("wave", "group") or any(self.frame[name] != "")
        }

    @cached_property
    def cells(self) -> Layout:
        parts: dict[Row, list[Row]] = defaultdict(list)
        for row in self.frame.to_dict("records"):
            heading: Row = ()
            if self.blocks:
                item = row["item"]
                heading = (
                    self.names.item(item, "Item"),
                    self.blocks[item],
                    self.names.question(item),
                )
            cells = (
                self._cell(row, name) + "†" * bool(row.get(f"{name}_filled"))
                for name in self._shown
            )
            parts[heading].append(tuple(cells))
        headers, specs = zip(*self._shown.values(), strict=True)
        return Layout(headers, [*map(bool, specs)], parts)

    def _cell(self, row: dict, name: str) -> str:
        if pd.isna(value := row[name]):
            return "" if self.blocks else "–"
        if name == "rounded":
            return "rounded for privacy" if value else ""
        if spec := self._shown[name][1]:
            return number(value, spec)
        if name == "option":
            return self.names.option(row.get("item", ""), str(value))
        return self.names.item(value) if name == "item" else str(value)

    def to_csv(self) -> str:
        marks = [name for name in self.frame if name.endswith("_filled")]
        frame = self.frame[[*["item"] * bool(self.blocks), *self._shown, *marks]].round(6)
        return csv_text(frame, self.synthetic, plain)

    def to_latex(self) -> str:
        """A `longtable`, whose first line states the preamble that it needs."""
        dagger = (
            " A dagger (†) marks a value that is missing from our damaged, model-transcribed copy "
            "of the published table, and is filled in by rule."
        )
        notes = dagger * ("†" in repr(self)) + " The responses are synthetic." * self.synthetic
        return self.cells.to_latex(self.caption + notes)

    def site_files(self) -> Contents:
        stem = f"downloads/{self.name}"
        return {f"{stem}.csv": self.to_csv(), f"{stem}.tex": self.to_latex()} if self.name else {}

    def for_report(self) -> str:
        """Markdown that has the table in each of the report's formats."""
        cells = self.cells
        links = self.name and _LINKS.format(self.name)
        # As a comment, Quarto passes over it quickly. `report/finish.py` takes these marks out.
        on_site = f"<!--table{cells.to_html(self.name.replace('-', ' ') or 'table')}table-->"
        on_site = links + on_site if cells.is_long else on_site + links
        return raw_blocks(on_site, cells.to_typst(), cells.to_markdown())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        if book := book_folder():
            return cell_output(self, book)
        if in_quarto():  # Quarto would prefer HTML, and then load scripts from the web for it
            return {"text/markdown": self.cells.to_markdown()}
        return {"text/html": self.cells.to_html("table", in_report=False)}

    def __repr__(self) -> str:
        return self.cells.to_text()


def own_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, Columns]:
    """Any DataFrame under readable headers, with its row labels unless they only count rows."""
    counts_rows = not any(frame.index.names) and frame.index.dtype.kind == "i"
    frame = frame.reset_index(
        drop=counts_rows,
        names=[name or " " * (level + 1) for level, name in enumerate(frame.index.names)],
    ).rename(columns=str)
    specs = {"f": "auto", "i": "d", "u": "d"}
    return frame, {name: (_header(name), specs.get(frame[name].dtype.kind, "")) for name in frame}


def _header(name: str) -> str:
    """Only a name in code's style is changed, so a symbol or a user's own header stays as it is."""
    words = name.replace("_", " ").capitalize() if re.fullmatch("[a-z][a-z_]+", name) else name
    return HEADERS.get(name, words)
