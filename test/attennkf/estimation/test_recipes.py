"""Follows the architecture page's recipes on a copy of the package."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import go1

import attennkf_ros

PAGE = Path(__file__).parents[3] / "docs/architecture.md"
# The step runs as plain Python here, which for one short walk is much quicker than compiling it.
# The self-check would take most of that time, and changes no position.
WALK = """
import json, pickle, sys
from attennkf_ros.estimation import estimator, state
from attennkf_ros.estimation.settings import EstimatorSettings
from attennkf_ros.estimation.wiring import outputs
outputs.check_self = lambda *_: None
ekf = estimator.Estimator(EstimatorSettings(method="inekf"))
last = ekf.step_many(pickle.load(sys.stdin.buffer))
at = state.STATES.first("ride_height")
print(json.dumps([*last.position, ekf.memory.filter.covariance[at, at] ** 0.5]))
"""


def apply_recipes(root):
    """A line with a space marks the place, and the lines with a plus go after it."""
    patch = "".join(re.findall(r"```diff\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    _, *parts = re.split(r"^--- (.*)\n", patch, flags=re.MULTILINE)
    for name, changes in zip(parts[::2], parts[1::2], strict=True):
        lines = (root / name).read_text(encoding="utf-8").splitlines() if (root / name).exists() else []
        place = 0
        for change in changes.splitlines():
            if change.startswith("+"):
                lines.insert(place, change[1:])
            else:
                place = lines.index(change[1:])
            place += 1
        (root / name).write_text("\n".join(lines), encoding="utf-8")
    return {Path(name).name for name in parts[::2]}


def test_a_new_state_and_measurement_hold_the_height_with_no_index_edited(tmp_path):
    shutil.copytree(Path(attennkf_ros.__file__).parent, tmp_path / "attennkf_ros")
    assert apply_recipes(tmp_path) == {"state.py", "ride_height.py", "step.py"}
    readings = go1.walk("soft", rate=50.0, route="straight").readings[:400]
    done = subprocess.run(
        [sys.executable, "-c", WALK],
        input=pickle.dumps(readings),
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        env={**os.environ, "NUMBA_DISABLE_JIT": "1"},
        check=True,
    )
    x, _, height, deviation = json.loads(done.stdout)
    plain = go1.estimates(readings, method="inekf").track[-1]
    assert abs(x - plain[1]) < 0.1 * x and abs(height) < 0.3 * abs(plain[3]) and deviation < 0.05
