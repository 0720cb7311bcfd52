"""Changes from the first wave to the last."""

import pandas as pd

from analysis.ranking.order import quoted
from analysis.report.findings import Findings, present
from analysis.report.table import Table
from analysis.report.text import Markdown, items_named, say, sentences


def headline(found: Findings) -> Markdown:
    changes = present(found.transitions)
    return sentences(
        say(
            "Between waves, the mean score of matched students went from {before:.0f}% to "
            "{after:.0f}%.",
            **changes.gain,
        ),
        changes.movement["low"] > 0
        and "Those who were wrong both times moved towards better wrong answers.",
        changes.movement["high"] < 0
        and "Those who were wrong both times moved towards worse wrong answers.",
    )


def matching(found: Findings) -> Markdown:
    changes = present(found.transitions)
    return say(
        "This chapter follows the {:student} whose id appears in both wave {} and wave {}. Left "
        "out are {:,} of the first wave and {:,} of the second, who have no match.",
        changes.matched,
        *changes.waves,
        *changes.unmatched,
    )


def gain(found: Findings) -> Markdown:
    return say(
        "Their mean score went from {before:.1f}% to {after:.1f}%, a change of {change:.1f} "
        "points (95% interval {low:.1f} to {high:.1f}). As a share of what was left to gain, the "
        "*normalised gain* [@hake1998], that is {normalised_gain:.2f}. In standard deviations, "
        "the *effect size*, it is {effect_size:.2f}.",
        **present(found.transitions).gain,
    )


def movement(found: Findings) -> Markdown:
    moved = present(found.transitions).movement
    if not moved["answers"]:
        return Markdown("Nobody answered an item wrongly both times.")
    verdict = (
        "more moved up than down"
        if moved["low"] > 0
        else "more moved down than up"
        if moved["high"] < 0
        else "no net movement is shown"
    )
    return say(
        "Those figures see nothing of the {answers:,.0f} cases in which a student got an item "
        "wrong both times. Of these, {better:.1%} moved to a wrong answer that the ranking shows "
        "to be better, and {worse:.1%} to one that it shows to be worse. Another {same:.1%} kept "
        "their answer, and {unresolved:.1%} moved between answers that it cannot order. Better "
        "less worse is {net:.1%} (95% interval {low:.1%} to {high:.1%}), so **{0}**.",
        verdict,
        **moved,
    )


def symmetry_summary(found: Findings) -> Markdown:
    changes = present(found.transitions)
    return say(
        "After adjustment, it finds one-way traffic in {:,} of {:item}.",
        (changes.symmetry["p_adjusted"] < 0.05).sum(),
        len(changes.symmetry),
    )


def symmetry(found: Findings) -> Table:
    changes = present(found.transitions)
    pairs = changes.pairs.query("moves != 0")
    flows = [
        f"{quoted(row.lower)} → {quoted(row.higher)} ({row.up}:{row.down})"
        if row.moves > 0
        else f"{quoted(row.higher)} → {quoted(row.lower)} ({row.down}:{row.up})"
        for row in pairs.itertuples()
    ]
    joined = pd.Series(flows, pairs["item"], object).groupby(level=0).agg(", ".join)
    frame = changes.symmetry.assign(flows=changes.symmetry["item"].map(joined).fillna("none"))
    frame["test"] = frame["exact"].map({True: "exact", False: "χ²"})
    columns: dict = {
        "item": "Item",
        "chi2": ("χ²", ".1f"),
        "df": ("df", "d"),
        "test": "Test",
        "p_adjusted": ("Adj. p", "p"),
        "flows": "One-way moves (with : against)",
    }
    return Table(frame, columns)


def outcomes(found: Findings) -> Table:
    options = present(found.transitions).options.dropna(subset="correct_after")
    shown = [
        f"{quoted(row.option)}: {row.correct_after:.0%} ({row.low:.0%} to {row.high:.0%})"
        for row in options.itertuples()
    ]
    frame = (
        options.assign(chances=shown)
        .groupby("item", sort=False)["chances"]
        .agg("; ".join)
        .reset_index()
    )
    return Table(
        frame,
        {"item": "Item", "chances": "First answer: share right the second time (95% interval)"},
    )


def three_rankings(found: Findings) -> Table:
    changes, rows = present(found.transitions), []
    for item, options in changes.options.query("rank > 0").groupby("item", sort=False):
        orders = [options["option"]] + [
            options.dropna(subset=by).sort_values(by, ascending=False, kind="stable")["option"]
            for by in ("net_inflow", "correct_after")
        ]
        pairs = changes.pairs[changes.pairs["item"] == item]
        clashes = pairs.query("agreement == 'clash'")
        named = ", ".join(
            f"{quoted(row.higher)} and {quoted(row.lower)}" for row in clashes.itertuples()
        )
        rows.append(
            (
                item,
                *(", ".join(map(quoted, order)) or None for order in orders),
                (pairs["agreement"] == "agree").sum(),
                named or "none",
            )
        )
    columns: dict = {
        "item": "Item",
        "slopes": "By slope",
        "moves": "By net moves",
        "outcomes": "By later success",
        "agree": ("Pairs agreed", "d"),
        "clash": "Clashes",
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)


def agreement(found: Findings) -> Markdown:
    pairs = present(found.transitions).pairs.query("not to_key")
    clashes = pairs.query("agreement == 'clash'")["item"]
    return sentences(
        say(
            "Of {:pair} of wrong answers, {:,} are put in the same order by at least two of the "
            "three.",
            len(pairs),
            (pairs["agreement"] == "agree").sum(),
        ),
        say("They clash in {}.", items_named(clashes)) if len(clashes) else "They clash nowhere.",
    )
