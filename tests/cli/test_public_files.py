"""Files from other projects' writers, under $ISOBIT_TEST_DATA/npy."""

import os
from pathlib import Path

import numpy as np
import pytest
from driver import assert_same_bits, computed, devices_under_test, printed, refused

DATA = os.environ.get("ISOBIT_TEST_DATA")
pytestmark = [
    pytest.mark.skipif(not DATA, reason="ISOBIT_TEST_DATA is not set"),
    pytest.mark.filterwarnings("ignore:Reading `.npy`"),
]


def public_arrays():
    if not DATA:
        return [pytest.param(None, None)]
    found = []
    for path in sorted((Path(DATA).resolve() / "npy").iterdir()):
        if path.suffix == ".npy":
            found.append(pytest.param(path, None, id=path.name))
        elif path.suffix == ".npz":
            with np.load(path) as archive:
                found += [pytest.param(path, member, id=f"{path.name}:{member}") for member in archive]
    assert found, f"no .npy or .npz files in {DATA}/npy"
    return found


@pytest.mark.parametrize(("path", "member"), public_arrays())
def test_loads_as_in_numpy_with_one_digest_on_every_device(path, member):
    binding = f"a={path}" if member is None else f"a={path}:{member}"
    loaded = np.load(path, max_header_size=1 << 20)
    expected = loaded if member is None else loaded[member]
    if expected.dtype.kind not in "biuf":
        assert "not supported" in refused("eval", "a", binding)
        return

    assert_same_bits(computed("a", binding), expected)
    reference = printed("a, sum(a)", binding, "--digest", "--device", "cpu")
    for device in devices_under_test():
        assert printed("a, sum(a)", binding, "--digest", "--device", device) == reference, device
