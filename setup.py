import re
from pathlib import Path
from runpy import run_path

from setuptools import find_namespace_packages, setup
from setuptools.command.develop import develop

NAME = "proprio_ros"
VERSION = run_path(f"{NAME}/__init__.py")["__version__"]
# Simulating both robots, and training and comparing LandSalp's models, without torch.
DEMO = ["matplotlib>=3.8.4", "mujoco>=3.2", "scikit-learn>=1.4.2"]


def files(folder: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).glob("*.*"))


class Develop(develop):
    """For `colcon build --symlink-install`, which passes setup.cfg's `executable` by."""

    def write_script(self, name: str, text: str, *rest: object) -> None:
        super().write_script(name, re.sub(r"\A#!.*", "#!/usr/bin/env python3", text), *rest)


setup(
    name=NAME,
    version=VERSION,
    description="Proprioceptive state estimators: AttenNKF for quadrupeds and an Enhanced-GP-UKF for LandSalp",
    maintainer="Proprioros maintainers",
    maintainer_email="maintainers@users.noreply.proprioros.example",
    license="Apache-2.0",
    python_requires=">=3.10",
    # Folders of models, templates and message definitions count as packages, so that all their files ship.
    packages=find_namespace_packages(include=["proprio_ros*", "attennkf_ros*", "gpukf_ros*"]),
    package_data={"": ["*.*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", files("config")),
        (f"share/{NAME}/launch", files("launch")),
    ],
    zip_safe=False,
    cmdclass={"develop": Develop},
    install_requires=[
        "backports.zstd; python_version < '3.14'",
        "coverage>=7.6.1",  # Numba fails to import beside an older one, and ROS brings Ubuntu's
        "jinja2>=3",
        "lz4",
        "numba>=0.62",
        "numpy>=1.23",
        "onnxruntime>=1.17",
        "pillow>=9",
        "platformdirs>=2.5",
        "pydantic>=2.8",
        "rosbags>=0.11.9",
        "ruamel.yaml>=0.17",
        "scipy>=1.13",  # from here on its wheels suit NumPy 1 and 2, whichever pip ends up with
        "tqdm>=4.60",
        "urdfdom-py>=1.2",
    ],
    extras_require={
        "demo": DEMO,
        "train": [*DEMO, "onnx>=1.16", "torch>=2.9"],
        "hebi": ["hebi-py>=2.7"],
        # colcon runs pytest only where this extra names it.
        "test": [
            "evo",
            "filterpy",
            "gtsam>=4.3; python_version >= '3.11'",
            "hypothesis",
            "psutil",
            "pytest",
            "pytest-xdist",
            "scikit-learn>=1.3",
            "threadpoolctl",
        ],
    },
    entry_points={
        "console_scripts": [
            "attennkf = attennkf_ros.cli:main",
            "attennkf_node = attennkf_ros.node:main",
            "bag_player = proprio_ros.live.player:main",
            "gpukf = gpukf_ros.cli:main",
            "gpukf_node = gpukf_ros.node:main",
            "hebi_node = gpukf_ros.hebi_node:main",
        ]
    },
)
