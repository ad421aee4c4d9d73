"""A recorded human grasp."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oath_sim.files import ArrayFile, write_arrays

FINGERTIPS = [4, 8, 12, 16, 20]
# Each of the 20 bones runs from BONE_STARTS[i] to point i + 1.
BONE_STARTS = [0 if point % 4 == 1 else point - 1 for point in range(1, 21)]


@dataclass(frozen=True, eq=False)
class Demonstration:
    """Metres in the table frame: z is up and the table top is z = 0."""

    hand_joints: np.ndarray  # (T, 21, 3): wrist, then four points a finger from the thumb; NaN where missing
    object_pose: np.ndarray  # (T, 7) of the mesh's frame
    object_name: str
    side: str = "right"
    fps: float = 30.0
    source: str = "demonstration"  # names it in messages

    def save(self, path: Path) -> None:
        write_arrays(
            path,
            {
                "hand_joints": self.hand_joints,
                "object_pos": self.object_pose[:, :3],
                "object_quat_wxyz": self.object_pose[:, 3:],
                "object_name": self.object_name,
                "side": self.side,
                "fps": self.fps,
            },
        )


def load_demonstration(path: Path) -> Demonstration:
    arrays = ArrayFile(path)
    pose = np.concatenate([arrays["object_pos"], arrays["object_quat_wxyz"]], axis=1).astype(float)
    return Demonstration(
        arrays["hand_joints"].astype(float),
        pose,
        str(arrays["object_name"]),
        str(arrays["side"]),
        float(arrays["fps"]),
        str(path),
    )
