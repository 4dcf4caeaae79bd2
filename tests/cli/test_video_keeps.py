"""What a video keeps by default: every frame at its time, its colours, depth, alpha, fields, streams and tags."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from driver import devices_under_test, refused, run
from videos import EVERY_FRAME, SOUND, convert, decoded, ffmpeg, make, psnr, streams

HLG = ("-vf", "setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67")


def encode(*arguments):
    return convert(*arguments, "--encoder", "software")


def probe(name, entries):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", entries, name]
    return json.loads(subprocess.check_output(command))


def times(name):
    frames = probe(name, "frame=media_type,best_effort_timestamp_time")["frames"]
    found = np.array([float(frame["best_effort_timestamp_time"]) for frame in frames if frame["media_type"] == "video"])
    return found - found[0]


def from_samples(name, samples, pixels, *options):
    """`samples` is (frames, height, width, channels), or else (frames, planes, height, width)."""
    height, width = samples.shape[1:3] if pixels == "rgba" else samples.shape[2:]
    samples.tofile("samples")
    ffmpeg(
        "-f", "rawvideo", "-pixel_format", pixels, "-video_size", f"{width}x{height}", "-i", "samples", *options, name
    )
    return name


def joined(name, *parts):
    Path("parts").write_text("".join(f"file {part}\n" for part in parts))
    ffmpeg("-f", "concat", "-i", "parts", "-c", "copy", name)
    return name


def flat(name, size, frames):
    ffmpeg("-f", "lavfi", "-i", f"color=white:size={size}:rate=30", "-frames:v", str(frames), "-cpu-used", "8", name)
    return name


def test_frames_of_another_size_are_fitted_to_the_first():
    joined("in.webm", flat("a.webm", "96x64", 9), flat("b.webm", "192x128", 6), flat("c.webm", "32x64", 3))
    result = run("video", "in.webm", "out.y4m")
    assert b"fitted to the first one's 96x64" in result.stderr
    luma = decoded("out.y4m").reshape(18, -1)[:, : 96 * 64].reshape(18, 64, 96)
    assert luma[:15].min() > 230
    assert luma[15:, :, 32:64].min() > 230
    assert luma[15:, :, :32].max() == luma[15:, :, 64:].max() == 16
    assert encode("in.webm", "out.mp4")["frames"] == 18
    np.testing.assert_allclose(times("out.mp4"), np.arange(18) / 30, atol=0.002)


def uneven(name, *options):
    """15 frames at 30 a second and then 30 at 60."""
    return make(
        name, "-vf", "select=gte(n\\,30)+not(mod(n\\,2))", *EVERY_FRAME, *options, rate="60", frames=60, inputs=SOUND
    )


@pytest.mark.parametrize(
    ("source", "target"),
    [*(("mkv", ending) for ending in ("mkv", "mp4", "mov", "webm", "ts", "flv", "avi")), ("mp4", "mp4"), ("ts", "mkv")],
)
def test_each_frame_keeps_its_own_time(source, target):
    uneven(f"in.{source}", "-bf", "0")
    assert encode(f"in.{source}", f"out.{target}")["frames"] == 45
    np.testing.assert_allclose(times(f"out.{target}"), [*np.arange(15) / 30, *np.arange(30, 60) / 60], atol=0.002)
    assert psnr(decoded(f"out.{target}"), decoded(f"in.{source}")) > 36
    assert convert(f"out.{target}", "back.y4m")["frames"] == 45


def test_a_file_without_times_gets_each_frame_once_at_the_mean_rate():
    report = convert(uneven("in.mkv"), "out.y4m")
    assert np.divide(*report["frame_rate"]) == pytest.approx(45, abs=0.3)
    np.testing.assert_array_equal(decoded("out.y4m"), decoded("in.mkv"))


def test_frames_with_one_time_are_all_kept():
    make("in.mkv", "-c:v", "ffv1", "-bsf:v", "setts=ts=floor(TS/100)*100", frames=9)
    assert encode("in.mkv", "out.mp4")["frames"] == int(streams("out.mp4")[0]["nb_read_frames"]) == 9


@pytest.mark.parametrize("name", ["in.h264", "in.m2v", "in.mpg"])
def test_a_stream_without_times_keeps_its_frames_and_rate(name):
    report = convert(make(name, rate="30"), "out.y4m")
    assert (report["frames"], report["frame_rate"]) == (30, [30, 1])


def test_recordings_that_were_joined_byte_by_byte():
    Path("in.ts").write_bytes(Path(make("a.ts", frames=48, inputs=SOUND)).read_bytes() * 2)
    assert "-c copy OUT.mkv" in refused("video", "in.ts", "out.mp4")
    ffmpeg("-i", "in.ts", "-c", "copy", "mended.mkv")
    assert encode("mended.mkv", "out.mp4")["frames"] == 96


@pytest.mark.parametrize(("option", "rate", "beep"), [("--fps", 60, 0.25), ("--input-fps", 10, 1.5)])
def test_sound_follows_a_new_speed(option, rate, beep):
    make("in.mkv", "-c:a", "flac", rate="30", inputs=("-f", "lavfi", "-i", "sine=duration=0.5,adelay=500"))
    assert encode("in.mkv", "out.mov", option, str(rate))["has_sound"]
    samples = np.frombuffer(ffmpeg("-i", "out.mov", "-vn", "-ar", "8000", "-f", "f32le", "-"), np.float32)
    assert np.argmax(np.abs(samples) > 0.05) / 8000 == pytest.approx(beep, rel=0.12)
    assert np.abs(np.fft.rfft(samples)).argmax() * 8000 / len(samples) == pytest.approx(440, abs=5)


def test_a_range_is_converted_and_never_relabelled():
    Path("in.y4m").write_bytes(b"YUV4MPEG2 W2 H2\nFRAME\n" + bytes([16, 16, 235, 235, 128, 240]))
    convert("in.y4m", "full.y4m", "--range", "full")
    assert Path("full.y4m").read_bytes().endswith(b"FULL\nFRAME\n" + bytes([0, 0, 255, 255, 128, 255]))
    convert("full.y4m", "out.yuv")
    assert list(Path("out.yuv").read_bytes()) == [16, 16, 235, 235, 128, 240]
    raw = ("out.yuv", "again.yuv", "--size", "2x2", "--range", "full")
    assert "`--input-range limited` converts" in refused("video", *raw)
    convert(*raw, "--input-range", "limited")
    assert list(Path("again.yuv").read_bytes()) == [0, 0, 255, 255, 128, 255]


def test_a_matrix_is_converted_and_never_relabelled():
    # Red, in BT.601 and in BT.709.
    old, new = [81, 90, 240], [63, 102, 240]
    from_samples(
        "in.mp4", np.tile(np.uint8(old)[:, None, None], (1, 1, 16, 16)), "yuv444p", "-pix_fmt", "yuv420p", "-qp", "0"
    )
    encode("in.mp4", "out.mp4", "--matrix", "bt709", "--crf", "0")
    assert streams("out.mp4")[0]["color_space"] == "bt709"
    np.testing.assert_allclose(decoded("out.mp4")[[0, 256, 320]], new, atol=1)
    # Y4M cannot say BT.709, and at this size readers assume the other.
    convert("out.mp4", "back.y4m")
    np.testing.assert_allclose(decoded("back.y4m")[[0, 256, 320]], old, atol=1)


def test_sound_that_ffmpeg_cannot_decode():
    def with_unknown_sound(*maps):
        make("plain.mov", "-y", *maps, frames=3, inputs=SOUND)
        Path("in.mov").write_bytes(Path("plain.mov").read_bytes().replace(b"sowt", b"apac"))

    with_unknown_sound("-map", "0", "-map", "1", "-map", "1", "-c:a:0", "aac", "-c:a:1", "pcm_s16le")
    for name in ("out.mp4", "out.mov", "out.webm"):
        assert b"cannot decode it" in run("video", "in.mov", name, "--encoder", "software").stderr
        assert [stream["codec_type"] for stream in streams(name)] == ["video", "audio"]
    with_unknown_sound("-c:a", "pcm_s16le")
    assert "--drop sound" in refused("video", "in.mov", "out.mp4")
    assert not encode("in.mov", "out.mp4", "--drop", "sound")["has_sound"]


def white_square(frames=3):
    """On a transparent red."""
    samples = np.tile(np.uint8([255, 0, 0, 0]), (frames, 32, 32, 1))
    samples[:, 8:24, 8:24] = 255
    return samples


@pytest.mark.parametrize(
    ("name", "options"),
    [("in.webm", ("-pix_fmt", "yuva420p", "-lossless", "1")), ("in.mov", ("-c:v", "qtrle")), ("in.apng", ())],
)
def test_alpha_is_kept_or_refused(name, options):
    from_samples(name, white_square(), "rgba", *options)
    encode(name, "out.webm", "--size", "20x20", "--crf", "0")
    data = ffmpeg("-c:v", "libvpx-vp9", "-i", "out.webm", "-f", "rawvideo", "-pix_fmt", "rgba", "-")
    found = np.frombuffer(data, np.uint8).reshape(3, 20, 20, 4)
    assert (found[:, 0, 0, 3].max(), found[:, 10, 10, 3].min()) == (0, 255)
    assert found[..., :3][found[..., 3] > 100].min() > 225
    for target in ("out.mp4", "out.y4m"):
        assert "only .webm holds" in refused("video", name, target)
        assert not Path(target).exists()
    convert(name, "out.y4m", "--drop", "alpha")
    assert decoded("out.y4m", pixels="rgb24").reshape(3, 32, 32, 3)[:, 0, 0].max() == 0


def test_alpha_that_is_opaque_is_no_loss():
    make("in.mov", "-c:v", "prores_ks", "-profile:v", "4444", frames=2, pixels="yuva444p10le")
    encode("in.mov", "out.mp4")
    assert streams("out.mp4")[0]["pix_fmt"] == "yuv420p10le"
    assert psnr(decoded("out.mp4"), decoded("in.mov")) > 38


@pytest.mark.parametrize("ending", ["mp4", "mov", "mkv", "webm"])
def test_tags_chapters_subtitles_and_labels_are_kept(ending):
    Path("in.srt").write_text("1\n00:00:00,200 --> 00:00:00,800\nHello\n")
    Path("tags").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=9\ntitle=One\n")
    tags = {"title": 'Café "1"\n-y', "date": "2019", "creation_time": "2019-05-06T07:08:09.000000Z"}
    options = [word for tag in tags.items() for word in ("-metadata", "=".join(tag))]
    options += ["-metadata:s:a", "language=fra", "-vf", "setparams=color_trc=linear:color_primaries=film"]
    make("in.mkv", *options, "-c:a", "flac", inputs=(*SOUND, "-i", "in.srt", "-i", "tags"))
    encode("in.mkv", name := f"out.{ending}", "--size", "48x32")
    found = probe(name, "format_tags:chapter_tags")
    assert {key.lower(): value for key, value in found["format"]["tags"].items()}.items() >= tags.items()
    assert found["chapters"][0]["tags"]["title"] == "One"
    video, sound, *_ = streams(name)
    assert (video["color_transfer"], video["color_primaries"], sound["tags"]["language"]) == ("linear", "film", "fra")
    assert b"Hello" in ffmpeg("-i", name, "-map", "0:s:0", "-f", "srt", "-")


def test_no_label_is_invented():
    encode(make("in.mp4", frames=1), "out.mp4")
    assert not {"color_transfer", "color_primaries"} & set(streams("out.mp4")[0])


def test_a_stream_with_no_place_is_refused():
    Path("in.srt").write_text("1\n00:00:00,000 --> 00:00:00,800\nHello\n")
    make("text.mkv", frames=2, inputs=("-i", "in.srt"))
    make("two.mkv", "-map", "0", "-map", "0", frames=2)
    for name, target, cause in (("text.mkv", "out.avi", "use .mkv"), ("two.mkv", "out.mkv", "a second video")):
        assert cause in refused("video", name, target)
        encode(name, target, "--drop", "streams")
        assert len(streams(target)) == 1


def test_a_cover_is_kept():
    make("cover.png", frames=1, pixels="rgb24")
    maps = ("-map", "0", "-map", "1", "-c", "copy", "-disposition:1", "attached_pic")
    ffmpeg("-i", make("plain.mp4", frames=3), "-i", "cover.png", *maps, "in.mp4")
    encode("in.mp4", "out.mp4")
    assert [(s["codec_name"], s["disposition"]["attached_pic"]) for s in streams("out.mp4")] == [
        ("h264", 0),
        ("png", 1),
    ]


def test_deep_samples_are_kept():
    ramp = np.full((1, 3, 8, 512), 512, "<u2")
    ramp[:, 0] = 200 + np.arange(512)
    from_samples("in.mkv", ramp, "yuv444p10le", "-c:v", "ffv1")
    for device in devices_under_test():
        convert("in.mkv", "out.y4m", "--size", "512x4", "--device", device)
        np.testing.assert_array_equal(decoded("out.y4m", pixels="yuv444p10le").view("<u2"), ramp[:, :, :4].ravel())
    encode("out.y4m", "out.webm", "--crf", "0")
    assert np.abs(decoded("out.webm", pixels="yuv420p10le").view("<u2")[:512] - ramp[0, 0, 0].astype(int)).max() <= 1
    convert("out.y4m", "out.yuv")
    assert np.abs(np.fromfile("out.yuv", np.uint8)[:512] - ramp[0, 0, 0] / 4).max() == 0.5


def test_hdr_is_kept_where_it_can_be_labelled():
    make("in.mp4", *HLG, frames=3, pixels="yuv420p10le")
    labels = ("pix_fmt", "color_space", "color_primaries", "color_transfer")
    encode("in.mp4", "out.mp4", "--size", "48x32")
    assert [streams("out.mp4")[0][label] for label in labels] == ["yuv420p10le", "bt2020nc", "bt2020", "arib-std-b67"]
    assert psnr(decoded("out.mp4"), decoded("in.mp4", "-vf", "scale=48:32:flags=bilinear")) > 34
    encode("in.mp4", "plain.mp4", "--drop", "depth")
    assert [streams("plain.mp4")[0][label] for label in labels] == ["yuv420p", "bt709", "bt709", "bt709"]


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084", "bt709"])
def test_hdr_and_wide_colours_become_standard_where_it_cannot(transfer):
    """A brown of BT.709 at 30, 15 and 5% of the reference white, coded as BT.2087 and BT.2100 say."""
    light = np.array([0.3, 0.15, 0.05])
    wide = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]) @ light
    weights = np.array([0.2627, 0.678, 0.0593])
    power = (wide * 0.0203) ** 0.1593017578125
    scene = wide * 0.203 * (weights @ wide * 0.203) ** (-0.2 / 1.2)
    signal = {
        "smpte2084": ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375,
        "arib-std-b67": np.where(
            scene <= 1 / 12, np.sqrt(3 * scene), 0.178833 * np.log(abs(12 * scene - 0.284669)) + 0.559911
        ),
        "bt709": wide ** (1 / 2.4),
    }[transfer]
    luma = weights @ signal
    codes = [64 + 876 * luma, 512 + 896 * (signal[2] - luma) / 1.8814, 512 + 896 * (signal[0] - luma) / 1.4746]
    labels = HLG[1].replace("arib-std-b67", transfer)
    samples = np.tile(np.rint(codes).astype("<u2")[:, None, None], (1, 1, 16, 16))
    from_samples("in.mkv", samples, "yuv444p10le", "-vf", labels, "-c:v", "ffv1")
    for device in devices_under_test():
        convert("in.mkv", f"{device}.y4m", "--device", device)
    assert len({Path(f"{device}.y4m").read_bytes() for device in devices_under_test()}) == 1
    np.testing.assert_allclose(decoded(f"{device}.y4m", pixels="rgb24")[:3], 255 * light ** (1 / 2.4), atol=2.5)


@pytest.mark.parametrize("order", ["t", "b"])
def test_fields_stay_apart(order):
    luma = np.tile(np.uint8([[40], [200]]), (16, 32))
    Path("in.y4m").write_bytes(f"YUV4MPEG2 W32 H32 I{order}\nFRAME\n".encode() + luma.tobytes() + b"\x80" * 512)
    encode("in.y4m", "out.mp4", "--size", "16x16", "--blur", "1")
    convert("out.mp4", "back.y4m")
    assert f" I{order} ".encode() in Path("back.y4m").read_bytes()[:80]
    np.testing.assert_allclose(decoded("back.y4m")[:256].reshape(16, 16), luma[:16, :16], atol=3)
    encode("in.y4m", "out.webm")
    assert np.ptp(decoded("out.webm")[:1024].reshape(32, 32)[4:-4]) < 20


def test_the_shape_of_pixels_is_kept():
    encode(make("in.mp4", "-vf", "setsar=64/45", frames=1), "out.mp4")
    assert streams("out.mp4")[0]["sample_aspect_ratio"] == "64:45"


@pytest.mark.parametrize(("name", "layout"), [("out.nv12", "i420"), ("out.mp4", "i444"), ("out.y4m", "nv12")])
def test_a_layout_that_the_name_rules_out_is_refused(name, layout):
    assert f"not {layout}" in refused("video", make("in.y4m", frames=1), name, "--layout", layout)
