"""Tracks: arrays with one pose a row, as in a TUM file (t, x, y, z, qx, qy, qz, qw), in rising time.

The few quaternion operations are here because importing SciPy's would add a fifth to the replay of a short bag.
"""

import numpy as np

from proprio_ros.estimation.estimate import Array, Values

XYZ, QUATERNION = slice(1, 4), slice(4, 8)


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


def from_roll_pitch_yaw(angles: Values) -> Array:
    """The quaternion of fixed-axis rotations, as in a URDF."""
    roll, pitch, yaw = (about_axis(axis, angle) for axis, angle in enumerate(angles))
    return compose(yaw, compose(pitch, roll))
