"""Calls while PyTorch captures a CUDA graph. Each has a process of its own, in case it ruins the capture."""

import pytest
from support import has_cuda, need, run_python

if not has_cuda():
    pytest.skip("needs CUDA", allow_module_level=True)

need("torch")

PROGRAM = """
    import torch, isobit as ib, isobit.torch as it

    def on_stream():
        with ib.Device("cuda").use_stream(torch.cuda.current_stream()):
            return ib.sum(ours)

    def beside():
        total = ib.sum(ib.eval(ib.ones(5_000_000, "float32", device="cuda"))).item()
        ib.Device("cuda").release_unused_memory()
        return total

    x = torch.ones(8, device="cuda")
    y = x * 2
    if {is_warm}:
        ours = ib.eval(ib.ones(8, "float32", device="cuda"))
        {call}
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x * 2
        try:
            print({call})
        except ib.DeviceError as error:
            print(error)
        y += 1
    x.fill_(3)
    graph.replay()
    print(it.sum(y).item())
"""


def outcome(call, is_warm=True):
    """What the call gives. The graph and the library must work afterwards."""
    during, after = run_python(PROGRAM.format(call=call, is_warm=is_warm)).splitlines()
    assert after == "56.0"
    return during


@pytest.mark.parametrize(
    ("call", "is_warm"),
    [
        ("it.sum(x)", False),
        ("it.sum(x)", True),
        ("ib.multiply(x, 2)", True),
        ("ib.from_dlpack(x)", True),
        ("torch.from_dlpack(ours)", True),
        ("on_stream()", True),
    ],
)
def test_a_call_on_the_captured_stream_says_so(call, is_warm):
    assert "a CUDA graph is being captured" in outcome(call, is_warm)


@pytest.mark.parametrize("is_warm", [False, True])
def test_our_own_arrays_work_beside_a_capture(is_warm):
    assert outcome("beside()", is_warm) == "5000000.0"
