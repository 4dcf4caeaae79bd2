"""The expression language, with Python and NumPy as the oracle."""

import ast

import numpy as np
import pytest
from driver import assert_same_bits, computed, printed

# Small multiples of 1/4, so that NumPy's sums are exact too.
ARRAYS = {
    "a": (np.arange(12, dtype=np.float32).reshape(3, 4) * 7 % 11 - 4.75),
    "b": np.array([0.5, -2.0, 3.25, 8.0]),
    "i": np.arange(-5, 7, dtype=np.int16).reshape(3, 4),
    "u": np.array([1, 2, 200, 255], dtype=np.uint8),
}

LIKE_NUMPY = """
    a * (1/3) ; a + b ; -a ; +a ; - - a ; ~i ; 1 - a - 2 ; a / 2 / 4 ; a + b * 2 - 1e-3 ; i / 3 ; i // 3 ; i % -3
    a // 2 ; a % 2 ; u + 100 ; u * i ; i << 1 + 1 ; u >> 1 & 0x1f ; i | 1 ^ 3 & 6 ; i & 1 == 0 ; a * 10**30 ; i + True
    (a > 0) & (i != 2) | (b <= .5) ; a >= b ; a < 1. ; a + [1, 2, 3, 4] ; i * (1, 2, 3, 4) ; a * pi + e ; a * 2**-3
    a.T ; a[::-1, 2:] ; a[1] ; a[-1, -2] ; a[..., 1] ; a[:, None] ; a[newaxis, 1:, ::2] ; a[5:] ; a[()] ; a[1,] ; a[::]
    a[-100:10**30] ; a[None:2] ; a[1][::-1][0] ; b[argmax(b)] ; a.T[1:3].T ; a[: a.shape[0] // 2]
    sum(a) ; sum(a, 0) ; sum(a, axis=-1, keepdims=True) ; sum(i, axis=(0, 1)) ; sum(a, axis=()) ; sum(u, axis=None)
    sum(a, dtype=float64) ; sum(u, dtype=uint8) ; mean(a, axis=1) ; mean(u) ; a.sum(axis=0) ; a.max(1).min() ; amax(i)
    argmin(a) ; a.argmax(axis=0) ; any(i > 5, axis=1) ; all(i) ; dot(b, b) ; vecdot(a, b) ; vecdot(a, a, axis=0)
    abs(a) ; absolute(i) ; mod(i, 4) ; true_divide(i, 2) ; rint(a) ; round(a * 2) ; floor(a) ; ceil(b) ; sqrt(abs(a))
    where(a > 0, a, 0) ; where(True, 1, 2.5) ; minimum(a, b) ; maximum(i, 0) ; isnan([nan, 1]) ; isfinite([-inf, 1])
    logical_not(i) ; sqrt(2) ; a * sqrt(4) ; add(1, 2) ; a.astype(int8) ; astype(i, float32) ; i.astype('float64')
    b.astype(int) ; astype(a, i.dtype) ; float32(b) ; float32(0.1) ; uint8(255) ; a.reshape(2, 6) ; a.reshape(-1)
    reshape(a, (2, -1, 3)) ; a.reshape(a.shape[::-1]) ; a.reshape(a.shape + (1,)) ; a.ravel() ; a.T.flatten()
    a.transpose(1, 0) ; transpose(a) ; broadcast_to(b, (2, 4)) ; array([[1, 2], [3, 4.5]]) ; array([True, False])
    array([]) ; array([[], []]) ; array([1, True], dtype=uint16) ; array([2.9, -2.9], dtype=int8) ; array([0, 2], bool)
    array([sum(a), max(a)]) ; array([b, -b]) ; array(18446744073709551615) ; array(-9223372036854775808)
    zeros(3) ; ones((2, 0), dtype=int8) ; full((2, 2), 7) ; full(3, 0.1, float32) ; full(a.shape, b) ; arange(5)
    arange(2, 11, 3) ; arange(stop=3, dtype=uint8) ; arange(0, 1, 0.25) ; linspace(0, 1, 5) ; zeros(a.size + a.ndim)
    linspace(0, 1, num=4, endpoint=False, dtype=float32) ; -ones(2)
"""

LIKE_PYTHON = """
    1 + 2 * 3 ; -2**2 ; 2**3**2 ; 2**-53 ; 0.5**1074 ; (-3)**3 ; 7 // -2 ; -7 % 3 ; 7.5 // 2 ; -7.5 % 2 ; 1 << 70
    -5 >> 1 ; ~5 ; True + True ; True & False ; -True ; 1 < 2 ; 0.1 + 0.2 == 0.3 ; 0x_1f + 0o17 + 0b11 ; 1_000.5e-1_0
    -9223372036854775808 ; 2**64 - 1 ; 1e400 ; 1e-400 ; -0.0 ; 5e-324 ; 00 ; 1.e2 ; 0xe+1 ; (1, 2, 3)[-1] ; 1E5 ; 1 / 3
"""


def cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(";")]


def bind(expression):
    names = {node.id for node in ast.walk(ast.parse(expression)) if isinstance(node, ast.Name)} & ARRAYS.keys()
    for name in names:
        np.save(name, ARRAYS[name])
    return [f"{name}={name}.npy" for name in names]


@pytest.mark.parametrize("expression", cases(LIKE_NUMPY))
def test_agrees_with_numpy(expression):
    expected = eval(expression, {**vars(np), **ARRAYS, "__builtins__": __builtins__})
    assert_same_bits(computed(expression, *bind(expression)), expected)


@pytest.mark.parametrize("expression", cases(LIKE_PYTHON))
def test_numbers_agree_with_python(expression):
    assert printed(expression) == repr(eval(expression))


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("1 / 0", "inf"),
        ("var([1e9, 1e9 + 1, 1e9 + 2]), std([1, 3, 5], ddof=1)", "0.6666666666666666\n2.0"),
        ("norm([[3, 4]], axis=1, keepdims=True), nansum([nan, 2]), nanmean([1, nan, 2])", "[[5.0]]\n2.0\n1.5"),
        ("nanvar([1, nan, 5]), nanstd([1, nan, 5]), nanmin([nan, 2]), nanmax([nan])", "4.0\n2.0\n2.0\nnan"),
        ("1 // 0, 1 % 0, 1 << -1", "0\n0\n0"),
        ("sum([1e300, 1, -1e300])", "1.0"),
        ("mean(float32([3e38, 3e38]))", "3e+38"),
        ("int64([2**53 + 1, 0.0])[0]", "9007199254740993"),
        ("astype([2**53 + 1, 0.0], int64)[0]", "9007199254740993"),
        ("[2**63 + 1, 1][0]", "9223372036854775809"),
        ("astype(1e39, float32) + astype(300, uint8)", "inf"),
        ("astype([nan, inf, 3e9], int32)", "[         0, 2147483647, 2147483647]"),
        ("astype([300], int8), fma(2, 3, 4.5)", "[44]\n10.5"),
        ("a.shape, a.dtype, b.shape, sum(b).shape", "(3, 4)\nfloat32\n(4,)\n()"),
        ("min(i), (max(i), [1, 2])", "-5\n6\n[1, 2]"),
        ("arange(2**33)[-1]", "8589934591"),
    ],
)
def test_prints(expression, text):
    assert printed(expression, *bind(expression)) == text


@pytest.mark.parametrize("form", ["float32(-{})", "array([-{}], dtype=float32)", "astype([[-{}]], float32)"])
def test_a_literal_is_rounded_once_to_float32(form):
    assert computed(form.format("1.00000005960464477539062500000001")).tobytes() == (0xBF800001).to_bytes(4, "little")


@pytest.mark.parametrize("expression", ["inf - inf", "-nan", "0 / 0"])
def test_a_computed_nan_is_the_positive_quiet_one(expression):
    assert computed(expression).view(np.uint64) == 0x7FF8000000000000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_printed_floats_read_back(dtype):
    values = np.frombuffer(np.random.default_rng(1).bytes(1500 * np.dtype(dtype).itemsize), dtype)
    values = values[np.isfinite(values)]
    np.save("x", values)
    assert "..." in printed("x", "x=x.npy")
    assert_same_bits(computed(f"{dtype.__name__}({printed('x', 'x=x.npy', '--full')})"), values)


def test_length_is_not_nesting():
    assert printed("+".join(["1"] * 50000)) == "50000"
    assert printed("arange(2)" + ".T" * 20000) == "[0, 1]"
    assert printed("(" * 200 + "1" + ")" * 200) == "1"


def test_a_file_may_take_the_name_of_a_constant_or_function():
    np.save("x", [1, 2])
    assert printed("sum(sum * e)", "sum=x.npy", "e=x.npy") == "5"


@pytest.mark.parametrize("expression", cases("i ** 3 ; u ** u ; power(2, u) ; a ** 1 ; b ** 2 ; exp2(i) ; hypot(3, 4)"))
def test_exact_powers_agree_with_numpy(expression):
    assert_same_bits(computed(expression, *bind(expression)), eval(expression, {**vars(np), **ARRAYS}))


@pytest.mark.parametrize("expression", cases("arcsin(a / 8) ; arccos(b / 8) ; arctan(i) ; arctan2(a, b) ; 2 ** a"))
def test_maths_functions_are_close_to_numpy(expression):
    actual, expected = computed(expression, *bind(expression)), eval(expression, {**vars(np), **ARRAYS})
    assert actual.dtype == expected.dtype
    np.testing.assert_array_max_ulp(actual, expected, 4)


@pytest.mark.parametrize(
    "expression",
    cases("float16(a) * 0.1 ; float16(a) + u ; float16(a) / i ; sqrt(u) ; float16(a) // 3 ; sum(float16(b))"),
)
def test_float16_agrees_with_numpy(expression):
    with np.errstate(divide="ignore"):
        assert_same_bits(computed(expression, *bind(expression)), eval(expression, {**vars(np), **ARRAYS}))


def test_float16_prints_the_digits_that_numpy_does():
    values = np.arange(0x7C00, dtype=np.uint16).view(np.float16)
    np.save("x", values)
    assert ast.literal_eval(printed("x", "x=x.npy", "--full")) == [float(str(value)) for value in values]


def test_an_integer_is_rounded_once_to_bfloat16():
    assert printed("int64(bfloat16(2**60 + 2**52 + 1))") == str(2**60 + 2**53)


@pytest.mark.parametrize(
    "claim",
    cases("""
        normal(42, (9, 3), dtype=float32).ravel() == normal(42, 27, dtype=float32) ; normal(1, 9, 5, scale=0) == 5
        floor(uniform(1, 99, 3, 4)) == 3 ; exponential(1, 9, 2) == 2 * exponential(1, 9) ; bernoulli(1, 9, p=1)
        integers(1, 99, 6) + 1 == integers(1, 99, 1, 7, dtype=uint8) ; random_bits(0, ()) == 0x6627e8d5
        uniform(child_key(1, 0), 9) != uniform(child_key(1, 1), 9) ; random_key() != random_key()
    """),
)
def test_random_functions(claim):
    assert printed(f"all({claim})") == "True"
