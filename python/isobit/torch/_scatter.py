"""Writing and adding at indices. Of equal indices the last wins, and what is added at one place is summed exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._kernels import require, row_function
from ._originals import aten, native
from ._recipes import recipe

#: (values, indices, count) -> the sums of the values at each of `count` indices.
sum_at = row_function("embedding_gradient")
_scatter, _scatter_reduce = native(aten.scatter_.src), native(aten.scatter_reduce_.two)
_scatter_number = native(aten.scatter_.value)
_index_put = native(aten._index_put_impl_.default)
_index_copy = native(aten.index_copy_.default)
_put = native(aten.put_.default)


def positions(shape: Sequence[int], like: Tensor) -> Tensor:
    return torch.arange(math.prod(shape), device=like.device).view(tuple(shape))


def _last_at(places: Tensor, count: int) -> Tensor:
    """For each item of a vector of places, the position of the last one that equals it."""
    # PyTorch reports a bad index afterwards. The maximum of integers is the same in any order.
    places = places.clamp(0, max(count - 1, 0))
    last = places.new_empty(max(count, 1))
    _scatter_reduce(places.is_cuda, last, 0, places, positions(places.shape, places), "amax", include_self=False)
    return last.index_select(0, places)


def _add_at(target: Tensor, axes: int, places: Tensor, values: Tensor, alpha: Any = 1) -> None:
    """Adds each of `values` to the row of `target` at its place, which is row-major over the first `axes`."""
    count = math.prod(target.shape[:axes])
    if count <= 4 * len(places) or not (axes == 1 or target.is_contiguous()):
        target.add_(sum_at(values, places, count).view(target.shape), alpha=alpha)
        return
    # An exact sum costs much for each row that could take one, so few places get sums of their own.
    rows = target.view(count, *target.shape[axes:])
    groups = torch.searchsorted(places.sort()[0], places)
    totals = sum_at(values, groups, len(places)).index_select(0, groups)
    _index_copy(rows.is_cuda, rows, 0, places, rows.index_select(0, places).add_(totals, alpha=alpha))


def _check_range(index: Tensor, length: int, wraps: bool = False, error: type[Exception] = IndexError) -> None:
    require((index >= -length * wraps) & (index < length), f"an index is out of bounds for size {length}", error)


def _from_start(index: Tensor, length: int) -> Tensor:
    return torch.where(index < 0, index + length, index).long()


def _scattered(self: Tensor, dim: int, index: Tensor, src: Tensor) -> tuple[Tensor, Tensor]:
    """The row-major places in `self` that `scatter` writes to, and their values."""
    self, index, src = torch.atleast_1d(self, index, src)
    dim = torch._prims_common.canonicalize_dim(self.ndim, dim)
    if index.dtype not in (torch.int64, torch.int32) or src.dtype != self.dtype:
        raise RuntimeError("scatter(): Expected dtype int32/int64 for index, and self.dtype to be equal to src.dtype")
    if index.ndim != self.ndim or index.ndim != src.ndim:
        raise RuntimeError("Index tensor must have the same number of dimensions as self and src")
    places = index.long() * math.prod(self.shape[dim + 1 :])
    for axis, length in enumerate(index.shape):
        if length > src.shape[axis] or (axis != dim and length > self.shape[axis]):
            raise RuntimeError(
                f"Expected index {index.shape} to be no larger than self {self.shape} and src {src.shape}"
            )
        if axis != dim and length > 1:
            step = math.prod(self.shape[axis + 1 :])
            places += torch.arange(0, length * step, step, device=self.device).view(-1, *[1] * (self.ndim - axis - 1))
    return places.reshape(-1), src[tuple(map(slice, index.shape))].reshape(-1)


def _reduce_at(rows: Tensor, places: Tensor, values: Tensor, reduce: str, include_self: bool) -> Tensor:
    """Row `places[i]` takes `values[i]`. A row that takes nothing stays."""
    count = rows.shape[0]
    column = (-1, *[1] * (rows.ndim - 1))
    taken = sum_at(places.new_ones(()).expand(places.shape), places, count).view(column)
    if reduce in ("amax", "amin"):
        spread = places.view(column).expand(values.shape)
        found = _scatter_reduce(rows.is_cuda, rows.clone(), 0, spread, values, reduce, include_self=include_self)
        # Which zero and which NaN wins depends on the order.
        found = found + 0 if found.is_floating_point() else found
    elif reduce in ("prod", "multiply"):
        found = _products_at(rows, places, values) * (rows if include_self else rows.new_ones(()))
    elif reduce in ("sum", "mean"):
        found = sum_at(values, places, count) + (rows if include_self else rows.new_zeros(()))
        if reduce == "mean":
            mode = None if rows.is_floating_point() else "floor"
            found = found.div((taken + include_self).clamp(min=1), rounding_mode=mode).to(rows.dtype)
    else:
        raise RuntimeError(f"reduce argument must be either sum, prod, mean, amax or amin, got {reduce}")
    return torch.where(taken > 0, found, rows)


def _products_at(rows: Tensor, places: Tensor, values: Tensor) -> Tensor:
    """Each step doubles the run of equal places that a product covers."""
    places, order = places.sort()
    values, run = values.index_select(0, order), 1
    while run < len(places):
        is_same = (places[run:] == places[:-run]).view(-1, *[1] * (rows.ndim - 1))
        values, run = (
            torch.cat([values[:run], torch.where(is_same, values[:-run] * values[run:], values[run:])]),
            2 * run,
        )
    return torch.ones_like(rows).index_copy_(0, places, values)


@recipe("scatter_ scatter_reduce_")
def scatter_(
    self: Tensor,
    dim: int,
    index: Tensor,
    src: Any = None,
    value: Any = None,
    reduce: str | None = None,
    include_self: bool = True,
) -> Tensor:
    if src is None and reduce is None:
        return _scatter_number(self.is_cuda, self, dim, index, value)
    if index.numel() == 0:
        return self
    if reduce is None and index.ndim > 0 and index.size(dim) == 1:
        return _scatter(self.is_cuda, self, dim, index, src)
    src = self.new_full((), value).expand(index.shape) if src is None else src
    places, values = _scattered(self, dim, index, src)
    if reduce is None:
        return _scatter(self.is_cuda, self, dim, index, values[_last_at(places, self.numel())].view(index.shape))
    _check_range(index, self.size(dim) if self.ndim else 1, error=RuntimeError)
    if reduce in ("sum", "add") and include_self:
        _add_at(self, self.ndim, places, values)
        return self
    return self.copy_(_reduce_at(self.reshape(-1), places, values, reduce, include_self).view(self.shape))


@recipe("scatter_add_")
def scatter_add_(self: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_(self, dim, index, src, reduce="sum")


@recipe("index_add_ index_reduce_")
def index_add_(
    self: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    alpha: Any = 1,
    reduce: str = "sum",
    include_self: bool = True,
) -> Tensor:
    rows, values = (torch.atleast_1d(tensor).movedim(dim, 0) for tensor in (self, source))
    if index.ndim > 1 or index.dtype not in (torch.int64, torch.int32) or source.dtype != self.dtype:
        raise RuntimeError("Index is supposed to be a vector of int32/int64, and self and source to have one dtype")
    if values.shape != (index.numel(), *rows.shape[1:]):
        raise RuntimeError(f"source of shape {source.shape} does not fit self {self.shape} and {index.numel()} indices")
    _check_range(index, len(rows))
    if reduce == "sum":
        _add_at(rows, 1, index.reshape(-1).long(), values, alpha)
    else:
        rows.copy_(_reduce_at(rows, index.reshape(-1).long(), values, reduce, include_self))
    return self


@recipe("index_copy_")
def index_copy_(self: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    if index.ndim == 1 and len(index) > 1 and self.ndim == source.ndim > 0 and source.size(dim) == len(index):
        source = source.index_select(dim, _last_at(index.long(), self.size(dim)))
    return _index_copy(self.is_cuda, self, dim, index, source)


@recipe("put_")
def put_(self: Tensor, index: Tensor, source: Tensor, accumulate: bool) -> Tensor:
    if index.numel() != source.numel() or index.dtype != torch.int64 or source.dtype != self.dtype or not index.numel():
        return _put(self.is_cuda, self, index, source, False)
    places, values = _from_start(index.reshape(-1), self.numel()), source.reshape(-1)
    if not accumulate:
        return _put(self.is_cuda, self, index, values[_last_at(places, self.numel())], False)
    _check_range(index, self.numel(), wraps=True)
    _add_at(self, self.ndim, places, values)
    return self


def _index_arrays(self: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """By axis. A mask gives one for each of its own."""
    arrays, axis = {}, 0
    for index in indices:
        if index is None:
            axis += 1
            continue
        is_mask = index.dtype in (torch.bool, torch.uint8)
        if is_mask and index.shape != self.shape[axis : axis + index.ndim]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the indexed tensor {list(self.shape)}"
            )
        if index.is_floating_point() or axis >= self.ndim:
            raise IndexError("too many indices, or tensors used as indices are not long, int, byte or bool tensors")
        for array in index.nonzero(as_tuple=True) if is_mask else [index]:
            arrays[axis], axis = array.to(self.device), axis + 1
    return arrays


@recipe("_index_put_impl_")
def _index_put_impl_(
    self: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool, unsafe: bool
) -> Tensor:
    given = [index for index in indices if index is not None]
    is_one_mask = len(given) == 1 and given[0].dtype == torch.bool
    cannot_clash = is_one_mask or values.numel() == 1 or all(index.numel() == 1 for index in given)
    # PyTorch words the errors.
    if self.numel() == 0 or values.dtype != self.dtype or not given or (cannot_clash and not accumulate):
        return _index_put(self.is_cuda, self, indices, values, False, unsafe)
    arrays = _index_arrays(self, indices)
    axes = list(arrays)
    places = self.new_zeros((), dtype=torch.int64)
    for axis, array in arrays.items():
        if accumulate and not unsafe:
            _check_range(array, self.shape[axis], wraps=True)
        places = places * self.shape[axis] + _from_start(array, self.shape[axis])
    target = self.movedim(axes, list(range(len(axes))))
    count, row = math.prod(target.shape[: len(axes)]), target.shape[len(axes) :]
    # The axes of the indices stand where the first one does, unless other axes come between them.
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    shape = (*row[:first], *places.shape, *row[first:])
    values = values.to(self.device).expand(shape).reshape(*row[:first], places.numel(), *row[first:])
    if accumulate:
        _add_at(target, len(axes), places.reshape(-1), values.movedim(first, 0))
        return self
    values = values.index_select(first, _last_at(places.reshape(-1), count)).view(shape)
    return _index_put(self.is_cuda, self, [arrays.get(axis) for axis in range(axes[-1] + 1)], values, False, unsafe)


@recipe("embedding_dense_backward")
def embedding_dense_backward(
    grad_output: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    sums = sum_at(grad_output, indices, num_weights)
    if scale_grad_by_freq:
        sums /= sum_at(torch.ones_like(indices), indices, num_weights).clamp(min=1).unsqueeze(1)
    if padding_idx >= 0:
        sums[padding_idx].zero_()
    return sums


@recipe("embedding_renorm_")
def embedding_renorm_(self: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    places = _from_start(indices.reshape(-1), len(self))
    rows = self.index_select(0, places)
    norms = torch.linalg.vector_norm(rows, norm_type, 1, keepdim=True)
    return _index_copy(
        self.is_cuda, self, 0, places, torch.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    )


@recipe("bincount")
def bincount(self: Tensor, weights: Tensor | None, minlength: int) -> Tensor:
    if self.ndim != 1 or self.is_floating_point() or minlength < 0 or (len(self) and self.min() < 0):
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs, and a minlength of 0 or more")
    count = max(int(self.max()) + 1 if len(self) else 0, minlength)
    if weights is None or not len(self):
        return sum_at(self.new_ones((), dtype=torch.int64).expand(self.shape), self, count)
    return sum_at(weights if weights.dtype == torch.float32 else weights.double(), self, count)


@recipe("histc")
def histc(self: Tensor, bins: int, min: float, max: float) -> Tensor:
    low, high = (self.min().item(), self.max().item()) if min == max and self.numel() else (min, max)
    low, high = (low - 1, high + 1) if low == high else (low, high)
    if bins < 1 or not math.isfinite(high - low) or low > high:
        raise RuntimeError(
            f"torch.histc: needs 1 bin or more, and a finite rising range, not {bins} and [{low}, {high}]"
        )
    places = ((self - low) * bins / (high - low)).long().clamp(0, bins - 1)
    return sum_at(((self >= low) & (self <= high)).long(), places, bins).to(self.dtype)


def _sum_in_planes(gradient: Tensor, places: Tensor, self: Tensor, axes: int) -> Tensor:
    """The gradient of a selection from each plane, whose `places` are row-major within the plane."""
    planes = positions((*self.shape[:-axes], *[1] * axes), self) * math.prod(self.shape[-axes:])
    return sum_at(gradient, planes + places, self.numel()).view(self.shape)


def _add_gradients(axes: int) -> None:
    @recipe(f"adaptive_max_pool{axes}d_backward")
    def of_maxima(grad_output: Tensor, self: Tensor, indices: Tensor) -> Tensor:
        return _sum_in_planes(grad_output, indices, self, axes)

    for kind in ("reflection", "replication"):
        pad = getattr(aten, f"{kind}_pad{axes}d")

        @recipe(f"{kind}_pad{axes}d_backward")
        def of_padding(grad_output: Tensor, self: Tensor, padding: list[int], pad: Any = pad) -> Tensor:
            return _sum_in_planes(grad_output, pad(positions((1, *self.shape[-axes:]), self), padding)[0], self, axes)


for _axes in (1, 2, 3):
    _add_gradients(_axes)
