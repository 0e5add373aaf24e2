"""Runs a scenario in MuJoCo and records the true motion, before any sensor sees it."""

from dataclasses import replace
from math import atan2
from typing import NamedTuple

import mujoco
import numpy as np

from attennkf_ros.sim.gait import controller_state, gait_torques
from attennkf_ros.sim.model import FOOT_FORCE, FOOT_SPIN, FOOT_VELOCITY, LEGS, TIMESTEP, build_model
from attennkf_ros.sim.policy import Policy
from attennkf_ros.sim.route import LYING, PERIOD, STEPPING, VY, YAW_RATE, plan_route, waver
from attennkf_ros.sim.scenario import Gait, Ground, Scenario
from attennkf_ros.sim.terrain import place_ground, ramp_height, terrain_arrays
from proprio_ros.estimation.jit import kernel

_TORQUE_LIMITS = (23.7, 23.7, 35.5)  # N m: hip, thigh, calf
_FOLDED = np.array([-0.3, 1.2, -2.7, 0.3, 1.2, -2.7] * 2)
_SETTLING = 0.6  # s before the recording starts
_BEFORE_FALL = 0.7  # s that are dropped from the end of a run that falls


class Motion(NamedTuple):
    """One row for each physics step. A row's velocities are the means over the step that led to it."""

    qpos: np.ndarray  # position, orientation w x y z, joints
    qvel: np.ndarray  # world velocity, body angular velocity, joints
    torque: np.ndarray  # N m
    foot_force: np.ndarray  # N, normal to the ground
    foot_speed: np.ndarray  # m/s of the lowest point of each foot
    fell: bool


@kernel
def _servo(targets: np.ndarray, kp: float, kd: float, qpos: np.ndarray, qvel: np.ndarray, torques: np.ndarray) -> None:
    for joint in range(12):
        torques[joint] = kp * (targets[joint] - qpos[7 + joint]) - kd * qvel[6 + joint]


@kernel
def _limit_and_record(row: int, log: tuple, state: tuple, torques: np.ndarray, foot_radius: float) -> None:
    qpos, qvel, sensors, _, _ = state
    positions, velocities, efforts, forces, speeds = log
    for joint in range(12):
        limit = _TORQUE_LIMITS[joint % 3]
        efforts[row, joint] = torques[joint] = min(max(torques[joint], -limit), limit)
    for i in range(19):
        positions[row, i] = qpos[i]
    for i in range(18):
        velocities[row, i] = qvel[i]
    for leg in range(4):
        v, w = FOOT_VELOCITY + 3 * leg, FOOT_SPIN + 3 * leg
        x, y = sensors[v] - foot_radius * sensors[w + 1], sensors[v + 1] + foot_radius * sensors[w]
        forces[row, leg], speeds[row, leg] = sensors[FOOT_FORCE + leg], (x * x + y * y + sensors[v + 2] ** 2) ** 0.5


def _standing_pose(gait: Gait) -> np.ndarray:
    reach = gait.height - 0.02
    hip, thigh = (gait.half_width - 0.127) / reach, np.arccos((reach - 0.3 * (0.127 - gait.half_width)) / 0.426)
    return np.tile([-hip, thigh, -2 * thigh, hip, thigh, -2 * thigh], 2)


def _gait_for_ground(gait: Gait, ground: Ground) -> Gait:
    """A pace stands on one side at a time, so its feet must stay inside the friction cone under the trunk."""
    if gait.offsets[0] != gait.offsets[2]:
        return gait
    return replace(gait, half_width=min(gait.half_width, 0.6 * ground.friction * gait.height))


def _top_speed(scenario: Scenario, policy: Policy | None) -> float:
    if scenario.speed is not None:
        return scenario.speed
    if policy:
        return policy.description.top_speed
    ground = scenario.ground
    return scenario.gait.top_speed * (0.6 if ground.step_rise else 1.0)


def run_physics(scenario: Scenario) -> Motion:
    """The motion of a whole scenario, or of the part before the robot falls."""
    rng = np.random.default_rng(scenario.seed)
    gait = _gait_for_ground(scenario.gait, scenario.ground)
    model = build_model(scenario.body, scenario.ground)
    data = mujoco.MjData(model)
    policy = Policy(scenario.policy, scenario.policy_description) if scenario.policy else None
    shape, stones = terrain_arrays(scenario.ground, rng)
    inclined = bool(scenario.ground.grade)
    commands = plan_route(scenario.route, scenario.duration, _top_speed(scenario, policy), inclined, rng)
    waver(commands, gait.clumsiness, rng)
    commands = np.vstack([np.repeat(commands[:1], round(_SETTLING / PERIOD), axis=0), commands])
    controller, legs = controller_state(gait, model.body_subtreemass[1])

    # Views into MuJoCo's memory, taken once: each attribute look-up costs as much as a kernel call.
    qpos, qvel, sensors, torques = data.qpos, data.qvel, data.sensordata, data.qfrc_applied[6:]
    rotation = data.xmat[1].reshape(3, 3)
    state = (qpos, qvel, sensors, data.xmat[1], data.subtree_com[1])
    joints = (data.xanchor, data.xaxis, data.qfrc_bias)
    ground = (shape, stones, np.zeros(4), qpos, sensors, model.geom_pos, model.geom_quat, model.pair_friction)
    foot_pairs = np.array([model.pair(name).id for name in LEGS])

    standing = targets = _standing_pose(gait)
    qpos[2], qpos[7:] = (0.11, _FOLDED) if commands[0, LYING] else (gait.height, standing)
    qpos[2] += scenario.ground.roughness / 2
    mujoco.mj_forward(model, data)

    substeps = round(PERIOD / TIMESTEP)
    policy_steps = round(1 / (policy.description.rate * TIMESTEP)) if policy else 0
    log = tuple(np.empty((len(commands) * substeps, width), np.float32) for width in (19, 18, 12, 4, 4))
    first, last = round(_SETTLING / TIMESTEP), round((_SETTLING + scenario.duration) / TIMESTEP) + 2
    radius, fell = scenario.body.foot_radius, False
    for period, command in enumerate(commands):
        lying = command[LYING]
        if (inclined or scenario.route == "straight") and command[STEPPING]:
            command[YAW_RATE] -= min(max(1.5 * atan2(rotation[1, 0], rotation[0, 0]), -0.6), 0.6)
            command[VY] -= min(max(0.2 * qpos[1], -0.1), 0.1)
        if lying:
            targets = standing + (_FOLDED - standing) * lying * lying * (3 - 2 * lying)
        elif rotation[2, 2] < 0.6 or qpos[2] - ramp_height(shape, qpos[0]) < 0.11:
            fell, last = True, max(period * substeps - round(_BEFORE_FALL / TIMESTEP), first + substeps)
            first = min(first, max(period - 1, 0) * substeps)
            last = min(last, period * substeps)
            break
        for row in range(period * substeps, (period + 1) * substeps):
            place_ground(*ground, foot_pairs)
            if lying:
                _servo(targets, 60.0 if lying < 1 else 2.0, 1.5, qpos, qvel, torques)
            elif policy:
                if row % policy_steps == 0:
                    targets = policy.targets(qpos, qvel, rotation, command[:3])
                _servo(targets, policy.description.kp, policy.description.kd, qpos, qvel, torques)
            else:
                gait_torques(controller, legs, command, shape, stones, state, joints, torques)
            _limit_and_record(row, log, state, torques, radius)
            mujoco.mj_step(model, data)
    positions, velocities, efforts, forces, speeds = (column[first:last] for column in log)
    return Motion(positions, velocities, efforts, forces, speeds, fell)
