"""One autocast for both devices, with CUDA's table of casts and its default type."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from ._kernels import base_name
from ._originals import Kernel, Operator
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
_DEVICES = ("cpu", "cuda")
_AUTOCAST = torch.DispatchKeySet(torch.DispatchKey.AutocastCPU).add(torch.DispatchKey.AutocastCUDA)
_type_of = torch.get_autocast_dtype


class _Casts(threading.local):
    """Of weights, within one outermost `autocast`. A recurrent layer would otherwise keep one for each step."""

    def __init__(self) -> None:
        self.known: dict[tuple[Any, ...], tuple[Tensor, int, Tensor]] = {}


_casts = _Casts()


def _is_eligible(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in (torch.float32, torch.bfloat16, torch.float16)


def cast(value: Any, dtype: Any) -> Any:
    if isinstance(value, list):
        return [cast(item, dtype) for item in value]
    if not _is_eligible(value) or value.dtype is dtype:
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


@contextlib.contextmanager
def own_cache() -> Iterator[list[tuple[Tensor, Tensor]]]:
    """Afterwards the list holds each weight whose cast would have stayed, with that."""
    outer, _casts.known, stayed = _casts.known, {}, list[tuple[Tensor, Tensor]]()
    try:
        yield stayed
        stayed += [(weight, copy) for weight, _, copy in _casts.known.values()]
    finally:
        _casts.known = outer


def _kernel(op: Operator, device: str) -> Kernel:
    name = base_name(op)[0]
    names = [argument.name for argument in op._schema.arguments]
    # These take float32 as the type of their result, with no copy of the input.
    dtype_place = names.index("dtype") if "dtype" in names else None

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            if dtype_place is not None:
                if len(arguments) <= dtype_place and _is_eligible(arguments[0]):
                    keywords.setdefault("dtype", torch.float32)
                return op(*arguments, **keywords)
            is_half = name in _TO_HALF or (
                name in _TO_WIDEST
                and not any(_is_eligible(value) and value.dtype is torch.float32 for value in arguments)
            )
            dtype = _type_of(device) if is_half else torch.float32
            return op(*[cast(value, dtype) for value in arguments], **keywords)

    return kernel


def kernels(operators: Iterable[Operator]) -> Iterator[tuple[Operator, Kernel, str]]:
    for op in operators:
        if has_kernel(op, "AutocastCUDA"):
            yield op, _kernel(op, "cpu"), "AutocastCPU"
            yield op, _kernel(op, "cuda"), "AutocastCUDA"
        elif has_kernel(op, "AutocastCPU"):
            yield op, torch.library.fallthrough_kernel, "AutocastCPU"


def _is_ours(device: object) -> bool:
    return str(device).partition(":")[0] in _DEVICES


def _set_states(states: Iterable[tuple[str, bool, Any]]) -> None:
    for device, is_enabled, dtype in states:
        torch.set_autocast_enabled(device, is_enabled)
        torch.set_autocast_dtype(device, dtype)


def _depth() -> int:
    torch.autocast_increment_nesting()
    return int(torch.autocast_decrement_nesting())


@contextlib.contextmanager
def state_restored() -> Iterator[None]:
    states = [(device, torch.is_autocast_enabled(device), _type_of(device)) for device in _DEVICES]
    depth, caches = _depth(), torch.is_autocast_cache_enabled()
    try:
        yield
    finally:
        _set_states(states)
        torch.set_autocast_cache_enabled(caches)
        for _ in range(depth, _depth()):
            torch.autocast_decrement_nesting()


def _default_type(device_type: str) -> Any:
    """float16, outside any region: that is what programs with a `GradScaler` are written for."""
    is_unset = _is_ours(device_type) and not torch.is_autocast_enabled(device_type)
    return _type_of("cuda" if is_unset else device_type)


# TorchScript compiles the class `autocast`, which asks for that.
torch.jit._builtins._register_builtin(_default_type, "aten::get_autocast_dtype")


def replacements() -> Iterator[tuple[object, str, object]]:
    """Whichever of the two devices a program names, it means both, since its tensors may be on either."""
    region, module = torch.amp.autocast_mode.autocast, torch.amp.autocast_mode
    make, enter, leave = region.__init__, region.__enter__, region.__exit__
    cast_input, clear_cache = module._cast, torch.clear_autocast_cache

    # TorchScript finds the source of the class through `wraps`.
    @functools.wraps(make)
    def make_anywhere(
        self: Any, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        # PyTorch would turn it off for a device that is absent, or a type that the device lacks.
        make(self, device_type, dtype, enabled and not _is_ours(device_type), cache_enabled)
        if _is_ours(device_type):
            self._enabled = enabled

    @functools.wraps(enter)
    def enter_both(self: Any) -> Any:
        devices = _DEVICES if _is_ours(self.device) else ()
        self._outer_states = [(device, torch.is_autocast_enabled(device), _type_of(device)) for device in devices]
        enter(self)
        _set_states((device, self._enabled, self.fast_dtype) for device in devices)
        return self

    @functools.wraps(leave)
    def leave_both(self: Any, *error: Any) -> Any:
        result = leave(self, *error)
        _set_states(getattr(self, "_outer_states", ()))
        return result

    def cast_either(value: Any, device_type: str, dtype: Any) -> Any:
        is_shared = isinstance(value, Tensor) and _is_ours(device_type) and _is_ours(value.device)
        return cast_input(value, value.device.type if is_shared else device_type, dtype)

    def clear_caches() -> None:
        _casts.known.clear()
        clear_cache()

    yield region, "__init__", make_anywhere
    yield region, "__enter__", enter_both
    yield region, "__exit__", leave_both
    yield module, "_cast", cast_either
    yield torch, "get_autocast_dtype", _default_type
    yield torch, "clear_autocast_cache", clear_caches
    # A `GradScaler` for CUDA then scales wherever the loss is.
    yield torch.cuda.amp.common, "amp_definitely_not_available", lambda: False


def on_both_devices() -> Any:
    """Widens a region that began before `enable`."""
    active = [device for device in _DEVICES if torch.is_autocast_enabled(device)]
    return torch.autocast(active[0]) if len(active) == 1 else contextlib.nullcontext()
