"""The data, its cleaning, and what a rerun needs."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis import plots
from analysis.core.copies import copied_rows
from analysis.core.disclosure import shown, shown_sets
from analysis.plots import canvas, curves
from analysis.quality import observed, screening
from analysis.quality.summary import blank_table
from analysis.report.figure import Plot, paged
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table
from analysis.study.blanks import total_scores
from analysis.study.data import Study

MOST_BLANK = 8  # items shown
BLANKS: dict = {
    "answered": ("Answered", ","),
    "skipped": ("Skipped", ","),
    "not_reached": ("Not reached", ","),
    "not_given": ("Not given", ","),
    "percent_blank": ("% left blank", ".1f"),
}


@finding
def counts(work: Work) -> pd.DataFrame:
    return observed.option_totals(work.study)


@finding
def wave_counts(work: Work) -> pd.DataFrame:
    parts = [observed.option_totals(part).assign(wave=wave) for wave, part in _waves(work)]
    return pd.concat(parts, ignore_index=True)


@finding
def by_score(work: Work) -> dict[str, pd.DataFrame]:
    return {
        wave: observed.observed_shares(part, total_scores(part), len(part) // 5)
        for wave, part in _waves(work)
    }


def _waves(work: Work) -> list[tuple[str, Study]]:
    waves = shown(work.study).by_wave().items()
    return [(wave, part) for wave, part in waves if len(part) >= observed.FEWEST_IN_BIN]


@finding
def blanks(work: Work) -> pd.DataFrame:
    return blank_table(work.study)


@finding
def weak_keys(work: Work) -> pd.DataFrame:
    return screening.weak_keys(work.study)


@finding
def doubtful_keys(work: Work) -> pd.DataFrame:
    return screening.doubtful_keys(work.study)


@finding
def copies(work: Work) -> int:
    return copied_rows(work.study)


@finding
def many_copies(work: Work) -> bool:
    return screening.many_copies(work.study)


@finding
def parameters(work: Work) -> int:
    return work.nested.parameters


@finding
def withheld(work: Work) -> int:
    """How many response sets the tables by wave leave out."""
    return int((~shown_sets(work.study)).sum())


def option_range(found: Findings) -> tuple[int, int]:
    sizes = [len(item.options) + len(item.keys) - 1 for item in found.items]
    return min(sizes), max(sizes)


def unranked(found: Findings) -> list[str]:
    return [label for item in found.items for label in item.unranked]


def cleaning(found: Findings) -> Table:
    done = found.cleaning
    rows = [
        ("Response sets read", done.read),
        *((f"Dropped: {reason}", count) for reason, count in done.dropped.items()),
        ("Response sets kept", found.sets),
        *((f"Answers with no option: {why}", n) for why, n in done.unscored.items()),
    ]
    frame = pd.DataFrame(rows, columns=["step", "count"])
    return Table(frame, {"step": "Step", "count": ("Count", ",")})


def blanks_by_group(found: Findings) -> Table:
    sums = found.blanks.groupby(["wave", "group"], sort=False).sum(numeric_only=True).reset_index()
    left = sums["skipped"] + sums["not_reached"]
    sums["percent_blank"] = 100 * left / (left + sums["answered"])
    if (sums["group"] != "").any():
        sums["group"] = sums["group"].replace("", "all students")
    return Table(sums, {"wave": "Wave", "group": "Group"} | BLANKS)


def blanks_by_item(found: Findings) -> Table:
    some = found.blanks.query("group == '' and skipped + not_reached + not_given > 0")
    most = some.sort_values(["percent_blank", "not_given"], ascending=False).head(MOST_BLANK)
    return Table(most, {"item": "Item", "wave": "Wave"} | BLANKS, instead=found.blanks)


def clusters(found: Findings) -> Table:
    items = pd.DataFrame([(i.cluster, i.name) for i in found.items], columns=["cluster", "items"])
    frame = items.groupby("cluster", sort=False).agg(found.names.items).reset_index()
    return Table(frame, {"cluster": "Cluster", "items": "Items"})


def option_counts(found: Findings) -> Table:
    keys, wrong = (found.wave_counts.query(side) for side in ("correct == 1", "correct == 0"))
    tallies = [
        f"{found.names.option(row.item, row.option, 70)}: {row.count}" for row in wrong.itertuples()
    ]
    joined = wrong.assign(wrong=tallies).groupby(["item", "wave"])["wrong"].agg(", ".join)
    frame = pd.DataFrame({"item": [item.name for item in found.items]})
    columns: dict = {
        "item": "Item",
        "wave": "Wave",
        "option": "Key",
        "count": ("Right", "d"),
        "percent": ("% right", ".0f"),
        "wrong": "Wrong answers, and how many chose each",
    }
    return Table(frame.merge(keys.join(joined, on=["item", "wave"])), columns)


def common_errors(found: Findings, most: int) -> pd.DataFrame:
    """Each item's commonest wrong answer in the last wave, the commonest first."""
    counts = found.wave_counts
    errors = counts[counts["wave"] == counts["wave"].iloc[-1]].query("correct == 0 and count > 0")
    errors = errors.sort_values("count", ascending=False, kind="stable")
    return errors.drop_duplicates("item").head(most)


def curves_by_score(found: Findings) -> Iterator[Plot]:
    for wave, shares in found.by_score.items():
        pages = canvas.pages(list(shares["item"].unique()), *curves.grid(found.items))
        for plot in paged(partial(plots.curves_by_score, shares, found.items), pages):
            yield Plot(plot.draw, ". ".join(filter(None, [wave and f"Wave {wave}", plot.part])))


def settings(found: Findings) -> Table:
    digest = " ".join(found.digest[at : at + 16] for at in range(0, 64, 16))
    values = {"Data (SHA-256 of the cleaned answers)": digest}
    for section in ("resampling", "model", "thresholds", "blanks"):
        for name, value in getattr(found.settings, section).model_dump(exclude={"codes"}).items():
            unset = "chosen from the data" if name == "nodes" else "none"
            text = f"{value:.6g}" if isinstance(value, float) else str(value)
            values[f"{section}.{name}"] = unset if value is None else text
    frame = pd.DataFrame(values.items(), columns=["setting", "value"])
    return Table(frame, {"setting": "Setting", "value": "Value"})
