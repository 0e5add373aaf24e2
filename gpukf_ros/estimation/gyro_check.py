"""Whether each gyro reads anything like what the wheel commands should cause."""

import math

import numpy as np

from gpukf_ros.estimation.chain import balance
from gpukf_ros.estimation.sensors import Window
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel

MIN_EVIDENCE = 0.003  # rad²/s: the expected rate, squared and summed over time, that a verdict on units needs
FULL_EVIDENCE = 0.06  # likewise, for the sign or a dead axis: friction can hold or reverse a link for a moment
MEMORY = 0.5  # rad²/s: older evidence fades as this much new comes
TOO_LARGE, TOO_SMALL = 12.0, 0.1  # reading over expectation, in RMS; degrees for radians makes 57
FASTEST_LINK = 1.5  # rad/s: if no reading passed this, the units are the commands' fault
REVERSED = -0.6  # correlation

SOUND, DEGREES, STILL, SIGN = range(4)
FAULTS = {
    DEGREES: "reads some 57 times too much, so it gives degrees a second: set gyro_units to deg/s",
    STILL: "hardly moves while its link is driven: check gyro_axis",
    SIGN: "turns the opposite way to its link: reverse its sign in gyro_axis",
}

# Rows of the evidence: sums of the products of expectation and reading, and the largest reading.
MODEL, GYRO, PRODUCT, LARGEST = range(4)


@kernel
def _judge(evidence: Array, gyros: Array, motion: Array, duration: float, faults: Array) -> bool:
    moves = has_new_fault = False
    for k in range(len(gyros)):
        gyro, model = gyros[k], motion[2 + k]
        if not math.isnan(gyro):
            keep = MEMORY / (MEMORY + model * model * duration)
            evidence[MODEL, k] = keep * (evidence[MODEL, k] + model * model * duration)
            evidence[GYRO, k] = keep * (evidence[GYRO, k] + gyro * gyro * duration)
            evidence[PRODUCT, k] = keep * (evidence[PRODUCT, k] + gyro * model * duration)
            if abs(gyro) > evidence[LARGEST, k]:
                evidence[LARGEST, k] = abs(gyro)
        moves |= evidence[GYRO, k] > 0.1 * evidence[MODEL, k]
    for k in range(len(gyros)):
        model, gyro, fault = evidence[MODEL, k], evidence[GYRO, k], SOUND
        if model > MIN_EVIDENCE and gyro > TOO_LARGE * TOO_LARGE * model and evidence[LARGEST, k] > FASTEST_LINK:
            fault = DEGREES
        elif model > FULL_EVIDENCE and moves:  # if no link moves, the robot is held or lifted and the gyros are right
            if gyro < TOO_SMALL * TOO_SMALL * model:
                fault = STILL
            elif evidence[PRODUCT, k] < REVERSED * math.sqrt(model * gyro):
                fault = SIGN
        has_new_fault |= fault != SOUND and faults[k] == SOUND
        faults[k] = fault
    return has_new_fault


class GyroCheck:
    """Keeps a key of FAULTS, or SOUND, for each gyro in `faults`. A rough model does, as these faults are gross."""

    def __init__(self, chain: Array, faults: Array) -> None:
        n = chain.shape[1]
        self._chain, self._faults, self._evidence = chain.copy(), faults, np.zeros((4, n))
        self._zeros, self._free, self._motion = np.zeros(n + 2), np.full(n, np.nan), np.zeros(n + 2)

    def finds_new_fault(self, window: Window) -> bool:
        """Take in a driven window. A wrong gyro spoils the estimated shape, so the model has a straight one."""
        balance(self._chain, self._zeros, window.rim, self._zeros, self._free, self._motion)
        return _judge(self._evidence, window.gyros, self._motion, window.duration, self._faults)
