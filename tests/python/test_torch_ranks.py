"""torch.distributed and unchanged DistributedDataParallel, under `isobit.torch.enable`."""
# ruff: noqa: E402

import copy
import math
import os
import signal

import pytest
from support import need

torch = need("torch")

import isobit.torch
import torch.distributed as dist
from isobit.torch import digest
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.nn.parallel import DistributedDataParallel
from torch_ranks import DEVICES, as_on_nccl, on_each_device, outcomes, results, shared_result


def wild_rows(length, dtype=torch.float64, device="cpu"):
    """One for each rank, of sizes that make the order of a sum matter."""
    shape = dist.get_world_size(), length
    return (torch.randn(shape, dtype=torch.float64) * 2.0 ** torch.randint(-8, 9, shape)).to(device, dtype)


def true_sums(rows):
    return torch.tensor([math.fsum(column) for column in rows.T.tolist()], dtype=torch.float64).to(rows)


def check_sums(device):
    rank, ranks = dist.get_rank(), dist.get_world_size()
    for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16):
        for length in (0, 1, ranks, 1001):
            rows = wild_rows(length, dtype, device)
            dist.all_reduce(total := rows[rank].clone())
            assert torch.equal(total, true_sums(rows)), (dtype, length)
    rows = wild_rows(60 * ranks, device=device)
    expected = true_sums(rows)
    assert ranks == 2 or not torch.equal(sum(rows), expected)

    dist.reduce(total := rows[rank].clone(), 1)
    assert torch.equal(total, expected if rank == 1 else rows[rank])
    dist.reduce_scatter_tensor(share := rows.new_empty(60), rows[rank])
    assert torch.equal(share, expected.chunk(ranks)[rank])
    dist.reduce_scatter(share := rows.new_empty(60), list(rows[rank].chunk(ranks)))
    assert torch.equal(share, expected.chunk(ranks)[rank])
    dist.all_reduce((strided := rows[rank].clone())[::2])
    assert torch.equal(strided[::2], expected[::2])
    assert torch.equal(strided[1::2], rows[rank, 1::2])
    dist.all_reduce(pairs := torch.view_as_complex(rows[rank].clone().view(-1, 2)))
    assert torch.equal(torch.view_as_real(pairs).flatten(), expected)
    total = torch.ops._c10d_functional.all_reduce(rows[rank], "sum", dist.group.WORLD.group_name)
    assert torch.equal(torch.ops._c10d_functional.wait_tensor(total), expected)
    for op, wanted in [("AVG", expected / ranks), ("PRODUCT", rows.prod(0)), ("MAX", rows.amax(0))]:
        dist.all_reduce(total := rows[rank].clone(), getattr(dist.ReduceOp, op))
        torch.testing.assert_close(total, wanted, rtol=1e-15, atol=0)
    dist.all_reduce(count := torch.tensor(rank + 1, device=device))
    assert count == ranks * (ranks + 1) // 2


@on_each_device
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_sums_are_correctly_rounded(ranks, device):
    results(ranks, check_sums, device)


def check_other_calls(device):
    rank, ranks = dist.get_rank(), dist.get_world_size()
    rows = wild_rows(6, device=device)
    totals = [rows[rank].clone() for _ in range(5)]
    works = [dist.all_reduce(total, async_op=True) for total in totals]
    dist.broadcast(first := rows[rank].clone(), 0)
    assert torch.equal(first, rows[0])
    assert torch.equal(works[0].get_future().wait()[0], true_sums(rows))
    for work, total in zip(works, totals, strict=True):
        assert work.wait()
        assert torch.equal(total, true_sums(rows))
        assert work.is_completed()
    dist.all_gather(parts := list(torch.empty_like(rows)), rows[rank])
    assert torch.equal(torch.stack(parts), rows)
    dist.all_to_all_single(mixed := rows.new_empty(6), rows[rank])
    assert torch.equal(mixed, rows.view(ranks, ranks, -1)[:, rank].flatten())
    dist.all_gather_object(names := [None] * ranks, "x" * rank)
    assert names == ["x" * one for one in range(ranks)]
    dist.gather(rows[rank], parts if rank == 1 else None, 1)
    dist.scatter(own := rows.new_empty(6), parts if rank == 1 else None, 1)
    assert torch.equal(own, rows[rank])
    work = dist.all_reduce(total := rows[rank].clone(), async_op=True)
    sending = dist.isend(torch.tensor([rank]), (rank + 1) % ranks)
    assert dist.recv(number := torch.tensor([-1])) == number == (rank - 1) % ranks
    assert sending.wait()
    assert work.wait()
    assert torch.equal(total, true_sums(rows))
    dist.barrier()
    pair = dist.new_group([0, 2])
    if rank != 1:
        dist.all_reduce(own, group=pair)
        assert torch.equal(own, rows[0] + rows[2])
    isobit.torch.disable()
    (work := dist.all_reduce(ones := torch.ones(1, device=device), async_op=True)).wait()
    assert ones == ranks
    assert work.is_completed()


@on_each_device
def test_other_calls_keep_their_meaning_and_order(device):
    results(3, check_other_calls, device)


def new_model(device):
    torch.manual_seed(0)
    layers = [nn.Linear(12, 40), nn.BatchNorm1d(40), nn.GELU(), nn.Dropout(0.2), nn.Linear(40, 40), nn.Linear(40, 3)]
    return nn.Sequential(*layers).to(device)


def train(device, hook=None, **options):
    model = DistributedDataParallel(new_model(device), **options)
    if hook:
        model.register_comm_hook(*hook)
    optimizer = torch.optim.Adam(model.parameters())
    torch.manual_seed(dist.get_rank())
    for _ in range(5):
        optimizer.zero_grad()
        model(torch.randn(8, 12, device=device)).square().mean().backward()
        optimizer.step()
    return digest(list(model.parameters()))


def train_each_way(device):
    small = {"bucket_cap_mb": 0.0005}
    ways = [{}, small, {"find_unused_parameters": True}, {"gradient_as_bucket_view": True, **small}]
    return {train(device, **way) for way in ways}


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_weights_do_not_depend_on_buckets_or_device(ranks):
    assert len(set.union(*(shared_result(ranks, train_each_way, device) for device in DEVICES))) == 1


@on_each_device
def test_weights_do_not_depend_on_how_calls_are_queued(device):
    assert shared_result(3, as_on_nccl, train, device) == shared_result(3, train, "cpu")


def train_with_nccl():
    group, model = dist.new_group(backend="nccl"), new_model("cuda")
    dist.all_reduce(ones := torch.ones(5, device="cuda"), group=group)
    dist.barrier(group)
    assert ones.tolist() == [1] * 5
    gradients = []
    for one in (group, None):
        torch.manual_seed(0)
        model.zero_grad()
        for _ in isobit.torch.MicroBatches(model, 3, one):
            model(torch.randn(8, 12, device="cuda")).square().mean().backward()
        gradients.append(digest([parameter.grad for parameter in model.parameters()]))
    assert gradients[0] == gradients[1]
    return train("cuda", process_group=group)


@pytest.mark.skipif("cuda" not in DEVICES, reason="needs CUDA")
def test_one_rank_on_nccl():
    """It refuses two on one GPU."""
    assert shared_result(1, train_with_nccl) == shared_result(1, train, "cpu")


def train_natively():
    isobit.torch.disable()
    return train_each_way("cpu")


def test_without_isobit_they_depend_on_buckets():
    assert len(shared_result(3, train_natively)) > 1


def check_gradients():
    model, x = new_model("cpu").double().eval(), torch.randn(3, 8, 12, dtype=torch.float64)
    each = [torch.autograd.grad(model(batch).square().mean(), list(model.parameters())) for batch in x]
    wrapped = DistributedDataParallel(copy.deepcopy(model))
    wrapped(x[dist.get_rank()]).square().mean().backward()
    for parameter, *gradients in zip(wrapped.parameters(), *each, strict=True):
        assert torch.equal(parameter.grad.flatten(), true_sums(torch.stack(gradients).flatten(1) * (1 / 3)))


def test_gradients_are_true_sums():
    results(3, check_gradients)


def train_with_hooks(device):
    low_rank = powerSGD_hook.PowerSGDState(None, start_powerSGD_iter=2), powerSGD_hook.powerSGD_hook
    return train(device, (None, default_hooks.fp16_compress_hook)), train(device, low_rank)


def test_hooks_give_all_ranks_and_devices_the_same_weights():
    assert len({shared_result(3, train_with_hooks, device) for device in DEVICES}) == 1


def train_unevenly():
    model = DistributedDataParallel(new_model("cpu"))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with model.join():
        for _ in range(2 + dist.get_rank()):
            model(torch.randn(8, 12)).sum().backward()
            optimizer.step()
    return digest(list(model.parameters()))


def test_join_takes_uneven_inputs():
    shared_result(3, train_unevenly)


def check_sparse_gradients():
    model = DistributedDataParallel(nn.Embedding(5, 2, sparse=True))
    (model(torch.tensor([0, 1 + dist.get_rank()])).sum() * 3).backward()
    assert model.module.weight.grad.to_dense()[:, 0].tolist() == [3, 1, 1, 1, 0]


def test_sparse_gradients():
    results(3, check_sparse_gradients)


def disagree(how):
    values = torch.ones(6)
    if dist.get_rank() != 2:
        dist.all_reduce(values)
    elif how == "call":
        dist.barrier()
    else:
        other = {"size": values[:5], "type": values.half()}.get(how, values)
        dist.all_reduce(other, dist.ReduceOp.MAX if how == "op" else dist.ReduceOp.SUM)


@pytest.mark.parametrize(
    ("how", "words"),
    [("call", "barrier"), ("size", "SUM of 5 float32"), ("type", "SUM of 6 float16"), ("op", "MAX of 6 float32")],
)
def test_ranks_that_disagree_all_learn_how(how, words):
    for error in map(str, outcomes(3, disagree, how)):
        ours, _, theirs = error.partition(", but rank 2 calls ")
        assert "rank 0 calls all_reduce (SUM of 6 float32) at " in ours
        assert words in theirs
        assert "test_torch_ranks.py:" in theirs


def leave_in_training(how):
    model = DistributedDataParallel(new_model("cpu").eval(), broadcast_buffers=False)
    for step in range(5):
        loss = model(torch.randn(8, 12)).sum()
        if step == 3 and dist.get_rank() == 1:
            return {"kill": lambda: os.kill(os.getpid(), signal.SIGKILL), "end": str, "barrier": dist.barrier}[how]()
        loss.backward()
    return None


@pytest.mark.parametrize(("how", "words"), [("kill", "Connection"), ("end", "Connection"), ("barrier", "disagree")])
def test_a_rank_that_leaves_gives_the_others_an_error(how, words):
    found = outcomes(4, leave_in_training, how)
    for rank in (0, 2, 3):
        assert words in str(found[rank])
