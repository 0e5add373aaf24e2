"""Starting and stopping a node's process."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Callable
from importlib import import_module

from proprio_ros.cli import prepare_process, run_plainly
from proprio_ros.live.middleware import choose_profile
from proprio_ros.problems import InputError

RESTARTED = "PROPRIO_ROS_RESTARTED"  # set for the process that follows a first start


def run_node(name: str) -> int:
    """Run the node of the robot of that name until Ctrl-C or SIGTERM, and return the exit status."""
    prepare_process()
    parser = argparse.ArgumentParser(
        prog=f"{name}_node",
        usage="%(prog)s [--compile] [--ros-args [-p config:=FILE] [-p NAME:=VALUE]...]",
        description="The live estimator. docs/parameters.md lists its settings and topics.",
        allow_abbrev=False,
    )
    parser.add_argument("--compile", action="store_true", help="only compile the estimator, for a quick first start")
    args, others = parser.parse_known_args()
    if others and others[0] != "--ros-args":
        parser.error(f"'{others[0]}' must come after --ros-args")
    return run_plainly(parser.prog, lambda: _compile(name) if args.compile else _run(name))


def _on_stop(action: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())


def _compile(name: str) -> None:
    import_module(f"{name}_ros.estimation.estimator").compile_ahead()


def _compile_on_first_start(name: str) -> None:
    """The compiler keeps some 100 MB for good, so if it is needed, fill the cache and start this process afresh."""
    from numba.core import event

    from proprio_ros.estimation.jit import can_cache

    class Announcer(event.Listener):
        has_compiled = False

        def on_start(self, _: event.Event) -> None:
            if not self.has_compiled:
                print(f"{name}_node: compiling the estimator; --compile does so ahead", file=sys.stderr, flush=True)
            self.has_compiled = True

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()) as announcer:
        _compile(name)
    if announcer.has_compiled and can_cache():
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {RESTARTED: "1"})


def _run(name: str) -> None:
    _on_stop(lambda: os._exit(0))  # until ROS is up there is nothing to put away, and compiling swallows exceptions
    if RESTARTED not in os.environ:
        _compile_on_first_start(name)
    choose_profile()
    import rclpy
    from rclpy.exceptions import InvalidTopicNameException
    from rclpy.signals import SignalHandlerOptions

    from proprio_ros.live.node import EstimatorNode

    stop = threading.Event()
    _on_stop(stop.set)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS refused the arguments: {error}") from error
    try:
        EstimatorNode(import_module(f"{name}_ros.robot").ROBOT).run(stop.is_set)
    except InvalidTopicNameException as error:
        raise InputError(str(error)) from error
    finally:
        rclpy.shutdown()
