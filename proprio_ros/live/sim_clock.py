"""Simulated time, for the messages that must be stamped with their time of arrival."""

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from proprio_ros.live.inbox import Inbox, Inlet
from proprio_ros.messages.cdr import Decoder
from proprio_ros.messages.types import CLOCK, SECOND
from proprio_ros.pipeline import Receiver

LATEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
MAX_EXTRAPOLATION = SECOND // 5  # `ros2 bag play` sends its clock at 40 Hz, Gazebo at 10 Hz or more


class SimClock:
    """Replaces rclpy's own /clock subscription, which takes a good part of a core at 1 kHz."""

    def __init__(self, node: Node, inbox: Inbox) -> None:
        for subscription in list(node.subscriptions):
            if subscription.topic_name == node.resolve_topic_name("/clock"):
                node.destroy_subscription(subscription)
        self.inlet: Inlet | None = None
        self.time = 0  # ns, of the last tick; 0 before the first
        self._inbox = inbox
        self._reader_for = Decoder(CLOCK, lambda layout: layout.reader(["clock.sec", "clock.nanosec"])).plan_for
        self._arrival, self._rate, self._mark = 0, 1.0, (0, 0)

    def listen(self, is_wanted: bool) -> None:
        """Subscribe only while there is a sensor to stamp: merely receiving a fast clock costs CPU."""
        if is_wanted and not self.inlet:
            self.inlet = self._inbox.open("/clock", CLOCK, LATEST_ONLY, self._tick)
        elif self.inlet and not is_wanted:
            self._inbox.close(self.inlet)
            self.inlet, self.time = None, 0

    def converting(self, receive: Receiver) -> Receiver:
        """`receive`, given simulated times of arrival in place of the system's."""

        def converted(arrival: int, raw: bytes) -> None:
            since_tick = max(-MAX_EXTRAPOLATION, min(arrival - self._arrival, MAX_EXTRAPOLATION))
            receive(self.time and max(1, self.time + round(since_tick * self._rate)), raw)

        return converted

    def _tick(self, arrival: int, raw: bytes) -> None:
        seconds, nanoseconds = self._reader_for(raw)(raw)
        self.time, self._arrival = seconds * SECOND + nanoseconds, arrival
        marked_time, marked_arrival = self._mark
        if arrival - marked_arrival > SECOND // 2:
            rate, self._mark = (self.time - marked_time) / (arrival - marked_arrival), (self.time, arrival)
            if marked_arrival and 0 < rate < 100:
                self._rate = rate
