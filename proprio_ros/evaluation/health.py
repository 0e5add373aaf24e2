"""The health of a whole replay, from the pipeline's notices, which each describe one moment."""

import math

from proprio_ros.evaluation.run import Stream
from proprio_ros.pipeline import Pipeline
from proprio_ros.problems import Level, Notice


class Health:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._elapsed = 0.0  # s since the first estimate; a clock that goes back adds nothing
        self._last = math.nan
        self._onsets: dict[str, float] = {}  # by subject: when its first warning was seen; 0 if from the start

    def watch(self, first: float, last: float) -> None:
        """Call after each batch of estimates, with the times of its first and its last."""
        is_start = math.isnan(self._last)
        self._elapsed += max(0.0, last - (first if is_start else self._last))
        self._last = last
        for subject, notice in self._pipeline.history.items():
            if notice.level > Level.OK:
                self._onsets.setdefault(subject, 0.0 if is_start else self._elapsed)

    def streams(self, step: float) -> list[Stream]:
        """`step` is the mean time from one estimate to the next."""
        duration = step * self._pipeline.steps or math.inf
        channels = self._pipeline.aligner.channels
        return [Stream(each.name, each.count, each.count / duration, each.dropped.total()) for each in channels]

    def notices(self) -> list[Notice]:
        """The worst on each subject, without those that only repeat a stream's rate."""
        plain = {channel.name for channel in self._pipeline.aligner.channels if not channel.dropped.total()}
        return [
            notice._replace(message=f"{notice.message} (first seen by {math.ceil(onset)} s)")
            if (onset := self._onsets.get(subject))
            else notice
            for subject, notice in self._pipeline.history.items()
            if notice.level > Level.OK or subject not in plain
        ]
