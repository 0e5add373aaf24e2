"""Raw messages, taken straight from rclpy's wait set and sent straight to its publishers.

The stock executor costs many times what the estimators do. This is the only module that reaches below rclpy's
public classes, with the calls that `rclpy.wait_for_message` makes on Humble, Jazzy and Kilted.
"""

import time
from collections.abc import Callable
from importlib import import_module
from operator import itemgetter
from typing import Any, cast

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from proprio_ros.messages.types import SECOND
from proprio_ros.pipeline import Receiver
from proprio_ros.problems import InputError

# Best effort hears every publisher. The queue is deep so that what an overload costs is dropped, and counted, here.
SENSOR_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MAX_BACKLOG = SECOND // 2
FRESH = SECOND // 2000  # behind a message this new there is seldom another, and asking costs as much as taking
_ARRIVAL = itemgetter(0)


def message_class(msgtype: str) -> Any:
    package, _, name = msgtype.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except ImportError as error:
        raise InputError(f"{msgtype} is not installed: source the workspace that holds {package}") from error


def raw_sender(publisher: Publisher) -> Callable[[bytes], None]:
    """What `publisher.publish` calls for bytes, without its checks on every message."""
    return cast(Callable[[bytes], None], publisher.handle.publish_raw)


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
        """Pass on what `inlets` hold, less what has waited too long."""
        batch, now = [], time.time_ns()
        fresh, stale = now - FRESH, now - MAX_BACKLOG
        for inlet in inlets:
            while taken := inlet.take(inlet.message_class, True):
                received = taken[1]["received_timestamp"] or time.time_ns()  # Cyclone DDS gives zero on Humble
                if received > stale or inlet.qos is not SENSOR_QOS:
                    batch.append((received, taken[0], inlet.receive))
                else:
                    self.dropped += 1
                if received > fresh:
                    break
        batch.sort(key=_ARRIVAL)
        for received, raw, receive in batch:
            receive(received, raw)

    def _resize(self) -> None:
        size = max(len(self.inlets), 1)
        self._wait_set = rclpy_implementation.WaitSet(size, 0, 0, 0, 0, 0, self._node.context.handle)
