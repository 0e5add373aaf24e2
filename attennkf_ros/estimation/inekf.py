"""The contact-aided right-invariant EKF of Hartley et al., with IMU biases.

The state is the attitude R of base_link, the velocity v and position p of the IMU, and a point d for each stance foot,
all in the world frame. The error ξ is defined by truth = exp(ξ) · estimate. Every foot keeps its rows of the covariance
P, zero while it swings, so that sizes are fixed, and each step touches only the blocks that are not zero or identity.
"""

import math

from attennkf_ros.estimation.algebra import (
    ZERO,
    Matrix,
    Record,
    Vector,
    add,
    add_scaled,
    apply,
    apply_transposed,
    cross,
    exp,
    layout,
    load,
    load_matrix,
    multiply,
    routine,
    scale,
    store,
    store_matrix,
    subtract,
)

GRAVITY = 9.81
# Where each part of the error starts.
ATTITUDE, VELOCITY, POSITION, FEET, GYRO_BIAS, ACCEL_BIAS, COMPLIANCE, SIZE = 0, 3, 6, 9, 21, 24, 27, 28
V, P, FIRST_FOOT, COLUMNS = 0, 1, 2, 6  # the columns of SE₆(3) beside R; column c has the errors from 3 + 3c

FILTER = layout(
    covariance=(SIZE, SIZE),
    factor=(3, SIZE),  # work space: a rank-three change of the covariance is ± factorᵀ factor
    error=SIZE,  # the correction that observations have gathered and `correct` has yet to apply
    rotation=9,
    columns=(COLUMNS, 3),
    gyro_bias=3,
    accel_bias=3,
    compliance=(),  # m that a foot sinks under its usual load
    anchored=4,
    load_change=4,  # of each foot since the last propagation, in usual loads
)


@routine
def _add_factor(f: Record, sign: float) -> None:
    covariance, factor = f.covariance, f.factor
    for i in range(SIZE):
        a, b, c = sign * factor[0, i], sign * factor[1, i], sign * factor[2, i]
        if a != 0 or b != 0 or c != 0:
            for j in range(SIZE):
                covariance[i, j] += a * factor[0, j] + b * factor[1, j] + c * factor[2, j]


@routine
def _rows(f: Record, first: int, j: int) -> Vector:
    return f.covariance[first, j], f.covariance[first + 1, j], f.covariance[first + 2, j]


@routine
def _add_to_rows(f: Record, first: int, j: int, a: Vector) -> None:
    covariance = f.covariance
    covariance[first, j] += a[0]
    covariance[first + 1, j] += a[1]
    covariance[first + 2, j] += a[2]


@routine
def _transition(f: Record, dt: float) -> None:
    """P ← (Φ P)ᵀ, with Φ = I + A dt."""
    covariance, factor, rotation = f.covariance, f.factor, load_matrix(f.rotation)
    for j in range(SIZE):
        turn = scale(apply(rotation, _rows(f, GYRO_BIAS, j)), -dt)
        fall = (GRAVITY * covariance[1, j], -GRAVITY * covariance[0, j], 0.0)  # g × ξ_R
        _add_to_rows(f, POSITION, j, scale(_rows(f, VELOCITY, j), dt))
        _add_to_rows(f, VELOCITY, j, scale(subtract(fall, apply(rotation, _rows(f, ACCEL_BIAS, j))), dt))
        _add_to_rows(f, ATTITUDE, j, turn)
        factor[0, j], factor[1, j], factor[2, j] = turn
    for c in range(COLUMNS):
        if c < FIRST_FOOT or f.anchored[c - FIRST_FOOT]:
            column, sink = load(f.columns[c]), f.load_change[c - FIRST_FOOT] if c >= FIRST_FOOT else 0.0
            for j in range(SIZE):
                x, y, z = cross(column, (factor[0, j], factor[1, j], factor[2, j]))
                _add_to_rows(f, 3 + 3 * c, j, (x, y, z - sink * covariance[COMPLIANCE, j]))
    for i in range(SIZE):
        for j in range(i):
            covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]


@routine
def add_variance(f: Record, first: int, variance: Vector) -> None:
    for i in range(3):
        f.covariance[first + i, first + i] += variance[i]


@routine
def add_attitude_variance(f: Record, variance: Vector) -> None:
    """Uncertainty in the attitude alone, about the world's axes. The adjoint spreads it over every column."""
    factor = f.factor
    for axis in range(3):
        deviation = math.sqrt(variance[axis])
        turn = (deviation * (axis == 0), deviation * (axis == 1), deviation * (axis == 2))
        factor[axis, 0], factor[axis, 1], factor[axis, 2] = turn
        for c in range(COLUMNS):
            i = 3 + 3 * c
            factor[axis, i], factor[axis, i + 1], factor[axis, i + 2] = cross(load(f.columns[c]), turn)
        for j in range(GYRO_BIAS, SIZE):
            factor[axis, j] = 0.0
    _add_factor(f, 1.0)


@routine
def propagate(f: Record, gyro: Vector, accel: Vector, dt: float) -> None:
    """Integrate the IMU over dt. Process noise is added before this, by the two functions above."""
    for _ in range(2):
        _transition(f, dt)
    rotation, velocity = load_matrix(f.rotation), load(f.columns[V])
    turn, jacobian = exp(scale(subtract(gyro, load(f.gyro_bias)), dt))
    x, y, z = apply(rotation, apply(jacobian, subtract(accel, load(f.accel_bias))))
    change = scale((x, y, z - GRAVITY), dt)
    store(f.columns[P], add_scaled(load(f.columns[P]), add_scaled(velocity, change, 0.5), dt))
    store(f.columns[V], add(velocity, change))
    store_matrix(f.rotation, multiply(rotation, turn))
    for foot in range(4):
        f.columns[FIRST_FOOT + foot, 2] -= f.anchored[foot] * f.compliance * f.load_change[foot]
        f.load_change[foot] = 0.0


@routine
def observe(f: Record, plus: int, minus: int, weight: float, innovation: Vector, noise: Matrix) -> None:
    """Gather the observation `innovation` = ξ[plus] − weight · ξ[minus] + noise, each of three values."""
    covariance, factor, error = f.covariance, f.factor, f.error
    for i in range(3):
        for j in range(SIZE):
            factor[i, j] = covariance[plus + i, j] - weight * covariance[minus + i, j]  # H P
    # The Cholesky factor L of S = H P Hᵀ + N, with its diagonal inverted.
    s0 = add(add_scaled(load(factor[0, plus:]), load(factor[0, minus:]), -weight), noise[0])
    s1 = add(add_scaled(load(factor[1, plus:]), load(factor[1, minus:]), -weight), noise[1])
    s2 = add(add_scaled(load(factor[2, plus:]), load(factor[2, minus:]), -weight), noise[2])
    l00 = 1 / math.sqrt(s0[0])
    l10, l20 = s1[0] * l00, s2[0] * l00
    l11 = 1 / math.sqrt(s1[1] - l10 * l10)
    l21 = (s2[1] - l20 * l10) * l11
    l22 = 1 / math.sqrt(s2[2] - l20 * l20 - l21 * l21)
    x, y, z = subtract(innovation, add_scaled(load(error[plus:]), load(error[minus:]), -weight))
    x *= l00
    y = (y - l10 * x) * l11
    z = (z - l20 * x - l21 * y) * l22
    for j in range(SIZE):  # with W = L⁻¹ H P, the gain is Wᵀ L⁻¹ and P loses Wᵀ W
        a = factor[0, j] * l00
        b = (factor[1, j] - l10 * a) * l11
        c = (factor[2, j] - l20 * a - l21 * b) * l22
        factor[0, j], factor[1, j], factor[2, j] = a, b, c
        error[j] += a * x + b * y + c * z
    _add_factor(f, -1.0)


@routine
def observe_foot(f: Record, foot: int, reach: Vector, noise: Matrix) -> None:
    """Gather what kinematics say of an anchored foot: `reach` from the IMU to it, with `noise`, in the world's axes."""
    expected = subtract(load(f.columns[FIRST_FOOT + foot]), load(f.columns[P]))
    observe(f, FEET + 3 * foot, POSITION, 1.0, subtract(reach, expected), noise)


@routine
def correct(f: Record) -> None:
    """Apply the gathered correction: X ← exp(ξ) X."""
    error = f.error
    turn, jacobian = exp(load(error))
    store_matrix(f.rotation, multiply(turn, load_matrix(f.rotation)))
    for c in range(COLUMNS):
        store(f.columns[c], add(apply(turn, load(f.columns[c])), apply(jacobian, load(error[3 + 3 * c :]))))
    for i in range(3):
        f.gyro_bias[i] += error[GYRO_BIAS + i]
        f.accel_bias[i] += error[ACCEL_BIAS + i]
    f.compliance += error[COMPLIANCE]
    for i in range(SIZE):
        error[i] = 0.0


@routine
def anchor(f: Record, foot: int, reach: Vector, noise: Matrix) -> None:
    """Add a foot that has touched down, at `reach` from the IMU. Its error is the position's plus `noise`."""
    covariance, first = f.covariance, FEET + 3 * foot
    store(f.columns[FIRST_FOOT + foot], add(load(f.columns[P]), reach))
    for i in range(3):
        for j in range(SIZE):
            covariance[first + i, j] = covariance[j, first + i] = covariance[POSITION + i, j]
    for i in range(3):
        for j in range(3):
            covariance[first + i, first + j] = covariance[POSITION + i, POSITION + j] + noise[i][j]
    f.anchored[foot] = 1.0


@routine
def release(f: Record, foot: int) -> None:
    """Marginalise a foot that has lifted."""
    store(f.columns[FIRST_FOOT + foot], ZERO)
    for i in range(FEET + 3 * foot, FEET + 3 * foot + 3):
        for j in range(SIZE):
            f.covariance[i, j] = f.covariance[j, i] = 0.0
    f.anchored[foot] = 0.0


@routine
def tidy(f: Record) -> None:
    """Remove the rounding that builds up over many steps: P is symmetric and R orthonormal."""
    covariance = f.covariance
    for i in range(SIZE):
        for j in range(i):
            covariance[i, j] = covariance[j, i]
    rotation = load_matrix(f.rotation)
    for i in range(3):  # one Newton step of the polar decomposition: R ← (3 R − R Rᵀ R) / 2
        row = rotation[i]
        store(f.rotation[3 * i :], add_scaled(scale(row, 1.5), apply_transposed(rotation, apply(rotation, row)), -0.5))
