"""Three-vectors and 3 × 3 matrices as tuples, which compiled code keeps in registers."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numba.extending import register_jitable

Vector: TypeAlias = tuple[float, float, float]
Matrix: TypeAlias = tuple[Vector, Vector, Vector]  # rows
Record: TypeAlias = Any  # one element of a structured array: state that kernels and Python both read by name
Function = TypeVar("Function", bound=Callable[..., Any])

ZERO: Vector = (0.0, 0.0, 0.0)
UP: Vector = (0.0, 0.0, 1.0)


def routine(function: Function) -> Function:
    """Mark a part of a kernel. It allocates nothing, and is plain Python when Python calls it."""
    compile_ = register_jitable(
        error_model="numpy", fastmath={"contract", "reassoc"}, _nrt=False, no_cfunc_wrapper=True
    )
    return compile_(function)


def layout(**fields: Any) -> np.dtype:
    """A record type. A field is another layout, a (layout, count) pair, or the shape of its float64 values."""

    def describe(field: Any) -> Any:
        nested = isinstance(field, np.dtype) or (isinstance(field, tuple) and field and isinstance(field[0], np.dtype))
        return field if nested else (np.float64, field)

    return np.dtype((np.record, [(name, describe(field)) for name, field in fields.items()]))


@routine
def load(array: Any) -> Vector:
    return array[0], array[1], array[2]


@routine
def store(array: Any, a: Vector) -> None:
    array[0], array[1], array[2] = a


@routine
def load_matrix(array: Any) -> Matrix:
    return (array[0], array[1], array[2]), (array[3], array[4], array[5]), (array[6], array[7], array[8])


@routine
def store_matrix(array: Any, m: Matrix) -> None:
    (array[0], array[1], array[2]), (array[3], array[4], array[5]), (array[6], array[7], array[8]) = m


@routine
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@routine
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@routine
def scale(a: Vector, k: float) -> Vector:
    return k * a[0], k * a[1], k * a[2]


@routine
def add_scaled(a: Vector, b: Vector, k: float) -> Vector:
    """a + k b"""
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]


@routine
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@routine
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@routine
def apply(m: Matrix, a: Vector) -> Vector:
    """M a"""
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@routine
def apply_transposed(m: Matrix, a: Vector) -> Vector:
    """Mᵀ a"""
    return add_scaled(add_scaled(scale(m[0], a[0]), m[1], a[1]), m[2], a[2])


@routine
def multiply(a: Matrix, b: Matrix) -> Matrix:
    return apply_transposed(b, a[0]), apply_transposed(b, a[1]), apply_transposed(b, a[2])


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
    if square < 1e-4:  # the series is exact to rounding here, and cheaper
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
def heading_frame(rotation: Matrix) -> Matrix:
    """The rotation from the heading frame to the world."""
    x, y = rotation[0][0], rotation[1][0]
    length = math.sqrt(x * x + y * y)
    cos, sin = (x / length, y / length) if length > 1e-9 else (1.0, 0.0)
    return (cos, -sin, 0.0), (sin, cos, 0.0), (0.0, 0.0, 1.0)


@routine
def follow(dt: float, time_constant: float) -> float:
    """The share of the way that a first-order lag covers in dt."""
    return dt / (dt + time_constant)


def rotation_matrix(orientation: Any) -> np.ndarray:
    """The matrix of a quaternion x, y, z, w of any length."""
    x, y, z, w = np.asarray(orientation, float) / np.linalg.norm(orientation)
    return np.array(rodrigues((x, y, z), 2 * w, 2.0))
