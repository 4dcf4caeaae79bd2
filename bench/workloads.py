"""The work that is timed, and its input data."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Input = NDArray[Any]
CHUNK = 1 << 20


@dataclass(frozen=True)
class Workload:
    name: str
    operation: str
    dtype: str
    shape: tuple[int, ...]
    axis: int | None = None
    bins: int = 0

    @property
    def inputs(self) -> int:
        return {"normal": 0, "dot": 2, "expression": 2, "scatter": 2, "matmul": 2}.get(self.operation, 1)

    @property
    def is_reduction(self) -> bool:
        return self.operation in ("sum", "dot", "var")

    @property
    def result_shape(self) -> tuple[int, ...]:
        if self.operation == "scatter":
            return (self.bins,)
        if self.operation in ("det", "solve"):
            return self.shape[:-2] if self.operation == "det" else (*self.shape[:-1], 1)
        if self.operation == "particles":
            return self.shape[1:]
        if not self.is_reduction:
            return self.shape
        return () if self.axis is None else self.shape[: self.axis] + self.shape[self.axis + 1 :]

    @property
    def bytes_moved(self) -> int:
        # A solve also reads a right-hand side, and a particle step stores six rows.
        results = {"solve": 2, "particles": 6}.get(self.operation, 1) * math.prod(self.result_shape)
        return (self.inputs * math.prod(self.shape) + results) * np.dtype(self.dtype).itemsize


def batched_workloads(shrink: int) -> list[Workload]:
    def matrices(operation: str, power: int, n: int) -> Workload:
        return Workload(f"{operation} of 2^{power} {n}x{n}", operation, "float64", ((1 << power) // shrink, n, n))

    sizes = [(20, 3), (20, 4), (20, 6), (20, 8), (18, 16), (16, 32)]
    return [
        *(matrices(operation, power, n) for operation in ("det", "solve") for power, n in sizes),
        matrices("inv", 20, 6),
        matrices("inv", 16, 32),
        matrices("solve", 12, 64),
        Workload("solve of one 1000x1000", "solve", "float64", (1, 1000, 1000)),
        matrices("matmul", 20, 6),
        Workload("matmul 4096^3", "matmul", "float32", (4096 // math.isqrt(shrink),) * 2),
        Workload("matmul 4096^3", "matmul", "float64", (4096 // math.isqrt(shrink),) * 2),
        Workload("2^20 integrals of 64 nodes", "integrate", "float64", ((1 << 20) // shrink,)),
        Workload("a step of 2^24 particles", "particles", "float32", (6, (1 << 24) // shrink)),
    ]


def workloads(shrink: int) -> list[Workload]:
    """At full size the large inputs take 1 GiB."""
    found = []
    for dtype in ("float32", "float64"):
        count = (1 << 30) // np.dtype(dtype).itemsize // shrink
        matrix = (4800 // shrink, 9600)
        found += [
            Workload("whole sum", "sum", dtype, (count,)),
            Workload("4800x9600, axis 0", "sum", dtype, matrix, 0),
            Workload("4800x9600, axis 1", "sum", dtype, matrix, 1),
            Workload("rows of 16, axis 1", "sum", dtype, (count // 16, 16), 1),
            Workload("rows of 3, axis 0", "sum", dtype, (count // 3, 3), 0),
        ]
    return [
        *found,
        Workload("dot", "dot", "float32", ((1 << 27) // shrink,)),
        Workload("x + x, 1,024 values", "add", "float32", (1024,)),
        Workload("a*b + exp(-a*a)*sin(b)", "expression", "float32", ((1 << 27) // shrink,)),
        Workload("var", "var", "float32", ((1 << 27) // shrink,)),
        Workload("normal draws", "normal", "float32", ((1 << 28) // shrink,)),
        Workload("cumsum", "cumsum", "float32", ((1 << 27) // shrink,)),
        Workload("scatter-add, 1,000 bins", "scatter", "float32", ((1 << 26) // shrink,), bins=1000),
        Workload("scatter-add, 2^20 bins", "scatter", "float32", ((1 << 26) // shrink,), bins=1 << 20),
        *batched_workloads(shrink),
    ]


def in_chunks(values: Floats, seed: int, change: Callable[[Floats, np.random.Generator], None]) -> Floats:
    """Changes a gigabyte in place on all cores, with the same outcome on any number of them."""
    flat = values.reshape(-1)

    def work(first: int) -> None:
        change(flat[first : first + CHUNK], np.random.default_rng([seed, first]))

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(0, flat.size, CHUNK)))
    return values


def normal_data(work: Workload, seed: int) -> Floats:
    def fill(chunk: Floats, random: np.random.Generator) -> None:
        chunk[:] = random.standard_normal(chunk.size)

    return in_chunks(np.empty(work.shape, work.dtype), seed, fill)


def usual_inputs(work: Workload) -> list[Input]:
    if work.operation == "scatter":
        return [normal_data(work, 0), np.random.default_rng(1).integers(work.bins, size=work.shape, dtype=np.int32)]
    if work.operation == "solve":
        return [normal_data(work, 0), np.random.default_rng(1).standard_normal(work.result_shape)]
    return [normal_data(work, seed) for seed in range(work.inputs)]


def spoil(values: Floats) -> Floats:
    """Makes 1% of the values NaN or infinite, in place."""

    def scatter(chunk: Floats, random: np.random.Generator) -> None:
        count = chunk.size // 100
        chunk[random.integers(chunk.size, size=count)] = random.choice([np.nan, np.inf, -np.inf], count)

    return in_chunks(values, 3, scatter)


def cancelling_data(work: Workload) -> Floats:
    """Values from the whole exponent range that cancel but for a tiny one, which only the integer path can find."""
    limits = np.finfo(np.dtype(work.dtype))

    def fill(chunk: Floats, random: np.random.Generator) -> None:
        exponents = random.integers(limits.minexp + 40, limits.maxexp - 40, chunk.size, dtype=np.int32)
        chunk[:] = np.ldexp(random.random(chunk.size) - 0.5, exponents)

    values = in_chunks(np.empty(work.shape, work.dtype), 4, fill)
    terms = np.moveaxis(values, work.axis or 0, 0)
    half = (len(terms) - 1) // 2
    np.negative(terms[:half], out=terms[half : 2 * half])
    terms[2 * half :] = limits.tiny
    return values
