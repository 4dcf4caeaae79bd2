"""One call on our kernels, with its gradient, whether or not `enable` has been called."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .. import _core
from ._graphs import mark
from ._originals import Kernel, Operator, aten, native
from ._switch import is_enabled
from ._table import Fate, entry_of


class _Routing(TorchDispatchMode):  # type: ignore[misc]
    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        entry, keywords = entry_of(op), keywords or {}
        if entry.kernel is None and entry.fate is not Fate.COMPOSED and op is not aten._to_copy.default:
            return op(*arguments, **keywords)
        with self:
            if entry.kernel is None:
                return native(op)(False, *arguments, **keywords)
            return entry.kernel(
                *(
                    value.resolve_neg() if isinstance(value, Tensor) and value.is_neg() else value
                    for value in arguments
                ),
                **keywords,
            )


def _route_gradient(node: Any) -> None:
    """Autograd runs a node's hooks, its work and its sums over broadcast axes on one thread."""

    def enter(gradients: tuple[Tensor | None, ...]) -> None:
        _core.are_plain_tensors(*gradients)
        if torch.is_grad_enabled() and not is_enabled():
            raise NotImplementedError("second derivatives need isobit.torch.enable()")
        torch._C._push_on_torch_dispatch_stack(_Routing())

    def leave(*_: object) -> None:
        torch._C._pop_torch_dispatch_stack(None)

    mark(node)
    node.register_prehook(enter)
    node.register_hook(leave)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def routed(function: Kernel, *arguments: Any, **keywords: Any) -> Any:
    """Calls a function of PyTorch's."""
    _core.are_plain_tensors(*tree_leaves(arguments))
    first = torch.autograd._get_sequence_nr()
    with torch._C._DisableAutocast(), _Routing():
        result = function(*arguments, **keywords)
    made, waiting = set(), [result.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is not None and node not in made and first <= node._sequence_nr() < torch.autograd._get_sequence_nr():
            made.add(node)
            _route_gradient(node)
            waiting += [parent for parent, _ in node.next_functions]
    return result


def call(op: Operator, out: Tensor | None, *arguments: Any, **keywords: Any) -> Tensor:
    """Calls an operator that has a row. What needs no gradient skips the dispatcher."""
    if _core.are_plain_tensors(*arguments):
        result = entry_of(op).kernel(*arguments, **keywords)  # type: ignore[misc]
    else:
        result = routed(op, *arguments, **keywords)
    return result if out is None else written(result, out)


def written(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    if not torch.can_cast(result.dtype, out.dtype):
        raise ValueError(f"out is of {out.dtype}, and cannot take a result of {result.dtype}")
    return routed(Tensor.copy_, out if out.shape == result.shape else out.resize_(result.shape), result)
