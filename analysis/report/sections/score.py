"""The partial-credit score."""

import pandas as pd

from analysis.ranking.order import quoted
from analysis.report.findings import Findings, present
from analysis.report.table import Table
from analysis.report.text import Markdown, items_named, say, sentences


def headline(found: Findings) -> Markdown:
    waves = found.model.held_out
    verdicts = set(waves["verdict"])
    beats_both = (waves["verdict"] == "gain") & (waves["gain_on_count_low"] > 0)
    subject = "A score that credits the better wrong answers predicts performance on other items"
    if beats_both.all():
        return Markdown(f"{subject} better than one from right and wrong alone.")
    if beats_both.any():
        return Markdown(
            f"{subject} better than right and wrong alone in some waves, but not in all."
        )
    if "gain" in verdicts:
        where = "" if verdicts == {"gain"} else " in some waves"
        return Markdown(
            f"{subject} better than the same model does from right and wrong alone{where}, but is "
            "not shown to beat the plain number correct."
        )
    if "loss" in verdicts:
        return Markdown(
            f"{subject} no better than right and wrong alone, and can do worse: no gain here."
        )
    return Markdown(
        f"{subject} no better, as far as these data show, than right and wrong alone: no gain here."
    )


def source(found: Findings) -> Markdown:
    borrowed = present(found.scoring).borrowed
    if borrowed is None:
        return Markdown("The scores rest on the model fitted to these responses.")
    return say(
        "The ranking and the scores used here come from a saved calibration, {}, made from {:set}.",
        *borrowed,
    )


def mismatches(found: Findings) -> Table:
    return Table(
        present(found.scoring).mismatches,
        {"item": "Item", "option": "Option", "problem": "Problem"},
    )


def information_gain(found: Findings) -> Markdown:
    curves = present(found.scoring).information
    extra = curves["with"] / curves["without"] - 1
    return say(
        "By the model, the wrong answers add {:.0%} to the information one standard deviation "
        "below the mean, and {:.0%} one above it.",
        extra.loc[-1.0],
        extra.loc[1.0],
    )


def held_out(found: Findings) -> Table:
    if found.modelled is None:
        return Table(pd.DataFrame(), {})
    frame = found.model.held_out

    def lead(name: str) -> list[str]:
        return [
            say("{:.3f} ({:.3f} to {:.3f})", *row)
            for row in frame[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]

    columns: dict = {
        "wave": "Wave",
        "number_correct": ("Number correct", ".3f"),
        "two_pl": ("2PL", ".3f"),
        "nested": ("Nested logit", ".3f"),
        "over_2pl": "Lead over the 2PL",
        "over_count": "Lead over number correct",
        "verdict": "Against the 2PL",
    }
    return Table(frame.assign(over_2pl=lead("gain"), over_count=lead("gain_on_count")), columns)


def held_out_verdict(found: Findings) -> Markdown:
    if found.modelled is None:
        return Markdown(
            "There are too few students here to test whether the score predicts better than the "
            "number correct."
        )
    return sentences(
        say(
            "More information on paper need not mean a better score. So the model was fitted to "
            "all but one of {} parts of the students. Those left out were scored on a random half "
            "of the items, and each score was set against their share correct on the other half "
            "(@tbl-held-out).",
            found.rules["folds"],
        ),
        f"**{headline(found)}**",
    )


def credit(found: Findings) -> Table:
    table = present(found.scoring).credit.sort_values(
        ["correct", "credit"], ascending=False, kind="stable"
    )
    shown = table.assign(
        points=[f"{quoted(row.option)}: {row.credit:.2f}" for row in table.itertuples()]
    )
    sides = shown.pivot_table("points", "item", "correct", "; ".join).reindex(
        index=present(found.scoring).credit["item"].unique(), columns=[1, 0]
    )
    frame = sides.set_axis(["key", "wrong"], axis=1).reset_index()
    return Table(
        frame,
        {"item": "Item", "key": "Key", "wrong": "Wrong answers"},
        instead=present(found.scoring).credit,
    )


def credit_notes(found: Findings) -> Markdown:
    scoring = present(found.scoring)
    capped = scoring.credit.query("capped")["item"]
    return sentences(
        say(
            "The sum of these credits correlates {credit:.3f} with the model's score, where the "
            "number correct reaches {number_correct:.3f}.",
            **scoring.agreement,
        ),
        say(
            "In {} the model would give a wrong answer more than the key; it gets the key's "
            "credit.",
            items_named(capped),
        )
        if len(capped)
        else "The model puts no wrong answer above its key.",
    )
