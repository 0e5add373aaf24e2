"""The errors of one estimator on one run."""

import math
from typing import Any, NamedTuple

import numpy as np

from attennkf_ros.training.runs import Run
from proprio_ros import quaternions
from proprio_ros.evaluation import metrics, tracks


class Score(NamedTuple):
    rotation: float  # degrees, RMS, with the heading aligned at the start
    velocity: float  # m/s, RMS, in base_link
    position: float  # m of error in each metre walked; NaN if the robot did not walk a metre
    height: float  # m, at the end
    distance: float  # m from the truth at the end
    path: float  # m
    nees: float  # of the velocity


def score(run: Run, start: float = -math.inf, **changes: Any) -> Score:
    """Run the estimator over the whole run with these changes to its settings, and score it from `start` on."""
    estimates = run.estimates(run.estimator(**changes))
    errors = metrics.trajectory_errors(estimates.track, run.truth, start)
    scored = estimates.where((estimates.time >= max(start, run.truth[0, 0])) & (estimates.time <= run.truth[-1, 0]))
    true = tracks.resample(run.truth, scored.time)
    aligned = tracks.align(true, true[0], scored.track[0])
    turns = quaternions.compose(scored.track[:, tracks.QUATERNION], quaternions.invert(aligned[:, tracks.QUATERNION]))
    velocity_errors = run.velocity_errors(scored)
    position, height, level, path = (errors[name] for name in ("rpe_1m", "final_z", "final_xy", "path_m"))
    return Score(
        rotation=math.degrees(metrics.vector_rmse(quaternions.rotation_vectors(turns))),
        velocity=metrics.vector_rmse(velocity_errors),
        position=math.nan if position is None else position,
        height=height or 0.0,
        distance=math.hypot(height or 0.0, level or 0.0),
        path=path or 0.0,
        nees=metrics.nees(velocity_errors[::10], scored.velocity_covariance[::10]) or math.nan,
    )


def slip_correlation(runs: list[Run], **changes: Any) -> float:
    """Pearson's r between the largest slip level and the size of the velocity error, in means over 0.2 s."""
    pairs = []
    for run in runs:
        estimates = run.estimates(run.estimator(**changes))
        bins = ((estimates.time - estimates.time[0]) / 0.2).astype(int)
        series = estimates["slip"].max(axis=1), np.linalg.norm(run.velocity_errors(estimates), axis=1)
        pairs.append([np.bincount(bins, values) / np.bincount(bins) for values in series])
    return float(np.corrcoef(np.concatenate(pairs, axis=1))[0, 1])
