"""A stock rclpy node with no filter: stock_node.py TOPIC:TYPE...

It takes typed messages on the default executor. After each on the last topic it publishes odometry and one transform.
"""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import rclpy
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from tf2_ros import TransformBroadcaster


class StockNode(Node):
    def __init__(self, inputs: list[str]) -> None:
        super().__init__("stock_node")
        self._odom, self._tf = self.create_publisher(Odometry, "odom", 100), TransformBroadcaster(self)
        qos = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
        for given in inputs:
            topic, msgtype = given.split(":")
            package, _, name = msgtype.split("/")
            callback = self._publish if given == inputs[-1] else lambda _: None
            self.create_subscription(getattr(import_module(f"{package}.msg"), name), topic, callback, qos)

    def _publish(self, message: Any) -> None:
        odom, transform = Odometry(), TransformStamped()
        stamp = message.header.stamp if hasattr(message, "header") else self.get_clock().now().to_msg()
        for output in (odom, transform):
            output.header.stamp, output.header.frame_id, output.child_frame_id = stamp, "odom", "base_link"
        self._odom.publish(odom)
        self._tf.sendTransform(transform)


rclpy.init()
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(StockNode(sys.argv[1:]))
