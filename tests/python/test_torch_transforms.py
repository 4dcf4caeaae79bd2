"""Under PyTorch's tracers and transforms, a call is right or is refused."""

import importlib

import isobit as ib
import pytest
from support import need

torch = need("torch")
it = importlib.import_module("isobit.torch")
forward_ad = torch.autograd.forward_ad
make_fx = importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx
pytestmark = pytest.mark.filterwarnings("ignore")

SQUARES = {
    "function": lambda x: it.multiply(x, x),
    "apply": lambda x: it.apply(ib.square, x),
    "closure": lambda x: it.apply(lambda: ib.square(x)),
    "argument": lambda x: torch.from_dlpack(ib.square(x)),
    "from_dlpack": lambda x: torch.from_dlpack(ib.from_dlpack(x) * ib.asarray(x)),
}


class Layer(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x) + x


def with_a_tangent(function, x):
    with forward_ad.dual_level():
        return function(forward_ad.make_dual(x, torch.ones_like(x)))


def with_a_fake(function, x):
    with torch._subclasses.FakeTensorMode() as mode:
        return function(mode.from_tensor(x))


TRANSFORMS = {
    "jit.trace": (lambda f, x: torch.jit._trace.trace(f, x), "as a constant"),
    "make_fx": (lambda f, x: make_fx(f)(x), "as a constant"),
    "make_fx before dispatch": (lambda f, x: make_fx(f, pre_dispatch=True)(x), "as a constant"),
    "make_fx of fakes": (lambda f, x: make_fx(f, tracing_mode="fake")(x), "as a constant"),
    "export": (lambda f, x: torch.export.export(Layer(f), (x,)), "as a constant"),
    "vmap": (lambda f, x: torch.vmap(f)(x), "vmap"),
    "jvp": (lambda f, x: torch.func.jvp(f, (x,), (x,)), "torch.func"),
    "grad": (lambda f, x: torch.func.grad(lambda y: f(y).sum())(x), "torch.func|detach"),
    "functionalize": (lambda f, x: torch.func.functionalize(f)(x), "torch.func"),
    "forward mode": (with_a_tangent, "forward-mode"),
    "fake": (with_a_fake, "FakeTensor has no values"),
    "meta": (lambda f, x: f(x.to("meta")), "meta device"),
    "conjugate": (lambda f, x: f(torch.complex(x, x).conj()), "complex|conjugate"),
}


@pytest.mark.parametrize("square", SQUARES)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_transform_that_would_miss_our_work_is_refused(transform, square):
    run, cause = TRANSFORMS[transform]
    with pytest.raises((NotImplementedError, ValueError, BufferError, it.NotReproducibleError), match=cause):
        run(SQUARES[square], torch.tensor([1.0, 2.0]))


def test_derivatives_of_a_gradient_are_refused():
    x = torch.ones(2, requires_grad=True)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        torch.autograd.functional.hessian(lambda y: it.sum(it.exp(y)), x)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        with_a_tangent(lambda g: torch.autograd.grad(it.exp(x), x, g), torch.ones(2))
    with pytest.raises(NotImplementedError, match=r"forward.mode"):
        with_a_tangent(it.exp, x)
    with pytest.raises(NotImplementedError, match="vmap"):
        torch.autograd.grad(it.exp(x), x, torch.eye(2), is_grads_batched=True)


@pytest.mark.parametrize("square", SQUARES)
def test_compile_runs_our_calls_between_its_graphs(square):
    torch.compiler.reset()
    compiled = torch.compile(Layer(SQUARES[square]), backend="aot_eager")
    for value in (2.0, 3.0):
        x = torch.tensor([value], requires_grad=square == "function")
        result = compiled(x)
        assert result.item() == value * value + value
        assert not x.requires_grad or torch.autograd.grad(result, x)[0].item() == 2 * value + 1


def test_modes_that_lose_nothing_are_welcome():
    class Tagged(torch.Tensor):
        pass

    x = torch.tensor([3.0], requires_grad=True)
    counting = importlib.import_module("torch.utils.flop_counter").FlopCounterMode(display=False)
    for mode in (torch.device("cpu"), forward_ad.dual_level(), torch.inference_mode(), torch.autocast("cpu"), counting):
        with mode:
            assert it.multiply(x, x).item() == 9
    assert it.sum(x.detach().as_subclass(Tagged)).item() == 3
    checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
    assert torch.autograd.grad(checkpoint(SQUARES["function"], x, use_reentrant=False), x)[0].item() == 6
