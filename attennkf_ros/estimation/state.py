"""Everything that the estimator remembers, as one record, so that a step is one kernel call with one argument."""

import numpy as np

from attennkf_ros.estimation.algebra import layout
from attennkf_ros.estimation.contact import FORCE_SENSOR
from attennkf_ros.estimation.ground import FOOTHOLD, GROUND
from attennkf_ros.estimation.inekf import FILTER
from attennkf_ros.estimation.legs import LEG
from attennkf_ros.estimation.signals import OUTPUT_SIZE, SIGNALS, WINDOW
from attennkf_ros.estimation.slip import SLIP
from proprio_ros.estimation.estimate import lay_out

EXTRAS = lay_out(slip=4, contact=4, compensator_weight=1, attention=WINDOW)

SAMPLE = layout(time=(), gyro=3, accel=3, joint_positions=12, foot_force=4)  # NaN stands for nothing new
TUNING = layout(  # the settings of the same names
    gyro_noise=(),
    accel_noise=(),
    gyro_bias_noise=(),
    accel_bias_noise=(),
    joint_noise=(),
    kinematic_noise=(),
    contact_noise=(),
    slip_noise=(),
    slip_speed=(),
    settling_time=(),
    contact_threshold=(),
    foot_compliance=(),
    correct_height=(),
)
METHOD = layout(textbook=(), ignores_force=(), gathers_inputs=())
ROBOT = layout(legs=(LEG, 4), foot_radius=(), imu_position=3, imu_rotation=9)
FOOT = layout(
    sensor=FORCE_SENSOR,
    slip=SLIP,
    foothold=FOOTHOLD,
    angles=3,
    rest_angles=3,  # where the joints were when they last moved
    centre=3,  # m, in base_link
    reach=3,  # m from the IMU to the centre, in the world's axes
    jacobian=9,
    contact=(),
    contact_age=(),  # s since the last contact
    standing=(),  # fixed in space: in contact, not yet moving after it, or part of a resting robot
    load=(),
    learned_contact=(),  # a probability from the contact network, or NaN
    unsensed=(),  # the force sensor is silent, dead or ignored
)
MOTION = layout(
    time=(),
    gyro=3,  # the last reading, in the axes of base_link
    accel=3,
    mean_gyro=3,
    mean_accel=3,
    agitation=(),  # m/s² of quick changes in the acceleration
    turn=3,  # rad and
    travel=3,  # m that the IMU alone has integrated since the last joint sample
    skid_time=(),  # s for which every stance foot has been sliding
    wariness=(),  # 1 after a skid, fading to 0
    gap=(),  # s without the IMU, the last time that there was a gap
    # Seconds since the last ...
    age=(),  # ... reset
    gap_age=(),
    joint_age=(),
    force_age=(),
    swing_age=(),
    pressure_age=(),  # ... reading of a foot on the ground
    support_age=(),  # ... contact
    trust_age=(),  # ... contact that was not rejected as slip
    movement_age=(),
    # Before the start:
    gathered=(),  # samples
    heading=(),  # rad
    started=(),
)
COMPENSATION = layout(
    prediction=(np.dtype(np.float32), OUTPUT_SIZE),
    active=(),  # the robot is stepping on the ground, as in training
    weight=(),
    withheld=3,  # m of the filter's own corrections that the output has yet to follow
    offset=3,  # m from the filter's origin to the published one, with the corrections so far
    offset_variance=3,
)
STATE = layout(
    filter=FILTER,
    sample=SAMPLE,
    tuning=TUNING,
    method=METHOD,
    robot=ROBOT,
    feet=(FOOT, 4),
    motion=MOTION,
    ground=GROUND,
    signals=SIGNALS,
    compensation=COMPENSATION,
    estimate=EXTRAS["attention"].stop,
)
