"""Casts, loss scaling, and other operators that are a few lines of those with rows."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from .. import _core
from ._kernels import DTYPES, row_function
from ._originals import aten, native
from ._recipes import recipe

MOST_AXES = 8
_cast = row_function("cast", in_place=True, errors_of=aten.copy_.default)
_copy = native(aten.copy_.default)


def _copy_any(self: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    """Devices differ in how they cast NaN, and floats beyond an integer type."""
    if not isinstance(src, Tensor):
        return self.fill_(src)
    is_cast = src.dtype is not self.dtype and {src.dtype, self.dtype} <= DTYPES
    if is_cast and not (self._is_zerotensor() or src._is_zerotensor() or self.is_neg()):
        src = src.resolve_neg().to(self.device, non_blocking=non_blocking) if self.is_cuda else src.resolve_neg()
        if src.device == self.device and src.ndim <= self.ndim <= MOST_AXES:
            return _cast(self, src)
        src = _cast(src.new_empty(src.numel(), dtype=self.dtype), src.reshape(-1)).view(src.shape)
    return _copy(self.is_cuda or src.is_cuda, self, src, non_blocking)


copy_ = _core.torch_copy(_cast, _copy_any)


@recipe("_amp_foreach_non_finite_check_and_unscale_")
def unscale_(self: list[Tensor], found_inf: Tensor, inv_scale: Tensor) -> None:
    scale = inv_scale.reshape(())
    if self:
        peaks = [torch.linalg.vector_norm(gradient, math.inf) for gradient in self if gradient.numel()]
        found_inf.masked_fill_(~torch.stack([scale * 0, *peaks]).isfinite().all(), 1)
    for gradient in self:
        gradient.mul_(scale)


@recipe("_amp_update_scale_")
def update_scale_(
    self: Tensor,
    growth_tracker: Tensor,
    found_inf: Tensor,
    scale_growth_factor: float,
    scale_backoff_factor: float,
    growth_interval: int,
) -> Tensor:
    has_failed, is_due = found_inf.reshape(()) != 0, growth_tracker + 1 == growth_interval
    grown = self * scale_growth_factor
    growth_tracker.add_(1).masked_fill_(has_failed | is_due, 0)
    return self.copy_(
        torch.where(has_failed, self * scale_backoff_factor, torch.where(is_due & grown.isfinite(), grown, self))
    )


@recipe("addbmm")
def addbmm(self: Tensor, batch1: Tensor, batch2: Tensor, beta: Any, alpha: Any) -> Tensor:
    if batch1.ndim != 3 or batch2.ndim != 3 or len(batch1) != len(batch2):
        raise RuntimeError("batch1 and batch2 must be 3D tensors with the same number of matrices")
    return torch.addmm(self, batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1), beta=beta, alpha=alpha)


@recipe("_safe_softmax")
def safe_softmax(self: Tensor, dim: int, dtype: Any) -> Tensor:
    return self.softmax(dim, dtype).masked_fill_(self.isneginf().all(dim, keepdim=True), 0)
