import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from attennkf_ros.estimation.legs import GO1
from attennkf_ros.urdf import URDF_LIMIT, read_urdf
from proprio_ros.problems import InputError

CORNERS = {"d": (-1, 1), "a": (1, -1), "c": (-1, -1), "b": (1, 1)}  # sorted, they are FR, FL, RR, RL
INERTIA = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'


def words(numbers):
    return " ".join(map(str, numbers))


def link(name, parent, xyz, rpy=(0, 0, 0), axis=None, inside=""):
    motion = f'<axis xyz="{words(axis)}"/><limit lower="-3" upper="3" effort="1" velocity="1"/>' if axis else ""
    return (
        f'<link name="{name}">{INERTIA}{inside}</link>'
        f'<joint name="to_{name}" type="{"revolute" if axis else "fixed"}" dont_collapse="true">'
        f'<parent link="{parent}"/><child link="{name}"/>'
        f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/>{motion}</joint>'
    )


def quadruped(twist=lambda: (0, 0, 0), corners=CORNERS, extra=""):
    sphere = '<collision><geometry><sphere radius="0.02"/></geometry></collision>'
    parts = [link("trunk", "base_link", (0, 0, 0)), extra]
    for leg, (x, y) in corners.items():
        parts += [
            link(f"{leg}0", "trunk", (0.1881 * x, 0.04675 * y, 0), twist(), (1, 0, 0)),
            link(f"{leg}_rotor", f"{leg}0", (0, 0.01, 0)),
            link(f"{leg}1", f"{leg}0", (0, 0.08 * y, 0), twist(), (0, 1, 0)),
            link(f"{leg}2", f"{leg}1", (0, 0, -0.213), twist(), (0, 1, 0)),
            link(f"{leg}_shin", f"{leg}2", (0.02, 0, -0.1)),
            link(f"{leg}_toe", f"{leg}2", (0, 0, -0.213), inside=sphere),
        ]
    return f'<robot name="dog"><link name="base_link">{INERTIA}</link>{"".join(parts)}</robot>'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "robot.urdf").write_text(text)
        return read_urdf(tmp_path / "robot.urdf")

    return read


def test_twisted_legs_agree_with_mujoco(read):
    mujoco = pytest.importorskip("mujoco")
    rng = np.random.default_rng(0)
    text = quadruped(lambda: rng.uniform(-3, 3, 3))
    description = read(text)
    model = mujoco.MjModel.from_xml_string(
        text.replace("<link", '<mujoco><compiler fusestatic="false"/></mujoco><link', 1)
    )
    data, angles = mujoco.MjData(model), rng.uniform(-2, 2, 12)
    for name, angle in zip(description.joint_names, angles, strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_kinematics(model, data)
    expected = np.array([data.body(name).xpos for name in description.foot_names])
    assert description.geometry.kinematics(angles)[0] == pytest.approx(expected)
    assert description.foot_names == ("a_toe", "b_toe", "c_toe", "d_toe")
    assert (description.geometry.name, description.geometry.foot_radius) == ("dog (URDF)", 0.02)


def test_a_go1_is_recognised_among_other_parts(read, capsys):
    extra = (
        link("camera_imu_frame", "trunk", (1, 1, 1))
        + link("imu", "trunk", (0.1, 0.2, 0.3), (0.3, -1.0, 2.0))
        + link("lidar", "trunk", (0, 0, 0.2), axis=(0, 0, 1))
        + "<transmission/><ros2_control/>"
    )
    geometry = read("\ufeff" + quadruped(extra=extra)).geometry
    assert geometry.name == "go1" and geometry.offsets == pytest.approx(GO1.offsets)
    assert geometry.imu_position == pytest.approx((0.1, 0.2, 0.3))
    assert Rotation.from_quat(geometry.imu_orientation).as_euler("xyz") == pytest.approx([0.3, -1.0, 2.0])
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid XML"),
        ("<sdf/>", "not <robot>"),
        ("<robot/>", "but has 0"),
        ('<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:leg/></robot>', "expand it first"),
        (quadruped(corners={"a": (1, 1), "b": (1, -1)}), "has 2: those that start at to_a0, to_b0"),
        (quadruped(corners=dict.fromkeys("abcd", (1, 1))), "one hip at each corner"),
        (quadruped().replace("0.08", "nan"), "not finite"),
        (quadruped().replace("0.08", "${hip}"), "not a valid URDF"),
        (quadruped().replace('axis xyz="1 0 0"', 'axis xyz="0 0 0"'), "no usable axis"),
        (quadruped(extra=link("trunk", "a2", (0, 0, 0))), "same name or the same child"),
        (" " * (URDF_LIMIT + 1), "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_the_cause_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
