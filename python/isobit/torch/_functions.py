"""Functions for a program that calls Isobit by name. Arguments and types are PyTorch's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import torch
from torch import Tensor

from .. import _core
from .._array import Array
from .._errors import named
from ._kernels import row_function
from ._originals import Operator, aten
from ._routing import call, routed, written

Operand: TypeAlias = "Tensor | bool | int | float"
Dims: TypeAlias = "int | Sequence[int] | None"


def apply(function: Callable[..., Array | Sequence[Array]], *arguments: Any) -> Any:
    """Calls any Isobit code with arrays in place of the tensors, and gives a tensor or a tuple of them.

    Elementwise operations in it fuse, and promote as in NumPy. It has no gradient, so a tensor that needs one is an
    error.
    """
    if torch.is_grad_enabled() and any(getattr(value, "requires_grad", False) for value in arguments):
        raise ValueError("apply has no gradient; detach() the tensors, or use torch.no_grad()")
    return _core.compose_for(Tensor, function, *arguments)


def _reduced(dim: Dims, keepdim: bool, aliases: dict[str, Any]) -> tuple[Sequence[int], bool]:
    """PyTorch takes NumPy's names too."""
    if aliases:
        dim, keepdim = aliases.pop("axis", dim), aliases.pop("keepdims", keepdim)
        if aliases:
            raise TypeError(named(f"there is no argument {next(iter(aliases))!r}"))
    return () if dim is None else dim if isinstance(dim, tuple | list) else (dim,), keepdim


def _cast(input: Tensor, dtype: torch.dtype | None) -> Tensor:
    return input if dtype is None or dtype is input.dtype else routed(Tensor.to, input, dtype)


def _floats(input: Tensor) -> Tensor:
    return input if input.is_floating_point() or input.is_complex() else _cast(input, torch.float64)


def _result_type(dtype: torch.dtype | None, out: Tensor | None) -> torch.dtype | None:
    return out.dtype if dtype is None and out is not None else dtype


def sum(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    **aliases: Any,
) -> Tensor:
    """The true sum, rounded once."""
    return call(aten.sum.dim_IntList, out, input, *_reduced(dim, keepdim, aliases), dtype=_result_type(dtype, out))


def mean(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    **aliases: Any,
) -> Tensor:
    """The true mean, rounded once."""
    dtype = _result_type(dtype, out)
    return call(aten.mean.dim, out, input if dtype else _floats(input), *_reduced(dim, keepdim, aliases), dtype=dtype)


def _spread(
    op: Operator,
    input: Tensor,
    dim: Dims,
    unbiased: bool,
    keepdim: bool,
    correction: float | None,
    out: Tensor | None,
    aliases: dict[str, Any],
) -> Tensor:
    if isinstance(dim, bool):
        unbiased, dim = dim, None
    dim, keepdim = _reduced(dim, keepdim, aliases)
    return call(
        op,
        out,
        _floats(input),
        dim or None,
        correction=int(unbiased) if correction is None else correction,
        keepdim=keepdim,
    )


def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
    **aliases: Any,
) -> Tensor:
    """The true variance, rounded once. As in PyTorch, the divisor is by default the count less 1.

    For a `correction` that is negative or not whole, the uncorrected variance is rescaled in float64.
    """
    return _spread(aten.var.correction, input, dim, unbiased, keepdim, correction, out, aliases)


def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
    **aliases: Any,
) -> Tensor:
    """The root of the unrounded variance, rounded once. The arguments are those of `var`."""
    return _spread(aten.std.correction, input, dim, unbiased, keepdim, correction, out, aliases)


def _needed(dim: int | None, axis: int | None) -> int:
    if (chosen := axis if dim is None else dim) is None:
        raise TypeError(named("dim is needed"))
    return chosen


def cumsum(
    input: Tensor,
    dim: int | None = None,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """The running sums along `dim`. Each is the true sum, rounded once."""
    return call(aten.cumsum.default, out, input, _needed(dim, axis), dtype=_result_type(dtype, out))


def softmax(
    input: Tensor,
    dim: int | None = None,
    dtype: torch.dtype | None = None,
    *,
    out: Tensor | None = None,
    axis: int | None = None,
) -> Tensor:
    """`exp(x) / sum(exp(x))` along `dim`, with no overflow."""
    return call(aten._softmax.default, out, _cast(input, dtype) if dtype else _floats(input), _needed(dim, axis), False)


def logsumexp(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, out: Tensor | None = None, **aliases: Any
) -> Tensor:
    """`log(sum(exp(x)))`, with no overflow."""
    dim, keepdim = _reduced(dim, keepdim, aliases)
    return call(aten.logsumexp.default, out, input, dim or tuple(range(input.ndim)), keepdim)


def _from_start(index: Tensor, size: int) -> Tensor:
    """On CUDA, PyTorch's own check would end the process."""
    if index.is_floating_point() or index.dtype is torch.bool:
        raise ValueError(f"indices must be integers, but are {index.dtype}")
    flat = index.reshape(-1).long()
    for position in ((flat < -size) | (flat >= size)).nonzero()[:1, 0].tolist():
        raise IndexError(f"index {flat[position]} at position {position} is out of range for size {size}")
    return torch.where(flat < 0, flat + size, flat)


def scatter_add(values: Tensor, index: Tensor, size: int) -> Tensor:
    """`size` bins, of which bin `index[i]` takes `values[i]`. Each is the true sum, rounded once.

    It replaces `zeros(size, ...).index_add(0, index, values)`, and waits for the device to check the indices.
    """
    if _core.are_plain_tensors(values, index):
        return apply(lambda x, at: _core.scatter_add(x, at, size).astype(x.dtype), values, index)
    places = _from_start(index, size)
    return routed(
        lambda x: x.new_zeros(size, *x.shape[1:]).index_add_(0, places, x if x.ndim else x.expand(index.shape)), values
    )


def take(input: Tensor, index: Tensor, dim: int | None = None, *, out: Tensor | None = None) -> Tensor:
    """The elements at `index` of the flattened tensor, or along `dim`: `take(table, tokens, 0)` is an embedding.

    It waits for the device to check the indices.
    """

    def taken(x: Tensor) -> Tensor:
        x, axis = (x.reshape(-1), 0) if dim is None else (x, range(x.ndim)[dim])
        shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :])
        return x.index_select(axis, _from_start(index, x.shape[axis])).view(shape)

    is_plain = _core.are_plain_tensors(input, index)
    return written(apply(_core.take, input, index, dim) if is_plain else routed(taken, input), out)


_product = row_function("broadcast_product")


def _alike(input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    dtype = input.dtype if input.dtype is other.dtype else torch.promote_types(input.dtype, other.dtype)
    return _cast(input, dtype), _cast(other, dtype)


def matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input @ other`, in the order of `isobit.matmul`."""
    if _core.are_plain_tensors(input, other):
        return written(_product(*_alike(input, other)), out)
    return written(
        routed(lambda a, b: (a[None] @ b)[0] if a.ndim == b.ndim == 1 else a @ b, *_alike(input, other)), out
    )


def dot(input: Tensor, tensor: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The true sum of the unrounded products of two vectors, rounded once."""
    return call(aten.dot.default, out, *_alike(input, tensor))


def _plain(operand: Any) -> Any:
    """NumPy's scalars are plain numbers to PyTorch."""
    return operand if isinstance(operand, Tensor | int | float) else operand.item()


def _binary(op: Operator, input: Operand, other: Operand, out: Tensor | None, **keywords: Any) -> Tensor:
    input, other = _plain(input), _plain(other)
    if (isinstance(input, Tensor) and isinstance(other, Tensor)) or _core.are_plain_tensors(input, other):
        return call(op, out, input, other, **keywords)
    # Most operators take only tensors. A half type that meets a number computes in float32.
    wide = torch.promote_types(torch.result_type(input, other), torch.float32)
    operands = [x if isinstance(x, Tensor) else torch.tensor(x, dtype=wide, device="cpu") for x in (input, other)]
    return written(_cast(call(op, None, *operands, **keywords), torch.result_type(input, other)), out)


def add(input: Operand, other: Operand, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    """`input + alpha * other`, rounded once. Its gradients are summed exactly over broadcast axes."""
    return _binary(aten.add.Tensor, input, other, out, alpha=_plain(alpha))


def subtract(input: Operand, other: Operand, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    """`input - alpha * other`, rounded once. Its gradients are summed exactly over broadcast axes."""
    return _binary(aten.sub.Tensor, input, other, out, alpha=_plain(alpha))


def multiply(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * other`, whose gradients are summed exactly over broadcast axes."""
    return _binary(aten.mul.Tensor, input, other, out)


def divide(input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None) -> Tensor:
    """`input / other`: a true division on every device, even by a plain number. Rounding is "floor" or "trunc"."""
    if rounding_mode is None:
        return _binary(aten.div.Tensor, input, other, out)
    return _binary(aten.div.Tensor_mode, input, other, out, rounding_mode=rounding_mode)


def minimum(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The lesser of each pair. NaN if either is NaN; -0 is below +0."""
    return _binary(aten.minimum.default, input, other, out)


def maximum(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The greater of each pair. NaN if either is NaN; -0 is below +0."""
    return _binary(aten.maximum.default, input, other, out)


def pow(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input` to the power `exponent`, within 1 ULP. Integers stay integers, and wrap."""
    if isinstance(input, Tensor) and not isinstance(exponent, Tensor):
        return call(aten.pow.Tensor_Scalar, out, input, _plain(exponent))
    return _binary(aten.pow.Tensor_Tensor, input, exponent, out)


def atan2(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The angle of the point with ordinate `input` and abscissa `other`, in [-pi, pi], within 1 ULP."""
    return _binary(aten.atan2.default, input, other, out)


def hypot(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`sqrt(input * input + other * other)` within 1 ULP, with no overflow or underflow on the way."""
    if isinstance(input, Tensor) and not torch.result_type(input, _plain(other)).is_floating_point:
        input = _cast(input, torch.get_default_dtype())
    return _binary(aten.hypot.default, input, other, out)


class _CubeRoot(torch.autograd.Function):  # type: ignore[misc]
    """PyTorch has no such operator."""

    kernel = row_function("cbrt")

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        root = _CubeRoot.kernel(x.resolve_neg())
        context.save_for_backward(root)
        return root

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        [root] = context.saved_tensors
        return divide(gradient, multiply(multiply(root, 3), root))


def cbrt(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The cube root, within 1 ULP."""
    _core.are_plain_tensors(input)
    return written(_CubeRoot.apply(input), out)


class _Unary(Protocol):
    def __call__(self, input: Tensor, *, out: Tensor | None = None) -> Tensor: ...


def _unary(name: str, documentation: str) -> _Unary:
    op = getattr(aten, name).default

    def function(input: Tensor, *, out: Tensor | None = None) -> Tensor:
        return call(op, out, input)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = documentation
    return function


abs = _unary("abs", "The magnitude.")
sqrt = _unary("sqrt", "The square root, correctly rounded.")
exp = _unary("exp", "e to the power `input`, within 1 ULP.")
exp2 = _unary("exp2", "2 to the power `input`, within 1 ULP.")
expm1 = _unary("expm1", "`exp(input) - 1`, within 1 ULP even near 0.")
log = _unary("log", "The natural logarithm, within 1 ULP.")
log2 = _unary("log2", "The logarithm to base 2, within 1 ULP.")
log10 = _unary("log10", "The logarithm to base 10, within 1 ULP.")
log1p = _unary("log1p", "`log(1 + input)`, within 1 ULP even near 0.")
sin = _unary("sin", "The sine of an angle in radians, of any size, within 1 ULP.")
cos = _unary("cos", "The cosine of an angle in radians, of any size, within 1 ULP.")
tan = _unary("tan", "The tangent of an angle in radians, of any size, within 1 ULP.")
asin = _unary("asin", "The inverse sine in radians, within 1 ULP.")
acos = _unary("acos", "The inverse cosine in radians, within 1 ULP.")
atan = _unary("atan", "The inverse tangent in radians, within 1 ULP.")
sinh = _unary("sinh", "The hyperbolic sine, within 1 ULP.")
cosh = _unary("cosh", "The hyperbolic cosine, within 1 ULP.")
tanh = _unary("tanh", "The hyperbolic tangent, within 1 ULP.")
erf = _unary("erf", "The error function, within 1 ULP.")
