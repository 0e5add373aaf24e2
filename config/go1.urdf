<?xml version="1.0"?>
<!-- A Unitree Go1 from boxes and spheres, for RViz. Lengths are in metres. -->
<robot name="go1">
  <material name="shell"><color rgba="0.62 0.64 0.67 1"/></material>
  <material name="rubber"><color rgba="0.12 0.12 0.12 1"/></material>

  <link name="base_link">
    <visual><geometry><box size="0.3762 0.0935 0.114"/></geometry><material name="shell"/></visual>
  </link>

  <joint name="FR_hip_joint" type="revolute">
    <parent link="base_link"/><child link="FR_hip"/><origin xyz="0.1881 -0.04675 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.047" upper="1.047" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FR_hip">
    <visual><origin xyz="0 -0.04 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.06"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="FR_thigh_joint" type="revolute">
    <parent link="FR_hip"/><child link="FR_thigh"/><origin xyz="0 -0.08 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.663" upper="2.966" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FR_thigh">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="FR_calf_joint" type="revolute">
    <parent link="FR_thigh"/><child link="FR_calf"/><origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.721" upper="-0.837" effort="35.55" velocity="20.06"/>
  </joint>
  <link name="FR_calf">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.016 0.016 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="FR_foot_fixed" type="fixed">
    <parent link="FR_calf"/><child link="FR_foot"/><origin xyz="0 0 -0.213"/>
  </joint>
  <link name="FR_foot">
    <visual><geometry><sphere radius="0.02"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.02"/></geometry></collision>
  </link>

  <joint name="FL_hip_joint" type="revolute">
    <parent link="base_link"/><child link="FL_hip"/><origin xyz="0.1881 0.04675 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.047" upper="1.047" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FL_hip">
    <visual><origin xyz="0 0.04 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.06"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="FL_thigh_joint" type="revolute">
    <parent link="FL_hip"/><child link="FL_thigh"/><origin xyz="0 0.08 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.663" upper="2.966" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FL_thigh">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="FL_calf_joint" type="revolute">
    <parent link="FL_thigh"/><child link="FL_calf"/><origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.721" upper="-0.837" effort="35.55" velocity="20.06"/>
  </joint>
  <link name="FL_calf">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.016 0.016 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="FL_foot_fixed" type="fixed">
    <parent link="FL_calf"/><child link="FL_foot"/><origin xyz="0 0 -0.213"/>
  </joint>
  <link name="FL_foot">
    <visual><geometry><sphere radius="0.02"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.02"/></geometry></collision>
  </link>

  <joint name="RR_hip_joint" type="revolute">
    <parent link="base_link"/><child link="RR_hip"/><origin xyz="-0.1881 -0.04675 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.047" upper="1.047" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RR_hip">
    <visual><origin xyz="0 -0.04 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.06"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="RR_thigh_joint" type="revolute">
    <parent link="RR_hip"/><child link="RR_thigh"/><origin xyz="0 -0.08 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.663" upper="2.966" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RR_thigh">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="RR_calf_joint" type="revolute">
    <parent link="RR_thigh"/><child link="RR_calf"/><origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.721" upper="-0.837" effort="35.55" velocity="20.06"/>
  </joint>
  <link name="RR_calf">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.016 0.016 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="RR_foot_fixed" type="fixed">
    <parent link="RR_calf"/><child link="RR_foot"/><origin xyz="0 0 -0.213"/>
  </joint>
  <link name="RR_foot">
    <visual><geometry><sphere radius="0.02"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.02"/></geometry></collision>
  </link>

  <joint name="RL_hip_joint" type="revolute">
    <parent link="base_link"/><child link="RL_hip"/><origin xyz="-0.1881 0.04675 0"/><axis xyz="1 0 0"/>
    <limit lower="-1.047" upper="1.047" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RL_hip">
    <visual><origin xyz="0 0.04 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.046" length="0.06"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="RL_thigh_joint" type="revolute">
    <parent link="RL_hip"/><child link="RL_thigh"/><origin xyz="0 0.08 0"/><axis xyz="0 1 0"/>
    <limit lower="-0.663" upper="2.966" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RL_thigh">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="RL_calf_joint" type="revolute">
    <parent link="RL_thigh"/><child link="RL_calf"/><origin xyz="0 0 -0.213"/><axis xyz="0 1 0"/>
    <limit lower="-2.721" upper="-0.837" effort="35.55" velocity="20.06"/>
  </joint>
  <link name="RL_calf">
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.016 0.016 0.213"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="RL_foot_fixed" type="fixed">
    <parent link="RL_calf"/><child link="RL_foot"/><origin xyz="0 0 -0.213"/>
  </joint>
  <link name="RL_foot">
    <visual><geometry><sphere radius="0.02"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
</robot>
