"""Sharing host memory with NumPy, and with producers and consumers of our own making."""

import array
import gc
import hashlib
import io
import sys
import types
import weakref

import isobit as ib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import TYPE_NAMES, assert_same, device_names, need


def bytes_in_use():
    return ib.Device("cpu").counters().bytes_in_use


@given(st.data(), st.sampled_from(TYPE_NAMES), st.booleans())
def test_any_view_goes_in_and_out_without_a_copy(data, dtype, writable):
    whole = np.arange(60).reshape(3, 4, 5).astype(dtype)
    view = np.asarray(whole[data.draw(hnp.basic_indices(whole.shape, allow_newaxis=True))]).T
    view.flags.writeable = writable
    ours = ib.from_dlpack(view)
    assert_same(ours, view)
    is_reversed = any(stride < 0 and length > 1 for stride, length in zip(view.strides, view.shape, strict=True))
    for back, is_copy in ((np.from_dlpack(ours), is_reversed), (np.asarray(ours), False), (ours.__array__(), False)):
        assert not back.flags.writeable
        assert view.size == 0 or (back.ctypes.data != view.ctypes.data) == (is_copy or dtype == "bool")
        np.testing.assert_array_equal(back, view, strict=True)


CALLS = [
    lambda x: ib.add(x, 1),
    lambda x: ib.ones(3) * x,
    lambda x: x * ib.ones(3),
    lambda x: ib.asarray(x),
    lambda x: ib.eval(x),
    lambda x: ib.astype(x, x.dtype),
    lambda x: ib.reshape(x, -1),
    lambda x: ib.transpose(x),
    lambda x: ib.flip(x),
    lambda x: ib.broadcast_to(x, (4, 2, 3)),
    lambda x: ib.positive(x),
    lambda x: ib.isinf(x),
    lambda x: ib.clip(x),
    lambda x: ib.roll(x, 0),
    lambda x: ib.sum(x, (), dtype=float),
    lambda x: ib.concatenate([x]),
    lambda x: ib.put_slice(x, ib.s_[:0], 1),
    lambda x: ib.histogram([1], x[0])[1],
    lambda x: ib.full((2, 3), x),
    lambda x: ib.from_dlpack(x, copy=True),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"line {call.__code__.co_firstlineno}")
def test_a_call_sees_the_values_of_its_own_time(call):
    x = np.arange(6.0).reshape(2, 3).copy()
    expected = np.array(call(x.copy()))
    result = call(x)
    x[:] = np.inf
    owner = weakref.ref(x)
    del x
    assert owner() is None
    assert_same(result, expected)


@pytest.mark.parametrize("dtype", [float, bool])
def test_a_foreign_argument_is_not_copied(dtype):
    x = np.ones(1 << 24, dtype)
    peak = ib.Device("cpu").counters().peak_bytes_in_use
    assert ib.sum(x).item() == x.size
    assert ib.Device("cpu").counters().peak_bytes_in_use < max(peak + 1, x.nbytes // 8)


def test_from_dlpack_keeps_the_owner_alive():
    x = np.arange(3.0)
    owner = weakref.ref(x)
    lazy = ib.from_dlpack(x)[::-1] + 1
    del x
    assert owner() is not None
    assert_same(ib.eval(lazy), [3.0, 2, 1])
    assert owner() is None


@pytest.mark.parametrize(
    "export", [np.from_dlpack, memoryview, lambda a: a.__dlpack__(), lambda a: a.__dlpack__(max_version=(1, 0))]
)
def test_an_export_holds_its_buffer_until_released(export):
    gc.collect()
    before = bytes_in_use()
    exported = export(ib.arange(1000))
    assert bytes_in_use() > before
    ib.eval(ib.zeros(1000, int))
    if hasattr(exported, "tolist"):
        assert exported.tolist() == list(range(1000))
    del exported
    assert bytes_in_use() == before


def test_a_requested_copy_is_writable_and_apart():
    ours = ib.eval(ib.arange(3))
    for mine in (np.from_dlpack(ours, copy=True), np.array(ours), ours.__array__(copy=True)):
        mine[0] = 9
        assert ours.tolist() == [0, 1, 2]


def test_requests_that_cannot_be_met():
    ours = ib.arange(3)
    with pytest.raises(BufferError, match="no stream"):
        ours.__dlpack__(stream=5)
    with pytest.raises(BufferError, match="must be copied"):
        ours.__dlpack__(dl_device=(2, 0), copy=False)
    with pytest.raises(BufferError, match="can be shared"):
        ours.__dlpack__(dl_device=(10, 0))
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(b"abc").readinto(ours)


class OldProducer:
    """From before DLPack 1."""

    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, stream=None):
        return self.capsule


def test_old_capsules_are_taken_once():
    producer = OldProducer(ib.arange(3).__dlpack__())
    assert '"dltensor"' in repr(producer.capsule)
    assert_same(ib.sum(producer), 3)
    with pytest.raises(TypeError, match="unused DLPack capsule"):
        ib.sum(producer)


class FarProducer:
    """Memory on a device that we lack, which its library can bring to the host."""

    def __init__(self, place):
        self.place = place

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert (stream, dl_device) == (None, (1, 0))
        if copy is False:
            raise BufferError("the host needs a copy")
        return np.arange(3).__dlpack__(max_version=max_version)


@pytest.mark.parametrize("place", [(10, 0), (8, 0), (4, 0), (2, 99)], ids=["ROCm", "Metal", "OpenCL", "CUDA"])
def test_memory_of_a_device_that_we_lack_is_asked_for_on_the_host(place):
    far = FarProducer(place)
    for device in device_names():
        for ours in (ib.from_dlpack(far, device=device), ib.asarray(far, device=device)):
            assert (ours.device, ours.tolist()) == (ib.Device(device), [0, 1, 2])
    with pytest.raises(BufferError, match="needs a copy"):
        ib.from_dlpack(far, device="cpu", copy=False)
    with pytest.raises((ValueError, ib.DeviceError), match=r'device="cpu"|cuda:99'):
        ib.sum(far)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_an_arrays_gpu_is_current_while_it_is_exported(library, monkeypatch):
    current = [0]

    class Gpu:
        def __enter__(self):
            current.append(99)

        def __exit__(self, *error):
            current.pop()

    class OnAnotherGpu(FarProducer):
        is_cuda = True
        device = Gpu()

        def __dlpack__(self, **keywords):
            if current[-1] != self.place[1]:
                raise BufferError("another GPU is current")
            return super().__dlpack__(**keywords)

    stream = types.SimpleNamespace(is_capturing=lambda: True)
    cuda = types.SimpleNamespace(
        device=lambda device: device,
        get_current_stream=lambda: stream,
        is_current_stream_capturing=lambda: stream.is_capturing(),
    )
    names = {"Tensor" if library == "torch" else "ndarray": OnAnotherGpu}
    monkeypatch.setitem(sys.modules, library, types.SimpleNamespace(cuda=cuda, **names))
    with pytest.raises(ib.DeviceError, match="a CUDA graph is being captured"):
        ib.from_dlpack(OnAnotherGpu((2, 99)), device="cpu")
    stream.is_capturing = lambda: False
    assert ib.from_dlpack(OnAnotherGpu((2, 99)), device="cpu").tolist() == [0, 1, 2]
    assert current == [0]


def test_arrays_that_dlpack_cannot_describe_are_copied():
    records = np.array([(1, 2.5), (3, 4.5)], dtype=[("tag", "u1"), ("value", "f8")])
    misaligned = np.frombuffer(b"\0" + np.array([2.5, 4.5]).tobytes(), offset=1)
    for values in (records["value"], misaligned, np.array([2.5, 4.5], ">f8"), array.array("d", [2.5, 4.5])):
        assert_same(ib.negative(values), [-2.5, -4.5])
    assert_same(ib.asarray(memoryview(array.array("h", [1, 2, 3]))[::-2]), np.int16([3, 1]))


def test_consumers_of_plain_bytes_get_row_major_order():
    a = np.arange(6).reshape(2, 3)
    assert hashlib.sha256(ib.asarray(a).T).digest() == hashlib.sha256(a.T.tobytes()).digest()


def test_bfloat16():
    bfloat16 = need("ml_dtypes").bfloat16
    ours = ib.asarray(np.array([1.5, -3], bfloat16))
    assert (ours.dtype, ours.tolist()) == (ib.bfloat16, [1.5, -3])
    assert_same(ours[::-1], np.array([-3, 1.5], bfloat16))
    with pytest.raises(BufferError, match="bfloat16"):
        memoryview(ours)
