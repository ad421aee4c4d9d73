"""`oath view` as a process, in headless Chromium. The tests share one tab, and each sets what it needs."""

import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from oath_sim import move_trajectory
from oath_sim.formats.trajectory_file import save_trajectory
from oath_sim.geometry import to_pose, to_transform, transform

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
DROPPED = "<i>caf\N{REPLACEMENT CHARACTER}"
SCENE = {"x": 40, "y": 0, "width": 360, "height": 640}  # without the panel, and the orange edge of viser's notice


class Tab:
    def __init__(self, browser, url):
        self.page, self.url, self.errors, self.requests = (
            browser.new_page(viewport={"width": 800, "height": 640}),
            url,
            [],
            [],
        )
        self.page.set_default_timeout(90_000)
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(f"{url}/?fixedDpr=0.25")  # fewer pixels for software rendering
        self.box, self.play = self.control("Go to (s)"), self.control("Play")
        eventually(lambda: self.time() > 0)
        self.toggle("Play")
        eventually(lambda: not self.play.is_checked())

    def control(self, label):
        return self.page.get_by_label(label, exact=True).first

    def toggle(self, label):
        """A real click would scroll the panel, and wait for frames, which are slow while it plays."""
        self.control(label).dispatch_event("click")

    def choose(self, label, option):
        self.control(label).click()
        self.page.get_by_role("option", name=option).click()

    def time(self):
        return float(self.page.locator(".mantine-Slider-thumb").get_attribute("aria-valuenow"))

    def shows(self, seconds):
        """Wait until the slider is at that time, and the picture within a row of it."""

        def drawn():
            return float(self.page.get_by_text(re.compile(r"^\d+\.\d\d s, \w+$")).inner_text().split()[0])

        eventually(lambda: self.time() == pytest.approx(seconds, abs=0.006) and abs(drawn() - seconds) < 0.025)

    def go_to(self, seconds):
        self.box.fill(f"{seconds + 0.01:.2f}")  # the same number again would be no change
        self.box.fill(f"{seconds:.2f}")
        self.shows(seconds)

    def channels(self):
        """(3, height, width) the scene's red, green and blue."""
        picture = Image.open(io.BytesIO(self.page.screenshot(clip=SCENE))).convert("RGB")
        return np.asarray(picture, int).transpose(2, 0, 1)

    def pink_pixels(self):
        red, green, blue = self.channels()
        return np.count_nonzero((red > green + 40) & (blue > green + 10))

    def object_height(self):
        """The mean height on the screen of the orange object's pixels, or None if it is not to be seen."""
        red, green, blue = self.channels()
        rows = np.nonzero((red > blue + 80) & (green > blue + 30))[0]
        return -rows.mean() if len(rows) > 300 else None


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


@pytest.fixture(scope="module")
def clips(trajectory, tmp_path_factory):
    folder, failure = (
        tmp_path_factory.mktemp("clips"),
        {"cause": "slipped", "reason": "slipped <i>at</i> once", "time": 2.5},
    )
    grasp = replace(trajectory.grasp, verdict=replace(trajectory.grasp.verdict, success=False, **failure))
    files = [folder / name for name in ("can.npz", os.fsdecode(b"<i>caf\xe9.npz"), "gone.npz")]
    for path, each in zip(files, (trajectory, replace(trajectory, grasp=grasp), trajectory), strict=True):
        save_trajectory(each, path)
    return files


@pytest.fixture(scope="module")
def tab(clips):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "oath_sim", "view", *clips, "--port", str(port)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        sync_api.sync_playwright() as playwright,
    ):
        try:
            url = next(match[1] for line in process.stdout if (match := re.match(r"Open (\S+)", line)))
            assert url.startswith("http://127.0.0.1:")
            flags = ["--disable-background-networking", "--disable-quic", "--enable-unsafe-swiftshader"]
            with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
                yield (tab := Tab(browser, url))
            assert not tab.errors
            assert not [address for address in tab.requests if not address.startswith((url, "data:", "blob:"))]
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_the_picture_follows_the_time_and_the_layers(tab, trajectory):
    tab.go_to(round(trajectory.duration, 2))
    tab.toggle("Object")
    eventually(lambda: tab.object_height() is None)
    tab.toggle("Object")
    lifted = eventually(tab.object_height)
    tab.go_to(0)
    eventually(lambda: (tab.object_height() or lifted) < lifted - 80)


def test_the_persons_hand_is_a_surface_that_can_be_switched_off(tab):
    tab.go_to(0.4)
    eventually(lambda: tab.pink_pixels() > 4000)
    tab.toggle("Human")
    eventually(lambda: tab.pink_pixels() < 50)
    tab.toggle("Human")


def test_a_click_on_the_timeline_while_it_plays_holds(tab, trajectory):
    track = tab.page.locator(".band").bounding_box()
    for share in (0.8, 0.3):
        before = tab.time()
        tab.toggle("Play")
        eventually(lambda: tab.time() != before)  # noqa: B023
        tab.page.mouse.click(track["x"] + share * track["width"], track["y"] + track["height"] / 2)
        eventually(lambda: not tab.play.is_checked() and abs(tab.time() / trajectory.duration - share) < 0.04)  # noqa: B023
        tab.page.wait_for_timeout(600)
        assert tab.time() == pytest.approx(share * trajectory.duration, abs=0.04 * trajectory.duration)
        tab.shows(tab.time())


def test_a_time_that_is_typed_key_by_key_while_it_plays_holds(tab):
    for text in ("1.25", "0.7"):
        before = tab.time()
        tab.toggle("Play")
        eventually(lambda: tab.time() != before)  # noqa: B023
        tab.box.select_text()
        tab.page.keyboard.type(text, delay=350)
        tab.shows(float(text))
        assert tab.box.input_value() == text and not tab.play.is_checked()


def test_a_time_out_of_range_is_held_at_the_end(tab, trajectory):
    for typed, held in (("999", round(trajectory.duration, 2)), ("-10", 0)):
        tab.box.fill(typed)
        tab.shows(held)


def test_another_clip_keeps_the_time_and_the_camera(tab, trajectory):
    tab.choose("Clip", "can")
    tab.go_to(0.5)
    framed = eventually(tab.object_height)
    tab.page.mouse.move(200, 300)
    tab.page.mouse.down(button="right")
    tab.page.mouse.move(200, 200)
    tab.page.mouse.up(button="right")
    eventually(lambda: (tab.object_height() or framed) > framed + 60)
    tab.choose("Clip", DROPPED)
    tab.page.get_by_text("Failed at 2.5 s (carry): slipped <i>at</i> once").wait_for()
    tab.shows(0.5)
    assert eventually(tab.object_height) > framed + 60 and tab.page.title() == f"{DROPPED} · oath view"
    assert tab.page.get_by_text("person's hand").is_visible() and tab.page.get_by_text("ur5e with wuji2").is_visible()
    tab.page.get_by_text("Frame the whole motion").click()
    eventually(lambda: (tab.object_height() or framed + 99) < framed + 30)
    tab.choose("Go to", "Failure")
    tab.shows(2.5)


def test_a_clip_at_another_place_is_framed(tab, trajectory, clips):
    pose = trajectory.reference.object_pose[0]
    turned = to_pose(transform(Rotation.from_euler("z", 1.5).as_matrix(), np.zeros(3)) @ to_transform(pose))
    save_trajectory(move_trajectory(trajectory, turned), clips[2])
    tab.choose("Clip", "gone")
    tab.page.get_by_text("Success").wait_for()
    tab.go_to(0.3)
    eventually(tab.object_height)
    tab.choose("Clip", "can")


def test_a_clip_that_cannot_load_leaves_an_empty_scene(tab, clips):
    clips[2].write_bytes(b"cut short")
    tab.choose("Clip", "gone")
    tab.page.get_by_text("Cannot be shown").wait_for()
    eventually(lambda: tab.object_height() is None)
    tab.choose("Clip", "can")
    eventually(tab.object_height)


def test_a_second_tab_is_independent(tab):
    tab.choose("Clip", DROPPED)
    tab.go_to(1.0)
    second = Tab(tab.page.context.browser, tab.url)
    second.go_to(2.0)
    assert second.page.title() == "can · oath view"
    second.page.close()
    tab.shows(1.0)
    tab.go_to(0.2)
