"""All that the user has done. It lives in the server, so no reload or error loses it."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from platformdirs import user_documents_path

from analysis.app.jobs import Job
from analysis.app.reading import Draft, Reading
from analysis.errors import InputError
from analysis.paths import PROJECT
from analysis.study import Preview, Question, save_study
from analysis.study.settings import Proposal
from analysis.study.study_file import STUDY_SUFFIXES

DEMO = PROJECT / "data/demo/study.yml"
MOST_OFFERED = 8


class Work:
    """The user's actions run in turn on one thread, so that the page never waits for them."""

    def __init__(self, folder: Path, study: Path | None) -> None:
        self.folder, self.made = folder, folder / "made"  # only `made` is served
        self.made.mkdir()
        self.documents = user_documents_path() / "distractor-ranking"  # the default for saves
        self.reading = Reading(Draft(), Preview(), Preview())
        self.earlier: list[Draft] = []
        self.names: dict[str, str] = {}  # each dropped file's path -> the user's name for it
        self.offers: dict[str, Proposal] = {}
        self.error, self.done = "", 0
        self.spare: Job | None = Job(folder)
        self.thread, self.trials = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.last: Future = self.thread.submit(lambda: None)
        # A first reading loads all that later ones need.
        self.trials.submit(lambda: Reading(Draft(), Draft(DEMO).read(), Preview()))
        self.actions: dict[str, Callable] = {
            "demo": lambda: self.change(Draft(DEMO)),
            "choose": lambda offer: self.choose(self.offers[offer]),
            "role": lambda at, role: self.choose(self.reading.seen.with_role(int(at), role)),
            "key": lambda key: self.choose({"key": dict(key)}),
            "title": lambda title: self.choose({"title": title.strip() or None}),
            "open": lambda name: self.change(Draft(self.saved_earlier()[name])),
            "undo": self.undo,
            "make": self.make,
            "cancel": lambda name: self.reading.jobs.pop(name).stop(),
            "save": self.save,
        }
        if study:
            self.queue(self.read, Draft(study.absolute()))

    def queue(self, action: Callable, *arguments: Any) -> None:
        def run() -> None:
            self.error = ""
            try:
                action(*arguments)
            except Exception as error:
                self.error = explained(error)
            self.done += 1

        self.last = self.thread.submit(run)

    def stamp(self) -> object:
        """A value that changes whenever the page needs to be drawn again."""
        jobs = [(job.state, job.said) for job in [*self.reading.jobs.values()]]
        return self.done, self.last.done(), len(self.reading.effects), jobs

    def offer(self, change: Proposal) -> str:
        """A name for this change. The page sends the name back, so it can pick only offers."""
        self.offers[name := str(hash(str(change)))] = change
        return name

    def shown(self, text: object) -> str:
        """The text, with the user's own name in place of each dropped file's path."""
        text = str(text)
        for path, name in [*self.names.items()]:
            text = text.replace(path, name)
        return text

    def drop(self, kind: str, name: str, upload: Path) -> None:
        """Of the name, only a plain suffix reaches the disk, since it tells the format."""
        suffix = "".join(re.findall(r"\.[a-z0-9]{1,8}\Z", name.lower()))
        if suffix in STUDY_SUFFIXES:
            raise InputError(
                f"{name} is a study file, which can name other files and run code, so it cannot be "
                "dropped in. Drop the file of answers, or open it with: distractors app study.yml"
            )
        path = Path(shutil.move(upload, self._new_folder() / f"{kind}{suffix}"))
        self.names[str(path)], draft = name, self.reading.draft
        if kind == "responses":  # the key and the choices for other answers would mislead
            self.change(Draft(path, {} if draft.source else draft.settings))
        else:
            self.choose({kind: path})

    def choose(self, change: Proposal) -> None:
        self.change(self.reading.draft.changed(change))

    def change(self, draft: Draft) -> None:
        if draft != self.reading.draft:
            self.earlier.append(self.reading.draft)
            self.read(draft)

    def undo(self) -> None:
        if self.earlier:
            self.read(self.earlier.pop())

    def read(self, draft: Draft) -> None:
        old = self.reading
        before = old.seen if draft.source == old.draft.source else Preview()
        try:
            new = Reading(draft, draft.read(), before)
        except Exception as error:
            new = Reading(draft, Preview(questions=[Question(explained(error))]), before)
        new.cleared = bool(old.jobs) and draft.source == old.draft.source
        self.reading = new
        for job in old.jobs.values():
            job.stop()
        for _, choices in new.doubts:
            for change in choices.values():
                self.trials.submit(self.try_out, new, change)
        self.spare = self.spare or Job(self.folder)

    def try_out(self, reading: Reading, change: Proposal) -> None:
        if reading is self.reading:  # or else the user has moved on
            reading.try_out(change)

    def make(self, name: str) -> None:
        jobs = self.reading.jobs
        if name not in jobs or jobs[name].state == "failed":
            study = save_study(self.reading.seen, self._new_folder())
            job, self.spare = self.spare or Job(self.folder), None
            job.start(name, study, self.made / study.parent.name)
            jobs[name] = job

    def save(self, folder: str) -> None:
        """Every save makes a new folder inside this one, so nothing is ever overwritten."""
        settings, file = self.reading.seen.settings, Path(self.shown(self.reading.draft.source))
        title = settings.title if "title" in settings.model_fields_set else file.stem
        name = re.sub(r"\W+", "-", f"{title[:40]} {datetime.now():%Y-%m-%d %H%M%S}").lstrip("-")
        self.reading.save(self.documents / Path(folder).expanduser() / name)

    def saved_earlier(self) -> dict[str, Path]:
        """The latest studies in the default folder, by name."""
        studies = sorted(self.documents.glob("*/study.yml"), key=os.path.getmtime, reverse=True)
        return {study.parent.name: study for study in studies[:MOST_OFFERED]}

    def close(self) -> None:
        for pool in self.thread, self.trials:
            pool.shutdown(cancel_futures=True)
        for job in filter(None, [self.spare, *self.reading.jobs.values()]):
            job.stop()

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))


def explained(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    logging.getLogger(__name__).exception("A fault in the app")
    return f"Something went wrong in the app ({error!r}). Your choices are kept."
