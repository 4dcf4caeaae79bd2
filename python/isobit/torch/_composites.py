"""Layers whose own composition chooses by device, or whose gradient is best left to autograd."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.nn import functional

from .. import _core
from ._kernels import require, row_function
from ._originals import aten, is_watched
from ._recipes import composite, recipe
from ._scatter import positions
from ._seeds import draw_seed

_attention, _attention_gradients = row_function("attention"), row_function("attention_gradients")


@composite("dropout")
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {p}")
    return torch.native_dropout(input, p, True)[0] if train and p > 0 else input


@composite("batch_norm")
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    if input.numel() == 0 and input.ndim < 2:
        return input.clone()
    return torch.native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)[0]


@composite("rms_norm")
def rms_norm(input: Tensor, normalized_shape: list[int], weight: Tensor | None, eps: float | None) -> Tensor:
    return torch._fused_rms_norm(input, normalized_shape, weight, eps)[0]


@composite("renorm")
def renorm(self: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    if p <= 0 or maxnorm < 0 or self.ndim < 2:
        raise RuntimeError("renorm: needs a positive order, a limit from 0 up, and at least 2 dimensions")
    wide = self.to(torch.promote_types(self.dtype, torch.float32))
    norms = torch.linalg.vector_norm(wide.movedim(dim, 0), p, list(range(1, self.ndim)), keepdim=True).movedim(0, dim)
    return (wide * torch.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)).to(self.dtype)


@composite("_weight_norm")
def weight_norm(v: Tensor, g: Tensor, dim: int) -> Tensor:
    return v * (g / torch.norm_except_dim(v, 2, dim))


@composite("grid_sampler")
def grid_sampler(input: Tensor, **rest: Any) -> Tensor:
    return (torch.grid_sampler_2d if input.ndim == 4 else torch.grid_sampler_3d)(input, **rest)


def _are_plain(tensors: list[Tensor | None]) -> bool:
    kinds = {Tensor, type(None)}
    return kinds.issuperset(map(type, tensors)) and not is_watched() and bool(_core.torch_signature(tensors))


@composite("scaled_dot_product_attention")
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    backends = torch.backends.cuda
    if min(query.ndim, key.ndim, value.ndim) < 2 or not (
        backends.flash_sdp_enabled() or backends.mem_efficient_sdp_enabled() or backends.cudnn_sdp_enabled()
    ):
        # As in PyTorch, choosing the plain back end is the way to second derivatives.
        return aten._scaled_dot_product_attention_math(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )[0]
    if not query.shape[:-2] == key.shape[:-2] == value.shape[:-2]:
        own = 3 if enable_gqa else 2
        batch = torch.broadcast_shapes(*(tensor.shape[:-own] for tensor in (query, key, value)))
        query, key, value = (tensor.expand(*batch, *tensor.shape[-own:]) for tensor in (query, key, value))
        if enable_gqa and key.shape[-3] != value.shape[-3]:
            key, value = (tensor.repeat_interleave(query.shape[-3] // tensor.shape[-3], -3) for tensor in (key, value))
    # Generating text is bound by the host, and a second trip through the dispatcher takes longer than the row.
    if not (dropout_p or torch.is_grad_enabled()) and _are_plain([query, key, value, attn_mask]):
        return _attention(query, key, value, attn_mask, 0.0, is_causal, scale, 0)[0]
    # Autograd knows this operator's gradient, and that of its mask, on every device.
    return aten._scaled_dot_product_efficient_attention.default(
        query, key, value, attn_mask, True, dropout_p, is_causal, scale=scale
    )[0]


@recipe("_scaled_dot_product_efficient_attention")
def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Tensor | None,
    compute_log_sumexp: bool,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
) -> tuple[Tensor, ...]:
    seed = draw_seed(None, query) if dropout_p else 0
    output, statistics = _attention(query, key, value, attn_bias, dropout_p, is_causal, scale, seed)
    saved_seed = torch.full((), seed, dtype=torch.int64, device="cpu")
    return output, statistics.movedim(0, -1), saved_seed, saved_seed.clone()


@recipe("_scaled_dot_product_efficient_attention_backward")
def attend_backward(
    grad_out_: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Tensor | None,
    out: Tensor,
    logsumexp: Tensor,
    philox_seed: Tensor,
    philox_offset: Tensor,
    dropout_p: float,
    grad_input_mask: list[bool],
    is_causal: bool,
    scale: float | None,
) -> tuple[Tensor | None, ...]:
    settings = (attn_bias, dropout_p, is_causal, scale, philox_seed.item(), grad_input_mask[3])
    return _attention_gradients(grad_out_, query, key, value, out, logsumexp.movedim(-1, 0), *settings)


@composite("embedding_bag")
def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None = None,
) -> tuple[Tensor, ...]:
    count = len(offsets) - include_last_offset
    require(offsets[:1] == 0, "offsets[0] has to be 0")
    require(offsets[-1:] <= len(indices), "offsets[-1] can not be greater than input's length")
    rows = torch.embedding(weight, indices, -1, scale_grad_by_freq, sparse)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.unsqueeze(1)
    # What belongs to no bag goes to one more.
    bags = torch.searchsorted(offsets.long().contiguous(), positions(indices.shape, indices), right=True) - 1
    bags = torch.where(bags < 0, count, bags)
    if padding_idx is not None:
        bags = torch.where(indices == padding_idx % len(weight), count, bags)
    sizes = bags.new_zeros(count + 1).index_add(0, bags, torch.ones_like(bags))
    totals = weight.new_zeros(count + 1, weight.shape[1])
    if ("sum", "mean", "max")[mode] == "max":
        # The first of equal maxima takes the gradient.
        spread = bags.unsqueeze(1).expand(rows.shape)
        maxima = totals.scatter_reduce(0, spread, rows.detach(), "amax", include_self=False)
        places = torch.where((rows == maxima[bags]) | rows.isnan(), positions((len(rows), 1), rows), len(rows))
        first = torch.full_like(totals, len(rows), dtype=torch.int64).scatter_reduce(0, spread, places, "amin")
        totals = torch.cat([rows, totals[:1]]).gather(0, first)
    else:
        totals = totals.index_add(0, bags, rows) / (sizes.clamp(min=1).unsqueeze(1) if mode else 1)
    return totals[:count], bags, sizes[:count], sizes[:count]


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    return losses.sum() if reduction == 2 else losses.mean() if reduction else losses


@composite("multi_margin_loss")
def multi_margin_loss(self: Tensor, target: Tensor, **rest: Any) -> Tensor:
    loss = decomposition_table[aten.multi_margin_loss.default](self, target, **rest)
    return loss if target.ndim else loss.reshape(())


@composite("multilabel_margin_loss_forward")
def multilabel_margin_loss(self: Tensor, target: Tensor, reduction: int) -> tuple[Tensor, Tensor]:
    """Each sample's targets end at the first negative one."""
    if self.ndim > 2 or self.shape[-1:] == (0,) or torch.atleast_1d(target).shape != torch.atleast_1d(self).shape:
        raise RuntimeError(f"a target of shape {target.shape} does not fit scores of shape {self.shape}")
    scores, classes = torch.atleast_2d(self, target)
    is_listed, classes = (classes < 0).cumsum(1) == 0, classes.clamp(min=0)
    is_target = torch.zeros_like(classes).scatter_add(1, classes, is_listed.long()) > 0
    margins = (1 - scores.gather(1, classes).unsqueeze(2) + scores.unsqueeze(1)).relu()
    losses = torch.where(is_listed.unsqueeze(2) & ~is_target.unsqueeze(1), margins, 0).sum((1, 2)) / scores.shape[1]
    return _reduced(losses.view(self.shape[:-1]), reduction), is_target.to(self.dtype).view(target.shape)


@composite("_cdist_forward")
def cdist(x1: Tensor, x2: Tensor, p: float, compute_mode: int | None) -> Tensor:
    return torch.linalg.vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)


@composite("_pdist_forward")
def pdist(self: Tensor, p: float) -> Tensor:
    first, second = torch.triu_indices(len(self), len(self), 1, device=self.device)
    return torch.linalg.vector_norm(self[first] - self[second], p, -1)


@composite("ctc_loss")
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Tensor:
    """The forward recursion over the labels with blanks between them."""
    scores = log_probs if log_probs.ndim == 3 else log_probs.unsqueeze(1)
    # Unlike `tolist`, `int` shows a recorder that what follows depends on the data.
    steps, sizes = (list(map(int, torch.as_tensor(lengths).reshape(-1))) for lengths in (input_lengths, target_lengths))
    if not len(steps) == len(sizes) == scores.shape[1] or min(*steps, *sizes) < 0 or max(steps) > len(scores):
        raise RuntimeError("input_lengths and target_lengths must fit the batch, and be from 0 to the lengths")
    lines = targets if targets.ndim == 2 else targets[: sum(sizes)].split(sizes)
    labels = torch.full((len(sizes), 2 * max(sizes) + 1), blank, device=scores.device)
    for row, line, size in zip(labels, lines, sizes, strict=True):
        row[1 : 2 * size : 2] = line[:size]
    # -inf would make gradients NaN.
    never = -1e30
    emitted = scores.gather(2, labels.expand(len(scores), -1, -1)).clamp(min=never)
    may_skip = labels != functional.pad(labels, (2, 0), value=blank)[:, :-2]
    ends, last = (torch.tensor(lengths, device=scores.device).unsqueeze(1) for lengths in (steps, sizes))
    paths = torch.where(positions(labels.shape[1:], labels) == 0, torch.zeros_like(emitted[0]), never)
    for step, row in enumerate(emitted[: max(steps)].unbind()):
        padded = functional.pad(paths, (2, 0), value=never)
        arriving = torch.stack([paths, padded[:, 1:-1], torch.where(may_skip, padded[:, :-2], never)])
        paths = torch.where(step < ends, (arriving.logsumexp(0) + row).clamp(min=never), paths)
    losses = -functional.pad(paths, (1, 0), value=never).gather(1, torch.cat([2 * last, 2 * last + 1], 1)).logsumexp(1)
    # PyTorch's gradient has the term that a log-softmax before it would cancel.
    totals = torch.where(positions((len(scores), 1), scores) < ends.T, scores.exp().sum(2), 0).sum(0)
    losses = torch.where(losses < -never / 2, losses + (totals - totals.detach()), 0 if zero_infinity else math.inf)
    losses = losses / last[:, 0].clamp(min=1) if reduction == 1 else losses
    return _reduced(losses if log_probs.ndim == 3 else losses[0], reduction)
