"""Settings that users are told to give, and that a node meets only on a live graph."""

from pathlib import Path

import pytest
from nav_msgs.msg import Odometry

from testbed.processes import Process, command

CONFIGS = Path(__file__).parents[2] / "config"
OPTIONAL_TOPICS = {
    "attennkf_node": ("pose_fix_topic", "force_topic", "description_topic"),
    "gpukf_node": ("pose_fix_topic", "wheel_state_topic", "magnetometer_topic"),
}


def estimates(ros, node, bag, **settings):
    odom = ros.listen("/estimate", Odometry)
    ros.start(node, odom_topic="/estimate", **settings)
    ros.found_by(node)
    ros.start("bag_player", bag, "--rate", 2).wait()
    ros.settle(odom)
    return odom


@pytest.mark.parametrize("stack", ["nav2", "robot_localization", "lidar_odometry"])
def test_each_stacks_config_gives_odometry(ros, go1_bag, stack):
    assert len(estimates(ros, "attennkf_node", go1_bag, config=CONFIGS / f"stack_{stack}.yaml")) > 100


@pytest.mark.parametrize(("node", "bag"), [("attennkf_node", "go1_bag"), ("gpukf_node", "landsalp_bag")])
def test_optional_topics_can_be_turned_off(ros, request, node, bag):
    empty = dict.fromkeys(OPTIONAL_TOPICS[node], "''")
    assert len(estimates(ros, node, request.getfixturevalue(bag), **empty)) > 100


@pytest.mark.parametrize("node", OPTIONAL_TOPICS)
def test_a_topic_that_ros_cannot_name_is_named_without_a_traceback(ros, node):
    with Process(command(node, pose_fix_topic="'my fix'")) as process:
        with pytest.raises(RuntimeError):
            process.wait()
        assert "my fix" in process.output and "Traceback" not in process.output
