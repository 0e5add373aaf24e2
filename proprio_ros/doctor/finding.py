"""What a check reports."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from proprio_ros.problems import Level


class Finding(NamedTuple):
    """OK says what was measured; WARN costs accuracy or could not be checked; ERROR makes the estimate wrong."""

    subject: str  # a short name, such as "joints" or a topic
    level: Level
    message: str  # one line
    fix: Mapping[str, Any] = {}  # settings that remove the fault, if there are any
