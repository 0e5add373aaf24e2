"""A recording with truth, simulated or from a bag, and the estimator's track over it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from attennkf_ros.estimation.estimator import Estimator, Sample
from attennkf_ros.estimation.legs import GO1, Geometry
from attennkf_ros.estimation.settings import EstimatorSettings
from attennkf_ros.estimation.state import EXTRAS
from proprio_ros.estimation.estimate import Array
from proprio_ros.evaluation import tracks
from proprio_ros.evaluation.run import Estimates

if TYPE_CHECKING:
    from attennkf_ros.sim.sensors import Recording


@dataclass(frozen=True, eq=False)
class Run:
    readings: list[Sample]
    truth: Array  # rows of t, x, y, z, qx, qy, qz, qw, then the velocity in base_link
    velocity_window: float = 0.0  # s over which that velocity is a mean
    geometry: Geometry = GO1  # with the IMU's mounting
    settings: EstimatorSettings = field(default_factory=EstimatorSettings)

    def estimator(self, **changes: Any) -> Estimator:
        return Estimator(self.settings.model_copy(update=changes), self.geometry)

    def estimates(self, estimator: Estimator) -> Estimates:
        rows = [estimate.data for estimate in map(estimator.step, self.readings) if estimate]
        return Estimates(np.array(rows).reshape(-1, EXTRAS["attention"].stop), EXTRAS)

    def velocity_errors(self, estimates: Estimates) -> Array:
        """Truth minus estimate. Where the truth is a mean over a window, so is the estimate."""
        times, own, half = estimates.time, estimates.velocity, self.velocity_window / 2
        if half:
            steps = np.gradient(times)
            totals = np.column_stack([times, np.cumsum(own * steps[:, None], axis=0), np.cumsum(steps)])
            sums = tracks.interpolate(totals, times + half) - tracks.interpolate(totals, times - half)
            own = sums[:, :3] / sums[:, 3:]
        return tracks.interpolate(self.truth[:, [0, 8, 9, 10]], times) - own


def simulated_run(recording: "Recording", with_force: bool = True) -> Run:
    columns = [recording.time, recording.gyro, recording.accel, recording.joint_positions]
    columns += [recording.foot_force] if with_force else []
    readings = list(map(Sample, *(column.tolist() for column in columns)))
    return Run(readings, np.column_stack([recording.tum(), recording.velocity]))
