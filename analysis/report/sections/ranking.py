"""The ranking: how it was resampled, its tables, and how well it holds."""

import pandas as pd

from analysis.ranking.order import supported_wording
from analysis.report.findings import Findings
from analysis.report.table import Table
from analysis.report.text import Markdown, items_named, listing, say, sentences

Z = 1.96


def model_size(found: Findings) -> Markdown:
    return say(
        "Here the model has {parameters:parameter}, and its log-likelihood is "
        "{log_likelihood:,.1f}.",
        **found.model.summary,
    )


def resampling(found: Findings) -> Markdown:
    summary, again = found.model.summary, found.settings.resampling.scheme == "bootstrap"
    return sentences(
        say(
            "The model was refitted {:,} times, each time to {:,} of the {:,} {}, drawn at random "
            "{} replacement.",
            summary["replicates"],
            found.model.drawn,
            found.students,
            "students" if found.students < found.sets else "response sets",
            "with" if again else "without",
        ),
        found.students < found.sets and "A student's sittings are drawn together.",
        say("{:,} of these refits did not converge and are left out.", summary["failed_replicates"])
        if summary["failed_replicates"]
        else "Every refit converged.",
    )


def marked_options(found: Findings) -> pd.DataFrame:
    """The options, marked where a stand-in had to fill a gap in the published table."""
    options, published = found.model.order.options, found.model.published
    marks = ["filled", "filled_slope", "filled_percent"]
    if published is None:
        return options.assign(**dict.fromkeys(marks, False))
    options = options.merge(published.options[["item", "option", *marks]], "left")
    options[marks] = options[marks].eq(True)
    return options


def filled_note(found: Findings) -> Markdown:
    filled = marked_options(found)["filled"].sum()
    note = say(
        "A dagger (†) marks a value that the copy of the published table lacks, and that the "
        "synthetic responses fill in by rule. The {:option} concerned are kept out of the "
        "findings on the first page.",
        filled,
    )
    return note if filled else Markdown("")


def overview(found: Findings) -> Markdown:
    order = found.model.order
    verdicts, status = order.pairs["verdict"].value_counts(), order.options["status"].value_counts()
    return sentences(
        say(
            "Within their items, the {:,} ranked wrong answers make {:pair}. The data show one to "
            "be better in {:,} pairs and the two to be equivalent in {:,}; {:,} stay undecided.",
            status.get("ranked", 0),
            len(order.pairs),
            *(verdicts.get(name, 0) for name in ("better", "equivalent", "undecided")),
        ),
        "too rare" in status
        and say(
            "Too rare to rank, with fewer than {} choosers: {:option}.",
            order.thresholds.min_choosers,
            status.get("too rare", 0),
        ),
    )


def worked_example(found: Findings) -> Markdown:
    item, order = found.model.slopes_example, found.model.order
    if item is None:
        return Markdown("No item has two wrong answers that can be ranked.")
    row = order.table().set_index("item").loc[item]
    return say(
        "Take {:item}. The paper's rule gives {}. What the data support is: {}.",
        item,
        row["paper"],
        row["supported"],
    )


def gains_on_key(found: Findings) -> Markdown:
    marked = marked_options(found)
    options = marked.query("gain_on_key > 0 and not filled")
    if options.empty:
        aside = ", those with filled-in values aside" * bool(marked["filled"].any())
        return Markdown(
            "The ranking takes the key to be the best answer. No ranked wrong answer gains on "
            f"its key as ability rises{aside}."
        )
    clear = options["gain_on_key"] > Z * options["gain_se"]

    def named(rows: pd.DataFrame) -> Markdown:
        return listing(
            (say("{:option} in {:item}", row.option, row.item) for row in rows.itertuples()),
            most=12,
        )

    return sentences(
        "The ranking takes the key to be the best answer, but a wrong answer can gain on the key "
        "as ability rises.",
        bool(clear.any())
        and say("That is so, by more than two standard errors, for {}.", named(options[clear])),
        not clear.all()
        and say(
            "The estimates point that way, though within their uncertainty, for {}.",
            named(options[~clear]),
        ),
        "Such an item deserves a second look at its wording and its key.",
    )


def full_ranking(found: Findings) -> Table:
    order = found.model.order
    above = order.neighbours()[["item", "lower", "paper", "g"]].rename(columns={"lower": "option"})
    frame = marked_options(found).merge(above, "left", ["item", "option"])
    frame.loc[frame["rank"].eq(1).fillna(False), "paper"] = ">"
    ranked = frame["status"] == "ranked"
    pairs = dict(list(order.pairs.groupby(["item", "higher"])))
    frame["supported"] = [
        supported_wording(pairs[row.item, row.option], subjects=False)
        if (row.item, row.option) in pairs
        else ""
        if row.status == "ranked"
        else row.status
        for row in frame.itertuples()
    ]
    low, high = frame["rank_low"].astype(str), frame["rank_high"].astype(str)
    frame["ranks"] = low.where(low == high, low + " to " + high).where(ranked)
    frame["slope"] = frame["slope"].where(ranked | (frame["status"] == "not ranked"))
    if frame["filled"].any():
        frame = frame.rename(
            columns={"filled_slope": "slope_filled", "filled_percent": "percent_filled"}
        )
    long_labels = frame["option"].str.len().max() > 8
    columns: dict = {
        "option": "Option",
        "percent": ("%", ".1f"),
        "slope": ("Slope", ".2f"),
        "paper": "Rule",
        "g": ("g", ".2f"),
        "ranks": "Ranks",
        "supported": "What the data support",
    }
    chains = order.table().set_index("item")["paper"].to_dict()
    return Table(
        frame, columns, chains, (4 if long_labels else 1, 0.9, 1, 0.8, 0.8, 1.1, 6), as_latex=True
    )


def filtered_ranking(found: Findings) -> Table:
    options = marked_options(found)
    frame = found.model.order.table(filtered=True)
    if options["filled"].any():
        frame["item_filled"] = frame["item"].isin(options.query("filled")["item"])
    columns: dict = {
        "item": "Item",
        "paper": "The paper's rule",
        "supported": "What the data support",
    }
    return Table(
        frame,
        columns,
        widths=(min(frame["item"].str.len().max(), 24) / 6 + 0.4, 4, 6),
        as_latex=True,
    )


def symbol_shares(found: Findings) -> Table:
    order, rows = found.model.order, []
    for name, filtered in (
        ("All ranked options", False),
        (f"Options with {order.thresholds.min_percent:g}% or more", True),
    ):
        if len(pairs := order.neighbours(filtered)):
            verdicts = (
                pairs["verdict"]
                .value_counts(normalize=True)
                .reindex(["better", "equivalent", "undecided"], fill_value=0)
            )
            rows.append((name, len(pairs), *order.symbol_shares(filtered), *verdicts))
    shares = {
        "greater": ">",
        "between": "≥",
        "equal": "=",
        "better": "Better",
        "equivalent": "Equivalent",
        "undecided": "Undecided",
    }
    columns: dict = {"table": "Neighbours among", "pairs": ("Pairs", ",")} | {
        name: (header, ".0%") for name, header in shares.items()
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)


def stability(found: Findings) -> Table:
    checks = {"cluster": "Without the rest of", "wave": "Within wave", "group": "Within group"}
    rows = [
        (
            f"{checks[kind]} {part}",
            len(items),
            (items["outcome"] == "holds").sum(),
            *(
                ", ".join(items.loc[items["outcome"] == outcome, "item"]) or "none"
                for outcome in ("unclear", "reversed")
            ),
        )
        for kind, table in found.model.stability.items()
        for part, items in table.groupby("part", sort=False)
    ]
    columns: dict = {
        "refit": "Refit",
        "checked": ("Items checked", "d"),
        "holds": ("Hold", "d"),
        "unclear": "Unclear",
        "reversed": "Reversed",
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)


def stability_summary(found: Findings) -> Markdown:
    checks = pd.concat(found.model.stability.values())
    if checks.empty:
        return Markdown(
            "This study has no supported comparison that could be rechecked within a wave or a "
            "group, or without the rest of an item's cluster."
        )
    reversed_ = checks.query("outcome == 'reversed'")["item"]
    return sentences(
        "A ranking should not depend on who is asked, or on a few closely related items. So the "
        "model was refitted to parts of the data, and each supported comparison was checked again "
        "(@tbl-stability).",
        say(
            "In {:,} of {:check} an item kept all of them in order.",
            (checks["outcome"] == "holds").sum(),
            len(checks),
        ),
        say("One was clearly reversed in {}.", items_named(reversed_))
        if len(reversed_)
        else "None was clearly reversed.",
    )
