"""Holding what a live node published against a replay."""

from importlib import import_module

import numpy as np
from scipy.spatial.transform import Rotation


def replayed(name, bag, folder, *options):
    """The trajectory from the `replay` command of `attennkf` or `gpukf`."""
    assert import_module(f"{name}_ros.cli").main(["replay", str(bag), "-o", str(folder), *options]) == 0
    return np.loadtxt(folder / "trajectory.tum")


def assert_same_track(live, replay):
    """The same stamps, and poses within 1 mm and 0.05°."""
    missing = np.setdiff1d(*(np.round(rows[:, 0] - replay[0, 0], 3) for rows in (replay, live)))
    assert len(live) == len(replay), f"{len(live)} live estimates, {len(replay)} in the replay; none at {missing} s"
    np.testing.assert_allclose(live[:, 0] - replay[:, 0], 0, atol=2e-6)
    assert np.linalg.norm(live[:, 1:4] - replay[:, 1:4], axis=1).max() < 1e-3
    turns = Rotation.from_quat(live[:, 4:]) * Rotation.from_quat(replay[:, 4:]).inv()
    assert np.degrees(turns.magnitude().max()) < 0.05


def transform_track(messages, parent, child):
    """Rows of t, x, y, z, qx, qy, qz, qw for one edge, from TFMessages."""
    rows = []
    for sent in (transform for message in messages for transform in message.transforms):
        if (sent.header.frame_id, sent.child_frame_id) == (parent, child):
            t, p, q = sent.header.stamp, sent.transform.translation, sent.transform.rotation
            rows.append((t.sec + t.nanosec * 1e-9, p.x, p.y, p.z, q.x, q.y, q.z, q.w))
    return np.array(rows)
