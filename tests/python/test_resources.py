"""Memory and time that a program must get back. Each needs an interpreter of its own."""

import pytest
from support import device_names, run_python

MEASURE = """
import numpy as np
import {library} as xp

def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field)) / 1024

{program}
print(megabytes("VmHWM"), megabytes("VmRSS"))
"""

PROGRAMS = {
    "growing": """
a = piece = xp.asarray(np.ones(1 << 17))
for _ in range(70):
    a = xp.concatenate([a, piece])
del a
""",
    "small results": """
kept = []
for k in range(100):
    batch = xp.asarray(np.full((1000, 1000), float(k)))
    kept.append(batch[-1] - batch[0])
""",
    "borrowed batches": """
kept = []
for k in range(100):
    batch = xp.from_dlpack(np.full((1000, 1000), float(k)))
    kept.append(batch[-1] - batch[0])
""",
    "running total": """
total = 0
for k in range(30):
    total = total + xp.asarray(np.full(1 << 22, float(k)))
assert float(total[0]) == 435
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_memory_stays_within_twice_numpys(name):
    ours, theirs = (
        run_python(MEASURE.format(library=library, program=PROGRAMS[name]), ISOBIT_DEVICE="cpu").split()
        for library in ("isobit", "numpy")
    )
    peak, end = map(float, ours)
    assert peak <= 2 * float(theirs[0])
    assert name != "growing" or end <= 2 * float(theirs[1]) + 16


@pytest.mark.parametrize("device", device_names())
def test_ctrl_c_stops_endless_work(device):
    code = """
        import os, signal, threading
        import isobit as ib
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            ib.sum(ib.random.normal(1, 10**15)).item()
        except KeyboardInterrupt:
            print(ib.sum(ib.arange(4)).item())
    """
    assert run_python(code, ISOBIT_DEVICE=device) == "6"
