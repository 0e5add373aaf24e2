"""The estimator's state beyond the odometry. A live node spends nothing on one of these while no one subscribes."""

import math
from functools import lru_cache

from attennkf_ros.estimation.legs import LEGS
from attennkf_ros.estimation.output import EXTRAS
from attennkf_ros.inputs.names import FOOT_NAMES
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.estimation.estimate import Array, Estimate
from proprio_ros.estimation.rotations import from_quaternion, quaternion
from proprio_ros.estimation.vectors import add, apply, multiply
from proprio_ros.frames import prefixed
from proprio_ros.inputs.pose_fix import FixFeed
from proprio_ros.map_output import map_frame
from proprio_ros.messages.cdr import Template
from proprio_ros.messages.encoders import ImuEncoder, JointStateEncoder
from proprio_ros.messages.splicing import splice
from proprio_ros.messages.types import POSE, POSE_WITH_COVARIANCE
from proprio_ros.outputs import Output, spliced_output

FEET = "sensor_msgs/msg/MultiDOFJointState"
VECTOR = "geometry_msgs/msg/Vector3Stamped"
FLOAT = "std_msgs/msg/Float64"


def for_controllers(settings: QuadrupedSettings, prefix: str) -> list[Output]:
    odom, base = prefixed(prefix, settings.odom_frame), prefixed(prefix, settings.base_frame)
    per_foot, vector = JointStateEncoder(FOOT_NAMES, "effort"), Template(VECTOR, {"header.frame_id": base})
    biases = {"angular_velocity.x": EXTRAS["gyro_bias"], "linear_acceleration.x": EXTRAS["accel_bias"]}
    return [
        spliced_output(settings.slip_topic, per_foot, {"effort[0]": EXTRAS["slip"]}),
        spliced_output(settings.contact_topic, per_foot, {"effort[0]": EXTRAS["contact"]}),
        spliced_output("foot_contact_probability", per_foot, {"effort[0]": EXTRAS["contact_probability"]}),
        _foot_states(base),
        spliced_output("imu_bias", ImuEncoder(base), biases, is_slow=True),
        spliced_output("acceleration", vector, {"vector.x": EXTRAS["acceleration"]}),
        _ground_height(),
        _ground_plane(odom),
    ]


def map_pose(chosen_frame: str, fixes: FixFeed, odom: str) -> Output:
    @lru_cache(1)
    def template_for(_: str | None) -> tuple[Template, Array, Array]:
        template = Template(POSE_WITH_COVARIANCE, {"header.frame_id": map_frame(chosen_frame, fixes, odom)})
        return template, template.doubles("pose.pose.position.x", 7), template.doubles("pose.covariance[0]", 36)

    def encode(stamp: int, estimate: Estimate) -> bytes | None:
        if not any(transform := estimate["map_to_odom"].tolist()):
            return None
        template, pose, covariance = template_for(fixes.frame)
        turn, (x, y, z) = from_quaternion(transform[3:]), estimate.position.tolist()
        pose[:3] = add(apply(turn, (x, y, z)), (transform[0], transform[1], transform[2]))
        pose[3:] = quaternion(multiply(turn, from_quaternion(estimate.orientation.tolist())))
        covariance[:] = estimate["map_pose_covariance"]
        return template.stamped(stamp)

    return Output("map_pose", POSE_WITH_COVARIANCE, encode, on_demand=True, is_slow=True)


def diagnostic_values(estimate: Estimate) -> dict[str, float]:
    """Those that are known."""
    values = {"ground height (m)": estimate["ground_height"].item()}
    values["ground slope (deg)"] = math.degrees(
        math.atan2(math.hypot(*estimate["ground_plane"][:2]), estimate["ground_plane"][2])
    )
    values["compensator weight"] = estimate["compensator_weight"].item()
    for extra, name, labels in (
        ("gyro_bias", "gyro bias {} (rad/s)", "xyz"),
        ("accel_bias", "accel bias {} (m/s2)", "xyz"),
        ("slip", "slip {}", LEGS),
    ):
        values |= {name.format(label): value for label, value in zip(labels, estimate[extra].tolist(), strict=True)}
    if estimate["map_to_odom"].any():
        values["map position std (m)"] = math.sqrt(estimate["map_pose_covariance"][[0, 7]].sum())
    return {name: value for name, value in values.items() if math.isfinite(value)}


def _foot_states(base: str) -> Output:
    count = len(FOOT_NAMES)
    arrays = dict.fromkeys(("transforms", "twist", "wrench"), count)
    no_turns = {f"transforms[{foot}].rotation.w": 1.0 for foot in range(count)}  # a foot is a point
    template = Template(FEET, {"header.frame_id": base, "joint_names": FOOT_NAMES} | arrays | no_turns)
    sources = {}
    for extra, path in (
        ("foot_positions", "transforms[{}].translation.x"),
        ("foot_velocities", "twist[{}].linear.x"),
        ("ground_forces", "wrench[{}].force.x"),
    ):
        for foot in range(count):
            first = EXTRAS[extra].start + 3 * foot
            sources[path.format(foot)] = slice(first, first + 3)
    return spliced_output("foot_states", template, sources)


def _ground_height() -> Output:
    """Silent while it is unknown."""
    message = splice(Template(FLOAT, {}), {"data": EXTRAS["ground_height"]})

    def encode(stamp: int, estimate: Estimate) -> bytes | None:
        return None if math.isnan(estimate["ground_height"].item()) else message(stamp, estimate)

    return Output("ground_height", FLOAT, encode, on_demand=True, is_slow=True)


def _ground_plane(odom: str) -> Output:
    """A pose on the ground straight below the base, whose z axis is the ground's normal."""
    template = Template(POSE, {"header.frame_id": odom})
    pose = template.doubles("pose.position.x", 7)

    def encode(stamp: int, estimate: Estimate) -> bytes | None:
        x, y, z, _ = estimate["ground_plane"].tolist()
        if math.isnan(z):
            return None
        ahead, left, up = estimate.position.tolist()
        norm = math.sqrt(2 + 2 * z)  # of the shortest turn from +z to the normal
        pose[:] = ahead, left, up - estimate["ground_height"].item(), -y / norm, x / norm, 0.0, (1 + z) / norm
        return template.stamped(stamp)

    return Output("ground_plane", POSE, encode, on_demand=True, is_slow=True)
