"""The `enhanced` method's process model, which runs with every gyro sample.

    ωₖ = (gyroₖ − bₖ)(1 + gₖ)      α̇ⱼ = ωⱼ₊₁ − ωⱼ      θ̇ = mean ω      ṗ = R(θ) (v(α, u, ω) + GP mean + slip)

v is the force balance's translation with each link held to its rate. All this is close to linear in the uncertain
states, so the covariance advances by F P Fᵀ + Q, without sigma points.
"""

import math
from typing import Any

import numpy as np

from gpukf_ros.estimation.belief import YAW, UnknownParameters, X, Y
from gpukf_ros.estimation.chain import balance
from gpukf_ros.estimation.sensors import GYRO_NOISE, RIM, RIM_AGE, TURN, TURN_VARIANCE
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel
from proprio_ros.estimation.kalman import add_random_walks, couple
from proprio_ros.estimation.parameters import Parameters, from_setting, tuned
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import low_pass_share


class ProcessParameters(Parameters):
    least_walk: float = tuned(1e-9, "m²/s", "Of the position of a robot that stands.")
    origin_std: float = tuned(1e-3, "m", "Nothing places a robot better than this.")
    ease_time: float = tuned(0.5, "s", "A correction reaches the published pose over this long, so odom never jumps.")
    command_timeout: float = from_setting()


class Process(Record):
    """What the process model takes from the last window."""

    parameters: ProcessParameters
    unknown: UnknownParameters
    velocity: Array = array(2)  # m/s: the GP's mean
    driven: float  # 1 while the wheels are known to be driven, else 0
    position_walk: float  # m²/s
    coasting_times: Array = array(2)  # s
    bridge_walk: float  # rad²/s: of a link whose rate comes from the model
    rate_variance: float  # (rad/s)²: of the model's recent residuals
    slip_arm: float  # m: the error in velocity that goes with one in the links' rates
    push_speed: float  # m/s at which a robot that is pushed may be sliding


@routine
def couple_to_link(covariance: Array, at: Any, n: int, link: int, source: int, derivative: float) -> None:
    """P ← F P Fᵀ, for a turn of one link by `derivative` times the state `source`."""
    couple(covariance, at.pose + YAW, source, derivative / n)
    if link > 0:
        couple(covariance, at.joints + link - 1, source, derivative)
    if link < n - 1:
        couple(covariance, at.joints + link, source, -derivative)


@routine
def add_link_noise(covariance: Array, at: Any, n: int, link: int, variance: float) -> None:
    """P ← P + Q, for an unknown turn of one link."""
    rows = at.pose + YAW, at.joints + max(link - 1, 0), at.joints + min(link, n - 2)
    shares = 1 / n, 1.0 if link > 0 else 0.0, -1.0 if link < n - 1 else 0.0
    for i in range(3):
        for j in range(3):
            covariance[rows[i], rows[j]] += shares[i] * shares[j] * variance


@kernel
def propagate(
    at: Any,
    process: Process,
    walk_variances: Array,
    chain: Array,
    state: Array,
    offset: Array,
    shift: Array,
    covariance: Array,
    withheld: Array,
    motion: Array,
    motion_variance: Array,
    moments: Array,
    sensors: Array,
    elapsed: float,
    dt: float,
) -> None:
    """Advance by the step that `sensors` has just taken in, `elapsed` seconds into the window.

    The rows of `moments` gather the integrals of the motion, and of the motion times the time into the window.
    The pose's `offset` eases towards its `shift`.
    """
    n, unknown = chain.shape[1], process.unknown
    x, y, yaw = at.pose + X, at.pose + Y, at.pose + YAW
    work = np.zeros((3, n + 2))
    joints, rates, steady = work[0], work[1, :n], work[2]
    stale = 0.0  # from 0 with fresh rim speeds to 1 with none
    for k in range(n):
        rates[k] = (sensors[TURN, k] / dt - state[at.bias + k]) * (1.0 + state[at.gain + k])  # NaN if it is silent
        stale += min(sensors[RIM_AGE, k] / process.parameters.command_timeout, 1.0) ** 2 / n
    for j in range(n - 1):
        joints[j] = state[at.joints + j] + offset[at.joints + j]

    # The links turn as their gyros say; the force balance gives the translation, and the rate of any silent link.
    before, turn = (motion[0], motion[1]), 0.0
    balance(chain, joints, sensors[RIM], steady, rates, motion)
    for axis in range(2):
        steady_speed = motion[axis] + process.driven * (process.velocity[axis] + state[at.slip + axis])
        motion[axis] = before[axis] + (steady_speed - before[axis]) * low_pass_share(dt, process.coasting_times[axis])
    for k in range(n):
        turn += motion[2 + k] * dt / n
    for j in range(n - 1):
        state[at.joints + j] += (motion[3 + j] - motion[2 + j]) * dt
    cos, sin = math.cos(state[yaw] + turn / 2), math.sin(state[yaw] + turn / 2)
    dx, dy = (cos * motion[0] - sin * motion[1]) * dt, (sin * motion[0] + cos * motion[1]) * dt
    state[x], state[y], state[yaw] = state[x] + dx, state[y] + dy, state[yaw] + turn
    for a in range(n + 2):
        moments[0, a] += motion[a] * dt
        moments[1, a] += motion[a] * dt * (elapsed - dt / 2)
    for s in (x, y, yaw):
        offset[s] += (shift[s] - offset[s]) * low_pass_share(dt, process.parameters.ease_time)

    # P ← F P Fᵀ
    slip_time = process.driven * dt
    for target, ahead, left, swing in ((x, cos, -sin, -dy), (y, sin, cos, dx)):
        couple(covariance, target, at.slip, ahead * slip_time)
        couple(covariance, target, at.slip + 1, left * slip_time)
        couple(covariance, target, yaw, swing)
    couple(withheld, X, YAW, -dy)
    couple(withheld, Y, YAW, dx)
    for k in range(n):
        if not math.isnan(rates[k]):
            scale = 1.0 + state[at.gain + k]
            couple_to_link(covariance, at, n, k, at.bias + k, -scale * dt)
            couple_to_link(covariance, at, n, k, at.gain + k, (sensors[TURN, k] - state[at.bias + k] * dt))

    # P ← P + Q
    for k in range(n):
        if math.isnan(rates[k]):
            walk = process.bridge_walk + stale * unknown.rate**2 * unknown.correlation_time
            add_link_noise(covariance, at, n, k, walk * dt)
            motion_variance[2 + k] = walk / unknown.correlation_time
        else:
            add_link_noise(covariance, at, n, k, sensors[TURN_VARIANCE, k])
            motion_variance[2 + k] = sensors[GYRO_NOISE, k] + covariance[at.bias + k, at.bias + k]
    walk = process.driven * process.position_walk + process.parameters.least_walk
    walk += stale * unknown.speed**2 * unknown.correlation_time
    # The gyros' noise, and errors that repeat with the gait, cancel in the position but not in the velocity.
    rate_variance = process.driven * process.rate_variance
    for k in range(n):
        rate_variance += motion_variance[2 + k] / n
    passing = process.slip_arm**2 * rate_variance + process.push_speed**2
    for axis in range(2):
        covariance[x + axis, x + axis] += walk * dt
        slip = process.driven * covariance[at.slip + axis, at.slip + axis]
        motion_variance[axis] = walk / unknown.correlation_time + slip + passing
    add_random_walks(covariance, walk_variances, dt)
