"""Compare the rankings of several data sets, and pool them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from analysis.comparison.differences import against_published, differences, item_verdicts
from analysis.comparison.intervals import Slopes
from analysis.comparison.linking import link, match_items
from analysis.comparison.pooling import pool_item, pooled_calibration, pooled_pairs
from analysis.comparison.sources import (
    MOST_SOURCES,
    Given,
    as_calibration,
    named,
    parts_of,
    read_source,
    refuse_mixtures,
)
from analysis.errors import InputError
from analysis.models.calibration import CalibratedItem, Calibration
from analysis.ranking.published import under_our_names
from analysis.ranking.rank import Ranking
from analysis.ranking.resample import Running
from analysis.study import Study
from analysis.study.data import ENOUGH_TO_ORDER
from analysis.study.settings import Thresholds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Aggregates only. Slopes are per SD of all the sources' students together."""

    sources: pd.DataFrame  # each one's respondents, and mean and SD of ability
    options: pd.DataFrame  # each source's slope and rank for each ranked distractor
    pairs: pd.DataFrame  # as comparison.csv
    mismatches: pd.DataFrame  # source, item, option, problem
    pooled: pd.DataFrame  # as pooled.csv; empty with only one source of data
    calibration: Calibration | None  # the pooled one
    synthetic: bool

    def table(self) -> pd.DataFrame:
        """A row an item: its `verdict`, and each source's order of wrong answers, best first."""
        ordered = self.options.sort_values("rank", kind="stable")
        orders = ordered.groupby(["item", "source"], sort=False)["option"].agg(", ".join).unstack()
        orders = orders.reindex(
            self.options["item"].unique(), columns=self.options["source"].unique()
        )
        verdicts = item_verdicts(self.pairs).reindex(orders.index, fill_value="not compared")
        return pd.concat([verdicts.rename("verdict"), orders.fillna("")], axis=1).reset_index()

    def repeats(self) -> tuple[int, int]:
        """How often an order that one source supports is the same way round in another, and how
        many such checks there are.
        """
        times = self.pairs["supported_in"].map({"neither": 0, "both": 2}).fillna(1)
        return int(times[self.pairs["second_gap"] > 0].sum()), int(times.sum())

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
    by: Literal["wave", "group", "classroom"] | None = None,
    margin: float = Thresholds().margin,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = True,
    scheduler: str | None = None,
) -> Comparison:
    """Test whether a ranking replicates, and pool it by random-effects meta-analysis.

    The scales are linked through the keys, so each source's slopes are divided by its SD of
    ability. For two wrong answers, change = gap in the second source - gap in the first, with a
    variance that adds both gaps' and the link's. Blanks count as they did in each source's fit.

    Args:
        sources: Studies, rankings or calibrations, or the paths of study files, saved
            calibrations or one published ranking. One mapping may give them names.
        by: Compare the parts of one study that have at least 100 students.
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
    if by:
        read = dict(_parts(list(read.values()), by))
    published = {name: each for name, each in read.items() if isinstance(each, pd.DataFrame)}
    if not 2 <= len(read) <= MOST_SOURCES or len(published) > 1:
        raise InputError(
            f"Compare 2 to {MOST_SOURCES} sources, at most one of them a published table, or the "
            "parts of one study with --by."
        )
    running = Running(jobs, cache, progress, scheduler)
    calibrations = {
        name: as_calibration(name, source, running)
        for name, source in read.items()
        if not isinstance(source, pd.DataFrame)
    }
    refuse_mixtures(calibrations)
    return compare_calibrations(calibrations, margin, published)


def _parts(sources: list, by: str) -> dict[str, Study]:
    study = sources[0].fit.study if isinstance(sources[0], Ranking) else sources[0]
    if len(sources) > 1 or not isinstance(study, Study):
        raise InputError("--by compares the parts of one study, so give just that study.")
    roles = {"wave": study.waves, "group": study.groups, "classroom": study.classes}
    if by not in roles:
        raise InputError(
            '`by` is "wave", "group" or "classroom". Load any other column as the group.'
        )
    parts = parts_of(study, roles[by])
    if len(parts) < 2:
        raise InputError(
            f"A comparison needs two parts of at least {ENOUGH_TO_ORDER} students, and this study "
            f"has {len(parts)}. Choose a column with fewer, larger parts."
        )
    return parts


def linked_slopes(
    versions: dict[str, dict[str, CalibratedItem]], links: pd.DataFrame
) -> dict[str, dict[str, Slopes]]:
    sds = links["sd"].to_dict()
    return {
        item: {name: Slopes.of(version, sds[name]) for name, version in found.items()}
        for item, found in versions.items()
    }


def compare_calibrations(
    sources: dict[str, Calibration], margin: float, published: dict[str, pd.DataFrame]
) -> Comparison:
    versions, mismatches = match_items(sources)
    links = link(sources, versions)
    slopes = linked_slopes(versions, links)
    pairs = [differences(slopes, links, margin)]
    options = [
        (item, name, own.labels[index], own.values[index], rank)
        for item, found in slopes.items()
        for name, own in found.items()
        for rank, index in enumerate(np.argsort(-own.values), start=1)
    ]
    for name, table in published.items():
        table = under_our_names(table, list(versions))
        pairs.append(against_published(slopes, name, table))
        if pairs[-1].empty:
            raise InputError(f"{name} names none of the items and options. Use the same names.")
        known = table["item"].isin(versions)
        absent = {"source": next(iter(sources)), "option": "", "problem": "no such item"}
        mismatches = pd.concat(
            [mismatches, table.loc[~known, ["item"]].drop_duplicates().assign(**absent)]
        )
        options += [
            (row.item, name, row.option, np.nan, row.position)
            for row in table[known & (table["position"] > 0)].itertuples()
        ]

    errors = links["sd_error"].to_dict()
    pooled = {
        item: pool_item([own.uncertain_in_scale(errors[name]) for name, own in found.items()])
        for item, found in (slopes.items() if len(sources) > 1 else ())
    }
    together = pooled_pairs(pooled, slopes, margin)
    return Comparison(
        links.reset_index(),
        pd.DataFrame(options, columns=["item", "source", "option", "slope", "rank"]),
        pd.concat([part for part in pairs if len(part)] or pairs, ignore_index=True),
        mismatches.reset_index(drop=True),
        together,
        pooled_calibration(sources, versions, links, pooled, together) if pooled else None,
        next(iter(sources.values())).synthetic,
    )
