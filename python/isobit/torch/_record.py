"""Writes a line of JSON for each operation, which `isobit diff` reads. docs/traces.md has the form."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TextIO

import torch
from torch import Tensor
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import isobit as ib

from ._digest import digest
from ._import_watch import ImportWatch
from ._kernels import DTYPES, base_name
from ._originals import Operator, users_frame
from ._switch import is_enabled

# The package's attribute of that name is the function.
_spawn = importlib.import_module("torch.multiprocessing.spawn")
_usual_start = _spawn._wrap

VERSION = 1
_START = b'{"isobit_trace"'
_MOST_NODES = 1 << 17
_MOST_ITEMS = 256
_MOST_AXES = 8
#: Their results are not yet written, or are only where earlier ones lay.
_UNRECORDED = frozenset(
    """
    empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize resize_as set record_stream
    clone _lazy_clone _pin_memory _unsafe_view _reshape_copy unsafe_split unsafe_split_with_sizes
    _cudnn_rnn_flatten_weight
    """.split()  # noqa: SIM905
)
#: Only a cast is recorded, so that moving to a device leaves no mark.
_COPIES = frozenset({"_to_copy", "copy", "to", "type_as"})
#: They do not read the values of `self`. Nor do the forms in place of those that are random.
_FILLS = frozenset({"fill", "zero", "copy", "new_full", "new_ones", "new_zeros", "_foreach_zero", "_foreach_copy"})
_PLACEMENTS = frozenset({"device", "layout", "pin_memory", "memory_format", "non_blocking", "generator", "async_op"})
#: How many results count. The rest are PyTorch's workspaces, with parts that it never writes.
_RESULT_COUNTS = {
    **dict.fromkeys(("_cudnn_rnn", "mkldnn_rnn_layer"), 3),
    **dict.fromkeys(("cudnn_batch_norm", "_batch_norm_impl_index", "_batch_norm_with_update"), 1),
    **dict.fromkeys(("_ctc_loss", "_embedding_bag", "_embedding_bag_forward_only", "_fused_dropout"), 1),
    **{f"_scaled_dot_product_{kind}_attention": 1 for kind in ("flash", "efficient", "cudnn")},
}


def _values_of(tensor: Tensor) -> list[Tensor]:
    """Tensors that have a digest."""
    if tensor.is_nested:
        return [part for row in tensor.unbind() for part in _values_of(row)]
    if tensor.is_sparse:
        return [tensor._indices(), *_values_of(tensor._values())]
    values = tensor.int_repr() if tensor.is_quantized else tensor.to_dense().resolve_neg()
    if values.dtype not in DTYPES and not values.is_complex():
        values = values.reshape(-1).view(torch.uint8)
    return [values if values.ndim + values.is_complex() <= _MOST_AXES else values.reshape(-1)]


def _text_of(value: Any) -> str:
    if isinstance(value, Tensor):
        values = _values_of(value)
        shape = "nested" if value.is_nested else ",".join(map(str, value.shape))
        return f"{str(value.dtype).removeprefix('torch.')}[{shape}] {digest(values[0] if len(values) == 1 else values)}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_bounded([_text_of(item) for item in value]))}]"
    # Other objects show their addresses.
    is_plain = value is None or isinstance(value, int | float | complex | str | torch.dtype)
    return repr(value) if is_plain else type(value).__name__


def _bounded(texts: list[str]) -> list[str]:
    if len(texts) <= _MOST_ITEMS:
        return texts
    rest = texts[_MOST_ITEMS - 1 :]
    return [*texts[: _MOST_ITEMS - 1], f"{len(rest)} more {digest(rest)}"]


def _tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def _random_state(generator: Any, device: Any) -> str:
    if generator is None and device.type == "cuda" and not is_enabled():
        return digest(torch.cuda.get_rng_state(device))
    return digest((generator or torch.default_generator).get_state())


class _Plan(NamedTuple):
    """What is recorded of an operator."""

    name: str
    arguments: list[str]
    read: list[str]
    written: list[str]
    is_random: bool
    is_collective: bool


@functools.cache
def _plan_of(op: Operator) -> _Plan | None:
    name, is_in_place = base_name(op)
    is_collective = "c10d" in op.namespace
    if is_collective and not (op.namespace == "c10d" and "reduce" in name):
        return None
    if name not in _COPIES and (name in _UNRECORDED or op.is_view or torch.Tag.inplace_view in op.tags):
        return None
    schema, is_random = op._schema.arguments, torch.Tag.nondeterministic_seeded in op.tags
    unread = {one.name for one in schema if one.is_out or (is_collective and one.name.startswith("output"))}
    if name in _FILLS or name.endswith("_like") or (is_random and is_in_place and "dropout" not in name):
        unread.add("self")
    written = [one.name for one in schema if one.alias_info is not None and one.alias_info.is_write]
    # Neither says in its schema what it writes.
    if is_collective:
        written = [schema[0].name]
    elif name.endswith("batch_norm"):
        written = ["running_mean", "running_var"]
    arguments = [one.name for one in schema]
    read = [one for one in arguments if one not in unread and one not in _PLACEMENTS]
    return _Plan(name, arguments, read, written, is_random, is_collective)


def _is_plain_copy(given: dict[str, Any]) -> bool:
    types = {value.dtype for value in given.values() if isinstance(value, Tensor)}
    return len(types | {given.get("dtype")} - {None}) == 1


class _Modules(threading.local):
    """Those whose `forward` is running, by their paths from the outermost."""

    def __init__(self) -> None:
        self.running: list[str] = []
        self.paths: dict[int, str] = {}

    def enter(self, module: torch.nn.Module, _inputs: object) -> None:
        if not self.running:
            self.paths = {id(inner): path for path, inner in module.named_modules()}
        path, kind = self.paths.get(id(module)), type(module).__name__
        self.running.append(f"{path} ({kind})" if path else kind)

    def leave(self, *_: object) -> None:
        del self.running[-1:]


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, file: TextIO) -> None:
        super().__init__()
        self.file, self.process, self.lock = file, os.getpid(), threading.Lock()
        self.modules, self.step, self.count = _Modules(), 0, 0
        #: The module and line that made each recent node of autograd.
        self.origins: OrderedDict[int, tuple[str, str]] = OrderedDict()

    def write(self, record: dict[str, Any]) -> None:
        self.file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def end_step(self, *_: object) -> None:
        self.step += 1

    def end_run(self) -> None:
        if os.getpid() == self.process:
            self.write({"operations": self.count})

    def _place(self) -> tuple[str, str, str]:
        frame, node = users_frame(), torch._C._current_autograd_node()
        running = self.modules.running
        here = (running[-1] if running else "", sys.intern(f"{frame.f_code.co_filename}:{frame.f_lineno}"))
        if node is not None:
            # A module that runs in the backward pass is computing a checkpoint again.
            return (*(here if running else self.origins.get(node._sequence_nr(), here)), node.name())
        self.origins.setdefault(torch.autograd._get_sequence_nr() - 1, here)
        if len(self.origins) > _MOST_NODES:
            self.origins.popitem(last=False)
        return (*here, "")

    def __torch_dispatch__(self, op: Operator, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        # A subclass comes back with the operations on its parts.
        if any(kind.__torch_dispatch__ is not Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented
        run = functools.partial(op, *arguments, **(keywords or {}))
        # A data loader's forked workers inherit the mode.
        if os.getpid() != self.process or not isinstance(op, torch._ops.OpOverload):
            return run()
        module, line, backward = self._place()
        if (plan := _plan_of(op)) is None:
            return run()
        given = {**dict(zip(plan.arguments, arguments, strict=False)), **(keywords or {})}
        tensors = _tensors_in(given)
        device = given.get("device") or (tensors[0].device if tensors else torch.device("cpu"))
        if (plan.name in _COPIES and _is_plain_copy(given)) or not _has_values(device, tensors):
            return run()
        inputs = [one for name in plan.read if given.get(name) is not None for one in _inputs(name, given[name])]
        if plan.is_random:
            inputs.append(["generator", "random", _random_state(given.get("generator"), device)])
        result = run()
        if plan.is_collective:
            _wait_for(result[-1] if isinstance(result, tuple) else result)
        made = [*_tensors_in(result)[: _RESULT_COUNTS.get(plan.name)], *_tensors_in([*map(given.get, plan.written)])]
        if results := _bounded([_text_of(tensor) for tensor in {id(tensor): tensor for tensor in made}.values()]):
            place = {"step": self.step, "module": module, "line": line, "backward": backward, "device": str(device)}
            with self.lock:
                self.write({"number": self.count, "operator": op.name(), **place, "inputs": inputs, "results": results})
                self.count += 1
        return result


def _inputs(name: str, value: Any) -> list[list[str]]:
    if isinstance(value, Tensor):
        return [[name, "tensor", _text_of(value)]]
    if not _tensors_in(value):
        return [[name, "number", _text_of(value)]]
    return [[f"{name}[{at}]", "tensor", text] for at, text in enumerate(_bounded([*map(_text_of, value)]))]


def _has_values(device: Any, tensors: list[Tensor]) -> bool:
    is_captured = device.type == "cuda" and torch.cuda.is_current_stream_capturing()
    return not (is_captured or device.type == "meta" or any(tensor.is_meta for tensor in tensors))


def _wait_for(work: Any) -> None:
    # NCCL gives none for a call that is not asynchronous.
    if (unboxed := torch.distributed.Work.unbox(work)) is not None:
        unboxed.wait()


def _of_rank(path: str, rank: object) -> str:
    stem, extension = os.path.splitext(path)
    return f"{stem}.rank{rank}{extension}"


def _create(path: str) -> TextIO:
    if os.path.isfile(path):
        with open(path, "rb") as earlier:
            if not _START.startswith(earlier.read(len(_START))):
                raise ValueError(f"--record would replace {path!r}, which is not a trace")
    # With nothing held back, a run that is killed leaves all its lines, and a fork has none to write again.
    return open(os.path.abspath(path), "w", encoding="ascii", buffering=1)


def open_trace(path: str) -> TextIO:
    """Under torchrun, run.trace becomes run.rank0.trace and so on. Nothing but a trace is ever replaced."""
    has_ranks = os.environ.get("WORLD_SIZE", "1") != "1" and "RANK" in os.environ
    return _create(_of_rank(path, os.environ["RANK"]) if has_ranks else path)


def _run_recorded(path: str, function: Callable[..., object], rank: int, *arguments: Any) -> None:
    with recording(_create(_of_rank(path, rank))):
        function(rank, *arguments)


def _start_rank(path: str, function: Callable[..., object], *rest: Any) -> None:
    """In each process of `torch.multiprocessing.spawn`."""
    _usual_start(functools.partial(_run_recorded, path, function), *rest)


def _count_keras_steps(recorder: _Recorder, undo: contextlib.ExitStack) -> None:
    """Its optimisers are not PyTorch's."""
    base = sys.modules["keras.src.optimizers.base_optimizer"].BaseOptimizer
    usual = base._backend_apply_gradients

    def apply(*arguments: Any, **keywords: Any) -> None:
        usual(*arguments, **keywords)
        recorder.end_step()

    undo.callback(setattr, base, "_backend_apply_gradients", usual)
    base._backend_apply_gradients = apply


@contextlib.contextmanager
def recording(file: TextIO) -> Iterator[None]:
    """Of this thread and its backward passes. A run that fails still leaves a whole trace."""
    recorder, kernels = _Recorder(file), "isobit" if is_enabled() else "native"
    with file, contextlib.ExitStack() as undo:
        recorder.write(
            {"isobit_trace": VERSION, "kernels": kernels, "torch": torch.__version__, "isobit": ib.__version__}
        )
        undo.callback(recorder.end_run)
        undo.enter_context(torch.compiler.set_stance("force_eager"))
        undo.enter_context(register_module_forward_pre_hook(recorder.modules.enter))
        undo.enter_context(register_module_forward_hook(recorder.modules.leave, always_call=True))
        undo.enter_context(register_optimizer_step_post_hook(recorder.end_step))
        undo.callback(setattr, _spawn, "_wrap", _usual_start)
        vars(_spawn)["_wrap"] = functools.partial(_start_rank, file.name)
        sys.meta_path.insert(0, watch := ImportWatch("keras", functools.partial(_count_keras_steps, recorder, undo)))
        undo.callback(sys.meta_path.remove, watch)
        undo.enter_context(recorder)
        yield
