"""The check for split refits, and the experiment with a dummy respondent."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.plots import slopes
from analysis.ranking.anomaly import DummyExperiment, Screen, dummy_experiment, screen_replicates
from analysis.report.figure import Plot
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table


@finding
def screen(work: Work) -> Screen:
    return screen_replicates(work.ranking)


@finding
def dummy(work: Work) -> DummyExperiment:
    return dummy_experiment(work.nested)


def largest_first(found: Findings) -> pd.DataFrame:
    return found.dummy.summary().sort_values("fits", kind="stable")[::-1]


def dummy_clumps(found: Findings) -> Table:
    columns: dict = {
        "clump": ("Clump", "d"),
        "fits": ("Fits", ","),
        "ability": ("Dummy's ability", ".2f"),
        "level": ("Mean slope", ".2f"),
        "gap_change": ("Change within items", ".2f"),
    }
    return Table(found.dummy.summary().reset_index(), columns)


def replicate_screen(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(slopes.replicate_screen, found.screen))


def dummy_slopes(found: Findings, places: slice = slice(None)) -> Iterator[Plot]:
    name, fits = found.examples.slopes, found.dummy.fits
    options = found.profiles.items[name].options
    drawn = found.dummy.slopes[:, list(found.profiles.items).index(name), : len(options)]
    ranked = pd.DataFrame(drawn, columns=options)[list(found.profiles.densities[name])]
    if parts := [ranked[fits["clump"] == at] for at in largest_first(found).index[places]]:
        yield Plot(partial(slopes.dummy_slopes, found.profiles, name, parts, len(fits)))


def smaller_clump(found: Findings) -> Iterator[Plot]:
    return dummy_slopes(found, slice(1, 2))


def dummy_ability(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(slopes.dummy_ability, found.dummy.fits))
