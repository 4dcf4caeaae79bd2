import importlib
import os

import pytest
from hypothesis import HealthCheck, settings

# A test that is about another device names it.
os.environ["ISOBIT_DEVICE"] = os.environ.get("ISOBIT_TEST_DEFAULT_DEVICE", "cpu")
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

settings.register_profile(
    "isobit", max_examples=150, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("isobit")
pytest.register_assert_rewrite("support")


@pytest.fixture(scope="module")
def isobit_torch():
    module = importlib.import_module("isobit.torch")
    yield module
    module.disable()


@pytest.fixture
def reproducible_torch(isobit_torch):
    """Enabling takes a second, so it lasts until a test disables it."""
    if not isobit_torch.is_enabled():
        isobit_torch.enable()
    importlib.import_module("torch").manual_seed(0)
