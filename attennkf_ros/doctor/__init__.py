"""A quadruped's own checks for `attennkf doctor`."""

from attennkf_ros.doctor.checks import examine

__all__ = ["examine"]
