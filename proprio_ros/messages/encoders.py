"""The standard messages as bytes. Each encoder is made once and called with a stamp (ns) and the numbers."""

from collections.abc import Sequence

from proprio_ros.estimation.estimate import Values
from proprio_ros.messages.cdr import Template
from proprio_ros.messages.types import IMU, JOINT_STATE, ODOMETRY, TF

ODOMETRY_SIZE = 85  # pose (7), its covariance (36), twist (6), its covariance (36)


class ImuEncoder(Template):
    def __init__(self, frame: str) -> None:
        super().__init__(IMU, {"header.frame_id": frame, "orientation.w": 1.0})
        self.doubles("orientation_covariance[0]", 1)[:] = -1  # REP 145: no orientation is given
        self._gyro, self._accel = self.doubles("angular_velocity.x", 3), self.doubles("linear_acceleration.x", 3)

    def __call__(self, stamp: int, gyro: Values, accel: Values) -> bytes:
        self._gyro[:], self._accel[:] = gyro, accel
        return self.stamped(stamp)


class JointStateEncoder(Template):
    def __init__(self, names: Sequence[str], *arrays: str) -> None:
        """`arrays` are those of "position", "velocity" and "effort" that each call gives, in that call's order."""
        super().__init__(JOINT_STATE, {"name": names} | dict.fromkeys(arrays, len(names)))
        self._arrays = [self.doubles(f"{array}[0]", len(names)) for array in arrays]

    def __call__(self, stamp: int, *arrays: Values) -> bytes:
        for view, values in zip(self._arrays, arrays, strict=True):
            view[:] = values
        return self.stamped(stamp)


class OdometryEncoder(Template):
    def __init__(self, frame: str, child_frame: str) -> None:
        super().__init__(ODOMETRY, {"header.frame_id": frame, "child_frame_id": child_frame})
        self._numbers = self.doubles("pose.pose.position.x", ODOMETRY_SIZE)

    def __call__(self, stamp: int, numbers: Values) -> bytes:
        """`numbers` are in wire order, as `Estimate.data[POSITION:EXTRAS]` is."""
        self._numbers[:] = numbers
        return self.stamped(stamp)


class TransformsEncoder(Template):
    def __init__(self, edges: Sequence[tuple[str, str]]) -> None:
        """`edges` are pairs of parent and child frames."""
        fields: dict[str, object] = {"transforms": len(edges)}
        for index, (parent, child) in enumerate(edges):
            fields |= {f"transforms[{index}].header.frame_id": parent, f"transforms[{index}].child_frame_id": child}
        super().__init__(TF, fields)
        self.edges = list(edges)
        self.poses = [self.doubles(f"transforms[{index}].transform.translation.x", 7) for index in range(len(edges))]

    def __call__(self, stamp: int, *poses: Values) -> bytes:
        """Each pose is x, y, z and a quaternion x, y, z, w."""
        for view, pose in zip(self.poses, poses, strict=True):
            view[:] = pose
        return self.stamped(stamp)
