"""Reading within a size limit, and writing that is atomic and never replaces an input or someone else's file."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from proprio_ros.problems import InputError

MANIFEST = ".proprio_ros"  # in an output folder: the names that this package wrote there, one a line


def read_limited(path: Path, limit: int, what: str) -> bytes:
    """The bytes of a file of at most `limit` bytes. `what` names it in errors, as in "config"."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}") from error
    if len(content) > limit:
        raise InputError(f"the {what} {path} is over the limit of {limit / 2**20:g} MiB")
    return content


@contextmanager
def atomic_file(
    path: Path, inputs: Collection[Path] = (), is_ours: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds.

    An existing `path` is replaced only if `is_ours` recognises it as an earlier output of the same kind.
    """
    _refuse_inputs(path, inputs)
    if path.exists() and not (path.is_file() and is_ours(path)):
        raise _not_ours(path)
    with _scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def atomic_folder(folder: Path, names: Collection[str], inputs: Collection[Path] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` if the block succeeds.

    `names` are all the entries that the block may write, so that a clash is refused before the work. Those of
    them that an earlier run wrote are replaced or removed; everything else in `folder` stays.
    """
    manifest = folder / MANIFEST
    ours = set(manifest.read_text(errors="replace").splitlines()) if manifest.is_file() else set()
    for name in names:
        _refuse_inputs(folder / name, inputs)
        if (folder / name).exists() and name not in ours:
            raise _not_ours(folder / name)
    with _scratch_folder(folder) as scratch:
        yield scratch
        written = {name for name in names if (scratch / name).exists()}
        (scratch / MANIFEST).write_text("".join(f"{name}\n" for name in sorted(ours - set(names) | written)))
        for name in ours.intersection(names):
            if (folder / name).is_dir():
                shutil.rmtree(folder / name)
            elif name not in written:
                (folder / name).unlink(missing_ok=True)
        for name in (MANIFEST, *written):
            (scratch / name).replace(folder / name)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder on the same file system as the output. A `parent` made for it goes again if nothing is kept."""
    is_new = not parent.exists()
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".writing-", dir=parent)
    except OSError as error:
        raise InputError(f"cannot write in {parent}: {error.strerror}") from error
    try:
        with scratch as name:
            yield Path(name)
    finally:
        if is_new and not any(parent.iterdir()):
            parent.rmdir()


def _refuse_inputs(path: Path, inputs: Collection[Path]) -> None:
    target = path.resolve()
    for source in inputs:
        if target.is_relative_to(source.resolve()) or source.resolve().is_relative_to(target):
            raise InputError(f"writing {path} would change the input {source}; choose another output")


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists and is not an earlier output of this command; move it or choose another output")
