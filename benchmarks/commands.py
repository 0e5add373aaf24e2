"""Whole commands, from the start of Python to its end."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.inputs import Inputs
from benchmarks.table import Row
from testbed.processes import command, run

# A child's peak memory starts at its parent's size, so a small process stands between.
_METER = """import resource, subprocess, sys
subprocess.run(["setpriv", "--pdeathsig", "KILL", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""


class Cost(NamedTuple):
    seconds: float  # of CPU, in all its threads and workers
    megabytes: float


def cost(arguments: list[str], **options: Any) -> Cost:
    return Cost(*map(float, run([sys.executable, "-c", _METER, *arguments], 1800, **options).split()[-2:]))


def reading_cost(bag: Path) -> Cost:
    return cost([sys.executable, str(Path(__file__).parent / "peers/read_bag.py"), str(bag)])


def replay_cost(inputs: Inputs, name: str, bag: Path) -> Cost:
    model = ["--model", inputs.landsalp_model] if name == "gpukf" else []
    return cost(command(name, "replay", bag, "-o", inputs.scratch / name, *model))


def _on_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # this thread, and the processes that it starts


def replay(inputs: Inputs) -> Iterator[Row]:
    for name, bag in ("attennkf", inputs.go1), ("gpukf", inputs.landsalp):
        replay_cost(inputs, name, bag(10))  # fills the caches of Numba and Matplotlib
        long_bag = bag(600)
        # A shared computer's speed changes within seconds, so the two take turns on one core.
        with ThreadPoolExecutor(2, initializer=_on_one_core) as pool:
            reading = pool.submit(reading_cost, long_bag)
            ours = pool.submit(replay_cost, inputs, name, long_bag).result()
        yield Row(f"{name} replay of 10 min, beside a read", ours.seconds, "s", reading.result().seconds, 0.7, 0.4)
        yield Row("  memory", ours.megabytes, "MB")
