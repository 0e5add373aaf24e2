"""The one setting of the middleware that the nodes choose for themselves.

For each reliable message Fast DDS starts a timer, after which a subscriber may ask for it again. Its default of zero
wakes another thread on every publish, which is a tenth of a node's CPU. At 50 ms, one timer serves many messages.
That is half of what a publisher keeps at 1 kHz, so a message that was lost is still there to be sent again.
"""

import os
from pathlib import Path

PROFILES = Path(__file__).with_name("profiles")
VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}  # by Fast DDS's version
DEFAULT_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # read from the working folder


def choose_profile() -> None:
    """Call before ROS starts. Users who have a profile of their own keep it, alone."""
    if not any(map(os.environ.get, VARIABLES.values())) and not any(Path(name).exists() for name in DEFAULT_FILES):
        version = 2 if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else 3
        os.environ[VARIABLES[version]] = str(PROFILES / f"fastdds{version}.xml")
