# A Go2: LowState from unitreerobotics/unitree_ros2, at 500 Hz. No compensator is shipped for it, so the filter
# runs alone until `model` names one from `attennkf train --bag`.
/**:
  ros__parameters:
    config_version: 1
    driver: go2
    robot: go2
    state_topic: lowstate
    # Unitree's Go2 URDF starts at `base`.
    # base_frame: base
