"""Ties the localiser to the compiled filter: into its estimates one way, and into its calibration the other."""

import math

import numpy as np

from attennkf_ros.estimation.localisation.localiser import Localiser, LocaliserParameters
from attennkf_ros.estimation.localisation.map_filter import Drift
from attennkf_ros.estimation.memory import Memory
from attennkf_ros.estimation.settings import EstimatorSettings
from proprio_ros.estimation.estimate import Estimate

ROUNDING = 1e-5  # s: a stamp this little before the end of a period is meant to be on it
LARGEST_DRIFT = np.array(Drift(0.2, 0.1, 0.05, 0.02))  # more than any robot has: then the fixes are at fault


class MapFeedback:
    """Call `update` whenever an estimate's time is outside `since` to `until`."""

    def __init__(self, memory: Memory, settings: EstimatorSettings, parameters: LocaliserParameters) -> None:
        self.localiser = Localiser(parameters, self._learn)
        self.since = self.until = math.nan  # s
        self._calibration, self._estimate, self._period = memory.calibration, memory.estimate, parameters.period
        self._learned = np.zeros(len(Drift._fields))
        self.configure(settings)

    def configure(self, settings: EstimatorSettings) -> None:
        """What has been learned stays, on top of these settings."""
        self._settings = settings
        self._learn(Drift(0.0, 0.0, 0.0, 0.0))

    def update(self, estimate: Estimate) -> None:
        # Whole periods of the samples' clock, so that a live node and a replay update at the same steps.
        self.since = estimate.time
        self.until = ((self.since + ROUNDING) // self._period + 1) * self._period - ROUNDING
        if self.localiser.update(estimate):
            self._estimate.map_to_odom[:] = self.localiser.map_to_odom
            self._estimate.map_pose_covariance[:] = self.localiser.covariance.ravel()

    def move_odom(self) -> None:
        """The odometry is about to jump. Its first estimate after that has no place in the map."""
        self.localiser.move_odom()
        self._estimate.map_to_odom[:], self.until = 0.0, math.nan

    def _learn(self, change: Drift) -> None:
        self._learned = (self._learned + change).clip(-LARGEST_DRIFT, LARGEST_DRIFT)
        drift, settings, calibration = Drift(*self._learned), self._settings, self._calibration
        calibration.stride_scale = settings.stride_scale * math.exp(drift.stride)
        calibration.stride_angle = settings.stride_angle + drift.stride_angle
        calibration.gyro_axis_scales[2] = settings.gyro_axis_scales[2] * math.exp(drift.turn_scale)
        calibration.gyro_offsets[2] = settings.gyro_offsets[2] + drift.turn_bias
