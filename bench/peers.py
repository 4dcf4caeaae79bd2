"""The libraries that Isobit is timed against. Each is used the way its documentation recommends."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any

import batched
from workloads import Input, Workload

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

    def upload(self, values: Input) -> Any:
        return values

    def wait(self, result: Any) -> None:
        pass

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def var(self, a: Any) -> Any:
        return a.var()

    def cumsum(self, a: Any) -> Any:
        return a.cumsum()

    def normal_draws(self, shape: tuple[int, ...]) -> Callable[[], Any]:
        generator = self.module.random.default_rng(42)
        return lambda: generator.standard_normal(shape, dtype=self.module.float32)

    def scatter_add(self, values: Any, index: Any, bins: int) -> Any:
        sums = self.module.zeros(bins, values.dtype)
        self.module.add.at(sums, index, values)
        return sums

    def prepare(self, work: Workload, inputs: list[Input]) -> Run:
        functions: dict[str, Callable[..., Any]] = {
            "sum": lambda a: a.sum() if work.axis is None else a.sum(work.axis),
            "dot": self.module.dot,
            "add": lambda a: a + a,
            "expression": lambda a, b: a * b + self.module.exp(-a * a) * self.module.sin(b),
            "var": self.var,
            "cumsum": self.cumsum,
            "scatter": lambda values, index: self.scatter_add(values, index, work.bins),
            **batched.operations(self.module, self.upload),
        }
        draws = work.operation == "normal"
        function = self.normal_draws(work.shape) if draws else self.compile(functions[work.operation])
        arrays = [self.upload(values) for values in inputs]

        def run(calls: int) -> None:
            for _ in range(calls):
                result = function(*arrays)
            self.wait(result)

        return run


class PyTorch(Peer):
    name = "PyTorch"
    package = "torch"

    def upload(self, values: Input) -> Any:
        return self.module.from_numpy(values).cuda()

    def wait(self, result: Any) -> None:
        self.module.cuda.synchronize()

    def var(self, a: Any) -> Any:
        return a.var(correction=0)

    def cumsum(self, a: Any) -> Any:
        return a.cumsum(0)

    def normal_draws(self, shape: tuple[int, ...]) -> Callable[[], Any]:
        return lambda: self.module.randn(shape, device="cuda")

    def scatter_add(self, values: Any, index: Any, bins: int) -> Any:
        return self.module.zeros(bins, dtype=values.dtype, device="cuda").index_add_(0, index, values)


class CuPy(Peer):
    name = "CuPy"
    package = "cupy"

    def upload(self, values: Input) -> Any:
        return self.module.asarray(values)

    def wait(self, result: Any) -> None:
        self.module.cuda.get_current_stream().synchronize()


class Jax(Peer):
    name = "JAX"
    package = "jax.numpy"

    def __init__(self) -> None:
        # JAX would otherwise take three quarters of the card, compute float64 in float32, and multiply in TF32.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ["JAX_ENABLE_X64"] = "1"
        os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
        super().__init__()

    def upload(self, values: Input) -> Any:
        return self.module.asarray(values)

    def wait(self, result: Any) -> None:
        importlib.import_module("jax").block_until_ready(result)

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = importlib.import_module("jax").jit(function)
        return compiled

    def normal_draws(self, shape: tuple[int, ...]) -> Callable[[], Any]:
        random = importlib.import_module("jax.random")
        draw = self.compile(lambda key: random.normal(key, shape, self.module.float32))
        return functools.partial(draw, random.key(42))

    def scatter_add(self, values: Any, index: Any, bins: int) -> Any:
        return self.module.zeros(bins, values.dtype).at[index].add(values)


def installed_peers(on_gpu: bool) -> list[Peer]:
    kinds = [PyTorch, CuPy, Jax] if on_gpu else [Peer]
    return [kind() for kind in kinds if importlib.util.find_spec(kind.package.split(".")[0])]
