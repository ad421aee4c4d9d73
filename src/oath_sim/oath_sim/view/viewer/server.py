"""The server, which gives each tab of a browser its own clip, time and camera."""

import asyncio
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import viser

from oath_sim.view.viewer.clips import ClipLibrary
from oath_sim.view.viewer.stage import aim
from oath_sim.view.viewer.tab import Tab

HOST = "127.0.0.1"
PORT = 8080
_TICK = 1 / 30  # seconds
_LONGEST_TICK = 0.25  # so that the time spent loading a clip is not played


class Viewer:
    def __init__(self, files: Sequence[Path], port: int = PORT, hand_model: Path | None = None) -> None:
        self._clips = ClipLibrary(files, hand_model)
        first = self._clips.load(self._clips.names[0])
        self.server = viser.ViserServer(host=HOST, port=port, label="oath", verbose=False)
        self.server.gui.configure_theme(
            control_layout="collapsible", control_width="large", show_logo=False, show_share_button=False
        )
        self.server.scene.configure_default_lights(cast_shadow=False)  # too slow where WebGL runs in software
        aim(self.server.initial_camera, first.layers)
        self._framed = first.layers.focus.mean(axis=0)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server.get_port()}"

    def run(self, stop: threading.Event) -> None:
        """Play until `stop` is set, then close the server."""
        try:
            # On the loop that receives the browser's messages, so that none arrives in the middle of a tick.
            asyncio.run_coroutine_threadsafe(self._play(stop), self.server.get_event_loop()).result()
        finally:
            self.server.stop()

    async def _play(self, stop: threading.Event) -> None:
        tabs: dict[int, Tab] = {}
        last = time.monotonic()
        while not stop.is_set():
            await asyncio.sleep(_TICK)
            last, before = time.monotonic(), last
            clients = self.server.get_clients().items()
            tabs = {key: tabs.get(key) or Tab(client, self._clips, self._framed) for key, client in clients}
            for tab in tabs.values():
                await tab.tick(min(last - before, _LONGEST_TICK))
