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
    store,
)

SLIP = layout(
    velocity=3,  # m/s of the contact point in the world
    jitter=(),  # m: a low quantile of how far a displacement is from the one expected
    speed=(),
    disturbance=(),  # the recent peak of speed / `slip_speed`, as a foot that has just moved is not yet still
    trust=(),  # 1 for a foot that stands firmly; the contact noise is divided by it
)
STEEPNESS, THRESHOLD = 10.0, 0.3  # s/m and m/s: k and v_th of the slip level
LEAST_SMOOTHING, LONGEST_SMOOTHING = 0.003, 0.017  # s
SPEED_NOISE = 0.037  # m/s that smoothing aims to leave
LARGEST_DISTURBANCE = 3.5  # so that a foot is trusted equally soon after any swing


@routine
def slip_level(speed: float) -> float:
    """Of a foot in contact, from 0 to 1."""
    return 1 / (1 + math.exp(-STEEPNESS * (speed - THRESHOLD)))


@routine
def track_foot(slip: Record, displacement: Vector, dt: float, doubt: float, tuning: Record) -> None:
    """Follow a foot that seems to have moved by `displacement`. `doubt` is the filter's own velocity variance."""
    velocity = load(slip.velocity)
    surprise = add_scaled(displacement, velocity, -dt)
    # Noisy encoders and uneven stamps need more smoothing. Clean ones get little, as it hides the start of a slip.
    is_larger = dot(surprise, surprise) > slip.jitter**2
    slip.jitter = max(slip.jitter, 1e-4) * (1 + min(dt, 0.02) * (3.0 if is_larger else -7.0))  # 3 in 10 are smaller
    smoothing = max(min(slip.jitter / SPEED_NOISE, LONGEST_SMOOTHING) - dt, LEAST_SMOOTHING)
    velocity = add_scaled(velocity, surprise, 1 / (dt + smoothing))
    store(slip.velocity, velocity)
    square = dot(velocity, velocity)
    slip.speed = math.sqrt(square)
    # What the filter's own error could explain is not held against the foot, or a wrong velocity would lock it out.
    excess = min(math.sqrt(max(square - 3 * doubt, 0.0)) / tuning.slip_speed, LARGEST_DISTURBANCE)
    slip.disturbance = max(excess, slip.disturbance * (1 - follow(dt, tuning.settling_time)))
    slip.trust = max(1 / (1 + slip.disturbance**8), min(tuning.contact_noise / tuning.slip_noise, 1.0))
