"""Pictures and videos as files: encoded by ffmpeg, and recognised again as oath's own."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

from oath_sim.outputs import SIGNATURE, OutputKind, ends_of

H264 = ("-c:v", "libx264", "-pix_fmt", "yuv420p", "-crf", "20", "-metadata", f"comment={SIGNATURE}")
LOSSLESS = ("-c:v", "libx264rgb", "-crf", "0", "-metadata", f"comment={SIGNATURE}")
# Renderings without the signature are known by their encoder and by this colour behind the table.
_SKY = (247, 250, 255)
_LEAST_SKY = 0.005  # of the first frame


def encode(frames: Iterable[np.ndarray], path: Path, size: tuple[int, int], fps: float, options: Sequence[str]) -> None:
    """Frames are (height, width, 3) bytes. imageio's writer would not notice that ffmpeg failed, as on a full disk."""
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", str(fps), "-i", "-"]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error", *source, *options, str(path.resolve())]
    with tempfile.TemporaryFile() as log:
        # In a session of its own, Ctrl-C reaches only us.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, start_new_session=True) as process:
            assert process.stdin
            with suppress(BrokenPipeError), process.stdin as stream:  # its own complaint says more
                for frame in frames:
                    stream.write(frame.tobytes())
        log.seek(0)
        # Some releases end with status 0 after they failed to write the file's end.
        complaint = next((line for line in log.read().decode(errors="replace").splitlines() if "rror" in line), "")
    if process.returncode or complaint:
        cause = complaint.rsplit(": ", 1)[-1] or f"status {process.returncode}"
        raise OSError(0, f"ffmpeg could not write the video ({cause})", str(path))


def _recognises(path: Path) -> bool:
    content = ends_of(path)
    if SIGNATURE.encode() in content:
        return True
    try:
        if b"x264" in content and b" crf=20.0 " in content:
            with closing(imageio_ffmpeg.read_frames(str(path.resolve()))) as frames:
                silent = "audio_codec" not in next(frames)
                return silent and _shows_sky(np.frombuffer(next(frames), np.uint8))
        with Image.open(path, formats=("PNG", "GIF")) as image:
            plain = image.mode == "RGB" and not image.info if image.format == "PNG" else "comment" not in image.info
            return plain and _shows_sky(np.asarray(image.convert("RGB")))
    except (OSError, RuntimeError, StopIteration, SyntaxError, ValueError, Image.DecompressionBombError):
        return False


def _shows_sky(pixels: np.ndarray) -> bool:
    error = np.abs(pixels.reshape(-1, 3).astype(np.int16) - _SKY).max(axis=1)
    return bool(np.mean(error <= 3) >= _LEAST_SKY)


RENDERING = OutputKind("a picture or video from `oath render`", _recognises)
