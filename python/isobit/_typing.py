"""What arguments may be."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


Number: TypeAlias = bool | int | float
ArrayLike: TypeAlias = SupportsDLPack | SupportsArray | Number | Sequence[Any]
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
#: One of ours, its name, Python's bool, int or float, or a type of NumPy, PyTorch or JAX.
DTypeLike: TypeAlias = object
#: A Device, or whatever str() turns into its name, such as a torch.device. None is the preferred device.
DeviceLike: TypeAlias = object
FilePath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
#: Told how much is done, and the total. It must not use the device.
Progress: TypeAlias = Callable[[int, int], object] | None
