"""Autocast and loss scaling under `isobit.torch.enable`."""

import importlib
import math

import pytest
from support import need

torch = need("torch")
it = importlib.import_module("isobit.torch")
nn, functional = torch.nn, torch.nn.functional
checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
shared = importlib.import_module("torch_support")
on_each_device, small_net = shared.on_each_device, shared.small_net
pytestmark = pytest.mark.usefixtures("reproducible_torch")


@on_each_device
def test_autocast_has_one_table(device):
    x, layer = torch.randn(4, 4, device=device), nn.Linear(4, 4, device=device)
    with torch.autocast(device, torch.bfloat16):
        hidden = layer(x)
        types = [
            result.dtype
            for result in (
                hidden,
                hidden.softmax(0),
                hidden.exp(),
                hidden.sum(),
                functional.layer_norm(hidden, [4]),
                hidden.tanh(),
            )
        ]
        assert hidden.grad_fn.next_functions[0][0] is layer(x).grad_fn.next_functions[0][0], "a weight is cast once"
        assert hidden.sum(dtype=torch.float64).dtype == torch.float64
        inverse = torch.linalg.inv(x)
    assert inverse.equal(torch.linalg.inv(x))
    assert types == [torch.bfloat16, *[torch.float32] * 4, torch.bfloat16]


class Unrounded(torch.autograd.Function):
    forward = staticmethod(torch.amp.custom_fwd(lambda _, x: x @ x, device_type="cuda", cast_inputs=torch.float32))


@on_each_device
@pytest.mark.parametrize("named", ["cpu", "cuda"])
def test_autocast_is_the_same_whichever_device_it_names(device, named):
    def trained(device, named, dtype=None):
        torch.manual_seed(3)
        model, scaler = small_net(device), torch.amp.GradScaler(named)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(4):
            optimizer.zero_grad()
            with torch.autocast(named, dtype):
                loss = checkpoint(model, torch.randn(9, 6, device=device), use_reentrant=False).square().mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer), scaler.update()
        return it.digest([model, loss]), scaler.get_scale()

    assert trained(device, named) == trained("cpu", "cpu", torch.float16) != trained(device, named, torch.bfloat16)
    x = torch.randn(4, 4, device=device)
    with torch.autocast(device, torch.bfloat16):
        with torch.autocast(named, enabled=False):
            assert (x @ x).dtype == torch.float32
        with torch.autocast(named), it.reproducible():
            assert (x @ x).dtype == torch.bfloat16
        assert Unrounded.apply(x.half()).dtype == torch.float32
    it.disable()
    assert [(torch.is_autocast_enabled(one), torch.get_autocast_dtype(one)) for one in ("cpu", "cuda")] == [
        (False, torch.bfloat16),
        (False, torch.float16),
    ]
    with torch.autocast("cpu"), it.reproducible():
        assert (x @ x).dtype == torch.bfloat16


def test_autocast_can_be_scripted():
    def product(x):
        with torch.autocast("cpu", enabled=False):
            return x @ x

    assert torch.jit._script.script(product)(torch.ones(2, 2)).tolist() == [[2, 2]] * 2


@on_each_device
@pytest.mark.parametrize("fused", [False, True])
def test_loss_scaling_skips_a_step_that_overflows(device, fused):
    weight = torch.ones(2, device=device, requires_grad=True)
    optimizer, scaler = (
        torch.optim.SGD([weight], 0.5, fused=fused),
        torch.amp.GradScaler(device, 4.0, growth_interval=1),
    )
    history = []
    for factor in (math.inf, 1):
        optimizer.zero_grad()
        scaler.scale((weight * factor).sum()).backward()
        scaler.step(optimizer), scaler.update()
        history.append((weight.tolist(), scaler.get_scale()))
    assert history == [([1, 1], 2), ([0.5, 0.5], 4)]
