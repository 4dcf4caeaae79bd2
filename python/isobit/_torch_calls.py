"""How a function of isobit.torch runs: PyTorch's types, autograd and `out`.

`call` serves every case. Ahead of it, floats that need no gradient go straight to `run`, since each further Python
call costs a small operation 2%.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import _core
from ._array import Array
from ._errors import named
from ._gradients import OPERATIONS, Operation, fit
from ._producers import UNDER_TORCH_FUNC

if not hasattr(Tensor, "__dlpack_c_exchange_api__"):
    raise ImportError(f"isobit.torch needs PyTorch 2.11 or newer, not {torch.__version__}")

run = _core.compose_for

_NUMBERS = frozenset({int, float})
_HALVES = frozenset({torch.float16, torch.bfloat16})
_WIDE_FLOATS = frozenset({torch.float32, torch.float64})
FLOATS = _HALVES | _WIDE_FLOATS


class _Isobit(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, operation: Operation, options: tuple[Any, ...], *inputs: Any) -> Tensor:
        result = run(Tensor, operation.function, *inputs, *options)
        saved = {"inputs": inputs, "result": (result,), "shape": inputs[1:], "nothing": ()}[operation.saves]
        ctx.save_for_backward(*(value if isinstance(value, Tensor) else None for value in saved))
        ctx.numbers = [None if isinstance(value, Tensor) else value for value in saved]
        ctx.forms = [(tuple(value.shape), value.dtype) if isinstance(value, Tensor) else None for value in inputs]
        ctx.operation, ctx.options = operation, options
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        # Grad mode is on here only under create_graph, whose second derivatives would silently lack our terms.
        if torch.is_grad_enabled():
            raise NotImplementedError("isobit.torch has no second derivatives, so create_graph=True is not supported")
        wanted = [at for at, is_needed in enumerate(ctx.needs_input_grad[2:]) if is_needed]
        operation: Operation = ctx.operation

        def differentiate(g: Array, *saved: Array | None) -> list[Array]:
            g = operation.cast(g)
            known: list[object] = [ctx.forms[0][0]] if operation.saves == "shape" else []
            for array, number in zip(saved, ctx.numbers, strict=True):
                known.append(_core.full((), number, g.dtype, g.device) if array is None else operation.cast(array))
            return [fit(operation.gradients[at](g, *known, *ctx.options), *ctx.forms[at]) for at in wanted]

        found = dict(zip(wanted, run(Tensor, differentiate, gradient, *ctx.saved_tensors), strict=True))
        return (None, None, *map(found.get, range(len(ctx.forms))))


def _written(result: Tensor, out: Tensor) -> Tensor:
    if not torch.can_cast(result.dtype, out.dtype):
        raise ValueError(named(f"out is of {out.dtype}, and cannot take a result of {result.dtype}"))
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def call(operation: Operation, inputs: tuple[Any, ...], options: tuple[Any, ...], out: Tensor | None) -> Tensor:
    if out is not None:
        return _written(call(operation, inputs, options, None), out)
    for value in inputs:
        if getattr(value, "requires_grad", False) and torch.is_grad_enabled():
            # Under torch.func, `apply` would fail with advice that is meant for us.
            if torch._C._are_functorch_transforms_active():
                raise NotImplementedError(UNDER_TORCH_FUNC)
            return _Isobit.apply(operation, options, *inputs)
    return run(Tensor, operation.function, *inputs, *options)


def floating(name: str, input: Tensor, options: tuple[Any, ...], out: Tensor | None) -> Tensor:
    """A function of one tensor. For integers it is of the default float type."""
    operation = OPERATIONS[name]
    if input.dtype not in FLOATS and not input.is_complex():
        operation = operation.typed(torch.get_default_dtype())
    elif out is None and not input.requires_grad:
        return run(Tensor, operation.function, input, *options)
    return call(operation, (input,), options, out)


def _beside(operand: Any, other: Any) -> Any:
    """PyTorch lets a single number on the CPU meet a tensor on any device. NumPy's scalars are plain numbers to it."""
    if getattr(operand, "ndim", None) != 0:
        return operand
    if not isinstance(operand, Tensor):
        return operand.item()
    return operand.to(other.device) if operand.is_cpu and isinstance(other, Tensor) else operand


def elementwise(
    name: str, input: Any, other: Any, out: Tensor | None, is_floating: bool = False, options: tuple[Any, ...] = ()
) -> Tensor:
    """A function of two operands. `is_floating` says that its result is a float, even for integers."""
    dtype = getattr(input, "dtype", None)
    if type(other) in _NUMBERS:
        if dtype in _WIDE_FLOATS:
            return call(OPERATIONS[name], (input, other), options, out)
    elif dtype in FLOATS and dtype is getattr(other, "dtype", None):
        try:
            if out is None and not input.requires_grad and not other.requires_grad:
                return run(Tensor, OPERATIONS[name].function, input, other, *options)
            return call(OPERATIONS[name], (input, other), options, out)
        except ValueError:
            if input.device == other.device:
                raise
        return call(OPERATIONS[name], (_beside(input, other), _beside(other, input)), options, out)
    input, other = _beside(input, other), _beside(other, input)
    dtype = torch.result_type(input, other)
    if is_floating and not dtype.is_floating_point:
        dtype = torch.get_default_dtype()
    if not isinstance(input, Tensor) and not isinstance(other, Tensor):
        input = torch.tensor(input, dtype=dtype)
    # A count or a scale would overflow a half type, or lose most of its digits.
    working = torch.float32 if dtype in _HALVES else dtype
    return call(OPERATIONS[name].typed(working, dtype), (input, other), options, out)
