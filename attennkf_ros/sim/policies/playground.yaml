# For mujoco_playground/experimental/sim2sim/onnx/go1_policy.onnx of google-deepmind/mujoco_playground (Apache-2.0).
version: 1
observation:
  velocity: 1
  gyro: 1
  gravity: 1
  joint_positions: 1
  joint_velocities: 1
  last_action: 1
  command: 1
pose: [0.1, 0.9, -1.8, -0.1, 0.9, -1.8, 0.1, 0.9, -1.8, -0.1, 0.9, -1.8]
action_scale: 0.5
kp: 35
kd: 0.5
top_rise: 0.04
