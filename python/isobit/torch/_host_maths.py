"""Python's `**` and `math.cos` call the host's maths library, whose last bits differ between hosts.

PyTorch's optimisers, schedules and initialisers use them on plain numbers. `**` cannot be overridden for floats, so
those functions are compiled again from their source, with calls to ours in its place.
"""

from __future__ import annotations

import ast
import functools
import inspect
import math
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import isobit as ib

#: The name under which the rewritten code finds `call`.
HOOK = "_isobit_host_maths"
_FUNCTIONS = frozenset({"cos", "sin", "exp", "log", "erf", "pow"})


@functools.lru_cache(maxsize=256)
def _computed(name: str, *numbers: float) -> float:
    return getattr(ib, name)(*(ib.full((), float(number), device="cpu") for number in numbers)).item()


def call(name: str, *operands: Any) -> Any:
    """The host's result says which type it is, and raises Python's errors."""
    usual = operands[0] ** operands[1] if name == "**" else getattr(math, name)(*operands)
    if not isinstance(usual, float) or (name == "log" and len(operands) == 2):
        return usual
    ours = _computed(name.replace("**", "pow"), *operands)
    # A result with few digits is exact on every host.
    return usual if math.ldexp(math.frexp(usual)[0], 30).is_integer() else ours


class _Rewriter(ast.NodeTransformer):
    def _call(self, node: ast.expr, name: str, operands: list[ast.expr]) -> ast.expr:
        call = ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(name), *operands], [])
        return ast.fix_missing_locations(ast.copy_location(call, node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self._call(node, "**", [node.left, node.right]) if isinstance(node.op, ast.Pow) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(ast.Name("math"), name) if name in _FUNCTIONS:
                return self._call(node, name, node.args)
        return node


def codes_of(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_of(constant)


def functions_of(space: Any) -> Iterator[FunctionType]:
    for value in vars(space).values():
        if isinstance(value, type) and isinstance(space, ModuleType) and value.__module__ == space.__name__:
            yield from functions_of(value)
        elif isinstance(value, FunctionType | staticmethod) and isinstance(
            found := inspect.unwrap(value), FunctionType
        ):
            yield found


@functools.cache
def rewritten(module: ModuleType) -> list[tuple[FunctionType, CodeType]]:
    """New code for the module's functions that need it."""
    file = inspect.getfile(module)
    whole = compile(_Rewriter().visit(ast.parse(inspect.getsource(module))), file, "exec", dont_inherit=True)
    changed = {
        (file, code.co_firstlineno, code.co_name): code
        for code in codes_of(whole)
        if any(HOOK in inner.co_names for inner in codes_of(code))
    }
    places = {
        function: (function.__code__.co_filename, function.__code__.co_firstlineno, function.__code__.co_name)
        for function in functions_of(module)
    }
    return [(function, changed[place]) for function, place in places.items() if place in changed]
