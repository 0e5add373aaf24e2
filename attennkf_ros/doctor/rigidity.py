"""Which leg is which, and how the IMU is turned, from the one thing that holds for every gait.

Two feet on the ground do not move against each other. Seen from the trunk, each sweeps past at ṙ + ω × r, and the
two sweeps are equal. They come out equal only with the right legs, hip signs, gyro axes and timing.
"""

from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation

from attennkf_ros.doctor.traces import PERIOD, Traces
from proprio_ros.estimation.estimate import Array

AS_NAMED = (0, 1, 2, 3)
# Those of Unitree's SDK, of its URDFs, of ANYmal, and of ANYmal mirrored: where to find FR, FL, RR, RL.
USUAL_ORDERS = (AS_NAMED, (1, 0, 3, 2), (2, 0, 3, 1), (0, 2, 1, 3))
LEAST_MOTION = 3.0  # s
# What each supposed fault must lower the log of the misfit by. True faults lower it by 0.2 to 1.5 in most runs, and
# false ones by at most 0.05.
_FAULT_COST = 0.12
_HIP_SIGNS = ((1, 1, 1, 1), (-1, 1, -1, 1), (1, -1, 1, -1), (1, 1, -1, -1), (-1, -1, 1, 1), (-1, -1, -1, -1))
_MOVING = 0.1  # m/s of the fastest foot
_MOST_ROWS = 1500
_LONGEST_LAG = 10  # periods
_FIRST, _SECOND = np.array(list(combinations(range(4), 2))).T


class Wiring(NamedTuple):
    """An explanation of the data. The defaults find nothing wrong."""

    legs: tuple[int, ...] = AS_NAMED  # for FR, FL, RR, RL: which of the legs as read it is
    hip_signs: tuple[int, ...] = (1, 1, 1, 1)
    turn: Rotation | None = None  # from the IMU's supposed mounting to its true one
    accel_sign: int = 1
    reversed_axes: str = ""  # of a left-handed gyro, which no mounting explains
    lag: float = 0.0  # s by which the joints are behind the IMU


def upright_turns(accel: Array) -> list[tuple[Rotation | None, int]]:
    """The right-angled turns, each with a sign for the accelerometer, after which gravity is nearest to down."""
    turns = [Rotation.from_quat(quaternion) for quaternion in Rotation.create_group("O").as_quat()]
    mean = accel.mean(axis=0)
    return [
        (turn if turn.magnitude() > 0.1 else None, sign)
        for turn in turns
        for sign in (1, -1)
        if sign * turn.apply(mean)[2] > np.abs(mean).max() - 1e-9
    ]


class Rigidity:
    def __init__(self, traces: Traces) -> None:
        assert traces.joints is not None
        self._turns = upright_turns(traces.accel)
        self._gyro, joints = (gaussian_filter1d(rows, 0.7, axis=0) for rows in (traces.gyro, traces.joints))
        # Each leg's angles, tried at each corner with either sign of the hip: (sign, leg, corner, time, xyz).
        trials = joints.reshape(-1, 4, 3).swapaxes(0, 1) * np.array([(1, 1, 1), (-1, 1, 1)])[:, None, None]
        feet = np.array([[traces.geometry.kinematics(np.tile(leg, 4))[0] for leg in legs] for legs in trials])
        feet = feet.swapaxes(2, 3)
        rates = np.gradient(feet, PERIOD, axis=3)
        is_low = feet[..., 2] < uniform_filter1d(feet[..., 2], 35, axis=3) + 0.001  # than over a stride
        moving = np.flatnonzero(np.linalg.norm(rates[0, range(4), range(4)], axis=2).max(axis=0) > _MOVING)
        self.motion = len(moving) * PERIOD  # s
        self.rows = moving[:: len(moving) // _MOST_ROWS + 1]
        self._feet, self._rates, self._is_low = (part[:, :, :, self.rows] for part in (feet, rates, is_low))

    def best_wiring(self, trust_names: bool = True) -> Wiring:
        """The explanation that fits best once each fault that it supposes is paid for."""
        scores: list[tuple[float, Wiring]] = []
        for turn, sign in self._turns:
            sweeps = self._sweeps(self._gyro if turn is None else turn.apply(self._gyro))
            for legs, hips in product(permutations(range(4)), _HIP_SIGNS):
                wrong_legs = legs != AS_NAMED if trust_names else 0.5 * (legs not in USUAL_ORDERS)
                faults = wrong_legs + (-1 in hips) + (turn is not None) + (sign < 0)
                scores.append((self._misfit(sweeps, legs, hips) + _FAULT_COST * faults, Wiring(legs, hips, turn, sign)))
        if trust_names and (None, 1) in self._turns:
            lags = range(-_LONGEST_LAG, _LONGEST_LAG + 1)
            misfit, lag = min((self._misfit(self._sweeps(np.roll(self._gyro, lag, axis=0))), lag) for lag in lags)
            if abs(lag) > 1:  # a soft foot alone looks like one period
                scores.append((misfit + _FAULT_COST, Wiring(lag=lag * PERIOD)))
            for axes in ("x", "y", "z", "xyz"):
                sweeps = self._sweeps(self._gyro * [-1 if axis in axes else 1 for axis in "xyz"])
                scores.append((self._misfit(sweeps) + _FAULT_COST, Wiring(reversed_axes=axes)))
        return min(scores, key=lambda score: score[0])[1]

    def _sweeps(self, gyro: Array) -> Array:
        return (self._rates + np.cross(gyro[self.rows], self._feet)).astype(np.float32)

    def _misfit(
        self, sweeps: Array, legs: tuple[int, ...] = AS_NAMED, hip_signs: tuple[int, ...] = _HIP_SIGNS[0]
    ) -> float:
        """The mean log of the speed between the two low feet that agree best."""
        chosen = ([int(sign < 0) for sign in hip_signs], list(legs), list(AS_NAMED))
        sweep, is_low = sweeps[chosen], self._is_low[chosen]
        between = sweep[_FIRST] - sweep[_SECOND]
        squares = np.einsum("ptk,ptk->pt", between, between)
        least = np.where(is_low[_FIRST] & is_low[_SECOND], squares, np.inf).min(axis=0)
        least = least[np.isfinite(least)]
        return float(np.log(np.sqrt(least) + 0.01).mean()) if len(least) else np.inf
