"""Filters against SciPy and Pillow, and blocks and stereo against NumPy."""

import isobit as ib
import numpy as np
import pytest
from support import assert_same, device_names, need

BORDERS = ["reflect", "mirror", "nearest", "wrap", "constant"]
# tests/image holds OpenCL on the CPU, which compiles slowly, to the same bits.
DEVICES = [name for name in device_names() if name == "cpu" or ib.Device(name).info.is_gpu]


@pytest.fixture(params=DEVICES)
def on(request):
    return lambda values: ib.asarray(values, device=request.param)


@pytest.fixture
def ndimage():
    return need("scipy.ndimage")


def noise(*shape, dtype="float32"):
    values = np.random.default_rng(len(shape)).random(shape)
    return (values if dtype == "float32" else values * np.iinfo(dtype).max).astype(dtype)


def host(array):
    return np.asarray(ib.asarray(array, device="cpu"))


def assert_near(ours, exact, like):
    """An integer is the nearest one, but for what float32 loses on the way."""
    ours = host(ours)
    assert (ours.dtype, ours.shape) == (like.dtype, exact.shape)
    if like.dtype == np.float32:
        np.testing.assert_allclose(ours, exact, rtol=0, atol=2e-6)
    else:
        white = np.iinfo(like.dtype).max
        np.testing.assert_allclose(ours, exact.clip(0, white), rtol=0, atol=0.5 + 1e-6 * white)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "dtype", "sigma"),
    [((90, 301), "float32", 2), ((33, 47, 3), "uint8", (0.7, 3.2)), ((2, 9, 5, 5), "uint16", 15)],
)
def test_gaussian_blur(on, ndimage, border, shape, dtype, sigma):
    image = noise(*shape, dtype=dtype)
    axes = (0, 1) if len(shape) < 4 else (1, 2)
    exact = ndimage.gaussian_filter(image.astype(float), sigma, mode=border, cval=0.75, axes=axes)
    assert_near(ib.image.gaussian_blur(on(image), sigma, border=border, fill=0.75), exact, image)


def test_colours_are_weighted_by_alpha(on, ndimage):
    image = noise(19, 23, 4, dtype="uint16")
    alpha = ndimage.gaussian_filter(image[..., 3:].astype(float), (2, 2, 0))
    colours = ndimage.gaussian_filter(image[..., :3] * image[..., 3:].astype(float), (2, 2, 0)) / alpha
    assert_near(ib.image.gaussian_blur(on(image), 2), np.dstack([colours, alpha]), image)


def test_the_defaults_are_scipys(ndimage):
    image = noise(40, 40)
    assert_near(ib.image.gaussian_blur(image, 1.4), ndimage.gaussian_filter(image, 1.4), image)
    assert_near(ib.image.gaussian_blur(image, 3, truncate=1.5), ndimage.gaussian_filter(image, 3, truncate=1.5), image)
    assert_same(ib.image.gaussian_blur(image, 0), image)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("size", [(3, 3), (4, 6), (1, 5), (7, 2)])
def test_convolution(on, ndimage, border, size):
    kernel = (noise(*size) - 0.3) / np.prod(size) * 3
    for image in (noise(19, 23, 2), noise(19, 23, 3, dtype="uint8")):
        for ours, theirs in ((ib.image.convolve2d, ndimage.convolve), (ib.image.correlate2d, ndimage.correlate)):
            exact = theirs(image.astype(float), kernel[..., None], mode=border, cval=2)
            assert_near(ours(on(image), kernel, border=border, fill=2), exact, image)


def test_motion_kernels():
    def kernel(length, angle):
        return np.asarray(ib.image.motion_kernel(length, angle))

    assert kernel(1, 33).tolist() == [[1]]
    assert_same(ib.image.motion_kernel(5, 180), np.full((1, 5), 0.2, "float32"))
    assert kernel(4, -90).tolist() == [[0.125], [0.25], [0.25], [0.25], [0.125]]
    for angle in (20, 45, 115, 250, -725):
        weights = kernel(41, angle).astype(float)
        down, right = np.indices(weights.shape) - np.array(weights.shape)[:, None, None] // 2
        along = right * np.cos(np.radians(angle)) - down * np.sin(np.radians(angle))
        assert weights.sum() == pytest.approx(1)
        assert (weights * along**2).sum() == pytest.approx(41**2 / 12, rel=0.04)
        assert (weights * (right**2 + down**2 - along**2)).sum() < 0.25


@pytest.mark.parametrize("block", [None, 16, 35, 1000])
def test_motion_blur(on, ndimage, block):
    image = noise(35, 50, 3, dtype="uint8")
    kernel = np.asarray(ib.image.motion_kernel(7, 30))[..., None]
    exact, side = image.astype(float), block or 50
    for top in range(0, 35, side):
        for left in range(0, 50, side):
            part = exact[top : top + side, left : left + side]
            for _ in range(3):
                part[:] = ndimage.convolve(part, kernel)
    assert_near(ib.image.motion_blur(on(image), 7, 30, block=block, iterations=3), exact, image)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("size", [(50, 71), (7, 9), (60, 5), (20, 31)])
def test_linear_resize_is_scipys_zoom(on, ndimage, border, size):
    image = noise(20, 30)
    mode = f"grid-{border}" if border in ("wrap", "constant") else border
    exact = ndimage.zoom(image, np.divide(size, image.shape), order=1, mode=mode, cval=3, grid_mode=True)
    assert_near(ib.image.resize(on(image), *size, border=border, fill=3, antialias=False), exact, image)


@pytest.mark.parametrize("size", [(200, 301), (31, 43), (150, 40)])
@pytest.mark.parametrize(("method", "theirs"), [("linear", "BILINEAR"), ("cubic", "BICUBIC"), ("lanczos", "LANCZOS")])
def test_resize_is_pillows_away_from_the_edges(on, size, method, theirs):
    pillow = need("PIL.Image")
    image = noise(90, 120)
    exact = np.asarray(pillow.fromarray(image).resize(size[::-1], getattr(pillow.Resampling, theirs)))
    assert_near(ib.image.resize(on(image), *size, method=method)[9:-9, 9:-9], exact[9:-9, 9:-9], image)


@pytest.mark.parametrize("size", [(4, 5), (7, 33), (1, 1)])
def test_area_and_nearest(on, size):
    image = noise(12, 15, 3, dtype="uint16")
    fine = image.repeat(size[0], 0).repeat(size[1], 1).reshape(size[0], 12, size[1], 15, 3)
    assert_near(ib.image.resize(on(image), *size, method="area"), fine.mean((1, 3)), image)
    nearest = ib.image.resize(on(image.astype("int64")), *size, method="nearest")
    np.testing.assert_array_equal(host(nearest), fine[:, 6, :, 7])


def test_distinct_blocks_of_any_size(on):
    image = noise(870, 1024, dtype="uint8")
    blocks = ib.image.to_blocks(on(image), 64)
    padded = np.pad(image, ((0, 26), (0, 0)))
    np.testing.assert_array_equal(host(blocks), padded.reshape(14, 64, 16, 64, 1).swapaxes(1, 2), strict=True)
    np.testing.assert_array_equal(host(ib.image.from_blocks(blocks, image.shape)), image, strict=True)
    last = ib.image.to_blocks(on(image), (100, 2000), border="reflect")[-1, 0, ..., 0]
    np.testing.assert_array_equal(host(last), np.pad(image, ((0, 30), (0, 976)), "symmetric")[800:])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int64", "uint64", "float16", "float32"])
@pytest.mark.parametrize("step", [1, (2, 3)])
def test_sliding_blocks(on, dtype, step):
    bits = np.random.default_rng(0).integers(0, 2**64, (2, 9, 10, 3), "uint64")
    image = (bits % 2 if dtype == "bool" else bits / 2**60 if "float" in dtype else bits).astype(dtype)
    blocks = ib.image.to_blocks(on(image), (3, 4), step)
    rows, columns = np.broadcast_to(step, 2)
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 4), (1, 2))[:, ::rows, ::columns]
    np.testing.assert_array_equal(host(blocks), np.moveaxis(windows, 3, -1), strict=True)
    np.testing.assert_array_equal(host(ib.image.from_blocks(blocks, image.shape, step)), image, strict=True)


def test_overlaps_are_averaged_and_take_no_memory():
    blocks = np.array([[9, 1], [2, 4], [1, -7], [-8, 0]], "int16").reshape(1, 4, 1, 2, 1)
    assert ib.image.from_blocks(blocks, (1, 5), 1).tolist() == [[9, 2, 2, -8, 0]]
    assert ib.image.from_blocks(blocks / 2, (1, 5), 1).tolist() == [[4.5, 0.75, 1.25, -3.75, 0]]
    assert ib.image.to_blocks(noise(2000, 2000), 1000, 1).size > 10**12


def test_conversion():
    every = np.arange(65536, dtype="uint16")
    assert_same(ib.image.convert(every, "uint8"), np.rint(every / 257).astype("uint8"))
    assert_same(ib.image.convert(ib.image.convert(every, "float32"), "uint16"), every)
    assert_same(ib.image.convert(every[:256].astype("uint8"), "uint16"), every[:256] * 257)
    assert ib.image.convert([-1, np.nan, 0.5, 2, np.inf], "uint8").tolist() == [0, 0, 128, 255, 255]


def test_premultiplied_filtering_hides_transparent_colours():
    image = np.array([[[200, 0, 0, 255], [0, 255, 0, 0]]], "uint8")
    mixed = ib.image.resize(ib.image.premultiply_alpha(image), 1, 1)
    assert ib.image.unpremultiply_alpha(mixed, "uint8").tolist() == [[[200, 0, 0, 128]]]


MIXERS = {
    "blur": lambda a: ib.image.gaussian_blur(a, 1.5),
    "wide blur": lambda a: ib.image.gaussian_blur(a, 13),
    "motion": lambda a: ib.image.motion_blur(a, 5, 30, block=8, iterations=2),
    "convolve": lambda a: ib.image.convolve2d(a, np.full((3, 3), 1 / 9)),
    "shrink": lambda a: ib.image.resize(a, 5, 7),
    "enlarge": lambda a: ib.image.resize(a, 31, 40, method="lanczos"),
    "cube": lambda a: ib.image.cube_to_equirectangular(ib.image.split_cube(a), 50),
    "ball": lambda a: ib.image.ball_to_equirectangular(a, 40),
    "map": lambda a: ib.image.equirectangular_to_cube(a, 9),
}


@pytest.mark.parametrize("mix", MIXERS.values(), ids=MIXERS)
@pytest.mark.parametrize(("channels", "dtype"), [(4, "uint8"), (2, "uint16")])
def test_transparent_colours_do_not_show_and_opaque_ones_keep_their_bits(mix, channels, dtype):
    white = np.iinfo(dtype).max
    image = np.zeros((12, 18, channels), dtype)
    image[3:9, 4:11] = white
    result = np.asarray(mix(image))
    alpha = result[..., -1]
    assert ((alpha > 0) & (alpha < white)).any()
    assert (result[alpha > 0][:, :-1] == white).all()
    opaque = noise(12, 18, channels, dtype=dtype)
    opaque[..., -1] = white
    assert_same(mix(opaque)[..., :-1], mix(opaque[..., :-1]))


def test_kernels_and_borders_with_alpha(on):
    image = noise(9, 9, 4, dtype="uint8")
    image[..., 3] = 255
    for kernel in ([[-1, 0, 1]], [[0.25, 0.25]]):
        result = ib.image.convolve2d(on(image), kernel)
        assert_same(result[..., :3], ib.image.convolve2d(image[..., :3], kernel))
        assert host(result)[..., 3].min() == 255
    grey = np.full((4, 4, 2), 100, "uint8")
    assert_same(ib.image.gaussian_blur(on(grey), 1, border="constant", fill=100), grey)
    hidden, shown = np.uint8([[[255, 255, 255, 0]]]), np.uint8([[[9, 8, 7, 255]]])
    assert ib.image.combine_stereo(on(hidden), on(shown)).tolist() == [[[0, 8, 7, 255]]]


def test_stereo(on):
    left, right = noise(2, 5, 6, 4, dtype="uint8")
    right[..., 3] = left[..., 3] = left[..., 3] | 1

    def combined(mode, channels=slice(None)):
        return host(ib.image.combine_stereo(on(left[..., channels]), on(right[..., channels]), mode))

    alpha = np.maximum(left, right)[..., 3]
    np.testing.assert_array_equal(combined("anaglyph"), np.dstack([left[..., 0], right[..., 1:3], alpha]))
    np.testing.assert_array_equal(combined("anaglyph", 0), np.dstack([left[..., 0], right[..., 0], right[..., 0]]))
    np.testing.assert_array_equal(combined("side-by-side"), np.hstack([left, right]))
    np.testing.assert_array_equal(combined("interlaced")[::2], left[::2])
    np.testing.assert_array_equal(combined("interlaced", 1)[1::2], right[1::2, :, 1])


def test_a_volume_is_seen_as_if_scipy_had_turned_it(on, ndimage):
    volume = np.pad(ndimage.gaussian_filter(noise(20, 6, 20) ** 8, 1.5), ((2, 2), (0, 0), (2, 2)))
    pair = ib.image.max_intensity_pair(on(volume), 20, angle=25)
    margin = (pair.left.shape[1] - 24) // 2
    padded = np.pad(volume, ((margin, margin), (0, 0), (margin, margin)))
    for view, angle in zip(pair, (15, 35), strict=True):
        turned = ndimage.rotate(padded, angle, (0, 2), reshape=False, order=1)
        assert np.abs(host(view) - turned.max(0)).mean() < 0.01 * volume.max()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: ib.image.gaussian_blur(a, 1, border="edge"), "'edge' is not a border; those are reflect"),
        (lambda a: ib.image.gaussian_blur(a, (1, 2, 3)), "one number or two"),
        (lambda a: ib.image.to_blocks(a, 0), "a block of 0"),
        (lambda a: ib.image.to_blocks(a, 2**39), "too"),
        (lambda a: ib.image.from_blocks(a, a.shape), r"not \(..., rows, columns"),
        (lambda a: ib.image.from_blocks(ib.image.to_blocks(a, 2), (9, 4)), r"gives \(5, 2, 2, 2, 1\)"),
        (lambda a: ib.image.from_blocks(ib.image.to_blocks(a, 1, 2), (4, 4), 2), "leaves gaps"),
        (lambda a: ib.image.combine_stereo(a, a[1:]), r"right one \(3, 4\)"),
        (lambda a: ib.image.combine_stereo(a, a > 0), "right one bool"),
        (lambda a: ib.image.premultiply_alpha(a), "an alpha channel"),
    ],
)
def test_a_mistake_names_its_cause(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(noise(4, 4))
