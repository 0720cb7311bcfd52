"""Fairness between groups."""

from analysis.report.findings import Findings, present
from analysis.report.table import Table
from analysis.report.text import Markdown, bullets, items_named, listing, say, sentences


def headline(found: Findings) -> Markdown:
    flagged = present(found.fairness).dif.query("flagged")["item"]
    if flagged.empty:
        return Markdown("No item is flagged as harder for one group at equal total score.")
    return say("At equal total score, groups fare differently on {}.", items_named(flagged))


def groups(found: Findings) -> Markdown:
    dif = present(found.fairness).dif
    return say(
        "The groups come from the column {}. Group {} is the *reference*, and each other group "
        "({}) is a *focal* group, compared with it{}. Nothing is shown for a group of fewer than "
        "{} students, and a student whose group is unknown is in none.",
        present(found.settings.group).column,
        dif["reference"].iloc[0],
        listing(dif["focal"]),
        Markdown(" in each wave separately" if found.wave_sizes else ""),
        found.rules["group"],
    )


def _in_wave(wave: str) -> Markdown:
    return say(" in wave {}", wave) if wave else Markdown("")


def flagged_items(found: Findings) -> Markdown:
    dif = present(found.fairness).dif
    lines = [
        say(
            "**{:Item} favours group {}** over group {}{} (class {}, delta {:.2f}).",
            row.item,
            row.favours,
            row.reference if row.favours == row.focal else row.focal,
            _in_wave(row.wave),
            row.ets_class,
            row.delta_mh,
        )
        for row in dif.query("flagged").itertuples()
    ]
    unsure = (dif["ets_class"].isin(["B", "C"]) & ~dif["flagged"]).sum()
    others = unsure > 0 and say(
        "Class B or C is reached without surviving the adjustment in {:case}; chance gives a few "
        "such.",
        unsure,
    )
    return Markdown(
        sentences(not lines and "No item is flagged.", others, "@tbl-dif has every item.")
        + "\n"
        + bullets(lines)
    )


def dif(found: Findings) -> Table:
    frame = present(found.fairness).dif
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


def distractor_summary(found: Findings) -> Markdown:
    table = present(found.fairness).distractors
    flagged = table.query("flagged")["item"]
    outcome = (
        say("The groups differ in {} (@tbl-distractor-dif).", items_named(flagged))
        if len(flagged)
        else "None is flagged."
    )
    return sentences(
        say("There were enough wrong answers for {:comparison}.", table["p"].count()),
        outcome,
        found.modelled is not None
        and not found.model.stability["group"].empty
        and "@tbl-stability says whether the ranking holds within each group.",
    )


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
    return Table(present(found.fairness).distractors.query("flagged"), columns)


def reduction(found: Findings) -> Markdown:
    fairness = present(found.fairness)
    removed = [
        say("{}{}", items_named(rows["item"]), _in_wave(wave))
        for wave, rows in fairness.removed.groupby("wave", sort=False)
    ]
    return sentences(
        say("That removed {}.", Markdown("; and ".join(removed)))
        if removed
        else "Here there was nothing to remove.",
        bool(fairness.gaps["still_flagged"].any())
        and "It stopped with too few items left to go on, and some of them still flagged.",
    )


def gaps(found: Findings) -> Table:
    frame = present(found.fairness).gaps
    ahead = frame["focal"].where(frame["gap_after"] > 0, frame["reference"])
    ahead = ahead.where(frame["gap_after"].abs() > 1.96 * frame["se_after"], "neither, clearly")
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
