"""Whether an IMU's readings can be what they claim: rad/s, and m/s² with gravity in them."""

from collections.abc import Sequence
from math import hypot
from operator import mul

from proprio_ros.estimation.estimate import Values
from proprio_ros.messages.cdr import Numbers, Reader

GRAVITY = 9.81  # m/s²
MAX_RATE = 70.0  # rad/s; a gyro of 2,000°/s reads 60 with all three axes at their limit
MAX_ACCELERATION = 600.0  # m/s²; likewise for 32 g
IDENTITY = (0.0, 0.0, 0.0, 1.0)
UNIT_TOLERANCE = 0.02  # of a quaternion's length; allows for one rounded to two decimals
IN_DEGREES = "the gyro reads degrees a second, not rad/s; set gyro_scale to 0.017453293"


def is_plausible_imu(values: Numbers) -> bool:
    """`values` begin with the gyro's three and the accelerometer's three."""
    return (
        hypot(values[0], values[1], values[2]) < MAX_RATE and hypot(values[3], values[4], values[5]) < MAX_ACCELERATION
    )


def given_orientation(quaternion: Numbers) -> Numbers | None:
    """The IMU's own quaternion, unless the driver left it unfilled: all zeros in ROS 1, the identity in ROS 2."""
    return quaternion if abs(hypot(*quaternion) - 1) < UNIT_TOLERANCE and quaternion != IDENTITY else None


def scaled(read: Reader, scales: Sequence[float]) -> Reader:
    """`read`, with each value multiplied by its scale."""
    if all(scale == 1 for scale in scales):
        return read
    return lambda raw: tuple(map(mul, read(raw), scales))


class ImuCheck:
    """Holds back samples whose units are wrong, until the readings have shown that they are right."""

    WINDOW = 1.0  # s over which the mean acceleration is gravity, whatever the gait
    TUMBLE_RATE = 6.0  # rad/s; no gait turns the trunk faster, and walking reads 20 or more in degrees
    TUMBLE_ANGLE = 6.0  # rad turned in excess of that rate: more than a fall or a flip
    LONGEST_STEP = 0.05  # s for which one reading counts
    PROOF = 1.0  # s of being shaken with a quiet gyro, which readings in degrees never show

    def __init__(self) -> None:
        self.is_settled = False  # nothing is left to check
        self._gyro_fault = self._accel_fault = ""
        self.up = (0.0, 0.0, 1.0)  # the base's z axis in the IMU's frame
        self._gravity_is_right = False
        self._last_time = self._span = self._excess_turn = self._proof = 0.0
        self._sum, self._count = (0.0, 0.0, 0.0), 0

    def admits(self, time: float, gyro: Values, accel: Values) -> bool:
        ax, ay, az = accel
        elapsed, self._last_time = time - self._last_time, time
        if not 0.0 < elapsed < self.LONGEST_STEP:
            elapsed = self.LONGEST_STEP if elapsed > 0.0 else 0.0
        rate = hypot(*gyro)
        if self._excess_turn or rate > self.TUMBLE_RATE:
            self._excess_turn = max(0.0, self._excess_turn + (rate - self.TUMBLE_RATE) * elapsed)
        if self._excess_turn > self.TUMBLE_ANGLE:
            self._excess_turn, self._proof, self._gyro_fault = self.TUMBLE_ANGLE, 0.0, IN_DEGREES
        elif rate < self.TUMBLE_RATE / 2 and abs(hypot(ax, ay, az) - GRAVITY) > 2 and self._gravity_is_right:
            self._proof += elapsed
            if self._proof > self.PROOF:
                self.is_settled, self._gyro_fault = True, ""
        return (self._gravity_is_right or self._check_gravity(elapsed, ax, ay, az)) and not self._gyro_fault

    @property
    def fault(self) -> str:
        return self._accel_fault or self._gyro_fault

    def verdict(self) -> str:
        """What is wrong, also if there were too few samples for a whole window."""
        return self.fault or ("" if self._gravity_is_right or not self._count else self._gravity_fault())

    def _check_gravity(self, elapsed: float, ax: float, ay: float, az: float) -> bool:
        x, y, z = self._sum
        self._sum, self._count, self._span = (x + ax, y + ay, z + az), self._count + 1, self._span + elapsed
        fault = self._gravity_fault()
        is_admitted = not fault and not self._accel_fault
        if self._span >= self.WINDOW:
            self._accel_fault, self._gravity_is_right = fault, not fault
            self._sum, self._count, self._span = (0.0, 0.0, 0.0), 0, 0.0
        return is_admitted

    def _gravity_fault(self) -> str:
        size = hypot(*self._sum) / self._count
        if 0.75 < size < 1.3:
            return f"the accelerometer reads {size:.2f} on average: g, not m/s²; set accel_scale to 9.80665"
        if size < 0.5 * GRAVITY:
            return f"the accelerometer reads {size:.2f} m/s² on average: gravity has been removed; publish raw readings"
        if size > 1.6 * GRAVITY:
            return f"the accelerometer reads {size:.1f} on average, not 9.8 m/s²; set accel_scale"
        if sum(map(mul, self._sum, self.up)) / self._count < 0.5 * size:
            return (
                "gravity does not point down through the robot: it lies on its back or side, or the IMU is mounted "
                "otherwise than declared; publish the mounting on /tf_static, or set imu_orientation"
            )
        return ""
