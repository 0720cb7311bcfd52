"""What another key does to the marks."""

from analysis.study.data import Study


def mark_changes(before: Study | None, after: Study | None) -> dict:
    """How many marks `rose` and `fell`, and the mean mark and maximum, as they `were` and `are`.

    Empty unless both readings have the same response sets, and some mark or maximum differs.
    """
    if not (before and after and before.roster.index.equals(after.roster.index)):
        return {}
    old, new = (study.roster[["number_correct", "out_of"]] for study in (before, after))
    if old.equals(new):
        return {}
    change = new["number_correct"].to_numpy() - old["number_correct"].to_numpy()
    return {
        "rose": (change > 0).sum(),
        "fell": (change < 0).sum(),
        "were": old.mean(),
        "are": new.mean(),
    }
