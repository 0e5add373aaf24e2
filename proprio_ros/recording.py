"""A bag as the pipeline takes it."""

from pathlib import Path
from typing import Any

from proprio_ros.inputs.topics import Topics
from proprio_ros.messages.bag import Bag
from proprio_ros.pipeline import Sampler
from proprio_ros.robot import Robot


def bag_topics(bag: Bag, namespace: str = "") -> Topics:
    return Topics(bag.types, namespace, lambda topic: next((raw for _, _, raw in bag.messages([topic])), b""))


def read_samples(robot: Robot[Any], settings: Any, path: Path) -> tuple[list[Any], Sampler]:
    """Every sample that a replay would hand to the estimator, and the sampler with its settings, inputs and health."""
    samples: list[Any] = []
    with Bag(path) as bag:
        sampler = Sampler(
            robot, settings, bag_topics(bag, settings.namespace), lambda _, sample: samples.append(sample)
        )
        sampler.run(bag.messages(sampler.receivers))
    return samples, sampler
