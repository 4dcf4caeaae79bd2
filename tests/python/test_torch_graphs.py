"""Replays of CUDA graphs under isobit.torch have the bits of eager mode on the CPU, random numbers included."""

import importlib
import logging

import pytest
from support import has_cuda, need

if not has_cuda():
    pytest.skip("needs CUDA", allow_module_level=True)

torch = need("torch")
it = importlib.import_module("isobit.torch")
programs = importlib.import_module("torch_programs")
nn, functional = torch.nn, torch.nn.functional
pytestmark = pytest.mark.usefixtures("reproducible_torch")


def captured(function):
    """After a call on another stream, as PyTorch asks."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        function()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = function()
    return graph, result


def encoder(device):
    torch.manual_seed(0)
    return nn.TransformerEncoderLayer(128, 2, 256, dropout=0.2, batch_first=True).to(device)


@pytest.mark.parametrize("prepare", [lambda model: model, torch.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [("SGD", {"momentum": 0.9}), ("AdamW", {"capturable": True}), ("Adam", {"capturable": True, "fused": True})],
)
def test_a_whole_step_is_captured(name, settings, prepare):
    def train(device):
        model, x = nn.Sequential(encoder(device), encoder(device)), torch.randn(4, 160, 128, device=device)
        optimizer, prepared = getattr(torch.optim, name)(model.parameters(), 1e-3, **settings), prepare(model)

        def step():
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16):
                loss = prepared(x).square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        graph, loss = captured(step) if device == "cuda" else (None, step())
        losses = []
        for _ in range(3):
            x.copy_(torch.randn_like(x))
            loss = graph.replay() or loss if graph else step()
            losses.append(loss.clone())
        return it.digest([model, losses, torch.get_rng_state()])

    assert train("cuda") == train("cpu")


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: torch.rand_like(x) + torch.randn_like(x),
        lambda x: torch.randint(9, (5000,), device=x.device),
        lambda x: torch.randperm(5000, device=x.device),
        lambda x: torch.bernoulli(x),
        lambda x: torch.multinomial(x, 3),
        lambda x: functional.scaled_dot_product_attention(*[x.view(1, 2, 128, 64)] * 3, dropout_p=0.3),
    ],
)
def test_each_replay_draws_what_eager_mode_would(draw):
    x = torch.rand(256, 64)
    on_gpu = x.cuda()
    graph, result = captured(lambda: draw(on_gpu))
    torch.manual_seed(5)
    found = [graph.replay() or it.digest(result) for _ in range(3)]
    torch.manual_seed(5)
    assert found == [it.digest(draw(x)) for _ in range(3)]


def test_draws_that_would_repeat_are_refused():
    rates = torch.ones(8, device="cuda")
    with pytest.raises(it.NotReproducibleError, match=f"drawn at {__file__}.*would be the same at each replay"):
        captured(lambda: torch.poisson(rates))
    assert rates.sum().item() == 8


def test_sums_stay_exact_when_a_replay_needs_the_integer_path():
    x = torch.zeros(3, 1 << 20, device="cuda")
    graph, sums = captured(lambda: (x.sum(), x.sum(1), x.cumsum(1)[:, -1]))
    for large in (0, 1e30, 0, 1e35):
        x.fill_(1)[:, 5], x[:, -9] = large, -large
        graph.replay()
        assert sums[0].item() == 3 * ((1 << 20) - 2)
        assert sums[1].tolist() == sums[2].tolist() == [(1 << 20) - 2] * 3


def test_graphed_callables():
    def train(device):
        model, x = encoder(device), torch.randn(4, 32, 128, device=device)
        run = torch.cuda.make_graphed_callables(model, (x.clone(),)) if device == "cuda" else model
        torch.manual_seed(1)
        # Each replay overwrites the results of the last.
        return [it.digest(torch.autograd.grad(run(x).square().sum(), list(model.parameters()))) for _ in range(3)]

    assert train("cuda") == train("cpu")


@pytest.fixture
def replays(monkeypatch, caplog):
    """Any fall from graphs to plain calls would make a comparison pass."""
    caplog.set_level(logging.INFO, "isobit.torch")
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(id(graph)) or replay(graph))
    yield seen
    assert [record.getMessage() for record in caplog.get_records("call") if record.name == "isobit.torch"] == []


@pytest.mark.parametrize(
    ("name", "precision"), [("gpt2", "autocast bfloat16"), ("resnet", "float32"), ("vit", "float32")]
)
def test_reduce_overhead_trains_to_the_same_weights(name, precision, replays):
    need("transformers"), need("torchvision")
    found = programs.train(name, "cuda", precision, 6, lambda model: torch.compile(model, mode="reduce-overhead"))
    assert it.digest(found[1]) == it.digest(programs.train(name, "cpu", precision, 6)[1])
    assert len(replays) >= 8


def test_reduce_overhead_overwrites_nothing_that_is_still_needed(replays):
    def program(prepare):
        model, outputs = encoder("cuda"), []
        run = prepare(model)
        for calls in (1, 1, 1, 1, 3, 1, 2):
            outputs += [run(torch.randn(2, 9, 128, device="cuda")) for _ in range(calls)]
            sum(output.square().sum() for output in outputs[-calls:]).backward()
        return it.digest([outputs, [weight.grad for weight in model.parameters()]])

    assert program(lambda model: torch.compile(model, mode="reduce-overhead")) == program(lambda model: model)
    assert replays
