"""Whether each gyro reads anything like what the wheel commands should cause."""

from enum import Enum

import numpy as np

from proprio_ros.estimation.estimate import Array

MIN_EVIDENCE = 0.003  # rad²/s: the expected rate, squared and summed over time, that a verdict on units needs
FULL_EVIDENCE = 0.06  # likewise, for the sign or a dead axis: friction can hold or reverse a link for a moment
MEMORY = 0.5  # rad²/s: older evidence fades as this much new comes
TOO_LARGE, TOO_SMALL = 12.0, 0.1  # reading over expectation, in RMS; degrees for radians makes 57
FASTEST_LINK = 1.5  # rad/s: if no reading passed this, the units are the commands' fault
REVERSED = -0.6  # correlation


class Fault(Enum):
    """What is wrong with a gyro, as the end of a sentence."""

    DEGREES = "reads some 57 times too much, so it gives degrees a second: set gyro_units to deg/s"
    SIGN = "turns the opposite way to its link: reverse its sign in gyro_axis"
    STILL = "hardly moves while its link is driven: check gyro_axis"


class GyroCheck:
    """Running sums over driven windows. It needs only a rough model, as the faults it looks for are gross."""

    def __init__(self, links: int) -> None:
        self._sums = [[0.0] * 4 for _ in range(links)]  # model², gyro², their product, and the largest reading
        self.faults: list[Fault | None] = [None] * links

    def add(self, gyros: Array, expected: Array, duration: float) -> bool:
        """Take in a window's mean rates. Returns whether any verdict changed."""
        faults = []
        for sums, gyro, model in zip(self._sums, gyros.tolist(), expected.tolist(), strict=True):
            if gyro == gyro:
                keep = MEMORY / (MEMORY + model * model * duration)
                for index, product in enumerate((model * model, gyro * gyro, gyro * model)):
                    sums[index] = keep * (sums[index] + product * duration)
                sums[3] = max(sums[3], abs(gyro))
            faults.append(_verdict(*sums))
        if all(fault is Fault.STILL or sums[1] < 0.1 * sums[0] for fault, sums in zip(faults, self._sums, strict=True)):
            faults = [None] * len(faults)  # a robot that is held or lifted, which the gyros get right
        changed, self.faults = faults != self.faults, faults
        return changed


def _verdict(model: float, gyro: float, product: float, largest: float) -> Fault | None:
    if model > MIN_EVIDENCE and gyro > TOO_LARGE**2 * model and largest > FASTEST_LINK:
        return Fault.DEGREES
    if model > FULL_EVIDENCE and gyro < TOO_SMALL**2 * model:
        return Fault.STILL
    if model > FULL_EVIDENCE and product < REVERSED * np.sqrt(model * gyro):
        return Fault.SIGN
    return None
