"""Any byte but 0 is true, however a mask comes in and whatever reads it. Pillow's hold 255."""

import pickle

import isobit as ib
import numpy as np
import pytest
from support import device_names, has_cuda, need

BYTES = np.array([255, 0, 2, 1, 0, 128] * 50, "u1")
ODD = BYTES.view(bool)


def saved(path, write):
    write(path, ODD)
    return path


def pinned(_):
    memory = ib.PinnedMemory(BYTES.size)
    memory.values("uint8")[:] = BYTES
    return ib.upload(memory, BYTES.size, bool)


def mirrored(_):
    vector = ib.Mirrored(BYTES.size, bool)
    with vector.write() as values:
        values.view("u1")[:] = BYTES
    return vector.array()


def tensor(device):
    torch = need("torch")
    return torch.from_numpy(BYTES).to(device).view(torch.bool)


def written_through_an_export(_):
    mask = ib.eval(ib.asarray(BYTES) != 0)
    need("torch").from_dlpack(mask).view(need("torch").uint8).copy_(need("torch").from_numpy(BYTES))
    return mask


WAYS_IN = {
    "argument": lambda _: ODD,
    "strided": lambda _: np.repeat(BYTES[::-1], 2).view(bool)[::-2],
    "asarray": lambda _: ib.asarray(ODD),
    "from_dlpack": lambda _: ib.from_dlpack(ODD),
    "tensor": lambda _: tensor("cpu"),
    "tensor on cuda": lambda _: tensor("cuda") if has_cuda() else pytest.skip("needs CUDA"),
    "buffer": lambda _: ib.asarray(memoryview(BYTES.tobytes()).cast("?")),
    "frombuffer": lambda _: ib.frombuffer(BYTES, bool),
    "pointer": lambda _: ib.borrow_pitched(BYTES.ctypes.data, BYTES.shape, bool, 1),
    "npy": lambda folder: ib.load(saved(folder / "m.npy", np.save)),
    "npz": lambda folder: ib.load(saved(folder / "m.npz", np.savez_compressed), "arr_0"),
    "ArrayFile": lambda folder: ib.ArrayFile(saved(folder / "m.npy", np.save)).read((0,), BYTES.shape),
    "pinned": pinned,
    "Mirrored": mirrored,
    "export": written_through_an_export,
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_every_reader_sees_0_and_1(way, tmp_path):
    truth, x = BYTES != 0, np.arange(BYTES.size)
    host = WAYS_IN[way](tmp_path)
    if way == "tensor on cuda":
        assert (ib.sum(host).item(), ib.cumsum(host)[-1].item(), ib.digest(host)) == (200, 200, ib.digest(truth))
        return
    readers = [
        lambda xp, m: xp.sum(m),
        lambda xp, m: xp.mean(m),
        lambda xp, m: xp.cumsum(m),
        lambda xp, m: xp.argmin(m) + xp.argmax(xp.flip(m)),
        lambda xp, m: xp.argsort(m, stable=True),
        lambda xp, m: xp.sort(m),
        lambda xp, m: xp.invert(m),
        lambda xp, m: xp.equal(m, True),
        lambda xp, m: xp.bitwise_and(m, xp.roll(m, 2)),
        lambda xp, m: xp.astype(m, "float32"),
        lambda xp, m: xp.where(m, 1, 2),
        lambda xp, m: xp.concatenate([m, m]),
        lambda xp, m: xp.take(m, [0, 2]),
        lambda xp, m: xp.flatnonzero(m),
    ]
    for reader in readers:
        assert reader(ib, host).tobytes() == reader(np, truth).tobytes()
    assert ib.asarray(x)[host].tolist() == x[truth].tolist()
    assert ib.digest(host) == ib.digest(truth)
    assert pickle.dumps(ib.asarray(host)) == pickle.dumps(ib.asarray(truth))
    assert list(ib.Table.from_arrays({"m": host}).query("SELECT sum(m) FROM t")) == [(200,)]
    assert list(ib.Table.from_arrays({"x": x}, missing={"x": host}).query("SELECT count(x) FROM t")) == [(100,)]
    ib.save(tmp_path / "saved.npy", host)
    assert np.load(tmp_path / "saved.npy").tobytes() == truth.tobytes()
    for device in device_names():
        assert ib.sum(ib.asarray(host, device=device)).item() == 200
