"""`torch.compile` under isobit.torch has the bits of eager mode, which the other tests hold to their oracles."""

import copy
import gc
import importlib
import logging

import isobit as ib
import pytest
from support import device_names, need

torch = need("torch")
it = importlib.import_module("isobit.torch")
shared = importlib.import_module("torch_support")
programs = importlib.import_module("torch_programs")
nn, functional = torch.nn, torch.nn.functional
on_each_device, needs_cuda, small_net = shared.on_each_device, shared.needs_cuda, shared.small_net
pytestmark = pytest.mark.usefixtures("reproducible_torch")


@pytest.fixture(autouse=True)
def reasons(caplog):
    """For running eagerly, which would make any comparison pass. A test must take out those that it expects."""
    caplog.set_level(logging.INFO, "isobit.torch")

    def take():
        found = [record.getMessage() for record in caplog.records if record.name == "isobit.torch"]
        caplog.clear()
        return " ".join(found)

    yield take
    assert [record.getMessage() for record in caplog.get_records("call") if record.name == "isobit.torch"] == []


def assert_same(program, function, **options):
    """The program gives what to compare."""
    digests = []
    for version in (function, torch.compile(function, **options)):
        torch.manual_seed(3)
        digests.append([it.digest(part) for part in (*program(version), torch.get_rng_state())])
    assert digests[0] == digests[1]


def differentiating(*shapes, device="cpu", calls=2):
    def program(function):
        for _ in range(calls):
            inputs = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
            result = function(*inputs)
            result.backward(torch.randn_like(result))
            yield result, [tensor.grad for tensor in inputs]

    return program


def launches(function):
    function()
    with ib.Profile(measure_bandwidth=False) as profile:
        function()
    return sum(row.calls for row in profile.rows)


def gelu_by_hand(x):
    return 0.5 * x * (1 + torch.tanh(0.8 * (x + 0.04 * torch.pow(x, 3.0))))


@on_each_device
@pytest.mark.parametrize(
    ("name", "precision"),
    [("gpt2", "autocast bfloat16"), ("llama", "bfloat16"), ("resnet", "autocast float16"), ("vit", "bfloat16")],
)
def test_a_model_trains_to_the_same_weights(name, precision, device):
    need("transformers"), need("torchvision")
    expected = it.digest(programs.train(name, "cpu", precision, 3)[1])
    assert it.digest(programs.train(name, device, precision, 3, torch.compile)[1]) == expected


@pytest.mark.parametrize("is_padded", [False, True])
def test_transformers_chooses_its_mask_as_in_eager_mode(is_padded):
    need("transformers")
    model = programs.language_model("llama").bfloat16()
    tokens = torch.randint(99, (2, 40))
    mask = torch.arange(40).expand(2, -1) >= 3 * is_padded

    def program(function):
        return torch.autograd.grad(
            function(tokens, mask, labels=tokens, use_cache=False).loss, list(model.parameters())
        )

    assert_same(program, model)


@pytest.mark.parametrize("device", [name for name in device_names() if name.startswith("opencl")])
def test_fused_kernels_of_a_gpu_give_the_same_bits(device):
    def function(x, weight):
        return functional.dropout(gelu_by_hand(functional.linear(x, weight, weight[0])), 0.2).mT * 3

    program = differentiating((2, 5, 8), (8, 8), calls=1)
    torch.manual_seed(0)
    expected = it.digest(list(program(function)))
    with it.reproducible(device=device):
        torch.manual_seed(0)
        assert it.digest(list(program(torch.compile(function)))) == expected


@on_each_device
def test_a_chain_is_one_pass_each_way_and_keeps_only_its_input(device):
    x = torch.randn(300, 300, device=device, requires_grad=True)
    compiled = torch.compile(lambda x: gelu_by_hand(x.cumsum(0)))
    assert launches(lambda: torch.autograd.grad(gelu_by_hand(x), x, x.detach())) > 15
    assert launches(lambda: torch.autograd.grad(torch.compile(torch.tanh)(x), x, x.detach())) == 2
    assert launches(lambda: compiled(x)) == launches(lambda: x.cumsum(0)) + 1
    assert len(compiled(x).grad_fn.saved_tensors) == 1


@on_each_device
def test_gradients_are_added_in_eager_order_across_graph_breaks(device):
    def function(x, weight):
        first = (x * weight).sin() + x.exp() * x
        torch._dynamo.graph_break()
        second = first * weight + (x @ weight).tanh() * first
        return second + x / 3 if second.sum() > -1e9 else second

    def program(function):
        return differentiating((9, 9), (9, 9), device=device)(lambda x, w: function(x, w * x) * x + function(x, w))

    assert_same(program, function)


@on_each_device
def test_changing_shapes(device):
    model = small_net(device)

    def program(function):
        for rows in (3, 5, 5, 3, 7, 5, 7, 7, 1):
            x = torch.randn(rows, 6, device=device)
            loss, count = function(x.T.contiguous().T if rows == 7 else x)
            yield loss, count, torch.autograd.grad(loss, list(model.parameters()))

    assert_same(program, lambda x: (model(x).sum() / len(x), 2 * len(x)), dynamic=True)


@on_each_device
@pytest.mark.parametrize("is_inside", [False, True])
def test_a_weights_cast_is_shared_as_in_eager_mode(is_inside, device):
    weight = torch.randn(8, 8, device=device, requires_grad=True)

    def layer(x):
        return (x * weight.sum(0) * weight[1]) @ weight + weight.mean(0)

    def region(function, x):
        with torch.autocast(device, torch.bfloat16):
            return function(function(x)) @ weight

    def program(function):
        for _ in range(2):
            x = torch.randn(5, 8, device=device)
            result = function(x) if is_inside else region(function, x)
            yield result, torch.autograd.grad(result.float().square().sum(), weight)

    assert_same(program, (lambda x: region(layer, x)) if is_inside else layer)


@on_each_device
def test_writes_in_place(device):
    def function(x, count):
        doubled = x * 2
        before = doubled + count
        count += 1
        doubled[1:3] = before[:2].sin()
        doubled.T.add_(x.T, alpha=0.3)
        return torch.addcdiv(before, doubled.relu_(), count, value=0.7).masked_fill(x > 1, 0.1)

    def program(function):
        count = torch.ones(4, device=device)
        yield from differentiating((4, 4), device=device)(lambda x: function(x, count))
        yield count, count._version

    assert_same(program, function)


def test_inputs_that_share_memory(reasons):
    def function(a, b):
        before = b * 2
        a.add_(1)
        return before + b

    def program(function):
        whole = torch.randn(12)
        return function(whole[:4], whole[8:]), function(whole[:4], whole[2:6]), function(whole[:4], whole[1:5]), whole

    assert_same(program, function)
    assert "whose memory may be another's" in reasons()


def test_results_without_gradients_and_graphs_that_are_kept():
    def program(function):
        x, y = (torch.randn(5, requires_grad=True) for _ in range(2))
        first, second, same = function(x, y)
        assert same is x
        first.sum().backward(retain_graph=True)
        assert y.grad is None
        (first * second).sum().backward()
        with pytest.raises(RuntimeError, match="a second time"):
            first.sum().backward()
        return x.grad, y.grad

    assert_same(program, lambda x, y: (x.exp() * -0.0, (x + y).sin(), x.contiguous()))


def test_leaves_do_not_share_a_gradient():
    x, y = (torch.randn(5, requires_grad=True) for _ in range(2))
    torch.compile(lambda x, y: (x + y).exp().sum())(x, y).backward()
    assert x.grad.data_ptr() != y.grad.data_ptr()


def test_autograds_errors_remain():
    x = torch.randn(5, requires_grad=True)
    compiled = torch.compile(lambda x: (x * 2).exp())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        compiled(x).add_(1).sum().backward()
    with pytest.raises(NotImplementedError, match="no second derivatives"):
        torch.autograd.grad(compiled(x).sum(), x, create_graph=True)


def test_bad_input_raises_at_any_call():
    compiled, scores = torch.compile(lambda x, classes: functional.cross_entropy(x, classes)), torch.randn(2, 3)
    compiled(scores, torch.tensor([0, 1]))
    with pytest.raises(IndexError, match="out of bounds"):
        compiled(scores, torch.tensor([0, 3]))


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x.sin() * x.sum().item(), "takes a number or a shape from the data"),
        (lambda x: x[x > 0].sum() + torch.rand(()), "takes a number or a shape from the data"),
        (lambda x: x.view(-1), "a view of an input"),
        (lambda x: x.prod(0), "ProdBackward1"),
        (lambda x: torch.utils.checkpoint.checkpoint(functional.dropout, x.sin(), use_reentrant=False), "checkpoint"),
    ],
)
def test_what_cannot_be_replayed_runs_eagerly(function, reason, reasons):
    def in_a_region(x):
        with torch.autocast("cpu", torch.bfloat16):
            return function(x)

    assert_same(differentiating((4, 4)), in_a_region, fullgraph=True)
    assert reason in reasons()
    assert not torch.is_autocast_enabled("cpu")


@on_each_device
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_inference(mode, device):
    model = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).to(device).eval()

    def program(function):
        with mode(), torch.autocast(device, torch.bfloat16):
            return [function(torch.randn(2, 5, 8, device=device)) for _ in range(2)]

    assert_same(program, model)


@on_each_device
def test_a_whole_step_with_its_optimiser(device):
    start = small_net(device)

    def step(model, optimizer, x):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()

    def program(function):
        model = copy.deepcopy(start)
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(3):
            function(model, optimizer, torch.randn(9, 6, device=device))
        return model, optimizer

    assert_same(program, step)


def test_compiled_code_stays_on_its_side_of_enable():
    graphs = []
    compiled = torch.compile(lambda x: x.exp(), backend=lambda graph, _inputs: graphs.append(graph) or graph)
    compiled(torch.ones(2))
    assert not graphs
    it.disable()
    assert torch.get_autocast_dtype("cpu") is torch.bfloat16
    compiled(torch.ones(2))
    assert len(graphs) == 1
    it.enable()
    assert launches(lambda: compiled(torch.ones(2))) > 0
    assert len(graphs) == 1


OPTIMISERS = {
    "SGD": {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1},
    "AdamW": {"amsgrad": True},
    "Adam": {"fused": True, "weight_decay": 0.1, "maximize": True},
    "RMSprop": {"centered": True, "momentum": 0.5},
    "Adagrad": {},
    "Adadelta": {},
    "RAdam": {},
    "Adamax": {},
    "NAdam": {},
    "Rprop": {},
}


@on_each_device
@pytest.mark.parametrize("name", OPTIMISERS)
def test_an_optimiser_fuses_across_tensors_with_the_bits_of_each_alone(name, device):
    shapes = [(), (0,), (3, 70_001), *((size, 5) for size in range(1, 60))]
    weights = [
        torch.randn(shape).to(torch.bfloat16 if at % 7 == 6 else torch.float32) for at, shape in enumerate(shapes)
    ]
    weights = [weight.to(device) for weight in weights]
    weights[3] = torch.randn(9, device=device)[1:]
    weights[4] = weights[4].T.contiguous().T
    twins = [weight.to("cpu", copy=True) for weight in weights]
    kind = getattr(torch.optim, name)
    together, alone = kind(weights, **OPTIMISERS[name]), [kind([twin], **OPTIMISERS[name]) for twin in twins]
    for step in range(3):
        for at, (weight, twin) in enumerate(zip(weights, twins, strict=True)):
            # So that the counts of steps differ.
            twin.grad = None if (step, at) == (0, 8) else torch.randn_like(twin)
            weight.grad = None if twin.grad is None else twin.grad.to(device)
        version = weights[2]._version
        for optimizer in (together, *alone):
            optimizer.step()
        assert weights[2]._version > version
    assert it.digest(weights) == it.digest(twins)
    assert it.digest([together.state[weight] for weight in weights]) == it.digest(
        [optimizer.state[twin] for optimizer, twin in zip(alone, twins, strict=True)]
    )
    if name in ("SGD", "AdamW", "RMSprop"):
        assert launches(together.step) < len(weights)


def test_a_reset_lets_go_of_the_recordings():
    player = importlib.import_module("isobit.torch._playing").Player

    def count_players():
        gc.collect()
        return sum(issubclass(type(one), player) for one in gc.get_objects())

    def scaled(x):
        return x * 2

    before = count_players()
    torch.compile(scaled)(torch.ones(3))
    # Dynamo leaves some of these behind, as it does for GPT-2.
    left = [value for name, value in globals().items() if name.startswith("__compiled_fn")]
    assert left
    assert count_players() > before
    torch.compiler.reset()
    assert count_players() <= before
