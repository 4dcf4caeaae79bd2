"""Import, threads, fork, exit and leaks. Most need an interpreter of their own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import isobit as ib
import numpy as np
import pytest
from support import device_names, has_cuda, need, run_python


def test_import_loads_no_driver_and_no_other_library():
    code = """
        import os, re, sys
        import isobit
        print(re.findall("libcuda|libnvrtc|libOpenCL|libnvidia", open("/proc/self/maps").read()),
              {"numpy", "torch"} & set(sys.modules), len(os.listdir("/proc/self/task")))
    """
    assert run_python(code, ISOBIT_DEVICE="") == "[] set() 1"


def test_it_works_without_numpy():
    code = """
        import sys
        sys.modules["numpy"] = None
        import isobit as ib
        a = ib.asarray([[1, 2], [3, 4]], "float16")
        print(a[a > 1].sum().item(), a.T.tolist())
    """
    assert run_python(code) == "9.0 [[1.0, 3.0], [2.0, 4.0]]"


def test_other_threads_run_during_work(tmp_path):
    # Opening the pipe blocks inside the library until this thread opens the other end.
    code = f"""
        import faulthandler, os, threading
        import isobit as ib
        faulthandler.dump_traceback_later(120, exit=True)
        path = {str(tmp_path / "pipe")!r}
        os.mkfifo(path)
        writer = threading.Thread(target=ib.save, args=(path, ib.zeros(1 << 20)))
        writer.start()
        print(len(open(path, "rb").read()) >> 20)
    """
    assert run_python(code) == "8"


def test_threads_share_arrays():
    shared = ib.arange(10000.0) * 2
    barrier = threading.Barrier(4)

    def work(number):
        barrier.wait()
        return {ib.sum(shared + np.full(10000, float(number))).item() for _ in range(100)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{9999 * 10000 + 10000 * number} for number in range(4)]


@pytest.mark.parametrize("device", device_names())
def test_a_forked_child_works_on_the_cpu_alone(device):
    code = f"""
        import os, sys
        import isobit as ib
        there = ib.asarray([1.0, 2.0], device="{device}")
        ib.sum(ib.arange(1 << 22))
        if os.fork() == 0:
            print(ib.sum(ib.arange(1 << 22)).item())
            try:
                print(there.tolist())
            except ib.DeviceError as error:
                print(error)
            del there
            sys.stdout.flush()
            os._exit(0)
        sys.exit(os.wait()[1])
    """
    total, outcome = run_python(code).splitlines()
    assert int(total) == (1 << 21) * ((1 << 22) - 1)
    assert outcome == "[1.0, 2.0]" if device == "cpu" else "a forked child cannot use it" in outcome


@pytest.mark.parametrize("imports", ["torch, isobit", "isobit, torch"])
def test_exit_is_clean_with_memory_lent_both_ways(imports):
    need("torch")
    code = f"""
        import {imports}
        import isobit.torch
        device = "{"cuda" if has_cuda() else "cpu"}"
        lent = torch.from_dlpack(isobit.arange(4.0, device=device))
        borrowed = isobit.from_dlpack(torch.ones(4, device=device))
        capsule = borrowed.__dlpack__()
        torch.kept = isobit.kept = cycle = [lent, borrowed, isobit.torch.exp(lent.clone().requires_grad_())]
        cycle.append(cycle)
        print((borrowed + lent).tolist())
    """
    assert run_python(code) == "[1.0, 2.0, 3.0, 4.0]"


def test_exit_is_clean_while_daemon_threads_work():
    code = """
        import threading
        import isobit as ib
        import numpy as np
        started = threading.Barrier(4)
        def work(size):
            started.wait()
            while True:
                ib.digest(ib.sum(ib.exp(np.ones(size))))
        for size in (1, 1000, 1 << 20):
            threading.Thread(target=work, args=(size,), daemon=True).start()
        started.wait()
        print(ib.sum(ib.arange(1 << 22)).item() > 0)
    """
    for _ in range(3):
        assert run_python(code) == "True"


def test_a_million_calls_leak_nothing():
    code = """
        import gc, sys
        import isobit as ib
        import numpy as np
        ours, theirs = ib.eval(ib.ones(8)), np.ones(8)
        def ten_calls():
            ib.sum(ours[1:] * 2)
            ib.add(theirs, ours)
            np.from_dlpack(ib.from_dlpack(theirs))
            memoryview(ours)
            ours.__dlpack__()
            ib.sum(theirs, dtype=float)
            try:
                ib.sum(theirs, 1)
            except IndexError:
                pass
        def state(rounds):
            for _ in range(rounds):
                ten_calls()
            gc.collect()
            resident = int(open("/proc/self/statm").read().split()[1]) * 4096
            references = sum(map(sys.getrefcount, (ours, theirs, ib.Array)))
            return resident, sys.getallocatedblocks(), references, ours.device.counters().bytes_in_use
        state(2000)
        before, after = state(1), state(100_000)
        print(*(b - a for a, b in zip(before, after)))
    """
    resident, objects, references, pooled = map(int, run_python(code).split())
    # The smallest block, lost once a round, would add over 3 MB.
    assert resident < 1 << 20
    assert objects < 1000
    assert (references, pooled) == (0, 0)
