"""The estimator: arrays in, an estimate out. Nothing here knows ROS."""
