"""An item's sheet, for the site, for Jupyter and as a file. Its sentences are in sheet.html."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from analysis.display.mathml import MATHS, with_mathml
from analysis.display.text import html, number
from analysis.meaning.reasons import wave_name
from analysis.plots.labels import tags, titled
from analysis.ranking.order import quoted


@dataclass(frozen=True, repr=False)
class Sheet:
    """One item on one page, for its author. It shows in Jupyter, and holds no student's answers."""

    facts: dict[str, Any]

    def save(self, path: str | os.PathLike) -> Path:
        """Write it as one HTML file, which needs no other file and no network."""
        (page,) = standalone([layout(True).document(**self.facts)])
        Path(path).write_text(page, encoding="utf-8")
        return Path(path)

    def _repr_html_(self) -> str:
        return str(layout(False).style() + layout(False).sheet(**self.facts))

    def __repr__(self) -> str:
        return f"[The sheet for {titled(self.facts['item'].name, 'item')}]"


def rows_by(column: str, tables: dict[str, pd.DataFrame]) -> dict[str, dict[str, list]]:
    """Each item's or class's rows of each table. One pass is far quicker than a query for each."""
    rows: dict = defaultdict(lambda: defaultdict(list))
    for kind, table in tables.items():
        for name, row in zip(table[column], table.itertuples(), strict=True):
            rows[name][kind].append(row)
    return rows


def standalone(pages: Iterable[str]) -> list[str]:
    """Set the maths of pages from `templates(True)`, where it is marked and percent-encoded."""
    return with_mathml([MATHS.sub(lambda tex: escape(unquote(tex[0])), page) for page in pages])


def layout(in_report: bool) -> Any:
    """The macros of sheet.html."""
    return templates(in_report).get_template("display/sheet.html").module


@cache
def templates(in_report: bool) -> Environment:
    """They write every value as text. Outside the report, maths is left to the notebook."""

    @lru_cache(10_000, typed=True)  # the pages of classes repeat the same words
    def as_text(value: object) -> Markup:
        return value if isinstance(value, Markup) else Markup(html(str(value), in_report))

    environment = Environment(
        loader=PackageLoader("analysis", "."),
        autoescape=True,
        finalize=as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = number, wave_name, tags, titled, quoted
    environment.filters |= {helper.__name__: helper for helper in helpers}
    environment.tests["known"] = pd.notna
    return environment


def label_places(chances: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """For each option, the point at which its curve is clearest of other curves and labels."""
    heights, places = chances.to_numpy(), {}
    room = np.sort(abs(heights[..., None] - heights[:, None]))[..., :2].max(axis=2) + heights / 5
    for column in np.argsort(-heights.max(axis=0)):
        row = room[:, column].argmax()
        places[chances.columns[column]] = chances.index[row], heights[row, column]
        room[abs(chances.index - chances.index[row]) < 0.35] -= 2
    return places
