"""Between RGB pictures and the 8-bit Y'CbCr frames of video: the standards' formulas, rounded once."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core
from ._typing import ArrayLike

if TYPE_CHECKING:
    from ._array import Array


def yuv_frame_bytes(width: int, height: int, layout: str = "i420") -> int:
    """The bytes of one frame in the layout "i420", "nv12", "i422", "i444" or "mono"."""
    return _core.yuv_frame_bytes(width, height, layout)


def yuv_to_rgb(
    frames: ArrayLike,
    width: int,
    height: int,
    *,
    layout: str = "i420",
    matrix: str = "bt709",
    range: str = "limited",
    siting: str = "left",
) -> Array:
    """From uint8 frames of shape (..., yuv_frame_bytes) to uint8 pictures of shape (..., height, width, 3).

    `matrix` is "bt601", "bt709" or "bt2020", and `range` is "limited" or "full". `siting` says where a chroma sample
    lies among its pixels: "left" (MPEG-2, H.264), "centre" (JPEG) or "top_left".
    """
    return _core.yuv_to_rgb(frames, width, height, (layout, matrix, range, siting))


def rgb_to_yuv(
    pictures: ArrayLike, *, layout: str = "i420", matrix: str = "bt709", range: str = "limited", siting: str = "left"
) -> Array:
    """From pictures of shape (..., height, width, channels) or (height, width) to uint8 frames, as `yuv_to_rgb` takes.

    One or two channels are grey, and alpha is ignored. Floats run from 0 to 1.
    """
    return _core.rgb_to_yuv(pictures, (layout, matrix, range, siting))
