"""Which leg each force belongs to: it must rise when the contact network, blind to it, says that the foot is down."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from attennkf_ros.doctor.rigidity import AS_NAMED, USUAL_ORDERS
from attennkf_ros.doctor.traces import PERIOD, Traces
from attennkf_ros.estimation.learned_contact import LearnedContact
from proprio_ros.estimation.estimate import Array

FOLLOWS = 0.35  # the least correlation of a force with its leg's contact
_LONGEST_LAG = 6  # periods
_LAG_COST = 0.02  # of correlation for each period: half a stride of lag would pass for swapped legs
# Two legs that step together differ little. A tie between them goes to the names, or else to a usual order.
_NAME_BONUS, _USUAL_BONUS = 0.03, 0.004


class Match(NamedTuple):
    legs: tuple[int, ...]  # for FR, FL, RR, RL: which force is its own
    correlations: Array  # of each leg with that force


def contacts(traces: Traces) -> Array:
    assert traces.joints is not None
    network, feet = LearnedContact(traces.geometry), traces.geometry.kinematics(traces.joints)[0]
    return np.array([network.step(*row, PERIOD).copy() for row in zip(traces.gyro, traces.accel, feet, strict=True)])


def time_stepping(contact: Array) -> float:
    """Seconds that the leg that steps least is in the air."""
    return float((contact < 0.5).sum(axis=0).min() * PERIOD)


def match_forces(contact: Array, forces: Array, trust_names: bool) -> Match:
    low, high = np.percentile(forces, [2, 90], axis=0)
    pressed = np.clip(((forces - low) / (high - low + 1e-9) - 0.1) / 0.25, 0, 1)
    contact, pressed = ((rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-9) for rows in (contact, pressed))
    matches = []
    for lag in range(-_LONGEST_LAG, _LONGEST_LAG + 1):
        table = np.roll(contact, lag + 1, axis=0).T @ pressed / len(contact)  # the network looks one period ahead
        for legs in permutations(range(4)):
            bonus = _NAME_BONUS * (trust_names and legs == AS_NAMED) + _USUAL_BONUS * (legs in USUAL_ORDERS)
            correlations = table[range(4), legs]
            matches.append((correlations.mean() + bonus - _LAG_COST * abs(lag), Match(legs, correlations)))
    return max(matches, key=lambda match: match[0])[1]
