"""PNG against files built here from the specification, and JPEG against Pillow."""

import io
import os
import struct
import zlib
from pathlib import Path

import isobit as ib
import numpy as np
import pytest
from support import assert_same, need

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
# By colour type: the channels, and the bit depths that it allows.
KINDS = {0: (1, [1, 2, 4, 8, 16]), 2: (3, [8, 16]), 3: (1, [1, 2, 4, 8]), 4: (2, [8, 16]), 6: (4, [8, 16])}


@pytest.fixture
def pillow():
    return need("PIL.Image")


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(samples, colour, depth, *, interlaced=False, extra=b"", claimed=None):
    rows = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            rows += b"\0" + np.packbits(bits).tobytes() if row.size else b""
    header = struct.pack(">IIBBBBB", *(claimed or samples.shape[1::-1]), depth, colour, 0, 0, interlaced)
    data = chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + data + chunk(b"IEND", b"")


def photo():
    y, x = np.indices((37, 50))
    return np.dstack([5 * x, 6 * y, 128 + 100 * np.sin(x / 5 + y / 7)]).astype("uint8")


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(("colour", "depth"), [(c, d) for c, (_, depths) in KINDS.items() for d in depths])
@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("transparent", [False, True])
def test_every_kind_of_png(colour, depth, interlaced, transparent):
    random = np.random.default_rng(depth)
    samples = random.integers(0, 2**depth, (11, 13, KINDS[colour][0]))
    white = 65535 if depth == 16 else 255
    # Gamma must not change the samples.
    extra, expected = chunk(b"gAMA", struct.pack(">I", 100000)), samples * (white // (2**depth - 1))
    if colour == 3:
        palette = random.integers(0, 256, (2**depth, 4), "uint8")
        palette[-1, 3] = 255
        extra += chunk(b"PLTE", palette[:, :3].tobytes()) + chunk(b"tRNS", palette[:-1, 3].tobytes()) * transparent
        expected = palette[samples[..., 0], : 3 + transparent]
    elif transparent and colour < 4:
        extra += chunk(b"tRNS", samples[0, 0].astype(">u2").tobytes())
        expected = np.dstack([expected, white * (samples != samples[0, 0]).any(-1)])
    content = png(samples, colour, depth, interlaced=interlaced, extra=extra)
    assert_same(ib.image.decode(content), expected.astype("uint16" if depth == 16 else "uint8"))


def test_public_files(pillow):
    if "ISOBIT_TEST_DATA" not in os.environ or not (Path(os.environ["ISOBIT_TEST_DATA"]) / "images").is_dir():
        pytest.skip("ISOBIT_TEST_DATA has no images")
    files = list(Path(os.environ["ISOBIT_TEST_DATA"]).glob("images/*/*.[pj][np]g"))
    assert files
    for file in files:
        ours, theirs = np.asarray(ib.image.load(file)), pillow.open(file)
        if not theirs.mode.startswith("I"):
            # Pillow keeps the high byte of 16-bit colour.
            ours = ours >> 8 if ours.dtype == np.uint16 else ours
            theirs = theirs.convert(["L", "LA", "RGB", "RGBA"][ours.shape[2] - 1])
        np.testing.assert_array_equal(ours, np.atleast_3d(theirs), err_msg=file.name)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_every_bit(pillow, tmp_path, channels):
    deep = np.random.default_rng(0).integers(0, 65536, (9, 14, channels), "uint16")
    ib.image.save(tmp_path / "a.PNG", deep)
    assert_same(ib.image.load(tmp_path / "a.PNG"), deep)
    assert_same(ib.image.decode(ib.image.encode(deep / 65535, bit_depth=16)), deep)
    shallow = deep.astype("uint8")[::-1]
    np.testing.assert_array_equal(np.atleast_3d(pillow.open(io.BytesIO(ib.image.encode(shallow)))), shallow)


def tall_picture(channels):
    """A ramp with noise, a flat stretch, a repeated pattern, and a few rows of pure noise."""
    rng = np.random.default_rng(channels)
    picture = np.add.outer(np.arange(1203) // 9, np.arange(411) // 5)[..., None] + rng.integers(
        0, 9, (1203, 411, channels)
    )
    picture[300:600] = 77
    picture[600:900] = np.tile(rng.integers(0, 256, (5, 137, channels)), (60, 3, 1))
    picture[-9:] = rng.integers(0, 256, (9, 411, channels))
    return picture.astype("uint8")


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_png_of_many_bands_is_exact_and_small(pillow, channels):
    picture = tall_picture(channels)
    content = ib.image.encode(picture)
    np.testing.assert_array_equal(np.atleast_3d(pillow.open(io.BytesIO(content))), picture)
    assert len(content) < 1.4 * len(saved(pillow.fromarray(picture.squeeze()), "PNG"))
    deep = picture.astype("uint16") * 251
    assert_same(ib.image.decode(ib.image.encode(deep)), deep)


@pytest.mark.parametrize(("channels", "quality"), [(1, 95), (3, 100), (3, 89), (3, 5)])
def test_a_jpeg_of_many_bands_has_the_pixels_of_a_whole_one(pillow, channels, quality):
    picture = np.tile(tall_picture(channels), (1, 3, 1))
    content = ib.image.encode(picture, format="jpeg", quality=quality)
    whole = saved(pillow.fromarray(picture.squeeze()), "JPEG", quality=quality, subsampling=0 if quality >= 90 else 2)
    assert_same(ib.image.decode(content), np.atleast_3d(pillow.open(io.BytesIO(whole))))
    assert len(content) < len(whole)


def test_a_png_may_be_wider_than_a_million_pixels():
    assert ib.image.decode(ib.image.encode(ib.ones((1, 1_200_000), bool))).min().item() == 255


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 1}, {"subsampling": 2, "progressive": True}])
def test_jpeg_decodes_as_in_pillow(pillow, mode, options):
    content = saved(pillow.fromarray(photo()).convert(mode), "JPEG", **options)
    expected = pillow.open(io.BytesIO(content)).convert("L" if mode == "L" else "RGB")
    assert_same(ib.image.decode(content), np.atleast_3d(expected))


def test_jpeg_is_repeatable_and_faithful(pillow):
    pattern = (np.arange(24 * 31 * 3) ** 2 % 251).reshape(24, 31, 3).astype("uint8")
    assert (
        ib.digest(ib.image.decode(ib.image.encode(pattern, format="jpeg", quality=80)))
        == "b61aefffdfaac5541b448a4c8f5db402"
    )
    best, worst = (ib.image.encode(photo(), format="jpeg", quality=quality) for quality in (100, 10))
    assert np.abs(np.asarray(pillow.open(io.BytesIO(best)), int) - photo()).max() <= 4
    assert len(worst) < len(best) / 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("orientation", range(10))
def test_orientation(pillow, kind, order, orientation):
    exif = (b"II" if order == "<" else b"MM") + struct.pack(
        order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0
    )
    content = saved(pillow.fromarray(photo()), kind, exif=b"Exif\0\0" + exif)
    stored = pillow.open(io.BytesIO(content))
    assert_same(ib.image.decode(content, apply_orientation=False), stored)
    assert_same(ib.image.decode(content), need("PIL.ImageOps").exif_transpose(stored))


@pytest.mark.parametrize(("kind", "options"), [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True})])
def test_every_truncation_is_refused(pillow, kind, options):
    content = saved(pillow.fromarray(photo()), kind, **options)
    for length in range(1, len(content)):
        with pytest.raises(OSError, match=f"the {kind} file is truncated"):
            ib.image.decode(content[:length])


def test_every_damaged_byte_of_a_png_is_refused():
    content = png(photo()[:4, :4], 2, 8, extra=chunk(b"tRNS", bytes(6)))
    for at in range(len(content)):
        with pytest.raises(OSError, match="PNG"):
            ib.image.decode(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])


def test_sizes_past_the_limit_are_refused_at_once():
    with pytest.raises(OSError, match="2000000000x2000000000, which is over the limit of 268435456 pixels"):
        ib.image.decode(png(photo(), 2, 8, claimed=(2 * 10**9, 2 * 10**9)))
    with pytest.raises(OSError, match="too short for 268435456x1 pixels"):
        ib.image.decode(png(photo(), 2, 8, claimed=(2**28, 1)))
    jpeg = ib.image.encode(photo(), format="jpeg")
    for side, message in ((65000, "65000x65000, which is over the limit"), (16000, "premature end")):
        with pytest.raises(OSError, match=message):
            ib.image.decode(jpeg.replace(struct.pack(">HH", 37, 50), struct.pack(">HH", side, side), 1))
    assert ib.image.decode(jpeg, max_pixels=37 * 50).shape == (37, 50, 3)
    with pytest.raises(OSError, match="limit of 1849 pixels"):
        ib.image.decode(jpeg, max_pixels=37 * 50 - 1)


@pytest.mark.parametrize(
    ("name", "image", "options", "message"),
    [
        ("a.bmp", photo(), {}, "must end in .png"),
        ("a.png", photo()[None], {}, r"shape \(1, 37, 50, 3\)"),
        ("a.png", photo()[:0], {}, "at least one pixel"),
        ("a.png", photo().astype("int32"), {}, "is int32; cast it"),
        ("a.jpg", photo()[..., :2], {}, "transparent pixels"),
        ("a.png", np.array([[10.0, 100, 200]]), {}, "run from 10 to 200, but in a picture floats run from 0 to 1"),
        ("a.png", np.linspace(-1, 1, 64).reshape(8, 8), {}, "run from -1 to 1"),
        ("a.png", np.eye(100, dtype="float16") * 255, {}, "run from 0 to 255"),
        ("a.png", np.array([[0.5, np.nan]]), {}, "holds NaN"),
        ("a.png", photo(), {"format": "jpeg"}, "another format than JPEG"),
        ("a.TIFF", photo(), {"format": "png"}, "another format than PNG"),
        ("a.jpg", photo(), {"quality": 0}, "quality is 0"),
        ("a.jpg", photo(), {"bit_depth": 16}, "bit_depth is 16"),
        ("a.jpg", np.zeros((1, 70000), "uint8"), {}, "at most 65500"),
    ],
)
def test_a_refused_save_leaves_the_old_file(tmp_path, name, image, options, message):
    (tmp_path / name).write_text("old")
    with pytest.raises((ValueError, OSError), match=message):
        ib.image.save(tmp_path / name, image, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_overshoot_of_a_filter_is_clipped():
    square = np.zeros((100, 100), "float32")
    square[40:60, 40:60] = 1
    sharpen = [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]
    for result in (ib.image.resize(square, 300, 300, method="lanczos"), ib.image.convolve2d(square, sharpen)):
        assert result.max().item() > 1.1
        assert_same(ib.image.decode(ib.image.encode(result))[..., 0], ib.image.convert(result, "uint8"))
