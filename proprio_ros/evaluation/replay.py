"""Runs a bag through the pipeline and writes the trajectory, the metrics and the report."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, get_args

import numpy as np
from tqdm import tqdm

from proprio_ros.estimation.estimate import Array, Estimate
from proprio_ros.evaluation import metrics, tracks
from proprio_ros.evaluation.comparison import compare
from proprio_ros.evaluation.health import Health
from proprio_ros.evaluation.overlays import add_overlay
from proprio_ros.evaluation.recorder import Recorder, variant
from proprio_ros.evaluation.report.page import render
from proprio_ros.evaluation.report.panels import COLUMNS
from proprio_ros.evaluation.run import Estimates, Run
from proprio_ros.evaluation.settings import TruthSettings
from proprio_ros.evaluation.table import Table
from proprio_ros.evaluation.truth_reader import TruthReader
from proprio_ros.files import atomic_folder
from proprio_ros.frames import prefix_for
from proprio_ros.messages.bag import Bag, BagWriter
from proprio_ros.messages.types import Message
from proprio_ros.outputs import Output, Router, Send, limit_rate
from proprio_ros.pipeline import Pipeline, join_receivers
from proprio_ros.problems import InputError, Level
from proprio_ros.recording import bag_topics
from proprio_ros.robot import Robot

REPORT, METRICS, MCAP = "report.html", "metrics.json", "estimate.mcap"
METRICS_VERSION = 1
BATCH = 2048  # messages between two updates of the progress bar and the output files


def replay(
    robot: Robot[Any],
    path: Path,
    output: Path,
    methods: Sequence[Any],
    truth: TruthSettings,
    inputs: Collection[Path] = (),
    *,
    overlays: Sequence[str] = (),
    mcap: bool = False,
    progress: bool = False,
) -> list[Run]:
    """Replay the bag once with each of the settings in `methods`. The first one's files have the plain names.

    `inputs` are further files that were read, such as the config, and that must not be replaced. `overlays` are
    topics or files with other tracks for the report.
    """
    labels = ["", *(settings.method for settings in methods[1:])]
    names = [REPORT, METRICS, *_file_names(labels)]
    superseded = _file_names(get_args(robot.settings_type.model_fields["method"].annotation))
    sources = (truth.truth, truth.joint_truth, methods[0].model, *overlays)
    files = [Path(name) for name in sources if Path(name).is_file()]
    with Bag(path) as bag, atomic_folder(output, names, [bag.path, *files, *inputs], superseded) as folder:
        runs = [
            _run(robot, bag, settings, truth, () if label else overlays, Recorder(folder, label), mcap, progress)
            for settings, label in zip(methods, labels, strict=True)
        ]
        if runs[0].comparison.metrics:
            (folder / METRICS).write_text(_metrics_json(runs))
        page = render(robot.title, bag.path.resolve().name, runs, robot.report.sections(runs))
        (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
    return runs


def _file_names(labels: Sequence[str]) -> list[str]:
    return [name for label in labels for name in (*Recorder.names(label), variant(MCAP, label))]


def _run(
    robot: Robot[Any],
    bag: Bag,
    settings: Any,
    scoring: TruthSettings,
    overlays: Sequence[str],
    recorder: Recorder,
    mcap: bool,
    progress: bool,
) -> Run:
    pending: list[Estimate] = []
    pipeline = Pipeline(robot, settings, bag_topics(bag, settings.namespace), lambda _, new: pending.append(new))
    truth = robot.report.truth_reader(bag, scoring, pipeline.settings)
    others = [_overlay_reader(bag, source, settings.namespace) for source in overlays]
    listeners = join_receivers(pair for reader in (truth, *others) for pair in reader.listeners.items())
    topics = {*pipeline.receivers, *listeners}
    health = Health(pipeline)

    def record() -> None:
        if pending:
            rows = np.frombuffer(b"".join([estimate.buffer for estimate in pending])).reshape(len(pending), -1)
            recorder.add(Estimates(rows, pending[0].extras))
            pending.clear()

    def batches(messages: Iterator[Message]) -> Iterator[list[Message]]:
        while batch := list(islice(messages, BATCH)):
            yield batch
            record()
            bar.update(len(batch))

    with ExitStack() as stack:
        total, hidden = sum(bag.counts[topic] for topic in topics), None if progress else True  # None: if no terminal
        bar = stack.enter_context(
            tqdm(None, settings.method, total, False, unit="msg", unit_scale=True, disable=hidden)
        )
        if mcap:
            stack.enter_context(_publishing(robot, pipeline, recorder.path(MCAP)))
        pipeline.run(chain.from_iterable(batches(bag.messages(topics))), listeners)
    record()

    if not (kept := recorder.finish()):
        errors = (f"{each.subject}: {each.message}" for each in pipeline.history.values() if each.level == Level.ERROR)
        cause = next(errors, "the bag is too short")
        raise InputError(f"the estimator did not start in {pipeline.steps} steps; {cause}")
    samples, part = kept.samples(), (kept.index, recorder.passes)
    true = truth.finish(part)
    comparison = compare(kept.motion, samples, true, scoring)
    streams = health.streams(kept.duration / max(len(kept.motion) - 1, 1))
    path = tracks.path_lengths(kept.motion.rows(round(kept.duration / metrics.STEP) + 2)[:, tracks.XYZ])[-1]
    notices = [*bag.notices, *health.notices(), *recorder.notices(), *comparison.notices]
    run = Run(settings.method, pipeline.settings, len(kept.motion), samples, path, streams, notices, comparison)
    run.model = _describe_model(robot.model_file(pipeline.settings, pipeline.estimator))
    run.intervals, run.episodes = _intervals(kept.motion), health.spans()
    for reader in others:
        add_overlay(run, reader.finish(part), true)
    return run


def _overlay_reader(bag: Bag, source: str, namespace: str) -> TruthReader:
    try:
        return TruthReader(bag, TruthSettings(truth=source), namespace=namespace)
    except InputError as error:
        raise InputError(f"--overlay is read as truth is, and {error}") from error


def _describe_model(file: Path | None) -> str:
    if not (file and file.is_file()):
        return ""
    return f"{file.name}, SHA-256 {hashlib.sha256(file.read_bytes()).hexdigest()[:12]}…"


def _intervals(motion: Table) -> Array:
    """For each column of a chart: its time, and the shortest and the longest time between two estimates in it."""
    (first, last), previous = motion.ends[:, 0], np.empty(0)
    edges, extremes = np.linspace(first, last, COLUMNS + 1), np.full((2, COLUMNS), np.nan)
    for block in motion.blocks():
        times = np.concatenate([previous, block[:, 0]])
        columns, steps, previous = np.searchsorted(edges[1:-1], times[1:]), np.diff(times), times[-1:]
        np.fmin.at(extremes[0], columns, steps)
        np.fmax.at(extremes[1], columns, steps)
    return np.column_stack([edges[1:], extremes.T])[np.isfinite(extremes[0])]


@contextmanager
def _publishing(robot: Robot[Any], pipeline: Pipeline, path: Path) -> Iterator[None]:
    """Within the block, what a node would publish goes to an MCAP file too."""
    settings, keep, folder = pipeline.settings, pipeline.on_estimate, path.with_suffix("")
    outputs = robot.outputs(settings, pipeline.inputs, prefix_for(settings.namespace, settings.frame_prefix))
    now = 0  # ns

    def writing(output: Output) -> Send:
        topic = str(PurePosixPath("/", settings.namespace.strip("/"), output.topic))
        return lambda raw: writer.write(topic, output.msgtype, now, raw)

    def keep_and_publish(stamp: int, estimate: Estimate) -> None:
        nonlocal now
        now = stamp
        keep(stamp, estimate)
        publish(stamp, estimate)

    publish = limit_rate(settings.output_rate, Router([(output, writing(output)) for output in outputs]).publish)
    pipeline.on_estimate = keep_and_publish
    with BagWriter(folder) as writer:
        yield
    next(folder.glob("*.mcap")).rename(path)


def _metrics_json(runs: Sequence[Run]) -> str:
    content = {"version": METRICS_VERSION, "method": runs[0].method, **runs[0].comparison.metrics}
    compared = {"methods": {run.method: run.comparison.metrics for run in runs}} if len(runs) > 1 else {}
    return json.dumps(content | compared, indent=2) + "\n"
