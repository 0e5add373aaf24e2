"""What the quadruped estimator publishes."""

from attennkf_ros.inputs.names import FOOT_NAMES, JOINT_NAMES
from attennkf_ros.inputs.quadruped import QuadrupedInputs
from attennkf_ros.inputs.unitree import ANGLES, MOTION, UnitreeSensors
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.estimation.estimate import Estimate
from proprio_ros.messages.encoders import JointStateEncoder
from proprio_ros.messages.types import JOINT_STATE
from proprio_ros.outputs import Output, odometry_output, transform_output


def make_outputs(settings: QuadrupedSettings, inputs: QuadrupedInputs, prefix: str) -> list[Output]:
    outputs = [odometry_output(settings, prefix)]
    if settings.publish_tf:
        outputs.append(transform_output(settings, prefix))
    outputs += [_per_foot(settings.slip_topic, "slip"), _per_foot(settings.contact_topic, "contact")]
    if isinstance(inputs.sensors, UnitreeSensors) and settings.publish_joint_states:
        outputs.append(_joint_states(settings.joint_topic, inputs.joint_names or JOINT_NAMES, inputs.sensors))
    return outputs


def _per_foot(topic: str, extra: str) -> Output:
    encode = JointStateEncoder(FOOT_NAMES, "effort")
    return Output(topic, JOINT_STATE, lambda stamp, estimate: encode(stamp, estimate[extra]), on_demand=True)


def _joint_states(topic: str, names: list[str], sensors: UnitreeSensors) -> Output:
    encoder = JointStateEncoder(names, "position", "velocity", "effort")

    def encode(stamp: int, _: Estimate) -> bytes | None:
        values = sensors.state.value
        return None if values is None else encoder(stamp, values[ANGLES], values[MOTION][:12], values[MOTION][12:])

    return Output(topic, JOINT_STATE, encode, on_demand=True)
