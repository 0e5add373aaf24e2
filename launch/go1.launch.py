"""The AttenNKF node on a quadruped."""

from launch import LaunchDescription
from proprio_ros.live.launching import robot_launch

SETTINGS = {
    "driver": "auto (the default), standard, low_state, high_state, unitree_ros or go2.",
    "imu_topic": "sensor_msgs/Imu.",
    "joint_topic": "sensor_msgs/JointState with the leg joints.",
    "force_topic": "sensor_msgs/JointState with a force for each foot.",
    "state_topic": "The topic of a Unitree state message.",
    "urdf": "A URDF file, for a quadruped other than a Go1 or a Go2.",
}


def generate_launch_description() -> LaunchDescription:
    return robot_launch("go1", "attennkf_node", SETTINGS, sends_links=False)
