"""Sensors on standard topics: an Imu, and JointStates for the joints and the feet."""

from collections.abc import Callable, Sequence
from math import hypot
from typing import Any

from attennkf_ros.inputs import names
from attennkf_ros.inputs.imu import is_plausible_imu, scaled
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.channel import Channel, Role
from proprio_ros.inputs.feed import Feed, Reading, SensorFeed
from proprio_ros.messages.cdr import Layout, Numbers, xyz
from proprio_ros.messages.types import IMU, JOINT_STATE
from proprio_ros.problems import InputError

MAX_ANGLES = 12.0  # rad, the norm of all twelve; a folded Go1 has 6
MAX_FORCES = 1e6  # in any unit
STALE = 0.05  # s; a leg that has been quiet for longer is not held at its last angles


class StandardSensors:
    def __init__(
        self, settings: QuadrupedSettings, aligner: Aligner, joint_names: Sequence[str], on_frame: Callable[[str], None]
    ) -> None:
        self._settings, self._aligner, self._joint_names, self._on_frame = settings, aligner, joint_names, on_frame
        self._imu = aligner.add(Channel("imu", Role.LEAD, is_plausible_imu))
        self._force = Channel("foot force", Role.FOLLOW, lambda forces: hypot(*forces) < MAX_FORCES)
        self._parts: dict[tuple[int, ...], Channel] = {}  # a channel for each set of joints that one message holds
        self._whole: Channel | None = None  # the usual case: that of all twelve
        self._angles, self._times = [0.0] * 12, [-float("inf")] * 12
        self._other_names: list[str] = []

        def feed(topic: str, msgtype: str, plan: Callable[[Layout], Reading | None], required: bool = True) -> Feed:
            return SensorFeed(topic, msgtype, plan, aligner, required=required, use_stamps=settings.stamps == "auto")

        self.feeds = [feed(settings.imu_topic, IMU, self._plan_imu)]
        for topic in (settings.joint_topic, *settings.more_joint_topics):
            self.feeds.append(feed(topic, JOINT_STATE, self._plan_joints))
        if settings.force_topic:
            self.feeds.append(feed(settings.force_topic, JOINT_STATE, self._plan_forces, required=False))

    def read(self, time: float) -> tuple[Any, Numbers | None, Numbers | None]:
        """Gyro and accelerometer as six values, the joint angles and the foot forces of the step being made."""
        return self._imu.value, self._whole.value if self._whole else self._merge_parts(time), self._force.value

    def missing_joints(self) -> str:
        """Why not all twelve joints are known, or "" if they are."""
        known = {slot for slots in self._parts for slot in slots}
        if len(known) == 12:
            return ""
        missing = [name for slot, name in enumerate(self._joint_names or names.JOINT_NAMES) if slot not in known]
        seen = f", only {', '.join(self._other_names[:16])}" if self._other_names else ""
        return (
            f"{self._settings.joint_topic} has no {', '.join(missing[:3])}{' …' if missing[3:] else ''}{seen}; "
            "set joint_names, joint_indices or more_joint_topics, or run `attennkf doctor`"
        )

    def _merge_parts(self, time: float) -> Numbers | None:
        is_new = False
        for slots, channel in self._parts.items():
            if channel.value is not None:
                is_new = True
                for slot, angle in zip(slots, channel.value, strict=True):
                    self._angles[slot], self._times[slot] = angle, time
        return tuple(self._angles) if is_new and time - min(self._times) < STALE else None

    def _plan_imu(self, layout: Layout) -> Reading:
        self._on_frame(layout.texts["header.frame_id"])
        read = layout.reader([*xyz("angular_velocity"), *xyz("linear_acceleration")])
        return Reading(self._imu, scaled(read, [self._settings.gyro_scale] * 3 + [self._settings.accel_scale] * 3))

    def _plan_joints(self, layout: Layout) -> Reading | None:
        found = _locate(layout, "position", self._settings.joint_indices, self._joint_names, names.joint_slot)
        if not found:
            self._other_names = layout.names("name")
            return None
        slots = tuple(found)
        if slots not in self._parts:
            name = "joints" if len(slots) == 12 else f"joints from {names.JOINT_NAMES[slots[0]]}"
            channel = Channel(name, Role.FOLLOW, lambda angles: hypot(*angles) < MAX_ANGLES)
            self._parts[slots] = self._aligner.add(channel)
            self._whole = channel if len(slots) == 12 and len(self._parts) == 1 else None
        signs = [self._settings.joint_signs[slot] for slot in slots] if self._settings.joint_signs else []
        return Reading(self._parts[slots], scaled(layout.reader([f"position[{i}]" for i in found.values()]), signs))

    def _plan_forces(self, layout: Layout) -> Reading:
        settings = self._settings
        found = _locate(layout, settings.force_array, settings.force_indices, settings.foot_names, names.foot_slot)
        if len(found) < 4:
            raise InputError(
                f"it must name four feet, such as {names.FOOT_NAMES[0]}, with values in `{settings.force_array}`, but "
                f"names {', '.join(layout.names('name')[:16]) or 'nothing'}; set foot_names or force_indices"
            )
        if self._force not in self._aligner.channels:
            self._aligner.add(self._force)
        return Reading(self._force, layout.reader([f"{settings.force_array}[{index}]" for index in found.values()]))


def _locate(
    layout: Layout, array: str, indices: Sequence[int], given: Sequence[str], recognise: Callable[[str], int | None]
) -> dict[int, int]:
    """For each slot that a JointState fills, the index in `array`."""
    if indices:
        return dict(enumerate(indices))
    if layout.lengths[array] not in (0, layout.lengths["name"]):
        raise InputError(
            f"it has {layout.lengths['name']} names for {layout.lengths[array]} values of `{array}`, so they cannot "
            "be matched; `attennkf doctor` can work out the layout"
        )
    return names.match(layout.names("name"), given, recognise) if layout.lengths[array] else {}
