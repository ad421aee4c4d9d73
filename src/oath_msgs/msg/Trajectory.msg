# The result of retargeting, with all that a trajectory file holds.
Reference reference
float64 dt          # seconds between rows
Leg grasp           # approach, grasp, lift and hold
Leg[<=1] put_back   # the way back, if one was planned
string method
int64 seed
string policy_hash
float64 robustness  # the share of perturbed worlds in which the grasp succeeds; NaN if not measured
string metrics      # JSON
