"""`python -m isobit.torch --record`, and what `isobit diff` makes of its traces."""
# ruff: noqa: E402

import inspect
import json
import os
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from support import BUILD_DIR, ROOT, need

torch = need("torch")

import isobit.torch
import torch.distributed as dist
from isobit.torch import _record, digest
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch_ranks import results
from torch_support import needs_cuda

pytestmark = pytest.mark.usefixtures("reproducible_torch")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(path, function, *arguments, **keywords):
    with _record.recording(_record.open_trace(str(path))):
        return function(*arguments, **keywords)


def operations(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()[1:-1]]


def difference(a="a.trace", b="b.trace"):
    result = subprocess.run([BUILD_DIR / "isobit", "diff", a, b, "--json"], capture_output=True, text=True)
    assert result.stderr == ""
    return json.loads(result.stdout)["first_difference"]


def train(device="cpu", seed=0, last_rate=0.01, last_pixel=0.0):
    torch.manual_seed(seed)
    block = nn.Sequential(nn.Conv1d(1, 4, 3), nn.BatchNorm1d(4), nn.GELU(), nn.Dropout(0.2))
    model = nn.Sequential(block, nn.TransformerEncoderLayer(4, 2, 8), nn.Flatten(), nn.Linear(16, 2)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    for pixel, rate in [(0.0, 0.01), (0.0, 0.01), (last_pixel, last_rate)]:
        optimizer.zero_grad()
        optimizer.param_groups[0]["lr"] = rate
        x = torch.tensor([[[1, 2, 3, 4, 5, pixel]], [[6, 5, 4, 3, 2, 1]]]).to(device)
        with torch.autocast(device, torch.bfloat16):
            y = model(x)
        nn.functional.cross_entropy(y, torch.tensor([0, 1], device=device)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    return digest(model)


def line_of(function, text):
    source, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(at for at, line in enumerate(source) if text in line)}"


def test_recording_changes_no_bits_and_repeats():
    assert record("a.trace", train) == record("b.trace", train) == train()
    assert difference() is None
    assert {one["step"] for one in operations("a.trace")} == {0, 1, 2}


@needs_cuda
def test_the_traces_of_the_cpu_and_cuda_are_equal():
    record("a.trace", train)
    record("b.trace", train, "cuda")
    assert difference() is None


@pytest.mark.parametrize(
    ("change", "cause", "step", "text"),
    [
        ({"seed": 1}, "random", 0, "nn.Conv1d"),
        ({"last_pixel": 1.0}, "data", 2, "model(x)"),
        ({"last_rate": 0.02}, "number", 2, "optimizer.step"),
    ],
)
def test_the_cause_and_its_place_are_found(change, cause, step, text):
    record("a.trace", train)
    record("b.trace", train, **change)
    found = difference()
    assert (found["cause"], found["a"]["step"], found["a"]["line"]) == (cause, step, line_of(train, text))


def test_a_gradient_has_the_module_and_line_of_its_forward_pass():
    record("a.trace", train)
    places = {one["operator"]: (one["module"], one["line"], one["backward"]) for one in operations("a.trace")}
    assert places["aten::gelu"] == ("0.2 (GELU)", line_of(train, "model(x)"), "")
    assert places["aten::gelu_backward"] == ("0.2 (GELU)", line_of(train, "model(x)"), "GeluBackward0")


def test_a_native_kernel_is_found():
    x = torch.randn(4096)
    record("a.trace", lambda: (x + 1).exp())
    isobit.torch.disable()
    record("b.trace", lambda: (x + 1).exp())
    found = difference()
    assert (found["cause"], found["inputs_equal"], found["b"]["operator"]) == ("kernel", True, "aten::exp")


def test_digests_are_those_of_the_values():
    x = torch.arange(3.0)
    before = digest(x)
    record("a.trace", lambda: torch.empty(3).copy_(x.mul_(2).view(3)).to("meta").sin())
    (operation,) = operations("a.trace")
    assert operation["inputs"] == [["self", "tensor", f"float32[3] {before}"], ["other", "number", "2"]]
    assert operation["results"] == [f"float32[3] {digest(torch.tensor([0.0, 2, 4]))}"]


def unusual_work():
    torch.manual_seed(0)
    x = torch.randn(4, 3, 2, requires_grad=True)
    for layer in (nn.LSTM(2, 2), nn.GRU(2, 2)):
        torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=False)[0].sum().backward()
    nn.EmbeddingBag(5, 2, sparse=True)(torch.tensor([[0, 1]])).sum().backward()
    torch.fft.irfft(torch.fft.rfft(x).conj()).to(torch.float8_e4m3fn)
    torch.ones([1] * 9).add(1), torch.ones(0).sum(), torch.cat([x] * 1000), torch.eye(2).to_sparse_csr() * 2
    torch.vmap(torch.func.grad(torch.sin))(x.detach().flatten())
    torch.compile(torch.cos)(x)
    with torch.inference_mode():
        nn.TransformerEncoderLayer(2, 2, 4, batch_first=True).eval()(x)
    return [batch + 1 for batch in torch.utils.data.DataLoader(range(4), num_workers=1)]


def test_native_runs_of_unusual_work_repeat():
    isobit.torch.disable()
    record("a.trace", unusual_work)
    record("b.trace", unusual_work)
    assert difference() is None


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(_record, "_MOST_NODES", 50)
    x = torch.ones(1, requires_grad=True)

    def memory_after(count):
        for _ in range(count):
            x.sin()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = record("a.trace", lambda: (memory_after(200), memory_after(1500)))
    finally:
        tracemalloc.stop()
    assert late < early + 50_000


def test_a_run_that_fails_leaves_a_whole_trace():
    record("a.trace", lambda: torch.ones(2) + 1)
    with pytest.raises(RuntimeError):
        record("b.trace", lambda: torch.ones(2) + 1 + torch.ones(3))
    assert difference()["cause"] == "end"


def train_on_rank(folder, name, last_value):
    model = DistributedDataParallel(nn.Linear(2, 2))
    x = torch.tensor([1.0, last_value if dist.get_rank() == 1 else 0])
    record(folder / f"{name}{dist.get_rank()}.trace", lambda: model(x).sum().backward())


def test_a_difference_leads_to_its_rank(tmp_path):
    results(2, train_on_rank, tmp_path, "a", 1)
    results(2, train_on_rank, tmp_path, "b", 2)
    assert [difference(f"a{rank}.trace", f"b{rank}.trace")["cause"] for rank in (0, 1)] == ["ranks", "data"]


def command(*arguments, module="isobit.torch"):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True, env=environment)


SPAWNING = """
import torch
def work(rank):
    torch.fft.fft(torch.ones(2 + rank))
if __name__ == "__main__":
    torch.multiprocessing.spawn(work, nprocs=1)
    torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
"""


def test_the_command_records_plain_pytorch_and_its_spawned_ranks():
    Path("train.py").write_text(SPAWNING)
    assert command("--record", "run.trace", "--native", "train.py").stderr == ""
    assert json.loads(Path("run.rank0.trace").read_text().partition("\n")[0])["kernels"] == "native"
    assert [one["operator"] for one in operations("run.rank1.trace")] == ["aten::ones", "aten::_fft_r2c"]
    assert difference("run.rank0.trace", "run.rank1.trace")["cause"] == "number"


def test_steps_of_keras_are_counted(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    need("keras")
    fit = "m = keras.Sequential([keras.layers.Dense(1)]); m.compile('sgd', 'mse'); m.fit(x, x, 2, verbose=0)"
    Path("train.py").write_text(f"import keras, numpy; x = numpy.ones((6, 1)); {fit}")
    assert command("--record", "run.trace", "train.py").returncode == 0
    assert {one["step"] for one in operations("run.trace") if one["backward"]} == {0, 1, 2}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--record train.py train.py", "would replace 'train.py', which is not a trace"),
        ("--record absent/run.trace train.py", "No such file"),
        ("--native train.py", "--native needs --record"),
        ("-m torch.distributed.run train.py", "torchrun ... -m isobit.torch"),
    ],
)
def test_refusals(arguments, words, monkeypatch, capsys):
    Path("train.py").write_text("pass")
    monkeypatch.setattr(sys, "argv", ["isobit.torch", *arguments.split()])
    with pytest.raises(SystemExit):
        need("isobit.torch.__main__").main()
    assert words in capsys.readouterr().err
    assert Path("train.py").read_text() == "pass"


def test_the_example_resumes_on_other_ranks_under_torchrun():
    def run(ranks, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as free:
            launch = f"--nproc-per-node {ranks} --master-addr 127.0.0.1 --master-port {free.getsockname()[1]} -m"
        result = command(*launch.split(), "isobit.torch", *arguments, module="torch.distributed.run")
        assert result.returncode == 0, result.stderr
        return result.stdout

    example = ROOT / "examples/train_ranks.py", "--checkpoint", "state.pt"
    run(2, "--record", "run.trace", *example, "--steps", "2")
    found = difference("run.rank0.trace", "run.rank1.trace")
    assert (found["cause"], found["a"]["operator"]) == ("data", "aten::index.Tensor")
    assert run(1, *example).splitlines()[-1] in (ROOT / "docs/ranks.md").read_text()
