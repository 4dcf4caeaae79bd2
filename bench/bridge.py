"""Isobit, through the functions of bridge.cpp."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from workloads import Floats, Input, Workload

SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "ib_error": (c_char_p, []),
    "ib_open": (c_void_p, [c_char_p, c_char_p]),
    "ib_close": (None, [c_void_p]),
    "ib_model": (c_char_p, [c_void_p]),
    "ib_upload": (c_void_p, [c_void_p, c_void_p, c_size_t, c_void_p, c_int, c_char_p]),
    "ib_free": (None, [c_void_p]),
    "ib_run": (c_void_p, [c_char_p, c_void_p, c_void_p, c_void_p, c_int, c_int64, c_int]),
    "ib_download": (c_bool, [c_void_p, c_void_p, c_size_t]),
}


def load_library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path.resolve()))
    for name, (result, parameters) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = parameters
    return library


class Handle:
    """A C++ object that lives as long as this one."""

    def __init__(self, library: ctypes.CDLL, address: int | None, release: Callable[[int], None]) -> None:
        if address is None:
            raise RuntimeError(library.ib_error().decode())
        self.address = address
        weakref.finalize(self, release, address).atexit = False


class Device:
    def __init__(self, library: ctypes.CDLL, name: str, tuning: str = "") -> None:
        self.library = library
        self.handle = Handle(library, library.ib_open(name.encode(), tuning.encode()), library.ib_close)
        self.model: str = library.ib_model(self.handle.address).decode()

    def upload(self, values: Input) -> Handle:
        shape = np.array(values.shape, np.int64)
        dtype = values.dtype.name.encode()
        address = self.library.ib_upload(
            self.handle.address, values.ctypes.data, values.nbytes, shape.ctypes.data, values.ndim, dtype
        )
        return Handle(self.library, address, self.library.ib_free)


class Job:
    """One workload with its inputs on one device."""

    def __init__(self, device: Device, work: Workload, inputs: list[Input]) -> None:
        self.library = device.library
        self.device = device
        self.work = work
        self.arrays = [device.upload(values) for values in inputs]

    def run(self, calls: int) -> Handle:
        axis = -1 if self.work.axis is None else self.work.axis
        first, last = (self.arrays[0].address, self.arrays[-1].address) if self.arrays else (None, None)
        name, size = self.work.operation.encode(), math.prod(self.work.result_shape)
        address = self.library.ib_run(name, self.device.handle.address, first, last, axis, size, calls)
        return Handle(self.library, address, self.library.ib_free)

    def result(self) -> Floats:
        array = self.run(1)
        values = np.empty(self.work.result_shape, self.work.dtype)
        if not self.library.ib_download(array.address, values.ctypes.data, values.nbytes):
            raise RuntimeError(self.library.ib_error().decode())
        return values
