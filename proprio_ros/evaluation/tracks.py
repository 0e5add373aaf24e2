"""Tracks: arrays with one pose a row, as in a TUM file (t, x, y, z, qx, qy, qz, qw), in rising time."""

import numpy as np

from proprio_ros.estimation.estimate import Array
from proprio_ros.quaternions import about_axis, compose, headings, invert, rotate

XYZ, QUATERNION = slice(1, 4), slice(4, 8)


def interpolate(rows: Array, times: Array) -> Array:
    """The columns after the first, which is time, at other times. Past either end the nearest row holds."""
    known = np.ascontiguousarray(rows[:, 0])
    return np.column_stack([np.interp(times, known, column) for column in rows.T[1:]])


def resample(track: Array, times: Array) -> Array:
    """The track at other times."""
    track = track[:, :8].copy()
    quaternions = track[:, QUATERNION]
    flips = (quaternions[1:] * quaternions[:-1]).sum(1) < 0
    quaternions[1:][flips.cumsum() % 2 == 1] *= -1  # q and −q are one rotation, but their mean is none
    result = np.column_stack([times, interpolate(track, times)])
    result[:, QUATERNION] /= np.linalg.norm(result[:, QUATERNION], axis=1, keepdims=True)
    return result


def align(track: Array, pose: Array, target: Array) -> Array:
    """Shift the track and turn it about the vertical, so that the row `pose` gets `target`'s position and heading."""
    own, wanted = headings(np.array([pose[QUATERNION], target[QUATERNION]]))
    turn = about_axis(2, wanted - own)
    positions = rotate(turn, track[:, XYZ] - pose[XYZ]) + target[XYZ]
    return np.column_stack([track[:, 0], positions, compose(turn, track[:, QUATERNION])])


def path_lengths(positions: Array) -> Array:
    """Horizontal distance covered up to each position."""
    return np.concatenate([[0.0], np.hypot(*np.diff(positions[:, :2], axis=0).T).cumsum()])


def mean_body_velocity(track: Array, times: Array, window: float) -> Array:
    """Velocity in the moving frame, from the positions at the ends of a window around each time."""
    before, middle, after = (resample(track, times + shift) for shift in (-window / 2, 0.0, window / 2))
    return rotate(invert(middle[:, QUATERNION]), after[:, XYZ] - before[:, XYZ]) / window
