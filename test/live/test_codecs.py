"""The raw CDR codecs against rclpy's own serialisation. A name's length moves every field behind it."""

from itertools import product

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from attennkf_ros.inputs.unitree import GO1_HIGH_STATE, GO1_LOW_STATE, GO2_LOW_STATE, register_type
from proprio_ros.live.inbox import message_class
from proprio_ros.messages.cdr import Decoder, Layout, xyz
from proprio_ros.messages.encoders import ImuEncoder, JointStateEncoder, OdometryEncoder, TransformsEncoder
from proprio_ros.messages.types import IMU, JOINT_STATE, TF

STAMP, TIME = 1_700_000_000_123_456_789, Time(sec=1_700_000_000, nanosec=123_456_789)
NAMES = [*("f" * length for length in range(257)), "脚", "röbot/imu"]
PAIRS = list(product(["p" * length for length in range(17)], ["c" * length for length in range(17)]))
NUMBERS = np.random.default_rng(0).normal(size=85).tolist()


def parts(*vectors):
    return [getattr(vector, axis) for vector in vectors for axis in vector.get_fields_and_field_types()]


def test_rclpy_reads_an_encoded_imu():
    for frame in NAMES:
        message = deserialize_message(ImuEncoder(frame)(STAMP, NUMBERS[:3], NUMBERS[3:6]), Imu)
        assert message.header == Header(stamp=TIME, frame_id=frame)
        assert parts(message.angular_velocity, message.linear_acceleration) == NUMBERS[:6]
        assert message.orientation_covariance[0] == -1


def test_rclpy_reads_encoded_odometry():
    for frame, child in [*PAIRS, *zip(NAMES, reversed(NAMES), strict=True)]:
        message = deserialize_message(OdometryEncoder(frame, child)(STAMP, NUMBERS), Odometry)
        assert (message.header, message.child_frame_id) == (Header(stamp=TIME, frame_id=frame), child)
        pose, twist = message.pose, message.twist
        assert [*parts(pose.pose.position, pose.pose.orientation), *pose.covariance] == NUMBERS[:43]
        assert [*parts(twist.twist.linear, twist.twist.angular), *twist.covariance] == NUMBERS[43:]


def test_rclpy_reads_encoded_transforms():
    poses = NUMBERS[:7], NUMBERS[7:14]
    for parent, child in [*PAIRS, *zip(NAMES, reversed(NAMES), strict=True)]:
        edges = [(parent, child), (child, "tip")]
        message = deserialize_message(TransformsEncoder(edges)(STAMP, *poses), TFMessage)
        for sent, edge, pose in zip(message.transforms, edges, poses, strict=True):
            assert (sent.header.frame_id, sent.child_frame_id, sent.header.stamp) == (*edge, TIME)
            assert parts(sent.transform.translation, sent.transform.rotation) == pose


@pytest.mark.parametrize("arrays", [("position",), ("effort",), ("position", "velocity", "effort")])
def test_rclpy_reads_encoded_joint_states(arrays):
    for first, second in PAIRS:
        values = {array: NUMBERS[2 * index : 2 * index + 2] for index, array in enumerate(arrays)}
        raw = JointStateEncoder([first, second], *arrays)(STAMP, *values.values())
        assert deserialize_message(raw, JointState) == JointState(
            header=Header(stamp=TIME), name=[first, second], **values
        )


def test_one_decoder_reads_rclpy_imus_of_every_shape():
    paths = ["header.stamp.nanosec", *xyz("linear_acceleration"), *xyz("angular_velocity")]
    decoder = Decoder(IMU, lambda layout: (layout.texts["header.frame_id"], layout.reader(paths)))
    for frame in NAMES:
        message = Imu(header=Header(stamp=TIME, frame_id=frame))
        accel, gyro = message.linear_acceleration, message.angular_velocity
        accel.x, accel.y, accel.z, gyro.x, gyro.y, gyro.z = NUMBERS[:6]
        raw = serialize_message(message)
        seen, read = decoder.plan_for(raw)
        assert (seen, *read(raw)) == (frame, TIME.nanosec, *NUMBERS[:6])


@pytest.mark.parametrize(("positions", "velocities"), list(product([0, 2], [0, 2])))
def test_reads_rclpy_joint_states(positions, velocities):
    for frame, name in PAIRS:
        values = {"position": NUMBERS[:positions], "velocity": NUMBERS[:velocities], "effort": NUMBERS[4:6]}
        raw = serialize_message(JointState(header=Header(frame_id=frame), name=["hip", name], **values))
        layout = Layout(JOINT_STATE, raw)
        paths = [f"{array}[{index}]" for array, given in values.items() for index in range(len(given))]
        assert layout.names("name") == ["hip", name]
        assert list(layout.reader(paths)(raw)) == [value for given in values.values() for value in given]


def test_reads_rclpy_transforms():
    for parent, child in PAIRS:
        transforms = [TransformStamped(header=Header(frame_id=parent), child_frame_id=child) for _ in range(2)]
        transforms[1].transform.translation.y = 0.25
        raw = serialize_message(TFMessage(transforms=transforms))
        layout = Layout(TF, raw)
        assert layout.texts["transforms[1].child_frame_id"] == child
        assert layout.reader(xyz("transforms[1].transform.translation"))(raw) == (0.0, 0.25, 0.0)


@pytest.mark.parametrize("msgtype", [GO1_LOW_STATE, GO1_HIGH_STATE, GO2_LOW_STATE])
def test_reads_generated_unitree_types(msgtype):
    pytest.importorskip(msgtype.partition("/")[0], reason="scripts/test generates the Unitree types")
    message, imu = message_class(msgtype)(), "imu_state" if msgtype == GO2_LOW_STATE else "imu"
    getattr(message, imu).accelerometer[2] = 9.75
    message.motor_state[11].q, message.foot_force[3], message.crc = -1.5, 321, 0xDEADBEEF
    raw = serialize_message(message)
    register_type(msgtype)
    read = Layout(msgtype, raw).reader([f"{imu}.accelerometer[2]", "motor_state[11].q", "foot_force[3]", "crc"])
    assert read(raw) == (9.75, -1.5, 321, 0xDEADBEEF)
