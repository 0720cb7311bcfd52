"""The user's files and choices, and what the reader makes of them."""

import shutil
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from analysis.app.jobs import Job
from analysis.results import Results
from analysis.study import Preview, merged, preview, save_study
from analysis.study.key import other_keys
from analysis.study.regrade import mark_changes
from analysis.study.settings import Proposal

FILES = ("responses", "key", "text")  # the settings whose files can be dropped in
_NUMBERS = count()


@dataclass(frozen=True)
class Draft:
    source: Path | None = None  # the answers, or a study file that was named in the command
    settings: Proposal = field(default_factory=dict)

    def changed(self, change: Proposal) -> "Draft":
        return Draft(self.source, merged(self.settings, change))

    def read(self) -> Preview:
        return preview(self.source, **self.settings) if self.source else Preview()


class Reading:
    """One draft as it was read, with the `jobs` that make its results."""

    def __init__(self, draft: Draft, seen: Preview, before: Preview) -> None:
        self.draft, self.seen, self.study, self.key = draft, seen, seen.study, seen.key
        self.number = next(_NUMBERS)  # so the page is drawn afresh, even if nothing else differs
        self.effect = mark_changes(before.study, seen.study)
        self.jobs: dict[str, Job] = {}
        self.doubts: list[tuple[Any, dict[str, Proposal]]] = []  # doubted keys, with choices
        self.effects: dict[str, dict] = {}  # of those choices on the marks, as they become known
        self.saved: Path | None = None
        self.cleared = False  # whether it took the place of a reading that had results
        if seen.study:
            for row in Results(seen.study, cache=False).doubtful_keys.itertuples():
                keys = [*self.key["key"].get(row.item, []), row.likelier]
                both = {"Accept both": {"rescore": {row.item: keys}}}
                self.doubts.append((row, other_keys(row.item, [row.likelier]) | both))

    def try_out(self, change: Proposal) -> None:
        self.effects[str(change)] = mark_changes(
            self.study, self.draft.changed(change).read().study
        )

    def save(self, folder: Path) -> None:
        """Write a new folder with the files, their study file, and whatever has been made."""

        def copied(name: str, file: Any) -> Any:
            if isinstance(file, dict):  # a file for each wave, or a key that is written out
                return {part: copied(f"{name}-{n}", file[part]) for n, part in enumerate(file, 1)}
            if isinstance(file, Path):
                return shutil.copyfile(file, folder / f"{name}{file.suffix}")
            return file

        folder.mkdir(0o700, parents=True)
        settings = self.seen.settings
        copies = {name: copied(name, getattr(settings, name)) for name in FILES}
        study = save_study(replace(self.seen, settings=settings.model_copy(update=copies)), folder)
        for name, job in self.jobs.items():
            if job.state == "done":
                place = folder if name == "results" else folder / name
                parts = shutil.ignore_patterns("*.part")
                shutil.copytree(job.out, place, ignore=parts, dirs_exist_ok=True)
        folder.chmod(0o700)  # a copied folder brings its own rights
        self.saved = study
