import runpy

import numpy as np
import pytest
from evo.core import metrics as evo
from evo.core.trajectory import PoseTrajectory3D
from scipy.spatial.transform import Rotation
from support.tracks import START, drifted, wander

from proprio_ros import quaternions
from proprio_ros.evaluation import metrics, tracks
from proprio_ros.evaluation.clock import clock_offset
from proprio_ros.problems import InputError


def as_evo(track):
    return PoseTrajectory3D(track[:, 1:4], track[:, [7, 4, 5, 6]], track[:, 0])


def test_errors_agree_with_evo():
    truth = wander(rate=10, start=0.0)[:, :8]
    truth[:, 3] = 0  # evo's path is not horizontal
    estimate = drifted(truth)
    errors = metrics.score(estimate, truth)
    true, own = as_evo(truth[:-1]), as_evo(estimate[:-1])

    over_5s = evo.RPE(evo.PoseRelation.translation_part, 50, evo.Unit.frames, all_pairs=True)
    over_5s.process_data((true, own))
    assert errors["rpe_5s"] == pytest.approx(over_5s.get_statistic(evo.StatisticsType.mean), rel=1e-9)

    # evo ends a stretch at the pose nearest to a metre, not at the first one past it.
    over_1m = evo.RPE(evo.PoseRelation.translation_part, 1, evo.Unit.meters, all_pairs=True, pairs_from_reference=True)
    over_1m.process_data((true, own))
    assert errors["rpe_1m"] == pytest.approx(over_1m.get_statistic(evo.StatisticsType.mean), rel=0.06)

    own.align_origin(true)
    absolute = evo.APE(evo.PoseRelation.translation_part)
    absolute.process_data((true, own))
    assert errors["ate_rmse"] == pytest.approx(absolute.get_statistic(evo.StatisticsType.rmse), rel=1e-9)
    assert errors["path_m"] == pytest.approx(true.path_length)


@pytest.mark.parametrize("window", [{}, {"start": 1010.03, "end": 1031.0}, {"end": 1004.0}])
def test_errors_agree_with_the_reference_script(data, window):
    if not (script := data.parent / "score.py").exists():
        pytest.skip("there is no score.py beside the outside recordings")
    truth = np.loadtxt(data / "go1/real_walk.tum")
    estimate = drifted(truth)[7::3]
    expected = runpy.run_path(str(script))["score"](estimate, truth, **window)
    errors = metrics.score(estimate, truth, **window)
    for key, value in expected.items():
        assert errors[key] == (None if value is None else pytest.approx(value, rel=1e-6)), key


def test_a_steady_climb_is_height_drift():
    t = np.arange(0, 20.01, 0.05)
    truth = np.column_stack([t, 0.5 * t, np.zeros((len(t), 5)), np.ones(len(t))])
    estimate = truth.copy()
    estimate[:, 3] = 0.01 * t
    errors = metrics.score(estimate, truth)
    assert errors["height_drift"] == pytest.approx(0.02)
    assert errors["rpe_1m_xy"] == pytest.approx(0, abs=1e-12)


def test_an_estimate_must_cover_the_truth():
    truth = wander()
    with pytest.raises(InputError, match=r"4\.0 s of the truth uncovered"):
        metrics.score(np.delete(truth, np.s_[500:700], axis=0), truth)
    with pytest.raises(InputError, match="clock offset"):
        metrics.score(truth, wander(start=0.0))


def test_nees_counts_the_axes_when_the_covariance_is_honest():
    covariance = np.array([[4.0, 1.5], [1.5, 1.0]])
    errors = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 20_000)
    covariances = np.tile(covariance, (len(errors), 1, 1))
    covariances[0] = 0
    assert metrics.nees(errors, covariances) == pytest.approx(2, rel=0.03)
    assert metrics.nees(errors, covariances / 4) == pytest.approx(8, rel=0.03)
    assert metrics.nees(errors, covariances * 0) is None


def test_quaternion_algebra_agrees_with_scipy():
    first, second = (Rotation.from_quat(np.random.default_rng(seed).normal(size=(50, 4))) for seed in (1, 2))
    product = quaternions.compose(first.as_quat(), quaternions.invert(second.as_quat()))
    np.testing.assert_allclose(quaternions.rotation_vectors(product), (first * second.inv()).as_rotvec(), atol=1e-12)
    np.testing.assert_allclose(quaternions.rotate(first.as_quat(), np.ones(3)), first.apply(np.ones(3)), atol=1e-12)


def test_resampling_crosses_a_change_of_the_quaternions_sign():
    coarse, fine = wander(rate=25), wander(rate=50)[1:-2:2]
    between = Rotation.from_quat(tracks.resample(coarse, fine[:, 0])[:, 4:])
    assert (between.inv() * Rotation.from_quat(fine[:, 4:8])).magnitude().max() < 1e-3


@pytest.mark.parametrize("offset", [0.0, -0.325, 7.013, START - 3.3])
def test_a_clock_offset_of_any_size_is_found(offset):
    truth = wander(rate=120, start=START - offset)[300:]
    assert clock_offset(drifted(wander(rate=200)), truth) == pytest.approx(offset, abs=0.005)


def test_no_clock_offset_is_made_up_for_a_truth_that_does_not_move():
    still = np.tile(wander()[:1], (1000, 1))
    still[:, 0] += np.arange(1000) / 50
    still[:, 1:4] += np.random.default_rng(0).normal(0, 1e-4, (1000, 3))
    with pytest.raises(InputError, match="cannot be estimated"):
        clock_offset(wander(), still)
