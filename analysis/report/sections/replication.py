"""The comparison with a published ranking, and the anomaly."""

import pandas as pd

from analysis.report.findings import Findings, present
from analysis.report.table import Table
from analysis.report.text import Markdown, say, sentences


def standing(found: Findings) -> Markdown:
    if not found.settings.synthetic:
        return Markdown(
            "These responses were not made from the published table, so nothing here agrees by "
            "construction. Where the two differ, the students, the teaching or chance may be the "
            "cause."
        )
    return say(
        "The synthetic responses were built from the published table. So the slopes, the "
        "percentages and most of the symbols **agree by construction**. That checks the pipeline "
        "from file to table, and is no replication. Left out below are the {:option} whose slope "
        "or percentage had to be filled in.",
        present(found.model.published).options["filled"].sum(),
    )


def slopes(found: Findings) -> Markdown:
    return say(
        "After that shift, the {slopes:,} slopes differ from the published ones by a median of "
        "{median_miss:.3f} and by at most {largest_miss:.3f}. Of {pairs:,} published pairs of "
        "neighbours, {same_order:.0%} fall in the same order here.",
        **present(found.model.published).figures,
    )


def agreement(found: Findings) -> Table:
    figures = present(found.model.published).figures
    rows = [
        ("The spread of the refits alone", figures["plain"], figures["plain_g_ratio"]),
        ("With the reference spread, as in this report", figures["ours"], figures["g_ratio"]),
        (
            f"No data: the published slope gap over {found.rules['paper_spread']}",
            figures["no_data"],
            None,
        ),
    ]
    columns: dict = {
        "source": "g computed from",
        "matched": ("Published symbols matched", ".0%"),
        "ratio": ("Median g over published g", ".2f"),
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)


def baseline(found: Findings) -> Markdown:
    return say(
        "This report matches {ours:.0%} of the published symbols. But a rule that uses no data at "
        "all, and only divides each published gap between slopes by {0}, matches {no_data:.0%}.",
        found.rules["paper_spread"],
        **present(found.model.published).figures,
    )


def screen_result(found: Findings) -> Markdown:
    screen = present(found.model.anomaly).screen
    if screen.apart:
        return say(
            "**{:,} of the {:,} refits stand apart from the rest**, beyond an empty stretch of "
            "{:.1f} standard deviations. The data allow more than one fit, and the ranking's "
            "intervals span them.",
            screen.apart,
            len(screen.places),
            screen.widest_gap,
        )
    return say(
        "**There is no separate cluster among this study's {:,} refits.** Apart from the few most "
        "extreme, the widest empty stretch is {:.2f} standard deviations, where {:.0f} would "
        "count as a gap.",
        len(screen.places),
        screen.widest_gap,
        found.rules["gap"],
    )


def experiment_result(found: Findings) -> Markdown:
    anomaly = present(found.model.anomaly)
    failed = anomaly.failed > 0 and say("Another {:fit} did not converge.", anomaly.failed)
    if len(anomaly.clusters) == 1:
        return sentences(
            say(
                "All {:,} fits ended in one cluster, so the jump did not appear on these data.",
                len(anomaly.fits),
            ),
            failed,
        )
    main, other = (
        row
        for _, row in anomaly.clusters.sort_values("fits", kind="stable").iloc[[-1, -2]].iterrows()
    )
    return sentences(
        say(
            "The {:,} fits fell into {} clusters (@tbl-dummy-clusters). In the largest the "
            "dummy's ability is {:.1f}, and in the next it is {:.1f}. Between the two, the slopes "
            "jump by {:.1f} on average, while their distances from their item's mean change by "
            "only {:.2f} (@fig-dummy-slopes and @fig-smaller-cluster).",
            len(anomaly.fits),
            len(anomaly.clusters),
            main["ability"],
            other["ability"],
            abs(other["level"] - main["level"]),
            other["gap_change"],
        ),
        "That is the signature that the paper describes: everything moves together, and a gap "
        "opens.",
        failed,
    )


def dummy_clusters(found: Findings) -> Table:
    columns: dict = {
        "cluster": ("Cluster", "d"),
        "fits": ("Fits", ","),
        "ability": ("Dummy's ability", ".2f"),
        "level": ("Mean slope", ".2f"),
        "gap_change": ("Change within items", ".2f"),
    }
    return Table(present(found.model.anomaly).clusters.reset_index(), columns)
