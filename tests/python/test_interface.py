"""Text, errors, files, keys, and the package's own description of itself."""

import copy
import errno
import inspect
import pickle

import isobit as ib
import numpy as np
import pytest
import xxhash
from support import assert_same


def test_text():
    a = ib.arange(4, dtype="float32").reshape(2, 2) / 10
    assert repr(a) == "Array([[0.0, 0.1],\n       [0.2, 0.3]], dtype=float32, device='cpu')"
    assert repr(ib.zeros((0, 3), int)) == "Array([], shape=(0, 3), dtype=int64, device='cpu')"
    assert "..." in str(ib.arange(2**50))
    assert "..." not in ib.array_str(ib.arange(2000), full=True)
    assert f"{a[0, 1]} {a[1, 1]:.3f} {ib.float32!r} {a.device!r}" == "0.1 0.300 isobit.float32 Device('cpu')"


def test_python_protocols():
    a = ib.arange(6).reshape(3, 2)
    assert (len(a), [row.tolist() for row in a], 5 in a, 6 in a) == (3, [[0, 1], [2, 3], [4, 5]], True, False)
    assert ("abc"[a[0, 1]], float(a[1, 0]), int(ib.asarray(2.9)), bool(a[0, 0])) == ("b", 2.0, 2, False)
    assert (a == None, a != "text") == (False, True)  # noqa: E711
    assert (a.nbytes, a.itemsize, a.__array_namespace__()) == (48, 8, ib)
    for clone in (pickle.loads(pickle.dumps(a.T)), copy.copy(a.T), copy.deepcopy(a.T)):
        assert_same(clone, np.asarray(a).T)
    for value in (ib.bfloat16, a.device, ib.random.Key(3)):
        assert pickle.loads(pickle.dumps(value)) == value


def test_numpy_calls_our_methods():
    a = ib.asarray([1e30, 1, -1e30])
    assert_same(np.sum(a), 1.0)
    assert_same(np.mean(a, axis=0, keepdims=True), [1 / 3])
    assert np.zeros(2, ib.int8).dtype == np.int8
    assert a.dtype == np.float64 == ib.dtype("f8") != "float32"


def self_containing(*items):
    values = list(items)
    values.append(values)
    return values


MISTAKES = [
    (lambda a: a + ib.ones(3), ValueError, r"add: .*\(2, 2\).*\(3,\)"),
    (lambda a: a + "x", TypeError, "unsupported operand"),
    (lambda a: ib.sum({1, 2}), TypeError, "type set cannot be made an array"),
    (lambda a: ib.asarray(["1"]), TypeError, "type str cannot"),
    (lambda a: ib.asarray([1, None]), TypeError, "type NoneType cannot"),
    (lambda a: ib.asarray(self_containing()), ValueError, "8 axes"),
    (lambda a: ib.asarray(self_containing(1)), ValueError, "8 axes"),
    (lambda a: ib.asarray([-1, 2**63]), ValueError, "no integer type"),
    (lambda a: ib.asarray(np.ones(2), copy=False), ValueError, "from_dlpack"),
    (lambda a: ib.asarray(a, "int8", copy=False), ValueError, "needs a copy"),
    (lambda a: ib.sum(np.ones(2, complex)), ValueError, "complex"),
    (lambda a: ib.sum(np.array(["a"])), ValueError, "not a type that arrays can hold"),
    (lambda a: ib.sum(np.ones((1,) * 9)), ValueError, "9 axes"),
    (lambda a: ib.sum(np.ma.masked_array([1, 2], [0, 1])), ValueError, "masked"),
    (lambda a: ib.sum(a, 2), IndexError, "axis 2"),
    (lambda a: ib.sum(a, 2**40), IndexError, "axis"),
    (lambda a: ib.sum(a, True), TypeError, "sum: expected an integer, not bool"),
    (lambda a: ib.sum(a, 1.0), TypeError, "sum: expected an integer, not float"),
    (lambda a: ib.sum(a, out=a), ValueError, r"out is of float64 with shape \(2, 2\)"),
    (lambda a: ib.var(a, ddof=0.5), ValueError, "whole number"),
    (lambda a: ib.norm(a, 2), ValueError, "ord=2 is not supported"),
    (lambda a: a[2], IndexError, "index 2"),
    (lambda a: a[10**30], IndexError, "index"),
    (lambda a: a[[0, 5]], IndexError, "index 5 at position 1"),
    (lambda a: a[0.5], IndexError, "float64"),
    (lambda a: a["x"], IndexError, "str"),
    (lambda a: a[::0], ValueError, "step"),
    (lambda a: bool(a), ValueError, r"any\(\) or all\(\)"),
    (lambda a: a.astype("int8") * 10**30, ValueError, "out of range"),
    (lambda a: a * 10**400, ValueError, "too large"),
    (lambda a: a.astype("float128"), ValueError, "float128"),
    (lambda a: ib.zeros(-1), ValueError, "-1"),
    (lambda a: ib.zeros(10**30), ValueError, "int"),
    (lambda a: ib.eval(ib.zeros(2**55)), MemoryError, "out of memory on cpu"),
    (lambda a: np.asarray(ib.zeros(2**55)), MemoryError, "out of memory on cpu"),
    (lambda a: ib.Device("tpu"), ValueError, "not a device name"),
    (lambda a: a.to_device("cuda:99"), ib.DeviceError, "cannot open cuda:99"),
    (lambda a: a.device.use_stream(0).__enter__(), ValueError, "only CUDA"),
    (lambda a: ib.random.normal(-1, 3), ValueError, r"0 to 2\*\*64"),
    (lambda a: ib.frombuffer(b"12345", "int32"), ValueError, "5 bytes"),
    (lambda a: ib.from_dlpack([1]), TypeError, "no __dlpack__"),
    (lambda a: ib.Array([1]), TypeError, "asarray"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_a_mistake_names_its_cause(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(ib.ones((2, 2)))


def test_files(tmp_path):
    a = np.arange(6, dtype="int16").reshape(2, 3)
    path = tmp_path / "caf\udce9.npy"
    reports = []
    ib.save(path, a.T, progress=lambda done, total: reports.append((done, total)))
    assert reports[-1] == (12, 12)
    assert_same(ib.load(bytes(path)), np.load(path))
    assert ib.digest(a) == xxhash.xxh3_128_hexdigest(b"int16:2,3\n" + a.tobytes())
    np.savez(tmp_path / "two.npz", a=a, b=-a)
    assert ib.list_members(tmp_path / "two.npz") == ["a", "b"]
    assert_same(ib.load(tmp_path / "two.npz", "b"), -a)

    with pytest.raises(ZeroDivisionError):
        ib.save(path, a, progress=lambda done, total: 1 / 0)
    assert_same(ib.load(path), a.T)
    with pytest.raises(FileNotFoundError, match="absent") as caught:
        ib.load(tmp_path / "absent\udce9")
    assert caught.value.errno == errno.ENOENT
    path.write_bytes(b"not an array")
    with pytest.raises(OSError, match="caf"):
        ib.load(path)


@pytest.mark.parametrize("order", "CF")
def test_a_file_in_blocks(tmp_path, order):
    a = np.arange(12, dtype="int16").reshape(3, 4)
    np.save(tmp_path / "a.npy", np.asarray(a, order=order))
    file = ib.ArrayFile(tmp_path / "a.npy")
    assert (file.shape, file.dtype, file.is_fortran_order) == ((3, 4), ib.int16, order == "F")
    assert_same(file.read((1, 2), (2, 1)), a[1:3, 2:3])
    with pytest.raises(IndexError):
        file.read((2, 0), (2, 4))


def test_random_arguments_reach_their_places():
    key = ib.random.Key("0x2a")
    assert (key, str(key), key.split(3)[2]) == (ib.random.Key(42), "0x000000000000002a", key.child(2))
    assert ib.random.Key.from_entropy() != ib.random.Key.from_entropy()
    # Philox4x32-10's published answer for a zero counter and key.
    assert ib.random.random_bits(0, 4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert_same(ib.random.normal(key, 5, 3, 2), ib.fma(ib.random.normal(42, 5), 2, 3))
    assert_same(ib.random.uniform(key, 5, 2, 6), ib.fma(ib.random.uniform(42, 5), 4, 2))
    assert_same(ib.random.exponential(key, 5, 3, dtype="f4"), ib.random.exponential(42, 5, dtype="f4") * 3)
    assert set(ib.random.integers(key, 200, 3).tolist()) == {0, 1, 2}
    assert set(ib.random.integers(key, 200, -2, 0, dtype="int8").tolist()) == {-2, -1}
    assert 150 < ib.random.bernoulli(key, 1000, 0.2).sum() < 250
    order = ib.random.permutation(key, 9)
    assert_same(order, ib.argsort(ib.random.random_bits(key, 9, dtype="uint64")))
    assert_same(ib.random.permutation(key, np.arange(9) * 2), order * 2)


def test_functions_that_numpy_lacks():
    assert_same(ib.softmax([[0, 0], [0, -np.inf]], 1), [[0.5, 0.5], [1, 0]])
    assert_same(ib.logsumexp([[1000, -np.inf]], 1, keepdims=True), [[1000.0]])
    assert_same(ib.put([[1, 2], [3, 4]], [0, 0], [[5, 6]], axis=1), [[6, 2], [6, 4]])
    assert_same(ib.put_slice(ib.zeros(3, int), ib.s_[1:], [7, 8]), [0, 7, 8])
    assert (ib.nanmin([np.nan, 2, 3]).item(), ib.nanmax([np.nan, 2, 3]).item()) == (2, 3)


def test_checks_and_counters():
    comparison = ib.compare_bits([1.0, 2.0], [1.0, np.nextafter(2, 3)])
    assert (comparison.differing, comparison.max_ulps, comparison.first.position) == (1, 1, (1,))
    assert "views" in ib.verify_areas()
    assert {(check.area, check.passed) for check in ib.verify("cpu", ["views"])} == {("views", True)}

    cpu = ib.Device()
    x = ib.eval(ib.arange(10.0))
    before = cpu.counters().passes
    assert ib.sum(ib.exp(x * x) + 1).shape == ()
    ib.eval(x + 1, x * 2)
    assert cpu.counters().passes == before + 2
    assert (ib.list_devices()[0].info, cpu.stream) == (cpu.info, None)


def test_everything_public_is_documented_and_annotated():
    for module in (ib, ib.image, ib.paths, ib.random, ib.linalg, ib.doctor, ib.gpu_code, ib.displays):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) or inspect.isclass(value):
                assert value.__doc__, name
            if inspect.isfunction(value):
                assert {*inspect.signature(value).parameters, "return"} == set(value.__annotations__), name
