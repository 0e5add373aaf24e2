"""`map → odom`, for either robot."""

from collections.abc import Callable
from functools import lru_cache

from proprio_ros.estimation.estimate import Estimate, Values
from proprio_ros.inputs.pose_fix import FixFeed
from proprio_ros.messages.encoders import TransformsEncoder
from proprio_ros.messages.types import TF
from proprio_ros.outputs import TF_TOPIC, Output


def map_frame(chosen: str, fixes: FixFeed, odom: str) -> str:
    """The frame that was `chosen`, or else the fixes' own. A lidar odometry often calls its own `odom` too."""
    return chosen or (fixes.frame if fixes.frame not in (None, "", odom, "odom") else None) or "map"


def map_transform_output(chosen: str, fixes: FixFeed, odom: str, as_pose: Callable[[list[float]], Values]) -> Output:
    """Silent until a fix has placed the map, so that it leaves `map → odom` to any other node that sends it.

    `as_pose` turns an estimate's `map_to_odom` into a position and a quaternion.
    """

    @lru_cache(1)
    def encoder_for(_: str) -> TransformsEncoder:
        return TransformsEncoder([(map_frame(chosen, fixes, odom), odom)])

    def encode(stamp: int, estimate: Estimate) -> bytes | None:
        if fixes.frame is None or not any(transform := estimate["map_to_odom"].tolist()):
            return None
        return encoder_for(fixes.frame)(stamp, as_pose(transform))

    return Output(TF_TOPIC, TF, encode, is_slow=True)
