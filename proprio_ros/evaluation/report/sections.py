"""The charts that every robot's report has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from proprio_ros import quaternions
from proprio_ros.estimation.estimate import Array
from proprio_ros.evaluation import tracks
from proprio_ros.evaluation.report.panels import (
    TRUTH,
    Line,
    Panel,
    Section,
    color,
    mark_runaways,
    mean_line,
    peak_line,
    three_sigma,
)
from proprio_ros.evaluation.run import Estimates, Run

DEGREES = math.degrees(1)
MAP_POINTS = 3000
ALWAYS_SHOWN = {"m": 0.5, "°": 20.0}  # a line that spans no more is never off the chart
DIRECTIONS = ("Forward", "Sideways", "Vertical")


def shared_sections(runs: Sequence[Run]) -> list[Section]:
    axes = range(runs[0].samples.axes)
    track = [
        _map(runs),
        *([_of_pose(runs, "Height", "m", lambda track: track[:, 3])] if 2 in axes else []),
        _of_pose(runs, "Heading", "°", lambda track: quaternions.headings(track[:, tracks.QUATERNION]) * DEGREES),
        *(_of_pose(runs, title, "°", angle) for title, angle in (("Roll", _roll), ("Pitch", _pitch)) if 2 in axes),
        *(_velocity(runs, axis) for axis in axes[:2]),
        *_in_map(runs[0]),
    ]
    if not runs[0].comparison.errors.keys() >= {"position", "velocity"}:
        return [Section("Motion", track), Section("Uncertainty", _uncertainties(runs[0]))]
    tilts = (0, 1) if "tilt" in runs[0].comparison.errors else ()
    errors = [
        *(error_panel(runs, f"Position {'xyz'[axis]}", "cm", "position", axis, 100) for axis in axes),
        *(error_panel(runs, f"Tilt about {'xy'[axis]}", "°", "tilt", axis, DEGREES) for axis in tilts),
        error_panel(runs, "Heading", "°", "heading", 0, DEGREES),
        *(error_panel(runs, f"{DIRECTIONS[axis]} velocity", "cm/s", "velocity", axis, 100) for axis in axes),
    ]
    return [Section("Motion", track), Section("Errors and their 3σ bands", errors)]


def over_time(
    runs: Sequence[Run],
    title: str,
    unit: str,
    values: Callable[[Estimates], Array],
    quantity: str,
    axis: int,
    scale: float = 1.0,
) -> Panel:
    """Each method's `values`, over the truth for that `axis` of that `quantity` where there is one."""
    start, lines = runs[0].start, []
    if errors := runs[0].comparison.errors.get(quantity):
        lines.append(mean_line(errors.time - start, errors.truth[:, axis] * scale, TRUTH, "truth"))
    for index, run in enumerate(runs):
        lines.append(mean_line(run.samples.time - start, values(run.samples) * scale, color(index), run.method))
    return Panel(title, unit, mark_runaways(lines, len(runs)))


def _tracks(runs: Sequence[Run]) -> list[tuple[Array, str, str]]:
    """The truth, each method and each overlay: its track in the odom frame, its colour and its name."""
    named = [(run.samples.track, run.method) for run in runs] + [(each.track, each.name) for each in runs[0].overlays]
    truth = [(_true_track(runs[0]), TRUTH, "truth")] if "position" in runs[0].comparison.errors else []
    return truth + [(track, color(index), name) for index, (track, name) in enumerate(named)]


def _true_track(run: Run) -> Array:
    """The estimate less its errors."""
    errors = run.comparison.errors
    position = errors["position"]
    turn = tracks.resample(run.samples.track, position.time)[:, tracks.QUATERNION]
    for axis, tilt in enumerate(errors["tilt"].error.T if "tilt" in errors else ()):
        turn = quaternions.compose(quaternions.about_axis(axis, -tilt), turn)
    turn = quaternions.compose(quaternions.about_axis(2, -errors["heading"].error[:, 0]), turn)
    return np.column_stack([position.time, position.truth, turn])


def _of_pose(runs: Sequence[Run], title: str, unit: str, values: Callable[[Array], Array]) -> Panel:
    start, least = runs[0].start, ALWAYS_SHOWN[unit]
    lines = [mean_line(track[:, 0] - start, values(track), *style) for track, *style in _tracks(runs)]
    return Panel(title, unit, mark_runaways(lines, len(runs), least=least))


def _up(track: Array) -> Array:
    return quaternions.rotate(quaternions.invert(track[:, tracks.QUATERNION]), np.eye(3)[2]).T


def _roll(track: Array) -> Array:
    return np.arctan2(*_up(track)[1:]) * DEGREES


def _pitch(track: Array) -> Array:
    return -np.arcsin(_up(track)[0].clip(-1, 1)) * DEGREES


def error_panel(runs: Sequence[Run], title: str, unit: str, quantity: str, axis: int, scale: float) -> Panel:
    """Each method's error, in the band that the first method claims."""
    start, first = runs[0].start, runs[0].comparison.errors[quantity]
    band, lines = three_sigma(first.time - start, 0.0, first.sigma[:, axis] * scale), []
    for index, run in enumerate(runs):
        if errors := run.comparison.errors.get(quantity):
            lines.append(peak_line(errors.time - start, errors.error[:, axis] * scale, color(index), run.method))
    inside = (np.abs(first.error[:, axis]) <= 3 * first.sigma[:, axis] + 1e-6).mean()
    # A filter starts very unsure, and a chain stays so for seconds: that must not flatten the rest of the chart.
    claimed = np.percentile(band.high[len(band.high) // 3 :], 95)
    lines = mark_runaways(lines, len(runs), least=claimed)
    reach = 1.1 * max(claimed, *(np.abs(line.y).max() for line in lines if not line.runs_off)) or 1.0
    note = f"{runs[0].method} is inside its band {inside:.0%} of the time."
    return Panel(title, unit, [band, *lines], note, y_range=(-reach, reach))


def _map(runs: Sequence[Run]) -> Panel:
    def path(track: Array, color: str, label: str) -> Line:
        rows = np.linspace(0, len(track) - 1, min(len(track), MAP_POINTS)).astype(int)
        return Line(track[rows, 1], track[rows, 2], color, label)

    lines = mark_runaways([path(*each) for each in _tracks(runs)], len(runs), is_map=True, least=ALWAYS_SHOWN["m"])
    ends = [replace(line, x=line.x[-1:], y=line.y[-1:], label="", dots=True) for line in lines]
    aligned = " Other tracks are aligned once, by position and heading at their start." * (len(lines) > len(runs))
    return Panel("Track from above", "m", lines + ends, f"Dots mark the ends.{aligned}", is_map=True)


def _in_map(run: Run) -> list[Panel]:
    """With pose fixes: how far they have moved the track, which is how far the odometry has drifted."""
    if not len(placed := run.samples.map_track()):
        return []
    own = tracks.resample(run.samples.track, placed[:, 0])
    moved = (placed - tracks.align(own, own[0], placed[0]))[:, tracks.XYZ] * 100
    axes = "xyz"[: run.samples.axes]
    lines = [mean_line(placed[:, 0] - run.start, moved[:, i], color(i), axis) for i, axis in enumerate(axes)]
    return [Panel("Moved by pose fixes", "cm", lines, "The track in the map, less the odometry since the first fix.")]


def _velocity(runs: Sequence[Run], axis: int) -> Panel:
    title = f"{DIRECTIONS[axis]} velocity"
    return over_time(runs, title, "m/s", lambda samples: samples.velocity[:, axis], "velocity", axis)


def _uncertainties(run: Run) -> list[Panel]:
    samples = run.samples

    def panel(title: str, unit: str, covariance: Array, names: Sequence[str], scale: float) -> Panel:
        spreads = 3 * scale * np.sqrt(covariance.diagonal(axis1=1, axis2=2).clip(0))
        time = samples.time - run.start
        return Panel(title, unit, [mean_line(time, spreads[:, i], color(i), name) for i, name in enumerate(names)])

    axes, angles = "xyz"[: samples.axes], ["roll", "pitch", "heading"][-3 if samples.axes == 3 else -1 :]
    return [
        panel("Position, 3σ", "cm", samples.pose_covariance, axes, 100),
        panel("Attitude, 3σ", "°", samples.pose_covariance[:, -len(angles) :, -len(angles) :], angles, DEGREES),
        panel("Velocity, 3σ", "cm/s", samples.velocity_covariance, axes, 100),
    ]
