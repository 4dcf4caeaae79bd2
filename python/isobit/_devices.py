"""Devices and CUDA streams."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import _core
from ._typing import DeviceLike


class DeviceError(RuntimeError):
    """A device is missing, fails its known answers, or reports a fault."""


class DeviceInfo(NamedTuple):
    """What a device is. `compute_units` counts threads on the CPU and multiprocessors on a GPU."""

    name: str
    model: str
    software: str
    is_gpu: bool
    has_f64: bool
    compute_units: int
    memory_bytes: int


class DeviceCounters(NamedTuple):
    """Work done on a device since it was opened."""

    passes: int
    kernels_compiled: int
    kernels_from_disk: int
    bytes_in_use: int
    peak_bytes_in_use: int


class DeviceStatus(NamedTuple):
    """One entry of `list_devices`. `problem` says why the device cannot be opened, and is empty if it can."""

    info: DeviceInfo
    problem: str


def stream_handle(stream: Any) -> Any:
    """The handle of a stream of PyTorch or CuPy. Anything else is returned as it is."""
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1]
    return getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))


class Device:
    """One in-order queue of work on the CPU or a GPU. It equals its name.

    `name` is "cpu", "cuda[:N]" or "opencl[:N]". The default is what ISOBIT_DEVICE names, else "auto": the first usable
    GPU that has float64, else the CPU. Raises DeviceError, with the reason, for a device that is not usable.
    """

    __slots__ = ("info",)

    def __init__(self, name: DeviceLike = None) -> None:
        self.info = DeviceInfo(*_core.device_info(name))

    @property
    def name(self) -> str:
        """The full name, such as "cuda:0"."""
        return self.info.name

    @property
    def stream(self) -> int | None:
        """The handle of the CUDA stream that takes this thread's work. None for other devices."""
        return _core.current_stream(self.name)

    @contextmanager
    def use_stream(self, stream: Any) -> Iterator[None]:
        """Queues this thread's work on a CUDA stream of the caller's: a handle, or a stream of PyTorch or CuPy.

        Elementwise operations are lazy, so call `eval` inside the block.
        """
        scope = _core.enter_stream(self.name, stream_handle(stream))
        try:
            yield
        finally:
            del scope

    def counters(self) -> DeviceCounters:
        """Work done and memory held so far."""
        return DeviceCounters(*_core.device_counters(self.name))

    def finish(self) -> None:
        """Waits for all queued work."""
        _core.finish(self.name)

    def release_unused_memory(self) -> None:
        """Returns pooled memory that no array uses to the system, where other libraries can have it."""
        _core.release_unused_memory(self.name)

    def __eq__(self, other: object) -> bool:
        return self.name == str(other) if isinstance(other, (Device, str)) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.info.name)

    def __str__(self) -> str:
        return self.info.name

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.name,)


_opened: dict[str, Device] = {}


def device_named(name: str) -> Device:
    return _opened.get(name) or _opened.setdefault(name, Device(name))


def list_devices() -> list[DeviceStatus]:
    """Tries to open every device. An API with no device at all gives one entry, whose `problem` says why."""
    return [DeviceStatus(DeviceInfo(*info), problem) for info, problem in _core.list_devices()]
