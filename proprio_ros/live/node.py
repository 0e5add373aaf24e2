"""The live node of either robot."""

import gc
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from std_srvs.srv import Empty

from proprio_ros.config import with_changes
from proprio_ros.frames import prefixed
from proprio_ros.live.connection import Connection
from proprio_ros.live.diagnostics import Diagnostics
from proprio_ros.live.figures import Load, state_figures, stream_figures
from proprio_ros.live.graph import LiveTopics
from proprio_ros.live.inbox import Inbox
from proprio_ros.live.outlets import Outlets
from proprio_ros.live.parameters import read_settings
from proprio_ros.live.services import Services
from proprio_ros.live.sim_clock import SimClock
from proprio_ros.messages.types import SECOND
from proprio_ros.problems import InputError, Level, Notice
from proprio_ros.robot import Robot
from proprio_ros.settings import CHANGEABLE

UPKEEP = SECOND // 5  # between looks at the graph
DISCOVERY = 3.0  # s after the first step in which the rest of a driver's topics may still be found
UPKEEPS_A_REPORT = 5  # REP 107 asks for diagnostics at 1 Hz


class EstimatorNode(Node):
    """`run` serves the sensors. An executor on another thread serves parameters, `reset` and `set_pose`."""

    def __init__(self, robot: Robot[Any]) -> None:
        super().__init__(robot.node_name, automatically_declare_parameters_from_overrides=True)
        self._robot, self._requests = robot, Services(self)
        self._settings = read_settings(self, robot.settings_type, CHANGEABLE | robot.tunable, self._request_change)
        self._inbox = Inbox(self)
        self._outlets = Outlets(self, self._inbox)
        self._sim_clock = SimClock(self, self._inbox) if self.get_parameter("use_sim_time").value else None
        self._topics, self._first_step = LiveTopics(self, self._inbox), math.inf
        self._connection = self._connect()
        self._diagnostics, self._load = Diagnostics(self, robot.title), Load()
        self.create_service(Empty, "reset", self._request_reset)
        self.create_subscription(PoseWithCovarianceStamped, "set_pose", self._request_pose, 10)

    def run(self, is_stopped: Callable[[], bool]) -> None:
        gc.collect()
        gc.freeze()  # so that no later collection walks through all that the libraries have loaded
        rounds = 0
        with self._requests:
            while not is_stopped():
                self._look_around()
                rounds += 1
                if rounds % UPKEEPS_A_REPORT == 0:  # so not at once, when every topic would seem silent
                    self._report()
                self._serve_sensors(until=time.monotonic_ns() + UPKEEP)

    def _serve_sensors(self, until: int) -> None:
        """Waking costs more than a step, so sleep on the one stream that is expected to complete the next step.

        While such a stream flows, this returns just after a step, when upkeep is least in the way of the next.
        """
        inbox, connection, pending = self._inbox, self._connection, self._requests.pending
        aligner, sensors, in_step = connection.pipeline.aligner, connection.sensor_inlets(), connection.inlets_in_step()
        clock = [self._sim_clock.inlet] if self._sim_clock and self._sim_clock.inlet else []
        busy, patience = connection.busy_inlets() + clock, round(self._settings.max_wait * SECOND)
        while (left := until - time.monotonic_ns()) > 0:
            expected = in_step.get(aligner.waiting_for or aligner.completer)
            aligner.completer = None
            inbox.wait(expected or sensors, patience if expected else left)
            if pending:
                self._requests.do_pending()
            inbox.deliver(busy if expected else inbox.inlets)
        inbox.deliver(inbox.inlets)

    def _connect(self) -> Connection:
        return Connection(self, self._inbox, self._outlets, self._sim_clock, self._robot, self._settings, self._topics)

    def _look_around(self) -> None:
        if self._connection.pipeline.steps:
            self._first_step = min(self._first_step, time.monotonic())
        if time.monotonic() - self._first_step < DISCOVERY:
            self._follow_driver()
        else:
            self._topics.stop_listening()
        self._connection.follow_types()
        self._connection.pipeline.aligner.timeline.system_step = 0 if self._sim_clock else self._inbox.clock.system_step
        self._outlets.choose()
        if self._sim_clock:
            self._sim_clock.listen(self._connection.has_sensors())

    def _follow_driver(self) -> None:
        """Connect afresh if another driver, or more of this one, has appeared. The pose stays."""
        pipeline = self._connection.pipeline
        if pipeline.steps and not self._connection.has_sensors():
            return  # the driver is only restarting
        if self._robot.resolve(self._settings, self._topics) != pipeline.settings:
            self._connection.close()
            self._connection = self._connect()
            last = pipeline.last
            if pose := pipeline.pending_pose or (last and (last.position, last.orientation)):
                self._connection.pipeline.set_pose(*pose)

    def _report(self) -> None:
        pipeline, clock = self._connection.pipeline, self._sim_clock
        notices, figures = self._connection.notices() + self._requests.notices(), stream_figures(pipeline)
        if clock and not clock.time and pipeline.aligner.channels and clock.inlet:
            notices.append(Notice("clock", Level.WARN, "use_sim_time is set, but nothing comes on /clock"))
        load, figures["load"] = self._load.measure(pipeline.steps, self._inbox.dropped)
        if figures["load"]["step rate (Hz)"] and (estimate := pipeline.last):
            figures["state"] = state_figures(estimate) | self._robot.values(estimate)
            faults = [notice for notice in notices if notice.level]
            summary = f"see {', '.join(dict.fromkeys(notice.subject for notice in faults))}" if faults else "estimating"
            notices.append(Notice("state", Level.WARN if faults else Level.OK, summary))
        self._diagnostics.publish(clock.time if clock else time.time_ns(), [*notices, load], figures)

    def _request_reset(self, _: Empty.Request, response: Empty.Response) -> Empty.Response:
        with suppress(InputError):  # the node is ending
            self._requests.between_steps(lambda: self._connection.pipeline.reset())
        return response

    def _request_pose(self, message: PoseWithCovarianceStamped) -> None:
        try:
            self._requests.between_steps(lambda: self._set_pose(message))
        except InputError as error:
            self.get_logger().error(f"set_pose is ignored: {error}")

    def _request_change(self, changes: Mapping[str, Any]) -> None:
        self._requests.between_steps(lambda: self._change(changes))

    def _set_pose(self, message: PoseWithCovarianceStamped) -> None:
        pipeline, p, q = self._connection.pipeline, message.pose.pose.position, message.pose.pose.orientation
        frame = prefixed(self._connection.prefix, pipeline.settings.odom_frame)
        if message.header.frame_id not in ("", frame, pipeline.settings.odom_frame):
            raise InputError(f"its frame is '{message.header.frame_id}', not '{frame}'")
        pipeline.set_pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))

    def _change(self, changes: Mapping[str, Any]) -> None:
        self._connection.change(changes)
        self._settings = with_changes(self._settings, changes)
