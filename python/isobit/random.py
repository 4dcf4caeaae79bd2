"""Random numbers. Element `i`, in row-major order, depends on the key and on `i` alone, on every device.

A key is a Key or an integer seed, and has no state: the same call gives the same values again. The arrays are lazy and
take no memory. They are not fit for cryptography.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

from . import _core, _generated_random
from ._errors import named
from ._generated_random import *  # noqa: F403

__all__ = ["Key"]
__all__ += _generated_random.__all__


class Key:
    """Names a stream of random numbers by a seed from 0 to 2**64 - 1, or by the text that `str` gives."""

    __slots__ = ("_seed",)

    def __init__(self, seed: SupportsIndex | str) -> None:
        self._seed = _core.parse_key(seed) if isinstance(seed, str) else operator.index(seed)
        if not 0 <= self._seed < 2**64:
            raise ValueError(named(f"a seed must be from 0 to 2**64 - 1, not {seed}"))

    @staticmethod
    def from_entropy() -> Key:
        """A key that differs each time. Print it, and the run can be repeated."""
        return Key(_core.random_key())

    @property
    def seed(self) -> int:
        """The key as an integer."""
        return self._seed

    def child(self, index: SupportsIndex) -> Key:
        """The key of a stream that is independent of this one and of its other children."""
        return Key(_core.child_key(self._seed, index))

    def split(self, count: int = 2) -> list[Key]:
        """The first `count` children."""
        if count < 0:
            raise ValueError(f"split: the count must not be negative, but is {count}")
        return [self.child(index) for index in range(count)]

    def __index__(self) -> int:
        return self._seed

    def __eq__(self, other: object) -> bool:
        return self._seed == other._seed if isinstance(other, Key) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._seed)

    def __str__(self) -> str:
        return f"{self._seed:#018x}"

    def __repr__(self) -> str:
        return f"Key({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Key, (self._seed,)


def _refusing_numpys_form(draw: Callable[..., Any], count: int = 0) -> Any:
    """NumPy's parameters would be taken for a seed and a shape, and give other numbers with no error.

    With `count` arguments and no keywords, a call is NumPy's unless it starts with a Key.
    """
    name = draw.__name__

    def checked(*arguments: Any, **keywords: Any) -> Any:
        if keywords:
            is_numpys = "size" in keywords or not (arguments or "key" in keywords)
        else:
            is_numpys = len(arguments) in (0, count) or (count == 3 and _are_a_centre_and_a_width(*arguments))
        seed = arguments[0] if arguments else None
        if type(seed) is float or (is_numpys and type(seed) is not Key):
            raise TypeError(
                f"{name}: this is NumPy's form of the call, which `import isobit.numpy as np` takes; here, write "
                f"{name}(Key(seed), ...), and see help({name})"
            )
        return draw(*arguments, **keywords)

    # Messages take the name from the code.
    checked.__code__ = checked.__code__.replace(co_name=name)
    return functools.wraps(draw)(checked)


def _are_a_centre_and_a_width(first: Any, second: Any = None, *rest: Any) -> bool:
    return type(second) is float or (type(second) is int and second == 1 and not rest and first == 0)


globals().update(
    normal=_refusing_numpys_form(_generated_random.normal, 3),
    uniform=_refusing_numpys_form(_generated_random.uniform, 3),
    exponential=_refusing_numpys_form(_generated_random.exponential),
    permutation=_refusing_numpys_form(_generated_random.permutation, 1),
)


def __getattr__(name: str) -> object:
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}; NumPy's functions are in isobit.numpy.random")
