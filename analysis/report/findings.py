"""Everything that a report may show. It is all aggregates, so no chapter can reach a student.

A function marked `@finding` in `topics` becomes an attribute of `Findings`. It runs when a chapter
first asks for it, and is cached on the data, the settings and the code of the statistics.
"""

import inspect
import platform
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import analysis
from analysis.cache import Cache
from analysis.comparison.sources import read_source
from analysis.core.disclosure import shown
from analysis.core.hidden_wording import publishable, relabelled, withhold_one_offs
from analysis.learning import Calibration, calibrate, held_out_comparison
from analysis.models import Fit, fit
from analysis.models.calibration import match
from analysis.paths import PACKAGE, source_digest
from analysis.quality.observed import FEWEST_IN_BIN
from analysis.ranking.published import read_published
from analysis.ranking.rank import Ranking, rank_fit
from analysis.ranking.resample import Running
from analysis.report.text import Names
from analysis.study.data import ENOUGH_TO_ORDER, Study

LIBRARIES = ["numpy", "scipy", "pandas", "numba", "matplotlib"]
WORDING = {"title", "authors", "description", "chapters", "bibliography"}  # changes no result
PRIVATE: dict[str, Any] = {"responses": None, "key": None, "select": {}}
Source = TypeVar("Source", Calibration, pd.DataFrame)
_FINDINGS: dict[str, Callable[["Work"], Any]] = {}


def finding(compute: Callable[["Work"], Any]) -> Callable[["Work"], Any]:
    """Offer a slow result to the chapters, as `found.` and the function's name."""
    if _FINDINGS.setdefault(compute.__name__, compute) is not compute:
        raise NameError(f"Two findings are called {compute.__name__}.")
    return compute


class Work:
    """The responses, and the fits that several findings share. Chapters never see it."""

    def __init__(self, study: Study, running: Running) -> None:
        path = study.settings.calibration
        self.saved = Calibration.load(path) if path else None
        items = self.saved.items if self.saved else []
        known = {(item.item, wrong.option) for item in items for wrong in item.distractors}
        self.study, self.running = publishable(study, known), running
        self._worded = withhold_one_offs(study, known)
        if self.saved:
            self.saved = self.shown(self.saved)
        self.students = len(np.unique(study.students))
        self.modelled = self.students >= ENOUGH_TO_ORDER
        if self.saved:
            match(self.study, self.saved)  # refuse an unfit calibration before the long work
        if max(map(len, study.by_wave().values())) < FEWEST_IN_BIN:
            raise analysis.InputError(
                f"A report needs at least {FEWEST_IN_BIN} students in one sitting, or it would "
                "show their own answers."
            )

    def shown(self, source: Source) -> Source:
        """A calibration or a published table, under the labels that `study` has."""
        if isinstance(source, Calibration):
            return source.model_validate(relabelled(source.model_dump(), self._worded))
        return pd.DataFrame(relabelled(source.to_dict("records"), self._worded))

    @cached_property
    def nested(self) -> Fit:
        return fit(self.study)

    @cached_property
    def two_pl(self) -> Fit:
        return fit(self.study, "2pl")

    @cached_property
    def ranking(self) -> Ranking:
        return rank_fit(self.nested, self.running)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return held_out_comparison(self.study)

    @cached_property
    def calibration(self) -> Calibration | None:
        """The saved one, or else the study's own where it has enough students."""
        if self.saved or not self.modelled:
            return self.saved
        weight = float(self.predictions["weight"].iloc[0])
        return calibrate(self.ranking, self.two_pl, weight=weight, modules=[])

    def inputs(self) -> tuple:
        """All that the results depend on, but for the code."""
        settings = self.study.settings
        published = settings.published and read_published(settings.published)
        others = [self.saved, published, *map(read_source, settings.compare)]
        return tuple(map(_contents, [self.study, *others]))


def _contents(source: object) -> object:
    if isinstance(source, pd.DataFrame):
        return source.to_csv()
    if not isinstance(source, Study):
        return source
    labels = [
        None if part is None else (list(part.categories), part.codes.tobytes())
        for part in (source.waves, source.groups, source.classes)
    ]
    settings = source.settings.model_dump_json(exclude=WORDING)
    return source.digest(), source.items, source.cleaning, labels, settings


class Findings:
    """What is known of a study at once, and each `@finding` when it is asked for."""

    def __init__(self, study: Study, running: Running) -> None:
        self._work = work = Work(study, running)
        self.settings = work.study.settings.model_copy(update=PRIVATE)
        self.items, self.cleaning = work.study.items, work.study.cleaning
        self.names = Names(self.items)
        self.sets, self.students = len(study), work.students
        self.modelled = work.modelled  # enough students for the model to be believed
        # Only a study large enough to be modelled makes those it withholds up to ten.
        self.mean_score = float((study if self.modelled else shown(study)).number_correct.mean())
        self.wave_sizes = {wave: len(part) for wave, part in study.by_wave().items() if wave}
        self.class_count = 0 if study.classes is None else study.classes.dropna().unique().size
        self.digest = work.study.digest()
        self.versions = {
            "distractor-ranking": analysis.__version__,
            "Python": platform.python_version(),
        } | {name: version(name) for name in LIBRARIES}
        statistics = [
            path
            for path in sorted(PACKAGE.rglob("*.py"))
            if path.relative_to(PACKAGE).parts[0] not in ("cli", "plots", "report")
        ]
        code = source_digest(*statistics, Path(__file__), PACKAGE / "plots/profiles.py")
        self._cache = Cache.keyed(work.inputs(), code, self.versions, enabled=running.cache)
        if hidden := vars(self).keys() & _FINDINGS.keys():
            raise NameError(f"Findings has its own {hidden.pop()}: rename that finding.")

    def __getattr__(self, name: str) -> Any:
        if name not in _FINDINGS:
            raise AttributeError(name)
        compute = _FINDINGS[name]
        code = source_digest(Path(inspect.getfile(compute)))
        try:
            result = self._cache.get(f"{name}-{code[:16]}", lambda: compute(self._work))
        except AttributeError as error:  # a template would take it for a misspelt name
            raise RuntimeError(f"The finding {name} failed.") from error
        setattr(self, name, result)
        return result

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_FINDINGS]
