"""Matrices, integrals and particles, spelled for any library that follows NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from workloads import Input, Workload

NODES = 64


def particle_step(xp: Any, state: Any) -> Any:
    """What examples/particle_system.hpp does. The rows are the three coordinates, and then the three velocities."""

    def kick(position: list[Any], velocity: list[Any]) -> list[Any]:
        squares = [x * x for x in position]
        kicked = [velocity[k] - position[k] / 128 * (squares[k - 1] + squares[k - 2]) for k in range(3)]
        return [kicked[0], kicked[1], kicked[2] - 1 / 2048]

    velocity = kick([state[k] for k in range(3)], [state[k] for k in range(3, 6)])
    free = [state[k] + velocity[k] / 512 for k in range(3)]
    inside = [xp.clip(x, -1, 1) for x in free]
    position = [2 * inside[k] - free[k] for k in range(3)]
    return position + kick(position, [xp.where(free[k] == inside[k], velocity[k], -velocity[k]) for k in range(3)])


def operations(xp: Any, upload: Callable[[Input], Any]) -> dict[str, Callable[..., Any]]:
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    x, w = upload((nodes + 1) / 2), upload(weights / 2)
    return {
        "det": xp.linalg.det,
        "solve": xp.linalg.solve,
        "inv": xp.linalg.inv,
        "matmul": xp.matmul,
        "integrate": lambda p: (w * xp.exp(-p[:, None] * x * x)).sum(1),
        "particles": lambda state: particle_step(xp, state),
    }


def expected_start(work: Workload, inputs: list[Input]) -> Input:
    """The first elements of the result, by NumPy in float64."""
    operation = operations(np, np.asarray)[work.operation]
    wide = [values[:, :1000] if work.operation == "particles" else values[:50] for values in inputs]
    if work.operation == "matmul" and len(work.shape) == 2:
        wide[1] = inputs[1]
    result = operation(*(values.astype(np.float64) for values in wide))
    return np.ravel(result[0] if work.operation == "particles" else result)
