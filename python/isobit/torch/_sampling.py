"""Distributions that are built from uniform, normal and exponential draws."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._kernels import require
from ._recipes import recipe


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


def _by_rejection(like: Tensor, propose: Callable[[], tuple[Tensor, Tensor]]) -> Tensor:
    """Each element keeps its first proposal that is accepted. The host waits for each round."""
    values, is_done = torch.empty_like(like), torch.zeros_like(like, dtype=torch.bool)
    while not is_done.all():
        proposal, is_accepted = propose()
        values, is_done = torch.where(is_done, values, proposal), is_done | is_accepted
    return values


def _gamma(concentration: Tensor, generator: Any) -> Tensor:
    """In float64, by Marsaglia and Tsang's method."""
    shape = concentration.double()
    d = torch.where(shape < 1, shape + 1, shape) - 1 / 3

    def propose() -> tuple[Tensor, Tensor]:
        x = torch.empty_like(d).normal_(generator=generator)
        cube = (1 + x / (9 * d).sqrt()) ** 3
        threshold = -torch.empty_like(d).exponential_(generator=generator)
        return d * cube, (threshold < x * x / 2 + d * (1 - cube + cube.log())) | ~(d.isfinite() & (d > 0))

    boost = (-torch.empty_like(d).exponential_(generator=generator) / shape).exp()
    return _by_rejection(d, propose) * torch.where(shape < 1, boost, 1)


@recipe("_standard_gamma")
def standard_gamma(self: Tensor, generator: Any) -> Tensor:
    return _gamma(self, generator).to(self.dtype).clamp(min=torch.finfo(self.dtype).tiny)


@recipe("_sample_dirichlet")
def sample_dirichlet(self: Tensor, generator: Any) -> Tensor:
    draws, limits = _gamma(self, generator).clamp(min=torch.finfo(torch.float64).tiny), torch.finfo(self.dtype)
    return (draws / draws.sum(-1, keepdim=True)).to(self.dtype).clamp(limits.tiny, 1 - limits.eps / 2)


@recipe("poisson")
def poisson(self: Tensor, generator: Any) -> Tensor:
    """By inversion below a rate of 10, and by Hoermann's transformed rejection above."""
    require(self.isfinite() & (self >= 0), "invalid Poisson rate, expected rate to be non-negative")
    rate = self.double()
    small, large = rate.clamp(max=10), rate.clamp(min=10)
    rest, chance = torch.empty_like(rate).uniform_(generator=generator), (-small).exp()
    counts = torch.zeros_like(rate)
    for count in range(1, 50):
        rest, chance = rest - chance, chance * small / count
        counts += (rest >= 0) & (chance > 0)
    b = 0.931 + 2.53 * large.sqrt()
    a = -0.059 + 0.02483 * b

    def propose() -> tuple[Tensor, Tensor]:
        u = torch.empty_like(rate).uniform_(-0.5, 0.5, generator=generator)
        v = torch.empty_like(rate).uniform_(generator=generator)
        edge = 0.5 - u.abs()
        k = ((2 * a / edge + b) * u + large + 0.43).floor()
        hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
        return k, (k >= 0) & (hat.log() <= k * large.log() - large - (k + 1).lgamma())

    return torch.where(rate < 10, counts, _by_rejection(rate, propose)).to(self.dtype)


@recipe("rrelu_with_noise")
def rrelu_with_noise(self: Tensor, noise: Tensor, lower: float, upper: float, training: bool, generator: Any) -> Tensor:
    if not training:
        return torch.nn.functional.leaky_relu(self, (lower + upper) / 2)
    return self * noise.uniform_(lower, upper, generator=generator).masked_fill_(self > 0, 1)
