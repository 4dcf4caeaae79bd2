"""Runs a tape: plainly, or for `mode="reduce-overhead"` as a CUDA graph."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Collection, Sequence
from typing import ClassVar

import torch
from torch import Tensor

from .. import _core
from ._capturing import Seed
from ._planning import make_tape
from ._recording import Slot, Step, copy_of, log, span_of, storage_key

#: Each time that an input has moved, the graph is captured again, with a copy of that input.
_MOST_CAPTURES = 8


class Player:
    """The program may hold the `visible` outputs for long."""

    def __init__(
        self, steps: Sequence[Step], inputs: Sequence[Slot], outputs: Sequence[Slot], visible: Collection[Slot] = ()
    ) -> None:
        self._tape = make_tape(steps, inputs, outputs)

    def play(self, inputs: list[Tensor]) -> list[Tensor]:
        """Empties the list, so that each tensor can end once it has been read."""
        with torch._C._AutoDispatchBelowADInplaceOrView(), torch._C._DisableAutocast():
            return _core.replay_tape(self._tape, inputs)


class GraphPlayer(Player):
    """While anything holds an output of the last replay, the tape runs plainly. So no result is ever overwritten."""

    _all: ClassVar[weakref.WeakSet[GraphPlayer]] = weakref.WeakSet()

    def __init__(
        self, steps: Sequence[Step], inputs: Sequence[Slot], outputs: Sequence[Slot], visible: Collection[Slot] = ()
    ) -> None:
        super().__init__(steps, inputs, outputs)
        # Of what lies on the CPU, a graph can follow only the seeds that attention keeps.
        on_cpu = [slot for slot in inputs if slot.device.type == "cpu" and not slot.is_seed]
        for step in steps:
            made = [slot for slot in step.results.values() if slot.device.type == "cpu" and not slot.is_seed]
            on_cpu += [slot for slot in made if step.name != "constant" or slot in outputs]
        gpus = {slot.device for slot in [*inputs, *outputs] if slot.device.type == "cuda"}
        self._captures_left = _MOST_CAPTURES if len(gpus) == 1 and not on_cpu else 0
        self._device = next(iter(gpus), None)
        written = {slot for step in steps for slot in step.writes}
        self._written = {at for at, slot in enumerate(inputs) if slot in written}
        self._seeds = {at: Seed() for at, slot in enumerate(inputs) if slot.is_seed}
        places = {slot: at for at, slot in enumerate(inputs)}
        self._passed = [places.get(slot) for slot in outputs]
        self._is_copied = [slot in visible for slot in outputs]
        self._addresses: dict[int, int] | None = None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._copies: dict[int, Tensor] = {}
        self._outputs: list[Tensor | None] = []
        #: The storage of each output, with the holders that are our own.
        self._holders: list[tuple[int, int]] = []
        self._from_graphs: set[int] = set()
        self._all.add(self)

    def play(self, inputs: list[Tensor]) -> list[Tensor]:
        if not (self._graph or self._captures_left) or torch.cuda.is_current_stream_capturing():
            return super().play(inputs)
        if self._addresses is None:
            self._addresses = {at: one.data_ptr() for at, one in enumerate(inputs) if at not in self._seeds}
            return self._warm_up(inputs)
        if any(torch._C._storage_Use_Count(key) > count for key, count in self._holders):
            return super().play(inputs)
        moved = {at for at, address in self._addresses.items() if inputs[at].data_ptr() != address}
        if moved or not self._graph:
            # What a forward graph saves is too large to copy, and moves only if that is captured again or left out.
            theirs = {key for player in self._all for key, _ in player._holders}
            from_graphs = {at for at, one in enumerate(inputs) if storage_key(one) in theirs}
            if not from_graphs >= self._from_graphs:
                return super().play(inputs)
            self._graph, self._outputs, self._holders, self._from_graphs = None, [], [], from_graphs
            if not (self._captures_left and self._capture(inputs, moved - from_graphs)):
                return super().play(inputs)
        return self._replay(inputs)

    def _warm_up(self, inputs: list[Tensor]) -> list[Tensor]:
        """Loads the kernels, and finds out whether any operator waits for the GPU."""
        before = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode(max(before, 1))
            try:
                outputs = super().play(inputs)
            finally:
                torch.cuda.set_sync_debug_mode(before)
        if any("called a synchronizing" in str(one.message) for one in caught):
            log.info("a compiled graph is no CUDA graph, since it waits for the GPU")
            self._captures_left = 0
        return outputs

    def _capture(self, inputs: list[Tensor], moved: set[int]) -> bool:
        self._captures_left -= 1
        self._copies |= {at: copy_of(inputs[at].data) for at in moved - self._written}
        fixed = [at for at in range(len(inputs)) if at not in self._copies and at not in self._seeds]
        self._addresses = {at: inputs[at].data_ptr() for at in fixed}
        markers = {at: torch.tensor(seed.marker, device="cpu") for at, seed in self._seeds.items()}
        given = list((dict(enumerate(inputs)) | self._copies | markers).values())
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.stream(torch.cuda.Stream(self._device)):
                graph.capture_begin(capture_error_mode="thread_local")
                try:
                    outputs = super().play(given)
                finally:
                    graph.capture_end()
        except Exception as error:
            log.info("a compiled graph is no CUDA graph, since %s", error)
            self._captures_left = 0
            return False
        self._graph = graph
        self._outputs = [output if at is None else None for output, at in zip(outputs, self._passed, strict=True)]
        keys = [storage_key(output) for output in self._outputs if output is not None and output.is_cuda]
        self._holders = [(key, torch._C._storage_Use_Count(key)) for key in keys]
        return True

    def _replay(self, inputs: list[Tensor]) -> list[Tensor]:
        for at, copy in self._copies.items():
            span_of(copy).copy_(span_of(inputs[at].data))
        for at, seed in self._seeds.items():
            seed.value = int(inputs[at])
        self._graph.replay()  # type: ignore[union-attr]

        def handed_out(output: Tensor, is_copied: bool) -> Tensor:
            if output.is_cpu:
                seed = Seed.by_marker.get(int(output))
                return torch.tensor(seed.value if seed else int(output), device="cpu")
            return copy_of(output) if is_copied else output.data

        parts = zip(self._outputs, self._passed, self._is_copied, strict=True)
        outputs = [inputs[at] if output is None else handed_out(output, is_copied) for output, at, is_copied in parts]  # type: ignore[index]
        inputs.clear()
        return outputs
