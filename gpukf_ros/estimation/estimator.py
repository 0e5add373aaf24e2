"""The estimator that the node and replay run: samples in, estimates out."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpukf_ros.estimation.chain import motions
from gpukf_ros.estimation.compass import Compass
from gpukf_ros.estimation.dynamics import dynamics_of
from gpukf_ros.estimation.enhanced import EnhancedFilter
from gpukf_ros.estimation.gp import GaussianProcess, compile_means
from gpukf_ros.estimation.gyro_check import GyroCheck
from gpukf_ros.estimation.health import filter_notices, sensor_notices
from gpukf_ros.estimation.model import Model, load_model
from gpukf_ros.estimation.parameters import EstimatorParameters
from gpukf_ros.estimation.published import PublishedFilter
from gpukf_ros.estimation.sensors import COMMAND_AGE, COMMAND_HOLDS, FAULT, SPEED_AGE, Sensors
from gpukf_ros.estimation.settings import EstimatorSettings
from gpukf_ros.estimation.state import declare_states
from proprio_ros.estimation.estimate import Estimate, Publish, Values
from proprio_ros.estimation.fixes import PoseFix, PoseFixes
from proprio_ros.estimation.rotations import yaw_of
from proprio_ros.problems import InputError, Level, Notice

TUNABLE = ("gyro_bias_walk", "magnetometer_std")
MAX_STEP = 0.03  # s: longer steps are split
MAX_BRIDGE = 5.0  # s of a gap that are stepped through; after that the robot is taken to stand, uncertainly


class Sample(NamedTuple):
    """What is new at one instant. None, or NaN for a single gyro or wheel, means that nothing is."""

    time: float  # s
    gyros: Values | None  # rad/s: each link's yaw rate, from the tail on
    commands: Values | None  # rad/s, of each wheel; N for thrusters
    heading: float | None = None  # rad: of the magnetometer's link, anticlockwise from the field
    fix: PoseFix | None = None
    raw_gyros: Sequence[Values | None] = ()  # each gyro's x, y and z as sent; only `doctor` reads them
    wheel_speeds: Values | None = None  # rad/s, as measured


class Estimator:
    """Pose and joint angles of a chain. `model` stands in for the file that `settings.model` names.

    `parameters` replaces tuned numbers, by their names in `EstimatorParameters`.
    """

    def __init__(
        self,
        settings: EstimatorSettings | None = None,
        model: Model | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        settings = settings or EstimatorSettings()
        if model is None and settings.model:
            model = load_model(Path(settings.model).expanduser())
        if model:
            model.check_chain(settings, settings.model or "the model")
            settings = settings.model_copy(update={"update_rate": model.update_rate})
        if settings.method in ("paper", "gp") and not model:
            raise InputError(f"method {settings.method} needs a model file from `gpukf train`")
        if model and settings.method not in (*model.gps, "ukf"):
            raise InputError(f"{settings.model or 'the model'} was not trained for method {settings.method}")
        self._settings, self._model, self._parameters = settings, model, EstimatorParameters(settings, parameters)
        is_published = settings.method in ("paper", "gp")
        self._gps = [GaussianProcess(fit) for fit in model.gps[settings.method]] if model and is_published else []
        self._dynamics = dynamics_of(settings, model, self._parameters.untrained, self._parameters.adaptation)
        self._period = 1 / settings.update_rate

        # Run every kernel once, so that none compiles later.
        self.reset()
        zeros = np.zeros((1, settings.links))
        for time in np.arange(0.0, 2.5 * self._period, MAX_STEP / 2).tolist():
            self.step(Sample(time, zeros[0], zeros[0], heading=0.0))
        motions(self.filter.chain, zeros[:, 1:], zeros)
        self.reset()

    def reset(self) -> None:
        """Forget everything and start again at the origin."""
        settings, parameters = self._settings, self._parameters
        self._fixes: PoseFixes | None = None
        self._compass: Compass | None = None
        self.filter: EnhancedFilter | PublishedFilter
        if settings.method == "enhanced":
            self.filter = EnhancedFilter(settings, self._dynamics, parameters)
            self._sensors = self.filter.sensors
            self._fixes = PoseFixes(self.filter, self.filter.map_to_odom, parameters.fixes)
            self._compass = Compass(self.filter, settings.magnetometer_link - 1, parameters.compass)
        else:
            self.filter = PublishedFilter(settings, self._model, self._gps, parameters.published, parameters.unknown)
            self._sensors = Sensors(self.filter.chain, parameters.sensors)
        self._faults = self._sensors.table[FAULT]
        self._check = GyroCheck(self.filter.chain, self._faults, parameters.gyro_check)
        self._start = self._time = math.nan
        self._aiding_unused = False

    def configure(self, settings: EstimatorSettings) -> None:
        """Take the `TUNABLE` settings, and carry on."""
        self._settings = self._settings.model_copy(update={name: getattr(settings, name) for name in TUNABLE})
        self._parameters.compass.magnetometer_std = settings.magnetometer_std
        if isinstance(self.filter, EnhancedFilter):
            states = declare_states(self._settings, self._dynamics[0], self._parameters)
            self.filter.walk_variances[:] = states.walk_variances()

    def set_pose(self, position: Values, orientation: Values) -> None:
        """Carry on from this pose of base_link in the odom frame. Height, roll and pitch are not used."""
        pose = np.array([position[0], position[1], yaw_of(orientation)])
        if not np.isfinite(pose).all():
            raise InputError("the pose is not finite")
        if self._fixes:
            self._fixes.move_odom(pose)
            at = self.filter.states["pose"]
            self.filter.withheld[:] = self.filter.states.prior_covariance()[at, at]  # as at a start
        else:
            self.filter.place(pose - self.filter.offset[self.filter.states["pose"]], np.zeros((3, 3)))

    def step(self, sample: Sample, publish: Publish | None = None) -> Estimate | None:
        """Advance to the sample's time. Returns None for a sample that has no usable time."""
        time, gyros, commands, heading, fix, _, speeds = sample
        dt = time - self._time
        if 0.0 < dt <= MAX_STEP:
            self._advance(dt, gyros, commands, speeds)
        elif not math.isfinite(time) or dt < 0.0:
            return None
        elif dt > 0.0:
            self._bridge(dt, gyros, commands, speeds)
        else:  # the first sample, or more readings for the same instant
            self._sensors.take_in(0.0, gyros, commands, speeds)
            self._start = time if math.isnan(dt) else self._start
        self._time = time
        if heading is not None or fix is not None:
            self._aid(heading, fix)
        estimate = self.filter.describe(time)
        if publish:
            publish(estimate)
        if self._fixes and not self._sensors.elapsed:
            self._fixes.remember(estimate)
        return estimate

    def _advance(self, dt: float, gyros: Values | None, commands: Values | None, speeds: Values | None) -> None:
        sensors = self._sensors
        sensors.take_in(dt, gyros, commands, speeds)
        self.filter.predict(sensors.elapsed, dt)
        if sensors.elapsed + dt / 2 >= self._period:
            self._close_window()

    def _bridge(self, gap: float, gyros: Values | None, commands: Values | None, speeds: Values | None) -> None:
        """Cross a long step in short ones, in which the held readings time out and the model takes over."""
        if gap > self._settings.command_timeout:  # a command that changed may have been lost with all else
            self._sensors.table[COMMAND_HOLDS] = 0.0
        stepped = min(gap, MAX_BRIDGE)
        count = math.ceil(stepped / MAX_STEP)
        for _ in range(1, count):
            self._advance(stepped / count, None, None, None)
        if gap > stepped:
            self._sensors.table[[COMMAND_AGE, SPEED_AGE]] += gap - stepped
            self.filter.lose_track(gap - stepped)
        if gap > self._parameters.sensors.max_hold and isinstance(self.filter, EnhancedFilter):
            self.filter.history.clear()
        self._advance(stepped / count, gyros, commands, speeds)

    def _close_window(self) -> None:
        window = self._sensors.close_window()
        is_driven = not window.at_rest and window.rim_age < self._settings.command_timeout / 2
        if is_driven and self._check.finds_new_fault(window):
            self.filter.lose_track(MAX_BRIDGE)
        if any(self._faults.tolist()):
            window.gyros[self._faults > 0] = np.nan
        self.filter.correct(window)

    def _aid(self, heading: float | None, fix: PoseFix | None) -> None:
        self._aiding_unused = not self._fixes
        if self._compass and heading is not None:
            self._compass.correct(heading, self._time)
        if self._fixes and fix is not None:
            covariance = self.filter.odom_covariance()
            self._fixes.correct(fix, self._time, self.filter.odom_pose())
            self.filter.keep_odom_covariance(covariance)

    def notices(self) -> list[Notice]:
        """What a user should know about the estimator's present state."""
        method, parameters = self._settings.method, self._parameters
        notices = filter_notices(self.filter, method, bool(self._model) and method != "ukf", parameters)
        notices += sensor_notices(self._sensors.table, self._time - self._start, parameters)
        if self._fixes and self._compass:
            notices += self._fixes.notices() + self._compass.notices()
        if self._aiding_unused:
            notices.append(Notice("aiding", Level.WARN, "only method enhanced uses pose fixes and a magnetometer"))
        return notices


def compile_ahead() -> None:
    """Compile, or load, all that any method and any model will run."""
    for method in ("enhanced", "ukf"):
        Estimator(EstimatorSettings(method=method))
    compile_means()
