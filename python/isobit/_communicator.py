"""Exact reductions over several processes, through the user's own mpi4py communicator or torch.distributed group."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from . import _core
from ._devices import Device, device_named
from ._partials import Partial, handle_of, wrap_partial
from ._typing import ArrayLike, Axes

if TYPE_CHECKING:
    from ._array import Array

_Result = TypeVar("_Result")


class _MpiTransport:
    def __init__(self, comm: Any) -> None:
        self.mpi, self.comm = sys.modules["mpi4py.MPI"], comm
        if comm == self.mpi.COMM_NULL:
            raise ValueError("Communicator: the communicator is COMM_NULL")
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        self.reductions = 0

    def add(self, values: memoryview) -> None:
        self.comm.Allreduce(self.mpi.IN_PLACE, [values, self.mpi.INT64_T], self.mpi.SUM)

    def maximum(self, values: memoryview) -> None:
        self.reductions += 1
        self.comm.Allreduce(self.mpi.IN_PLACE, [values, self.mpi.INT64_T], self.mpi.MAX)

    def all_gather(self, own: memoryview, everyone: memoryview) -> None:
        self.comm.Allgather([own, self.mpi.BYTE], [everyone, self.mpi.BYTE])

    def all_to_all(self, sent: memoryview, received: memoryview) -> None:
        self.comm.Alltoall([sent, self.mpi.BYTE], [received, self.mpi.BYTE])


class _TorchTransport:
    def __init__(self, group: Any) -> None:
        self.torch, self.dist, self.group = sys.modules["torch"], sys.modules["torch.distributed"], group
        self.rank, self.size = self.dist.get_rank(group), self.dist.get_world_size(group)
        self.reductions = 0
        # NCCL moves nothing but a GPU's memory.
        backend = str(self.dist.get_backend(group))
        self.device = "cuda" if "nccl" in backend and "cpu" not in backend else "cpu"

    def _tensor(self, memory: memoryview, dtype: Any) -> Any:
        """A copy, since PyTorch's threads may hold on to it."""
        return self.torch.frombuffer(memory, dtype=dtype).to(self.device, copy=True)

    def _store(self, memory: memoryview, tensor: Any) -> None:
        self.torch.frombuffer(memory, dtype=tensor.dtype).copy_(tensor)

    def _reduce(self, values: memoryview, operation: Any) -> None:
        tensor = self._tensor(values, self.torch.int64)
        self.dist.all_reduce(tensor, operation, self.group)
        self._store(values, tensor)

    def add(self, values: memoryview) -> None:
        self._reduce(values, self.dist.ReduceOp.SUM)

    def maximum(self, values: memoryview) -> None:
        self.reductions += 1
        self._reduce(values, self.dist.ReduceOp.MAX)

    def all_gather(self, own: memoryview, everyone: memoryview) -> None:
        result = self.torch.empty(len(everyone), dtype=self.torch.uint8, device=self.device)
        self.dist.all_gather(list(result.chunk(self.size)), self._tensor(own, result.dtype), self.group)
        self._store(everyone, result)

    def all_to_all(self, sent: memoryview, received: memoryview) -> None:
        result = self.torch.empty(len(received), dtype=self.torch.uint8, device=self.device)
        self.dist.all_to_all_single(result, self._tensor(sent, result.dtype), group=self.group)
        self._store(received, result)


def _is_a(value: object, module: str, kind: str) -> bool:
    """Without importing the module: whoever has such a value has done that."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


class Communicator:
    """The ranks of an mpi4py intracommunicator or a torch.distributed group, such as `torch.distributed.group.WORLD`.

    All ranks make the same calls in the same order, and all get the same bits. Their arrays have one type and one
    number of axes, and may differ in length along the reduced ones, down to 0. A result is on the device of `local`. If
    the ranks disagree on a call, or it fails on one of them, it raises on all, and the communicator stays usable.
    """

    __slots__ = ("_transport",)
    __module__ = "isobit"
    _transport: _MpiTransport | _TorchTransport

    def __init__(self, group: object, /) -> None:
        if _is_a(group, "mpi4py.MPI", "Intracomm"):
            self._transport = _MpiTransport(group)
        elif _is_a(group, "torch.distributed", "ProcessGroup"):
            self._transport = _TorchTransport(group)
        else:
            raise TypeError(
                "Communicator: expected an mpi4py intracommunicator or an initialised torch.distributed group, "
                f"not {type(group).__name__}"
            )

    @property
    def rank(self) -> int:
        """This process's number."""
        return int(self._transport.rank)

    @property
    def size(self) -> int:
        """The number of processes."""
        return int(self._transport.size)

    def _together(self, call: Callable[[object], _Result]) -> _Result:
        """An argument that is refused before the ranks have met would leave the others waiting."""
        before = self._transport.reductions
        try:
            return call(self._transport)
        except Exception as error:
            if self._transport.reductions == before:
                with contextlib.suppress(ValueError):
                    self.fail(str(error))
                raise ValueError(f"rank {self.rank}: {error}") from error
            raise

    def _reduce(self, name: str, local: ArrayLike, axis: Axes, keepdims: bool, ddof: int = 0) -> Array:
        return self._together(lambda transport: _core.ranks_reduce(transport, name, local, axis, ddof, keepdims))

    def sum(self, local: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """`isobit.sum` over the elements of all ranks."""
        return self._reduce("sum", local, axis, keepdims)

    def mean(self, local: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """`isobit.mean` over the elements of all ranks."""
        return self._reduce("mean", local, axis, keepdims)

    def var(self, local: ArrayLike, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
        """`isobit.var` over the elements of all ranks."""
        return self._reduce("var", local, axis, keepdims, ddof)

    def std(self, local: ArrayLike, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
        """`isobit.std` over the elements of all ranks."""
        return self._reduce("std", local, axis, keepdims, ddof)

    def norm(self, local: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """The root of the sum of squares over the elements of all ranks."""
        return self._reduce("norm", local, axis, keepdims)

    def dot(self, local_a: ArrayLike, local_b: ArrayLike) -> Array:
        """`isobit.dot` over the elements of all ranks."""
        return self._together(lambda transport: _core.ranks_dot(transport, local_a, local_b))

    def all_reduce(self, local: ArrayLike) -> Array:
        """The elementwise sum of one array from each rank, rounded once: `sum(stack(arrays), 0)`."""
        return self._together(lambda transport: _core.ranks_all_reduce(transport, local))

    def merge(self, local: Partial) -> Partial:
        """The partial results of all ranks, merged."""
        return wrap_partial(self._together(lambda transport: _core.ranks_merge(transport, handle_of(local))))

    def fail(self, reason: str) -> NoReturn:
        """Stands in for any other call on a rank that cannot make it. All ranks then raise ValueError."""
        _core.ranks_fail(self._transport, str(reason).encode(errors="backslashreplace").decode())


def local_device(local_rank: int | None = None) -> Device:
    """The device for the process with this number among those on its machine.

    The ranks take turns at the GPUs that the job has been given, or else use the CPU. By default the number comes from
    the environment that mpirun, srun or torchrun sets.
    """
    return device_named(_core.local_device(local_rank))
