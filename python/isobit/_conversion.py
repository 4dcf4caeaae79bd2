"""Arrays from other objects."""

from __future__ import annotations

import array as standard_array
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

from . import _core, _dtypes
from ._array import Array
from ._consumers import narrowed
from ._devices import DeviceError
from ._errors import NotAnArrayError, named
from ._typing import SEQUENCES, ArrayLike, DeviceLike, DTypeLike, SupportsDLPack

MAX_AXES = 8
_CPU_MEMORY = (1, 3)
_CUDA_MEMORY = (2, 13)
_PLAIN = {bool, int, float}


def device_among(objects: Iterable[Any], depth: int = 0) -> str | None:
    """Where the first array is. Lists and NumPy's scalars have no device of their own, and go there."""
    for item in objects:
        if isinstance(item, _core.ArrayBase):
            return item._device_name
        if _core.has_dlpack(item):
            kind, index = item.__dlpack_device__()
            return "cpu" if kind in _CPU_MEMORY else f"cuda:{index}"
        if isinstance(item, (list, tuple)) and depth <= MAX_AXES and (found := device_among(item[:16], depth + 1)):
            return found
    return None


def _rounded_to_odd(number: int) -> int:
    """To the bits of a float64, in such a way that a narrower float is still the nearest one."""
    spare = max(number.bit_length() - 53, 0)
    return (number >> spare | (number % (1 << spare) != 0)) << spare


def _from_numbers(numbers: list[Any], shape: list[int], dtype: _dtypes.DType | None) -> Array:
    """On the CPU. Each number is rounded once on its way to `dtype`."""
    kinds = set(map(type, numbers))
    if dtype is not None and dtype.kind in "iu" and kinds >= {int, float}:
        # As floats, long integers would lose digits.
        numbers = [int(number) if type(number) is float and math.isfinite(number) else number for number in numbers]
        kinds = set(map(type, numbers))
    if kinds == {bool}:
        code, own = "B", _dtypes.bool
    elif not kinds or float in kinds:
        code, own = "d", _dtypes.float64
    else:
        low, high = min(numbers), max(numbers)
        if dtype is not None and dtype.kind in "iu":
            for end in (low, high):
                _check_range(end, dtype)
        if low >= -(2**63) and high < 2**63:
            code, own = "q", _dtypes.int64
        elif low >= 0 and high < 2**64:
            code, own = "Q", _dtypes.uint64
        elif dtype is not None:
            code, own = "d", _dtypes.float64
        else:
            raise ValueError(named(f"no integer type holds {low} to {high}; pass a float dtype"))
    if code == "d" and int in kinds and dtype is not None and dtype is not own:
        numbers = [_rounded_to_odd(number) if type(number) is int else number for number in numbers]
    try:
        packed = standard_array.array(code, numbers)
    except OverflowError:
        raise ValueError(named("an integer is too large for a float")) from None
    return narrowed(_core.from_bytes(packed, shape, own, "cpu"), dtype)


def _check_range(number: int, dtype: _dtypes.DType) -> None:
    bits = 8 * dtype.itemsize
    lowest = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
    if not lowest <= number < lowest + 2**bits:
        raise ValueError(named(f"the integer {number} is out of range for {dtype}; use a type that holds it"))


def _from_numpy_scalars(scalars: list[Any], shape: list[int], dtype: _dtypes.DType | None) -> Array:
    """On the CPU. NumPy chooses the type, unless it would put integers into floats on the way to an integer type."""
    import numpy

    host = numpy.array(scalars)
    if host.dtype.kind in "fO":
        numbers = [scalar.item() if isinstance(scalar, numpy.generic) else scalar for scalar in scalars]
        kinds = set(map(type, numbers))
        if kinds <= _PLAIN and (dtype is not None or float not in kinds):
            return _from_numbers(numbers, shape, dtype)
    return narrowed(_from_numpy(host.reshape(shape)), dtype)


def _stacked_by_numpy(rows: list[Any]) -> Any:
    """At a fraction of the cost of borrowing each. None unless they have one type and one shape."""
    if operator.countOf(map(operator.attrgetter("dtype"), rows), rows[0].dtype) < len(rows):
        return None
    try:
        return sys.modules["numpy"].array(rows)
    except ValueError:
        return None


def _from_nested(value: Any, dtype: _dtypes.DType | None, device: DeviceLike) -> Array:
    if (plain := _core.from_lists(value, dtype, device)) is not None:
        return plain
    shape: list[int] = []
    level = [value]
    while level and all(issubclass(kind, SEQUENCES) for kind in set(map(type, level))):
        lengths = set(map(len, level))
        if len(lengths) > 1:
            raise ValueError(
                named(f"the lists are ragged: axis {len(shape)} has lengths {min(lengths)} and {max(lengths)}")
            )
        if len(shape) == MAX_AXES:
            raise ValueError(named(f"the lists are nested deeper than the limit of {MAX_AXES} axes"))
        shape.append(lengths.pop())
        level = list(itertools.chain.from_iterable(level))

    kinds = set(map(type, level))
    if kinds <= _PLAIN:
        return _core.to_device(_from_numbers(level, shape, dtype), device)
    numpy = sys.modules.get("numpy")
    if numpy and all(issubclass(kind, (int, float, numpy.generic)) for kind in kinds):
        return _core.to_device(_from_numpy_scalars(level, shape, dtype), device)
    if numpy and kinds == {numpy.ndarray} and (rows := _stacked_by_numpy(level)) is not None:
        return _core.to_device(narrowed(_from_numpy(rows.reshape(*shape, *rows.shape[1:])), dtype), device or "cpu")
    device = _core.device_info(device or device_among(level))[0]
    if any(isinstance(item, SEQUENCES) for item in level):
        # Checks the depth of what remains, so that a list that holds itself does not recurse for ever.
        _check_depth(level, MAX_AXES - len(shape))
    stacked = _core.stack([_held(item, dtype, device) for item in level], 0)
    return _core.reshape(stacked, (*shape, *stacked.shape[1:]))


def _check_depth(items: list[Any], room: int) -> None:
    for _ in range(room + 1):
        items = [inner for item in items if isinstance(item, (list, tuple)) for inner in item]
    if items:
        raise ValueError(named(f"the lists are nested deeper than the limit of {MAX_AXES} axes"))


def _from_numpy(value: Any) -> Array:
    """A copy on the CPU, whatever the byte order and strides."""
    import numpy

    host = numpy.asarray(value)
    dtype = _dtypes.dtype(host.dtype)
    dense = numpy.ascontiguousarray(host, host.dtype.newbyteorder("=")).reshape(-1)
    return _core.from_bytes(dense.view(numpy.uint8), host.shape, dtype, "cpu")


def _from_buffer(value: Any) -> Array:
    try:
        view = memoryview(value)
    except TypeError:
        raise NotAnArrayError(named(f"an object of type {type(value).__name__} cannot be made an array")) from None
    code = view.format.lstrip("@=<")
    families = {"bhilqn": "int", "BHILQN": "uint", "efd": "float"}
    names = [f"{family}{8 * view.itemsize}" for codes, family in families.items() if code in tuple(codes)]
    if code != "?" and not names:
        raise ValueError(named(f"arrays cannot hold elements of the buffer format {view.format!r}"))
    memory = view if view.c_contiguous else view.tobytes()
    return _core.from_bytes(memory, view.shape, names[0] if names else "bool", "cpu")


def _copy_in(value: Any, dtype: _dtypes.DType | None, device: DeviceLike) -> Array:
    """For all that DLPack does not cover. Host arrays stay on the CPU; what has no place goes to `device`."""
    if hasattr(type(value), "__array_interface__") or hasattr(type(value), "__array__"):
        array = _from_numpy(value)
        numpy = sys.modules["numpy"]
        return _core.to_device(narrowed(array, dtype), device) if isinstance(value, numpy.generic) else array
    if isinstance(value, (int, float)):
        plain = value if type(value) is bool else float(value) if isinstance(value, float) else int(value)
        return _from_nested(plain, dtype, device)
    if isinstance(value, SEQUENCES):
        return _from_nested(value, dtype, device)
    return _from_buffer(value)


def convert_argument(value: Any, arguments: tuple[Any, ...]) -> Array:
    return _copy_in(value, None, device_among(arguments))


def _held(value: Any, dtype: DTypeLike, device: DeviceLike) -> Array:
    """`asarray`, but what the type cannot hold is an error in an array too."""
    if dtype is None or isinstance(value, (int, float, *SEQUENCES)):
        return asarray(value, dtype, device=device)
    return narrowed(asarray(value, device=device), _dtypes.dtype(dtype))


def values_for(values: Any, array: Any, dtype: DTypeLike = None, device: DeviceLike = None) -> Any:
    """Lists go straight to `dtype`, or to that of the array that is to take them, since their own might lose digits."""
    if not isinstance(values, SEQUENCES):
        return values
    wanted = _dtypes.find(getattr(array, "dtype", None)) if dtype is None else _dtypes.dtype(dtype)
    return values if wanted is None else _from_nested(values, wanted, device or device_among((array,)))


def returning_arrays(f: Callable[[Array], ArrayLike]) -> Callable[[Array], Array]:
    return lambda points: asarray(f(points), device=points.device)


def name_of_dtype(kind: DTypeLike) -> str:
    return _dtypes.dtype(kind).name


def _is_out_of_reach(producer: Any) -> bool:
    """Whether the memory is on a device that we lack."""
    if not _core.has_dlpack(producer):
        return False
    kind, index = producer.__dlpack_device__()
    if kind not in _CUDA_MEMORY:
        return kind not in _CPU_MEMORY
    try:
        _core.device_info(f"cuda:{index}")
    except DeviceError:
        return True
    return False


def asarray(
    obj: ArrayLike, /, dtype: DTypeLike = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An array with the object's present values.

    Takes numbers, nested lists, buffers, and arrays of NumPy, PyTorch, CuPy or JAX, which are copied and by default
    stay on their device. `from_dlpack` shares their memory instead. One of our own arrays is returned as it is, unless
    `copy` is true. With `copy=False`, a conversion is an error. So is a number that `dtype` cannot hold; an array is
    converted as by `astype`.
    """
    wanted = None if dtype is None else _dtypes.dtype(dtype)
    is_ours = isinstance(obj, _core.ArrayBase)
    if copy is False and not is_ours:
        raise ValueError("asarray: this object must be copied; from_dlpack borrows memory without a copy")
    if type(obj) is list:
        return _from_nested(obj, wanted, device)
    given: Array = obj  # type: ignore[assignment]
    if not is_ours and device is not None and _is_out_of_reach(obj):
        given = _core.from_dlpack_on_host(obj, True)
    elif not is_ours:
        given = _core.asarray(obj) if _core.has_dlpack(obj) else _copy_in(obj, wanted, device)
    result = given if wanted is None or wanted is given.dtype else _core.astype(given, wanted, None)
    if device is not None and _core.device_info(device)[0] != result._device_name:
        result = _core.to_device(result, device)
    if copy is False and result is not given:
        raise ValueError("asarray: a change of type or device needs a copy")
    return _core.as_variable(_core.copy(result) if copy and is_ours and result is given else result)


def array(obj: ArrayLike, /, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """`asarray` that always copies."""
    return asarray(obj, dtype, device=device, copy=True)


def from_dlpack(x: SupportsDLPack, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array over another library's memory, on the CPU or CUDA. It keeps the owner alive.

    It is read-only. The memory must not change while the array, or a lazy result of it, is in use. Another `device`
    needs a copy, which `copy=False` forbids and `copy=True` makes in any case. With `device`, the memory may be on any
    device from which its library can bring it to the host.
    """
    borrowed: Array
    if isinstance(x, _core.ArrayBase):
        borrowed = x  # type: ignore[assignment]
    elif device is not None and _is_out_of_reach(x):
        borrowed = _core.from_dlpack_on_host(x, copy is not False)
    else:
        borrowed = _core.read_only(_core.from_dlpack(x))
    if device is None or _core.device_info(device)[0] == borrowed._device_name:
        return _core.copy(borrowed) if copy else borrowed
    if copy is False:
        raise ValueError(f"from_dlpack: the memory is on {borrowed.device}, so {device} needs a copy")
    return _core.to_device(borrowed, device)


def frombuffer(
    buffer: Any, dtype: DTypeLike = "float64", count: int = -1, offset: int = 0, *, device: DeviceLike = None
) -> Array:
    """A vector copied from little-endian bytes: `count` elements, or all, from byte `offset` on."""
    size = _dtypes.dtype(dtype).itemsize
    view = memoryview(buffer)
    data = view.cast("B") if view.nbytes else memoryview(b"")
    if not 0 <= offset <= len(data):
        raise ValueError(f"frombuffer: offset {offset} is outside the {len(data)} bytes")
    data = data[offset:] if count < 0 else data[offset : offset + count * size]
    return _core.from_bytes(data, len(data) // size if count < 0 else count, dtype, device)


def eval(array: ArrayLike, /, *more: ArrayLike) -> Array:
    """Queues the computation of lazy arrays now, and keeps the results. Returns the first.

    Arrays of one shape share a pass, and the work they have in common.
    """
    if not more and type(array) is Array:
        return _core.evaluate_own(array)
    first = _core.evaluate((array, *more))[0]
    return array if type(array) is Array else first
