"""What `isobit video` writes, as ffmpeg decodes it."""

import json
import os
import pty
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from capped import skip_under_a_sanitizer
from driver import BINARY, devices_under_test, run, succeed
from videos import SOUND, convert, decoded, ffmpeg, make, psnr, streams, with_ffmpeg_replaced

SOFTWARE = ("--encoder", "software")
EXACT = "flags=bilinear+accurate_rnd+full_chroma_int+full_chroma_inp"


@pytest.mark.parametrize("ending", ["mp4", "mov", "mkv", "webm", "avi", "ts", "flv", "h264"])
def test_each_container_keeps_the_frames_their_rate_and_the_sound(ending):
    make("in.mp4", inputs=SOUND)
    report = convert("in.mp4", f"out.{ending}", *SOFTWARE)
    video, *sound = streams(f"out.{ending}")
    assert (report["frames"], video["nb_read_frames"]) == (30, "30")
    assert (video["codec_name"], video["pix_fmt"]) == ("vp9" if ending == "webm" else "h264", "yuv420p")
    assert len(sound) == report["has_sound"] == (ending != "h264")
    assert psnr(decoded(f"out.{ending}"), decoded("in.mp4")) > 38

    back = convert(f"out.{ending}", "back.yuv")
    assert (back["frames"], back["frame_rate"]) == (30, [30000, 1001])
    np.testing.assert_array_equal(np.fromfile("back.yuv", np.uint8), decoded(f"out.{ending}"))


def first_loud_moment_after_the_first_frame(name):
    video, sound = streams(name)
    samples = np.frombuffer(ffmpeg("-i", name, "-vn", "-ar", "8000", "-ac", "1", "-f", "f32le", "-"), np.float32)
    return float(sound["start_time"]) + np.argmax(np.abs(samples) > 0.05) / 8000 - float(video["start_time"])


@pytest.mark.parametrize(("ending", "late"), [("mkv", 0), ("mkv", 1), ("ts", 0), ("ts", 1)])
def test_sound_stays_in_step_when_one_stream_starts_late(ending, late):
    make("picture.mp4")
    ffmpeg("-f", "lavfi", "-i", "sine=duration=0.3,adelay=500", "-c:a", "ac3", "beep.mka")
    inputs = [["-i", "picture.mp4"], ["-i", "beep.mka"]]
    inputs[late][:0] = ["-itsoffset", "0.3"]
    ffmpeg(*inputs[0], *inputs[1], "-c", "copy", f"in.{ending}")
    assert convert(f"in.{ending}", "out.mkv", *SOFTWARE)["frames"] == 30
    assert first_loud_moment_after_the_first_frame("out.mkv") == pytest.approx(0.8 if late else 0.2, abs=0.02)


def test_every_sound_track_is_copied_if_it_fits():
    make("in.mkv", "-map", "0", "-map", "1", "-map", "1", "-c:a:0", "ac3", "-c:a:1", "flac", inputs=SOUND)
    result = run("video", "in.mkv", "out.mp4", *SOFTWARE)
    assert [stream["codec_name"] for stream in streams("out.mp4")] == ["h264", "ac3", "aac"]
    assert b"the flac sound is encoded again" in result.stderr
    track = ("-map", "0:a:0", "-c", "copy", "-f", "ac3", "-")
    assert ffmpeg("-i", "out.mp4", *track) == ffmpeg("-i", "in.mkv", *track)


def test_surround_sound_reaches_webm():
    make("in.mkv", "-af", "aformat=channel_layouts=5.1(side)", "-c:a", "ac3", frames=2, inputs=SOUND)
    convert("in.mkv", "out.webm")
    assert streams("out.webm")[1]["channels"] == 6


@pytest.mark.parametrize(
    ("options", "arguments", "note"),
    [
        ((), ("out.y4m",), "the sound is left out, since this kind of file holds none"),
        (("-pix_fmt", "yuv420p10le"), ("out.yuv",), "samples of 10 bits are rounded to 8"),
    ],
)
def test_what_a_file_of_frames_alone_lacks_is_noted(options, arguments, note):
    make("in.mp4", *options, inputs=SOUND)
    result = run("video", "in.mp4", *arguments, *SOFTWARE)
    assert result.returncode == 0
    assert note in result.stderr.decode()
    assert "30 frames of 96x64" in result.stderr.decode()


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p", "yuv444p", "gray"])
def test_y4m_passes_unchanged_in_any_size(pixels):
    make("in.y4m", size="33x17", frames=3, pixels=pixels)
    succeed("video", "in.y4m", "out.y4m")
    assert streams("out.y4m")[0]["r_frame_rate"] == "30000/1001"
    np.testing.assert_array_equal(decoded("out.y4m", pixels=pixels), decoded("in.y4m", pixels=pixels))


def test_raw_layouts_are_ffmpegs():
    make("in.y4m", size="33x17", frames=3)
    decoded("in.y4m", pixels="nv12").tofile("in.nv12")
    Path("nv12.yuv").symlink_to("in.nv12")
    succeed("video", "in.y4m", "out.NV12")
    assert Path("out.NV12").read_bytes() == Path("in.nv12").read_bytes()
    for arguments in (("in.nv12",), ("nv12.yuv", "--layout", "nv12")):
        assert convert(*arguments, "out.y4m", "--size", "33x17", "--fps", "29.97")["frame_rate"] == [30000, 1001]
        np.testing.assert_array_equal(decoded("out.y4m"), decoded("in.y4m"))


@pytest.mark.parametrize(("matrix", "span"), [("bt601", "limited"), ("bt709", "limited"), ("bt709", "full")])
def test_colours_are_converted_and_labelled_as_ffmpeg_does(matrix, span):
    make("in.y4m", size="384x256", frames=2, pixels="yuv444p")
    original = decoded("in.y4m", "-vf", f"scale=in_color_matrix=bt601:{EXACT}", pixels="rgb24")
    options = ("--input-matrix", "bt601", "--matrix", matrix, "--input-range", "limited", "--range", span)
    convert("in.y4m", "out.y4m", *options)
    found = decoded(
        "out.y4m",
        "-vf",
        f"scale=in_color_matrix={matrix}:in_range={span.replace('limited', 'tv')}:{EXACT}",
        pixels="rgb24",
    )
    # Half a step of Cb is a whole one of blue, and there are three more roundings.
    assert np.abs(found.astype(int) - original).max() <= 3

    convert("in.y4m", "out.mp4", *options, *SOFTWARE)
    [video] = streams("out.mp4")
    assert video["color_space"] == matrix.replace("bt601", "smpte170m")
    assert video["color_range"] == ("pc" if span == "full" else "tv")
    assert psnr(decoded("out.mp4", "-vf", f"scale={EXACT}", pixels="rgb24"), original) > 38
    back = convert("out.mp4", "back.mkv", *SOFTWARE)
    assert (back["matrix"], back["range"]) == (matrix, span)


def test_resizing_and_blurring_match_ffmpegs_and_agree_on_every_device():
    make("in.y4m", frames=5)
    for device in devices_under_test():
        convert("in.y4m", f"{device}.y4m", "--size", "144x48", "--blur", "2", "--device", device)
    assert len({Path(f"{device}.y4m").read_bytes() for device in devices_under_test()}) == 1
    ours = decoded(f"{device}.y4m", pixels="gbrp")
    resize = f"scale=144x48:{EXACT},format=gbrp"
    assert psnr(ours, decoded("in.y4m", "-vf", f"{resize},gblur=sigma=2:steps=6", pixels="gbrp")) > 35
    assert psnr(ours, decoded("in.y4m", "-vf", resize, pixels="gbrp")) < 34


def test_a_turned_video_and_one_in_rgb_are_shown_as_players_do():
    make("plain.mp4", frames=2)
    # The track's matrix, since the options that set it differ between releases.
    upright, turned = (struct.pack(">5i", *m) for m in ((65536, 0, 0, 0, 65536), (0, 65536, 0, -65536, 0)))
    Path("turned.mp4").write_bytes(turned.join(Path("plain.mp4").read_bytes().rsplit(upright, 1)))
    convert("turned.mp4", "upright.mp4", *SOFTWARE)
    assert streams("upright.mp4")[0]["width"] == 64
    assert psnr(decoded("upright.mp4"), decoded("turned.mp4")) > 36
    convert("turned.mp4", "turned.yuv")
    np.testing.assert_array_equal(np.fromfile("turned.yuv", np.uint8), decoded("turned.mp4"))
    make("rgb.mkv", "-c:v", "png", frames=2, pixels="rgb24")
    assert convert("rgb.mkv", "rgb.y4m")["layout"] == "i444"
    assert psnr(decoded("rgb.y4m", pixels="rgb24"), decoded("rgb.mkv", pixels="rgb24")) > 45


def test_pipes():
    make("in.mp4", inputs=SOUND)
    y4m = succeed("video", "-", "-", input=Path("in.mp4").read_bytes())
    succeed("video", "-", "out.yuv", input=y4m)
    assert (
        succeed("video", "-", "-", "--input-size", "96x64", input=Path("out.yuv").read_bytes())[-9216:] == y4m[-9216:]
    )
    np.testing.assert_array_equal(np.fromfile("out.yuv", np.uint8), decoded("in.mp4"))


@pytest.mark.parametrize("stem", ["-y", "concat:a|b", "pipe:1", "tcp:x", "%03d", "a b'\"; $(touch c)", "caf\udce9\n"])
def test_a_name_is_only_a_name(stem):
    os.rename(make("in.mp4", frames=2, inputs=SOUND), f"{stem}.mp4")
    succeed("video", *SOFTWARE, "--", f"{stem}.mp4", f"{stem}.mkv")
    assert set(os.listdir()) == {f"{stem}.mp4", f"{stem}.mkv"}
    os.rename(f"{stem}.mkv", "out.mkv")
    assert [stream["codec_type"] for stream in streams("out.mkv")] == ["video", "audio"]


NO_NVENC = """[[ "$*" == *h264_nvenc* ]] && { echo '[h264_nvenc @ 0x55] No capable devices found' >&2; exit 1; }"""
# It takes NVENC's options, which libx264 then ignores.
STAND_IN_FOR_NVENC = 'set -- "${@/h264_nvenc/libx264}"'


def test_auto_falls_back_and_says_why():
    make("in.y4m", frames=2)
    environment = with_ffmpeg_replaced(NO_NVENC)
    assert (
        b"h264_nvenc: No capable devices found), so libx264" in run("video", "in.y4m", "a.mp4", env=environment).stderr
    )
    assert streams("a.mp4")[0]["nb_read_frames"] == "2"
    forced = run("video", "in.y4m", "b.mp4", "--encoder", "nvenc", env=environment)
    assert (forced.returncode, Path("b.mp4").exists()) == (1, False)
    assert b"No capable devices found" in forced.stderr
    assert b"NVENC" not in run("video", "in.y4m", "c.mp4", *SOFTWARE, env=environment).stderr


def test_auto_takes_nvenc_when_a_trial_succeeds():
    make("in.y4m", frames=2)
    assert convert("in.y4m", "out.mp4", env=with_ffmpeg_replaced(STAND_IN_FOR_NVENC))["encoder"] == "h264_nvenc"


def test_a_terminal_shows_a_bar():
    make("in.y4m", frames=4)
    ours, theirs = pty.openpty()
    environment = with_ffmpeg_replaced("sleep 1") | {"TERM": "xterm"}
    subprocess.run([BINARY, "video", "in.y4m", "out.mp4", *SOFTWARE], stderr=theirs, env=environment, check=True)
    os.close(theirs)
    assert b"[" + b"#" * 24 + b"] frame 4 of 4" in os.read(ours, 1 << 16)
    os.close(ours)


def test_memory_does_not_grow_with_the_length():
    skip_under_a_sanitizer()
    frame = b"FRAME\n" + bytes(320 * 240 * 3 // 2)
    command = [BINARY, "video", "-", "out.y4m", "--size", "32x24", "--device", "cpu"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:

        def peak_kilobytes_after(frames):
            for _ in range(frames):
                process.stdin.write(frame)
            time.sleep(0.2)
            return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])

        process.stdin.write(b"YUV4MPEG2 W320 H240\n")
        early, late = peak_kilobytes_after(100), peak_kilobytes_after(900)
    assert process.returncode == 0
    # Even the small frames of the output would come to 1,000.
    assert late - early < 700


def test_opening_a_file_decodes_no_frames_in_ffprobe():
    watched = with_ffmpeg_replaced('ffprobe "$@" -of json > "report$$.json"', "ffprobe")
    convert(make("in.mp4"), "out.y4m", env=watched)
    sections = {name for report in Path().glob("report*.json") for name in json.loads(report.read_text())}
    assert {"streams", "packets"} <= sections
    assert not [name for name in sections if "frames" in name]
