"""`isobit.torch.MicroBatches`: the same weights on any number of ranks."""
# ruff: noqa: E402

import os
import random
import signal

import numpy as np
import pytest
from support import need

torch = need("torch")

import isobit.torch
import torch.distributed as dist
from isobit.torch import MicroBatches, _gradient_sums, _halving, digest
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint
from torch_ranks import DEVICES, as_on_nccl, bytes_written, on_each_device, outcomes, results, shared_result


class Net(nn.Module):
    """With statistics, dropout, a layer that few micro-batches use, and one that none does."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.3))
        self.rare, self.unused, self.head = nn.Linear(24, 24), nn.Linear(2, 2), nn.Linear(24, 3)

    def forward(self, x):
        x = self.features(x + random.random() + np.random.rand())
        return self.head(checkpoint(self.rare, x, use_reentrant=False) if torch.rand(()) < 0.2 else x)


def train(count, steps=4, device="cpu", load=None, save=None, is_wrapped=False, is_half=False):
    # So that there are several buckets.
    _gradient_sums._BUCKET_BYTES = 200
    model = Net().to(device)
    optimizer, scaler = torch.optim.AdamW(model.parameters(), 0.01), torch.GradScaler(device, 256, enabled=is_half)
    if load:
        saved = torch.load(load, map_location="cpu")
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        torch.set_rng_state(saved["random"])
    wrapped = DistributedDataParallel(model) if is_wrapped else model
    micro_batches = MicroBatches(wrapped, count)
    for _ in range(steps):
        x, labels = torch.randn(count, 4, 2, 8, device=device), torch.randint(3, (count, 4), device=device)
        optimizer.zero_grad()
        for index in micro_batches:
            with torch.autocast(device, enabled=is_half):
                loss = nn.functional.cross_entropy(wrapped(x[index]), labels[index])
            scaler.scale(loss).backward()
        assert model.unused.weight.grad is None
        scaler.step(optimizer)
        scaler.update()
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "random": torch.get_rng_state()}
    if save and dist.get_rank() == 0:
        torch.save(state, save)
    return digest(state)


def train_each_way(device):
    digests = []
    for count, options in [(1, {}), (3, {}), (7, {}), (12, {}), (5, {"is_half": True}), (7, {"is_wrapped": True})]:
        torch.manual_seed(0)
        digests.append(train(count, device=device, **options))
    return digests


def train_alone():
    dist.destroy_process_group()
    return train(7)


def test_weights_do_not_depend_on_the_ranks():
    expected = shared_result(1, train_each_way, "cpu")
    assert expected[2] == expected[5] == shared_result(1, train_alone)
    assert len(set(expected)) == 5
    for device in DEVICES:
        for ranks in (2, 3, 4):
            assert shared_result(ranks, train_each_way, device) == expected, (device, ranks)


@on_each_device
def test_weights_do_not_depend_on_how_calls_are_queued(device):
    assert shared_result(2, as_on_nccl, train, 5, 2, device) == shared_result(1, train, 5, 2)


def test_a_run_resumes_on_other_ranks(tmp_path):
    first, second = tmp_path / "first.pt", tmp_path / "second.pt"
    shared_result(4, train, 6, 2, "cpu", None, first)
    shared_result(3, train, 6, 2, DEVICES[-1], first, second)
    assert shared_result(2, train, 6, 2, "cpu", second) == shared_result(1, train, 6, 6)


def by_halves(rows):
    middle = (len(rows) + 1) // 2
    return rows[0] if len(rows) == 1 else by_halves(rows[:middle]) + by_halves(rows[middle:])


def check_means():
    model = nn.Linear(301, 1, bias=False)
    for count in range(1, 20):
        rows = np.random.default_rng(count).standard_normal((count, 1, 301), np.float32)
        expected, micro_batches = by_halves(rows) / np.float32(count), MicroBatches(model, count)
        model.zero_grad()
        # A second loop adds to the first.
        for times in (1, 2):
            for index in micro_batches:
                model(torch.from_numpy(rows[index])).backward()
            np.testing.assert_array_equal(model.weight.grad, times * expected)


@pytest.mark.parametrize("ranks", [1, 3, 4])
def test_the_gradient_is_the_mean_by_halves(ranks):
    results(ranks, check_means)


def check_late_changes(how):
    """The gradient has left by then."""
    model, x = nn.Linear(5, 1, bias=False), torch.randn(3, 1, 5)
    micro_batches = MicroBatches(model, 3)
    for _ in range(2):
        model.zero_grad()
        for index in micro_batches:
            model(x[index]).backward()
            if index == 2:
                model(x[index]).backward() if how == "backward" else model.weight.grad.data.mul_(2)
        assert torch.equal(model.weight.grad, (x[0] + x[1] + 2 * x[2]) / 3)


@pytest.mark.parametrize("how", ["backward", "data"])
def test_a_gradient_may_change_after_its_backward_pass(how):
    results(2, check_late_changes, how)


def draws_and_statistics():
    model, x, draws = nn.BatchNorm1d(2), torch.randn(5, 4, 2), {}
    micro_batches, alone = MicroBatches(model, 5), nn.BatchNorm1d(2)
    for step in range(2):
        for index in micro_batches:
            draws[step, index] = torch.rand((), dtype=torch.float64).item(), random.random(), np.random.rand()
            model(x[index]).sum().backward()
        alone(x[0])
        assert digest(model) == digest(alone)
    return draws


def test_each_micro_batch_has_random_numbers_of_its_own_and_the_first_leaves_its_statistics():
    draws = shared_result(1, draws_and_statistics)
    assert len({number for three in draws.values() for number in three}) == 30
    assert {key: three for part in results(3, draws_and_statistics) for key, three in part.items()} == draws


def test_hands_are_even_and_few():
    for ranks in (1, 2, 3, 4, 5, 6, 7, 8, 12, 24, 64):
        for count in (*range(1, 130), 1000, 1536):
            hands = _halving.deal(count, ranks)
            assert sorted(index for hand in hands for branch in hand for index in branch) == list(range(count))
            assert sum(map(len, hands)) < 3 * ranks
            assert all(hands) or count < ranks
            most, even = max(sum(map(len, hand)) for hand in hands), -(-count // ranks)
            assert most == even or (count > 4 * ranks and most <= 1.1 * even), (ranks, count)


def bytes_of_steps(counts):
    model, x, sent = nn.Linear(500, 500), torch.randn(500), []
    for count in counts:
        micro_batches, before = MicroBatches(model, count), bytes_written()
        for _ in micro_batches:
            model(x).sum().backward()
        sent.append(bytes_written() - before)
    isobit.torch.disable()
    wrapped, before = DistributedDataParallel(model), bytes_written()
    wrapped(x).sum().backward()
    return [*sent, bytes_written() - before]


@pytest.mark.parametrize("ranks", [2, 3])
def test_it_sends_under_twice_the_bytes_of_plain_ddp(ranks):
    even, *others, plain = np.sum(results(ranks, bytes_of_steps, [ranks, 7, 12, 48]), 0)
    assert plain > 1_000_000
    assert even < 1.02 * plain
    assert max(others) < 2 * plain


def go_wrong(how):
    model, is_odd = nn.Linear(4, 4), dist.get_rank() == 1
    micro_batches = MicroBatches(model, 7 if is_odd and how == "count" else 6)
    if is_odd and how == "seed":
        torch.rand(1)
    if is_odd and how == "weights":
        model.bias.data[0] = 1
    if is_odd and how == "rule":
        isobit.torch.enable(accumulate="fma")
    for _ in micro_batches:
        if is_odd and how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if is_odd and how == "break":
            break
        if how == "collective":
            dist.barrier()
        model(torch.ones(4)).sum().backward()
    dist.barrier()


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("count", "rank 1 adds the gradients of 7 micro-batches"),
        ("seed", "ranks 0 and 1 have different random states"),
        ("weights", "ranks 0 and 1 have different weights"),
        ("rule", "another rule"),
        ("break", "rank 1 leaves the micro-batches early"),
        ("collective", "barrier cannot be called within a micro-batch"),
        ("kill", "Connection"),
    ],
)
def test_every_rank_learns_what_went_wrong(how, words):
    for rank, error in enumerate(outcomes(3, go_wrong, how)):
        assert words in str(error) or (how, rank) == ("kill", 1)


def check_refusals():
    model = nn.Embedding(3, 2, sparse=True)
    with pytest.raises(ValueError, match="at least 1, not 0"):
        MicroBatches(model, 0)
    with pytest.raises(ValueError, match="the gradient of weight is sparse"):
        [model(torch.tensor([0])).sum().backward() for _ in MicroBatches(model, 2)]
    with pytest.raises(ValueError, match="no parameter"):
        list(MicroBatches(nn.ReLU(), 2))
    micro_batches, state = MicroBatches(model, 2), random.getstate()
    next(iter(micro_batches))
    assert random.getstate() == state
    with pytest.raises(RuntimeError, match="did not run to its end"):
        list(micro_batches)
    isobit.torch.disable()
    with pytest.raises(isobit.torch.NotReproducibleError, match="needs isobit"):
        list(MicroBatches(model, 2))


def test_refusals():
    results(1, check_refusals)
