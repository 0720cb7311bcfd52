"""What the product claims about simulated answers, asked through its public names alone.

A claim is a tuple: its subject, such as an item or a class, and then any details. This file imports
nothing else from the project, so that the benchmarks can run it on another checkout too.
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

    @cached_property
    def results(self) -> analysis.Results:
        return analysis.Results(self.studies["main"], jobs=1, cache=False, progress=False)

    def reasons(self) -> Claims:
        return rows(self.results.revision.reasons, "item", "code", "verdict")

    def flags(self) -> Claims:
        """Whatever else `Results` says of the study, as (subject, kind)."""
        found = self.results
        made: Claims = {("test", f"caution: {kind}") for kind in found.cautions["kind"]}
        for checks in (found.fit_checks if found.modelled else None, found.fairness):
            for name, table in vars(checks).items() if checks else ():
                if isinstance(table, pd.DataFrame) and "flagged" in table:
                    made |= {(row[0], name) for row in table[table["flagged"]].to_numpy()}
        whole = {
            "measures_nothing": found.revision.measures_nothing,
            "module": found.modules.found,
            "link": len(found.modules.links),
        }
        if found.modelled:
            made |= {(item, "better") for item, *_ in self._better(found.order.pairs)}
            whole["clumps"] = found.screen.apart
        if moves := found.transitions:
            whole |= {
                "movement": moves.direction,
                "gain": moves.gain["low"] * moves.gain["high"] > 0,
            }
        if found.class_count:
            made |= {(sitting, "excess") for sitting in rows(found.classes.drawn, "class", "wave")}
        return made | {("test", kind) for kind, said in whole.items() if said}

    def _better(self, pairs: pd.DataFrame) -> Claims:
        return rows(pairs.query("verdict == 'better'"), "item", "higher", "lower")

    def order(self) -> Claims:
        return self._better(self.ranking.pairs)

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
    """Empty if the product refuses the study, whose reason is then printed."""
    try:
        analyses = Analyses(sheets)
        return {column: getattr(analyses, column)() for column in columns}
    except analysis.InputError as error:
        print("Refused:", error, file=sys.stderr)
        return {}


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_bytes(pickle.dumps([claims(*test) for test in pickle.loads(path.read_bytes())]))
