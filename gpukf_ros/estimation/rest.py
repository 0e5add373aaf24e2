"""The update while no wheel turns. Dry friction then holds the robot, unless something moves it.

A robot that stands has not turned, whatever its gyros added up to, and they read their bias: z = b + noise.
A robot that is pushed is followed by its gyros, and how far it slid is unknown.
"""

import math
from collections import deque
from typing import Any

import numpy as np

from gpukf_ros.estimation.belief import YAW, Belief, X, Y
from gpukf_ros.estimation.dynamics import Dynamics
from gpukf_ros.estimation.process import add_link_noise, couple_to_link
from gpukf_ros.estimation.sensors import Window
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel
from proprio_ros.estimation.kalman import NO_GATE, update
from proprio_ros.estimation.parameters import Parameters, from_setting, tuned
from proprio_ros.estimation.vectors import low_pass_share

LEAST_TREND_WINDOWS, TREND_WINDOWS = 4, 100


class RestParameters(Parameters):
    gate: float = tuned(4.0, "", "A gyro that is this many σ from its bias, in a window or low-passed, is turning.")
    low_pass_time: float = tuned(1.0, "s", "Slow turns show only in a mean over this long.")
    settling_time: float = tuned(0.3, "s", "After any motion, the robot is left this long to stop.")
    least_gyro_std: float = tuned(2e-4, "rad/s", "Of a window's mean: a filtered gyro seems quieter than it is.")
    least_creep: float = tuned(1e-4, "rad/s", "Training sees too few rests to promise less.")
    strained_creep: float = tuned(3e-3, "rad/s", "Springs go on turning a joint that was pushed, or left on its stop.")
    floating_creep: float = tuned(
        0.01, "rad/s", "Water holds nothing still: springs and momentum go on turning a link."
    )
    followed_creep: float = tuned(1 / 3, "", "Of the strained creep. A faster one is better followed than taken out.")
    creep_time: float = tuned(8.0, "s", "Creep dies away with this time constant.")
    steady_time: float = tuned(1.5, "s", "No hand turns a link evenly for this long: the reading is a new bias.")
    uneven_push: float = tuned(0.1, "", "Of a turn's rate: a hand varies it by more from one window to the next.")
    learning_time: float = tuned(1.0, "s", "Biases that have held this long count as learned.")
    gyro_bias_std: float = from_setting()
    slide_arm: float = tuned(0.25, "m", "A push that turns the links by 1 rad moves the robot about this far.")
    slide_speed: float = tuned(0.02, "m/s", "And one that hardly turns them may still slide it this fast.")


@kernel
def _undo_turns(at: Any, state: Array, covariance: Array, turns: Array, variances: Array, duration: float) -> None:
    """Run the process model backwards over `duration`, in which the gyros added up to `turns` with those variances."""
    n = len(turns)
    for k in range(n):
        if not math.isnan(turns[k]):
            scale, unbiased = 1.0 + state[at.gain + k], turns[k] - state[at.bias + k] * duration
            add_link_noise(covariance, at, n, k, -variances[k])
            couple_to_link(covariance, at, n, k, at.bias + k, scale * duration)
            couple_to_link(covariance, at, n, k, at.gain + k, -unbiased)
            state[at.pose + YAW] -= scale * unbiased / n
            if k > 0:
                state[at.joints + k - 1] -= scale * unbiased
            if k < n - 1:
                state[at.joints + k] += scale * unbiased


@kernel
def _measure_biases(at: Any, state: Array, covariance: Array, gyros: Array, variances: Array) -> None:
    work = np.empty((1, len(state) + 2))
    for k in range(len(gyros)):  # NaN passes no gate
        update(covariance, state, work, (gyros[k],), ((at.bias + k, ((1.0,),)),), ((variances[k],),), NO_GATE, None)


def _is_steady(readings: list[Array], variance: Array | float) -> bool:
    return not readings or not (np.var(readings, axis=0) > variance).any()


class RestUpdate:
    """`moments` are the process model's."""

    def __init__(self, belief: Belief, moments: Array, is_afloat: bool, parameters: RestParameters) -> None:
        self._belief, self._moments, self._is_afloat, self._parameters = belief, moments, is_afloat, parameters
        self._bias = belief.state[belief.states["bias"]]
        self._bias_variance = belief.covariance.diagonal()[belief.states["bias"]]
        self._is_resting = True
        self._learned_time = 0.0  # s of standing that the biases rest on
        self._settling = 0.0  # s left to wait
        self._least_creep = parameters.floating_creep if is_afloat else parameters.least_creep
        self._creep, self._windows = self._least_creep * is_afloat, 0  # rad/s that may creep; windows that shared it
        self.slid = 0.0  # m that the present push may have moved the robot
        self.push_speed = 0.0  # m/s at which it may have done so in the last window
        self._low_passed = np.zeros(len(self._bias))  # rad/s: the gyros less their biases
        self._unexplained: list[Array] = []  # the last windows' gyros, if they were all refused
        self._first_rest: deque[tuple[float, Array]] = deque(maxlen=TREND_WINDOWS)  # its last times and gyros
        self._first_rest_time, self._has_driven, self._was_unsettled = 0.0, False, False
        self._is_pushed = False

    def note_motion(self) -> None:
        """End the rest."""
        if not self._has_driven and self._was_unsettled and self._learned_time <= self._parameters.learning_time:
            self.allow_for_first_creep()
        self._is_resting, self._is_pushed, self.slid, self._has_driven = False, False, 0.0, True

    def correct(self, window: Window, is_commanded: bool, dynamics: Dynamics) -> None:
        """Use a window in which the wheels stood or, if it is not `is_commanded`, nothing told of them."""
        parameters, duration, self.push_speed = self._parameters, window.duration, 0.0
        if not self._is_resting:
            self._begin(dynamics)
        elif not self._has_driven:
            self._first_rest_time += duration
            self._first_rest.append((self._first_rest_time, window.gyros.copy()))
        self._creep *= math.exp(-duration / parameters.creep_time)
        self._settling -= duration
        if self._settling > 0 and not self._is_pushed:
            return
        variance = window.gyro_variance + parameters.least_gyro_std**2
        excess = np.nan_to_num(window.gyros - self._bias)
        if not self._is_turning(excess, variance, duration):
            self._unexplained.clear()
        elif not (is_commanded and self._finds_new_bias(window, variance)):
            self._follow_push(excess, duration)
        if self._settling <= 0:
            self._learn_biases(window, variance)

    def _begin(self, dynamics: Dynamics) -> None:
        parameters = self._parameters
        is_strained = (np.abs(self._belief.shape()) > dynamics.free_bend).any()
        self._creep = max(dynamics.creep_std, self._least_creep, parameters.strained_creep * is_strained)
        self._is_resting, self._settling, self.slid, self._windows = True, parameters.settling_time, 0.0, 0
        self._low_passed.fill(0.0)
        self._unexplained.clear()

    def _may_creep(self) -> bool:
        return self._creep > self._parameters.followed_creep * self._parameters.strained_creep

    def _is_turning(self, excess: Array, variance: Array, duration: float) -> bool:
        share, limit = low_pass_share(duration, self._parameters.low_pass_time), self._parameters.gate**2
        known = self._bias_variance + (0.0 if self._may_creep() and not self._is_afloat else self._creep**2)
        if (excess**2 > limit * (known + variance)).any():
            self._low_passed.fill(0.0)
            return True
        self._low_passed += share * (excess - self._low_passed)
        return bool((self._low_passed**2 > limit * (known + variance * share / (2 - share))).any())

    def _learn_biases(self, window: Window, variance: Array) -> None:
        belief, duration = self._belief, window.duration
        self.slid, self._is_pushed, self._learned_time = 0.0, False, self._learned_time + duration
        if not self._may_creep():
            self._stand(window.gyros * duration, window.gyro_variance * duration**2, duration)
        # The creep is the same in each window, so k of them together are worth 1 / (creep² + variance / k).
        shared, self._windows = self._creep**2 * self._windows, self._windows + 1
        variance = (variance + shared + self._creep**2) * (variance + shared) / variance
        _measure_biases(belief.at, belief.state, belief.covariance, window.gyros, variance)

    def _follow_push(self, excess: Array, duration: float) -> None:
        parameters, rate = self._parameters, math.sqrt(excess @ excess / len(excess))
        self._settling, self._is_pushed = parameters.settling_time + duration, True
        is_brisk = rate > parameters.gate * parameters.strained_creep
        if is_brisk and not _is_steady(self._unexplained[-2:], (parameters.uneven_push * rate) ** 2):
            self._creep, self._windows = max(self._least_creep, parameters.strained_creep), 0
        self.push_speed = parameters.slide_arm * rate + parameters.slide_speed * is_brisk
        slid = self.slid + self.push_speed * duration
        self._belief.widen(0.0, math.sqrt(slid**2 - self.slid**2))
        self.slid = slid

    def _finds_new_bias(self, window: Window, variance: Array) -> bool:
        """A reading that stays the same, where no creep explains it and the links do not turn as one, is a bias."""
        belief, parameters, readings = self._belief, self._parameters, self._unexplained
        readings.append(window.gyros.copy())
        is_learned = self._learned_time > parameters.learning_time
        if is_learned:
            count = max(2, round(parameters.steady_time / window.duration))
        else:  # any reading that may be a bias is a better guess than an earlier one, which had more creep in it
            count = 2 if (np.abs(window.gyros) > parameters.gate * parameters.gyro_bias_std).any() else 1
        del readings[:-count]
        if len(readings) < count or not _is_steady(readings, parameters.gate * variance):
            return False
        mean, at, duration = np.mean(readings, axis=0), belief.states["bias"], (count - 1) * window.duration
        excess = np.nan_to_num(mean - self._bias)
        is_rigid = parameters.gate * excess.std() < abs(excess.mean())  # as on a cart that turns
        if is_learned and (is_rigid or self._may_creep()):
            return False
        self._stand(mean * duration, np.zeros(len(mean)), duration)
        belief.covariance[at, at] += np.diag(excess**2)
        self._settling, self._learned_time, self._was_unsettled = 0.0, 0.0, self._learned_time > 0
        self._low_passed.fill(0.0)
        return True

    def allow_for_first_creep(self) -> None:
        """A robot that was just put down, or started on its stops, crept in the first rest: into the biases."""
        parameters, at = self._parameters, self._belief.states["bias"]
        creep = parameters.strained_creep * math.exp(-self._first_rest_time / (2 * parameters.creep_time))
        if len(self._first_rest) > LEAST_TREND_WINDOWS:
            times, gyros = zip(*self._first_rest, strict=True)
            slopes = np.polyfit(times, np.nan_to_num(gyros), 1)[0]  # the creep's dying away shows its size
            creep = max(creep, np.abs(slopes).max() * parameters.creep_time)
        self._belief.covariance[at, at] += creep**2 * np.eye(len(self._bias))

    def _stand(self, turns: Array, variances: Array, duration: float) -> None:
        belief = self._belief
        _undo_turns(belief.at, belief.state, belief.covariance, turns, variances, duration)
        if not self._is_afloat:
            pose = belief.state[belief.states["pose"]]
            moved = complex(*self._moments[0, :2]) * np.exp(1j * pose[YAW])
            pose[X], pose[Y] = pose[X] - moved.real, pose[Y] - moved.imag
            self._moments[0, :2] = 0.0
