"""The mean of the micro-batches' gradients in one step, in the order of _halving.py."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _halving
from ._collectives import gather_shares, receive_shares, staged
from ._lanes import lane_of

#: DistributedDataParallel's default.
_BUCKET_BYTES = 25 << 20
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def checksum(tensors: Iterable[Tensor], device: torch.device) -> Tensor:
    """The sum of their bits as integers, which is as quick as reading them."""
    sums = [tensor.detach().view(_INTEGERS[tensor.element_size()]).sum().to(device) for tensor in tensors]
    return torch.stack(sums).sum() if sums else torch.zeros((), dtype=torch.int64, device=device)


class _Bucket:
    """Parameters of one type and device, whose gradients are added and sent as one vector."""

    def __init__(self, parameters: dict[str, Tensor], ranks: int) -> None:
        self.names, self.parameters = list(parameters), list(parameters.values())
        self.model = self.parameters[0].detach()
        self.lengths = [parameter.numel() for parameter in self.parameters]
        self.padding = -sum(self.lengths) % ranks
        #: Of the branches that are complete, and whose second halves are not.
        self.sums: list[Tensor] = []
        self.work: Any = None
        self.mean = self.model
        #: The gradients as they were when they were sent early.
        self.marks: list[tuple[int, int] | None] = []
        self.checksum: Tensor | None = None

    def _pieces(self) -> list[Tensor]:
        for name, parameter in zip(self.names, self.parameters, strict=True):
            if parameter.grad is not None and parameter.grad.is_sparse:
                raise ValueError(f"MicroBatches: the gradient of {name} is sparse; make its layer with sparse=False")
        return [
            self.model.new_zeros(length) if parameter.grad is None else parameter.grad.detach()
            for parameter, length in zip(self.parameters, self.lengths, strict=True)
        ]

    def _marks(self) -> list[tuple[int, int] | None]:
        return [None if one.grad is None else (id(one.grad), one.grad._version) for one in self.parameters]

    def with_gradients(self, endings: int, is_early: bool = False) -> list[Tensor]:
        """What `sums` becomes with the parameters' present gradients."""
        flat = torch.cat([*(piece.reshape(-1) for piece in self._pieces()), self.model.new_zeros(self.padding)])
        if is_early:
            self.marks, self.checksum = self._marks(), checksum([flat], flat.device)
        kept = len(self.sums) - endings
        for first_half in reversed(self.sums[kept:]):
            flat.add_(first_half)
        return [*self.sums[:kept], flat]

    def has_changed(self) -> Tensor:
        """Since it was sent. A change through `data` leaves the version alone."""
        if self.checksum is None or self.marks != self._marks():
            return self.model.new_full((), self.checksum is not None, dtype=torch.bool)
        return checksum(self._pieces(), self.model.device) != self.checksum


def _buckets(parameters: dict[str, Tensor], ranks: int) -> Iterator[_Bucket]:
    """From the last parameter, since gradients mostly come in that order."""
    members: dict[str, Tensor] = {}
    size, kind = 0, None
    for name, parameter in reversed(parameters.items()):
        if members and (size >= _BUCKET_BYTES or kind != (parameter.device, parameter.dtype)):
            yield _Bucket(members, ranks)
            members, size = {}, 0
        members[name], kind = parameter, (parameter.device, parameter.dtype)
        size += parameter.numel() * parameter.element_size()
    yield _Bucket(members, ranks)


class GradientSums:
    def __init__(self, parameters: dict[str, Tensor], count: int, hands: list[list[range]], group: Any) -> None:
        self._count, self._hands, self._group = count, hands, group
        self._buckets = list(_buckets(parameters, len(hands)))
        self._parameters = [parameter for bucket in self._buckets for parameter in bucket.parameters]
        self._is_used = [False] * len(self._parameters)
        self._sent = 0
        #: Those of the rank's last micro-batch, whose gradients stay with the parameters until the end.
        self._last_endings: int | None = None
        self.was_sent_twice = False

    def _note_use(self) -> None:
        self._is_used = [was or one.grad is not None for was, one in zip(self._is_used, self._parameters, strict=True)]

    def take(self, endings: int) -> None:
        """After a micro-batch that is not the rank's last."""
        self._note_use()
        for bucket in self._buckets:
            bucket.sums = bucket.with_gradients(endings)
            for parameter in bucket.parameters:
                parameter.grad = None

    def _exchange(self, backend: Any, sums: Sequence[Tensor], mean: Tensor) -> None:
        """`mean` takes the place of the last of `sums`, if there are any."""
        lengths, parts = [len(mean) // len(self._hands)] * len(self._hands), {}
        whole = staged(backend, mean)
        sent = [*(staged(backend, one) for one in sums[:-1]), whole]
        for turn in range(max(map(len, self._hands))):
            senders = [rank for rank, hand in enumerate(self._hands) if turn < len(hand)]
            rows = receive_shares(backend, sent[min(turn, len(sent) - 1)], lengths, senders)
            parts.update({self._hands[rank][turn]: row for rank, row in zip(senders, rows, strict=True)})
        gather_shares(backend, whole, _halving.total(range(self._count), parts).div_(self._count))
        if whole is not mean:
            mean.copy_(whole)

    def _send(self, bucket: _Bucket, is_early: bool = False) -> None:
        sums = [] if self._last_endings is None else bucket.with_gradients(self._last_endings, is_early)
        length, device = sum(bucket.lengths) + bucket.padding, bucket.model.device
        bucket.mean = sums[-1] if sums else bucket.model.new_empty(length)
        if self._group is None or length == 0:
            bucket.mean.div_(self._count)
            return
        bucket.work = lane_of(self._group).start(
            self._group._get_backend(device),
            device,
            f"adds the gradients of {self._count} micro-batches ({sum(bucket.lengths)} {bucket.model.dtype})",
            functools.partial(self._exchange, sums=sums, mean=bucket.mean),
            inputs=sums,
            outputs=[bucket.mean],
        )

    @contextlib.contextmanager
    def last_micro_batch(self, endings: int, sends_early: bool) -> Iterator[None]:
        """Early, a bucket leaves during the backward pass, once it and those before it have their gradients."""
        self._last_endings = endings
        missing = [set(map(id, bucket.parameters)) for bucket in self._buckets]

        def note(place: int, parameter: Tensor) -> None:
            missing[place].discard(id(parameter))
            while self._sent < len(missing) and not missing[self._sent]:
                self._sent += 1
                self._send(self._buckets[self._sent - 1], is_early=True)

        with contextlib.ExitStack() as hooks:
            for place, bucket in enumerate(self._buckets if sends_early and self._group is not None else ()):
                for parameter in bucket.parameters:
                    hooks.enter_context(parameter.register_post_accumulate_grad_hook(functools.partial(note, place)))
            yield
        self._note_use()

    def _compare_notes(self, shared: dict[str, Tensor]) -> list[bool]:
        """Sends again what changed on any rank after it had left. Gives the parameters that any rank has used."""
        device = self._parameters[0].device
        changes = [bucket.has_changed().to(device, torch.int64) for bucket in self._buckets]
        own = torch.cat([torch.stack([*shared.values(), *changes]), torch.tensor(self._is_used, device=device).long()])
        notes = own.new_empty(len(self._hands) * len(own))
        dist.all_gather_into_tensor(notes, own, self._group)
        columns = list(zip(*notes.view(-1, len(own)).tolist(), strict=True))
        for complaint, column in zip(shared, columns, strict=False):
            if len(set(column)) > 1:
                other = next(rank for rank, value in enumerate(column) if value != column[0])
                raise RuntimeError(f"the ranks disagree: ranks 0 and {other} {complaint}")
        for bucket, column in zip(self._buckets, columns[len(shared) :], strict=False):
            if any(column):
                self.was_sent_twice = True
                self._send(bucket)
        return [any(column) for column in columns[len(shared) + len(changes) :]]

    def means(self, shared: dict[str, Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
        """Each parameter that got a gradient, and its mean. `shared` has integers that must be equal on all ranks."""
        for bucket in self._buckets[self._sent :]:
            self._send(bucket)
        is_used = iter(self._is_used if self._group is None else self._compare_notes(shared))
        for bucket in self._buckets:
            if bucket.work is not None:
                bucket.work.wait()
            pieces = bucket.mean.split([*bucket.lengths, bucket.padding])
            for parameter, piece in zip(bucket.parameters, pieces, strict=False):
                if next(is_used):
                    yield parameter, piece.view(parameter.shape)
