"""What the `gpukf` commands share in reading their arguments."""

import argparse
from pathlib import Path

from proprio_ros.cli import require


def input_files(args: argparse.Namespace) -> list[Path]:
    """What a command reads, and so must not write over."""
    return [*getattr(args, "bags", []), *([args.config] if args.config else [])]


def require_scikit_learn() -> None:
    require("fitting GPs", sklearn="scikit-learn")
