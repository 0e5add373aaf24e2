from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.chain import ROBOT, elapsed, warnings_of, without

from gpukf_ros.estimation.estimator import Estimator, Sample
from gpukf_ros.estimation.settings import METHODS, EstimatorSettings
from gpukf_ros.evaluation.scoring import score
from gpukf_ros.sim.simulate import Scenario, link_poses, simulate
from proprio_ros.estimation.fixes import PoseFix
from proprio_ros.estimation.poses import compose
from proprio_ros.estimation.rotations import yaw_of
from proprio_ros.problems import InputError


@pytest.fixture
def estimator(model):
    return Estimator(model=model)


def last_estimate(estimator, samples):
    return list(map(estimator.step, samples))[-1]


def test_tracks_with_honest_uncertainty(estimator, run):
    result = score(estimator, run)
    assert result.joint_rmse < 0.6
    assert 0.2 < result.joint_nees < 4
    assert result.final_xy < 0.02
    assert result.final_heading < 1.5
    assert not warnings_of(estimator)


def test_without_a_model_it_tracks_and_says_so(run):
    estimator = Estimator()
    assert score(estimator, run).joint_rmse < 2
    assert "nominal model" in estimator.notices()[0].message


def test_finds_an_unknown_start_shape(estimator):
    bent = simulate(Scenario(duration=40, robot=ROBOT, seed=2, start_shape=(0.45, -0.4)))
    assert score(estimator, bent, start=15).joint_rmse < 1
    assert score(estimator, bent).joint_nees < 6  # nor is it sure of the wrong shape before that


def test_gps_improve_the_published_filter(model, run):
    errors = {m: score(Estimator(EstimatorSettings(method=m), model), run).joint_rmse for m in METHODS}
    assert errors["enhanced"] < errors["paper"] < errors["ukf"] < 20
    assert errors["gp"] < 30
    with pytest.raises(InputError, match="needs a model file"):
        Estimator(EstimatorSettings(method="paper"))


def test_link_poses_belong_to_the_published_joints(estimator, run):
    estimate = last_estimate(estimator, list(run.samples())[:3000])
    expected = link_poses(EstimatorSettings(), np.zeros((1, 3)), estimate["joints"][None])
    assert estimate["link_poses"] == pytest.approx(expected.ravel())


def test_joints_stay_within_their_limit(run):
    estimator = Estimator(EstimatorSettings(joint_limit=10))
    assert max(np.abs(estimator.step(sample)["joints"]).max() for sample in run.samples()) == np.radians(10)


def test_gyros_may_have_different_rates_and_phases(estimator, run):
    rows = np.arange(len(run.time))
    gyros = without(without(run.gyros, rows % 4 != 1, 0), rows % 7 != 3, 2)
    assert score(estimator, replace(run, gyros=gyros)).joint_rmse < 1
    assert not warnings_of(estimator)


@pytest.mark.parametrize("link", range(3))
def test_the_model_stands_in_for_a_silent_gyro(estimator, run, link):
    assert score(estimator, replace(run, gyros=without(run.gyros, elapsed(run) > 15, link))).joint_rmse < 1.5
    assert "silent" in warnings_of(estimator)[f"gyro {link + 1}"]


def test_rare_commands_are_held_and_silent_ones_widen_the_position(estimator, run):
    rare = without(run.commands, np.arange(len(run.time)) % 20 != 0)
    assert score(estimator, replace(run, commands=rare)).joint_rmse < 1
    estimator.reset()
    estimate = last_estimate(estimator, replace(run, commands=without(run.commands, elapsed(run) > 20)).samples())
    assert np.degrees(np.abs(estimate["joints"] - run.joints[-1])).max() < 2
    assert np.linalg.norm(estimate.position[:2] - run.pose[-1, :2]) < 3 * np.sqrt(estimate.pose_covariance[0, 0])
    assert "silent" in warnings_of(estimator)["wheel commands"]


@pytest.mark.parametrize("gap", [1, 12])
def test_a_gap_widens_the_estimate_and_the_joints_recover(estimator, run, gap):
    samples = [sample for sample in run.samples() if not 15 < sample.time - run.time[0] < 15 + gap]
    before, after = list(map(estimator.step, samples))[3000:3002]
    assert after.pose_covariance[5, 5] > 20 * before.pose_covariance[5, 5]
    assert score(estimator, run, 25 + gap, samples).joint_rmse < 1


@pytest.mark.parametrize(("factor", "cause"), [(57.3, "degrees"), (-1, "opposite"), (0, "hardly moves")])
def test_a_wrong_gyro_is_named_and_gives_no_confident_track(estimator, run, factor, cause):
    estimate = last_estimate(estimator, replace(run, gyros=run.gyros * [1, factor, 1]).samples())
    assert cause in warnings_of(estimator)["gyro 2"]
    assert abs(yaw_of(estimate.orientation) - run.pose[-1, 2]) < 3 * np.sqrt(estimate.pose_covariance[5, 5])
    assert np.degrees(np.abs(estimate["joints"] - run.joints[-1])).max() < 3


def test_a_glitch_is_dropped(estimator, run):
    gyros = run.gyros.copy()
    gyros[999::1000, 0] += 20
    assert score(estimator, replace(run, gyros=gyros)).joint_rmse < 0.6


def test_a_robot_turned_by_hand_is_followed_and_not_taken_for_bias(estimator):
    time = np.arange(0, 10, 0.005)
    rate = np.where((time > 3) & (time < 6), np.sin(np.pi * (time - 3) / 3) ** 2 / 3, 0.0)
    gyros = rate[:, None] + np.random.default_rng(0).normal(0.03, 0.003, (len(time), 3))
    estimate = last_estimate(estimator, map(Sample, time.tolist(), gyros, 0 * gyros))
    assert yaw_of(estimate.orientation) == pytest.approx(0.5, abs=0.01)


def test_a_steady_turn_whose_command_has_timed_out_is_not_taken_for_bias(estimator):
    time = np.arange(0, 13, 0.005)
    gyros = 0.1 * (time[:, None] > 3) + np.random.default_rng(0).normal(0.0, 0.003, (len(time), 3))
    estimate = last_estimate(estimator, map(Sample, time.tolist(), gyros, without(0 * gyros, time > 2)))
    assert yaw_of(estimate.orientation) == pytest.approx(1.0, abs=0.02)


@pytest.mark.parametrize("method", ["enhanced", "ukf"])
def test_set_pose_moves_the_track_and_reset_forgets_it(model, run, method):
    estimator, samples = Estimator(EstimatorSettings(method=method), model), list(run.samples())[:1500]
    first = last_estimate(estimator, samples[:-1])
    estimator.set_pose((1.0, 2.0, 0.0), (0.0, 0.0, np.sin(0.5), np.cos(0.5)))
    moved = estimator.step(samples[-1])
    assert [*moved.position[:2], yaw_of(moved.orientation)] == pytest.approx([1, 2, 1], abs=5e-3)
    assert not moved["map_to_odom"].any()
    estimator.reset()
    assert (last_estimate(estimator, samples[:-1]).data == first.data).all()


def with_fixes(run, frame, delay=0, yaw_variance=1e-4, wrong=()):
    """A fix every 2 s, in a map whose pose of the start is `frame`; `delay` is in rows."""
    for row, sample in enumerate(run.samples()):
        then = row - delay
        pose = compose(frame, run.pose[then] + (row in wrong) * np.array([1.0, 0, 0]))
        fix = PoseFix(run.time[then], pose, np.diag([1e-5, 1e-5, yaw_variance]))
        yield sample._replace(fix=fix) if row % 400 == 200 else sample


@pytest.mark.parametrize("options", [{}, {"delay": 100}, {"yaw_variance": 1e6}, {"wrong": [5000]}], ids=str)
def test_fixes_place_the_map_and_leave_odom_continuous(estimator, run, options):
    frame = (100.0, -50.0, 2.5)
    estimates = list(map(estimator.step, with_fixes(run, frame, **options)))
    odom = np.array([[*each.position[:2], yaw_of(each.orientation)] for each in estimates])
    in_map = [compose(each["map_to_odom"], pose)[:2] for each, pose in zip(estimates[4000:], odom[4000:], strict=True)]
    assert np.abs(in_map - np.array([compose(frame, pose)[:2] for pose in run.pose[4000:]])).max() < 0.01
    assert np.abs(np.diff(odom - run.pose, axis=0)).max() < 1e-3
    assert f"{len(options.get('wrong', ()))} refused" in estimator.notices()[-1].message


def test_fixes_that_keep_disagreeing_are_believed(estimator, run):
    estimate = last_estimate(estimator, with_fixes(run, (0.0, 0.0, 0.0), wrong=range(4000, len(run.time))))
    assert estimate["map_to_odom"][0] == pytest.approx(1.0, abs=0.02)


def test_a_magnetometer_holds_the_heading_of_drifting_gyros():
    run = simulate(Scenario("left", 600, ROBOT, 3, gyro_bias_walk=1e-4))
    noise = np.random.default_rng(0).normal(1.0, 0.03, len(run.time))
    headings = link_poses(EstimatorSettings(), run.pose, run.joints)[:, 1, 2] + noise
    samples = [s._replace(heading=h) for s, h in zip(run.samples(), np.angle(np.exp(1j * headings)), strict=True)]
    estimator = Estimator()
    assert score(estimator, run, samples=samples).final_heading < 2 < 10 < score(estimator, run).final_heading


ANY = st.one_of(st.floats(-3, 3), st.floats())
THREE = st.none() | st.tuples(ANY, ANY, ANY)
STEPS = st.tuples(
    st.sampled_from([0.005, 0.03, 0.2, 0.0, -1.0, 3.0, 1e6, np.nan]), THREE, THREE, st.none() | ANY, THREE
)


@given(st.sampled_from(METHODS), st.lists(STEPS, min_size=10, max_size=40))
def test_no_input_gives_a_non_finite_output(model, method, steps):
    estimator, time = Estimator(EstimatorSettings(method=method), model), 0.0
    for dt, gyros, commands, heading, pose in steps:
        fix = pose and PoseFix(time, np.array(pose), np.diag(np.abs(pose)))
        estimate = estimator.step(Sample(time + dt, gyros, commands, heading, fix))
        if estimate:
            time = estimate.time
            assert np.isfinite(estimate.data).all()
            assert estimate["joint_covariance"][0] > 0


@pytest.mark.parametrize("is_trained", [True, False])
def test_the_velocitys_covariance_fits_its_error(model, run, is_trained):
    estimator = Estimator(model=model if is_trained else None)
    estimates = [estimator.step(sample) for sample in run.samples()]
    true = np.gradient(run.pose[:, 0] + 1j * run.pose[:, 1], run.time) * np.exp(-1j * run.pose[:, 2])
    errors = np.array([each.linear_velocity[:2] for each in estimates]) - np.column_stack([true.real, true.imag])
    variances = np.array([each.twist_covariance.diagonal()[:2] for each in estimates])
    assert (errors**2 < 9 * variances).mean() > 0.97
    assert 0.2 < (errors**2 / variances).mean() < 3
