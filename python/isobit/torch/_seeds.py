"""Each random operation draws one number from a generator of PyTorch's, and that is the key of its values.

So the position in the stream is in what `torch.get_rng_state` saves. A CPU run has one default generator where a CUDA
run has two, and so both use the CPU's.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from ._originals import aten, native

_random = native(aten.random_.default)
#: CUDA's generators move in steps of this.
_OFFSET_STEP = 4
_MOST_TWINS = 64
_seed_at_start = torch.initial_seed()
#: CPU generators that stand where a CUDA generator with that seed and offset does.
_twins: dict[tuple[int, int], Any] = {}


def _draw(generator: Any, count: int = 1) -> int:
    numbers = torch.empty(count, dtype=torch.int64, device="cpu")
    _random(False, numbers, generator=generator)
    return numbers.tolist()[0] if count == 1 else 0


def _draw_through_twin(generator: Any) -> int:
    """A CUDA generator gives the keys of a CPU generator with its seed."""
    seed, offset = generator.initial_seed(), generator.get_offset()
    twin = _twins.pop((seed, offset), None)
    if twin is None:
        twin = torch.Generator("cpu").manual_seed(seed)
        for drawn in range(0, offset // _OFFSET_STEP, 1 << 20):
            _draw(twin, min(offset // _OFFSET_STEP - drawn, 1 << 20))
    key = _draw(twin)
    generator.set_offset(offset + _OFFSET_STEP)
    if len(_twins) >= _MOST_TWINS:
        _twins.pop(next(iter(_twins)), None)
    _twins[seed, offset + _OFFSET_STEP] = twin
    return key


class _Source(threading.local):
    draw: Callable[[Any, Tensor], int] | None = None


_source = _Source()


@contextlib.contextmanager
def seeds_from(draw: Callable[[Any, Tensor], int]) -> Iterator[None]:
    """Meanwhile this thread's operations leave the generators alone."""
    outer, _source.draw = _source.draw, draw
    try:
        yield
    finally:
        _source.draw = outer


def draw_seed(generator: Any, tensor: Tensor) -> int:
    return (_source.draw or next_seed)(generator, tensor)


def next_seed(generator: Any, tensor: Tensor) -> int:
    if tensor.is_cuda:
        own = torch.cuda.default_generators[tensor.device.index]
        if generator is None or generator._cdata == own._cdata:
            # A program that seeds CUDA alone must repeat too.
            is_seeded_alone = torch.initial_seed() == _seed_at_start != own.initial_seed()
            generator = own if is_seeded_alone else None
    return _draw(generator) if generator is None or generator.device.type == "cpu" else _draw_through_twin(generator)
