"""Whether each gyro reads anything like what the wheel commands should cause."""

import math

import numpy as np

from gpukf_ros.estimation.chain import balance
from gpukf_ros.estimation.sensors import Window
from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import bind, kernel
from proprio_ros.estimation.parameters import Parameters, tuned


class GyroCheckParameters(Parameters):
    """Evidence is the expected rate, squared and summed over time."""

    units_evidence: float = tuned(0.003, "rad²/s", "A factor of 57 shows at once.")
    full_evidence: float = tuned(0.06, "rad²/s", "For a dead axis: friction can hold a link for a while.")
    memory: float = tuned(0.5, "rad²/s", "Older evidence fades as this much new comes.")
    too_large: float = tuned(12.0, "", "Reading over expectation, in RMS; degrees for radians makes 57.")
    too_small: float = tuned(0.1, "", "Likewise, for a dead axis.")
    moving: float = tuned(0.1, "", "Some link must show this share of its expected power, or the robot is held.")
    fastest_link: float = tuned(1.5, "rad/s", "If no reading passed this, wrong units are the commands' fault.")


SOUND, DEGREES, STILL, SIGN = range(4)
FAULTS = {
    DEGREES: "reads some 57 times too much, so it gives degrees a second: set gyro_units to deg/s",
    STILL: "hardly moves while its link is driven: check gyro_axis",
    SIGN: "turns the opposite way to its link: reverse its sign in gyro_axis",
}

# Rows of the evidence: sums of the squares of expectation and reading, and the largest reading.
MODEL, GYRO, LARGEST = range(3)


@kernel
def _judge(
    chain: Array,
    evidence: Array,
    faults: Array,
    parameters: GyroCheckParameters,
    gyros: Array,
    rim: Array,
    duration: float,
) -> bool:
    """A wrong gyro spoils the estimated shape, so the model has a straight one."""
    zeros, free, motion = np.zeros(len(gyros) + 2), np.full(len(gyros), np.nan), np.empty(len(gyros) + 2)
    balance(chain, zeros, rim, zeros, free, motion)
    moves = has_new_fault = False
    for k in range(len(gyros)):
        gyro, model = gyros[k], motion[2 + k]
        if not math.isnan(gyro):
            keep = parameters.memory / (parameters.memory + model * model * duration)
            evidence[MODEL, k] = keep * (evidence[MODEL, k] + model * model * duration)
            evidence[GYRO, k] = keep * (evidence[GYRO, k] + gyro * gyro * duration)
            if abs(gyro) > evidence[LARGEST, k]:
                evidence[LARGEST, k] = abs(gyro)
        moves |= evidence[GYRO, k] > parameters.moving * evidence[MODEL, k]
    for k in range(len(gyros)):
        model, gyro, fault = evidence[MODEL, k], evidence[GYRO, k], SOUND
        is_too_large = gyro > parameters.too_large**2 * model and evidence[LARGEST, k] > parameters.fastest_link
        if model > parameters.units_evidence and is_too_large:
            fault = DEGREES
        elif model > parameters.full_evidence and moves:
            fault = STILL if gyro < parameters.too_small**2 * model else SOUND
        has_new_fault |= fault != SOUND and faults[k] == SOUND
        faults[k] = SIGN if faults[k] == SIGN else fault  # the self-check finds that one, for good
    return has_new_fault


class GyroCheck:
    """Keeps a key of FAULTS, or SOUND, for each gyro in `faults`. A rough model does, as these faults are gross."""

    def __init__(self, chain: Array, faults: Array, parameters: GyroCheckParameters) -> None:
        fixed = chain.copy(), np.zeros((3, chain.shape[1])), faults, parameters.record()
        self._judge = bind(_judge, fixed, faults, faults, 0.0)

    def finds_new_fault(self, window: Window) -> bool:
        """Take in a driven window."""
        return bool(self._judge(window.gyros, window.rim, window.duration))
