"""A pipeline with its subscriptions and publishers."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from tf2_ros import TransformBroadcaster

from proprio_ros.estimation.estimate import Estimate
from proprio_ros.inputs.channel import Channel
from proprio_ros.inputs.feed import Feed
from proprio_ros.live.graph import LiveTopics, mismatch, node_names, other_publishers, why_silent
from proprio_ros.live.inbox import LATCHED_QOS, SENSOR_QOS, Inbox, Inlet, message_class, raw_sender
from proprio_ros.live.rivals import Rivals
from proprio_ros.live.sim_clock import SimClock
from proprio_ros.outputs import TF_TOPIC, frame_prefix, limit_rate
from proprio_ros.pipeline import Pipeline
from proprio_ros.problems import Level, Notice
from proprio_ros.robot import Robot

OUTPUT_DEPTH = 100  # outputs are reliable, so that any subscriber hears them
STARTING = 3.0  # s during which a silent input is not yet an error


class Connection:
    def __init__(self, node: Node, inbox: Inbox, clock: SimClock | None, robot: Robot[Any], settings: Any) -> None:
        self._node, self._inbox, self._started = node, inbox, time.monotonic()
        self.pipeline = Pipeline(robot, settings, LiveTopics(node), limit_rate(settings.output_rate, self._publish))
        self.prefix = frame_prefix(settings, node.get_namespace())
        self._outputs = robot.outputs(self.pipeline.settings, self.pipeline.inputs, self.prefix)
        edges = [edge for output in self._outputs for edge in output.edges]
        self._rivals = Rivals(node, inbox, edges) if edges else None
        self._publishers = [
            TransformBroadcaster(node).pub_tf
            if output.topic == TF_TOPIC
            else node.create_publisher(message_class(output.msgtype), output.topic, OUTPUT_DEPTH)
            for output in self._outputs
        ]
        self._active: list[tuple[Callable[[int, Estimate], bytes | None], Callable[[bytes], None]]] = []
        self.choose_outputs()

        self._counts = dict.fromkeys(self.pipeline.inputs.feeds, 0)
        self._inlets: dict[str, Inlet] = {}
        for feed in {feed.topic: feed for feed in self.pipeline.inputs.feeds}.values():
            receive = self.pipeline.receivers[feed.topic]
            qos = LATCHED_QOS if feed.latched else SENSOR_QOS
            self._inlets[feed.topic] = inbox.open(
                feed.topic, feed.msgtype, qos, clock.converting(receive) if clock else receive
            )

    def close(self) -> None:
        for inlet in self._inlets.values():
            self._inbox.close(inlet)
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)
        if self._rivals:
            self._rivals.close()

    def choose_outputs(self) -> None:
        """Leave out the optional outputs that no one reads."""
        rivals = self._rivals if self._rivals and self._rivals.is_listening else None
        self._active = [
            (
                output.encode,
                rivals.remembering(raw_sender(publisher)) if rivals and output.edges else raw_sender(publisher),
            )
            for output, publisher in zip(self._outputs, self._publishers, strict=True)
            if not output.on_demand or publisher.get_subscription_count()
        ]

    def sensor_inlets(self) -> list[Inlet]:
        return [self._inlets[topic] for topic in {feed.topic for feed in self._counts if not feed.latched}]

    def inlets_in_step(self) -> dict[Channel | None, list[Inlet]]:
        """The inlet of each channel that has a sample for every step: sleeping on one of them delays nothing."""
        step = min((c.period for c in self.pipeline.aligner.channels if c.leads and c.period), default=0)
        return {
            channel: [self._inlets[feed.topic]]
            for feed in self._counts
            for channel in feed.channels
            if 0.8 * step < channel.period < 1.25 * step
        }

    def has_sensors(self) -> bool:
        return any(
            self._node.count_publishers(self._node.resolve_topic_name(feed.topic))
            for feed in self._counts
            if feed.required
        )

    def notices(self) -> list[Notice]:
        """Health since the last call."""
        notices = [notice for feed in self._counts for notice in self._silence(feed)]
        self._counts = {feed: feed.count for feed in self._counts}
        if rivals := other_publishers(self._node, topic := self.pipeline.settings.odom_topic, own_count=1):
            message = f"{node_names(rivals)} also publishes {topic}; stop it, or set odom_topic"
            notices.append(Notice("odometry", Level.ERROR, message))
        if self._rivals:
            notices += self._rivals.notices()
            self.choose_outputs()
        return notices + self.pipeline.notices()

    def _silence(self, feed: Feed) -> Iterator[Notice]:
        if feed.count > self._counts[feed]:
            return
        topic = self._node.resolve_topic_name(feed.topic)
        if feed.required:
            level = Level.ERROR if time.monotonic() - self._started > STARTING else Level.WARN
            yield Notice(f"topic {topic}", level, f"waiting for {topic}: {why_silent(self._node, feed)}")
        elif cause := mismatch(self._node, feed):
            yield Notice(f"topic {topic}", Level.WARN, f"{topic} is not heard: {cause}")

    def _publish(self, stamp: int, estimate: Estimate) -> None:
        for encode, publish in self._active:
            if (raw := encode(stamp, estimate)) is not None:
                publish(raw)
