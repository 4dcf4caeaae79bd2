"""Each kind of mistake gives the same class and form of error in every module.

A row is a call as a user writes it. The message must start with the name in that call, or with the file's.
"""

import ast
import re
from pathlib import Path

import isobit as ib
import numpy as np
import pytest
from support import assert_same, device_names, rows


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("a,b\n1,2\n")
    Path("v.y4m").write_bytes(b"YUV4MPEG2 W2 H2 F25:1 C420\nFRAME\nabcdef")
    Path("empty").touch()
    Path("junk").write_bytes(b"\0\1\2junk\xff" * 20)
    Path("folder").mkdir()
    np.save("a.npy", np.ones((4, 4)))


def failure(call, **more):
    a = ib.ones((4, 4), "float32")
    names = {"a": a, "v": ib.ones(4), "i": ib.arange(4), "short": ib.ones(3), "s": ib.shard(a, ["cpu", "cpu"])}
    names |= {"t": ib.Table.from_csv("t.csv"), "scene": ib.paths.Scene(4, 4)}
    names |= {name: getattr(ib, name) for name in ib.__all__}
    try:
        eval(call, names | more)
    except Exception as error:
        return error
    pytest.fail("it did not fail")


def check(call, kind, pattern, **more):
    function = ast.parse(call, mode="eval").body.func
    name = function.attr if isinstance(function, ast.Attribute) else function.id
    error = failure(call, **more)
    assert isinstance(error, kind), error
    assert re.fullmatch(f"{name}: {pattern}", str(error))


ALONG_AXES = """sum prod mean var std nansum nanmean nanvar nanstd nanmin nanmax min max argmin argmax any all median
    norm count_nonzero softmax logsumexp flip squeeze partial_sum partial_moments"""
OVER_SEVERAL = [f"{name}(a, axis=AXIS)" for name in ALONG_AXES.split()] + ["s.sum(AXIS)", "s.std(AXIS)", "s.min(AXIS)"]
ALONG_ONE = """cumsum(a, AXIS); cumulative_sum(a, axis=AXIS); sort(a, AXIS); argsort(a, AXIS, descending=True)
    take(a, i, AXIS); put(a, i, 1, axis=AXIS); roll(a, 1, AXIS); concatenate([a], AXIS); vecdot(a, a, axis=AXIS)
    partial_vecdot(a, a, axis=AXIS); transpose(a, (0, AXIS)); swapaxes(a, 0, AXIS); moveaxis(a, 0, AXIS)
    shard(a, ["cpu"], AXIS); Sharded([a], AXIS); s.vecdot(s, axis=AXIS); s.partial_sum(AXIS); a.sum(AXIS)"""


@rows(";".join([*OVER_SEVERAL, ALONG_ONE]))
def test_a_bad_axis(call):
    check(call, IndexError, r"axis -3 is out of range for an array of shape \(4, 4\)", AXIS=-3)
    check(call, TypeError, "expected an integer, not float", AXIS=1.0)


@rows(";".join(OVER_SEVERAL))
def test_an_axis_named_twice(call):
    check(call, ValueError, "axis 1 is named twice", AXIS=(1, -1))


@rows("stack([a], 3); expand_dims(a, 3)")
def test_a_bad_new_axis(call):
    check(call, IndexError, "axis 3 is out of range for a result of 3 axes")


@rows("take(v, INDEX); put(v, INDEX, 1); scatter_add(1.0, INDEX, 4)")
def test_a_bad_index(call):
    check(call, IndexError, "index -5 at position 1 is out of range for size 4", INDEX=[0, -5, 4])
    check(call, IndexError, f"index {2**64 - 1} at position 0 is out of range for size 4", INDEX=[2**64 - 1])
    check(call, ValueError, "indices must be integers, but are float64", INDEX=[0.0])


@rows("""zeros(-1); ones(-1); full(-1, 0); eye(-1); linspace(0, 1, -1); random.normal(1, -1); random.permutation(1, -1)
    scatter_add(v, i, -1); histogram(v, -1); pad(v, -1); var(a, ddof=-1); s.var(ddof=-1); gauss_legendre(-1)
    integrate(exp, 0, 1, -1); image.resize(a, -1, 2); image.gaussian_blur(a, -1); image.to_blocks(a, -1)
    image.encode(a, quality=-1); image.decode(b"", max_pixels=-1); Mirrored(-1); PinnedMemory(-1); paths.Scene(-1, 1)
    paths.draw(scene, width=-1); video.yuv_frame_bytes(-1, 1); Table.from_csv("t.csv", memory_bytes=-1)
    random.Key(-1); gpu_code.waves(-1, 1, 1); video.VideoWriter("x.y4m", frame_rate=-1)""")
def test_a_negative_size_is_shown(call):
    check(call, ValueError, r".*-1.*")


@rows("""add(a, short); where(a, a, short); clip(a, short); matmul(a, short); dot(v, short); vecdot(a, short)
    linalg.solve(a, short); linalg.det(short); linalg.inv_with_status(short); put(a, i, short); put_slice(a, 0, short)
    scatter_add(short, i, 4); histogram(v, weights=short); stack([a, short]); concatenate([a, short]); full(4, short)
    partial_dot(v, short); integrate(exp, v, short); Table.from_arrays({"a": v, "b": short}); compare_bits(v, short)
    reshape(short, 2); image.gaussian_blur(short, 1); image.convolve2d(a, short); image.split_cube(short)
    image.encode(short); image.save("x.png", short); video.rgb_to_yuv(short); paths.Path.polygon(short)""")
def test_a_shape_that_does_not_fit_is_shown(call):
    check(call, ValueError, r".*\(3,\).*")


@rows("""add(a, far); where(a, a, far); clip(a, far); matmul(a, far); linalg.solve(a, far); vecdot(a, far)
    take(a, far.astype(int)); put_slice(a, 0, far); scatter_add(v, far[0].astype(int), 4); histogram(a, weights=far)
    stack([a, far]); concatenate([a, far]); image.combine_stereo(a, far); partial_vecdot(a, far)
    integrate(exp, a, far)""")
def test_arrays_on_two_devices(call):
    other = next((name for name in device_names() if name != "cpu"), None) or pytest.skip("needs a second device")
    far = ib.ones((4, 4), "float32", device=other)
    check(call, ValueError, f"the arrays are on different devices, cpu and {far.device}; .*to_device.*", far=far)


@rows("""pad(v, 1, "x"); image.gaussian_blur(a, 1, border="x"); image.resize(a, 2, 2, method="x"); zeros(1, "x")
    image.encode(a, format="x"); image.join_cube(a, "x"); image.combine_stereo(a, a, "x")
    scene.fill("", "red", rule="x"); scene.stroke("", "red", cap="x")
    video.rgb_to_yuv(a, layout="x"); video.VideoWriter("x.y4m", encoder="x")
    load_csv("t.csv", date_order="x"); csv_stats("t.csv", types={"a": "x"}); random.normal(1, dtype="x")""")
def test_an_unknown_word_gets_the_known_ones(call):
    check(call, ValueError, r"'x' is not an? [\w ]+; those are [\w-]+(, [\w-]+)+")


@rows("""zeros(1, device="x"); random.uniform(1, device="x"); load("a.npy", device="x"); load_csv("t.csv", device="x")
    Table.from_csv("t.csv", device="x"); paths.draw(scene, device="x"); gauss_legendre(2, device="x"); a.to_device("x")
    Mirrored(1, device="x"); Event("x"); shard(a, ["x"]); verify("x")
    ArrayFile("a.npy").read((0, 0), (1, 1), device="x")""")
def test_an_unknown_device(call):
    check(call, ValueError, "'x' is not a device name: .*")


@rows("""zeros(X); random.permutation(X, v); image.resize(a, X, 1); image.gaussian_blur(a, X); image.load(X); load(X)
    image.decode(X); Table.open(X); t.query(X); t.column(X); Kernel(X, "k"); paths.Scene(X, 1); paths.parse_svg(X)
    paths.draw(X); scene.fill(X, "red"); Partial.frombytes(X); merge([X]); s.dot(X); download(a, X); ArrayFile(X)
    Event().seconds_since(X); gpu_code.inspect(X); gpu_code.occupancy(90, X, 32); displays.parse_edid(X)""")
def test_an_argument_of_the_wrong_kind(call):
    check(call, TypeError, r"expected .+, not set(;.*)?", X={1})


READERS = """load(FILE); list_members(FILE); ArrayFile(FILE); load_csv(FILE); csv_stats(FILE); Table.open(FILE)
    Table.from_csv(FILE); pack(FILE, "out"); image.load(FILE); paths.load_svg(FILE); video.VideoReader(FILE)
    video.convert(FILE, "out.y4m"); gpu_code.inspect(FILE); gpu_code.read_kernels(FILE)"""


@rows(READERS)
@pytest.mark.parametrize(
    ("file", "kind"),
    [("absent", FileNotFoundError), ("folder", IsADirectoryError), ("empty", OSError), ("junk", OSError)],
)
def test_a_file_that_cannot_be_read(call, file, kind):
    error = failure(call, FILE=Path(file))
    assert type(error) is kind, error
    assert error.args[-1].startswith(f"{file}: ")


@rows("""save(FILE, a); image.save(FILE, a, format="png"); t.save(FILE); t.save_csv(FILE); pack("t.csv", FILE)
    video.VideoWriter(FILE).write(a); video.convert("v.y4m", FILE)""")
def test_a_file_that_cannot_be_written(call):
    file = "absent/x.y4m" if call.startswith("video") else "absent/x"
    error = failure(call, FILE=file)
    assert type(error) is FileNotFoundError, error
    assert error.strerror == f"{file}: cannot write: No such file or directory"


def test_operators_and_callbacks_keep_their_own_names():
    assert str(failure("a + short")).startswith("add: shapes")
    assert str(failure("a[[4]]")).startswith("take: index 4")
    assert str(failure("integrate(lambda x: zeros(-1), 0, 1)", zeros=ib.zeros)).startswith("zeros: shape (-1,)")


def test_the_words_of_the_command_and_of_cpp_are_taken():
    left, right = ib.zeros((1, 1), "uint8"), ib.ones((1, 1), "uint8")
    assert_same(ib.image.combine_stereo(left, right, "side_by_side"), np.array([[0, 1]], "uint8"))
    Path("days.csv").write_text("day\n01/02/2024\n")
    for order, month in [("dmy", 2), ("day_first", 2), ("mdy", 1), ("month_first", 1)]:
        assert ib.Table.from_csv("days.csv", date_order=order).query("SELECT * FROM t")["day"][0].month == month
