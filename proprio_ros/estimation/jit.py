"""The decorator for compiled kernels.

Numba checks only the file of a cached function, so a caller keeps old code after a callee or a constant in another
file changes. Here the cache is named after every source file that a kernel may use: those in its own folder and in
this one. It lives in the user's cache folder, so a read-only install starts as fast as any other.
"""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _cache_folder(source_folder: Path) -> str:
    """Empty where the user has no folder to write in, as in a read-only container: each start then compiles."""
    sources = sorted({*source_folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder = user_cache_path("proprio_ros") / "kernels" / digest[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder) if os.access(folder, os.W_OK) else ""


def is_cache_empty(source_folder: Path) -> bool:
    """Whether the kernels of a folder have a cache, and have yet to be compiled into it."""
    folder = _cache_folder(source_folder)
    return bool(folder) and not any(Path(folder).rglob("*.nbc"))


def kernel(function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result for later processes."""
    config: Any = numba.config
    shared_folder = config.CACHE_DIR
    config.CACHE_DIR = _cache_folder(Path(inspect.getfile(function)).parent)
    try:
        # Reassociation lets sums vectorise; NaN and infinity keep their meaning, as they mark missing values.
        compile_ = numba.njit(cache=bool(config.CACHE_DIR), error_model="numpy", fastmath={"contract", "reassoc"})
        return cast(Function, compile_(function))
    finally:
        config.CACHE_DIR = shared_folder
