import functools
import importlib
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import isobit as ib
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("ISOBIT_BUILD_DIR", ROOT / "build"))
TYPE_NAMES = ["bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))]
TYPE_NAMES += ["float16", "float32", "float64"]


@functools.cache
def device_names():
    """Those that ISOBIT_TEST_DEVICES lists, which must then work; else all usable ones."""
    if listed := os.environ.get("ISOBIT_TEST_DEVICES"):
        return listed.split(",")
    return [status.info.name for status in ib.list_devices() if not status.problem]


def has_cuda():
    return any(name.startswith("cuda") for name in device_names())


def need(package):
    """Imports a package or skips. One that ISOBIT_TEST_PACKAGES lists must be there."""
    if package in os.environ.get("ISOBIT_TEST_PACKAGES", "").split(","):
        return importlib.import_module(package)
    return pytest.importorskip(package)


def rows(text):
    return pytest.mark.parametrize("call", [call.strip() for call in re.split("[;\n]", text) if call.strip()])


def assert_same(ours, expected):
    """Type, shape and values. NaN equals NaN."""
    assert isinstance(ours, ib.Array)
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(expected), strict=True)


def run_python(code, **environment):
    """Runs code in a new interpreter, which must end cleanly. Returns what it printed."""
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(code)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
