"""Sensors on standard topics: an Imu, and JointStates for the joints and the feet."""

from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest
from math import hypot, inf, nan
from typing import Any

from attennkf_ros.estimation.estimator import Sample
from attennkf_ros.inputs import names
from attennkf_ros.inputs.forces import force_paths
from attennkf_ros.inputs.imu import given_orientation, is_plausible_imu, scaled
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.channel import Channel, Role
from proprio_ros.inputs.feed import Feed, Reading, SensorFeed
from proprio_ros.messages.cdr import Layout, Numbers, xyz
from proprio_ros.messages.types import IMU, JOINT_STATE

MAX_ANGLES = 12.0  # rad, the norm of all twelve; a folded Go1 has 6
LEAST_JOINT_MOTION = 0.003  # rad a sample, as a norm; more than an encoder's flicker at rest
JOINT_LEAP = 0.25  # rad, as a norm, by which no leg moves and comes back within a few samples
MAX_TORQUES = 1e4  # N m, the norm of all twelve; the largest quadrupeds have 400 at a joint
MAX_FORCES = 1e6  # in any unit
STALE = 0.05  # s; a leg that has been quiet for longer is not held at its last angles
NOT_GIVEN = -1.0  # as the first element of a covariance (REP 145)


def given_torques(torques: Numbers) -> Numbers | None:
    """The joints' torques, unless the driver has none, and sends nothing, zeros or NaN."""
    return torques if 0 < hypot(*torques) < MAX_TORQUES else None


class StandardSensors:
    def __init__(
        self, settings: QuadrupedSettings, aligner: Aligner, joint_names: Sequence[str], on_frame: Callable[[str], None]
    ) -> None:
        self._settings, self._aligner, self._joint_names, self._on_frame = settings, aligner, joint_names, on_frame
        self._imu = aligner.add(Channel("imu", Role.LEAD, is_plausible_imu))
        self._force = Channel("foot force", Role.FOLLOW, lambda forces: hypot(*forces) < MAX_FORCES)
        self._parts: dict[tuple[int, ...], Channel] = {}  # a channel for each set of joints that one message holds
        self._whole: Channel | None = None  # the usual case: that of all twelve
        self._merged, self._times = [0.0] * 12 + [nan] * 12, [-inf] * 12  # angles, then torques
        self._other_names: list[str] = []

        def feed(topic: str, msgtype: str, plan: Callable[[Layout], Reading | None], required: bool = True) -> Feed:
            return SensorFeed(topic, msgtype, plan, aligner, required=required, use_stamps=settings.stamps == "auto")

        self.feeds = [feed(settings.imu_topic, IMU, self._plan_imu)]
        for topic in (settings.joint_topic, *settings.more_joint_topics):
            self.feeds.append(feed(topic, JOINT_STATE, self._plan_joints))
        if settings.force_topic:
            self.feeds.append(feed(settings.force_topic, settings.found.force_type, self._plan_forces, required=False))

    def sample(self, time: float) -> Sample:
        """The readings of the step being made."""
        imu: Any = self._imu.value
        joints = self._whole.value if self._whole else self._merge_parts(time)
        angles, torques = (joints[:12], given_torques(joints[12:])) if joints else (None, None)
        orientation = None if imu[10] == NOT_GIVEN else given_orientation(imu[6:10])
        return Sample(time, imu[:3], imu[3:6], angles, self._force.value, orientation, torques)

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
                for slot, angle, torque in zip_longest(slots, channel.value[: len(slots)], channel.value[len(slots) :]):
                    self._merged[slot], self._times[slot] = angle, time
                    self._merged[12 + slot] = nan if torque is None else torque
        return tuple(self._merged) if is_new and time - min(self._times) < STALE else None

    def _plan_imu(self, layout: Layout) -> Reading:
        self._on_frame(layout.texts["header.frame_id"])
        paths = [*xyz("angular_velocity"), *xyz("linear_acceleration")]
        paths += [*xyz("orientation", "xyzw"), "orientation_covariance[0]"]
        scales = [self._settings.gyro_scale] * 3 + [self._settings.accel_scale] * 3 + [1.0] * 5
        return Reading(self._imu, scaled(layout.reader(paths), scales))

    def _plan_joints(self, layout: Layout) -> Reading | None:
        settings, recognise = self._settings, names.joint_recogniser(layout.names("name"), self._joint_names)
        found = names.locate(layout, "position", settings.joint_indices, settings.joint_names, recognise)
        if not found:
            self._other_names = layout.names("name")
            return None
        slots, angles = tuple(found), slice(len(found))
        if slots not in self._parts:
            name = "joints" if len(slots) == 12 else f"joints from {names.JOINT_NAMES[slots[0]]}"
            channel = Channel(
                name,
                Role.FOLLOW,
                lambda values: hypot(*values[angles]) < MAX_ANGLES,
                least_change=inf if settings.driver == "champ" else LEAST_JOINT_MOTION,  # planned angles stop dead
                leap=JOINT_LEAP,
                measured=len(slots),
            )
            self._parts[slots] = self._aligner.add(channel)
            self._whole = channel if len(slots) == 12 and len(self._parts) == 1 else None
        signs = [settings.joint_signs[slot] for slot in slots] if settings.joint_signs else []
        arrays = ["position", "effort"] if self._has_torques(layout, found.values()) else ["position"]
        read = layout.reader([f"{array}[{index}]" for array in arrays for index in found.values()])
        return Reading(self._parts[slots], scaled(read, signs * len(arrays)))

    def _has_torques(self, layout: Layout, indices: Collection[int]) -> bool:
        """Whether `effort` has a value for each name, and holds no foot forces where the joints are."""
        settings = self._settings
        shares_array = settings.force_topic == settings.joint_topic and settings.force_array == "effort"
        holds_forces = shares_array and any(index in indices for index in settings.force_indices)
        return layout.lengths["effort"] == layout.lengths["name"] == layout.lengths["position"] and not holds_forces

    def _plan_forces(self, layout: Layout) -> Reading | None:
        description = self._settings.found.description
        if not (paths := force_paths(layout, self._settings, description.foot_names if description else ())):
            return None
        if self._force not in self._aligner.channels:
            self._aligner.add(self._force)
        return Reading(self._force, layout.reader(paths))
