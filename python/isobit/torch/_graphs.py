"""A graph that was recorded under `enable` must not be differentiated by PyTorch's own kernels afterwards."""

from __future__ import annotations

import contextlib
import gc
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import Node

#: In the metadata of nodes that have been dealt with.
_MARK = "isobit"


def _leads_to_graph(kind: type) -> bool:
    return issubclass(kind, Tensor) or any("next_functions" in vars(base) for base in kind.__mro__)


def _held_nodes() -> list[Any]:
    """Looking for them when the switch is turned spares each operation a hook."""
    objects = gc.get_objects()
    # A class need not be hashable.
    types = list(map(type, objects))
    kinds = {key for key, kind in dict(zip(map(id, types), types, strict=True)).items() if _leads_to_graph(kind)}
    nodes = []
    with torch._C.DisableTorchFunction():
        for item in itertools.compress(objects, map(kinds.__contains__, map(id, types))):
            # PyTorch refuses to show the node of some views whose base has changed, and then to differentiate them.
            with contextlib.suppress(RuntimeError):
                if isinstance(item, Tensor):
                    gradient = item.grad if item.is_leaf or item.retains_grad else None
                    nodes += [item.grad_fn, None if gradient is None else gradient.grad_fn]
                elif isinstance(item, Node):
                    nodes.append(item)
    return nodes


def mark(node: Any) -> None:
    node.metadata[_MARK] = True


def _unmarked_nodes() -> Iterator[Any]:
    """Of all graphs that are alive. It marks them."""
    waiting, seen = _held_nodes(), {None}
    while waiting:
        node = waiting.pop()
        # A leaf's node also serves graphs that come later.
        if node in seen or isinstance(node, torch._C._functions.AccumulateGrad):
            continue
        seen.add(node)
        # A custom function's context can outlive its node.
        with contextlib.suppress(RuntimeError):
            waiting += [parent for parent, _ in node.next_functions]
            if _MARK not in node.metadata:
                mark(node)
                yield node


@contextlib.contextmanager
def hooking_new_nodes(hook: Callable[[object], None]) -> Iterator[None]:
    """The nodes that are made meanwhile, and outlive this, call the hook before they run."""
    for _earlier in _unmarked_nodes():
        pass
    yield
    for node in _unmarked_nodes():
        node.register_prehook(hook)
