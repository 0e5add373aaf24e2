"""Set-up of a process that replays. It imports nothing heavy, so that it can run before the imports that it speeds."""

import signal
import sys

from proprio_ros.cli import prepare_process


def start_worker() -> None:
    """For a process of `check`. Ctrl-C reaches it too, and should end it quietly."""
    signal.signal(signal.SIGINT, lambda *_: sys.exit(128 + signal.SIGINT))
    prepare_process()
