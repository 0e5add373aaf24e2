"""The MuJoCo model: a Go1 without meshes, and one movable ground plane for each foot and one for the body."""

import mujoco
import numpy as np

from attennkf_ros.sim.scenario import Body, Ground

TIMESTEP = 0.002  # s
LEGS = ("FR", "FL", "RR", "RL")
_SIGNS = ((1, -1), (1, 1), (-1, -1), (-1, 1))
_IMPEDANCE = 0.9  # held constant, so that a contact is a linear spring

# Columns of `sensordata`.
FOOT_FORCE, FOOT_POSITION, FOOT_VELOCITY, FOOT_SPIN = 0, 4, 16, 28


def _leg(name: str, front: int, left: int, body: Body) -> str:
    calf = body.calf_length
    return f"""
    <body pos="{0.1881 * front} {0.04675 * left} 0">
      <joint axis="1 0 0" range="-1.047 1.047"/>
      <inertial pos="0 {0.01 * left} 0" mass="0.68" diaginertia="0.0005 0.0008 0.0005"/>
      <body pos="0 {0.08 * left} 0">
        <joint axis="0 1 0" range="-0.663 2.966"/>
        <inertial pos="0 {-0.02 * left} -0.03" mass="1.0" diaginertia="0.005 0.005 0.001"/>
        <body name="{name}_calf" pos="0 0 -0.213">
          <joint axis="0 1 0" range="-2.721 -0.837"/>
          <inertial pos="0 0 -0.13" mass="0.2" diaginertia="0.0015 0.0015 0.00005"/>
          <geom name="{name}_knee" size="0.015"/>
          <geom name="{name}_foot" pos="0 0 {-calf}" size="{body.foot_radius}"/>
          <site name="{name}" pos="0 0 {-calf}" size="0.06"/>
        </body>
      </body>
    </body>"""


def build_model(body: Body, ground: Ground) -> mujoco.MjModel:
    """Geoms 0 to 3 are the planes under the feet, and geom 4 is the one under the trunk and the knees."""
    planes = "".join(
        f'<geom name="under_{name}" type="plane" size="0 0 1" pos="0 0 -1" euler="0.1 0 0"/>'
        for name in (*LEGS, "trunk")
    )
    pairs = [f'<pair name="{name}" geom1="under_{name}" geom2="{name}_foot"/>' for name in LEGS]
    pairs += [f'<pair geom1="under_trunk" geom2="{name}"/>' for name in ("trunk", *(f"{leg}_knee" for leg in LEGS))]
    sensors = [f'<touch site="{name}"/>' for name in LEGS]
    for kind in ("framepos", "framelinvel", "frameangvel"):
        sensors += [f'<{kind} objtype="site" objname="{name}"/>' for name in LEGS]
    # The elliptic cone with a high impratio keeps loaded feet from creeping.
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{TIMESTEP}" cone="elliptic" impratio="{10 if ground.cushion else 50}" tolerance="1e-6">
        <flag eulerdamp="disable" actuation="disable" island="disable"/>
      </option>
      <default>
        <geom contype="0" conaffinity="0" mass="0"/>
        <joint armature="{body.rotor_inertia}" damping="0.05"/>
        <pair friction="{ground.friction} {ground.friction}"/>
      </default>
      <worldbody>
        {planes}
        <body name="base_link">
          <freejoint/>
          <geom name="trunk" type="box" size="0.19 0.047 0.057" mass="5.58"/>
          <geom type="box" size="0.08 0.06 0.03" pos="{body.payload_x} 0 0.09" mass="{body.payload}"/>
          {"".join(_leg(name, *signs, body) for name, signs in zip(LEGS, _SIGNS, strict=True))}
        </body>
      </worldbody>
      <contact>{"".join(pairs)}</contact>
      <sensor>{"".join(sensors)}</sensor>
    </mujoco>""")
    stiffness = 100 / (body.foot_softness + ground.softness)  # N/m
    for name in LEGS:
        # MuJoCo's springs are accelerations, scaled by the inverse mass that the contact sees.
        spring = stiffness * (1 - _IMPEDANCE) * model.body(f"{name}_calf").invweight0[0]
        pair = model.pair(name)
        pair.solref = -spring, -ground.damping * np.sqrt(spring)
        model.pair_solreffriction[pair.id] = 0.0, -ground.grip
        pair.solimp[:2] = _IMPEDANCE
        if ground.cushion:
            pair.solref, pair.solimp[:3] = (0.02, ground.damping), (0.02, 0.99, ground.cushion)
    return model
