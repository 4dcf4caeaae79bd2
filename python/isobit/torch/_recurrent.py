"""Recurrent layers. PyTorch's own choose by device, and its decompositions of them leave out the dropout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from ._originals import aten
from ._recipes import composite

#: (the gates from the input, those from the hidden state, the states) -> the next states, of which the first is hidden.
Cell = Callable[[Tensor, Tensor, Sequence[Tensor]], Sequence[Tensor]]


def _lstm(fresh: Tensor, held: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
    hidden, cell, _gates = aten._thnn_fused_lstm_cell.default(fresh, held, states[1])
    return [hidden, cell]


def _gru(fresh: Tensor, held: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
    size = states[0].shape[1]
    (fresh_gates, new), (held_gates, old) = (gates.split([2 * size, size], 1) for gates in (fresh, held))
    reset, update = (fresh_gates + held_gates).sigmoid().chunk(2, 1)
    candidate = new.addcmul(old, reset).tanh()
    return [candidate.addcmul(states[0] - candidate, update)]


_CELLS: dict[str, Cell] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda fresh, held, _states: [(fresh + held).tanh()],
    "rnn_relu": lambda fresh, held, _states: [(fresh + held).relu()],
}


def _pass(
    cell: Cell,
    data: Tensor,
    sizes: list[int],
    states: Sequence[Tensor],
    weights: list[Tensor],
    has_biases: bool,
    direction: int,
) -> tuple[Tensor, Sequence[Tensor]]:
    """Step `t` has the next `sizes[t]` rows of the data, for as many of the first samples."""
    biases = weights[2:4] if has_biases else (None, None)
    outputs = []
    for fresh in linear(data, weights[0], biases[0]).split(sizes)[::direction]:
        count = fresh.shape[0]
        is_whole = count == states[0].shape[0]
        active = states if is_whole else [state[:count] for state in states]
        hidden, *others = cell(fresh, linear(active[0], weights[1], biases[1]), active)
        # A projection is the odd one of the weights.
        outputs.append(linear(hidden, weights[-1]) if len(weights) % 2 else hidden)
        following = [outputs[-1], *others]
        states = (
            following
            if is_whole
            else [torch.cat([new, old[count:]]) for new, old in zip(following, states, strict=True)]
        )
    return torch.cat(outputs[::direction]), states


def _add(name: str, cell: Cell) -> None:
    def layers(
        data: Tensor,
        sizes: list[int],
        hx: Any,
        params: list[Tensor],
        has_biases: bool,
        num_layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
    ) -> tuple[Tensor, ...]:
        directions = (1, -1)[: 1 + bidirectional]
        starts = zip(*(hx if name == "lstm" else [hx]), strict=True)
        share = len(params) // (num_layers * len(directions))
        weights = (params[first : first + share] for first in range(0, len(params), share))
        ends = []
        for layer in range(num_layers):
            data = torch.dropout(data, dropout, train and layer > 0)
            passes = [_pass(cell, data, sizes, next(starts), next(weights), has_biases, way) for way in directions]
            data = torch.cat([output for output, _ in passes], 1) if bidirectional else passes[0][0]
            ends += [states for _, states in passes]
        return data, *(torch.stack(states) for states in zip(*ends, strict=True))

    @composite(name)
    def recurrent(
        input: Any = None, batch_first: bool = False, batch_sizes: Any = None, **rest: Any
    ) -> tuple[Tensor, ...]:
        if input is None:
            return layers(sizes=batch_sizes.tolist(), **rest)
        steps = input.transpose(0, 1) if batch_first else input
        output, *states = layers(steps.flatten(0, 1), [steps.shape[1]] * steps.shape[0], **rest)
        output = output.unflatten(0, steps.shape[:2])
        return output.transpose(0, 1) if batch_first else output, *states

    @composite(f"{name}_cell")
    def step(input: Tensor, hx: Any, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor | None, b_hh: Tensor | None) -> Any:
        states = hx if name == "lstm" else [hx]
        if input.shape[0] != states[0].shape[0]:
            raise RuntimeError(f"Input batch size {len(input)} doesn't match hidden0 batch size {len(states[0])}")
        following = cell(linear(input, w_ih, b_ih), linear(states[0], w_hh, b_hh), states)
        return tuple(following) if name == "lstm" else following[0]


for _name, _cell in _CELLS.items():
    _add(_name, _cell)
