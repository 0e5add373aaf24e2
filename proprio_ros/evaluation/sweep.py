"""Moves tuned numbers one at a time, and scores each value on every bag of a suite."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Any, NamedTuple

from tqdm import tqdm

from proprio_ros.config import suggestion
from proprio_ros.estimation.parameters import Tuned
from proprio_ros.evaluation.markdown import as_text, markdown_table
from proprio_ros.evaluation.measures import MEASURES, headline
from proprio_ros.evaluation.metrics import Metrics
from proprio_ros.evaluation.scoring import run_estimator, score_estimates
from proprio_ros.evaluation.suite import Case
from proprio_ros.messages.bag import Bag
from proprio_ros.problems import InputError
from proprio_ros.recording import read_samples
from proprio_ros.robot import Robot


class Trial(NamedTuple):
    """One number at another value. Cases may set a number differently, so a share moves each from its own."""

    name: str
    amount: float
    is_share: bool = False

    def value(self, numbers: Mapping[str, Tuned]) -> float:
        return (numbers[self.name].default or 0.0) * (1 + self.amount) if self.is_share else self.amount

    @property
    def label(self) -> str:
        return f"{self.amount:+.0%}" if self.is_share else f"{self.amount:g}"


def tuned_numbers(robot: Robot[Any], settings: Any) -> dict[str, Tuned]:
    return import_module(f"{robot.name}_ros.estimation.parameters").EstimatorParameters.declared(settings)


def list_numbers(numbers: Mapping[str, Tuned]) -> str:
    rows = [[f"`{name}`", f"{each.default:g}", each.unit, each.reason] for name, each in numbers.items()]
    return markdown_table(["Number", "Value", "Unit", "Reason"], rows)


def plan_trials(requests: Sequence[str], names: Sequence[str], share: float) -> list[Trial]:
    """A request is NAME=VALUE,VALUE or a name alone, which is moved by `share` each way. A name may hold `*`."""
    trials = []
    for request in requests or ["*"]:
        pattern, has_values, text = request.replace(":=", "=").partition("=")
        if not (matches := [name for name in names if fnmatchcase(name, pattern)]):
            raise InputError(f"there is no tuned number '{pattern}'{suggestion(pattern, names)}; --list shows them all")
        try:
            amounts = [float(value) for value in text.split(",")] if has_values else [-share, share]
        except ValueError:
            amounts = [math.nan]
        if any(map(math.isnan, amounts)):
            raise InputError(f"the values of {pattern} must be numbers with commas between them, not '{text}'")
        trials += [Trial(name, amount, not has_values) for name in matches for amount in amounts]
    return list(dict.fromkeys(trials))


def _scores(robot: Robot[Any], case: Case, trials: Sequence[Trial]) -> Iterator[Metrics]:
    """With nothing moved, then for each trial. The bag is decoded once."""
    samples, sampler = read_samples(robot, case.settings, case.bag)
    settings = sampler.settings
    with Bag(case.bag) as bag:
        reader = robot.report.truth_reader(bag, case.truth, settings)
        for topic, received, raw in bag.messages(reader.listeners):
            reader.listeners[topic](received, raw)
    truth = reader.finish()
    numbers = tuned_numbers(robot, settings)

    def score(parameters: dict[str, float]) -> Metrics:
        estimator = robot.estimator(settings, sampler.inputs, parameters)
        return score_estimates(run_estimator(estimator, samples), truth, case.truth)

    yield score({})
    for trial in trials:
        try:
            yield score({trial.name: trial.value(numbers)})
        except (InputError, ArithmeticError):  # a value that breaks the estimator is a result too
            yield {}


def _column(robot: Robot[Any], case: Case, trials: Sequence[Trial], metric: str | None) -> tuple[str, list[float]]:
    """The metric, and its values: none for a case that does not give it."""
    scores = _scores(robot, case, trials)
    unmoved = next(scores)
    metric = metric or next(iter(headline(unmoved)), "rpe_1m")
    if unmoved.get(metric) is None:
        return metric, []
    results = [unmoved, *tqdm(scores, case.name, len(trials), leave=False, unit="trial", disable=None)]
    return metric, [math.inf if (value := each.get(metric)) is None else value for each in results]


def sweep(robot: Robot[Any], cases: Sequence[Case], trials: Sequence[Trial], metric: str | None = None) -> str:
    """A Markdown table with a row for each trial. `metric` is by default the first that a replay prints."""
    if metric and metric not in MEASURES:
        raise InputError(f"unknown metric '{metric}'{suggestion(metric, MEASURES)}")
    columns, left_out = {}, []
    for case in cases:
        try:
            chosen, column = _column(robot, case, trials, metric)
        except InputError as error:
            raise InputError(f"in the case {case.name}: {error}") from error
        if column:
            metric, columns[case.name] = chosen, column
        else:
            left_out.append(case.name)
    if not columns:
        raise InputError(f"no case has {chosen}: each is too short, or lacks that truth")
    labels = [("nothing moved", ""), *((f"`{trial.name}`", trial.label) for trial in trials)]
    rows = []
    for label, values in zip(labels, zip(*columns.values(), strict=True), strict=True):
        sizes = [abs(value) for value in values]
        figures = (*values, sum(sizes) / len(sizes), max(sizes))
        rows.append([*label, *(f"{value:.4g}" if math.isfinite(value) else "failed" for value in figures)])
    table = markdown_table([f"`{metric}`", "Value", *map(as_text, columns), "Mean", "Worst"], rows)
    note = f"\n\nLeft out, as too short or without that truth: {', '.join(map(as_text, left_out))}"
    return table + note * bool(left_out)
