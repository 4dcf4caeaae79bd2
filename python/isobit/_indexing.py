"""What Python can put between brackets."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

from . import _core
from ._array import Array
from ._conversion import asarray, device_among
from ._errors import NotAnArrayError
from ._typing import SEQUENCES


def convert_index(item: Any, indexed: object) -> int | Array:
    """For what is not a plain integer, a slice, None or `...`: an integer, or an array beside the indexed one."""
    if isinstance(item, SupportsIndex) and not hasattr(item, "ndim") and not isinstance(item, bool):
        return operator.index(item)
    try:
        array = asarray(item, device=device_among((indexed,)))
    except NotAnArrayError:
        raise IndexError(f"an index cannot be of type {type(item).__name__}") from None
    if array.size == 0 and isinstance(item, SEQUENCES):
        return _core.astype(array, int, None)
    is_host_integer = array.ndim == 0 and array.dtype.kind in "iu" and not _core.has_dlpack(item)
    return operator.index(item) if is_host_integer else array


class _IndexWriter:
    """`s_[1:, ::2]` is the index itself."""

    def __getitem__(self, index: Any) -> Any:
        return index


s_ = _IndexWriter()
