"""The `replay` and `check` commands. Their work is imported only when one runs."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from proprio_ros.cli import Commands, add_settings_arguments, settings_from
from proprio_ros.problems import InputError

if TYPE_CHECKING:
    from proprio_ros.evaluation.settings import TruthSettings


def add_commands(commands: Commands) -> None:
    about = "run the estimator on a bag; write its trajectory, a report and, with truth, its errors"
    replay = commands.add_parser("replay", help=about, description=about)
    replay.add_argument("bag", type=Path, metavar="BAG", help="a rosbag2 folder, or a .mcap, .db3 or .bag file")
    replay.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write in")
    _add_estimator_arguments(replay, "the method, or several to compare, as in a,b,c")
    replay.add_argument("--mcap", action="store_true", help="also write what the node would publish as estimate.mcap")
    replay.add_argument(
        "--overlay", action="append", default=[], metavar="SOURCE", help="a topic or a TUM file to draw too; may repeat"
    )
    add_window_arguments(add_truth_arguments(replay), "score")
    replay.set_defaults(run=_replay)

    about = "replay a suite of bags and hold their errors against limits or a baseline"
    check = commands.add_parser("check", help=about, description=about)
    check.add_argument("suite", type=Path, metavar="SUITE", help="a YAML file that lists the bags")
    check.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="for junit.xml and each case's replay (default: SUITE_results)"
    )
    _add_estimator_arguments(check, "the method for every case")
    check.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="bags at a time (default: one for each core, up to 8)"
    )
    check.add_argument(
        "--update-baseline", action="store_true", help="store these results as the baseline and the tracks"
    )
    check.set_defaults(run=_check)


def _add_estimator_arguments(parser: argparse.ArgumentParser, method_help: str) -> None:
    add_settings_arguments(parser)
    parser.add_argument("--method", metavar="NAME", help=method_help)
    parser.add_argument("--model", type=Path, metavar="MODEL", help="a model file from `train`")


def add_truth_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("truth")
    add = group.add_argument
    add("--truth", metavar="SOURCE", help="an Odometry, PoseStamped or TF topic, or a file (default: ground_truth)")
    add(
        "--truth-frame", metavar="FRAME", help="the child frame of a truth on TF, or one body of a Motive or Vicon file"
    )
    add("--joint-truth", metavar="SOURCE", help="a JointState topic or a CSV file (default: ground_truth/joint_states)")
    add(
        "--marker",
        nargs="+",
        metavar="X",
        help="x y z [roll pitch yaw] of the marker in base_link (m, rad), or `auto`",
    )
    add("--clock-offset", metavar="S", help="seconds to add to the truth's times, or `auto` to estimate them")
    return group


def add_window_arguments(group: argparse._ArgumentGroup, verb: str) -> None:
    group.add_argument("--start", type=float, metavar="S", help=f"{verb} from this long after the first estimate")
    group.add_argument("--end", type=float, metavar="S", help=f"{verb} until this long after the first estimate")


def truth_settings_from(args: argparse.Namespace) -> TruthSettings:
    from proprio_ros.config import validate
    from proprio_ros.evaluation.settings import TruthSettings

    given = {name: value for name, value in vars(args).items() if name in TruthSettings.model_fields}
    return validate(TruthSettings, {name: value for name, value in given.items() if value is not None})


def _replay(args: argparse.Namespace) -> None:
    from proprio_ros.evaluation.replay import replay
    from proprio_ros.evaluation.summary import summary

    methods = dict.fromkeys(name.strip() for name in args.method.split(",")) if args.method else [None]
    settings = [settings_from(args, method=method, model=args.model) for method in methods]
    inputs = [args.config] if args.config else []
    truth = truth_settings_from(args)
    runs = replay(
        args.robot(),
        args.bag,
        args.output,
        settings,
        truth,
        inputs,
        overlays=args.overlay,
        mcap=args.mcap,
        progress=True,
    )
    print(f"{summary(runs)}\nReport: {args.output / 'report.html'}")


def _check(args: argparse.Namespace) -> int:
    from proprio_ros.config import parse_overrides
    from proprio_ros.evaluation.check import check
    from proprio_ros.evaluation.suite import load_suite

    if args.jobs is not None and args.jobs < 1:
        raise InputError("--jobs must be at least 1")
    options = {"method": args.method, "model": args.model}
    overrides = parse_overrides(args.overrides) | {name: str(value) for name, value in options.items() if value}
    suite = load_suite(args.suite, args.robot(), args.config, overrides)
    output = args.output or Path(f"{args.suite.stem}_results")
    return 0 if check(args.robot(), suite, output, args.jobs, args.update_baseline) else 1
