#!/usr/bin/env python3
"""Times each function of the registry beside its fastest peer, on seeded shapes, types and layouts, worst first."""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib.util
import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from call import Call
from calls import CALLS
from inputs import Inputs
from libraries import Isobit, NumPy, Oracle, PyTorch, TorchOracle

sys.path.append(str(Path(__file__).resolve().parents[1]))

from idle_threads import await_idle_threads

# Powers of ten between which the number of elements is drawn, on CPUs and on GPUs.
SIZES = {"tiny": ((1, 3), (1, 3)), "cached": ((4, 5.3), (5, 6.3)), "large": ((6.2, 6.9), (7.2, 7.8))}
# What a peer raises for a function or a type that it does not have.
LACKS = (AttributeError, RuntimeError, TypeError, ValueError)
TOLERANCES = {"float64": 1e-6, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}


@dataclass(frozen=True)
class Timing:
    size: str
    function: str
    case: str
    ours: float
    peer: str
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        return f"{self.ratio:6.2f} {1e6 * self.ours:10.1f} {1e6 * self.theirs:10.1f} {self.peer:<8} {self.case}"


def parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def agrees(call: Call, dtype: str, ours: Any, expected: Any) -> bool:
    """Of NumPy's or CuPy's arrays."""
    if ours.shape != expected.shape:
        return False
    if call.is_random:
        bound = 8 * max(expected.std(), ours.std()) / math.sqrt(ours.size)
        return bool(abs(ours.mean() - expected.mean()) <= bound and abs(ours.std() - expected.std()) <= 2 * bound)
    # Whole numbers that a float type's function returns, such as positions, must be equal.
    is_whole = bool(np.all(expected == np.rint(expected))) and bool(np.all(np.abs(expected) < 256))
    tolerance = 0.0 if is_whole else TOLERANCES.get(dtype, 1e-12)
    # A layer's sums are of rounded terms, whose errors grow with the sums' usual size.
    scale = max(1, float(np.abs(expected).mean())) if call.numpy == "" else 1
    return bool(np.allclose(ours, expected, tolerance, tolerance * scale, equal_nan=True))


def check(call: Call, case: Inputs, result: Any) -> bool:
    oracle = Oracle(case.device)
    try:
        expected = oracle.run(call, case) if call.numpy != "" else TorchOracle(case.device).run(call, case)
    except LACKS:
        oracle = Oracle("cpu")
        expected = oracle.run(call, case)
    pairs = zip(parts(result), parts(expected), strict=True)
    return all(agrees(call, case.dtype, *map(oracle.result, pair)) for pair in pairs)


def seconds(function: Callable[[], Any], wait: Callable[[], None], to_beat: float = math.inf) -> float:
    """The median of five batches. Two calls are enough for a contender that is far behind."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function()
        wait()
        return (time.perf_counter() - start) / calls

    wait()
    once = min(batch(1), batch(1))
    if once > max(2 * to_beat, 1e-3):
        return once
    return statistics.median(batch(max(1, min(300, int(0.003 / once)))) for _ in range(5))


@functools.cache
def contenders(device: str) -> tuple[Isobit, list[NumPy]]:
    """Isobit, and the peers that are installed."""
    warnings.simplefilter("ignore")
    peers: list[NumPy] = [PyTorch(device)] if importlib.util.find_spec("torch") else []
    return Isobit(device), [*peers, NumPy(device)]


@dataclass(frozen=True)
class Case:
    call: Call
    seed: int
    size: str
    device: str

    def inputs(self) -> Inputs:
        powers = SIZES[self.size][self.device != "cpu"]
        return Inputs(f"{self.seed} {self.size} {self.call.ours}", self.call.types, powers, self.device)

    def __str__(self) -> str:
        ours, inputs = self.call.ours, self.inputs()
        shapes = {"matrix": inputs.plane, "batch": inputs.batch_shape, "query": inputs.heads_shape}
        shape = next((shape for name, shape in shapes.items() if name in ours), inputs.shape)
        detail = f" order {inputs.matrix_order}" if re.search("definite|tall", ours) else ""
        detail += f" axis {inputs.axis}" if "axis" in ours else ""
        return f"{ours.replace('xp.', '')}: {inputs.dtype} {'x'.join(map(str, shape))} {inputs.layout}{detail}"

    def rehearse(self) -> tuple[str, float]:
        """Fills each library's cache of kernels. Gives any fault of our result, and the seconds of our first call."""
        isobit, peers = contenders(self.device)
        inputs = self.inputs()
        try:
            ours = isobit.prepare(self.call, inputs)
            fault = "" if check(self.call, inputs, ours()) else "the result is wrong"
        except Exception as error:  # One case must not cost the others' results.
            fault = repr(error)
        for peer in peers if self.device != "cpu" else ():
            with contextlib.suppress(*LACKS, MemoryError):
                (peer.prepare(self.call, inputs) or tuple)()
            peer.release()
        isobit.release()
        return fault, isobit.first_call_seconds

    def settle(self) -> None:
        if self.device == "cpu":
            await_idle_threads()

    def measure(self) -> Timing | None:
        """None if no peer has the call in that type."""
        isobit, peers = contenders(self.device)
        inputs = self.inputs()
        times: dict[str, float] = {}
        for peer in peers:
            try:
                if (theirs := peer.prepare(self.call, inputs)) is not None:
                    self.settle()
                    times[peer.name] = seconds(theirs, peer.wait, min(times.values(), default=math.inf))
            except LACKS as error:
                print(f"{peer.name} lacks {self}: {str(error)[:100]}", file=sys.stderr)
        if not times:
            return None
        best = min(times, key=times.__getitem__)
        function = isobit.prepare(self.call, inputs)
        self.settle()
        ours = seconds(function, isobit.wait)
        return Timing(self.size, self.call.function, str(self), ours, best, times[best])


def rehearse_all(cases: list[Case], jobs: int) -> list[Case]:
    """Returns those that failed."""
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        results = dict(zip(cases, pool.map(Case.rehearse, cases), strict=True))
    for case in sorted(cases, key=lambda case: -results[case][1])[:10]:
        print(f"a first call took {results[case][1]:.2f} s: {case}")
    failed = [case for case in cases if results[case][0]]
    for case in failed:
        print(f"FAILED: {case}: {results[case][0]}")
    return failed


def summary(name: str, timings: list[Timing]) -> str:
    ratios = [timing.ratio for timing in timings]
    under = sum(ratio < 0.5 for ratio in ratios)
    mean = statistics.geometric_mean(ratios)
    return f"{name}: geometric mean {mean:.2f}, worst {min(ratios):.3f}, {under} of {len(ratios)} under 0.5"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="each draws one case of each call and size")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", default=".*", help="a regular expression for the functions' whole names")
    parser.add_argument(
        "--jobs", type=int, default=min(12, os.cpu_count() or 1), help="processes that check; 0 for no check"
    )
    parser.add_argument("--json", type=Path, help="a file for the timings")
    options = parser.parse_args()
    calls = [call for call in CALLS if re.fullmatch(options.only, call.function)]
    cases = [
        Case(call, seed, size, options.device) for call in calls for seed in options.seeds for size in options.sizes
    ]
    failed = rehearse_all(cases, options.jobs) if options.jobs > 0 else []
    timings = [timing for case in cases if case not in failed and (timing := case.measure())]
    if not timings:
        sys.exit("no function has that name and a peer")
    if options.json:
        options.json.write_text(json.dumps([asdict(timing) for timing in timings]))
    print(" ratio  Isobit us    peer us peer     case")
    print(*sorted(timings, key=lambda timing: timing.ratio), sep="\n")
    for size in options.sizes:
        print(summary(size, [timing for timing in timings if timing.size == size]))
    print(summary("all", timings))
    if failed:
        sys.exit(f"{len(failed)} cases failed")


if __name__ == "__main__":
    main()
