"""What the topics have in common."""

from collections.abc import Iterable
from functools import partial
from zlib import crc32

import pandas as pd

from analysis.display.pictures import Pictures
from analysis.display.table import Columns, Table
from analysis.results.analyses import Analyses


class Topic:
    def __init__(self, found: Analyses) -> None:
        self._found = found

    def _table(self, frame: pd.DataFrame, columns: Columns, **layout: object) -> Table:
        return self._found.table(frame, columns, **layout)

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
        return Pictures(list(pages), name, alt, found.settings.synthetic, found.cache, halves)

    def __repr__(self) -> str:
        return ", ".join(name for name in dir(self) if name[0] != "_")
