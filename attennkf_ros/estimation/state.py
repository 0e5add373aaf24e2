"""Everything that the estimator remembers, as one record, so that a step is one kernel call with one argument."""

from attennkf_ros.estimation.algebra import layout
from attennkf_ros.estimation.contact import FORCE_SENSOR
from attennkf_ros.estimation.inekf import FILTER
from attennkf_ros.estimation.legs import LEG
from attennkf_ros.estimation.signals import SIGNALS, WINDOW
from attennkf_ros.estimation.slip import SLIP
from proprio_ros.estimation.estimate import lay_out

EXTRAS = lay_out(slip=4, contact=4, compensator_weight=1, attention=WINDOW)

# NaN in the first value of a stream stands for nothing new.
SAMPLE = layout(time=(), gyro=3, accel=3, joint_positions=12, foot_force=4)
TUNING = layout(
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
    x=32,
)
ROBOT = layout(
    legs=(LEG, 4), foot_radius=(), imu_position=3, imu_rotation=9, textbook=(), ignore_force=(), compensated=()
)
FOOT = layout(
    sensor=FORCE_SENSOR,
    slip=SLIP,
    angles=3,
    rest_angles=3,  # where the joints were when they last moved
    reach=3,  # m from the IMU to the centre of the foot, in base_link
    world_reach=3,  # the same in the world's axes
    jacobian=9,
    contact=(),
    load=(),
    learned_contact=(),  # a probability from the contact network, or NaN
    unsensed=(),  # the force sensor is silent, dead or ignored
)
# Times are durations in s: since each stream's last sample, and for which each condition has held.
MOTION = layout(
    time=(),
    gyro=3,
    accel=3,
    mean_gyro=3,
    mean_accel=3,
    turn=3,  # rad and
    travel=3,  # m that the IMU alone has integrated since the last joint sample
    joint_age=(),
    force_age=(),
    agitation=(),  # m/s²: how far the acceleration has lately been from 1 g
    still_time=(),
    unsupported_time=(),
    rejected_time=(),
    gathered_time=(),
    gathered=(),
    started=(),
    heading=(),  # rad, at which to start
    gap_age=(),
    gap=(),
)
# The compensator's last prediction, in the heading frame, and what it has added up to in the world.
COMPENSATION = layout(tilt=2, velocity=3, drift=3, variance=3, weight=(), offset=3, offset_variance=3)
STATE = layout(
    filter=FILTER,
    sample=SAMPLE,
    tuning=TUNING,
    robot=ROBOT,
    feet=(FOOT, 4),
    motion=MOTION,
    signals=SIGNALS,
    compensation=COMPENSATION,
    estimate=EXTRAS["attention"].stop,
)
