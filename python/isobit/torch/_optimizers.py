"""Optimisers round alike whether they are fused, `foreach` or a loop: all three become the loop."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ._originals import Kernel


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
        if steps := given.get("state_steps"):
            changes["state_steps"] = _advanced(steps)
        loop(**{**given, **changes})

    return step


def replacements() -> Iterator[tuple[ModuleType, str, Kernel]]:
    for module in optimizer_modules():
        for name, loop in list(vars(module).items()):
            if name.startswith("_single_tensor_"):
                if hasattr(module, other := name.replace("_single_", "_multi_")):
                    yield module, other, loop
                if hasattr(module, other := name.replace("_single_tensor_", "_fused_")):
                    yield module, other, _as_fused(loop)
