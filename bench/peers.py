"""The libraries that Isobit is timed against. Each is used the way its documentation recommends."""

from __future__ import annotations

import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any

from workloads import Floats, Workload

# Makes that many calls, and waits for them.
Run = Callable[[int], None]


class Peer:
    """NumPy, and the base of the others, which spell the operations alike."""

    name = "NumPy"
    package = "numpy"

    def __init__(self) -> None:
        self.module: Any = importlib.import_module(self.package)

    @property
    def version(self) -> str:
        return str(importlib.import_module(self.package.split(".")[0]).__version__)

    def upload(self, values: Floats) -> Any:
        return values

    def wait(self, result: Any) -> None:
        pass

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def prepare(self, work: Workload, inputs: list[Floats]) -> Run:
        functions: dict[str, Callable[..., Any]] = {
            "sum": lambda a: a.sum() if work.axis is None else a.sum(work.axis),
            "dot": self.module.dot,
            "add": lambda a: a + a,
        }
        function = self.compile(functions[work.operation])
        arrays = [self.upload(values) for values in inputs]

        def run(calls: int) -> None:
            for _ in range(calls):
                result = function(*arrays)
            self.wait(result)

        return run


class PyTorch(Peer):
    name = "PyTorch"
    package = "torch"

    def upload(self, values: Floats) -> Any:
        return self.module.from_numpy(values).cuda()

    def wait(self, result: Any) -> None:
        self.module.cuda.synchronize()


class CuPy(Peer):
    name = "CuPy"
    package = "cupy"

    def upload(self, values: Floats) -> Any:
        return self.module.asarray(values)

    def wait(self, result: Any) -> None:
        self.module.cuda.get_current_stream().synchronize()


class Jax(Peer):
    name = "JAX"
    package = "jax.numpy"

    def __init__(self) -> None:
        # JAX would otherwise take three quarters of the card, and compute float64 in float32.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ["JAX_ENABLE_X64"] = "1"
        super().__init__()

    def upload(self, values: Floats) -> Any:
        return self.module.asarray(values)

    def wait(self, result: Any) -> None:
        result.block_until_ready()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = importlib.import_module("jax").jit(function)
        return compiled


def installed_peers(on_gpu: bool) -> list[Peer]:
    kinds = [PyTorch, CuPy, Jax] if on_gpu else [Peer]
    return [kind() for kind in kinds if importlib.util.find_spec(kind.package.split(".")[0])]
