"""What a picture file holds beside its first frame's pixels is kept, or the file is refused. Pillow is the judge."""

import io
import struct

import isobit as ib
import numpy as np
import pytest
from support import assert_same, device_names, need
from test_image_files import chunk, photo, png, saved

TITLE, ORIENTATION, CAMERA, TAKEN, PLACE = 0x10E, 0x112, 0x8769, 0x9003, 0x8825


@pytest.fixture
def pillow():
    return need("PIL.Image")


def profile(space=b"RGB "):
    """Longer than one of JPEG's segments."""
    return bytes(16) + space + np.random.default_rng(0).bytes(70000)


@pytest.mark.parametrize("source", ["png", "jpeg"])
@pytest.mark.parametrize("target", ["png", "jpeg"])
def test_the_profile_title_date_and_density_reach_the_next_file(pillow, source, target):
    exif = pillow.Exif()
    exif.update({TITLE: "Harbour", ORIENTATION: 6, CAMERA: {TAKEN: "2019:05:06 07:08:09"}, PLACE: {1: "N"}})
    content = saved(pillow.fromarray(photo()), source, icc_profile=profile(), exif=exif.tobytes(), dpi=(300, 300))
    for device in device_names():
        image = ib.image.decode(content).to_device(device)
        image = ib.image.gaussian_blur(ib.image.resize(255 - image[::-1], 20, 10), 1)
        result = pillow.open(io.BytesIO(ib.image.encode(ib.concat([image, image]) / np.float32(255), format=target)))
        assert result.info["icc_profile"] == profile()
        assert result.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert {tag: value for tag, value in result.getexif().items() if tag != CAMERA} == {TITLE: "Harbour"}
        assert result.getexif().get_ifd(CAMERA) == {TAKEN: "2019:05:06 07:08:09"}
    for plain in (image[..., 0], np.asarray(image)):
        assert "icc_profile" not in pillow.open(io.BytesIO(ib.image.encode(plain, format=target))).info


def test_png_keeps_its_gamma_and_texts_and_jpeg_gets_the_same_light():
    labels = chunk(b"gAMA", struct.pack(">I", 100000)) + chunk(b"tEXt", b"Title\0Harbour")
    image = ib.image.decode(png(np.full((8, 8, 1), 64), 0, 8, extra=labels))
    assert labels in ib.image.encode(image)
    assert ib.image.decode(ib.image.encode(image, format="jpeg"))[0, 0, 0].item() == round(
        255 * (64 / 255) ** (1 / 2.2)
    )
    hdr = ib.image.decode(png(photo(), 2, 8, extra=chunk(b"cICP", bytes([9, 16, 0, 1]))))
    with pytest.raises(ValueError, match="use PNG"):
        ib.image.encode(hdr, format="jpeg")


def test_inks_that_need_their_profile_are_refused(pillow):
    with pytest.raises(OSError, match="convert it to RGB"):
        ib.image.decode(saved(pillow.new("CMYK", (8, 8)), "jpeg", icc_profile=profile(b"CMYK")))


def test_further_frames_are_refused(pillow):
    first, second = pillow.fromarray(photo()), pillow.fromarray(255 - photo())
    animation = saved(first, "png", save_all=True, append_images=[second])
    with_preview = saved(first, "mpo", save_all=True, append_images=[second])
    ib.image.decode(with_preview)
    # The kinds of the two entries become that of a stereo pair.
    at = with_preview.rindex(struct.pack("<I", 0x30000), 0, with_preview.index(b"\xff\xdb"))
    pair = bytearray(with_preview)
    pair[at : at + 4] = pair[at + 16 : at + 20] = struct.pack("<I", 0x20002)
    for content in (animation, pair):
        with pytest.raises(OSError, match="holds 2 frames"):
            ib.image.decode(content)
    assert_same(ib.image.decode(animation, first_frame=True), photo())
