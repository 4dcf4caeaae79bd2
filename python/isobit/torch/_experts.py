"""The products of a mixture of experts.

The host must not wait for a GPU to tell where the groups end. So there the work is cut into tiles of one size, of which
up to half are spare. The CPU reads the ends, and gets the same bits.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ._recipes import recipe
from ._scatter import positions, sum_at


def _tile_size(ends: Tensor, length: int) -> int:
    return max(-(-length // len(ends)), 1)


def _parts(ends: Tensor) -> list[slice]:
    stops = ends.tolist()
    return list(map(slice, [0, *stops], stops))


def _tiles(ends: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """The group of each tile, and its places, in which `length` stands for none. Each group starts a new tile."""
    size, ends = _tile_size(ends, length), ends.long().clamp(0, length)
    starts = functional.pad(ends[:-1], (1, 0))
    counts = (ends - starts + size - 1) // size
    numbers, tile_ends = positions([min(length, 2 * len(ends) - 1)], ends), counts.cumsum(0)
    groups = torch.searchsorted(tile_ends, numbers, right=True).clamp(max=len(ends) - 1)
    places = ((numbers - (tile_ends - counts)[groups]) * size + starts[groups])[:, None] + positions([size], ends)
    return groups, torch.where(places < ends[groups, None], places, length)


def _rows_at(matrix: Tensor, places: Tensor) -> Tensor:
    return functional.pad(matrix, (0, 0, 0, 1))[places]


def _rows_in_tiles(rows: Tensor, matrices: Tensor, ends: Tensor) -> Tensor:
    groups, places = _tiles(ends, len(rows))
    products = _rows_at(rows, places) @ matrices[groups]
    return rows.new_zeros(len(rows) + 1, matrices.shape[2]).index_put_((places,), products)[:-1]


def _terms_in_tiles(a: Tensor, b: Tensor, ends: Tensor, wide: Any) -> Tensor:
    groups, places = _tiles(ends, len(b))
    return sum_at(torch.bmm(_rows_at(a.T, places).mT, _rows_at(b, places), wide), groups, len(ends))


def _grouped_rows(rows: Tensor, matrices: Tensor, ends: Tensor) -> Tensor:
    """Each group of rows times its own matrix."""
    if rows.is_cuda:
        return _rows_in_tiles(rows, matrices, ends)
    result = rows.new_zeros(len(rows), matrices.shape[2])
    for part, matrix in zip(_parts(ends), matrices, strict=True):
        result[part] = rows[part] @ matrix
    return result


def _grouped_terms(a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    """A product for each group of terms: the true sum of its tiles' products."""
    size, wide = _tile_size(ends, len(b)), torch.promote_types(a.dtype, torch.float32)
    if a.is_cuda:
        totals = _terms_in_tiles(a, b, ends, wide)
    else:
        tiles = (zip(a[:, part].split(size, 1), b[part].split(size), strict=True) for part in _parts(ends))
        totals = torch.stack([torch.stack([torch.mm(*tile, wide) for tile in own]).sum(0) for own in tiles])
    # A spare tile turns -0 into +0.
    return (totals + 0).to(a.dtype)


@recipe("_grouped_mm")
def grouped_mm(self: Tensor, mat2: Tensor, offs: Tensor | None, bias: Tensor | None, out_dtype: Any) -> Tensor:
    if bias is not None or out_dtype not in (None, self.dtype) or (offs is None) != (self.ndim == mat2.ndim == 3):
        raise RuntimeError("it takes no bias or other type, and offsets just where an operand is a matrix")
    if offs is None:
        return self @ mat2
    counts = {len(offs), *(len(operand) for operand in (self, mat2) if operand.ndim == 3)}
    if self.shape[-1] != mat2.shape[-2] or len(counts) > 1 or 0 in counts:
        raise RuntimeError("the operands and the offsets do not fit")
    if self.ndim == mat2.ndim:
        return _grouped_terms(self, mat2, offs)
    return _grouped_rows(self, mat2, offs) if self.ndim == 2 else _grouped_rows(mat2.T, self.mT, offs).T.contiguous()
