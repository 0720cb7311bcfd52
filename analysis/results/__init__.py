"""`Results`: everything that is known of one study."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import analysis
from analysis.archive.folder import Archive
from analysis.display.quarto import HANDOVER, book_folder
from analysis.errors import InputError
from analysis.output import OutputFolder
from analysis.results.analyses import Analyses, stored
from analysis.results.cautions import cautions
from analysis.results.origin import followed_study, open_study, study_at_hand
from analysis.results.topics import Report
from analysis.study import Study, as_study
from analysis.study.data import IDENTIFYING

if TYPE_CHECKING:
    import pandas as pd

    from analysis.comparison.compare import Comparison
    from analysis.comparison.sources import Given
    from analysis.display.sheet import Sheet
    from analysis.learning.scoring import Scoring
    from analysis.meaning.classes import Classes
    from analysis.models.calibration import Calibration


class Results(Analyses):
    """All of a study's results. Each is computed when it is first used, and cached on disk.

    Args:
        study: A `Study`, or the path of a study file or of an archive. In a chapter, leave it out
            to get the study that is being rendered. In an editor, that is the one named by the
            variable `STUDY`, or else by the nearest `study.yml` or `_quarto.yml`.
        jobs: As in `rank`, like `cache`, `progress` and `scheduler`. By default, progress
            is shown only on a terminal.
        follow: A manuscript's token. On the machine that has its responses, the archive is first
            brought up to date with them.

    The attributes hold the numbers. `report` has the report's tables and figures, chapter by
    chapter, and they show properly in Jupyter and in any Quarto format. All of it may be shared,
    except what holds students' rows: `study`, `scores`, `classes` and the fits' `abilities`.
    An archive has none of those, nor the fits.

    >>> from analysis import simulate
    >>> results = Results(simulate(500, 10, resampling={"replicates": 200}), progress=False)
    >>> results.students, results.order.pairs["item"].nunique()
    (500, 10)
    >>> list(results.report.fit.item_parameters().frame["item"][:2])
    ['Q1', 'Q2']
    """

    _in_report = False

    def __init__(
        self,
        study: Study | str | os.PathLike | None = None,
        *,
        jobs: int | None = None,
        cache: bool = True,
        progress: bool | None = None,
        scheduler: str | None = None,
        follow: str = "",
    ) -> None:
        if study is None and (book := book_folder()):
            vars(self).update(pickle.loads((book / HANDOVER).read_bytes()))
            return
        # A notebook or a rendered document would keep the progress bar among its outputs.
        shows = sys.stderr.isatty() if progress is None else progress
        self._options = {"jobs": jobs, "cache": cache, "progress": shows, "scheduler": scheduler}
        study = study_at_hand() if study is None else study
        if not isinstance(study, str | os.PathLike):
            self._read = as_study(study)
            return
        path = Path(study)
        if now := followed_study(path, follow):
            Results(now, **self._options).archive(path)
        if path.is_dir():
            self._archive = Archive.open(path)
        else:
            self._read = open_study(path)

    def archive(self, folder: str | os.PathLike) -> None:
        """Write all that may be shared as CSV and JSON, which `Results(folder)` reads."""
        OutputFolder(Path(folder), "archive").write(self._archived().files())

    def differences_from(self, folder: str | os.PathLike) -> list[str]:
        """The names of whatever differs between an archive and these results."""
        return Archive.open(Path(folder)).differing(self._archived())

    def _archived(self) -> Archive:
        names = sorted(self._archivable().difference(self.lacking))
        results = {name: getattr(self, name) for name in names}
        return Archive.of(results, self.settings, self.versions, self.digest)

    @cached_property
    def report(self) -> Report:
        """The report's tables and figures, as in `results.report.ranking.full_ranking()`."""
        return Report(self)

    @stored
    def cautions(self) -> pd.DataFrame:
        """What casts doubt on the results: each `kind` that applies, and its `text`."""
        return cautions(self)

    def sheet(self, item: str | int) -> Sheet:
        """One item's page for its author. It shows in Jupyter, and `.save("Q4.html")` writes it."""
        return self.report.explorer.sheet(str(item))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Private: each student's scores, indexed by the user's own rows."""
        self._refuse_in_report("scores")
        # The shared calibration lacks an item that too few answered, which counts for those few.
        if self._saved or len(self.scored_by.items) == len(self._read.items):
            return analysis.score(self._labelled, self.scored_by, self.adjustments)
        return analysis.score(self._labelled)

    @cached_property
    def scored_by(self) -> Calibration:
        """What `scores` and `marking` rest on. A small class's own is private."""
        from analysis.learning.scores import scoring_calibration

        if self.modelled and self.shareable:
            return self._borrowed or self._own_scoring
        return self._borrowed or scoring_calibration(analysis.fit(self._labelled))

    @cached_property
    def marking(self) -> Scoring:
        """`scoring` for a study of any size: each option's `credit`, and any `mismatches`."""
        from analysis.learning.scoring import Scoring

        shared = self.scoring if self.shareable else None
        return shared or Scoring.of(self._labelled, self.scored_by, bool(self._saved))

    def compare(
        self, others: Mapping[str, Given] | None = None, name: str = "this study"
    ) -> Comparison:
        """As `analysis.compare`: with named sources, or else between the `compare_by` parts."""
        from analysis.comparison.compare import compare_parts

        if others:
            margin = self.settings.thresholds.margin
            return analysis.compare({name: self, **others}, margin=margin, **self._options)
        found = compare_parts(self._read, self.settings.thresholds.margin, self.running)
        return replace(found, calibration=self.own_calibration)

    @cached_property
    def classes(self) -> Classes:
        """Private: each class against the rest, under its own name."""
        self._refuse_in_report("classes")
        return analysis.compare_classes(self._read, self._saved, self.adjustments)

    def _refuse_in_report(self, name: str) -> None:
        if self._in_report:
            raise InputError(f"`{name}` is private, so a report's chapter cannot use it.")

    def handover(self) -> bytes:
        """What `Results()` reads in a render's kernels. It has no student's id."""
        state = {
            "_options": self._options | {"progress": False},
            "_in_report": True,
            "_archive": self._archive,
            "cache": self.cache,
        }
        if not self._archive:
            roster = self._read.roster.assign(**dict.fromkeys(IDENTIFYING)).reset_index(drop=True)
            state["_read"] = replace(self._read, roster=roster)
        return pickle.dumps(state)

    def __repr__(self) -> str:
        items = self.items if self._archive else self._read.items
        return f"Results({self.sets:,} response sets, {len(items)} items)"
