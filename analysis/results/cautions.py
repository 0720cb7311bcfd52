"""What casts doubt on a study's results, a sentence for each kind of doubt."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from analysis.core.totals import unlinked_booklets
from analysis.study.data import ENOUGH_TO_ORDER

if TYPE_CHECKING:
    from analysis.results.analyses import Analyses

MOST_NAMED = 8
MANY_COPIES = 0.01  # of the rows, and at least two
MANY_RANDOM = 0.02
MANY_BLANKS = 0.1  # of those given an item
WORDS = {
    "weak_key": "The key hardly tells strong students from weak in {}.",
    "copies": "Some rows look copied: {:,} repeat another's, errors included.",
    "many_blanks": f"{MANY_BLANKS:.0%} or more skipped or did not reach {{}}. If they were not "
    "given those items, set `blanks.given: false`.",
    "unlinked_booklets": "No item links the {} booklets, so scores can be compared between them "
    "only if they were handed out at random.",
    "too_few": f"{{}} students are too few for the model, which takes {ENOUGH_TO_ORDER}.",
    "not_converged": "The fit did not converge.",
    "random_rows": "About {:.0%} of the rows look answered at random. They count for little.",
    "random_rows_in_joint_fit": "About {:.0%} of the rows look answered at random. They mislead "
    "the joint fit, so use two stages.",
    "dimensions": 'The test seems to measure more than one thing, so "ability" is a blend.',
    "key_misfit": "The model misses the pattern of the right answer in {}.",
    "distractor_misfit": "The model misses the pattern of the wrong answers in {}.",
}


def named(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def cautions(found: "Analyses") -> pd.DataFrame:
    blanks = found.blanks.query("group == ''").groupby("item", sort=False).sum(numeric_only=True)
    left = blanks["skipped"] + blanks["not_reached"]
    # Each kind of `WORDS` with what its sentence names, which is false where all is well.
    doubts = {
        "weak_key": named(found.weak_keys["item"]),
        "copies": found.copies >= max(2, MANY_COPIES * found.sets) and found.copies,
        "many_blanks": named(blanks.index[left / (left + blanks["answered"]) >= MANY_BLANKS]),
        "unlinked_booklets": len(unlinked_booklets(found.study)),
    }
    if found.modelled:
        share, misfits = found.adjustments.random_share, found.fit_checks.misfits
        joint = found.settings.model.estimation == "joint"
        random = "random_rows_in_joint_fit" if joint else "random_rows"
        doubts |= {
            "not_converged": not found.fit.converged,
            random: share >= MANY_RANDOM and share,
            "dimensions": found.dimensionality.flagged,
            "key_misfit": named(misfits["keys"]),
            "distractor_misfit": named(misfits["distractors"]),
        }
    else:
        doubts["too_few"] = found.students
    rows = [(kind, WORDS[kind].format(value)) for kind, value in doubts.items() if value]
    return pd.DataFrame(rows, columns=["kind", "text"])
