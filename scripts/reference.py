"""Print the page of parameters and topics from the declarations: scripts/run python scripts/reference.py"""

import json
from collections.abc import Collection, Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from attennkf_ros.robot import ROBOT as QUADRUPED
from gpukf_ros.robot import ROBOT as CHAIN
from proprio_ros.inputs.aligner import Aligner
from proprio_ros.outputs import SLOW_RATE, TF_TOPIC
from proprio_ros.robot import Robot
from proprio_ros.settings import CHANGEABLE, CommonSettings, Settings

INTRODUCTION = """\
# Parameters and topics

<!-- Generated: scripts/run python scripts/reference.py > docs/parameters.md -->

Each setting is a ROS parameter, a key of a config file and a `-p NAME:=VALUE` of the commands. Parameters
and `-p` win over the file, which a node takes as its `config` parameter and a command as `--config`. A file is a ROS
parameter file, under `/**` or the node's name, or a plain mapping. It may state `config_version: 1`, today's format.
Those marked † can be changed while the node runs, as in `ros2 param set /attennkf_node output_rate 50`, and the pose
stays. The rest are read-only.

Topic names without a leading slash are relative to the node's namespace. Sensors are subscribed as best effort, which
hears every publisher. Outputs are reliable, and carry the stamp of the measurement.

| Both nodes | Type | |
|---|---|---|
| `/diagnostics` | diagnostic_msgs/DiagnosticArray | Published at 1 Hz, with numbers to plot. |
| `set_pose` | geometry_msgs/PoseWithCovarianceStamped | Subscribed. Moves the estimate, in `odom_frame`. |
| `reset` | std_srvs/Empty | A service. Starts again at the origin, and replies when it has. |
"""
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def allowed(field: FieldInfo) -> str:
    kind = get_args(field.annotation)[0] if get_origin(field.annotation) is list else field.annotation
    if get_origin(kind) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    limits = ((sign, getattr(limit, name, None)) for limit in field.metadata for name, sign in BOUNDS.items())
    return ", ".join(f"{sign} {value:g}" for sign, value in limits if value is not None)


def groups(kind: type[Settings], changeable: Collection[str], without: type[Settings] = Settings) -> Iterator[str]:
    for group in kind.__mro__:
        if not issubclass(group, Settings) or issubclass(without, group):
            continue
        if names := [name for name in vars(group).get("__annotations__", {}) if name in group.model_fields]:
            yield f"\n### {group.__doc__}\n\n| Setting | Default | Allowed | Meaning |\n|---|---|---|---|"
        for name in names:
            field: Any = group.model_fields[name]
            default = f"`{json.dumps(field.default, ensure_ascii=False)}` {field.json_schema_extra['unit']}".strip()
            yield f"| `{name}`{' †' * (name in changeable)} | {default} | {allowed(field)} | {field.description} |"


def topics(robot: Robot[Any], **settings: Any) -> Iterator[str]:
    chosen = robot.settings_type(**settings)
    inputs = robot.inputs(chosen, Aligner(0, lambda _: None, lambda: None))
    yield "\n| Topic | Type | |\n|---|---|---|"
    for feed in inputs.feeds:
        use = "Subscribed." if feed.required else "Subscribed, optional."
        use += "".join(f" Or {kind.replace('/msg', '')}." for kind in feed.other_types)
        yield f"| `{feed.topic}` | {feed.msgtype.replace('/msg', '')} | {use} |"
    for output in robot.outputs(chosen, inputs, ""):
        frames = "".join(f" `{parent} → {child}`" for parent, child in output.edges)
        if output.topic == TF_TOPIC and not frames:
            frames = " `map → odom`, once pose fixes come"
        how = "Published while it has a subscriber" if output.on_demand else "Published"
        how += f", at up to {SLOW_RATE:g} Hz" * output.is_slow
        yield f"| `{output.topic}` | {output.msgtype.replace('/msg', '')} | {how}.{frames} |"


def page() -> Iterator[str]:
    yield INTRODUCTION
    yield "## Settings of both nodes"
    yield from groups(CommonSettings, CHANGEABLE)
    for robot, settings in ((QUADRUPED, {"driver": "standard"}), (CHAIN, {})):
        yield f"\n## `{robot.node_name}`"
        yield from topics(robot, **settings)
        yield from groups(robot.settings_type, robot.tunable, without=CommonSettings)


if __name__ == "__main__":
    print("\n".join(page()))
