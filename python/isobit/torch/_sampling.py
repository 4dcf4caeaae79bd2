"""Distributions that are built from uniform, normal and exponential draws."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ._kernels import require, row_function
from ._recipes import recipe

_gamma_draws = row_function("gamma_draws")


@recipe("multinomial")
def multinomial(self: Tensor, num_samples: int, replacement: bool, generator: Any) -> Tensor:
    if self.ndim not in (1, 2) or not self.is_floating_point():
        raise RuntimeError(
            f"prob_dist must be 1 or 2 dim and of a floating-point dtype, not {self.ndim} and {self.dtype}"
        )
    if num_samples < 1 or (num_samples > self.shape[-1] and not replacement):
        raise RuntimeError("cannot sample n_sample <= 0 samples, or more than prob_dist.size(-1) without replacement")
    require(self.isfinite() & (self >= 0), "probability tensor contains either `inf`, `nan` or element < 0")
    require((self > 0).any(-1), "invalid multinomial distribution (sum of probabilities <= 0)")
    if not replacement or num_samples == 1:
        # Each class rings after an exponential time, and the first to ring are drawn.
        waits = torch.empty_like(self, dtype=torch.promote_types(self.dtype, torch.float32))
        return (self / waits.exponential_(generator=generator)).topk(num_samples)[1]
    ends = self.cumsum(-1, dtype=torch.float64).contiguous()
    draws = ends.new_empty(*self.shape[:-1], num_samples).uniform_(generator=generator)
    return torch.searchsorted(ends, (1 - draws) * ends[..., -1:])


def _gamma(concentration: Tensor, generator: Any) -> Tensor:
    return _gamma_draws(concentration.double(), generator)


@recipe("_standard_gamma")
def standard_gamma(self: Tensor, generator: Any) -> Tensor:
    return _gamma(self, generator).to(self.dtype).clamp(min=torch.finfo(self.dtype).tiny)


@recipe("_sample_dirichlet")
def sample_dirichlet(self: Tensor, generator: Any) -> Tensor:
    draws, limits = _gamma(self, generator).clamp(min=torch.finfo(torch.float64).tiny), torch.finfo(self.dtype)
    return (draws / draws.sum(-1, keepdim=True)).to(self.dtype).clamp(limits.tiny, 1 - limits.eps / 2)


@recipe("rrelu_with_noise")
def rrelu_with_noise(self: Tensor, noise: Tensor, lower: float, upper: float, training: bool, generator: Any) -> Tensor:
    if not training:
        return torch.nn.functional.leaky_relu(self, (lower + upper) / 2)
    return self * noise.uniform_(lower, upper, generator=generator).masked_fill_(self > 0, 1)
