"""Keras chooses by device itself: cuDNN for recurrent layers, and float32 in place of float16 on the CPU."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import torch


def _unnamed(get_device: Callable[[], Any]) -> Callable[[], Any]:
    """Keras compares the device with "cpu" and "cuda", which a `torch.device` never equals."""
    return lambda: device if (device := get_device()) == "meta" else torch.device(device)


def replacements() -> Iterator[tuple[ModuleType, str, object]]:
    for name, module in list(sys.modules.items()):
        if name.startswith("keras.src.backend.torch."):
            if name.endswith((".numpy", ".nn")) and hasattr(module, "get_device"):
                yield module, "get_device", _unnamed(module.get_device)
            if hasattr(module, "_is_cuda_cudnn_available"):
                yield module, "_is_cuda_cudnn_available", lambda: False


class ImportWatch(importlib.abc.MetaPathFinder):
    """Calls a function once Keras has been imported."""

    def __init__(self, then: Callable[[], None]) -> None:
        self.then = then

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        # Another watch may stand behind this one.
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if name == "keras" else []
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is not None and spec.loader is not None:
            run = spec.loader.exec_module

            def run_and_tell(module: ModuleType) -> None:
                run(module)
                if self in sys.meta_path:
                    self.then()

            spec.loader.exec_module = run_and_tell  # type: ignore[method-assign]
        return spec
