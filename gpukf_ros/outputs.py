"""What the chain estimator publishes."""

import math

import numpy as np

from gpukf_ros.estimation.output import extras
from gpukf_ros.inputs.chain import ChainInputs
from gpukf_ros.settings import ChainRobotSettings
from proprio_ros.estimation.estimate import Estimate
from proprio_ros.frames import prefixed
from proprio_ros.map_output import map_transform_output
from proprio_ros.messages.cdr import Template
from proprio_ros.messages.encoders import JointStateEncoder, TransformsEncoder
from proprio_ros.messages.splicing import splice
from proprio_ros.messages.types import TF
from proprio_ros.outputs import POSE, TF_TOPIC, Output, joint_names, odometry_output, spliced_output

FLOAT, MATRIX = "std_msgs/msg/Float64", "std_msgs/msg/Float64MultiArray"


def link_names(links: int) -> list[str]:
    return [f"link{link}" for link in range(1, links + 1)]


def make_outputs(settings: ChainRobotSettings, inputs: ChainInputs, prefix: str) -> list[Output]:
    at, joints = extras(settings.links), JointStateEncoder(joint_names(settings.links - 1), "position", "velocity")
    matrix = _square_matrix(settings.links - 1)
    outputs = [
        odometry_output(settings, prefix),
        spliced_output(settings.joint_topic, joints, {"position[0]": at["joints"], "velocity[0]": at["joint_rates"]}),
        spliced_output(settings.joint_covariance_topic, matrix, {"data[0]": at["joint_covariance"]}, is_slow=True),
        spliced_output(settings.observability_topic, Template(FLOAT, {}), {"data": at["observability"]}, is_slow=True),
    ]
    if settings.publish_tf:
        outputs.append(_transforms(settings, prefix))
    if settings.publish_tf and settings.pose_fix_topic:
        odom = prefixed(prefix, settings.odom_frame)
        outputs.append(map_transform_output(settings.map_frame, inputs.fixes, odom, _spatial))
    return outputs


def _square_matrix(size: int) -> Template:
    fields: dict[str, object] = {"data": size**2, "layout.dim": 2}
    for index, (label, stride) in enumerate((("row", size**2), ("column", size))):
        dimension = f"layout.dim[{index}]"
        fields |= {f"{dimension}.label": label, f"{dimension}.size": size, f"{dimension}.stride": stride}
    return Template(MATRIX, fields)


def _transforms(settings: ChainRobotSettings, prefix: str) -> Output:
    base = prefixed(prefix, settings.base_frame)
    links = link_names({"all": settings.links, "first": 1, "none": 0}[settings.link_tf])
    template = TransformsEncoder(
        [(prefixed(prefix, settings.odom_frame), base), *((base, prefix + link) for link in links)]
    )
    at, sources = extras(settings.links), {"transforms[0].transform.translation.x": POSE}
    for link in range(len(links)):
        x, z = at["link_poses"].start + 3 * link, at["link_quaternions"].start + 2 * link
        sources[f"transforms[{link + 1}].transform.translation.x"] = slice(x, x + 2)
        sources[f"transforms[{link + 1}].transform.rotation.z"] = slice(z, z + 2)
    return Output(TF_TOPIC, TF, splice(template, sources), template.edges)


def _spatial(pose: list[float]) -> list[float]:
    x, y, yaw = pose
    return [x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)]


def diagnostic_values(estimate: Estimate) -> dict[str, float]:
    """Each joint's angle and its standard deviation."""
    angles = estimate["joints"]
    stds = np.sqrt(estimate["joint_covariance"][:: len(angles) + 1])
    values: dict[str, float] = {}
    for name, angle, std in zip(joint_names(len(angles)), angles, stds, strict=True):
        values |= {f"{name}_deg": math.degrees(angle), f"{name}_std_deg": math.degrees(std)}
    return values
