"""The gyros and the wheels as the filters see them: held between messages, timed out, and averaged over windows."""

import math
import struct
from typing import NamedTuple

import numpy as np

from gpukf_ros.estimation.chain import LAG, RADIUS
from proprio_ros.estimation.estimate import Array, Values
from proprio_ros.estimation.jit import bind, kernel
from proprio_ros.estimation.parameters import Parameters, from_setting, tuned
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import low_pass_share
from proprio_ros.problems import InputError

# Rows of the table, which has one column for each link.
(
    NEW_GYRO,  # rad/s; NaN if this step brings none
    NEW_COMMAND,  # rad/s; likewise
    NEW_SPEED,  # rad/s; likewise
    GYRO,  # rad/s: the latest reading
    GYRO_AGE,  # s
    GYRO_PERIOD,  # s
    GYRO_NOISE,  # (rad/s)²: variance of one reading, measured as it runs, since vibration sets it
    FAULT,  # not 0 for a gyro that is known to be wrong, and so not used
    COMMAND,  # m/s at the rim
    COMMAND_AGE,  # s
    COMMAND_HOLDS,  # 1 if it stays in force until the next: it is zero, or was sent only because it changed
    LAGGED,  # m/s: the command after the wheel's lag
    SPEED,  # m/s at the rim, as measured
    SPEED_AGE,  # s
    SHORTFALL,  # (m/s)²: the lagged command less the measured speed, squared and low-passed
    DEMAND,  # (m/s)²: the lagged command, likewise
    RIM,  # m/s: the lagged command, the measured speed, or between the two
    RIM_AGE,  # s: the command's age, as far as the command is used
    TURN,  # rad: what the gyro measured over this step; NaN if it is silent or ignored
    TURN_VARIANCE,  # rad²
    # From here on, integrals over the window so far:
    SUM_GYRO,
    SUM_RIM,
    SUM_COMMAND,
    SUM_NOISE,
    SUM_DRIVE,  # of |rim| + |command|, while the speed is not measured
    SUM_AGE,  # of RIM_AGE
    SUM_SPEED,
    SUM_MEASURED,  # of the measured speed's weight in RIM
) = range(28)
ROWS = 28

MAX_GYRO_RATE = 70.0  # rad/s: past the range of any gyro
MAX_WHEEL_RATE = 1000.0  # rad/s
NEVER = 1e9  # s


class SensorParameters(Parameters):
    glitch: float = tuned(2.0, "rad/s", "No link's rate jumps this far between two readings.")
    glitch_sigmas: float = tuned(10.0, "", "Vibration is heavy-tailed, so a glitch must pass this many σ as well.")
    hold_periods: float = tuned(3.0, "", "A reading stands in for this many of its gyro's periods.")
    min_hold: float = tuned(0.05, "s", "But for this long at least, since drivers deliver in bursts.")
    max_hold: float = tuned(0.5, "s", "And no longer than this: the model then knows better.")
    period_share: float = tuned(0.1, "", "Of each new interval in the low-pass of a gyro's period.")
    first_noise: float = tuned(0.005, "rad/s", "A MEMS gyro's noise on one reading, until it has been measured.")
    noise_readings: float = tuned(50.0, "", "Readings over which the noise is measured; vibration changes quickly.")
    link_acceleration: float = tuned(0.5, "rad/s²", "How fast a held reading goes stale in a gait.")
    at_rest: float = tuned(2e-4, "m/s", "A wheel that is slower at its rim moves nothing.")
    measured_rest: float = tuned(1.5e-3, "m/s", "Likewise for a measured speed, whose mean over a window is noisy.")
    speed_timeout: float = tuned(0.25, "s", "After this long, the command is a better guess than a held speed.")
    comparison_time: float = tuned(0.7, "s", "Of the low-pass in which a speed is compared with its command.")
    giving_way: float = tuned(0.3, "", "A servo under load may fall this far short, which a model of commands covers.")
    disobeying: float = tuned(0.5, "", "A wheel this far from its command is stalled or driven otherwise.")
    least_demand: float = tuned(0.01, "m/s", "Those are shares of the command, or of this if it is more.")
    command_timeout: float = from_setting()


class Window(NamedTuple):
    """Means over the time between two model updates, with one value for each link."""

    duration: float  # s
    gyros: Array  # rad/s, raw; NaN for a gyro that was silent
    rim: Array  # m/s
    commands: Array  # m/s
    gyro_variance: Array  # (rad/s)², of the mean
    at_rest: bool  # no wheel was driven
    rim_age: float  # s, of the stalest wheel
    is_measured: bool  # every rim speed was the measured one throughout


@routine
def _take_in_gyro(table: Array, k: int, parameters: SensorParameters, dt: float) -> None:
    reading, held, period = table[NEW_GYRO, k], table[GYRO, k], table[GYRO_PERIOD, k]
    age = table[GYRO_AGE, k] + dt
    alive = age <= parameters.min_hold or (age <= parameters.hold_periods * period and age <= parameters.max_hold)
    turn, variance = held * dt, parameters.link_acceleration**2 * age**3 * dt
    change = reading - held
    # A glitch is dropped only once: if the next reading agrees with it, the link really jolted.
    largest = parameters.glitch**2 + parameters.glitch_sigmas**2 * table[GYRO_NOISE, k]
    glitch = age < 1.5 * period and change * change > largest
    if abs(reading) < MAX_GYRO_RATE and not glitch:
        if alive:  # complete the trapezoid between this gyro's own readings, whatever the others' rates
            table[GYRO_NOISE, k] += (change * change / 2 - table[GYRO_NOISE, k]) / parameters.noise_readings
            turn += change * age / 2
            variance += table[GYRO_NOISE, k] * age * age
        if age < parameters.max_hold:
            table[GYRO_PERIOD, k] += parameters.period_share * (age - period)
        table[GYRO, k], age = reading, 0.0
    table[GYRO_AGE, k] = age
    table[TURN, k] = turn if alive and table[FAULT, k] == 0.0 else math.nan
    table[TURN_VARIANCE, k] = variance
    table[SUM_GYRO, k] += turn if alive else math.nan
    table[SUM_NOISE, k] += variance


@routine
def _speed_weight(table: Array, k: int, parameters: SensorParameters, trusts_speeds: bool, dt: float) -> float:
    """A model that is driven by commands takes a measured speed only where the wheel does not do as it is told."""
    share = low_pass_share(dt, parameters.comparison_time)
    table[SHORTFALL, k] += share * ((table[LAGGED, k] - table[SPEED, k]) ** 2 - table[SHORTFALL, k])
    table[DEMAND, k] += share * (table[LAGGED, k] ** 2 - table[DEMAND, k])
    if trusts_speeds or (table[COMMAND_AGE, k] > parameters.speed_timeout and not table[COMMAND_HOLDS, k]):
        return 1.0
    shortfall = math.sqrt(table[SHORTFALL, k] / max(table[DEMAND, k], parameters.least_demand**2))
    return min(max((shortfall - parameters.giving_way) / (parameters.disobeying - parameters.giving_way), 0.0), 1.0)


@routine
def _take_in_wheel(
    table: Array, k: int, chain: Array, parameters: SensorParameters, trusts_speeds: bool, dt: float
) -> None:
    """A command acts from its own time on, so this step still ran on the one before."""
    command, before, lag = table[COMMAND, k], table[LAGGED, k], chain[LAG, k]
    table[LAGGED, k] = command + (before - command) * math.exp(-dt / lag) if lag > 0.0 else command
    table[COMMAND_AGE, k] += dt
    table[SPEED_AGE, k] += dt
    if abs(table[NEW_SPEED, k]) < MAX_WHEEL_RATE:
        table[SPEED, k], table[SPEED_AGE, k] = table[NEW_SPEED, k] * chain[RADIUS, k], 0.0
    is_measured = table[SPEED_AGE, k] < parameters.speed_timeout
    weight = _speed_weight(table, k, parameters, trusts_speeds, dt) if is_measured else 0.0
    table[SUM_RIM, k] += weight * table[SPEED, k] * dt + (1 - weight) * (
        command * dt - lag * (table[LAGGED, k] - before)
    )
    table[SUM_MEASURED, k] += weight * dt
    if is_measured:
        table[SUM_SPEED, k] += table[SPEED, k] * dt
    else:
        table[SUM_DRIVE, k] += (abs(before) + abs(command)) * dt
    table[SUM_AGE, k] += (1 - weight) * (1 - table[COMMAND_HOLDS, k]) * table[COMMAND_AGE, k] * dt
    table[SUM_COMMAND, k] += command * dt
    if abs(table[NEW_COMMAND, k]) < MAX_WHEEL_RATE:
        table[COMMAND_HOLDS, k] = table[NEW_COMMAND, k] == 0.0 or table[COMMAND_AGE, k] > parameters.command_timeout
        table[COMMAND, k], table[COMMAND_AGE, k] = table[NEW_COMMAND, k] * chain[RADIUS, k], 0.0
    elif table[COMMAND_AGE, k] > parameters.command_timeout and not table[COMMAND_HOLDS, k]:
        table[COMMAND, k] = 0.0
    table[RIM, k] = weight * table[SPEED, k] + (1 - weight) * table[LAGGED, k]
    table[RIM_AGE, k] = (1 - weight) * (1 - table[COMMAND_HOLDS, k]) * table[COMMAND_AGE, k]


@kernel
def _take_in(table: Array, chain: Array, parameters: SensorParameters, trusts_speeds: bool, dt: float) -> None:
    for k in range(table.shape[1]):
        _take_in_gyro(table, k, parameters, dt)
        _take_in_wheel(table, k, chain, parameters, trusts_speeds, dt)
        table[NEW_GYRO, k] = table[NEW_COMMAND, k] = table[NEW_SPEED, k] = math.nan


@kernel
def _average(table: Array, parameters: SensorParameters, means: Array, duration: float) -> tuple[bool, float, bool]:
    """Empty the sums into `means`. Returns the last three fields of a `Window`."""
    at_rest, age, is_measured = True, 0.0, True
    for k in range(table.shape[1]):
        at_rest &= table[SUM_DRIVE, k] < parameters.at_rest * duration
        at_rest &= abs(table[SUM_SPEED, k]) < parameters.measured_rest * duration
        age = max(age, table[SUM_AGE, k] / duration)
        is_measured &= table[SUM_MEASURED, k] > 0.99 * duration
        for row in range(SUM_GYRO, ROWS):
            means[row - SUM_GYRO, k], table[row, k] = table[row, k] / duration, 0.0
        means[SUM_NOISE - SUM_GYRO, k] /= duration
    return at_rest, age, is_measured


class Sensors:
    """Takes each step's readings into `table`, which the filters' kernels read.

    With `trusts_speeds`, for a model that was fitted to measured wheel speeds, those always replace the commands.
    """

    def __init__(self, chain: Array, parameters: SensorParameters, trusts_speeds: bool = False) -> None:
        n, record = chain.shape[1], parameters.record()
        self.table = table = np.zeros((ROWS, n))
        table[[NEW_GYRO, NEW_COMMAND, NEW_SPEED]] = np.nan
        table[[GYRO_AGE, COMMAND_AGE, SPEED_AGE, RIM_AGE]] = NEVER
        table[GYRO_PERIOD], table[GYRO_NOISE] = parameters.min_hold, parameters.first_noise**2
        self.elapsed = 0.0  # s of the present window
        means = np.zeros((ROWS - SUM_GYRO, n))
        self._mean_rows = means[0], means[1], means[2], means[3]
        self._write = struct.Struct(f"{n}d").pack_into  # several times as fast as assigning a list to an array
        self._gyros, self._commands, self._speeds = (table[row].data for row in (NEW_GYRO, NEW_COMMAND, NEW_SPEED))
        self._take_in = bind(_take_in, (table, chain, record, trusts_speeds), 0.0)
        self._average = bind(_average, (table, record, means), 0.0)

    def take_in(self, dt: float, gyros: Values | None, commands: Values | None, speeds: Values | None = None) -> None:
        """Move on by `dt`, to the time of these readings."""
        try:
            if gyros is not None:
                self._write(self._gyros, 0, *gyros)
            if commands is not None:
                self._write(self._commands, 0, *commands)
            if speeds is not None:
                self._write(self._speeds, 0, *speeds)
        except struct.error:
            raise InputError(f"gyros, commands and speeds take a number for each of {len(self._gyros)} links") from None
        self._take_in(dt)
        self.elapsed += dt

    def close_window(self) -> Window:
        """The means since the last call, in arrays that the next call fills anew."""
        duration, self.elapsed = self.elapsed, 0.0
        return Window(duration, *self._mean_rows, *self._average(duration))
