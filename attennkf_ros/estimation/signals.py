"""What the compensator sees: 20 ms means, so that one model serves every sensor rate.

Vectors are in base_link or in the heading frame, which is the world turned by the robot's yaw. Neither position nor
yaw is among them, so no model can depend on the origin or the heading.
"""

from attennkf_ros.estimation.algebra import layout

PERIOD = 0.02  # s
WINDOW = 16  # periods over which the compensator attends


def _place(**sizes: int) -> dict[str, slice]:
    ends = [sum(list(sizes.values())[: i + 1]) for i in range(len(sizes))]
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


BODY_INPUTS = _place(
    tilt=2, velocity=3, gyro=3, acceleration=3, attitude_update=2, velocity_update=3, position_update=3, deviation=2
)
FOOT_INPUTS = _place(slip=1, contact=1, load=1, trust=1, velocity=3, reach=3)
BODY_SIZE, FOOT_SIZE = BODY_INPUTS["deviation"].stop, FOOT_INPUTS["reach"].stop
INPUT_SIZE = BODY_SIZE + 4 * FOOT_SIZE
OUTPUTS = _place(tilt=2, velocity=3, drift=3, log_variance=3)
OUTPUT_SIZE = OUTPUTS["log_variance"].stop

SIGNALS = layout(sums=INPUT_SIZE, duration=(), means=INPUT_SIZE)
