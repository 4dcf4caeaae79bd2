"""A function of tensors, recorded for inputs of one layout, and then replayed from C++ with its backward pass.

The autograd graph of the recording stays, without its tensors. Each kind of backward pass is recorded from that when it
first comes, so gradients are added in eager mode's order, and an output that has no gradient costs nothing.
"""

from __future__ import annotations

import contextlib
import logging
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge, get_gradient_edge, increment_version, saved_tensors_hooks

from .. import _core
from . import _autocast
from ._originals import Kernel, Operator
from ._planning import Saving
from ._playing import Player
from ._recording import Form, Recorder, Slot, Step, UnrecordableError, log
from ._seeds import seeds_from

#: Their formulas round otherwise while a recorder watches.
_SHY_NODES = frozenset(
    {"ProdBackward0", "ProdBackward1", "CumprodBackward0", "MaxBackward1", "MinBackward1"}
    | {"MedianBackward0", "NanmedianBackward0"}
)


class Settings(NamedTuple):
    is_allowed: Callable[[Operator], bool]
    player: type[Player]


def global_state() -> tuple[Any, ...]:
    """What chooses operators, besides their arguments."""
    cuda = torch._C
    return (
        (torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.get_default_dtype()),
        *((torch.is_autocast_enabled(device), torch.get_autocast_dtype(device)) for device in ("cpu", "cuda")),
        torch.is_autocast_cache_enabled(),
        (cuda._get_flash_sdp_enabled(), cuda._get_mem_efficient_sdp_enabled(), cuda._get_cudnn_sdp_enabled()),
    )


def is_capturing() -> bool:
    """A recording would then become part of a CUDA graph."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


@contextlib.contextmanager
def _rehearsal(recorder: Recorder) -> Iterator[None]:
    """It leaves no trace, so that the function can run again."""
    before, attention = global_state(), torch.nn.attention
    with contextlib.ExitStack() as undo:
        undo.callback(recorder.undo_writes)
        # A graph that stops half way ends none of the regions that it has begun.
        undo.enter_context(torch.set_grad_enabled(torch.is_grad_enabled()))
        undo.enter_context(attention.sdpa_kernel(attention._cur_sdpa_kernel_backends()))
        undo.enter_context(_autocast.state_restored())
        with seeds_from(lambda *_: 0), recorder:
            yield
        if global_state() != before:
            raise UnrecordableError("it ends in another mode than it began in")


def _check_one_device(steps: Sequence[Step]) -> None:
    slots = [slot for step in steps if step.row for slot in step.results.values()]
    if len({slot.device for slot in slots}) > 1:
        raise UnrecordableError("it computes on several devices")


class _Saved:
    """Stands for a tensor in the autograd graph. It has one only while that graph runs."""

    def __init__(self, form: Form, step: int) -> None:
        self.form, self.step = form, step
        self.tensor: Tensor | None = None


class _Edge(NamedTuple):
    """By which one node hands a gradient to an input."""

    node: Any
    place: int
    source: int


def _edges(roots: Sequence[GradientEdge], sources: dict[Any, int]) -> tuple[list[_Edge], set[str]]:
    """In the order in which autograd follows them; and the names of all nodes."""
    waiting, nodes = [root.node for root in roots], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in nodes and node not in sources:
            if isinstance(node, torch._C._functions.AccumulateGrad):
                raise UnrecordableError("it makes a leaf that needs a gradient")
            nodes.add(node)
            waiting += [parent for parent, _ in node.next_functions]
    edges = [
        _Edge(node, place, sources[parent])
        for node in sorted(nodes, key=lambda node: -node._sequence_nr())
        for place, (parent, _) in enumerate(node.next_functions)
        if parent in sources
    ]
    return edges, {node.name() for node in nodes}


def _taker(taken: dict[int, Tensor], number: int, place: int) -> Kernel:
    def take(gradients: tuple[Tensor | None, ...], _incoming: Any) -> tuple[Tensor | None, ...]:
        if (gradient := gradients[place]) is not None:
            taken[number] = gradient
        return (*gradients[:place], None, *gradients[place + 1 :])

    return take


class Plan(NamedTuple):
    player: Player
    #: The tape's outputs, and the results that lie in them.
    slots: list[Slot]
    results: list[Form | None]


class Backward:
    """An input that is used in several places gets a gradient from each, and autograd adds them outside. They may have
    to follow others in that sum."""

    def __init__(
        self,
        roots: list[GradientEdge],
        sources: dict[Any, int],
        saved: list[_Saved],
        saving: Saving,
        settings: Settings,
    ) -> None:
        self.saving = saving
        self.edges, names = _edges(roots, sources)
        self._roots, self._saved, self._settings = roots, saved, settings
        self._ends = [GradientEdge(node, 0) for node in sources]
        self._shy = names & _SHY_NODES
        self._wanted = list(dict.fromkeys(one.form.slot for one in saved))
        self._restoring = Player(saving.completed([], self._wanted), saving.kept, self._wanted)
        self._taken: dict[int, Tensor] = {}
        for number, edge in enumerate(self.edges):
            edge.node.register_hook(_taker(self._taken, number, edge.place))
        self._plans: dict[Any, Plan | None] = {}
        self._lock = threading.Lock()

    def _differentiate(self, wanted: Sequence[Tensor], tangents: Sequence[Tensor | None]) -> list[Tensor | None]:
        tensors = dict(zip(self._wanted, wanted, strict=True))
        pairs = [pair for pair in zip(self._roots, tangents, strict=True) if pair[1] is not None]
        with self._lock:
            try:
                with torch._C._DisableTorchDispatch():
                    for one in self._saved:
                        one.tensor = one.form.within(tensors[one.form.slot].detach())
                roots, given = zip(*pairs, strict=True)
                torch.autograd.grad(roots, self._ends, given, retain_graph=True, allow_unused=True)
                return [self._taken.get(number) for number in range(len(self.edges))]
            finally:
                self._taken.clear()
                for one in self._saved:
                    one.tensor = None

    def _record(self, kept: list[Tensor], tangents: Sequence[Tensor | None]) -> Plan:
        if self._shy:
            raise UnrecordableError(f"it has {min(self._shy)}")
        recorder = Recorder(self._settings.is_allowed)
        restored = zip(self._restoring.play(kept.copy()), self._wanted, strict=True)
        wanted = [recorder.borrow(tensor, slot)[1] for tensor, slot in restored]
        borrowed = [None if tangent is None else recorder.borrow(tangent) for tangent in tangents]
        with _rehearsal(recorder):
            gradients = self._differentiate(wanted, [pair and pair[1] for pair in borrowed])
        if not recorder.borrowed.isdisjoint(recorder.changed):
            raise UnrecordableError("it changes its inputs")
        results = [None if gradient is None else recorder.form_of(gradient) for gradient in gradients]
        slots = list(dict.fromkeys(form.slot for form in results if form))
        steps = self.saving.completed(recorder.steps, slots)
        _check_one_device(steps)
        inputs = self.saving.kept + [pair[0] for pair in borrowed if pair]
        return Plan(self._settings.player(steps, inputs, slots), slots, results)

    def run(self, kept: list[Tensor], tangents: Sequence[Tensor | None]) -> list[Tensor | None]:
        """Empties `kept`, so that each tensor can end once it has been read."""
        if all(tangent is None for tangent in tangents):
            return [None] * len(self.edges)
        signature = None if torch._C._len_torch_dispatch_stack() else _core.torch_signature(list(tangents))
        if signature and (key := (signature, global_state())) not in self._plans and not is_capturing():
            self._plans[key] = recorded(lambda: self._record(kept, tangents), "backward pass")
        if not signature or not (plan := self._plans.get(key)):
            return self._differentiate(self._restoring.play(kept), tangents)
        kept += [tangent for tangent in tangents if tangent is not None]
        tensors = dict(zip(plan.slots, plan.player.play(kept), strict=True))
        # A leaf takes a gradient for its own unless another has the same tensor.
        views = {form: form.within(tensors[form.slot]) for form in plan.results if form}
        return [form and views[form] for form in plan.results]


class _Replayed(torch.autograd.Function):  # type: ignore[misc]
    """The node of results that have been computed already."""

    @staticmethod
    def forward(context: Any, run: tuple[Backward, list[Tensor], list[Tensor]], *_sources: Tensor) -> Any:
        context.recorded, kept, results = run
        context.save_for_backward(*kept)
        context.set_materialize_grads(False)
        return tuple(results)

    @staticmethod
    def backward(context: Any, *tangents: Tensor | None) -> Any:
        if torch.is_grad_enabled():
            raise NotImplementedError("torch.compile has no second derivatives: call the function without it")
        kept = list(context.saved_tensors)
        context.maybe_clear_saved_tensors()
        return None, *context.recorded.run(kept, tangents)


class _Result(NamedTuple):
    form: Form
    is_differentiable: bool
    #: The input that it is, if any.
    source: int | None


class Forward:
    """For a function that gives a tuple."""

    def __init__(self, function: Kernel, tensors: Sequence[Tensor], overlaps: bool, settings: Settings) -> None:
        recorder = Recorder(settings.is_allowed)
        saved: weakref.WeakKeyDictionary[_Saved, None] = weakref.WeakKeyDictionary()

        def pack(tensor: Tensor) -> _Saved:
            saved[one := _Saved(recorder.form_of(tensor), len(recorder.steps))] = None
            return one

        self.inputs, leaves = (list(part) for part in zip(*map(recorder.borrow, tensors), strict=True))
        stand_ins = [_with_history(leaf, tensor) for leaf, tensor in zip(leaves, tensors, strict=True)]
        with _autocast.own_cache() as cache, saved_tensors_hooks(pack, lambda one: one.tensor), _rehearsal(recorder):
            returned = list(function(*stand_ins))
        casts = self._lift_casts(recorder, stand_ins, cache)
        roots = self._describe(recorder, stand_ins, returned)
        sources = {get_gradient_edge(one).node: at for at, one in enumerate(stand_ins) if roots and one.requires_grad}
        self.changes = [at for at, slot in enumerate(self.inputs) if slot in recorder.changed]
        writes_inputs = any(not recorder.borrowed.isdisjoint(step.writes) for step in recorder.steps)
        if (overlaps and writes_inputs) or (
            (roots or casts) and any(stand_ins[at].requires_grad for at in self.changes)
        ):
            raise UnrecordableError("it changes an input that needs a gradient, or whose memory may be another's")
        del returned[:], stand_ins[:]
        for leaf in leaves if roots else ():
            leaf.data = leaf.new_empty(0)
        if recorder.leaves_tensors():
            raise UnrecordableError("something keeps a tensor that it made")
        if any(recorder.changed.get(one.form.slot, -1) >= one.step for one in saved):
            raise UnrecordableError("it changes a tensor that its gradient needs")

        _check_one_device(steps := recorder.steps)
        self.slots = list(dict.fromkeys(one.form.slot for one in self._results))
        self.backward, visible = None, {*self.inputs, *self.slots}
        if roots:
            saving = Saving(steps, [one.form.slot for one in saved], visible)
            self.backward = Backward(roots, sources, list(saved), saving, settings)
            self.slots = list(dict.fromkeys(self.slots + saving.kept))
        self._order_sources(casts, len(tensors))
        self._player = settings.player(steps, self.inputs, self.slots, visible)

    def _lift_casts(self, recorder: Recorder, stand_ins: list[Tensor], cache: list[tuple[Tensor, Tensor]]) -> list[Any]:
        """A weight's cast that outlasts the function becomes an input, since its other users add to its gradient."""
        places = {id(tensor): at for at, tensor in enumerate(stand_ins)}
        lifted = [(places[id(weight)], cast) for weight, cast in cache if cast.requires_grad]
        cache.clear()
        slots = [recorder.form_of(cast).slot for _, cast in lifted]
        recorder.steps = [step for step in recorder.steps if step.results.get(0) not in slots]
        self.inputs += slots
        stand_ins += [cast for _, cast in lifted]
        return [(cast.grad_fn._sequence_nr(), at, cast.dtype) for at, cast in lifted]

    def _describe(self, recorder: Recorder, stand_ins: list[Tensor], returned: list[Any]) -> list[GradientEdge]:
        """Gives the edges of the results that need a node."""
        places = {id(tensor): at for at, tensor in enumerate(stand_ins)}
        distinct = {id(value): value for value in returned if isinstance(value, Tensor)}
        if not all(value is None or isinstance(value, Tensor | int | float | torch.Size) for value in returned):
            raise UnrecordableError("it gives something other than tensors and numbers")
        self._results = [
            _Result(recorder.form_of(tensor), tensor.requires_grad and key not in places, places.get(key))
            for key, tensor in distinct.items()
        ]
        numbers = {key: number for number, key in enumerate(distinct)}
        self._layout = [(numbers[id(one)], None) if isinstance(one, Tensor) else (None, one) for one in returned]
        slots = [one.form.slot for one in self._results if one.is_differentiable]
        if len({*slots, *self.inputs}) < len(slots) + len(self.inputs):
            # Autograd would have to know that, should one be changed in place.
            raise UnrecordableError("a result that needs a gradient is a view of an input or of another result")
        pairs = zip(distinct.values(), self._results, strict=True)
        return [get_gradient_edge(tensor) for tensor, one in pairs if one.is_differentiable]

    def _order_sources(self, casts: list[tuple[int, int, Any]], count: int) -> None:
        """A use of a weight that came before its cast adds its gradient after the cast's, and so needs a node too."""
        edges = self.backward.edges if self.backward else []
        latest = {at: time for time, at, _ in sorted(casts, key=lambda cast: cast[0])}
        events = [((time, 0), at, dtype, count + number) for number, (time, at, dtype) in enumerate(casts)]
        self._sources = [edge.source for edge in edges]
        for number, edge in enumerate(edges):
            if (time := edge.node._sequence_nr()) < latest.get(edge.source, 0):
                self._sources[number] = count + len(events)
                events.append(((time, -edge.place), edge.source, None, count + len(events)))
        self._prelude = [event[1:] for event in sorted(events, key=lambda event: event[0])]

    def run(self, tensors: list[Tensor]) -> list[Any]:
        sources: list[Any] = tensors + [None] * len(self._prelude)
        for at, dtype, place in self._prelude:
            sources[place] = _autocast.cast(tensors[at], dtype) if dtype else tensors[at].view_as(tensors[at])
        stored = dict(zip(self.slots, self._player.play(sources[: len(self.inputs)]), strict=True))
        if self.changes:
            increment_version([tensors[at] for at in self.changes if not tensors[at].is_inference()])
        results = [_result(one, stored, sources) for one in self._results]
        if self.backward:
            places = [at for at, one in enumerate(self._results) if one.is_differentiable]
            run = (self.backward, [stored[slot] for slot in self.backward.saving.kept], [results[at] for at in places])
            for at, result in zip(places, _Replayed.apply(run, *(sources[at] for at in self._sources)), strict=True):
                results[at] = result
        return [value if number is None else results[number] for number, value in self._layout]


def _result(result: _Result, stored: dict[Slot, Tensor], sources: list[Tensor]) -> Tensor:
    if result.source is not None:
        return sources[result.source]
    # It shares its version with what the backward pass keeps, and is no view to autograd.
    return result.form.within(stored[result.form.slot]).detach()


def _with_history(leaf: Tensor, model: Tensor) -> Tensor:
    """Autocast keeps the casts of leaves alone."""
    if not model.requires_grad:
        return leaf
    is_cached = model.is_leaf and not model._is_view()
    with torch.inference_mode(False), torch.enable_grad():
        return leaf.requires_grad_() if is_cached else leaf.requires_grad_().view_as(leaf)


def recorded(record: Kernel, what: str) -> Any:
    """None if it fails. If the fault is the program's, it will show when that runs eagerly."""
    try:
        return record()
    except Exception as error:
        log.info("a compiled graph's %s runs eagerly, since %s", what, error, exc_info=log.isEnabledFor(logging.DEBUG))
        return None
