"""The one path from messages to estimates. The live node and replay differ only in what they put at its two ends."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from proprio_ros.estimation.estimate import Estimate
from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.channel import NEVER, RECENT
from proprio_ros.inputs.feed import Feed
from proprio_ros.inputs.topics import Topics
from proprio_ros.messages.types import SECOND, Message
from proprio_ros.problems import InputError, Level, Notice
from proprio_ros.robot import Robot

Receiver = Callable[[int, bytes], None]  # takes a message's receive time (ns) and its CDR bytes

GAP = SECOND // 4  # between steps; more is reported


class Sampler:
    """Decodes, orders and checks messages, and calls `on_sample(stamp, sample)` for each step."""

    def __init__(self, robot: Robot[Any], settings: Any, topics: Topics, on_sample: Callable[[int, Any], None]) -> None:
        self.settings = robot.resolve(settings, topics)
        self.aligner = Aligner(self.settings.max_wait, self._step, self._rewind)
        self.inputs = robot.inputs(self.settings, self.aligner)
        self.receivers = join_receivers((feed.topic, feed.receive) for feed in self.inputs.feeds)
        self.steps = 0
        self.stamp = NEVER  # of the last step
        self.history: dict[str, Notice] = {}  # after `run`: the worst notice on each subject
        self._on_sample = on_sample
        self._rewinds = self._gaps = self._longest_gap = 0
        self._last_event = NEVER

    def run(self, messages: Iterable[Message], listeners: Mapping[str, Receiver] = {}) -> None:
        """Take a whole recording, in receive order. `listeners` get the messages of further topics.

        Raises InputError as soon as it is plain that the recording cannot be used.
        """
        receivers = join_receivers([*self.receivers.items(), *listeners.items()])
        next_check = NEVER
        for topic, received, raw in messages:
            receivers[topic](received, raw)
            if received >= next_check:
                next_check = received + SECOND // 2
                self._check(patience=50)
        self.aligner.flush()
        self._check(patience=0)
        errors = [notice for notice in self.history.values() if notice.level is Level.ERROR]
        if errors and not self.steps:
            raise InputError(f"{errors[0].subject}: {errors[0].message}")
        self.inputs.finish()
        if not self.steps:
            raise InputError("the recording holds no usable sample")

    def notices(self) -> list[Notice]:
        """The present health of the inputs."""
        now = self.aligner.timeline.now
        notices = [channel.notice(now) for channel in self.aligner.channels]
        notices += [_refusal(feed) for feed in self.inputs.feeds if feed.refused]
        events = [f"{self._gaps} gaps, the longest {self._longest_gap / SECOND:.2f} s"] if self._gaps else []
        if self._rewinds:
            events.append(f"it went back {self._rewinds} times, as when a bag loops, and each time reset the estimate")
        if events:
            notices.append(Notice("time", Level(abs(now - self._last_event) < RECENT), "; ".join(events)))
        return notices + self.inputs.notices()

    def _check(self, patience: int) -> None:
        for notice in self.notices():
            if notice.level >= self.history.get(notice.subject, notice).level:
                self.history[notice.subject] = notice
        for feed in self.inputs.feeds:
            if feed.required and feed.refused == feed.count > patience:
                raise InputError(f"{feed.topic}: {feed.problem}")

    def _step(self, stamp: int) -> None:
        if stamp - self.stamp > GAP:
            if self.stamp != NEVER:
                self._gaps += 1
                self._longest_gap = max(self._longest_gap, stamp - self.stamp)
            if self._gaps or self._rewinds:
                self._last_event = stamp
        self.stamp = stamp
        sample = self.inputs.sample(stamp / SECOND)
        if sample is not None:
            self.steps += 1
            self._on_sample(stamp, sample)

    def _rewind(self) -> None:
        self._rewinds += self.stamp != NEVER
        self.stamp = NEVER


class Pipeline(Sampler):
    """A sampler with the robot's estimator behind it: calls `on_estimate(stamp, estimate)`."""

    def __init__(
        self, robot: Robot[Any], settings: Any, topics: Topics, on_estimate: Callable[[int, Estimate], None]
    ) -> None:
        super().__init__(robot, settings, topics, self._estimate)
        self.estimator = robot.estimator(self.settings, self.inputs)
        self.on_estimate = on_estimate

    def notices(self) -> list[Notice]:
        return super().notices() + self.estimator.notices()

    def _estimate(self, stamp: int, sample: Any) -> None:
        self.estimator.step(sample, partial(self.on_estimate, stamp))

    def _rewind(self) -> None:
        super()._rewind()
        self.estimator.reset()


def join_receivers(pairs: Iterable[tuple[str, Receiver]]) -> dict[str, Receiver]:
    """One receiver for each topic, which serves every use of that topic."""
    joined: dict[str, Receiver] = {}
    for topic, receiver in pairs:
        joined[topic] = _both(joined[topic], receiver) if topic in joined else receiver
    return joined


def _both(first: Receiver, second: Receiver) -> Receiver:
    def receive(received: int, raw: bytes) -> None:
        first(received, raw)
        second(received, raw)

    return receive


def _refusal(feed: Feed) -> Notice:
    level = Level.ERROR if feed.required and feed.refused == feed.count else Level.WARN
    return Notice(feed.topic, level, f"{feed.refused} of {feed.count} messages refused: {feed.problem}")
