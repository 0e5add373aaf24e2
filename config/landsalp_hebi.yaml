# For hebi_node, which turns HEBI modules' feedback into gpukf_node's default topics. It has not run on hardware.
hebi_node:
  ros__parameters:
    config_version: 1

    # Replace these with the names that HEBI Scope shows. If they are not found, the node lists those that are.
    family: "*"
    modules: [module_a, module_b, module_c]

    # The link of each module above, with 1 at the tail. The logs of LandSalp's authors have this order.
    module_links: [2, 1, 3]
    # The module's axis that points up. Check its sign with `gpukf doctor`.
    gyro_axis: ["y"]
    # -1 for a module whose positive command drives against its wheel_angle.
    wheel_signs: [1]

    rate: 200.0  # Hz
