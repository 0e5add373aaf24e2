"""The quadruped, as the shared pipeline, node and commands see it."""

from attennkf_ros.estimation.estimator import Estimator
from attennkf_ros.inputs.drivers import resolve
from attennkf_ros.inputs.quadruped import QuadrupedInputs
from attennkf_ros.outputs import make_outputs
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.robot import Robot


def _make_estimator(settings: QuadrupedSettings, inputs: QuadrupedInputs) -> Estimator:
    estimator = Estimator(settings, inputs.geometry)
    estimator.mount_imu(*inputs.mounting)
    inputs.on_mounting = estimator.mount_imu
    return estimator


ROBOT = Robot("attennkf", "AttenNKF", QuadrupedSettings, resolve, QuadrupedInputs, _make_estimator, make_outputs)
