"""isobit.torch, with PyTorch's own results and gradients as the oracle."""

import functools
import importlib
import runpy

import isobit as ib
import pytest
from support import ROOT, device_names, has_cuda, need

torch = need("torch")
it = importlib.import_module("isobit.torch")
DEVICES = [name for name in device_names() if not name.startswith("opencl")]
INDEX = torch.tensor([2, 0, 2, 1])

UNARY = "abs sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf".split()  # noqa: SIM905
BINARY = ["add", "subtract", "multiply", "divide", "minimum", "maximum", "pow", "atan2", "hypot"]


def same_call(call, *shapes):
    return functools.partial(call, it), functools.partial(call, torch), shapes


CASES = {
    **{name: (getattr(it, name), getattr(torch, name), [(3, 4)]) for name in UNARY},
    **{name: (getattr(it, name), getattr(torch, name), [(2, 1, 4), (3, 1)]) for name in BINARY},
    **{
        f"matmul {a} {b}": (it.matmul, torch.matmul, [a, b])
        for a, b in [((3, 4), (4, 2)), ((4,), (4,)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,)), ((2, 1, 3, 4), (5, 4, 2))]
    },
    "cbrt": (it.cbrt, lambda x: x ** (1 / 3), [(5,)]),
    "numbers": same_call(lambda xp, x: xp.pow(2, xp.divide(xp.pow(x, 3), 7)), (5,)),
    "alpha": same_call(lambda xp, a, b: xp.subtract(xp.add(a, b, alpha=0.3), b, alpha=-2), (3, 4), (4,)),
    "rounding": same_call(lambda xp, a, b: xp.divide(a, b, rounding_mode="trunc") + a, (3, 4), (4,)),
    "a count": same_call(lambda xp, x: xp.divide(x, (x > 0.5).sum()), (3, 4)),
    "sum in a type": same_call(lambda xp, x: xp.sum(x.float(), 0, dtype=torch.float64), (3, 4)),
    "a single number": same_call(lambda xp, x: xp.cumsum(xp.softmax(x, 0) + xp.sum(x, 0), -1), ()),
    "a fractional correction": same_call(lambda xp, x: xp.std(x, 0, correction=0.5) + xp.var(x, correction=-1), (3, 4)),
    "sum": same_call(lambda xp, x: xp.sum(x), (3, 4)),
    "sum of no axes": same_call(lambda xp, x: xp.sum(x, ()), (3, 4)),
    "sum along axes": same_call(lambda xp, x: xp.sum(x, (0, -1), True), (2, 3, 4)),
    "sum of nothing": same_call(lambda xp, x: xp.sum(x, 0), (0, 3)),
    "mean": same_call(lambda xp, x: xp.mean(x.mT, -1), (2, 3, 4)),
    "var": same_call(lambda xp, x: xp.var(x, 1), (2, 3, 4)),
    "var of all": same_call(lambda xp, x: xp.var(x, correction=0, keepdim=True), (3, 4)),
    "std": same_call(lambda xp, x: xp.std(x, (0, 2), keepdim=True), (2, 3, 4)),
    "cumsum": same_call(lambda xp, x: xp.cumsum(x, -2), (2, 3, 4)),
    "softmax": same_call(lambda xp, x: xp.softmax(x, 0), (3, 4)),
    "logsumexp": same_call(lambda xp, x: xp.logsumexp(x, 1), (3, 4)),
    "dot": same_call(lambda xp, a, b: xp.dot(a, b), (5,), (5,)),
    "take": same_call(lambda xp, x: xp.take(x, INDEX.reshape(2, 2).to(x.device) - 1), (3, 4)),
    "take along": (
        lambda x: it.take(x, INDEX.reshape(2, 2).to(x.device), -2),
        lambda x: x[:, INDEX.reshape(2, 2)],
        [(2, 3, 4)],
    ),
    "scatter_add": (
        lambda x: it.scatter_add(x, INDEX.to(x.device), 5),
        lambda x: x.new_zeros(5, 3).index_add(0, INDEX, x),
        [(4, 3)],
    ),
}


def result_and_gradients(function, shapes, dtype, device="cpu"):
    random = torch.Generator().manual_seed(1)

    def draw(shape):
        return (0.1 + 0.8 * torch.rand(shape, generator=random, dtype=torch.float64)).to(device, dtype)

    inputs = [draw(shape).requires_grad_() for shape in shapes]
    result = function(*inputs)
    with torch.no_grad():
        assert torch.equal(function(*inputs), result)
    return [result.detach(), *torch.autograd.grad(result, inputs, draw(result.shape))]


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    ours, theirs, shapes = CASES[name]
    expected = result_and_gradients(theirs, shapes, torch.float64)
    torch.testing.assert_close(result_and_gradients(ours, shapes, torch.float64), expected, rtol=1e-12, atol=1e-13)


@pytest.mark.skipif(not has_cuda(), reason="needs CUDA")
@pytest.mark.parametrize("name", CASES)
def test_the_same_bits_on_cuda(name):
    ours, _, shapes = CASES[name]
    on_cpu, on_gpu = (result_and_gradients(ours, shapes, torch.float32, device) for device in ("cpu", "cuda"))
    assert all(tensor.is_cuda for tensor in on_gpu)
    assert list(map(ib.digest, on_gpu)) == list(map(ib.digest, on_cpu))


@pytest.mark.parametrize("device", DEVICES)
def test_sums_of_the_backward_pass_are_exact(device):
    cancelling = torch.tensor([1e30, 1, -1e30], device=device)
    zeros = torch.zeros(3, dtype=torch.int64, device=device)
    for spread in (lambda x: it.add(torch.zeros_like(cancelling), x), lambda x: it.take(x, zeros)):
        x = torch.zeros(1, device=device, requires_grad=True)
        assert torch.autograd.grad(spread(x), x, cancelling)[0].tolist() == [1]
    x = torch.zeros(3, device=device, requires_grad=True)
    assert torch.autograd.grad(it.cumsum(x, 0), x, cancelling)[0][0] == 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_keep_their_type_and_large_counts(dtype):
    x = torch.ones(1 << 17, dtype=dtype, requires_grad=True)
    mean = it.mean(x)
    mean.backward()
    assert (mean.dtype, mean.item(), x.grad.dtype, x.grad[0].item()) == (dtype, 1, dtype, 2.0**-17)
    assert torch.equal(torch.from_dlpack(ib.from_dlpack(x.detach())), x)


def test_edges_of_gradients_match_pytorch():
    def gradients(xp):
        a = torch.tensor([0.0, 0.0, 2.0, -1.0], requires_grad=True)
        b = torch.tensor([0.0, 2.0, 2.0, -1.0], requires_grad=True)
        total = xp.sum(xp.abs(a)) + xp.sum(xp.maximum(a, b)) + xp.sum(xp.pow(a[:3], b[:3])) + xp.std(b[1:3])
        return torch.autograd.grad(total, [a, b])

    torch.testing.assert_close(gradients(it), gradients(torch))


def test_results_are_the_callers_to_change():
    x = torch.arange(3.0)
    kept = ib.eval(ib.arange(3.0, dtype="float32"))
    results = [it.sum(x[None], 0), *it.apply(lambda a: (a, a[::-1], kept, kept), x)]
    results.append(it.apply(lambda a: ib.broadcast_to(a + 0, (2, 3)), x))
    for result in results:
        result += 1
    assert (x.tolist(), kept.tolist()) == ([0, 1, 2], [0, 1, 2])
    assert [result.flatten()[:3].tolist() for result in results] == [[1, 2, 3]] * 2 + [[3, 2, 1]] + [[1, 2, 3]] * 3

    total = it.add(x.requires_grad_(), 1)
    total += 1
    assert torch.autograd.grad(total.sum(), x)[0].tolist() == [1, 1, 1]


def test_lazily_negated_views_keep_their_sign():
    negated = torch.tensor([1 + 2j]).conj().imag
    assert negated.is_neg()
    assert (it.sum(negated).item(), ib.sum(negated).item(), ib.from_dlpack(negated).item()) == (-2, -2, -2)


def test_a_tensor_can_be_asked_for_on_the_host():
    assert ib._core.from_dlpack_on_host(torch.tensor([1 + 2j]).conj().imag, True).tolist() == [-2]


def test_no_gradient_is_lost_silently():
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match=r"use isobit\.torch"):
        ib.sum(x)
    with pytest.raises(ValueError, match="apply has no gradient"):
        it.apply(ib.sum, x)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        torch.autograd.grad(it.sum(it.exp(x)), x, create_graph=True)
    changed = it.exp(x)
    changed += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        changed.sum().backward()


def test_bad_tensors_give_errors():
    with pytest.raises(IndexError, match="index 7 at position 0"):
        it.take(torch.ones(3), torch.tensor([7]))
    with pytest.raises(it.NotReproducibleError, match="complex"):
        it.sum(torch.ones(3, dtype=torch.complex64))
    with pytest.raises(TypeError, match="must return Isobit arrays"):
        it.apply(lambda a: 1, torch.ones(3))
    for unusual in (torch.ones(3, device="meta"), torch.ones(3).to_sparse()):
        with pytest.raises((RuntimeError, BufferError)):
            it.sum(unusual)


@pytest.mark.parametrize("device", DEVICES)
def test_training_learns_and_ends_in_the_recorded_weights(device):
    losses, digest = runpy.run_path(str(ROOT / "examples/reproducible_training.py"))["train"](device, 42, 200)
    assert losses[0] > 2.5
    assert losses[-1] < 0.1
    assert digest == "1861a9ff7d429a07f0444dd0258e0b4e"
