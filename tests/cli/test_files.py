"""Files that NumPy writes come in, and files that NumPy reads go out."""

import io
import os
import resource
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from driver import BINARY, assert_same_bits, computed, printed, refused, succeed

CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def random_bits(code, shape):
    generator = np.random.default_rng(1)
    if "b" in code:
        return generator.random(shape) < 0.5
    return np.frombuffer(generator.bytes(int(np.prod(shape)) * int(code[-1])), code).reshape(shape)


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize(("byte_order", "order", "version"), [("<", "C", 1), (">", "F", 2), (">", "C", 3)])
def test_every_type_and_layout(code, byte_order, order, version):
    array = np.asarray(random_bits(byte_order + code, (3, 4, 5)), order=order)
    Path("a.npy").write_bytes(npy_bytes(array, (version, 0)))
    assert_same_bits(computed("a", "a=a.npy"), array)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 8, (3001, 2003)], ids=str)
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_every_shape(shape, save):
    array = random_bits(">u4", shape).T
    save("a.npz", other=[1], wanted=array)
    assert printed("a", "a=a.npz:wanted", "-o", "out.npy") == ""
    assert_same_bits(np.load("out.npy"), array)


def test_a_member_must_be_named_unless_it_is_alone():
    np.savez("one.npz", x=[1])
    np.savez("two.npz", x=[1], y=[2])
    assert printed("a", "a=one.npz") == "[1]"
    assert "'x', 'y'" in refused("eval", "a", "a=two.npz")
    assert "no member 'z'" in refused("eval", "a", "a=two.npz:z")
    assert "absent.npz: cannot open" in refused("eval", "a", "a=absent.npz:z")


def test_names_may_hold_colons_and_equals_signs():
    np.save("t=12:30.npy", [1])
    np.savez("12:30.npz", **{"x:y": [2], "z": [3]})
    assert printed("a, b, c", "a=t=12:30.npy", "b=12:30.npz:x:y", "c=12:30.npz:z") == "[1]\n[2]\n[3]"


def test_an_archive_from_another_tool():
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"a comment"
        archive.writestr("README", "text")
        archive.writestr("data/x.npy", npy_bytes(np.arange(2)))
        archive.writestr("__MACOSX/data/._x.npy", "metadata")
    assert printed("a, b", "a=a.zip", "b=a.zip:data/x") == "[0, 1]\n[0, 1]"
    with zipfile.ZipFile("b.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", npy_bytes(np.arange(2)))
    assert "method 12" in refused("eval", "a", "a=b.zip")


def test_pipes():
    array = np.arange(300_000)
    np.savez_compressed("a.npz", x=array, y=[1])
    assert_same_bits(computed("a", "a=/dev/stdin", input=npy_bytes(array)), array)
    assert_same_bits(computed("a", "a=/dev/stdin:x", input=Path("a.npz").read_bytes()), array)
    assert "truncated" in refused("eval", "a", "a=/dev/stdin", input=npy_bytes(array)[:-1])


def test_redirected_standard_output_is_appended_to_not_replaced():
    Path("log").write_bytes(b"before")
    with Path("log").open("ab") as log:
        subprocess.run([BINARY, "eval", "arange(3)", "-o", "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_bytes() == b"before" + npy_bytes(np.arange(3))


def test_an_array_may_replace_the_one_that_it_came_from():
    np.save("a", [1, 2])
    succeed("eval", "a[::-1]", "a=a.npy", "-o", "a.npy")
    assert np.load("a.npy").tolist() == [2, 1]


def test_a_failed_write_keeps_the_old_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    Path("out.npy").write_text("old")
    message = refused("eval", "arange(10**6)", "--device", "cpu", "-o", "out.npy", preexec_fn=limit_file_size)
    assert "File too large" in message
    assert os.listdir() == ["out.npy"]
    assert Path("out.npy").read_text() == "old"


def is_writing_here(process):
    try:
        return any(link.readlink().parent == Path.cwd() for link in Path(f"/proc/{process.pid}/fd").iterdir())
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_write_leaves_nothing(number):
    # A shell starts background jobs with SIGINT ignored.
    with subprocess.Popen(
        [BINARY, "eval", "arange(2**27) % 7", "-o", "out.npy"], preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not is_writing_here(process):
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert os.listdir() == []


def test_the_digest_is_the_documented_hash():
    xxhash = pytest.importorskip("xxhash")
    array = np.asfortranarray(random_bits(">f8", (700, 900)))
    np.save("a", array)
    expected = xxhash.xxh3_128_hexdigest(b"float64:700,900\n" + array.astype("<f8").tobytes())
    assert printed("a", "a=a.npy", "--digest") == expected
    assert printed("a", "a=a.npy", "--digest", "-o", "b.npy") == expected
    assert printed("b, b.T.T", "b=b.npy", "--digest").split() == [expected, expected]
