"""A smooth motion with known velocities, made with SciPy so that it is independent of the package's own algebra."""

import numpy as np
from scipy.spatial.transform import Rotation

START = 1.7e9


def pose(t):
    position = np.column_stack([3 * np.sin(0.21 * t) + 0.3 * t, 2 * np.cos(0.33 * t), 0.3 + 0.05 * np.sin(1.7 * t)])
    angles = np.column_stack([0.1 * np.sin(2.1 * t), 0.15 * np.cos(1.3 * t), 0.4 * t + np.sin(0.5 * t)])
    return position, Rotation.from_euler("xyz", angles)


def wander(duration=30.0, rate=50.0, start=START, marker=(0, 0, 0, 0, 0, 0)):
    """Rows of t, pose, and the twist in the moving frame, of a marker that is fixed to the body."""

    def marked(t):
        position, turn = pose(t)
        return position + turn.apply(marker[:3]), turn * Rotation.from_euler("xyz", marker[3:])

    t, h = np.arange(round(duration * rate)) / rate, 1e-5
    (position, turn), (later, later_turn) = marked(t), marked(t + h)
    twist = np.hstack([turn.inv().apply(later - position), (turn.inv() * later_turn).as_rotvec()]) / h
    return np.column_stack([start + t, position, turn.as_quat(canonical=True), twist])


def drifted(track, seed=0):
    """The track as odometry would give it: in another frame, with errors that add up."""
    rng, count = np.random.default_rng(seed), len(track)
    turn = Rotation.from_euler("z", (0.7 + rng.normal(0, 1e-3, count).cumsum())[:, None])
    steps = turn.apply(np.diff(track[:, 1:4], axis=0, prepend=track[:1, 1:4])) * 1.02 + rng.normal(0, 3e-4, (count, 3))
    return np.column_stack([track[:, 0], steps.cumsum(0), (turn * Rotation.from_quat(track[:, 4:8])).as_quat()])
