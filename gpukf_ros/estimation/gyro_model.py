"""The `enhanced` method's measurement: the links' mean rates over a window, as the gyros read them.

    z = h(α + shape error, u; adapted) + GP mean + rate error + bias error + noise

h and the GP read few of the states, so only those get sigma points, and `ukf.linearise` gives the Jacobian blocks.
A joint that is bent past `free_bend` meets a torque that nothing models. h holds it to its measured rate, which then
tells nothing, and the rest of z still tells the shape.
"""

import math
from typing import Any

import numpy as np

from gpukf_ros.estimation.adaptation import adapt
from gpukf_ros.estimation.belief import Belief
from gpukf_ros.estimation.chain import LAG, balance
from gpukf_ros.estimation.dynamics import Dynamics
from gpukf_ros.estimation.sensors import Window
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import bind, kernel
from proprio_ros.estimation.kalman import update
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.ukf import linearise, spread_points

UNINFORMATIVE = 1e4  # (rad/s)²: the variance of a reading that is to tell nothing


@routine
def window_acceleration(integral: Any, moment: Any, duration: Any) -> Any:
    """The slope of the line that best fits a window's motion, from its integral and its first moment in time."""
    return (moment - integral * (duration / 2)) * (12 / (duration * duration * duration))


def gp_inputs(joints: Array, rim: Array, commands: Array) -> Array:
    """The rate GP's inputs, one a row: the rim speeds, how far each wheel is behind its command, and the shape.

    The velocity GP has the link rates too, after those.
    """
    return np.hstack([rim, commands - rim, joints])


@kernel
def _sigma_points(at: Any, joints: int, state: Array, covariance: Array, points: Array) -> None:
    """Of the shape that the model sees, α + shape error, and then of the adapted parameters."""
    size = points.shape[1]
    mean, marginal = np.zeros(size), np.zeros((size, size))
    for a in range(size + joints):
        i, s = _source(at, joints, a)
        mean[i] += state[s]
        for b in range(size + joints):
            j, t = _source(at, joints, b)
            marginal[i, j] += covariance[s, t]
    spread_points(mean, marginal, points)


@routine
def _source(at: Any, joints: int, index: int) -> tuple[int, int]:
    """For each state that the model reads, in turn: the column of a sigma point that it adds to, and its own index."""
    if index < joints:
        return index, at.joints + index
    column = index - joints
    return column, at.shape_error + column if column < joints else at.adapted + column - joints


@kernel
def _predict(
    at: Any,
    state: Array,
    offset: Array,
    covariance: Array,
    moments: Array,
    points: Array,
    held: Array,
    predicted: Array,
    inputs: Array,
    velocity_inputs: Array,
    free_bend: Array,
    terms: Array,
    mean_rim: Array,
    commands: Array,
    duration: float,
    is_measured: bool,
) -> None:
    """Fill `points`, the joint rates that are `held`, h for each point, and the GPs' inputs as `gp_inputs` has them."""
    n = len(commands)
    _sigma_points(at, n - 1, state, covariance, points)
    chain, work = np.empty(terms.shape[1:]), np.empty((4, n + 2))
    acceleration, behind, lag, motion = work[0], work[1], work[2], work[3]
    for a in range(n + 2):
        acceleration[a] = window_acceleration(moments[0, a], moments[1, a], duration)
    for j in range(n - 1):
        behind[j] = (moments[1, 3 + j] - moments[1, 2 + j]) / duration  # the present shape less the window's mean
        is_free = abs(state[at.joints + j] + offset[at.joints + j] - behind[j]) < free_bend[j]
        held[n + j] = math.nan if is_free else (moments[0, 3 + j] - moments[0, 2 + j]) / duration
    for p in range(len(points)):
        adapt(terms, points[p, n - 1 :], chain)
        for k in range(n):
            lag[k] = chain[LAG, k] if p == 0 else lag[k]
            longer = 0.0 if is_measured else chain[LAG, k] / lag[k] - 1  # leaves a wheel further behind its command
            inputs[p, k] = mean_rim[k] - longer * (commands[k] - mean_rim[k])
            inputs[p, n + k] = commands[k] - inputs[p, k]
        for j in range(n - 1):
            inputs[p, 2 * n + j] = points[p, j] - behind[j]
        balance(chain, inputs[p, 2 * n :], inputs[p, :n], acceleration, held, motion)
        for k in range(n):
            predicted[p, k] = motion[2 + k]
    for i in range(velocity_inputs.shape[1]):  # a model file of version 1 leaves out the rates
        velocity_inputs[0, i] = inputs[0, i] if i < 3 * n - 1 else moments[0, 2 + i - (3 * n - 1)] / duration


@kernel
def _linearise(
    at: Any,
    state: Array,
    points: Array,
    held: Array,
    predicted: Array,
    residual: Array,
    H: Array,
    leftover: Array,
    expected: Array,
    means: Array,
    gyros: Array,
) -> tuple[int, float]:
    """Add the GP's `means` to h. Returns how many values tell anything, and Λ."""
    n, telling, slope = len(gyros), len(gyros), 0.0
    for p in range(len(predicted)):
        for k in range(n):
            predicted[p, k] += means[p, k]
    linearise(points, predicted, expected, H, leftover)
    for k in range(n):
        rate = (gyros[k] - state[at.bias + k]) * (1.0 + state[at.gain + k])
        residual[k] = rate - expected[k] - state[at.rate_error + k]
        slope += H[k, 0] * H[k, 0]
        if math.isnan(rate):
            residual[k], leftover[k, k], telling = 0.0, leftover[k, k] + UNINFORMATIVE, telling - 1
    for j in range(n - 1):
        if not math.isnan(held[n + j]):
            for a, b in ((j, j), (j, j + 1), (j + 1, j), (j + 1, j + 1)):
                leftover[a, b] += UNINFORMATIVE if a == b else -UNINFORMATIVE
            telling -= 1
    return telling, math.sqrt(slope)


@kernel
def _update(
    at: Any,
    state: Array,
    covariance: Array,
    residual: Array,
    H: Array,
    leftover: Array,
    R: Array,
    inflation: float,
    gate: float,
) -> float:
    n, size = len(residual), len(state)
    noise, identity, correction = np.empty((n, n)), np.zeros((n, n + 1))[:, :n], np.zeros(size)
    for i in range(n):
        identity[i, i] = 1.0
        for j in range(n):
            noise[i, j] = leftover[i, j] + inflation * R[i, j]
    blocks = (
        (at.joints, H[:, : n - 1]),
        (at.shape_error, H[:, : n - 1]),
        (at.adapted, H[:, n - 1 :]),
        (at.bias, identity),
        (at.rate_error, identity),
    )
    nis = update(covariance, correction, np.empty((n, size + n + 1)), residual, blocks, noise, gate, None)
    for s in range(size):
        state[s] += correction[s]
    return nis


class GyroModel:
    """The attributes describe the last window that was linearised. `moments` are the process model's."""

    def __init__(self, belief: Belief, moments: Array, R: Array, free_bend: Array, dynamics: Dynamics) -> None:
        at, state, covariance, n = belief.at, belief.state, belief.covariance, len(R)
        size, terms = n - 1 + dynamics.adaptation.count, dynamics.adaptation.terms
        points, held = np.zeros((2 * size + 1, size)), np.full(2 * n - 1, np.nan)
        predicted, self._no_gp, self.inputs = (np.zeros((len(points), width)) for width in (n, n, 3 * n - 1))
        self.residual, self.H, leftover, row = np.zeros(n), np.zeros((n, size)), np.zeros((n, n)), np.zeros(n)
        self.velocity_inputs = np.zeros((1, dynamics.velocity_gp.fit.inputs.shape[1] if dynamics.velocity_gp else 0))
        linear, sampled = (self.residual, self.H, leftover), (points, held, predicted)
        fixed = at, state, belief.offset, covariance, moments, *sampled, self.inputs, self.velocity_inputs, free_bend
        self._predict = bind(_predict, fixed, terms, row, row, 0.0, False)
        self._linearise = bind(_linearise, (at, state, *sampled, *linear, belief.expected_rates), predicted, row)
        # Takes a factor on R and a gate. Returns the NIS; from the gate on, nothing changes.
        self.update = bind(_update, (at, state, covariance, *linear, R), 0.0, 0.0)
        self.unexplained = 0.0  # share of the GP's variance that its training data leave
        self.telling = n  # values of z that tell anything
        self.observability = 0.0  # Λ = ‖∂h/∂α₁‖

    def linearise(self, dynamics: Dynamics, window: Window) -> None:
        """Find the residual and its Jacobian."""
        drive = window.rim, window.commands, window.duration, window.is_measured
        self._predict(dynamics.adaptation.terms, *drive)
        means, self.unexplained = dynamics.rate_gp.predict(self.inputs) if dynamics.rate_gp else (self._no_gp, 0.0)
        self.telling, self.observability = self._linearise(means, window.gyros)
