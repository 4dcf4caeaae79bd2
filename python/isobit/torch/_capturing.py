"""CUDA graphs whose random numbers are new at each replay, and are those of eager mode.

A seed is an argument of its kernels. During capture it is a marker, by which those kernels are found afterwards. Each
replay draws the seeds in their order, and writes them there.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import secrets
import weakref
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_uint, c_void_p
from typing import Any, ClassVar

import torch
from torch import Tensor

from ._originals import NotReproducibleError, users_line
from ._seeds import draw_seed, next_seed, seeds_from

_KERNEL_NODE = 0


class Seed:
    """Its marker stands for its value in every graph, for as long as it lives."""

    by_marker: ClassVar[weakref.WeakValueDictionary[int, Seed]] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self.marker = self.value = secrets.randbits(62) | 1 << 62
        Seed.by_marker[self.marker] = self


class _Launch(ctypes.Structure):
    """`CUDA_KERNEL_NODE_PARAMS_v2`."""

    _fields_ = (
        ("function", c_void_p),
        ("sizes", c_uint * 7),
        ("arguments", ctypes.POINTER(c_void_p)),
        ("extra", c_void_p),
        ("kernel", c_void_p),
        ("context", c_void_p),
    )


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: Any) -> None:
    if error := getattr(_driver(), name)(*arguments):
        raise RuntimeError(f"{name} failed with CUDA's error {error}, for the random numbers of a graph")


class _Kernel:
    """A node, with its own copy of its arguments."""

    def __init__(self, node: c_void_p) -> None:
        self._node, self._launch = node, _Launch()
        self._words: list[Any] = []
        _call("cuGraphKernelNodeGetParams_v2", node, byref(self._launch))
        function, offset, size = c_void_p(self._launch.function), c_size_t(), c_size_t()
        while self._launch.arguments and not _driver().cuFuncGetParamInfo(
            function, c_size_t(len(self._words)), byref(offset), byref(size)
        ):
            words = (ctypes.c_uint64 * -(-size.value // 8))()
            ctypes.memmove(words, self._launch.arguments[len(self._words)], size.value)
            self._words.append(words)
        self._launch.arguments = (c_void_p * len(self._words))(*map(ctypes.addressof, self._words))
        seeds = Seed.by_marker
        self.seeds = [
            (words, at, seeds[word])
            for words in self._words
            for at, word in enumerate(words)
            if word >> 62 == 1 and word in seeds
        ]

    def update(self, executable: c_void_p) -> None:
        for words, at, seed in self.seeds:
            words[at] = seed.value
        _call("cuGraphExecKernelNodeSetParams_v2", executable, self._node, byref(self._launch))


def _seeded_kernels(graph: Any) -> Iterator[_Kernel]:
    handle, count, kind = c_void_p(graph.raw_cuda_graph()), c_size_t(), ctypes.c_int()
    _call("cuGraphGetNodes", handle, None, byref(count))
    nodes = (c_void_p * count.value)()
    if count.value:
        _call("cuGraphGetNodes", handle, nodes, byref(count))
    for node in map(c_void_p, nodes):
        _call("cuGraphNodeGetType", node, byref(kind))
        if kind.value == _KERNEL_NODE and (kernel := _Kernel(node)).seeds:
            yield kernel


class _Capture:
    def __init__(self) -> None:
        self.draws: list[tuple[Seed, Any, Tensor, str]] = []
        self.kernels: list[_Kernel] = []
        self.undo = contextlib.ExitStack()
        self.undo.enter_context(seeds_from(self._draw))

    def _draw(self, generator: Any, tensor: Tensor) -> int:
        if not tensor.is_cuda:
            return next_seed(generator, tensor)
        self.draws.append((seed := Seed(), generator, torch.empty(0, device=tensor.device), users_line()))
        return seed.marker

    def find_kernels(self, graph: Any) -> None:
        # Even a graph that draws nothing may have the gradient of attention from one that does.
        self.kernels = list(_seeded_kernels(graph)) if Seed.by_marker else []
        found = {seed for kernel in self.kernels for _, _, seed in kernel.seeds}
        for seed, _, _, line in self.draws:
            if seed not in found:
                raise NotReproducibleError(
                    f"the random numbers that are drawn at {line} would be the same at each replay of this CUDA graph. "
                    "Draw them outside it"
                )

    def replay(self, reference: weakref.ref[Any]) -> None:
        graph: Any = reference()
        for seed, generator, tensor, _ in self.draws:
            seed.value = draw_seed(generator, tensor)
        try:
            executable = c_void_p(graph.raw_cuda_graph_exec())
        except RuntimeError:
            graph.instantiate()
            executable = c_void_p(graph.raw_cuda_graph_exec())
        for kernel in self.kernels:
            kernel.update(executable)
        type(graph).replay(graph)


def replacements() -> Iterator[tuple[object, str, object]]:
    kind = torch.cuda.CUDAGraph
    make, begin, end = kind.__init__, kind.capture_begin, kind.capture_end

    def make_kept(self: Any, keep_graph: bool = False) -> None:
        # Only while the graph itself is kept can its nodes be changed.
        make(self, True)
        self._isobit_instantiates = not keep_graph

    def begin_with_markers(self: Any, *arguments: Any, **keywords: Any) -> None:
        if not hasattr(self, "_isobit_instantiates"):
            raise NotReproducibleError("this CUDAGraph was made before isobit.torch.enable: make it afterwards")
        begin(self, *arguments, **keywords)
        vars(self).pop("replay", None)
        self._isobit_capture = _Capture()

    def end_with_markers(self: Any) -> None:
        capture = vars(self).pop("_isobit_capture")
        capture.undo.close()
        end(self)
        try:
            capture.find_kernels(self)
        except BaseException:
            self.reset()
            raise
        if self._isobit_instantiates:
            self.instantiate()
        if capture.kernels:
            # This outlasts `disable`.
            self.replay = functools.partial(capture.replay, weakref.ref(self))

    yield kind, "__init__", make_kept
    yield kind, "capture_begin", begin_with_markers
    yield kind, "capture_end", end_with_markers
