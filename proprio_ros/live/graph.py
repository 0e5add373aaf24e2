"""What the rest of the ROS graph offers, and where it does not fit."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from rclpy.validate_topic_name import validate_topic_name

from proprio_ros.inputs.feed import Feed
from proprio_ros.inputs.topics import Topics
from proprio_ros.live.inbox import LATCHED_QOS, SENSOR_QOS, Inbox, Inlet
from proprio_ros.messages.types import SECOND, is_latched

FIRST_MESSAGE_WAIT = SECOND * 2 // 5  # less than the backlog at which the sensors' messages are dropped


def other_publishers(node: Node, topic: str, own_count: int = 0) -> list[Any]:
    """The endpoints of other nodes that publish `topic`. Knowing how many this node has spares the dear look-up."""
    topic = node.resolve_topic_name(topic)
    if node.count_publishers(topic) <= own_count:
        return []
    own = node.get_name(), node.get_namespace()
    endpoints = node.get_publishers_info_by_topic(topic)
    return [endpoint for endpoint in endpoints if (endpoint.node_name, endpoint.node_namespace) != own]


def node_names(endpoints: Sequence[Any]) -> str:
    return ", ".join(sorted({f"{e.node_namespace.rstrip('/')}/{e.node_name}" for e in endpoints}))


def published_types(node: Node, topic: str) -> set[str]:
    return {endpoint.topic_type for endpoint in other_publishers(node, topic)}


def _published_as(node: Node, msgtype: str) -> list[str]:
    named = (topic for topic, types in node.get_topic_names_and_types() if msgtype in types)
    return [topic for topic in named if msgtype in published_types(node, topic)]


class LiveTopics(Topics):
    """The topics that others publish just now. More may come, and other robots may share the network, so a name is
    taken as it is given."""

    is_complete = False

    def __init__(self, node: Node, inbox: Inbox) -> None:
        self._node, self._inbox = node, inbox
        self._first_messages: dict[tuple[str, str], bytes] = {}  # by topic and type
        self._listening: dict[tuple[str, str], Inlet] = {}

    def first_message(self, topic: str, msgtype: str) -> bytes:
        """Only the first call for a topic waits."""
        key = topic, msgtype
        if key not in self._first_messages:
            self._first_messages[key] = b""
            qos = LATCHED_QOS if is_latched(topic) else SENSOR_QOS
            self._listening[key] = self._inbox.open(topic, msgtype, qos, partial(self._keep, key))
            self._inbox.wait([self._listening[key]], FIRST_MESSAGE_WAIT)
            self._inbox.deliver([self._listening[key]])
        if self._first_messages[key] and key in self._listening:
            self._inbox.close(self._listening.pop(key))
        return self._first_messages[key]

    def stop_listening(self) -> None:
        while self._listening:
            self._inbox.close(self._listening.popitem()[1])

    def _keep(self, key: tuple[str, str], _: int, raw: bytes) -> None:
        self._first_messages[key] = self._first_messages[key] or raw

    def matching(self, name: str, msgtype: str) -> list[str]:
        if not name:  # a topic that is turned off
            return []
        validate_topic_name(name)  # unlike a look-up, this says what is wrong
        return [name] if msgtype in published_types(self._node, name) else []

    def of_type(self, msgtype: str) -> list[str]:
        return _published_as(self._node, msgtype)

    def choose(self, settings: Any, setting: str, msgtype: str, *, name: str | None = None, **_: Any) -> str:
        return str(getattr(settings, setting)) if name is None else name


def mismatch(node: Node, feed: Feed) -> str:
    """Why the publishers of a feed's topic cannot be heard, or "" if they can or there are none."""
    endpoints = other_publishers(node, feed.topic)
    if endpoints and all(endpoint.topic_type != feed.msgtype for endpoint in endpoints):
        return f"{node_names(endpoints)} publishes it as {endpoints[0].topic_type}, not {feed.msgtype}"
    volatile = [e for e in endpoints if e.qos_profile.durability == DurabilityPolicy.VOLATILE]
    if feed.latched and volatile:
        return f"QoS mismatch: {node_names(volatile)} publishes it as volatile, and it must be transient local"
    return ""


def why_silent(node: Node, feed: Feed) -> str:
    """What can be told about a topic that delivers nothing."""
    if endpoints := other_publishers(node, feed.topic):
        return mismatch(node, feed) or f"{node_names(endpoints)} offers it, but sends nothing"
    others = _published_as(node, feed.msgtype)
    return f"no one publishes it{f'; of type {feed.msgtype} there is ' + ', '.join(others[:8]) if others else ''}"
