import ctypes
import shutil
import subprocess

import isobit as ib
import numpy as np
import pytest
from support import BUILD_DIR, assert_same, device_names

try:
    gl = ctypes.CDLL("libOpenGL.so.0")
    ctypes.CDLL("libEGL.so.1")
except OSError as error:
    pytest.skip(str(error), allow_module_level=True)

TEXTURE_2D, PIXEL_UNPACK_BUFFER, RGBA32F, RGBA, FLOAT = 0x0DE1, 0x88EC, 0x8814, 0x1908, 0x1406


def generated(function):
    name = ctypes.c_uint()
    function(1, ctypes.byref(name))
    return name.value


@pytest.mark.parametrize("device", device_names())
def test_an_array_returns_through_a_buffer_and_a_texture(device):
    pixels = np.random.default_rng(1).normal(size=(3, 5, 4)).astype("f4")
    with ib.opengl.HeadlessGl(device) as context, ib.opengl.GlLink(device) as link:
        assert link.is_direct == (device.startswith("cuda") and "NVIDIA" in context.renderer), link.why_not_direct
        buffer, texture = generated(gl.glGenBuffers), generated(gl.glGenTextures)
        link.write_buffer(buffer, ib.asarray(pixels, device=device))
        link.write_buffer(buffer, np.float32([7]), offset=4)
        gl.glBindBuffer(PIXEL_UNPACK_BUFFER, buffer)
        gl.glBindTexture(TEXTURE_2D, texture)
        gl.glTexImage2D(TEXTURE_2D, 0, RGBA32F, 5, 3, 0, RGBA, FLOAT, None)
        found = link.read_texture(texture)
        with pytest.raises(ValueError, match="-1 is not an OpenGL object"):
            link.read_texture(-1)
    pixels[0, 0, 1] = 7
    assert found.device == ib.Device(device)
    assert_same(found, pixels)
    with pytest.raises(ib.DeviceError, match="no OpenGL context is current"):
        ib.opengl.GlLink(device)


def test_the_example_encodes_moving_particles(tmp_path):
    example = BUILD_DIR / "examples/isobit_particle_video"
    if not example.exists():
        pytest.skip("the example was not built")
    video = tmp_path / ("particles.mp4" if shutil.which("ffmpeg") else "particles.y4m")
    subprocess.run([example, video, "4", "3000"], check=True)
    frames = np.stack(list(ib.video.VideoReader(video)))
    assert frames.shape == (4, 720, 1280, 3)
    lit = frames.max(-1) > 40
    # Each particle is a square of 2 by 2, and the box leaves the sides of the picture dark.
    assert all(3000 * 2 < count < 3000 * 8 for count in lit.sum((1, 2)))
    assert not lit[:, :, :150].any()
    assert (lit[0] & lit[3]).sum() < lit[0].sum() / 4
