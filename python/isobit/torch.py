"""Isobit for PyTorch: tensors in and tensors out, without a copy, on the current stream, with autograd.

Results and gradients have the same bits on the CPU and on CUDA. Sums in the backward pass are exact too, those over
broadcast axes included. Types promote as in NumPy. There are no second derivatives.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from . import _core
from ._array import Array
from ._gradients import OPERATIONS, Dims, Operation, fit

if not hasattr(Tensor, "__dlpack_c_exchange_api__"):
    raise ImportError(f"isobit.torch needs PyTorch 2.11 or newer, not {torch.__version__}")

Operand: TypeAlias = "Tensor | bool | int | float"
_run = _core.compose_for


class _Isobit(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, operation: Operation, options: tuple[Any, ...], *inputs: Any) -> Tensor:
        result = _run(Tensor, operation.function, *inputs, *options)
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

        def differentiate(g: Array, *saved: Array | None) -> list[Array]:
            known: list[object] = [ctx.forms[0][0]] if ctx.operation.saves == "shape" else []
            for array, number in zip(saved, ctx.numbers, strict=True):
                known.append(_core.full((), number, g.dtype, g.device) if array is None else array)
            return [fit(ctx.operation.gradients[at](g, *known, *ctx.options), *ctx.forms[at]) for at in wanted]

        found = dict(zip(wanted, _run(Tensor, differentiate, gradient, *ctx.saved_tensors), strict=True))
        return (None, None, *map(found.get, range(len(ctx.forms))))


def _call(name: str, inputs: tuple[Any, ...], *options: Any) -> Tensor:
    for value in inputs:
        if getattr(value, "requires_grad", False) and torch.is_grad_enabled():
            return _Isobit.apply(OPERATIONS[name], options, *inputs)
    return _run(Tensor, OPERATIONS[name].function, *inputs, *options)


def _dims(dim: Dims) -> Dims:
    """To PyTorch, an empty list means all."""
    return None if dim is None or dim == () or dim == [] else dim


def apply(function: Callable[..., Array | Sequence[Array]], *arguments: Any) -> Any:
    """Calls any Isobit code with arrays in place of the tensors, and gives a tensor or a tuple of them.

    Elementwise operations in it fuse. It has no gradient, so a tensor that needs one is an error.
    """
    if torch.is_grad_enabled() and any(getattr(value, "requires_grad", False) for value in arguments):
        raise ValueError("apply has no gradient; detach() the tensors, or use torch.no_grad()")
    return _run(Tensor, function, *arguments)


def sum(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The true sum, rounded once."""
    return _call("sum", (input,), _dims(dim), keepdim)


def mean(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The true mean, rounded once."""
    return _call("mean", (input,), _dims(dim), keepdim)


def var(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Tensor:
    """The true variance, rounded once. As in PyTorch, the divisor is by default the count less 1."""
    return _call("var", (input,), _dims(dim), correction, keepdim)


def std(input: Tensor, dim: Dims = None, *, correction: int = 1, keepdim: bool = False) -> Tensor:
    """The root of the unrounded variance, rounded once."""
    return _call("std", (input,), _dims(dim), correction, keepdim)


def cumsum(input: Tensor, dim: int) -> Tensor:
    """The running sums along `dim`. Each is the true sum, rounded once."""
    return _call("cumsum", (input,), dim)


def softmax(input: Tensor, dim: int) -> Tensor:
    """`exp(x) / sum(exp(x))` along `dim`, with no overflow."""
    return _call("softmax", (input,), dim)


def logsumexp(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """`log(sum(exp(x)))`, with no overflow."""
    return _call("logsumexp", (input,), _dims(dim), keepdim)


def scatter_add(values: Tensor, index: Tensor, size: int) -> Tensor:
    """`size` bins, of which bin `index[i]` takes `values[i]`. Each is the true sum, rounded once.

    It replaces `zeros(size, ...).index_add(0, index, values)`, and waits for the device to check the indices.
    """
    return _call("scatter_add", (values, index), size)


def take(input: Tensor, index: Tensor, dim: int | None = None) -> Tensor:
    """The elements at `index` of the flattened tensor, or along `dim`: `take(table, tokens, 0)` is an embedding.

    It waits for the device to check the indices.
    """
    return _call("take", (input, index), dim)


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """`input @ other`. Each element is a chain of `fma` in rising order, on every device."""
    return _call("matmul", (input, other))


def dot(input: Tensor, other: Tensor) -> Tensor:
    """The true sum of the unrounded products of two vectors, rounded once."""
    return _call("dot", (input, other))


def add(input: Operand, other: Operand) -> Tensor:
    """`input + other`, whose gradients are summed exactly over broadcast axes."""
    return _call("add", (input, other))


def subtract(input: Operand, other: Operand) -> Tensor:
    """`input - other`, whose gradients are summed exactly over broadcast axes."""
    return _call("subtract", (input, other))


def multiply(input: Operand, other: Operand) -> Tensor:
    """`input * other`, whose gradients are summed exactly over broadcast axes."""
    return _call("multiply", (input, other))


def divide(input: Operand, other: Operand) -> Tensor:
    """`input / other`: a true division on every device, even by a plain number."""
    return _call("divide", (input, other))


def minimum(input: Operand, other: Operand) -> Tensor:
    """The lesser of each pair. NaN if either is NaN; -0 is below +0."""
    return _call("minimum", (input, other))


def maximum(input: Operand, other: Operand) -> Tensor:
    """The greater of each pair. NaN if either is NaN; -0 is below +0."""
    return _call("maximum", (input, other))


def pow(input: Operand, other: Operand) -> Tensor:
    """`input` to the power `other`, within 1 ULP. Integers stay integers, and wrap."""
    return _call("pow", (input, other))


def atan2(input: Operand, other: Operand) -> Tensor:
    """The angle of the point with ordinate `input` and abscissa `other`, in [-pi, pi], within 1 ULP."""
    return _call("atan2", (input, other))


def hypot(input: Operand, other: Operand) -> Tensor:
    """`sqrt(input * input + other * other)` within 1 ULP, with no overflow or underflow on the way."""
    return _call("hypot", (input, other))


def abs(input: Tensor) -> Tensor:
    """The magnitude."""
    return _call("abs", (input,))


def sqrt(input: Tensor) -> Tensor:
    """The square root, correctly rounded."""
    return _call("sqrt", (input,))


def cbrt(input: Tensor) -> Tensor:
    """The cube root, within 1 ULP."""
    return _call("cbrt", (input,))


def exp(input: Tensor) -> Tensor:
    """e to the power `input`, within 1 ULP."""
    return _call("exp", (input,))


def exp2(input: Tensor) -> Tensor:
    """2 to the power `input`, within 1 ULP."""
    return _call("exp2", (input,))


def expm1(input: Tensor) -> Tensor:
    """`exp(input) - 1`, within 1 ULP even near 0."""
    return _call("expm1", (input,))


def log(input: Tensor) -> Tensor:
    """The natural logarithm, within 1 ULP."""
    return _call("log", (input,))


def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2, within 1 ULP."""
    return _call("log2", (input,))


def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10, within 1 ULP."""
    return _call("log10", (input,))


def log1p(input: Tensor) -> Tensor:
    """`log(1 + input)`, within 1 ULP even near 0."""
    return _call("log1p", (input,))


def sin(input: Tensor) -> Tensor:
    """The sine of an angle in radians, of any size, within 1 ULP."""
    return _call("sin", (input,))


def cos(input: Tensor) -> Tensor:
    """The cosine of an angle in radians, of any size, within 1 ULP."""
    return _call("cos", (input,))


def tan(input: Tensor) -> Tensor:
    """The tangent of an angle in radians, of any size, within 1 ULP."""
    return _call("tan", (input,))


def asin(input: Tensor) -> Tensor:
    """The inverse sine in radians, within 1 ULP."""
    return _call("asin", (input,))


def acos(input: Tensor) -> Tensor:
    """The inverse cosine in radians, within 1 ULP."""
    return _call("acos", (input,))


def atan(input: Tensor) -> Tensor:
    """The inverse tangent in radians, within 1 ULP."""
    return _call("atan", (input,))


def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine, within 1 ULP."""
    return _call("sinh", (input,))


def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine, within 1 ULP."""
    return _call("cosh", (input,))


def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent, within 1 ULP."""
    return _call("tanh", (input,))


def erf(input: Tensor) -> Tensor:
    """The error function, within 1 ULP."""
    return _call("erf", (input,))
