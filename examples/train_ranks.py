#!/usr/bin/env python3
"""Ends in the same weights on any number of ranks, even if it stops and resumes on another number.

torchrun --nproc-per-node 3 -m isobit.torch examples/train_ranks.py
"""

from __future__ import annotations

import argparse
import os

import isobit.torch
import torch
import torch.distributed as dist
from torch import nn

MICRO_BATCHES, SAMPLES = 12, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--backend", default="gloo", help="nccl needs a GPU for each rank")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--checkpoint", help="resumes from this file if it exists, and writes it at the end")
    options = parser.parse_args()
    if options.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    dist.init_process_group(options.backend)

    torch.manual_seed(0)  # on every rank
    patterns = torch.randn(10, 1, 16, 16, device=options.device)
    features = [nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*features, nn.Flatten(), nn.Dropout(0.2), nn.Linear(512, 10)).to(options.device)
    optimizer, done = torch.optim.Adam(model.parameters()), 0
    if options.checkpoint and os.path.exists(options.checkpoint):
        done, weights, moments, random_state = torch.load(options.checkpoint, map_location="cpu")
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        torch.set_rng_state(random_state)

    micro_batches = isobit.torch.MicroBatches(model, MICRO_BATCHES)
    while done < options.steps:
        labels = torch.randint(10, (MICRO_BATCHES, SAMPLES), device=options.device)  # the global batch
        losses = torch.zeros(MICRO_BATCHES, device=options.device)
        optimizer.zero_grad()
        for index in micro_batches:  # this rank's share
            pictures = patterns[labels[index]]
            loss = nn.functional.cross_entropy(model(pictures + 1.5 * torch.randn_like(pictures)), labels[index])
            loss.backward()
            losses[index] = loss.detach()
        optimizer.step()
        done += 1
        dist.all_reduce(losses)
        if dist.get_rank() == 0 and done % 5 == 0:
            print(f"step {done}: loss {losses.mean().item():.6f}")

    if dist.get_rank() == 0:
        if options.checkpoint:
            torch.save((done, model.state_dict(), optimizer.state_dict(), torch.get_rng_state()), options.checkpoint)
        print("weights", isobit.torch.digest(model)[:16])
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
