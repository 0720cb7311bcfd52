"""What the topics have in common."""

from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any, TypeVar
from zlib import crc32

import pandas as pd

from analysis.display.pictures import Pictures
from analysis.display.table import Columns, Table
from analysis.display.text import interval
from analysis.errors import InputError
from analysis.results.analyses import Analyses

Result = TypeVar("Result")
Pages = list[partial]  # each a function of `analysis.plots`, with its arguments


class Topic:
    def __init__(self, found: Analyses) -> None:
        self._found = found

    def _table(self, frame: pd.DataFrame, columns: Columns) -> Table:
        """Without the columns that this study lacks, or has no words for."""
        shown = {
            name: columns[name] for name in columns if name in frame and set(frame[name]) != {""}
        }
        return self._found.table(frame, shown)

    def _listing(self, rows: Iterable[tuple], columns: Columns) -> Table:
        return self._table(pd.DataFrame(rows, columns=list(columns)), columns)

    def __repr__(self) -> str:
        return ", ".join(name for name in dir(self) if not name.startswith("_"))


def figure(alt: str, halves: bool = False) -> Callable[[Callable], Callable[..., Pictures]]:
    """Make `Pictures` of a method's pages, named after the method and the items chosen."""

    def decorate(method: Callable[..., Pages]) -> Callable[..., Pictures]:
        @wraps(method)
        def pictures(topic: Topic, *chosen: Any, **named: Any) -> Pictures:
            found, name = topic._found, method.__name__.replace("_", "-")
            if chosen or named:
                name += f"-{crc32(repr((chosen, named)).encode()):08x}"
            pages = method(topic, *chosen, **named)
            return Pictures(pages, name, alt, found.settings.synthetic, found.cache, name, halves)

        return pictures

    return decorate


def intervals(frame: pd.DataFrame, name: str, spec: str, prefix: str = "") -> pd.Series:
    """A column of estimates, each worded with its limits, the columns `low` and `high`."""
    known = frame[[name, prefix + "low", prefix + "high"]].dropna(subset=name)
    worded = [interval(value, low, high, spec) for value, low, high in known.to_numpy()]
    return pd.Series(worded, known.index, object)


def required(result: Result | None, needs: str) -> Result:
    if result is None:
        raise InputError(f"This table or figure needs a study with {needs}.")
    return result
