"""One array on several devices. Every result has the bits that one device gives, whatever the split."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, SupportsIndex

from . import _core, _dtypes
from ._array import Array
from ._conversion import asarray
from ._devices import Device
from ._errors import NotAnArrayError, named
from ._partials import Partial, wrap_partial
from ._typing import ArrayLike, Axes, DeviceLike, DTypeLike


def _operator(name: str, *, reflected: bool = False) -> Callable[[Sharded, Sharded | ArrayLike], Sharded]:
    def method(self: Sharded, other: Sharded | ArrayLike, /) -> Any:
        if isinstance(other, Sharded):
            return _wrap(_core.sharded_binary(name, self.shards, self.axis, None, other.shards, other.axis, reflected))
        try:
            operand = other if type(other) in (bool, int, float) else _as_array(other)
        except NotAnArrayError:
            return NotImplemented
        return _wrap(_core.sharded_binary(name, self.shards, self.axis, operand, (), 0, reflected))

    method.__doc__ = f"`{name}` of each element."
    return method


def _both_ways(name: str) -> tuple[Callable[[Sharded, Sharded | ArrayLike], Sharded], ...]:
    return _operator(name), _operator(name, reflected=True)


class Sharded:
    """An immutable array that is cut along one axis: `concatenate(shards, axis)`, with each shard on its own device.

    `shard` cuts up an array. Operators work as on arrays, and `map_shards` applies any other elementwise function. A
    reduction's result is on the device of the first shard.
    """

    __slots__ = ("_axis", "_shape", "_shards")
    __module__ = "isobit"
    # Makes `ndarray + sharded` ours to compute.
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]
    _shards: tuple[Array, ...]
    _axis: int
    _shape: tuple[int, ...]

    def __init__(self, shards: Iterable[ArrayLike], axis: SupportsIndex = 0) -> None:
        self._shards, self._axis, self._shape = _core.sharded_from([asarray(piece) for piece in shards], axis)

    @property
    def shards(self) -> tuple[Array, ...]:
        """The pieces, in order. They are read-only."""
        return tuple(map(_core.read_only, self._shards))

    @property
    def axis(self) -> int:
        """The axis that is cut. Never negative."""
        return self._axis

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the whole."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def dtype(self) -> _dtypes.DType:
        """The type of the elements."""
        return self._shards[0].dtype

    @property
    def devices(self) -> tuple[Device, ...]:
        """Where each shard is."""
        return tuple(piece.device for piece in self._shards)

    @property
    def lengths(self) -> tuple[int, ...]:
        """Of each shard, along `axis`."""
        return tuple(piece.shape[self._axis] for piece in self._shards)

    def gather(self, device: DeviceLike = None) -> Array:
        """The whole array on one device; by default that of the first shard."""
        return _core.sharded_gather(self._shards, self._axis, device)

    def eval(self) -> Sharded:
        """Computes and keeps every shard, as `isobit.eval` does."""
        return _wrap(_core.sharded_eval(self._shards, self._axis))

    def astype(self, dtype: DTypeLike) -> Sharded:
        """The elements as another type."""
        return self._each(lambda piece: _core.astype(piece, dtype, None))

    def _each(self, elementwise: Callable[[Array], Array]) -> Sharded:
        return Sharded(map(elementwise, self._shards), self._axis)

    def _reduce(self, name: str, axis: Axes, keepdims: bool, ddof: int = 0) -> Array:
        return _core.sharded_reduce(self._shards, self._axis, name, axis, ddof, keepdims)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """As `isobit.sum`."""
        return self._reduce("sum", axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """As `isobit.mean`."""
        return self._reduce("mean", axis, keepdims)

    def var(self, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
        """As `isobit.var`."""
        return self._reduce("var", axis, keepdims, ddof)

    def std(self, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
        """As `isobit.std`."""
        return self._reduce("std", axis, keepdims, ddof)

    def norm(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """The root of the sum of squares, rounded once."""
        return self._reduce("norm", axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """As `isobit.min`."""
        return self._reduce("min", axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """As `isobit.max`."""
        return self._reduce("max", axis, keepdims)

    def _products(self, other: Sharded, axis: SupportsIndex | None, keepdims: bool) -> Array:
        if not isinstance(other, Sharded):
            raise TypeError(named(f"expected a Sharded, not {type(other).__name__}; cut it alike with shard()"))
        return _core.sharded_vecdot(self._shards, self._axis, other._shards, other._axis, axis, keepdims)

    def vecdot(self, other: Sharded, /, *, axis: SupportsIndex = -1, keepdims: bool = False) -> Array:
        """As `isobit.vecdot`. `other` has the same number of axes, and is cut alike."""
        return self._products(other, axis, keepdims)

    def dot(self, other: Sharded, /) -> Array:
        """`vecdot` of two vectors."""
        return self._products(other, None, False)

    def partial_sum(self, axis: Axes = None, *, keepdims: bool = False) -> Partial:
        """For merging with more. The axes must include the one that is cut."""
        return wrap_partial(_core.sharded_partial(self._shards, self._axis, axis, keepdims, False))

    def partial_moments(self, axis: Axes = None, *, keepdims: bool = False) -> Partial:
        """`partial_sum` with the sum of squares too."""
        return wrap_partial(_core.sharded_partial(self._shards, self._axis, axis, keepdims, True))

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("pow")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __lt__, __gt__ = _both_ways("less")
    __le__, __ge__ = _both_ways("less_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]

    def __neg__(self) -> Sharded:
        return self._each(Array.__neg__)

    def __abs__(self) -> Sharded:
        return self._each(Array.__abs__)

    def __invert__(self) -> Sharded:
        return self._each(Array.__invert__)

    @classmethod
    def __torch_function__(cls, function: Any, *_arguments: object, **_keywords: object) -> Any:
        # After a TypeError, `tensor += sharded` would rebind its name and leave the tensor as it was.
        name = function.__name__
        if name.startswith("__i") or (name.endswith("_") and not name.endswith("__")):
            raise ValueError("a Sharded cannot be written into a tensor; use its gather()")
        return NotImplemented

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise NotAnArrayError("a Sharded is not one array: use map_shards(function, x), its own methods, or x.gather()")

    def __bool__(self) -> NoReturn:
        raise ValueError("a sharded array is neither true nor false; use its min() or max()")

    def __repr__(self) -> str:
        devices = tuple(map(str, self.devices))
        return f"Sharded(shape={self.shape}, dtype={self.dtype}, axis={self.axis}, {devices=}, lengths={self.lengths})"


def _wrap(fields: tuple[Any, ...]) -> Sharded:
    array = object.__new__(Sharded)
    array._shards, array._axis, array._shape = fields
    return array


def _as_array(value: ArrayLike) -> Array:
    """Host data goes to its devices from the CPU, not by way of the preferred one."""
    return asarray(value, device=None if _core.has_dlpack(value) else "cpu")


def shard(
    a: ArrayLike, devices: Sequence[DeviceLike], axis: SupportsIndex = 0, lengths: Sequence[int] | None = None
) -> Sharded:
    """Cuts an array along `axis`, one shard for each entry of `devices`: as evenly as can be, or into `lengths`.

    Random numbers, ranges, constants and what is computed from them alone are not copied, so they may be of any size:
    each device makes its own part, when it needs it.
    """
    return _wrap(_core.shard(_as_array(a), devices, axis, () if lengths is None else lengths))


def map_shards(function: Callable[..., Array], /, *operands: Sharded | ArrayLike) -> Sharded:
    """Calls `function` with each shard of the operands in turn, and returns the results as the shards of a new array.

    The sharded operands, of which there is at least one, are cut alike. Other arrays broadcast against them, and their
    matching parts are brought to each device. The function must treat each position along the cut by itself, and keep
    that axis in its place counted from the last. It is called once more, on samples of all shards, and ValueError is
    raised if that shows it to depend on the split.
    """
    # A plain number stays one, so that it does not widen the arrays.
    places = [place for place, operand in enumerate(operands) if type(operand) not in (bool, int, float)]

    def on_shard(*parts: Array) -> Array:
        arguments = list(operands)
        for place, part in zip(places, parts, strict=True):
            arguments[place] = part
        return function(*arguments)

    arrays = [operands[place] for place in places]
    pieces = [array.shards if isinstance(array, Sharded) else (_as_array(array),) for array in arrays]
    cuts = [array.axis if isinstance(array, Sharded) else None for array in arrays]
    return _wrap(_core.sharded_map(on_shard, pieces, cuts))
