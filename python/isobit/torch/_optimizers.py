"""Optimisers round alike whether they are fused, `foreach` or a loop: all three become the loop.

For many tensors the loop runs once, on stand-ins, and what it did is then one program for all of them.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from .. import _core
from ._originals import Kernel, Operator
from ._planning import make_tape
from ._recording import Recorder, UnrecordableError

#: Below both, the loop is quicker than its recording.
_LEAST_TENSORS, _LEAST_ELEMENTS = 16, 1 << 20
_COUNTS = "state_steps"
_CAPTURABLE = "_get_capturable_supported_devices"


def optimizer_modules() -> list[ModuleType]:
    return [module for name, module in list(sys.modules.items()) if name.startswith("torch.optim.") and module]


#: For each count of steps, its version and value when we last advanced it.
_known_counts = WeakIdKeyDictionary()


def _advanced(counts: list[Tensor]) -> list[Tensor]:
    """Adds 1 to each, and gives its old value on the CPU. They lie on the GPU, where the loop would wait for them."""
    known = [_known_counts.get(count, (None, 0)) for count in counts]
    values = [
        value if version == count._version else count.item()
        for count, (version, value) in zip(counts, known, strict=True)
    ]
    torch._foreach_add_(counts, 1)
    for count, value in zip(counts, values, strict=True):
        # A float32 count stops here.
        _known_counts[count] = count._version, min(value + 1, 1 << 24) if count.dtype is torch.float32 else value + 1
    return list(torch.tensor(values, dtype=counts[0].dtype, device="cpu"))


def _as_fused(loop: Kernel) -> Kernel:
    """A fused step also unscales the gradients, and does nothing if one has overflowed."""
    signature = inspect.signature(loop)

    def step(*arguments: Any, **keywords: Any) -> None:
        given = signature.bind(*arguments, **keywords).arguments
        scale: Tensor | None = given["grad_scale"]
        if given["found_inf"] is not None and given["found_inf"].item():
            return
        for gradient in given["grads"] if scale is not None else ():
            gradient.div_(scale.to(gradient.device))  # type: ignore[union-attr]
        changes: dict[str, Any] = {"grad_scale": None, "found_inf": None}
        if (steps := given.get(_COUNTS)) and not given.get("capturable"):
            changes[_COUNTS] = _advanced(steps)
        loop(**{**given, **changes})

    return step


class _MemberRecorder(Recorder):
    """The count of steps is no part of the tape: the loop makes plain numbers of it."""

    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if any(isinstance(value, Tensor) and value.ndim for value in arguments):
            return super().__torch_dispatch__(op, types, arguments, keywords)
        return op(*arguments, **(keywords or {}))


def _update_together(loop: Kernel, settings: dict[str, Any], lists: dict[str, list[Any]], recorder: Recorder) -> bool:
    """For members of the same types and count. Returns False, having changed nothing, if they do not fuse."""
    stand_ins = {name: [torch.ones(2, dtype=items[0].dtype, device="cpu")] for name, items in lists.items()}
    if counts := lists.pop(_COUNTS, None):
        stand_ins[_COUNTS] = [counts[0].clone()]
    tensors = [stand_ins[name][0] for name in lists]
    before = [recorder.adopt(tensor) for tensor in tensors]
    try:
        with recorder:
            loop(**{**settings, **stand_ins})
    except (UnrecordableError, RuntimeError):
        # Some keep single numbers beside the count, which a stand-in does not suit.
        return False
    if not all(step.is_pointwise for step in recorder.steps):
        return False
    after = [recorder.form_of(tensor).slot for tensor in tensors]
    tape = make_tape(recorder.steps, before, after, lazily_on=lists["params"][0].device)
    if not _core.replay_tape_on_each(tape, list(zip(*lists.values(), strict=True))):
        return False
    for items, old, new in zip(lists.values(), before, after, strict=True):
        if old is not new:
            torch.autograd.graph.increment_version(items)
    now = counts and stand_ins[_COUNTS][0].item()
    for count in counts or ():
        count.fill_(now)
    return True


def _across_tensors(loop: Kernel, is_allowed: Callable[[Operator], bool]) -> Kernel:
    signature = inspect.signature(loop)

    @functools.wraps(loop)
    def step(*arguments: Any, **keywords: Any) -> None:
        given = signature.bind(*arguments, **keywords).arguments
        weights = given["params"]
        lists = {name: items for name, items in given.items() if isinstance(items, list) and items}
        settings = {name: value for name, value in given.items() if name not in lists}
        tensors = [item for items in lists.values() for item in items]
        if (
            (len(weights) < _LEAST_TENSORS and sum(map(Tensor.numel, weights)) < _LEAST_ELEMENTS)
            or settings.get("capturable")
            or torch.is_grad_enabled()
            or torch._C._len_torch_dispatch_stack()
            or any(isinstance(value, Tensor) for value in settings.values())
            or not {Tensor, torch.nn.Parameter}.issuperset(map(type, tensors))
            or not _core.torch_signature(tensors)
        ):
            return loop(*arguments, **keywords)
        counts = [count.item() for count in lists.get(_COUNTS, ())] or [0] * len(weights)
        groups = defaultdict(list)
        for at, (weight, *others) in enumerate(zip(*lists.values(), strict=True)):
            groups[counts[at], weight.device, weight.dtype, others[0].dtype].append(at)
        for places in groups.values():
            chosen = {name: [items[at] for at in places] for name, items in lists.items()}
            if not _update_together(loop, settings, chosen.copy(), _MemberRecorder(is_allowed)):
                loop(**settings, **chosen)
        return None

    return step


def replacements(is_allowed: Callable[[Operator], bool]) -> Iterator[tuple[ModuleType, str, Kernel]]:
    for module in optimizer_modules():
        # With `capturable` the loop rounds otherwise, so a CPU must be able to follow it.
        if devices := getattr(module, _CAPTURABLE, None):
            yield module, _CAPTURABLE, lambda supports_xla=True, devices=devices: [*devices(supports_xla), "cpu"]
        for name, loop in list(vars(module).items()):
            if name.startswith("_single_tensor_"):
                yield module, name, (step := _across_tensors(loop, is_allowed))
                if hasattr(module, other := name.replace("_single_", "_multi_")):
                    yield module, other, step
                if hasattr(module, other := name.replace("_single_tensor_", "_fused_")):
                    yield module, other, _as_fused(step)
