"""How a function of the registry is called, and how its peers spell the same work.

A call is an expression in `xp`, the library, and the inputs of inputs.py. `sp` is SciPy or CuPy's copy of it, `F` is
`torch.nn.functional`, and `rng` is a generator of NumPy's or CuPy's.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

WIDE = ("float32", "float32", "float64")
FLOATS = (*WIDE, "float32", "float16", "bfloat16")
INTEGERS = ("int32", "int64", "uint8")
NUMBERS = (*FLOATS, "int32", "int64")


@dataclass(frozen=True)
class Call:
    """A peer's spelling is ours unless it is given. An empty one means that the peer has none."""

    function: str
    ours: str
    numpy: str | None = None
    torch: str | None = None
    types: tuple[str, ...] = FLOATS
    # In NumPy's terms, where the peers leave the result open.
    oracle: str | None = None
    # Random draws can agree only in their mean and spread.
    is_random: bool = False


def alike(names: str, arguments: str, types: tuple[str, ...] = FLOATS, torch: str | None = None) -> Iterator[Call]:
    """`torch` has {} for the name."""
    for name in names.split():
        yield Call(name, f"xp.{name}({arguments})", torch=torch and torch.format(name), types=types)
