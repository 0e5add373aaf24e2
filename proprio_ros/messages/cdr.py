"""Fields of CDR messages, read and written in place.

Building a message object costs far more than a filter step. A topic's messages nearly always have one shape (the
same strings and array lengths), so the shape is walked once and every later message takes one `struct` call.
A field is named by its path, as in `header.frame_id`, `position[3]` or `motor_state[2].q`.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from rosbags.interfaces import Nodetype

from proprio_ros.estimation.estimate import Array
from proprio_ros.messages.definitions import store_of
from proprio_ros.messages.types import SECOND, typestore
from proprio_ros.problems import InputError

Numbers: TypeAlias = tuple[Any, ...]
Reader: TypeAlias = Callable[[bytes], Numbers]

MESSAGE_LIMIT = 2**18  # bytes; a JointState of a thousand joints takes a quarter of it
ENCAPSULATION = 4  # bytes before the first field; alignment counts from their end
STAMP = ["header.stamp.sec", "header.stamp.nanosec"]
STAMP_BYTES = struct.Struct("<iI")
BARE_STAMP = ["stamp.sec", "stamp.nanosec"]
CODES = {"bool": "?", "byte": "B", "char": "B", "float32": "f", "float64": "d"} | {
    f"{sign}int{bits}": code.upper() if sign else code
    for bits, code in ((8, "b"), (16, "h"), (32, "i"), (64, "q"))
    for sign in ("", "u")
}


def xyz(path: str, axes: str = "xyz") -> list[str]:
    """The paths of a vector's components."""
    return [f"{path}.{axis}" for axis in axes]


class Layout:
    """Where each field of one message lies. It holds for every message of that length whose `shape` is the same."""

    def __init__(self, msgtype: str, raw: bytes) -> None:
        self.msgtype = msgtype
        self.texts: dict[str, str] = {}
        self.lengths: dict[str, int] = {}  # of arrays and sequences
        self._numbers: dict[str, tuple[int, str]] = {}  # offset and struct code; for an array, of its first element
        self._shape_fields: list[tuple[int, str]] = []
        self._raw, self._end, self._definitions = raw, ENCAPSULATION, store_of(msgtype).fielddefs
        self._order = "<" if raw[1:2] == b"\x01" else ">"
        try:
            if len(raw) > MESSAGE_LIMIT or raw[:2] not in (b"\x00\x00", b"\x00\x01"):
                raise struct.error
            self._walk((Nodetype.NAME, msgtype), "")
            # rclpy may leave spare bytes after sequences. After a type of fixed size they mean another version of it.
            if len(raw) - self._end > 3 and not self._shape_fields:
                raise struct.error
        except (struct.error, KeyError, RecursionError):  # the last two: a definition that is incomplete or circular
            raise InputError(f"a message of {len(raw)} bytes is damaged, or not a {msgtype} as known here") from None
        self.shape: Reader = self._unpacker([(0, "2s"), *self._shape_fields])

    def names(self, path: str) -> list[str]:
        """The elements of a sequence of strings."""
        return [self.texts[f"{path}[{index}]"] for index in range(self.lengths[path])]

    def has(self, path: str) -> bool:
        """Whether there is a number, or an array of numbers, at `path`."""
        return path in self._numbers

    def number_paths(self) -> list[str]:
        """Of every number and array of numbers."""
        return list(self._numbers)

    def locate(self, path: str) -> tuple[int, str]:
        """The offset and the struct code of a number."""
        if path in self._numbers:
            return self._numbers[path]
        array, _, index = path.removesuffix("]").rpartition("[")
        if array not in self._numbers:
            raise InputError(f"{self.msgtype} has no number at {path}")
        if int(index) >= self.lengths[array]:
            raise InputError(f"there is no {path}: `{array}` holds {self.lengths[array]} values")
        offset, code = self._numbers[array]
        return offset + int(index) * struct.calcsize(code), code

    def reader(self, paths: Sequence[str]) -> Reader:
        """A function from a message to the numbers at `paths`, in that order."""
        fields = [self.locate(path) for path in paths]
        in_wire_order = sorted(set(fields))
        unpack = self._unpacker(in_wire_order)
        if fields == in_wire_order:
            return unpack
        reorder = itemgetter(*map(in_wire_order.index, fields))
        return lambda raw: reorder(unpack(raw))

    def stamp_reader(self) -> Reader | None:
        """A function from a message to the seconds and nanoseconds of its header or its bare `stamp`, if any."""
        for paths in (STAMP, BARE_STAMP):
            if all(map(self.has, paths)):
                return self.reader(paths)
        return None

    def _unpacker(self, fields: Sequence[tuple[int, str]]) -> Reader:
        parts, end = [self._order], 0
        for offset, code in fields:
            parts.append(f"{offset - end}x{code}")
            end = offset + struct.calcsize(code)
        return struct.Struct("".join(parts)).unpack_from

    def _walk(self, node: Any, path: str) -> None:
        kind, detail = node
        if kind == Nodetype.NAME:
            for name, child in self._definitions[detail][1]:
                self._walk(child, f"{path}.{name}" if path else name)
        elif kind != Nodetype.BASE:
            element, length = detail
            self.lengths[path] = length = self._take_length() if kind == Nodetype.SEQUENCE else length
            if element[0] == Nodetype.BASE and element[1][0] != "string":
                self._take_numbers(path, CODES[element[1][0]], length)
            else:
                for index in range(length):
                    self._walk(element, f"{path}[{index}]")
        elif detail[0] == "string":
            length = self._take_length()
            start = self._take(1, length)
            self._shape_fields[-1] = (start - 4, f"{4 + length}s")
            self.texts[path] = self._raw[start : start + length - 1].decode(errors="replace")
        else:
            self._take_numbers(path, CODES[detail[0]], 1)

    def _take_numbers(self, path: str, code: str, count: int) -> None:
        self._numbers[path] = (self._take(struct.calcsize(code), count) if count else self._end, code)

    def _take_length(self) -> int:
        offset = self._take(4, 1)
        self._shape_fields.append((offset, "I"))
        return int(struct.unpack_from(f"{self._order}I", self._raw, offset)[0])

    def _take(self, size: int, count: int) -> int:
        offset = self._end + (ENCAPSULATION - self._end) % size
        self._end = offset + size * count
        if self._end > len(self._raw):
            raise struct.error
        return offset


class Decoder:
    """Calls `plan` once for each shape of message, and hands back that result for every message of the shape."""

    MAX_SHAPES = 64

    def __init__(self, msgtype: str, plan: Callable[[Layout], Any]) -> None:
        self._msgtype, self._plan = msgtype, plan
        self._known: list[tuple[int, Reader, Numbers, Any]] = []  # a length, a layout's `shape`, its result, the plan

    def plan_for(self, raw: bytes) -> Any:
        for length, shape, expected, planned in self._known:
            if len(raw) == length and shape(raw) == expected:
                return planned
        layout = Layout(self._msgtype, raw)
        planned = self._plan(layout)
        self._known = [(len(raw), layout.shape, layout.shape(raw), planned), *self._known[: self.MAX_SHAPES - 1]]
        return planned


class Template:
    """One message whose strings and lengths are fixed, and whose numbers and stamps are filled in for each use."""

    def __init__(self, msgtype: str, fields: Mapping[str, Any]) -> None:
        """`fields` gives strings by path, and the length of each sequence or its strings; the rest is zero."""
        self.msgtype = msgtype
        message = _blank((Nodetype.NAME, msgtype), "", fields)
        self._buffer = bytearray(typestore().serialize_cdr(message, msgtype, little_endian=True))
        self._layout = Layout(msgtype, bytes(self._buffer))
        headers = [path.removesuffix("frame_id") for path in self._layout.texts if path.endswith("header.frame_id")]
        self.stamp_offsets = [self.offset(f"{header}stamp.sec") for header in headers]

    def offset(self, path: str) -> int:
        return self._layout.locate(path)[0]

    def doubles(self, path: str, count: int) -> Array:
        """A writable view of `count` float64 fields that follow one another, from `path` on."""
        return np.frombuffer(self._buffer, "<f8", count, self.offset(path))

    def stamped(self, stamp: int) -> bytes:
        """The message as it stands, with `stamp` (ns) in every header."""
        seconds, nanoseconds = divmod(stamp, SECOND)
        for offset in self.stamp_offsets:
            STAMP_BYTES.pack_into(self._buffer, offset, seconds, nanoseconds)
        return bytes(self._buffer)


def _blank(node: Any, path: str, fields: Mapping[str, Any]) -> Any:
    kind, detail = node
    if kind == Nodetype.BASE:
        return fields.get(path, "" if detail[0] == "string" else 0)
    if kind == Nodetype.NAME:
        children = typestore().fielddefs[detail][1]
        return typestore().types[detail](
            *(_blank(child, f"{path}.{name}".lstrip("."), fields) for name, child in children)
        )
    element, length = detail
    given = fields.get(path, length if kind == Nodetype.ARRAY else 0)
    if not isinstance(given, int):
        return list(given)
    if element[0] == Nodetype.BASE and element[1][0] != "string":
        return np.zeros(given, CODES[element[1][0]])
    return [_blank(element, f"{path}[{index}]", fields) for index in range(given)]
