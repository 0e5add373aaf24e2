"""The `enhanced` method's state, and its advance with every gyro sample.

A link turns at (reading − bias)(1 + gain). That is linear in the uncertain states, so the covariance advances without
sigma points.
"""

import math

import numpy as np

from gpukf_ros.estimation.belief import ERROR_TIME, UNKNOWN_RATE, UNKNOWN_SPEED, YAW, X, Y
from gpukf_ros.estimation.chain import balance
from gpukf_ros.estimation.sensors import COMMAND_AGE, GYRO_NOISE, RIM, TURN, TURN_VARIANCE
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel

# The states before the pose, counted from the end.
NORTH = -4  # rad: the map heading of the magnetic field
SLIP_X, SLIP_Y = -6, -5  # m/s: the lasting error of the model's velocity while the wheels are driven
CREEP = -7  # the relative error of the model's creep at rest
TAIL = 7

# Entries of `terms`, which change only between windows.
(
    VELOCITY_X,  # m/s: the GP's correction
    VELOCITY_Y,
    DRIVEN,  # 1 while the wheels are known to be driven, else 0
    POSITION_WALK,  # m²/s
    BIAS_WALK,  # (rad/s)²/s
    BRIDGE_WALK,  # rad²/s: of a link whose rate comes from the model
    COMMAND_TIMEOUT,  # s
) = range(7)
TERMS = 7

LEAST_WALK = 1e-8  # m²/s: of a robot that stands
EASE_TIME = 0.5  # s: a correction reaches the published pose over about this long, so odom never jumps


class Layout:
    """Where the other states lie, for `n` links and that many `adapted` parameters of the chain."""

    def __init__(self, n: int, adapted: int) -> None:
        self.joints, self.adapted = slice(0, n - 1), slice(n - 1, n - 1 + adapted)
        self.start = slice(self.adapted.stop, self.adapted.stop + n - 1)  # the joint angles when the filter started
        self.bias = slice(self.start.stop, self.start.stop + n)
        self.gain = slice(self.bias.stop, self.bias.stop + n)
        self.size = self.gain.stop + TAIL


@kernel
def propagate(
    chain: Array,
    sensors: Array,
    terms: Array,
    state: Array,
    offset: Array,
    covariance: Array,
    motion: Array,
    motion_variance: Array,
    moments: Array,
    elapsed: float,
    dt: float,
) -> None:
    """Advance by the step that `sensors` has just taken in, `elapsed` seconds into the window.

    The rows of `moments` gather the integrals of the motion, and of the motion times the time into the window.
    """
    n, size = chain.shape[1], len(state)
    gain, bias = size - TAIL - n, size - TAIL - 2 * n
    work = np.empty((5, n + 2))
    joints, rates, steady, per_bias, per_gain = work[0], work[1], work[2], work[3], work[4]
    stale = 0.0  # from 0 with fresh commands to 1 with none
    for k in range(n):
        unbiased = sensors[TURN, k] / dt - state[bias + k]
        silent = math.isnan(unbiased)
        joints[k], rates[k] = state[k] + offset[k], unbiased * (1.0 + state[gain + k])
        per_bias[k], per_gain[k] = (0.0, 0.0) if silent else (-(1.0 + state[gain + k]) * dt, unbiased * dt)
        age = sensors[COMMAND_AGE, k] / terms[COMMAND_TIMEOUT]
        stale += (age * age if age < 1.0 else 1.0) / n
    for a in range(n + 2):
        steady[a] = 0.0

    # The links turn as their gyros say; the force balance gives the translation, and the rate of any silent link.
    balance(chain, joints, sensors[RIM], steady, rates, motion)
    motion[0] += terms[DRIVEN] * (terms[VELOCITY_X] + state[SLIP_X])
    motion[1] += terms[DRIVEN] * (terms[VELOCITY_Y] + state[SLIP_Y])
    turn = 0.0
    for k in range(n):
        turn += motion[2 + k] * dt / n
        if k < n - 1:
            state[k] += (motion[3 + k] - motion[2 + k]) * dt
    cos, sin = math.cos(state[YAW] + turn / 2), math.sin(state[YAW] + turn / 2)
    dx, dy = (cos * motion[0] - sin * motion[1]) * dt, (sin * motion[0] + cos * motion[1]) * dt
    state[X] += dx
    state[Y] += dy
    state[YAW] += turn
    for a in range(n + 2):
        moments[0, a] += motion[a] * dt
        moments[1, a] += motion[a] * dt * (elapsed - dt / 2)
    for s in range(size - 3, size):
        offset[s] *= EASE_TIME / (EASE_TIME + dt)

    # P ← F P Fᵀ, as F (F P)ᵀ: F is the identity but for the rows of the joints and the pose.
    for half in range(2):
        for s in range(size):
            ahead, left = terms[DRIVEN] * dt * covariance[SLIP_X, s], terms[DRIVEN] * dt * covariance[SLIP_Y, s]
            covariance[X, s] += cos * ahead - sin * left - dy * covariance[YAW, s]
            covariance[Y, s] += sin * ahead + cos * left + dx * covariance[YAW, s]
        for k in range(n):
            for s in range(size):
                error = per_bias[k] * covariance[bias + k, s] + per_gain[k] * covariance[gain + k, s]
                covariance[YAW, s] += error / n
                if k > 0:
                    covariance[k - 1, s] += error
                if k < n - 1:
                    covariance[k, s] -= error
        for s in range(size):
            for t in range(s):
                upper = covariance[t, s]
                covariance[t, s] = covariance[s, t]
                if half == 0:  # the second time it only mends the symmetry
                    covariance[s, t] = upper

    position_walk = terms[DRIVEN] * terms[POSITION_WALK] + LEAST_WALK
    position_walk += stale * UNKNOWN_SPEED * UNKNOWN_SPEED * ERROR_TIME
    for k in range(n):
        noise, motion_variance[2 + k] = (
            sensors[TURN_VARIANCE, k],
            sensors[GYRO_NOISE, k] + covariance[bias + k, bias + k],
        )
        if math.isnan(rates[k]):
            walk = terms[BRIDGE_WALK] + stale * UNKNOWN_RATE * UNKNOWN_RATE * ERROR_TIME
            noise, motion_variance[2 + k] = walk * dt, walk / ERROR_TIME
        covariance[bias + k, bias + k] += terms[BIAS_WALK] * dt
        covariance[YAW, YAW] += noise / (n * n)
        for j in range(k - 1, k + 1):  # the joints behind and before this link
            if 0 <= j < n - 1:
                covariance[j, j] += noise
                covariance[j, YAW] += noise / n if j < k else -noise / n
                covariance[YAW, j] = covariance[j, YAW]
        if 0 < k < n - 1:
            covariance[k - 1, k] -= noise
            covariance[k, k - 1] -= noise
    for axis in range(2):
        covariance[X + axis, X + axis] += position_walk * dt
        motion_variance[axis] = position_walk / ERROR_TIME
