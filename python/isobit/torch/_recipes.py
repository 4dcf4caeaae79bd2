"""Operators that are composed in Python, of others and of rows.

A recipe serves each overload whose arguments it has parameters for. Its forms in place and with `out` follow from it.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._prims_common.wrappers import _maybe_resize_out as resize_out

from ._kernels import base_name
from ._originals import Kernel, Operator

Function = TypeVar("Function", bound=Kernel)

_RECIPES: defaultdict[str, list[Kernel]] = defaultdict(list)
#: Those that stand above autograd, which then differentiates what they call.
_COMPOSITES: defaultdict[str, list[Kernel]] = defaultdict(list)


def recipe(names: str, table: defaultdict[str, list[Kernel]] = _RECIPES) -> Callable[[Function], Function]:
    """For the operators of these names. One that ends in "_" changes its first argument."""

    def register(function: Function) -> Function:
        for name in names.split():
            table[name].append(function)
        return function

    return register


def composite(names: str) -> Callable[[Function], Function]:
    return recipe(names, _COMPOSITES)


def with_destinations(op: Operator, function: Kernel) -> Kernel:
    """The kernel of an overload that may write in place or to `out`, from the function's plain form."""
    outs = [argument.name for argument in op._schema.arguments if argument.is_out]
    may_cast = torch.Tag.pointwise in op.tags

    def stored(result: Tensor, out: Tensor) -> Tensor:
        if not (torch.can_cast(result.dtype, out.dtype) if may_cast else result.dtype is out.dtype):
            raise RuntimeError(f"result type {result.dtype} can't be cast to the desired output type {out.dtype}")
        if not outs and result.shape != out.shape:
            raise RuntimeError(f"output with shape {list(out.shape)} doesn't match the shape {list(result.shape)}")
        return resize_out(out, result.shape).copy_(result)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        given = [keywords.pop(name) for name in outs] or arguments[:1]
        results = function(*arguments, **keywords)
        if len(given) == 1:
            return stored(results, given[0])
        return tuple(stored(result, out) for result, out in zip(results, given, strict=True))

    return kernel if outs or base_name(op)[1] else function


def recipe_kernel(op: Operator, above_autograd: bool = False) -> Kernel | None:
    name, is_in_place = base_name(op)
    inputs = [argument for argument in op._schema.arguments if not argument.is_out]
    names = [argument.name for argument in inputs]
    for key in (name, name + "_"):
        for function in (_COMPOSITES if above_autograd else _RECIPES).get(key, ()):
            parameters = inspect.signature(function).parameters.values()
            if any(one.kind is one.VAR_KEYWORD for one in parameters) or {one.name for one in parameters} >= set(names):
                defaults = {argument.name: argument.default_value for argument in inputs}
                kernel = _by_name(function, names, defaults, copies=key != name and not is_in_place)
                return kernel if key != name and is_in_place else with_destinations(op, kernel)
    return None


def _by_name(function: Kernel, names: list[str], defaults: dict[str, Any], copies: bool) -> Kernel:
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        if copies:
            arguments = (arguments[0].clone(), *arguments[1:])
        return function(**{**defaults, **dict(zip(names, arguments, strict=False)), **keywords})

    return kernel
