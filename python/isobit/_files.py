"""Files, digests and text. A file that cannot be read or written, or is malformed, raises OSError."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core
from ._typing import ArrayLike, DeviceLike, FilePath, Progress

if TYPE_CHECKING:
    from ._array import Array


def load(file: FilePath, member: str | None = None, *, device: DeviceLike = None, progress: Progress = None) -> Array:
    """Reads a .npy file, or one array of a .npz archive. `member` may be left out if the archive holds only one."""
    if member is None:
        return _core.load(file, device, progress)
    return _core.load_member(file, member, device, progress)


def list_members(file: FilePath) -> list[str]:
    """The names of the arrays in a .npz archive, in stored order."""
    return list(_core.list_members(file))


def save(file: FilePath, arr: ArrayLike, *, progress: Progress = None) -> None:
    """Writes a .npy file under exactly this name. It appears whole or not at all."""
    _core.save(file, arr, progress)


def digest(array: ArrayLike, *, progress: Progress = None) -> str:
    """32 hex digits that identify type, shape and bits, on any device and in any version. Not cryptographic."""
    return _core.digest(array, progress)


def array_str(a: ArrayLike, *, full: bool = False) -> str:
    """Nested, aligned lists. Unless `full`, an array of over 1,000 elements shows three at each end of each axis."""
    return _core.to_string(a, full)
