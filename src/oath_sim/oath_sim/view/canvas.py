"""An off-screen buffer that MuJoCo draws into, without a display."""

import atexit
import os
import sys
import threading
from functools import cache
from typing import Any

import mujoco
import numpy as np

from oath_sim.errors import OathError


@cache
def _gl_context(process: int, thread: int) -> Any:
    """In software on Linux, unless `MUJOCO_GL` names another way. It is kept, since each compiles its shaders anew."""
    if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
        from mujoco.osmesa import GLContext
    else:
        from mujoco import GLContext
    atexit.register((context := GLContext(1, 1)).free)  # its destructor would run after its library has gone
    return context


class Canvas:
    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        try:
            self.gl = _gl_context(os.getpid(), threading.get_ident())
            self.gl.make_current()
            self.context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except (ImportError, AttributeError, RuntimeError, OSError, mujoco.FatalError) as error:
            raise OathError(f"cannot draw: install libosmesa6, or set MUJOCO_GL=egl ({error})") from error
        self.frame = mujoco.MjrRect(0, 0, *size)

    def colours(self, scene: mujoco.MjvScene, sky: bool = True) -> np.ndarray:
        """(height, width, 3) bytes."""
        self.gl.make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.context)  # several may be open
        scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = sky
        picture = np.empty((self.frame.height, self.frame.width, 3), np.uint8)
        mujoco.mjr_render(self.frame, scene, self.context)
        mujoco.mjr_readPixels(picture, None, self.frame, self.context)
        return picture[::-1].copy()

    def depth(self, scene: mujoco.MjvScene | None = None) -> np.ndarray:
        """The depth buffer, from 0 at the near plane to 1 at the far one: of `scene`, or else of the last picture."""
        if scene:
            self.colours(scene, sky=False)
        depth = np.empty((self.frame.height, self.frame.width), np.float32)
        mujoco.mjr_readPixels(None, depth, self.frame, self.context)
        return depth[::-1]

    def limit_mipmaps(self, texture: int, levels: int) -> None:
        from OpenGL import GL  # only once the context has chosen the platform

        GL.glBindTexture(GL.GL_TEXTURE_2D, int(self.context.texture[texture]))
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAX_LEVEL, levels)

    def close(self) -> None:
        self.gl.make_current()
        self.context.free()
