"""Recordings cut into the windows that the filters work on."""

from functools import lru_cache

import numpy as np
from scipy.signal import lfilter, savgol_filter

from gpukf_ros.estimation.chain import LAG, RADIUS, motions
from gpukf_ros.estimation.enhanced import window_acceleration
from gpukf_ros.estimation.sensors import AT_REST
from gpukf_ros.recording import Recording
from proprio_ros.estimation.estimate import Array

SMOOTHING = 0.15  # s: truth is differentiated by a cubic over this long


class Windows:
    """Means over each window, one a row. `runs` have calibrated gyros; `chain` gives the wheels' radii."""

    def __init__(self, runs: list[Recording], chain: Array, update_rate: float) -> None:
        self._runs, self._radii, self.duration = runs, chain[RADIUS], 1 / update_rate
        self._widths = [max(2, round(self.duration / run.dt)) for run in runs]
        self._lagged = lru_cache(4 * chain.shape[1])(self._lag_one_wheel)
        velocities, joint_rates = zip(*map(_true_velocities, runs), strict=True)
        motion = [np.hstack([velocity, run.gyros]) for velocity, run in zip(velocities, runs, strict=True)]
        self.motion, self.acceleration = self._mean(motion), self._acceleration(motion)
        self.joint_rates = self._mean(list(joint_rates))
        self.joints = self._mean([run.joints for run in runs])
        self.commands = self._mean([run.commands for run in runs]) * self._radii
        self.driven = self._mean([np.abs(run.commands) * self._radii for run in runs]).max(axis=1) > AT_REST

    def __len__(self) -> int:
        return len(self.joints)

    def rim(self, chain: Array) -> Array:
        """Rim speeds in m/s, under this chain's wheel lag."""
        return np.column_stack([self._lagged(wheel, lag) for wheel, lag in enumerate(chain[LAG])])

    def gyro_propagated(self, chain: Array) -> tuple[Array, Array]:
        """The motion and acceleration that the `enhanced` method finds, sample by sample, with the true shape."""
        motion = []
        for run in self._runs:
            rim = np.column_stack([self._follow(run, wheel, lag) for wheel, lag in enumerate(chain[LAG])])
            motion.append(motions(chain, run.joints, rim, rates=run.gyros))
        return self._mean(motion), self._acceleration(motion)

    def _follow(self, run: Recording, wheel: int, lag: float) -> Array:
        keep = np.exp(-run.dt / lag) if lag else 0.0
        commands = run.commands[:, wheel] * self._radii[wheel]
        return lfilter([0.0, 1 - keep], [1.0, -keep], commands - commands[0]) + commands[0]

    def _lag_one_wheel(self, wheel: int, lag: float) -> Array:
        return self._mean([self._follow(run, wheel, lag)[:, None] for run in self._runs])[:, 0]

    def _cut(self, series: list[Array]) -> list[Array]:
        return [
            values[: len(values) // width * width].reshape(-1, width, values.shape[1])
            for values, width in zip(series, self._widths, strict=True)
        ]

    def _mean(self, series: list[Array]) -> Array:
        return np.concatenate([windows.mean(axis=1) for windows in self._cut(series)])

    def _acceleration(self, series: list[Array]) -> Array:
        parts = []
        for run, width, windows in zip(self._runs, self._widths, self._cut(series), strict=True):
            moment = (np.arange(width) + 0.5) @ windows * run.dt**2
            parts.append(window_acceleration(windows.sum(axis=1) * run.dt, moment, width * run.dt))
        return np.concatenate(parts)


def _true_velocities(run: Recording) -> tuple[Array, Array]:
    """Of base_link in its own frame, and of the joints."""
    width = max(5, round(SMOOTHING / run.dt) | 1)
    rates = savgol_filter(np.hstack([run.pose[:, :2], run.joints]), width, 3, deriv=1, delta=run.dt, axis=0)
    velocity = (rates[:, 0] + 1j * rates[:, 1]) * np.exp(-1j * run.pose[:, 2])
    return np.column_stack([velocity.real, velocity.imag]), rates[:, 2:]


def spread_over(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, in order. They are drawn at random, since an even stride can lock onto the gait."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
