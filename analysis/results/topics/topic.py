"""What the topics have in common."""

from collections.abc import Iterable
from functools import partial
from typing import TypeVar
from zlib import crc32

import pandas as pd

from analysis.display.pictures import Pictures
from analysis.display.text import interval
from analysis.errors import InputError
from analysis.results.analyses import Analyses

Result = TypeVar("Result")


class Topic:
    def __init__(self, found: Analyses) -> None:
        self._found, self._table = found, found.table

    def _pictures(
        self,
        name: str,
        alt: str,
        pages: Iterable[partial],
        chosen: object = None,
        halves: bool = False,
    ) -> Pictures:
        """With items `chosen` by the caller, its files get a name of their own."""
        name += f"-{crc32(repr(chosen).encode()):08x}" if chosen else ""
        found = self._found
        return Pictures(list(pages), name, alt, found.settings.synthetic, found.cache, name, halves)

    def __repr__(self) -> str:
        return ", ".join(name for name in dir(self) if not name.startswith("_"))


def intervals(frame: pd.DataFrame, name: str, spec: str, prefix: str = "") -> pd.Series:
    """A column of estimates, each worded with its limits, the columns `low` and `high`."""
    known = frame[[name, prefix + "low", prefix + "high"]].dropna(subset=name)
    return pd.Series(
        [interval(value, low, high, spec) for value, low, high in known.to_numpy()],
        known.index,
        object,
    )


def required(result: Result | None, needs: str) -> Result:
    if result is None:
        raise InputError(f"This table or figure needs a study with {needs}.")
    return result
