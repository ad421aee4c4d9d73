"""The names of topics, services and actions; `docs/ros.md` describes them."""

FRAME = "base"

PERFORM = "oath/perform"
NUDGE = "oath/nudge"
BUILD_TASK = "oath/build_task"
RETARGET_TASK = "oath/retarget_task"
PLAY_TASK = "oath/play_task"
CONFIRM = "oath/confirm"
STOP = "oath/stop"
RESET = "oath/reset"
CALIBRATE = "oath/calibrate"
START_TASK_RECORDING = "oath/start_task_recording"
FINISH_RECORDING = "oath/finish_recording"

TASK_REFERENCE = "oath/task_reference"
TASK_TRAJECTORY = "oath/task_trajectory"
TASK_OUTCOME = "oath/task_outcome"
CALIBRATION = "oath/calibration"
HARDWARE_CONFIG = "oath/hardware_config"
JOINT_STATES = "joint_states"
JOINT_COMMANDS = "oath/joint_commands"
OBJECT_POSE = "oath/object_pose"
OBJECT_POSES = "oath/object_poses"
CLOCK = "oath/clock"
SAFETY = "oath/safety"
DIAGNOSTICS = "/diagnostics"
TRACKED_POSE = "oath/tracked_pose"
CORRECTION = "oath/correction"
OBSERVATION = "oath/observation"
JOINT_TARGETS = "oath/joint_targets"
# Beside ros2_control, which has the plain names.
OWN_JOINT_STATES = "oath/joint_states"
OWN_DESCRIPTION = "oath/robot_description"
CALIBRATION_STEP = "oath/calibration_step"

PREVIEW_SCENE = "oath/preview/scene"
PREVIEW_MOTION = "oath/preview/motion"
PREVIEW_DESCRIPTION = "oath/preview/robot_description"
PREVIEW_JOINTS = "oath/preview/joint_states"


def tracked_pose(number: int) -> str:
    """The topic of a task's object of that number."""
    return f"{TRACKED_POSE}_{number}" if number else TRACKED_POSE
