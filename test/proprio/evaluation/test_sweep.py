import json

import pytest

from attennkf_ros.cli import main as attennkf
from proprio_ros import recording
from proprio_ros.evaluation import sweep
from proprio_ros.evaluation.markdown import as_text


@pytest.fixture
def suite(walk_bag, tmp_path):
    (tmp_path / "suite.yaml").write_text(f"cases: [{{bag: {walk_bag}, name: 'a|b'}}]")
    return str(tmp_path / "suite.yaml")


def test_each_value_scores_as_a_replay_with_it_does(suite, walk_bag, tmp_path, capsys, monkeypatch):
    decoded = []
    monkeypatch.setattr(sweep, "read_samples", lambda *args: decoded.append(args) or recording.read_samples(*args))
    assert attennkf(["sweep", suite, "*.accel_noise=5", "*.gyro_noise", "--by=50"]) == 0
    header, _, unmoved, moved, *shares = (line.split(" | ") for line in capsys.readouterr().out.splitlines())
    assert header[2] == r"a\|b" and [row[1] for row in shares] == ["-50%", "+50%"] and len(decoded) == 1
    assert attennkf(["replay", str(walk_bag), "-o", str(tmp_path / "out"), "-p", "accel_noise:=5"]) == 0
    replayed = json.loads((tmp_path / "out" / "metrics.json").read_text())["rpe_1m"]
    assert float(moved[2]) == pytest.approx(replayed, rel=1e-3) and moved[2] != unmoved[2]


def test_a_case_that_cannot_be_scored_is_left_out_and_named(walk_bag, tmp_path, capsys):
    suite = tmp_path / "suite.yaml"
    suite.write_text(f"cases: [{{bag: {walk_bag}, name: whole}}, {{bag: {walk_bag}, name: brief, end: 1}}]")
    assert attennkf(["sweep", str(suite), "*.accel_noise=5"]) == 0
    header, *_, note = capsys.readouterr().out.splitlines()
    assert header == "| `rpe_1m` | Value | whole | Mean | Worst |"
    assert note.startswith("Left out") and note.endswith("brief")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["slip.stepness"], "slip.steepness"), (["slip.steepness=1;2"], "commas"), (["--metric=joint_nees"], "lacks")],
)
def test_a_wrong_request_is_named(suite, capsys, arguments, cause):
    assert attennkf(["sweep", suite, *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_a_users_text_stays_text():
    assert as_text("real_walk <b>_x_|\n") == r"real_walk \<b\>\_x\_\| "
