"""What the quadruped estimator publishes."""

import math

from attennkf_ros import state_outputs
from attennkf_ros.inputs.fixes import InputsWithFixes
from attennkf_ros.inputs.names import JOINT_NAMES
from attennkf_ros.inputs.unitree import ANGLES, MOTION, UnitreeSensors
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.estimation.estimate import Estimate
from proprio_ros.estimation.rotations import from_quaternion, heading_frame, quaternion
from proprio_ros.estimation.vectors import multiply, scale, transpose
from proprio_ros.frames import prefixed
from proprio_ros.map_output import map_transform_output
from proprio_ros.messages.encoders import ImuEncoder, JointStateEncoder, TransformsEncoder
from proprio_ros.messages.types import IMU, JOINT_STATE, SECOND, TF
from proprio_ros.outputs import POSE, TF_TOPIC, Output, odometry_output, transform_output

UNITREE_IMU_TOPIC = "imu/data_raw"  # REP 145's name; with imu/data it would pass for a driver of standard topics


def make_outputs(settings: QuadrupedSettings, inputs: InputsWithFixes, prefix: str) -> list[Output]:
    odom = prefixed(prefix, settings.odom_frame)
    outputs = [odometry_output(settings, prefix)]
    if settings.publish_tf:
        outputs.append((_with_footprint if settings.publish_footprint else transform_output)(settings, prefix))
    if settings.publish_tf and settings.pose_fix_topic:
        outputs.append(map_transform_output(settings.map_frame, inputs.fixes, odom, lambda pose: pose))
    if settings.pose_fix_topic:
        outputs.append(state_outputs.map_pose(settings.map_frame, inputs.fixes, odom))
    outputs += state_outputs.for_controllers(settings, prefix)
    if latency := round(abs(settings.imu_latency) * SECOND):
        outputs = [_stamped_earlier(output, latency) for output in outputs]
    if isinstance(inputs.sensors, UnitreeSensors):
        outputs.append(_imu(prefixed(prefix, settings.imu_frame), inputs.sensors))
        if settings.publish_joint_states:
            outputs.append(_joint_states(settings.joint_topic, inputs.joint_names or JOINT_NAMES, inputs.sensors))
    return outputs


def _stamped_earlier(output: Output, latency: int) -> Output:
    """An estimate is as old as the later of the IMU and the joints."""
    return output._replace(encode=lambda stamp, estimate: output.encode(max(stamp - latency, 0), estimate))


def _with_footprint(settings: QuadrupedSettings, prefix: str) -> Output:
    """As in REP 120: a child of the base, on the ground straight below it, level and with its heading."""
    odom, base, footprint = (
        prefixed(prefix, frame) for frame in (settings.odom_frame, settings.base_frame, settings.footprint_frame)
    )
    encoder = TransformsEncoder([(odom, base), (base, footprint)])
    base_pose, footprint_pose = encoder.poses
    height = 0.0  # the last that was known

    def encode(stamp: int, estimate: Estimate) -> bytes:
        nonlocal height
        base_pose[:] = estimate.data[POSE]
        if not math.isnan(measured := estimate["ground_height"].item()):
            height = measured
        rotation = from_quaternion(estimate.orientation.tolist())
        levelling = multiply(transpose(rotation), heading_frame(rotation))
        footprint_pose[:] = *scale(rotation[2], -height), *quaternion(levelling)
        return encoder.stamped(stamp)

    return Output(TF_TOPIC, TF, encode, encoder.edges)


def _imu(frame: str, sensors: UnitreeSensors) -> Output:
    encoder = ImuEncoder(frame)

    def encode(stamp: int, _: Estimate) -> bytes | None:
        values = sensors.state.value
        return None if values is None else encoder(stamp, values[:3], values[3:6])

    return Output(UNITREE_IMU_TOPIC, IMU, encode, on_demand=True)


def _joint_states(topic: str, names: list[str], sensors: UnitreeSensors) -> Output:
    encoder = JointStateEncoder(names, "position", "velocity", "effort")

    def encode(stamp: int, _: Estimate) -> bytes | None:
        values = sensors.state.value
        return None if values is None else encoder(stamp, values[ANGLES], values[MOTION][:12], values[MOTION][12:])

    return Output(topic, JOINT_STATE, encode, on_demand=True)
