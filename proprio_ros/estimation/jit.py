"""The decorator for compiled kernels, and their cache.

Numba checks only the file of a cached function, so a caller keeps old code after a callee or a constant in another
file changes. Here the cache is named after the content of every source file that a kernel may use: those beside it,
in its package's `estimation` folder and in this one. It lives in the user's cache folder, so a read-only install
starts as fast as any other, and a copy of the package elsewhere finds what was compiled ahead.
"""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from proprio_ros.files import locked

Function = TypeVar("Function", bound=Callable[..., Any])

SHARED = Path(__file__).parent


def kernel(function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result for later processes."""
    # Reassociation lets sums vectorise; NaN and infinity keep their meaning, as they mark missing values.
    compiled: Any = numba.njit(error_model="numpy", fastmath={"contract", "reassoc"})(function)
    if not numba.config.DISABLE_JIT and _cache_folder(Path(inspect.getfile(function)).parent):  # type: ignore[attr-defined]
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def bind(function: Callable[..., Any], fixed: tuple[Any, ...], *examples: Any) -> Callable[..., Any]:
    """A kernel, compiled now, with its first arguments `fixed`. The others must have the types of the `examples`.

    No call checks that, which would take Numba a microsecond for each record. Of a record it reads only `data`,
    for which NumPy describes every field anew, so that is taken once here.
    """
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return partial(function, *fixed)
    compiled = cast(Any, function).compile(tuple(map(numba.typeof, (*fixed, *examples))))
    return partial(
        compiled, *(SimpleNamespace(data=each.data) if isinstance(each, np.void) else each for each in fixed)
    )


def can_cache() -> bool:
    """Whether what is compiled now will be kept."""
    return os.access(_cache_root(), os.W_OK)


def _cache_root() -> Path:
    return user_cache_path("proprio_ros") / "kernels"


@cache
def _cache_folder(source_folder: Path) -> Path | None:
    """None where the user has no folder to write in, as in a read-only container: each start then compiles."""
    package = next((path for path in source_folder.parents if (path / SHARED.name).is_dir()), source_folder)
    sources = sorted((package / SHARED.name).rglob("*.py")) + sorted(SHARED.rglob("*.py"))
    sources += [path for path in sorted(source_folder.glob("*.py")) if path not in sources]
    versions = f"{sys.version} {numba.__version__}".encode()
    digest = hashlib.sha256(b"".join([versions, *(path.read_bytes() for path in sources)])).hexdigest()
    folder = _cache_root() / digest[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) or any(folder.glob("*.nbc")) else None


class _Locator(caching.UserProvidedCacheLocator):
    def __init__(self, function: Any, file: str) -> None:
        self._py_file, self._lineno = file, function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return str(_cache_folder(Path(self._py_file).parent))

    def get_source_stamp(self) -> str:
        return ""  # the folder's name says it all


class _CacheFiles(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012 - Numba's own attribute


class _Cache(caching.FunctionCache):
    _impl_class = _CacheFiles

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own version first imports its whole compiler, which finished code has no use for."""
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # a file that a power cut left empty or short fails in many ways: compile it again
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError), locked(Path(self.cache_path)):  # a full disk costs only the next start some time
            super().save_overload(sig, data)
