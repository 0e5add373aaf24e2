# For policy/go2/robot_lab/policy.pt of fan-ziqi/rl_sar (Apache-2.0), exported to ONNX. Trained for a Go2.
version: 1
observation:
  gyro: 0.25
  gravity: 1
  command: 1
  joint_positions: 1
  joint_velocities: 0.05
  last_action: 1
pose: [0, 0.8, -1.5, 0, 0.8, -1.5, 0, 0.8, -1.5, 0, 0.8, -1.5]
action_scale: [0.125, 0.25, 0.25, 0.125, 0.25, 0.25, 0.125, 0.25, 0.25, 0.125, 0.25, 0.25]
kp: 20
kd: 0.5
top_rise: 0.08
