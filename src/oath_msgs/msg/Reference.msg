# What the robot and the object are meant to do, in the controller's base frame.
# The four sequences have one entry for each row.
string name
string cell  # the cell that this was made for, as JSON
ObjectModel object

trajectory_msgs/JointTrajectory joints
geometry_msgs/Pose[] object_poses
HandKeypoints[] human_hand
ContactSlots[] contacts

uint32 close_row      # the fingers start to close
uint32 touch_row      # they have reached the object
uint32 lift_row       # the object leaves the table
float64[3] placement  # x and y in the table's frame, yaw in degrees
bool mirrored         # the demonstration showed a left hand
Finding[] findings
