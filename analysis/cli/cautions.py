"""The warnings that a command prints after its result."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import typer

from analysis.core.copies import copied_rows
from analysis.models import Fit
from analysis.models.random_rows import random_share
from analysis.quality import dependence, item_fit, screening
from analysis.study import Study
from analysis.study.blanks import ANSWERED, NOT_GIVEN, blank_kinds
from analysis.study.data import ENOUGH_TO_ORDER

MOST_NAMED = 8
MANY_RANDOM = 0.02
MANY_BLANKS = 0.1  # of those given an item


def warn(study: Study, nested: Fit | None = None) -> None:
    """Say what casts doubt on any result from these answers, and on one that rests on this fit."""
    typer.echo(cautions(study, nested), nl=False)


def cautions(study: Study, nested: Fit | None) -> str:
    lines = [*_about_answers(study), *(_about_fit(nested) if nested else ())]
    return "\n" * bool(lines) + "".join(f"Warning: {line}\n" for line in lines)


def named(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _flagged(tests: pd.DataFrame) -> str:
    return named(tests.loc[tests["flagged"], "item"])


def _about_answers(study: Study) -> Iterator[str]:
    if weak := named(screening.weak_keys(study)["item"]):
        yield f"The key hardly tells strong students from weak in {weak}."
    if screening.many_copies(study):
        yield f"Some rows look copied: {copied_rows(study):,} repeat another's, errors included."
    kinds, names = blank_kinds(study), np.array(study.item_names)
    given = kinds != NOT_GIVEN
    if often := named(
        names[(given & (kinds != ANSWERED)).sum(0) >= MANY_BLANKS * given.sum(0).clip(1)]
    ):
        yield f"{MANY_BLANKS:.0%} or more skipped or did not reach {often}."
    if absent := named(names[~given.all(axis=0)]):
        yield f"Some students seem not to have been given {absent}; that counts against no one."


def _about_fit(nested: Fit) -> Iterator[str]:
    students = nested.study.student_count
    if not nested.converged:
        yield "The fit did not converge."
    if students < ENOUGH_TO_ORDER:
        yield f"{students} students are too few to fix the model; it takes {ENOUGH_TO_ORDER}."
        return
    if (share := random_share(nested.study)) >= MANY_RANDOM:
        effect = "count for little" if nested.second else "mislead the joint fit; use two stages"
        yield f"About {share:.0%} of the rows look answered at random. They {effect}."
    if dependence.dimensionality(nested).flagged:
        yield 'The test seems to measure more than one thing, so "ability" is a blend.'
    if missed := _flagged(item_fit.s_x2(nested)):
        yield f"The model misses the pattern of the right answer in {missed}."
    if missed := _flagged(item_fit.distractor_fit(nested)):
        yield f"The model misses the pattern of the wrong answers in {missed}."
