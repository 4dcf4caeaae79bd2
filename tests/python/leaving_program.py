"""Rank 1 leaves in the way that the first argument names. The other arguments are as for `rank_program.py`."""

import sys

import isobit as ib


def load(world):
    if world.rank == 1:
        raise FileNotFoundError("part-1.npy")
    return [1.0]


def report(call):
    try:
        call()
    except (FileNotFoundError, RuntimeError, ValueError) as error:
        sys.stdout.write(f"{error}\n")
        sys.stdout.flush()


def in_a_block(group):
    def job():
        with ib.Communicator(group) as world:
            world.sum(load(world))

    report(job)
    with ib.Communicator(group) as world:
        assert world.sum([1]).item() == world.size


def in_a_function(group):
    def job():
        world = ib.Communicator(group)
        world.sum(load(world))

    report(job)


def uncaught(group):
    world = ib.Communicator(group)
    rows = load(world)
    report(lambda: world.sum(rows))


def between_two(group):
    part = group.Split(0)
    assert ib.Communicator(part).sum([1]).item() == group.size
    part.Free()
    ib.Communicator(group).sum([1.0])
    load(group)
    report(lambda: ib.Communicator(group))


def after_the_last_call(group):
    world = ib.Communicator(group)
    world.sum([1.0])
    load(world)
    sys.stdout.write("saved\n")


def by_finalizing(group):
    world = ib.Communicator(group)
    if world.rank != 1:
        report(lambda: world.sum([1.0]))
    sys.modules["mpi4py.MPI"].Finalize()


def beside_a_barrier(group):
    world = ib.Communicator(group)
    load(world)
    group.Barrier()


if sys.argv[2] == "mpi":
    from mpi4py import MPI

    globals()[sys.argv[1]](MPI.COMM_WORLD)
else:
    import torch.distributed as dist

    dist.init_process_group("gloo", f"file://{sys.argv[5]}", rank=int(sys.argv[3]), world_size=int(sys.argv[4]))
    globals()[sys.argv[1]](dist.group.WORLD)
    dist.destroy_process_group()
