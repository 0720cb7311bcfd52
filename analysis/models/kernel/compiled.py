"""Compile kernel functions with Numba, and keep the machine code until the kernel changes."""

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.types import unliteral
from platformdirs import user_cache_path

from analysis.paths import source_digest

KERNEL_DIGEST = source_digest(*sorted(Path(__file__).parent.glob("*.py")))


@dataclass
class _DigestFolder(caching._CacheLocator):
    """Numba's own places check only a function's file, and keep a caller whose callee changed."""

    function: Callable[..., Any]
    _py_file: str

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_DigestFolder":
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        config: Any = numba.config
        root = Path(config.CACHE_DIR or user_cache_path("distractor-ranking"))
        package = self.get_suitable_cache_subpath(self._py_file)
        return str(root / "compiled" / KERNEL_DIGEST[:16] / package)

    def get_source_stamp(self) -> str:
        return source_digest(Path(self._py_file))

    def get_disambiguator(self) -> str:
        return str(self.function.__code__.co_firstlineno)


class _OptionalCache(caching.FunctionCache):
    """Where the folder is full, read-only or damaged, the function is compiled and not kept."""

    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = (_DigestFolder,)  # type: ignore[assignment]

    def load_overload(self, *arguments: Any) -> Any:
        if (found := super().load_overload(*arguments)) is None:
            _say_compiling()
        return found

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError, EOFError, pickle.UnpicklingError)


@cache  # once, and not for each function
def _say_compiling() -> None:
    logging.getLogger(__name__).warning(
        "Compiling the estimator for this computer. It takes a few seconds, the first time only."
    )


def inner(function: Callable[..., Any], from_python: bool = False) -> Any:
    """For a function that only compiled code calls, and which is kept as part of its caller.

    The kernel allocates nothing, so it needs no reference counts, which are slow to compile. It
    releases the interpreter's lock, so that threads refit side by side. There is no fastmath: with
    it, fresh and cached code round differently.
    """
    options: dict[str, Any] = {
        "no_cpython_wrapper": not from_python,
        "no_cfunc_wrapper": True,
        "_nrt": False,
    }
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Otherwise Numba compiles it once more for each whole number that it is given as a literal.
    for_types = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: for_types([*map(unliteral, kinds)], named)
    return dispatcher


def compiled(function: Callable[..., Any]) -> Any:
    """For a function that Python calls too."""
    dispatcher = inner(function, from_python=True)
    dispatcher._cache = _OptionalCache(function)
    return dispatcher
