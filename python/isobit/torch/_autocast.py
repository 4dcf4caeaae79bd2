"""One table of casts for both devices: CUDA's."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from ._kernels import Kernel, Operator, base_name
from ._table import has_kernel

_TO_HALF = frozenset(
    """
    _convolution convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d prelu
    addmm addmv addr addbmm baddbmm matmul mm mv bmm einsum linear chain_matmul linalg_multi_dot linalg_vecdot
    _thnn_fused_lstm_cell lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell scaled_dot_product_attention
    """.split()  # noqa: SIM905
)
_TO_WIDEST = frozenset(
    "addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot scatter_add".split()  # noqa: SIM905
)
_AUTOCAST = torch.DispatchKeySet(torch.DispatchKey.AutocastCPU).add(torch.DispatchKey.AutocastCUDA)


class _Casts(threading.local):
    """Of weights, within one outermost `autocast`. A recurrent layer would otherwise keep one for each step."""

    def __init__(self) -> None:
        self.known: dict[tuple[Any, ...], tuple[Tensor, int, Tensor]] = {}


_casts = _Casts()


def _is_eligible(value: Any, is_on_gpu: bool) -> bool:
    return (
        isinstance(value, Tensor)
        and value.is_cuda == is_on_gpu
        and value.dtype in (torch.float32, torch.bfloat16, torch.float16)
    )


def _cast(value: Any, dtype: Any, is_on_gpu: bool) -> Any:
    if isinstance(value, list):
        return [_cast(item, dtype, is_on_gpu) for item in value]
    if not _is_eligible(value, is_on_gpu) or value.dtype is dtype:
        return value
    if (
        not (value.requires_grad and value.is_leaf and not value._is_view() and torch.is_autocast_cache_enabled())
        or value.is_inference()
    ):
        return value.to(dtype)
    key = (id(value), dtype, torch.is_grad_enabled())
    if key not in _casts.known or _casts.known[key][1] != value._version:
        # Holding the weight keeps its `id` from being reused.
        _casts.known[key] = value, value._version, value.to(dtype)
    return _casts.known[key][2]


def _kernel(op: Operator, device: str) -> Kernel:
    name, is_on_gpu = base_name(op)[0], device == "cuda"
    names = [argument.name for argument in op._schema.arguments]
    # These take float32 as the type of their result, with no copy of the input.
    dtype_place = names.index("dtype") if "dtype" in names else None

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            if dtype_place is not None:
                if len(arguments) <= dtype_place and _is_eligible(arguments[0], is_on_gpu):
                    keywords.setdefault("dtype", torch.float32)
                return op(*arguments, **keywords)
            is_half = name in _TO_HALF or (
                name in _TO_WIDEST
                and not any(_is_eligible(value, is_on_gpu) and value.dtype is torch.float32 for value in arguments)
            )
            dtype = torch.get_autocast_dtype(device) if is_half else torch.float32
            return op(*[_cast(value, dtype, is_on_gpu) for value in arguments], **keywords)

    return kernel


def autocast_kernels(operators: Iterable[Operator]) -> Iterator[tuple[Operator, Kernel, str]]:
    for op in operators:
        if has_kernel(op, "AutocastCUDA"):
            yield op, _kernel(op, "cpu"), "AutocastCPU"
            yield op, _kernel(op, "cuda"), "AutocastCUDA"
        elif has_kernel(op, "AutocastCPU"):
            yield op, torch.library.fallthrough_kernel, "AutocastCPU"


def clear_cache(original: Any) -> None:
    _casts.known.clear()
    original()
