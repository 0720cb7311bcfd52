"""Compare the rankings of several data sets, and pool them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from analysis.comparison.common_scale import common_scale, line_up
from analysis.comparison.differences import COLUMNS, VERDICTS, against_published, differences
from analysis.comparison.gaps import Slopes
from analysis.comparison.overlap import same_data, share_rows, share_students
from analysis.comparison.pooling import pool
from analysis.comparison.sources import (
    Given,
    Source,
    as_calibration,
    named,
    parts_of,
    read_source,
    study_of,
    with_parts,
)
from analysis.comparison.stability import Replication, replication
from analysis.core.hidden_wording import withhold_one_offs
from analysis.errors import InputError
from analysis.models.calibration import Calibration
from analysis.ranking.published import under_our_names
from analysis.ranking.rank import Ranking
from analysis.ranking.resample import Running
from analysis.study import Study
from analysis.study.settings import Thresholds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

MOST_SOURCES = 50
OURS = "this study"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Aggregates only. Slopes are per SD of all the sources' students together."""

    sources: pd.DataFrame  # each one's respondents, and mean and SD of ability
    options: pd.DataFrame  # each source's slope and rank for each ranked distractor
    pairs: pd.DataFrame  # as comparison.csv
    mismatches: pd.DataFrame  # source, item, option, problem
    pooled: pd.DataFrame  # as pooled.csv; empty with one source of data, or with shared students
    calibration: Calibration | None  # the pooled one; for the parts of a study, that study's own
    replication: Replication  # between sources that share no students
    notes: list[str]  # whole sentences on parts that are left out, and on shared students
    synthetic: bool

    def table(self) -> pd.DataFrame:
        """A row an item: its `verdict`, and each source's order of wrong answers, best first."""
        orders = self.options.pivot_table("option", "item", "source", ", ".join, "", sort=False)
        verdicts = self.pairs.groupby("item")["verdict"].agg(lambda v: min(v, key=VERDICTS.index))
        orders.insert(0, "verdict", verdicts.reindex(orders.index, fill_value="not compared"), True)
        return orders.rename_axis(columns=None).reset_index(allow_duplicates=True)

    def plot(self, *, ax: "Ax" = None) -> "Figure":
        """The first source's gaps against each other source's."""
        from analysis import plots

        return plots.source_gaps(self, ax=ax)

    def __repr__(self) -> str:
        return self.table().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)


def compare(
    *sources: Given | Mapping[str, Given],
    by: str | None = None,
    margin: float = Thresholds().margin,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Comparison:
    """Test whether a ranking replicates, and pool it by random-effects meta-analysis.

    The scales are linked through the keys and the wrong answers' own gaps, and each source's slopes
    are divided by its SD of ability. For two wrong answers, change = gap in the second source - gap
    in the first, with a variance that adds both gaps' and the link's. Blanks count as they did in
    each source's fit. Sources that hold the same responses are refused. Those that hold the same
    students, as two waves do, are compared but not pooled.

    Args:
        sources: Studies, rankings or calibrations, or the paths of study files, saved
            calibrations or one published ranking. One mapping may give them names. A lone study
            is compared by its `compare_by`.
        by: Compare the parts of one study that have at least 100 students: a column's name, or
            "wave" or "group".
        margin: A change is `same` if its interval lies within this distance of zero.
        jobs: As in `rank`, like `cache`, `progress` and `scheduler`.

    >>> from analysis import simulate
    >>> study = simulate(1200, 8, groups=2, resampling={"replicates": 200})
    >>> found = compare(study, by="group", progress=False)
    >>> list(found.table().columns), found.calibration.respondents
    (['item', 'verdict', 'group 1', 'group 2'], 1200)
    """
    first = sources[0] if sources else None
    given = dict(first) if isinstance(first, Mapping) else named(sources)
    read = {name: read_source(source) for name, source in given.items()}
    running = Running(jobs, cache, progress, scheduler)
    study = study_of(*read.values()) if len(read) == 1 else None
    if study is None:
        if by:
            raise InputError("`by` compares the parts of one study, so give just that study.")
        return _compare(read, [], margin, running, None)
    found = compare_parts(with_parts(study, by) if by else study, margin, running)
    return replace(found, calibration=as_calibration(OURS, study, running))


def compare_parts(study: Study, margin: float, running: Running) -> Comparison:
    """The result has no calibration, because subtracting the pooled parts' counts from the whole
    study's would give away the answers of whoever is in no part.
    """
    return replace(_compare(*parts_of(study), margin, running), calibration=None)


def comparison_for_report(ours: Study | Ranking, running: Running) -> Comparison:
    """The study, or its `compare_by` parts, against its `compare` sources, with no calibration."""
    study = ours.fit.study if isinstance(ours, Ranking) else ours
    sources, notes = ({OURS: ours}, []) if study.parts is None else parts_of(study)
    for name, path in named(study.settings.compare).items():
        sources[f"{name} (file)" if name in sources else name] = read_source(path)
    found = _compare(sources, notes, study.settings.thresholds.margin, running)
    return replace(found, calibration=None)


def _compare(
    sources: dict[str, Source],
    notes: list[str],
    margin: float,
    running: Running,
    weight: float | None = 0.0,
) -> Comparison:
    published = {name: each for name, each in sources.items() if isinstance(each, pd.DataFrame)}
    if not 2 <= len(sources) <= MOST_SOURCES or len(published) > 1:
        raise InputError(
            f"Compare 2 to {MOST_SOURCES} sources, at most one of them a published table, or the "
            "parts of one study with --by."
        )
    fitted = {name: each for name, each in sources.items() if name not in published}
    calibrations, shared = _calibrations(fitted, running, weight)
    versions, mismatches = line_up(calibrations)
    scale = common_scale(calibrations, versions)
    slopes = {
        item: {name: Slopes.of(each, scale.at[name, "sd"]) for name, each in found.items()}
        for item, found in versions.items()
    }
    pairs = differences(slopes, scale["sd_error"], margin)
    options = [
        (item, name, *option, rank)
        for item, found in slopes.items()
        for name, own in found.items()
        for rank, option in enumerate(zip(own.labels, own.values, strict=True), start=1)
    ]
    for name, table in published.items():
        table = under_our_names(table, list(versions)).query("position > 0")
        table = table.sort_values("position", kind="stable")
        if not (checked := against_published(slopes, name, table)):
            raise InputError(f"{name} names none of the items and options. Use the same names.")
        pairs += checked
        known = table["item"].isin(versions)
        mismatches += [
            (scale.index[0], i, "", "no such item") for i in table["item"][~known].unique()
        ]
        options += [(r.item, name, r.option, np.nan, r.position) for r in table[known].itertuples()]

    pooled, together = pd.DataFrame(), None
    if shared:
        notes.append("{} and {} share students, so nothing is pooled.".format(*shared[0]))
    elif len(calibrations) > 1:
        pooled, together = pool(calibrations, versions, slopes, scale, margin)
    table = pd.DataFrame(pairs, columns=COLUMNS)
    return Comparison(
        scale.reset_index(),
        pd.DataFrame(options, columns=["item", "source", "option", "slope", "rank"]),
        table,
        pd.DataFrame(mismatches, columns=["source", "item", "option", "problem"]),
        pooled,
        together,
        replication(table[~table.set_index(["first", "second"]).index.isin(shared)]),
        notes,
        next(iter(calibrations.values())).synthetic,
    )


def _calibrations(
    sources: dict[str, Source], running: Running, weight: float | None
) -> tuple[dict[str, Calibration], list[tuple[str, str]]]:
    """The sources' calibrations under one set of labels, and the pairs that share students."""
    studies = {name: study_of(each) for name, each in sources.items()}
    # An answer that one source may quote is no one's name, however rare it is in another.
    known = {
        (item.name, option)
        for name, study in studies.items()
        for item in (
            withhold_one_offs(study).items if study else cast(Calibration, sources[name]).as_items()
        )
        for option in item.distractors
    }
    found = {
        name: as_calibration(name, each, running, weight=weight, known=known)
        for name, each in sources.items()
    }
    # If any study hides its wording, its labels serve for all.
    hiding = [name for name, study in studies.items() if study and not study.settings.show_text]
    labels = found[[*hiding, *found][0]].as_items()
    found = {name: each.labelled_as(labels) for name, each in found.items()}
    shared = []
    for first, second in combinations(found, 2):
        if found[first].synthetic != found[second].synthetic:
            raise InputError(
                f"Of {first} and {second}, one is synthetic and the other real. Synthetic "
                "responses are no evidence, and cannot be pooled with real ones."
            )
        one, other = studies[first], studies[second]
        if same_data(found[first], found[second]) or (one and other and share_rows(one, other)):
            raise InputError(
                f"{first} and {second} hold the same responses, in whole or in part, which would "
                "count twice. Leave one out. To compare the parts of a study, name their column "
                "with `compare_by` or --by."
            )
        if one and other and share_students(one, other):
            shared.append((first, second))
    return found, shared
