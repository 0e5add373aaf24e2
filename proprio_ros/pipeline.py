"""The one path from messages to estimates. The live node and replay differ only in what they put at its two ends."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from proprio_ros.estimation.estimate import Estimate, Values
from proprio_ros.history import History
from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.events import Events, when
from proprio_ros.inputs.feed import Feed
from proprio_ros.inputs.timeline import GAP
from proprio_ros.inputs.topics import Topics
from proprio_ros.messages.types import SECOND, Message
from proprio_ros.problems import InputError, Level, Notice
from proprio_ros.robot import Robot

Receiver = Callable[[int, bytes], None]  # takes a message's receive time (ns) and its CDR bytes

CHECK_EVERY = SECOND // 2  # of a recording
STALE_AFTER = 0.9  # s without a step
POSE_KEPT_FOR = 2 * SECOND  # a pose that was set this shortly before a recording began again was meant for it


class Sampler:
    """Decodes, orders and checks messages, and calls `on_sample(stamp, sample)` for each step.

    The sample's time never jumps. `stamp` (ns) is the same until the sensors' clock steps, and then follows that.
    """

    def __init__(self, robot: Robot[Any], settings: Any, topics: Topics, on_sample: Callable[[int, Any], None]) -> None:
        self.settings = robot.resolve(settings, topics)
        self.aligner = Aligner(self.settings.max_wait, self._step, self._rewind)
        self.inputs = robot.inputs(self.settings, self.aligner)
        self.receivers = join_receivers((feed.topic, feed.receive) for feed in self.inputs.feeds)
        self.steps = 0
        self.history = History()  # of `run`
        self._on_sample = on_sample
        self._last_progress = (0, 0.0)  # a count of steps, and when it was first seen
        self._timeline, self._rewinds = self.aligner.timeline, Events()

    def run(self, messages: Iterable[Message], listeners: Mapping[str, Receiver] = {}) -> None:
        """Take a whole recording, in receive order. `listeners` get the messages of further topics.

        Raises InputError as soon as it is plain that the recording cannot be used.
        """
        receivers = join_receivers([*self.receivers.items(), *listeners.items()])
        next_check = 0
        for topic, received, raw in messages:
            receivers[topic](received, raw)
            if received >= next_check:
                next_check = received + CHECK_EVERY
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
        notices = [channel.notice() for channel in self.aligner.channels]
        notices += [_refusal(feed) for feed in self.inputs.feeds if feed.refused]
        return notices + self._time_notices() + self.inputs.notices()

    def live_notices(self, now: float) -> list[Notice]:
        """`notices`, in which nothing is called sound once the steps have stopped. `now` is in s, on any clock."""
        if self.steps != self._last_progress[0]:
            self._last_progress = self.steps, now
        notices, idle = self.notices(), now - self._last_progress[1]
        if not self.steps or idle < STALE_AFTER:
            return notices
        stale = f"no step for {idle:.0f} s; before that: "
        return [each if each.level else Notice(each.subject, Level.STALE, stale + each.message) for each in notices]

    def contested_topics(self) -> list[str]:
        """Those whose data come from two publishers."""
        return sorted({channel.topic for channel in self.aligner.channels if channel.has_second_publisher})

    def _time_notices(self) -> list[Notice]:
        timeline, events = self._timeline, []
        gaps, steps = timeline.gaps, timeline.clock_steps
        if gaps.count:
            leading = ", ".join(channel.name for channel in self.aligner.channels if channel.leads)
            events.append((gaps, f"{leading}: {gaps.as_gaps()}"))
        if steps.count:
            size = f"{steps.largest / SECOND:+.2f} s {when(steps.largest_at)}"
            more = f", the largest of {steps.count} steps" * (steps.count > 1)
            events.append(
                (steps, f"the clock of {', '.join(timeline.stepped)} stepped by {size}{more}; odom carries on")
            )
        if count := self._rewinds.count:
            times = "once" if count == 1 else f"{count} times"
            events.append((self._rewinds, f"it went back {times}, as when a bag loops, which reset the estimate"))
        is_recent = any(each.is_recent(timeline.elapsed) for each, _ in events)
        return [Notice("time", Level(is_recent), "; ".join(text for _, text in events))] if events else []

    def _check(self, patience: int) -> None:
        self.history.add(self.notices(), self._timeline.origin / SECOND, self._timeline.now / SECOND)
        for feed in self.inputs.feeds:
            if feed.required and feed.refused == feed.count > patience:
                raise InputError(f"{feed.topic}: {feed.problem}")

    def _step(self, stamp: int) -> None:
        sample = self.inputs.sample(stamp / SECOND)
        if sample is not None:
            self.steps += 1
            self._on_sample(stamp - self._timeline.shift + self._timeline.missed_step, sample)

    def _rewind(self) -> None:
        if self._timeline.elapsed > GAP:  # and not just a stray first stamp
            self._rewinds.add(0)


class Pipeline(Sampler):
    """A sampler with the robot's estimator behind it: calls `on_estimate(stamp, estimate)`."""

    def __init__(
        self, robot: Robot[Any], settings: Any, topics: Topics, on_estimate: Callable[[int, Estimate], None]
    ) -> None:
        super().__init__(robot, settings, topics, self._estimate)
        self.estimator = robot.estimator(self.settings, self.inputs)
        self.on_estimate = on_estimate
        self.last: Estimate | None = None
        self._stamp = 0  # of the step being made
        self._pose: tuple[Values, Values] | None = None
        self._steps_before_pose = 0

    @property
    def pending_pose(self) -> tuple[Values, Values] | None:
        """The pose that was last set, if the estimate has hardly gone on from it."""
        return self._pose if (self.steps - self._steps_before_pose) * self._timeline.period < POSE_KEPT_FOR else None

    def set_pose(self, position: Values, orientation: Values) -> None:
        self.estimator.set_pose(position, orientation)
        self._pose, self._steps_before_pose = (position, orientation), self.steps

    def reset(self) -> None:
        self.estimator.reset()
        self._pose = None

    def notices(self) -> list[Notice]:
        return super().notices() + self.estimator.notices()

    def _estimate(self, stamp: int, sample: Any) -> None:
        self._stamp = stamp
        self.estimator.step(sample, self._publish)

    def _publish(self, estimate: Estimate) -> None:
        self.last = estimate
        self.on_estimate(self._stamp, estimate)

    def _rewind(self) -> None:
        super()._rewind()
        pose = self.pending_pose
        self.reset()
        if pose:
            self.estimator.set_pose(*pose)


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
