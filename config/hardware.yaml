# Copy this, fill in the addresses, and pass it as hardware_config:=FILE. Commented lines show the defaults.
format_version: 1

arm:
  address:  # there is no default
  # lookahead: 0.03       # servoJ's, 0.03 to 0.2 s; longer is smoother and later
  # gain: 2000            # servoJ's, 100 to 2000; left out, it falls with the lookahead, to 300 at 0.1 s
  # watchdog: 0.1         # seconds without a target before the controller stops the arm
  # extra_mass: 0.0       # kg of adapter and cables, added to the hand in the payload
  # connect_timeout: 10   # seconds

hand:
  address:  # IP or IP:port; there is no default
  # serial_number:        # if given, any other hand is refused
  # on_stop: hold         # hold builds heat; release drops the object
  # max_temperature: 80   # degrees Celsius, of any joint

limits:  # what pre-flight accepts
  # arm_speed: 3.141592653589793  # rad/s
  # arm_acceleration: 40          # rad/s^2
  # workspace_min:                # [x, y, z] of a box for the hand's links, in metres of the base frame
  # workspace_max:                # left out, that side is open
  # min_robustness: 0             # 0 to 1

approach:  # the move to the trajectory's first row
  # speed: 0.8         # rad/s
  # acceleration: 1.5  # rad/s^2
  # clearance: 0.02    # metres
  # max_move: 3.2      # rad, of any arm joint

guards:  # what stops a trial
  # stale_after: 0.07   # seconds without a new state
  # arm_tracking: 0.05  # rad
  # hand_tracking: 0.5  # rad
  # grip: true          # false plays on with an empty hand, as mock hardware needs
  # force: true         # false plays on whatever the force at the tool
  # force_margin: 20    # newtons by which it may pass what the replay foresees
  # force_share: 0.5    # and the share of the foreseen force on top

feedback:  # measured poses of the object, and how far feedback or a policy may depart from the plan
  # request_age: 5    # seconds; an older pose in a request is refused
  # pose_age: 0.2     # seconds; an older pose from the tracker is not used
  # lost_after: 0.5   # seconds without a usable pose before the robot stops
  # late_after: 0.25  # seconds that the robot may wait for the controller, or for a policy
  # policy_wait: 20   # seconds for a policy's node, and for its first answer
  # max_jump: 0.04    # metres between two poses, beyond what the object could have moved
  # max_shift: 0.2    # metres by which any link of the hand may leave its plan
  # max_fingers: 1.3  # rad by which a finger's target may
  # arm_rate: 1.0     # rad/s at which a correction of the arm may change
  # hand_rate: 3.0    # the same, of the hand
  # clearance: 0.005  # metres that a corrected robot keeps

camera:  # `oath-calibrate --steps camera` fills this in
  # frame: camera  # the frame_id of the tracker's poses
  # pose:          # x y z qw qx qy qz of that frame in the base frame

ros2_control:  # for hardware:=ros2_control
  arm:
    # controller: forward_position_controller
    # joint_states: joint_states
    # prefix: ""      # UR's tf_prefix: before each joint's name, and the frame `base`
    # joints:         # the controller's names for our joints, in our order, if they differ
    # speed_scaling:  # a topic, in percent; left out, ur_robot_driver's if it is there
    # status:         # a controller that reports as ur_robot_driver's io_and_status_controller does
    # wrench:         # a topic with the force at the tool; left out, ur_robot_driver's if it is there
  hand:
    # controller:     # left out, the hand goes through its SDK
    # joint_states: joint_states
    # prefix: ""
    # joints:
