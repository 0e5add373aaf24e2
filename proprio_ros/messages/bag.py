"""Bags of every format as one stream of CDR messages, and MCAP bags to write."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)

from proprio_ros.files import atomic_folder
from proprio_ros.messages.definitions import carried, store_of
from proprio_ros.messages.mcap import indexed_files, message_blocks
from proprio_ros.messages.salvage import Record, has_unmerged_journal, salvage
from proprio_ros.messages.types import SECOND, TF, Message, is_latched, typestore
from proprio_ros.problems import InputError, Level, Notice

STORAGE_FILE = re.compile(r".*\.(mcap|db3)(\.zstd)?")
ROS1_TYPE_NAMES = {"tf/msg/tfMessage": TF}


class Bag:
    """A rosbag2 folder, a bare .mcap or .db3, or a ROS 1 .bag. Of a damaged one it gives what can be read."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.types: dict[str, str] = {}  # of each topic that holds a message; see `CarriedType`
        self.counts: Counter[str] = Counter()
        self.notices: list[Notice] = []
        self._is_ros1 = self.path.is_file() and ".bag" in self.path.suffixes[-2:]
        self._files = self._find_files()
        self._reader: Any = None
        self._stack = ExitStack()

    def __enter__(self) -> "Bag":
        try:
            if any(map(has_unmerged_journal, self._files)):
                raise OSError("its sqlite journal was never merged")
            self._reader = self._stack.enter_context((rosbag1 if self._is_ros1 else rosbag2).Reader(self.path))
            listed = [
                (_absolute(c.topic), carried(c.msgtype, c.msgdef.data), c.msgcount) for c in self._reader.connections
            ]
        except Exception as error:  # damage surfaces as nearly any exception inside the format libraries
            found = Counter((_absolute(topic), msgtype) for topic, msgtype, _, _ in self._salvaged())
            if not found:
                raise InputError(f"no message can be read from {self.path}: {_first_line(error)}") from error
            self._warn(f"it was not closed properly or is damaged ({_first_line(error)})")
            listed = [(topic, msgtype, count) for (topic, msgtype), count in found.items()]
        for topic, msgtype, count in sorted(listed, key=lambda row: row[2]):  # the commonest type of a topic wins
            if count:
                self.types[topic] = ROS1_TYPE_NAMES.get(msgtype, msgtype)
                self.counts[topic] += count
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def duration(self) -> float:
        """Seconds from the first message to the last, or 0 if the bag is too damaged to say."""
        return max(self._reader.duration, 0) / SECOND if self._reader else 0.0

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages on `topics` in receive order. Nothing else in the bag is deserialised."""
        messages = chain.from_iterable(self._blocks({topic for topic in topics if topic in self.types}))
        return self._as_cdr(messages) if self._is_ros1 else messages

    def _blocks(self, topics: set[str]) -> Iterator[list[Message]]:
        time = -1
        if self._reader and topics:
            connections = [c for c in self._reader.connections if _absolute(c.topic) in topics]
            names = {connection.id: _absolute(connection.topic) for connection in connections}
            try:
                if files := indexed_files(self._reader):
                    by_stored_name = {c.topic: names[c.id] for c in connections}
                    for block in chain.from_iterable(message_blocks(file, by_stored_name.get) for file in files):
                        yield block
                        time = block[-1][1] if block else time
                    return
                for connection, time, raw in self._reader.messages(connections):
                    yield [(names[connection.id], time, raw)]
                return
            except Exception as error:
                self._warn(f"part of it is damaged ({_first_line(error)})")
        for topic, _, received, raw in self._salvaged() if topics else ():
            if received > time and _absolute(topic) in topics:
                yield [(_absolute(topic), received, raw)]

    def _as_cdr(self, messages: Iterator[Message]) -> Iterator[Message]:
        for topic, received, raw in messages:
            msgtype = self.types[topic]
            try:
                converted = bytes(store_of(msgtype).ros1_to_cdr(raw, msgtype))
            except Exception:
                converted = b""  # counted as damaged where it is decoded
            yield topic, received, converted

    def _salvaged(self) -> Iterator[Record]:
        return chain.from_iterable(map(salvage, self._files))

    def _warn(self, cause: str) -> None:
        self.notices = [Notice("bag", Level.WARN, f"using what can be read of {self.path.name}: {cause}")]

    def _find_files(self) -> list[Path]:
        if not self.path.exists():
            raise InputError(f"there is no bag at {self.path}")
        if self.path.is_file():
            if not self._is_ros1 and not STORAGE_FILE.fullmatch(self.path.name):
                raise InputError(f"{self.path} is not a bag: give a rosbag2 folder, or a .mcap, .db3 or .bag file")
            return [self.path]
        files = [path for path in self.path.iterdir() if STORAGE_FILE.fullmatch(path.name) and path.is_file()]
        if not files:
            inside = sorted(path.parent.name for path in self.path.glob("*/metadata.yaml"))
            hint = f"; these folders in it are bags: {', '.join(inside)}" if inside else ""
            raise InputError(f"{self.path} is not a bag: it holds no .mcap or .db3 file{hint}")
        if not (self.path / "metadata.yaml").exists() and len({re.sub(r"_\d+\..*", "", f.name) for f in files}) > 1:
            raise InputError(f"{self.path} holds several recordings; name one: {', '.join(f.name for f in files)}")
        return sorted(files, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])


def _absolute(topic: str) -> str:
    return f"/{topic.lstrip('/')}"


def _first_line(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0].rstrip(".")[:200]


class BagWriter:
    """Writes a new rosbag2 folder with compressed MCAP storage. Messages come in receive order."""

    _UNSET = QosTime(0, 0)
    _LATCHED = Qos(
        QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
        _UNSET, _UNSET, QosLiveliness.AUTOMATIC, _UNSET, False,
    )  # fmt: skip

    def __init__(self, path: Path) -> None:
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
        self._connections: dict[str, Connection] = {}

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(self, *details: Any) -> None:
        self._writer.__exit__(*details)

    def write(self, topic: str, msgtype: str, received: int, raw: bytes) -> None:
        if topic not in self._connections:
            qos = [self._LATCHED] if is_latched(topic) else []
            self._connections[topic] = self._writer.add_connection(
                _absolute(topic), msgtype, typestore=typestore(), offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], received, raw)


@contextmanager
def write_bag(path: Path, inputs: Collection[Path] = ()) -> Iterator[BagWriter]:
    """A writer whose bag appears at `path` only when whole, and replaces only a bag written this way."""
    name = path.resolve().name
    with atomic_folder(path, ["metadata.yaml", f"{name}.mcap"], inputs) as scratch:
        with BagWriter(scratch / "new" / name) as writer:
            yield writer
        for file in (scratch / "new" / name).iterdir():
            file.rename(scratch / file.name)
