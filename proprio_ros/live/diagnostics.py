"""Notices on /diagnostics (REP 107) and, when they change, in the log."""

from collections.abc import Mapping, Sequence

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from proprio_ros.cli import printable
from proprio_ros.live.figures import Figures
from proprio_ros.messages.types import SECOND
from proprio_ros.problems import Level, Notice


class Diagnostics:
    def __init__(self, node: Node, hardware: str) -> None:
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._name, self._hardware, self._log = node.get_fully_qualified_name().lstrip("/"), hardware, node.get_logger()
        self._logged: dict[str, tuple[Level, str]] = {}

    def publish(self, stamp: int, notices: Sequence[Notice], figures: Mapping[str, Figures]) -> None:
        """`figures` are by subject."""
        if self._publisher.get_subscription_count():
            self._publisher.publish(self._message(stamp, notices, figures))
        self._log_changes(notices)

    def _message(self, stamp: int, notices: Sequence[Notice], figures: Mapping[str, Figures]) -> DiagnosticArray:
        message = DiagnosticArray()
        message.header.stamp = Time(sec=stamp // SECOND, nanosec=stamp % SECOND)
        message.status = [
            DiagnosticStatus(
                level=bytes([level]),
                name=f"{self._name}: {subject}",
                message=text,
                hardware_id=self._hardware,
                values=[KeyValue(key=key, value=f"{value:.9g}") for key, value in figures.get(subject, {}).items()],
            )
            for subject, level, text in notices
        ]
        return message

    def _log_changes(self, notices: Sequence[Notice]) -> None:
        # Counts and ages change every second; the words around them say whether it is news.
        current = {n.subject: (n.level, "".join(filter(str.isalpha, n.message))) for n in notices}
        for subject, level, text in notices:
            before = self._logged.get(subject)
            if level is Level.STALE:
                continue  # the silent topic has a line of its own
            if before is None or before[0] != level or (level and before != current[subject]):
                line = printable(f"{subject}: {text}")
                # rclpy ties a severity to each line that logs, so each level needs a line of its own.
                if level is Level.ERROR:
                    self._log.error(line)
                elif level is Level.WARN:
                    self._log.warning(line)
                else:
                    self._log.info(line)
        for subject, (level, _) in self._logged.items():
            if level and subject not in current:
                self._log.info(printable(f"{subject}: cleared"))
        self._logged = current
