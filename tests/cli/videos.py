"""Makes and measures videos with ffmpeg itself."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from driver import succeed

SOUND = ("-f", "lavfi", "-i", "sine=duration=1")
_OPTIONS = subprocess.check_output(["ffmpeg", "-hide_banner", "-h", "long"]) if shutil.which("ffmpeg") else b""
EVERY_FRAME = ("-fps_mode" if b"-fps_mode" in _OPTIONS else "-vsync", "passthrough")


def ffmpeg(*arguments):
    return subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *arguments], check=True, stdout=subprocess.PIPE).stdout


def make(name, *options, size="96x64", rate="30000/1001", frames=30, inputs=(), pixels="yuv420p"):
    """Smooth, moving colours."""
    scene = f"testsrc2=size=24x16:rate={rate},trim=end_frame={frames},scale={size}:flags=bicubic,setsar=1"
    ffmpeg("-f", "lavfi", "-i", scene, *inputs, "-pix_fmt", pixels, *options, f"file:{name}")
    return name


def streams(name):
    command = ["ffprobe", "-v", "error", "-of", "json", "-count_frames", "-show_streams", f"file:{name}"]
    return json.loads(subprocess.check_output(command))["streams"]


def decoded(name, *options, pixels="yuv420p"):
    """Every stored frame, none repeated."""
    data = ffmpeg("-i", f"file:{name}", *EVERY_FRAME, *options, "-f", "rawvideo", "-pix_fmt", pixels, "-")
    return np.frombuffer(data, np.uint8)


def psnr(a, b):
    assert a.shape == b.shape
    return 10 * np.log10(255**2 / max(np.mean((a.astype(float) - b) ** 2), 1e-10))


def convert(*arguments, **options):
    return json.loads(succeed("video", "--json", *arguments, **options))


def with_ffmpeg_replaced(script, program="ffmpeg"):
    """An environment whose ffmpeg runs this shell script first, and then the real one."""
    folder = Path("bin").resolve()
    folder.mkdir(exist_ok=True)
    (folder / program).write_text(f'#!/bin/bash\nPATH=${{PATH#*:}}\n{script}\nexec {program} "$@"\n')
    (folder / program).chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
