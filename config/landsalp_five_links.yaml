# An example of another chain: five shorter links with smaller wheels. No such robot has been built.
# This file is all that the commands need; give it to each of them with --config.
# The gyros are link1/imu to link5/imu, and the wheels wheel1 to wheel5.
/**:
  ros__parameters:
    config_version: 1
    links: 5

    # One value for each link from the tail on, or one for all. Metres and degrees.
    link_length: [0.22]
    wheel_x: [0.012]
    wheel_y: [0.009, -0.009, 0.009, -0.009, 0.009]
    wheel_angle: [-57.0, -130.0, -57.0, -130.0, -57.0]
    wheel_radius: [0.035]

    # Rough values do: only their ratios matter, and `gpukf train` fits them.
    drag_along: [60.0]   # N s/m
    drag_across: [45.0]  # N s/m
    drag_spin: [0.5]     # N m s
    joint_drag: [0.012]  # N m s, for each of the four joints
