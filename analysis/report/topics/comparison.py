"""The comparison with the other data sets that a study names."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis import plots
from analysis.comparison.compare import Comparison, compare
from analysis.comparison.differences import VERDICTS
from analysis.comparison.sources import as_calibration, named, read_source
from analysis.learning.calibrate import calibrate
from analysis.ranking.order import supported_wording
from analysis.report.figure import Plot
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table

OURS = "this study"


@finding
def compared(work: Work) -> Comparison | None:
    settings = work.study.settings
    if not (settings.compare and work.modelled):
        return None
    sources = {OURS: calibrate(work.ranking, work.two_pl, weight=0.0, modules=[])}
    for name, path in named(tuple(settings.compare)).items():
        other = read_source(path)
        if not isinstance(other, pd.DataFrame):
            other = as_calibration(name, other, work.running)
        sources[name] = work.shown(other)
    return compare(sources, margin=settings.thresholds.margin)


def changed(found: Findings, verdict: str) -> list[str]:
    table = found.compared.table()
    return list(table.loc[table["verdict"] == verdict, "item"])


def linked_scales(found: Findings) -> Table:
    columns: dict = {
        "source": "Source",
        "respondents": ("Response sets", ","),
        "items": ("Items in the link", "d"),
        "mean": ("Mean ability", "+.2f"),
        "sd": ("SD", ".2f"),
    }
    sources = found.compared.sources
    return Table(sources if len(sources) > 1 else sources.iloc[:0], columns)


def rankings_compared(found: Findings) -> Table:
    frame = found.compared.table().drop(columns="verdict")
    frame.columns = ["item", *(f"order in {name}" for name in frame.columns[1:])]
    orders = {name: f"O{name[1:]}" for name in frame.columns[1:]}
    counts = pd.crosstab(found.compared.pairs["item"], found.compared.pairs["verdict"])
    words = {
        item: ", ".join(f"{row[verdict]} {verdict}" for verdict in VERDICTS if row.get(verdict))
        for item, row in counts.iterrows()
    }
    frame["pairs"] = frame["item"].map(words).fillna("not compared")
    return Table(frame, {"item": "Item", **orders, "pairs": "Its pairs"})


def changed_pairs(found: Findings) -> Table:
    pairs = found.compared.pairs.query("verdict in ['reversed', 'differs']")
    strongest = pairs.assign(size=pairs["change"].abs(), turned=pairs["verdict"] == "reversed")
    strongest = strongest.sort_values(["turned", "size"], ascending=False, kind="stable")
    pairs = pairs.loc[strongest.drop_duplicates("item").index.sort_values()]
    columns: dict = {
        "item": "Item",
        "higher": "Option",
        "lower": "Against",
        "first": "In",
        "first_gap": ("Gap", ".2f"),
        "second": "And in",
        "second_gap": ("Gap", ".2f"),
        "verdict": "Verdict",
    }
    return Table(pairs, columns)


def pooled_ranking(found: Findings) -> Table:
    rows = [
        (item, supported_wording(pairs), pairs["tau"].iloc[0], pairs["i2"].iloc[0])
        for item, pairs in found.compared.pooled.groupby("item", sort=False)
    ]
    columns: dict = {
        "item": "Item",
        "supported": "What the sources together support",
        "tau": ("τ", ".2f"),
        "i2": ("I²", ".0%"),
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns, widths=(1, 7, 0.8, 0.8))


def unmatched(found: Findings) -> Table:
    mismatches = found.compared.mismatches
    what = (mismatches["item"] + " " + mismatches["option"]).str.strip()
    listed = what.groupby([mismatches["source"], mismatches["problem"]], sort=False).agg(", ".join)
    columns: dict = {"source": "Source", "problem": "Mismatch", "what": "Items and options"}
    return Table(listed.rename("what").reset_index(), columns, widths=(2, 2, 6))


def source_gaps(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(plots.source_gaps, found.compared))
