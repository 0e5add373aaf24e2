"""A recording as a bag, with the topics that the node reads by default."""

import numpy as np
from tqdm import tqdm

from attennkf_ros.inputs.names import FOOT_NAMES, JOINT_NAMES
from attennkf_ros.sim.sensors import Recording
from proprio_ros.messages.bag import BagWriter
from proprio_ros.messages.encoders import ImuEncoder, JointStateEncoder, OdometryEncoder, TransformsEncoder
from proprio_ros.messages.types import IMU, JOINT_STATE, ODOMETRY, TF

START = 1_700_000_000 * 10**9  # ns; any time that is not zero would do


def write_recording(bag: BagWriter, recording: Recording, with_force: bool = True) -> None:
    r = recording
    joints = {"position": r.joint_positions} | ({} if r.joint_velocities is None else {"velocity": r.joint_velocities})
    encode_imu, encode_truth = ImuEncoder("imu_link"), OdometryEncoder("world", "base_link")
    encode_joints = JointStateEncoder(JOINT_NAMES, *joints)
    encode_force = JointStateEncoder(FOOT_NAMES, "effort")
    mounting = TransformsEncoder([("base_link", "imu_link")])(START, (*r.imu_position, 0.0, 0.0, 0.0, 1.0))
    bag.write("/tf_static", TF, START, mounting)
    exact = np.zeros(36)
    for row, time in enumerate(tqdm(r.time, "Writing", unit="sample", disable=None, leave=False)):
        stamp = START + round(time * 1e9)
        bag.write("/imu/data", IMU, stamp, encode_imu(stamp, r.gyro[row], r.accel[row]))
        bag.write("/joint_states", JOINT_STATE, stamp, encode_joints(stamp, *(rows[row] for rows in joints.values())))
        if with_force:
            bag.write("/foot_force", JOINT_STATE, stamp, encode_force(stamp, r.foot_force[row]))
        truth = (r.position[row], r.orientation[row], exact, r.velocity[row], r.angular_velocity[row], exact)
        bag.write("/ground_truth", ODOMETRY, stamp, encode_truth(stamp, np.concatenate(truth)))
