#!/usr/bin/env python3
"""Trains a small language model from one seed on each device, and shows that the weights end the same, bit for bit.

It calls isobit.torch by name for every sum, product and maths function, and leaves the rest of PyTorch as it is.
train_torch.py shows the usual way, which needs no change to a program.
"""

from __future__ import annotations

import argparse
import math
import sys

import isobit as ib
import isobit.torch as it
import torch

TEXT = "the same seed gives the same weights on every device, and every sum on the way is rounded only once. "
ALPHABET = sorted(set(TEXT))
CONTEXT, EMBEDDING, HIDDEN, BATCH = 6, 8, 64, 128
LEARNING_RATE, MOMENTUM = 0.1, 0.9


def initial_weights(key: ib.random.Key, device: str) -> list[torch.Tensor]:
    def draw(index: int, shape: tuple[int, ...], scale: float) -> torch.Tensor:
        values = ib.random.normal(key.child(index), shape, scale=scale, dtype=ib.float32, device=device)
        return it.apply(lambda: values).requires_grad_()

    inputs = CONTEXT * EMBEDDING
    return [
        draw(0, (len(ALPHABET), EMBEDDING), 1),
        draw(1, (inputs, HIDDEN), 1 / math.sqrt(inputs)),
        draw(2, (HIDDEN,), 0),
        draw(3, (HIDDEN, len(ALPHABET)), 1 / math.sqrt(HIDDEN)),
        draw(4, (len(ALPHABET),), 0),
    ]


def draw_batch(key: ib.random.Key, text: ib.Array) -> tuple[torch.Tensor, torch.Tensor]:
    """Runs of letters, and the letter after each."""
    starts = ib.random.integers(key, (BATCH, 1), len(text), device=text.device)
    runs = text[(starts + ib.arange(CONTEXT + 1, device=text.device)) % len(text)]
    contexts, following = it.apply(lambda: (runs[:, :-1], runs[:, -1]))
    return contexts, following


def cross_entropy(weights: list[torch.Tensor], contexts: torch.Tensor, following: torch.Tensor) -> torch.Tensor:
    table, inner, inner_bias, outer, outer_bias = weights
    embedded = it.take(table, contexts, 0).reshape(BATCH, -1)
    hidden = it.tanh(it.add(it.matmul(embedded, inner), inner_bias))
    logits = it.add(it.matmul(hidden, outer), outer_bias)
    right = it.take(logits, torch.arange(BATCH, device=logits.device) * len(ALPHABET) + following)
    return it.mean(it.subtract(it.logsumexp(logits, 1), right))


def momentum_step(weight: ib.Array, gradient: ib.Array, velocity: ib.Array) -> tuple[ib.Array, ib.Array]:
    """PyTorch's optimisers fuse these operations differently on each device."""
    velocity = MOMENTUM * velocity + gradient
    return weight - LEARNING_RATE * velocity, velocity


def train(device: str, seed: int, steps: int) -> tuple[list[float], str]:
    """The loss at each step, and the digest of the final weights."""
    weight_key, batch_key = ib.random.Key(seed).split()
    text = ib.asarray([ALPHABET.index(letter) for letter in TEXT], device=device)
    weights = initial_weights(weight_key, device)
    velocities = [torch.zeros_like(weight) for weight in weights]
    losses = []
    for step in range(steps):
        loss = cross_entropy(weights, *draw_batch(batch_key.child(step), text))
        gradients = torch.autograd.grad(loss, weights)
        losses.append(loss.item())
        with torch.no_grad():
            for at, weight in enumerate(weights):
                updated, velocities[at] = it.apply(momentum_step, weight, gradients[at], velocities[at])
                weight.copy_(updated)
    return losses, ib.digest(ib.concatenate([weight.detach() for weight in weights], axis=None))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--steps", type=int, default=200)
    present = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    parser.add_argument("--devices", nargs="+", default=present, help="default: cpu, and cuda if it is present")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")

    digests = set()
    for device in options.devices:
        losses, digest = train(device, options.seed, options.steps)
        print(f"{device:8} loss {losses[0]:.4f} to {losses[-1]:.4f}, weights {digest}")
        digests.add(digest)
    if len(options.devices) > 1:
        print("The weights are the same, bit for bit." if len(digests) == 1 else "The weights DIFFER.")
    return 0 if len(digests) == 1 else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ib.DeviceError, ValueError) as error:
        sys.exit(str(error))
