"""Modules: the sets of wrong answers that the same students choose."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from analysis.meaning.labels import check_labels
from analysis.meaning.prevalence import ideas, prevalence
from analysis.meaning.search import search
from analysis.models import Fit
from analysis.models.calibration import Calibration, Module, require_usable
from analysis.study.data import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

COLUMNS = ["module", "item", "option", "loading", "stability", "label", "option_label", "cluster"]


@dataclass(frozen=True, eq=False, repr=False)
class Modules:
    """What `modules` returns. No table holds anything of fewer than ten students.

    `members` has a row for each wrong answer in a module: its `loading` and `stability`, the
    module's `label` and the option's own, and the `cluster` if the whole module lies in one.

    `labels` has a row for each of the user's labels: the mean `correlation` of its `tested`
    options, the `module` that holds most of them, the `strays` that do not go with the rest, and a
    `verdict`: borne out, partly, not borne out, undecided or not tested.

    `prevalence` has a row for each module (or, where `module` is empty, label), wave and `level`
    of what it is split `by`: all, ability, group or class. `percent` is `chosen` of `offered`, and
    `unit` says what its interval treats as independent. `change` is from first wave to last.
    """

    found: list[Module]
    source: str  # "study", "calibration", or "none" where there were too few students to look
    examined: int  # response sets, after copies were set aside
    items: tuple[str, ...]  # in the test's order
    members: pd.DataFrame
    labels: pd.DataFrame
    prevalence: pd.DataFrame
    change: pd.DataFrame

    def distinct(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of `prevalence` or `change`, less those of a label that names a module."""
        naming = [module.label for module in self.found]
        return table[table["module"].notna() | ~table["label"].isin(naming)]

    def plot(self, *, ax: "Ax" = None) -> "Figure":
        """Each module's wrong answers under their items: see `plots.module_map`."""
        from analysis import plots

        return plots.module_map(self, ax=ax)

    def plot_prevalence(self, by: str | list[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """How often each module and label is chosen: see `plots.prevalence`."""
        from analysis import plots

        return plots.prevalence(self, by, ax=ax)

    def __repr__(self) -> str:
        return self.members.to_string(index=False) if self.found else "Modules(none)"

    def _repr_html_(self) -> str:
        return self.members.to_html(index=False, max_rows=60) if self.found else repr(self)


def modules(
    study: Study, calibration: Calibration | None = None, fitted: Fit | None = None
) -> Modules:
    """Find the wrong answers that the same students choose, beyond what ability explains.

    Among those who got an item wrong, each choice is taken net of ability, class, wave and a
    favourite letter. A module is a set whose residuals correlate as r[a, b] = loading[a] *
    loading[b], more surely than any set of its size would by chance. A member's stability is the
    share of 100 bootstrap samples of students in which it keeps its place. Copied rows count once.
    A blank is neither a choice nor an offer.

    Args:
        study: Its `text` file's labels name the modules, and are checked against the data.
        calibration: If it has modules they are used, so a class of any size gets their
            prevalence. Otherwise the search needs 100 students.
        fitted: The study's two-stage fit, where it is at hand.

    >>> from analysis import simulate
    >>> modules(simulate(500, 12))
    Modules(none)
    """
    require_usable(calibration, study)
    if calibration and calibration.modules:
        found, residuals, source = calibration.modules, None, "calibration"
    else:
        found, residuals = search(study, fitted)
        source = "study" if residuals else "none"
    label_of = {(item.name, o): label for item in study.items for o, label in item.misconceptions}
    members = [
        {"module": number, "label": module.label, "cluster": module.cluster}
        | member.model_dump()
        | {"option_label": label_of.get((member.item, member.option))}
        for number, module in enumerate(found, start=1)
        for member in module.members
    ]
    return Modules(
        found,
        source,
        len(residuals.study) if residuals else 0,
        tuple(dict.fromkeys([*study.item_names, *(m.item for one in found for m in one.members)])),
        pd.DataFrame(members, columns=COLUMNS),
        check_labels(ideas(study, found), residuals),
        *prevalence(study, found),
    )
