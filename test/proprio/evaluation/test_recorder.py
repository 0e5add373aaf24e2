import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tracks import START, drifted, wander

from proprio_ros.estimation.estimate import LINEAR_VELOCITY, lay_out
from proprio_ros.evaluation import metrics, tracks
from proprio_ros.evaluation.comparison import compare
from proprio_ros.evaluation.recorder import MOST_SAMPLES, Recorder
from proprio_ros.evaluation.run import Estimates
from proprio_ros.evaluation.settings import TruthSettings
from proprio_ros.evaluation.table import BLOCK, Table
from proprio_ros.evaluation.truth import Truth

EXTRAS = lay_out(joints=2, joint_covariance=4)


def table_of(rows):
    table = Table(rows.shape[1])
    for block in np.array_split(rows, 3):
        table.append(block)
    return table


def record(folder, track, velocity=0.0, joints=0.0):
    estimates = Estimates(np.zeros((len(track), EXTRAS["joint_covariance"].stop)), EXTRAS)
    estimates.track[:], estimates["joints"][:] = track[:, :8], joints
    estimates.data[:, LINEAR_VELOCITY : LINEAR_VELOCITY + 3] = velocity
    estimates["joint_covariance"][:] = [1e-4, 0, 0, 4e-4]
    recorder = Recorder(folder)
    for first in range(0, len(track), 1000):
        recorder.add(estimates.where(slice(first, first + 1000)))
    return recorder, recorder.finish()


@given(st.integers(1, 3 * BLOCK), st.lists(st.floats(-0.1, 1.1), min_size=1, max_size=30))
def test_the_rows_around_some_times_interpolate_like_all_rows(count, shares):
    rows = np.column_stack([np.arange(count), np.random.default_rng(count).normal(size=count)])
    times = np.array([*np.multiply(shares, count), BLOCK - 1, BLOCK - 0.5, BLOCK])
    around = table_of(rows).around(times)
    assert len(around) <= 2 * len(times) + 2
    np.testing.assert_array_equal(tracks.interpolate(around, times), tracks.interpolate(rows, times))


def test_a_long_run_is_written_whole_and_scored_exactly_from_few_samples(tmp_path):
    truth = wander(duration=80, rate=500)
    estimate = drifted(truth)[33:]
    joints = np.sin(truth[:, [1, 2]])
    _, kept = record(tmp_path, estimate, truth[33:, 8:11] + [0.03, 0, 0.04], np.add(joints[33:], [0.01, -0.02]))

    np.testing.assert_allclose(np.loadtxt(tmp_path / "trajectory.tum"), estimate, rtol=0, atol=1e-6)
    written = np.genfromtxt(tmp_path / "joints.csv", delimiter=",", names=True, max_rows=2)
    assert written.dtype.names == ("t", "joint1", "joint2", "joint1_std", "joint2_std")
    assert written["joint2_std"][1] == 0.02

    samples = kept.samples()
    assert MOST_SAMPLES / 2 <= len(samples.time) <= MOST_SAMPLES + 1
    assert np.ptp(np.diff(samples.time[:-1])) < 1e-5
    assert samples.time[-1] == estimate[-1, 0]

    tables = Truth(table_of(truth), table_of(np.column_stack([truth[:, 0], joints])))
    found = compare(kept.motion, samples, tables, TruthSettings(start=2, end=70)).metrics
    expected = metrics.score(estimate, truth, estimate[0, 0] + 2, estimate[0, 0] + 70)
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-9)
    assert found["velocity_rmse"] == pytest.approx(0.05)
    assert found["joint_rmse_deg"] == pytest.approx(np.degrees(np.sqrt(2.5e-4)))
    assert found["joint_nees"] == pytest.approx(2)
    assert found["tilt_rmse_deg"] == pytest.approx(0, abs=1e-6)


def test_without_a_twist_the_truths_jitter_is_not_taken_for_velocity_error(tmp_path):
    track = wander(rate=200)
    _, kept = record(tmp_path, track, track[:, 8:11])
    track[:, 8:] = 0
    track[:, 1:4] += np.random.default_rng(0).normal(0, 0.003, (len(track), 3))
    found = compare(kept.motion, kept.samples(), Truth(table_of(track), Table(1)), TruthSettings()).metrics
    assert found["velocity_rmse"] < 0.025  # differences over 0.1 s would give 0.07
    assert found["velocity_nees"] is None


def test_a_clock_that_jumps_leaves_the_longest_pass_in_the_trajectory(tmp_path):
    passes = [wander(5), wander(40), wander(3), wander(2, start=START + 1e6)]
    recorder, kept = record(tmp_path, np.vstack(passes))
    assert (recorder.passes, kept.index) == (4, 1)
    assert {path.name for path in tmp_path.iterdir()} == {name for name in Recorder.names() if "map" not in name}
    np.testing.assert_allclose(np.loadtxt(tmp_path / "trajectory.tum"), passes[1][:, :8], rtol=0, atol=1e-6)
    assert len(np.loadtxt(tmp_path / "trajectory.other_passes.tum")) == 500
    assert len(np.loadtxt(tmp_path / "joints.other_passes.csv", delimiter=",", skiprows=1)) == 500
    assert "4 passes" in recorder.notices()[0].message


def test_truth_on_another_clock_is_named_or_matched(tmp_path):
    _, kept = record(tmp_path, drifted(wander()))
    truth = Truth(table_of(wander(start=100.0)), Table(1))
    unmatched = compare(kept.motion, kept.samples(), truth, TruthSettings())
    assert not unmatched.metrics
    assert "clock offset" in unmatched.notices[0].message
    matched = compare(kept.motion, kept.samples(), truth, TruthSettings(clock_offset="auto")).metrics
    assert matched["clock_offset_s"] == pytest.approx(START - 100, abs=0.005, rel=0)
    assert matched["rpe_1m"] < 0.03


def test_the_track_in_the_map_starts_at_the_first_fix():
    estimates = Estimates(np.zeros((2, 89)), lay_out(map_to_odom=3))
    estimates.track[:] = [[0, 1, 0, 0, 0, 0, 0, 1], [1, 2, 0, 0, 0, 0, 0, 1]]
    estimates["map_to_odom"][1] = [10, 20, np.pi / 2]
    np.testing.assert_allclose(estimates.map_track(), [[1, 10, 22, 0, 0, 0, 0.5**0.5, 0.5**0.5]])
