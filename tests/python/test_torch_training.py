"""Operators, autograd, optimisers and random numbers under `isobit.torch.enable`."""

import concurrent.futures
import functools
import importlib
import io
import math
import re

import isobit as ib
import pytest
from support import need, run_python

torch = need("torch")
it = importlib.import_module("isobit.torch")
nn, functional = torch.nn, torch.nn.functional
checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
shared = importlib.import_module("torch_support")
on_each_device, needs_cuda, small_net, take_steps = (
    shared.on_each_device,
    shared.needs_cuda,
    shared.small_net,
    shared.take_steps,
)
pytestmark = pytest.mark.usefixtures("reproducible_torch")


@on_each_device
def test_operators_are_ours(device):
    cancelling = torch.tensor([1e30, 1, -1e30], device=device)
    bias = torch.zeros(1, device=device, requires_grad=True)
    assert cancelling.sum() == torch.autograd.grad(cancelling + bias, bias, cancelling)[0] == 1
    with torch.inference_mode():
        assert (
            cancelling.cumsum(0)[-1]
            == torch.zeros(1, device=device).index_add(0, bias.long().expand(3), cancelling)
            == 1
        )
    a, b = torch.randn(40, 50, device=device), torch.randn(50, 30, device=device)
    torch.set_float32_matmul_precision("medium")
    product = a @ b
    torch.set_float32_matmul_precision("highest")
    assert it.digest(product) == ib.digest(ib.matmul(a, b))


@pytest.mark.parametrize("rule", ["sm90", "sm80", "fma"])
def test_half_products_follow_the_rule(rule):
    a, b = torch.randn(64, 900).half(), torch.randn(900, 64).half()
    with it.reproducible(accumulate=rule):
        found = it.digest(a @ b)
    assert [found == ib.digest(ib.matmul(a, b, accumulate=other)) for other in ("sm90", "sm80", "fma")].count(True) == 1
    assert found == ib.digest(ib.matmul(a, b, accumulate=rule))
    assert it.is_enabled()


@on_each_device
def test_casts_are_the_same_everywhere(device):
    x = torch.tensor([math.nan, -math.nan, 1e30, -1e30, -1.5], device=device)
    assert x.int().tolist() == [0, 0, 2**31 - 1, -(2**31), -1]
    assert x.to("cpu", torch.bfloat16).view(torch.int16)[:2].tolist() == [0x7FC0] * 2
    assert x[-1].byte() == 255


@on_each_device
@pytest.mark.parametrize("length", [3, 2000])
def test_copies_are_pytorchs(device, length):
    def results():
        # These include NaNs that arithmetic would change.
        x = (torch.arange(4 * length, device=device).int() + 0x7F7FFFFA).view(torch.float32).view(4, length)
        whole = torch.arange(4 * length, device=device).view(4, length)
        negated = torch._neg_view(whole.clone())
        copies = [x.clone(), x.T.contiguous(), x.clone()[::2].copy_(x[1]), whole.copy_(whole), (whole > 2).clone()]
        copies += [negated.clone(), negated.float(), negated.copy_(whole).resolve_neg(), whole[:0].clone()]
        for bad, cause in [(whole[0].expand(4, -1), "more than one element"), (whole[:2], "must match")]:
            with pytest.raises(RuntimeError, match=cause):
                bad.copy_(whole.clone())
        with pytest.raises(RuntimeError, match="refer to a single memory location"):
            whole[1:].copy_(whole[:-1])
        return [(copy.stride(), copy.cpu().numpy().tobytes()) for copy in copies]

    ours = results()
    it.disable()
    assert ours == results()


@on_each_device
def test_the_last_of_equal_indices_wins_and_the_first_of_equal_values(device):
    index, values = torch.arange(90000, device=device) % 3, torch.arange(90000.0, device=device)
    zeros, last = torch.zeros(3, device=device), [89997, 89998, 89999]
    assert zeros.index_put((index,), values).tolist() == zeros.scatter(0, index, values).tolist() == last
    assert zeros.index_copy(0, index, values).tolist() == zeros.put(index, values).tolist() == last
    assert index.topk(3)[1].tolist() == [2, 5, 8]
    assert torch.tensor([-0.0, 0.0], device=device).argmax() == 0
    assert [torch.searchsorted(index[:3], 1.5), torch.bucketize(1, values), torch.isin(2.5, index)] == [2, 1, False]


@on_each_device
def test_results_lie_as_pytorchs_do(device):
    x = torch.randn(2, 3, 4, 5, device=device)
    last = x.contiguous(memory_format=torch.channels_last)
    calls = [
        lambda: last + x,
        lambda: x.mT * 2,
        lambda: x[:, ::2].permute(3, 0, 2, 1).exp(),
        lambda: x.mT.sum(0),
        lambda: x.mT.softmax(1),
        lambda: x[0, 0, 0] + x.mT.contiguous().mT,
        lambda: functional.conv2d(last, x[:, :, :2, :2]),
        lambda: functional.max_pool2d(last, 2),
        lambda: functional.batch_norm(last, None, None, training=True),
        lambda: functional.interpolate(last, scale_factor=2),
        lambda: functional.layer_norm(x.mT, [4]),
        lambda: functional.conv1d(x[0].mT, x[0].mT[:, :, :2].contiguous()),
        lambda: x.mT.cumsum(0),
    ]
    ours = [call() for call in calls]
    it.disable()
    assert [result.stride() for result in ours] == [call().stride() for call in calls]
    assert all(result.untyped_storage().resizable() for result in ours)


@on_each_device
def test_writes_go_where_they_should(device):
    x = torch.arange(12.0, device=device).view(3, 4)
    x[:, 1::2].mul_(2)
    torch.add(x[0, :3], 1, out=x[:, 2])
    assert x.tolist() == [[0, 2, 1, 6], [4, 10, 3, 14], [8, 18, 3, 22]]
    line = torch.arange(5000.0, device=device)
    line[1:].add_(line[:-1])
    assert torch.equal(line[1:], 2 * torch.arange(1, 5000.0, device=device) - 1)
    assert torch.sum(x, 0, out=x.new_empty(0, dtype=torch.float64)).tolist() == [12, 30, 7, 42]
    torch._foreach_addcmul_([x[0], x[1]], [x[2]] * 2, [x[2]] * 2, 0)
    torch._foreach_mul_([x[0], x[1]], [1, 0])
    assert x[:2].tolist() == [[0, 2, 1, 6], [0] * 4]
    with pytest.raises(RuntimeError, match="more than one element of the written-to tensor"):
        x[0].expand(2, 4).add_(1)


@on_each_device
@pytest.mark.parametrize("fused", [False, True])
def test_a_resumed_run_equals_an_unbroken_one(device, fused):
    model = small_net(device)
    optimizer = torch.optim.Adam(model.parameters(), fused=fused)
    take_steps(model, optimizer, 3)
    torch.save([model.state_dict(), optimizer.state_dict(), torch.get_rng_state()], file := io.BytesIO())
    take_steps(model, optimizer, 3)

    torch.manual_seed(99)
    resumed = small_net(device)
    other = torch.optim.Adam(resumed.parameters())
    weights, moments, position = torch.load(io.BytesIO(file.getvalue()))
    resumed.load_state_dict(weights), other.load_state_dict(moments), torch.set_rng_state(position)
    take_steps(resumed, other, 3)
    assert it.digest([resumed, other]) == it.digest([model, optimizer])


@on_each_device
@pytest.mark.parametrize("is_reentrant", [False, True])
def test_checkpointing_and_hooks(device, is_reentrant):
    def gradients(forward):
        torch.manual_seed(1)
        model, seen = small_net(device), []
        x = torch.randn(2, 4, 6, device=device, requires_grad=True)
        x.register_hook(seen.append)
        forward(lambda x: model(functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)), x).sum().backward()
        return it.digest([seen[-1], *(weight.grad for weight in model.parameters())])

    assert gradients(lambda f, x: checkpoint(f, x, use_reentrant=is_reentrant)) == gradients(lambda f, x: f(x))


@on_each_device
def test_the_deterministic_mode_changes_no_bit(device):
    def results():
        torch.manual_seed(1)
        x = torch.randn(2, 3, 5, 5, device=device, requires_grad=True)
        y = functional.pad(functional.interpolate(x, (7, 9), mode="bilinear"), [2] * 4, "replicate")[:, [0, 2, 0]]
        return it.digest([y, torch.autograd.grad(y, x, y)])

    expected = results()
    torch.use_deterministic_algorithms(True)
    try:
        assert results() == expected
    finally:
        torch.use_deterministic_algorithms(False)


@on_each_device
def test_sums_at_few_places_and_sparse_gradients(device):
    places, values = torch.tensor([70, 3, 70, 70], device=device), torch.tensor([1e30, 2, 1, -1e30], device=device)
    ones = torch.ones(100, device=device)
    sparse = torch.sparse_coo_tensor(places[None], values, [100], check_invariants=True)
    for found in (
        ones.index_add(0, places, values),
        ones.scatter_add(0, places, values),
        ones.index_put((places,), values, True),
        ones + sparse,
        ones + sparse.coalesce().to_dense(),
    ):
        assert (found[[3, 70]].tolist(), found.sum()) == ([3, 2], 103)


@pytest.mark.parametrize("kind", [nn.LSTM, functools.partial(nn.LSTM, proj_size=3), nn.GRU, nn.RNN])
def test_recurrent_layers_take_packed_sequences_and_drop_out(kind):
    layer, x = kind(4, 5, 2, dropout=0.5, bidirectional=True).double(), torch.randn(6, 3, 4).double().requires_grad_()
    assert not layer(x)[0].equal(layer(x)[0])

    def results():
        output, states = layer.eval()(nn.utils.rnn.pack_padded_sequence(x, [2, 6, 5], enforce_sorted=False))
        loss = output.data.square().sum() + states[-1].exp().sum()
        [slope] = torch.autograd.grad(loss, x, create_graph=True)
        return output.data, states, torch.autograd.grad(loss + slope.square().sum(), [x, *layer.parameters()])

    ours = results()
    it.disable()
    torch.testing.assert_close(ours, results(), rtol=1e-11, atol=1e-12)


@on_each_device
def test_a_number_beyond_the_type_overflows(device):
    x = torch.tensor([1.0, math.inf], device=device)
    assert (x * 1e300).tolist() == [math.inf] * 2
    assert (x.half() < 1e6).tolist() == (x.bfloat16() < 10**18).tolist() == [True, False]


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("ends", [[3, 3, 24], [24, 24, 24], [1, 10, 19], [0, 0, 0]])
def test_a_mixture_of_experts(device, dtype, ends):
    def results(multiply, device, dtype):
        rows, matrices = (tensor.to(device, dtype).requires_grad_() for tensor in (x, experts))
        found = multiply(rows, matrices, torch.tensor(ends, device=device).int())
        return found, *torch.autograd.grad(found, [rows, matrices], rows)

    def by_rows(rows, matrices, ends):
        return torch.einsum("rk,rg,gkn->rn", rows, owners.double(), matrices)

    x, experts = torch.randn(24, 8).to(dtype), torch.randn(3, 8, 8).to(dtype)
    owners = functional.one_hot(torch.tensor([sum(end <= row for end in ends) for row in range(24)]), 4)[:, :3]
    found = results(torch._grouped_mm, "cpu", dtype)
    torch.testing.assert_close(found, [part.to(dtype) for part in results(by_rows, "cpu", torch.float64)])
    assert it.digest(results(torch._grouped_mm, device, dtype)) == it.digest(found)
    columns = torch._grouped_mm(experts.mT.to(device), x.T.to(device), torch.tensor(ends, device=device).int())
    assert it.digest(columns.T) == it.digest(found[0])
    # What a GPU does.
    tiled, given = importlib.import_module("isobit.torch._experts"), torch.tensor(ends)
    assert tiled._rows_in_tiles(x, experts, given).equal(found[0])
    assert tiled._terms_in_tiles(x.T, x, given, torch.float32).to(dtype).equal(found[2])


@on_each_device
@pytest.mark.parametrize("order", [3, 20, 70, 300])
def test_cholesky_tells_where_it_failed(device, order):
    root = torch.randn(order, order)
    matrices = (root @ root.T + order * torch.eye(order)).repeat(5, 1, 1)
    for item, (place, value) in enumerate([(0, -1), (order // 2, 0), (order - 1, -1), (1, math.nan)]):
        matrices[item, place, place] = value
    for upper in (False, True):
        assert torch.linalg.cholesky_ex(matrices.to(device), upper=upper)[1].tolist() == [
            1,
            order // 2 + 1,
            order,
            2,
            0,
        ]
    assert torch.linalg.cholesky_ex(matrices[1].to(device))[1] == order // 2 + 1
    assert torch.linalg.cholesky_ex(matrices[:, :0, :0].to(device))[1].tolist() == [0] * 5


@on_each_device
def test_kthvalue_refuses_to_overwrite_its_input(device):
    x, place = torch.tensor([5.0, 1, 3, 0], device=device), torch.zeros((), dtype=torch.int64, device=device)
    with pytest.raises(RuntimeError, match="refer to a single memory location"):
        torch.kthvalue(x, 2, out=(x[0], place))
    torch.kthvalue(x[:3], 2, out=(x[3], place))
    assert (x.tolist(), place) == ([5, 1, 3, 3], 2)


class Doubling(torch.autograd.Function):
    forward = staticmethod(lambda _, x: 2 * x)
    backward = staticmethod(lambda _, gradient: 2 * gradient)


def test_a_backward_pass_after_the_block_raises():
    it.disable()
    x = torch.randn(1, 2, 3, 8, requires_grad=True)
    earlier = x.exp().sum()
    with it.reproducible():
        results = [x.tanh(), functional.scaled_dot_product_attention(x, x, x), Doubling.apply(x), earlier * 2]
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            results.append(pool.submit(x.sin).result())
        hidden, single, kept = torch.autograd.graph.get_gradient_edge(x.cos().sum()), it.sum(x), x.square().sum()
    for result in results:
        name = result.grad_fn.name()
        with pytest.raises(
            it.NotReproducibleError, match=rf"{re.escape(__file__)}:\d+, in the backward pass of {name}"
        ):
            result.sum().backward()
    with pytest.raises(it.NotReproducibleError, match="its backward pass must be too"):
        torch.autograd.grad([hidden], x, [torch.ones(())])
    for result, slope in ((earlier, x.exp()), (single, 1), ((3 * x).sum(), 3)):
        assert (torch.autograd.grad(result, x)[0] == slope).all()
    with it.reproducible():
        assert torch.autograd.grad(kept, x)[0].equal(2 * x)


def test_second_derivatives():
    layers = [
        nn.Conv2d(2, 2, 2, 2, 1),
        nn.BatchNorm2d(2),
        nn.Tanh(),
        nn.AvgPool2d(2, 1),
        nn.Flatten(2),
        nn.LayerNorm(4),
        nn.RMSNorm(4),
        nn.Softmax(1),
    ]
    x = torch.randn(2, 2, 4, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(nn.Sequential(*layers).double(), [x], fast_mode=True)
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        assert torch.autograd.gradgradcheck(
            lambda x: functional.scaled_dot_product_attention(x, x, x), [x], fast_mode=True
        )
    assert torch.func.vmap(torch.func.grad(lambda y: y.exp().sum()))(x.detach()).equal(x.exp())


@needs_cuda
def test_a_script_can_still_choose_its_gpus():
    code = """
        import os, torch, isobit.torch
        isobit.torch.enable()
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        print(torch.cuda.is_available())
    """
    assert run_python(code) == "False"


@needs_cuda
def test_generators_on_cuda():
    def draws(device, generator=None):
        return it.digest(
            [torch.rand(5, generator=generator, device=device), torch.randperm(9, generator=generator, device=device)]
        )

    own, host = torch.Generator("cuda").manual_seed(4), torch.Generator().manual_seed(4)
    assert draws("cuda", own) == draws("cpu", host)
    saved, second = own.get_state(), draws("cpu", host)
    assert draws("cuda", own) == second == draws("cuda", own.set_state(saved))
    seeded_alone = (
        "import torch, isobit.torch as it; it.enable(); torch.cuda.manual_seed(3); print(torch.rand(2, device='cuda'))"
    )
    assert run_python(seeded_alone) == run_python(seeded_alone)


@needs_cuda
@pytest.mark.parametrize("is_on_side_stream", [False, True])
def test_the_host_does_not_wait(is_on_side_stream):
    pictures = [
        nn.Conv2d(4, 4, 3, padding=1),
        nn.BatchNorm2d(4),
        nn.MaxPool2d(3, 2, 1),
        nn.Upsample(8, mode="bilinear"),
    ]
    model = nn.Sequential(
        nn.Embedding(5000, 16), *pictures, nn.Flatten(2), nn.TransformerEncoderLayer(64, 2, 32, batch_first=True)
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=is_on_side_stream)
    tokens = torch.randint(5000, (2, 4, 9), device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if is_on_side_stream else None):
        for cycles in (1, 1, 4_000_000_000):
            torch.cuda._sleep(cycles)
            (marker := torch.cuda.Event()).record()
            functional.cross_entropy(model(tokens).flatten(0, 1), tokens[:, :, 0].flatten() % 64).backward()
            optimizer.step()
        assert not marker.query()
    torch.cuda.synchronize()


@needs_cuda
def test_the_host_does_not_wait_for_draws_factors_or_experts():
    x, ends = torch.rand(16, 16, device="cuda"), torch.tensor([3, 16], device="cuda").int()
    experts = x.bfloat16().repeat(2, 1, 1).requires_grad_()
    for cycles in (1, 1, 4_000_000_000):
        torch.cuda._sleep(cycles)
        (marker := torch.cuda.Event()).record()
        torch._standard_gamma(x), torch._sample_dirichlet(x), torch.poisson(30 * x), torch.linalg.cholesky_ex(x)
        torch._grouped_mm(experts[0], experts, ends).square().sum().backward()
        functional.scaled_dot_product_attention(experts, experts, experts, x > 0.5)
    assert not marker.query()
    torch.cuda.synchronize()


@needs_cuda
def test_draws_by_rejection_are_the_same_on_cuda():
    def draws(device):
        torch.manual_seed(5)
        rates = torch.linspace(0, 40, 30000, device=device)
        return it.digest([torch._standard_gamma(rates), torch.poisson(rates), torch.rand(3, device=device)])

    assert draws("cuda") == draws("cpu")


@on_each_device
def test_a_lack_of_memory_is_pytorchs_error(device):
    # Beyond the address space, so that a system which overcommits refuses it too.
    huge = torch.ones(1, device=device).expand(1 << 28, 1 << 28)
    for call in (huge.exp, lambda: huge[:, :1] @ huge[:1]):
        with pytest.raises(
            torch.OutOfMemoryError if device == "cuda" else RuntimeError, match=r"out of memory|can't allocate"
        ):
            call()
    assert huge[0, :3].sum() == 3


def test_schedules_do_not_use_the_hosts_maths(monkeypatch):
    def rates():
        optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1.0)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 7)
        optimizer.step(), schedule.step()
        return schedule.get_last_lr()

    expected, cos = rates(), math.cos
    monkeypatch.setattr(math, "cos", lambda x: cos(x) * (1 + 2e-16 * 4) if x else 1.0)
    assert rates() == expected == [pytest.approx((1 + cos(math.pi / 7)) / 2)]


@pytest.mark.parametrize(
    ("name", "draw", "law"),
    [
        ("uniform", lambda x: x.uniform_(-1, 3), ("uniform", -1, 4)),
        ("normal", lambda x: torch.normal(x + 1, x + 2), ("norm", 1, 2)),
        ("truncated", lambda x: nn.init.trunc_normal_(x, a=-1, b=2), ("truncnorm", -1, 2)),
        ("exponential", lambda x: x.exponential_(4), ("expon", 0, 0.25)),
        ("log-normal", lambda x: x.log_normal_(0, 0.5), ("lognorm", 0.5)),
        ("cauchy", lambda x: x.cauchy_(1, 2), ("cauchy", 1, 2)),
        ("gamma", lambda x: torch.distributions.Gamma(x + 0.4, 1).sample(), ("gamma", 0.4)),
        ("beta", lambda x: torch.distributions.Beta(x + 3, x + 2).sample(), ("beta", 3, 2)),
        ("bernoulli", lambda x: (x + 0.3).bernoulli(), ("bernoulli", 0.3)),
        ("integers", lambda x: x.random_(-2, 5), ("randint", -2, 5)),
        ("geometric", lambda x: x.geometric_(0.3), ("geom", 0.3)),
        ("rare events", lambda x: torch.poisson(x + 2.5), ("poisson", 2.5)),
        ("common events", lambda x: torch.poisson(x + 30), ("poisson", 30)),
        ("one class", lambda x: torch.tensor([1.0, 2, 1]).expand(len(x), 3).multinomial(1)[:, 0], ("binom", 2, 0.5)),
        ("many classes", lambda x: torch.tensor([1.0, 2, 1]).multinomial(len(x), True), ("binom", 2, 0.5)),
    ],
)
def test_draws_follow_their_law(name, draw, law):
    expected = getattr(need("scipy.stats"), law[0])(*law[1:])
    values = draw(torch.zeros(40000)).double().numpy()
    for point in expected.ppf([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]):
        assert (values <= point).mean() == pytest.approx(expected.cdf(point), abs=0.01), name


@pytest.mark.parametrize("name", ["erfc", "erfcx", "erfinv", "ndtri", "gammaln", "digamma", "i0", "i1e"])
def test_special_functions_over_their_range(name):
    small = torch.logspace(-300, -0.001, 500, dtype=torch.float64)
    wide = torch.linspace(-25.01, 26, 2000, dtype=torch.float64)
    x = torch.cat([small, 1 - small[-25:], *([] if name in ("erfinv", "ndtri") else [wide])])
    expected = torch.from_numpy(getattr(need("scipy.special"), name)(x.numpy()))
    torch.testing.assert_close(
        getattr(torch.special, name)(x), expected, rtol=1e-12, atol=2e-14 * (name in ("gammaln", "digamma"))
    )
