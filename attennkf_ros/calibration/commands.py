"""The `calibrate` command. Its work is imported only when it runs."""

import argparse
from pathlib import Path

from proprio_ros.cli import Commands, add_settings_arguments, between, settings_from
from proprio_ros.evaluation.commands import add_truth_arguments, add_window_arguments, truth_settings_from
from proprio_ros.problems import InputError


def add_commands(commands: Commands) -> None:
    about = "fit one robot's stride, gyro scale, IMU mounting and latency, and joint offsets; write them as a config"
    parser = commands.add_parser("calibrate", help=about, description=about)
    parser.add_argument("bags", nargs="+", type=Path, metavar="BAG", help="recordings of the robot walking")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the config to write")
    add_settings_arguments(parser)
    parser.add_argument("--method", metavar="NAME", help="the method that the robot will run")
    parser.add_argument("--model", type=Path, metavar="MODEL", help="the model that it will run, from `train`")
    add_window_arguments(add_truth_arguments(parser), "use")
    tape = parser.add_argument_group("with no truth")
    tape.add_argument(
        "--distance", type=between(2, 1000), metavar="M", help="metres from start to end of a straight walk"
    )
    tape.add_argument("--turns", type=between(1, 1000, int), metavar="N", help="whole turns made on the spot, one way")
    parser.set_defaults(run=_calibrate)


def _calibrate(args: argparse.Namespace) -> None:
    from attennkf_ros.calibration import reference, tape
    from attennkf_ros.calibration.result import config_file, summary
    from proprio_ros.files import atomic_file
    from proprio_ros.seal import Seal

    settings, truth = settings_from(args, method=args.method, model=args.model), truth_settings_from(args)
    by_tape = bool(args.distance or args.turns)
    if by_tape and truth.model_fields_set:
        raise InputError("--distance and --turns stand in for truth; give them or the truth options, not both")
    files = [Path(name) for name in (args.config or "", args.truth or "", settings.model) if Path(name).is_file()]
    seal = Seal("calibrate")
    with atomic_file(args.output, [*args.bags, *files], seal.is_intact) as scratch:
        if by_tape:
            result = tape.calibrate(settings, args.bags, args.distance, args.turns)
        else:
            result = reference.calibrate([reference.read(settings, truth, bag) for bag in args.bags])
        scratch.write_bytes(seal.added_to(config_file(settings, result).encode()))
    print(f"{summary(result)}\nWrote {args.output}; use it with --config, or as the node's `config`.")
