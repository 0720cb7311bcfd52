"""Put finished files in the user's folder without harming anything else in it."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from analysis.errors import InputError
from analysis.paths import Content, Files, as_bytes, files_under

Checksums = dict[str, list[str]]  # those that each file may have
MANIFEST = ".distractors.json"  # each command's `Checksums`
_MANIFEST = TypeAdapter(dict[str, Checksums])
_FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=\s*[=+\-@].|[\t\r])", re.DOTALL)
_PUBLIC = {"report", "archive", "publish"}  # the commands whose folders go on the web
_PRIVATE = {"score", "classes"}  # the commands that write about single students or classes
_PRIVATE_NAMES = {"scores.csv", "criterion.csv"}
_QUARTO_SITE = "_site"  # the same for `quarto render`, which leaves no manifest


def csv_text(table: pd.DataFrame, synthetic: bool = False, worded: Callable = str) -> str:
    """CSV for spreadsheets, to be saved as UTF-8.

    It opens with the byte-order mark that Excel needs to read `≥`. Text that would run as a
    formula begins with an apostrophe. Each text is `worded` first.
    """

    def as_text(value: object) -> object:
        return _FORMULA.sub("'", worded(value)) if isinstance(value, str) else value

    table = table.assign(responses="synthetic") if synthetic else table.copy()
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    table[words] = table[words].astype(object).map(as_text)
    return "\ufeff" + table.rename(columns=as_text).to_csv(
        index=False, lineterminator="\n", float_format="%.8g"
    )


def read_manifest(folder: Path) -> dict[str, Checksums]:
    path = folder / MANIFEST
    try:
        return _MANIFEST.validate_json(path.read_bytes()) if os.path.isfile(path) else {}
    except ValidationError as error:
        raise InputError(
            f"{path} is damaged, so earlier output cannot be told from your files. Move that "
            "output away, or use another folder."
        ) from error


def written_by(command: str, folder: Path) -> Checksums:
    return read_manifest(folder).get(command, {})


def unchanged_files(command: str, folder: Path) -> set[str]:
    """The command's files that lie inside the folder, and have a checksum that it gave them."""
    return {
        name
        for name, checksums in written_by(command, folder).items()
        if (path := folder / name).resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and not path.is_symlink()
        and _checksum(path) in checksums
    }


def _checksum(content: Content) -> str:
    return hashlib.sha256(as_bytes(content)).hexdigest()


def _public_folder_around(folder: Path) -> Path | None:
    for path in (Path(os.path.abspath(folder)), folder.resolve()):
        for place in (path, *path.parents):
            if place.name.lower() == _QUARTO_SITE or _kept(place, *_PUBLIC):
                return place
    return None


def private_files_under(folder: Path) -> set[Path]:
    """What `score` and `classes` wrote at any depth, and copies that kept a private name."""
    files = files_under(folder).values()
    private = {path for path in files if path.name.lower() in _PRIVATE_NAMES}
    for place in sorted(path.parent for path in files if path.name == MANIFEST):
        private = private - _kept(place, *_PUBLIC) | _kept(place, *_PRIVATE)
    return private


def _kept(folder: Path, *commands: str) -> set[Path]:
    """The files of these commands that are still there, edited or not."""
    paths = (folder / name for command in commands for name in written_by(command, folder))
    return set(filter(Path.exists, paths))


class OutputFolder:
    """The files that one command keeps in a folder. It replaces only what it wrote itself."""

    def __init__(self, folder: Path, command: str, expected: Collection[str] = ()) -> None:
        """Refuses at once, before any long work, if the expected files could not be written."""
        self.folder, self.command, self.expected = folder, command, expected
        self._check(expected)

    def write_tables(
        self, tables: Mapping[str, pd.DataFrame], synthetic: bool, others: Files | None = None
    ) -> None:
        """Write each table as CSV, but no empty one unless it is expected, and the `others`."""
        files = {
            f"{name}.csv": csv_text(table, synthetic)
            for name, table in tables.items()
            if len(table) or f"{name}.csv" in self.expected
        }
        self.write({**files, **(others or {})})

    def write(self, files: Files) -> None:
        """Make these this command's files: all or none."""
        self._check(files)
        self.folder.mkdir(parents=True, exist_ok=True)
        old = written_by(self.command, self.folder)
        new = {name: [_checksum(content)] for name, content in files.items()}
        present = {name: old[name] for name in unchanged_files(self.command, self.folder)}
        changed = [name for name in new | present if new.get(name) != present.get(name)]
        # Both versions count as ours until the end, so a killed run can be repeated.
        during = old | {name: old.get(name, []) + new[name] for name in new}
        steps = [
            (MANIFEST, self._manifest(during)),
            *((name, files.get(name)) for name in changed),
            (MANIFEST, self._manifest(new)),
        ]
        with _scratch_in(self.folder) as scratch, ExitStack() as undo:
            for number, (name, content) in enumerate(steps):
                _put(content, self.folder / name, scratch / str(number), undo)
            undo.pop_all()

    def _check(self, names: Collection[str]) -> None:
        folder, command = self.folder, self.command
        if command in _PRIVATE and (public := _public_folder_around(folder)):
            raise InputError(
                f"{public} is a report's folder, which gets published, and scores and class pages "
                "are private. Give an --out that is not inside it."
            )
        if command in _PUBLIC and (private := sorted(private_files_under(folder))):
            raise InputError(
                f"{folder} holds students' scores or class pages, which would be published "
                f"with a report: {', '.join(map(str, private))}. Move them, or give another --out."
            )
        touched = [MANIFEST, *names, *written_by(command, folder)]
        for parent in {(folder / name).parent for name in touched}:
            _check_writable(parent)
        for name in sorted(set(names) - unchanged_files(command, folder)):
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder / name} was not written by `distractors {command}`, or has been "
                    "edited since. Move it, or give another --out."
                )
        for path in _kept(folder, command):
            with _explaining_a_lock(path):
                # This changes nothing, but is refused just as the real replacement would be.
                path.replace(path)

    def _manifest(self, files: Checksums) -> str:
        manifest = read_manifest(self.folder) | {self.command: files}
        return json.dumps(manifest, indent=1, sort_keys=True)


def _put(content: Content | None, target: Path, spare: Path, undo: ExitStack) -> None:
    """Write a file in one step, or with no content delete it, and tell `undo` the way back."""
    way_back: Callable = target.unlink
    if target.exists():
        shutil.copy2(target, backup := spare.with_suffix(".old"))
        way_back = partial(backup.replace, target)
    with _explaining_a_lock(target):
        if content is None:
            target.unlink()
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            spare.write_bytes(as_bytes(content))
            spare.replace(target)
    undo.callback(way_back)


@contextmanager
def _explaining_a_lock(path: Path) -> Iterator[None]:
    """Windows does not let a file be replaced while Word or a PDF viewer has it open."""
    try:
        yield
    except PermissionError as error:
        raise InputError(
            f"{path} cannot be replaced. Close it in any program that has it open, and run the "
            "command again. The folder is as it was."
        ) from error


def _check_writable(folder: Path) -> None:
    """Try it: permission bits say nothing of access lists, read-only mounts or a full disk."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed. Give another --out.")
    try:
        with _scratch_in(nearest) as scratch:
            (scratch / "trial").write_text("trial")
    except OSError as error:
        raise InputError(
            f"Nothing can be written in {nearest}: {error.strerror}. Give another --out."
        ) from error


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Not `mkdtemp`: on Windows, files moved out of one keep its owner-only rights."""
    scratch = folder / f".distractors-{uuid.uuid4().hex[:8]}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
