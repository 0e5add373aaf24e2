"""`attennkf train`"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from attennkf_ros.sim.commands import add_robot_arguments, robot_from
from attennkf_ros.sim.scenario import GAITS, TERRAINS
from attennkf_ros.training.options import RUNS, SHIPPED_SEEDS, STEPS, Design, Fusion, Schedule, SlipInput
from proprio_ros.cli import add_settings_arguments, between, require, settings_from
from proprio_ros.evaluation.commands import add_truth_arguments, truth_settings_from
from proprio_ros.problems import InputError

if TYPE_CHECKING:
    from attennkf_ros.training.corpus import Corpus
    from attennkf_ros.training.walks import Walk
    from proprio_ros.cli import Commands

DESIGN_OPTIONS = ("fusion", "slip_input", "schedule")
SIMULATION_OPTIONS = ("runs", "seeds", "policy", "leave_out", *DESIGN_OPTIONS)
TRUTH_OPTIONS = ("truth", "truth_frame", "marker", "clock_offset")
_FLAGS = {"robot_name": "--robot"}


def add_simulation_arguments(parser: argparse.ArgumentParser, runs: int) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("simulation")
    add = group.add_argument
    add("--runs", type=between(1, 20_000, int), metavar="N", help=f"of 20 s each; default: {runs}")
    add("--policy", type=Path, action="append", default=[], metavar="ONNX", help="a further gait; may repeat")
    add("--cache", type=Path, metavar="DIR", help="keep the physics here for the next time (2.3 MB a run)")
    add("--workers", type=between(1, 256, int), metavar="N", help="processes that simulate; default: one a core")
    parser.set_defaults(default_runs=runs)
    return group


def add_commands(commands: Commands) -> None:
    about = "train a compensator in simulation, or fine-tune one on bags with truth"
    train = commands.add_parser("train", help=about, description=about, conflict_handler="resolve")
    add = train.add_argument
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write; with --shipped, a folder")
    add("--method", choices=("attennkf", "innkf"), help="default: attennkf")
    add("--steps", type=between(1, 10**6, int), metavar="N", help=f"default: {STEPS}; on bags, by their length")
    add("--seed", type=between(0, 2**32, int), default=0, help="default: 0")
    add_robot_arguments(train)
    add_settings_arguments(train)
    add = add_simulation_arguments(train, RUNS).add_argument
    add("--seeds", type=between(1, 100, int), metavar="N", help="train so many, and keep the best on validation runs")
    add("--shipped", action="store_true", help="train all the models that the package ships; bags are the Go2's")
    add("--leave-out", choices=[*TERRAINS, *GAITS], action="append", default=[], help="a terrain or gait; may repeat")
    add("--fusion", choices=[name for name in get_args(Fusion) if name != "tcn"], help="default: cross")
    add("--slip-input", choices=get_args(SlipInput), help="default: learned")
    add("--schedule", choices=get_args(Schedule), help="default: polished")
    add = train.add_argument_group("fine-tuning").add_argument
    add("--bag", type=Path, nargs="+", action="extend", default=[], help="recordings of one robot, with truth")
    add("--suite", type=Path, metavar="YAML", help="or the bags of a suite, each with its own settings and truth")
    add("--model", type=Path, metavar="MODEL", help="the model to start from; default: the robot's, or the Go1's")
    truth_help = "a topic for all bags, or a file for each in their order (default: ground_truth)"
    add_truth_arguments(train).add_argument("--truth", nargs="+", action="extend", metavar="SOURCE", help=truth_help)
    train.set_defaults(run=_train)


def corpus_from(args: argparse.Namespace) -> Corpus:
    from attennkf_ros.training.corpus import Corpus

    return Corpus(args.runs or args.default_runs, args.policy, args.leave_out, args.cache, args.workers)


def _refuse(args: argparse.Namespace, options: tuple[str, ...], reason: str) -> None:
    for name in options:
        if getattr(args, name):
            raise InputError(f"{_FLAGS.get(name, '--' + name.replace('_', '-'))} {reason}")


def _train(args: argparse.Namespace) -> None:
    if not args.bag:
        _refuse(args, TRUTH_OPTIONS, "needs --bag; a suite has it as a key")
    if args.shipped:
        _refuse(args, ("method", "model", "robot_name", "urdf", *DESIGN_OPTIONS), "does not go with --shipped")
        _train_shipped(args)
    elif args.bag or args.suite:
        _refuse(args, SIMULATION_OPTIONS, "is for training in simulation, not on bags")
        _fine_tune(args)
    else:
        _refuse(args, ("model",), "is for fine-tuning, and needs --bag or --suite")
        _train_in_simulation(args)


def _train_in_simulation(args: argparse.Namespace) -> None:
    settings = settings_from(args, method=args.method)
    if settings.method == "innkf":
        _refuse(args, DESIGN_OPTIONS, "does not go with --method innkf")
    require("training", torch="torch", onnx="onnx", mujoco="mujoco")
    from attennkf_ros.estimation.model_file import is_model_file
    from attennkf_ros.training.fingerprint import filter_fingerprint
    from attennkf_ros.training.simulated import best_of_seeds, simulated_data
    from proprio_ros.files import atomic_file

    robot, _ = robot_from(args)
    fusion: Fusion = "tcn" if settings.method == "innkf" else args.fusion or "cross"
    design = Design(fusion, args.slip_input or "learned", args.schedule or "polished")
    with atomic_file(args.output, args.policy, is_model_file) as scratch:
        data = simulated_data(corpus_from(args)._replace(robots=(robot,)))
        seeds = range(args.seed, args.seed + (args.seeds or 1))
        trainable, record = best_of_seeds(design, data, args.steps or STEPS, seeds)
        trainable.save(scratch, robot.name, record, filter_fingerprint())
    left = record["validation_drift_left"][record["seed"]]
    print(f"Wrote {args.output} for the robot '{robot.name}'. On validation runs it leaves {left:.0%} of the drift.")


def _train_shipped(args: argparse.Namespace) -> None:
    require("training", torch="torch", onnx="onnx", mujoco="mujoco")
    from attennkf_ros.training.shipped import train_shipped

    walks = _read_walks(args, robot="go2")
    seeds = range(args.seed, args.seed + (args.seeds or SHIPPED_SEEDS))
    for path in train_shipped(corpus_from(args), walks, args.output, args.steps or STEPS, seeds):
        print(f"Wrote {path}")


def _read_walks(args: argparse.Namespace, **options: Any) -> dict[str, Walk]:
    """The bags of the command line and of the suite, by name. `options` are settings."""
    from attennkf_ros.training.walks import read_walk
    from proprio_ros.config import parse_overrides
    from proprio_ros.evaluation.suite import load_suite

    sources = args.truth or [None]
    if len(sources) == 1 and not (sources[0] and Path(sources[0]).is_file()):
        sources = sources * len(args.bag)
    if len(sources) != len(args.bag):
        raise InputError(f"--truth names {len(sources)} for {len(args.bag)} bags; give a file for each, or one topic")
    truths = [truth_settings_from(argparse.Namespace(**vars(args) | {"truth": source})) for source in sources]
    settings = settings_from(args, **options)
    cases = [(bag.name, settings, truth, bag) for bag, truth in zip(args.bag, truths, strict=True)]
    if args.suite:
        overrides = parse_overrides(args.overrides) | {name: str(value) for name, value in options.items() if value}
        suite = load_suite(args.suite, args.robot(), args.config, overrides, judged=False)
        cases += [(case.name, case.settings, case.truth, case.bag) for case in suite.cases]
    walks: dict[str, Walk] = {}
    for name, settings, truth, bag in cases:
        walks[f"{name} ({len(walks) + 1})" if name in walks else name] = read_walk(settings, truth, bag)
    return walks


def _fine_tune(args: argparse.Namespace) -> None:
    require("training", torch="torch", onnx="onnx")
    from attennkf_ros.estimation.model_file import is_model_file
    from attennkf_ros.training.finetune import AFTER, BEFORE, FILTER_ALONE, fine_tune
    from proprio_ros.files import atomic_file

    with atomic_file(args.output, [*args.bag, *filter(None, [args.model])], is_model_file) as scratch:
        options = {"method": args.method, "model": args.model, "robot": args.robot_name, "urdf": args.urdf}
        walks = list(_read_walks(args, **options).values())
        errors, best = fine_tune(walks, scratch, args.output, args.steps, args.seed)
        print(f"On the quarter that was held out:\n{'':16}{'rpe_1m':>8}{'velocity RMSE':>16}")
        print(*(f"{name:16}{each.position:8.4f}{each.velocity:12.4f} m/s" for name, each in errors.items()), sep="\n")
        advice = "Record for longer, and check the truth"
        if best == FILTER_ALONE:
            raise InputError(f"the new model is worse than the filter alone, so nothing is written. {advice}")
    kept = "is a copy of the model that it started from" if best == BEFORE else "is unchanged"
    print(
        f"Wrote {args.output}" if best == AFTER else f"The new model is no better, so {args.output} {kept}. {advice}."
    )
