#!/usr/bin/env python3
"""Times Isobit beside PyTorch, CuPy and JAX (on the CPU: NumPy) in one run, checks its results, and prints Markdown."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import oracle
from bridge import Device, Job, load_library
from peers import Peer, installed_peers
from workloads import Input, Workload, cancelling_data, normal_data, spoil, usual_inputs, workloads

BATCHES = 15
SECONDS_PER_MEASUREMENT = 0.6


def seconds_per_call(run: Callable[[int], object], calls: int = 10) -> float:
    """The median of batches that each end in a wait. A slow contender gets fewer and shorter batches."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        run(count)
        return (time.perf_counter() - start) / count

    run(2)
    affordable = int(SECONDS_PER_MEASUREMENT / batch(1))
    calls = max(1, min(calls, affordable // BATCHES))
    return statistics.median(batch(calls) for _ in range(max(5, min(BATCHES, affordable))))


def time_checked(device: Device, work: Workload, inputs: list[Input], check: oracle.Check) -> float:
    job = Job(device, work, inputs)
    if fault := check(job.result().reshape(-1)):
        sys.exit(f"wrong result for {work.name}, {work.dtype}, on {device.model}: {fault}")
    return seconds_per_call(job.run)


def copy_rate(device: Device, shrink: int) -> float:
    """Bytes read and written per second by a plain pass over a large array."""
    work = Workload("copy", "add", "float32", ((1 << 28) // shrink,))
    return work.bytes_moved / seconds_per_call(Job(device, work, [normal_data(work, 0)]).run)


def row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def heading(cells: list[str]) -> str:
    return row(cells) + "\n" + "|---" * len(cells) + "|"


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        library = load_library(options.library)
        on_gpu = options.device != "cpu"
        self.device = Device(library, options.device)
        self.slow_f64 = Device(library, options.device, "f32_sums=1") if on_gpu else None
        self.second = Device(library, options.second_device) if options.second_device else None
        self.peers: list[Peer] = installed_peers(on_gpu)
        if not self.peers:
            sys.exit("none of PyTorch, CuPy and JAX is installed; `isobit bench` times Isobit alone")
        self.copy_rate = copy_rate(self.device, options.shrink)
        self.hard_data: bool = not options.usual_data_only

    def measure(self, work: Workload) -> tuple[str, str]:
        """A row of each table."""
        inputs = usual_inputs(work)
        check = oracle.check_for(work, inputs)
        theirs = [seconds_per_call(peer.prepare(work, inputs)) for peer in self.peers]
        ours = time_checked(self.device, work, inputs, check)
        label = [work.name, work.dtype.replace("float", "f")]
        times = [f"{1e3 * seconds:.4g}" for seconds in [*theirs, ours]]
        usual = [*label, *times, f"{min(theirs) / ours:.2f}", f"{work.bytes_moved / ours / self.copy_rate:.0%}"]

        variants = ["", "", "", ""]
        if self.slow_f64 and (work.is_reduction or work.operation == "cumsum") and work.dtype == "float32":
            variants[0] = f"{min(theirs) / time_checked(self.slow_f64, work, inputs, check):.2f}"
        if self.second:
            variants[1] = f"{ours / time_checked(self.second, work, inputs, check):.2f}"
        if self.hard_data and work.operation == "sum":
            spoiled = [spoil(inputs.pop())]
            variants[2] = f"{time_checked(self.device, work, spoiled, oracle.check_for(work, spoiled)) / ours:.2f}"
            survivors = oracle.equals(work, oracle.expected_when_cancelling(work))
            variants[3] = f"{time_checked(self.device, work, [cancelling_data(work)], survivors) / ours:.1f}"
        return row(usual), row(label + variants)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu, cuda[:N] or opencl[:N] (default: cuda)")
    parser.add_argument("--second-device", help="also time this one against the first, such as opencl")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="only the workloads whose name holds one of these texts"
    )
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this, for a small machine")
    parser.add_argument("--usual-data-only", action="store_true", help="skip the NaN and cancelling inputs")
    default_library = Path(__file__).parent.parent / "build/bench/libisobit_bench.so"
    parser.add_argument("--library", type=Path, default=default_library, help="the built bridge.cpp")
    options = parser.parse_args()
    if not options.library.exists():
        parser.error(f"{options.library} does not exist; build it with `make bench`")
    if not 1 <= options.shrink <= 1024:
        parser.error("--shrink must be from 1 to 1024")
    return options


def main() -> None:
    options = parse_options()
    comparison = Comparison(options)
    versions = ", ".join(f"{peer.name} {peer.version}" for peer in comparison.peers)
    print(f"{comparison.device.model}, {len(os.sched_getaffinity(0))} CPU cores; {versions}.")
    print(f"Copy: {comparison.copy_rate / 1e9:,.0f} GB/s. Times are in milliseconds.\n")
    print(heading(["Work", "Type", *(peer.name for peer in comparison.peers), "Isobit", "Ratio", "Share of copy"]))
    variant_rows = []
    for work in workloads(options.shrink):
        if any(text in work.name for text in options.only):
            usual, variants = comparison.measure(work)
            print(usual, flush=True)
            variant_rows.append(variants)
    columns = ["Slow-f64 variant: ratio", "Second device: speed", "1% not finite: time", "Integer path: time"]
    print("\n" + heading(["Work", "Type", *columns]), *variant_rows, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
