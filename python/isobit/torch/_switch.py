"""Turning it on and off."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import multiprocessing.spawn
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import torch
from torch._decomp import decompositions

from .. import _core
from .._devices import Device
from .._errors import choice
from . import _autocast, _capturing, _collectives, _compiler, _host_maths, _keras, _lanes, _optimizers, _transformers
from ._graphs import hooking_new_nodes
from ._import_watch import ImportWatch
from ._originals import Kernel, NotReproducibleError, Operator, native, users_line
from ._sparse import SPARSE_KERNELS
from ._table import DENSE_KEYS, OTHER_KEYS, entry_of, has_kernel, only_moves, operators, refusal

TESTED_VERSIONS = ("2.11", "2.16")
RULES = ("sm90", "sm80", "fma")
Rule = Literal["sm90", "sm80", "fma"]
#: PyTorch's own kernels outside aten. Of those for several processes, only sums round.
_VENDOR_SPACES = frozenset({"mkldnn", "mkl", "onednn", "quantized", "_quantized", "sparse", "prepacked", "inductor"})
_COLLECTIVE_SPACES = frozenset({"c10d", "symm_mem"})
#: What `enable` has changed, while it is in force.
status = SimpleNamespace(enabled=None)


class Choices(NamedTuple):
    accumulate: str
    device: str | None
    allow: frozenset[str]


class _Enabled:
    """All that `enable` has changed."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.undo = contextlib.ExitStack()
        self.libraries: dict[str, Any] = {}
        self.seen: set[Operator] = set()

    def is_allowed(self, op: Operator) -> bool:
        return bool(self.choices.allow and self.choices.allow & _names(op))

    def register(self, op: Operator, kernel: Kernel, key: str) -> None:
        if op.namespace not in self.libraries:
            self.libraries[op.namespace] = torch.library.Library(op.namespace, "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            self.libraries[op.namespace].impl(op, kernel, key, allow_override=True)

    def replace_kernels(self) -> None:
        """Of the operators that have come since the last call."""
        new = [op for op in operators() if op not in self.seen]
        self.seen.update(new)
        replacements = [(op, *found) for op in new for found in _kernels_of(op, self.is_allowed(op))]
        for op, kernel, key in [*replacements, *_autocast.kernels(op for op in new if op.namespace == "aten")]:
            self.register(op, kernel, key)

    def assign(self, owner: object, name: str, value: object) -> None:
        if hasattr(owner, name):
            # Read through its class, a method of C++ loses its binding.
            own = vars(owner) if isinstance(owner, type) else {}
            self.undo.callback(setattr, owner, name, own.get(name, getattr(owner, name)))
        else:
            self.undo.callback(delattr, owner, name)
        setattr(owner, name, value)

    def switch_off(self, read: Callable[[], bool], write: Callable[[bool], object]) -> None:
        self.undo.callback(write, read())
        write(False)

    def close(self) -> None:
        _lanes.drain_all()
        self.undo.close()
        for library in self.libraries.values():
            library._destroy()
        _core.set_torch_choices(0, "")


def _names(op: Operator) -> set[str]:
    """By which a user may allow it."""
    names = {op.name(), op._schema.name, op._schema.name.removesuffix("_")}
    return names | {name.partition("::")[2] for name in names}


def _reported(op: Operator, key: str) -> Kernel:
    run = functools.partial(native(op), key == "CUDA")

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        _report(op.name())
        return run(*arguments, **keywords)

    return kernel


@functools.cache
def _report(name: str) -> None:
    warnings.warn(
        f"Isobit cannot see inside {name}, whose bits may differ between devices (called at {users_line()})",
        stacklevel=1,
    )


def _kernels_of(op: Operator, is_allowed: bool) -> Iterator[tuple[Kernel, str]]:
    if collective := _collectives.kernel_of(op, is_allowed):
        yield collective
    elif is_allowed:
        return
    elif op.namespace == "aten":
        entry = entry_of(op)
        if entry.kernel:
            yield from ((entry.kernel, key) for key in entry.keys)
        for key in () if only_moves(op) else OTHER_KEYS:
            if op in SPARSE_KERNELS and key in ("SparseCPU", "SparseCUDA"):
                yield SPARSE_KERNELS[op], key
            elif has_kernel(op, key):
                yield refusal(op, "its tensors are not dense"), key
    elif op.namespace in _VENDOR_SPACES or (op.namespace in _COLLECTIVE_SPACES and "reduce" in op.name()):
        yield from ((refusal(op), key) for key in (*DENSE_KEYS, *OTHER_KEYS) if has_kernel(op, key))
    elif op.namespace not in _COLLECTIVE_SPACES:
        yield from ((_reported(op, key), key) for key in DENSE_KEYS if has_kernel(op, key))


def _upsample_linear(x: Any, *settings: Any) -> Any:
    return (torch._C._nn.upsample_bilinear2d if x.ndim == 4 else torch._C._nn.upsample_trilinear3d)(x, *settings)


def _close_bypasses(state: _Enabled) -> None:
    """Turns off what would choose by device or by host, or compute past the dispatcher."""
    state.undo.enter_context(_compiler.compiling())
    state.switch_off(torch._C._jit_texpr_fuser_enabled, torch._C._jit_set_texpr_fuser_enabled)
    state.switch_off(torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled)
    # Threads of autograd's own would change the order in which gradients are added.
    state.switch_off(torch._C._is_multithreading_enabled, torch._C._set_multithreading_enabled)
    # Whether the package is installed decides the order of an `einsum`.
    state.assign(torch.backends.opt_einsum, "enabled", False)
    # In PyTorch's deterministic mode, CUDA takes these in place of the operators.
    state.assign(decompositions, "_upsample_linear_vec", _upsample_linear)
    state.assign(decompositions, "_replication_pad", lambda x, widths: torch._C._nn.pad(x, widths, "replicate", None))
    for replacement in [
        *_autocast.replacements(),
        *_capturing.replacements(),
        *_compiler.replacements(state.is_allowed),
        *_lanes.replacements(),
        *_optimizers.replacements(state.is_allowed),
    ]:
        state.assign(*replacement)
    for module in (*_optimizers.optimizer_modules(), torch.nn.init):
        for function, code in _host_maths.rewritten(module):
            state.assign(function, "__code__", code)
            state.assign(module, _host_maths.HOOK, _host_maths.call)


class _InChild(NamedTuple):
    choices: Choices

    def __reduce__(self) -> tuple[Any, ...]:
        return _enable, (self.choices,)


def _follow_newcomers(state: _Enabled) -> None:
    """Spawned processes, extensions and libraries, which may come later, and Triton's kernels."""
    prepare, load = multiprocessing.spawn.get_preparation_data, torch.ops.load_library
    state.assign(
        multiprocessing.spawn, "get_preparation_data", lambda name: {**prepare(name), "isobit": _InChild(state.choices)}
    )

    def load_library(path: str) -> None:
        load(path)
        state.replace_kernels()

    def adapt(library: Any) -> None:
        for replacement in list(library.replacements()):
            state.assign(*replacement)

    state.assign(torch.ops, "load_library", load_library)
    for library in (_keras, _transformers):
        adapt(library)
        sys.meta_path.insert(0, watch := ImportWatch(library.MODULE, functools.partial(adapt, library)))
        state.undo.callback(sys.meta_path.remove, watch)
    # Asking whether CUDA is available would start it, before a script has chosen its GPUs or forked.
    if torch.backends.cuda.is_built() and importlib.util.find_spec("triton"):
        hooks = importlib.import_module("triton").knobs.runtime.launch_enter_hook
        report = lambda launch: _report(f"the Triton kernel {launch.get()['name']}")  # noqa: E731
        hooks.add(report)
        state.undo.callback(hooks.remove, report)


def _require_enabled(_gradients: object) -> None:
    if status.enabled is None:
        raise NotReproducibleError(
            f"this graph was recorded under isobit.torch, so its backward pass must be too (called at {users_line()}). "
            "Call it within the block, or detach() the result"
        )


def _enable(choices: Choices) -> None:
    disable()
    state = _Enabled(choices)
    try:
        state.undo.enter_context(hooking_new_nodes(_require_enabled))
        _close_bypasses(state)
        state.replace_kernels()
        _follow_newcomers(state)
        _core.set_torch_choices(RULES.index(choices.accumulate), choices.device or "")
    except BaseException:
        state.close()
        raise
    status.enabled = state


def enable(*, accumulate: Rule = "sm90", device: str | None = None, allow: Iterable[str] = ()) -> None:
    """From now on, PyTorch's operations in this process give the same bits on every device, or raise.

    `accumulate` is the rule for products of half types. With a `device` such as "opencl", operations on the CPU's
    tensors are computed there, by copying. `allow` names operators that may run PyTorch's own kernels.
    """
    rule = RULES[choice("a rule", accumulate, RULES)]
    allowed = frozenset([allow] if isinstance(allow, str) else allow)
    # An extension's operators, which have their library's name, may come later.
    plain = {name for name in allowed if "::" not in name}
    if plain and (unknown := plain.difference(*map(_names, operators()))):
        raise ValueError(f"enable: there is no operator {min(unknown)!r}; give the name that the error gave")
    if not torch.__version__.startswith(tuple(f"{version}." for version in TESTED_VERSIONS)):
        warnings.warn(
            f"isobit.torch has been tested with PyTorch {' and '.join(TESTED_VERSIONS)}, not {torch.__version__}. "
            "Operators that it does not know will raise, but PyTorch may choose by device in new places",
            stacklevel=2,
        )
    worker = None if device is None else str(Device(device))
    _enable(Choices(rule, None if worker == "cpu" else worker, allowed))


def disable() -> None:
    """Leaves PyTorch as `enable` found it."""
    state, status.enabled = status.enabled, None
    if state is not None:
        state.close()


def is_enabled() -> bool:
    return status.enabled is not None


@contextlib.contextmanager
def reproducible(*, accumulate: Rule = "sm90", device: str | None = None, allow: Iterable[str] = ()) -> Iterator[None]:
    """`enable` for a block, and for the whole process meanwhile. A `backward` that comes after it raises."""
    before = status.enabled and status.enabled.choices
    enable(accumulate=accumulate, device=device, allow=allow)
    try:
        with _autocast.on_both_devices():
            yield
    finally:
        _enable(before) if before else disable()
