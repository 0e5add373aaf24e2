"""gtsam's contact-aided invariant EKF, given finished contact measurements: it does no kinematics."""

from collections.abc import Callable

import gtsam
import numpy as np

from attennkf_ros.estimation.legs import GO1, LEGS
from attennkf_ros.sim.sensors import Recording


def gtsam_run(recording: Recording) -> Callable[[], None]:
    """A function that filters the whole recording."""
    feet = GO1.kinematics(recording.joint_positions)[0] - recording.imu_position
    touchdown = recording.contact & ~np.vstack([np.zeros(4, bool), recording.contact[:-1]])
    contacts = [
        [_contact(leg, feet[row, leg], touchdown[row, leg]) for leg in range(4) if standing[leg]]
        for row, standing in enumerate(recording.contact)
    ]
    steps = list(zip(recording.gyro, recording.accel, contacts, strict=True))
    dt = float(recording.time[1] - recording.time[0])
    noise = gtsam.PreintegrationParams.MakeSharedU(9.81)
    noise.setGyroscopeCovariance(1e-6 * np.eye(3))
    noise.setAccelerometerCovariance(1e-2 * np.eye(3))
    noise.setIntegrationCovariance(1e-8 * np.eye(3))
    parameters = gtsam.LeggedEstimatorParams()
    parameters.preintegrationParams = noise
    parameters.useFullContactInitialization = False

    def run() -> None:
        ekf = gtsam.LeggedInvariantEKF(gtsam.NavState(), feet[0].T, 1e-3 * np.eye(21), parameters, list(LEGS))
        for gyro, accel, standing in steps:
            ekf.predict(gyro, accel, dt)
            ekf.processContacts(standing)
        if not np.isfinite(ekf.covariance()).all():
            raise RuntimeError("gtsam's filter diverged, so its time means nothing")

    return run


def _contact(leg: int, foot: np.ndarray, touchdown: bool) -> gtsam.ContactMeasurement:
    contact = gtsam.ContactMeasurement()
    contact.foot, contact.bodyPoint, contact.touchdown = leg, foot, bool(touchdown)
    return contact
