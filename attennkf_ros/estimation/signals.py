"""What the networks see: means over periods of 20 ms, so that one model serves every sensor rate.

Vectors are in base_link or in the heading frame, which is the world turned by the robot's yaw. Neither position nor
yaw is among them, so no model can depend on the origin or the heading.
"""

import math
from itertools import accumulate

import numpy as np

from attennkf_ros.estimation.algebra import (
    Record,
    Vector,
    add,
    add_scaled,
    apply,
    apply_transposed,
    cross,
    follow,
    heading_frame,
    layout,
    load,
    load_matrix,
    routine,
    store,
    subtract,
)
from attennkf_ros.estimation.ground import DRIFT_RATE, SLOPE_X, SLOPE_Y
from attennkf_ros.estimation.inekf import GRAVITY, POSITION, VELOCITY, P, V
from attennkf_ros.estimation.slip import slip_level

PERIOD = 0.02  # s
UPDATE_MEMORIES, UNREST_MEMORY = (0.2, 1.0), 0.3  # s
WINDOW = 16  # periods over which the compensator attends


def _place(**sizes: int) -> dict[str, slice]:
    ends = accumulate(sizes.values())
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


# The filter's posterior and its corrections. `up` and `gyro` are in base_link, the other vectors in the heading frame.
FILTER_INPUTS = _place(
    up=3,
    velocity=3,
    gyro=3,
    acceleration=3,
    attitude_update=3,
    velocity_update=3,
    position_update=3,
    recent_updates=3,  # the velocity updates summed with a short and
    earlier_updates=3,  # a long memory: how far the legs have pulled the filter from the IMU
    slope=3,  # of the ground along x and y, then its scatter
    ground=3,  # the rate at which height is corrected, the drift rate behind it, and planarity
    unrest=3,  # logarithms of the level and the vertical size of recent updates, and of the sample period
    deviation=3,  # of the level and of the vertical velocity, then the feet's compliance
)
FOOT_INPUTS = _place(slip=1, contact=1, load=1, trust=1, velocity=3, reach=3)  # for each foot in turn
FILTER_SIZE, FOOT_SIZE = FILTER_INPUTS["deviation"].stop, FOOT_INPUTS["reach"].stop
INPUT_SIZE = FILTER_SIZE + 4 * FOOT_SIZE

# Truth minus estimate: tilt (rad) and position drift (m/s) in the heading frame, velocity in base_link. Then the
# variance left in the corrected velocity, how like the training data the inputs are (0 to 1), and the attention.
OUTPUTS = _place(tilt=2, velocity=3, drift=3, variance=3, familiarity=1, attention=WINDOW)
OUTPUT_SIZE = OUTPUTS["attention"].stop

SIGNALS = layout(
    duration=(),
    sums=INPUT_SIZE,
    updates=(2, 3),  # those two sums, in the world
    unrest=2,  # the mean square of the first, level and vertical
    imu_sums=6,
    means=(np.dtype(np.float32), INPUT_SIZE),
    imu_means=6,  # gyro and accelerometer, in the axes of base_link
)


@routine
def _accumulate(sums: np.ndarray, first: int, a: Vector, weight: float) -> None:
    store(sums[first:], add_scaled(load(sums[first:]), a, weight))


@routine
def gather_inputs(s: Record, dt: float) -> None:
    """Add this step to the compensator's inputs. The filter's correction is gathered but not yet applied."""
    f, g, sums, covariance = s.filter, s.ground, s.signals.sums, s.filter.covariance
    rotation, lever = load_matrix(f.rotation), load(s.robot.imu_position)
    heading = heading_frame(rotation)
    rate, turn = subtract(load(s.motion.gyro), load(f.gyro_bias)), load(f.error)
    x, y, z = apply(rotation, subtract(load(s.motion.accel), load(f.accel_bias)))
    velocity = subtract(load(f.columns[V]), apply(rotation, cross(rate, lever)))
    level_variance = covariance[VELOCITY, VELOCITY] + covariance[VELOCITY + 1, VELOCITY + 1]
    update = add(load(f.error[VELOCITY:]), cross(turn, load(f.columns[V])))
    for i in range(2):
        store(s.signals.updates[i], add_scaled(update, load(s.signals.updates[i]), 1 - follow(dt, UPDATE_MEMORIES[i])))
    recent, unrest = s.signals.updates[0], s.signals.unrest
    unrest[0] += follow(dt, UNREST_MEMORY) * (recent[0] ** 2 + recent[1] ** 2 - unrest[0])
    unrest[1] += follow(dt, UNREST_MEMORY) * (recent[2] ** 2 - unrest[1])
    inputs = (
        (rotation[2], dt),
        (apply_transposed(heading, velocity), dt),
        (rate, dt),
        (apply_transposed(heading, (x, y, z - GRAVITY)), dt),
        (apply_transposed(heading, turn), 1.0),
        (apply_transposed(heading, update), 1.0),
        (apply_transposed(heading, add(load(f.error[POSITION:]), cross(turn, load(f.columns[P])))), 1.0),
        (apply_transposed(heading, load(s.signals.updates[0])), dt),
        (apply_transposed(heading, load(s.signals.updates[1])), dt),
        (apply_transposed(heading, (g.state[SLOPE_X], g.state[SLOPE_Y], math.sqrt(g.roughness))), dt),
        ((g.correction_rate, g.state[DRIFT_RATE], g.planarity), dt),
        ((math.log(unrest[0] + 1e-7), math.log(unrest[1] + 1e-7), math.log(dt)), dt),
        ((math.sqrt(level_variance), math.sqrt(covariance[VELOCITY + 2, VELOCITY + 2]), f.compliance), dt),
    )
    for i in range(len(inputs)):
        _accumulate(sums[:], 3 * i, inputs[i][0], inputs[i][1])
    for leg in range(4):
        foot, first = s.feet[leg], FILTER_SIZE + FOOT_SIZE * leg
        if foot.contact:
            _accumulate(sums[:], first, (slip_level(foot.slip.speed), 1.0, foot.load), dt)
            sums[first + 3] += foot.slip.trust * dt
        _accumulate(sums[:], first + 4, apply_transposed(heading, load(foot.slip.velocity)), dt)
        _accumulate(sums[:], first + 7, apply_transposed(heading, apply(rotation, load(foot.centre))), dt)


@routine
def end_period(s: Record, dt: float) -> bool:
    """Count this step, and take the means if it is the one that ends nearest to a whole period."""
    signals = s.signals
    signals.duration += dt
    for i in range(3):
        signals.imu_sums[i] += s.motion.gyro[i] * dt
        signals.imu_sums[3 + i] += s.motion.accel[i] * dt
    if signals.duration + 0.51 * dt < PERIOD:
        return False
    for i in range(INPUT_SIZE):
        signals.means[i], signals.sums[i] = signals.sums[i] / signals.duration, 0.0
    for i in range(6):
        signals.imu_means[i], signals.imu_sums[i] = signals.imu_sums[i] / signals.duration, 0.0
    signals.duration = 0.0
    return True
