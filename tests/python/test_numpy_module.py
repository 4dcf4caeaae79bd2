"""Each call gives under `isobit.numpy` what it gives under NumPy."""

import gzip
import io
import re

import isobit as ib
import isobit.numpy as ours
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import rows


def inputs(xp):
    draw = np.random.default_rng(1)
    shapes = {"v": 9, "u": 4, "m": (4, 4), "w": (3, 5), "t": (2, 3, 4), "p": (5, 3)}
    arrays = {name: draw.normal(size=shape) for name, shape in shapes.items()}
    arrays |= {"i": draw.integers(0, 5, 9), "k": draw.integers(-9, 9, (4, 4), "int8"), "b": draw.random((4, 4)) < 0.5}
    arrays |= {"f": arrays["v"].astype("float32"), "h": arrays["v"].astype("float16"), "none": np.zeros(0)}
    arrays["odd"] = np.array([np.nan, -np.inf, -2.5, -0.0, 0.0, 5e-324, 1.5, np.inf, np.nan])
    arrays["x"] = np.cumsum(draw.random(9) + 0.1)
    return {"np": xp, "inf": np.inf, "nan": np.nan} | {name: xp.asarray(value) for name, value in arrays.items()}


def assert_alike(result, expected):
    if isinstance(expected, (tuple, list)):
        for pair in zip(result, expected, strict=True):
            assert_alike(*pair)
    elif not isinstance(expected, (np.ndarray, np.generic)):
        assert (type(result), result) == (type(expected), expected)
    elif expected.dtype.kind == "f":
        slack = 30 * float(np.finfo(expected.dtype).eps)
        np.testing.assert_allclose(np.asarray(result), expected, slack, slack, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def outcome(call, xp):
    """The result, and the inputs as the call has left them. A name without "np." is still the module's."""
    names = inputs(xp)
    result = eval(re.sub(r"(?<![\w.'])(?!np\.|odd)([a-z]\w+)(?=[(\[.])", r"np.\1", call), names)
    return result, [names[name] for name in "vmik"]


@rows("""
    diagonal(t, 1, 2, 0); diagonal(w, -9); w.diagonal(2); diag(w, -1); diag(u, 2); diag(k[0], -1); diag(none, 1)
    unstack(t, axis=1); split(v, 3); split(v, [2, 7, 5, 20]); array_split(w, 3, 1); hsplit(m, 2); vsplit(m, [1])
    dsplit(t, 2); broadcast_arrays(u, m, 1); meshgrid(u, v); meshgrid(u, i, v, indexing='ij'); meshgrid(u)
    hstack([u, 1, i]); hstack([m, k]); vstack([u, m]); dstack([u, u]); dstack([m, m]); column_stack([u, m])
    tile(w, 2); tile(u, (2, 1, 3)); tile(w, (0, 2)); tile(2.0, 2); repeat(w, 2); w.repeat(3, 1); repeat(v, i)
    repeat(m, [0, 2, 1, 0], 1); repeat(3, 2); repeat(u, [2]); tril(t, 1); triu(k, -1); triu(b); tril(u); tri(3, 4, -1)
    take_along_axis(w, argsort(w, 0), 0); take_along_axis(t, array([[[-1, 0]]]), 2); take_along_axis(w, i, None)
    block([[m, u[:, None]], [u, 1]]); append(m, u); append(m, k, 1); delete(v, [0, -1]); delete(m, 1, 1)
    insert(v, 2, 7); insert(v, [1, 1, -1], [7, 8, 9]); insert(m, 1, u, 1); insert(m, [1], m, 0); insert(i, 9, [1, 2])
    rot90(t, 3, (1, 2)); flipud(w); fliplr(w); resize(u, (3, 3)); reshape(t, (4, 6), order='F'); t.flatten('F')
    atleast_1d(1, u); atleast_2d(u); atleast_3d(u); atleast_3d(m); array(u, ndmin=3); identity(2); eye(2, M=3)
    linspace(0, 1, 5, retstep=True); linspace(u, 3, 4); logspace(0, 2, 5); geomspace(-1, -50, 4); arange(0.5, 3)
    vander(u); vander(i, 3, True); fromfunction(lambda r, c: r - c, (2, 3)); fromiter([1, 2], float); indices((2, 3))
    r_[u, 1, 0:3]; r_[0:1:3j]; c_[u, m]; mgrid[0:2, 0:1:3j]; ogrid[0:2, 1:4]; m[ix_([0, 2], b[0])]; float32(0.1)
    vectorize(lambda one, other: one if one > 0 else other)(m, u); apply_along_axis(np.outer, 1, t, [1, 2])
    apply_along_axis(np.sum, 0, w); t.flat[5:9]; t.real; t.imag; shape([[1, 2]]); size(t); ndim(1); isscalar(v[0])

    unique(i); unique(odd); unique(none); unique(k, True, True, True); unique(odd, return_counts=True)
    unique(b[:, :2], True, True, True, 0); unique_all(odd[2:]); unique_inverse(k); unique_counts(i); isin(k, i)
    isin(arange(-99, 5000), k); isin(arange(5000, dtype='u2'), [3, 4999], invert=True); isin(arange(5000), [7, 2**62])
    isin(v, none, invert=True); isin(odd, odd); bincount(i); bincount(i, v, 9); union1d(i, k); intersect1d(i, k)
    setdiff1d(k, i); where(b); argwhere(b); select([v > 1, v > 0], [v, i], -1); choose(i % 2, [v, 3]); lexsort((v, i))
    compress([0, 1, 1], w, 0); digitize(v, [-1, 0, 1]); digitize(i, [3, 1], True); nanargmax(odd); nanargmin(odd)
    unravel_index(argmax(t), t.shape); ravel_multi_index((i, i), (5, 6)); triu_indices(4, 1); tril_indices(3, 0, 4)
    searchsorted(v, u, sorter=argsort(v, kind='stable')); sort(w, 0, 'mergesort'); v[argpartition(v, 3)[3]]

    round(v, 2); round(f * 1000, -2); round(k, -1); round(odd, 3); v.round(); rint(i); trunc(odd); trunc(k)
    reciprocal(odd); reciprocal(i + 1); logaddexp(odd, odd[:, None]); logaddexp(h, 2); nan_to_num(odd)
    nan_to_num(odd, nan=1, neginf=2); isclose(odd, odd[:, None]); isclose(odd, odd, equal_nan=True); isclose(i, 2, 0.6)
    allclose(v, v + 1e-9); array_equal(v, u); array_equal(odd, odd, True); signbit(odd[1:-1]); signbit(k)
    copysign(h, -1); signbit(copysign(v, odd)[1:-1]); nextafter(odd, odd[:, None]) == odd; nextafter(f, 9) - f > 0
    nextafter(v, 0) - v == nextafter(v * 2, 0) / 2 - v; nextafter(0, -1) / 5e-324; fmax(odd, v); fmin(1, odd)
    fmod(v, -0.3); fmod(k, 4); fmod(k, -4); heaviside(odd, 0.5); sinc(i / 3); deg2rad(i); degrees(v); modf(odd)
    fabs(k); float_power(i, -1.5); isposinf(odd); add.outer(u, v); add.reduce(w); maximum.reduce(w, 1)
    minimum.accumulate(w, 1); maximum.accumulate(odd[1:]); divide(v, i, out=zeros(9), where=i != 0); sqrt(i, dtype='f4')
    add(v, 1, v); multiply(u, 2, out=m); clip(v, 0, 1, out=v); add.at(v, i, 1.5); subtract.at(m, (i % 4, 0), v)
    put(m, [1, 5, 7], [8, 9]); fill_diagonal(m, [1, 2]); fill_diagonal(k, 3); copyto(m, u, where=b); dot(m, m, out=+m)
    put_along_axis(m, argmax(m, 1, keepdims=True), 0, 1); matmul(k, k, out=m); cumsum(v, out=v); m.sort(0)

    diff(w); diff(k, 2, 0); diff(b); diff(u, 9); diff(w, prepend=0, append=w); gradient(v); gradient(w, 0.5)
    gradient(v, x); gradient(v, x, edge_order=2); gradient(w, 2, x[:5], edge_order=2); gradient(i, axis=0)
    trapezoid(v); trapezoid(w, x[:3], axis=0); trapezoid(i, dx=0.1); interp(v + 2, x, i); interp(x, x, v, 7, 8)
    interp(odd, x, v, -1, 1); interp(0.5, [1], [2]); interp(x + 0.05, x, odd); polyval(u, m); polyval([1, 2], 3)
    hanning(6); hamming(1); blackman(5); hanning(0); nancumsum(odd[[0, 2, 6]]); clip(v, a_min=0, a_max=None)
    clip(v, max=1); meshgrid(u, i, v, sparse=True); putmask(m, b, [1, 2, 3]); extract(b, m); diag_indices_from(m)
    triu_indices_from(w, 1); tril_indices_from(w); linalg.vecdot(k, k); array([*t.T.flat])
    polyfit(x, v, 2); polyfit(x[:5], p, 1, w=x[4:]); ascontiguousarray(w.T)
    polyder(v, 2); convolve(v, u); convolve(u, v, 'same'); convolve(v, i[:3], 'same'); convolve(k[0], k[1], 'valid')
    convolve(v, [inf, 1, 2]); correlate(v, u); correlate(u, v, 'full'); correlate(u, v, 'same'); convolve(v, 2)
    correlate(v, u, 'same'); cumprod(v); cumprod(k, 0); t.cumprod(1); cumulative_prod(w, axis=1, include_initial=True)
    percentile(w, 30); percentile(w, [[0, 50], [75, 100]], 1); average(w, 1, x[:5]); average(k, weights=m * m)
    cov(w); cov(v, i); cov(p, rowvar=False, bias=True); cov(f, ddof=2); corrcoef(w); corrcoef(v, x); ptp(w, 0)
    nanmedian(odd); nanmedian(where(b, nan, m), 0); nanprod(odd[[0, 2]]); histogram(v, 3, density=True)
    histogram2d(v, x, (2, 3)); histogram2d(v, x, [-1, 0, 2], weights=i)

    dot(m, u); dot(v, v); dot(k[0], k[1]); dot(2, m); dot(p, t); dot(b, b); m.dot([1, 2, 3, 4]); vdot(m, k); inner(t, m)
    vecdot(k, k); outer(w, i); kron(w, u); cross(p, w.T); cross(w, w[::-1], axis=0); trace(t, 1); k.trace()
    tensordot(t, t.T, 1); tensordot(m, k); tensordot(t, p, ([1], [1])); tensordot(t, p, (1, 1)); tensordot(u, v, 0)
    einsum('ii', m); einsum('ba', w); einsum('...ij,jk', t, m); einsum('i,i', k[0], k[1]); einsum('ij,jk', b, b)
    einsum('ij,jk,kl,l->i', p, w, p, w[:, 0], optimize=True); einsum('i...,...->...', t, u); einsum(',i', 2.0, u)
    linalg.norm(v, 1); linalg.norm(w, inf, 1); linalg.norm(v, 3); linalg.norm(i, 0); linalg.norm(w, -1)
    linalg.norm(t, inf, (2, 0), True); linalg.matrix_norm(t); linalg.vector_norm(t, ord=-inf); linalg.trace(t)
    linalg.matrix_power(m, 5); linalg.matrix_power(k, 0); linalg.matrix_power(m + 3 * eye(4), -2); linalg.diagonal(t)
    linalg.multi_dot([w, p, w]); linalg.inv(m + 3 * eye(4)); linalg.solve(m * nan, u); can_cast('i1', 'f4')
    issubdtype(f.dtype, np.floating); issubdtype(int, np.unsignedinteger); broadcast_shapes((2, 1), 3)
""")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_call_agrees(call):
    assert_alike(outcome(call, ours), outcome(call, np))


@rows("""
    split(v, 2); array_split(v, 0); diag(t); diagonal(m, 0, 1, 1); repeat(v, -1); repeat(v, [1, 2]); tile(v, -1)
    take_along_axis(w, i, 0); take_along_axis(v, i + 9, 0); bincount([-1]); bincount(v); bincount(i, u); diff(v, -1)
    interp(v, x, u); convolve(v, none); convolve(m, u); percentile(v, 101); average(w, weights=u); cross(u, u)
    einsum('ij', u); einsum('i,i', u, v); einsum('i->ii', u); einsum('i->j', u); einsum('ii', w); einsum('i,i', u)
    einsum('...i->i', t); einsum('i1', m); tensordot(w, w, 1); linalg.matrix_power(w, 2); linalg.norm(v, 'fro')
    gradient(v[:1]); gradient(v, u); unravel_index(24, t.shape); nanargmax([nan]); choose(i, [1, 2]); insert(v, 10, 1)
    linalg.inv(ones((2, 2))); linalg.solve(zeros((4, 4)), u); linalg.cholesky(-eye(2)); digitize(v, v); cov(t)
    polyfit(x, u, 1)
""")
def test_a_call_fails_as_it_does_in_numpy(call):
    with pytest.raises((ValueError, IndexError, TypeError)) as theirs:
        outcome(call, np)
    is_singular = theirs.type is np.linalg.LinAlgError and "power" not in call
    with pytest.raises(ours.linalg.LinAlgError if is_singular else (ValueError, IndexError)):
        outcome(call, ours)


@given(st.data())
def test_any_contraction_agrees(data):
    lengths = dict(zip("abcdZ", data.draw(st.lists(st.integers(0, 3), min_size=5, max_size=5)), strict=True))
    terms = data.draw(st.lists(st.text("abcdZ", max_size=4), min_size=1, max_size=4))
    result = data.draw(st.permutations(sorted(set("".join(terms)))))[: data.draw(st.integers(0, 4))]
    subscripts = ",".join(terms) + data.draw(st.sampled_from(["", "->" + "".join(result)]))
    draw = np.random.default_rng(2)
    shapes = [[1 if draw.random() < 0.1 and term.count(c) == 1 else lengths[c] for c in term] for term in terms]
    operands = [draw.integers(-9, 9, shape) for shape in shapes]
    assert_alike(ib.einsum(subscripts, *operands), np.einsum(subscripts, *operands))


@pytest.mark.parametrize("name", ["float16", "float32", "float64", "int8", "uint64"])
def test_the_limits_of_a_type(name):
    info = "finfo" if "float" in name else "iinfo"
    expected = getattr(np, info)(name)
    for field, value in getattr(ours, info)(name)._asdict().items():
        assert value == getattr(expected, field), field


def test_what_is_absent_raises_by_name():
    for call, kind, message in [
        ("np.fft", AttributeError, "'fft': Isobit has no complex types"),
        ("np.linalg.eig", AttributeError, "'eig': Isobit has no complex types"),
        ("np.random.zipf", AttributeError, "zipf"),
        ("np.sum(v, where=v > 0)", TypeError, "where"),
        ("np.maximum.at(v, i, 1)", NotImplementedError, "maximum.at"),
        ("np.errstate(over='raise')", NotImplementedError, "over='raise'"),
    ]:
        with pytest.raises(kind, match=message):
            eval(call, inputs(ours))


@pytest.mark.parametrize(("writer", "reader"), [(ours, np), (np, ours)])
def test_files_pass_between_the_two(tmp_path, writer, reader):
    names, expected = inputs(writer), inputs(np)
    writer.save(tmp_path / "w.v2", names["w"].T)
    assert_alike(reader.load(tmp_path / "w.v2.npy"), expected["w"].T)
    for save in (writer.savez, writer.savez_compressed):
        save(tmp_path / "all", names["k"], truths=names["b"], one=1.5)
        with reader.load(tmp_path / "all.npz") as archive:
            save(tmp_path / "other.npz", 0)
            (tmp_path / "other.npz").replace(tmp_path / "all.npz")
            assert sorted(archive.files) == ["arr_0", "one", "truths"]
            assert_alike([archive[name] for name in sorted(archive)], [expected["k"], np.array(1.5), expected["b"]])
    stream = io.BytesIO()
    for name in "hi":
        writer.save(stream, names[name])
    stream.seek(0)
    assert_alike([reader.load(stream), reader.load(stream)], [expected["h"], expected["i"]])
    writer.savetxt(tmp_path / "odd.txt.gz", names["odd"], header="two\nlines")
    assert_alike(reader.loadtxt(tmp_path / "odd.txt.gz"), expected["odd"])


@pytest.mark.parametrize("options", [{}, {"fmt": "%.2f", "delimiter": ",", "footer": "end"}, {"fmt": "%d|%g;%s"}])
def test_savetxt_writes_the_same_text(options):
    texts = {xp: io.StringIO() for xp in (np, ours)}
    for xp, text in texts.items():
        xp.savetxt(text, inputs(xp)["p"], **options)
    assert texts[ours].getvalue() == texts[np].getvalue()


TEXT = "été,b,c\n1, 2,3 # one\n\n# none\n4,5,-6\n7,8,9"


@pytest.mark.parametrize(
    "options",
    [{}, {"usecols": (-1, 0), "unpack": True}, {"dtype": "int8", "usecols": 1}, {"max_rows": 1, "ndmin": 2}],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_loadtxt_reads_a_file_however_it_was_saved(tmp_path, options):
    expected = np.loadtxt(io.StringIO(TEXT), delimiter=",", skiprows=1, **options)
    forms = [TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "latin-1")]
    for data in (*forms, gzip.compress(forms[0]), forms[0].replace(b"\n", b"\r\n"), forms[0].replace(b"\n", b"\r")):
        (tmp_path / "t").write_bytes(data)
        assert_alike(ours.loadtxt(tmp_path / "t", delimiter=",", skiprows=1, **options), expected)


def test_faults_of_files(tmp_path):
    for lines, message in [(["1 2", "3"], "line 2: it has 1 columns, not 2"), (["", "x"], "line 2: .*'x'")]:
        with pytest.raises(ValueError, match=message):
            ours.loadtxt(lines)
    with pytest.raises(ValueError, match="line 2 starts with a spreadsheet's error"):
        ours.loadtxt(["1,2", "#N/A,3"], delimiter=",")
    with pytest.warns(UserWarning, match="no data"):
        assert ours.loadtxt(["# only this"]).shape == (0,)
    ours.savez(tmp_path / "a.npz", a=1)
    with pytest.raises(TypeError):
        ours.savez(tmp_path / "a.npz", a=2, b="text")
    assert (ours.load(tmp_path / "a.npz")["a"], len(list(tmp_path.iterdir()))) == (1, 1)
