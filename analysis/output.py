"""Put finished files in the user's folder without harming anything else in it."""

import hashlib
import json
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from analysis.errors import InputError

MANIFEST = ".distractors.json"  # command -> file -> the checksums that it may have
_FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=\s*[=+\-@].|[\t\r])", re.DOTALL)
_APART = {"report": "score", "score": "report"}  # a report gets published, and scores name students


def csv_text(table: pd.DataFrame, synthetic: bool = False) -> str:
    """CSV in which text that a spreadsheet would run as a formula begins with an apostrophe."""

    def as_text(value: object) -> object:
        return _FORMULA.sub("'", value) if isinstance(value, str) else value

    table = table.assign(responses="synthetic") if synthetic else table.copy()
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    table[words] = table[words].astype(object).map(as_text)
    return table.rename(columns=as_text).to_csv(
        index=False, lineterminator="\n", float_format="%.8g"
    )


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class OutputFolder:
    """The files that one command keeps in a folder. It replaces only what it wrote itself."""

    def __init__(self, folder: Path, command: str, expected: Iterable[str]) -> None:
        """Refuses at once, before any long work, if the expected files could not be written."""
        self.folder, self.command = folder, command
        if self._manifest().get(_APART.get(command, "")):
            raise InputError(
                f"{folder}: students' scores must not share a folder with a report. Give another "
                "--out."
            )
        self._check(expected)

    def write(self, texts: dict[str, str]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in texts.items():
                Path(scratch, name).write_text(text, encoding="utf-8", newline="")
            self.copy_from(Path(scratch))

    def copy_from(self, source: Path) -> None:
        """Make this command's files those of `source`. Nothing changes until all are copied."""
        new = {
            path.relative_to(source).as_posix(): _checksum(path)
            for path in source.rglob("*")
            if path.is_file()
        }
        self._check(new)
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".distractors-", dir=self.folder) as scratch:
            for number, name in enumerate(new):
                shutil.copyfile(source / name, Path(scratch, str(number)))
            old = self._manifest().get(self.command, {})
            with _uninterrupted():
                # Both versions count as ours until the end, so a killed run can be repeated.
                self._record(
                    old | {name: [*old.get(name, []), new[name]] for name in new}, Path(scratch)
                )
                for number, name in enumerate(new):
                    (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    Path(scratch, str(number)).replace(self.folder / name)
                for name in old.keys() - new.keys():
                    if self._is_ours(name, old):
                        (self.folder / name).unlink()
                self._record({name: [checksum] for name, checksum in new.items()}, Path(scratch))

    def _check(self, names: Iterable[str]) -> None:
        written = self._manifest().get(self.command, {})
        for name in names:
            path = self.folder / name
            for parent in path.parents:
                if parent.exists() and not parent.is_dir():
                    raise InputError(
                        f"{parent} is a file, where a folder is needed. Give another --out."
                    )
            if (path.exists() or path.is_symlink()) and not self._is_ours(name, written):
                raise InputError(
                    f"{path} was not written by `distractors {self.command}`, or has been edited "
                    "since. Move it, or give another --out."
                )

    def _is_ours(self, name: str, written: dict[str, list[str]]) -> bool:
        path = self.folder / name
        inside = path.resolve().is_relative_to(self.folder.resolve())
        return (
            inside
            and path.is_file()
            and not path.is_symlink()
            and _checksum(path) in written.get(name, [])
        )

    def _manifest(self) -> dict[str, dict[str, list[str]]]:
        path = self.folder / MANIFEST
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, so earlier output cannot be told from your files. Give "
                "another --out."
            ) from error

    def _record(self, files: dict[str, list[str]], scratch: Path) -> None:
        (scratch / MANIFEST).write_text(
            json.dumps(self._manifest() | {self.command: files}, indent=1, sort_keys=True)
        )
        (scratch / MANIFEST).replace(self.folder / MANIFEST)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Let the last few renames finish, whatever Ctrl-C or a polite kill asks."""
    numbers = (
        [signal.SIGINT, signal.SIGTERM]
        if threading.current_thread() is threading.main_thread()
        else []
    )
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
