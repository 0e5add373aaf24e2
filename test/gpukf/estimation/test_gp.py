import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from gpukf_ros.estimation.gp import GaussianProcess, GpFit
from gpukf_ros.training.fit_gp import fit_gp


def samples(count, seed):
    random = np.random.default_rng(seed)
    inputs = random.uniform(-2, 2, (count, 3))
    truth = np.column_stack([np.sin(inputs[:, 0]) * inputs[:, 1], np.cos(inputs[:, 0] + inputs[:, 1])])
    return inputs, truth + random.normal(0, 0.05, truth.shape), truth


@pytest.mark.parametrize(("is_sparse", "tolerance"), [(False, 1e-9), (True, 1e-3)])
def test_agrees_with_scikit_learn(is_sparse, tolerance):
    inputs, targets, _ = samples(120, 0)
    scales, queries = np.array([0.8, 1.1, 2.0]), 2 * samples(20, 1)[0]
    gp = GaussianProcess(GpFit(inputs, targets, scales, np.ones(2), np.array([0.01]), inputs[: 120 * is_sparse]))
    peer = GaussianProcessRegressor(RBF(scales), alpha=0.01, optimizer=None).fit(inputs, targets)
    mean, std = peer.predict(queries, return_std=True)
    assert gp.mean(queries) == pytest.approx(mean, abs=tolerance)
    assert [gp.predict(queries[row:])[1] for row in range(20)] == pytest.approx(std[:, 0] ** 2, abs=tolerance)


def test_a_few_inducing_points_learn_from_many_and_forget_far_away():
    inputs, targets, _ = samples(5000, 0)
    fit = fit_gp(inputs, targets, inducing=60, subset=200)
    gp, (queries, _, truth) = GaussianProcess(fit), samples(200, 1)
    assert len(fit.inducing) == 60
    assert fit.length_scales[2] > 5 * fit.length_scales[0]  # the third input does not matter
    assert (gp.mean(queries) - truth).std() < 0.015
    mean, unexplained = gp.predict(np.array([[50.0, 0, 0]]))
    assert (np.abs(mean).max(), unexplained) == pytest.approx((0, 1), abs=1e-9)
