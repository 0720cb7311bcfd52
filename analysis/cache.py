"""Slow results on disk, under a key made of everything that they depend on."""

import hashlib
import logging
import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

Result = TypeVar("Result")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def spare_cache_for(program: str, spare: Path) -> dict[str, str]:
    """Environment variables that move a program's cache on Linux, if its own takes no writes."""
    try:
        folder = user_cache_path(program, appauthor=False, ensure_exists=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(2**20))
    except OSError:
        return {"XDG_CACHE_HOME": str(spare)}
    return {}


@dataclass(frozen=True)
class Cache:
    """The results for one key. With no folder, or one that takes no writes, nothing is kept."""

    folder: Path | None

    @classmethod
    def keyed(cls, *inputs: object, enabled: bool = True) -> "Cache":
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        root = (
            os.environ.get("DISTRACTORS_CACHE") or user_cache_path("distractor-ranking") / "results"
        )
        return cls(Path(root, key) if enabled else None)

    def read(self, name: str) -> Any:
        """The stored result, or None where it is absent, unreadable or damaged."""
        try:
            stored = (self.folder / name).read_bytes() if self.folder else b""
        except OSError:
            return None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None

    def write(self, name: str, result: object) -> None:
        """It needs no lock, since what is half written fails its checksum."""
        if self.folder is None:
            return
        path, content = self.folder / name, pickle.dumps(result)
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError:
            _say_not_kept(self.folder.parent)
            with suppress(OSError):
                path.unlink()

    def get(self, name: str, compute: Callable[[], Result]) -> Result:
        """Read a result or compute it. Another run that wants the same one waits for this one."""
        with ExitStack() as held:
            if self.folder:
                # The lock only saves doing the work twice, so the work goes on without one.
                with suppress(OSError, NotImplementedError):
                    self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                    lock = self.folder / f"{name}.lock"
                    lock.touch()  # on Windows, FileLock can take a refusal for a lock that is held
                    held.enter_context(FileLock(lock))
            result = self.read(name)
            if result is None:
                result = compute()
                self.write(name, result)
        return result


@cache  # once, and not for each piece
def _say_not_kept(folder: Path) -> None:
    logging.getLogger(__name__).warning(
        "\nThe cache in %s is full or read-only, so results are not kept for the next run. "
        "Set DISTRACTORS_CACHE to use another folder.",
        folder,
    )
