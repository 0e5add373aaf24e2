"""What a robot listens to: each feed turns one topic's raw messages into samples for the aligner."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from proprio_ros.inputs.aligner import Aligner
from proprio_ros.inputs.channel import Channel
from proprio_ros.messages.cdr import Decoder, Layout, Reader
from proprio_ros.messages.types import SECOND
from proprio_ros.problems import InputError, Notice


class Reading(NamedTuple):
    """How to read messages of one shape."""

    channel: Channel
    values: Reader
    clock: Callable[[bytes, int], int] | None = None  # message and receive time to a stamp, where there is no header


class Feed:
    """One use of a topic. `required` feeds are those without which nothing can be estimated."""

    latched = False
    other_types: tuple[str, ...] = ()  # further message types that `receive` reads

    def __init__(self, topic: str, msgtype: str, required: bool) -> None:
        self.topic, self.msgtype, self.required = topic, msgtype, required
        self.channels: set[Channel] = set()  # those that it has fed
        self.count = 0
        self.refused = 0  # messages that could not be read
        self.problem = ""  # why the last of those could not

    def receive(self, received: int, raw: bytes) -> None:
        raise NotImplementedError

    def _refuse(self, error: InputError) -> None:
        self.refused += 1
        self.problem = str(error)


class SensorFeed(Feed):
    def __init__(
        self,
        topic: str,
        msgtype: str,
        plan: Callable[[Layout], Reading | None],
        aligner: Aligner,
        *,
        required: bool = True,
        use_stamps: bool = True,
    ) -> None:
        """`plan` is called once for each shape of message. It returns None for messages that are meant for
        someone else, and raises InputError for those that are wrong."""
        super().__init__(topic, msgtype, required)
        self._plan, self._aligner, self._use_stamps = plan, aligner, use_stamps
        self._decoder = Decoder(msgtype, self._prepare)

    def receive(self, received: int, raw: bytes) -> None:
        self.count += 1
        try:
            planned = self._decoder.plan_for(raw)
        except InputError as error:
            return self._refuse(error)
        if type(planned) is not tuple:
            return None if planned is None else self._refuse(planned)
        channel, values, header, clock = planned
        if header:
            seconds, nanoseconds = header(raw)
            return self._aligner.push(channel, seconds * SECOND + nanoseconds, received, values(raw))
        return self._aligner.push(channel, clock(raw, received) if clock and received else None, received, values(raw))

    def _prepare(self, layout: Layout) -> tuple[Any, ...] | InputError | None:
        try:
            reading = self._plan(layout)
        except InputError as error:
            return error.with_traceback(None)  # kept, so that each later message of this shape is refused cheaply
        if reading is None:
            return None
        self.channels.add(reading.channel)
        reading.channel.topic = self.topic
        clocks = (layout.stamp_reader(), reading.clock) if self._use_stamps else (None, None)
        reading.channel.stamps.are_given = clocks[0] is not None
        return reading.channel, reading.values, *clocks


class Inputs(Protocol):
    """A robot's feeds, and how their channels make one sample for its estimator."""

    feeds: list[Feed]

    def sample(self, time: float) -> Any | None:
        """The sample of the step being made, from each channel's `value`; None holds the step back."""

    def notices(self) -> list[Notice]:
        """What is wrong with the data as a whole, such as units. An ERROR means that steps are held back."""

    def finish(self) -> None:
        """A recording has ended: raise InputError if what was estimated from it cannot be trusted."""
