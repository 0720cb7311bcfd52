"""A study's analyses, each made when it is first asked for."""

from __future__ import annotations

import hashlib
import pickle
import platform
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial, wraps
from importlib.metadata import version
from inspect import getmembers
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

import analysis
from analysis.archive.folder import Archive, Lacking
from analysis.cache import Cache
from analysis.core.disclosure import Gate, answered_by_enough, shareable
from analysis.core.hidden_wording import public_labels, relabelled
from analysis.display.table import Columns, Table, own_columns
from analysis.display.text import Names
from analysis.paths import PACKAGE, source_digest
from analysis.study.data import ENOUGH_TO_ORDER, Cleaning, Item, Study
from analysis.study.settings import Examples, Settings

if TYPE_CHECKING:
    from analysis.comparison.compare import Comparison
    from analysis.comparison.stability import Replication
    from analysis.core.profiles import Profiles
    from analysis.learning.criterion import Criterion
    from analysis.learning.scoring import Scoring
    from analysis.learning.transitions import Transitions
    from analysis.meaning.modules import Modules
    from analysis.meaning.revise import Revision
    from analysis.models import Fit
    from analysis.models.adjustments import Adjustments
    from analysis.models.calibration import Calibration
    from analysis.quality.dependence import Dimensionality
    from analysis.quality.summary import Fairness, ModelFit, Reliability
    from analysis.ranking.anomaly import DummyExperiment, Screen
    from analysis.ranking.order import Order
    from analysis.ranking.published import Agreement
    from analysis.ranking.rank import Ranking
    from analysis.ranking.resample import Running

LIBRARIES = ["numpy", "scipy", "pandas", "statsmodels", "numba", "matplotlib"]
NO_RESULT_USES = {"title", "authors", "description", "chapters", "bibliography"}
PRESENTATION = {"cli", "display", "plots", "report", "topics"}  # folders that compute nothing
# What an archive has only of a study that is `modelled`, or that has the anomaly's chapter.
OF_THE_MODEL = {"order", "estimation", "profiles", "replication", "own_calibration"}
OF_THE_MODEL |= {"item_parameters", "fit_checks", "dimensionality"}
OF_THE_ANOMALY = {"screen", "dummy"}
Value = TypeVar("Value")


class stored(cached_property[Value]):  # named like the decorator that it is
    """An attribute that may be shared, and so is kept in the cache and in an archive.

    Where an archive lacks one that a study may not have, it is None. What holds students' rows is
    a plain `cached_property`, which lasts only as long as its `Results`.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        name, optional = compute.__name__, compute.__annotations__["return"].endswith("| None")

        @wraps(compute)
        def found(results: Analyses) -> Any:
            if archive := results._archive:
                return None if optional and name not in archive.texts else archive.result(name)
            return results.cache.get(name, partial(compute, results))

        super().__init__(found)


class Analyses:
    """The statistics of `Results`, without the report's tables and figures.

    Each attribute imports what it needs, so that reading a cached one loads little.
    """

    _options: dict[str, Any]  # the arguments of `Running`
    _archive: Archive | None = None

    @cached_property
    def _read(self) -> Study:
        """The study as it was read. `Results` sets it, so this runs only for an archive."""
        raise Lacking(
            "This needs the students' rows, and an archive has none. Use the study file or the "
            "responses that it was made from."
        )

    @cached_property
    def lacking(self) -> list[str]:
        """The results that this release would have put in the archive, and that it lacks."""
        return sorted(self._archivable() - self._archive.texts.keys()) if self._archive else []

    def _archivable(self) -> set[str]:
        names = {name for name, member in getmembers(type(self)) if isinstance(member, stored)}
        if not self.modelled:
            names -= OF_THE_MODEL | OF_THE_ANOMALY
        elif not (self.settings.published or "anomaly" in self.settings.chapters):
            names -= OF_THE_ANOMALY
        return names - {"_own_scoring"}

    # The study

    @cached_property
    def study(self) -> Study:
        """The responses, with any hidden wording replaced. Every shareable result comes from it."""
        return shareable(self._labelled)

    @cached_property
    def shareable(self) -> bool:
        """False for a study below the privacy floor, which has only its private results."""
        return bool(self._archive or answered_by_enough(self._read).any())

    @cached_property
    def settings(self) -> Settings:
        """The study's settings, without those that could name a student or a class."""
        if self._archive:
            return self._archive.settings
        unsaid: dict = {"responses": None, "key": None, "select": {}}
        return self._labelled.settings.model_copy(update=unsaid)

    @stored
    def items(self) -> tuple[Item, ...]:
        """The test's items, with their options and wording."""
        return self.study.items

    @stored
    def cleaning(self) -> Cleaning:
        """What was read, and what was dropped, set aside or withheld."""
        done = self.study.cleaning
        has_both = self.study.groups is not None and self.class_count
        return (
            replace(done, notes=done.notes + Gate(self.study, bands=False).notes())
            if has_both
            else done
        )

    @stored
    def sets(self) -> int:
        """How many response sets were kept. A student gives one in each wave."""
        return len(self._read)

    @stored
    def students(self) -> int:
        """How many different students gave them."""
        return self._read.student_count

    @property
    def modelled(self) -> bool:
        """Whether there are enough students, 100, for the model to be believed."""
        return self.students >= ENOUGH_TO_ORDER

    @property
    def stand_in(self) -> bool:
        """Whether synthetic responses stand in for a published test, of which they say nothing."""
        return bool(self.settings.synthetic and self.settings.published)

    @stored
    def wave_sizes(self) -> dict[str, int]:
        """The response sets in each wave; empty for a test that was given once."""
        return {wave: len(part) for wave, part in self._read.by_wave().items() if wave}

    @stored
    def class_count(self) -> int:
        """How many classes the study names."""
        return pd.Series(self._read.classes).nunique()

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the cleaned answers."""
        return self._archive.index.data_sha256 if self._archive else self.study.digest()

    @cached_property
    def versions(self) -> dict[str, str]:
        """The versions of the programs that compute the results."""
        if self._archive:
            return self._archive.index.versions
        own = {"distractor-ranking": analysis.__version__, "Python": platform.python_version()}
        return own | {name: version(name) for name in LIBRARIES}

    @cached_property
    def names(self) -> Names:
        """Items and options as a reader should see them, with their wording."""
        return Names(self.items)

    def table(self, frame: pd.DataFrame, columns: Columns | None = None, **layout: Any) -> Table:
        """Any DataFrame as a `Table`, which shows properly in every format: see its help."""
        frame, columns = (frame, columns) if columns else own_columns(frame)
        return Table(frame, columns, self.names, self.settings.synthetic, **layout)

    # The model and the ranking

    @cached_property
    def adjustments(self) -> Adjustments:
        """Private: the rows' weights, independent units and sittings, which every analysis uses."""
        from analysis.models.adjustments import Adjustments

        return Adjustments(self.study if self.shareable else self._labelled)

    @cached_property
    def fit(self) -> Fit:
        """The nested logit, fitted to the study."""
        return analysis.fit(self.study, adjustments=self.adjustments)

    @cached_property
    def two_pl(self) -> Fit:
        """The 2PL, which sees only right and wrong."""
        return analysis.fit(self.study, "2pl", adjustments=self.adjustments)

    @cached_property
    def ranking(self) -> Ranking:
        """The ranking, with the fit and the refits that it came from."""
        from analysis.ranking.rank import rank_fit

        return rank_fit(self.fit, self.running)

    @stored
    def order(self) -> Order:
        """The ranking's tables alone: `options` and `pairs`."""
        from analysis.ranking.order import Order

        return Order(self.ranking.options, self.ranking.pairs, self.ranking.thresholds)

    @property
    def has_pairs(self) -> bool:
        """Whether the study is `modelled`, and some item has two wrong answers to compare."""
        return self.modelled and not self.order.pairs.empty

    @stored
    def estimation(self) -> dict[str, Any]:
        """What `fit.json` holds, and how many of how many `units` were `drawn` for a refit."""
        refits = self.ranking.replicates
        return self.ranking.summary() | {"drawn": refits.drawn, "units": refits.units}

    @stored
    def profiles(self) -> Profiles:
        """Each item's curves and resampled slopes, from which `analysis.plots` draws."""
        return self.ranking.profiles

    @cached_property
    def examples(self) -> Examples:
        """The items of the worked examples: the study's choice, or else telling ones."""
        from analysis.ranking.examples import examples

        return examples(self.order, self.settings.examples)

    @stored
    def replication(self) -> Replication:
        """How many of the orders that one half of the students supports hold in the other half."""
        from analysis.comparison.stability import halves

        return halves(self.ranking)

    @stored
    def screen(self) -> Screen:
        """Whether the refits fall into separate clumps."""
        from analysis.ranking.anomaly import screen_replicates

        return screen_replicates(self.ranking)

    @stored
    def dummy(self) -> DummyExperiment:
        """The fits with a dummy respondent, which can bring about the paper's anomaly."""
        from analysis.ranking.anomaly import dummy_experiment

        return dummy_experiment(self.fit)

    @stored
    def published(self) -> Agreement | None:
        """The agreement with the table that `published` names, if there is one."""
        from analysis.ranking.published import compare_with_published, read_published

        if not (self.settings.published and self.modelled):
            return None
        table = relabelled(read_published(self.settings.published), self._read)
        return compare_with_published(self.order, table, self.settings.synthetic)

    @stored
    def compared(self) -> Comparison | None:
        """The comparison with the `compare` sources, or between the `compare_by` parts."""
        from analysis.comparison.compare import comparison_for_report

        asked = self.modelled and (self.settings.compare or self._read.parts is not None)
        return comparison_for_report(self.as_source(), self.running) if asked else None  # type: ignore[arg-type]

    # The answers and the items

    @stored
    def shares(self) -> pd.DataFrame:
        """Each option's `count` and `share` in each wave: in all, by group and by band of score."""
        from analysis.core.observed import option_shares

        return option_shares(self.study)

    @stored
    def counts(self) -> pd.DataFrame:
        """Each option's `count` and `percent`, over all waves."""
        from analysis.core.observed import option_counts

        return option_counts(self.study)

    @stored
    def blanks(self) -> pd.DataFrame:
        """Each item's blanks: skipped, not reached and not given."""
        return analysis.blank_table(self.study)

    @stored
    def weak_keys(self) -> pd.DataFrame:
        """The items whose key hardly tells strong students from weak."""
        from analysis.quality.screening import weak_keys

        return weak_keys(self.study, self.doubtful_keys["item"], self.adjustments)

    @stored
    def doubtful_keys(self) -> pd.DataFrame:
        """The items where a wrong answer behaves like the key."""
        from analysis.quality.screening import doubtful_keys

        every = self._labelled.with_constant_items
        return doubtful_keys(shareable(every) if self.shareable else every, self.adjustments)

    @stored
    def measures_nothing(self) -> str:
        """What to say first of a test that measured next to nothing; empty for any other."""
        from analysis.quality.screening import measures_nothing

        return measures_nothing(self.adjustments.study)

    @stored
    def copies(self) -> int:
        """How many response sets repeat another student's, errors included."""
        return self.adjustments.copied_rows

    @stored
    def reliability(self) -> Reliability:
        """The scores' reliability, and the classical item statistics."""
        return analysis.reliability(self.study)

    @stored
    def item_parameters(self) -> pd.DataFrame:
        """The 2PL's discriminations and difficulties, with standard errors."""
        return self.two_pl.table(se=True)

    @stored
    def fit_checks(self) -> ModelFit:
        """How well the curves match the answers."""
        return analysis.model_fit(self.fit, self.two_pl)

    @stored
    def dimensionality(self) -> Dimensionality:
        """Whether the test measures more than one thing."""
        from analysis.quality.dependence import dimensionality

        return dimensionality(self.fit)

    @stored
    def fairness(self) -> Fairness | None:
        """Differential item functioning, if there are groups to compare."""
        from analysis.quality.groups import group_pairs

        compared = any(group_pairs(self.study))
        return analysis.fairness(self.study, self.adjustments) if compared else None

    @stored
    def modules(self) -> Modules:
        """The wrong answers that the same students choose, and how common each set is."""
        return analysis.modules(self.study, self._borrowed, self.fit if self.modelled else None)

    @stored
    def revision(self) -> Revision:
        """Each item's verdict, with its reasons."""
        from analysis.meaning.revise import revision

        known: dict = {"doubted": self.doubtful_keys, "warning": self.measures_nothing}
        if self.modelled:
            known |= {
                "order": lambda: self.order,
                "checks": self.fit_checks,
                "modules": self.modules,
            }
        return revision(self.study, groups=self.fairness, adjustments=self.adjustments, **known)

    # Scores and learning

    @stored
    def predictions(self) -> pd.DataFrame:
        """How well each score predicts items that it did not see."""
        return analysis.held_out_comparison(self.study, self.adjustments)

    @stored
    def own_calibration(self) -> Calibration:
        """The study's ranking, in the form that can be saved to score other classes."""
        own = self._own_scoring
        return analysis.calibrate(
            self.ranking, self.two_pl, weight=own.weight, modules=own.modules, known=self._known
        )

    @stored
    def calibration(self) -> Calibration | None:
        """The calibration that the study names, or else its own if it has enough students."""
        return self._borrowed or (self.own_calibration if self.modelled else None)

    @stored
    def criterion(self) -> Criterion | None:
        """How well each score predicts the outside measure, if the study has one."""
        if self.study.criterion is None or not self.calibration:
            return None
        return analysis.criterion_validity(self.study, self.calibration, self.adjustments)

    @stored
    def scoring(self) -> Scoring | None:
        """The credit for each option, if there is a calibration."""
        from analysis.learning.scoring import Scoring

        if not (self._saved or self.modelled):
            return None
        return Scoring.of(self.study, self._borrowed or self._own_scoring, bool(self._saved))

    @stored
    def transitions(self) -> Transitions | None:
        """The moves between answers, if students can be followed from one wave to another."""
        from analysis.learning.transitions import followed_on_an_item

        if not followed_on_an_item(self.study):
            return None
        return analysis.transitions(
            self.study, self.calibration or self._own_scoring, self.adjustments
        )

    @stored
    def between_classes(self) -> pd.DataFrame:
        """How much of the variation in scores and gains lies between classes."""
        from analysis.meaning.class_summary import between_classes

        return between_classes(self.study, self.adjustments.units)

    # What the others rest on

    @cached_property
    def _labelled(self) -> Study:
        return public_labels(self._read, self._known)

    def as_source(self) -> Ranking | Study | Calibration:
        """For `compare` and `plan`. Another source may quote an answer that is withheld here."""
        if self._archive:
            return self.own_calibration
        same = self.modelled and self._labelled.items == self._read.items
        return self.ranking if same else self._read

    @stored
    def _own_scoring(self) -> Calibration:
        """All of `own_calibration` that a score needs, which takes no refits."""
        from analysis.learning.calibrate import calibration_of
        from analysis.meaning.module_search import find_modules

        own = calibration_of(self.fit, self.two_pl, weight=self.predictions["weight"].iloc[0])
        # With a saved calibration, `modules` are borrowed from it and are not ours to save.
        found = find_modules(self.fit) if self._saved else self.modules.found
        return own.model_copy(update={"modules": list(found)})

    @property
    def running(self) -> Running:
        """How the work is done: its cores, cache, progress and scheduler."""
        from analysis.ranking.resample import Running

        return Running(**self._options)

    @cached_property
    def _saved(self) -> Calibration | None:
        path = self._read.settings.calibration
        return analysis.Calibration.load(path) if path else None

    @cached_property
    def _known(self) -> set[tuple[str, str]]:
        return self._saved.known(self._read) if self._saved else set()

    @cached_property
    def _borrowed(self) -> Calibration | None:
        """The saved calibration, under the labels that `study` has."""
        return self._saved and self._saved.labelled_as(self._labelled.items)

    @cached_property
    def cache(self) -> Cache:
        """Where results are kept, under a key made of the data, the settings and the code."""
        from analysis.comparison.sources import read_source

        if self._archive:  # only its figures are kept
            return Cache.keyed(self._archive.index, enabled=self._options["cache"])
        settings = self._read.settings
        others = map(read_source, filter(None, [settings.published, *settings.compare]))
        code = [
            path
            for path in sorted(PACKAGE.rglob("*.py"))
            if PRESENTATION.isdisjoint(path.relative_to(PACKAGE).parts)
        ]
        inputs = *map(_contents, [self._read, self._saved, *others]), source_digest(*code)
        return Cache.keyed(inputs, self.versions, enabled=self._options["cache"])


def _contents(source: object) -> object:
    """All of a source that a result can depend on."""
    if isinstance(source, pd.DataFrame):
        return source.to_csv()
    if not isinstance(source, Study):
        return source
    every = source.with_constant_items
    labels = [
        (list(part.categories), part.codes) if part is not None else None
        for part in (every.waves, every.groups, every.classes, every.parts)
    ]
    by_row = hashlib.sha256(pickle.dumps([labels, every.criterion, every.absent])).hexdigest()
    settings = source.settings.model_dump_json(exclude=NO_RESULT_USES)
    return every.digest(), every.items, source.item_names, source.cleaning, by_row, settings
