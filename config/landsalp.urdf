<?xml version="1.0"?>
<!-- Written by `gpukf urdf`. -->
<robot name="landsalp">
  <link name="link1">
    <visual>
      <origin xyz="0 0 0.102138" rpy="0 0 0" />
      <geometry>
        <box size="0.25024 0.0544 0.0226667" />
      </geometry>
      <material name="body">
        <color rgba="0.25 0.5 0.8 1" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.014 0.0091 0.041275" rpy="1.5708 0 -0.994838" />
      <geometry>
        <cylinder radius="0.041275" length="0.0206375" />
      </geometry>
      <material name="wheel">
        <color rgba="0.15 0.15 0.15 1" />
      </material>
    </visual>
  </link>
  <link name="link2">
    <visual>
      <origin xyz="0 0 0.102138" rpy="0 0 0" />
      <geometry>
        <box size="0.25024 0.0544 0.0226667" />
      </geometry>
      <material name="body">
        <color rgba="0.25 0.5 0.8 1" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.0128 -0.0107 0.041275" rpy="1.5708 0 -2.26893" />
      <geometry>
        <cylinder radius="0.041275" length="0.0206375" />
      </geometry>
      <material name="wheel">
        <color rgba="0.15 0.15 0.15 1" />
      </material>
    </visual>
  </link>
  <link name="link3">
    <visual>
      <origin xyz="0 0 0.102138" rpy="0 0 0" />
      <geometry>
        <box size="0.25024 0.0544 0.0226667" />
      </geometry>
      <material name="body">
        <color rgba="0.25 0.5 0.8 1" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.014 0.0091 0.041275" rpy="1.5708 0 -0.994838" />
      <geometry>
        <cylinder radius="0.041275" length="0.0206375" />
      </geometry>
      <material name="wheel">
        <color rgba="0.15 0.15 0.15 1" />
      </material>
    </visual>
  </link>
  <link name="base_link" />
  <joint name="link1_pose" type="floating">
    <parent link="base_link" />
    <child link="link1" />
    <origin xyz="0 0 0" rpy="0 0 0" />
  </joint>
  <joint name="link2_pose" type="floating">
    <parent link="base_link" />
    <child link="link2" />
    <origin xyz="0 0 0" rpy="0 0 0" />
  </joint>
  <joint name="link3_pose" type="floating">
    <parent link="base_link" />
    <child link="link3" />
    <origin xyz="0 0 0" rpy="0 0 0" />
  </joint>
</robot>
