"""The live end of the pipeline: the only shared code that imports rclpy."""
