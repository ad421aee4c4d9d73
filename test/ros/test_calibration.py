"""The calibration node must find what was planted in the emulator. The test plays the operator."""

import subprocess

import mujoco
import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from oath_ros import names
from oath_ros.emulator.process import running_emulator
from oath_ros.process import Process
from oath_sim.geometry import apply, inverse, to_pose, to_transform, transform
from oath_sim.scene.cell import Cell, robot_of
from oath_sim.scene.world import verification_model

TABLE = transform(Rotation.from_rotvec([0.01, -0.015, 0]).as_matrix(), [0, 0, -0.012])
SHIFT = transform(Rotation.from_rotvec([0.03, -0.02, 0.06]).as_matrix(), [0.004, -0.003, -0.011])
TRUE = Cell().replace(
    calibration={
        "table": to_pose(TABLE).tolist(),
        "mount": to_pose(to_transform(Cell().calibration.mount) @ SHIFT).tolist(),
        "hand_signs": [-1 if joint in (1, 5, 18) else 1 for joint in range(20)],
        "hand_offsets": np.linspace(-0.1, 0.12, 20).tolist(),
    }
)
READY = np.array([0, -1.2, 1.6, -2.0, -1.57, 0])
MODEL, HAND = verification_model(TRUE), robot_of(TRUE).hand


def touching(point, finger=2, tilt=(0, 0, 0)):
    """Joints at which the true fingertip is at `point`, with the hand tilted from pointing down."""
    data, tip = mujoco.MjData(MODEL), HAND.fingers[finger].points[-1]

    def miss(arm):
        data.qpos[:6] = arm
        mujoco.mj_kinematics(MODEL, data)
        link, hand = data.body(tip.link), data.body(HAND.root).xmat.reshape(3, 3)
        turn = (Rotation.from_rotvec(tilt).inv() * Rotation.from_matrix(hand)).as_rotvec()
        return np.r_[link.xpos + link.xmat.reshape(3, 3) @ tip.offset - point, turn]

    fit = least_squares(miss, READY)
    assert fit.cost < 1e-12
    return np.r_[fit.x, np.zeros(20)]


def on_table(x, y):
    return touching(apply(TABLE, np.array([[x, y, 0.0003]]))[0])


def test_planted_geometry_and_hand_are_recovered(launch, tmp_path, patient_config):
    (path := tmp_path / "cell.yaml").write_text("motion: {arm_speed: 1.0}\n")
    with running_emulator(TRUE) as emulator:
        words = path, "--emulator", emulator.address, "--hardware-config", patient_config
        graph = launch(*words, command="oath-calibrate")
        graph.client(names.CALIBRATE)

        def take(poses):
            for pose in poses:
                emulator.guide(pose)
                answer = graph.call(names.CALIBRATE)
            return answer

        flat = np.r_[READY, np.zeros(20)]
        curled = [flat + np.r_[np.zeros(6), 0.25 * (np.arange(20) // 4 == finger)] for finger in range(5)]
        emulator.guide(flat)
        operator = [Process("oath-operator", None).path, "calibrate"]
        said = subprocess.run(operator, env=graph.environment, capture_output=True, text=True, timeout=60)
        assert said.returncode == 0 and "Curl" in said.stdout, said.stderr
        assert "3 joints are reversed" in take([*curled, flat]).message
        assert "fixed point" in take([flat]).message
        tilts = (0, 0, 0), (0.6, 0, 0), (0, 0.6, 0)
        assert "residual" in take(touching([-0.5, -0.1, 0.2], f, tilt) for f in (2, 0, 4) for tilt in tilts).message
        refusal = take(on_table(-0.4 - 0.05 * step, 0) for step in range(5))
        assert not refusal.success and "one line" in refusal.message
        take(on_table(x, y) for x, y in [(-0.4, -0.3), (-0.65, -0.3), (-0.65, 0.2), (-0.4, 0.2), (-0.5, 0)])
        assert "complete" in take([on_table(-0.55, 0.1)]).message
        assert graph.finish() == 0
        report = emulator.report()
    assert report["first_target_at"] is None and not report["hand_enabled"]
    assert [name for name, _ in report["events"] if "hand" not in name][-2:] == ["end_teach", "stop_script"]

    cell, true = Cell.load(path), TRUE.calibration
    found = cell.calibration
    assert found.hand_signs == true.hand_signs and found.hand_offsets == pytest.approx(true.hand_offsets, abs=0.01)
    for name in ("mount", "table"):
        error = inverse(to_transform(getattr(true, name))) @ to_transform(getattr(found, name))
        assert np.linalg.norm(error[:3, 3]) < 0.0015 and Rotation.from_matrix(error[:3, :3]).magnitude() < 0.01
        assert getattr(found.residuals, name) < 0.001
    assert (cell.placement.x, cell.placement.y) == pytest.approx((-0.55, 0.1), abs=0.002)
    assert (found.revision, cell.motion.arm_speed) == (1, 1.0) and found.geometry_id != Cell().calibration.geometry_id
    assert (tmp_path / "cell.0.yaml").read_text() == "motion: {arm_speed: 1.0}\n"
