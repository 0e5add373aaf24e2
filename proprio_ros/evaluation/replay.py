"""Runs a bag through the pipeline and writes the trajectory, the metrics and the report."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from tqdm import tqdm

from proprio_ros.estimation.estimate import Estimate
from proprio_ros.evaluation import metrics, tracks
from proprio_ros.evaluation.comparison import compare
from proprio_ros.evaluation.health import Health
from proprio_ros.evaluation.recorder import Recorder, variant
from proprio_ros.evaluation.report.page import render
from proprio_ros.evaluation.run import Estimates, Run
from proprio_ros.evaluation.settings import TruthSettings
from proprio_ros.evaluation.truth_reader import TruthReader
from proprio_ros.files import atomic_folder
from proprio_ros.messages.bag import Bag, BagWriter
from proprio_ros.messages.types import Message
from proprio_ros.outputs import frame_prefix, limit_rate
from proprio_ros.pipeline import Pipeline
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
    mcap: bool = False,
    progress: bool = False,
) -> list[Run]:
    """Replay the bag once with each of the settings in `methods`. The first one's files have the plain names.

    `inputs` are further files that were read, such as the config, and that must not be replaced.
    """
    labels = ["", *(settings.method for settings in methods[1:])]
    names = [REPORT, METRICS, *(name for label in labels for name in (*Recorder.names(label), variant(MCAP, label)))]
    files = [Path(name) for name in (truth.truth, truth.joint_truth, methods[0].model) if Path(name).is_file()]
    with Bag(path) as bag, atomic_folder(output, names, [bag.path, *files, *inputs]) as folder:
        runs = [
            _run(robot, bag, settings, truth, Recorder(folder, label), mcap, progress)
            for settings, label in zip(methods, labels, strict=True)
        ]
        if runs[0].comparison.metrics:
            (folder / METRICS).write_text(_metrics_json(runs))
        page = render(robot.title, bag.path.resolve().name, runs, robot.report.sections(runs))
        (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
    return runs


def _run(
    robot: Robot[Any], bag: Bag, settings: Any, scoring: TruthSettings, recorder: Recorder, mcap: bool, progress: bool
) -> Run:
    pending: list[Estimate] = []
    pipeline = Pipeline(robot, settings, bag_topics(bag, settings.namespace), lambda _, new: pending.append(new))
    truth = TruthReader(bag, scoring, robot.report.scored_joints(pipeline.settings), settings.namespace)
    topics = {*pipeline.receivers, *truth.listeners}

    health = Health(pipeline)

    def record() -> None:
        if pending:
            health.watch(pending[0].time, pending[-1].time)
            rows = np.concatenate([estimate.data for estimate in pending]).reshape(len(pending), -1)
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
        pipeline.run(chain.from_iterable(batches(bag.messages(topics))), truth.listeners)
    record()

    if not (kept := recorder.finish()):
        errors = (f"{each.subject}: {each.message}" for each in pipeline.history.values() if each.level == Level.ERROR)
        cause = next(errors, "the bag is too short")
        raise InputError(f"the estimator did not start in {pipeline.steps} steps; {cause}")
    samples = kept.samples()
    comparison = compare(kept.motion, samples, truth.finish((kept.index, recorder.passes)), scoring)
    streams = health.streams(kept.duration / max(len(kept.motion) - 1, 1))
    path = tracks.path_lengths(kept.motion.rows(round(kept.duration / metrics.STEP) + 2)[:, tracks.XYZ])[-1]
    notices = [*bag.notices, *health.notices(), *recorder.notices(), *comparison.notices]
    return Run(settings.method, pipeline.settings, len(kept.motion), samples, path, streams, notices, comparison)


@contextmanager
def _publishing(robot: Robot[Any], pipeline: Pipeline, path: Path) -> Iterator[None]:
    """Within the block, what a node would publish goes to an MCAP file too."""
    settings, keep, folder = pipeline.settings, pipeline.on_estimate, path.with_suffix("")
    outputs = robot.outputs(settings, pipeline.inputs, frame_prefix(settings, settings.namespace))
    topics = [str(PurePosixPath("/", settings.namespace.strip("/"), output.topic)) for output in outputs]

    def write(stamp: int, estimate: Estimate) -> None:
        for topic, output in zip(topics, outputs, strict=True):
            if raw := output.encode(stamp, estimate):
                writer.write(topic, output.msgtype, stamp, raw)

    def keep_and_publish(stamp: int, estimate: Estimate) -> None:
        keep(stamp, estimate)
        publish(stamp, estimate)

    publish, pipeline.on_estimate = limit_rate(settings.output_rate, write), keep_and_publish
    with BagWriter(folder) as writer:
        yield
    next(folder.glob("*.mcap")).rename(path)


def _metrics_json(runs: Sequence[Run]) -> str:
    content = {"version": METRICS_VERSION, "method": runs[0].method, **runs[0].comparison.metrics}
    compared = {"methods": {run.method: run.comparison.metrics for run in runs}} if len(runs) > 1 else {}
    return json.dumps(content | compared, indent=2) + "\n"
