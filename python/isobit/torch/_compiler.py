"""`torch.compile`: Dynamo finds the graphs, and each is recorded and replayed, whichever back end the script names."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, ClassVar
from unittest import mock

import torch
from torch import Tensor
from torch._dynamo import config, output_graph
from torch._dynamo.types import FrameAction, FrameExecStrategy
from torch._dynamo.variables import ConstantVariable, OptimizerVariable, TorchInGraphFunctionVariable
from torch.utils.checkpoint import checkpoint

from .. import _core
from ._host_maths import codes_of, functions_of
from ._originals import Kernel, Operator, is_watched
from ._playing import GraphPlayer, Player
from ._recording import log
from ._replaying import Forward, Settings, global_state, is_capturing, recorded

#: For each graph. Any further layout of its inputs runs eagerly.
_MOST_RECORDINGS = 64
#: A recording takes as long as several calls, so a new layout must first come again, up to this often.
_MOST_PATIENCE = 8
_MOST_COUNTED = 4096


class _Graph:
    _all: ClassVar[weakref.WeakSet[_Graph]] = weakref.WeakSet()

    def __init__(self, module: Any, examples: list[Any], settings: Settings) -> None:
        self._module, self._settings = module, settings
        self._tensors = [at for at, value in enumerate(examples) if isinstance(value, Tensor)]
        self._numbers = [at for at, value in enumerate(examples) if not isinstance(value, Tensor)]
        self._recordings: dict[Any, Forward | None] = {}
        self._sightings: Counter[Any] = Counter()
        self._all.add(self)

    @classmethod
    def forget_recordings(cls) -> None:
        """Dynamo leaves a graph among its module's globals even after a reset, and a CUDA graph holds much memory."""
        for graph in list(cls._all):
            graph._recordings.clear()

    def _record(self, arguments: tuple[Any, ...], overlaps: bool) -> Forward:
        def function(*tensors: Tensor) -> Any:
            given = dict(zip(self._tensors, tensors, strict=True))
            return self._module(*(given.get(at, value) for at, value in enumerate(arguments)))

        return Forward(function, [arguments[at] for at in self._tensors], overlaps, self._settings)

    def __call__(self, *arguments: Any) -> Any:
        tensors = [arguments[at] for at in self._tensors]
        if not tensors or is_watched() or not (signature := _core.torch_signature(tensors)):
            return self._module(*arguments)
        key = (signature, global_state(), *(arguments[at] for at in self._numbers))
        if key not in self._recordings and len(self._recordings) < _MOST_RECORDINGS and not is_capturing():
            if len(self._sightings) >= _MOST_COUNTED:
                self._sightings.clear()
            self._sightings[key] += 1
            if self._sightings[key] > min(len(self._recordings), _MOST_PATIENCE):
                self._recordings[key] = recorded(lambda: self._record(arguments, signature[-1] != 0), "forward pass")
        forward = self._recordings.get(key)
        return forward.run(tensors) if forward else self._module(*arguments)


def _checkpointed(module: Any, *arguments: Any, **_settings: Any) -> Any:
    return checkpoint(module, *arguments, use_reentrant=False)


def _is_switch(target: Any) -> bool:
    """Of a mode that a recording does not restore, or that hides operators from it."""
    name = getattr(target, "__name__", "")
    is_known = name in ("_set_grad_enabled", "_enter_autocast", "_exit_autocast")
    return not is_known and bool(re.match(r"_*(set|enter|exit|push|pop)_|.*_(nesting|level|enable|disable)$", name))


def _obstacle(module: Any, examples: list[Any]) -> str | None:
    """To any recording."""
    kinds = (Tensor, torch.nn.Parameter, int, bool, torch.SymInt)
    if others := [type(value) for value in examples if type(value) not in kinds]:
        return f"an input is a {others[0].__name__}"
    targets = [node.target for node in module.graph.nodes]
    if nested := next((one for one in targets if isinstance(one, torch._ops.HigherOrderOperator)), None):
        return f"it has {nested.name()}"
    if switch := next((one for one in targets if _is_switch(one)), None):
        return f"it calls {switch.__name__}"
    return None


def _compile(module: Any, examples: list[Any], settings: Settings) -> Kernel:
    obstacle = _obstacle(module, examples)
    # As it stands, this only marks what another compiler should compute again.
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.higher_order.tag_activation_checkpoint):
        node.target = _checkpointed
        module.recompile()
    if obstacle:
        log.info("a compiled graph runs eagerly, since %s", obstacle)
        return module.forward
    return _Graph(module.forward, examples, settings).__call__


@functools.cache
def _hide_kernels() -> None:
    """Between its graphs, Dynamo would compile our kernels too."""
    hidden = FrameExecStrategy(FrameAction.SKIP, FrameAction.SKIP)
    for module in [module for name, module in sys.modules.items() if name.startswith(f"{__package__}._")]:
        for function in functions_of(module):
            for code in codes_of(function.__code__) if function.__module__ == module.__name__ else ():
                torch._C._dynamo.eval_frame.set_code_exec_strategy(code, hidden)


def _is_exporting(_function: Any, frame: Any) -> Any:
    return ConstantVariable.create(bool(frame.export))


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Keeps what Dynamo compiles meanwhile apart, and turns off what it would compute otherwise than eager mode."""
    _hide_kernels()
    step = torch.optim.Optimizer.profile_hook_step(print).__code__
    set_strategy = functools.partial(torch._C._dynamo.eval_frame.set_code_exec_strategy, step)
    handlers = TorchInGraphFunctionVariable._get_handlers()
    with contextlib.ExitStack() as undo:
        torch._dynamo.reset_code_caches()
        undo.callback(torch._dynamo.reset_code_caches)
        undo.callback(_Graph.forget_recordings)
        undo.enter_context(config.patch(enable_dynamo_decompositions=False, specialize_float=True, trace_numpy=False))
        undo.enter_context(mock.patch.dict(handlers))
        handlers.pop(torch.addcdiv, None)
        # Before PyTorch 2.14 all compiling counts as exporting, for which libraries take other branches.
        handlers[torch.compiler.is_exporting] = _is_exporting
        # An optimiser's step is fused as it is.
        set_strategy(FrameExecStrategy(FrameAction.SKIP, FrameAction.SKIP))
        undo.callback(set_strategy, FrameExecStrategy(FrameAction.DEFAULT, FrameAction.DEFAULT))
        yield


def replacements(is_allowed: Callable[[Operator], bool]) -> Iterator[tuple[object, str, object]]:
    call_back_end = output_graph.OutputGraph._call_user_compiler
    save_global_state = output_graph.OutputGraph.save_global_state
    reset_code_caches = torch._dynamo.reset_code_caches

    def reset() -> None:
        reset_code_caches()
        _Graph.forget_recordings()

    def call_ours(self: Any, module: Any, examples: list[Any]) -> Any:
        if not self.export:
            options: Any = getattr(self.compiler_fn, "get_compiler_config", dict)() or {}
            settings = Settings(is_allowed, GraphPlayer if options.get("triton.cudagraphs") else Player)
            self.compiler_fn = lambda graph, inputs: _compile(graph, inputs, settings)
        return call_back_end(self, module, examples)

    def save_state(self: Any, out: Any = None) -> None:
        # What it saves it sets afterwards, so it needs the CPU's own type.
        with mock.patch.object(torch, "get_autocast_dtype", torch._C.get_autocast_dtype):
            save_global_state(self, out)

    yield torch._dynamo, "reset_code_caches", reset
    yield output_graph.OutputGraph, "_call_user_compiler", call_ours
    yield output_graph.OutputGraph, "save_global_state", save_state
    # It would move an optimiser's arithmetic from Python's doubles to the GPU's floats.
    yield OptimizerVariable, "_set_capturable", lambda *_: None
