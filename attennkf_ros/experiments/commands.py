"""`attennkf compare`"""

import argparse
from pathlib import Path

from attennkf_ros.training.commands import add_simulation_arguments, corpus_from
from proprio_ros.cli import Commands, between, require

COMPARISON_TITLE = "<!-- Written by attennkf compare, format 1 -->\n\n"


def add_commands(commands: Commands) -> None:
    about = "train and score every method and ablation of the paper on simulated runs"
    compare = commands.add_parser("compare", help=about, description=about)
    add = compare.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="the tables, in Markdown; default: print them")
    add("--repeats", type=between(1, 100, int), default=2, metavar="N", help="test runs of each kind; default: 2")
    add("--steps", type=between(1, 10**6, int), default=400, metavar="N", help="for each model; default: 400")
    add("--seeds", type=between(1, 100, int), default=3, metavar="N", help="models of each kind; default: 3")
    add_simulation_arguments(compare, 400)
    compare.set_defaults(run=_compare, leave_out=[])


def _is_comparison(path: Path) -> bool:
    with path.open(errors="replace", encoding="utf-8") as file:
        return file.read(len(COMPARISON_TITLE)) == COMPARISON_TITLE


def _compare(args: argparse.Namespace) -> None:
    require("training", torch="torch", onnx="onnx", mujoco="mujoco")
    from attennkf_ros.experiments.comparison import compare
    from proprio_ros.files import atomic_file

    def tables() -> str:
        return compare(corpus_from(args), args.steps, args.seeds, args.repeats)

    if not args.output:
        print(tables(), end="")
        return
    with atomic_file(args.output, args.policy, _is_comparison) as scratch:
        scratch.write_text(COMPARISON_TITLE + tables(), encoding="utf-8")
    print(f"Wrote {args.output}")
