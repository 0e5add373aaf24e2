"""The gyro-propagated Enhanced-GP-UKF: gyros drive the angles, and the model with its GP is the measurement."""

import math

import numpy as np

from gpukf_ros.estimation import ukf
from gpukf_ros.estimation.adaptation import PULL_MEMORY, Adaptation
from gpukf_ros.estimation.belief import POSE, UNKNOWN_SHAPE_STD, YAW, Belief
from gpukf_ros.estimation.chain import LAG, chain_table, motions
from gpukf_ros.estimation.gp import GaussianProcess
from gpukf_ros.estimation.model import Calibration, Model
from gpukf_ros.estimation.propagation import (
    BIAS_WALK,
    BRIDGE_WALK,
    COMMAND_TIMEOUT,
    DRIVEN,
    POSITION_WALK,
    SLIP_X,
    SLIP_Y,
    TERMS,
    Layout,
    propagate,
)
from gpukf_ros.estimation.rest import RestUpdate
from gpukf_ros.estimation.sensors import Sensors, Window
from gpukf_ros.estimation.settings import EstimatorSettings
from proprio_ros.estimation.estimate import Array

USUAL_START_STD = math.radians(1.0)
NUDGE = 1e-3  # rad: the step in the first joint that gives Λ
MISFIT_MEMORY, MAX_MISFIT = 2.0, 100.0  # s; and the most that one window counts
FAR_JOINT_STD = math.radians(0.5)  # how far a fitted chain leads the joints astray where it had no data
TAILS = 4.0  # degrees of freedom of a Student's t

# What stands in for a calibration with no model file: the errors that are left once the chain has adapted.
NOMINAL_RATE_STD, NOMINAL_MEMORY, NOMINAL_POSITION_WALK = 0.015, 1.0, 5e-6  # rad/s, s, m²/s
NOMINAL_JOINT_STD, NOMINAL_SLIP_STD = math.radians(1.0), 5e-4  # rad, m/s


def gp_inputs(joints: Array, rim: Array, commands: Array) -> Array:
    """The GPs' inputs, one a row: the shape, the rim speeds, and how far each wheel is behind its command."""
    count, n = len(joints), joints.shape[1] + 1
    inputs = np.empty((count, 3 * n - 1))
    inputs[:, : n - 1], inputs[:, n - 1 : 2 * n - 1], inputs[:, 2 * n - 1 :] = joints, rim, commands - rim
    return inputs


def window_acceleration(integral: Array, moment: Array, duration: float) -> Array:
    """The slope of the line that best fits a window's motion, from its integral and its first moment in time."""
    return (moment - integral * (duration / 2)) * (12 / duration**3)


def _nominal_calibration(settings: EstimatorSettings) -> Calibration:
    n = settings.links
    return Calibration(
        gyro_gain=np.zeros(n),
        gyro_gain_std=np.full(n, settings.gyro_scale_std),
        rate_covariance=NOMINAL_RATE_STD**2 * np.eye(n),
        rate_memory=np.array([NOMINAL_MEMORY * settings.update_rate]),
        joint_covariance=NOMINAL_JOINT_STD**2 * np.eye(n - 1),
        pull_std=np.zeros(1),
        slip_std=np.array([NOMINAL_SLIP_STD]),
        position_walk=np.array([NOMINAL_POSITION_WALK]),
    )


class EnhancedFilter(Belief):
    """See `propagation` for the state. `gps`, if there are any, correct the link rates and the velocity."""

    def __init__(self, settings: EstimatorSettings, model: Model | None, gps: list[GaussianProcess]) -> None:
        n = settings.links
        self._calibration = model.calibration if model else _nominal_calibration(settings)
        self._adaptation = Adaptation(
            chain_table(model.identified if model else settings), self._calibration.pull_std.item()
        )
        self._at = at = Layout(n, self._adaptation.count)
        super().__init__(
            self._adaptation.tables(np.zeros(self._adaptation.count))[0], at.size, math.radians(settings.joint_limit)
        )
        self._gps, self._settings = gps, settings
        self._usual_start = np.radians(settings.each("joint_start"))
        self._usual_start_noise = USUAL_START_STD**2 * np.eye(n - 1)
        self._far_joint_covariance = FAR_JOINT_STD**2 * np.eye(n - 1)
        self._moments = np.zeros((2, n + 2))
        self._terms = np.zeros(TERMS)
        self._terms[BIAS_WALK], self._terms[COMMAND_TIMEOUT] = settings.gyro_bias_walk**2, settings.command_timeout
        self._blind_time = 0.0  # s until the rim speeds are known again
        self.misfit = 1.0  # recent model error over what training leads one to expect, in variance
        self.novelty = 0.0  # recent share of the rate GP's variance that its training data leave

        # The model depends only on the states that come first, so few sigma points differ in them. One more gives Λ.
        leading = at.adapted.stop
        self._distinct = np.r_[0, 1 : leading + 1, at.size + 1 : at.size + leading + 1, 0]
        self._expand = np.zeros(2 * at.size + 1, int)
        self._expand[self._distinct[:-1]] = np.arange(2 * leading + 1)

        spread = np.zeros(at.size)
        spread[at.adapted], spread[at.bias] = 1.0, settings.gyro_bias_std
        spread[at.gain], spread[[SLIP_X, SLIP_Y]] = self._calibration.gyro_gain_std, self._calibration.slip_std
        self.covariance[:] = np.diag(spread**2)
        self.state[at.gain] = self._calibration.gyro_gain
        self.state[at.joints] = self.state[at.start] = self._usual_start
        for rows in (at.joints, at.start):
            for columns in (at.joints, at.start):
                self.covariance[rows, columns] = UNKNOWN_SHAPE_STD**2 * np.eye(n - 1)
        self._rest = RestUpdate(self, at, self._adaptation)
        self._set_walks(0.0)
        self.weigh_usual_start()

    @property
    def gyro_bias(self) -> Array:
        """rad/s."""
        return self.state[self._at.bias]

    def predict(self, sensors: Sensors, dt: float) -> None:
        """Advance by one gyro sample."""
        propagate(
            self.chain,
            sensors.table,
            self._terms,
            self.state,
            self.offset,
            self.covariance,
            self.motion,
            self.motion_variance,
            self._moments,
            sensors.elapsed,
            dt,
        )

    def correct(self, window: Window) -> None:
        """Compare a window's gyro readings with what the model expects of them."""
        published_pose = self.state[POSE] + self.offset[POSE]
        self._adaptation.face(self.state.item(YAW) - self.map_to_odom.item(2))
        for pull in (self._at.adapted.start, self._at.adapted.start + 1):
            self.covariance[pull, pull] += window.duration / PULL_MEMORY
        self._blind_time -= window.duration
        if window.command_age > self._settings.command_timeout - window.duration / 2:
            self._blind_time = 3 * self.chain[LAG].max() + window.duration
        if window.at_rest or self._blind_time > 0:
            self._terms[DRIVEN] = self.observability = 0.0
            if window.at_rest:
                self._rest.correct(window)
        else:
            self._correct_in_motion(window)
            self._rest.note_motion()
        self._moments.fill(0.0)
        self.chain[:] = self._adaptation.tables(self.state[self._at.adapted])[0]
        self.bound_joints()
        self.weigh_usual_start()
        self.offset[POSE] = published_pose - self.state[POSE]

    def _correct_in_motion(self, window: Window) -> None:
        at, n = self._at, self._settings.links
        points = ukf.sigma_points(self.state, self.covariance)
        distinct = points[self._distinct]
        distinct[-1, 0] += NUDGE

        # The window's mean shape lies behind the present one, by the first moment of the joint rates.
        integral, moment = self._moments
        joints = distinct[:, at.joints] - (moment[3:] - moment[2:-1]) / window.duration
        chains = self._adaptation.tables(distinct[:, at.adapted])
        rim = window.rim - (chains[:, LAG] / self.chain[LAG] - 1.0) * (window.commands - window.rim)
        rates = motions(chains, joints, rim, window_acceleration(integral, moment, window.duration)[None])[:, 2:]
        noise, velocity_variance = self._calibration.rate_covariance.copy(), 0.0
        if self._gps:
            rate_gp, velocity_gp = self._gps
            inputs = gp_inputs(joints, rim, window.commands)
            residuals, unexplained = rate_gp.predict(inputs)
            rates += residuals
            noise.ravel()[:: n + 1] += unexplained * rate_gp.signal_variance
            self.novelty += (unexplained - self.novelty) * window.duration / MISFIT_MEMORY
            self._terms[:DRIVEN], unexplained = velocity_gp.predict(inputs[:1])
            velocity_variance = unexplained * velocity_gp.signal_variance.item(0)
        self.observability = math.dist(rates[-1].tolist(), rates[0].tolist()) / NUDGE

        # The gains stay at their mean, or the model's own errors of scale would be blamed on them.
        predicted = (rates / (1.0 + self.state[at.gain]))[self._expand] + points[:, at.bias]
        distance, _ = ukf.update(self.state, self.covariance, points, predicted, window.gyros, noise, ukf.DRY_RUN)
        self.misfit += (min(distance / n, MAX_MISFIT) - self.misfit) * window.duration / MISFIT_MEMORY
        noise *= self._calibration.rate_memory.item() * max(1.0, self.misfit, distance / n)
        ukf.update(self.state, self.covariance, points, predicted, window.gyros, noise)
        self._terms[DRIVEN] = 1.0
        self._set_walks(velocity_variance)

    def _set_walks(self, velocity_variance: float) -> None:
        """How fast the errors grow of what the model alone predicts."""
        calibration, rate = self._calibration, self._settings.update_rate
        memory, misfit = calibration.rate_memory.item() / rate, max(1.0, self.misfit)
        self._terms[POSITION_WALK] = misfit * (calibration.position_walk.item() + velocity_variance * memory)
        self._terms[BRIDGE_WALK] = misfit * calibration.rate_covariance.item(0) * memory

    def weigh_usual_start(self) -> None:
        """Publish the mixture of two hypotheses: the robot started in its usual shape, or in any.

        The filter runs on the second. The first follows from it, by measuring the start shape that it carries along.
        """
        at, confidence = self._at, self._settings.joint_start_confidence
        state, covariance = self.state.copy(), self.covariance.copy()
        points = ukf.sigma_points(state, covariance)
        distance, log_determinant = ukf.update(
            state, covariance, points, points[:, at.start].copy(), self._usual_start, self._usual_start_noise
        )
        # Savage and Dickey: the Bayes factor is the posterior density at the usual shape over the prior density there.
        # The posterior is given heavy tails, since a filter that has only just found the shape is too sure of it.
        surprise = (TAILS + self.joint_count) * math.log1p(distance / TAILS)
        factor = math.exp(-(surprise + log_determinant) / 2) * UNKNOWN_SHAPE_STD**self.joint_count
        weight = 1.0 if confidence == 1 else confidence * factor / (confidence * factor + 1 - confidence)
        shift = (state - self.state)[at.joints]
        self.offset[at.joints] = weight * shift
        gain = (covariance - self.covariance)[at.joints, at.joints]
        # The model's lasting errors never average out. Far from the training data they are larger.
        lasting = self._calibration.joint_covariance + self.novelty**2 * self._far_joint_covariance
        self.joint_spread[:] = weight * (gain + (1 - weight) * shift[:, None] * shift) + lasting
