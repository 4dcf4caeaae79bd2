from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

import isobit as ib


def _of_tensor(tensor: Tensor) -> str:
    # Some gradients are known to be zero, and have no memory.
    values = (tensor.clone() if tensor._is_zerotensor() else tensor).detach().to_dense().resolve_conj()
    return ib.digest(torch.view_as_real(values) if values.is_complex() else values)


def _lines(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, torch.nn.Module | torch.optim.Optimizer):
        yield from _lines(value.state_dict(), path)
    elif isinstance(value, Mapping):
        for name in sorted(value, key=repr):
            yield from _lines(value[name], f"{path}[{name!r}]")
    elif isinstance(value, list | tuple):
        for place, item in enumerate(value):
            yield from _lines(item, f"{path}[{place}]")
    elif isinstance(value, Tensor):
        yield f"{path} {_of_tensor(value)}\n"
    elif value is None or isinstance(value, bool | int | float | str):
        yield f"{path} {float(value) if isinstance(value, float) else value!r}\n"
    else:
        raise TypeError(f"digest: takes tensors, modules and state dicts, but x{path} is a {type(value).__name__}")


def digest(x: Any) -> str:
    """Of a tensor, which is `isobit.digest`, or of a module, an optimiser, a state dict or a list of them.

    It covers names, types, shapes and bits, and not devices or strides.
    """
    if isinstance(x, Tensor):
        return _of_tensor(x)
    return hashlib.blake2b("".join(_lines(x, "")).encode(), digest_size=16).hexdigest()
