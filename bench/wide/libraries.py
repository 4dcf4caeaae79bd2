"""Isobit and its peers, each of which can turn a call and its inputs into something to time."""

from __future__ import annotations

import importlib
import re
import time
from collections.abc import Callable
from typing import Any

import isobit as ib
import numpy as np
from call import Call
from inputs import MAKERS, Inputs


def assigned(array: Any, index: Any, values: Any) -> Any:
    array[index] = values
    return array


def added(xp: Any, sums: Any, index: Any, values: Any) -> Any:
    xp.add.at(sums, index, values)
    return sums


def stored(result: Any) -> Any:
    return ib.eval(result) if type(result) is ib.Array else [ib.eval(part) for part in result]


def inputs_of(text: str) -> list[str]:
    """An attribute may have an input's name, as `xp.positive` has."""
    return sorted(set(re.findall(r"(?<![.'])\b\w+", text)) & set(MAKERS))


def widened(values: ib.Array) -> ib.Array:
    return values.astype(ib.float64) if "float" in str(values.dtype) else values


class NumPy:
    def __init__(self, device: str) -> None:
        """On a GPU it is CuPy."""
        self.name, package, scipy = ("NumPy", "numpy", "scipy") if device == "cpu" else ("CuPy", "cupy", "cupyx.scipy")
        self.device: Any = device
        self.xp: Any = importlib.import_module(package)
        for part in ("special", "ndimage"):
            importlib.import_module(f"{scipy}.{part}")
        self.names: dict[str, Any] = {
            "sp": importlib.import_module(scipy),
            "rng": self.xp.random.default_rng(1),
            "place": {},
        }

    def spelling(self, call: Call) -> str:
        return call.ours if call.numpy is None else call.numpy

    def dtype(self, name: str) -> Any:
        return getattr(self.xp, name, None)

    def adopt(self, values: ib.Array) -> Any:
        """A copy of a dense array in the library's own memory."""
        return self.xp.from_dlpack(values).copy()

    def reversed_axes(self, array: Any) -> Any:
        return array.T

    def wait(self) -> None:
        if self.device != "cpu":
            self.xp.cuda.Device().synchronize()

    def release(self) -> None:
        """Gives back the device's memory, which other processes share."""
        if self.device != "cpu":
            self.xp.get_default_memory_pool().free_all_blocks()

    def input(self, values: Any, case: Inputs) -> Any:
        if isinstance(values, list):
            return [self.input(item, case) for item in values]
        values = values.astype(case.dtype) if values.dtype == ib.float64 else values
        if case.layout == "transposed":
            return self.reversed_axes(self.adopt(ib.copy(values.T)))
        if case.layout == "strided":
            return self.adopt(ib.stack([values, values], -1).reshape((*values.shape[:-1], -1)))[..., ::2]
        return self.adopt(ib.copy(values))

    def prepare(self, call: Call, case: Inputs) -> Callable[[], Any] | None:
        """None if the library lacks the function or the type."""
        text = self.spelling(call)
        if not text or self.dtype(case.dtype) is None:
            return None
        names = {"xp": self.xp, "dtype": self.dtype(case.dtype), "assigned": assigned, "added": added, **self.names}
        names |= {name: getattr(case, name) for name in ("shape", "axis", "size", "side")}
        function: Callable[[], Any] = eval(f"lambda: {text}", names)
        names |= {name: self.input(case.get(name), case) for name in inputs_of(text)}
        return function

    def run(self, call: Call, case: Inputs) -> Any:
        function = self.prepare(call, case)
        assert function is not None
        return function()


class Oracle(NumPy):
    """NumPy in float64, on the values that the others hold."""

    def spelling(self, call: Call) -> str:
        return call.oracle or super().spelling(call)

    def dtype(self, name: str) -> Any:
        return np.dtype(np.float64 if "float" in name else name)

    def adopt(self, values: ib.Array) -> Any:
        return super().adopt(widened(values).to_device(self.device))

    def result(self, array: Any) -> Any:
        """Any library's result in float64, on the oracle's device."""
        values = array if isinstance(array, ib.Array) else ib.asarray(array)
        return self.adopt(values.astype(ib.float64))


class PyTorch(NumPy):
    name = "PyTorch"

    def __init__(self, device: str) -> None:
        self.xp = importlib.import_module("torch")
        self.device = device
        self.names = {"F": self.xp.nn.functional, "aten": self.xp.ops.aten, "place": {"device": device}}
        self.names["slopes"] = self.slopes
        self.forward: tuple[Any, list[Any]] | None = None
        self.xp.backends.cudnn.allow_tf32 = False

    def slopes(self, function: Callable[..., Any], gradient: Any, *inputs: Any) -> Any:
        if self.forward is None:
            leaves = [tensor.detach().requires_grad_() for tensor in inputs]
            self.forward = function(*leaves), leaves
        return self.xp.autograd.grad(*self.forward, gradient, retain_graph=True)

    def prepare(self, call: Call, case: Inputs) -> Callable[[], Any] | None:
        self.forward = None
        return super().prepare(call, case)

    def spelling(self, call: Call) -> str:
        return call.ours if call.torch is None else call.torch

    def adopt(self, values: ib.Array) -> Any:
        return self.xp.from_dlpack(values).clone()

    def reversed_axes(self, array: Any) -> Any:
        return array.permute(*reversed(range(array.ndim)))

    def wait(self) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()


class TorchOracle(PyTorch):
    """For what NumPy lacks."""

    def dtype(self, name: str) -> Any:
        return super().dtype("float64" if "float" in name else name)

    def adopt(self, values: ib.Array) -> Any:
        return super().adopt(widened(values))


class Isobit(NumPy):
    name = "Isobit"

    def __init__(self, device: str) -> None:
        self.xp = ib
        self.device = ib.Device(device)
        self.names = {"place": {"device": self.device}, "stored": stored}
        self.first_call_seconds = 0.0

    def spelling(self, call: Call) -> str:
        return f"stored({call.ours})"

    def prepare(self, call: Call, case: Inputs) -> Callable[[], Any]:
        function = super().prepare(call, case)
        assert function is not None
        self.wait()
        start = time.perf_counter()
        result = function()
        self.wait()
        self.first_call_seconds = time.perf_counter() - start
        # The plain call is all that a single result needs, and tiny cases would show the difference.
        if isinstance(result, ib.Array):
            function.__globals__["stored"] = ib.eval
        return function

    def adopt(self, values: ib.Array) -> Any:
        return ib.eval(values)

    def wait(self) -> None:
        self.device.finish()

    def release(self) -> None:
        self.device.release_unused_memory()
