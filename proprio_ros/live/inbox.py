"""Takes raw messages straight from rclpy's wait set.

The stock executor costs many times what the estimators do. This is the only module that reaches below rclpy's
public classes, with the calls that `rclpy.wait_for_message` makes on Humble, Jazzy and Kilted.
"""

import time
from collections.abc import Callable
from importlib import import_module
from operator import itemgetter
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from proprio_ros.messages.types import SECOND
from proprio_ros.pipeline import Receiver
from proprio_ros.problems import InputError

# Best effort hears every publisher. The queue is deep so that what an overload costs is dropped, and counted, here.
SENSOR_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MAX_BACKLOG = SECOND // 4


def message_class(msgtype: str) -> Any:
    package, _, name = msgtype.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise InputError(f"{msgtype} is not installed: source the workspace that holds {package}") from error


class _NeverExecuted(CallbackGroup):
    """Keeps the stock executor, which serves parameters and services, away from a subscription."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


class Inlet:
    """One raw subscription."""

    def __init__(self, node: Node, topic: str, msgtype: str, qos: QoSProfile, receive: Receiver) -> None:
        self.message_class, self.receive, self.qos = message_class(msgtype), receive, qos
        self.subscription = node.create_subscription(
            self.message_class, topic, lambda _: None, qos, callback_group=_NeverExecuted(), raw=True
        )
        self.handle = self.subscription.handle
        self.take: Callable[[Any, bool], Any] = self.handle.take_message


class Inbox:
    """Hands messages to their receivers in the order in which they arrived."""

    def __init__(self, node: Node) -> None:
        self.inlets: list[Inlet] = []
        self.dropped = 0  # messages given up in order to stay current
        self._node = node
        self._resize()

    def open(self, topic: str, msgtype: str, qos: QoSProfile, receive: Receiver) -> Inlet:
        self.inlets.append(Inlet(self._node, topic, msgtype, qos, receive))
        self._resize()
        return self.inlets[-1]

    def close(self, inlet: Inlet) -> None:
        self.inlets.remove(inlet)
        self._resize()
        self._node.destroy_subscription(inlet.subscription)

    def wait(self, inlets: list[Inlet], timeout: int) -> None:
        """Sleep until one of `inlets` has a message, or for `timeout` ns."""
        wait_set = self._wait_set
        wait_set.clear_entities()
        for inlet in inlets:
            wait_set.add_subscription(inlet.handle)
        wait_set.wait(timeout)

    def deliver(self, inlets: list[Inlet]) -> None:
        """Pass on all that `inlets` hold."""
        batch = []
        for inlet in inlets:
            while (taken := inlet.take(inlet.message_class, True)) is not None:
                raw, info = taken
                batch.append((info["received_timestamp"] or time.time_ns(), raw, inlet))  # Cyclone DDS gives zero
                if len(batch) % 4096 == 0:
                    break  # a flood must not keep the loop here
        batch.sort(key=itemgetter(0))
        stale = batch[-1][0] - MAX_BACKLOG if batch else 0
        for received, raw, inlet in batch:
            if received > stale or inlet.qos is not SENSOR_QOS:
                inlet.receive(received, raw)
            else:
                self.dropped += 1

    def _resize(self) -> None:
        size = max(len(self.inlets), 1)
        self._wait_set = rclpy_implementation.WaitSet(size, 0, 0, 0, 0, 0, self._node.context.handle)
