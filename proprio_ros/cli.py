"""What the two commands share. Nothing heavy is imported until a command runs, so `--help` answers at once."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from proprio_ros import __version__
from proprio_ros.problems import InputError

YOUNG_OBJECTS = 100_000  # between garbage collections: at Python's 700, each batch of messages sets off several

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def run_command(
    name: str,
    description: str,
    groups: Iterable[Callable[[Commands], None]],
    arguments: Sequence[str] | None,
) -> int:
    """Parse `arguments`, run the command that one of `groups` added, and return the exit status.

    A command gets its package's `ROBOT` from `args.robot()`.
    """
    prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII terminal has no ° or σ
    parser = argparse.ArgumentParser(prog=name, description=description)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.set_defaults(robot=lambda: import_module(f"{name}_ros.robot").ROBOT)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add_commands in groups:
        add_commands(commands)
    args = parser.parse_args(arguments)
    return run_plainly(name, lambda: args.run(args))


def run_plainly(name: str, work: Callable[[], int | None]) -> int:
    """Run `work`; what the user can mend comes out as one line and status 2, without a traceback."""
    # Both ways of being asked to end unwind the stack, so that no half-written output stays.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return work() or 0
    except (InputError, OSError) as error:
        print(f"{name}: error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, before)


def require(purpose: str, **packages: str) -> None:
    """Stop with the command that installs what is missing. Each keyword is a module, and its value the pip package."""
    if missing := [package for module, package in packages.items() if not find_spec(module)]:
        raise InputError(f"{purpose} needs more packages: pip install {' '.join(missing)}")


def printable(text: str) -> str:
    """`text` on one line and without control characters, as it may quote names from a bag."""
    return "".join(character if character.isprintable() else " " for character in text)


def prepare_process() -> None:
    """Set up Python and its libraries for a program of this package, before anything heavy is imported."""
    use_one_thread()
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or ending takes a tenth of a short command, to look through what the libraries hold


def use_one_thread() -> None:
    """Keep BLAS from starting a pool of threads. It counts only before NumPy is first imported."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")


def between(low: float, high: float, kind: type = float) -> Callable[[str], float]:
    """An argparse type for a number within bounds."""

    def number(text: str) -> float:
        if low <= (value := kind(text)) <= high:
            return value
        raise argparse.ArgumentTypeError(f"{text} is outside {low} to {high}")

    return number


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a parameter file, as the node takes")
    parser.add_argument(
        "-p", dest="overrides", action="append", default=[], metavar="NAME:=VALUE", help="one setting; may repeat"
    )


def settings_from(args: argparse.Namespace, **options: Any) -> Any:
    """The robot's settings from `--config`, `-p`, and those of `options` that are not None."""
    from proprio_ros.config import load_settings, parse_overrides

    robot = args.robot()
    given = {name: str(value) for name, value in options.items() if value is not None}
    overrides = {**parse_overrides(args.overrides), **given}
    node = f"{overrides.get('namespace', '').strip('/')}/{robot.node_name}"
    return load_settings(robot.settings_type, node, args.config, overrides)
