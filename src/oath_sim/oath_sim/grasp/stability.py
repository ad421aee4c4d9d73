"""The stability test of a grasp: the hand stands still in the air, squeezes, and the object's weight turns about it."""

import mujoco
import numpy as np

from oath_sim.geometry import to_pose
from oath_sim.grasp.contacts import read_contacts
from oath_sim.grasp.floating_hand import FINGER_STEP, FINGERS, ROOT, FloatingHand
from oath_sim.grasp.statics import Loads, solve_grip
from oath_sim.robot.robot import HAND
from oath_sim.scene.bodies import add_hand, add_servos
from oath_sim.scene.cell import Cell
from oath_sim.scene.index import OBJECT, SceneIndex
from oath_sim.scene.objects.rigid_object import RigidObject
from oath_sim.scene.quick_physics import QUICK
from oath_sim.scene.step_count import count_steps
from oath_sim.scene.world import add_object, empty_spec
from oath_sim.signals import RATE, smoothstep

LOST = 4.0  # the least slip of an object that has left the hand
_FRICTION_FACTOR = 0.6  # on the friction, for a margin
_LOAD_FACTOR = 1.3  # on the weight, for a margin
_UNIT = (0.012, np.radians(9))  # metres and radians of a slip of 1
_SQUEEZING_ROWS = 4  # in which the grip builds up, without weight
_LOADING_ROWS = 4  # in which the weight comes on
_HOLDING_ROWS = 5  # for which each direction of the weight is held
_TURNING = np.radians(12)  # a row


class StabilityTest:
    """Measures a grasp's slip in a short simulation under changing gravity."""

    def __init__(self, cell: Cell, obj: RigidObject, rest: np.ndarray, loads: Loads) -> None:
        """For the object at `rest`.

        Soft contacts creep, by less the higher `impratio` is. It is lowered so that they creep as in the whole carry.
        """
        self._centre, self._loads = obj.centres(rest), _tour(loads.weights)
        impratio = max(1.0, cell.physics.impratio * min(1.0, len(self._loads) / RATE / loads.seconds))
        spec = empty_spec(cell.physics.replace(impratio=impratio))
        QUICK.apply(spec)
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
        add_hand(spec, spec.worldbody.add_body(mocap=True), cell)
        add_servos(spec, cell, HAND)
        add_object(spec, obj, obj.simple_parts(QUICK.single_hull)).add_freejoint(name=OBJECT)
        self._model = spec.compile()
        self._model.geom_friction[:, 0] *= _FRICTION_FACTOR
        self._index = SceneIndex(self._model)
        self._data, self._cell, self._obj, self._rest = mujoco.MjData(self._model), cell, obj, rest

    def slip(self, hand: FloatingHand) -> float:
        """How far the object moves in the grasp that `hand` is in. Up to 1 is firm, and from `LOST` it falls."""
        model, data, posture = self._model, self._data, hand.posture
        contacts, servos = read_contacts(hand, posture[None], np.eye(4))[0], self._cell.servos
        points = contacts.object_point[contacts.flag]
        jacobians = hand.point_jacobians(hand.slot_bodies[contacts.flag], points)[:, :, FINGER_STEP]
        grip = (points - self._centre, contacts.normal[contacts.flag], jacobians)

        mujoco.mj_resetData(model, data)
        data.mocap_pos, data.mocap_quat = np.split(posture[ROOT], [3])
        data.qpos = self._index.qpos(posture[FINGERS], to_pose(self._rest))
        worst, torque = 0.0, np.zeros(model.nu)
        for row, (load, weight) in enumerate(self._loads):
            if row % 3 == 1 or not row:
                torque = solve_grip(*grip, weight, self._cell.torque[HAND], load).torque
            data.ctrl = posture[FINGERS] + smoothstep((row + 1) / _SQUEEZING_ROWS) * torque / servos.hand_kp
            model.opt.gravity = _LOAD_FACTOR * load * weight / self._obj.mass
            mujoco.mj_step(model, data, nstep=QUICK.rate // RATE)
            count_steps(QUICK.rate // RATE)
            obj = data.body(OBJECT)
            cosine = (obj.xmat @ self._rest[:3, :3].ravel() - 1) / 2
            worst = max(
                worst, np.linalg.norm(obj.xipos - self._centre) / _UNIT[0], np.arccos(min(cosine, 1)) / _UNIT[1]
            )
            if not worst < LOST:
                return LOST * (2 - row / len(self._loads))
        return float(worst)


def _tour(weights: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """For each row, the share of the weight that acts, and the weight."""
    rows = [
        (share, weights[0]) for share in [0.0] * _SQUEEZING_ROWS + np.linspace(0, 1, _LOADING_ROWS + 1)[1:].tolist()
    ]
    rows += rows[-1:] * _HOLDING_ROWS
    left: list[np.ndarray] = list(weights[1:])
    while left:
        start = rows[-1][1]
        end = left.pop(int(np.argmax(np.array(left) @ start)))
        angle = np.arccos(np.clip(np.dot(start, end) / np.dot(start, start), -1, 1))
        across = end - start * np.cos(angle)
        across *= np.linalg.norm(start) / np.maximum(np.linalg.norm(across), 1e-9)
        turns = angle * smoothstep(np.linspace(0, 1, 2 + int(angle / _TURNING))[1:])
        rows += [(1.0, start * np.cos(turn) + across * np.sin(turn)) for turn in turns] + [(1.0, end)] * _HOLDING_ROWS
    return rows
