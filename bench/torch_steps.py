#!/usr/bin/env python3
"""Times steps of training, `generate` and small calls under isobit.torch, beside plain PyTorch in the same run.

Each row has a process for either library. They first compile side by side, and are then timed one at a time.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import itertools
import multiprocessing
import os
import statistics
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, NamedTuple

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import isobit as ib
import isobit.torch
import torch
from torch.nn import functional
from torch_models import MODELS

MODES = {"PyTorch": ("deterministic", "default", "inductor"), "Isobit": ("eager", "compiled", "graphs")}
COMPILERS_MODES = {"inductor": "default", "compiled": "default", "graphs": "reduce-overhead"}
ROWS = {
    "cuda": "gpt2-bf16 gpt2-f32 resnet-bf16 resnet-f32 generate-f32 llama-bf16 bert-bf16 vit-bf16 vgg-bf16",
    "cpu": "gpt2-f32 resnet-f32",
}
NEW_TOKENS = 32
PROFILE_ROWS = 24


class Timing(NamedTuple):
    seconds: float
    first_seconds: float
    peak_bytes: int
    digest: str
    profile: str


def make_step(row: str, mode: str, options: argparse.Namespace) -> tuple[Any, Callable[[], float]]:
    """The model, and a function that gives the seconds of one more step."""
    name, precision = row.split("-")
    torch.manual_seed(0)
    with torch.device(options.device):
        model, optimizer, loss_of = MODELS[name.replace("generate", "gpt2")](options.small or options.device == "cpu")
        prompt = torch.arange(1, 17).unsqueeze(0)
    run = torch.compile(model, mode=COMPILERS_MODES[mode]) if mode in COMPILERS_MODES else model
    autocast = torch.autocast(options.device, torch.bfloat16, enabled=precision == "bf16")

    def train() -> None:
        optimizer.zero_grad()
        with autocast:
            loss = loss_of(run)
        loss.backward()
        optimizer.step()

    def generate() -> None:
        with autocast:
            model.eval().generate(prompt, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, pad_token_id=0)

    def step() -> float:
        start = time.perf_counter()
        generate() if name == "generate" else train()
        if options.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    return model, step


def profile_of(step: Callable[[], float]) -> str:
    with ib.Profile(measure_bandwidth=False) as profile:
        step()
    rows = sorted(profile.rows, key=lambda row: -row.seconds)
    lines = [(sum(row.seconds for row in rows), sum(row.calls for row in rows), "in all")]
    lines += [(row.seconds, row.calls, f"{row.bytes / row.seconds / 1e9:5.0f} GB/s  {row.name}") for row in rows]
    return "".join(f"\n  {1e3 * spent:7.1f} ms {calls:5} calls {text}" for spent, calls, text in lines[:PROFILE_ROWS])


def time_mode(row: str, mode: str, options: argparse.Namespace) -> Timing:
    torch.backends.cudnn.allow_tf32 = False
    # VGG's adaptive pooling has no deterministic gradient, and would raise.
    torch.use_deterministic_algorithms(mode == "deterministic", warn_only=row.startswith("vgg"))
    if (is_ours := mode in MODES["Isobit"]) and not isobit.torch.is_enabled():
        isobit.torch.enable()
    model, step = make_step(row, mode, options)
    first_seconds = step()
    # CUDA graphs are captured again once they know which inputs move.
    for _ in range(3 if options.steps else 1):
        step()
    if options.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds = statistics.median([step() for _ in range(options.steps)] or [0])
    # A CUDA graph's memory counts only while it is captured.
    peak = torch.cuda.max_memory_allocated() if options.device == "cuda" and mode != "graphs" else 0
    digest = isobit.torch.digest(model) if is_ours and options.steps else ""
    profile = profile_of(step) if options.profile and options.steps and mode in ("eager", "compiled") else ""
    return Timing(seconds, first_seconds, peak, digest, profile)


def time_modes(row: str, modes: list[str], options: argparse.Namespace) -> dict[str, Timing]:
    timings = {}
    for mode in modes:
        try:
            timings[mode] = time_mode(row, mode, options)
        finally:
            # A CUDA graph keeps its memory for as long as Dynamo keeps its code.
            if mode == "graphs":
                torch.compiler.reset()
            gc.collect()
            torch.cuda.empty_cache()
    return timings


def report(row: str, timings: dict[str, Timing], cold: dict[str, Timing]) -> None:
    base = timings.get("deterministic")
    for mode, timing in timings.items():
        parts = [f"{row:12} {mode:13} {1e3 * timing.seconds:7.1f} ms"]
        parts += [f"ratio {base.seconds / timing.seconds:.2f}"] if base else []
        parts += [f"memory {timing.peak_bytes / base.peak_bytes:.2f} times"] if base and timing.peak_bytes else []
        parts += [f"first step {cold[mode].first_seconds:.1f} s"] if mode in cold else []
        print(", ".join(filter(None, [*parts, timing.digest])) + timing.profile, flush=True)
    if len({timing.digest for timing in timings.values()} - {""}) > 1:
        raise SystemExit(f"{row}: Isobit's modes end in different weights")


def time_rows(rows: dict[str, list[str]], options: argparse.Namespace) -> None:
    """Each with its modes."""
    context, untimed = multiprocessing.get_context("spawn"), argparse.Namespace(**{**vars(options), "steps": 0})
    parts = [
        (row, chosen, ProcessPoolExecutor(1, context))
        for row, modes in rows.items()
        for known in MODES.values()
        if (chosen := [mode for mode in known if mode in modes])
    ]
    for _, _, process in parts:
        process.submit(int)
    cold: dict[str, dict[str, Timing]] = {row: {} for row in rows}

    def warm_up(row: str, modes: list[str], process: ProcessPoolExecutor) -> None:
        # It will have another try, with the GPU to itself.
        with contextlib.suppress(torch.OutOfMemoryError):
            cold[row] |= process.submit(time_modes, row, modes[::-1], untimed).result()

    with ThreadPoolExecutor(options.jobs) as threads:
        list(threads.map(warm_up, *zip(*parts, strict=True)))
    for row, own in itertools.groupby(parts, key=lambda part: part[0]):
        found = [process.submit(time_modes, row, modes, options).result() for _, modes, process in own]
        report(row, {mode: timing for timings in found for mode, timing in timings.items()}, cold[row])


def time_small_calls(device: str) -> dict[str, float]:
    """Microseconds of the host's, on 8 x 8 values."""
    a, b, bias = torch.randn(8, 8, device=device), torch.randn(8, 8, device=device), torch.randn(8, device=device)
    calls: dict[str, Callable[[], object]] = {
        "a + b": lambda: a + b,
        "a * 2": lambda: a * 2,
        "add_": lambda: b.add_(a, alpha=1e-9),
        "tanh": a.tanh,
        "sum": a.sum,
        "a @ b": lambda: a @ b,
        "linear": lambda: functional.linear(a, b, bias),
        "softmax": lambda: a.softmax(1),
        "layer_norm": lambda: functional.layer_norm(a, (8,), bias, bias),
        "half": a.half,
        "clone": a.clone,
    }
    return {name: 1e6 * min(timeit.repeat(call, number=500, repeat=9)) / 500 for name, call in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default, on CUDA: {ROWS['cuda']}")
    parser.add_argument("--device", default="cuda" if torch.cuda.device_count() else "cpu")
    modes = [*MODES["PyTorch"], *MODES["Isobit"]]
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes[:-1])
    parser.add_argument("--steps", type=int, default=7)
    parser.add_argument("--jobs", type=int, default=4, help="how many compile at once; each takes up to 20 GB")
    parser.add_argument("--small", action="store_true", help="the CPU's sizes, and so its digests")
    parser.add_argument("--profile", action="store_true", help="say where the time of a step went")
    parser.add_argument("--calls", action="store_true", help="time small calls instead")
    options = parser.parse_args()
    if not options.calls:
        eager = [mode for mode in options.modes if mode not in COMPILERS_MODES]
        rows = options.rows or ROWS[options.device].split()
        time_rows({row: eager if "generate" in row else options.modes for row in rows}, options)
        return
    usual = time_small_calls(options.device)
    with isobit.torch.reproducible():
        for name, micros in time_small_calls(options.device).items():
            print(f"{name}: PyTorch {usual[name]:.1f} us, Isobit {micros - usual[name]:+.1f}")


if __name__ == "__main__":
    main()
