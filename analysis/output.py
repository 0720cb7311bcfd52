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

from analysis.errors import InputError

MANIFEST = ".distractors.json"  # command -> file -> the checksums that it may have
_FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=\s*[=+\-@].|[\t\r])", re.DOTALL)
_PUBLIC = {"report", "archive", "publish"}  # the commands whose folders go on the web
_PRIVATE = {"score", "classes"}  # the commands that write about single students or classes
_PRIVATE_NAMES = {"scores.csv", "criterion.csv"}
_QUARTO_SITE = "_site"  # the same for `quarto render`, which leaves no manifest


def csv_text(table: pd.DataFrame, synthetic: bool = False) -> str:
    """CSV for spreadsheets, to be saved as UTF-8.

    It opens with the byte-order mark that Excel needs to read `≥`. Text that would run as a
    formula begins with an apostrophe.
    """

    def as_text(value: object) -> object:
        return _FORMULA.sub("'", value) if isinstance(value, str) else value

    table = table.assign(responses="synthetic") if synthetic else table.copy()
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    table[words] = table[words].astype(object).map(as_text)
    return "\ufeff" + table.rename(columns=as_text).to_csv(
        index=False, lineterminator="\n", float_format="%.8g"
    )


def files_under(folder: Path) -> dict[str, Path]:
    """Each file at any depth, by its relative name. A link to a folder is listed, not entered."""
    paths = (
        Path(parent, name)
        for parent, folders, files in os.walk(folder)
        for name in [*files, *(name for name in folders if Path(parent, name).is_symlink())]
    )
    return {path.relative_to(folder).as_posix(): path for path in paths}


def read_manifest(folder: Path) -> dict[str, dict[str, list[str]]]:
    path = folder / MANIFEST
    try:
        stored = dict(json.loads(path.read_bytes())) if os.path.isfile(path) else {}
        return {
            command: {name: list(checksums) for name, checksums in dict(files).items()}
            for command, files in stored.items()
        }
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, so earlier output cannot be told from your files. Move that "
            "output away, or use another folder."
        ) from error


def is_as_written(folder: Path, name: str, written: dict[str, list[str]]) -> bool:
    """Whether a file is inside the folder, and has a checksum that the manifest gives it."""
    path = folder / name
    return (
        name in written
        and path.resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and not path.is_symlink()
        and _checksum(path) in written[name]
    )


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _public_folder_around(folder: Path) -> Path | None:
    for path in (Path(os.path.abspath(folder)), folder.resolve()):
        for place in (path, *path.parents):
            if place.name.lower() == _QUARTO_SITE or _kept(place, *_PUBLIC):
                return place
    return None


def private_files_under(folder: Path) -> list[Path]:
    """What `score` and `classes` wrote at any depth, and copies that kept a private name."""
    files = files_under(folder).values()
    private = {path for path in files if path.name.lower() in _PRIVATE_NAMES}
    for place in sorted(path.parent for path in files if path.name == MANIFEST):
        private -= {*_kept(place, *_PUBLIC)}
        private |= {*_kept(place, *_PRIVATE)}
    return sorted(private)


def _kept(folder: Path, *commands: str) -> list[Path]:
    """The files of these commands that are still there, edited or not."""
    paths = (
        folder / name for command in commands for name in read_manifest(folder).get(command, {})
    )
    return [path for path in paths if path.exists()]


class OutputFolder:
    """The files that one command keeps in a folder. It replaces only what it wrote itself."""

    def __init__(self, folder: Path, command: str, expected: Collection[str]) -> None:
        """Refuses at once, before any long work, if the expected files could not be written."""
        self.folder, self.command = folder, command
        self._check(expected)

    def copy_from(self, source: Path) -> None:
        self.write(files_under(source))

    def write_tables(self, tables: Mapping[str, pd.DataFrame], synthetic: bool) -> None:
        self.write({f"{name}.csv": csv_text(table, synthetic) for name, table in tables.items()})

    def write(self, files: Mapping[str, str | bytes | Path]) -> None:
        """Make these contents, and copies of these paths, this command's files: all or none."""
        self._check(files)
        self.folder.mkdir(parents=True, exist_ok=True)
        with _scratch_in(self.folder) as scratch:
            staged = {name: scratch / str(number) for number, name in enumerate(files)}
            for name, content in files.items():
                if isinstance(content, Path):
                    shutil.copyfile(content, staged[name])
                else:
                    staged[name].write_bytes(
                        content.encode() if isinstance(content, str) else content
                    )
            old, new = self._written(), {name: _checksum(path) for name, path in staged.items()}
            # Both versions count as ours until the end, so a killed run can be repeated.
            during = old | {name: [*old.get(name, []), new[name]] for name in new}
            stale = [
                name for name in old.keys() - new.keys() if is_as_written(self.folder, name, old)
            ]
            steps = [
                (MANIFEST, self._manifest(during, scratch / "during")),
                *staged.items(),
                *dict.fromkeys(stale).items(),
                (MANIFEST, self._manifest({name: [new[name]] for name in new}, scratch / "after")),
            ]
            with ExitStack() as undo:
                for number, (name, source) in enumerate(steps):
                    undo.callback(_put(source, self.folder / name, scratch / f"old{number}"))
                undo.pop_all()

    def _check(self, names: Collection[str]) -> None:
        written = self._written()
        self._keep_private_and_public_apart()
        for parent in {(self.folder / name).parent for name in [MANIFEST, *names, *written]}:
            _check_writable(parent)
        for name in names:
            path = self.folder / name
            if os.path.lexists(path) and not is_as_written(self.folder, name, written):
                raise InputError(
                    f"{path} was not written by `distractors {self.command}`, or has been edited "
                    "since. Move it, or give another --out."
                )
        for path in _kept(self.folder, self.command):
            with _explaining_a_lock(path):
                # This changes nothing, but is refused just as the real replacement would be.
                path.replace(path)

    def _keep_private_and_public_apart(self) -> None:
        if self.command in _PRIVATE and (public := _public_folder_around(self.folder)):
            raise InputError(
                f"{public} is a report's folder, which gets published, and scores and class pages "
                "are private. Give an --out that is not inside it."
            )
        if self.command in _PUBLIC and (private := private_files_under(self.folder)):
            raise InputError(
                f"{self.folder} holds students' scores or class pages, which would be published "
                f"with a report: {', '.join(map(str, private))}. Move them, or give another --out."
            )

    def _written(self) -> dict[str, list[str]]:
        return read_manifest(self.folder).get(self.command, {})

    def _manifest(self, files: dict[str, list[str]], path: Path) -> Path:
        manifest = read_manifest(self.folder) | {self.command: files}
        path.write_text(json.dumps(manifest, indent=1, sort_keys=True), newline="")
        return path


def _put(source: Path | None, target: Path, backup: Path) -> Callable[[], object]:
    """Move a file into place, or with none delete the target. Returns what undoes that."""
    if existed := target.exists():
        shutil.copy2(target, backup)
    target.parent.mkdir(parents=True, exist_ok=True)
    with _explaining_a_lock(target):
        if source:
            source.replace(target)
        else:
            target.unlink()
    return partial(backup.replace, target) if existed else target.unlink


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
