"""Write a data set of things that lie as flat as a phone, from the `train` clips of low objects, for `oath eval`."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from oath_sim.demos.dataset import select_clips
from oath_sim.demos.demonstration import FINGERTIPS, Demonstration, load_demonstration
from oath_sim.files import write_text
from oath_sim.geometry import apply, inverse, to_transform
from oath_sim.scene.objects.folder import load_object
from oath_sim.scene.objects.mass_table import record_masses
from oath_sim.scene.objects.rigid_object import RigidObject

_THICKNESS = 0.009  # metres
_MASS = 0.12  # kg
_LOW = (0.025, 0.056)  # metres between which a lying object is taken; thinner ones are no slabs


def flattened(demo: Demonstration, obj: RigidObject) -> tuple[Demonstration, trimesh.Trimesh] | None:
    """The object's hull is pressed onto its support, and the hand lowered until it pinches the middle of the edge."""
    frames, corners = to_transform(demo.object_pose), np.array(obj.hull.vertices)
    up, top = frames[0, 2, :3], int(obj.centres(frames)[:, 2].argmax())
    heights = corners @ up - (bottom := (corners @ up).min())
    if not _LOW[0] < heights.max() < _LOW[1]:
        return None
    mesh = trimesh.convex.convex_hull(corners - np.outer(heights * (1 - _THICKNESS / heights.max()), up))
    pinch = (apply(inverse(frames[top]), demo.hand_joints[top, FINGERTIPS][:3]) @ up).mean() - bottom
    lowered = frames[:, :3, :3] @ up * (pinch - _THICKNESS / 2)
    return replace(demo, hand_joints=demo.hand_joints - lowered[:, None]), mesh


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m oath_sim.benchmarks.flattened", description=__doc__)
    parser.add_argument("data", type=Path, help="a data set with splits")
    parser.add_argument("--objects", type=Path, help="(default: DATA/objects)")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--every", type=int, default=1, help="take only every so many of them")
    args = parser.parse_args()
    demos = (
        (entry.path.stem, load_demonstration(entry.path)) for entry in select_clips(args.data, ["train"], True, False)
    )
    folder = args.objects or args.data / "objects"
    made = [(name, each) for name, demo in demos if (each := flattened(demo, load_object(folder, demo.object_name)))]
    for name, (demo, mesh) in made[:: args.every]:
        write_text(args.out / "objects" / f"{name}.obj", trimesh.exchange.obj.export_obj(mesh))
        record_masses(args.out / "objects", {name: _MASS})
        replace(demo, object_name=name).save(args.out / "clips" / f"{name}.npz")


if __name__ == "__main__":
    main()
