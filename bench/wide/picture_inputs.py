"""The inputs of image_calls.py.

Panoramas and volumes are black along their edges, where each library has rules of its own, and dim elsewhere, so that
the rounding of a place does not show. A `places` input tells `grid_sample` where to look.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import isobit as ib
import numpy as np

if TYPE_CHECKING:
    from inputs import Inputs

Values = np.ndarray[Any, Any]


def photo(case: Inputs, channels: int) -> ib.Array:
    side = math.sqrt(case.size / channels)
    return case.random("uniform", (8 * math.ceil(0.75 * side / 8), 8 * math.ceil(side / 0.75 / 8), channels))


def face_side(case: Inputs) -> int:
    return 4 + case.side // 5


def centres(length: int) -> Values:
    """Of pixels, from -1 to 1."""
    return (2 * np.arange(length) + 1) / length - 1


def on_device(case: Inputs, values: Values) -> ib.Array:
    return ib.asarray(np.ascontiguousarray(values), device=case.device)


def dim(case: Inputs, shape: tuple[int, ...], is_lit: Values) -> ib.Array:
    return case.random("uniform", shape, 0, 0.05) * on_device(case, is_lit)


def framed(height: int, width: int) -> Values:
    return np.pad(np.ones((height - 2, width - 2)), 1)


def ball(case: Inputs) -> ib.Array:
    side = 2 * face_side(case)
    return dim(case, (side, side, 3), np.hypot(*np.meshgrid(centres(side), centres(side)))[..., None] < 1 - 6 / side)


def map_directions(case: Inputs) -> tuple[Values, Values, Values]:
    side = face_side(case)
    longitude, latitude = np.meshgrid(np.pi * centres(4 * side), -np.pi / 2 * centres(2 * side))
    return np.cos(latitude) * np.sin(longitude), np.sin(latitude), np.cos(latitude) * np.cos(longitude)


def places(case: Inputs, right: Values, down: Values) -> ib.Array:
    return on_device(case, np.stack([right, down], -1)[None])


def places_on_faces(case: Inputs) -> ib.Array:
    x, y, z = map_directions(case)
    outward = np.stack([x, -x, y, -y, z, -z])
    face, out = outward.argmax(0), outward.max(0)
    right, down = np.choose(face, [-z, z, x, x, x, -x]) / out, np.choose(face, [-y, -y, z, -z, -y, -y]) / out
    return places(case, right, (2 * face + 1 + down) / 6 - 1)


def places_on_ball(case: Inputs) -> ib.Array:
    x, y, z = map_directions(case)
    return places(case, x / np.sqrt(2 + 2 * z), -y / np.sqrt(2 + 2 * z))


def places_on_map(case: Inputs) -> ib.Array:
    right, down = np.meshgrid(centres(face_side(case)), centres(face_side(case)))
    out = np.ones_like(right)
    x = np.vstack([out, -out, right, right, right, -right])
    y = np.vstack([-down, -down, out, -out, -down, -down])
    z = np.vstack([-right, right, down, -down, out, -out])
    return places(case, np.arctan2(x, z) / np.pi, -2 * np.arctan2(y, np.hypot(x, z)) / np.pi)


def volume_side(case: Inputs) -> int:
    return 3 + round(math.pow(case.size / 8, 1 / 3))


def places_on_rays(case: Inputs, *angles: float) -> ib.Array:
    side = volume_side(case)
    diagonal = math.hypot(side, side)
    width, steps = side + 2 * math.ceil((diagonal - side) / 2), math.ceil(diagonal)
    along, across = np.meshgrid(np.arange(-steps, steps + 1) / side, centres(width) * width / side)
    turned = np.vstack([(across + 1j * along) * np.exp(1j * math.radians(angle)) for angle in angles])
    return places(case, turned.real, turned.imag)


def yuv_frame(case: Inputs) -> ib.Array:
    """I420, in rows as wide as the picture."""
    height, width, _ = photo(case, 3).shape
    return case.random("integers", (3 * height // 2, width), 0, 256).astype("uint8")


def one_of(case: Inputs, *choices: int) -> int:
    return case.draw.choice(choices)


def bell(case: Inputs) -> ib.Array:
    """The weights of a blur with a sigma of 2."""
    curve = np.exp(-(np.arange(-8, 9) ** 2) / 8)
    return on_device(case, curve / curve.sum())


def streak(case: Inputs) -> ib.Array:
    return ib.image.motion_kernel(9, 30, device=case.device).astype("float64")


PICTURE_MAKERS: dict[str, Callable[[Inputs], Any]] = {
    "photo": lambda case: photo(case, one_of(case, 1, 3, 3, 4)),
    "rgb": lambda case: photo(case, 3),
    "other_rgb": lambda case: photo(case, 3),
    "rgba": lambda case: (photo(case, 4) + 0.1) / 1.1,
    "rgb_bytes": lambda case: ib.image.convert(photo(case, 3), "uint8"),
    "yuv_frame": yuv_frame,
    "tiles": lambda case: ib.image.to_blocks(case.get("photo"), 8),
    "stencil": lambda case: case.random("uniform", (one_of(case, 3, 5, 9),) * 2, -0.2, 0.2),
    "bell": bell,
    "streak": streak,
    "faces": lambda case: dim(
        case, (6, face_side(case), face_side(case), 3), framed(*[face_side(case)] * 2)[..., None]
    ),
    "face_grid": lambda case: case.random("uniform", (2 * face_side(case), 3 * face_side(case), 3)),
    "ball": ball,
    "panorama": lambda case: dim(
        case, (2 * face_side(case), 4 * face_side(case), 3), framed(2 * face_side(case), 4 * face_side(case))[..., None]
    ),
    "volume": lambda case: dim(case, (volume_side(case),) * 3, framed(*[volume_side(case)] * 2)[:, None]),
    "face_places": places_on_faces,
    "ball_places": places_on_ball,
    "map_places": places_on_map,
    "ray_places": lambda case: places_on_rays(case, 30),
    "pair_places": lambda case: places_on_rays(case, 27, 33),
}
