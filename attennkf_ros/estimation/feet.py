"""What the legs tell the filter: which feet stand, how they roll, sink and slip, and where they are."""

import math

from attennkf_ros.estimation import inekf
from attennkf_ros.estimation.algebra import (
    UP,
    ZERO,
    Matrix,
    Record,
    Vector,
    add,
    add_scaled,
    apply,
    apply_transposed,
    cross,
    dot,
    follow,
    load,
    load_matrix,
    routine,
    scale,
    store,
    store_matrix,
    subtract,
)
from attennkf_ros.estimation.contact import DEAD_TIME, SWING_SPEED, is_calibrated, read_force
from attennkf_ros.estimation.ground import SHORTEST_STANCE, add_foothold, follow_stance
from attennkf_ros.estimation.inekf import FEET, FIRST_FOOT, VELOCITY, P, V
from attennkf_ros.estimation.inertial import is_resting
from attennkf_ros.estimation.legs import leg_kinematics
from attennkf_ros.estimation.slip import track_foot

STREAM_TIMEOUT = 0.15  # s after which a stream counts as silent
FLIGHT_TIME = 0.5  # s; with no foot down for longer, the robot is lying, carried or blind
REST_ANGLE = 0.004  # rad that a leg's joints may wander at rest
REST_NOISE = 1e-4  # m/√s: the contact noise at rest, low enough for the feet to hold the heading
WALKING_AGITATION = 0.3  # m/s²; legs that swing while the body is calmer than this are not carrying it
GROUND_BAND = 0.025  # m above the lowest foot in which a foot may be standing
UPRIGHT = 0.5  # cosine of the tilt beyond which the robot has fallen
SINK_FACTOR = 1.75  # vertical over level contact noise
LINGER_TIME = 0.07  # s
SKID_ACCELERATION = 0.4  # m/s²
WARY_FACTOR, WARY_TIME = 8.0, 0.5  # more contact noise after a skid, whose feet stop only slowly, and for how many s
REJECTED = 0.2  # trust below which a foot counts as rejected


@routine
def sense_forces(s: Record) -> None:
    dt = min(s.motion.force_age, STREAM_TIMEOUT)
    for leg in range(4):
        foot = s.feet[leg]
        read_force(foot.sensor, s.sample.foot_force[leg], dt, foot.slip.speed, s.tuning.contact_threshold)
        if foot.sensor.pressed or not is_calibrated(foot.sensor):
            s.motion.pressure_age = 0.0
    s.motion.force_age = 0.0


@routine
def _let_foot_move(s: Record, leg: int, roll: Vector, dt: float) -> None:
    """The process model of an anchored foot: it rolls, and wanders as far as it is unloaded or seems to slip."""
    f, foot, noise, sink = s.filter, s.feet[leg], s.tuning.contact_noise, 1.0
    if is_resting(s):
        noise = REST_NOISE
    elif not s.method.textbook:
        store(f.columns[FIRST_FOOT + leg], add(load(f.columns[FIRST_FOOT + leg]), roll))
        # The longer a robot sways without a step, the surer it is that its feet go nowhere.
        planted = min(max(min(s.motion.swing_age, s.motion.age) - 1, 0.0), 25.0)
        noise *= (1 + WARY_FACTOR * s.motion.wariness) / (1 + 2 * planted)
        noise, sink = noise / (foot.slip.trust * min(0.4 + 0.7 * foot.load, 1.0)), SINK_FACTOR
    variance = noise * noise * dt
    inekf.add_variance(f, FEET + 3 * leg, (variance, variance, variance * sink * sink))


@routine
def move_feet(s: Record) -> None:
    """Run the kinematics on a new joint sample, and see how each foot has moved over the ground since the last."""
    f, motion = s.filter, s.motion
    rotation, dt = load_matrix(f.rotation), motion.joint_age
    doubt = f.covariance[VELOCITY, VELOCITY] + f.covariance[VELOCITY + 1, VELOCITY + 1]
    for leg in range(4):
        foot, angles = s.feet[leg], load(s.sample.joint_positions[3 * leg :])
        centre, jacobian, axes = leg_kinematics(s.robot.legs[leg], angles)
        reach = apply(rotation, subtract(centre, load(s.robot.imu_position)))
        if dt < STREAM_TIMEOUT:
            # The round foot is fixed to the calf, so its centre moves on as the calf turns, the less the flatter it is.
            calf_turn = add(load(motion.turn), apply_transposed(axes, subtract(angles, load(foot.angles))))
            radius = s.robot.foot_radius - min(max(f.compliance * foot.load, 0.0), 0.5 * s.robot.foot_radius)
            roll = scale(cross(apply(rotation, calf_turn), UP), radius)
            displacement = add(load(motion.travel), subtract(reach, load(foot.reach)))
            track_foot(foot.slip, subtract(displacement, roll), dt, doubt, s.tuning)
            if foot.slip.speed > 0.5 * SWING_SPEED:
                motion.swing_age = 0.0
                foot.sensor.idle_time += dt if motion.agitation > WALKING_AGITATION else 0.0
            if f.anchored[leg]:
                _let_foot_move(s, leg, roll, dt)
        elif f.anchored[leg]:
            inekf.release(f, leg)
        wander = subtract(angles, load(foot.rest_angles))
        if dot(wander, wander) > REST_ANGLE**2:
            store(foot.rest_angles, angles)
            motion.movement_age = 0.0
        store(foot.angles, angles)
        store(foot.centre, centre)
        store(foot.reach, reach)
        store_matrix(foot.jacobian, jacobian)
    store(motion.turn, ZERO)
    store(motion.travel, ZERO)
    motion.joint_age = 0.0


@routine
def choose_contacts(s: Record, dt: float) -> bool:
    """Take each foot's contact from its force sensor, failing that from the network, failing that from its height.

    Returns whether any foot needs the network.
    """
    motion, lowest, needs_network = s.motion, math.inf, False
    for leg in range(4):
        lowest = min(lowest, s.feet[leg].reach[2])
    silent = s.method.ignores_force > 0 or motion.force_age > STREAM_TIMEOUT
    walks_unfelt = motion.pressure_age > 0.25 and motion.swing_age < 0.25 and motion.agitation > 3 * WALKING_AGITATION
    sighted = motion.joint_age <= STREAM_TIMEOUT
    for leg in range(4):
        foot = s.feet[leg]
        sensor, load_before, unsensed = (
            foot.sensor,
            foot.load,
            silent or walks_unfelt or foot.sensor.idle_time > DEAD_TIME,
        )
        sensed = not unsensed and is_calibrated(sensor)
        foot.unsensed, foot.load = 1.0 if unsensed else 0.0, sensor.load if sensed else 1.0
        if not sighted or s.filter.rotation[8] < UPRIGHT:
            contact = False
        elif sensed:
            contact = sensor.pressed > 0
        elif unsensed and foot.learned_contact >= 0:
            contact = foot.learned_contact > 0.5
        else:
            contact = foot.reach[2] < lowest + GROUND_BAND and (unsensed or sensor.force != 0)
        if not unsensed:
            foot.learned_contact = math.nan
        if contact and foot.contact and not s.method.textbook:
            s.filter.load_change[leg] += foot.load - load_before
        foot.contact = 1.0 if contact else 0.0
        foot.contact_age = 0.0 if contact else foot.contact_age + dt
        # Sensors release early or late, so a foot that has not begun to move is kept a little longer.
        lingers = (
            foot.standing > 0 and foot.contact_age < LINGER_TIME and foot.slip.trust > 0.5 and not s.method.textbook
        )
        foot.standing = 1.0 if contact or (sighted and (lingers or is_resting(s))) else 0.0
        needs_network = needs_network or unsensed
    return needs_network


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
def observe_feet(s: Record, dt: float) -> None:
    """Gather the correction from every foot that was down and still is."""
    f, motion = s.filter, s.motion
    contacts, standing, trust, slide = 0.0, 0.0, 0.0, ZERO
    for leg in range(4):
        foot = s.feet[leg]
        if motion.joint_age == 0 and f.anchored[leg] and foot.standing:
            inekf.observe_foot(f, leg, load(foot.reach), _kinematic_noise(s, leg))
        contacts, standing = contacts + foot.contact, standing + foot.standing
        trust = max(trust, foot.standing * foot.slip.trust)
        slide = add_scaled(slide, load(foot.slip.velocity), foot.contact)
    motion.support_age = 0.0 if contacts else motion.support_age + dt
    if standing:
        # Friction pushes the body against a real skid. A slip that is only an error of the filter shows no such thing.
        x, y, _ = apply(load_matrix(f.rotation), load(motion.mean_accel))
        skids = x * slide[0] + y * slide[1] < -SKID_ACCELERATION * math.sqrt(slide[0] ** 2 + slide[1] ** 2)
        motion.trust_age = 0.0 if trust > REJECTED else motion.trust_age + (0.15 if skids else 1.0) * dt
        motion.skid_time = 0.0 if trust > REJECTED else motion.skid_time + (dt if skids else 0.0)
        wariness = min((motion.skid_time - 0.1) / 0.2, 1.0)
        motion.wariness = max(wariness, motion.wariness * (1 - follow(dt, WARY_TIME)))
    elif motion.support_age > FLIGHT_TIME:
        # On its own the IMU would run away. A robot that lies or is carried goes nowhere fast.
        variance = (0.003 if is_resting(s) else 0.3) ** 2 / dt
        noise = (variance, 0.0, 0.0), (0.0, variance, 0.0), (0.0, 0.0, variance)
        inekf.observe(f, VELOCITY, 0, 0.0, scale(load(f.columns[V]), -1.0), noise)
        motion.trust_age = s.ground.count = 0.0


@routine
def update_anchors(s: Record, dt: float) -> None:
    """After the correction, anchor the feet that have touched down, and release those that have lifted."""
    f = s.filter
    for leg in range(4):
        foot, foothold = s.feet[leg], s.feet[leg].foothold
        if s.motion.joint_age == 0:
            reach = apply(load_matrix(f.rotation), subtract(load(foot.centre), load(s.robot.imu_position)))
            store(foot.reach, reach)  # so that the correction is not mistaken for a movement of the foot
            if foot.standing and not f.anchored[leg]:
                inekf.anchor(f, leg, reach, _kinematic_noise(s, leg))
                foothold.duration = foothold.best_trust = 0.0
            if foot.contact:
                follow_stance(foothold, add(load(f.columns[P]), reach), foot.slip.trust * min(foot.load, 1.0))
        foothold.duration += foot.standing * dt
        if f.anchored[leg] and not foot.standing:
            inekf.release(f, leg)
            if s.tuning.correct_height and foothold.duration > SHORTEST_STANCE and foothold.best_trust > REJECTED:
                add_foothold(s.ground, foothold, load(f.columns[P]), s.motion.time)
