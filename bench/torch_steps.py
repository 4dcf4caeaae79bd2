#!/usr/bin/env python3
"""Times steps of training and small calls under isobit.torch, beside PyTorch's deterministic mode in the same run."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import isobit as ib
import isobit.torch
import torch
import torchvision
import transformers
from torch.nn import functional

Loss = Callable[[], Any]
PROFILE_ROWS = 24


def gpt2(device: str) -> tuple[Any, Loss]:
    """GPT-2 124M on 8 x 1,024 tokens. On the CPU, 4 layers of 384 on 4 x 256."""
    sizes = {} if device == "cuda" else {"n_layer": 4, "n_embd": 384, "n_head": 6, "vocab_size": 8192}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).to(device)
    tokens = torch.randint(model.config.vocab_size, (8, 1024) if device == "cuda" else (4, 256), device=device)
    return torch.optim.AdamW(model.parameters(), 1e-4), lambda: model(tokens, labels=tokens).loss


def resnet(device: str) -> tuple[Any, Loss]:
    """ResNet-50 on 64 x 224 x 224. On the CPU, on 8 x 128 x 128."""
    model = torchvision.models.resnet50().to(device)
    pictures = torch.randn((64, 3, 224, 224) if device == "cuda" else (8, 3, 128, 128), device=device)
    labels = torch.randint(1000, (len(pictures),), device=device)
    return torch.optim.SGD(model.parameters(), 1e-3, 0.9), lambda: functional.cross_entropy(model(pictures), labels)


def time_steps(
    build: Callable[[str], tuple[Any, Loss]], device: str, precision: str, count: int, profiles: bool = False
) -> tuple[float, int]:
    """The median seconds of a step, and on CUDA the peak bytes."""
    torch.manual_seed(0)
    optimizer, loss_of = build(device)

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = loss_of()
        loss.backward()
        optimizer.step()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    step(), step()
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds = statistics.median([step() for _ in range(count)])
    if profiles:
        with ib.Profile(measure_bandwidth=False) as profile:
            step()
        rows = sorted(profile.rows, key=lambda row: -row.seconds)
        print(f"  {1e3 * sum(row.seconds for row in rows):7.1f} ms {sum(row.calls for row in rows):5} calls in all")
        for row in rows[:PROFILE_ROWS]:
            rate = f"{row.bytes / row.seconds / 1e9:6.0f} GB/s"
            print(f"  {1e3 * row.seconds:7.1f} ms {row.calls:5} calls {rate}  {row.name}")
    return seconds, torch.cuda.max_memory_allocated() if device == "cuda" else 0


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


@contextlib.contextmanager
def deterministic() -> Any:
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    parser.add_argument("--steps", type=int, default=7)
    parser.add_argument("--profile", action="store_true", help="say where the time of a step went")
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    for build in (gpt2, resnet):
        for precision in ("f32", "bf16") if options.device == "cuda" else ("f32",):
            if options.only not in (name := f"{build.__name__} {precision}"):
                continue
            measure = functools.partial(time_steps, build, options.device, precision, options.steps)
            with deterministic():
                theirs, their_bytes = measure()
            with isobit.torch.reproducible():
                ours, our_bytes = measure(options.profile)
            memory = f", memory {our_bytes / their_bytes:.2f} times" if their_bytes else ""
            print(
                f"{name}: PyTorch {1e3 * theirs:.1f} ms, Isobit {1e3 * ours:.1f} ms, ratio {theirs / ours:.2f}{memory}",
                flush=True,
            )
    if options.only in "small calls":
        usual = time_small_calls(options.device)
        with isobit.torch.reproducible():
            for name, micros in time_small_calls(options.device).items():
                print(f"{name}: PyTorch {usual[name]:.1f} us, Isobit {micros - usual[name]:+.1f}")


if __name__ == "__main__":
    main()
