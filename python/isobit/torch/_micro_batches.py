"""Training whose weights do not depend on the number of ranks."""

from __future__ import annotations

import contextlib
import hashlib
import operator
import random
import sys
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import isobit as ib

from . import _halving
from ._gradient_sums import GradientSums, checksum
from ._lanes import lane_of, number_for
from ._originals import NotReproducibleError
from ._seeds import draw_seed
from ._switch import is_enabled, status

_BROADCAST_BYTES = 250 << 20
#: Among the bytes of a generator's state, whose form PyTorch keeps for the sake of checkpoints.
_TWISTER_WORDS = slice(24, 24 + 624 * 8)
_OTHER_SEEDS = (
    "have different random states. Give every rank the same seed, and put what only some ranks draw, as in an "
    "evaluation, within torch.random.fork_rng()"
)
_OTHER_KERNELS = "have different versions of PyTorch or Isobit, or another rule for `accumulate`"
_OTHER_WEIGHTS = "have different weights. Every rank must load the same checkpoint, and take the same optimiser steps"


def _seed_whole_state(seed: int) -> None:
    """`manual_seed` keeps 32 bits, so two of 100,000 micro-batches would most likely draw the same numbers."""
    state = bytearray(torch.default_generator.manual_seed(seed).get_state().tolist())
    state[_TWISTER_WORDS] = hashlib.shake_128(str(seed).encode()).digest(len(state[_TWISTER_WORDS]))
    torch.default_generator.set_state(torch.frombuffer(state, dtype=torch.uint8))


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """PyTorch's generator, Python's, and NumPy's global one."""
    generator = torch.default_generator
    sources: list[tuple[Any, Any, Any]] = [(generator.get_state, generator.set_state, _seed_whole_state)]
    sources.append((random.getstate, random.setstate, random.seed))
    if numpy := sys.modules.get("numpy"):
        sources.append(
            (numpy.random.get_state, numpy.random.set_state, lambda n: numpy.random.seed(divmod(n, 1 << 32)))
        )
    with contextlib.ExitStack() as undo:
        for read, write, reseed in sources:
            undo.callback(write, read())
            reseed(seed)
        yield


def _kernels_number() -> int:
    return number_for(torch.__version__.partition("+")[0], ib.__version__, status.enabled.choices.accumulate)


def _buffer_places(model: torch.nn.Module) -> list[tuple[dict[str, Any], str]]:
    """Of those in its state dict. A module may put another tensor in a buffer's place."""
    return [
        (module._buffers, name)
        for module in model.modules()
        for name, buffer in module._buffers.items()
        if buffer is not None and name not in module._non_persistent_buffers_set
    ]


class _SavedBuffers:
    def __init__(self, places: list[tuple[dict[str, Any], str]]) -> None:
        self._saved = [(owner, name, owner[name], owner[name].detach().clone()) for owner, name in places]

    def restore(self) -> None:
        for owner, name, buffer, values in self._saved:
            owner[name] = buffer
            buffer.data.copy_(values)


class MicroBatches:
    """The loop over a step's micro-batches, shared among the ranks. It yields the indices of this rank's.

    When it ends, each parameter's `grad` has gained the mean over all `count` of them, with the same bits on any number
    of ranks. It does the work of `DistributedDataParallel`, which `model` may be wrapped in or not. All ranks of
    `group` make it together; without torch.distributed there is one.
    """

    def __init__(self, model: torch.nn.Module, count: int, group: Any = None) -> None:
        self.count = operator.index(count)
        if self.count < 1:
            raise ValueError(f"MicroBatches: count must be at least 1, not {count}")
        if any(hasattr(one, "placements") or hasattr(one, "_fsdp_flattened") for one in model.parameters()):
            raise ValueError("MicroBatches: the model is sharded, but each rank must hold all of its weights")
        self._model = model
        self._is_wrapped = isinstance(model, torch.nn.parallel.DistributedDataParallel)
        if group is None and dist.is_available():
            group = model.process_group if self._is_wrapped else dist.group.WORLD
        self._group = group
        rank, ranks = (0, 1) if self._group is None else (self._group.rank(), self._group.size())
        self._hands = _halving.deal(self.count, ranks)
        self._leaves = [leaf for branch in self._hands[rank] for leaf in _halving.leaves(branch)]
        #: Of this rank's micro-batches, in rising order. They are the same in every step.
        self.indices = tuple(index for index, _ in self._leaves)
        self._sends_early, self._is_unfinished = True, False
        self._broadcast([*model.parameters(), *(owner[name] for owner, name in _buffer_places(model))], 0)

    def _broadcast(self, tensors: list[Tensor], source: int) -> None:
        if tensors and len(self._hands) > 1:
            dist._broadcast_coalesced(self._group, [tensor.data for tensor in tensors], _BROADCAST_BYTES, source)

    @contextlib.contextmanager
    def _without_collectives(self) -> Iterator[None]:
        """If this rank leaves early, the others are told in place of its gradients."""
        if self._group is None:
            yield
            return
        lane, device = lane_of(self._group), next(self._model.parameters()).device
        with contextlib.ExitStack() as undo:
            if self._is_wrapped:
                undo.enter_context(self._model.no_sync())
                self._model.require_forward_param_sync = False
            lane.is_in_micro_batch = True
            undo.callback(setattr, lane, "is_in_micro_batch", False)
            try:
                yield
            except BaseException:
                lane.start(self._group._get_backend(device), device, "leaves the micro-batches early", lambda _: None)
                raise

    def _own_micro_batches(self, key: int, sums: GradientSums) -> Iterator[int]:
        """Each starts from the step's buffers, and those that micro-batch 0 leaves are kept."""
        places = _buffer_places(self._model)
        at_start = at_end = _SavedBuffers(places if len(self._leaves) > 1 else [])
        for index, endings in self._leaves[:-1]:
            with _seeded(number_for(key, index)):
                yield index
            sums.take(endings)
            if index == 0:
                at_end = _SavedBuffers(places)
            at_start.restore()
        for index, endings in self._leaves[-1:]:
            with _seeded(number_for(key, index)), sums.last_micro_batch(endings, self._sends_early):
                yield index
        at_end.restore()

    def __iter__(self) -> Iterator[int]:
        if not is_enabled():
            raise NotReproducibleError("MicroBatches needs isobit.torch.enable(), or python -m isobit.torch")
        if self._is_unfinished:
            raise RuntimeError(
                "MicroBatches: the last loop did not run to its end, so it gave no gradients. That happens after "
                "`break`, and in a `zip` whose first argument is another. To go on regardless, make a new one"
            )
        trained = {name: parameter for name, parameter in self._model.named_parameters() if parameter.requires_grad}
        if not trained:
            raise ValueError("MicroBatches: no parameter of the model requires a gradient")
        self._is_unfinished = True
        last = next(reversed(trained.values()))
        key, sums = draw_seed(None, last), GradientSums(trained, self.count, self._hands, self._group)
        shared = {}
        if len(self._hands) > 1:
            shared[_OTHER_SEEDS] = last.new_full((), key, dtype=torch.int64)
            shared[_OTHER_KERNELS] = last.new_full((), _kernels_number(), dtype=torch.int64)
            shared[_OTHER_WEIGHTS] = checksum(self._model.parameters(), last.device)
        earlier = [(parameter, parameter.grad) for parameter in trained.values()]
        try:
            for parameter in trained.values():
                parameter.grad = None
            with self._without_collectives():
                yield from self._own_micro_batches(key, sums)
            means = list(sums.means(shared))
        finally:
            for parameter, gradient in earlier:
                parameter.grad = gradient
        for parameter, mean in means:
            parameter.grad = mean if parameter.grad is None else parameter.grad.detach().add_(mean)
        self._sends_early &= not sums.was_sent_twice
        first_rank = next(rank for rank, hand in enumerate(self._hands) if hand and hand[0].start == 0)
        self._broadcast([owner[name] for owner, name in _buffer_places(self._model)], first_rank)
        self._is_unfinished = False
