"""What becomes of each operator in PyTorch's dispatcher."""

from __future__ import annotations

import enum
import functools
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch._decomp import decomposition_table

from . import _arithmetic, _composites, _experts, _linalg, _ordering, _recurrent, _sampling, _scatter  # noqa: F401 (they hold the recipes)
from ._kernels import base_name, compiled_kernel, with_native_errors
from ._native import COMPOSITIONS, MOVERS
from ._originals import Kernel, Operator, aten, native, refuse
from ._recipes import recipe_kernel, with_destinations

DENSE_KEYS = ("CPU", "CUDA")
#: Those of sparse, quantized, nested and oneDNN tensors.
OTHER_KEYS = (
    "MkldnnCPU",
    *(layout + device for layout in ("Sparse", "SparseCsr", "Quantized", "NestedTensor") for device in DENSE_KEYS),
)
_EXPLICIT_KEYS = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
#: Their operators call aten's, or hold no arithmetic.
_BOOKKEEPING = frozenset({"prims", "rngprims", "debugprims", "profiler", "export", "debug_mode_ops", "_dtensor"})


class Fate(enum.Enum):
    COMPILED = "a row in C++"
    RECIPE = "a recipe"
    DECOMPOSED = "PyTorch's decomposition"
    COMPOSED = "PyTorch's kernel, which calls other operators"
    MOVES = "PyTorch's kernel, which only moves or selects data"
    REFUSED = "an error"


class Entry(NamedTuple):
    fate: Fate
    kernel: Kernel | None = None
    keys: tuple[str, ...] = DENSE_KEYS


def has_kernel(op: Operator, *keys: str) -> bool:
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key) for key in keys)


def operators() -> Iterator[Operator]:
    for name in torch._C._dispatch_get_all_op_names():
        space, _, rest = name.partition("::")
        function, _, overload = rest.partition(".")
        if space not in _BOOKKEEPING and (packet := getattr(getattr(torch.ops, space), function, None)) is not None:
            yield getattr(packet, overload or "default")


def refusal(op: Operator, reason: str = "") -> Kernel:
    return lambda *_arguments, **_keywords: refuse(op.name(), reason)


class _Decomposing(threading.local):
    def __init__(self) -> None:
        self.operators: set[Operator] = set()


_decomposing = _Decomposing()


def _guarded(op: Operator, decomposition: Kernel) -> Kernel:
    """The decomposition of a primitive leads back to itself."""

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        if op in _decomposing.operators:
            refuse(op.name())
        _decomposing.operators.add(op)
        try:
            result = decomposition(*arguments, **keywords)
        finally:
            _decomposing.operators.remove(op)
        if result is NotImplemented:
            refuse(op.name())
        return result.clone() if arguments and result is arguments[0] and not base_name(op)[1] else result

    return kernel


def _without_autocast(kernel: Kernel) -> Kernel:
    """By now an operator's types are settled."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        with torch._C._DisableAutocast():
            return kernel(*arguments, **keywords)

    return call


def _plain_form(op: Operator) -> Operator | None:
    """The overload that takes the same inputs, and writes to none."""

    def inputs(one: Operator) -> list[str]:
        return [f"{argument.name}: {argument.type}" for argument in one._schema.arguments if not argument.is_out]

    packet = getattr(aten, base_name(op)[0], None)
    overloads = [getattr(packet, name) for name in packet.overloads()] if packet else []
    return next((one for one in overloads if not one._schema.is_mutable and inputs(one) == inputs(op)), None)


def _decomposed(op: Operator) -> Kernel | None:
    plain = _plain_form(op) if op._schema.is_mutable else None
    if plain in decomposition_table:
        return with_destinations(op, _guarded(plain, decomposition_table[plain]))
    return _guarded(op, decomposition_table[op]) if op in decomposition_table else None


def _is_view(op: Operator) -> bool:
    name = base_name(op)[0]
    original = getattr(aten, name.removesuffix("_copy"), None) if name.endswith("_copy") else None
    return op.is_view or (original is not None and any(getattr(original, one).is_view for one in original.overloads()))


def only_moves(op: Operator) -> bool:
    return base_name(op)[0] in MOVERS or _is_view(op)


@functools.cache
def entry_of(op: Operator) -> Entry:
    """For an operator of aten on dense tensors. Whatever is not known to be safe is refused."""
    name = base_name(op)[0]
    is_own = has_kernel(op, *DENSE_KEYS)
    above_autograd = (*DENSE_KEYS, "AutogradCPU", "AutogradCUDA")
    if not op._schema.is_mutable and (kernel := recipe_kernel(op, above_autograd=True)):
        return Entry(Fate.RECIPE, with_native_errors(op, kernel), above_autograd)
    if not is_own and (torch.Tag.generated in op.tags or not has_kernel(op, *_EXPLICIT_KEYS)):
        return Entry(Fate.COMPOSED)
    if op is aten.copy_.default:
        return Entry(Fate.RECIPE, _arithmetic.copy_)
    if name in ("searchsorted", "bucketize", "isin") and op._overloadname.startswith("Scalar"):
        return Entry(Fate.RECIPE, functools.partial(_ordering.search_for_number, op.overloadpacket))
    if only_moves(op):
        return Entry(Fate.MOVES)
    if name.startswith("_foreach_"):
        # The CPU's kernel is a loop over the tensors.
        return Entry(Fate.RECIPE, functools.partial(native(op), False), ("CUDA",)) if is_own else Entry(Fate.COMPOSED)
    if name in COMPOSITIONS and not is_own:
        return Entry(Fate.COMPOSED)
    if kernel := compiled_kernel(op):
        return Entry(Fate.COMPILED, kernel)
    for fate, find in ((Fate.RECIPE, recipe_kernel), (Fate.DECOMPOSED, _decomposed)):
        if kernel := find(op):
            kernel = with_native_errors(op, _without_autocast(kernel))
            return Entry(fate, _ordering.refusing_overlap(op, kernel) if op is aten.kthvalue.values else kernel)
    return Entry(Fate.REFUSED, refusal(op))
