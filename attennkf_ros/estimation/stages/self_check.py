"""The estimator's check of itself. While its assumptions do not hold, the published covariance grows to match.

It assumes that the sensors are read as they are wired (wiring_check.py), and that the body moves only as its legs move
it. A body that moves over legs that do not is carried, or stands on a floor that moves.
"""

import math

from attennkf_ros.estimation.legs import LEG_COUNT, Body
from attennkf_ros.estimation.stages.wiring_check import FITS, Wiring, WiringParameters, check_window
from proprio_ros.estimation.estimate import Array, Odometry
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import (
    ZERO,
    Vector,
    add_scaled,
    blend,
    load,
    low_pass_share,
    norm,
    scale,
    store,
    subtract,
)


class SelfCheckParameters(Parameters):
    wiring: WiringParameters
    window: float = tuned(0.075, "s", "Long enough to average out noise and flex, and shorter than any stance.")
    longest_step: float = tuned(0.05, "s", "Over more, the turn of a window is not known well enough.")
    gravity_time: float = tuned(1.0, "s", "Low-pass that takes gravity and bias out of the acceleration.")
    still_speed: float = tuned(0.03, "m/s", "Of a foot in base_link. Less is flex, or the encoders' noise.")
    least_jolt: float = tuned(0.3, "m/s²", "A person's walk shakes a load more than this,")
    least_sway: float = tuned(0.1, "rad/s", "or rocks it faster.")
    carried_time: float = tuned(1.5, "s", "Of such motion, which is longer than a skid, or a shove by hand.")
    calming: float = tuned(0.5, "", "Of each calm moment that is taken off that time, as a carry has some too.")
    planted: float = tuned(0.01, "m", "That feet may move in base_link while the legs count as still.")
    floor_turn: float = tuned(0.1, "rad", "Over still legs: more than those feet could give,")
    floor_time: float = tuned(5.0, "s", "within this time, so that a gyro's bias does not add up to it.")
    carried_speed: float = tuned(0.6, "m/s", "At which the error grows in a carry: half a brisk walk.")
    least_speed: float = tuned(0.2, "m/s", "At which it grows when miswired, as the estimate may hardly move,")
    least_rate: float = tuned(0.1, "rad/s", "nor turn.")
    suspect_time: float = tuned(10.0, "s", "Of walking before a fault is found, whose motion is then doubted too.")


class SelfCheck(Record):
    wiring: Wiring
    time: float  # s on the samples' clock
    age: float  # s since the start
    without_joints: float  # s of steps, so not of gaps
    is_upright: bool
    is_supported: bool  # if not, whatever the legs do moves nothing
    # The window so far:
    span: float  # s
    is_whole: bool
    turn: Array = array(3)  # rad, in base_link
    push: Array = array(3)  # m/s: the summed acceleration, in the world
    down: Array = array(LEG_COUNT)  # 1 for each foot that has stood throughout
    # Motion that the legs do not explain:
    gravity: Array = array(3)  # m/s², in the world
    still_time: float  # s for which the legs have been still
    sway_time: float  # s
    planted: Array = array(LEG_COUNT, 3)  # m: where the feet were when they last moved
    floor_turn: float  # rad about the vertical since then; a robot may tip over still legs, but not turn
    # What is wrong, each since this age, or 0:
    fallen_since: float
    carried_since: float
    miswired_since: float
    handled_at: float  # the age at which it was last fallen or carried
    # Standard deviations that are added to the output, and those that will be if a fault is found:
    position_error: float  # m
    heading_error: float  # rad
    speed_error: float  # m/s
    suspect_path: float  # m
    suspect_turn: float  # rad


@routine
def check_self(
    check: SelfCheck, body: Body, angles: Array, contact: Array, accel: Vector, out: Odometry, p: SelfCheckParameters
) -> None:
    """Call once `out` is written. `angles` are NaN if there are no new ones; `accel` is in the world's axes."""
    dt = out.time - check.time if check.age else p.longest_step / 2
    check.time, check.age = out.time, check.age + abs(dt)
    if not 0 < dt < p.longest_step:
        check.is_whole, dt = False, p.longest_step
    check.span += dt
    store(check.turn, add_scaled(load(check.turn), load(out.angular_velocity), dt))
    store(check.push, add_scaled(load(check.push), accel, dt))
    for leg in range(LEG_COUNT):
        check.down[leg] *= contact[leg]
    check.without_joints = check.without_joints + dt if math.isnan(angles[0]) else 0.0
    if check.span > p.window and not check.without_joints:
        _end_window(check, body, angles, out, p)
        check.span, check.is_whole = 0.0, True
        store(check.turn, ZERO)
        store(check.push, ZERO)
        for leg in range(LEG_COUNT):
            check.down[leg] = contact[leg]
    for axis in range(3):
        out.pose_covariance[axis, axis] += check.position_error**2
        out.twist_covariance[axis, axis] += check.speed_error**2
    out.pose_covariance[5, 5] += check.heading_error**2


@routine
def _end_window(check: SelfCheck, body: Body, angles: Array, out: Odometry, p: SelfCheckParameters) -> None:
    wiring = check.wiring
    check.fallen_since = _since(check.fallen_since, not check.is_upright, check.age)
    is_whole = check.is_whole and check.span < 2 * p.window
    standing = check.down[0] + check.down[1] + check.down[2] + check.down[3]
    if not is_whole or check.fallen_since or check.carried_since:
        for leg in range(LEG_COUNT):
            check.down[leg] = 0.0
    before = load(wiring.feet[0, 0]), load(wiring.feet[0, 1]), load(wiring.feet[0, 2]), load(wiring.feet[0, 3])
    check_window(wiring, body, angles, check.down, load(check.turn), check.span, p.wiring)
    foot_speed = 0.0
    for leg in range(LEG_COUNT):
        foot_speed = max(foot_speed, norm(subtract(load(wiring.feet[0, leg]), before[leg])) / check.span)
    if is_whole:
        is_swayed, is_turned = _is_swayed(check, foot_speed if check.is_supported else 0.0, p), _is_turned(check, p)
        is_carried = (is_swayed or is_turned) and not check.fallen_since
        check.carried_since = _since(check.carried_since, is_carried, check.age)
    check.miswired_since = _since(check.miswired_since, wiring.verdict > FITS, check.age)
    if check.fallen_since or check.carried_since:
        check.handled_at = check.age
    _grow_errors(check, norm(load(out.linear_velocity)), foot_speed > p.least_speed and standing > 0, p)


@routine
def _since(since: float, holds: bool, age: float) -> float:
    return (since if since else age) if holds else 0.0


@routine
def _is_swayed(check: SelfCheck, foot_speed: float, p: SelfCheckParameters) -> bool:
    span, accel = check.span, scale(load(check.push), 1 / check.span)
    is_still = foot_speed < p.still_speed
    check.still_time = check.still_time + span if is_still else 0.0  # or the end of a walk would linger in the mean
    share = span / min(max(check.still_time, span), p.gravity_time)
    store(check.gravity, blend(load(check.gravity), accel, share))
    jolt, rate = norm(subtract(accel, load(check.gravity))), norm(load(check.turn)) / span
    if is_still and (jolt > p.least_jolt or rate > p.least_sway):
        check.sway_time = min(check.sway_time + span, 2 * p.carried_time)
    else:
        check.sway_time = max(check.sway_time - p.calming * span, 0.0)
    return check.sway_time > p.carried_time


@routine
def _is_turned(check: SelfCheck, p: SelfCheckParameters) -> bool:
    feet, share = check.wiring.feet[0], low_pass_share(check.span, p.floor_time)
    check.floor_turn = (1 - share) * check.floor_turn + check.turn[2]
    for leg in range(LEG_COUNT):
        if norm(subtract(load(feet[leg]), load(check.planted[leg]))) > p.planted:
            store(check.planted[leg], load(feet[leg]))
            check.floor_turn = 0.0
    return abs(check.floor_turn) > p.floor_turn


@routine
def _grow_errors(check: SelfCheck, speed: float, is_stepping: bool, p: SelfCheckParameters) -> None:
    """The errors are systematic, so their deviations add up, not their variances."""
    span, turn = check.span, abs(check.turn[2])
    check.speed_error = 0.0
    if is_stepping:
        kept = 1 - low_pass_share(span, p.suspect_time)
        check.suspect_path = kept * check.suspect_path + max(speed, p.least_speed) * span
        check.suspect_turn = kept * check.suspect_turn + max(turn, p.least_rate * span)
    if check.miswired_since:
        check.position_error += check.suspect_path
        check.heading_error += check.suspect_turn
        check.suspect_path = check.suspect_turn = 0.0
        check.speed_error = max(speed, p.least_speed) if is_stepping else 0.0
    if check.carried_since:
        span += p.carried_time if check.carried_since == check.age else 0.0  # it began that long ago
        check.speed_error = p.carried_speed if check.sway_time > p.carried_time else 0.0
        check.position_error += check.speed_error * span
        check.heading_error += turn
    check.heading_error = min(check.heading_error, math.pi)
