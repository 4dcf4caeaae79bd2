"""Users' kernels, mirrored vectors, queues and pinned memory."""

import ctypes
import gc
import math
import pickle
import weakref

import isobit as ib
import numpy as np
import pytest
from support import assert_same, device_names, has_cuda, need

GPU_APIS = [name for name in device_names() if name != "cpu"]
on_gpu_apis = pytest.mark.parametrize("device", GPU_APIS)
on_all_devices = pytest.mark.parametrize("device", device_names())
needs_cuda = pytest.mark.skipif(not has_cuda(), reason="needs CUDA")

PORTABLE = """
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel void
#define GLOBAL __global
#define INDEX get_global_id(0)
#else
#define KERNEL __global__ void
#define GLOBAL
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#endif
#line 1
"""
SCALE = PORTABLE + "KERNEL scale(float a, GLOBAL const float* x, GLOBAL float* y) { y[INDEX] += a * x[INDEX]; }"


@on_gpu_apis
def test_a_kernel_takes_arrays_numbers_and_vectors(device):
    scale = ib.Kernel(SCALE, "scale", device=device)
    x = ib.asarray([1, 2], "float32", device=device)
    for factor in (3, 3.0, np.float32(3), np.int8(3), np.float64(3)):
        (y,) = scale.launch(factor, x, ib.Output(2, "float32"), block=2)
        assert_same(y, np.float32([3, 6]))
    v = ib.Mirrored([10, 20], "float32", device=device)
    assert scale.launch(2, x, v, grid=(2, 1, 1)) == ()
    assert (list(v), v.transfers) == ([12, 24], (1, 1, 16))
    assert (scale.device, scale.name, scale.log) == (ib.Device(device), "scale", "")
    assert scale.resources.max_block >= 64
    assert (scale.occupancy(64) is None) == device.startswith("opencl")


@on_gpu_apis
def test_mistakes_name_their_cause(device, tmp_path):
    scale = ib.Kernel(SCALE, "scale", device=device)
    x = ib.ones(1, "float32", device=device)
    out = ib.Output(1, "float32")
    for mistake, error, message in [
        (lambda: scale.launch(1, x), ValueError, "takes 3 arguments"),
        (lambda: scale.launch(1, x, x), ValueError, "must not change"),
        (lambda: scale.launch(1, "x", out), TypeError, "str"),
        (lambda: scale.launch(1, np.ones(1, "f4"), out), ValueError, "cannot use cpu"),
        (lambda: scale.launch(1, x, out, block=(1, 1, 1, 1)), ValueError, "one to three"),
        (lambda: scale.launch(1, x, out, block=2**20), ValueError, "block.x"),
        (lambda: scale.launch(1, x, out, grid=1.5), TypeError, "integer"),
        (lambda: scale.set_constant("a", 1.0), TypeError, "no size"),
        (lambda: ib.Kernel("\n\nnonsense", "k", device=device, file_name="mine"), ValueError, r"mine[:(]3"),
        (lambda: ib.Kernel.from_binary(b"junk", "k", device=device), ValueError, "not a cubin"),
        (lambda: ib.Kernel.from_file(tmp_path / "absent.cu", "k", device=device), FileNotFoundError, "absent"),
    ]:
        with pytest.raises(error, match=message):
            mistake()


@on_gpu_apis
def test_exact_sums_structs_constants_and_textures(device, tmp_path):
    path = tmp_path / "add.cu"
    path.write_text(
        PORTABLE
        + """
        #include <isobit/exact_sum.h>
        typedef struct { int skip; float scale; } Options;
        #ifdef __OPENCL_VERSION__
        KERNEL add(Options o, __read_only image1d_buffer_t t, GLOBAL IbExactSum* sum, __constant double* weight) {
          const float x = read_imagef(t, (int)INDEX + o.skip).x;
        #else
        __constant__ double weight[1];
        KERNEL add(Options o, cudaTextureObject_t t, IbExactSum* sum) {
          const float x = tex1Dfetch<float>(t, INDEX + o.skip);
        #endif
          ib_atomic_add(sum, x * o.scale * weight[0]);
        }"""
    )
    add = ib.Kernel.from_file(path, "add", device=device)
    add.set_constant("weight", np.float64(0.1))
    x = np.float32([5, 1e30, 1, -1e30, 3])

    class Options(ctypes.Structure):
        _fields_ = (("skip", ctypes.c_int), ("scale", ctypes.c_float))

    for options in (Options(1, 2), bytes(Options(1, 2)), np.array((1, 2), "i4,f4")[()]):
        (total,) = add.launch(options, ib.Texture(ib.asarray(x, device=device)), ib.ExactSums(), block=4)
        assert total.item() == math.fsum(float(value) * 2 * 0.1 for value in x[1:])


@on_all_devices
def test_a_vector_moves_only_what_is_stale(device):
    v = ib.Mirrored(3, "int32", device=device)
    v[1] = 5
    assert_same(v.array(), np.int32([0, 5, 0]))
    assert (v[1], v[-1], len(v), v.transfers.uploads, v.transfers.downloads) == (5, 0, 3, 1, 0)
    v.assign(v.array() + 1)
    with v.write() as values:
        values *= 2
        with pytest.raises(ValueError, match="while a span writes"):
            v.array()
    with pytest.raises(ValueError, match="read-only"):
        values[0] = 1
    assert_same(pickle.loads(pickle.dumps(v)).array(), np.int32([2, 12, 2]))
    assert v.transfers[:2] == (2, 1)
    with pytest.raises(IndexError):
        v[3]
    with pytest.raises(ValueError, match="has 3 elements"):
        v.assign(ib.zeros(4, "int32"))
    assert np.asarray(v).tolist() == [2, 12, 2]
    del v
    assert values.tolist() == [2, 12, 2]
    assert len(ib.Mirrored([], device=device)[:]) == 0


@on_gpu_apis
def test_another_queue_has_a_name_of_its_own(device):
    other = ib.another_queue(device)
    assert other.name.startswith(ib.Device(device).name + "/")
    assert other not in (ib.Device(device), ib.another_queue(device))
    x = ib.arange(3, device=device)
    y = x.to_device(other)
    assert (
        y.device == other == (y + np.int64(1)).device == ib.zeros_like(y).device == pickle.loads(pickle.dumps(y)).device
    )
    assert y[[2, 0]].tolist() == [2, 0]
    with pytest.raises(ValueError, match="another queue of"):
        x + y
    with pytest.raises(ValueError, match="numbered from 1"):
        ib.Device(f"{device}/x")


@on_all_devices
def test_chunks_pass_through_pinned_memory(device):
    queues = [device, ib.another_queue(device)]
    ours = ib.PinnedMemory(8000, device)
    ours.values("int64")[:] = np.arange(1000)
    result = np.zeros(1000, "int64")
    theirs = ib.PinnedMemory(result, device)
    start = ib.Event(device)
    for k in range(10):
        x = ib.upload(ours.slice(800 * k, 800), 100, "int64", device=queues[k % 2])
        ib.download(x * x, theirs.slice(800 * k, 800))
    ib.Event(queues[1]).precede(device)
    end = ib.Event(device)
    end.wait()
    assert end.is_done()
    assert end.seconds_since(start) > 0
    assert result.tolist() == [k * k for k in range(1000)] == theirs.values("int64").tolist()
    with pytest.raises(TypeError, match="expected PinnedMemory"):
        ib.upload(result, 1000, "int64")


def test_pitched_rows_keep_their_owner():
    rows = np.arange(12, dtype="int16").reshape(3, 4).copy()
    watch = weakref.ref(rows)
    a = ib.borrow_pitched(rows.ctypes.data, (3, 2), "int16", 8, device="cpu", owner=rows)
    del rows
    assert (a.tolist(), watch() is None) == ([[0, 1], [4, 5], [8, 9]], False)
    del a
    gc.collect()
    assert watch() is None


@needs_cuda
def test_pytorch_shares_memory_with_kernels_and_vectors():
    torch = need("torch")
    scale = ib.Kernel(SCALE, "scale", device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.arange(4, dtype=torch.float32, device="cuda")
        y = torch.ones(4, device="cuda")
        scale.launch(2, x, ib.DevicePointer(y.data_ptr()), block=4)
        assert y.tolist() == [1, 3, 5, 7]
        v = ib.Mirrored(y)
        with v.write_on_device(torch.cuda.current_stream()) as span:
            torch.as_tensor(span, device="cuda").mul_(10)
        assert (v.device, list(v)) == ("cuda:0", [10, 30, 50, 70])
        column = ib.borrow_pitched(
            y.data_ptr(), (2, 1), "float32", 8, device="cuda", owner=y, stream=torch.cuda.current_stream()
        )
        assert column.tolist() == [[1], [5]]
