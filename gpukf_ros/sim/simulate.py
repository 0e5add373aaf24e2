"""Simulated robots and their runs."""

from dataclasses import dataclass, field

import numpy as np

from gpukf_ros.estimation.chain import heading_offsets
from gpukf_ros.estimation.settings import DRAGS, ChainSettings
from gpukf_ros.gaits import gaits_for, wheel_rates
from gpukf_ros.recording import Recording
from gpukf_ros.schedule import schedule
from gpukf_ros.sim import physics
from proprio_ros.estimation.estimate import Array

RATE = 200.0  # Hz
START_TIME = 1_700_000_000.0  # s
GYRO_BIAS = 0.005  # rad/s, at power-on
GYRO_NOISE, VIBRATION = 0.003, 0.25  # rad/s; rad/s for each m/s of rim speed
MOCAP_POSITION_STD, MOCAP_HEADING_STD = 3e-4, 1.7e-3  # m and rad, of each link


@dataclass(frozen=True)
class Scenario:
    """One run. `robot` seeds what stays the same between a robot's runs, and `seed` all the rest."""

    gait: str = "mixed"
    duration: float = 120.0  # s
    robot: int = 0
    seed: int = 0
    start_shape: tuple[float, ...] = ()  # rad; straight if empty
    chain: ChainSettings = field(default_factory=ChainSettings)
    gyro_bias_walk: float = 3e-5  # rad/s/√s
    rest: float = 2.0  # s before the first command


@dataclass(frozen=True)
class Body:
    """The true parameters of one simulated robot, as `physics` reads them."""

    table: Array
    world: Array
    gyro_scale: Array

    @classmethod
    def draw(cls, chain: ChainSettings, robot: int) -> "Body":
        """A robot with the chain's geometry, and all that the nominal model leaves out or has wrong."""
        random, n = np.random.default_rng([robot, 1]), chain.links
        table = np.zeros((physics.ROWS, n))
        for row, name in enumerate(("link_length", "wheel_x", "wheel_y", "wheel_angle")):
            table[row] = chain.each(name)
        table[physics.WHEEL_ANGLE] = np.radians(table[physics.WHEEL_ANGLE] + random.normal(0.0, 0.5, n))
        table[physics.MASS] = random.uniform(0.85, 1.1, n)
        table[physics.LAG] = random.uniform(0.2, 0.3, n)
        table[physics.STIFFNESS] = random.uniform(0.005, 0.03, n)
        table[physics.REST_ANGLE] = random.normal(0.0, 0.05, n)
        for kind, name in enumerate(DRAGS):
            error = random.uniform(0.1, 0.3, n) * random.choice([-1, 1], n)
            table[physics.DRAG + kind] = np.resize(chain.each(name), n) * (1 + error)
        for kind, (low, high) in enumerate([(1.0, 1.5), (1.0, 1.5), (0.01, 0.03), (0.005, 0.02)]):
            table[physics.FRICTION + kind] = random.uniform(low, high, n)
        world = [random.uniform(0.002, 0.006), 0.05, *random.normal(0.0, 0.03, 2), np.radians(chain.joint_limit)]
        return cls(table, np.array(world), 1 + random.normal(0.0, 0.005, n))


def link_poses(chain: ChainSettings, pose: Array, joints: Array) -> Array:
    """Instants × links × (x, y, yaw) in the world."""
    headings = pose[:, 2:] + joints @ heading_offsets(chain.links).T
    centres, wheels = _centres_and_wheels(chain, headings)
    centres += (pose[:, 0] + 1j * pose[:, 1] - wheels.mean(axis=1))[:, None]
    return np.stack([centres.real, centres.imag, headings], axis=2)


def _centres_and_wheels(chain: ChainSettings, headings: Array) -> tuple[np.ndarray, np.ndarray]:
    """As complex numbers, from the centre of the tail link."""
    forward = np.exp(1j * headings)
    spans = forward * chain.each("link_length")
    centres = spans.cumsum(axis=1) - spans / 2 - spans[:, :1] / 2
    return centres, centres + forward * (np.array(chain.each("wheel_x")) + 1j * np.array(chain.each("wheel_y")))


def simulate(scenario: Scenario, gaits: dict[str, Array] | None = None) -> Recording:
    """Run a scenario, with exact truth. `gaits` replaces the chain's own."""
    chain, n = scenario.chain, scenario.chain.links
    body, random = Body.draw(chain, scenario.robot), np.random.default_rng([scenario.robot, scenario.seed, 2])
    time = np.arange(round(scenario.duration * RATE)) / RATE
    rim = schedule(gaits or gaits_for(chain), scenario.gait, time - scenario.rest, random)

    track, rates = np.zeros((len(time), n + 2)), np.zeros((len(time), n))
    track[0, 2:] = heading_offsets(n) @ (scenario.start_shape or np.zeros(n - 1))
    physics.run(body.table, body.world, rim, 1 / RATE, track, rates)
    headings = track[:, 2:]
    base = track[:, 0] + 1j * track[:, 1] + _centres_and_wheels(chain, headings)[1].mean(axis=1)
    pose = np.column_stack([(base - base[0]).real, (base - base[0]).imag, headings.mean(axis=1)])

    walk = random.normal(0.0, scenario.gyro_bias_walk / np.sqrt(RATE), rates.shape).cumsum(axis=0)
    vibration = VIBRATION * np.abs(rim) * random.standard_t(3, rates.shape) / np.sqrt(3)
    errors = random.normal(0.0, GYRO_BIAS, n) + walk + random.normal(0.0, GYRO_NOISE, rates.shape) + vibration
    gyros = body.gyro_scale * rates + errors
    return Recording(START_TIME + time, gyros, wheel_rates(chain, rim), pose, np.diff(headings))


def as_mocap_sees(run: Recording, seed: int = 0) -> Recording:
    """The run with the noise of motion capture on its truth."""
    random, n = np.random.default_rng([seed, 3]), run.gyros.shape[1]
    turns = random.normal(0.0, MOCAP_HEADING_STD, run.gyros.shape)
    shifts = random.normal(0.0, MOCAP_POSITION_STD / np.sqrt(n), (len(run.time), 2))
    pose = run.pose + np.column_stack([shifts, turns.mean(axis=1)])
    return Recording(run.time, run.gyros, run.commands, pose, run.joints + np.diff(turns))
