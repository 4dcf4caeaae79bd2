"""Sorting and what follows from it. Of equal elements, the first comes first."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._kernels import row_function
from ._originals import Kernel, Operator, native
from ._recipes import composite, recipe
from ._scatter import positions

_stable_order = row_function("stable_order")
_top_positions = row_function("top_positions")


def _length(self: Tensor, dim: int) -> int:
    return torch.atleast_1d(self).size(dim)


def _at_ranks(self: Tensor, dim: int, ranks: Tensor, keepdim: bool) -> tuple[Tensor, Tensor]:
    """`ranks` has a length of 1 along `dim`."""
    if _length(self, dim) == 0:
        raise IndexError(f"Expected reduction dim {dim} to have non-zero size.")
    indices = _stable_order(self, dim, False).gather(dim, ranks)
    values = self.gather(dim, indices)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))


@recipe("sort")
def sort(self: Tensor, dim: int, descending: bool, stable: bool | None = None) -> tuple[Tensor, Tensor]:
    _length(self, dim)
    indices = _stable_order(self, dim, descending)
    return self.gather(dim, indices), indices


@recipe("topk")
def topk(self: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> tuple[Tensor, Tensor]:
    if not 0 <= k <= _length(self, dim):
        raise RuntimeError("selected index k out of range")
    if k == 1 and largest:
        return tuple(self.max(dim, keepdim=True))
    indices = _top_positions(self, k, dim, largest).contiguous() if self.ndim else _stable_order(self, dim, largest)
    return self.gather(dim, indices), indices


@recipe("kthvalue")
def kthvalue(self: Tensor, k: int, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    if not 1 <= k <= _length(self, dim):
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    shape = [1 if axis == dim % self.ndim else length for axis, length in enumerate(self.shape)]
    return _at_ranks(self, dim, self.new_full(shape, k - 1, dtype=torch.int64), keepdim)


def refusing_overlap(op: Operator, kernel: Kernel) -> Kernel:
    """For `kthvalue` with `out`. Only PyTorch's kernel knows which overlaps it refuses, and it only selects."""
    select = native(op)

    def checked(self: Tensor, *settings: Any, **outs: Tensor) -> Any:
        if not torch._C._overlaps(self, outs["values"]):
            return kernel(self, *settings, **outs)
        before = self.clone()
        select(self.is_cuda, self, *settings, **outs)
        return kernel(before, *settings, **outs)

    return checked


# PyTorch's gradients of these choose by device, and that of `amax` does not.
composite("max")(lambda self: self.amax())
composite("min")(lambda self: self.amin())


def _add_median(name: str) -> None:
    @composite(name)
    def of_all(self: Tensor) -> Tensor:
        value = median(self.detach().reshape(-1), 0, False)[0] if self.numel() else self.new_full((), torch.nan)
        if not self.requires_grad or not self.numel():
            return value
        return torch.where((self == value) | (self.isnan() & value.isnan()), self, -torch.inf).amax()

    @recipe(name)
    def median(self: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
        numbers = self.isnan().logical_not().sum(dim, keepdim=True)
        middle = (numbers - 1).clamp(min=0) // 2
        # NaNs come after the numbers.
        ranks = middle if name == "nanmedian" else torch.where(numbers < _length(self, dim), numbers, middle)
        return _at_ranks(self, dim, ranks, keepdim)


_add_median("median")
_add_median("nanmedian")


@recipe("mode")
def mode(self: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """The least of the commonest values, and its last place."""
    if self.ndim == 0 or _length(self, dim) == 0:
        return _at_ranks(self, dim, self.new_zeros((), dtype=torch.int64), keepdim)
    values = self.sort(dim)[0].movedim(dim, -1)
    ranks = positions(values.shape[-1:], self)
    starts = torch.where(values != values.roll(1, -1), ranks, 0).cummax(-1)[0]
    return _at_ranks(self, dim, (ranks - starts).argmax(-1, keepdim=True).movedim(-1, dim), keepdim)


def search_for_number(function: Kernel, first: Any, second: Any, **settings: Any) -> Tensor:
    """On CUDA, PyTorch's kernels turn the number into a kind of tensor that cannot be passed to Python."""
    device, dtype = (first if isinstance(first, Tensor) else second).device, torch.result_type(first, second)
    return function(*(torch.as_tensor(value, dtype=dtype, device=device) for value in (first, second)), **settings)
