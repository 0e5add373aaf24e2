"""What every method keeps: a Gaussian over declared states, which include `joints` and `pose`."""

import math
from typing import Any

import numpy as np

from gpukf_ros.estimation.output import describe, extras
from gpukf_ros.estimation.settings import ChainSettings
from proprio_ros.estimation import ukf
from proprio_ros.estimation.estimate import Array, Estimate
from proprio_ros.estimation.jit import bind
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.poses import compose, invert
from proprio_ros.estimation.states import States

X, Y, YAW = range(3)  # within the pose


class UnknownParameters(Parameters):
    """How such a robot may be bent, and may move, when nothing tells."""

    shape_std: float = tuned(0.58, "", "Of a joint's angle over its limit: any angle is as likely as another.")
    stop_give: float = tuned(math.radians(5.0), "rad", "A stop is not rigid, nor exactly at the limit.")
    rate: float = tuned(0.3, "rad/s", "A link's rate in a gait.")
    speed: float = tuned(0.05, "m/s", "The robot's speed in a gait.")
    correlation_time: float = tuned(1.0, "s", "How long such a velocity lasts; it turns one into a random walk.")


def first_indices(parts: dict[str, slice]) -> Any:
    """Where each part starts, as a record that kernels read by name."""
    return np.array([tuple(part.start for part in parts.values())], [(name, np.int64) for name in parts])[0]


def _turning(yaw: float) -> Array:
    return np.array([[math.cos(yaw), -math.sin(yaw), 0.0], [math.sin(yaw), math.cos(yaw), 0.0], [0.0, 0.0, 1.0]])


class Belief:
    """A filter's Gaussian, whose pose is in the map frame, and what is added to it for output."""

    def __init__(self, chain: Array, states: States, settings: ChainSettings, unknown: UnknownParameters) -> None:
        links = settings.links
        self.chain, self.joint_limit, self.joint_count = chain, math.radians(settings.joint_limit), links - 1
        self.states, self.at = states, first_indices({name: states[name] for name in states.declared})
        self.state, self.covariance = states.initial_mean(), states.prior_covariance()
        self.offset = np.zeros(states.size)  # output less state
        self.spread = np.zeros_like(self.covariance)  # output less filter, in covariance
        self.withheld = np.zeros((3, 3))  # covariance of what fixes corrected in the map, and not in odom
        self.motion, self.motion_variance = np.zeros(links + 2), np.square([unknown.speed] * 2 + [unknown.rate] * links)
        self.observability = 0.0
        self.map_to_odom = np.zeros(3)
        self._unknown, self.unknown_shape_std = unknown, unknown.shape_std * self.joint_limit
        self._joints, self._pose = self.state[states["joints"]], self.state[states["pose"]]
        self._pose_offset = self.offset[states["pose"]]
        self._extras = extras(links)
        self._size = self.state.itemsize * max(part.stop for part in self._extras.values())  # bytes, of an estimate
        self.last_window = np.zeros(2 * links)  # see `extras`
        self._commands, self.expected_rates = self.last_window[:links], self.last_window[links:]
        at = first_indices(self._extras | {"own_joints": states["joints"], "own_pose": states["pose"]})
        gaussian = self.state, self.offset, self.covariance, self.spread, self.withheld
        rest = self.motion, self.motion_variance, self.map_to_odom, self.last_window, self.joint_limit
        self._describe = bind(describe, (at, chain, *gaussian, *rest), bytearray(), 0.0, 0.0)

    def describe(self, time: float) -> Estimate:
        buffer = bytearray(self._size)
        self._describe(buffer, time, self.observability)
        return Estimate(buffer, self._extras)

    def map_pose(self) -> Array:
        """The published pose, in the map frame."""
        return self._pose + self._pose_offset

    def odom_pose(self) -> Array:
        """The published pose."""
        return compose(invert(self.map_to_odom), self.map_pose())

    def odom_covariance(self) -> Array:
        """Of the published pose."""
        at, turn = self.states["pose"], _turning(self.map_to_odom[YAW])
        return turn.T @ (self.covariance[at, at] + self.spread[at, at] + self.withheld) @ turn

    def keep_odom_covariance(self, covariance: Array) -> None:
        """A fix leaves the pose in odom as it was, and so its covariance too."""
        turn = _turning(self.map_to_odom[YAW])
        self.withheld += turn @ (covariance - self.odom_covariance()) @ turn.T

    def shape(self) -> Array:
        """The published joints."""
        return self._joints + self.offset[self.states["joints"]]

    def ease_from(self, pose: Array) -> None:
        """Keep the output at the `pose` that it had before a correction, from where it catches up smoothly."""
        np.subtract(pose, self._pose, out=self._pose_offset)

    def place(self, pose: Array, covariance: Array) -> None:
        """Replace the pose and all that the filter knew about it."""
        at = self.states["pose"]
        self.state[at], self.offset[at] = pose, 0.0
        self.covariance[at], self.covariance[:, at] = 0.0, 0.0
        self.covariance[at, at] = covariance

    def widen(self, angle: float, distance: float) -> None:
        """Allow that each link may have turned by about `angle` radians unseen, and the robot moved by `distance`."""
        joints, pose = self.states["joints"], self.states["pose"]
        room = np.maximum(self.unknown_shape_std**2 - self.covariance.diagonal()[joints], 0.0)
        self.covariance[joints, joints] += np.diag(np.minimum(2 * angle**2, room))
        self.covariance[pose, pose] += np.diag([distance, distance, min(angle, math.pi)]) ** 2

    def forget_shape(self) -> None:
        """Allow for any shape."""
        joints = self.states["joints"]
        self.covariance[joints, joints] += self.unknown_shape_std**2 * np.eye(self.joint_count)

    def measure(self, names: tuple[str, ...], measured: Array, noise: Array, gate: float) -> float:
        """Take in a direct measurement of the sum of some states; NaN marks a missing value. Returns the NIS."""
        points = ukf.sigma_points(self.state, self.covariance)
        predicted = np.sum([points[:, self.states[name]] for name in names], axis=0)
        return ukf.update(self.state, self.covariance, points, predicted, measured, noise, gate)

    def lose_track(self, duration: float) -> None:
        """Allow for `duration` seconds of any motion."""
        spread = math.sqrt(duration * self._unknown.correlation_time)
        self.widen(self._unknown.rate * spread, self._unknown.speed * spread)

    def bound_joints(self) -> None:
        """Bring joints that a correction took past their limit back to it."""
        limit = self.joint_limit + self._unknown.stop_give
        if max(map(abs, self._joints.tolist())) > limit:
            self._joints.clip(-limit, limit, out=self._joints)

    def settle(self) -> None:
        """Bring all that follows from the state in line with a corrected one."""
        self.bound_joints()
