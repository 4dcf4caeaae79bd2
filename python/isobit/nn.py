"""The layers of neural networks and their gradients, on arrays. `isobit.torch` gives them to PyTorch's programs.

They take floats, and half types work in float32. A `gradient` is that of the layer's result.
"""

from __future__ import annotations

from . import _generated_nn
from ._generated_nn import *  # noqa: F403

__all__ = _generated_nn.__all__
