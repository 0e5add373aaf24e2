"""The estimator's state in words, for diagnostics and reports."""

import math

from attennkf_ros.estimation.algebra import Record
from attennkf_ros.estimation.contact import DEAD_TIME
from attennkf_ros.estimation.feet import FLIGHT_TIME, STREAM_TIMEOUT, UPRIGHT
from attennkf_ros.estimation.inertial import LOCKOUT_TIME, is_resting
from attennkf_ros.estimation.legs import LEGS
from attennkf_ros.estimation.signals import OUTPUTS
from proprio_ros.problems import Level, Notice

RECENT = 5.0  # s for which an event stays in the notices


def filter_notice(s: Record) -> Notice:
    motion = s.motion
    if not motion.started or motion.age < 2 * STREAM_TIMEOUT:
        return Notice("filter", Level.OK, "starting: finding the vertical from gravity")
    if motion.joint_age > STREAM_TIMEOUT:
        return Notice("filter", Level.ERROR, "no joint angles: attitude follows the IMU, but position is not tracked")
    if s.filter.rotation[8] < UPRIGHT:
        return Notice(
            "filter", Level.WARN, "the robot has fallen or is on its side: position is held until it is upright"
        )
    if motion.gap_age < RECENT:
        return Notice(
            "filter", Level.WARN, f"bridged {motion.gap:.2f} s without the IMU; any turn in that time was missed"
        )
    if motion.support_age > FLIGHT_TIME and is_resting(s):
        return Notice("filter", Level.OK, "at rest with no load on the feet: lying down or held")
    if motion.support_age > FLIGHT_TIME:
        return Notice(
            "filter", Level.WARN, "no foot is on the ground: picked up or getting up; position is not tracked"
        )
    if motion.trust_age > LOCKOUT_TIME:
        return Notice("filter", Level.WARN, "every foot on the ground is slipping")
    return Notice("filter", Level.OK, "at rest" if is_resting(s) else "tracking")


def contact_notice(s: Record) -> Notice:
    dead = [name for name, foot in zip(LEGS, s.feet, strict=True) if foot["sensor"]["idle_time"] > DEAD_TIME]
    if s.method.ignores_force:
        return Notice("contact", Level.OK, "learned contact, as the method asks")
    if math.isinf(s.motion.force_age):
        return Notice("contact", Level.OK, "no foot force, so contact is learned from the IMU and the joints")
    if s.motion.force_age > STREAM_TIMEOUT:
        return Notice("contact", Level.WARN, "foot force has gone silent; using learned contact")
    if dead:
        feet = ", ".join(dead)
        return Notice(
            "contact", Level.WARN, f"the force of {feet} does not follow the steps; using learned contact there"
        )
    return Notice("contact", Level.OK, "from foot force")


def compensator_notice(s: Record) -> Notice:
    if not s.compensation.active:
        return Notice("compensator", Level.OK, "idle, as the robot is not stepping")
    if s.compensation.prediction[OUTPUTS["familiarity"].start] < 0.5:
        return Notice(
            "compensator", Level.WARN, "faded out, as the motion is unlike its training; the filter runs alone"
        )
    return Notice("compensator", Level.OK, "active")
