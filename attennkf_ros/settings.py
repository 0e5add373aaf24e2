"""Every setting of `attennkf_node` and of the `attennkf` command."""

from attennkf_ros.estimation.settings import EstimatorSettings
from attennkf_ros.inputs.settings import InputSettings
from proprio_ros.settings import CommonSettings, Settings, setting


class FootOutputSettings(Settings):
    """Outputs of the legs"""

    slip_topic: str = setting("foot_slip", "Each foot's slip level, 0 to 1, in a JointState's `effort`.", min_length=1)
    contact_topic: str = setting("foot_contact", "Each foot's contact, 0 or 1, likewise.", min_length=1)
    publish_joint_states: bool = setting(
        True, "From a Unitree state message, publish the joints on `joint_topic`. Off by itself if another node does."
    )


class QuadrupedSettings(InputSettings, EstimatorSettings, CommonSettings, FootOutputSettings):
    pass
