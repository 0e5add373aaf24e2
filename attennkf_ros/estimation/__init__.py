"""The quadruped estimator: arrays in, an estimate out. Nothing here knows ROS, torch or MuJoCo."""
