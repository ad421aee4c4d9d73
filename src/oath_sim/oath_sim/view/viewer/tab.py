"""One tab of a browser: its controls, and the time that they set."""

import asyncio
import math
from typing import Any

import numpy as np
import viser

from oath_sim.errors import OathError
from oath_sim.view.layers import SWITCHES, key_of
from oath_sim.view.viewer import panel
from oath_sim.view.viewer.clips import ClipLibrary, LoadedClip
from oath_sim.view.viewer.stage import Stage, aim

_SPEEDS = {"0.1x": 0.1, "0.25x": 0.25, "0.5x": 0.5, "1x": 1.0, "2x": 2.0}
_NO_MOMENT = "a key moment"
_ELSEWHERE = 0.1  # metres
_QUIET = 0.25  # seconds after the user last moved the slider


class Tab:
    """Every method runs on the server's event loop."""

    def __init__(self, client: viser.ClientHandle, clips: ClipLibrary, framed: np.ndarray) -> None:
        self._client, self._clips, gui = client, clips, client.gui
        self._title = gui.add_markdown("")
        self._choice = gui.add_dropdown("Clip", clips.names)
        self._verdict = gui.add_html("")
        # viser types `value` as read-only, but setting it is how a server moves a control.
        self._typed = gui.add_number("Go to (s)", 0.0, step=0.01)  # the server never writes it, so typing is safe
        self._slider: Any = gui.add_slider("Time", 0.0, 1.0, 0.01, 0.0)
        self._timeline = gui.add_html("")
        gui.add_html(panel.slider_style())
        self._playing: Any = gui.add_checkbox("Play", True)
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1x")
        self._moment: Any = gui.add_dropdown("Go to", [_NO_MOMENT])
        gui.add_button("Frame the whole motion").on_click(self._frame)
        self._key = gui.add_html("")
        self._figures = gui.add_html("")
        self._contacts = gui.add_html("")
        with gui.add_folder("Layers"):
            self._switches = {name: gui.add_checkbox(name.capitalize(), True) for name in SWITCHES}
        self._slider.on_update(self._slid)
        self._typed.on_update(self._slid)
        self._stage = Stage(client.scene)
        self._name: str | None = None
        self._clip: LoadedClip | None = None
        self._framed = framed  # the middle of the task that the camera was last aimed at
        self._moments: dict[str, float] = {}
        self._time, self._echo_in = 0.0, math.inf

    async def tick(self, seconds: float) -> None:
        if self._choice.value != self._name:
            await self._open(self._choice.value)
        if not (clip := self._clip):
            return
        duration = clip.trajectory.duration
        if (moment := self._moments.get(self._moment.value)) is not None:
            self._time, self._playing.value, self._moment.value, self._echo_in = moment, False, _NO_MOMENT, 0.0
        elif self._playing.value and duration:
            self._time = (self._time + seconds * _SPEEDS[self._speed.value]) % duration
            self._slider.value = round(self._time, 2)
        self._echo_in -= seconds
        if self._echo_in <= 0:
            self._echo()
        row = round(self._time / clip.layers.dt)
        with self._client.atomic():
            self._stage.show({name for name, switch in self._switches.items() if switch.value})
            if self._stage.draw(row):
                self._timeline.content = panel.timeline(clip.story, row, row * clip.layers.dt)
                self._contacts.content = panel.contact_chart(clip.story, row)

    async def _slid(self, event: viser.GuiEvent) -> None:
        if event.client and self._clip:  # the user did it, and not `tick`
            self._time = min(max(event.target.value, 0.0), self._clip.trajectory.duration)
            self._playing.value, self._echo_in = False, _QUIET

    def _echo(self) -> None:
        """Send the time again: values that were on their way have overwritten the user's, or it was out of range."""
        with self._client.atomic():
            self._slider.value = -1.0  # viser sends nothing for an equal value, and only the last of two
            self._slider.value, self._echo_in = round(self._time, 2), math.inf

    async def _frame(self, event: viser.GuiEvent) -> None:
        if self._clip:
            self._framed = self._clip.layers.focus.mean(axis=0)
            aim(self._client.camera, self._clip.layers)

    async def _open(self, name: str) -> None:
        """The time stays, and so does the camera for a task at the same place, so that two clips can be compared."""
        self._name, self._clip, self._title.content = name, None, panel.title(name)
        self._timeline.content = self._key.content = self._figures.content = self._contacts.content = ""
        self._stage.clear()
        try:
            self._clip = clip = await asyncio.to_thread(self._clips.load, name)
        except (OathError, OSError) as error:
            self._verdict.content = panel.refusal(error)
        else:
            self._stage.build(clip)
            if np.linalg.norm((place := clip.layers.focus.mean(axis=0)) - self._framed) > _ELSEWHERE:
                self._framed = place
                aim(self._client.camera, clip.layers)
            self._verdict.content = panel.verdict(clip.story)
            self._key.content = panel.key(key_of(clip.trajectory))
            self._figures.content = panel.figures(clip.story)
            self._moments = {f"{each.name}, {each.time:.1f} s": each.time for each in clip.story.moments}
            self._moment.options = [_NO_MOMENT, *self._moments]
            self._time, self._slider.max = min(self._time, clip.trajectory.duration), round(clip.trajectory.duration, 2)
            self._echo()
        self._slider.disabled = self._moment.disabled = not self._clip
