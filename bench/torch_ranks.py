#!/usr/bin/env python3
"""The time and bytes of a step on several ranks, beside DistributedDataParallel with the back end's own sums.

torchrun --nproc-per-node 2 bench/torch_ranks.py

All ways use Isobit's kernels, and take turns. Bytes are those that the ranks' processes write, so only Gloo's count.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import isobit.torch
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

Backward = Callable[[Any], None]


def transformer(device: str) -> tuple[Any, Backward]:
    """12 layers of 768 on 8 x 1,024 tokens a micro-batch. On the CPU, 4 layers of 384 on 4 x 256."""
    layers, width, shape = (12, 768, (8, 1024)) if device == "cuda" else (4, 384, (4, 256))
    blocks = [nn.TransformerEncoderLayer(width, width // 64, 4 * width, 0, batch_first=True) for _ in range(layers)]
    tokens = torch.randint(8192, shape, device=device)
    model = nn.Sequential(nn.Embedding(8192, width), *blocks, nn.Linear(width, 8192), nn.Flatten(0, 1)).to(device)
    return model, lambda model: nn.functional.cross_entropy(model(tokens), tokens.flatten()).backward()


def with_ddp(model: Any, backward: Backward, count: int, is_plain: bool) -> Callable[[], None]:
    wrapped, turns = DistributedDataParallel(model), count // dist.get_world_size()
    if is_plain:
        # A back end's own method does not pass through the dispatcher, where Isobit is.
        def add(group: Any, bucket: Any) -> Any:
            work = group._get_backend(bucket.buffer().device).allreduce([bucket.buffer()])
            return work.get_future().then(lambda done: done.value()[0])

        add.__annotations__.clear()
        wrapped.register_comm_hook(dist.group.WORLD, add)

    def find_gradients() -> None:
        for turn in range(turns):
            with wrapped.no_sync() if turn < turns - 1 else contextlib.nullcontext():
                backward(wrapped)

    return find_gradients


def with_micro_batches(model: Any, backward: Backward, count: int) -> Callable[[], None]:
    micro_batches = isobit.torch.MicroBatches(model, count)

    def find_gradients() -> None:
        for _ in micro_batches:
            backward(model)

    return find_gradients


def readings(device: str) -> Any:
    if device == "cuda":
        torch.cuda.synchronize()
    dist.barrier()
    written = int(Path("/proc/self/io").read_text().partition("wchar:")[2].split()[0])
    return torch.tensor([time.perf_counter(), time.process_time(), written], dtype=torch.float64, device=device)


def compare(device: str, count: int, steps: int) -> None:
    model, backward = transformer(device)
    models = [copy.deepcopy(model) for _ in range(3)]
    ways = {
        "plain DDP": with_ddp(models[0], backward, count, is_plain=True),
        "DDP": with_ddp(models[1], backward, count, is_plain=False),
        "MicroBatches": with_micro_batches(models[2], backward, count),
    }
    optimizers = [torch.optim.AdamW(one.parameters(), 1e-4) for one in models]
    costs: dict[str, list[list[float]]] = {name: [] for name in ways}
    for _ in range(2 + steps):
        for (name, find_gradients), optimizer in zip(ways.items(), optimizers, strict=True):
            start = readings(device)
            optimizer.zero_grad()
            find_gradients()
            optimizer.step()
            dist.all_reduce(cost := readings(device) - start, dist.ReduceOp.AVG)
            costs[name].append(cost.tolist())
    medians = {name: [*map(statistics.median, zip(*rows[2:], strict=True))] for name, rows in costs.items()}
    for name, (seconds, cpu_seconds, sent) in medians.items() if dist.get_rank() == 0 else ():
        ratios = [ours / max(plain, 1e-9) for ours, plain in zip(medians[name], medians["plain DDP"], strict=True)]
        print(
            f"{count} micro-batches, {name + ':':13} {1e3 * seconds:7.1f} ms ({ratios[0]:.3f}), CPU "
            f"{1e3 * cpu_seconds:7.1f} ms ({ratios[1]:.3f}), {sent / 1e6:6.1f} MB a rank ({ratios[2]:.3f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--backend", default="gloo")
    parser.add_argument("--turns", type=int, nargs="+", default=[1, 4], help="micro-batches for each rank")
    parser.add_argument("--steps", type=int, default=7)
    options = parser.parse_args()
    isobit.torch.enable()
    if options.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    dist.init_process_group(options.backend)
    torch.manual_seed(0)
    for turns in options.turns:
        compare(options.device, turns * dist.get_world_size(), options.steps)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
