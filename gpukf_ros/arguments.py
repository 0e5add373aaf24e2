"""What the `gpukf` commands share in reading their arguments."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from proprio_ros.problems import InputError


def input_files(args: argparse.Namespace) -> list[Path]:
    """What a command reads, and so must not write over."""
    return [*getattr(args, "bags", []), *([args.config] if args.config else [])]


def require_scikit_learn() -> None:
    if not find_spec("sklearn"):
        raise InputError("fitting GPs needs scikit-learn: pip install scikit-learn")
