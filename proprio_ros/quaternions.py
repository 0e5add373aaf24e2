"""Quaternions (x, y, z, w), singly or one a row.

They are here because importing SciPy's would add a fifth to the replay of a short bag, and as much to a node's start.
"""

import numpy as np

from proprio_ros.estimation.estimate import Array, Values


def compose(first: Array, second: Array) -> Array:
    """The product of quaternions (x, y, z, w), row by row."""
    u, a, v, b = first[..., :3], first[..., 3:], second[..., :3], second[..., 3:]
    return np.concatenate([a * v + b * u + np.cross(u, v), a * b - (u * v).sum(-1, keepdims=True)], -1)


def invert(quaternions: Array) -> Array:
    return quaternions * [-1.0, -1.0, -1.0, 1.0]


def rotate(quaternions: Array, vectors: Array) -> Array:
    twice = 2 * np.cross(quaternions[..., :3], vectors)
    return vectors + quaternions[..., 3:] * twice + np.cross(quaternions[..., :3], twice)


def about_axis(axis: int, angles: Array | float) -> Array:
    """Quaternions of turns about x (0), y (1) or z (2)."""
    half = np.asarray(angles) / 2
    quaternions = np.zeros((*half.shape, 4))
    quaternions[..., axis], quaternions[..., 3] = np.sin(half), np.cos(half)
    return quaternions


def rotation_vectors(quaternions: Array) -> Array:
    """Axis times angle, the short way round."""
    vector, scalar = quaternions[:, :3], quaternions[:, 3:]
    half_angle = np.arctan2(np.linalg.norm(vector, axis=1, keepdims=True), np.abs(scalar))
    return np.copysign(2.0, scalar) * vector / np.sinc(half_angle / np.pi)


def headings(quaternions: Array) -> Array:
    """The direction of the x axis seen from above, in radians, without jumps."""
    x, y, z, w = quaternions.T
    return np.unwrap(np.arctan2(2 * (x * y + z * w), w * w + x * x - y * y - z * z))


def from_roll_pitch_yaw(angles: Values) -> Array:
    """The quaternion of fixed-axis rotations, as in a URDF."""
    roll, pitch, yaw = (about_axis(axis, angle) for axis, angle in enumerate(angles))
    return compose(yaw, compose(pitch, roll))
