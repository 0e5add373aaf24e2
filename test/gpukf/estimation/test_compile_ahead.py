import sys

from testbed.processes import run

# In a process of its own, as this one has loaded every kernel already.
SCRIPT = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from gpukf_ros.estimation.estimator import Estimator, EstimatorSettings, compile_ahead

def compiled():
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

compile_ahead()
ahead = compiled()
assert ahead
for method in ("enhanced", "paper", "gp", "ukf"):
    Estimator(EstimatorSettings(method=method, model=sys.argv[1]))
print("missing:", *(name for name, _ in compiled() - ahead))
"""


def test_no_method_needs_a_kernel_that_was_not_compiled_ahead(model, tmp_path):
    (tmp_path / "chain.model").write_bytes(model.to_bytes())
    assert run([sys.executable, "-c", SCRIPT, str(tmp_path / "chain.model")]).split() == ["missing:"]
