"""NumPy's interface: `import isobit.numpy as np`.

It has all of `isobit`, with NumPy's meaning where the two differ, and NumPy's further spellings. What is absent raises
AttributeError, and a parameter that is absent raises TypeError. docs/numpy.md lists the differences.
"""

# The order matters: later imports replace some of the names of earlier ones.
# ruff: noqa: F403, I001
# mypy: disable-error-code="assignment, no-redef"

from typing import Any as _Any

import isobit as _isobit
from isobit import *

import isobit.numpy.linalg as linalg
import isobit.numpy.random as random
import isobit.numpy.testing as testing
from .._errors import absent as _absent
from .._standard import __array_namespace_info__  # noqa: F401
from . import _building, _files, _indices, _numerical, _types, _ufuncs
from ._building import *
from ._files import *
from ._indices import *
from ._numerical import *
from ._types import *
from ._ufuncs import *

vecdot = linalg.vecdot
globals().update(_ufuncs.wrapped(globals()))

__version__ = _isobit.__version__
__array_api_version__ = _isobit.__array_api_version__
__all__ = ["linalg", "random", "testing"]
for _part in (_isobit, _building, _files, _indices, _numerical, _types, _ufuncs):
    # Under `import *`, Python's own `eval` must stay.
    __all__ += sorted(set(_part.__all__) - {*__all__, "eval"})


def __getattr__(name: str) -> _Any:
    raise _absent(__name__, name)
