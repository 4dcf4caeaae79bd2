"""Runs a function on several ranks, joined by Gloo over the loopback.

They are forks of one server that has enabled Isobit, so each starts at once, and may still take up CUDA.
"""

import datetime
import faulthandler
import multiprocessing
import os
import pickle
import sys
import tempfile
import traceback
from pathlib import Path
from unittest import mock

import isobit.torch
import pytest
import torch
import torch.distributed as dist
from isobit.torch import _collectives, _lanes

#: The group's own timeout is longer, so a rank that waits for it fails the test.
SECONDS = 60
# Asking Isobit would start CUDA in the server.
DEVICES = ["cpu", "cuda"] if torch.cuda.device_count() else ["cpu"]
on_each_device = pytest.mark.parametrize("device", DEVICES)

if os.environ.pop("ISOBIT_TEST_IS_RANK_SERVER", None):
    isobit.torch.enable()


def _rank(folder, rank, ranks, function, arguments):
    faulthandler.dump_traceback_later(SECONDS - 1)
    torch.set_num_threads(1)
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    timeout = datetime.timedelta(seconds=2 * SECONDS)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, ranks, rank)
    torch.manual_seed(0)
    try:
        outcome = function(*arguments)
    except Exception as error:
        outcome = RuntimeError(f"{type(error).__name__}: {error}")
        outcome.trace = traceback.format_exc()
    Path(folder, str(rank)).write_bytes(pickle.dumps(outcome))


def outcomes(ranks, function, *arguments):
    """What each rank returned or raised, or else its exit status."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    environment = {"ISOBIT_TEST_IS_RANK_SERVER": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, environment):
        jobs = [(folder, rank, ranks, function, arguments) for rank in range(ranks)]
        processes = [context.Process(target=_rank, args=job) for job in jobs]
        for process in processes:
            process.start()
        try:
            for process in processes:
                process.join(SECONDS)
                assert not process.is_alive(), "a rank hangs"
        finally:
            for process in processes:
                process.kill()
        files = [Path(folder, str(rank)) for rank in range(ranks)]
        return [
            process.exitcode or pickle.loads(file.read_bytes()) for process, file in zip(processes, files, strict=True)
        ]


def results(ranks, function, *arguments):
    found = outcomes(ranks, function, *arguments)
    assert not (failures := [one for one in found if isinstance(one, Exception | int)]), "\n".join(
        getattr(failure, "trace", f"exit status {failure}") for failure in failures
    )
    return found


def shared_result(ranks, function, *arguments):
    first, *others = results(ranks, function, *arguments)
    assert others == [first] * (ranks - 1)
    return first


def as_on_nccl(function, *arguments):
    """Whose calls are made at once, on a stream, and whose sums are done on the device."""
    _lanes.is_streamed = _collectives.is_streamed = lambda *_: True
    return function(*arguments)


def bytes_written():
    """By this process, which includes what Gloo sends."""
    return int(Path("/proc/self/io").read_text().partition("wchar:")[2].split()[0])
