"""Rotations inside estimators, one at a time: SO(3) as tuples, which kernels can use, and the plane's angles.

Whole tracks, one quaternion a row, are `proprio_ros.quaternions`'s.
"""

import math

import numpy as np

from proprio_ros.estimation.estimate import Array, Values
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import Matrix, Vector, add_matrix, dot, multiply, scale, transpose

SERIES_LIMIT = 1e-4  # rad²; below it the exponential's series is exact to rounding, and cheaper


@routine
def rodrigues(w: Vector, a: float, b: float) -> Matrix:
    """I + a [w]× + b [w]×²"""
    x, y, z = w
    return (
        (1 - b * (y * y + z * z), b * x * y - a * z, b * x * z + a * y),
        (b * x * y + a * z, 1 - b * (x * x + z * z), b * y * z - a * x),
        (b * x * z - a * y, b * y * z + a * x, 1 - b * (x * x + y * y)),
    )


@routine
def exp(w: Vector) -> tuple[Matrix, Matrix]:
    """The SO(3) exponential of a rotation vector, and its left Jacobian."""
    square = dot(w, w)
    if square < SERIES_LIMIT:
        a = 1 - square / 6 * (1 - square / 20)
        b = 0.5 - square / 24 * (1 - square / 30)
        c = 1 / 6 - square / 120 * (1 - square / 42)
    else:
        angle = math.sqrt(square)
        a, b = math.sin(angle) / angle, (1 - math.cos(angle)) / square
        c = (1 - a) / square
    return rodrigues(w, a, b), rodrigues(w, b, c)


@routine
def quaternion(m: Matrix) -> tuple[float, float, float, float]:
    """The x, y, z, w of a rotation matrix, with w ≥ 0, from whichever component is the largest."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = m
    if xx + yy + zz > 0:
        x, y, z, w = zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz
    elif xx > yy and xx > zz:
        x, y, z, w = 1 + xx - yy - zz, xy + yx, xz + zx, zy - yz
    elif yy > zz:
        x, y, z, w = xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx
    else:
        x, y, z, w = xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy
    k = math.copysign(1 / math.sqrt(x * x + y * y + z * z + w * w), w)
    return k * x, k * y, k * z, k * w


@routine
def log(m: Matrix) -> Vector:
    """The rotation vector of a rotation matrix, the short way round."""
    x, y, z, w = quaternion(m)
    sine = math.sqrt(x * x + y * y + z * z)
    return scale((x, y, z), 2 * math.atan2(sine, w) / sine if sine > 0 else 2.0)


@routine
def from_quaternion(orientation: Values) -> Matrix:
    """The matrix of a quaternion x, y, z, w of any length."""
    x, y, z, w = orientation[0], orientation[1], orientation[2], orientation[3]
    twice_inverse = 2 / (x * x + y * y + z * z + w * w)
    return rodrigues((x, y, z), twice_inverse * w, twice_inverse)


@routine
def orthonormalise(m: Matrix) -> Matrix:
    """Remove the rounding that many products leave, by a Newton step of the polar decomposition."""
    return add_matrix(m, add_matrix(m, multiply(m, multiply(transpose(m), m)), -1.0), 0.5)


@routine
def heading_frame(rotation: Matrix) -> Matrix:
    """The rotation from the heading frame, which is the world turned by the robot's yaw, to the world."""
    x, y = rotation[0][0], rotation[1][0]
    length = math.sqrt(x * x + y * y)
    cos, sin = (x / length, y / length) if length > 1e-9 else (1.0, 0.0)
    return (cos, -sin, 0.0), (sin, cos, 0.0), (0.0, 0.0, 1.0)


@routine
def yaw_of(orientation: Values) -> float:
    """The heading of the x axis of a quaternion x, y, z, w."""
    x, y, z, w = orientation[0], orientation[1], orientation[2], orientation[3]
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def rotation_matrix(orientation: Values) -> Array:
    """`from_quaternion` as an array."""
    return np.array(from_quaternion(orientation))


@routine
def wrap(angle: float) -> float:
    """The same angle within ±π."""
    return (angle + math.pi) % (2 * math.pi) - math.pi
