"""PyTorch's own kernels, and the error for an operator that has none that we can use."""

from __future__ import annotations

import functools
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn, TypeAlias

import torch

Kernel: TypeAlias = Callable[..., Any]
#: One overload, such as `torch.ops.aten.add.Tensor`.
Operator: TypeAlias = Any

aten = torch.ops.aten


class NotReproducibleError(RuntimeError):
    """An operation has no kernel that gives the same bits everywhere."""


@functools.cache
def _distance_from_user(file: str) -> int:
    ours = tuple(os.path.dirname(path) + os.sep for path in (torch.__file__, os.path.dirname(__file__)))
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return 2 if file.startswith((*ours, "<frozen")) else int(file.startswith(libraries))


def users_frame() -> FrameType:
    """The innermost that is not a library's, or else not PyTorch's or ours."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return min(frames, key=lambda frame: _distance_from_user(frame.f_code.co_filename))


def users_line() -> str:
    frame, node = users_frame(), torch._C._current_autograd_node()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" + (f", in the backward pass of {node.name()}" if node else "")


def is_watched() -> bool:
    """By something that must see each operator, or each tensor that autograd saves."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._autograd._top_saved_tensors_default_hooks(True)
        or torch.autograd.forward_ad._current_level >= 0
        or torch.is_anomaly_enabled()
    )


def refuse(name: str, reason: str = "") -> NoReturn:
    short = name.partition(".")[0].removeprefix("aten::")
    raise NotReproducibleError(
        f"{name} cannot give the same bits on every device{reason and f', since {reason}'} (called at {users_line()}). "
        f"To let PyTorch run it anyway, pass allow=[{short!r}] to isobit.torch.enable, or --allow {short}"
    )


_KEYS = {name: torch.DispatchKeySet(getattr(torch.DispatchKey, name)) for name in ("CPU", "CUDA")}


@functools.cache
def native(op: Operator) -> Callable[..., Any]:
    """PyTorch's kernels, as (whether on CUDA, arguments). The first call must come before they are replaced."""

    def find(key: str) -> Kernel | None:
        if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), key):
            return None
        return functools.partial(torch.library.get_kernel(op, key).call_boxed, _KEYS[key])

    kernels = (find("CPU"), find("CUDA"))

    def call(is_on_gpu: bool, /, *arguments: Any, **keywords: Any) -> Any:
        return (kernels[is_on_gpu] or refuse(op.name()))(*arguments, **keywords)

    return call
