"""The calls of pictures and colour. Where NumPy and SciPy have no spelling, PyTorch is the oracle."""

from __future__ import annotations

from collections.abc import Iterator

from call import Call

SINGLE = ("float32",)


def image(ours: str, numpy: str, torch: str | None = None, function: str = "") -> Call:
    """PyTorch's spelling is NumPy's unless it is given."""
    return Call(function or ours.split("(")[0], f"xp.image.{ours}", numpy, numpy if torch is None else torch, SINGLE)


def planes(picture: str) -> str:
    return f"{picture}.permute(2, 0, 1)[None]"


def pixels(batch: str) -> str:
    return f"{batch}[0].permute(1, 2, 0)"


def correlated(batch: str, kernel: str) -> str:
    return f"F.conv2d({batch}, {kernel}.expand(photo.shape[2], 1, -1, -1), padding='same', groups=photo.shape[2])"


def filters() -> Iterator[Call]:
    yield image(
        "gaussian_blur(photo, 2, border='constant')",
        "sp.ndimage.gaussian_filter(photo, (2, 2, 0), mode='constant')",
        pixels(correlated(correlated(planes("photo"), "bell[:, None]"), "bell[None]")),
    )
    for ours, name, kernel, turned in (
        ("correlate2d(photo, stencil", "correlate", "stencil", "stencil"),
        ("convolve2d(photo, stencil", "convolve", "stencil", "stencil.flip(0, 1)"),
        ("motion_blur(photo, 9, 30", "convolve", "streak", "streak"),
    ):
        scipy = f"sp.ndimage.{name}(photo, {kernel}[..., None], mode='constant')"
        yield image(f"{ours}, border='constant')", scipy, pixels(correlated(planes("photo"), turned)))
    # A pixel is a complex number here, turned so that the movement runs along the real axis.
    turned = "(xp.arange(-9, 10) + 1j * xp.arange(5, -6, -1)[:, None]) * (0.75**0.5 - 0.5j)"
    weights = f"(lambda z: xp.maximum(1 - abs(z - z.real.clip(-9.5, 9.5)), 0))({turned})"
    yield image("motion_kernel(20, 30, **place)", f"(lambda w: w / w.sum())({weights})", "")
    # These are the ways of resizing in which PyTorch treats edges as we do.
    for scale, ours, theirs in (
        ("* 2", "'linear'", "'bilinear'"),
        ("// 4", "'area'", "'area'"),
        ("// 2", "'linear', antialias=False", "'bilinear'"),
        ("* 2", "'nearest'", "'nearest-exact'"),
    ):
        size = f"photo.shape[0] {scale}, photo.shape[1] {scale}"
        resized = pixels(f"F.interpolate({planes('photo')}, ({size}), mode={theirs})")
        yield image(f"resize(photo, {size}, method={ours})", "", resized, "resize_image")


def arrangements() -> Iterator[Call]:
    yield image("to_blocks(photo, 8)", "photo.reshape(len(photo) // 8, 8, -1, 8, photo.shape[2]).swapaxes(1, 2)")
    yield image("from_blocks(tiles, photo.shape)", "tiles.swapaxes(1, 2).reshape(photo.shape)")
    cut = "face_grid.reshape(2, len(face_grid) // 2, 3, -1, 3).swapaxes(1, 2).reshape(6, len(face_grid) // 2, -1, 3)"
    yield image("split_cube(face_grid)", cut)
    joined = "faces.reshape(2, 3, *faces.shape[1:]).swapaxes(1, 2).reshape(2 * faces.shape[1], -1, 3)"
    yield image("join_cube(faces, 'grid')", joined)
    yield image("combine_stereo(rgb, other_rgb)", "xp.concatenate([rgb[..., :1], other_rgb[..., 1:]], -1)")
    yield image("combine_stereo(rgb, other_rgb, 'side-by-side')", "xp.concatenate([rgb, other_rgb], 1)")


def opacity() -> Iterator[Call]:
    yield image(
        "convert(rgb_bytes, dtype)", "xp.divide(rgb_bytes, 255, dtype=dtype)", "rgb_bytes / 255", "convert_image"
    )
    for name, operator in (("premultiply_alpha", "*"), ("unpremultiply_alpha", "/")):
        yield image(f"{name}(rgba)", f"xp.concatenate([rgba[..., :3] {operator} rgba[..., 3:], rgba[..., 3:]], -1)")


def projections() -> Iterator[Call]:
    def sampled(picture: str, places: str) -> str:
        return pixels(f"F.grid_sample({planes(picture)}, {places}, align_corners=False)")

    yield image("cube_to_equirectangular(faces, 4 * faces.shape[1])", "", sampled("faces.flatten(0, 1)", "face_places"))
    yield image("ball_to_equirectangular(ball, 2 * len(ball))", "", sampled("ball", "ball_places"))
    cube = sampled("panorama", "map_places") + ".unflatten(0, (6, -1))"
    yield image("equirectangular_to_cube(panorama, len(panorama) // 2)", "", cube)
    brightest = "F.grid_sample(volume.transpose(0, 1)[None], {}, align_corners=False)[0].amax(-1)"
    yield image("max_intensity_view(volume, 30)", "", brightest.format("ray_places"))
    yield image("max_intensity_pair(volume, angle=30)", "", brightest.format("pair_places") + ".chunk(2, 1)")


def colour() -> Iterator[Call]:
    """In BT.709's full range, with chroma at the centre of its four pixels."""
    settings = "range='full', siting='centre'"
    # The last digit sends exact halves up in float64.
    rounded = ".add(0.500000000001).clamp(0, 255).byte()"
    height = "len(yuv_frame) * 2 // 3"
    chroma = f"yuv_frame[{height}:].reshape(1, 2, {height} // 2, -1).to(dtype) - 128"
    red, green, blue = "[0, 1.5748]", "[-0.0722 * 1.8556 / 0.7152, -0.2126 * 1.5748 / 0.7152]", "[1.8556, 0]"
    shares = f"xp.tensor([{red}, {green}, {blue}], dtype=dtype, **place)"
    tint = pixels(f"F.interpolate({chroma}, scale_factor=2, mode='bilinear')")
    yield Call(
        "yuv_to_rgb",
        f"xp.video.yuv_to_rgb(yuv_frame.reshape(-1), yuv_frame.shape[1], {height}, {settings})",
        "",
        f"({tint} @ {shares}.T + yuv_frame[:{height}, :, None]){rounded}",
        SINGLE,
    )
    luma = "(lambda p: p[0] * 0.2126 + p[1] * 0.7152 + p[2] * 0.0722)"
    halves = f"(lambda p: [(p[k] - {luma}(p)) / span + 128 for k, span in ((2, 1.8556), (0, 1.5748))])"
    samples = f"(lambda p: [{luma}(p), *{halves}(F.avg_pool2d(p, 2))])(rgb_bytes.permute(2, 0, 1).to(dtype))"
    frame = f"xp.cat([plane{rounded}.flatten() for plane in {samples}])"
    yield Call("rgb_to_yuv", f"xp.video.rgb_to_yuv(rgb_bytes, {settings})", "", frame, SINGLE)


IMAGE_CALLS = [call for area in (filters, arrangements, opacity, projections, colour) for call in area()]
