# A Go1 on snt-arg/unitree_ros: `imu` and `joint_states` at 50 Hz, and no foot force, so contact is learned.
# That driver always publishes `odom` and odom → base_link itself. So this estimate goes to `attennkf/odom`, in the
# frame `attennkf_odom`, with no transform.
/**:
  ros__parameters:
    config_version: 1
    driver: unitree_ros

    # To replace the driver's odometry, remap its `odom` and `/tf` elsewhere and set:
    # odom_topic: odom
    # odom_frame: odom
    # publish_tf: true
