"""The few physical parameters that the `enhanced` filter keeps estimating as it runs."""

import math

import numpy as np

from gpukf_ros.estimation.chain import DRAG, FRICTION, LAG, LENGTH, PULL, STIFFNESS
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel

MIN_LAG = 0.02  # s
# Mean and spread of what a config leaves at zero. Dry friction is given as the speed at which drag equals it.
UNKNOWN_LAG = 0.15, 0.15  # s
UNKNOWN_FRICTION = 0.015, 0.008  # m/s
LAG_STD, FRICTION_STD = 0.02, 0.1  # s and relative: how a known robot differs between days and floors
DRAG_STD = 0.2  # relative, for a chain that was never fitted to its robot
LEAST_PULL = 3e-4  # m/s: the speed at which a wheel's drag equals the pull that any robot may meet
PULL_MEMORY = 600.0  # s
LEAST_SHARE = 0.2  # of its first value, that a parameter may shrink to


def typical_friction(chain: Array, speed: float) -> Array:
    """A table of dry friction that equals the wheels' drag at `speed`, and of springs about as weak as it."""
    table = np.zeros_like(chain)
    force = speed * chain[DRAG : DRAG + 2].mean()
    table[FRICTION : FRICTION + 2] = force
    table[FRICTION + 2] = table[FRICTION + 3, :-1] = table[STIFFNESS, :-1] = force * chain[LENGTH].mean() / 20
    return table


class Adaptation:
    """A chain table as a linear function of `count` states, each with a standard normal prior.

    The first two are the pull on the tail along the x and y of the odom frame.
    """

    def __init__(self, chain: Array, pull_std: float = 0.0) -> None:
        self._pull_std = max(pull_std, LEAST_PULL * chain[DRAG : DRAG + 2].mean())
        mean, lag, friction = chain.copy(), np.zeros_like(chain), np.zeros_like(chain)
        directions = [np.zeros_like(chain), np.zeros_like(chain), lag, friction]
        lag[LAG] = LAG_STD
        if not chain[LAG].any():
            mean[LAG], lag[LAG] = UNKNOWN_LAG
        friction[FRICTION:STIFFNESS] = FRICTION_STD * chain[FRICTION:STIFFNESS]
        if not friction.any():
            mean += typical_friction(chain, UNKNOWN_FRICTION[0])
            friction += typical_friction(chain, UNKNOWN_FRICTION[1])
            for row in range(DRAG, DRAG + 3):
                for link in range(chain.shape[1]):
                    directions.append(np.zeros_like(chain))
                    directions[-1][row, link] = DRAG_STD * mean[row, link]
        self.count = len(directions)
        floor = np.where(np.any(directions, axis=0), LEAST_SHARE * mean, mean)
        floor[LAG], floor[PULL] = MIN_LAG, -np.inf
        self.terms = np.array([*directions, mean, floor])

    def face(self, yaw: float) -> None:
        """Turn the pull into the frame of a robot with this heading."""
        cos, sin, terms = self._pull_std * math.cos(yaw), self._pull_std * math.sin(yaw), self.terms
        terms[0, PULL, 0], terms[0, PULL, 1], terms[1, PULL, 0], terms[1, PULL, 1] = cos, -sin, sin, cos

    def tables(self, states: Array) -> Array:
        """One chain table for each row of `states`."""
        tables = np.empty((len(states), *self.terms.shape[1:]))
        for row, table in zip(states, tables, strict=True):
            adapt(self.terms, row, table)
        return tables


@kernel
def adapt(terms: Array, states: Array, table: Array) -> None:
    """Fill `table` from an Adaptation's `terms`: a direction for each state, then the mean and the floor."""
    count, size = len(terms) - 2, table.size
    flat, result = terms.reshape(-1, size), table.reshape(size)
    for i in range(size):
        result[i] = flat[count, i]
    for state in range(count):
        for i in range(size):
            result[i] += states[state] * flat[state, i]
    for i in range(size):
        result[i] = result[i] if result[i] > flat[count + 1, i] else flat[count + 1, i]
