"""Makes a tape of recorded steps: which values are stored, and which a backward pass computes again.

These choices change only the speed, since a lazy value has the bits of a stored one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import torch

from .. import _core
from ._recording import Form, Slot, Step

#: As `Keeping` in python/module/torch/tape.hpp.
_LAZY, _STORED, _APART = range(3)
#: They read one element of each row, if any.
_SELECTORS = ("nll_loss_forward", "nll_loss_backward")
#: Rows that absorb the chain which feeds them, with how often they run it. The others want their operands stored.
_PASSES = {
    **dict.fromkeys(["sum", "mean", "amax", "amin", "any", "all", "linalg_vector_norm"], 1),
    **dict.fromkeys(["_softmax", "_log_softmax", "_softmax_backward_data", "_log_softmax_backward_data"], 1),
    **dict.fromkeys(["native_layer_norm", "_fused_rms_norm", *_SELECTORS], 1),
    **dict.fromkeys(["native_layer_norm_backward", "_fused_rms_norm_backward", "native_batch_norm_backward"], 3),
}
_MOST_REPEATS = 3


def _makers(steps: Iterable[Step]) -> dict[Slot, Step]:
    return {slot: step for step in steps for slot in step.results.values()}


def _readers(steps: Iterable[Step]) -> defaultdict[Slot, list[tuple[Step, Form]]]:
    readers = defaultdict(list)
    for step in steps:
        for form in step.operands.values():
            readers[form.slot].append((step, form))
    return readers


def _keepings(steps: Sequence[Step], outputs: Collection[Slot]) -> dict[Slot, int]:
    readers = _readers(steps)
    last_write = {slot: at for at, step in enumerate(steps) for slot in step.writes}
    # The bytes that computing each pointwise value would read.
    traffic: dict[Slot, int] = {}
    for step in filter(lambda step: step.is_pointwise, steps):
        operands = {form.slot for form in step.operands.values()}
        read = sum(traffic.get(slot, slot.bytes) if len(readers[slot]) == 1 else slot.bytes for slot in operands)
        traffic.update(dict.fromkeys(step.results.values(), read))

    keepings: dict[Slot, int] = {}
    # The kernels that each step's work becomes part of.
    kernels: dict[Step, set[Hashable]] = {}
    for at, step in reversed(list(enumerate(steps))):
        goes_stale = any(last_write.get(form.slot, 0) > at for form in step.operands.values())
        own: set[Hashable] = set()
        for slot in step.results.values():
            users = set().union(*(kernels.get(reader, ()) for reader, _ in readers[slot]))
            is_cheap = len(users) <= _MOST_REPEATS and traffic.get(slot, 2 * slot.bytes) <= 1.5 * slot.bytes
            fuses = all(reader in kernels and form.covers_slot() for reader, form in readers[slot])
            is_lazy = fuses and (len(users) <= 1 or is_cheap) and not goes_stale and slot not in outputs
            keepings[slot] = _APART if slot in last_write else _LAZY if is_lazy else _STORED
            own |= users if keepings[slot] == _LAZY else {slot}
        if step.is_pointwise:
            kernels[step] = own
        elif step.row is not None and step.name in _PASSES:
            kernels[step] = {(step, turn) for turn in range(_PASSES[step.name])}
    return keepings


def main_device(steps: Sequence[Step]) -> torch.device:
    counts = Counter(slot.device for step in steps if step.row for slot in step.results.values())
    return counts.most_common(1)[0][0] if counts else torch.device("cpu")


def make_tape(
    steps: Sequence[Step], inputs: Sequence[Slot], outputs: Sequence[Slot], lazily_on: torch.device | None = None
) -> Any:
    """With `lazily_on`, nothing is stored, as `replay_tape_on_each` needs."""
    device = lazily_on or main_device(steps)
    numbers = {slot: number for number, slot in enumerate([*inputs, *_makers(steps)])}
    kept = set(outputs)
    keepings = dict.fromkeys(numbers, _LAZY) if lazily_on else _keepings(steps, kept)
    last_use = {
        slot: step for step in steps for slot in (*step.results.values(), *(f.slot for f in step.operands.values()))
    }
    ended = defaultdict(list)
    for slot, step in last_use.items():
        if slot not in kept:
            ended[step].append(numbers[slot])

    def written(form: Form) -> tuple[Any, ...]:
        return numbers[form.slot], form.slot.dtype, form.shape, form.strides, form.offset, form == form.slot.whole

    def described(step: Step) -> tuple[Any, ...]:
        operands = [(at, written(form)) for at, form in step.operands.items()]
        results = [(at, written(slot.whole), keepings[slot]) for at, slot in step.results.items()]
        return step.row and step.row.number, step.held, operands, results, ended[step]

    probe = torch.empty(0, device=device)
    return _core.torch_tape(probe, len(numbers), list(map(described, steps)), [numbers[slot] for slot in outputs])


class Saving:
    """What a forward pass keeps, in place of what autograd `wants`. It is never more, nor anything that the program can
    see and so might change."""

    def __init__(self, steps: Sequence[Step], wants: Sequence[Slot], visible: Collection[Slot]) -> None:
        readers, written = _readers(steps), {slot for step in steps for slot in step.writes}
        # What a product or a norm reads is stored in any case.
        self._makers = {
            slot: step
            for slot, step in _makers(steps).items()
            if step.is_pointwise
            and not step.is_random
            and slot not in visible
            and written.isdisjoint([slot, *(form.slot for form in step.operands.values())])
            and all(reader.is_pointwise or reader.name in _SELECTORS for reader, _ in readers[slot])
        }
        kept = dict.fromkeys(slot for slot in wants if slot not in self._makers)
        for slot in sorted(dict.fromkeys(wants), key=lambda slot: -slot.bytes):
            needed = self._steps_for([slot], kept)
            sources = dict.fromkeys(form.slot for step in needed for form in step.operands.values())
            more = [source for source in sources if source not in kept and source not in self._makers]
            is_better = sum(source.bytes for source in more) < slot.bytes and not any(one in visible for one in more)
            kept.update(dict.fromkeys(more if is_better else [slot]))
        self.kept = list(kept)

    def _steps_for(self, slots: Iterable[Slot], have: Collection[Slot]) -> list[Step]:
        """In an order in which they can run."""
        ordered: dict[Step, None] = {}
        waiting = [self._makers[slot] for slot in slots if slot in self._makers and slot not in have]
        while waiting:
            operands = [form.slot for form in waiting[-1].operands.values()]
            makers = [self._makers[slot] for slot in operands if slot in self._makers and slot not in have]
            if missing := [step for step in makers if step not in ordered]:
                waiting += missing
            else:
                ordered[waiting.pop()] = None
        return list(ordered)

    def completed(self, steps: Sequence[Step], outputs: Sequence[Slot]) -> list[Step]:
        """With those that compute again what is not kept, each just before its first use."""
        have, whole = set(self.kept), []
        for step in [*steps, None]:
            for again in self._steps_for([form.slot for form in step.operands.values()] if step else outputs, have):
                whole.append(again)
                have.update(again.results.values())
            whole += [step] if step else []
        return whole
