"""Load, temperature, memory, power and clocks of NVIDIA, AMD and Intel GPUs."""

from __future__ import annotations

from typing import Any, NamedTuple, overload

from . import _core
from ._devices import Device
from ._typing import FilePath


class GpuProcess(NamedTuple):
    """A process that uses a GPU. `name` is empty for one that we cannot see, such as one outside our container."""

    pid: int
    name: str
    memory_bytes: int | None
    load_percent: float | None


class GpuReading(NamedTuple):
    """One GPU at one time. What it does not report is None; `problem` says why, if it reports nothing."""

    name: str
    vendor: str
    driver: str
    bus_id: str
    uuid: str
    problem: str
    load_percent: float | None
    memory_load_percent: float | None
    temperature_celsius: float | None
    memory_used_bytes: int | None
    memory_total_bytes: int | None
    power_watts: float | None
    power_limit_watts: float | None
    clock_mhz: float | None
    max_clock_mhz: float | None
    memory_clock_mhz: float | None
    fan_percent: float | None
    fan_rpm: float | None
    throttle_reasons: tuple[str, ...] | None
    processes: tuple[GpuProcess, ...] | None


def _reading(fields: tuple[Any, ...]) -> GpuReading:
    processes = None if fields[-1] is None else tuple(map(GpuProcess._make, fields[-1]))
    return GpuReading._make([*fields[:-1], processes])


class GpuSensors:
    """Keeps the drivers open between readings. With `root`, reads /sys and /proc under that folder, and no driver."""

    def __init__(self, root: FilePath | None = None) -> None:
        self._handle = _core.open_sensors("" if root is None else root)

    @overload
    def read(self, gpu: None = None) -> list[GpuReading]: ...
    @overload
    def read(self, gpu: str | Device) -> GpuReading: ...
    def read(self, gpu: str | Device | None = None) -> list[GpuReading] | GpuReading:
        """Every GPU, or one by its device, bus id or UUID. Raises DeviceError if there is none such.

        Readings that come from counters are averages since the last call; the first call waits 0.1 s for them.
        """
        readings = list(map(_reading, _core.read_sensors(self._handle, None if gpu is None else str(gpu))))
        return readings if gpu is None else readings[0]

    @property
    def problems(self) -> list[str]:
        """Why GPUs may be missing from the list, such as a driver that does not start."""
        return list(_core.sensor_problems(self._handle))
