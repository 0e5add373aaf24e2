"""Choosing a GP's hyperparameters and inducing points."""

import warnings

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from gpukf_ros.estimation.gp import GpFit, correlation
from gpukf_ros.training.windows import spread_over
from proprio_ros.estimation.estimate import Array

MAX_EXACT, MAX_SPARSE = 2000, 20_000  # training points that are kept
MAX_CANDIDATES = 4000  # among which inducing points are chosen


def fit_gp(inputs: Array, targets: Array, inducing: int, subset: int) -> GpFit:
    """Maximise the marginal likelihood of `subset` points, then keep all for the posterior. 0 `inducing` is exact."""
    every = np.arange(len(inputs))
    # An input that never changed in training, as a joint may not, must still count as far once it does.
    input_std, target_rms = np.maximum(inputs.std(axis=0), 1e-3), np.sqrt((targets**2).mean(axis=0)) + 1e-9
    signal = ConstantKernel(0.5, (1e-2, 1e2)) * RBF(np.full(inputs.shape[1], 2.0), (0.5, 30.0))
    regressor = GaussianProcessRegressor(signal + WhiteKernel(0.3, (1e-3, 2.0)), optimizer=_optimise)
    chosen = spread_over(every, subset)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # an input that does not matter runs to its bound
        found = regressor.fit(inputs[chosen] / input_std, targets[chosen] / target_rms).kernel_
    variance, length_scales = found.k1.k1.constant_value, found.k1.k2.length_scale * input_std

    kept = spread_over(every, MAX_SPARSE if inducing else MAX_EXACT)
    candidates = inputs[spread_over(kept, MAX_CANDIDATES)]
    return GpFit(
        inputs[kept],
        targets[kept],
        length_scales,
        np.sqrt(variance) * target_rms,
        np.array([found.k2.noise_level / variance]),
        candidates[_least_explained(candidates / length_scales, inducing)],
    )


def _optimise(objective: object, start: Array, bounds: Array) -> tuple[Array, float]:
    """scikit-learn's own optimiser, stopped once the likelihood gains nothing that matters."""
    result = minimize(
        objective, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-4, "maxfun": 40}
    )
    return result.x, result.fun


def _least_explained(points: Array, count: int) -> list[int]:
    """Up to `count` points, each the one that those before explain least: a pivoted Cholesky factorisation."""
    left, factor = np.ones(len(points)), np.zeros((count, len(points)))
    chosen: list[int] = []
    while len(chosen) < count and left.max() > 1e-5:
        pivot, done = int(left.argmax()), len(chosen)
        column = correlation(points[pivot, None], points)[0] - factor[:done, pivot] @ factor[:done]
        factor[done] = column / np.sqrt(left[pivot])
        left -= factor[done] ** 2
        chosen.append(pivot)
    return chosen
