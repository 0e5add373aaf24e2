"""The GP-UKF node on LandSalp, or on another chain."""

from launch import LaunchDescription
from proprio_ros.live.launching import robot_launch

SETTINGS = {
    "imu_topics": "Each link's sensor_msgs/Imu, from the tail on, as in [a,b,c].",
    "command_topic": "sensor_msgs/JointState with the wheel commands.",
    "pose_fix_topic": "geometry_msgs/PoseWithCovarianceStamped from vision or GPS.",
    "joint_topic": "Where the joint angles are published.",
    "link_tf": "Which links to broadcast: all, first or none.",
}


def generate_launch_description() -> LaunchDescription:
    return robot_launch("landsalp", "gpukf_node", SETTINGS, sends_links=True)
