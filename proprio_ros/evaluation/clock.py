"""Finds the offset between the clocks of two tracks of one motion."""

import numpy as np

from proprio_ros.estimation.estimate import Array
from proprio_ros.evaluation import tracks
from proprio_ros.problems import InputError

STEP = 0.02  # s between samples; the peak is then found to a fraction of this
MAX_SAMPLES = 200_000  # beyond this the step grows
SPAN = 10  # samples over which motion is taken, so that a truth's jitter does not drown a slow robot
MIN_CORRELATION = 0.5


def clock_offset(estimate: Array, truth: Array) -> float:
    """Seconds to add to the truth's times. Any size is found, if half of the shorter track is shared."""
    step = max(STEP, *((track[-1, 0] - track[0, 0]) / MAX_SAMPLES for track in (estimate, truth)))
    own, true = _motion(estimate, step), _motion(truth, step)
    if min(len(own), len(true)) < 4 * SPAN:
        raise InputError("the clock offset cannot be estimated from under a second of motion; give it as a number")
    correlation = _correlate(own, true)
    best = int(correlation[1:-1].argmax()) + 1
    before, peak, after = correlation[best - 1 : best + 2]
    if peak < MIN_CORRELATION or min(before, after) <= 0:
        raise InputError(
            f"the clock offset cannot be estimated: at no offset does the truth move like the estimate (best "
            f"correlation {peak:.2f}); give it as a number"
        )
    lag = best - (len(true) - 1) + (after - before) / (2 * (2 * peak - before - after))
    return float(estimate[0, 0] - truth[0, 0] + lag * step)


def _motion(track: Array, step: float) -> Array:
    """Translation and rotation in the moving frame, which need no alignment; each scaled to a variance of 1."""
    even = tracks.resample(track, track[0, 0] + step * np.arange((track[-1, 0] - track[0, 0]) // step + 1))
    first, last = even[:-SPAN], even[SPAN:]
    back = tracks.invert(first[:, tracks.QUATERNION])
    parts = [
        tracks.rotate(back, last[:, tracks.XYZ] - first[:, tracks.XYZ]),
        tracks.rotation_vectors(tracks.compose(back, last[:, tracks.QUATERNION])),
    ]
    if not len(first):
        return np.hstack(parts)
    return np.hstack([(part - part.mean(0)) / (np.sqrt(part.var(0).sum()) + 1e-12) for part in parts])


def _correlate(own: Array, true: Array) -> Array:
    """Normalised correlation at each lag from 1 − len(true) to len(own) − 1; 0 where too little overlaps."""
    size = len(own) + len(true) - 1
    padded = 1 << size.bit_length()

    def slide(first: Array, second: Array) -> Array:
        return np.fft.irfft(np.fft.rfft(first, padded) * np.fft.rfft(second[::-1], padded))[:size]

    own_ones, true_ones = np.ones(len(own)), np.ones(len(true))
    product = sum(slide(first, second) for first, second in zip(own.T, true.T, strict=True))
    energy = slide((own**2).sum(1), true_ones) * slide(own_ones, (true**2).sum(1))
    overlap = slide(own_ones, true_ones) / min(len(own), len(true))
    # A gait repeats, so several lags may fit alike: the one that shares the most time wins.
    weight = np.where(overlap > 0.45, 0.9 + 0.1 * overlap, 0.0)
    return weight * product / np.sqrt(np.maximum(energy, 1e-6))
