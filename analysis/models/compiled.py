"""Compile kernel functions with Numba, and keep the machine code until any source changes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path


def source_digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


ESTIMATOR_DIGEST = source_digest(*sorted(Path(__file__).parent.glob("*.py")))


def compiled(function: Callable[..., Any]) -> Any:
    """`numba.njit`, releasing the interpreter's lock so that threads refit side by side."""
    # Numba checks only a function's own file, and would keep a caller whose callee was edited.
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    root = Path(users_folder) if users_folder else user_cache_path("distractor-ranking")
    config.CACHE_DIR = str(root / "compiled" / ESTIMATOR_DIGEST[:16])
    try:
        # No fastmath: with it, fresh and cached code round differently.
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    finally:
        config.CACHE_DIR = users_folder
