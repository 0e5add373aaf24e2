"""The quadruped estimator: a compiled filter, with networks for contact and compensation beside it."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import numpy as np

from attennkf_ros.estimation import health
from attennkf_ros.estimation import step as kernel
from attennkf_ros.estimation.base_frame import BaseFrame
from attennkf_ros.estimation.compensator import COMPENSATED_METHODS, Compensator, choose_model
from attennkf_ros.estimation.floor import FloorOrigin
from attennkf_ros.estimation.latency import DelayLine
from attennkf_ros.estimation.learned_contact import LearnedContact
from attennkf_ros.estimation.legs import ROBOTS, Geometry
from attennkf_ros.estimation.localisation.feedback import MapFeedback
from attennkf_ros.estimation.localisation.localiser import LocaliserParameters
from attennkf_ros.estimation.memory import Memory
from attennkf_ros.estimation.methods import METHODS, Stages
from attennkf_ros.estimation.output import EXTRAS
from attennkf_ros.estimation.sample import Sample
from attennkf_ros.estimation.settings import EstimatorSettings
from attennkf_ros.estimation.stages.clock import Readings
from attennkf_ros.estimation.start import configure, forget, move_origin, start_filter
from proprio_ros.estimation.estimate import Estimate, Publish, Values
from proprio_ros.estimation.fixes import SpatialFix
from proprio_ros.estimation.jit import bind
from proprio_ros.estimation.rotations import rotation_matrix, yaw_of
from proprio_ros.problems import InputError, Level, Notice

__all__ = ["TUNABLE", "Estimator", "Sample"]

# The settings that `configure` may change.
TUNABLE = frozenset(
    {name for name in EstimatorSettings.model_fields if name.endswith("_noise")}
    | {"slip_speed", "settling_time", "contact_threshold", "stride_scale", "stride_angle"}
)
_NO_JOINTS, _NO_FORCES = (math.nan,) * 12, (math.nan,) * 4
_ORIGIN = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)
_write_sample = struct.Struct(f"{Readings.dtype.itemsize // 8}d").pack_into


class Estimator:
    """Estimates the state of base_link from an IMU, joint angles and, where there are any, foot forces.

    Everything is compiled and loaded here, so that no step has to.
    """

    _last: Estimate | None
    _last_joint_time: float  # of the angles that the contact network saw last
    _diverged_at: float
    _map: MapFeedback
    _floor: FloorOrigin | None
    _delay_line: DelayLine | None

    def __init__(
        self,
        settings: EstimatorSettings | None = None,
        geometry: Geometry | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        """`parameters` replace tuned numbers of `EstimatorParameters`, by name."""
        self.settings = settings = settings or EstimatorSettings()
        self.geometry = geometry = geometry or ROBOTS[settings.robot]
        model = choose_model(settings, geometry.name)
        method, self._memory = METHODS[settings.method], np.zeros(1, Memory.dtype)
        self.memory = m = cast(Memory, self._memory[0])
        configure(m, settings, parameters)
        self._parameters = parameters = parameters or {}
        of_fixes = {name.partition(".")[2]: value for name, value in parameters.items() if name.startswith("fixes.")}
        self._fix_parameters = LocaliserParameters(settings, of_fixes)
        self.model_file = model.path if model else None
        for stage in Stages.fields():
            setattr(m.stages, stage, stage in method.stages)
        m.stages.terrain &= settings.correct_height
        m.stages.compensator = model is not None
        m.body.legs, m.body.foot_radius = cast(Any, geometry.records()), geometry.foot_radius
        self._compensator = Compensator(model, m.signals.means, m.compensation.prediction) if model else None
        self._on_period: Callable[[], None] = self._compensator.step if self._compensator else lambda: None
        self.learned_contact = LearnedContact(geometry)

        # Views into the memory, taken once: looking up a field costs as much as half a step.
        fields = self._memory[0]
        self._sample = self._memory["readings"].view(np.float64).data
        self._estimate = self._memory["estimate"].view(np.uint8).data
        self._clock, self._kinematics = fields["clock"], fields["kinematics"]
        self._mean_gyro, self._mean_accel = m.signals.imu_means
        self._foot_centres = fields["kinematics"]["feet"]["centre"]
        self._contact_probabilities = fields["contacts"]["feet"]["learned"]
        self._step = bind(kernel.step, (self._memory,))
        self._base: BaseFrame | None = None
        BaseFrame(*_ORIGIN)  # compiles its kernel
        self.reset()
        self.mount_imu(geometry.imu_position, geometry.imu_orientation)

    def step(self, sample: Sample, publish: Publish | None = None) -> Estimate | None:
        """Advance to the sample's time. Returns None while starting, and for a sample that cannot be used.

        `publish` gets the estimate before the networks run: only the next step needs them, so they add no delay.
        """
        if self._delay_line:
            if (delayed := self._delay_line(sample)) is None:
                return None
            sample = delayed
        time, gyro, accel, joints, forces, attitude, torques = sample
        joints, forces = _NO_JOINTS if joints is None else joints, _NO_FORCES if forces is None else forces
        attitude, torques = _NO_FORCES if attitude is None else attitude, _NO_JOINTS if torques is None else torques
        try:
            _write_sample(self._sample, 0, time, *gyro, *accel, *joints, *forces, *attitude, *torques)
        except struct.error as error:
            sizes = "3 gyro rates, 3 accelerations, 12 joint angles, 4 forces, a quaternion and 12 torques"
            raise InputError(f"a sample needs {sizes}, or None for any of the last four") from error
        event = self._step()
        if event > kernel.CONTACT_DUE:
            self._start_if_due(event)
            return None
        self._last = trunk = Estimate(bytearray(self._estimate), EXTRAS)
        estimate = self._base.estimate(trunk) if self._base else trunk
        if self._floor and not self._follow_floor(self._floor, trunk):
            return None
        if publish:
            publish(estimate)
        if event == kernel.CONTACT_DUE:
            self._learn_contact()
        if event:
            self._on_period()
        if not self._map.since <= time < self._map.until:
            self._map.update(estimate)
        return estimate

    def step_many(self, samples: Iterable[Sample]) -> Estimate | None:
        """Take several samples, and return the last estimate that they give."""
        last = None
        for sample in samples:
            last = self.step(sample) or last
        return last

    def _start_if_due(self, event: int) -> None:
        if event == kernel.READY_TO_START:
            start_filter(self.memory)
        elif event == kernel.DIVERGED:
            time = self._clock["time"]
            self._restart()
            self._diverged_at = time

    def _learn_contact(self) -> None:
        joint_time = self._clock["time"] - self._kinematics["age"]
        if joint_time > self._last_joint_time:
            elapsed = min(joint_time - self._last_joint_time, 1.0)
            contact = self.learned_contact.step(self._mean_gyro, self._mean_accel, self._foot_centres, elapsed)
            self._contact_probabilities[:] = contact
        self._last_joint_time = joint_time

    def _follow_floor(self, floor: FloorOrigin, estimate: Estimate) -> bool:
        self._floor = None if floor.is_settled else floor
        return floor.admits(estimate)

    def add_fix(self, fix: SpatialFix) -> None:
        """Give an outside measurement of the pose. It shows in `map_to_odom` within a twentieth of a second."""
        self._map.localiser.add(fix)

    def configure(self, settings: EstimatorSettings) -> None:
        """Take new values of the `TUNABLE` settings, between two steps. The pose carries on."""
        for name in EstimatorSettings.model_fields.keys() - TUNABLE:
            if getattr(settings, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change while the estimator runs")
        self.settings = settings
        configure(self.memory, settings, self._parameters)
        self._map.configure(settings)

    def reset(self) -> None:
        """Forget everything and start again at the origin."""
        settings = self.settings
        self._forget_filter()
        self._map = MapFeedback(self.memory, settings, self._fix_parameters)
        self._delay_line = DelayLine(settings.imu_latency) if settings.imu_latency else None
        self._floor = FloorOrigin(self.memory.odom.position) if settings.odom_zero == "ground" else None
        if self._base:
            self._move_to(*_ORIGIN)

    def _forget_filter(self) -> None:
        forget(self.memory)
        self._last = None
        self._last_joint_time = self._diverged_at = -math.inf
        self.learned_contact.reset()
        if self._compensator:
            self._compensator.reset()

    def _restart(self) -> None:
        """Start again from gravity, where the track has got to."""
        last, offset, heading = self._last, self.memory.odom.position.copy(), self.memory.odom.heading
        self._forget_filter()
        if last:
            offset, heading = last.position, yaw_of(last.orientation)
        move_origin(self.memory, offset, heading)

    def set_pose(self, position: Values, orientation: Values) -> None:
        """Carry on from this position and heading of base_link. Roll and pitch stay those that gravity gives."""
        _checked_rotation(position, orientation, "pose")
        self._move_to(position, orientation)
        self._floor = None

    def _move_to(self, position: Values, orientation: Values) -> None:
        if self._base:
            tilt = self._last.orientation if self._last else np.array(_ORIGIN[1])
            position, orientation = self._base.trunk_pose(position, orientation, tilt)
        move_origin(self.memory, position, yaw_of(orientation))
        self._map.move_odom()
        self._last = None

    def mount_imu(self, position: Values, orientation: Values) -> None:
        """Say where the IMU is in base_link (quaternion x, y, z, w). At any time: the track stays continuous."""
        robot, rotation = self.memory.body, _checked_rotation(position, orientation, "IMU's mounting")
        if not (np.allclose(position, robot.imu_position) and np.allclose(rotation, robot.imu_rotation)):
            robot.imu_position[:], robot.imu_rotation[:] = position, rotation
            self._restart()

    def mount_base(self, position: Values, orientation: Values) -> None:
        """Report a frame that is fixed to the trunk at this pose, such as a static base_footprint, in its place."""
        base, known = BaseFrame(position, orientation), self._base or BaseFrame(*_ORIGIN)
        if not np.allclose([*base.position, *base.orientation], [*known.position, *known.orientation]):
            self._base = None if base.is_trunk else base
            if self._last is None:
                self._move_to(*_ORIGIN)

    def record_inputs(self) -> list[tuple[float, bool, np.ndarray]]:
        """For training, in place of a compensator: a list that gains (time, active, inputs) with each period."""
        m, periods = self.memory, []
        clock, compensation, means = self._clock, m.compensation, m.signals.means
        m.stages.compensator = True
        self._on_period = lambda: periods.append((clock["time"], bool(compensation.active), means.copy()))
        return periods

    def notices(self) -> list[Notice]:
        """What a user should know about the estimator's present state."""
        m, method = self.memory, self.settings.method
        contact = [health.contact_notice(m)] if m.started else []  # forces are not read before
        notices = [health.filter_notice(m), *contact, health.self_check_notice(m)]
        if 0 <= m.clock.time - self._diverged_at < health.RECENT:
            notices[0] = Notice("filter", Level.ERROR, "diverged, and started again from its last pose")
        if self._compensator:
            notices.append(health.compensator_notice(m))
            if self._compensator.is_stale:
                message = "trained with another release's filter; it still runs, but train it again for this one"
                notices.append(Notice("model", Level.WARN, message))
        elif method in COMPENSATED_METHODS:
            message = f"no {method} model is shipped for the robot '{self.geometry.name}', so the filter runs alone"
            notices.append(Notice("compensator", Level.WARN, f"{message}; `attennkf train` makes one"))
        elif self.settings.model:
            notices.append(Notice("compensator", Level.WARN, f"the method {method} does not use the model that is set"))
        return notices + self._map.localiser.notices()


def _checked_rotation(position: Values, orientation: Values, what: str) -> np.ndarray:
    if not (np.abs(position).max() < 1e9 and 1e-6 < np.linalg.norm(orientation) < 1e6):
        raise InputError(f"the {what} needs a finite position and a quaternion that is not zero")
    return rotation_matrix(orientation)


def compile_ahead() -> None:
    """Compile, or load, all that any method will run."""
    Estimator()
