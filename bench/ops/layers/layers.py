#!/usr/bin/env python3
"""Times attention and convolutions on CUDA under isobit.torch, beside PyTorch's deterministic mode in the same run."""

from __future__ import annotations

import argparse
import functools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import isobit as ib
import isobit.torch
import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).resolve().parents[2]))

from taking_turns import seconds

Case = tuple[str, Callable[..., Any], list[tuple[int, ...]]]


def cases() -> Iterator[Case]:
    for shape, is_causal in (((8, 12, 1024, 64), True), ((2, 32, 4096, 128), True), ((64, 12, 197, 64), False)):
        attend = functools.partial(functional.scaled_dot_product_attention, is_causal=is_causal)
        yield f"attention {shape}{', causal' * is_causal}", attend, [shape] * 3
    for channels, side, outputs, taps, stride, groups in (
        (128, 28, 128, 3, 1, 1),
        (64, 56, 64, 3, 1, 1),
        (512, 7, 512, 3, 1, 1),
        (256, 28, 256, 3, 2, 1),
        (1024, 14, 256, 1, 1, 1),
        (3, 224, 64, 7, 2, 1),
        (144, 56, 144, 3, 1, 144),
        (96, 56, 96, 7, 1, 96),
        (256, 28, 256, 3, 1, 32),
    ):
        convolve = functools.partial(functional.conv2d, stride=stride, padding=taps // 2, groups=groups)
        shapes: list[tuple[int, ...]] = [(64, channels, side, side), (outputs, channels // groups, taps, taps)]
        yield f"convolution {shapes[0]} by {shapes[1]}, stride {stride}", convolve, shapes


def times_of(case: Case, dtype: Any, profiles: bool) -> list[float]:
    """Of the forward pass, and of both."""
    _, layer, shapes = case
    inputs = [torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True) for shape in shapes]
    gradient = torch.randn_like(layer(*inputs))

    def both() -> None:
        torch.autograd.grad(layer(*inputs), inputs, gradient)

    found = seconds([lambda: layer(*inputs), both], torch.cuda.synchronize, 5)
    if profiles:
        with ib.Profile(measure_bandwidth=False) as profile:
            both()
        print(f"  {case[0]}:", "; ".join(f"{row.name} {1e3 * row.seconds:.3f}" for row in profile.rows))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    parser.add_argument("--profile", action="store_true", help="say where the time went")
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    chosen = [(case, dtype) for dtype in (torch.bfloat16, torch.float32) for case in cases()]
    chosen = [(case, dtype) for case, dtype in chosen if options.only in f"{dtype} {case[0]}"]
    with isobit.torch.reproducible():
        ours = [times_of(case, dtype, options.profile) for case, dtype in chosen]
    torch.use_deterministic_algorithms(True)
    for (case, dtype), own in zip(chosen, ours, strict=True):
        pairs = zip(("forward", "both"), times_of(case, dtype, False), own, strict=True)
        figures = (
            f"{name} {1e3 * theirs:.3f} / {1e3 * mine:.3f} ms = {theirs / mine:.2f}" for name, theirs, mine in pairs
        )
        print(f"{dtype} {case[0]}:", "; ".join(figures))


if __name__ == "__main__":
    main()
