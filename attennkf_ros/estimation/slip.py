"""How fast each foot moves over the ground, and how far the filter can therefore trust it."""

import math

from attennkf_ros.estimation.algebra import (
    Record,
    Vector,
    add_scaled,
    dot,
    follow,
    layout,
    load,
    routine,
    scale,
    store,
    subtract,
)

SLIP = layout(
    velocity=3,  # m/s of the contact point in the world, smoothed
    speed=(),
    disturbance=(),  # m/s: the recent peak of the speed, as a foot that has just moved is not yet still
    noise=(),  # m/√s: the random walk that the filter allows the foot
)
STEEPNESS, THRESHOLD = 10.0, 0.3  # s/m and m/s: k and v_th of the slip level


@routine
def slip_level(contact: float, speed: float) -> float:
    return contact / (1 + math.exp(-STEEPNESS * (speed - THRESHOLD)))


@routine
def track_foot(slip: Record, displacement: Vector, dt: float, doubt: float, tuning: Record) -> None:
    """Follow a foot that seems to have moved by `displacement`. `doubt` is the filter's own velocity variance."""
    velocity = load(slip.velocity)
    velocity = add_scaled(velocity, subtract(scale(displacement, 1 / dt), velocity), follow(dt, tuning.x[0]))
    store(slip.velocity, velocity)
    square = dot(velocity, velocity)
    slip.speed = math.sqrt(square)
    # What the filter's own error could explain is not held against the foot, or a wrong velocity would lock it out.
    excess = math.sqrt(max(square - tuning.x[1] * doubt, 0.0))
    slip.disturbance = max(min(excess, tuning.x[2]), slip.disturbance * (1 - follow(dt, tuning.settling_time)))
    ratio = (slip.disturbance / tuning.slip_speed) ** tuning.x[3]
    slip.noise = min(tuning.contact_noise * (1 + ratio), tuning.slip_noise)
