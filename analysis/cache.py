"""Slow results on disk, under a key made of everything that they depend on."""

import hashlib
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

Result = TypeVar("Result")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    chosen = os.environ.get("DISTRACTORS_CACHE")
    return Path(chosen) if chosen else user_cache_path("distractor-ranking") / "results"


@dataclass(frozen=True)
class Cache:
    """The results for one key. With no folder, nothing is kept."""

    folder: Path | None

    @classmethod
    def keyed(cls, *inputs: object, enabled: bool = True) -> "Cache":
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        return cls(cache_folder() / key if enabled else None)

    def read(self, name: str) -> Any:
        """The stored result, or None where it is absent or damaged."""
        if self.folder is None or not (self.folder / name).is_file():
            return None
        stored = (self.folder / name).read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None

    def write(self, name: str, result: object) -> None:
        if self.folder is not None:
            with self._lock(self.folder, name):
                self._store(self.folder / name, result)

    def get(self, name: str, compute: Callable[[], Result]) -> Result:
        """Read a result or compute it. Another run that wants the same one waits for this one."""
        if self.folder is None:
            return compute()
        with self._lock(self.folder, name):
            result = self.read(name)
            if result is None:
                result = compute()
                self._store(self.folder / name, result)
        return result

    @staticmethod
    def _lock(folder: Path, name: str) -> FileLock:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return FileLock(folder / f"{name}.lock")

    @staticmethod
    def _store(path: Path, result: object) -> None:
        content = pickle.dumps(result)
        partial = path.with_suffix(".partial")
        partial.write_bytes(hashlib.sha256(content).digest() + content)
        partial.replace(path)
