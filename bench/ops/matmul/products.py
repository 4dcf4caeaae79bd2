#!/usr/bin/env python3
"""Times matrix products beside the fastest peer, all called from Python: named shapes, and seeded random ones."""

from __future__ import annotations

import argparse
import math
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import isobit as ib
import torch

sys.path.append(str(Path(__file__).resolve().parents[2]))

from idle_threads import await_idle_threads
from taking_turns import seconds


@dataclass(frozen=True)
class Case:
    """`layout` has a letter for each operand: N lies by rows, T by columns, and S skips every other column."""

    group: str
    dtype: str
    m: int
    k: int
    n: int
    layout: str = "NN"
    items: int = 1
    shares_b: bool = False

    def __str__(self) -> str:
        batch = "" if self.items == 1 else f"{self.items} of " + ("(one b) " if self.shares_b else "")
        return f"{self.dtype} {batch}{self.m}x{self.k}x{self.n} {self.layout}"


def layer_cases(model: str, tokens: int, widths: list[tuple[int, int]]) -> Iterator[Case]:
    """Of linear layers as PyTorch stores them: the output, and the gradients of the input and of the weights."""
    for inputs, outputs in widths:
        yield Case(model, "bfloat16", tokens, inputs, outputs, "NT")
        yield Case(model, "bfloat16", tokens, outputs, inputs, "NN")
        yield Case(model, "bfloat16", outputs, tokens, inputs, "TN")


def named_cases(on_gpu: bool) -> Iterator[Case]:
    types = ("float32", "bfloat16") if on_gpu else ("float32", "float64")
    for dtype in ("bfloat16", "float16", "float32", "float64") if on_gpu else types:
        side = 4096 if on_gpu else 1024
        yield Case("square", dtype, side, side, side)
    if on_gpu:
        yield from layer_cases("GPT-2", 8192, [(768, 2304), (768, 768), (768, 3072), (3072, 768)])
        yield from layer_cases("Llama", 8192, [(4096, 4096), (4096, 11008), (11008, 4096)])
    for dtype in types:
        for side in (4096, 8192) if on_gpu else (2048,):
            for layout in ("NN", "NT"):
                yield Case("one row", dtype, 1, side, side, layout)
                yield Case("eight rows", dtype, 8, side, side, layout)
            yield Case("by a vector", dtype, side, side, 1)
        yield Case("long k", dtype, 64, 1_000_000, 64)


def random_cases(seed: int, count: int, on_gpu: bool) -> Iterator[Case]:
    """Sides are log-uniform, and half of the cases have multiples of 8."""
    draw = random.Random(seed)
    types = ["float32", "float64", *(["bfloat16", "float16"] if on_gpu else [])]
    least, most, largest_operand = (1e7, 3e11, 2**28) if on_gpu else (1e4, 2e9, 2**24)
    while count > 0:
        step = draw.choice([1, 8])
        m, k, n = (math.ceil(2 ** draw.uniform(0, limit) / step) * step for limit in (14, 15, 14))
        items = round(2 ** draw.uniform(1, 9)) if draw.random() < 0.25 else 1
        layout = "".join(draw.choices("NTS", [6, 4, 1], k=2))
        if least <= items * m * k * n <= most and items * max(m * k, k * n, m * n) <= largest_operand:
            yield Case("random", draw.choice(types), m, k, n, layout, items, items > 1 and draw.random() < 0.3)
            count -= 1


def operand(case: Case, is_left: bool, device: str) -> tuple[Any, Any]:
    """The same view in PyTorch and in Isobit, each of its own memory."""
    rows, columns = (case.m, case.k) if is_left else (case.k, case.n)
    layout = case.layout[0 if is_left else 1]
    batch = (case.items,) if case.items > 1 and (is_left or not case.shares_b) else ()
    shape = (columns, rows) if layout == "T" else (rows, columns * (2 if layout == "S" else 1))
    theirs = torch.randn(batch + shape, dtype=getattr(torch, case.dtype), device=torch_device(device))
    ours = ib.eval(ib.copy(ib.from_dlpack(theirs)).to_device(device))
    if layout == "T":
        return theirs.mT, ours.mT
    return (theirs[..., ::2], ours[..., ::2]) if layout == "S" else (theirs, ours)


def torch_device(device: str) -> str:
    return "cpu" if device == "cpu" else "cuda"


class Bench:
    def __init__(self, device: str, rounds: int) -> None:
        self.device = device
        self.on_gpu = device != "cpu"
        self.rounds = rounds
        self.ratios: dict[str, list[float]] = {}

    def compare(self, group: str, name: str, ours: Callable[[], Any], *peers: Callable[[], Any]) -> None:
        queue = ib.Device(self.device)

        def wait() -> None:
            queue.finish()
            if self.on_gpu:
                torch.cuda.synchronize()

        def alone(call: Callable[[], Any]) -> float:
            await_idle_threads()
            return seconds([call], wait, self.rounds)[0]

        calls = [lambda: ib.eval(ours()), *peers]
        own, *others = seconds(calls, wait, self.rounds) if self.on_gpu else map(alone, calls)
        self.ratios.setdefault(group, []).append(min(others) / own)
        print(
            f"{group:12} {name:50} {min(others) * 1e6:10.1f} us {own * 1e6:10.1f} us {min(others) / own:6.3f}",
            flush=True,
        )

    def product(self, case: Case) -> None:
        (a, x), (b, y) = operand(case, True, self.device), operand(case, False, self.device)
        corner = ib.eval(x @ y)[..., -8:, -8:].astype(ib.float64).to_device("cpu")
        expected = (a[..., -8:, :].double() @ b[..., -8:].double()).cpu()
        tolerance = math.sqrt(case.k) * (0.05 if "16" in case.dtype else 1e-4)
        if self.rounds > 0 and not torch.allclose(torch.from_dlpack(corner), expected, rtol=0, atol=tolerance):
            raise SystemExit(f"{case} is wrong")
        peers: list[Callable[[], Any]] = [lambda: a @ b]
        if not self.on_gpu:
            left, right = a.numpy(), b.numpy()
            peers.append(lambda: left @ right)
        if self.rounds > 0:
            self.compare(case.group, str(case), lambda: x @ y, *peers)

    def emulation(self) -> None:
        """The peer is our own product in float32."""
        side, rule = (4096, "sm80") if self.on_gpu else (1024, "sm90")
        wide = ib.eval(ib.random.normal(1, (side, side), dtype=ib.float32, device=self.device))
        half = ib.eval(wide.astype(ib.bfloat16))
        for name in (rule, "fma"):
            self.compare(
                f"rule {name}",
                f"bfloat16 {side}^3",
                lambda name=name: ib.matmul(half, half, accumulate=name),  # type: ignore[misc]
                lambda: ib.eval(wide @ wide),
            )

    def fused(self) -> None:
        case = Case("fused", "bfloat16" if self.on_gpu else "float32", 8192 if self.on_gpu else 512, 768, 3072, "NT")
        (a, x), (b, y) = operand(case, True, self.device), operand(case, False, self.device)
        their_bias, bias = b[0].contiguous(), ib.eval(ib.copy(y[0]))
        self.compare(
            "fused",
            f"{case} + bias, ReLU",
            lambda: ib.maximum(x @ y + bias, 0),
            lambda: torch.addmm(their_bias, a, b).relu_(),
        )

    def factorisations(self, dtype: str) -> None:
        order = 3000 if self.on_gpu else 1500
        root = torch.randn(order, order, dtype=getattr(torch, dtype), device=torch_device(self.device))
        a = root @ root.T + order * torch.eye(order, dtype=root.dtype, device=root.device)
        x = ib.eval(ib.copy(ib.from_dlpack(a)).to_device(self.device))
        name = f"{dtype} {order}"
        self.compare("cholesky", name, lambda: ib.linalg.cholesky(x), lambda: torch.linalg.cholesky_ex(a))
        self.compare("inv", name, lambda: ib.linalg.inv(x), lambda: torch.linalg.inv_ex(a))
        self.compare("solve", name, lambda: ib.linalg.solve(x, x[:, :8]), lambda: torch.linalg.solve_ex(a, a[:, :8]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100, help="of random cases")
    parser.add_argument("--rounds", type=int, default=5, help="0 only compiles the kernels")
    parser.add_argument("--share", default="0/1", help="I/N takes every Nth case from the Ith")
    parser.add_argument("--only", choices=["named", "random", "others"])
    parser.add_argument("--list", action="store_true", help="print the cases for isobit_bench_tilings")
    options = parser.parse_args()
    bench = Bench(options.device, options.rounds)
    cases = [
        *(named_cases(bench.on_gpu) if options.only in (None, "named") else ()),
        *(random_cases(options.seed, options.count, bench.on_gpu) if options.only in (None, "random") else ()),
    ]
    if options.list:
        for case in cases:
            print(case.dtype, "sm90" if "16" in case.dtype else "fma", case.items, case.m, case.k, case.n, case.layout)
        return
    first, step = map(int, options.share.split("/"))
    for case in cases[first::step]:
        bench.product(case)
    if options.rounds > 0 and options.only in (None, "others"):
        bench.emulation()
        bench.fused()
        bench.factorisations("float32")
        bench.factorisations("float64")
    for group, ratios in bench.ratios.items():
        mean = statistics.geometric_mean(ratios)
        print(f"{group:12} geometric mean {mean:.2f}, worst {min(ratios):.2f} of {len(ratios)}")


if __name__ == "__main__":
    main()
