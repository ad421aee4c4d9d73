<?xml version="1.0"?>
<package format="3">
  <name>oath_msgs</name>
  <version>0.1.0</version>
  <description>Messages, services and actions for retargeting a grasp and playing it.</description>
  <maintainer email="maintainers@users.noreply.oath.example">The oath maintainers</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <depend>trajectory_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
