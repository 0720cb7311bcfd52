"""From whatever a user compares to named calibrations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import pandas as pd

from analysis.core.disclosure import CLASS_RULE, shareable, single_classes
from analysis.errors import InputError
from analysis.learning.calibrate import calibrate
from analysis.models import fit
from analysis.models.calibration import Calibration
from analysis.ranking.published import is_published, read_published
from analysis.ranking.rank import Ranking, rank_fit
from analysis.ranking.resample import Running
from analysis.study import Study, as_study, load_study
from analysis.study.data import ENOUGH_TO_ORDER
from analysis.study.load import apply_layout, read_layout

# A comparison uses only the refits' covariances, not their tails, so a part takes a quarter of the
# study's refits, but no fewer than this. They give a standard error to within about 3%.
FEWEST_REFITS = 500

Source: TypeAlias = Study | Ranking | Calibration | pd.DataFrame  # a table is a published ranking


@runtime_checkable
class HasSource(Protocol):
    """A `Results`."""

    def as_source(self) -> Source: ...


Given: TypeAlias = Source | HasSource | str | PathLike


def read_source(given: Given, load: Callable[[Path], Study] = load_study) -> Source:
    """A path is a saved calibration, a published ranking, or else a study."""
    if isinstance(given, str | PathLike):
        path = Path(given)
        if path.suffix.lower() == ".json":
            return Calibration.load(path)
        return read_published(path) if is_published(path) else load(path)
    if isinstance(given, HasSource):
        return given.as_source()
    is_table = isinstance(given, pd.DataFrame) and "relation_to_previous" in given
    return given if is_table or isinstance(given, Ranking | Calibration) else as_study(given)


def study_of(source: Source) -> Study | None:
    """The source's responses, if they are at hand."""
    source = source.fit.study if isinstance(source, Ranking) else source
    return source if isinstance(source, Study) else None


def as_calibration(name: str, source: Source, running: Running, **options: Any) -> Calibration:
    """One with every item's counts and covariances. The `options` are `calibrate`'s."""
    if isinstance(source, Study):
        if source.student_count < ENOUGH_TO_ORDER:
            raise InputError(
                f"{name} has {source.student_count} students, and a ranking takes "
                f"{ENOUGH_TO_ORDER}."
            )
        source = rank_fit(fit(shareable(source)), running, check=False)
    if isinstance(source, Ranking):
        return calibrate(source, modules=[], **options)
    for item in source.items:
        if not item.covariance or item.key_count is None or not item.counts.all():
            raise InputError(
                f"{name} lacks the counts or covariances of item {item.item}: it was edited, or "
                "is of format 1. Ask whoever holds its responses to save it again with "
                "`distractors calibrate`."
            )
    return source


def named(sources: Sequence[Given]) -> dict[str, Given]:
    """Files are known by as much of their paths as tells them apart, and the rest by title."""

    def name(source: Given, depth: int) -> str:
        if isinstance(source, str | PathLike):
            parts = Path(source).resolve().with_suffix("").parts[1:]
            usual = parts[-1] in ("study", "calibration") and len(parts) > 1
            return "/".join(parts[: len(parts) - usual][-depth:])
        if isinstance(source := read_source(source), Calibration):
            return source.title
        return "published" if (study := study_of(source)) is None else study.settings.title

    for depth in (1, 2):
        names = [name(source, depth) for source in sources]
        if len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    return {f"{name(source, 1)} ({n})": source for n, source in enumerate(sources, start=1)}


def with_parts(study: Study, by: str) -> Study:
    """The study with `parts` from a role or a column. A column that it did not keep is reread."""
    settings = study.settings
    known = {
        settings.compare_by: study.parts,
        **dict.fromkeys(["wave", settings.wave], study.waves),
        **dict.fromkeys(["classroom", settings.classroom], study.classes),
        **dict.fromkeys(["group", settings.group and settings.group.column], study.groups),
    }
    if known.get(by) is not None:
        return replace(study, parts=known[by])
    if not settings.responses:
        raise InputError(f"This study has no {by!r}. Load it with `compare_by={by!r}`.")
    settings = settings.model_copy(update={"compare_by": by})
    key = None if settings.key else {item.name: item.keys for item in study.items}
    table, answer_key, proposed = read_layout(settings, key)
    again = apply_layout(table, answer_key, settings, proposed)[0]
    return replace(study, parts=pd.Series(again.parts, again.positions)[study.positions].array)


def parts_of(study: Study) -> tuple[dict[str, Source], list[str]]:
    """The parts that may be compared, and a sentence on any that are left out."""
    if (labels := study.parts) is None:
        raise InputError("Give a second source, or compare this study's parts with --by.")
    asked = study.settings.resampling
    fewer = min(asked.replicates, max(asked.replicates // 4, FEWEST_REFITS))
    resampling = asked.model_copy(update={"replicates": fewer})
    study = replace(study, settings=study.settings.model_copy(update={"resampling": resampling}))
    parts = {name: study.select(labels == name) for name in labels.categories}
    classes = single_classes(study, labels)
    kept: dict[str, Source] = {
        str(name): part
        for name, part in parts.items()
        if part.student_count >= ENOUGH_TO_ORDER and name not in classes
    }
    note = (
        f"Of the study's {len(parts)} parts, {len(kept)} can be compared. A part needs "
        f"{ENOUGH_TO_ORDER} students"
        + (f" and more than one class. {CLASS_RULE}" if classes else ".")
    )
    if len(kept) < 2:
        raise InputError(f"A comparison needs two parts. {note}")
    return kept, [note] * (len(kept) < len(parts))
