"""Where each foot is, and how far it has moved over the ground since the last joint sample."""

from collections.abc import Sequence

from attennkf_ros.estimation.legs import LEG_COUNT, Body, leg_kinematics
from attennkf_ros.estimation.stages.clock import MAX_ANGLES, is_within
from attennkf_ros.estimation.stages.imu import Imu
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import (
    UP,
    Matrix,
    Vector,
    add,
    apply,
    apply_transposed,
    cross,
    dot,
    load,
    load_at,
    scale,
    store,
    store_matrix,
    subtract,
)


class KinematicsParameters(Parameters):
    repeat_time: float = tuned(0.025, "s", "For this long, identical angles are a 50 Hz driver's repeated reading.")
    pause_angle: float = tuned(0.1, "rad", "Joints that differ by less across a gap have not walked in it.")
    pause_time: float = tuned(1.0, "s", "After a shorter gap the first angles may be old ones, from a queue.")
    most_flattening: float = tuned(0.5, "", "Share of its radius by which a foot can be flattened.")


class FootKinematics(Record):
    angles: Array = array(3)  # as read, with no offset
    centre: Array = array(3)  # m, in base_link
    jacobian: Array = array(3, 3)  # of the centre: a row for each joint
    reach: Array = array(3)  # m from the IMU to the centre, in the world's axes
    roll: Array = array(3)  # m that the centre has moved by rolling, in the world
    slide: Array = array(3)  # m that it seems to have moved besides


class Kinematics(Record):
    feet: Sequence[FootKinematics] = array(LEG_COUNT)
    age: float  # s since the last joint sample


@routine
def has_new_joints(kinematics: Kinematics, joint_positions: Array, p: KinematicsParameters) -> bool:
    is_fresh = kinematics.age > p.repeat_time
    for leg in range(LEG_COUNT):
        is_fresh = is_fresh or load_at(joint_positions, 3 * leg) != load(kinematics.feet[leg].angles)
    return is_fresh and is_within(joint_positions, MAX_ANGLES)


@routine
def has_paused(kinematics: Kinematics, joint_positions: Array, gap: float, p: KinematicsParameters) -> bool:
    """Whether the legs are where they were before a gap: the robot stood, or only its clock moved on."""
    square = 0.0
    for leg in range(LEG_COUNT):
        change = subtract(load_at(joint_positions, 3 * leg), load(kinematics.feet[leg].angles))
        square += dot(change, change)
    return gap > p.pause_time and square < p.pause_angle**2


@routine
def update_reach(foot: FootKinematics, body: Body, rotation: Matrix) -> None:
    store(foot.reach, apply(rotation, subtract(load(foot.centre), load(body.imu_position))))


@routine
def move_leg(
    foot: FootKinematics,
    body: Body,
    leg: int,
    angles: Vector,
    rotation: Matrix,
    offsets: Vector,
    imu: Imu,
    flattening: float,
    p: KinematicsParameters,
) -> None:
    """The round foot is fixed to the calf, so its centre rolls on as the calf turns, the less the flatter it is."""
    centre, jacobian, axes = leg_kinematics(body.legs[leg], add(angles, offsets))
    calf_turn = add(load(imu.turn), apply_transposed(axes, subtract(angles, load(foot.angles))))
    reach_before = load(foot.reach)
    radius = body.foot_radius - min(max(flattening, 0.0), p.most_flattening * body.foot_radius)
    store(foot.angles, angles)
    store(foot.centre, centre)
    store_matrix(foot.jacobian, jacobian)
    update_reach(foot, body, rotation)
    store(foot.roll, scale(cross(apply(rotation, calf_turn), UP), radius))
    store(foot.slide, subtract(add(load(imu.travel), subtract(load(foot.reach), reach_before)), load(foot.roll)))
