# Whether the robot may move, and what its devices last reported.
string IDLE="idle"
string WAITING="waiting"  # for the operator to confirm
string MOVING="moving"
string STOPPED="stopped"  # latched until reset

std_msgs/Header header
string state
string cause   # when stopped, a short fixed name such as "protective_stop"
string detail  # why it stopped, or what the operator is asked to confirm

int32 robot_mode      # of the UR controller; 7 is running
uint32 runtime_state  # 2 is playing
uint32 safety_bits    # 1 is normal
float64 speed_scaling
uint32[20] hand_error_codes
float64 hand_temperature  # of the hottest joint, degrees Celsius
