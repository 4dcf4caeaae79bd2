"""Runs the collective calls of a process group in order, each once all ranks have agreed on what it is.

A reproducible sum is several messages with arithmetic between them. Gloo matches messages by the order in which they
start, so one thread for each group makes all of its calls. NCCL's calls do not block, and are queued on a stream.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import hashlib
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ._originals import aten, native, users_line

#: Makes the calls of a back end. It may return the work of the last one, in place of waiting for it.
Job = Callable[[Any], Any]

# PyTorch can be built without torch.distributed, as it is for Jetsons. It then has a stub for ProcessGroup alone.
_Work: Any = getattr(dist, "Work", object)
_TEXT_BYTES = 400
# Our kernels on a GPU run in order, whatever their streams, so all later ones would wait for the other ranks.
_equal, _all = native(aten.eq.Scalar), native(aten.all.default)


def number_for(*things: object) -> int:
    """63 bits that stand for them."""
    return int.from_bytes(hashlib.blake2b(repr(things).encode(), digest_size=8).digest(), "little") >> 1


class _Pending(_Work):  # type: ignore[misc]
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.has_ended, self.error = threading.Event(), None
        self.promise = torch.futures.Future(devices=[device] if device.type == "cuda" else [])
        # To C++, a future that is given an exception has that as its value. Only a callback can make one fail.
        self.future = self.promise.then(lambda promise: promise.wait())

    def end(self, outputs: Sequence[Tensor], error: Any = None) -> None:
        self.error = error
        self.has_ended.set()
        self.promise.set_exception(error) if error else self.promise.set_result(list(outputs))

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        if not self.has_ended.wait(timeout.total_seconds() if timeout else None):
            raise RuntimeError("Operation timed out!")
        if self.error:
            raise self.error
        self.future.wait()
        return True

    def get_future(self) -> Any:
        return self.future


class _Carrier(dist.ProcessGroup):  # type: ignore[misc]
    """C++ keeps a `Work` that is written in Python alive only if a process group's method has returned it."""

    def __init__(self, work: _Pending) -> None:
        super().__init__(0, 1)
        self.work = work

    def barrier(self, *_options: object) -> _Pending:
        return self.work


def boxed(work: Any) -> Any:
    """As an operator returns it."""
    return (dist.ProcessGroup.barrier(_Carrier(work)) if isinstance(work, _Pending) else work).boxed()


def _texts_of_all(backend: Any, text: str) -> list[str]:
    own = torch.frombuffer(bytearray(text.encode(errors="replace")[:_TEXT_BYTES].ljust(_TEXT_BYTES)), dtype=torch.uint8)
    texts = own.new_empty(backend.size() * _TEXT_BYTES)
    backend._allgather_base(texts, own).wait()
    return [bytes(row).decode(errors="replace").rstrip() for row in texts.view(-1, _TEXT_BYTES).tolist()]


def _agree(backend: Any, device: torch.device, action: str, place: str) -> None:
    """Each rank hears from every other directly, so each learns of one that has died."""
    number = number_for(action)
    said = torch.full((backend.size(),), number, dtype=torch.int64, device=device)
    heard = said.clone()
    backend.alltoall_base(heard, said, [], []).wait()
    if heard.is_cuda:
        message = f"the ranks disagree: rank {backend.rank()} {action} at {place}"
        torch._assert_async(_all(True, _equal(True, heard, number)), message[:250])
    elif len(set(numbers := heard.tolist())) > 1:
        other = next(rank for rank, theirs in enumerate(numbers) if theirs != numbers[0])
        texts = _texts_of_all(backend, f"{action} at {place}")
        raise RuntimeError(f"the ranks disagree: rank 0 {texts[0]}, but rank {other} {texts[other]}")


class Lane:
    def __init__(self) -> None:
        self._worker = futures.ThreadPoolExecutor(1, "isobit-collectives")
        self._worker_thread: threading.Thread | None = None
        self._queued: list[futures.Future[None]] = []
        self._stream = functools.cache(torch.cuda.Stream)
        #: After it, the ranks' calls would no longer be paired as they were meant to be.
        self._failure = ""
        #: That of the last call on a GPU.
        self.gpu: torch.device | None = None
        self.is_coalescing = self.is_in_micro_batch = False

    def drain(self) -> None:
        futures.wait(self._queued)

    def _perform(self, backend: Any, agree: Callable[[], None] | None, job: Job) -> Any:
        if self._failure:
            raise RuntimeError(f"this process group has failed before: {self._failure}")
        # As for PyTorch's own collectives, autograd does not see the writes.
        with torch._C._AutoDispatchBelowADInplaceOrView(), torch._C._DisableAutocast():
            try:
                if agree:
                    agree()
            except RuntimeError as error:
                self._failure = str(error)
                raise
            return job(backend)

    def _side_stream(self, device: torch.device, tensors: Sequence[Tensor]) -> Any:
        if device.type != "cuda":
            return contextlib.nullcontext()
        self.gpu, stream = device, self._stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        for tensor in tensors:
            if tensor.is_cuda and not tensor.is_sparse:
                tensor.record_stream(stream)
        return torch.cuda.stream(stream)

    def start(
        self,
        backend: Any,
        device: torch.device,
        action: str | None,
        job: Job,
        *,
        inputs: Sequence[Tensor] = (),
        outputs: Sequence[Tensor] = (),
        is_async: bool = True,
    ) -> Any:
        """Gives a `Work`. The ranks must have the same `action`, which is such as "calls barrier"."""
        is_on_stream = is_streamed(backend, device)
        where = device if is_on_stream else torch.device("cpu")
        agree = functools.partial(_agree, backend, where, action, users_line()) if action else None
        pending, side_stream = _Pending(device), self._side_stream(device, [*inputs, *outputs])
        if is_on_stream:
            with side_stream:
                work = self._perform(backend, agree, job)
                pending.end(outputs)
            return work or pending

        def run(is_queued: bool) -> None:
            with side_stream:
                try:
                    if work := self._perform(backend, agree, job):
                        work.wait()
                except Exception as error:
                    if not is_queued:
                        raise
                    pending.end(outputs, error)
                else:
                    pending.end(outputs)

        def run_queued() -> None:
            self._worker_thread = threading.current_thread()
            run(True)

        # A future's callback may make calls of its own and wait for them, as PowerSGD's does.
        if threading.current_thread() is self._worker_thread:
            run(False)
        elif is_async:
            self._queued = [self._worker.submit(run_queued)]
        else:
            self.drain()
            run(False)
        return pending


def is_streamed(backend: Any, device: torch.device) -> bool:
    return device.type == "cuda" and backend.name() != "gloo"


_lanes: weakref.WeakKeyDictionary[Any, Lane] = weakref.WeakKeyDictionary()


def lane_of(group: Any) -> Lane:
    return _lanes.get(group) or _lanes.setdefault(group, Lane())


def drain_all() -> None:
    for lane in list(_lanes.values()):
        lane.drain()


def replacements() -> Iterator[tuple[object, str, object]]:
    """The `Work` that C++ wraps ours in passes only `wait` and `get_future` on."""

    def through_future(name: str, answer: Callable[[Any], Any]) -> Callable[[Any], Any]:
        usual = getattr(dist.Work, name)

        def method(work: Any) -> Any:
            is_ours = (
                int(work._get_op_type()) == int(torch._C._distributed_c10d.OpType.UNKNOWN) and type(work) is dist.Work
            )
            return answer(work.get_future()) if is_ours else usual(work)

        return method

    def noting(name: str, is_coalescing: bool) -> Callable[..., Any]:
        usual = getattr(dist.ProcessGroup, name)

        def method(group: Any, *arguments: Any, **keywords: Any) -> Any:
            work = usual(group, *arguments, **keywords)
            lane_of(group).is_coalescing = is_coalescing
            return work

        return method

    if not dist.is_available():
        return
    yield dist.Work, "is_completed", through_future("is_completed", lambda future: future.done())
    yield dist.Work, "result", through_future("result", lambda future: future.wait())
    yield dist.ProcessGroup, "_start_coalescing", noting("_start_coalescing", True)
    yield dist.ProcessGroup, "_end_coalescing", noting("_end_coalescing", False)
