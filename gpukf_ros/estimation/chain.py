"""The chain's kinematics and its force balance.

A chain's *motion* is (vx, vy, ω₁ … ωₙ): the velocity of base_link in its own frame, then each link's yaw rate.
base_link sits at the mean of the wheel positions, with the mean link heading.
"""

import math

import numpy as np

from gpukf_ros.estimation.settings import DYNAMICS, GEOMETRY, ChainSettings
from gpukf_ros.estimation.ukf import cholesky
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel

# A chain table has one column for each link. Joint j, between links j and j + 1, uses column j.
ROWS = (*GEOMETRY, *DYNAMICS, "friction_speed", "pull")
LENGTH, WHEEL_X, WHEEL_Y, WHEEL_ANGLE, RADIUS = range(5)
DRAG, FRICTION = 5, 9  # four rows each: along, across, spin, joint
STIFFNESS, LAG, MASS, PRELOAD, FRICTION_SPEED = 13, 14, 15, 16, 17
PULL = 18  # its first two columns: an outside force on the tail, such as a tether's, in N along base_link's x and y

# Rows of `locate`'s result, all in base_link.
LINK_X, LINK_Y, HEADING, COS, SIN = range(5)

FRICTION_PASSES = 8
TURNING_ARM = 0.2  # m: turns `friction_speed` into the rate at which friction on spin and in joints has set in
PINNED = 1e8  # N m s: a drag that holds a link to its measured rate


def chain_table(settings: ChainSettings) -> Array:
    """The settings as the one array that kernels read, with angles in radians."""
    table = np.zeros((len(ROWS), settings.links))
    for row, name in enumerate(ROWS[:FRICTION_SPEED]):
        values = settings.each(name)
        table[row, : len(values)] = values
    table[WHEEL_ANGLE] = np.radians(table[WHEEL_ANGLE])
    table[FRICTION_SPEED] = settings.friction_speed
    return table


def pulled(chain: Array, forces: np.ndarray) -> Array:
    """A copy of the table for each of `forces`, given as x + iy."""
    tables = np.repeat(chain[None], len(forces), axis=0)
    tables[:, PULL, 0], tables[:, PULL, 1] = forces.real, forces.imag
    return tables


def heading_offsets(links: int) -> Array:
    """The links × joints matrix that turns joint angles into link headings in base_link."""
    from_tail = np.tri(links, links - 1, -1)
    return from_tail - from_tail.mean(axis=0)


@kernel
def locate(chain: Array, joints: Array) -> Array:
    """Where each link lies in base_link."""
    n = chain.shape[1]
    links = np.empty((5, n))
    heading = x = y = mean_x = mean_y = 0.0
    for j in range(n - 1):
        heading -= joints[j] * (n - 1 - j) / n
    for i in range(n):
        cos, sin, half = math.cos(heading), math.sin(heading), chain[LENGTH, i] / 2
        links[LINK_X, i], links[LINK_Y, i] = x + half * cos, y + half * sin
        links[HEADING, i], links[COS, i], links[SIN, i] = heading, cos, sin
        mean_x += (links[LINK_X, i] + cos * chain[WHEEL_X, i] - sin * chain[WHEEL_Y, i]) / n
        mean_y += (links[LINK_Y, i] + sin * chain[WHEEL_X, i] + cos * chain[WHEEL_Y, i]) / n
        x, y = x + 2 * half * cos, y + 2 * half * sin
        if i < n - 1:
            heading += joints[i]
    for i in range(n):
        links[LINK_X, i] -= mean_x
        links[LINK_Y, i] -= mean_y
    return links


@kernel
def wheel_jacobian(chain: Array, joints: Array) -> Array:
    """Rows 2i and 2i + 1 map a motion to wheel i's velocity along and across its drive direction."""
    n = chain.shape[1]
    links, jacobian = locate(chain, joints), np.empty((2 * n, n + 2))
    for i in range(n):
        drive = links[HEADING, i] + chain[WHEEL_ANGLE, i]
        cos, sin = math.cos(drive), math.sin(drive)
        jacobian[2 * i, 0], jacobian[2 * i, 1], jacobian[2 * i + 1, 0], jacobian[2 * i + 1, 1] = cos, sin, -sin, cos
        for k in range(n):
            # The part of link k that lies between the tail and wheel i, less the mean of that over all wheels.
            own = (1.0 if k == i else 0.0) - 1.0 / n
            whole = (1.0 if k < i else 0.0) - (n - 1 - k) / n
            along, left = (whole + own / 2) * chain[LENGTH, k] + own * chain[WHEEL_X, k], own * chain[WHEEL_Y, k]
            x, y = links[COS, k] * along - links[SIN, k] * left, links[SIN, k] * along + links[COS, k] * left
            jacobian[2 * i, 2 + k], jacobian[2 * i + 1, 2 + k] = sin * x - cos * y, cos * x + sin * y
    return jacobian


@kernel
def _resistance(chain: Array, kind: int, link: int, slip: float) -> float:
    """Force for each unit of slip: drag, plus dry friction that sets in smoothly."""
    onset = chain[FRICTION_SPEED, link] / (1.0 if kind < 2 else TURNING_ARM)
    return chain[DRAG + kind, link] + chain[FRICTION + kind, link] / math.sqrt(slip * slip + onset * onset)


@kernel
def balance(chain: Array, joints: Array, rim: Array, acceleration: Array, rates: Array, motion: Array) -> None:
    """Solve JᵀDJ q̇ = JᵀD s for the `motion` q̇ at which thrust and resistance cancel, given rim speeds s in m/s.

    A link whose entry in `rates` is not NaN is held to that rate. Springs and the motion's `acceleration` add forces.
    Dry friction makes D depend on the slip, so the solve is repeated with D taken from the pass before.
    """
    n = chain.shape[1]
    jacobian, normal = wheel_jacobian(chain, joints), np.empty((n + 3, n + 2))
    force = normal[n + 2]
    passes = 1
    for i in range(n):
        for kind in range(4):
            if chain[FRICTION + kind, i] > 0.0:
                passes = FRICTION_PASSES
    for done in range(passes):
        for a in range(n + 3):
            for b in range(n + 2):
                normal[a, b] = 0.0
        for row in range(2 * n):
            i, kind = row // 2, row % 2
            drive = 0.0 if kind else rim[i]
            slip, speeding_up = -drive, 0.0
            for a in range(n + 2):
                slip += jacobian[row, a] * motion[a]
                speeding_up += jacobian[row, a] * acceleration[a]
            drag = _resistance(chain, kind, i, slip if done else 1e9)
            push = drag * drive - chain[MASS, i] * speeding_up
            if i == 0:
                push += jacobian[row, 0] * chain[PULL, 0] + jacobian[row, 1] * chain[PULL, 1]
            for a in range(n + 2):
                force[a] += jacobian[row, a] * push
                for b in range(a + 1):
                    normal[a, b] += drag * jacobian[row, a] * jacobian[row, b]
        for row in range(2 * n - 1):
            i, kind, a = row // 2, 2 + row % 2, 2 + row // 2
            slip = motion[a] if kind == 2 else motion[a + 1] - motion[a]
            drag = _resistance(chain, kind, i, slip if done else 1e9)
            normal[a, a] += drag
            if kind == 3:
                normal[a + 1, a + 1] += drag
                normal[a + 1, a] -= drag
                torque = chain[PRELOAD, i] - chain[STIFFNESS, i] * joints[i]
                force[a] -= torque
                force[a + 1] += torque
            else:
                force[a] -= chain[MASS, i] * chain[LENGTH, i] * chain[LENGTH, i] / 12 * acceleration[a]
                if not math.isnan(rates[i]):
                    normal[a, a] += PINNED
                    force[a] += PINNED * rates[i]

        cholesky(normal[: n + 2])
        for a in range(n + 2):
            for b in range(a):
                force[a] -= normal[a, b] * force[b]
            force[a] /= normal[a, a]
        for a in range(n + 1, -1, -1):
            for b in range(a + 1, n + 2):
                force[a] -= normal[b, a] * motion[b]
            motion[a] = force[a] / normal[a, a]


@kernel
def _balance_each(chains: Array, joints: Array, rim: Array, acceleration: Array, rates: Array, motion: Array) -> None:
    for row in range(len(motion)):
        balance(
            chains[row % len(chains)],
            joints[row % len(joints)],
            rim[row % len(rim)],
            acceleration[row % len(acceleration)],
            rates[row % len(rates)],
            motion[row],
        )


_STEADY, _FREE = np.zeros((1, 16)), np.full((1, 16), np.nan)


def motions(chain: Array, joints: Array, rim: Array, acceleration: Array = _STEADY, rates: Array = _FREE) -> Array:
    """`balance` for each row of the arguments. An argument with one row, or a single `chain`, serves for all."""
    result = np.zeros((max(len(joints), len(rim)), chain.shape[-1] + 2))
    _balance_each(
        chain if chain.ndim == 3 else chain[None],
        *map(np.ascontiguousarray, (joints, rim, acceleration, rates)),
        result,
    )
    return result
