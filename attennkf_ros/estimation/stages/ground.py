"""The ground under the robot: the plane through the places where its four feet last stood."""

from attennkf_ros.estimation.legs import LEG_COUNT
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import (
    UP,
    Vector,
    add,
    blend,
    cross,
    dot,
    load,
    low_pass_share,
    norm,
    scale,
    store,
    subtract,
)


class GroundParameters(Parameters):
    smoothing: float = tuned(0.3, "s", "Low-pass of the plane's normal, over about one stride.")


class Ground(Record):
    points: Array = array(LEG_COUNT, 3)  # the feet's centres, in the filter's world
    has_stood: Array = array(LEG_COUNT, of=int)
    normal: Array = array(3)


@routine
def track_sole(g: Ground, leg: int, centre: Vector, stands: bool) -> None:
    if stands or not g.has_stood[leg]:
        store(g.points[leg], centre)
    if stands:
        g.has_stood[leg] = True


@routine
def fit_ground(g: Ground, base: Vector, foot_radius: float, dt: float, p: GroundParameters) -> tuple[Vector, float]:
    """The unit normal, and the height of `base` straight above the surface."""
    front_right, front_left = load(g.points[0]), load(g.points[1])
    rear_right, rear_left = load(g.points[2]), load(g.points[3])
    normal = cross(subtract(front_right, rear_left), subtract(front_left, rear_right))
    normal = scale(normal, 1 / norm(normal)) if normal[2] > 0 else UP
    normal = blend(load(g.normal), normal, low_pass_share(dt, p.smoothing) if g.normal[2] else 1.0)
    store(g.normal, scale(normal, 1 / norm(normal)))
    middle = scale(add(add(front_right, front_left), add(rear_right, rear_left)), 1 / LEG_COUNT)
    return load(g.normal), (dot(load(g.normal), subtract(base, middle)) + foot_radius) / g.normal[2]
