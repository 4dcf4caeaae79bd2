"""Sharing GPU memory and streams with PyTorch, CuPy and JAX.

A slow kernel goes ahead of each write, so that a reader which fails to wait for it sees the old values.
"""

import importlib
import weakref
from concurrent.futures import ThreadPoolExecutor

import isobit as ib
import numpy as np
import pytest
from support import assert_same, has_cuda, need

if not has_cuda():
    pytest.skip("needs CUDA", allow_module_level=True)

torch = need("torch")
it = importlib.import_module("isobit.torch")
SIZE = 1 << 20
GPU = ib.Device("cuda")


def delay():
    """Holds up PyTorch's current stream for some 20 ms."""
    torch.cuda._sleep(40_000_000)


def slow_ones():
    """Ones that our queue takes milliseconds to reach."""
    ib.sum(ib.sin(ib.arange(1 << 31, dtype="float32", device=GPU) * 2.0**-20))
    return ib.eval(ib.ones(SIZE, "float32", device=GPU))


def twice(check):
    """The first run compiles kernels and fills pools, which waits for the GPU and so would hide a race."""
    for _ in range(2):
        check()
        torch.cuda.synchronize()


@pytest.fixture(params=["default", "side"])
def stream(request):
    chosen = torch.cuda.default_stream() if request.param == "default" else torch.cuda.Stream()
    with torch.cuda.stream(chosen):
        yield chosen
    torch.cuda.synchronize()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8, torch.bool])
def test_torch_views_go_in_and_out_without_a_copy(dtype):
    whole = (torch.arange(4096, device="cuda") % 3).to(dtype)
    for view in (whole, whole[1:2049], whole.reshape(64, 64).T, whole[3::2], whole[5].expand(7)):
        ours = ib.from_dlpack(view)
        back = torch.from_dlpack(ours)
        assert ours.device == GPU
        assert torch.equal(back, view)
        assert dtype == torch.bool or (back.data_ptr(), back.stride()) == (view.data_ptr(), view.stride())
        assert ib.digest(ib.sum(view)) == ib.digest(ib.sum(view.cpu()))


@pytest.mark.parametrize("total", [ib.sum, it.sum, lambda x: ib.sum(ib.from_dlpack(x))])
def test_we_wait_for_torch_to_write(stream, total):
    def check():
        x = torch.zeros(SIZE, device="cuda")
        delay()
        x.fill_(1)
        assert total(x).item() == SIZE

    twice(check)


@pytest.mark.parametrize("read", [lambda x: ib.add(x, 0), lambda x: it.add(x, 0), ib.asarray])
def test_torch_may_overwrite_on_the_next_line(stream, read):
    def check():
        x = torch.ones(SIZE, device="cuda")
        slow_ones()
        result = read(x)
        x.fill_(7)
        assert ib.sum(result).item() == SIZE

    twice(check)


def test_torch_waits_for_us_to_write(stream):
    def check():
        ib.eval(ib.zeros(SIZE, "float32", device=GPU))
        assert torch.from_dlpack(slow_ones() * 3).sum().item() == 3 * SIZE

    twice(check)


def test_calls_on_torchs_stream_do_not_wait(stream):
    x = torch.ones(SIZE, device="cuda")
    for _ in range(70):
        it.sum(x), ib.sum(x)
    torch.cuda._sleep(1_000_000_000)
    results = it.sum(x), ib.sum(x)
    assert not stream.query()
    assert [result.item() for result in results] == [SIZE, SIZE]


def test_lent_memory_is_not_reused_under_a_reader_on_another_stream():
    side = torch.cuda.Stream()

    def check():
        lent = torch.from_dlpack(ib.ones(1 << 24, "float32", device=GPU))
        address = lent.data_ptr()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            delay()
            total = lent.sum()
        del lent
        reuser = ib.eval(ib.zeros(1 << 24, "float32", device=GPU))
        torch.cuda.synchronize()
        assert torch.from_dlpack(reuser).data_ptr() == address
        assert total.item() == 1 << 24

    GPU.release_unused_memory()
    twice(check)


def test_borrowed_memory_goes_back_only_once_it_is_read(stream):
    def check():
        borrowed = ib.from_dlpack(torch.ones(SIZE, device="cuda"))
        slow_ones()
        total = ib.sum(borrowed)
        del borrowed
        torch.full((SIZE,), 7.0, device="cuda")
        assert total.item() == SIZE

    twice(check)


def test_use_stream_queues_on_the_callers_stream(stream):
    def check():
        x = torch.zeros(SIZE, device="cuda")
        borrowed = ib.from_dlpack(x)
        own = GPU.stream
        delay()
        x.fill_(1)
        with GPU.use_stream(stream):
            assert GPU.stream == max(stream.cuda_stream, 1)
            total = ib.sum(borrowed)
        assert GPU.stream == own
        assert total.item() == SIZE

    twice(check)


def test_a_long_exchange_with_torchs_kernels_in_several_threads():
    def count_up(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.zeros(1 << 22, device="cuda")
            for _ in range(300):
                x = it.add(x.flip(0), 1).add_(1)
            return x.unique().tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(count_up, range(3))) == [[600]] * 3


def test_a_result_is_read_before_torch_writes_to_an_export(stream):
    def check():
        ours = ib.eval(ib.ones(SIZE, "float32", device=GPU))
        exported = torch.from_dlpack(ours)
        slow_ones()
        doubled = ours * 2
        exported.fill_(7)
        assert ib.sum(doubled).item() == 2 * SIZE

    twice(check)


def test_a_number_on_the_cpu_meets_a_tensor_on_the_gpu():
    scale = torch.tensor(2.0, requires_grad=True)
    it.sum(it.multiply(torch.ones(3, device="cuda"), scale)).backward()
    assert scale.grad.item() == 3


def test_a_producer_brings_its_memory_to_the_host():
    for producer in (torch.arange(3, device="cuda"), need("cupy").arange(3)):
        ours = ib._core.from_dlpack_on_host(producer, True)
        assert (ours.device, ours.tolist()) == ("cpu", [0, 1, 2])


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs a second GPU")
def test_a_tensor_on_a_gpu_that_is_not_the_current_one():
    tensor = torch.ones(3, device="cuda:1")
    for total in (ib.sum(tensor), ib.sum(ib.from_dlpack(tensor)), ib.from_dlpack(it.sum(tensor))):
        assert (total.device, total.item()) == ("cuda:1", 3)
    assert torch.cuda.current_device() == 0


def test_pinned_tensors_are_on_the_cpu():
    assert ib.sum(torch.ones(3).pin_memory()).device == "cpu"


def test_cupy_with_negative_strides_and_streams_that_end():
    cupy = need("cupy")
    view = cupy.arange(24, dtype="float32").reshape(4, 6)[::-1, 1::2]
    assert cupy.from_dlpack(ib.from_dlpack(view)).tolist() == view.tolist()
    forward = view[::-1]
    back = cupy.from_dlpack(ib.from_dlpack(forward))
    assert (back.data.ptr, back.strides) == (forward.data.ptr, forward.strides)
    assert_same(ib.sum(view, axis=0), view.get().sum(0))

    def check():
        side = cupy.cuda.Stream(non_blocking=True)
        with side:
            x = cupy.zeros(SIZE, "float32")
            with torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
                delay()
            x.fill(1)
            doubled = ib.multiply(x, 2)
            x.fill(7)
            assert cupy.from_dlpack(doubled + slow_ones()).sum().item() == 3 * SIZE
            with GPU.use_stream(side):
                total = ib.sum(doubled)
        gone = weakref.ref(side)
        del side
        assert gone() is None
        assert total.item() == 2 * SIZE

    twice(check)


def test_jax():
    jax = need("jax")
    for dtype in ("float32", "bfloat16", "int32"):
        x = jax.numpy.arange(12, dtype=dtype).reshape(3, 4)
        ours = ib.from_dlpack(x)
        assert (ours.device, ours.dtype) == (GPU, dtype)
        assert jax.dlpack.from_dlpack(ours).unsafe_buffer_pointer() == x.unsafe_buffer_pointer()
        assert ib.sum(x, axis=0).tolist() == [12, 15, 18, 21]
        np.testing.assert_array_equal(jax.numpy.from_dlpack(ib.add(x, x)), x + x)

    def check():
        ones = jax.numpy.ones((4096, 4096))
        assert ib.max(ones @ ones @ ones).item() == 4096**2
        assert jax.numpy.from_dlpack(slow_ones() * 5).sum() == 5 * SIZE

    twice(check)
