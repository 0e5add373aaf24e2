"""From an estimate to messages, for the live node and for a replay's bag alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from proprio_ros.estimation.estimate import EXTRAS, POSE_COVARIANCE, POSITION, Estimate
from proprio_ros.frames import prefixed
from proprio_ros.messages.cdr import Template
from proprio_ros.messages.encoders import OdometryEncoder, TransformsEncoder
from proprio_ros.messages.splicing import splice
from proprio_ros.messages.types import ODOMETRY, SECOND, TF
from proprio_ros.settings import OutputSettings

TF_TOPIC = "/tf"
SLOW_RATE = 50.0  # Hz, as slam_toolbox sends `map → odom`
_SLOW_PERIOD = round(SECOND / SLOW_RATE)
POSE = slice(POSITION, POSE_COVARIANCE)  # of `Estimate.data`

Publisher = Callable[[int, Estimate], None]  # takes the stamp (ns)
Send = Callable[[bytes], None]


class Output(NamedTuple):
    topic: str
    msgtype: str
    encode: Callable[[int, Estimate], bytes | None]  # takes the stamp (ns); None sends nothing this time
    edges: Sequence[tuple[str, str]] = ()  # for transforms: each parent and child frame
    on_demand: bool = False  # a live node spends nothing on it while no one subscribes
    is_slow: bool = False  # sent at SLOW_RATE, as a bias or the ground is: each message costs about as much as a step


def joint_names(count: int) -> list[str]:
    """Of estimated joints, in messages, tables and truth alike."""
    return [f"joint{number + 1}" for number in range(count)]


def odometry_output(settings: OutputSettings, prefix: str) -> Output:
    template = OdometryEncoder(prefixed(prefix, settings.odom_frame), prefixed(prefix, settings.base_frame))
    return Output(settings.odom_topic, ODOMETRY, splice(template, {"pose.pose.position.x": slice(POSITION, EXTRAS)}))


def transform_output(settings: OutputSettings, prefix: str) -> Output:
    template = TransformsEncoder([(prefixed(prefix, settings.odom_frame), prefixed(prefix, settings.base_frame))])
    return Output(TF_TOPIC, TF, splice(template, {"transforms[0].transform.translation.x": POSE}), template.edges)


def spliced_output(topic: str, template: Template, sources: Mapping[str, slice], is_slow: bool = False) -> Output:
    """An optional topic that holds parts of the estimate as they are; see `splice`."""
    return Output(topic, template.msgtype, splice(template, sources), on_demand=True, is_slow=is_slow)


class Router:
    """Sends each output of an estimate its way."""

    def __init__(self, routes: Sequence[tuple[Output, Send]] = ()) -> None:
        self._slot = -1  # the period of SLOW_RATE in which the last estimate fell
        self.set_routes(routes)

    def set_routes(self, routes: Sequence[tuple[Output, Send]]) -> None:
        self._all = [(output.encode, send) for output, send in routes]
        self._fast = [(output.encode, send) for output, send in routes if not output.is_slow]

    def publish(self, stamp: int, estimate: Estimate) -> None:
        last_slot, self._slot = self._slot, stamp // _SLOW_PERIOD
        due = self._fast if self._slot == last_slot else self._all
        # All are encoded first: a subscriber that the first message wakes then finds the others too.
        for send, raw in [(send, encode(stamp, estimate)) for encode, send in due]:
            if raw is not None:
                send(raw)


def limit_rate(rate: float, publish: Publisher) -> Publisher:
    """`publish`, called at most once in each 1/`rate` s of measurement time; a rate of 0 sets no limit."""
    if not rate:
        return publish
    period, last_slot = round(SECOND / rate), -1

    def limited(stamp: int, estimate: Estimate) -> None:
        nonlocal last_slot
        if stamp // period != last_slot:
            last_slot = stamp // period
            publish(stamp, estimate)

    return limited
