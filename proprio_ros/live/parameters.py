"""Settings as ROS parameters."""

from array import array
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from proprio_ros.config import load_settings
from proprio_ros.settings import Settings


def read_settings(node: Node, kind: type[Settings]) -> Any:
    """The settings from the file that the `config` parameter names, and from the node's other parameters.

    The node must have declared its overrides automatically, so that a misspelt one is seen. They are declared again
    here, read-only and with their descriptions.
    """
    given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    config = str(given.get("config") or "")
    overrides = {name: list(v) if isinstance(v, array) else v for name, v in given.items() if name != "config"}
    path = Path(config).expanduser() if config else None
    settings = load_settings(kind, node.get_fully_qualified_name(), path, overrides)

    values = {"config": config, **settings.model_dump(mode="json")}
    descriptions = {"config": "A parameter file, read as `replay --config` reads it."}
    descriptions |= {name: field.description or "" for name, field in kind.model_fields.items()}
    for name in given.keys() & values.keys():
        node.undeclare_parameter(name)
    declarations = [
        (name, value, ParameterDescriptor(description=descriptions[name], read_only=True))
        for name, value in values.items()
    ]
    node.declare_parameters("", declarations, ignore_override=True)
    node.add_on_set_parameters_callback(
        lambda _: SetParametersResult(successful=False, reason="parameters are read once, at the start")
    )
    return settings
