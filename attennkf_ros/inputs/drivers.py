"""The drivers that users have: how each is recognised, and the settings that it calls for."""

from typing import Any, NamedTuple

from attennkf_ros.inputs import names
from attennkf_ros.inputs.unitree import GO1_HIGH_STATE, GO1_LOW_STATE, GO2_LOW_STATE
from attennkf_ros.settings import QuadrupedSettings
from proprio_ros.config import with_defaults
from proprio_ros.inputs.topics import Topics
from proprio_ros.messages.types import IMU, JOINT_STATE, ODOMETRY, TF


class Driver(NamedTuple):
    topics: dict[str, str]  # with their types: all present means that this driver is running
    defaults: dict[str, Any]
    state_type: str = ""  # of the one message that holds every sensor, if the driver has one


def _unitree(topic: str, msgtype: str, **defaults: Any) -> Driver:
    return Driver({topic: msgtype}, {"state_topic": topic, **defaults}, msgtype)


DRIVERS = {  # in order of preference
    "standard": Driver({"imu/data": IMU, "joint_states": JOINT_STATE}, {}),
    "low_state": _unitree("low_state", GO1_LOW_STATE),
    "go2": _unitree("lowstate", GO2_LOW_STATE, robot="go2"),
    "high_state": _unitree("high_state", GO1_HIGH_STATE),
    # snt-arg/unitree_ros always sends its own `odom` and `odom → base_link`, so this estimate stands beside them.
    "unitree_ros": Driver(
        {"imu": IMU, "joint_states": JOINT_STATE, "odom": ODOMETRY},
        {"imu_topic": "imu", "odom_topic": "attennkf/odom", "odom_frame": "attennkf_odom", "publish_tf": False},
    ),
}


def resolve(settings: QuadrupedSettings, topics: Topics) -> QuadrupedSettings:
    """`settings` with the driver and its topics chosen from those that there are."""
    name = _detect(settings, topics) if settings.driver == "auto" else settings.driver
    driver = DRIVERS[name]
    settings = with_defaults(settings, driver.defaults)
    chosen: dict[str, Any] = {"driver": name}
    if driver.state_type:
        usual = driver.defaults["state_topic"]
        wanted = settings.state_topic or usual
        if wanted == usual and topics.is_complete and len(of_type := topics.of_type(driver.state_type)) == 1:
            wanted = of_type[0]
        chosen["state_topic"] = topics.choose(settings, "state_topic", driver.state_type, name=wanted)
        if not topics.is_complete and topics.matching(settings.joint_topic, JOINT_STATE):
            settings = with_defaults(settings, {"publish_joint_states": False})
        return settings.model_copy(update=chosen)

    if not topics.matching(settings.imu_topic, IMU) and topics.matching("imu", IMU):
        settings = with_defaults(settings, {"imu_topic": "imu"})
    chosen["imu_topic"] = topics.choose(settings, "imu_topic", IMU)
    chosen["joint_topic"] = topics.choose(settings, "joint_topic", JOINT_STATE, fits=names.has_leg_joints)
    chosen["more_joint_topics"] = [
        topics.choose(settings, "more_joint_topics", JOINT_STATE, name=topic) for topic in settings.more_joint_topics
    ]
    chosen["force_topic"] = topics.choose(
        settings, "force_topic", JOINT_STATE, fits=names.has_foot_forces, required=False
    )
    if not topics.matching(settings.tf_static_topic, TF) and len(own := topics.matching("tf_static", TF)) == 1:
        chosen["tf_static_topic"] = own[0]  # a namespaced robot may keep its transforms to itself
    return settings.model_copy(update=chosen)


def _detect(settings: QuadrupedSettings, topics: Topics) -> str:
    defaults = QuadrupedSettings.model_fields
    if settings.imu_topic != defaults["imu_topic"].default:
        return "standard"
    for name, driver in DRIVERS.items():
        wanted = {settings.state_topic: driver.state_type} if settings.state_topic else driver.topics
        if all(topics.matching(topic, msgtype) for topic, msgtype in wanted.items()):
            return name
    if topics.is_complete:  # a state message under another name
        for name, driver in DRIVERS.items():
            if topics.of_type(driver.state_type):
                return name
    return "standard"
