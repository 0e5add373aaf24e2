"""Planar poses (x, y, yaw)."""

import math

import numpy as np

from proprio_ros.estimation.estimate import Array, Values


def wrap(angle: float) -> float:
    """The same angle within ±π."""
    return math.remainder(angle, math.tau)


def yaw_of(quaternion: Values) -> float:
    """The heading of the x axis of an orientation x, y, z, w."""
    x, y, z, w = quaternion
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def compose(first: Values, second: Values) -> Array:
    """The pose `second`, which is given in the frame `first`, in that frame's parent."""
    cos, sin = math.cos(first[2]), math.sin(first[2])
    x, y, yaw = second
    return np.array([first[0] + cos * x - sin * y, first[1] + sin * x + cos * y, first[2] + yaw])


def invert(pose: Values) -> Array:
    """The parent frame, seen from `pose`."""
    return compose((0.0, 0.0, -pose[2]), (-pose[0], -pose[1], 0.0))
