"""Turning isobit.torch on and off: its options, its refusals and its command."""

import copy
import importlib
import re
import subprocess
import sys

import isobit as ib
import pytest
from support import device_names, need, run_python

torch = need("torch")
it = importlib.import_module("isobit.torch")
shared = importlib.import_module("torch_support")
on_each_device, small_net, take_steps = shared.on_each_device, shared.small_net, shared.take_steps
pytestmark = pytest.mark.usefixtures("reproducible_torch")


def test_a_refusal_names_the_operator_and_the_line():
    x = torch.ones(4)
    line = sys._getframe().f_lineno + 2
    with pytest.raises(it.NotReproducibleError, match=rf"aten::_fft_r2c .*{re.escape(__file__)}:{line}\).*'_fft_r2c'"):
        torch.fft.rfft(x)
    for refused, cause in [
        (lambda: x.cfloat() * 2, "complex64"),
        (lambda: x.view(2, 2).to_sparse().sum(), "_sparse_sum|not dense"),
        (lambda: x.nextafter(x), "nextafter"),
    ]:
        with pytest.raises(it.NotReproducibleError, match=cause):
            refused()
    it.enable(allow=["_fft_r2c"])
    assert torch.fft.rfft(x).real.tolist() == [4, 0, 0]
    with pytest.raises(ValueError, match="no operator 'fourier'"):
        it.enable(allow=["fourier"])
    with pytest.raises(ValueError, match="'sm70' is not a rule"):
        it.enable(accumulate="sm70")
    it.disable()


def test_an_older_version_is_refused():
    code = """
        import torch
        torch.__version__ = type(torch.__version__)("2.6.0")
        del torch.library.get_kernel
        try:
            import isobit.torch
        except ImportError as error:
            print(error)
    """
    assert run_python(code) == "isobit.torch needs PyTorch 2.11 or newer, not 2.6.0"


def test_an_untested_version_is_reported(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.99.0")
    with pytest.warns(UserWarning, match=r"tested with PyTorch 2\.11.* not 2\.99\.0"):
        it.enable()


def test_an_extension_is_reported():
    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2]])
    nms = need("torchvision").ops.nms
    with pytest.warns(UserWarning, match=f"cannot see inside torchvision::nms.*{re.escape(__file__)}"):
        assert nms(boxes, torch.tensor([1.0, 2]), 0.5).tolist() == [1]


@on_each_device
def test_compile_and_script_do_not_bypass_us(device):
    model, x = small_net(device).eval(), torch.randn(50, 6, device=device)
    expected = it.digest(model(x))
    assert it.digest(torch.compile(model, fullgraph=True)(x)) == expected
    traced = torch.jit._trace.trace(model, x)
    assert {it.digest(traced(x)) for _ in range(4)} == {expected}


def test_disable_leaves_pytorch_as_it_was_found():
    code = """
        import torch, isobit.torch as it, torch._dynamo, sys
        def state():
            torch.manual_seed(0)
            names = sorted(name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::"))
            adam = sys.modules["torch.optim.adam"]
            return (
                [torch._C._dispatch_dump_table(name) for name in names], torch.randn(9).exp().tolist(),
                list(sys.meta_path), dict(vars(adam)), adam._single_tensor_adam.__code__, torch.clear_autocast_cache,
                torch._C._is_multithreading_enabled(), torch.backends.mha.get_fastpath_enabled(),
                torch._dynamo.eval_frame._stance, torch.backends.opt_einsum.enabled,
                dict(vars(torch.autocast)), torch.get_autocast_dtype,
            )
        before = state()
        with it.reproducible():
            during = state()
        print([a == b for a, b in zip(before, state())].count(False), during[:2] != before[:2])
    """
    assert run_python(code) == "0 True"


def test_digests_see_names_and_bits_but_not_layouts():
    model = small_net()
    twin = copy.deepcopy(model)
    twin[0].weight.data = twin[0].weight.data.T.contiguous().T
    assert it.digest(model) == it.digest(twin.state_dict()) != it.digest(list(model.parameters()))
    twin[4].bias.data[0] *= 1 + 2**-23
    assert it.digest(model) != it.digest(twin)
    with pytest.raises(TypeError, match=r"x\['a'\] is a set"):
        it.digest({"a": set()})


LOADING = """
import sys, torch, helper

class Cancelling(torch.utils.data.Dataset):
    def __len__(self):
        return 2
    def __getitem__(self, at):
        return torch.tensor([1e30, 1, -1e30]).sum() + torch.ones(1 << 20).mean()

if __name__ == "__main__":
    torch.ones(1 << 20).sum()
    for start in ("fork", "spawn"):
        print(*torch.utils.data.DataLoader(Cancelling(), 2, num_workers=1, multiprocessing_context=start))
    print(sys.argv[1:], helper.NAME)
    sys.exit(3)
"""


def test_the_command_runs_a_script_and_its_workers(tmp_path):
    (tmp_path / "helper.py").write_text("NAME = 'beside'")
    (tmp_path / "train.py").write_text(LOADING)

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "isobit.torch", *arguments], capture_output=True, text=True, timeout=300
        )

    done = run("--allow", "_fft_r2c,hash_tensor", tmp_path / "train.py", "--allow", "-m", "a b")
    assert (done.returncode, done.stdout) == (3, "tensor([2., 2.])\n" * 2 + "['--allow', '-m', 'a b'] beside\n")
    missing = run(tmp_path / "absent.py")
    assert (missing.returncode, "absent.py' does not exist" in missing.stderr) == (2, True)


@pytest.mark.parametrize("device", [name for name in device_names() if name.startswith("opencl")])
def test_another_device_can_compute_for_the_cpu(device):
    def trained():
        torch.manual_seed(2)
        model = small_net()
        take_steps(model, torch.optim.Adam(model.parameters()), 2)
        return it.digest(model)

    before = ib.Device(device).counters().passes
    with it.reproducible(device=device):
        there = trained()
    assert there == trained()
    assert ib.Device(device).counters().passes > before + 100


@pytest.mark.parametrize("device", [name for name in device_names() if name.startswith("opencl")])
def test_a_gpu_needs_no_wait_for_the_same_draws_and_faults(device):
    def results():
        torch.manual_seed(2)
        rates = torch.arange(400.0) / 10
        faulty = [torch.eye(order).index_fill(0, torch.tensor(order * 2 // 3), 0) for order in (3, 20, 70)]
        orders = [torch.linalg.cholesky_ex(matrix)[1].item() for matrix in faulty]
        return it.digest([torch._standard_gamma(rates), torch.poisson(rates), torch.rand(2)]), orders

    with it.reproducible(device=device):
        there = results()
    assert there == (results()[0], [3, 14, 47])
