"""What the `gpukf` commands share in reading their arguments."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from proprio_ros.problems import InputError


def between(low: float, high: float, kind: type = float) -> Callable[[str], float]:
    """An argparse type for a number within bounds."""

    def number(text: str) -> float:
        if low <= (value := kind(text)) <= high:
            return value
        raise argparse.ArgumentTypeError(f"{text} is outside {low} to {high}")

    return number


def input_files(args: argparse.Namespace) -> list[Path]:
    """What a command reads, and so must not write over."""
    return [*getattr(args, "bags", []), *([args.config] if args.config else [])]


def require_scikit_learn() -> None:
    if not find_spec("sklearn"):
        raise InputError("fitting GPs needs scikit-learn: pip install scikit-learn")
