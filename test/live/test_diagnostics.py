"""A node that cannot work says why."""

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from tf2_ros import TransformBroadcaster


def test_names_what_it_waits_for_and_each_mismatch(ros):
    node, driver = ros.start("attennkf_node"), ros.new_node("driver")
    ros.diagnostic("waiting for /imu/data", "no one publishes it")

    driver.create_publisher(Imu, "xsens/data", 1)
    driver.create_publisher(String, "joint_states", 1)
    driver.create_publisher(TFMessage, "/tf_static", 1)
    ros.diagnostic("waiting for /imu/data", "/xsens/data")
    ros.diagnostic("/joint_states", "/driver publishes it as std_msgs/msg/String")
    assert "/driver" in ros.diagnostic("/tf_static", "QoS").message

    driver.create_publisher(Imu, "imu/data", 1)
    assert ros.diagnostic("waiting for /imu/data", "sends nothing").level == DiagnosticStatus.ERROR
    assert "waiting for /imu/data" in node.output


def test_hears_best_effort_sensors_and_reports_one_that_falls_silent(ros):
    odom = ros.listen("odom", Odometry)
    ros.start("gpukf_node")
    driver = ros.new_node("driver")
    gyros = [driver.create_publisher(Imu, f"link{link}/imu", qos_profile_sensor_data) for link in (1, 2, 3)]
    wheels = driver.create_publisher(JointState, "wheel_command", qos_profile_sensor_data)

    def send():
        imu, commands = Imu(), JointState(name=["wheel1", "wheel2", "wheel3"], velocity=[0.0] * 3)
        imu.header.stamp = commands.header.stamp = ros.node.get_clock().now().to_msg()
        wheels.publish(commands)
        for gyro in list(gyros):
            gyro.publish(imu)

    ros.node.create_timer(0.01, send)
    ros.until(lambda: len(odom) > 20, "odometry")
    gyros.pop(1)
    assert ros.diagnostic("link 2 imu", "silent").level != DiagnosticStatus.OK
    before = len(odom)
    ros.until(lambda: len(odom) > before + 20, "odometry from the other two gyros")


def test_reports_another_sender_of_its_transform_and_of_its_odometry(ros, go1_bag):
    odom, driver = ros.listen("odom", Odometry), ros.new_node("driver")
    broadcaster, transform = TransformBroadcaster(driver), TransformStamped(child_frame_id="camera")
    transform.header.frame_id = "base_link"
    ros.node.create_timer(0.02, lambda: broadcaster.sendTransform(transform))
    ros.start("attennkf_node")
    ros.start("bag_player", go1_bag, "--loop")
    ros.until(lambda: len(odom) > 1000, "odometry")
    assert not [status for status in ros.statuses() if "also" in status.message]  # its own transforms are no rival

    rival, clash = ros.new_node("rival"), TransformStamped(child_frame_id="base_link")
    clash.header.frame_id = "odom"
    rival_broadcaster = TransformBroadcaster(rival)
    rival.create_publisher(Odometry, "odom", 1)
    ros.node.create_timer(0.02, lambda: rival_broadcaster.sendTransform(clash))
    assert ros.diagnostic("also sends odom → base_link", "/rival").level == DiagnosticStatus.ERROR
    ros.diagnostic("/rival also publishes odom")
