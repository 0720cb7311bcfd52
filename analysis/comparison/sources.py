"""From whatever a user compares to named calibrations, refusing those that must not be mixed."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.learning.calibrate import calibrate
from analysis.models import fit
from analysis.models.calibration import Calibration
from analysis.ranking.published import is_published, read_published
from analysis.ranking.rank import Ranking, rank_fit
from analysis.ranking.resample import Running
from analysis.study import Study, load_study
from analysis.study.data import ENOUGH_TO_ORDER

Given: TypeAlias = Study | Ranking | Calibration | pd.DataFrame | str | PathLike
MOST_SOURCES = 50


def read_source(
    given: Given, load: Callable[[Path], Study] = load_study
) -> Study | Ranking | Calibration | pd.DataFrame:
    """A path is a saved calibration, a published ranking (a DataFrame), or else a study."""
    if not isinstance(given, str | PathLike):
        return given
    path = Path(given)
    if path.suffix.lower() == ".json":
        return Calibration.load(path)
    return read_published(path) if is_published(path) else load(path)


def as_calibration(
    name: str, source: Study | Ranking | Calibration, running: Running
) -> Calibration:
    if isinstance(source, Study):
        if (students := len(np.unique(source.students))) < ENOUGH_TO_ORDER:
            raise InputError(
                f"{name} has {students} students, and a ranking takes {ENOUGH_TO_ORDER}."
            )
        source = rank_fit(fit(source), running)
    if isinstance(source, Ranking):
        return calibrate(source, modules=[])
    if any(item.covariance is None for item in source.items):
        raise InputError(
            f"{name} is a calibration of format 1, which has no covariances. Ask whoever holds "
            "its responses to save it again with `distractors calibrate`."
        )
    return source


def named(sources: tuple[Given, ...]) -> dict[str, Given]:
    """Files are known by as much of their paths as tells them apart, and the rest by title."""

    def name(source: Given, depth: int) -> str:
        if isinstance(source, str | PathLike):
            parts = Path(source).resolve().with_suffix("").parts[1:]
            usual = parts[-1] in ("study", "calibration") and len(parts) > 1
            return "/".join(parts[: len(parts) - usual][-depth:])
        if isinstance(source, pd.DataFrame):
            return "published"
        source = source.fit.study if isinstance(source, Ranking) else source
        return source.settings.title if isinstance(source, Study) else source.title

    for depth in (1, 2):
        names = [name(source, depth) for source in sources]
        if len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    return {f"{name(source, 1)} ({n})": source for n, source in enumerate(sources, start=1)}


def parts_of(study: Study, labels: pd.Categorical | None) -> dict[str, Study]:
    """The part of a study with each label, if it has enough students for a ranking."""
    names = [] if labels is None else labels.categories
    parts = {str(name): study.select(np.asarray(labels == name)) for name in names}
    return {
        name: replace(part, settings=study.settings.model_copy(update={"title": name}))
        for name, part in parts.items()
        if len(np.unique(part.students)) >= ENOUGH_TO_ORDER
    }


def refuse_mixtures(sources: Mapping[str, Calibration]) -> None:
    for (first, one), (second, other) in combinations(sources.items(), 2):
        if one.synthetic != other.synthetic:
            made_up, real = (first, second) if one.synthetic else (second, first)
            raise InputError(
                f"{made_up} is synthetic and {real} is real. Synthetic responses are no evidence, "
                "and cannot be pooled with real ones."
            )
        if _fingerprints(one) & _fingerprints(other):
            raise InputError(
                f"{first} and {second} hold the same responses, which would count twice. "
                "Leave one out."
            )


def _fingerprints(source: Calibration) -> set[object]:
    """Checksums, and the options' counts, which stay the same when a file's rows are sorted."""
    counts = frozenset(
        (item.item, wrong.option, wrong.count)
        for item in source.items
        for wrong in item.distractors
    )
    return {counts, source.data_sha256, *(origin.data_sha256 for origin in source.sources)}
