"""NumPy's `random`: `default_rng`, and the older functions that share one stream.

A seed gives the same numbers on every device, but not those of NumPy.
"""

from __future__ import annotations

from typing import Any

from .._errors import absent
from ._generator import Generator


def default_rng(seed: Any = None) -> Generator:
    return seed if isinstance(seed, Generator) else Generator(seed)


class RandomState(Generator):
    """A Generator with NumPy's older methods."""

    def seed(self, seed: Any = None) -> None:
        Generator.__init__(self, seed)

    def get_state(self) -> Any:
        return self.__getstate__()

    def set_state(self, state: Any) -> None:
        self.__setstate__(state)

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)

    random_sample = Generator.random


_shared = RandomState()
_METHODS = [name for name in dir(_shared) if not name.startswith("_") and name not in ("integers", "spawn")]
globals().update({name: getattr(_shared, name) for name in _METHODS})
__all__ = ["Generator", "RandomState", "default_rng", *_METHODS]


def __getattr__(name: str) -> Any:
    raise absent(__name__, name)
