"""Wheel commands over a whole run: one gait, or a mix that covers them all."""

import numpy as np

from gpukf_ros.gaits import PERIOD, rim_speeds
from proprio_ros.estimation.estimate import Array

PAUSE = 4.0  # s at rest after each round of the gaits, in which gyro biases show


def schedule(gaits: dict[str, Array], name: str, times: Array, random: np.random.Generator) -> Array:
    """Rim speeds in m/s at rising `times`; zero before time 0. `mixed` is rounds of every gait in a random order."""
    if name != "mixed":
        return rim_speeds(gaits[name], times) * (times >= 0)[:, None]
    speeds, start = np.zeros((len(times), next(iter(gaits.values())).shape[1])), 0.0
    while start < times[-1]:
        for gait in random.permutation(list(gaits)):
            end = start + PERIOD * random.integers(2, 4)
            rows = slice(*np.searchsorted(times, [start, end]))
            speeds[rows] = random.uniform(0.85, 1.15) * rim_speeds(gaits[gait], times[rows] - start)
            start = end
        start += PAUSE
    return speeds
