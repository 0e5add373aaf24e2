"""Every setting of `gpukf_node` and of the `gpukf` command."""

from typing import Literal

from pydantic import model_validator

from gpukf_ros.estimation.settings import MAX_LINKS, EstimatorSettings
from proprio_ros.settings import CommonSettings, Settings, setting

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
NO_GYRO = "none"


class InputSettings(Settings):
    """Inputs"""

    imu_topics: list[str] = setting(
        [f"link{link}/imu" for link in range(1, MAX_LINKS + 1)],
        f"Each link's Imu, from the tail on; `{NO_GYRO}` for a link without one. Those past the last link are unused.",
    )
    gyro_axis: list[Axis] = setting(["z"], "The axis of each gyro that points up, such as `z` or `-y`; or one for all.")
    gyro_units: list[Literal["rad/s", "deg/s"]] = setting(["rad/s"], "What each gyro gives; or one for all.")
    command_topic: str = setting(
        "wheel_command", "A JointState with each wheel's command in `velocity`, in rad/s.", min_length=1
    )
    wheel_names: list[str] = setting(
        [f"wheel{link}" for link in range(1, MAX_LINKS + 1)], "The wheels' names in it, from the tail on."
    )
    pose_fix_topic: str = setting("pose_fix", "Optional: PoseWithCovarianceStamped of base_link in a fixed frame.")
    magnetometer_topic: str = setting("magnetometer", "Optional: MagneticField, in the axes of its link's gyro.")
    magnetometer_offset: list[float] = setting(
        [0.0, 0.0, 0.0], "The robot's own field, taken off each reading.", "T", min_length=3, max_length=3
    )


class ChainOutputSettings(Settings):
    """Outputs of the chain"""

    joint_topic: str = setting("joint_states", "Where the joint angles and rates are published.", min_length=1)
    observability_topic: str = setting("observability", "Where Λ is published, as a Float64 in 1/s.", min_length=1)
    link_tf: Literal["all", "first", "none"] = setting(
        "all", "Which links are broadcast. `first` leaves the rest to a robot_state_publisher whose root is `link1`."
    )
    map_frame: str = setting("", "The parent of `odom_frame` once pose fixes come. Empty: the fixes' own frame.")


class ChainRobotSettings(InputSettings, EstimatorSettings, CommonSettings, ChainOutputSettings):
    @model_validator(mode="after")
    def _inputs_fit_the_chain(self) -> "ChainRobotSettings":
        for name in ("gyro_axis", "gyro_units"):
            self.each(name)
        for name in ("imu_topics", "wheel_names"):
            values = getattr(self, name)[: self.links]
            named = [value for value in values if value != NO_GYRO]
            if len(values) < self.links or not named or not all(named) or len(set(named)) < len(named):
                raise ValueError(f"{name} must give a different name for each of the {self.links} links, not {values}")
        return self
