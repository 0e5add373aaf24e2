"""The gyro-propagated Enhanced-GP-UKF: gyros drive the angles, and the model with its GP is the measurement."""

import numpy as np

from gpukf_ros.estimation.acquisition import Acquisition
from gpukf_ros.estimation.adaptation import adapt
from gpukf_ros.estimation.belief import YAW, Belief
from gpukf_ros.estimation.chain import LAG
from gpukf_ros.estimation.dynamics import Dynamics
from gpukf_ros.estimation.gyro_check import SIGN
from gpukf_ros.estimation.gyro_model import GyroModel
from gpukf_ros.estimation.history import History
from gpukf_ros.estimation.model_error import ModelError, noise_covariance, restart, scale_errors
from gpukf_ros.estimation.parameters import EstimatorParameters
from gpukf_ros.estimation.process import Process, propagate
from gpukf_ros.estimation.rest import RestUpdate
from gpukf_ros.estimation.self_check import SelfCheck
from gpukf_ros.estimation.sensors import FAULT, RIM, Sensors, Window
from gpukf_ros.estimation.settings import EstimatorSettings
from gpukf_ros.estimation.shape_search import Found
from gpukf_ros.estimation.start_shape import weigh_usual_start
from gpukf_ros.estimation.state import declare_states
from gpukf_ros.estimation.translation import couple_translation
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import bind
from proprio_ros.estimation.kalman import NIS_ONLY, NO_GATE, marginalise


class EnhancedFilter(Belief):
    """`dynamics` are those for commanded and for measured rim speeds."""

    def __init__(
        self, settings: EstimatorSettings, dynamics: tuple[Dynamics, Dynamics], parameters: EstimatorParameters
    ) -> None:
        n, self._parameters, self._either, self.dynamics = settings.links, parameters, dynamics, dynamics[0]
        states = declare_states(settings, self.dynamics, parameters)
        super().__init__(self.dynamics.adaptation.mean_table(), states, settings, parameters.unknown)
        joints, start = states["joints"], states["start"]
        self.covariance[joints, start] = self.covariance[start, joints] = self.covariance[joints, joints]
        self.gyro_bias, self._adapted = self.state[states["bias"]], self.state[states["adapted"]]
        self.walk_variances, self.is_afloat = states.walk_variances(), settings.drive == "thrusters"
        self._shift, self._moments = np.zeros(states.size), np.zeros((2, n + 2))
        self._period = 1 / settings.update_rate
        self._blind_time = 0.0  # s until the rim speeds are known again
        self._is_driven = False
        self._most_free = self.joint_limit - parameters.unknown.stop_give
        self.free_bend = dynamics[0].free_bend.clip(0, self._most_free)  # rad; a search may show more

        self.sensors = Sensors(self.chain, parameters.sensors, trusts_speeds=dynamics[0] is not dynamics[1])
        kept = max(parameters.search.history_time, parameters.self_check.history_time)
        self.history = History(self._moments, round(kept / self._period))
        self.acquisition = Acquisition(self, self.history, parameters.search)
        self.self_check = SelfCheck(
            self.history, dynamics[0].adaptation.mean_table(), self.joint_limit, parameters.self_check
        )
        self.rest = RestUpdate(self, self._moments, self.is_afloat, parameters.rest)
        self._bind_kernels()
        restart(self.error, 1.0)
        self._scale_errors(self.dynamics.calibrated, 1.0, 0.0, 0.0, self._period)
        self.settle()

    def predict(self, elapsed: float, dt: float) -> None:
        """Advance by one gyro sample, to `elapsed` seconds into the window."""
        self._propagate(elapsed, dt)
        if elapsed - dt < self._period / 2 <= elapsed and (self._is_driven or self.is_afloat):
            self._couple_translation(self.dynamics.adaptation.terms)

    def correct(self, window: Window) -> None:
        """Compare a window's gyro readings with what the model expects of them."""
        self.dynamics = self._either[window.is_measured]
        self.dynamics.adaptation.face(self._pose.item(YAW) - self.map_to_odom.item(YAW))
        knows_rims, published_pose = self._knows_rims(window), self.map_pose()
        self._begin(window, is_driven=knows_rims and not window.at_rest)
        if window.at_rest:
            self.rest.correct(window, knows_rims, self.dynamics)
            self._process.push_speed = self.rest.push_speed
        elif knows_rims and self._passes_self_check(window):
            if found := self.acquisition.step(window.duration, self._typical_nis.item(), self.dynamics):
                self._start_tracking(found, window)
            if self.acquisition.is_found:
                self._correct_in_motion(window)
        self.ease_from(published_pose)
        self._moments.fill(0.0)
        self.settle()

    def _correct_in_motion(self, window: Window) -> None:
        model, dynamics = self._model, self.dynamics
        model.linearise(dynamics, window)  # y = h(x, u) + GP mean
        self._set_noise(dynamics.calibration.rate_covariance, dynamics.far_variance, model.unexplained)  # R
        if model.telling > 0:
            nis = model.update(1.0, NIS_ONLY) / model.telling
            seen = nis, model.unexplained, window.rim_age, window.duration
            model.update(self._scale_errors(dynamics.calibrated, *seen), NO_GATE)  # with R grown by the residuals
        if dynamics.velocity_gp:
            self._velocity[:] = dynamics.velocity_gp.mean(model.velocity_inputs)  # x' = f(x, u) + GP mean
        self.observability = model.observability

    def settle(self) -> None:
        """Bring the chain and the published joints in line with a corrected state."""
        adapt(self.dynamics.adaptation.terms, self._adapted, self.chain)
        self.bound_joints()
        self._weigh_usual_start(self.acquisition.is_found)

    def fuse(self, pose: Array, covariance: Array, gate: float) -> float:
        """Take in an outside fix of the pose. Returns the NIS."""
        nis, at = self.measure(("pose",), pose, covariance, gate), self.states["pose"]
        if nis < gate:
            self.settle()
            self.offset[at] = self._shift[at]
        return nis

    def place(self, pose: Array, covariance: Array) -> None:
        super().place(pose, covariance)
        marginalise(self.covariance, self.states.first("north"), 1)  # to be found again in the new frame
        self.settle()

    def _knows_rims(self, window: Window) -> bool:
        self._blind_time -= window.duration
        if window.rim_age > self._parameters.sensors.command_timeout - window.duration / 2:
            self._blind_time = self._parameters.model_error.settling_lags * self.chain[LAG].max() + window.duration
        return self._blind_time <= 0

    def _begin(self, window: Window, is_driven: bool) -> None:
        self._commands[:] = window.commands
        self.history.add(window, is_driven)
        if is_driven != self._is_driven:
            self._process.driven, self._is_driven, self.observability = float(is_driven), is_driven, 0.0
            self._process.push_speed = 0.0
            self.expected_rates.fill(0.0)
        if is_driven:
            self.rest.note_motion()

    def _passes_self_check(self, window: Window) -> bool:
        """While the wiring is in doubt the model is not used, and the covariance grows as for any motion."""
        check, was_passed = self.self_check, not self.self_check.suspects
        is_usual = self._typical_nis.item() < self._parameters.model_error.usual_nis
        check.step(window.duration, self, is_usual and self.acquisition.is_found and bool(self.dynamics.rate_gp))
        if not check.suspects:
            return True
        if was_passed:
            self.forget_shape()
            self.lose_track(self._parameters.self_check.history_time)
            if (link := check.lone_reversed_gyro()) is not None:  # the model can stand in for one gyro
                self.sensors.table[FAULT, link] = SIGN
                check.start_again()
        self.lose_track(window.duration)
        return False

    def _start_tracking(self, found: Found, window: Window) -> None:
        """The search's residual is the first measure of the model."""
        calibrated = self.dynamics.calibrated
        restart(self.error, nis := found.residual**2 / calibrated.rate_variance)
        self._scale_errors(calibrated, nis, 0.0, 0.0, window.duration)
        self.acquisition.adopt(found)
        np.maximum(self.free_bend, found.free_bend.clip(0, self._most_free), out=self.free_bend)
        self.settle()
        start = (self.state + self._shift)[self.states["start"]]
        if self.acquisition.finds == 1 and (np.abs(start) > self.free_bend).any():
            self.rest.allow_for_first_creep()

    def _bind_kernels(self) -> None:
        parameters, dynamics, table, n = self._parameters, self.dynamics, self.sensors.table, self.joint_count + 1
        at, state, offset, covariance, R = self.at, self.state, self.offset, self.covariance, np.zeros((n, n))
        errors = np.zeros(1, ModelError.dtype)
        self._process, self.error = process, error = Process.zeros(), errors[0]
        process.parameters, process.unknown = parameters.process.record(), parameters.unknown.record()
        process.coasting_times, process.slip_arm = dynamics.coasting_times, parameters.model_error.slip_arm
        error.parameters, error.outside_time = parameters.model_error.record(), parameters.adaptation.outside_time
        self._velocity, self._typical_nis = process.velocity, errors["typical"]  # a record's fields are slow to reach

        gaussian = state, offset, self._shift, covariance, self.withheld
        motion = self.motion, self.motion_variance, self._moments
        self._propagate = bind(
            propagate, (at, process, self.walk_variances, self.chain, *gaussian, *motion, table), 0.0, 0.0
        )
        moved = at, state, offset, covariance, self.motion, table[RIM], self._period
        self._couple_translation = bind(couple_translation, moved, dynamics.adaptation.terms)
        self._model = GyroModel(self, self._moments, R, self.free_bend, dynamics)
        self._set_noise = bind(noise_covariance, (R,), R, dynamics.far_variance, 0.0)
        followed = at, error, process, state, self._shift, covariance, R
        self._scale_errors = bind(scale_errors, followed, dynamics.calibrated, 0.0, 0.0, 0.0, 0.0)
        usual = at, parameters.start.record(), state[self.states["start"]].copy(), self.unknown_shape_std
        self._weigh_usual_start = bind(
            weigh_usual_start, (*usual, state, covariance, self._shift, self.spread, offset), False
        )
