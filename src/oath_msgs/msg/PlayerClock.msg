# Where the player stands in a trial, and how evenly it ticked.
std_msgs/Header header
string phase              # "approach", "grasp", "hold", "put_back" or "settle"
float64 time              # seconds of the plan played so far
float64 trajectory_time   # seconds after the trajectory's row 0, at full speed; negative in the approach
float32[] tick_intervals  # seconds between ticks, for every tick since the last message
