"""What optimisers need of sparse gradients, which are in coordinate form."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._originals import Kernel, Operator, aten, refuse
from ._scatter import sum_at


def _like(self: Tensor, indices: Tensor, values: Tensor, is_coalesced: bool = False) -> Tensor:
    return torch.sparse_coo_tensor(indices, values, self.shape, check_invariants=False, is_coalesced=is_coalesced)


def _coalesce(self: Tensor) -> Tensor:
    distinct, places = self._indices().unique(return_inverse=True, dim=1)
    return _like(self, distinct, sum_at(self._values(), places, distinct.shape[1]), True)


def _add_(self: Tensor, other: Tensor, alpha: Any = 1) -> Tensor:
    if not getattr(other, "is_sparse", False) or other.shape != self.shape:
        raise RuntimeError("only a sparse tensor of the same shape can be added to or from a sparse tensor")
    values = (other._values() * alpha).to(self.dtype)
    if not self.is_sparse:
        return self.index_put_(tuple(other._indices()), values, accumulate=True)
    # Without this, a momentum would grow by each step's entries.
    both = _like(self, torch.cat([self._indices(), other._indices()], 1), torch.cat([self._values(), values]))
    return self.copy_(_coalesce(both))


def _masked(self: Tensor, mask: Tensor) -> Tensor:
    return _like(mask, mask._indices().clone(), self.to_dense()[tuple(mask._indices())], mask.is_coalesced())


def _scaling(op: Operator) -> Kernel:
    def kernel(self: Tensor, *numbers: Any) -> Tensor:
        if op is aten.mul.Tensor and not getattr(self, "is_sparse", False):
            self, numbers = numbers[0], (self,)
        if not self.is_sparse or any(getattr(number, "ndim", 0) for number in numbers):
            refuse(op.name(), "its tensors are not dense")
        values = op(self._values(), *numbers)
        return self if op._schema.is_mutable else _like(self, self._indices().clone(), values, self.is_coalesced())

    return kernel


SPARSE_KERNELS: dict[Operator, Kernel] = {
    aten._coalesce.default: _coalesce,
    aten._to_dense.default: lambda self, *_: _add_(torch.zeros(self.shape, dtype=self.dtype, device=self.device), self),
    aten.sparse_mask.default: _masked,
    aten.add_.Tensor: _add_,
    aten.add.Tensor: lambda self, other, alpha=1: _add_(self.clone(), other, alpha),
    **{
        op: _scaling(op)
        for op in (aten.neg.default, aten.mul.Tensor, aten.mul_.Tensor, aten.div.Tensor, aten.div_.Tensor)
    },
}
