"""Gathers truth from a bag's topics, message by message beside a replay, or from text files."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from struct import Struct

import numpy as np

from proprio_ros.config import suggestion
from proprio_ros.estimation.estimate import Array
from proprio_ros.evaluation.settings import TruthSettings
from proprio_ros.evaluation.table import Table, clock_jumps
from proprio_ros.evaluation.tracks import QUATERNION
from proprio_ros.evaluation.truth import POSE_WIDTH, Truth, marker_to_base
from proprio_ros.evaluation.truth_file import read_angles, read_poses
from proprio_ros.logs.times import starts_again
from proprio_ros.messages.bag import Bag
from proprio_ros.messages.cdr import STAMP, Decoder, Layout, Reader, xyz
from proprio_ros.messages.types import JOINT_STATE, ODOMETRY, POSE, POSE_WITH_COVARIANCE, TF
from proprio_ros.problems import InputError, Level, Notice

BATCH = 2048  # rows checked at once
LATE = 1.0  # s; a stamp further back than this is a clock that starts again, not a late message
ABSURD = 1e12  # no time, position or velocity is this large
POSE_PATHS = {ODOMETRY: "pose.pose", POSE_WITH_COVARIANCE: "pose.pose", POSE: "pose"}

Listener = Callable[[int, bytes], None]  # takes a message's receive time (ns) and its bytes


def read_truth(
    path: Path, settings: TruthSettings | None = None, joints: Sequence[str] = (), namespace: str = ""
) -> Truth:
    """The truth of a bag on its own, as training needs it. `joints` names the angles that are wanted."""
    with Bag(path) as bag:
        reader = TruthReader(bag, settings or TruthSettings(), joints, namespace)
        for topic, received, raw in bag.messages(reader.listeners):
            reader.listeners[topic](received, raw)
    return reader.finish()


class TruthReader:
    """Call `listeners[topic]` with each message of those topics, then `finish`."""

    def __init__(self, bag: Bag, settings: TruthSettings, joints: Sequence[str] = (), namespace: str = "") -> None:
        self.listeners: dict[str, Listener] = {}
        self._bag, self._settings, self._joint_names, self._namespace = bag, settings, joints, namespace
        self._poses = _Gatherer(POSE_WIDTH, self._base_poses)
        self._joints = _Gatherer(1 + len(joints), lambda rows: rows)
        self._frames: set[str] = set()
        self._edge = ""

        default = "/tf" if settings.truth_frame else "ground_truth"
        if topic := self._topic(settings.truth, default, [*POSE_PATHS, TF]):
            self._listen(topic, self._poses, self._plan_transform if bag.types[topic] == TF else _plan_pose)
        elif settings.truth:
            self._poses.add_file(path := Path(settings.truth), read_poses(path, settings.truth_frame, bag.duration))
        if joints and (topic := self._topic(settings.joint_truth, "ground_truth/joint_states", [JOINT_STATE])):
            self._listen(topic, self._joints, self._plan_joints)
        elif joints and settings.joint_truth:
            self._joints.add_file(path := Path(settings.joint_truth), read_angles(path, joints, bag.duration))

    def finish(self, part: tuple[int, int] = (0, 1)) -> Truth:
        """The truth, with a given clock offset applied. Of a bag that loops, `part` is which pass of how many."""
        if self._frames and not self._edge:
            self._poses.problem = f"name one of its frames as the truth frame: {', '.join(sorted(self._frames))}"
        poses, joints = self._poses.finish(*part), self._joints.finish(*part)
        source = f"{self._poses.source} {self._edge}".strip() if poses else self._joints.source
        truth = Truth(poses, joints, source, [*self._poses.notices(part[1]), *self._joints.notices(part[1])])
        offset = self._settings.clock_offset
        return truth.shifted(offset) if offset and offset != "auto" else truth

    def _topic(self, given: str, default: str, types: Sequence[str]) -> str | None:
        """The topic to read. None if `given` is a file, or if nothing was asked for and the default is absent."""
        name = given or default
        fitting = sorted(topic for topic, msgtype in self._bag.types.items() if msgtype in types)
        for topic in (f"/{self._namespace.strip('/')}/{name}", f"/{name.lstrip('/')}"):
            if topic in fitting:
                return topic
        under_a_namespace = [topic for topic in fitting if topic.endswith(f"/{name}")]
        if len(under_a_namespace) == 1 and not self._namespace:
            return under_a_namespace[0]
        if Path(given).is_file() or not (given or name == "/tf"):
            return None
        raise InputError(
            f"the truth '{name}' is neither a file nor a topic of a fitting type in the bag; "
            f"topics that fit: {', '.join(fitting) or 'none'}"
        )

    def _listen(self, topic: str, gatherer: "_Gatherer", plan: Callable[[Layout], Reader | None]) -> None:
        plan_for = Decoder(self._bag.types[topic], plan).plan_for
        pending, arrivals = gatherer.pending, gatherer.received
        gatherer.source = topic

        def listen(received: int, raw: bytes) -> None:
            try:
                read = plan_for(raw)
            except InputError as error:
                gatherer.dropped += 1
                gatherer.problem = str(error)
                return
            if read:
                numbers = read(raw)
                pending.append(_doubles(len(numbers)).pack(*numbers))
                arrivals.append(received)
                if len(pending) >= BATCH:
                    gatherer.flush()

        self.listeners[topic] = listen

    def _plan_transform(self, layout: Layout) -> Reader | None:
        for index in range(layout.lengths["transforms"]):
            path = f"transforms[{index}]"
            parent, child = (
                layout.texts[f"{path}.{name}"].lstrip("/") for name in ("header.frame_id", "child_frame_id")
            )
            if len(self._frames) < 50:
                self._frames.add(child)
            edge = f"({parent} → {child})"
            if child == self._settings.truth_frame.lstrip("/") and self._edge in ("", edge):
                self._edge = edge
                fields = [*STAMP, *xyz("transform.translation"), *xyz("transform.rotation", "xyzw")]
                return layout.reader([f"{path}.{field}" for field in fields])
        return None

    def _plan_joints(self, layout: Layout) -> Reader:
        names = layout.names("name")
        for name in self._joint_names:
            if name not in names:
                raise InputError(f"it names no '{name}'{suggestion(name, names)}")
        return layout.reader([*STAMP, *(f"position[{names.index(name)}]" for name in self._joint_names)])

    def _base_poses(self, rows: Array) -> Array:
        norms = np.linalg.norm(rows[:, QUATERNION], axis=1)
        tracked = np.abs(norms - 1) < 0.1  # motion capture sends zeros while it has lost the marker
        rows = np.pad(rows[tracked], [(0, 0), (0, POSE_WIDTH - rows.shape[1])])
        rows[:, QUATERNION] /= norms[tracked, None]
        marker = self._settings.marker
        return marker_to_base(rows, marker) if marker != "auto" and any(marker) else rows


def _plan_pose(layout: Layout) -> Reader:
    pose = POSE_PATHS[layout.msgtype]
    twist = [*xyz("twist.twist.linear"), *xyz("twist.twist.angular")] if layout.msgtype == ODOMETRY else []
    return layout.reader([*STAMP, *xyz(f"{pose}.position"), *xyz(f"{pose}.orientation", "xyzw"), *twist])


@cache
def _doubles(count: int) -> Struct:
    """Packing each row as it comes is twice as quick as making an array of many."""
    return Struct(f"{count}d")


class _Gatherer:
    """One source's rows: finite, in rising time, and in a new table each time the clock starts again."""

    MAX_PASSES = 100

    def __init__(self, width: int, convert: Callable[[Array], Array]) -> None:
        self.source = ""
        self.pending: list[bytes] = []  # of each message, as doubles: its stamp (s, ns), then its values
        self.received: list[int] = []  # ns
        self.dropped = 0
        self.problem = "NaN, or no orientation"
        self._convert = convert
        self._passes = [Table(width)]
        self._last = math.nan

    def flush(self) -> None:
        if self.pending:
            numbers = np.frombuffer(b"".join(self.pending)).reshape(len(self.pending), -1)
            stamps, received = numbers[:, 0] + numbers[:, 1] / 1e9, np.array(self.received) / 1e9
            unstamped = (stamps == 0) & (received > LATE)  # simulated time does start at zero
            self._add(np.column_stack([np.where(unstamped, received, stamps), numbers[:, 2:]]))
            self.pending.clear()
            self.received.clear()

    def add_file(self, path: Path, rows: Array) -> None:
        self.source = path.name
        self._add(rows if starts_again(rows[:, 0]) else rows[np.argsort(rows[:, 0], kind="stable")])
        if not self._passes[0]:
            raise InputError(
                f"the truth file {path} holds no usable row: each has a missing value or no unit quaternion"
            )

    def finish(self, index: int, count: int) -> Table:
        self.flush()
        return self._passes[index] if len(self._passes) == count else max(self._passes, key=len)

    def notices(self, passes: int) -> list[Notice]:
        kept = sum(map(len, self._passes))
        if self.source and not kept:
            return [Notice("truth", Level.WARN, f"{self.source} gives no truth: {self.problem}")]
        messages = []
        if self.dropped:
            messages.append(
                f"{self.dropped} of {self.dropped + kept} rows of {self.source} were left out: {self.problem}"
            )
        if len(self._passes) not in (1, passes):
            messages.append(f"the time of {self.source} jumps, so only its longest stretch is used")
        return [Notice("truth", Level.WARN, message) for message in messages]

    def _add(self, given: Array) -> None:
        rows = self._convert(given[(np.abs(given) < ABSURD).all(1)])
        self.dropped += len(given) - len(rows)
        for index, part in enumerate(np.split(rows, clock_jumps(rows[:, 0], self._last, LATE))):
            if index and len(self._passes) < self.MAX_PASSES:
                self._passes.append(Table(rows.shape[1]))
            table = self._passes[-1]
            part = part[np.argsort(part[:, 0], kind="stable")]
            newest = table.ends[-1, 0] if table else -math.inf
            table.append(part[np.diff(part[:, 0].clip(newest), prepend=newest) > 0])
        self._last = rows[-1, 0] if len(rows) else self._last
