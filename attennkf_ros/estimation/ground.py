"""Height drift, measured against the robot's own footholds.

Feet sink, settle and are released late, so the filter's height creeps by millimetres a step. The ground does not move,
though, and the rear feet come to where the front ones were. A small Kalman filter follows the ground under the robot,
at whatever slope, and the drift that best explains the footholds. Where the ground is no plane, as on stairs, it
compares a foothold with an earlier one on the same tread instead. Nothing here returns to the InEKF.
"""

import math

from attennkf_ros.estimation.algebra import Record, Vector, follow, layout, load, routine, store

HEIGHT, SLOPE_X, SLOPE_Y, DRIFT_RATE, DRIFT, SIZE = range(6)  # m under the IMU, rise over run, m/s, m
KEPT = 24  # footholds

FOOTHOLD = layout(point=3, best_trust=(), duration=())  # of a stance in progress
GROUND = layout(
    state=SIZE,
    covariance=(SIZE, SIZE),
    row=SIZE,  # work space: the observation,
    spread=SIZE,  # and its covariance with the state
    centre=2,
    time=(),
    roughness=(),  # m²: the scatter of footholds about the plane
    planarity=(),  # 1 on a plane, 0 on steps
    footholds=(KEPT, 5),  # x, y, z, the drift then, time
    count=(),
    correction=(),  # m added to the published height
    correction_rate=(),
)

SHORTEST_STANCE = 0.08  # s
FOOTHOLD_NOISE, TREAD_NOISE = 0.01, 0.005  # m
STEP_HEIGHT = 0.023  # m; a foothold further than this from where it was expected is on another step
TREAD_RADIUS = 0.15  # m within which an earlier foothold may be on the same tread
STAIRS = 9e-4  # m: scatter times slope, above which the ground is taken for stairs
SMOOTHING = 0.3  # s over which a correction reaches the output


@routine
def follow_stance(foothold: Record, point: Vector, trust: float) -> None:
    """Keep the last point of the stance that the filter trusted: by then every foot has sunk as far as it will."""
    foothold.best_trust = max(foothold.best_trust, trust)
    if trust >= 0.55 * foothold.best_trust:
        store(foothold.point, point)


@routine
def _observe(g: Record, innovation: float, variance: float, share: float) -> None:
    """A scalar update along `g.row`, in which the drift takes only `share` of its gain (a Schmidt update)."""
    for i in range(SIZE):
        g.spread[i] = 0.0
        for j in range(SIZE):
            g.spread[i] += g.covariance[i, j] * g.row[j]
        variance += g.row[i] * g.spread[i]
    for i in range(SIZE):
        a = share if i >= DRIFT_RATE else 1.0
        g.state[i] += a * g.spread[i] * innovation / variance
        for j in range(SIZE):
            b = share if j >= DRIFT_RATE else 1.0
            g.covariance[i, j] -= (a + b - a * b) * g.spread[i] * g.spread[j] / variance


@routine
def _advance(g: Record, dx: float, dy: float, dt: float) -> None:
    for target, source, k in ((HEIGHT, SLOPE_X, dx), (HEIGHT, SLOPE_Y, dy), (DRIFT, DRIFT_RATE, dt)):
        g.state[target] += k * g.state[source]
        for j in range(SIZE):
            g.covariance[target, j] += k * g.covariance[source, j]
        for j in range(SIZE):
            g.covariance[j, target] += k * g.covariance[j, source]
    g.covariance[DRIFT, DRIFT] += 0.002**2 * dt
    g.covariance[DRIFT_RATE, DRIFT_RATE] += (0.014 + 0.8 * min(abs(g.state[DRIFT_RATE]), 0.1)) ** 2 * dt


@routine
def _begin(g: Record, height: float) -> None:
    for i in range(SIZE):
        for j in range(SIZE):
            g.covariance[i, j] = 0.0
    for i, deviation in ((HEIGHT, 1.0), (SLOPE_X, 0.3), (SLOPE_Y, 0.3), (DRIFT_RATE, 0.05)):
        g.state[i], g.covariance[i, i] = 0.0, deviation**2
    g.state[HEIGHT], g.roughness = height - g.state[DRIFT], FOOTHOLD_NOISE**2


@routine
def add_foothold(g: Record, foothold: Record, centre: Vector, time: float) -> None:
    """Learn from a stance that has ended. `centre` is where the IMU is now."""
    x, y, z = load(foothold.point)
    state, row = g.state, g.row
    dx, dy = centre[0] - g.centre[0], centre[1] - g.centre[1]
    if g.count == 0:
        dx = dy = 0.0
        _begin(g, z)
    _advance(g, dx, dy, min(time - g.time, 0.4) if g.count else 0.0)
    g.centre[0], g.centre[1], g.time = centre[0], centre[1], time

    row[HEIGHT], row[SLOPE_X], row[SLOPE_Y], row[DRIFT_RATE], row[DRIFT] = 1.0, x - centre[0], y - centre[1], 0.0, 1.0
    innovation, doubt = z, 0.0
    for i in range(SIZE):
        innovation -= row[i] * state[i]
        for j in range(SIZE):
            doubt += row[i] * g.covariance[i, j] * row[j]
    scatter = innovation**2 * (
        1 - doubt / (doubt + g.roughness + 0.5 * FOOTHOLD_NOISE**2)
    )  # less the plane's own share
    g.roughness = min(max(g.roughness + 0.17 * (scatter - g.roughness), 1e-8), 0.1**2)
    stairs = g.roughness * (state[SLOPE_X] ** 2 + state[SLOPE_Y] ** 2) / STAIRS**2
    g.planarity = 1 / (1 + stairs**3 + (scatter / STEP_HEIGHT**2) ** 3)
    # The rougher the ground, the sooner the plane is forgotten as the robot moves on.
    distance, unevenness = math.sqrt(dx * dx + dy * dy), g.roughness**2 / 0.005**2
    g.covariance[HEIGHT, HEIGHT] += (0.003**2 + 0.7 * unevenness) * distance
    for i in (SLOPE_X, SLOPE_Y):
        g.covariance[i, i] += (0.012**2 + 20 * unevenness) * distance
    _observe(g, innovation, g.roughness + FOOTHOLD_NOISE**2, g.planarity)

    nearest, rise, age = TREAD_RADIUS**2, 0.0, 0.0
    for i in range(int(min(g.count, KEPT))):
        earlier = g.footholds[i]
        square = (x - earlier[0]) ** 2 + (y - earlier[1]) ** 2
        # Level with or without the drift since then, so that a wrong drift rate cannot hide the evidence against it.
        level = min(abs(z - earlier[2]), abs(z - earlier[2] - state[DRIFT] + earlier[3])) < STEP_HEIGHT
        if level and square < nearest and 0.2 < time - earlier[4] < 4.0:
            nearest, rise, age = square, z - earlier[2], time - earlier[4]
    slot = g.footholds[int(g.count) % KEPT]
    slot[0], slot[1], slot[2], slot[3], slot[4] = x, y, z, state[DRIFT], time
    g.count += 1
    if age > 0 and g.planarity < 0.99:
        row[HEIGHT], row[SLOPE_X], row[SLOPE_Y], row[DRIFT_RATE], row[DRIFT] = 0.0, 0.0, 0.0, age, 0.0
        _observe(g, rise - age * state[DRIFT_RATE], TREAD_NOISE**2 / (1 - g.planarity), 1.0)


@routine
def smooth_correction(g: Record, dt: float) -> None:
    change = follow(dt, SMOOTHING) * (-g.state[DRIFT] - g.correction)
    g.correction += change
    g.correction_rate = change / dt
