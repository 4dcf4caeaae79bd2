"""Keras chooses by device itself: cuDNN for recurrent layers, and float32 in place of float16 on the CPU."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import torch

MODULE = "keras"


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
