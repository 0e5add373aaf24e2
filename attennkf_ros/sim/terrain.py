"""Endless terrain at the cost of a flat floor.

A round foot touches the ground at one point. So each foot has a plane of its own, which every step moves to be
tangent to the terrain at the point nearest to that foot.
"""

from math import copysign, floor, hypot, sqrt

import numpy as np

from attennkf_ros.sim.model import FOOT_FORCE, FOOT_POSITION, TIMESTEP
from attennkf_ros.sim.scenario import Ground
from proprio_ros.estimation.jit import kernel

INCLINE_START = 1.0  # m along x
_STONE = 0.07  # m across
_TILE = 64  # stones, after which the pattern repeats
_SINK_TIME = 0.04  # s

# Entries of the `shape` array that the kernels take.
GRADE, RISE, CLIMB, FRICTION, LOOSENESS, ROUGHNESS, SINKAGE = range(7)


def terrain_arrays(ground: Ground, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The ground's shape, and for each stone its height, looseness and give, from 0 to 1."""
    rise, climb = ground.step_rise, ground.climb
    if rise:
        climb = max(1, round(climb / rise)) * rise
    shape = [ground.grade, rise, climb, ground.friction, ground.looseness, ground.roughness, ground.sinkage]
    return np.array(shape, float), rng.random((3, _TILE, _TILE))


@kernel
def ramp_height(shape: np.ndarray, x: float) -> float:
    """Height of the slope, or of the line through the middle of each stair."""
    return copysign(min(max(abs(shape[GRADE]) * (x - INCLINE_START), 0.0), shape[CLIMB]), shape[GRADE])


@kernel
def _profile_height(shape: np.ndarray, x: float) -> float:
    height, rise = ramp_height(shape, x), shape[RISE]
    return floor(height / rise + 0.5) * rise if rise else height


@kernel
def nearest_riser(shape: np.ndarray, x: float) -> float:
    """Where along x the nearest stair edge is; infinite without stairs."""
    if not (shape[RISE] and shape[GRADE]):
        return np.inf
    tread = shape[RISE] / abs(shape[GRADE])
    stair = min(max(floor((x - INCLINE_START) / tread), 0), round(shape[CLIMB] / shape[RISE]) - 1)
    return INCLINE_START + (stair + 0.5) * tread


@kernel
def _stone_height(shape: np.ndarray, stones: np.ndarray, x: float, y: float) -> float:
    if not shape[ROUGHNESS]:
        return 0.0
    i, j = floor(x / _STONE), floor(y / _STONE)
    u, v = x / _STONE - i, y / _STONE - j
    u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
    near = stones[0, i % _TILE, j % _TILE] * (1 - v) + stones[0, i % _TILE, (j + 1) % _TILE] * v
    far = stones[0, (i + 1) % _TILE, j % _TILE] * (1 - v) + stones[0, (i + 1) % _TILE, (j + 1) % _TILE] * v
    return shape[ROUGHNESS] * (near * (1 - u) + far * u - 0.5)


@kernel
def ground_height(shape: np.ndarray, stones: np.ndarray, x: float, y: float) -> float:
    return _profile_height(shape, x) + _stone_height(shape, stones, x, y)


@kernel
def _set_plane(planes: np.ndarray, turns: np.ndarray, index: int, point: tuple, normal: tuple) -> None:
    nx, ny, nz = normal
    w = nz + sqrt(nx * nx + ny * ny + nz * nz)  # the shortest turn from +z to the normal
    size = sqrt(w * w + nx * nx + ny * ny)
    planes[index, 0], planes[index, 1], planes[index, 2] = point
    turns[index, 0], turns[index, 1], turns[index, 2], turns[index, 3] = w / size, -ny / size, nx / size, 0.0


@kernel
def _tangent(shape: np.ndarray, stones: np.ndarray, x: float, y: float, z: float) -> tuple:
    """The point of the terrain that a foot centred at x, y, z would touch, and the normal there."""
    height = ground_height(shape, stones, x, y)
    riser = nearest_riser(shape, x)
    if abs(riser - x) < 0.04:
        top = max(_profile_height(shape, riser - 0.01), _profile_height(shape, riser + 0.01))
        on_lower_stair = (x < riser) == (shape[GRADE] > 0)
        edge = min(z, top)
        if on_lower_stair and hypot(x - riser, z - edge) < z - height:
            return (riser, y, edge), (x - riser, 0.0, z - edge + 1e-9)
    h = 1e-4
    along = _stone_height(shape, stones, x + h, y) - _stone_height(shape, stones, x - h, y)
    across = _stone_height(shape, stones, x, y + h) - _stone_height(shape, stones, x, y - h)
    if not shape[RISE]:
        along += ramp_height(shape, x + h) - ramp_height(shape, x - h)
    return (x, y, height), (-along / (2 * h), -across / (2 * h), 1.0)


@kernel
def place_ground(
    shape: np.ndarray,
    stones: np.ndarray,
    sunk: np.ndarray,
    qpos: np.ndarray,
    sensors: np.ndarray,
    planes: np.ndarray,
    turns: np.ndarray,
    friction: np.ndarray,
    foot_pairs: np.ndarray,
) -> None:
    """Move the five planes, and let the ground give under each foot. `sunk` is each footprint's depth."""
    for leg in range(4):
        at = FOOT_POSITION + 3 * leg
        x, y, z = sensors[at], sensors[at + 1], sensors[at + 2]
        point, normal = _tangent(shape, stones, x, y, z)
        i, j = floor(x / _STONE) % _TILE, floor(y / _STONE) % _TILE
        load = sensors[FOOT_FORCE + leg]
        if load > 0:
            depth = shape[SINKAGE] * (0.5 + stones[2, i, j]) * min(load / 100, 1.5)
            sunk[leg] += max(depth - sunk[leg], 0.0) * TIMESTEP / _SINK_TIME
        else:
            sunk[leg] = min(sunk[leg], max(point[2] + 0.03 - z, 0.0))  # the print ends as the foot rises out of it
        grip = shape[FRICTION] * (1 - shape[LOOSENESS] * stones[1, i, j])
        friction[foot_pairs[leg], 0] = friction[foot_pairs[leg], 1] = grip
        _set_plane(planes, turns, leg, (point[0], point[1], point[2] - sunk[leg]), normal)
    x = qpos[0]
    slope = (ramp_height(shape, x + 0.25) - ramp_height(shape, x - 0.25)) / 0.5
    _set_plane(planes, turns, 4, (x, qpos[1], ramp_height(shape, x) - shape[RISE] / 2), (-slope, 0.0, 1.0))
