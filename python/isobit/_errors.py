"""Messages. One about an argument names the call, then what arrived, then the remedy."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from types import FrameType

from . import _core

# These serve operators, indexing and several functions, so nobody has written their names.
_UNWRITTEN = ("method", "function", "convert_argument", "values_for")
_PACKAGES = ("isobit", "isobit.numpy", "isobit.torch")


class NotAnArrayError(TypeError):
    """Tells operators to let the other operand try."""


def _public_call() -> str | None:
    """The function or class through which the user's code has entered the package."""
    entry: FrameType = sys._getframe()
    while entry.f_back is not None and entry.f_back.f_globals.get("__package__") in _PACKAGES:
        entry = entry.f_back
    name = entry.f_code.co_name
    if name == "__init__":
        return type(entry.f_locals["self"]).__name__
    return None if name.startswith(("_", "<")) or name in _UNWRITTEN or name == "named" else name


def named(message: str) -> str:
    """The message under the name that the user has called, in place of that of the compiled function behind it."""
    call = _public_call()
    subject, colon, rest = message.partition(": ")
    if call is None:
        return message
    if colon and subject.isidentifier():
        return f"{call}: {rest}" if hasattr(_core, subject) or subject == "slice" else message
    return f"{call}: {message}"


def absent(module: str, name: str) -> AttributeError:
    """For a name that NumPy may have."""
    is_complex = name.startswith(("complex", "cdouble", "csingle")) or name in ("fft", "eig", "eigvals", "roots")
    reason = ": Isobit has no complex types" if is_complex else ""
    return AttributeError(f"module {module!r} has no attribute {name!r}{reason}")


def warn(note: str) -> None:
    """The default for `on_note`."""
    warnings.warn(note, stacklevel=3)


def choice(noun: str, word: object, words: Sequence[str]) -> int:
    """The position of a word. The command writes "side-by-side" and C++ `side_by_side`, so both will do."""
    for position, known in enumerate(words):
        if isinstance(word, str) and word.replace("-", "_") == known.replace("-", "_"):
            return position
    raise ValueError(named(f"{word!r} is not {noun}; those are {', '.join(words)}"))


def whole_ddof(ddof: float, correction: float | None) -> int:
    """NumPy has two names for it, and takes floats."""
    if correction is None and type(ddof) is int:
        return ddof
    if correction is not None and ddof != 0:
        raise ValueError(named("ddof and correction are two names for one thing; give only one"))
    value = ddof if correction is None else correction
    if not float(value).is_integer():
        raise ValueError(named(f"ddof must be a whole number, not {value}"))
    return int(value)
