"""How a communicator's integers and bytes travel: through mpi4py, or through torch.distributed."""

from __future__ import annotations

import atexit
import functools
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any


class MpiTransport:
    """Runs on a duplicate, since a rank may leave while the others are in a collective call of the program's own."""

    def __init__(self, comm: Any) -> None:
        self.mpi = sys.modules["mpi4py.MPI"]
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        self.reductions = 0
        self.comm = comm.Dup()
        self.process = os.getpid()
        self.is_closed = False
        self.farewell = self.mpi.Request()
        self.last_words: Any = None
        _drop_settled()
        _close_before_mpi_ends(self.mpi)

    def add(self, values: memoryview) -> None:
        self.comm.Allreduce(self.mpi.IN_PLACE, [values, self.mpi.INT64_T], self.mpi.SUM)

    def _start_maximum(self, values: Any) -> Any:
        return self.comm.Iallreduce(self.mpi.IN_PLACE, [values, self.mpi.INT64_T], self.mpi.MAX)

    def maximum(self, values: memoryview) -> None:
        self.reductions += 1
        # A blocking call would not match that of `leave`.
        self._start_maximum(values).Wait()

    def leave(self, values: memoryview) -> None:
        # A forked child is no rank.
        if os.getpid() != self.process:
            return
        # MPI's own memory, since the call may outlast the interpreter.
        self.last_words = self.mpi.Alloc_mem(len(values))
        memoryview(self.last_words)[:] = values
        self.farewell = self._start_maximum(self.last_words)

    def all_gather(self, own: memoryview, everyone: memoryview) -> None:
        self.comm.Allgather([own, self.mpi.BYTE], [everyone, self.mpi.BYTE])

    def all_to_all(self, sent: memoryview, received: memoryview) -> None:
        self.comm.Alltoall([sent, self.mpi.BYTE], [received, self.mpi.BYTE])

    def free(self) -> None:
        self.comm.Free()
        if self.last_words is not None:
            self.mpi.Free_mem(self.last_words)


# Each stays until its farewell has been heard, with the function that closes its communicator.
mpi_transports: dict[MpiTransport, Callable[[], object]] = {}


def _drop_settled() -> None:
    for transport in list(mpi_transports):
        if transport.is_closed and transport.farewell.Test() and mpi_transports.pop(transport, None):
            transport.free()


@functools.cache
def _close_before_mpi_ends(mpi: Any) -> None:
    process = os.getpid()

    def close_all(*_: object) -> None:
        if os.getpid() != process:
            return
        for close in list(mpi_transports.values()):
            close()
        # After a failure, `python -m mpi4py` aborts the job once we return, whatever the others are waiting for.
        deadline = time.monotonic() + (2 if "mpi4py.run" in sys.modules else math.inf)
        _drop_settled()
        while mpi_transports and time.monotonic() < deadline:
            time.sleep(0.001)
            _drop_settled()
        mpi_transports.clear()

    # MPI.Finalize begins by deleting the attributes of COMM_SELF. If it is left to mpi4py, Python has ended by then.
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=close_all), True)
    atexit.register(close_all)


class TorchTransport:
    """Only a rank that closes its communicator says farewell. PyTorch itself tells of one whose process ends."""

    def __init__(self, group: Any) -> None:
        self.torch, self.dist, self.group = sys.modules["torch"], sys.modules["torch.distributed"], group
        self.rank, self.size = self.dist.get_rank(group), self.dist.get_world_size(group)
        self.reductions = 0
        self.says_farewell = self.is_closed = False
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

    def leave(self, values: memoryview) -> None:
        if self.says_farewell and self.dist.is_initialized():
            self.maximum(values)

    def all_gather(self, own: memoryview, everyone: memoryview) -> None:
        result = self.torch.empty(len(everyone), dtype=self.torch.uint8, device=self.device)
        self.dist.all_gather(list(result.chunk(self.size)), self._tensor(own, result.dtype), self.group)
        self._store(everyone, result)

    def all_to_all(self, sent: memoryview, received: memoryview) -> None:
        result = self.torch.empty(len(received), dtype=self.torch.uint8, device=self.device)
        self.dist.all_to_all_single(result, self._tensor(sent, result.dtype), group=self.group)
        self._store(received, result)
