import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import isobit as ib
import numpy as np
import pytest
from support import assert_same, device_names

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def waves(height=48, width=64, phase=0.0):
    y, x = np.mgrid[:height, :width]
    return np.stack([128 + 100 * np.sin(x / 9 + y * k / 13 + phase + k) for k in range(3)], -1).round().astype("u1")


def by_ffmpeg(data, source, target, settings):
    flags = "flags=bilinear+accurate_rnd+full_chroma_int+full_chroma_inp"
    command = f"ffmpeg -v error -f rawvideo -s 64x48 -pix_fmt {source} -i - -vf scale={settings}:{flags} -f rawvideo"
    output = subprocess.check_output([*command.split(), "-pix_fmt", target, "-"], input=data.tobytes())
    return np.frombuffer(output, np.uint8).astype(int)


@needs_ffmpeg
@pytest.mark.parametrize("matrix", ["bt601", "bt709"])
@pytest.mark.parametrize(("span", "its_name"), [("limited", "tv"), ("full", "pc")])
def test_colours_are_within_a_step_or_two_of_ffmpegs(matrix, span, its_name):
    noise = np.random.default_rng(1).integers(0, 256, (48, 64, 3), np.uint8)
    for layout, pixels, picture, allowed in (("i444", "yuv444p", noise, 1), ("nv12", "nv12", waves(), 2)):
        options = {"layout": layout, "matrix": matrix, "range": span, "siting": "centre"}
        frame = np.asarray(ib.video.rgb_to_yuv(picture, **options))
        theirs = by_ffmpeg(picture, "rgb24", pixels, f"out_color_matrix={matrix}:out_range={its_name}")
        assert np.abs(theirs - frame).max() <= allowed
        # On its direct way to RGB, ffmpeg does not interpolate between rows of chroma.
        planes = by_ffmpeg(frame, pixels, "yuv444p", "w=iw:h=ih").astype("u1")
        theirs = by_ffmpeg(planes, "yuv444p", "rgb24", f"in_color_matrix={matrix}:in_range={its_name}")
        assert np.abs(theirs - np.asarray(ib.video.yuv_to_rgb(frame, 64, 48, **options)).ravel()).max() <= allowed


@pytest.mark.parametrize("device", device_names())
def test_frames_are_written_read_and_converted(device):
    pictures = [waves(phase=k) for k in range(7)]
    with ib.video.VideoWriter("a.y4m", frame_rate=29.97, range="full") as writer:
        for picture in pictures:
            writer.write(ib.asarray(picture, device=device))
    coding = {"matrix": "bt601", "range": "full"}
    frames = ib.video.rgb_to_yuv(np.stack(pictures), **coding)
    assert frames.shape == (7, ib.video.yuv_frame_bytes(64, 48))
    with ib.video.VideoReader("a.y4m", device=device) as reader:
        assert reader.info == (64, 48, Fraction(30000, 1001), 1, "i420", "bt601", "full", "left", 7, False)
        assert_same(reader.read_yuv(), frames[0])
        rest = ib.stack(list(reader))
        assert rest.device == ib.Device(device)
        assert_same(rest, ib.video.yuv_to_rgb(frames[1:], 64, 48, **coding))
    with pytest.raises(ValueError, match="VideoReader is closed"):
        reader.read()

    counts = []
    report = ib.video.convert(
        "a.y4m", "b.nv12", size=(20, 10), blur=1, device=device, progress=lambda *count: counts.append(count)
    )
    assert (report.output.frames, report.encoder, counts[-1]) == (7, None, (7, 7))
    ib.video.convert("a.y4m", "c.nv12", size=(20, 10), blur=1, device="cpu")
    assert Path("b.nv12").read_bytes() == Path("c.nv12").read_bytes()
    assert [frame.shape for frame in ib.video.VideoReader("b.nv12", size=(20, 10))] == [(10, 20, 3)] * 7


@needs_ffmpeg
def test_a_writer_takes_its_sound_from_a_file():
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=duration=1", "tone.wav"], check=True)
    notes = []
    writer = ib.video.VideoWriter("a.mp4", sound_from="tone.wav", encoder="software", on_note=notes.append)
    for k in range(25):
        writer.write(waves(phase=k / 10) / 255)
    assert writer.finish().encoder == "libx264"
    assert notes == ["the pcm_s16le sound is encoded again with aac, to suit .mp4"]
    reader = ib.video.VideoReader("a.mp4")
    assert (reader.info.has_sound, reader.info.frames) == (True, 25)
    errors = [np.abs(np.asarray(frame, int) - waves(phase=k / 10)).mean() for k, frame in enumerate(reader)]
    assert len(errors) == 25
    assert max(errors) < 4
    with pytest.warns(UserWarning, match="the sound is left out"):
        ib.video.convert("a.mp4", "b.y4m")


@needs_ffmpeg
def test_alpha_is_written_and_read_or_else_refused():
    picture = np.zeros((16, 16, 4), np.uint8)
    picture[:, 7:] = 0, 200, 0, 255
    with ib.video.VideoWriter("a.webm", crf=0) as writer:
        writer.write(picture)
    [frame] = ib.video.VideoReader("a.webm", alpha=True)
    np.testing.assert_allclose(np.asarray(frame)[..., 3], picture[..., 3], atol=2)
    np.testing.assert_allclose(np.asarray(frame)[:, 7:], picture[:, 7:], atol=4)
    with pytest.raises(OSError, match="alpha=True"):
        ib.video.VideoReader("a.webm").read()
    with pytest.raises(ValueError, match="transparent pixels"):
        ib.video.VideoWriter("a.y4m").write(picture)
    with ib.video.VideoWriter("a.y4m", drop=["alpha"]) as writer:
        writer.write(np.full((2, 2, 4), (255, 255, 255, 51), np.uint8))
    assert ib.video.VideoReader("a.y4m", alpha=True).read()[0, 0].tolist() == [51, 51, 51, 255]


@needs_ffmpeg
def test_frames_have_times_of_their_own():
    times = [0, 0.02, 0.5, 0.54]
    with ib.video.VideoWriter("a.mp4", encoder="software") as writer:
        for time in times:
            writer.write(waves(), 7 + time)
        with pytest.raises(ValueError, match="not before the last"):
            writer.write(waves(), 7)
        with pytest.raises(ValueError, match="every frame has a time, or none"):
            writer.write(waves())
    with pytest.warns(UserWarning, match="the frame rate varies"):
        reader = ib.video.VideoReader("a.mp4")
    assert [reader.time for _ in reader] == pytest.approx(times, abs=1e-4)


def test_neither_an_input_nor_a_scale_is_lost():
    with ib.video.VideoWriter("a.y4m") as writer:
        with pytest.raises(ValueError, match="floats run from 0 to 1"):
            writer.write(waves().astype("float32"))
        writer.write(waves())
    with pytest.raises(OSError, match="would replace the input"):
        ib.video.convert("a.y4m", "./a.y4m", size=(2, 2))
    assert ib.video.VideoReader("a.y4m").info[:2] == (64, 48)


def test_nothing_is_left_by_an_exception_or_by_no_frames():
    def fail_after_one_frame():
        with ib.video.VideoWriter("a.y4m") as writer:
            writer.write(waves())
            writer.write(waves(height=2))

    with pytest.raises(ValueError, match="a frame is 64x2, but the video is 64x48"):
        fail_after_one_frame()
    with pytest.raises(OSError, match="no frame was written"), ib.video.VideoWriter("a.y4m"):
        pass
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": "640x480"}, TypeError, r"a size is \(width, height\)"),
        ({"size": (0, 4)}, ValueError, "0x4 has no pixels"),
        ({"frame_rate": float("nan")}, ValueError, "the frame rate is nan"),
        ({"blur": -1}, ValueError, "the blur is -1"),
        ({"encoder": "x264"}, ValueError, "those are auto, nvenc, software"),
        ({"input_layout": "yv12"}, ValueError, "not a YUV layout"),
        ({"size": (2, 2), "progress": lambda done, total: 1 / 0}, ZeroDivisionError, "division"),
    ],
)
def test_a_mistake_names_its_cause(options, error, message):
    Path("a.yuv").write_bytes(bytes(6))
    with pytest.raises(error, match=message):
        ib.video.convert("a.yuv", "b.y4m", **options)
    assert os.listdir() == ["a.yuv"]
