"""The pull of a tether or a sloping floor. It differs from run to run, so it is kept out of what the model learns."""

import numpy as np

from gpukf_ros.estimation.chain import DRAG, motions, pulled
from gpukf_ros.training.windows import Windows
from proprio_ros.estimation.estimate import Array

SPAN = 120.0  # s over which the pull counts as constant
PRIOR_SPEED = 1e-3  # m/s: the pull's spread is about the force of a wheel's drag at this speed
ALIKE = 10.0  # windows whose errors count as one


class Pull:
    """How the `chosen` windows' motion answers to a pull that is fixed in the world, which is close to linear."""

    def __init__(self, windows: Windows, table: Array, chosen: np.ndarray) -> None:
        self._unit = PRIOR_SPEED * table[DRAG : DRAG + 2].mean()
        self._state = windows.joints[chosen], windows.rim(table)[chosen], windows.acceleration[chosen]
        self._tables = [
            table,
            *(pulled(table, force * np.exp(-1j * windows.yaw[chosen])) for force in (self._unit, self._unit * 1j)),
        ]
        self.response = self._response()
        span = windows.run[chosen] * len(windows) + (chosen * windows.duration / SPAN).astype(int)
        _, self._starts, self._span = np.unique(span, return_index=True, return_inverse=True)

    def _response(self, *rates: Array) -> Array:
        free, *tugged = (motions(table, *self._state, *rates) for table in self._tables)
        return np.stack([each - free for each in tugged], axis=2)

    def strength(self, errors: Array, scale: Array) -> np.ndarray:
        """For each window, the x and y of the pull that best explains its span's `errors`, in units of the prior."""
        response = self.response / scale[..., None]
        normal = np.add.reduceat(np.einsum("wmi,wmj->wij", response, response), self._starts) + ALIKE * np.eye(2)
        evidence = np.add.reduceat(np.einsum("wmi,wm->wi", response, errors / scale), self._starts)
        return np.linalg.solve(normal, evidence[..., None])[self._span]

    def effect(self, strength: Array) -> Array:
        """On the motion."""
        return (self.response @ strength)[..., 0]

    def effect_given(self, strength: Array, rates: Array) -> Array:
        """On the motion of links that are held to these rates."""
        return (self._response(rates) @ strength)[..., 0]

    def spread(self, strength: Array) -> float:
        """N, in each direction."""
        return float(self._unit * np.sqrt((strength**2).mean()))
