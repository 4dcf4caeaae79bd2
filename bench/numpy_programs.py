#!/usr/bin/env python3
"""Times programs that are written for NumPy, under `isobit.numpy` and under NumPy, or CuPy on a GPU."""

from __future__ import annotations

import argparse
import importlib
import math
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

from idle_threads import await_idle_threads

# Each program takes the module, and about how many elements its largest array is to have.


def scattered(np: Any, *shape: int) -> Any:
    """Values from 0 to 1 that every library makes alike, which their random streams do not."""
    k = np.arange(math.prod(shape))
    return ((k * k % 1000003 * 7919 + k) % 1000003 / 1000003).reshape(shape)


def heat(np: Any, size: int) -> Any:
    side = math.isqrt(size)
    u = np.zeros((side, side))
    u[side // 4 : side // 2, side // 4 : side // 2] = 100
    for _ in range(20):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
        u[0, :] = 50
        u[:, -1] = u[:, -2]
    return u


def k_means(np: Any, size: int) -> Any:
    points = scattered(np, size // 32, 4)
    centres = points[:8].copy()
    for _ in range(5):
        labels = np.argmin(((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2), axis=1)
        for k in range(len(centres)):
            centres[k] = points[labels == k].mean(axis=0)
    return centres


def n_body(np: Any, size: int) -> Any:
    count = math.isqrt(size // 3)
    position, velocity, mass = scattered(np, count, 3), np.zeros((count, 3)), np.ones(count) / count

    def acceleration() -> Any:
        offsets = position[np.newaxis, :, :] - position[:, np.newaxis, :]
        strengths = (np.sum(offsets**2, axis=-1) + 0.01) ** -1.5
        np.fill_diagonal(strengths, 0)
        return np.sum(offsets * (strengths * mass)[:, :, None], axis=1)

    pull = acceleration()
    for _ in range(4):
        velocity += 0.005 * pull
        position += 0.01 * velocity
        pull = acceleration()
        velocity += 0.005 * pull
    return np.hstack([position, velocity])


def principal_component(np: Any, size: int) -> Any:
    data = scattered(np, size // 16, 16) * np.linspace(1, 4, 16)
    data -= data.mean(axis=0)
    covariances, direction = np.cov(data, rowvar=False), np.ones(16)
    for _ in range(30):
        direction = np.dot(covariances, direction)
        direction /= np.linalg.norm(direction)
    return data @ direction


def least_squares(np: Any, size: int) -> Any:
    t = np.linspace(0, 1, size // 4)
    y = 2 + 3 * t - np.sin(6 * t) + 0.1 * scattered(np, len(t))
    design = np.column_stack([np.ones_like(t), t, np.sin(6 * t), np.exp(-t)])
    fit = np.linalg.solve(design.T @ design + 1e-3 * np.eye(4), design.T @ y)
    return np.append(fit, np.std(y - design @ fit))


def network(np: Any, size: int) -> Any:
    x = scattered(np, size // 32, 8)
    y = np.sin(x.sum(axis=1, keepdims=True))
    params = w1, b1, w2 = [scattered(np, 8, 32) - 0.5, np.zeros(32), scattered(np, 32, 1) - 0.5]
    for _ in range(5):
        hidden = np.tanh(x @ w1 + b1)
        error = (hidden @ w2 - y) / len(x)
        back = error @ w2.T * (1 - hidden**2)
        for p, g in zip(params, [x.T @ back, back.sum(axis=0), hidden.T @ error], strict=True):
            p -= 0.05 * g
    return w1


def monte_carlo(np: Any, size: int) -> Any:
    """The price of a call option, which Black and Scholes put at 10.4506."""
    np.random.seed(1)
    prices = np.full(size, 100.0)
    for _ in range(4):
        prices *= np.exp(0.03 / 4 + 0.1 * np.random.normal(0, 1, size))
    prices[prices < 100] = 100
    return math.exp(-0.05) * np.mean(prices - 100)


PROGRAMS = [heat, k_means, n_body, principal_component, least_squares, network, monte_carlo]


def seconds(program: Callable[[Any, int], Any], np: Any, size: int) -> float:
    """The least of three runs, each until a sum of the result is on the host."""
    times = []
    for _ in range(3):
        await_idle_threads()
        start = time.perf_counter()
        float(program(np, size).sum())
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--size", type=int, help="by default 2^22 on the CPU and 2^26 on a GPU")
    options = parser.parse_args()
    os.environ["ISOBIT_DEVICE"] = options.device
    peer, size = ("numpy", 1 << 22) if options.device == "cpu" else ("cupy", 1 << 26)
    modules = [importlib.import_module(name) for name in ("isobit.numpy", peer)]
    ratios = []
    print(f" ratio  Isobit ms {peer:>7} ms")
    for program in PROGRAMS:
        ours, theirs = (seconds(program, np, options.size or size) for np in modules)
        ratios.append(theirs / ours)
        print(f"{ratios[-1]:6.2f} {1e3 * ours:10.1f} {1e3 * theirs:10.1f} {program.__name__}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
