"""Stands in for tf2_ros beside the ROS 2 wheels, which lack it. A sourced distribution never sees this file."""

from typing import Any

from tf2_msgs.msg import TFMessage


class TransformBroadcaster:
    """A publisher on the real /tf, with the attributes and default QoS of the class it stands in for."""

    def __init__(self, node: Any, qos: Any = None) -> None:
        self.pub_tf = node.create_publisher(TFMessage, "/tf", 100 if qos is None else qos)

    def sendTransform(self, transform: Any) -> None:
        self.pub_tf.publish(TFMessage(transforms=transform if isinstance(transform, list) else [transform]))
