"""One trajectory as the frames of an episode: what the robot measures and sees, and what it is told next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from oath_sim.datasets.episodes import read_episode, recovery_targets
from oath_sim.datasets.features import IMAGES, Features, known_forces, signed
from oath_sim.datasets.lerobot import Column, Video
from oath_sim.datasets.task_text import task_text
from oath_sim.errors import InputError
from oath_sim.formats.export import checked_again
from oath_sim.formats.trajectory import Trajectory
from oath_sim.formats.trajectory_file import check_rate, load_trajectory
from oath_sim.scene.cameras import CellCamera
from oath_sim.scene.cell import robot_of
from oath_sim.signals import RATE
from oath_sim.verdict.verdict import Leg
from oath_sim.view.encoding import H264, LOSSLESS, encode
from oath_sim.view.filming import film
from oath_sim.view.kept_videos import kept_video
from oath_sim.view.report.trajectory_page import touching

_SEEKABLE = ("-g", "2", "-bf", "0", "-preset", "veryfast", "-threads", "1")  # training reads frames in any order
_PIXELS = 200  # of each frame go into the statistics
_VIEW = ("mount", "size", "fov", "kind")  # what two cameras of one name must share, beside the pose
_SAME_POSE = 1e-4  # metres and rad: one camera, written in two ways with a few digits each


@dataclass(frozen=True)
class FilmingJob:
    path: Path
    folder: Path  # for the videos
    kept: Path  # where they also stay, in case the export is killed
    number: int
    cameras: tuple[CellCamera, ...] | None  # None takes those of the trajectory's cell


@dataclass(frozen=True, eq=False)
class EpisodeFrames:
    name: str  # of the demonstration
    task: str
    robot: str
    joints: tuple[str, ...]
    slots: tuple[str, ...]
    leg: Leg
    targets: np.ndarray  # (N, J) its commands, without the disturbances of a recovery
    contacts: np.ndarray  # (N, S) bool
    meant: np.ndarray  # (N, K, 7) the objects' poses in the reference
    cameras: tuple[CellCamera, ...]
    videos: dict[str, Video]

    def check_like(self, other: "EpisodeFrames", path: Path, other_path: Path) -> None:
        if (self.robot, self.joints, self.slots) != (other.robot, other.joints, other.slots):
            raise InputError(path, f"is for {self.robot}, but {other_path} for {other.robot}; a data set has one robot")
        ours, theirs = ({camera.name: camera for camera in each.cameras} for each in (self, other))
        if differing := [name for name in ours | theirs if not _same_view(ours.get(name), theirs.get(name))]:
            cause = f"has other cameras than {other_path} ('{differing[0]}' differs)"
            raise InputError(path, f"{cause}; give all the same with --cell, or --no-video")

    def columns(self, starts: dict[tuple[str, int], np.ndarray], count: int) -> dict[str, Column]:
        """With room for `count` objects.

        `starts` keeps each demonstration's first poses, so that alike poses get alike signs in all episodes.
        """
        leg = self.leg
        assert leg.forces is not None
        first = starts.setdefault((self.name, self.meant.shape[1]), leg.object_poses[0])
        poses, goals = signed(leg.object_poses, first), signed(self.meant, first)[-1]
        features = Features(self.joints, self.slots, count, filmed=bool(self.videos))
        values = features.values(leg.joint_pos, poses, goals, self.contacts, known_forces(leg.forces))
        # At each row the robot sets out for the next row's target, and at the last it stays.
        action = Column(self.joints, np.vstack([self.targets[1:], self.targets[-1:]]))
        return {"action": action} | {key: Column(names, values[key]) for key, names in features.names.items()}


def episode_frames(job: FilmingJob) -> EpisodeFrames | str:
    """Or why the file's commands do not do their task."""
    trajectory = load_trajectory(job.path)
    check_rate(trajectory, job.path)
    targets, look = None, None
    if episode := read_episode(job.path):  # it is known to be as it was verified; any other verdict may be stale
        targets, look = recovery_targets(job.path), episode.look
    else:
        if not trajectory.success:
            return trajectory.grasp.verdict.reason
        trajectory, hazard = checked_again(replace(trajectory, put_back=None))
        if hazard or not trajectory.success:
            return hazard or trajectory.grasp.verdict.reason
        if trajectory.grasp.forces is None:
            raise InputError(job.path, f"holds no forces, and measuring them needs {trajectory.cell.hand_model}")
    reference, robot = trajectory.reference, robot_of(trajectory.cell)
    cameras = trajectory.cell.cameras if job.cameras is None else job.cameras
    videos = {}
    for camera in cameras:
        path, filming = job.folder / f"{job.number}-{camera.name}.mp4", partial(_film, trajectory, camera, look)
        videos[IMAGES + camera.name] = kept_video(job.kept, job.path, camera, path, filming)
    return EpisodeFrames(
        name=reference.name,
        task=task_text(reference, trajectory.cell),
        robot=f"{robot.arm.name}_{robot.hand.name}",
        joints=robot.joint_names,
        slots=robot.hand.slots,
        leg=trajectory.grasp,
        targets=trajectory.grasp.command if targets is None else targets,
        contacts=touching(trajectory),
        meant=reference.object_poses,
        cameras=cameras,
        videos=videos,
    )


def _same_view(first: CellCamera | None, second: CellCamera | None) -> bool:
    if not first or not second or any(getattr(first, key) != getattr(second, key) for key in _VIEW):
        return False
    return np.allclose(first.frame, second.frame, atol=_SAME_POSE)


def _film(trajectory: Trajectory, camera: CellCamera, look: int | None, path: Path) -> np.ndarray:
    """Write the video, and return a sample (P, 3) of its pixels."""
    pixels, random = [], np.random.default_rng(0)

    def sampled() -> Iterator[np.ndarray]:
        for picture in film(trajectory, camera, look):
            pixels.append(picture.reshape(-1, 3)[random.integers(picture.size // 3, size=_PIXELS)])
            yield picture

    encode(sampled(), path, camera.size, RATE, (*(H264 if camera.kind == "colour" else LOSSLESS), *_SEEKABLE))
    return np.concatenate(pixels)
