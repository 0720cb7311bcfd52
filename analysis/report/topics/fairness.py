"""Fairness between groups."""

from collections.abc import Iterator
from functools import partial

from analysis import plots, quality
from analysis.quality.groups import group_pairs
from analysis.quality.summary import Fairness
from analysis.report.figure import Plot
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table


@finding
def fairness(work: Work) -> Fairness | None:
    return quality.fairness(work.study) if any(group_pairs(work.study)) else None


def unfair(found: Findings) -> list[str]:
    return list(found.fairness.dif.query("flagged")["item"])


def tested(found: Findings) -> int:
    """How many items some comparison could test."""
    return len(found.items) - len(found.fairness.untested)


def drawing(found: Findings) -> list[str]:
    """The items whose wrong answers draw the groups differently."""
    return list(found.fairness.distractors.query("flagged")["item"])


def unsure(found: Findings) -> int:
    return len(found.fairness.dif.query("ets_class in ['B', 'C'] and not flagged"))


def dif(found: Findings) -> Table:
    frame = found.fairness.dif
    favours = frame["favours"].where(~frame["flagged"], frame["favours"] + " (flagged)")
    columns: dict = {
        "item": "Item",
        "wave": "Wave",
        "focal": "Focal group",
        "delta_mh": ("Delta", ".2f"),
        "delta_se": ("SE", ".2f"),
        "p_adjusted": ("Adjusted p", "p"),
        "ets_class": "Class",
        "lord_l": ("Lord's L", ".2f"),
        "phi": ("Phi", ".2f"),
        "favours": "Favours",
    }
    return Table(frame.assign(favours=favours), columns)


def distractor_dif(found: Findings) -> Table:
    columns: dict = {
        "item": "Item",
        "wave": "Wave",
        "focal": "Focal group",
        "chi2": ("χ²", ".1f"),
        "df": ("df", ".0f"),
        "p_adjusted": ("Adjusted p", "p"),
        "option": "Option",
        "delta": ("Delta", ".2f"),
        "draws": "Draws group",
    }
    return Table(found.fairness.distractors.query("flagged"), columns)


def gaps(found: Findings) -> Table:
    frame = found.fairness.gaps.dropna(subset="gap_after")
    ahead = frame["focal"].where(frame["gap_after"] > 0, frame["reference"])
    ahead = ahead.where(frame["gap_after"].abs() > 1.96 * frame["se_after"], "not clear")
    columns: dict = {
        "wave": "Wave",
        "focal": "Focal group",
        "gap_before": ("Gap, all items", ".1f"),
        "se_before": ("SE", ".1f"),
        "items_after": ("Items kept", "d"),
        "gap_after": ("Gap, items kept", ".1f"),
        "se_after": ("Its SE", ".1f"),
        "ahead": "Ahead after",
    }
    return Table(frame.assign(ahead=ahead), columns)


def group_difficulties(found: Findings) -> Iterator[Plot]:
    drawable = found.fairness.dif.dropna(subset="matched_focal")
    compared = drawable[["wave", "reference", "focal"]].drop_duplicates()
    for wave, reference, focal in compared.to_numpy():
        part = f"Group {focal} against group {reference}{wave and f', wave {wave}'}"
        yield Plot(partial(plots.group_difficulties, found.fairness, focal, wave), part)
