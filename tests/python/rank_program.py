"""What each rank runs: `rank_program.py mpi`, or `rank_program.py torch RANK SIZE RENDEZVOUS_FILE`."""

import sys

import isobit as ib
import numpy as np
import pytest


def same(found, expected):
    assert ib.digest(found) == ib.digest(expected), (found, expected)


def raises(message, call, *arguments):
    with pytest.raises(ValueError, match=message):
        call(*arguments)


def check(world, as_local):
    generator = np.random.default_rng(1)
    whole = (generator.normal(size=(101, 3)) * 10.0 ** generator.integers(-15, 15, (101, 3))).astype(np.float32)
    # Rank 0 is empty, unless it is alone.
    starts = [0, *np.linspace(0, 101, world.size, dtype=int)[:-1], 101]
    local = as_local(whole[starts[world.rank] : starts[world.rank + 1]])
    same(world.sum(local), ib.sum(whole))
    same(world.mean(local, 0, keepdims=True), ib.mean(whole, 0, keepdims=True))
    same(world.var(local, 0, ddof=1), ib.var(whole, 0, ddof=1))
    same(world.std(local), ib.std(whole))
    same(world.norm(local), ib.norm(whole))
    same(world.dot(local[:, 0], local[:, 1]), ib.dot(whole[:, 0], whole[:, 1]))
    same(world.all_reduce(as_local(whole.T[world.rank % 3])), ib.sum(whole.T[np.arange(world.size) % 3], 0))
    assert world.merge(ib.partial_moments(local, 0)) == ib.partial_moments(whole, 0)

    last = world.size - 1
    raises(f"rank {last}: .*NoneType", world.sum, None if world.rank == last else local)
    raises(f"rank {last}: .*expected a Partial", world.merge, 1 if world.rank == last else ib.partial_sum(local))
    if world.size > 1:
        raises("disagree.*float32.*float64", world.sum, whole.astype(float) if world.rank == last else whole)
        raises(r"disagree.*\(1,\).*\(2,\)", world.all_reduce, np.ones(1 + world.rank))
    total = world.sum(np.ones(1))
    if world.rank == 0:
        print(f"{total.item():g} ranks agree")


def main():
    if sys.argv[1] == "mpi":
        from mpi4py import MPI

        check(ib.Communicator(MPI.COMM_WORLD), lambda values: ib.asarray(values, device=ib.local_device()))
        return
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo", f"file://{sys.argv[4]}", rank=int(sys.argv[2]), world_size=int(sys.argv[3]))
    check(ib.Communicator(dist.group.WORLD), lambda values: torch.from_numpy(values).to(str(ib.local_device())))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
