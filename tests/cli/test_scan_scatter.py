"""cumsum, scatter_add and histogram against NumPy, on data whose sums NumPy gets exactly."""

import numpy as np
import pytest
from driver import assert_same_bits, computed, refused

MATRIX = "arange(12, dtype=float32).reshape(3, 4)"
VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_cumsum(axis):
    assert_same_bits(computed(f"{MATRIX}.cumsum({axis})"), VALUES.cumsum(axis))


def test_scatter_add():
    expected = np.zeros((5, 4), np.float32)
    np.add.at(expected, [-1, 0, 4], VALUES)
    assert_same_bits(computed(f"scatter_add({MATRIX}, [-1, 0, 4], 5)"), expected)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("", {}),
        (", 4, (1, 9)", {"bins": 4, "range": (1, 9)}),
        (", [0, 2.5, 11]", {"bins": [0, 2.5, 11]}),
        (f", 2, weights={MATRIX}", {"bins": 2, "weights": VALUES}),
    ],
)
def test_histogram(text, options):
    counts, edges = np.histogram(VALUES, **options)
    assert_same_bits(computed(f"histogram({MATRIX}{text})[0]"), counts)
    np.testing.assert_allclose(computed(f"histogram({MATRIX}{text})[1]"), edges, rtol=2e-7)


def test_bad_input():
    assert "index 12 at position 1 is out of range for size 10" in refused("eval", "scatter_add([1, 2], [0, 12], 10)")
    assert "range must be a pair" in refused("eval", "histogram([1], 2, 3)")
