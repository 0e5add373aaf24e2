"""Rates, gaps and clock offsets of the topics in use."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from proprio_ros.doctor.capture import Capture
from proprio_ros.doctor.finding import Finding
from proprio_ros.messages.types import SECOND
from proprio_ros.problems import Level

GAP = 0.1  # s
STEADY = 20  # Hz; a slower topic may be one that is sent only when it changes
LONGEST_DELIVERY = 0.2  # s; stamps further from the others' are taken to be on another clock


def check_timing(capture: Capture, topics: Sequence[str], settings: Any) -> Iterator[Finding]:
    """Clocks are compared with that of the first topic that has stamps."""
    reference: tuple[str, float] | None = None
    for topic in topics:
        received, stamps = capture.times(topic).T
        if len(received) < 2:
            yield Finding(topic, Level.WARN, f"{len(received)} readable messages in {capture.duration:.1f} s")
            continue
        has_stamps = np.median(stamps) > 0 and np.ptp(stamps) > 0 and settings.stamps == "auto"
        yield _rate(topic, (stamps if has_stamps else received) / SECOND, np.ptp(received) / SECOND, capture.duration)
        if has_stamps:
            ages = (received - stamps) / SECOND
            reference = reference or (topic, float(np.median(ages)))
            yield from _offset(topic, ages - reference[1], reference[0], settings.max_wait)


def _rate(topic: str, times: np.ndarray, heard_for: float, duration: float) -> Finding:
    distinct = np.unique(times)
    intervals = np.diff(distinct) if len(distinct) > 1 else np.array([np.inf])
    is_gap = intervals > max(GAP, 5 * np.median(intervals))
    rate = 1 / intervals[~is_gap].mean()
    if rate < STEADY:
        return Finding(topic, Level.OK, f"{rate:.2g} Hz; {'not steady' if is_gap.any() else 'no gaps'}")
    faults = []
    if gaps := is_gap.sum():
        at = distinct[intervals.argmax()] - distinct[0]
        faults.append(f"{gaps} gap{'s' * int(gaps > 1)}, the longest {intervals.max():.2f} s at {at:.1f} s")
    if heard_for < 0.9 * duration - 2:
        faults.append(f"present for only {heard_for:.1f} of {duration:.1f} s")
    return Finding(topic, Level(bool(faults)), f"{rate:.0f} Hz; {'; '.join(faults) or 'no gaps'}")


def _offset(topic: str, lateness: np.ndarray, reference: str, max_wait: float) -> Iterator[Finding]:
    """`lateness` is how much older than the reference's the topic's stamps are on arrival, in s."""
    offset, subject = float(np.median(lateness)), f"{topic} clock"
    side = "behind" if offset > 0 else "ahead of"
    message = f"on arrival its stamps are {abs(offset) * 1000:.0f} ms {side} those of {reference}"
    if abs(offset) > LONGEST_DELIVERY:
        yield Finding(subject, Level.ERROR, f"{message}, so they are on another clock", {"stamps": "receive"})
    elif offset > 0.8 * max_wait + 0.001:
        wait = min(round(float(np.percentile(lateness, 99)) + 0.25 * offset + 0.01, 3), 2 * LONGEST_DELIVERY)
        yield Finding(subject, Level.WARN, f"{message}, which a step does not wait for", {"max_wait": wait})
    elif abs(offset) >= 0.001:
        yield Finding(subject, Level.OK, message)
