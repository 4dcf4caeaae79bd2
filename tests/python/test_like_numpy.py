"""Shapes, promotion and indexing, with NumPy as the oracle."""

import itertools
import math
import operator

import isobit as ib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import TYPE_NAMES, assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
full_shapes = hnp.array_shapes(min_dims=1, max_dims=4, max_side=4)
OPERATORS = "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne".split()  # noqa: SIM905


def numbered(shape, dtype="int32"):
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def assert_agree(ours, theirs):
    """Both give the same, or both refuse."""
    try:
        expected = theirs()
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        with pytest.raises(IndexError if isinstance(error, IndexError) else (ValueError, TypeError)):
            ours()
    else:
        assert_same(ours(), expected)


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_promote_every_pair_of_types(name):
    function = getattr(operator, name)
    for left, right in itertools.product(TYPE_NAMES, repeat=2):
        a, b = np.array([7, 4, 1]).astype(left), np.array([2, 4, 1]).astype(right)
        if name == "truediv" and "float" not in left + right:
            a, b = a.astype(float), b.astype(float)
        assert_agree(lambda a=a, b=b: function(ib.asarray(a), ib.asarray(b)), lambda a=a, b=b: function(a, b))
        assert ib.promote_types(left, right) == np.promote_types(left, right)


@given(
    st.sampled_from(TYPE_NAMES),
    st.sampled_from([True, 3, -3, 300, 2**63, 10**25, 2.5, np.float64(2), np.int16(5), np.float32(0.5), np.True_]),
    st.sampled_from([operator.add, operator.mul]),
)
def test_plain_numbers_do_not_widen_but_numpy_scalars_do(dtype, number, function):
    a = np.array([1, 2]).astype(dtype)
    if dtype == "bool" and type(number) is int and number == 2**63:
        return
    assert_agree(lambda: function(ib.asarray(a), number), lambda: function(a, number))
    assert_agree(lambda: function(number, ib.asarray(a)), lambda: function(number, a))
    assert ib.result_type(ib.asarray(a), number) == np.result_type(a, number)


@given(shapes, shapes)
def test_broadcasting(first, second):
    a, b = numbered(first), numbered(second, "float32")
    assert_agree(lambda: ib.asarray(a) - b, lambda: a - b)
    assert_agree(lambda: b - ib.asarray(a), lambda: b - a)
    assert_agree(lambda: ib.broadcast_to(a, second), lambda: np.broadcast_to(a, second))


@given(st.data(), shapes, st.sampled_from(TYPE_NAMES), st.booleans())
def test_reductions(data, shape, dtype, keepdims):
    a = (numbered(shape) % 3).astype(dtype)
    axis = data.draw(st.none() | hnp.valid_tuple_axes(len(shape)))
    for name in ("sum", "nansum", "min", "max", "any", "all", "count_nonzero"):
        ours, theirs = getattr(ib, name), getattr(np, name)
        assert_agree(lambda f=ours: f(a, axis, keepdims=keepdims), lambda f=theirs: f(a, axis, keepdims=keepdims))
    for name in ("mean", "var", "std", "nanmean", "nanvar", "nanstd", "prod"):
        result, expected = (getattr(module, name)(a, axis, keepdims=keepdims) for module in (ib, np))
        assert (result.shape, result.dtype) == (np.shape(expected), expected.dtype)


@given(st.data(), full_shapes)
def test_functions_along_one_axis(data, shape):
    a = data.draw(hnp.arrays("int16", shape, elements=st.integers(-2, 2)))
    axis = data.draw(st.integers(-len(shape) - 1, len(shape)))
    calls = [
        lambda xp: xp.argmin(a, axis),
        lambda xp: xp.argmax(a, axis, keepdims=True),
        lambda xp: xp.cumsum(a, axis, dtype="int8"),
        lambda xp: xp.sum(a, axis, dtype="float32"),
        lambda xp: xp.median(a, axis),
        lambda xp: xp.sort(a, axis),
        lambda xp: xp.argsort(a, axis, stable=True),
        lambda xp: xp.flip(a, axis),
        lambda xp: xp.roll(a, (1, -3), axis),
        lambda xp: xp.expand_dims(a, axis),
        lambda xp: xp.squeeze(a, axis),
        lambda xp: xp.moveaxis(a, 0, axis),
        lambda xp: xp.swapaxes(a, -1, axis),
        lambda xp: xp.concatenate([a, a.astype("uint16")], axis),
        lambda xp: xp.stack([a, a], axis),
        lambda xp: xp.take(a, [[0, -1]], axis),
        lambda xp: xp.cumulative_sum(a, axis=axis, include_initial=True),
        lambda xp: xp.stack(xp.nonzero(a)),
    ]
    for call in calls:
        assert_agree(lambda call=call: call(ib), lambda call=call: call(np))
    last = len(shape) - 1
    assert_same(ib.argsort(a, last, descending=True), np.argsort(-a, last, stable=True))
    assert_same(ib.sort(a, None, descending=True), -np.sort(-a, None))


@given(st.data(), shapes)
def test_basic_indexing(data, shape):
    a = numbered(shape)
    index = data.draw(hnp.basic_indices(shape, allow_newaxis=True, max_dims=8))
    assert_same(ib.asarray(a)[index], a[index])
    changed = a.copy()
    changed[index] = -1
    assert_same(ib.put_slice(a, index, -1), changed)


index_items = st.one_of(
    st.sampled_from([None, ..., slice(None), slice(None, None, -2), slice(1, None), True, False, [], np.int8(1)]),
    st.integers(-2, 1),
    hnp.arrays(
        st.sampled_from(["int8", "int64"]), st.sampled_from([(), (1,), (2,), (3, 1)]), elements=st.integers(-2, 2)
    ),
    hnp.arrays(bool, st.sampled_from([(2,), (3,), (2, 3), (3, 2)])),
    st.lists(st.integers(0, 1), min_size=1, max_size=2),
)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@given(data=st.data())
def test_index_arrays_and_masks(count, data):
    a = numbered((2, 3, 2, 3))
    index = data.draw(st.tuples(*[index_items] * count))
    try:
        expected = a[index]
    except IndexError:
        with pytest.raises(IndexError):
            ib.asarray(a)[index]
        return
    if expected.size == 0 and any(isinstance(item, np.ndarray) and (item == 2).any() for item in index):
        return  # NumPy does not check the indices of an empty selection.
    assert_same(ib.asarray(a)[index], expected)
    values = -numbered(expected.shape)
    changed = a.copy()
    changed[index] = values
    assert_same(ib.put_slice(a, index, values), changed)


@given(hnp.arrays(st.sampled_from(TYPE_NAMES), shapes))
def test_lists_and_bytes_round_trip(a):
    ours = ib.asarray(a)
    assert repr(ours.tolist()) == repr(a.tolist())
    assert ours.tobytes() == a.tobytes()
    assert_same(ib.frombuffer(a.tobytes(), a.dtype), a.ravel())
    assert_same(ib.asarray(a.tolist(), a.dtype), np.array(a.tolist(), a.dtype))


CALLS = [
    lambda xp: xp.asarray([[True, 2], [3, 4.5]]),
    lambda xp: xp.asarray([2**63, 1]).astype("float64"),
    lambda xp: xp.asarray([np.float32(1), np.int8(2)]),
    lambda xp: xp.asarray([np.arange(2), [4, 5], xp.ones(2, "float32")]),
    lambda xp: xp.asarray([np.arange(2), np.ones(2, "float32")]),
    lambda xp: xp.asarray([np.arange(2), np.arange(3)]),
    lambda xp: xp.asarray([1, 300], "uint8"),
    lambda xp: xp.asarray([[1, 2], [3]]),
    lambda xp: xp.asarray([[1, 2], 3]),
    lambda xp: xp.asarray(range(3)),
    lambda xp: xp.asarray([10**30], "float32"),
    lambda xp: xp.asarray(bytearray(b"ab")),
    lambda xp: xp.arange(5),
    lambda xp: xp.arange(np.int64(7), 1, -2, dtype=np.int8),
    lambda xp: xp.arange(0, 1, 0.25),
    lambda xp: xp.linspace(0, 2, 4, endpoint=False),
    lambda xp: xp.zeros((2, 0), bool),
    lambda xp: xp.ones(3, int),
    lambda xp: xp.full((2, 2), np.float16(3)),
    lambda xp: xp.full((2, 2), [1, 2], "uint8"),
    lambda xp: xp.full_like(numbered((2, 3)), 7.9),
    lambda xp: xp.zeros_like([1.5]) + xp.ones_like(numbered((2, 1)), "int8"),
    lambda xp: xp.eye(3, 4, -1, "float32"),
    lambda xp: xp.pad(numbered((2, 3)), 1, constant_values=9),
    lambda xp: xp.pad(numbered((2, 3)), (1, 4), "reflect"),
    lambda xp: xp.pad(numbered((2, 3)), ((0, 1), (2, 3)), "symmetric"),
    lambda xp: xp.pad(numbered((2, 3)), np.array([[1], [2]]), "wrap"),
    lambda xp: xp.pad(numbered((2, 3)), [2], "edge"),
    lambda xp: xp.pad(numbered((2, 3)), (1, 2, 3)),
    lambda xp: xp.roll(numbered((2, 3)), (1, 2), (0, 1)),
    lambda xp: xp.asarray(numbered((2, 3, 4))).transpose(2, 0, 1).reshape(4, -1).mT.T.flatten(),
    lambda xp: xp.asarray(numbered((2, 3))).transpose().reshape((6,)).clip(1, 4),
    lambda xp: xp.where([True, False], 1, np.float32([2, 3])),
    lambda xp: xp.isinf([1, np.inf, -np.inf, np.nan]),
    lambda xp: xp.square(np.int8([3, -12])),
    lambda xp: abs(-xp.arange(3)) + ~xp.arange(3) + 2 ** +xp.arange(3),
    lambda xp: xp.concatenate(xp.histogram(numbered((9,)), 4, (0, 8))),
    lambda xp: xp.histogram([1.0, 2, 2], [0, 2, 3], weights=[1.0, 2, 4])[0],
    lambda xp: xp.vecdot(numbered((2, 3), "float32"), numbered((3,), "float32")),
    lambda xp: xp.linalg.norm([[3.0, 4], [5, 12]], 2, 1),
    lambda xp: xp.var([1.0, 3], correction=1) + xp.std([1.0, 3, 5], ddof=1),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"line {call.__code__.co_firstlineno}")
def test_same_call_same_result(call):
    assert_agree(lambda: call(ib), lambda: call(np))


@pytest.mark.parametrize(("rows", "columns"), [(0, 3), (1, 5), (6, 1), (7, 9), (90, 70), (3, 70000)])
def test_eye(rows, columns):
    for k, dtype in itertools.product([-(2**62), -rows, 1 - rows, -1, 0, 2, columns - 1, columns], ["bool", "float16"]):
        expected = np.eye(rows, columns, max(k, -rows), dtype)
        assert_same(ib.eye(rows, columns, k, dtype), expected)
        assert_same(ib.eye(rows, columns, k, dtype).T[::-2], expected.T[::-2])
    assert ib.eye(2**29)[-1, -2:].tolist() == [0, 1]


@given(st.data(), shapes, st.sampled_from([None, "float32", "float64", "bool"]))
def test_lists_and_back(data, shape, dtype):
    kinds = [st.booleans(), st.integers(-(2**40), 2**40), st.floats(width=32)]
    numbers = st.one_of(data.draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=2)))
    lists = data.draw(hnp.arrays(object, shape, elements=numbers)).tolist()
    expected = np.asarray(lists, dtype)
    assert_same(ib.asarray(lists, dtype), expected)
    assert repr(ib.asarray(lists, dtype).tolist()) == repr(expected.tolist())
    if expected.ndim > 1 and expected.size:
        assert_same(ib.asarray([list(expected), tuple(expected)]), np.stack([expected] * 2))


@pytest.mark.parametrize("dtype", TYPE_NAMES)
def test_each_type_gives_pythons_numbers(dtype):
    expected = numbered((2, 700), dtype).T - np.ones((), dtype) if dtype != "bool" else numbered((2, 3), dtype)
    assert repr(ib.asarray(expected).tolist()) == repr(expected.tolist())
    one, value = ib.asarray(expected)[1, 1], expected[1, 1]
    assert (one.item(), int(one), float(one), bool(one)) == (value.item(), int(value), float(value), bool(value))


def test_every_elementwise_function_is_bound_to_its_own_name():
    a, b = np.array([0.25, 0.5, 0.75]), np.array([0.75, 0.5, 0.125])
    names = {row[0] for row in ib._core.rows() if row[3] in ("elementwise", "maths")}
    for name in {*names, "absolute", "power", "arctan2", "arcsin", "mod"} - {"fma", "where", "clip", "astype"}:
        theirs = np.vectorize(math.erf) if name == "erf" else getattr(np, name)
        operands = [a, b][: getattr(theirs, "nin", 2 if name.endswith("close") else 1)]
        if name.startswith("bitwise") or name in ("invert", "left_shift", "right_shift"):
            operands = [(8 * operand).astype(int) for operand in operands]
        np.testing.assert_allclose(np.asarray(getattr(ib, name)(*operands)), theirs(*operands), 1e-15, strict=True)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_margins_of_every_width(mode):
    draw = np.random.default_rng(3)
    for _ in range(60):
        a = numbered(tuple(draw.integers(1, 6, draw.integers(1, 4)))).T
        widths = draw.integers(0, 2 ** draw.integers(1, 6), (a.ndim, 2))
        assert np.array_equal(ib.pad(a, widths, mode), np.pad(a, widths, mode)), (a.shape, widths)


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 0, 2), (0, 2, 1), (1, 2, 0)])
def test_transposed_arrays_are_joined_and_reduced_where_they_lie(order):
    a = (numbered((3, 4, 5)) % 7 + 1).astype(np.float64).transpose(order)
    for axis in range(3):
        for call in (
            lambda xp, x, axis: xp.concatenate([x, x], axis),
            lambda xp, x, axis: xp.roll(x, 2, axis),
            lambda xp, x, axis: xp.pad(x, axis + 1, "reflect"),
        ):
            found, expected = np.from_dlpack(call(ib, a, axis)), call(np, a, axis)
            assert np.array_equal(found, expected)
            assert np.array_equal(np.argsort(found.strides), np.argsort(a.strides))
    for axes, keepdims in itertools.product([0, 1, 2, (0, 1), (2, 0), (1, 2)], [False, True]):
        assert np.array_equal(ib.prod(a, axes, keepdims=keepdims), np.prod(a, axes, keepdims=keepdims))
        assert np.array_equal(ib.median(a, axes, keepdims=keepdims), np.median(a, axes, keepdims=keepdims))
        shares = [0.25, 1]
        assert np.array_equal(
            ib.quantile(a, shares, axes, keepdims=keepdims), np.quantile(a, shares, axes, keepdims=keepdims)
        )
