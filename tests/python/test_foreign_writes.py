"""Other libraries write to their arrays, and to what we export. The first must happen; neither may change a result."""

import operator

import isobit as ib
import numpy as np
import pytest
from support import assert_same, device_names, has_cuda, need

pytestmark = pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")


@pytest.fixture(params=["numpy", "torch", "torch on cuda", "cupy"])
def library(request):
    """The module, its arrays from lists, and their device."""
    name, device = request.param.split()[0], "cuda" if "cu" in request.param else "cpu"
    if device == "cuda" and not has_cuda():
        pytest.skip("needs CUDA")
    module = need(name)
    return module, lambda values: module.asarray(values, **({"device": device} if name == "torch" else {})), device


OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_in_place_writes_the_callers_array(library, name):
    _, make, device = library
    left, right = ([12.0, 6.0], [2.0, 3.0]) if name == "truediv" else ([12, 6], [2, 3])
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    expected = list(map(plain, left, right))
    total, ours = make(left), ib.asarray(right, device=device)
    result = plain(total, ours)
    assert (type(result), result.tolist()) == (ib.Array, expected)
    assert in_place(total, ours) is total
    assert total.tolist() == expected


def test_comparisons_and_products_stay_ours(library):
    _, make, device = library
    theirs, ours = make([1.0, 2.0, 3.0]), ib.asarray([2.0, 2.0, 2.0], device=device)
    for compare in (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne):
        assert_same(compare(theirs, ours), [compare(value, 2) for value in (1, 2, 3)])
    assert_same(theirs @ ours, 12.0)


def test_a_running_total_a_part_and_out(library):
    module, make, device = library
    batch = ib.asarray([[1e30, 1], [1, 2], [-1e30, 3]], "float32", device=device)
    total = make([0.0, 0.0])
    total += ib.sum(batch, axis=0)
    total[1:] -= ib.sum(batch)
    assert total.tolist() == [1, -1]
    assert module.add(total, batch[1], out=total) is total
    assert total.tolist() == [2, 1]
    assert ib.sum(batch, axis=0, out=total) is total
    assert total.tolist() == [1, 6]
    assert ib.min(batch[1:2], axis=0, out=total).tolist() == total.tolist() == [1, 2]
    for wrong in (make([0.0]), make([0, 0])):
        with pytest.raises(ValueError, match=r"sum: out is of .* cannot take a result of float32 with shape \(2,\)"):
            ib.sum(batch, axis=0, out=wrong)
    with pytest.raises(TypeError, match=r"only Isobit writes|Unsupported type"):
        module.add(total, total, out=batch[1])


@pytest.mark.parametrize("device", device_names())
def test_numpy_with_an_array_of_any_device(device):
    ours = ib.asarray([1, 2], "float32", device=device)
    total = np.eye(2)
    total += ours
    total @= ib.eye(2, dtype="float32", device=device) * 2
    assert total.tolist() == [[4, 4], [2, 6]]
    assert np.sum(ours, keepdims=True, out=total[0, :1]).tolist() == [3]
    assert type(np.sqrt(ours)) is type(np.maximum(total, ours)) is type(np.add(ours, ours)) is np.ndarray
    assert (np.float32(2) * ours).device == (np.float32(2) > ours).device == ours.device
    with pytest.raises(TypeError, match="only Isobit writes"):
        np.add.at(ours, [0], 1)


def test_torch_with_our_arrays_as_indices_and_values():
    torch = need("torch")
    tensor = torch.zeros(3)
    tensor[ib.asarray([0, 2])] = ib.asarray([5, 6], "float32")
    tensor.add_(ib.ones(3), alpha=2)
    assert tensor[ib.asarray([True, False, True])].tolist() == [7, 8]
    with pytest.raises(TypeError, match="only Isobit writes"):
        torch.relu_(ib.ones(2))
    sharded = ib.shard(ib.ones(3), ["cpu", "cpu"])
    assert (tensor + sharded).gather().tolist() == [8, 3, 9]
    with pytest.raises(ValueError, match="gather"):
        tensor += sharded


@pytest.fixture(params=["dlpack", "old dlpack", "as_tensor", "numpy", "buffer", "apply", "cuda", "cupy"])
def export(request):
    """A way to a writable array of another library, and the device that it is for."""
    torch, name = need("torch"), request.param
    if name in ("cuda", "cupy") and not has_cuda():
        pytest.skip("needs CUDA")
    ways = {
        "old dlpack": lambda a: torch.from_dlpack(a.__dlpack__()),
        "as_tensor": torch.as_tensor,
        "numpy": lambda a: torch.from_numpy(np.from_dlpack(a)),
        "buffer": lambda a: torch.from_numpy(np.asarray(a)),
        "apply": lambda a: need("isobit.torch").apply(lambda: a),
        "cupy": lambda a: need("cupy").from_dlpack(a),
    }
    return ways.get(name, torch.from_dlpack), "cuda" if name in ("cuda", "cupy") else "cpu"


def overwrite(exported):
    exported[...] = -7


RESULTS = {
    "lazy": lambda a: a * 2,
    "view": lambda a: a[1:],
    "the same": lambda a: a.reshape(3),
    "the same type": lambda a: a.astype(a.dtype),
    "broadcast": lambda a: ib.broadcast_to(a, (2, 3)),
    "sorted": lambda a: ib.sort(a[:, None], 1),
    "shard": lambda a: ib.shard(a, [a.device]).shards[0],
    "mirrored": ib.Mirrored,
    "on another queue": lambda a: a.to_device(ib.another_queue(a.device)),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_write_through_an_export_reaches_no_result(export, name):
    give, device = export
    derive = RESULTS[name]

    def fresh():
        return ib.eval(ib.arange(3.0, device=device))

    def values(result):
        return (result.array() if name == "mirrored" else result).tolist()

    expected = values(derive(fresh()))
    a = fresh()
    before_the_export = derive(a)
    overwrite(give(a))
    assert values(before_the_export) == expected

    a = fresh()
    exported = give(a)
    after_the_export = derive(a)
    overwrite(exported)
    assert values(after_the_export) == expected

    if name != "mirrored":
        a = fresh()
        overwrite(give(derive(a))[..., :1][0 if name == "broadcast" else ...])
        assert a.tolist() == [0, 1, 2]


def test_a_write_through_an_export_reaches_no_cache(export):
    give, device = export
    nodes = ib.gauss_legendre(3, device=device).nodes.tolist()
    for part in ib.gauss_legendre(3, device=device):
        overwrite(give(part))
    assert ib.gauss_legendre(3, device=device).nodes.tolist() == nodes
    assert ib.integrate(lambda x: x * x, 0, 3, 3, device=device).item() == pytest.approx(9)


def test_an_array_with_its_memory_to_itself_is_not_copied():
    cpu = ib.Device("cpu")
    a = ib.eval(ib.arange(1000.0))
    before = cpu.counters()
    exports = [np.from_dlpack(a), np.asarray(a), np.from_dlpack(a, copy=False), a.__array__(copy=False)]
    assert cpu.counters() == before
    assert len({export.ctypes.data for export in exports}) == 1
    del exports
    # With no export left, its results are lazy again.
    lazy = a * 2
    assert cpu.counters() == before
    with pytest.raises(BufferError, match="other arrays read this memory"):
        np.from_dlpack(a, copy=False)
    assert lazy[1] == 2


def test_reversed_views_reach_torch():
    torch = need("torch")
    for device in (name for name in device_names() if not name.startswith("opencl")):
        x = ib.asarray([[1, 3], [4, 2]], device=device)
        for view in (ib.sort(x, descending=True), x[::-1], ib.flip(x + 0), ib.eval(x + 0)[:, ::-1].T):
            for give in (torch.from_dlpack, torch.as_tensor, lambda a: torch.from_dlpack(a.__dlpack__())):
                assert give(view).tolist() == view.tolist()
    backwards = ib.from_dlpack(np.arange(3)[::-1])
    assert torch.from_dlpack(backwards).tolist() == [2, 1, 0]
    with pytest.raises(BufferError, match="reversed view"):
        backwards.__dlpack__(copy=False)


@pytest.mark.filterwarnings("ignore:torch.asarray")
@pytest.mark.parametrize("dtype", ["float64", "uint8"])
def test_torch_never_takes_our_bytes_for_another_type(dtype):
    torch = need("torch")
    a = ib.asarray([[1, 2, 3, 4]], dtype)
    for give in (torch.tensor, torch.as_tensor, torch.from_dlpack):
        assert (give(a).dtype, give(a).tolist()) == (a.dtype, [[1, 2, 3, 4]])
    with pytest.warns(RuntimeWarning, match=r"use torch\.from_dlpack"), pytest.raises(RuntimeError, match="buffer"):
        torch.asarray(a, dtype=torch.float32)
    with pytest.raises((RuntimeError, ValueError), match="buffer"):
        torch.asarray(a)
    assert b"".join([a]) == a.tobytes()
