# What a policy gets with control:=external, 30 times in a second of the task. It answers on oath/joint_targets.
std_msgs/Header header  # the answer carries the same stamp
uint32 step             # counts from 0 in each trial; at 0 a policy forgets its past
string task             # in words, as in a data set
string[] joint_names    # the order of observation.state and of the answer
NamedArray[] features   # under the names of a data set without videos, each in `numbers`
