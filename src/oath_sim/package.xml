<?xml version="1.0"?>
<package format="3">
  <name>oath_sim</name>
  <version>0.1.0</version>
  <description>Physics-based retargeting of human grasps to a UR5e with a Wuji Hand 2. Needs no ROS.</description>
  <maintainer email="maintainers@users.noreply.oath.example">The oath maintainers</maintainer>
  <license>MIT</license>

  <!-- MuJoCo, torch and the rest come from pip, in versions that rosdep lacks: see pyproject.toml. -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
