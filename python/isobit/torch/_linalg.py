"""Factorisations with LAPACK's results, a column at a time. All take batches."""

from __future__ import annotations

import torch
from torch import Tensor

from ._kernels import row_function
from ._originals import aten
from ._recipes import recipe
from ._scatter import positions

_lower_factor = row_function("lower_factor")


def _check(name: str, a: Tensor, is_square: bool = True) -> None:
    if a.ndim < 2 or a.dtype not in (torch.float32, torch.float64) or (is_square and a.shape[-1] != a.shape[-2]):
        kind = "batches of square matrices" if is_square else "at least 2 dimensions"
        raise RuntimeError(f"linalg.{name}: needs {kind} of float32 or float64, not {list(a.shape)} of {a.dtype}")


def _by_columns(a: Tensor) -> Tensor:
    """A copy that lies as LAPACK's results do."""
    return a.mT.clone(memory_format=torch.contiguous_format).mT


def _identity(size: int, like: Tensor, columns: int | None = None) -> Tensor:
    columns = size if columns is None else columns
    return torch.eye(size, columns, dtype=like.dtype, device=like.device).expand(*like.shape[:-2], size, columns)


def _first(marks: Tensor) -> Tensor:
    """LAPACK's `info`: the first true place, counted from 1, or 0."""
    return torch.nn.functional.pad(marks, (1, 0)).to(torch.uint8).argmax(-1).int()


def _substitute(a: Tensor, b: Tensor, upper: bool, is_unit: bool) -> None:
    """Overwrites `b`: one half, then the other less what the first gives it."""
    if (size := a.shape[-1]) <= 1:
        if not is_unit and size:
            b /= a
        return
    first, second = (slice(size // 2, None), slice(size // 2))[:: 1 if upper else -1]
    _substitute(a[..., first, first], b[..., first, :], upper, is_unit)
    b[..., second, :].sub_(a[..., second, first] @ b[..., first, :])
    _substitute(a[..., second, second], b[..., second, :], upper, is_unit)


@recipe("linalg_solve_triangular")
def solve_triangular(self: Tensor, B: Tensor, upper: bool, left: bool = True, unitriangular: bool = False) -> Tensor:
    _check("solve_triangular", self)
    if B.ndim < 2 or B.shape[-2 if left else -1] != self.shape[-1]:
        raise RuntimeError(f"linalg.solve_triangular: Incompatible shapes of A {self.shape} and B {B.shape}")
    x = _by_columns(B.to(self.dtype).expand(*torch.broadcast_shapes(self.shape[:-2], B.shape[:-2]), *B.shape[-2:]))
    self = self.resolve_neg()
    _substitute(*((self, x, upper) if left else (self.mT, x.mT, not upper)), unitriangular)
    return x


@recipe("triangular_solve")
def triangular_solve(
    self: Tensor, A: Tensor, upper: bool, transpose: bool, unitriangular: bool
) -> tuple[Tensor, Tensor]:
    x = solve_triangular(A.mT if transpose else A, self, upper != transpose, True, unitriangular)
    return x, _by_columns(A.expand(*x.shape[:-2], *A.shape[-2:]))


@recipe("linalg_cholesky_ex")
def cholesky_ex(self: Tensor, upper: bool, check_errors: bool) -> tuple[Tensor, Tensor]:
    _check("cholesky", self)
    a = self.mT if upper else self
    factor, info = _lower_factor(a)
    if check_errors:
        aten._linalg_check_errors(info, "torch.linalg.cholesky_ex", is_matrix=a.ndim == 2)
    return _by_columns(factor.mT if upper else factor), info


@recipe("cholesky")
def cholesky(self: Tensor, upper: bool) -> Tensor:
    return cholesky_ex(self, upper, True)[0]


@recipe("_cholesky_solve_helper")
def cholesky_solve(self: Tensor, A: Tensor, upper: bool) -> Tensor:
    lower = A.mT if upper else A
    return solve_triangular(lower.mT, solve_triangular(lower, self, False), True)


@recipe("cholesky_inverse")
def cholesky_inverse(self: Tensor, upper: bool) -> Tensor:
    return cholesky_solve(_identity(self.shape[-1], self), self, upper)


def _swap_rows(a: Tensor, row: int, others: Tensor) -> None:
    index = others[..., None, None].expand(*a.shape[:-2], 1, a.shape[-1])
    own, other = a[..., row : row + 1, :].clone(), a.gather(-2, index)
    # Each matrix has one index, so none can clash.
    a.copy_(torch.where(positions((a.shape[-2], 1), a) == index, own, a))
    a[..., row : row + 1, :] = other


@recipe("linalg_lu_factor_ex")
def lu_factor_ex(A: Tensor, pivot: bool = True, check_errors: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    _check("lu_factor", A, False)
    lu, steps = _by_columns(A), min(A.shape[-2:])
    pivots = positions((steps,), A).expand(*A.shape[:-2], steps).clone()
    for k in range(steps):
        if pivot:
            pivots[..., k] += lu[..., k:, k].abs().argmax(-1)
            _swap_rows(lu, k, pivots[..., k])
        head, below = lu[..., k : k + 1, k : k + 1], lu[..., k + 1 :, k : k + 1]
        below /= torch.where(head == 0, 1, head)
        lu[..., k + 1 :, k + 1 :].addcmul_(below, lu[..., k : k + 1, k + 1 :], value=-1)
    info = _first(lu.diagonal(0, -2, -1) == 0)
    if check_errors:
        aten._linalg_check_errors(info, "torch.linalg.lu_factor_ex", is_matrix=A.ndim == 2)
    return lu, (pivots + 1).int(), info


def _row_order(pivots: Tensor, size: int) -> Tensor:
    order = positions((size, 1), pivots).expand(*pivots.shape[:-1], size, 1).clone()
    for k in range(pivots.shape[-1]):
        _swap_rows(order, k, pivots[..., k].long() - 1)
    return order


@recipe("lu_unpack")
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool, unpack_pivots: bool) -> tuple[Tensor, ...]:
    _check("lu_unpack", LU_data, False)
    rows, steps = LU_data.shape[-2], min(LU_data.shape[-2:])
    p, lower, upper = (LU_data.new_empty(0) for _ in range(3))
    if unpack_pivots:
        p = (_row_order(LU_pivots, rows).mT == positions((rows, 1), LU_data)).to(LU_data.dtype)
    if unpack_data:
        lower, upper = LU_data[..., :steps].tril(-1) + _identity(rows, LU_data, steps), LU_data[..., :steps, :].triu()
    return p, lower, upper


@recipe("linalg_lu")
def lu(A: Tensor, pivot: bool) -> tuple[Tensor, ...]:
    return lu_unpack(*lu_factor_ex(A, pivot)[:2], True, pivot)


@recipe("linalg_lu_solve")
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, left: bool = True, adjoint: bool = False) -> Tensor:
    if not left:
        return _by_columns(lu_solve(LU, pivots, B.mT, True, not adjoint).mT)
    if B.shape[-2] != LU.shape[-1]:
        raise RuntimeError(f"linalg.solve: Incompatible shapes of A {LU.shape} and B {B.shape}")
    order, b = torch.broadcast_tensors(_row_order(pivots, LU.shape[-1]), B)
    if not adjoint:
        return solve_triangular(LU, solve_triangular(LU, b.gather(-2, order), False, True, True), True)
    x = solve_triangular(LU.mT, solve_triangular(LU.mT, b, False), True, True, True)
    return _by_columns(x.gather(-2, order.argsort(-2)))


@recipe("_linalg_solve_ex")
def solve_ex(A: Tensor, B: Tensor, left: bool, check_errors: bool) -> tuple[Tensor, ...]:
    _check("solve", A)
    factors, pivots, info = lu_factor_ex(A, True, check_errors)
    is_vector = B.ndim == 1 or B.shape == A.shape[:-1]
    x = lu_solve(factors, pivots, B.unsqueeze(-1) if is_vector else B, left)
    return x.squeeze(-1) if is_vector else x, factors, pivots, info


@recipe("linalg_inv_ex")
def inv_ex(A: Tensor, check_errors: bool) -> tuple[Tensor, Tensor]:
    _check("inv", A)
    factors, pivots, info = lu_factor_ex(A, True, check_errors)
    return lu_solve(factors, pivots, _identity(A.shape[-1], A)), info


def _signed_pivots(name: str, a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    _check(name, a)
    # PyTorch's gradient expects the factors of the transpose, which it gets without a copy.
    factors, pivots, _ = lu_factor_ex(a.mT if a.is_contiguous() else a)
    diagonal = factors.diagonal(0, -2, -1)
    return torch.where(pivots == positions(a.shape[-1:], a) + 1, diagonal, -diagonal), factors, pivots


@recipe("_linalg_det")
def det(A: Tensor) -> tuple[Tensor, ...]:
    diagonal, *rest = _signed_pivots("det", A)
    return diagonal.prod(-1), *rest


@recipe("_linalg_slogdet")
def slogdet(A: Tensor) -> tuple[Tensor, ...]:
    diagonal, *rest = _signed_pivots("slogdet", A)
    return diagonal.sign().prod(-1), diagonal.abs().log().sum(-1), *rest


def _reflect(reflectors: Tensor, tau: Tensor, k: int, target: Tensor) -> None:
    """Applies Householder's reflection `k` to the rows of `target` from `k` on."""
    v = torch.nn.functional.pad(reflectors[..., k + 1 :, k : k + 1], (0, 0, 1, 0), value=1)
    target[..., k:, :].addcmul_(v * tau[..., k, None, None], v.mT @ target[..., k:, :], value=-1)


@recipe("geqrf")
def geqrf(self: Tensor) -> tuple[Tensor, Tensor]:
    _check("qr", self, False)
    a, tau = _by_columns(self), self.new_zeros(*self.shape[:-2], min(self.shape[-2:]))
    for k in range(tau.shape[-1]):
        head, below = a[..., k, k], a[..., k + 1 :, k]
        is_done = (below == 0).all(-1)
        beta = torch.where(is_done, head, -torch.linalg.vector_norm(a[..., k:, k], dim=-1).copysign(head))
        tau[..., k] = torch.where(is_done, 0, (beta - head) / beta)
        below /= torch.where(is_done, 1, head - beta).unsqueeze(-1)
        head.copy_(beta)
        _reflect(a, tau, k, a[..., k + 1 :])
    return a, tau


@recipe("ormqr")
def ormqr(self: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    _check("ormqr", self, False)
    result = _by_columns(input3)
    for k in range(input2.shape[-1])[:: 1 if left == transpose else -1]:
        _reflect(self, input2, k, result if left else result.mT)
    return result


@recipe("linalg_householder_product")
def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    return ormqr(input, tau, _identity(input.shape[-2], input, input.shape[-1]))


@recipe("linalg_qr")
def qr(A: Tensor, mode: str) -> tuple[Tensor, Tensor]:
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"qr received unrecognized mode '{mode}' but expected one of 'reduced', 'r', or 'complete'")
    a, tau = geqrf(A)
    size = A.shape[-2] if mode == "complete" else tau.shape[-1]
    q = A.new_empty(0) if mode == "r" else ormqr(a, tau, _identity(A.shape[-2], A, size))
    return q, a[..., :size, :].triu()
