"""Starting and stopping a node's process."""

import signal
import threading
from importlib import import_module

from proprio_ros.cli import run_plainly, use_one_thread
from proprio_ros.problems import InputError


def run_node(robot_module: str) -> int:
    """Run the node of that module's `ROBOT` until Ctrl-C or SIGTERM, and return the exit status."""
    use_one_thread()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return run_plainly(robot_module.partition("_")[0] + "_node", lambda: _run(robot_module, stop))


def _run(robot_module: str, stop: threading.Event) -> None:
    import rclpy
    from rclpy.exceptions import InvalidTopicNameException
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from proprio_ros.live.node import EstimatorNode

    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS refused the arguments: {error}") from error
    executor = SingleThreadedExecutor()
    services = threading.Thread(target=executor.spin, daemon=True)
    try:
        executor.add_node(node := EstimatorNode(import_module(robot_module).ROBOT))
        services.start()
        node.run(stop.is_set)
    except InvalidTopicNameException as error:
        raise InputError(str(error)) from error
    finally:
        executor.shutdown()
        if services.is_alive():
            services.join()
        rclpy.shutdown()
