"""What the product claims about simulated answers, asked through its public names alone.

A claim is a tuple: its subject, such as an item or a class, and then any details. This file imports
nothing else from the project, so that `benchmarks.threats` can run it on another checkout too.
"""

import pickle
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import analysis

Sheets = tuple[pd.DataFrame, dict[str, str], dict[str, Any]]  # answers, key and settings
Claims = set[tuple]


def rows(table: pd.DataFrame, *columns: str) -> Claims:
    return set(table[list(columns)].itertuples(index=False, name=None))


class Analyses:
    """One simulated test. Each study is read and ranked once, whatever is asked of it."""

    def __init__(self, sheets: dict[str, Sheets]) -> None:
        self.studies = {
            name: analysis.load_study(answers, key, **settings)
            for name, (answers, key, settings) in sheets.items()
        }

    def _rank(self, name: str) -> analysis.Ranking:
        return analysis.rank(self.studies[name], jobs=1, cache=False, progress=False)

    @cached_property
    def ranking(self) -> analysis.Ranking:
        return self._rank("main")

    @cached_property
    def fairness(self) -> Any:
        return analysis.fairness(self.studies["main"])

    @cached_property
    def transitions(self) -> Any:
        calibration = analysis.calibrate(self._rank("waves"), weight=1.0, modules=[])
        return analysis.transitions(self.studies["waves"], calibration)

    @cached_property
    def classes(self) -> Any:
        return analysis.compare_classes(self.studies["classes"])

    def order(self) -> Claims:
        return rows(self.ranking.pairs.query("verdict == 'better'"), "item", "higher", "lower")

    def dif(self) -> Claims:
        return rows(self.fairness.dif.query("flagged"), "item", "favours")

    def distractor_dif(self) -> Claims:
        return rows(self.fairness.distractors.query("flagged"), "item", "option")

    def module(self) -> Claims:
        found = analysis.modules(self.studies["ideas"]).found
        return {tuple((one.item, one.option) for one in module.members) for module in found}

    def sources(self) -> Claims:
        rankings = self.ranking, self._rank("other")
        both = analysis.compare(*(analysis.calibrate(r, weight=1.0, modules=[]) for r in rankings))
        return rows(both.table().query("verdict in ['differs', 'reversed']"), "item")

    def movement(self) -> Claims:
        return {("test", self.transitions.direction)} - {("test", 0)}

    def gain(self) -> Claims:
        low, high = self.transitions.gain[["low", "high"]]
        return {("test", np.sign(low))} if low * high > 0 else set()

    def class_gain(self) -> Claims:
        gains = self.classes.gains.query("cluster == '' and low * high > 0")
        return rows(gains.assign(sign=np.sign(gains["gain"])), "class", "sign")

    def excess(self) -> Claims:
        return rows(self.classes.drawn, "class", "wave", "item", "option")

    def revise(self) -> Claims:
        items = analysis.what_to_revise(self.ranking).items
        return rows(items.query("verdict == 'revise'"), "item", "codes")


def claims(sheets: dict[str, Sheets], columns: Iterable[str]) -> dict[str, Claims]:
    analyses = Analyses(sheets)
    return {column: getattr(analyses, column)() for column in columns}


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_bytes(pickle.dumps([claims(*test) for test in pickle.loads(path.read_bytes())]))
