"""The seeded inputs of one case, which a call asks for by name."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable
from typing import Any

import isobit as ib
import numpy as np
from picture_inputs import PICTURE_MAKERS


def random_shape(draw: random.Random, size: float, rank: int) -> tuple[int, ...]:
    cuts = [0, *sorted(draw.random() for _ in range(rank - 1)), 1]
    shape = [max(2, round(size ** (end - start))) for start, end in itertools.pairwise(cuts)]
    return tuple(2 ** round(math.log2(length)) for length in shape) if draw.random() < 0.3 else tuple(shape)


class Inputs:
    """Isobit makes them, so that large ones never leave a GPU. Each library rounds float64 to `dtype`."""

    def __init__(self, seed: str, types: tuple[str, ...], powers: tuple[float, float], device: str = "cpu") -> None:
        self.draw = draw = random.Random(seed)
        self.seed = seed
        self.device = device
        size = 10 ** draw.uniform(*powers)
        self.dtype = draw.choice(types)
        self.layout = draw.choices(["dense", "transposed", "strided"], [6, 1, 1])[0]
        self.shape = random_shape(draw, size, draw.choice([1, 2, 2, 2, 3]))
        self.axis = draw.randrange(len(self.shape))
        self.size = math.prod(self.shape)
        self.side = math.isqrt(self.size)
        self.plane = random_shape(draw, size, 2)
        self.matrix_order = max(2, round(min(math.sqrt(size), 1000) ** draw.random()))
        self.channels = 2 * round(min(size**0.3, 128) ** draw.uniform(0.3, 1))
        side = 2 * round(min(size / self.channels, 1e5) ** draw.uniform(0.3, 0.45) / 2 + 1)
        self.batch_shape = (max(2, round(size / 4 / self.channels / side**2)), self.channels, side, side)
        width = draw.choice([16, 32, 64, 128])
        length = max(2, round(min(size / width / 8, 2048) ** draw.uniform(0.6, 1)))
        self.heads_shape = (max(1, round(size / 32 / width / length)), 2, length, width)
        self.made: dict[str, Any] = {}

    def get(self, name: str) -> Any:
        if name not in self.made:
            # Libraries ask in different orders.
            self.draw = random.Random(f"{self.seed} {name}")
            self.made[name] = MAKERS[name](self)
        return self.made[name]

    def random(self, distribution: str, *arguments: Any) -> ib.Array:
        result: ib.Array = getattr(ib.random, distribution)(self.draw.getrandbits(32), *arguments, device=self.device)
        return result

    def numbers(self, shape: tuple[int, ...]) -> ib.Array:
        if "float" in self.dtype:
            return self.random("normal", shape)
        return self.random("integers", shape, *((0, 2) if self.dtype == "bool" else (-30000, 30000))).astype(self.dtype)

    def below(self, limit: int, count: int) -> ib.Array:
        return self.random("integers", count, 0, limit)

    def rarely(self, share: float) -> ib.Array:
        return self.random("bernoulli", self.shape, min(share, 1))

    def definite(self) -> ib.Array:
        order = self.matrix_order
        noise = self.random("uniform", (max(1, self.size // order**2), order, order), -0.2, 0.2) / math.sqrt(order)
        return ib.eye(order, device=self.device) + noise + noise.mT


MAKERS: dict[str, Callable[[Inputs], Any]] = {
    "x": lambda case: case.numbers(case.shape),
    "y": lambda case: case.numbers(case.shape),
    "positive": lambda case: abs(case.numbers(case.shape)) + 1,
    "unit": lambda case: case.random("uniform", case.shape, -1, 1),
    # Few differ from 1, since every library's roundings would pile up.
    "near_one": lambda case: 1 + case.numbers(case.shape) * case.rarely(50 / case.size) / 8,
    "gaps": lambda case: ib.where(case.rarely(0.01), math.nan, case.numbers(case.shape)),
    "level": lambda case: ib.full(case.shape, 0.1, device=case.device),
    "shifted": lambda case: case.numbers(case.shape) + 1.7e9,
    "mask": lambda case: case.rarely(case.draw.choice([0.02, 0.5, 0.9])),
    "index": lambda case: case.below(case.shape[case.axis], case.shape[case.axis]),
    "order": lambda case: case.random("permutation", case.shape[case.axis]),
    "vector": lambda case: case.numbers((case.size,)),
    "bins": lambda case: case.below(case.size, case.size),
    "rising": lambda case: ib.sort(case.numbers((case.plane[0],))),
    "matrix": lambda case: case.numbers(case.plane),
    "rows": lambda case: case.below(case.plane[0], case.plane[0]),
    "columns": lambda case: case.below(case.plane[1], case.plane[0]),
    "few": lambda case: case.below(case.side, case.size),
    "counts": lambda case: case.below(3, case.plane[0]),
    "places": lambda case: case.random("integers", case.shape, 0, case.shape[case.axis]),
    "line": lambda case: case.numbers((case.side,)),
    "triples": lambda case: case.numbers((case.size // 3 + 1, 3)),
    "series": lambda case: case.numbers((min(case.matrix_order, 100), case.size // min(case.matrix_order, 100) + 3)),
    "many": lambda case: list(ib.eval(case.numbers((min(case.side, 500), case.size // min(case.side, 500))))),
    "tall": lambda case: case.numbers((case.side // 2 + 1, case.matrix_order)),
    "square": lambda case: case.numbers((case.matrix_order,) * 2) / math.sqrt(case.matrix_order),
    "slope": lambda case: case.numbers(case.plane),
    "gains": lambda case: case.numbers(case.plane[1:]),
    "batch": lambda case: case.numbers(case.batch_shape),
    "batch_slope": lambda case: case.numbers(case.batch_shape),
    "tints": lambda case: case.numbers((case.channels,)),
    "taps": lambda case: case.numbers((case.channels, case.channels, 3, 3)) / math.sqrt(9 * case.channels),
    "peaks": lambda case: ib.nn.max_pool(case.get("batch"), 2).indices,
    # The gradient jumps at each pixel, so every type must find the same one.
    "grid": lambda case: case.random("integers", (case.batch_shape[0], *case.batch_shape[2:], 2), -1024, 1024) / 1024,
    "query": lambda case: case.numbers(case.heads_shape),
    "keys": lambda case: case.numbers(case.heads_shape),
    "definite": Inputs.definite,
    "right_sides": lambda case: case.numbers((*case.get("definite").shape[:-1], 1)),
    "limits": lambda case: case.random("uniform", case.size // 64 + 1, 1, 3),
    "nodes": lambda case: ib.asarray((np.polynomial.legendre.leggauss(64)[0] + 1) / 2, device=case.device),
    "weights": lambda case: ib.asarray(np.polynomial.legendre.leggauss(64)[1] / 2, device=case.device),
    **PICTURE_MAKERS,
}
