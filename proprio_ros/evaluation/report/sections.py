"""The charts that every robot's report has."""

import math
from collections.abc import Callable, Sequence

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
    mean_line,
    peak_line,
    three_sigma,
)
from proprio_ros.evaluation.run import Estimates, Run

DEGREES = math.degrees(1)
MAP_POINTS = 3000
DIRECTIONS = ("Forward", "Sideways", "Vertical")


def shared_sections(runs: Sequence[Run]) -> list[Section]:
    axes = range(runs[0].samples.axes)
    track = [
        _map(runs),
        *([over_time(runs, "Height", "m", lambda samples: samples.track[:, 3], "position", 2)] if 2 in axes else []),
        over_time(
            runs, "Heading", "°", lambda samples: quaternions.headings(samples.track[:, 4:]), "heading", 0, DEGREES
        ),
        *(_velocity(runs, axis) for axis in axes[:2]),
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
    return Panel(title, unit, lines)


def error_panel(runs: Sequence[Run], title: str, unit: str, quantity: str, axis: int, scale: float) -> Panel:
    """Each method's error, in the band that the first method claims."""
    start, first = runs[0].start, runs[0].comparison.errors[quantity]
    band, lines = three_sigma(first.time - start, 0.0, first.sigma[:, axis] * scale), []
    for index, run in enumerate(runs):
        if errors := run.comparison.errors.get(quantity):
            lines.append(peak_line(errors.time - start, errors.error[:, axis] * scale, color(index), run.method))
    inside = (np.abs(first.error[:, axis]) <= 3 * first.sigma[:, axis] + 1e-6).mean()
    # A filter starts very unsure: that moment must not flatten the rest of the chart.
    sizes = [np.percentile(band.high, 95), *(np.abs(line.y).max() for line in lines)]
    note = f"{runs[0].method} is inside its band {inside:.0%} of the time."
    return Panel(title, unit, [band, *lines], note, reach=1.1 * max(sizes))


def _map(runs: Sequence[Run]) -> Panel:
    def path(positions: Array, color: str, label: str) -> Line:
        rows = np.linspace(0, len(positions) - 1, min(len(positions), MAP_POINTS)).astype(int)
        return Line(positions[rows, 0], positions[rows, 1], color, label)

    position = runs[0].comparison.errors.get("position")
    lines = [path(position.truth, TRUTH, "truth")] if position else []
    lines += [path(run.samples.track[:, tracks.XYZ], color(index), run.method) for index, run in enumerate(runs)]
    ends = [Line(line.x[-1:], line.y[-1:], line.color, dots=True) for line in lines]
    aligned = " The truth is aligned once, by position and heading at its start." if position else ""
    return Panel("Track from above", "m", lines + ends, f"Dots mark the ends.{aligned}", is_map=True)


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
