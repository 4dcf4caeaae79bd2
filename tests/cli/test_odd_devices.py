"""The command on a machine whose only GPU is unlike ours. `odd_opencl.c` makes one out of PoCL."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from doctor_machine import compile_c
from driver import printed, refused, run, succeed

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
# On one thread, a GPU should finish this sooner.
LARGE_JOB = "sum(normal(1, 2**27) > 9)"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    if not POCL.exists() or not Path("/usr/include/CL/cl_layer.h").exists():
        pytest.skip("needs PoCL, and an OpenCL loader with layers")
    folder = tmp_path_factory.mktemp("odd")
    layer = compile_c(folder / "layer.so", Path(__file__).with_name("odd_opencl.c").read_text(), "-shared")
    (folder / "pocl.icd").write_text(POCL.read_text())
    variables = {
        "OPENCL_LAYERS": str(layer),
        "OCL_ICD_VENDORS": str(folder),
        "CUDA_VISIBLE_DEVICES": "",
        "ISOBIT_DEVICE": "",
        "ISOBIT_TUNING": "threads=1",
    }

    def environment(words):
        cache = {"ISOBIT_CACHE_DIR": str(folder / words)}
        return os.environ | variables | cache | {"ODD_OPENCL": words}

    return environment


def devices(environment):
    report = json.loads(succeed("devices", "--json", env=environment))
    return report["default"], report["devices"][-1]["problem"]


def test_a_complete_gpu_is_the_default(machine):
    assert devices(machine("gpu small-buffers")) == ("opencl:0", None)


@pytest.mark.parametrize(("oddity", "feature"), [("no-f64", b"float64"), ("no-atomics", b"64-bit atomics")])
def test_a_large_job_keeps_off_a_gpu_that_lacks_a_feature(machine, oddity, feature):
    result = run("eval", LARGE_JOB, env=machine("gpu " + oddity))
    assert (result.returncode, result.stdout) == (0, b"0\n")
    assert b"skipping opencl:0: it has no " + feature in result.stderr


def test_a_gpu_without_f64_is_not_the_default_but_can_be_named(machine):
    arc = machine("gpu no-f64")
    assert devices(arc) == ("cpu", None)
    assert printed("sum(ones(3, dtype=float32) * 2)", "--device", "opencl", env=arc) == "6.0"
    assert "has no float64" in refused("eval", "sum(ones(3) * 2)", "--device", "opencl", env=arc)


def test_a_large_job_keeps_off_a_gpu_that_cannot_hold_it(machine):
    result = run("eval", f"{LARGE_JOB}, cumsum(ones(17000000))[-1]", "--profile", env=machine("gpu small-buffers"))
    assert (result.returncode, result.stdout.split()) == (0, [b"0", b"17000000.0"])
    assert b"opencl:0" in result.stderr, "the GPU was not even considered"


def test_the_limit_on_one_array_is_named(machine):
    small = machine("gpu small-buffers")
    message = refused("eval", "cumsum(ones(17000000))", "--device", "opencl", env=small)
    assert "at most 128.0 MiB for one array (CL_DEVICE_MAX_MEM_ALLOC_SIZE)" in message
    np.save("a.npy", np.ones(17_000_000))
    assert printed("sum(a)", "a=a.npy", "--device", "opencl", env=small) == "17000000.0"


@pytest.mark.parametrize("oddity", ["modest", "pedantic"])
def test_exact_division_is_tried_where_it_is_not_promised(machine, oddity):
    # The second run takes its kernels from the disk.
    for _ in range(2):
        assert devices(machine(oddity)) == ("cpu", None)
