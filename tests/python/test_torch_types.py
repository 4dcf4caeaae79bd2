"""isobit.torch takes PyTorch's arguments and gives its types, with PyTorch as the oracle."""

import importlib
import warnings

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import need

torch = need("torch")
it = importlib.import_module("isobit.torch")

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
TYPES = [torch.bool, torch.uint8, torch.int8, torch.int32, torch.int64, *FLOATS]
UNARY = "abs sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf".split()  # noqa: SIM905
BINARY = ["add", "subtract", "multiply", "divide", "minimum", "maximum", "pow", "atan2", "hypot"]
ARGUMENTS = {
    "add": {"alpha": st.sampled_from([1, 3, -2, 0.5, True])},
    "subtract": {"alpha": st.sampled_from([1, 3, 0.5])},
    "divide": {"rounding_mode": st.sampled_from([None, "floor", "trunc"])},
}


def numbered(shape, dtype, start=1):
    values = (torch.arange(start, start + np.prod(shape, dtype=int)) % 5 + 1).reshape(shape)
    return (values * (-1) ** start if dtype.is_signed else values).to(dtype)


tensors = st.builds(numbered, st.sampled_from([(), (1,), (3,), (2, 3)]), st.sampled_from(TYPES), st.integers(0, 3))
operands = tensors | tensors | st.sampled_from([True, 2, 3, -1.5, 0.25, np.float64(2), np.int64(3)])


def assert_agree(name, *arguments, **keywords):
    """Wherever PyTorch has a result, for the gradients too."""

    def outcome(module):
        given = [value.clone() if torch.is_tensor(value) else value for value in arguments]
        inputs = [value.requires_grad_() for value in given if getattr(value, "dtype", None) in FLOATS]
        result = getattr(module, name)(*given, **keywords)
        gradients = torch.autograd.grad(result, inputs, torch.ones_like(result)) if result.requires_grad else ()
        return [result.detach(), *gradients]

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = outcome(torch)
    except (RuntimeError, TypeError, IndexError):
        return
    found = outcome(it)
    assert [(value.dtype, value.shape) for value in found] == [(value.dtype, value.shape) for value in expected]
    coarsest = max((torch.finfo(value.dtype).eps for value in expected if value.dtype in FLOATS), default=0)
    torch.testing.assert_close(found, expected, rtol=8 * coarsest, atol=8 * coarsest, equal_nan=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_functions_of_one_tensor(dtype):
    for name in UNARY:
        assert_agree(name, numbered((2,), dtype, 0))
    assert it.cbrt(numbered((), dtype)).dtype == torch.sqrt(numbered((), dtype)).dtype


@pytest.mark.parametrize("name", BINARY)
@given(data=st.data(), a=operands, b=operands)
def test_functions_of_two_operands(name, data, a, b):
    # PyTorch's gradient negates it, and wraps.
    assume(name != "atan2" or getattr(a, "dtype", None) is not torch.uint8)
    assert_agree(name, a, b, **data.draw(st.fixed_dictionaries({}, optional=ARGUMENTS.get(name, {}))))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "logsumexp", "cumsum", "softmax"])
@given(data=st.data(), x=tensors)
def test_functions_along_axes(name, data, x):
    one_axis = name in ("cumsum", "softmax")
    dim, keepdim = data.draw(st.sampled_from([("dim", "keepdim"), ("axis", "keepdims")]))
    optional = {} if one_axis else {keepdim: st.booleans()}
    if name in ("var", "std"):
        optional |= data.draw(
            st.sampled_from([{"unbiased": st.booleans()}, {"correction": st.sampled_from([0, 1.0, 0.5])}])
        )
    elif name != "logsumexp":
        optional["dtype"] = st.sampled_from([None, *TYPES])
    dims = st.sampled_from([0, -1] if one_axis else [0, -1, None, (0,), [0, 1]])
    assert_agree(name, x, **data.draw(st.fixed_dictionaries({dim: dims}, optional=optional)))


@pytest.mark.parametrize("dtype", TYPES)
def test_products_and_indices(dtype):
    vector, matrix, index = numbered((3,), dtype) * 50, numbered((2, 3), dtype), torch.tensor([1, 1, 0])
    assert_agree("dot", vector.to(dtype), vector.to(dtype))
    assert_agree("matmul", matrix, vector.to(dtype))
    assert_agree("take", matrix, index)
    torch.testing.assert_close(it.scatter_add(matrix[0], index, 2), matrix.new_zeros(2).index_add(0, index, matrix[0]))


def test_arguments_by_position_and_by_name():
    x = numbered((2, 3), torch.float32)
    assert_agree("var", x, False)
    assert_agree("std", x, 1, False, True)
    assert_agree("softmax", x, 1, torch.float64)
    assert_agree("pow", x, exponent=2)
    assert_agree("dot", x[0], tensor=x[1])
    with pytest.raises(TypeError, match="sum: there is no argument 'dims'"):
        it.sum(x, dims=0)


def test_the_default_type_is_pytorchs():
    torch.set_default_dtype(torch.float64)
    try:
        assert it.exp(torch.tensor(1)).dtype == it.divide(torch.tensor(1), 2).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_count_does_not_overflow_a_half_type():
    x, mask = torch.tensor([25024.0], dtype=torch.float16, requires_grad=True), torch.ones(100096, dtype=torch.bool)
    for count in (mask.sum(), 100096):
        share = it.divide(x, count)
        assert (share.dtype, share.item()) == (torch.float16, 0.25)
        assert torch.autograd.grad(share, x)[0] == torch.tensor(1 / 100096, dtype=torch.float16)


def test_out_is_written():
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    for name, *arguments in [
        ("exp", x),
        ("add", x, 1),
        ("sum", x, 0),
        ("cumsum", x, 1),
        ("matmul", x, x),
        ("var", x, 0),
    ]:
        for out in (torch.empty(0), torch.zeros_like(getattr(torch, name)(*arguments))):
            assert getattr(it, name)(*arguments, out=out) is out
            torch.testing.assert_close(out, getattr(torch, name)(*arguments))
    with pytest.raises(ValueError, match=r"out is of torch\.int64"):
        it.exp(x, out=x.long())
