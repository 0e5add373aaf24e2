"""What every estimator builds on: its output type and compiled kernels. Nothing here knows ROS."""
