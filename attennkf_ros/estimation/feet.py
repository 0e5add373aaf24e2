"""What a joint sample tells the filter: which feet stand, how they roll, sink and slip, and where they are."""

import math

from attennkf_ros.estimation import inekf
from attennkf_ros.estimation.algebra import (
    UP,
    ZERO,
    Matrix,
    Record,
    add,
    add_scaled,
    apply,
    apply_transposed,
    cross,
    dot,
    load,
    load_matrix,
    routine,
    scale,
    store,
    store_matrix,
    subtract,
)
from attennkf_ros.estimation.contact import DEAD_TRAVEL, SWING_SPEED, is_calibrated, read_force
from attennkf_ros.estimation.inekf import FEET, FIRST_FOOT, VELOCITY
from attennkf_ros.estimation.legs import leg_kinematics
from attennkf_ros.estimation.slip import track_foot

STREAM_TIMEOUT = 0.15  # s after which a stream counts as silent
REST_TIME = 0.3  # s of stillness after which the robot counts as resting
REST_ANGLE = 0.004  # rad that a joint may wander at rest
REST_NOISE = 1e-4  # m/√s: the contact noise at rest, low enough for the feet to hold the heading
WALKING_AGITATION = 0.5  # m/s²; legs that swing while the body is calmer than this are not carrying it
GROUND_BAND = 0.025  # m above the lowest foot in which a foot may be standing


@routine
def sense_forces(s: Record) -> None:
    on = s.tuning.contact_threshold
    for leg in range(4):
        foot = s.feet[leg]
        dt = min(s.motion.force_age, STREAM_TIMEOUT)
        read_force(foot.sensor, s.sample.foot_force[leg], dt, foot.slip.speed, on, s.tuning.x[4] * on)
    s.motion.force_age = 0.0


@routine
def move_feet(s: Record) -> None:
    """Run the kinematics, and let each anchored foot roll and, as far as it seems to slip, wander."""
    f, motion, tuning = s.filter, s.motion, s.tuning
    rotation, dt = load_matrix(f.rotation), motion.joint_age
    doubt = f.covariance[VELOCITY, VELOCITY] + f.covariance[VELOCITY + 1, VELOCITY + 1]
    for leg in range(4):
        foot, angles = s.feet[leg], load(s.sample.joint_positions[3 * leg :])
        centre, jacobian, axes = leg_kinematics(s.robot.legs[leg], angles)
        reach = subtract(centre, load(s.robot.imu_position))
        world_reach = apply(rotation, reach)
        if dt < STREAM_TIMEOUT:
            # The round foot is fixed to the calf, so its centre moves on as the calf turns.
            calf_turn = add(load(motion.turn), apply_transposed(axes, subtract(angles, load(foot.angles))))
            roll = scale(cross(apply(rotation, calf_turn), UP), s.robot.foot_radius)
            swing = subtract(world_reach, load(foot.world_reach))
            track_foot(foot.slip, subtract(add(load(motion.travel), swing), roll), dt, doubt, tuning)
            if motion.agitation > WALKING_AGITATION and foot.slip.speed > SWING_SPEED:
                foot.sensor.idle_travel += foot.slip.speed * dt
            if f.anchored[leg]:
                noise = foot.slip.noise
                if s.robot.textbook:
                    noise = tuning.contact_noise
                else:
                    store(f.columns[FIRST_FOOT + leg], add(load(f.columns[FIRST_FOOT + leg]), roll))
                    noise = (
                        REST_NOISE
                        if motion.still_time > REST_TIME
                        else noise / min(max(foot.load, 0.1), 1.0) ** tuning.x[5]
                    )
                variance = noise * noise * dt
                inekf.add_variance(f, FEET + 3 * leg, (variance, variance, variance * tuning.x[6] ** 2))
        wander = subtract(angles, load(foot.rest_angles))
        if dot(wander, wander) > REST_ANGLE**2:
            store(foot.rest_angles, angles)
            motion.still_time = 0.0
        store(foot.angles, angles)
        store(foot.reach, reach)
        store(foot.world_reach, world_reach)
        store_matrix(foot.jacobian, jacobian)
    store(motion.turn, ZERO)
    store(motion.travel, ZERO)
    motion.joint_age = 0.0


@routine
def choose_contacts(s: Record) -> None:
    """Take each foot's contact from its force sensor, failing that from the network, failing that from its height."""
    lowest = math.inf
    for leg in range(4):
        lowest = min(lowest, s.feet[leg].world_reach[2])
    silent = s.robot.ignore_force > 0 or s.motion.force_age > STREAM_TIMEOUT
    upright = s.filter.rotation[8] > 0.5
    for leg in range(4):
        foot = s.feet[leg]
        sensor, load_before = foot.sensor, foot.load
        foot.unsensed = 1.0 if silent or sensor.idle_travel > DEAD_TRAVEL else 0.0
        if s.motion.joint_age > STREAM_TIMEOUT or not upright:
            contact = False
        elif not foot.unsensed and is_calibrated(sensor):
            contact, foot.load = sensor.pressed > 0, sensor.load
        elif foot.unsensed and foot.learned_contact >= 0:
            contact, foot.load = foot.learned_contact > 0.5, 1.0
        else:
            contact, foot.load = foot.world_reach[2] < lowest + GROUND_BAND and (silent or sensor.force != 0), 1.0
        if contact and foot.contact and abs(foot.load - load_before) < 0.9:
            s.filter.load_change[leg] += foot.load - load_before
        if contact and not foot.contact:
            foot.slip.disturbance = max(foot.slip.disturbance, s.tuning.x[7])
        foot.contact = 1.0 if contact else 0.0


@routine
def _kinematic_noise(s: Record, leg: int) -> Matrix:
    """R J Σ Jᵀ Rᵀ for the encoders, plus the same in every direction for play and flex."""
    rotation, jacobian = load_matrix(s.filter.rotation), load_matrix(s.feet[leg].jacobian)
    floor = s.tuning.kinematic_noise**2
    x, y, z = (floor, 0.0, 0.0), (0.0, floor, 0.0), (0.0, 0.0, floor)
    for joint in range(3):
        step = scale(apply(rotation, jacobian[joint]), s.tuning.joint_noise)
        x, y, z = add_scaled(x, step, step[0]), add_scaled(y, step, step[1]), add_scaled(z, step, step[2])
    return x, y, z


@routine
def observe_feet(s: Record) -> None:
    """Gather the correction from every foot that was down and still is."""
    for leg in range(4):
        if s.filter.anchored[leg] and s.feet[leg].contact:
            inekf.observe_foot(s.filter, leg, load(s.feet[leg].world_reach), _kinematic_noise(s, leg))


@routine
def update_anchors(s: Record) -> None:
    """After the correction, anchor the feet that have touched down and release those that have lifted."""
    f = s.filter
    for leg in range(4):
        foot = s.feet[leg]
        reach = apply(load_matrix(f.rotation), load(foot.reach))
        if s.motion.joint_age == 0:
            store(foot.world_reach, reach)  # so that the correction is not mistaken for a movement of the foot
            if foot.contact and not f.anchored[leg]:
                inekf.anchor(f, leg, reach, _kinematic_noise(s, leg))
        if f.anchored[leg] and not foot.contact:
            inekf.release(f, leg)
