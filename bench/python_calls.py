#!/usr/bin/env python3
"""Times Isobit's calls from Python, and through isobit.torch, beside the same calls from C++. Prints Markdown."""

from __future__ import annotations

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import isobit as ib
import isobit.torch as it
import torch
from bridge import Device, Job, load_library
from compare import heading, row
from peers import Run
from workloads import Workload, usual_inputs, workloads


def repeated(call: Callable[[], object], wait: Callable[[], object]) -> Run:
    def run(calls: int) -> None:
        for _ in range(calls):
            call()
        wait()

    return run


def seconds_per_call(contenders: list[Callable[[int], object]], calls: int, batches: int) -> list[float]:
    """Medians of batches that each end in a wait. The contenders take turns, so that drift affects all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(batches + 4):
        for run, samples in zip(contenders, times, strict=True):
            start = time.perf_counter()
            run(calls)
            samples.append((time.perf_counter() - start) / calls)
    return [statistics.median(samples[4:]) for samples in times]


def expression(a: Any, b: Any) -> ib.Array:
    return ib.multiply(a, b) + ib.exp(-a * a) * ib.sin(b)


def through_torch(work: Workload, tensors: list[Any], device: str) -> Callable[[], Any]:
    a, b = (tensors[0], tensors[-1]) if tensors else (None, None)
    calls: dict[str, Callable[[], Any]] = {
        "sum": lambda: it.sum(a, work.axis),
        "dot": lambda: it.dot(a, b),
        "add": lambda: it.add(a, a),
        "expression": lambda: it.apply(expression, a, b),
        "var": lambda: it.var(a, correction=0),
        "normal": lambda: it.apply(lambda: ib.random.normal(42, work.shape, dtype=ib.float32, device=device)),
        "cumsum": lambda: it.cumsum(a, 0),
        "scatter": lambda: it.scatter_add(a, b, work.bins),
    }
    return calls[work.operation]


def direct(operation: str, a: Any, b: Any) -> Callable[[], ib.Array]:
    calls: dict[str, Callable[[], ib.Array]] = {
        "sum": lambda: ib.sum(a),
        "dot": lambda: ib.dot(a, b),
        # A call with a foreign array is evaluated at once.
        "add": (lambda: ib.eval(a + a)) if isinstance(a, ib.Array) else (lambda: ib.add(a, a)),
        "var": lambda: ib.var(a),
        "cumsum": lambda: ib.cumsum(a),
    }
    return calls[operation]


class Timing:
    def __init__(self, options: argparse.Namespace) -> None:
        self.name: str = options.device
        self.native = Device(load_library(options.library), self.name)
        self.wait: Callable[[], object] = ib.Device(self.name).finish if self.name == "cpu" else torch.cuda.synchronize

    def compare(self, job: Job, calls: list[Callable[[], Any]], count: int, batches: int) -> list[float]:
        """The time from C++, then that of each call."""
        expected = ib.digest(job.result())
        if any(ib.digest(call()) != expected for call in calls):
            sys.exit(f"{job.work.name}: Python's result differs from that of C++")
        return seconds_per_call([job.run, *(repeated(call, self.wait) for call in calls)], count, batches)

    def small(self, operation: str) -> str:
        work = Workload(operation, operation, "float32", (1024,))
        inputs = usual_inputs(work)
        arrays = [ib.asarray(values, device=self.name) for values in inputs]
        tensors = [torch.from_numpy(values).to(self.name) for values in inputs]
        calls = [
            direct(operation, arrays[0], arrays[-1]),
            direct(operation, tensors[0], tensors[-1]),
            through_torch(work, tensors, self.name),
        ]
        native, *ours = self.compare(Job(self.native, work, inputs), calls, 200, 41)
        return row([operation, f"{1e6 * native:.2f}", *(f"{1e6 * (seconds - native):+.2f}" for seconds in ours)])

    def large(self, work: Workload) -> str:
        inputs = usual_inputs(work)
        call = through_torch(work, [torch.from_numpy(values).to(self.name) for values in inputs], self.name)
        native, ours = self.compare(Job(self.native, work, inputs), [call], 10, 15)
        label = [work.name, work.dtype.replace("float", "f")]
        return row([*label, f"{1e3 * native:.4g}", f"{1e3 * ours:.4g}", f"{native / ours:.3f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu or cuda[:N] (default: cuda)")
    parser.add_argument("--shrink", type=int, default=1, help="divide the large sizes by this, for a small machine")
    parser.add_argument("--small-only", action="store_true", help="skip the large arrays")
    default_library = Path(__file__).parent.parent / "build/bench/libisobit_bench.so"
    parser.add_argument("--library", type=Path, default=default_library, help="the built bridge.cpp")
    options = parser.parse_args()
    if not options.library.exists():
        parser.error(f"{options.library} does not exist; build it with `make bench-python`")
    if not 1 <= options.shrink <= 1024:
        parser.error("--shrink must be from 1 to 1024")

    timing = Timing(options)
    print(f"{timing.native.model}; Python {sys.version.split()[0]}, PyTorch {torch.__version__}.")
    print("Microseconds a call on 1,024 values: from C++, and what Python adds.\n")
    print(heading(["Work", "C++", "isobit, own array", "isobit, tensor", "isobit.torch"]))
    for operation in ("sum", "dot", "add", "var", "cumsum"):
        print(timing.small(operation), flush=True)
    if options.small_only:
        return
    print("\nMilliseconds a call on large arrays.\n")
    print(heading(["Work", "Type", "C++", "isobit.torch", "Ratio"]))
    for work in workloads(options.shrink):
        if work.operation in ("sum", "dot", "expression", "var", "normal", "cumsum", "scatter"):
            print(timing.large(work), flush=True)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
