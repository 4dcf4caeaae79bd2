"""A bad input or a failing ffmpeg gives a message that names the cause, and leaves the old output as it was."""

import os
import re
import resource
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from driver import BINARY, refused, succeed
from videos import SOUND, ffmpeg, make, with_ffmpeg_replaced


def failure(source, target, *arguments, **options):
    Path(target).write_bytes(b"old")
    before = set(os.listdir())
    message = refused("video", source, target, "--encoder", "software", *arguments, **options)
    assert (Path(target).read_bytes(), set(os.listdir())) == (b"old", before)
    return message


def test_a_raw_file_of_the_wrong_size_gets_the_sizes_that_fit():
    Path("in.yuv").write_bytes(bytes(3 * 352 * 288 * 3 // 2))
    message = failure("in.yuv", "out.y4m", "--size", "352x280")
    assert "456192 bytes are not a whole number of 352x280 i420 frames" in message
    assert "443520 bytes for 3 frames, or 591360 bytes for 4 frames" in message
    assert "352x288 (3 frames)" in message
    assert "176x144 (12 frames)" in message
    assert "352x288 (3 frames)" in failure("in.yuv", "out.y4m")
    piped = failure("-", "out.y4m", "--input-size", "352x280", input=Path("in.yuv").read_bytes())
    assert "352x288 (3 frames)" in piped
    Path("in.yuv").write_bytes(bytes(50 * 50 * 2))
    assert "50x50 in i422 (1 frame)" in failure("in.yuv", "out.y4m", "--size", "50x50")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.yuv", b"", "in.yuv: the file is empty"),
        ("in.y4m", b"YUV4MPEG2 W2 H2\n", "in.y4m: the video has no frames"),
        ("-", b"YUV4MPEG2 W2 H2\n", "the video has no frames"),
        ("-", b"YUV4MPEG2 W2 H2\nFRAME\nabcdefFRAME\nab", "truncated: frame 2 has 2 of its 6 bytes"),
        ("-", b"YUV4MPEG2 W99999 H99999\nFRAME\n", "past the limit of 134217728 pixels"),
        ("in.mp4", b"not a video", "in.mp4: ffprobe failed with status 1: Invalid data"),
    ],
)
@pytest.mark.parametrize("target", ["out.y4m", "out.mp4"])
def test_bad_content(name, content, cause, target):
    if name != "-":
        Path(name).write_bytes(content)
    assert cause in failure(name, target, "--size", "2x2", input=content)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("in.mp4", ()),
        ("in.mp4", ("-movflags", "+faststart")),
        ("in.mp4", ("-movflags", "frag_keyframe+empty_moov", "-g", "10")),
        *((f"in.{ending}", ()) for ending in ("mkv", "avi", "flv", "ts", "h264", "gif")),
    ],
)
def test_a_truncated_file(name, options):
    content = Path(make(name, *options, inputs=SOUND)).read_bytes()
    succeed("video", name, "whole.y4m")
    for share in (0.66, 0.97):
        Path(name).write_bytes(content[: int(len(content) * share) | 1])
        assert re.search(f"{name}: (ffmpeg|ffprobe|the file is truncated)", failure(name, "out.y4m"))


def test_a_file_without_moving_pictures():
    ffmpeg(*SOUND, "in.wav")
    assert "in.wav: the file holds no video" in failure("in.wav", "out.mp4")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("--size", "33x16"), 1, "even width and height, not 33x16; choose a size such as 34x16"),
        (("--size", "20000x20000"), 1, "past the limit"),
        (("--input-size", "8x8"), 1, "the frames are 96x64 i420"),
        (("--size", "640"), 2, "--size takes a width and a height"),
        (("--size", "0x4"), 2, "a width and a height"),
        (("--blur", "nan"), 2, "not 'nan'"),
        (("--blur", "-1"), 2, "0 or more"),
        (("--fps", "30/0"), 2, "a rate such as"),
        (("--crf", "52"), 2, "from 0 to 51"),
        (("--matrix", "bt470"), 2, "one of bt601|bt709"),
        (("--drop", "colour"), 2, "any of sound, streams"),
    ],
)
def test_bad_options(arguments, status, cause):
    assert cause in failure(make("in.y4m", frames=1), "out.mp4", *arguments, status=status)


def test_bad_names():
    make("in.y4m", frames=1)
    assert "must end in one of .y4m" in failure("in.y4m", "out.txt")
    assert "absent.mp4: cannot open: No such file" in failure("absent.mp4", "out.y4m")
    assert "no/out.mp4: cannot write" in refused("video", "in.y4m", "no/out.mp4")
    assert "would replace the input" in refused("video", "in.y4m", "./in.y4m")


def test_ffmpeg_is_missing():
    make("in.y4m", frames=1)
    make("in.mp4", frames=1)
    nowhere = os.environ | {"PATH": os.getcwd()}
    assert "needs the program ffmpeg, which is not on PATH" in failure("in.y4m", "out.mp4", env=nowhere)
    assert "Install the package ffmpeg" in failure("in.mp4", "out.y4m", env=nowhere)
    assert "NVENC" not in refused("video", "in.y4m", "out.mp4", env=nowhere)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -KILL $$", "ffmpeg died of signal 9"),
        ("head -c 20000 >/dev/null; printf 'no \\033[2Jroom\\n' >&2; exit 3", "status 3: no \\x1b[2Jroom"),
        ("exit 0", "ffmpeg ended before the last frame"),
        ("cat >/dev/null; exit 0", "without encoding the 90 frames"),
        ('ffmpeg "$@"; exit 1', "ffmpeg failed with status 1"),
    ],
)
def test_the_encoder_dies(script, cause):
    assert cause in failure(make("in.y4m", frames=90), "out.mp4", env=with_ffmpeg_replaced(script))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -KILL $$", "ffmpeg died of signal 9"),
        ("exit 0", "ffmpeg gave no frames"),
        ('ffmpeg "$@" 2>&- | head -c 20000; kill -KILL $$', "ffmpeg died of signal 9"),
        # Every frame so far is whole.
        ('ffmpeg "$@"; exit 1', "ffmpeg failed with status 1"),
    ],
)
def test_the_decoder_dies(script, cause):
    assert f"in.mp4: {cause}" in failure(make("in.mp4"), "out.y4m", env=with_ffmpeg_replaced(script))


@pytest.mark.parametrize("target", ["out.y4m", "out.mp4"])
def test_the_output_cannot_grow(target):
    make("in.y4m")
    message = failure("in.y4m", target, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
    assert re.search("File too large|File size limit", message)


@pytest.mark.parametrize(("source", "target"), [("in.y4m", "out.mp4"), ("in.mp4", "out.y4m")])
def test_an_interrupt_ends_a_stuck_ffmpeg(source, target):
    make(source, frames=90)
    environment = with_ffmpeg_replaced("echo $$ >bin/new; mv bin/new bin/pid; exec sleep 100")
    with subprocess.Popen([BINARY, "video", source, target, "--encoder", "software"], env=environment) as process:
        while process.poll() is None and not Path("bin/pid").exists():
            time.sleep(0.02)
        process.terminate()
        assert process.wait(timeout=30) == -signal.SIGTERM
    assert set(os.listdir()) == {source, "bin"}
    assert not Path(f"/proc/{int(Path('bin/pid').read_text())}").exists()


def test_neither_a_name_nor_a_playlist_reaches_the_network():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        assert "No such file" in failure(address, "out.y4m")
        assert "cannot write" in refused("video", make("in.y4m", frames=1), address)
        Path("in.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        assert "ffprobe failed" in failure("in.m3u8", "out.y4m")
        assert select.select([server], [], [], 0)[0] == []
