"""How wrong the model is, as its own residuals show.

A gait repeats the model's errors with every cycle, so they do not average out. Three states hold the parts that would
otherwise be taken for a shape, a gyro bias or a velocity. Each is a Gauss-Markov process whose variance follows the
residuals, so a model is trusted as far as it has lately proved itself, and good gyros outvote a wrong one.
"""

import math
from typing import Any

from gpukf_ros.estimation.adaptation import OUTSIDE
from gpukf_ros.estimation.belief import YAW
from gpukf_ros.estimation.process import Process
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.records import Record
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import low_pass_share


class ModelErrorParameters(Parameters):
    recent_time: float = tuned(2.0, "s", "Of the low-pass of the NIS, by which R grows.")
    nis_offset: float = tuned(0.15, "", "Added before the logarithm, so that chance alone gives a typical NIS of 1.")
    recovery_time: float = tuned(10.0, "s", "A model that was wrong earns its trust back over a cycle or two.")
    ripple: float = tuned(2.5, "", "The NIS dips by this factor within a cycle, while the errors stay what they were.")
    first_recovery: float = tuned(0.2, "", "At first it is this share of the time so far, since the chain adapts.")
    largest_residual: float = tuned(0.3, "rad/s", "The most that one window counts: as fast as a link turns.")
    shape_per_rate: float = tuned(1.0, "s", "The least error in shape that goes with a residual of 1 rad/s.")
    largest_shape: float = tuned(math.radians(25.0), "rad", "A model that errs more says nothing of the shape.")
    shape_per_excess: float = tuned(10.0, "s", "Likewise for a residual beyond the usual, which is all systematic.")
    shape_time: float = tuned(100.0, "s", "How long it lasts: about as long as a gait and a posture do.")
    rate_share: float = tuned(0.1, "", "The part of a residual that is its mean over many cycles.")
    rate_time: float = tuned(600.0, "s", "How long that lasts; part of it is the same in every gait.")
    slip_arm: float = tuned(0.07, "m", "An unknown force that turns the links at 1 rad/s moves them at this × 1/s.")
    slip_time: float = tuned(100.0, "s", "How long the error of the velocity lasts.")
    usual_nis: float = tuned(2.0, "", "Peaks of the low-passed NIS up to this are chance, and no sign of a force.")
    blame_sigmas: float = tuned(3.5, "", "A shape error of this many σ is the gyros' doing, if the model fits well.")
    blame_nis: float = tuned(6.0, "", "It fits well while the typical NIS is under this.")
    blame_angle: float = tuned(math.radians(2.0), "rad", "Less is not worth doubting the gyros for.")
    blame_time: float = tuned(15.0, "s", "A bias that jumped has taken about this long to show.")
    stale_commands: float = tuned(0.03, "s", "The mean age at which held commands are as uncertain as the model.")
    settling_lags: float = tuned(3.0, "", "After silent commands, the rim speeds are known again in this many lags.")


class Calibrated(Record):
    """A `Calibration`, as the scalars that the errors scale from."""

    rate_variance: float  # (rad/s)²
    joint_variance: float  # rad²
    slip_variance: float  # (m/s)²
    position_walk: float  # m²/s
    memory: float  # windows whose errors count as one
    far_speed_variance: float  # (m/s)², where the velocity's GP has no data


class ModelError(Record):
    """Each NIS here is for one value, so 1 is as in training."""

    parameters: ModelErrorParameters
    outside_time: float  # s
    age: float  # s since the shape was found
    recent: float  # the NIS, low-passed
    typical: float  # the same by a geometric mean, in which a brief knock counts little
    # Their peaks, which fall only slowly:
    recent_peak: float
    typical_peak: float
    novelty: float  # the share of the GP's variance that its training data leave, low-passed
    # The variances that the three states have been given:
    shape_variance: float
    rate_variance: float
    slip_variance: float


def restart(error: ModelError, nis: float) -> None:
    """Take `nis` for the first measure of the model."""
    error.age, error.recent, error.typical, error.recent_peak, error.typical_peak = 0.0, nis, nis, nis, nis


@routine
def _hold_peak(peak: float, value: float, error: ModelError, duration: float) -> float:
    parameters = error.parameters
    share = low_pass_share(duration, min(parameters.recovery_time, parameters.first_recovery * error.age))
    return max(peak + share * min(parameters.ripple * value - peak, 0.0), value, 1.0)


@routine
def _renew(state: Array, covariance: Array, first: int, count: int, keep: float, given: float, wanted: float) -> None:
    """x ← φ x + w, from the variance `given` to that `wanted`. A part that has gone takes its share of x along."""
    phi = keep * min(1.0, wanted / given) if given > 0.0 else 0.0
    for s in range(first, first + count):
        state[s] *= phi
        for t in range(len(state)):
            covariance[s, t] *= phi
            covariance[t, s] *= phi
        covariance[s, s] += wanted - phi * phi * given


@routine
def _blame_gyros(at: Any, error: ModelError, state: Array, shift: Array, covariance: Array, n: int) -> None:
    """A model that fits as well as ever, but only in another shape, is right: a gyro's bias has moved."""
    parameters, apart = error.parameters, 0.0
    for s in range(at.shape_error, at.shape_error + n - 1):
        apart += (state[s] + shift[s]) ** 2
    limit = max(parameters.blame_sigmas**2 * error.shape_variance * (n - 1) / 2, parameters.blame_angle**2)
    if apart > limit and error.typical < parameters.blame_nis:
        for j in range(n - 1):
            moved = state[at.shape_error + j] + shift[at.shape_error + j]
            state[at.joints + j], state[at.shape_error + j] = state[at.joints + j] + moved, -shift[at.shape_error + j]
            covariance[at.joints + j, at.joints + j] += apart
        for bias in range(at.bias, at.bias + n):
            covariance[bias, bias] += apart / parameters.blame_time**2
        covariance[at.pose + YAW, at.pose + YAW] += apart / n**2


@kernel
def noise_covariance(R: Array, rate_covariance: Array, far_variance: Array, unexplained: float) -> None:
    """R = the covariance of held-out residuals + the GP's variance."""
    for i in range(len(R)):
        for j in range(len(R)):
            R[i, j] = rate_covariance[i, j] + (unexplained * far_variance[i] if i == j else 0.0)


@kernel
def scale_errors(
    at: Any,
    error: ModelError,
    process: Process,
    state: Array,
    shift: Array,
    covariance: Array,
    R: Array,
    calibrated: Calibrated,
    nis: float,
    unexplained: float,
    rim_age: float,
    duration: float,
) -> float:
    """Take in a window's `nis` for each value, and renew the error states. Returns the factor by which R is to grow."""
    parameters, n, expected = error.parameters, len(R), 0.0
    for k in range(n):
        expected += R[k, k] / n
    expected = max(expected, calibrated.rate_variance)
    share = low_pass_share(duration, parameters.recent_time)
    counted = min(nis, parameters.largest_residual**2 / expected)
    error.age += duration
    if error.age > parameters.blame_time:
        _blame_gyros(at, error, state, shift, covariance, n)
    error.novelty += share * (unexplained - error.novelty)
    error.recent += share * (counted - error.recent)
    error.typical = math.exp((1 - share) * math.log(error.typical) + share * math.log(counted + parameters.nis_offset))
    error.recent_peak = _hold_peak(error.recent_peak, error.recent, error, duration)
    error.typical_peak = _hold_peak(error.typical_peak, error.typical, error, duration)

    # A knock is outvoted by the windows around it, but whatever it moved the robot by stays in the position.
    power, usual = error.typical_peak * expected, parameters.usual_nis * calibrated.rate_variance  # (rad/s)²
    shape = max(calibrated.joint_variance, power * parameters.shape_per_rate**2)
    shape = min(shape + max(power - usual, 0.0) * parameters.shape_per_excess**2, parameters.largest_shape**2)
    rate = power * parameters.rate_share**2
    slip = calibrated.slip_variance + max(error.recent_peak * expected - usual, 0.0) * parameters.slip_arm**2
    for first, count, lasts, given, wanted in (
        (at.shape_error, n - 1, parameters.shape_time, error.shape_variance, shape),
        (at.rate_error, n, parameters.rate_time, error.rate_variance, rate),
        (at.slip, 2, parameters.slip_time, error.slip_variance, slip),
        (at.adapted, OUTSIDE, error.outside_time, 1.0, 1.0),
    ):
        _renew(state, covariance, first, count, math.exp(-duration / lasts), given, wanted)
    error.shape_variance, error.rate_variance, error.slip_variance = shape, rate, slip

    correlation_time, recent = calibrated.memory * duration, max(1.0, error.recent)
    process.position_walk = recent * (
        calibrated.position_walk + unexplained * calibrated.far_speed_variance * correlation_time
    )
    process.rate_variance = recent * calibrated.rate_variance
    process.bridge_walk = process.rate_variance * correlation_time
    return calibrated.memory * max(1.0 + (rim_age / parameters.stale_commands) ** 2, error.typical, nis)
