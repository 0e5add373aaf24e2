"""Contact and load from a foot's force sensor, in whatever unit it has, or from 0/1 flags.

A Go1's sensor is an air bladder whose offset and gain differ by foot and drift. So each foot learns two readings as it
walks, `floor` in the air and `level` on the ground, and its load is where the force lies between them.
"""

from collections.abc import Sequence

from attennkf_ros.estimation.legs import LEG_COUNT
from proprio_ros.estimation.parameters import Parameters, from_setting, tuned
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import low_pass_share


class ForceParameters(Parameters):
    contact_threshold: float = from_setting()
    hysteresis: float = tuned(0.8, "", "Contact ends at this share of the load at which it begins.")
    swing_speed: float = tuned(0.4, "m/s", "A foot that is faster over the ground is in the air.")
    dead_time: float = tuned(0.8, "s", "Of swinging with no change of contact, several steps, before a sensor is dead.")
    span_over_floor: float = tuned(0.2, "", "A smaller span may be a drift of the offset.")
    span_over_noise: float = tuned(12.0, "", "A smaller span may be noise.")
    most_load: float = tuned(2.5, "usual loads", "More is an impact's spike.")
    noise_fall_time: float = tuned(0.05, "s", "The noise is a low quantile of changes, so it falls quickly")
    noise_rise_time: float = tuned(0.3, "s", "and rises slowly.")
    noise_outlier: float = tuned(3.0, "", "A change counts as at most this many times the noise,")
    noise_outlier_share: float = tuned(0.1, "", "plus this share of itself, so that the noise can grow from zero.")
    extreme_time: float = tuned(0.02, "s", "A new lowest reading, or a first highest, is taken at once.")
    floor_time: float = tuned(0.5, "s", "The floor rises to the readings in a swing,")
    pressed_floor_time: float = tuned(3.0, "s", "but slowly if the foot seems pressed, as it may be sliding.")
    level_time: float = tuned(1.0, "s", "The usual load is a mean over a few stances.")
    dead_level_time: float = tuned(
        2.0, "s", "A dead sensor's level sinks to its readings, as its gain may have fallen."
    )


class ForceSensor(Record):
    force: float  # the last reading
    floor: float
    level: float
    noise: float  # a low quantile of the change between samples
    load: float  # 0 in the air, 1 under the usual load
    idle_time: float  # s that the foot has swung for since `pressed` last changed
    seen: bool
    pressed: bool


class ForceSensors(Record):
    feet: Sequence[ForceSensor] = array(LEG_COUNT)
    age: float  # s since the last reading
    unloaded_time: float  # s since any sensor last showed, or may have shown, a foot on the ground


@routine
def is_calibrated(sensor: ForceSensor, p: ForceParameters) -> bool:
    """Whether the sensor has shown two readings that stand clear of its noise and its offset."""
    span = sensor.level - sensor.floor
    return span > p.span_over_floor * abs(sensor.floor) and span > p.span_over_noise * sensor.noise


@routine
def is_dead(sensor: ForceSensor, p: ForceParameters) -> bool:
    return sensor.idle_time > p.dead_time


@routine
def _follow(mean: float, value: float, dt: float, time_constant: float) -> float:
    return mean + low_pass_share(dt, time_constant) * (value - mean)


@routine
def read_force(sensor: ForceSensor, force: float, dt: float, foot_speed: float, p: ForceParameters) -> None:
    if not sensor.seen:
        sensor.force = sensor.floor = sensor.level = force
        sensor.seen = True
    change, sensor.force = abs(force - sensor.force), force
    counted = min(change, p.noise_outlier * sensor.noise + p.noise_outlier_share * change)
    sensor.noise = _follow(sensor.noise, counted, dt, p.noise_fall_time if change < sensor.noise else p.noise_rise_time)

    if force < sensor.floor:
        sensor.floor = _follow(sensor.floor, force, dt, p.extreme_time)
    elif foot_speed > p.swing_speed:  # only a swing raises the floor, so standing for long changes nothing
        sensor.floor = _follow(sensor.floor, force, dt, p.pressed_floor_time if sensor.pressed else p.floor_time)
    if not is_calibrated(sensor, p):
        sensor.level = _follow(sensor.level, force, dt, p.extreme_time if force > sensor.level else p.level_time)
    elif sensor.pressed or is_dead(sensor, p):
        sensor.level = _follow(sensor.level, force, dt, p.level_time if sensor.pressed else p.dead_level_time)

    load = (force - sensor.floor) / (sensor.level - sensor.floor) if is_calibrated(sensor, p) else 0.0
    sensor.load = min(max(load, 0.0), p.most_load)
    pressed = sensor.load > p.contact_threshold * (p.hysteresis if sensor.pressed else 1.0)
    if pressed != sensor.pressed:
        sensor.idle_time = 0.0
    sensor.pressed = pressed
