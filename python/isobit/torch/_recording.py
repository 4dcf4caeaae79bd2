"""Records the operators that a function calls, below autograd and autocast, while they run on real tensors.

So a recording has eager mode's own operators, order and layouts. Views leave no step: an operand says where it lies.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ._kernels import DTYPES, Row, base_name, is_written, row_named, row_of
from ._originals import Kernel, Operator, aten
from ._table import Fate, entry_of, has_kernel

log = logging.getLogger("isobit.torch")
_MOST_AXES = 8
#: PyTorch's own kernels that have a row to stand for them.
_COPIES = frozenset({"_to_copy", "clone", "copy"})
_FILLS = frozenset({"zero", "fill", "scalar_tensor"}) | {
    form.format(name) for name in ("zeros", "ones", "full", "empty") for form in ("{}", "{}_like", "new_{}")
}
_COMPOSITE = torch.DispatchKey.CompositeImplicitAutograd


class UnrecordableError(Exception):
    """The function does something that a tape could not repeat."""


@dataclass(eq=False)
class Slot:
    """What one storage holds, as the tensor that it began as. An operator that overwrites all of it begins another."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: torch.device
    is_seed: bool = False

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * int(self.dtype.itemsize)

    @property
    def whole(self) -> Form:
        return Form(self, self.shape, self.strides, 0)


def slot_like(tensor: Tensor) -> Slot:
    return Slot(tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.device)


def _dense_size(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie in a block without gaps, apart from repeats; or 0."""
    size = 1
    for stride, length in sorted(zip(strides, shape, strict=True)):
        if length != 1 and stride != 0:
            size *= length if stride == size else 0
    return size


class Form(NamedTuple):
    """A tensor within a slot. The offset counts from the slot's first element."""

    slot: Slot
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def covers_slot(self) -> bool:
        size = _dense_size(self.shape, self.strides)
        return self.offset == 0 < size == math.prod(self.slot.shape) == _dense_size(self.slot.shape, self.slot.strides)

    def within(self, tensor: Tensor) -> Tensor:
        """Given the tensor of the slot."""
        if self == self.slot.whole:
            return tensor
        return tensor.as_strided(self.shape, self.strides, tensor.storage_offset() + self.offset)


@dataclass(eq=False)
class Step:
    name: str
    #: With its arguments, of which tensors are None. Without one, `held` is a function of the operands.
    row: Row | None
    held: Any
    #: Both by place.
    operands: dict[int, Form]
    results: dict[int, Slot]
    writes: list[Slot] = field(default_factory=list)
    is_random: bool = False

    @property
    def is_pointwise(self) -> bool:
        # A loss has a pointwise row, and may end in a sum.
        size = max((math.prod(form.shape) for form in self.operands.values()), default=0)
        is_whole = all(math.prod(slot.shape) >= size for slot in self.results.values())
        return self.row is not None and self.row.is_pointwise and is_whole


class _Storage(NamedTuple):
    slot: Slot
    first: int
    #: It keeps the address from being used again.
    reference: StorageWeakRef


def storage_key(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def span_of(tensor: Tensor) -> Tensor:
    """Its memory from the first element to the last, as a vector."""
    ends = zip(tensor.shape, tensor.stride(), strict=True)
    return tensor.as_strided((tensor.numel() and 1 + sum((length - 1) * stride for length, stride in ends),), (1,))


def copy_of(tensor: Tensor) -> Tensor:
    """With the same strides."""
    return span_of(tensor).clone().as_strided(tensor.shape, tensor.stride())


def _caller(op: Operator, arguments: Any, keywords: Any) -> Kernel:
    """A function of the tensors among the arguments, in their order, which gives a list."""

    def blanked(value: Any) -> Any:
        return list(map(blanked, value)) if isinstance(value, list) else Tensor if isinstance(value, Tensor) else value

    def filled(value: Any, tensors: Iterator[Tensor]) -> Any:
        if isinstance(value, list):
            return [next(tensors) if item is Tensor else item for item in value]
        return next(tensors) if value is Tensor else value

    positional, named = list(map(blanked, arguments)), {name: blanked(value) for name, value in keywords.items()}

    def call(*given: Tensor) -> Any:
        tensors = iter(given)
        result = op(
            *[filled(one, tensors) for one in positional], **{n: filled(one, tensors) for n, one in named.items()}
        )
        return result if isinstance(result, tuple | list) else (result,)

    return call


def _row_for(op: Operator, given: dict[str, Any], result: Any) -> tuple[Row, list[Any]] | None:
    """With its arguments."""
    name = base_name(op)[0]
    if entry_of(op).fate is Fate.COMPILED and (row := row_of(op)):
        return row, [given.get(parameter) for parameter in row.parameters]
    if name in _COPIES and isinstance(source := given.get("src", given["self"]), Tensor):
        return row_named("cast"), [source]
    if name == "where" and given["condition"].dtype is torch.bool:
        choices = [given["self"], given["other"]]
        is_plain = all(isinstance(one, Tensor) and one.dtype is result.dtype for one in choices)
        return (row_named("chosen"), [given["condition"], *choices]) if is_plain else None
    # PyTorch's own rounding of the number stands, and its NaN, which ours may not equal.
    if name in _FILLS and result.numel() and not isinstance(given.get("value"), Tensor):
        value = 0 if "empty" in name else result[(0,) * result.ndim].item()
        return None if math.isnan(value) else (row_named("filled"), [value])
    if name == "masked_fill" and not isinstance(given["value"], Tensor):
        value = torch.full((), given["value"], dtype=result.dtype, device="cpu").item()
        return None if math.isnan(value) else (row_named("chosen"), [given["mask"], value, given["self"]])
    return None


def _depends_on_data(op: Operator, given: dict[str, Any]) -> bool:
    if op is aten.index.Tensor:
        return any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in given["indices"])
    return torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Raises `UnrecordableError` before an operator whose effects it could not undo."""

    def __init__(self, is_allowed: Callable[[Operator], bool]) -> None:
        super().__init__()
        self.is_allowed = is_allowed
        self.steps: list[Step] = []
        #: Slots whose memory is the caller's, and so is written in place.
        self.borrowed: set[Slot] = set()
        #: For each slot that was changed as autograd sees it, the number of steps before the last change.
        self.changed: dict[Slot, int] = {}
        self._storages: dict[int, _Storage] = {}
        self._before_writes: list[tuple[Tensor, Tensor]] = []

    def adopt(self, tensor: Tensor, slot: Slot | None = None) -> Slot:
        """From now on the tensor's storage is this slot, or a new one."""
        slot = slot or slot_like(tensor)
        reference = StorageWeakRef(tensor.untyped_storage())
        self._storages[reference.cdata] = _Storage(slot, tensor.storage_offset(), reference)
        return slot

    def borrow(self, tensor: Tensor, slot: Slot | None = None) -> tuple[Slot, Tensor]:
        """Gives a tensor to stand for an input, with no history and with a storage that no other has."""
        alone = copy_of(tensor.data) if self.knows(tensor) else tensor.data
        slot = self.adopt(alone, slot)
        self.borrowed.add(slot)
        return slot, alone

    def knows(self, tensor: Tensor) -> bool:
        return storage_key(tensor) in self._storages

    def form_of(self, tensor: Tensor) -> Form:
        self._check_plain(tensor)
        if not self.knows(tensor):
            # PyTorch makes such tensors of numbers, past the dispatcher.
            if tensor.ndim > 0 or not tensor.is_cpu:
                raise UnrecordableError("it reads a tensor that is not among its inputs")
            self._add_constant(tensor)
        slot, first, _ = self._storages[storage_key(tensor)]
        if tensor.dtype is not slot.dtype:
            raise UnrecordableError("it views a tensor as another type")
        return Form(slot, tuple(tensor.shape), tensor.stride(), tensor.storage_offset() - first)

    def undo_writes(self) -> None:
        """To borrowed memory."""
        while self._before_writes:
            tensor, before = self._before_writes.pop()
            tensor.data.copy_(before)

    def leaves_tensors(self) -> bool:
        """Whether anything that an operator made is still alive."""
        made = {slot for step in self.steps if step.name != "constant" for slot in step.results.values()}
        return any(slot in made and not reference.expired() for slot, _, reference in self._storages.values())

    @staticmethod
    def _check_plain(tensor: Tensor) -> None:
        is_dense = tensor.layout is torch.strided and not tensor.is_nested and not tensor._is_zerotensor()
        if not is_dense or tensor.dtype not in DTYPES or tensor.ndim > _MOST_AXES or tensor.is_neg():
            raise UnrecordableError("a tensor is sparse, complex or of many axes")
        if not (tensor.is_cpu or tensor.is_cuda):
            raise UnrecordableError(f"a tensor is on {tensor.device}")

    def _add_constant(self, tensor: Tensor) -> None:
        with torch._C._DisableTorchDispatch():
            value = tensor.data.clone()
        self.steps.append(Step("constant", None, lambda: [value.clone()], {}, {0: self.adopt(tensor)}))

    def _check_repeatable(self, op: Operator, given: dict[str, Any]) -> None:
        name = base_name(op)[0]
        is_input = isinstance(own := given.get("self"), Tensor) and self.form_of(own).slot in self.borrowed
        if self.is_allowed(op) or any(isinstance(value, torch.Generator) for value in given.values()):
            raise UnrecordableError(f"{op.name()} is PyTorch's own, or has a generator")
        if _depends_on_data(op, given):
            raise UnrecordableError(f"{op.name()} takes a number or a shape from the data")
        if name in ("resize", "resize_as", "set", "record_stream", "_print") or (
            is_input and (name == "as_strided" or torch.Tag.inplace_view in op.tags)
        ):
            raise UnrecordableError(f"{op.name()} does more than to read and write elements")

    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if op.namespace != "aten":
            raise UnrecordableError(f"{op.name()} is not an operator of aten")
        entry = entry_of(op)
        # Under `inference_mode` nothing has taken these apart yet.
        if entry.kernel and "AutogradCPU" in entry.keys:
            with self:
                return entry.kernel(*arguments, **keywords)
        if has_kernel(op, _COMPOSITE.name) and entry.fate is Fate.COMPOSED:
            with self:
                return op._op_dk(_COMPOSITE, *arguments, **keywords)
        if op is aten.lift_fresh.default and not self.knows(arguments[0]):
            self._add_constant(arguments[0])
        return self._record(op, arguments, keywords)

    def _record(self, op: Operator, arguments: Any, keywords: Any) -> Any:
        schema = op._schema.arguments
        given = {one.name: one.default_value for one in schema} | dict(zip((one.name for one in schema), arguments))  # noqa: B905
        given |= keywords
        self._check_repeatable(op, given)
        tensors = [leaf for leaf in tree_leaves((arguments, keywords)) if isinstance(leaf, Tensor)]
        forms = {id(tensor): self.form_of(tensor) for tensor in tensors}
        if torch.Tag.inplace_view in op.tags:
            return op(*arguments, **keywords)
        declared = [leaf for one in schema if is_written(one) for leaf in tree_leaves(given[one.name])]
        # The schema of a batch norm does not say that it changes these.
        running = [given.get("running_mean"), given.get("running_var")] if given.get("training") else []
        written = [tensor for tensor in declared + running if tensor is not None]
        self._before_writes += [(one, one.clone()) for one in written if forms[id(one)].slot in self.borrowed]

        result = op(*arguments, **keywords)
        returned = result if isinstance(result, tuple | list) else (result,)
        made = {at: one for at, one in enumerate(returned) if isinstance(one, Tensor) and id(one) not in forms}
        for tensor in made.values():
            self._check_plain(tensor)
        if result is not None and not written and all(map(self.knows, made.values())):
            return result
        if any(map(self.knows, made.values())) or len(set(map(storage_key, made.values()))) < len(made):
            raise UnrecordableError(f"the results of {op.name()} share memory")
        if any(self.form_of(tensor) != forms[id(tensor)] for tensor in declared):
            raise UnrecordableError(f"{op.name()} resizes its destination")

        self.changed.update((forms[id(tensor)].slot, len(self.steps)) for tensor in declared)
        step = Step(base_name(op)[0], None, None, {}, {}, [forms[id(tensor)].slot for tensor in written])
        step.is_random = torch.Tag.nondeterministic_seeded in op.tags
        is_together = len({one.device for one in [*tensors, *made.values()]}) == 1 and all(map(Tensor.numel, tensors))
        found = _row_for(op, given, result) if is_together else None
        if found and declared and (made or not found[0].is_pointwise or not self._is_replaced(declared, forms)):
            found = None
        if found:
            step.row, values = found
            step.held = [None if isinstance(value, Tensor) else value for value in values]
            step.operands = {at: forms[id(value)] for at, value in enumerate(values) if isinstance(value, Tensor)}
            if declared:
                made, step.writes = {0: declared[0]}, []
        else:
            step.held = _caller(op, arguments, keywords)
            step.operands = dict(enumerate(forms[id(tensor)] for tensor in tensors))
        step.results = {at: self.adopt(tensor) for at, tensor in made.items()}
        if op is aten._scaled_dot_product_efficient_attention.default:
            step.results[2].is_seed = step.results[3].is_seed = True
        self.steps.append(step)
        return result

    def _is_replaced(self, destinations: list[Tensor], forms: dict[int, Form]) -> bool:
        """Whether nothing of the slot's old values remains."""
        form = forms[id(destinations[0])]
        return len(destinations) == 1 and form.slot not in self.borrowed and form.covers_slot()
