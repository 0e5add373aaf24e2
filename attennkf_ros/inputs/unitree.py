"""Unitree's state messages: every sensor in one message, with no header."""

from collections.abc import Iterable
from functools import cached_property
from math import hypot
from operator import itemgetter
from typing import Any

from attennkf_ros.estimation.estimator import Sample
from attennkf_ros.inputs.imu import given_orientation, is_plausible_imu, scaled
from attennkf_ros.inputs.message_types import register_type
from attennkf_ros.inputs.standard import MAX_ANGLES, given_torques
from attennkf_ros.inputs.state_fields import StateFields
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.channel import Channel, Role
from proprio_ros.inputs.feed import Feed, Reading, SensorFeed
from proprio_ros.messages.cdr import Decoder, Layout, Numbers, Reader
from proprio_ros.messages.types import SECOND
from proprio_ros.problems import InputError

GO1_LOW_STATE = "ros2_unitree_legged_msgs/msg/LowState"
GO1_HIGH_STATE = "ros2_unitree_legged_msgs/msg/HighState"
GO2_LOW_STATE = "unitree_go/msg/LowState"
MOTION = slice(22, 46)  # of a state's values: 12 joint velocities, then 12 torques
ANGLES = slice(6, 18)
FORCES = slice(18, 22)
TORQUES = slice(34, 46)
ORIENTATION = slice(46, 50)  # x, y, z, w
WHEELS = (
    "it has four more motors than the legs' twelve, as a Go2-W or B2-W has, and wheels break the assumption that a "
    "foot stays put; if these are no wheels, set joint_indices"
)


class TickClock:
    """Stamps from a 32-bit tick that wraps and counts milliseconds or microseconds, set on the receive clock."""

    MS, US = 10**6, 10**3  # ns
    DOUBT = 5  # messages after a leap of the tick, before it is believed

    def __init__(self) -> None:
        self._tick: int | None = None
        self._unit = self.MS
        self._ticks = self._origin = self._first_received = self._doubt = 0

    def stamp(self, tick: int, received: int) -> int:
        if self._tick is None:
            self._tick, self._origin, self._first_received = tick, received, received
        step = (tick - self._tick + 2**31) % 2**32 - 2**31
        self._tick, self._ticks = tick, self._ticks + step
        if (elapsed := received - self._first_received) < SECOND and elapsed >= 0 and self._ticks >= 0:
            # The two units are a factor of 1,000 apart, so delivery jitter cannot confuse them.
            self._unit = self.MS if self._ticks * self.MS < 30 * max(elapsed, self.MS) else self.US
        lag = received - self._origin - self._ticks * self._unit
        if abs(step) * self._unit > SECOND:
            self._doubt = self.DOUBT
        elif self._doubt:
            self._doubt -= 1
            if not self._doubt and abs(lag) > SECOND:  # the robot restarted, or a bag looped
                self._origin += lag
        elif step > 0:
            # Follow the robot's crystal towards the quickest delivery, by at most 0.1% of the step.
            self._origin += max(-step * self._unit // 1000, min(lag, step * self._unit // 10_000))
        return self._origin + self._ticks * self._unit


class UnitreeSensors:
    def __init__(self, settings: QuadrupedSettings, aligner: Aligner, msgtype: str) -> None:
        register_type(msgtype)
        self._settings, self._clock, self._has_forces = settings, TickClock(), False
        self.state = aligner.add(Channel("robot state", Role.LEAD, _is_plausible, polled=True))
        self._feed = _StateFeed(
            settings.state_topic, msgtype, self._plan, aligner, use_stamps=settings.stamps == "auto"
        )
        self._feed.refuses_wheels = not settings.joint_indices
        self.feeds: list[Feed] = [self._feed]

    def why_asleep(self) -> str:
        """Why there has been no state yet, or "" if there has."""
        if self._feed.is_awake or self._feed.refused or self._settings.driver == "go2":
            return ""
        command = "high_cmd" if self._settings.driver == "high_state" else "low_cmd"
        return (
            f"{self._settings.state_topic} has {'held only zeros' if self._feed.count else 'sent nothing'}: a Go1 "
            f"reports its state only in reply to commands, so publish on `{command}`"
        )

    def sample(self, time: float) -> Sample:
        """The readings of the step being made."""
        values: Any = self.state.value
        return Sample(
            time,
            values[:3],
            values[3:6],
            values[ANGLES],
            values[FORCES] if self._has_forces else None,
            given_orientation(values[ORIENTATION]),
            given_torques(values[TORQUES]),
        )

    def missing_joints(self) -> str:
        return ""

    def _plan(self, layout: Layout) -> Reading:
        settings, fields = self._settings, StateFields(layout)
        fields.check()
        motors = settings.joint_indices or range(12)
        paths = [*_elements(fields.gyro, range(3)), *_elements(fields.accel, range(3))]
        paths += [*fields.motor_fields("q", motors), *_elements(fields.forces, settings.force_indices or range(4))]
        paths += [*fields.motor_fields("dq", motors), *fields.motor_fields("tauest", motors)]
        paths += _elements(fields.quaternion, (1, 2, 3, 0))  # Unitree puts w first
        self._has_forces = bool(settings.force_topic and fields.forces)
        signs = settings.joint_signs or [1.0] * 12
        scales = [settings.gyro_scale] * 3 + [settings.accel_scale] * 3 + signs + [1.0] * 4 + signs * 2 + [1.0] * 4
        values = scaled(_reader_with_zeros(layout, paths), scales)
        if not fields.tick:
            return Reading(self.state, values)
        tick, stamp = layout.reader([fields.tick]), self._clock.stamp
        return Reading(self.state, values, lambda raw, received: stamp(tick(raw)[0], received))


class _StateFeed(SensorFeed):
    """Passes over the zeros that a driver sends until the robot first answers."""

    is_awake = False
    refuses_wheels = True

    def receive(self, received: int, raw: bytes) -> None:
        if self.is_awake or self._wakes(raw):
            super().receive(received, raw)

    def _wakes(self, raw: bytes) -> bool:
        try:
            fields, angles = self._first_look.plan_for(raw)
            if fields.has_wheels(raw) and self.refuses_wheels:
                raise InputError(WHEELS)
        except InputError as error:
            self._refuse(error)
        else:
            self.is_awake = any(angles(raw))
        self.count += not self.is_awake
        return self.is_awake

    @cached_property
    def _first_look(self) -> Decoder:
        def plan(layout: Layout) -> tuple[StateFields, Reader]:
            (fields := StateFields(layout)).check()
            return fields, layout.reader(fields.motor_fields("q", range(12)))

        return Decoder(self.msgtype, plan)


def _elements(array: str, indices: Iterable[int]) -> list[str]:
    return [array and f"{array}[{index}]" for index in indices]


def _reader_with_zeros(layout: Layout, paths: list[str]) -> Reader:
    """A reader that gives 0 for each empty path: a field that this layout does not have."""
    present = [path for path in paths if path]
    read = layout.reader(present)
    if present == paths:
        return read
    arrange = itemgetter(*(present.index(path) if path else -1 for path in paths))
    return lambda raw: arrange((*read(raw), 0.0))


def _is_plausible(values: Numbers) -> bool:
    return is_plausible_imu(values) and 0 < hypot(*values[ANGLES]) < MAX_ANGLES and hypot(*values[MOTION]) < 1e6
