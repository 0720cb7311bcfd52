"""The data, its cleaning, and what a rerun needs."""

import pandas as pd

from analysis.ranking.order import quoted
from analysis.report.findings import Findings
from analysis.report.table import Table
from analysis.report.text import Markdown, escape, listing, say, sentences


def description(found: Findings) -> Markdown:
    return escape(found.settings.description)


def overview(found: Findings) -> Markdown:
    sizes = [len(item.options) + len(item.keys) - 1 for item in found.items]
    options = (
        say("{}", min(sizes))
        if min(sizes) == max(sizes)
        else say("between {} and {}", min(sizes), max(sizes))
    )
    waves = listing(say("{} ({:,} sets)", wave, size) for wave, size in found.wave_sizes.items())
    unranked = [label for item in found.items for label in item.unranked]
    return sentences(
        say(
            "The test has {:item}, each with {} options that somebody chose.",
            len(found.items),
            options,
        ),
        "The right option is the *key*, and the wrong ones are *distractors*.",
        bool(waves)
        and say("It was given in {:wave}, or sittings: {}.", len(found.wave_sizes), waves),
        bool(unranked)
        and say(
            "The study marks {} as not to be ranked; such an option still takes part in the model.",
            listing(unranked),
        ),
        *map(escape, found.cleaning.notes),
    )


def blanks(found: Findings) -> Markdown:
    if not found.cleaning.unscored:
        return Markdown("No answer was blank or unscorable.")
    if found.settings.blanks.score == "wrong":
        return Markdown(
            "A blank or unscorable answer counts as wrong, without saying which wrong answer."
        )
    return Markdown(
        "A blank or unscorable answer adds nothing to a total score. The model treats it as "
        "missing, not as wrong."
    )


def cleaning(found: Findings) -> Table:
    done = found.cleaning
    rows = [
        ("Response sets read", done.read),
        *((f"Dropped: {reason}", count) for reason, count in done.dropped.items()),
        ("Response sets kept", found.sets),
        *(
            (f"Single answers, in all sets read: {reason}", count)
            for reason, count in done.unscored.items()
        ),
    ]
    return Table(
        pd.DataFrame(rows, columns=["step", "count"]), {"step": "Step", "count": ("Count", ",")}
    )


def clusters(found: Findings) -> Table:
    items = pd.DataFrame(
        [(item.cluster, item.name) for item in found.items], columns=["cluster", "items"]
    )
    return Table(
        items.groupby("cluster", sort=False).agg(", ".join).reset_index(),
        {"cluster": "Cluster", "items": "Items"},
    )


def option_counts(found: Findings) -> Table:
    def tally(rows: pd.DataFrame) -> pd.Series:
        key, wrong = rows.iloc[0], rows.iloc[1:]
        chosen = ", ".join(
            f"{quoted(option)}: {count}" for option, count in wrong[["option", "count"]].to_numpy()
        )
        return pd.Series(
            {
                "key": key["option"],
                "right": key["count"],
                "percent": key["percent"],
                "wrong": chosen,
            }
        )

    frame = (
        found.counts.groupby("item", sort=False)[["option", "count", "percent"]]
        .apply(tally)
        .reset_index()
    )
    return Table(
        frame,
        {
            "item": "Item",
            "key": "Key",
            "right": ("Right", "d"),
            "percent": ("% right", ".0f"),
            "wrong": "Wrong answers, and how many chose each",
        },
    )


def look_alikes(found: Findings) -> Markdown:
    return say(
        "Of {0.examined:,} response sets examined, {0.alike:,} agree with another student's on at "
        "least {1:.0%} of the items, and answers simulated from the fitted model give "
        "{0.expected_alike:,.0f}. Strong students agree simply by being right, so the check "
        "counts only pairs that also share {2:.0f} wrong answers: {0.telling:,} sets, against "
        "{0.expected_telling:,.0f} by chance.",
        found.twins,
        found.rules["alike"],
        min(found.rules["shared_errors"], -(-len(found.items) // 2)),
    )


def settings(found: Findings) -> Table:
    given = found.settings
    values = {
        "Data (SHA-256 of the cleaned answers)": " ".join(
            found.digest[at : at + 16] for at in range(0, 64, 16)
        )
    }
    for section in ("resampling", "model", "thresholds", "blanks"):
        for name, value in getattr(given, section).model_dump(exclude={"codes"}).items():
            unset = "chosen from the data" if name == "nodes" else "none"
            values[f"{section}.{name}"] = (
                unset
                if value is None
                else f"{value:.6g}"
                if isinstance(value, float)
                else str(value)
            )
    return Table(
        pd.DataFrame(values.items(), columns=["setting", "value"]),
        {"setting": "Setting", "value": "Value"},
    )


def versions(found: Findings) -> Markdown:
    return listing(
        (say("{} {}", name, version) for name, version in found.versions.items()), most=20
    )
