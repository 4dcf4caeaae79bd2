"""Kernels from the rows of python/module/torch, and PyTorch's errors for when ours fail."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor
from torch._prims_common.wrappers import _maybe_resize_out as resize_out

from .. import _core
from .._devices import DeviceError
from ._originals import Kernel, NotReproducibleError, Operator, native, refuse
from ._seeds import draw_seed

#: The types that our kernels take.
DTYPES = frozenset(
    {torch.bool, torch.float16, torch.bfloat16, torch.float32, torch.float64}
    | {getattr(torch, f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
)


def require(conditions: Tensor, message: str, error: type[Exception] = RuntimeError) -> None:
    """On CUDA it fails later, as PyTorch's own checks do, so that the host need not wait."""
    if conditions.is_cuda:
        torch._assert_async(conditions.all(), message)
    elif not conditions.all():
        raise error(message)


def _stand_in(value: Any, argument: Any) -> Any:
    if isinstance(value, list):
        return [_stand_in(item, argument) for item in value]
    if isinstance(value, int | float | complex) and isinstance(argument.type, torch.TensorType):
        return torch.tensor(value, device="cpu")
    if isinstance(value, Tensor) and (is_written(argument) or not value.is_cpu):
        # PyTorch objects to writing where elements repeat, so a copy must repeat them too.
        distinct = value.detach()[tuple(slice(None if stride else 1) for stride in value.stride())]
        return distinct.to("cpu", copy=True).expand(value.shape)
    return None if isinstance(value, torch.Generator) else value


def _blame(op: Operator, arguments: Mapping[str, Any], message: str) -> None:
    """After a failure of ours, raises PyTorch's own error, or a refusal if it has none.

    It is asked on the CPU, since on CUDA an error can break the context.
    """
    tensors = [value for value in arguments.values() if isinstance(value, Tensor)]
    for dtype in {tensor.dtype for tensor in tensors} - DTYPES:
        refuse(op.name(), f"it has {dtype}")
    schema = op._schema.arguments
    copies = {one.name: _stand_in(arguments.get(one.name, one.default_value), one) for one in schema}
    try:
        native(op)(False, *[copies.pop(one.name) for one in schema if not one.kwarg_only], **copies)
    except NotReproducibleError:
        return
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        raise error from None
    if len({tensor.device for tensor in tensors}) == 1:
        refuse(op.name(), f"Isobit's kernel lacks this case: {message}")


def with_native_errors(op: Operator, kernel: Kernel) -> Kernel:
    """For a kernel in Python. Where it fails and PyTorch's would too, the error is PyTorch's."""
    names = [argument.name for argument in op._schema.arguments]
    native(op)

    def checked(*arguments: Any, **keywords: Any) -> Any:
        try:
            return kernel(*arguments, **keywords)
        except (NotReproducibleError, DeviceError, torch.OutOfMemoryError):
            raise
        except (RuntimeError, IndexError, ValueError) as error:
            # On the CPU a lack of memory has no type of its own.
            if "can't allocate memory" not in str(error):
                _blame(op, {**dict(zip(names, arguments, strict=False)), **keywords}, str(error))
            raise

    return checked


def _fail(name: str, op: Operator | None, message: str, is_valid: bool, arguments: Mapping[str, Any]) -> NoReturn:
    if is_valid:
        refuse(name, message)
    if op is not None:
        _blame(op, arguments, message)
    raise RuntimeError(f"{name}: {message}")


def is_written(argument: Any) -> bool:
    return argument.alias_info is not None and argument.alias_info.is_write


def base_name(op: Operator) -> tuple[str, bool]:
    """The name of the function, and whether this is its form in place."""
    name = op._schema.name.partition("::")[2]
    if name in ("__ilshift__", "__irshift__"):
        return name.replace("__i", "__"), True
    is_in_place = name.endswith("_") and not name.endswith("__")
    return name[:-1] if is_in_place else name, is_in_place


class Row(NamedTuple):
    number: int
    parameters: list[str]
    is_pointwise: bool


_ROWS: defaultdict[str, list[Row]] = defaultdict(list)
for _number, (_names, _parameters, _is_pointwise) in enumerate(
    _core.connect_torch(
        module=torch,
        tensor_type=Tensor,
        # Compiled code allocates through these, at a third of the cost of `torch.empty_strided`.
        empty_on_cpu=torch._C._dynamo.guards._empty_strided_cpu,
        empty_on_gpu=torch._C._dynamo.guards._empty_strided_cuda,
        reinterpret=torch._C._dynamo.guards._reinterpret_tensor,
        exchange_gpu=torch.cuda._exchange_device,
        default_dtype=torch.get_default_dtype,
        draw_seed=draw_seed,
        resize=resize_out,
        assert_later=torch._assert_async,
    )
):
    for _name in _names.split():
        _ROWS[_name].append(Row(_number, _parameters.split(), _is_pointwise))


def row_named(name: str) -> Row:
    [row] = _ROWS[name]
    return row


def row_of(op: Operator) -> Row | None:
    """The first of that name which understands all of the overload's arguments."""
    names = {argument.name for argument in op._schema.arguments if not argument.is_out}
    return next((row for row in _ROWS.get(base_name(op)[0], ()) if names.issubset(row.parameters)), None)


def compiled_kernel(op: Operator) -> Kernel | None:
    if (row := row_of(op)) is None:
        return None
    is_in_place, schema = base_name(op)[1], op._schema.arguments
    names = [argument.name for argument in schema]
    native(op)
    return _core.torch_kernel(
        row.number,
        tuple(names),
        tuple(argument.default_value for argument in schema),
        tuple(names.index(parameter) if parameter in names else -1 for parameter in row.parameters),
        (0,) if is_in_place else tuple(at for at, argument in enumerate(schema) if argument.is_out),
        is_in_place,
        functools.partial(_fail, op.name(), op),
    )


def row_function(name: str, *, in_place: bool = False, errors_of: Operator | None = None) -> Kernel:
    """A row that is no operator's. It takes its parameters in their order, after any `self` that it changes."""
    row, parameters, _ = row_named(name)
    names = ("self",) * in_place + tuple(parameters)
    places, fail = tuple(range(in_place, len(names))), functools.partial(_fail, name, errors_of)
    return _core.torch_kernel(row, names, (None,) * len(names), places, (0,) * in_place, in_place, fail)
