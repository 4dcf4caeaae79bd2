"""A mutable vector on the host and a device at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from . import _core
from ._array import Array
from ._conversion import asarray
from ._devices import Device, stream_handle
from ._dtypes import DType
from ._dtypes import dtype as as_dtype
from ._queues import memory_at
from ._typing import ArrayLike, DeviceLike, DTypeLike

_READ, _WRITE, _OVERWRITE = range(3)


class TransferCounts(NamedTuple):
    """How often, and how much, the two sides of a Mirrored were brought into agreement."""

    uploads: int
    downloads: int
    bytes: int


class DeviceSpan:
    """The device's side of a Mirrored, for `torch.as_tensor` or `cupy.asarray`. Valid until its block ends."""

    def __init__(self, address: int, vector: Mirrored) -> None:
        self.address = address
        self._vector = vector

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._vector.device.name.startswith("cuda"):
            raise AttributeError("the vector is not on a CUDA device")
        # PyTorch refuses memory that is marked read-only.
        data = (self.address, False)
        return {"shape": (len(self._vector),), "typestr": self._vector.dtype.dtype.str, "data": data, "version": 2}


class Mirrored:
    """A mutable vector of fixed length, with a side on the host and one on a device.

    Writing to one side marks the other stale, reading marks nothing, and data moves only when the side in use is stale.
    `values` is a number of zeros, or the elements in row-major order. The host's side needs NumPy.
    """

    __slots__ = ("_handle", "_size", "device", "dtype")

    def __init__(self, values: int | ArrayLike, dtype: DTypeLike = None, *, device: DeviceLike = None) -> None:
        start = None
        if not isinstance(values, int):
            is_ours = isinstance(values, Array)
            start = asarray(values, dtype, device=None if is_ours or _core.has_dlpack(values) else "cpu")
            values, dtype = start.size, start.dtype
            if device is None and (is_ours or start.device != "cpu"):
                device = start.device
        self._size = values
        self.dtype: DType = as_dtype(float if dtype is None else dtype)
        self.device = Device(device)
        self._handle = _core.mirror_zeros(values, self.dtype, self.device)
        if start is not None and start.device == "cpu" != self.device:
            with self.overwrite() as host:
                host[:] = start.reshape(-1)
        elif start is not None:
            self.assign(start)

    @property
    def transfers(self) -> TransferCounts:
        """The copies between the two sides so far."""
        return TransferCounts(*_core.mirror_transfers(self._handle))

    def array(self) -> Array:
        """The present values, which later writes do not change."""
        return _core.mirror_array(self._handle)

    def assign(self, values: ArrayLike) -> None:
        """Takes as many elements of the same type, on the device's side."""
        array = asarray(values)
        if array.size != self._size:
            raise ValueError(f"Mirrored: the vector has {self._size} elements, but the array has {array.size}")
        _core.mirror_assign(self._handle, array)

    @contextmanager
    def _on_host(self, access: int) -> Iterator[Any]:
        import numpy

        address, scope = _core.mirror_open(self._handle, access, None)
        try:
            memory = memory_at(address, self._size * self.dtype.itemsize, self)
            values = numpy.frombuffer(memory.toreadonly() if access == _READ else memory, self.dtype.dtype)
            try:
                yield values
            finally:
                # A write after the block would never reach the device.
                values.flags.writeable = False
        finally:
            del scope

    def read(self) -> AbstractContextManager[Any]:
        """The host's side as a NumPy array, for a `with` block."""
        return self._on_host(_READ)

    def write(self) -> AbstractContextManager[Any]:
        """The same, to be changed."""
        return self._on_host(_WRITE)

    def overwrite(self) -> AbstractContextManager[Any]:
        """The same, for replacing every element: nothing is fetched."""
        return self._on_host(_OVERWRITE)

    @contextmanager
    def _on_device(self, access: int, stream: Any) -> Iterator[DeviceSpan]:
        address, scope = _core.mirror_open(self._handle, access, stream_handle(stream) or 0)
        try:
            yield DeviceSpan(address, self)
        finally:
            del scope

    def read_on_device(self, stream: Any = 0) -> AbstractContextManager[DeviceSpan]:
        """The device's side, for a `with` block. Work on `stream` follows ours, and ours follows it after the block."""
        return self._on_device(_READ, stream)

    def write_on_device(self, stream: Any = 0) -> AbstractContextManager[DeviceSpan]:
        """The same, to be changed."""
        return self._on_device(_WRITE, stream)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        with self.read() as values:
            return values[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        with self.write() as values:
            values[index] = value

    def __iter__(self) -> Iterator[Any]:
        yield from self[:]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("Mirrored: use read() or write() to reach the values without a copy")
        return self[:].astype(dtype or self.dtype.dtype, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mirrored, (self.array(),)

    def __repr__(self) -> str:
        return f"Mirrored({self._size}, dtype={self.dtype}, device={self.device.name!r})"
