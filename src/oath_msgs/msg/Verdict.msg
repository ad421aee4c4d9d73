# What an open-loop replay in the verification world showed.
bool success
string cause          # empty on success, else a short fixed name such as "slipped"
string reason         # the same in words
float64 object_error  # metres from the reference position, the mean over the rows
float64 final_error   # metres from the goal
