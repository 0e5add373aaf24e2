"""Finds other nodes that send a transform which this one sends. A frame with two senders jumps between them."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from proprio_ros.inputs.static_transforms import transform_edges
from proprio_ros.live.graph import node_names, other_publishers
from proprio_ros.live.inbox import LATCHED_QOS, Inbox, Inlet
from proprio_ros.messages.cdr import ENCAPSULATION, Decoder, Layout
from proprio_ros.messages.types import TF
from proprio_ros.outputs import TF_TOPIC
from proprio_ros.problems import InputError, Level, Notice

LISTENING_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
LISTEN_FOR, LISTEN_EVERY = 1.5, 30.0  # s; /tf is busy, so it is sampled: when its publishers change, and now and then


class Rivals:
    def __init__(self, node: Node, inbox: Inbox, edges: Sequence[tuple[str, str]]) -> None:
        self._sent: deque[bytes] = deque(maxlen=512)  # this node's last transforms, which come back on /tf too
        self._node, self._inbox, self._children = node, inbox, {child for _, child in edges}
        self._clashes_in = Decoder(TF, self._clashes).plan_for
        self._static: set[tuple[str, str]] = set()
        self._heard: set[tuple[str, str]] = set()
        self._reported: set[tuple[str, str]] = set()
        self._publishers, self._since = "", 0.0
        self._listener: Inlet | None = None
        self._static_listener = inbox.open("/tf_static", TF, LATCHED_QOS, self._hear_static)

    def close(self) -> None:
        self._stop_listening()
        self._inbox.close(self._static_listener)

    @property
    def is_listening(self) -> bool:
        return self._listener is not None

    def remembering(self, send: Callable[[bytes], None]) -> Callable[[bytes], None]:
        """`send`, for use while listening, so that this node's own transforms are known when they come back."""

        def remember_and_send(raw: bytes) -> None:
            self._sent.append(raw[ENCAPSULATION:])  # the middleware may rewrite that header, and pad the end
            send(raw)

        return remember_and_send

    def notices(self) -> list[Notice]:
        publishers, now = node_names(other_publishers(self._node, TF_TOPIC, own_count=1)), time.monotonic()
        if self._listener and now - self._since > LISTEN_FOR:
            self._stop_listening()
            self._reported, self._heard = self._heard, set()
        if not self._listener and (publishers != self._publishers or now - self._since > LISTEN_EVERY):
            self._publishers, self._since = publishers, now
            if publishers:
                self._listener = self._inbox.open(TF_TOPIC, TF, LISTENING_QOS, self._hear)
            else:
                self._reported = set()
        if not (edges := sorted(self._static | self._heard | self._reported)):
            return []
        listing = ", ".join(f"{parent} → {child}" for parent, child in edges)
        senders = f" (/tf comes from {publishers})" if publishers else ""
        message = f"another node also sends {listing}{senders}; stop it, or change publish_tf or the frames here"
        return [Notice("transforms", Level.ERROR, message)]

    def _stop_listening(self) -> None:
        if self._listener:
            self._inbox.close(self._listener)
            self._listener = None

    def _clashes(self, layout: Layout) -> set[tuple[str, str]]:
        return {edge for edge in transform_edges(layout) if edge[1] in self._children}

    def _hear(self, _: int, raw: bytes) -> None:
        with suppress(InputError):
            if (clashes := self._clashes_in(raw)) and not raw.startswith(tuple(reversed(self._sent)), ENCAPSULATION):
                self._heard |= clashes

    def _hear_static(self, _: int, raw: bytes) -> None:
        with suppress(InputError):
            self._static |= self._clashes_in(raw)
