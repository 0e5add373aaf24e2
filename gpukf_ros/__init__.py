"""Pose and joint angles of a chain of links, such as LandSalp, from its gyros and wheel commands."""
