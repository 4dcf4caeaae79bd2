"""The array type."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _consumers, _core, _dtypes
from ._devices import Device, device_named
from ._generated_methods import Methods
from ._typing import SEQUENCES, ArrayLike, DeviceLike, Subscripts

_CPU = (1, 0)
_CUDA = 2


def _restore(data: bytes, shape: tuple[int, ...], dtype: str, device: str) -> Array:
    return _core.from_bytes(data, shape, dtype, device)


def _joined_to_base(kind: type) -> Any:
    """The compiled type gets these methods, since instances of a subclass would take longer to make and to end."""
    for name, member in {**vars(Methods), **vars(kind)}.items():
        setattr(_core.ArrayBase, name, member)
    return _core.ArrayBase


class _Flat:
    def __init__(self, array: Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Array]:
        return map(self._array.__getitem__, itertools.product(*map(range, self._array.shape)))

    def __getitem__(self, index: Subscripts) -> Array:
        return +self._array.flatten()[index]

    def __setitem__(self, index: Subscripts, values: ArrayLike) -> None:
        elements = self._array.ravel()
        elements[index] = values
        if not _core.are_related(elements, self._array):
            self._array[...] = elements.reshape(self._array.shape)


@_joined_to_base
class Array(Methods):
    """An array on one device. `asarray` makes one.

    Elementwise results are computed when first needed, fused with whatever uses them; fusion never changes a bit.
    `a[i] = v`, `a += b` and `out=` change the array and its views, as in NumPy. Earlier results keep their values.
    """

    __slots__ = ()
    __module__ = "isobit"
    __array_ufunc__ = _consumers.numpy_call
    __torch_function__ = classmethod(_consumers.torch_call)  # type: ignore[var-annotated]
    __cupy_override_elementwise_kernel__ = _consumers.cupy_call
    # Libraries that do not know the above go by this.
    __array_priority__ = 1000

    if TYPE_CHECKING:
        # These are compiled.
        @property
        def dtype(self) -> _dtypes.DType: ...
        @property
        def T(self) -> Array: ...
        @property
        def mT(self) -> Array: ...
        def item(self) -> Any: ...
        def tolist(self) -> Any: ...
        def __len__(self) -> int: ...
        def __bool__(self) -> bool: ...
        def __int__(self) -> int: ...
        def __float__(self) -> float: ...
        def __getitem__(self, index: Subscripts, /) -> Array: ...
        def __setitem__(self, index: Subscripts, values: ArrayLike, /) -> None: ...
        def __abs__(self) -> Array: ...
        def __add__(self, other: ArrayLike, /) -> Array: ...

        __neg__ = __pos__ = __invert__ = __abs__
        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __matmul__ = __rmatmul__ = __pow__ = __rpow__ = __add__
        __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __add__
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __add__
        __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __eq__ = __ne__ = __add__  # type: ignore[assignment]

    def __init_subclass__(cls) -> None:
        raise TypeError("Array cannot be subclassed")

    @property
    def device(self) -> Device:
        """Where the array is."""
        return device_named(self._device_name)

    @property
    def itemsize(self) -> int:
        """Bytes per element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take when stored side by side."""
        return self.size * self.itemsize

    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        """The same values on another device."""
        if stream is not None:
            raise ValueError("to_device: stream is not supported; see Device.use_stream")
        return _core.to_device(self, device)

    def reshape(self, *shape: Any, order: str = "C") -> Array:
        """`reshape`, with the lengths in a tuple or one by one. In `order` "F" the first axis moves fastest."""
        lengths = shape[0] if len(shape) == 1 else shape
        if order == "C":
            return _core.reshape(self, lengths)
        if order != "F":
            raise ValueError(f"reshape: {order!r} is not an order; those are C, F")
        return _core.reshape(self.T, lengths[::-1] if isinstance(lengths, SEQUENCES) else lengths).T

    def transpose(self, *axes: Any) -> Array:
        """`transpose`, with the axes in a tuple or one by one."""
        is_packed = len(axes) == 1 and (axes[0] is None or isinstance(axes[0], SEQUENCES))
        return _core.transpose(self, axes[0] if is_packed else axes or None)

    def tobytes(self) -> bytes:
        """The elements in row-major order, little-endian."""
        data = bytearray(self.nbytes)
        _core.read_into(self, data)
        return bytes(data)

    def flatten(self, order: str = "C") -> Array:
        """`ravel`, but never a view."""
        return +self.reshape(-1, order=order) if self.size else _core.ravel(self)

    @property
    def flat(self) -> _Flat:
        """The elements in row-major order, to be read, written or iterated."""
        return _Flat(self)

    @property
    def real(self) -> Array:
        """The array itself, since there are no complex types."""
        return self

    @property
    def imag(self) -> Array:
        """Zeros."""
        return _core.read_only(_core.zeros_like(self, None, None))

    def conj(self) -> Array:
        """The array itself."""
        return self

    def fill(self, value: ArrayLike) -> None:
        """`a[...] = value`."""
        self[...] = value

    def sort(self, axis: int = -1, kind: str | None = None) -> None:
        """Sorts in place. Every `kind` is stable."""
        self[...] = _core.sort(self, axis, False)

    def dot(self, other: ArrayLike, /) -> Array:
        """NumPy's `dot`: the exact one of two vectors, and else `tensordot` or a multiple."""
        if type(other) in (bool, int, float):
            return self * other
        b = other if isinstance(other, _core.ArrayBase) else _core.to_device(other, self._device_name)
        if self.ndim == 0 or b.ndim == 0:
            return _core.multiply(self, b)
        if self.ndim == b.ndim == 1:
            return _core.dot(self, b)
        return _core.tensordot(self, b, (-1, -2)) if b.ndim > 2 else _core.matmul(self, b, "sm90", None)

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else _core.round(self, ndigits)

    def __divmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Array, Array]:
        return other // self, other % self

    def __complex__(self) -> complex:
        return complex(float(self))

    def __hash__(self) -> int:
        """An element or a reduction's result is a number, as in NumPy, and so can be a key."""
        if not _core.is_number(self):
            raise TypeError("unhashable type: 'isobit.Array'")
        return hash(self.item())

    def __iter__(self) -> Iterator[Array]:
        return (_core.subscript(self, position) for position in range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(_core.any(_core.equal(self, value), None, False))

    def __index__(self) -> int:
        if self.ndim != 0 or self.dtype.kind not in "iu":
            raise TypeError(f"an array of {self.dtype} with shape {self.shape} is not an integer")
        return int(self.item())

    def __str__(self) -> str:
        return _core.to_string(self, False)

    def __repr__(self) -> str:
        first, *rest = str(self).split("\n")
        values = "\n".join([first, *(line and f"      {line}" for line in rest)])
        shape = f", shape={self.shape}" if not 0 < self.size <= 1000 else ""
        return f"Array({values}{shape}, dtype={self.dtype}, device='{self.device}')"

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.tobytes(), self.shape, self._dtype_name, self._device_name)

    def __deepcopy__(self, memo: object) -> Array:
        return _core.copy(self)

    def __copy__(self) -> Array:
        return _core.copy(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """The package, which follows the array API standard for real types."""
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"):
            raise ValueError(f"version {api_version} of the array API standard is not supported")
        return sys.modules["isobit"]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """A read-only NumPy array: a view of an array on the CPU that has its memory to itself, or else a copy."""
        import numpy

        if copy is False and self._device_name != "cpu":
            raise ValueError(f"an array on {self.device} must be copied for NumPy")
        host = self if self._device_name == "cpu" else _core.to_device(self, "cpu")
        if host.dtype is _dtypes.bfloat16:
            view = numpy.asarray(_core.bfloat16_bits(host)).view(host.dtype.dtype)
        else:
            view = numpy.asarray(memoryview(host))
        return view.astype(dtype or view.dtype) if copy else numpy.asarray(view, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _core.dlpack_device(self._device_name)

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A read-only capsule that is ready for work on the consumer's `stream`.

        It shares the array's memory, unless other arrays read that too, or the array is reversed or of booleans.
        """
        here = self.__dlpack_device__()
        there = here if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
        if there != _CPU and there[0] != _CUDA:
            raise BufferError(f"only the CPU's and CUDA's memory can be shared; this array is on {self.device}")
        if there != here and copy is False:
            raise BufferError(f"an array on {self.device} must be copied for another device")
        if there == _CPU:
            if stream not in (None, -1):
                raise BufferError("an array in host memory takes no stream")
            stream = None
        elif stream is None or stream == -1:
            stream = 1 if stream is None else None
        target = ("cpu" if there == _CPU else f"cuda:{there[1]}") if copy or there != here else None
        return _core.to_dlpack(self, stream, max_version is not None and max_version[0] >= 1, target, copy is None)
