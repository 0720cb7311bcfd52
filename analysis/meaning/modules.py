"""Misconceptions: the wrong answers that go together, the user's labels, and how common each is."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.meaning.label_checks import check_labels
from analysis.meaning.links import find_links
from analysis.meaning.module_search import search_study
from analysis.meaning.prevalence import KEYS, misconceptions, prevalence
from analysis.models import Fit
from analysis.models.calibration import Calibration, Module, match
from analysis.study import as_study
from analysis.study.data import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

COLUMNS = [
    "module",
    "item",
    "option",
    "loading",
    "stability",
    "label",
    "option_label",
    "cluster",
    "kind",
]
EVIDENCE = {  # by the `kind` of a module, and then of a set of linked answers
    "choice": "Among students who miss these questions, the same ones pick these answers.",
    "error": "The same students miss these questions, and mostly with these answers.",
    "answers": "The same students pick these very answers, and not just any wrong ones. "
    "That suggests a misconception more than a weak topic.",
    "topic": "The same students miss these questions, nearly always with these answers. "
    "The data cannot tell whether they share a misconception or are just weak in the topic.",
    "unclear": "The same students give these answers. "
    "There is too little evidence to tell a misconception from a weak topic.",
}
UNCHECKED = "These answers share a label. The data do not show that they go together."


@dataclass(frozen=True, eq=False, repr=False)
class Modules:
    """What `modules` returns. Every table may be shared; docs/meaning.md explains the columns.

    `summary` has a row for each misconception: its `name`, its `evidence` in words, how common it
    is and, where there are waves, whether it `outlasted` teaching. `members` has a row for each
    wrong answer in a module, and `labels` one for each of the user's labels, with its `verdict`.
    `prevalence` says how often each is chosen in each wave, group and band of ability, and
    `change` how that moved from the first wave to the last.

    `links` is weaker evidence, with a row for each linked pair of wrong answers. `linked` gathers
    the links that the modules do not cover into sets, whose numbers follow the modules'.
    """

    found: list[Module]
    source: str  # "study", "calibration", or "none" where there were too few students to look
    examined: int  # response sets, after copies were set aside
    summary: pd.DataFrame
    members: pd.DataFrame
    labels: pd.DataFrame
    prevalence: pd.DataFrame
    change: pd.DataFrame
    links: pd.DataFrame
    linked: pd.DataFrame
    keys: dict[str, str]  # each item's right answer, in the test's order

    @property
    def answers(self) -> pd.DataFrame:
        """The wrong answers of each module and each linked set, by its `number`, typical first."""
        members = self.members.sort_values(["module", "loading"], ascending=[True, False])
        return pd.concat(
            [members.rename(columns={"module": "number"}), self.linked], ignore_index=True
        )

    def explains(self, item: str, other: str) -> bool:
        """Whether a module or a link accounts for students' missing these two items together."""
        sets = self.answers.groupby("number")["item"].agg(list)
        pairs = self.links[["item", "other_item"]].to_numpy()
        return any(item in one and other in one for one in [*sets, *pairs])

    def plot(self, *, ax: "Ax" = None) -> "Figure":
        """The network of modules and links: see `plots.module_map`."""
        from analysis import plots

        return plots.module_map(self, ax=ax)

    def plot_prevalence(self, by: str | list[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """How often each misconception is chosen: see `plots.prevalence`."""
        from analysis import plots

        return plots.prevalence(self, by, ax=ax)

    def __repr__(self) -> str:
        tables = [one.to_string(index=False) for one in (self.members, self.links) if len(one)]
        return "\n\n".join(tables) or "Modules(none)"

    def _repr_html_(self) -> str:
        tables = (one for one in (self.members, self.links) if len(one))
        return "".join(one.to_html(index=False, max_rows=60) for one in tables) or repr(self)


def modules(
    study: Study | str | PathLike,
    calibration: Calibration | str | PathLike | None = None,
    fitted: Fit | None = None,
) -> Modules:
    """Find misconceptions: wrong answers that the same students give, beyond what ability explains.

    Each such set is a module. Its `kind` is "choice" if the evidence lies mostly in which wrong
    answer students pick, and "error" if it lies mostly in their missing the items together. The
    search allows for class, wave, copied rows, rows answered at random, guessers' habits with
    letters and weakness in a topic. A blank is neither a choice nor an offer.

    Small and weak misconceptions seldom pass that search, so `links` lists the pairs of wrong
    answers that correlate by 0.12 or more, at a false discovery rate of 5%. A link may come from
    weakness in a topic. Only modules go into scores, calibrations and class pages.

    Args:
        study: Its `text` file's labels name the modules, and are checked against the data.
        calibration: If it has modules they are used, so a small class gets their prevalence.
            Otherwise the search needs 100 students.
        fitted: The study's two-stage fit, where it is at hand.

    >>> from analysis import simulate
    >>> modules(simulate(500, 12))
    Modules(none)
    """
    study = as_study(study)
    if calibration is not None:  # `match` refuses a calibration of another test
        calibration = match(study, calibration).calibration
    if calibration and calibration.modules:
        found, residuals, source = calibration.modules, None, "calibration"
    else:
        found, residuals = search_study(study, fitted)
        source = "study" if residuals else "none"
    every = misconceptions(study, found)
    labelled = every[len(found) :]
    members = [
        vars(module)
        | vars(member)
        | {
            "module": number,
            "option_label": "; ".join(
                one.name for one in labelled if (member.item, member.option) in one.options
            )
            or None,
        }
        for number, module in enumerate(found, start=1)
        for member in module.members
    ]
    labels = check_labels(labelled, every[: len(found)], residuals)
    shares, change = prevalence(study, every, fitted.adjustments if fitted else None)

    summary = pd.DataFrame(map(vars, every), columns=[*KEYS, "name"]).astype(KEYS)
    summary["kind"] = np.array([*(module.kind for module in found), *labels["kind"]], object)
    summary["evidence"] = [EVIDENCE.get(kind, UNCHECKED) for kind in summary["kind"]]
    # A label has a row of its own unless it names a module or the data speak against it.
    left_out = [
        *summary["label"][: len(found)],
        *labels.query("verdict == 'not borne out'")["label"],
    ]
    summary = summary[summary["module"].notna() | ~summary["label"].isin(left_out)]
    latest = shares.query("by == 'all'").drop_duplicates(KEYS, keep="last")
    lasting = change.assign(outlasted=change["after"] > change["before"] / 2)
    for table in latest[[*KEYS, "wave", "percent"]], lasting.drop(columns="unit"):
        summary = summary.merge(table.astype(KEYS), "left")
    return Modules(
        found,
        source,
        len(residuals.study) if residuals else 0,
        summary,
        pd.DataFrame(members, columns=COLUMNS),
        labels,
        shares,
        change,
        *find_links(residuals, found),
        {item.name: item.options[0] for item in study.items},
    )
