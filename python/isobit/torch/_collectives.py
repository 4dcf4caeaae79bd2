"""Kernels for the collectives of torch.distributed. The back end only moves floats, and each rank reduces a share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils._pytree import tree_leaves

from ._lanes import Job, boxed, is_streamed, lane_of
from ._originals import Kernel, Operator, refuse, users_line

Reduction = Callable[[Tensor], Tensor]

#: Ours run just before PyTorch's kernels, for whatever device.
_KEY = "BackendSelect"
_BACK_ENDS = torch._C._dispatch_keyset_full_after(getattr(torch.DispatchKey, _KEY))
#: Of our messages between two ranks, so that a program's own `recv` does not take them.
_TAG = 0x150B17
#: Of a row from each rank.
_REDUCTIONS: dict[str, Reduction] = {
    "SUM": lambda rows: rows.sum(0, dtype=rows.dtype),
    "AVG": lambda rows: rows.mean(0),
    "PRODUCT": lambda rows: rows.prod(0, dtype=rows.dtype),
    "MIN": lambda rows: rows.amin(0),
    "MAX": lambda rows: rows.amax(0),
}


def staged(backend: Any, flat: Tensor) -> Tensor:
    """Gloo sends from the host. Reducing there too saves copies, and does not wait for the rest of a backward pass."""
    if not flat.is_cuda or is_streamed(backend, flat.device):
        return flat
    return torch.empty(len(flat), dtype=flat.dtype, device="cpu", pin_memory=True).copy_(flat)


def receive_shares(backend: Any, flat: Tensor, lengths: Sequence[int], senders: Sequence[int]) -> Tensor:
    """Each sender cuts `flat` into a share for each rank. Gives this rank's, with a row for each sender."""
    rank, ranks = backend.rank(), range(backend.size())
    rows = flat.new_empty(len(senders), lengths[rank])
    sent = (flat, list(lengths)) if rank in senders else (flat[:0], [0 for _ in ranks])
    backend.alltoall_base(rows.view(-1), sent[0], [lengths[rank] * (one in senders) for one in ranks], sent[1]).wait()
    return rows


def gather_shares(backend: Any, whole: Tensor, share: Tensor) -> None:
    if is_streamed(backend, whole.device):
        backend._allgather_base(whole, share).wait()
        return
    # Gloo's all-gather goes through a buffer of its own, and takes over twice as long.
    parts, others = whole.view(backend.size(), -1), [one for one in range(backend.size()) if one != backend.rank()]
    works = [backend.recv([parts[other]], other, _TAG) for other in others]
    works += [backend.send([share], other, _TAG) for other in others]
    parts[backend.rank()].copy_(share)
    for work in works:
        work.wait()


def _reduce_scatter(backend: Any, reduction: Reduction, output: Tensor, flat: Tensor, lengths: Sequence[int]) -> None:
    if flat.numel():
        rows = receive_shares(backend, staged(backend, flat), lengths, range(backend.size()))
        output.copy_(reduction(rows).view(output.shape))


def _all_reduce(backend: Any, reduction: Reduction, tensor: Tensor, is_written: bool = True) -> None:
    count, ranks = tensor.numel(), range(backend.size())
    if count == 0:
        return
    length = -(-count // len(ranks))
    lengths = [max(0, min(length, count - rank * length)) for rank in ranks]
    flat = staged(backend, tensor.contiguous().view(-1))
    share = reduction(receive_shares(backend, flat, lengths, ranks))
    if len(share) < length:
        share = torch.cat([share, share.new_zeros(length - len(share))])
    whole = flat if is_written and count == length * len(ranks) else flat.new_empty(length * len(ranks))
    gather_shares(backend, whole, share)
    if is_written and whole.data_ptr() != tensor.data_ptr():
        tensor.copy_(whole[:count].view(tensor.shape))


def _reduce_each(backend: Any, reduction: Reduction, given: dict[str, Any]) -> None:
    for tensor in given["tensors"]:
        _all_reduce(backend, reduction, tensor, given.get("root_rank", backend.rank()) == backend.rank())


def _scatter_lists(backend: Any, reduction: Reduction, given: dict[str, Any]) -> None:
    for output, parts in zip(given["output_tensors"], given["input_tensors"], strict=True):
        lengths = [part.numel() for part in parts]
        if len(parts) != backend.size() or lengths[backend.rank()] != output.numel():
            raise ValueError("reduce_scatter: needs an input for each rank, and an output of the size of this rank's")
        _reduce_scatter(backend, reduction, output, torch.cat([part.reshape(-1) for part in parts]), lengths)


def _scatter_tensors(backend: Any, reduction: Reduction, given: dict[str, Any]) -> None:
    outputs, inputs = (tree_leaves(given.get(f"{side}s", given.get(f"{side}_tensor"))) for side in ("output", "input"))
    for output, tensor in zip(outputs, inputs, strict=True):
        if tensor.numel() != output.numel() * backend.size() or tensor.dtype != output.dtype:
            raise ValueError("reduce_scatter_tensor: the input must have the output's type, and its size for each rank")
        _reduce_scatter(backend, reduction, output, tensor.contiguous().view(-1), [output.numel()] * backend.size())


class _Collective(NamedTuple):
    name: str
    #: The argument whose sizes are the same on all ranks.
    sized: str | None
    reduce: Callable[[Any, Reduction, dict[str, Any]], None] | None = None


#: By operator. Each one's first argument is what it writes.
_COLLECTIVES = {
    "allreduce_": _Collective("all_reduce", "tensors", _reduce_each),
    "allreduce_coalesced_": _Collective("all_reduce_coalesced", "tensors", _reduce_each),
    "reduce_": _Collective("reduce", "tensors", _reduce_each),
    "reduce_scatter_": _Collective("reduce_scatter", "input_tensors", _scatter_lists),
    "_reduce_scatter_base_": _Collective("reduce_scatter_tensor", "input_tensor", _scatter_tensors),
    "reduce_scatter_tensor_coalesced_": _Collective("reduce_scatter_tensor_coalesced", "inputs", _scatter_tensors),
    "broadcast_": _Collective("broadcast", "tensors"),
    "allgather_": _Collective("all_gather", "output_tensors"),
    "_allgather_base_": _Collective("all_gather_into_tensor", "output_tensor"),
    "allgather_coalesced_": _Collective("all_gather_coalesced", "output_lists"),
    "allgather_into_tensor_coalesced_": _Collective("all_gather_into_tensor_coalesced", "outputs"),
    "gather_": _Collective("gather", "input_tensors"),
    "scatter_": _Collective("scatter", "output_tensors"),
    "alltoall_": _Collective("all_to_all", None),
    "alltoall_base_": _Collective("all_to_all_single", None),
    "barrier": _Collective("barrier", None),
}


def _reduction_name(given: dict[str, Any]) -> str:
    return str(dist.ReduceOp.RedOpType(given["reduce_op"].op()).name)


def _action(collective: _Collective, given: dict[str, Any]) -> str:
    sized = tree_leaves(given[collective.sized]) if collective.sized else []
    details = [f"root {given['root_rank']}"] if "root_rank" in given else []
    if collective.reduce:
        sizes = " + ".join(f"{tensor.numel()} {str(tensor.dtype).removeprefix('torch.')}" for tensor in sized)
        details.insert(0, f"{_reduction_name(given)} of {sizes}")
    elif sized:
        details.insert(0, " + ".join(str(tensor.numel() * tensor.element_size()) for tensor in sized) + " bytes")
    return f"calls {collective.name}" + (f" ({', '.join(details)})" if details else "")


def _reducing_job(op: Operator, collective: _Collective, given: dict[str, Any], first: Tensor) -> Job | None:
    """None where the back end's own result is the only one possible.

    Integers have no rounding, and Gloo adds sparse tensors in the order of the ranks, with our kernels.
    """
    reduce, inputs = collective.reduce, tree_leaves(given[collective.sized]) if collective.sized else []
    if not reduce or first.is_sparse or not any(one.is_floating_point() or one.is_complex() for one in inputs):
        return None
    name = _reduction_name(given)
    if name == "PREMUL_SUM":
        refuse(op.name(), "the factor of PREMUL_SUM is hidden from us")
    if "coalesced" not in collective.name and len(tree_leaves(next(iter(given.values())))) > 1:
        refuse(op.name(), "it has several tensors on one rank")
    return (lambda backend: reduce(backend, _REDUCTIONS[name], given)) if name in _REDUCTIONS else None


def _usual(op: Operator, *arguments: Any) -> Any:
    """PyTorch's kernel. `native` would hold the GIL, which Gloo's threads wait for while they hold their queue."""
    return op.redispatch(torch._C._dispatch_keys(tree_leaves(arguments)[0]) & _BACK_ENDS, *arguments)


def _kernel(op: Operator, collective: _Collective, is_allowed: bool) -> Kernel:
    usual, schema = functools.partial(_usual, op), op._schema

    def kernel(*arguments: Any) -> Any:
        given = {one.name: one.default_value for one in schema.arguments}
        given.update(zip(list(given), arguments, strict=False))
        group = dist.ProcessGroup.unbox(given["process_group"])
        lane, tensors = lane_of(group), [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, Tensor)]
        if tensors[0].is_meta:
            return usual(*arguments)
        if lane.is_in_micro_batch:
            raise RuntimeError(
                f"{collective.name} cannot be called within a micro-batch (at {users_line()}), since the ranks have "
                "different numbers of them. Call it after the loop. If it is DistributedDataParallel's, give "
                "MicroBatches the wrapped model"
            )
        device, action = tensors[0].device, _action(collective, given)
        backend = group._get_backend(device)
        job = None if is_allowed else _reducing_job(op, collective, given, tensors[0])
        if lane.is_coalescing:
            return refuse(op.name(), "its messages are being coalesced") if job else usual(*arguments)

        def natively(_backend: Any) -> Any:
            # Only such a call is sure to give a `Work`.
            result = usual(*{**given, "async_op": True}.values())
            return dist.Work.unbox(result[-1] if isinstance(result, tuple) else result)

        if collective.name == "barrier" and is_streamed(backend, device):
            # Its tensor may be on a GPU that is not this rank's. NCCL takes the one that it has used, or guesses.
            if lane.gpu is None:
                return boxed(natively(backend))
            device = lane.gpu
        outputs = [] if collective.name == "barrier" else tree_leaves(arguments[0])
        work = lane.start(
            backend, device, action, job or natively, inputs=tensors, outputs=outputs, is_async=given["async_op"]
        )
        return (arguments[0], boxed(work)) if len(schema.returns) == 2 else boxed(work)

    return kernel


def _after_earlier_calls(op: Operator) -> Kernel:
    def kernel(tensor: Tensor, group: Any, *rest: Any) -> None:
        lane_of(dist.ProcessGroup.unbox(group)).drain()
        _usual(op, tensor, group, *rest)

    return kernel


def kernel_of(op: Operator, is_allowed: bool) -> tuple[Kernel, str] | None:
    """With its dispatch key. A call that `is_allowed` keeps the back end's sums, and its place in the order."""
    space, _, name = op.name().partition("::")
    if space == "c10d" and name in _COLLECTIVES:
        return _kernel(op, _COLLECTIVES[name], is_allowed), _KEY
    return (_after_earlier_calls(op), _KEY) if op.name() == "c10d::monitored_barrier_" else None
