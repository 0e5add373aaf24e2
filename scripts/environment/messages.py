"""Generate a ROS 2 message package with the real generators, and install it into a virtual environment."""

import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SITE_PACKAGES = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"

_MANIFEST = """<package format="3">
  <name>{name}</name> <version>0.0.0</version> <description>Generated messages</description>
  <maintainer email="nobody@example.com">nobody</maintainer> <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
_PROJECT = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {uses})
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {uses})
ament_package()
"""


def generate(name: str, definitions: dict[str, str], venv: Path, run: Callable[..., None]) -> None:
    """Build package `name` from the texts of its .msg files, by file name. `run` runs a command in `venv`."""
    uses = set(re.findall(r"^(\w+)/", "\n".join(definitions.values()), re.MULTILINE)) - {name}
    files = " ".join(f"msg/{file}" for file in definitions)
    python = venv / "bin/python"
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder)
        (source / "msg").mkdir()
        for file, text in definitions.items():
            (source / "msg" / file).write_text(text)
        (source / "package.xml").write_text(_MANIFEST.format(name=name))
        (source / "CMakeLists.txt").write_text(_PROJECT.format(name=name, files=files, uses=" ".join(uses)))
        variables = {
            "BUILD_TESTING": "OFF",
            "CMAKE_INSTALL_PREFIX": venv,
            "CMAKE_PREFIX_PATH": venv,
            "PYTHON_EXECUTABLE": python,
            "PYTHON_INSTALL_DIR": SITE_PACKAGES,
            "Python3_EXECUTABLE": python,
        }
        options = [f"-D{variable}={value}" for variable, value in variables.items()]
        run("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *options)
        run("cmake", "--build", source / "build", "--target", "install")


def repair_wheels(venv: Path) -> None:
    """Make the generators of the ROS 2 wheels usable away from the computer that built them."""
    for export in venv.glob("share/*/cmake/*generator_pyExport.cmake"):
        export.write_text(re.sub(r'"/opt/python/[^"]*"', '""', export.read_text()))
    # Jazzy's generators ask for a package that has no wheel, only to switch shared libraries on.
    missing = venv / "share/ament_cmake_ros/cmake/ament_cmake_rosConfig.cmake"
    missing.parent.mkdir(parents=True, exist_ok=True)
    missing.write_text("set(BUILD_SHARED_LIBS ON)\n")
