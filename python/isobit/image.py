"""Pictures: files, filters, panoramas and stereo.

An image is (height, width) or (height, width, channels). From four axes up, those before the last three are a batch,
so eight grey frames are (8, height, width, 1). Filters take uint8, uint16 or float32, work in float32, and give the
input's type. The last of 2 or 4 integer channels is alpha, by which colours are weighted. Borders have SciPy's names,
and `fill` is the value beyond a constant one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

from . import _core
from ._conversion import array
from ._errors import choice
from ._typing import ArrayLike, DeviceLike, DTypeLike, FilePath, ShapeLike

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "StereoPair",
    "ball_to_equirectangular",
    "combine_stereo",
    "convert",
    "convolve2d",
    "correlate2d",
    "cube_to_equirectangular",
    "decode",
    "encode",
    "equirectangular_to_cube",
    "from_blocks",
    "gaussian_blur",
    "join_cube",
    "load",
    "max_intensity_pair",
    "max_intensity_view",
    "motion_blur",
    "motion_kernel",
    "premultiply_alpha",
    "resize",
    "save",
    "split_cube",
    "to_blocks",
    "unpremultiply_alpha",
]

# Each in the order of the library's enumeration.
Format: TypeAlias = Literal["png", "jpeg"]
Border: TypeAlias = Literal["reflect", "mirror", "nearest", "wrap", "constant"]
Method: TypeAlias = Literal["nearest", "linear", "cubic", "lanczos", "area"]
Layout: TypeAlias = Literal["vertical-strip", "horizontal-strip", "grid", "horizontal-cross", "vertical-cross"]
Mode: TypeAlias = Literal["anaglyph", "side-by-side", "interlaced"]

_MAX_PIXELS = 1 << 28


def _border(word: str) -> int:
    return choice("a border", word, get_args(Border))


def load(
    file: FilePath,
    *,
    device: DeviceLike = None,
    max_pixels: int = _MAX_PIXELS,
    apply_orientation: bool = True,
    first_frame: bool = False,
) -> Array:
    """Reads PNG or JPEG as (height, width, 1 to 4 channels): uint16 for a 16-bit PNG, and else uint8.

    The image is turned upright as its Exif tag says. A damaged file, or one of over `max_pixels`, raises OSError, and
    so does one of several frames unless `first_frame` is true. The colour profile, title and date stay with the array
    and with what Isobit computes from it, and `save` writes them.
    """
    return _core.load_image(file, device, max_pixels, apply_orientation, first_frame)


def decode(
    content: bytes | bytearray | memoryview,
    *,
    device: DeviceLike = None,
    max_pixels: int = _MAX_PIXELS,
    apply_orientation: bool = True,
    first_frame: bool = False,
) -> Array:
    """The same as `load`, for a file's content."""
    return _core.decode_image(content, device, max_pixels, apply_orientation, first_frame)


def save(
    file: FilePath, image: ArrayLike, *, format: Format | None = None, quality: int = 95, bit_depth: int | None = None
) -> None:
    """Writes PNG or JPEG, by the name unless `format` is given. The file appears whole or not at all.

    Floats run from 0 to 1: a filter's overshoot is clipped, and another scale raises ValueError. `quality` is for JPEG,
    and `bit_depth` for PNG: by default 16 for uint16, and else 8.
    """
    _core.save_image(
        file, image, None if format is None else choice("a format", format, get_args(Format)), quality, bit_depth
    )


def encode(image: ArrayLike, *, format: Format = "png", quality: int = 95, bit_depth: int | None = None) -> bytes:
    """The content of the file that `save` would write."""
    return _core.encode_image(image, choice("a format", format, get_args(Format)), quality, bit_depth).tobytes()


def convert(image: ArrayLike, dtype: DTypeLike) -> Array:
    """Changes type and scale together: white is True, 255 in uint8, 65535 in uint16, and 1 in a float type."""
    return _core.convert_image(image, dtype)


def premultiply_alpha(image: ArrayLike) -> Array:
    """A float32 image whose colours are multiplied by the last channel, so that filters do not show hidden ones."""
    return _core.premultiply_alpha(image)


def unpremultiply_alpha(image: ArrayLike, dtype: DTypeLike = "float32") -> Array:
    """The way back from `premultiply_alpha`."""
    return _core.unpremultiply_alpha(image, dtype)


def gaussian_blur(
    image: ArrayLike,
    sigma: float | Sequence[float],
    *,
    border: Border = "reflect",
    fill: float = 0,
    truncate: float = 4,
) -> Array:
    """SciPy's `gaussian_filter` over height and width. `sigma` is one number, or (vertical, horizontal)."""
    return _core.gaussian_blur(image, sigma, _border(border), fill, truncate)


def convolve2d(image: ArrayLike, kernel: ArrayLike, *, border: Border = "reflect", fill: float = 0) -> Array:
    """SciPy's `ndimage.convolve` of each channel with a kernel of two axes."""
    return _core.convolve2d(image, kernel, _border(border), fill)


def correlate2d(image: ArrayLike, kernel: ArrayLike, *, border: Border = "reflect", fill: float = 0) -> Array:
    """SciPy's `ndimage.correlate` of each channel with a kernel of two axes."""
    return _core.correlate2d(image, kernel, _border(border), fill)


def motion_kernel(length: float, angle: float = 0, *, device: DeviceLike = None) -> Array:
    """The kernel of a straight movement by `length` pixels, at `angle` degrees anticlockwise from the horizontal."""
    return _core.motion_kernel(length, angle, device)


def motion_blur(
    image: ArrayLike,
    length: float,
    angle: float = 0,
    *,
    border: Border = "reflect",
    fill: float = 0,
    block: int | None = None,
    iterations: int = 1,
) -> Array:
    """Convolves with `motion_kernel`, `iterations` times. With `block`, each such square is an image of its own."""
    return _core.motion_blur(image, length, angle, _border(border), fill, block, iterations)


def resize(
    image: ArrayLike,
    height: int,
    width: int,
    *,
    method: Method = "linear",
    border: Border = "reflect",
    fill: float = 0,
    antialias: bool = True,
) -> Array:
    """The image at another size. With `antialias`, the filter widens when it shrinks, so that every pixel counts."""
    return _core.resize_image(
        image, height, width, choice("a method", method, get_args(Method)), _border(border), fill, antialias
    )


def to_blocks(
    image: ArrayLike, block: ShapeLike, step: ShapeLike | None = None, *, border: Border = "constant", fill: float = 0
) -> Array:
    """Cuts an image of any type into (..., rows, columns, block height, block width, channels).

    Blocks start `step` apart: by default they are distinct, and with 1 they slide. `border` fills the last ones.
    """
    # A view of borrowed memory would be copied out, with every overlap.
    owned = image if isinstance(image, _core.ArrayBase) else array(image)
    return _core.to_blocks(owned, block, step, _border(border), fill)


def from_blocks(blocks: ArrayLike, shape: ShapeLike, step: ShapeLike | None = None) -> Array:
    """Joins blocks into an image of `shape`. Where they overlap, a pixel is their mean."""
    return _core.from_blocks(blocks, shape, step)


def split_cube(picture: ArrayLike) -> Array:
    """The faces (6, side, side, channels) of a strip, a grid or a cross, in the order +X, -X, +Y, -Y, +Z, -Z."""
    return _core.split_cube(picture)


def join_cube(faces: ArrayLike, layout: Layout = "vertical-strip") -> Array:
    """One picture of six faces."""
    return _core.join_cube(faces, choice("a cube layout", layout, get_args(Layout)))


def cube_to_equirectangular(faces: ArrayLike, width: int, *, antialias: bool = True) -> Array:
    """A map of `width // 2` by `width` pixels without seams, from what `split_cube` gives."""
    return _core.cube_to_equirectangular(faces, width, antialias)


def ball_to_equirectangular(picture: ArrayLike, width: int, *, antialias: bool = True) -> Array:
    """The same from a mirror ball that fills the picture. Pass `picture[:, ::-1]` to undo a photograph's reflection."""
    return _core.ball_to_equirectangular(picture, width, antialias)


def equirectangular_to_cube(picture: ArrayLike, side: int, *, antialias: bool = True) -> Array:
    """The six faces of a map, as (6, side, side, channels)."""
    return _core.equirectangular_to_cube(picture, side, antialias)


def combine_stereo(left: ArrayLike, right: ArrayLike, mode: Mode = "anaglyph") -> Array:
    """Joins two views of one shape and type. An anaglyph is for red-cyan glasses."""
    return _core.combine_stereo(left, right, choice("a stereo mode", mode, get_args(Mode)))


def max_intensity_view(volume: ArrayLike, angle: float = 0, *, spacing: float | Sequence[float] = 1) -> Array:
    """The brightest value along parallel rays through a volume of (depth, height, width), as float32.

    The viewer has moved `angle` degrees to the right, and `spacing` is a voxel's size along each axis.
    """
    return _core.max_intensity_view(volume, angle, spacing)


class StereoPair(NamedTuple):
    """What each eye sees."""

    left: Array
    right: Array


def max_intensity_pair(
    volume: ArrayLike, separation: float = 6, *, angle: float = 0, spacing: float | Sequence[float] = 1
) -> StereoPair:
    """Two results of `max_intensity_view`, `separation` degrees apart."""
    return StereoPair(*_core.max_intensity_pair(volume, separation, angle, spacing))
