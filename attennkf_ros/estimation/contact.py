"""Contact and load from a foot's force sensor, in whatever unit it has, or from 0/1 flags.

A Go1's sensor is an air bladder whose offset and gain differ by foot and drift. So each foot learns two readings as it
walks, `floor` in the air and `level` on the ground, and its load is where the force lies between them.
"""

from attennkf_ros.estimation.algebra import Record, follow, layout, routine

FORCE_SENSOR = layout(
    force=(),
    floor=(),
    level=(),
    noise=(),  # a low quantile of the change between samples
    seen=(),
    load=(),  # 0 in the air, 1 under the usual load
    pressed=(),
    idle_time=(),  # s that the foot has swung for since `pressed` last changed
)
DEAD_TIME = 0.8  # s; several swings
HYSTERESIS = 0.8  # contact ends at this share of the load at which it begins
SWING_SPEED = 0.4  # m/s over the ground, above which a foot is taken to be in the air


@routine
def is_calibrated(sensor: Record) -> bool:
    """Whether the sensor has shown two readings that stand clear of its noise and its offset."""
    span = sensor.level - sensor.floor
    return span > 0.2 * abs(sensor.floor) and span > 12 * sensor.noise


@routine
def read_force(sensor: Record, force: float, dt: float, foot_speed: float, threshold: float) -> None:
    """Take a new reading. Contact begins at the load `threshold`."""
    if not sensor.seen:
        sensor.force = sensor.floor = sensor.level = force
        sensor.seen = 1.0
    change = abs(force - sensor.force)
    sensor.noise += follow(dt, 0.05 if change < sensor.noise else 0.3) * (
        min(change, 3 * sensor.noise + 0.1 * change) - sensor.noise
    )
    sensor.force = force

    if force < sensor.floor:
        sensor.floor += follow(dt, 0.02) * (force - sensor.floor)
    elif foot_speed > SWING_SPEED:  # only a swing raises the floor, so standing for long changes nothing
        sensor.floor += follow(dt, 3.0 if sensor.pressed else 0.5) * (force - sensor.floor)
    if not is_calibrated(sensor):
        sensor.level += follow(dt, 0.02 if force > sensor.level else 1.0) * (force - sensor.level)
    elif sensor.pressed:
        sensor.level += follow(dt, 1.0) * (force - sensor.level)
    elif sensor.idle_time > DEAD_TIME:  # the gain may have fallen
        sensor.level += follow(dt, 2.0) * (force - sensor.level)

    calibrated = is_calibrated(sensor)
    sensor.load = min(max((force - sensor.floor) / (sensor.level - sensor.floor), 0.0), 2.5) if calibrated else 0.0
    pressed = 1.0 if sensor.load > threshold * (HYSTERESIS if sensor.pressed else 1.0) else 0.0
    if pressed != sensor.pressed:
        sensor.idle_time = 0.0
    sensor.pressed = pressed
