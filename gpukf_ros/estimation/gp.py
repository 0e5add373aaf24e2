"""Gaussian-process regression with a squared-exponential kernel, exact or through inducing points."""

from typing import NamedTuple

import numpy as np

from proprio_ros.estimation.estimate import Array
from proprio_ros.estimation.jit import kernel

JITTER = 1e-6  # keeps the inducing points' covariance invertible
CHUNK = 2000  # training rows handled at once


class GpFit(NamedTuple):
    """A GP as it is stored. Its outputs share the kernel and differ in scale."""

    inputs: Array  # points × inputs
    targets: Array  # points × outputs
    length_scales: Array  # one for each input
    signal_std: Array  # one for each output
    noise_ratio: Array  # one value: noise variance over signal variance
    inducing: Array  # rows like those of `inputs`; none for an exact GP


def correlation(a: Array, b: Array) -> Array:
    """The kernel between the rows of `a` and of `b`, both already divided by the length scales."""
    return np.exp(np.minimum(a @ b.T - 0.5 * (a * a).sum(axis=1)[:, None] - 0.5 * (b * b).sum(axis=1), 0.0))


@kernel
def _means(basis: Array, weights: Array, length_scales: Array, queries: Array, means: Array, similarity: Array) -> None:
    inputs, size = basis.shape
    for q in range(len(queries) - 1, -1, -1):  # backwards, to leave the first query's similarities for the variance
        for m in range(size):
            similarity[m] = 0.0
        for i in range(inputs):
            value = queries[q, i] / length_scales[i]
            for m in range(size):
                similarity[m] += (basis[i, m] - value) * (basis[i, m] - value)
        for m in range(size):
            # exp(−d²/2) as the 128th power of a series: good to 1e-13, and unlike math.exp it vectorises.
            x = (similarity[m] if similarity[m] < 100.0 else 100.0) * (-0.5 / 128)
            y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))))))
            for _ in range(7):
                y *= y
            similarity[m] = y
        for output in range(len(weights)):
            total = 0.0
            for m in range(size):
                total += weights[output, m] * similarity[m]
            means[q, output] = total


def compile_means() -> None:
    """Have the kernel ready for a model that is not loaded yet."""
    matrix, row = np.ones((1, 1)), np.ones(1)
    _means(matrix, matrix, row, matrix, matrix, row)


class GaussianProcess:
    """The posterior of a `GpFit`. With inducing points (DTC), a prediction's cost depends on their number alone."""

    def __init__(self, fit: GpFit) -> None:
        self.fit = fit
        self.signal_variance = fit.signal_std**2
        self.noise_ratio = float(fit.noise_ratio[0])
        points = fit.inputs / fit.length_scales
        if len(fit.inducing):
            basis = fit.inducing / fit.length_scales
            identity = np.eye(len(basis))
            whiten = np.linalg.inv(np.linalg.cholesky(correlation(basis, basis) + JITTER * identity))
            information, evidence = self.noise_ratio * identity, np.zeros((len(basis), fit.targets.shape[1]))
            for start in range(0, len(points), CHUNK):
                features = whiten @ correlation(basis, points[start : start + CHUNK])
                information += features @ features.T
                evidence += features @ fit.targets[start : start + CHUNK]
            inverse = np.linalg.inv(information)
            weights = whiten.T @ inverse @ evidence
            self._precision: np.ndarray = whiten.T @ (identity - self.noise_ratio * inverse) @ whiten
        else:
            basis = points
            self._precision = np.linalg.inv(correlation(points, points) + self.noise_ratio * np.eye(len(points)))
            weights = self._precision @ fit.targets
        self._basis, self._weights = np.ascontiguousarray(basis.T), np.ascontiguousarray(weights.T)
        self._similarity = np.zeros(len(basis))

    def mean(self, queries: Array) -> Array:
        """The mean at each query. It falls to zero away from the training data."""
        means = np.empty((len(queries), len(self._weights)))
        _means(self._basis, self._weights, self.fit.length_scales, queries, means, self._similarity)
        return means

    def predict(self, queries: Array) -> tuple[Array, float]:
        """The means, and the share of the signal variance that is left at the first query: near 0 among the data."""
        means = self.mean(queries)
        return means, max(0.0, 1.0 - float(self._precision.dot(self._similarity).dot(self._similarity)))
