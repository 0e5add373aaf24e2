<?xml version="1.0" encoding="UTF-8"?>
<!-- For Fast DDS 3. middleware.py gives the reason. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="outputs" is_default_profile="true">
    <times><nack_supression_duration><sec>0</sec><nanosec>50000000</nanosec></nack_supression_duration></times>
  </data_writer>
  <data_writer profile_name="service"><times/></data_writer>
</profiles>
