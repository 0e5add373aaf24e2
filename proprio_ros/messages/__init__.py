"""ROS messages as raw CDR bytes, and the bags that hold them. Nothing here needs ROS installed."""
