"""The publishers of a robot's outputs."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from tf2_ros import TransformBroadcaster

from proprio_ros.live.inbox import Inbox, message_class, raw_sender
from proprio_ros.live.rivals import Rivals
from proprio_ros.outputs import TF_TOPIC, Output, Router
from proprio_ros.problems import Notice

OUTPUT_DEPTH = 100  # outputs are reliable, so that any subscriber hears them


class Outlets:
    def __init__(self, node: Node, inbox: Inbox) -> None:
        self._node, self._inbox = node, inbox
        self._outputs: Sequence[Output] = ()
        self._publishers: dict[tuple[str, str], Any] = {}  # by topic and type
        self._rivals: Rivals | None = None
        self._router = Router()
        self.publish = self._router.publish

    def offer(self, outputs: Sequence[Output]) -> None:
        """Publish these from now on. A topic that stays keeps its publisher, so its subscribers miss nothing."""
        wanted = dict.fromkeys((output.topic, output.msgtype) for output in outputs)
        for topic, _ in wanted:
            validate_topic_name(topic)  # before anything changes
        for key in self._publishers.keys() - wanted:
            self._node.destroy_publisher(self._publishers.pop(key))
        self._publishers |= {key: self._advertise(*key) for key in wanted if key not in self._publishers}
        if (edges := _edges(outputs)) != _edges(self._outputs):
            if self._rivals:
                self._rivals.close()
            self._rivals = Rivals(self._node, self._inbox, edges) if edges else None
        self._outputs = outputs
        self.choose()

    def choose(self) -> None:
        """Leave out the optional outputs that no one reads."""
        rivals = self._rivals if self._rivals and self._rivals.is_listening else None
        routes = []
        for output in self._outputs:
            publisher = self._publishers[output.topic, output.msgtype]
            if not output.on_demand or publisher.get_subscription_count():
                send = raw_sender(publisher)
                routes.append((output, rivals.remembering(send) if rivals and output.edges else send))
        self._router.set_routes(routes)

    def notices(self) -> list[Notice]:
        notices = self._rivals.notices() if self._rivals else []
        self.choose()  # it may have begun to listen
        return notices

    def _advertise(self, topic: str, msgtype: str) -> Any:
        if topic == TF_TOPIC:
            return TransformBroadcaster(self._node).pub_tf
        return self._node.create_publisher(message_class(msgtype), topic, OUTPUT_DEPTH)


def _edges(outputs: Sequence[Output]) -> list[tuple[str, str]]:
    return [edge for output in outputs for edge in output.edges]
