import numpy as np
from scipy.spatial.transform import Rotation

from proprio_ros.inputs.static_transforms import StaticTransforms
from proprio_ros.messages.encoders import TransformsEncoder


def test_a_lookup_across_branches_agrees_with_scipy():
    rng = np.random.default_rng(0)
    edges = [("root", "base"), ("root", "trunk"), ("/trunk", "imu"), ("a", "b"), ("b", "a")]
    poses = [(rng.normal(size=3), Rotation.from_rotvec(rng.normal(size=3))) for _ in edges]
    transforms = StaticTransforms("/tf_static", lambda: None)
    transforms.receive(0, TransformsEncoder(edges)(0, *(np.r_[p, r.as_quat()] for p, r in poses)))

    base, trunk, imu = (np.block([[r.as_matrix(), p[:, None]], [np.eye(4)[3]]]) for p, r in poses[:3])
    expected = np.linalg.inv(base) @ trunk @ imu
    position, orientation = transforms.lookup(["nowhere", "base"], "imu")
    assert np.allclose(position, expected[:3, 3])
    assert np.allclose(Rotation.from_quat(orientation).as_matrix(), expected[:3, :3])
    assert transforms.lookup(["base"], "a") is None


def test_a_zero_quaternion_is_refused():
    transforms = StaticTransforms("/tf_static", lambda: None)
    transforms.receive(0, TransformsEncoder([("base", "imu")])(0, np.zeros(7)))
    assert transforms.lookup(["base"], "imu") is None
    assert "base → imu" in transforms.problem
