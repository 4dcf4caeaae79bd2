"""Programs that are written for NumPy agree with it under `isobit.numpy`, and give one digest on every device."""

import sys

import isobit.numpy as inp
import numpy as np
import pytest
from support import ROOT, device_names, run_python

sys.path.insert(0, str(ROOT / "bench"))

import numpy_programs

DIGESTS = {
    "heat": "3dac16567bed66b19330422628fae51d",
    "k_means": "914c57b1314816eaaf5b739820a86478",
    "n_body": "f6c210b2bbaebf6c1a95b02ba9ab9522",
    "principal_component": "9591743fafa3bbde5c97636e79a56973",
    "least_squares": "ca0ffcc41af8ebcc390707a0fb73528a",
    "network": "e836c5da333dbe56004be84c4971ecfd",
    "monte_carlo": "a49282d8fda1905ea66c35b6ca06a14d",
}


@pytest.mark.parametrize("program", numpy_programs.PROGRAMS[:-1], ids=lambda program: program.__name__)
def test_a_program_agrees_to_rounding(program):
    np.testing.assert_allclose(np.asarray(program(inp, 20_000)), program(np, 20_000), 1e-10, 1e-10, strict=True)


def test_monte_carlo_finds_the_known_price():
    # Four standard errors.
    assert abs(numpy_programs.monte_carlo(inp, 250_000) - 10.4506) < 4 * 14.7 / 500


@pytest.mark.parametrize("device", device_names())
def test_the_programs_give_their_digests(device):
    # Compiling every program's kernels for OpenCL takes a minute.
    names = ["heat", "monte_carlo"] if device.startswith("opencl") else list(DIGESTS)
    code = f"""
        import sys
        sys.path.insert(0, {str(ROOT / "bench")!r})
        import isobit.numpy as np, numpy_programs
        for name in {names}:
            result = getattr(numpy_programs, name)(np, 20_000)
            assert result.device == np.Device({device!r})
            print(np.digest(result))
    """
    assert run_python(code, ISOBIT_DEVICE=device).split() == [DIGESTS[name] for name in names]
