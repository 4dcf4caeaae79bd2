"""A value that a type cannot hold is refused, wherever numbers enter. One that it can hold keeps every digit."""

import isobit as ib
import numpy as np
import pytest
from support import device_names

STORES = {
    "asarray": lambda value, dtype: ib.asarray(value, dtype),
    "asarray of a list": lambda value, dtype: ib.asarray([value, 0], dtype)[0],
    "asarray beside a float": lambda value, dtype: ib.asarray([[value, 0.0]], dtype)[0, 0],
    "asarray beside NumPy's float": lambda value, dtype: ib.array([value, np.float32(0)], dtype)[0],
    "asarray of NumPy's scalar": lambda value, dtype: ib.asarray(np.asarray(value)[()], dtype),
    "asarray of a list of arrays": lambda value, dtype: ib.asarray([ib.asarray(value), 0.0], dtype)[0],
    "put": lambda value, dtype: ib.put(ib.zeros(2, dtype), 0, value)[0],
    "put of a list": lambda value, dtype: ib.put(ib.zeros(2, dtype), [0, 1], [value, 0.0])[0],
    "put of an array": lambda value, dtype: ib.put(np.zeros(2, dtype), [0], np.array([value]))[0],
    "put_slice": lambda value, dtype: ib.put_slice(ib.zeros(2, dtype), ib.s_[:], (value, 0.0))[0],
    "put_slice by a mask": lambda value, dtype: ib.put_slice(ib.zeros(2, dtype), [True, True], [value, 0.0])[0],
    "full": lambda value, dtype: ib.full((), value, dtype),
    "full of an array": lambda value, dtype: ib.full_like(ib.zeros((), dtype), np.array(value)),
    "pad": lambda value, dtype: ib.pad(ib.zeros(1, dtype), 1, constant_values=value)[0],
    "Mirrored": lambda value, dtype: ib.Mirrored([value, 0.0], dtype).array()[0],
}
TOO_WIDE = [(300, "uint8"), (-1, "uint8"), (256.0, "uint8"), (-1.0, "uint64"), (-129, "int8"), (2**63, "int64")]
TOO_WIDE += [(2.0**63, "int64"), (np.nan, "int32"), (np.inf, "int64"), (65520, "float16"), (-1e39, "float32")]
HELD = [(255, "uint8", 255), (255.9, "uint8", 255), (-0.9, "uint8", 0), (-(2.0**63), "int64", -(2**63))]
HELD += [(2**53 + 1, "int64", 2**53 + 1), (2**64 - 1, "uint64", 2**64 - 1), (7, "bool", True)]
HELD += [(65519, "float16", 65504), (-np.inf, "float16", -np.inf), (1e-60, "float32", 0)]
# Through float64 it would become a tie, and round down.
HELD += [(2**60 + 2**36 + 1, "float32", 2**60 + 2**37)]


@pytest.mark.parametrize("store", STORES)
def test_every_way_to_store_a_number(store):
    for value, dtype in TOO_WIDE:
        with pytest.raises(ValueError, match=f"is out of range for {dtype}"):
            STORES[store](value, dtype)
    for value, dtype, expected in HELD:
        stored = STORES[store](value, dtype)
        assert (stored.dtype, stored.item()) == (dtype, expected)


@pytest.mark.parametrize("device", device_names())
def test_the_message_names_the_call_and_the_value(device):
    small = ib.zeros(3, "uint8", device=device)
    with pytest.raises(ValueError, match=r"^put: the integer -1 is out of range for uint8; use a type that holds it"):
        ib.put(small, [0, 1], ib.asarray([5, -1], device=device))
    with pytest.raises(ValueError, match=r"^put_slice: the number 70000 is out of range for float16"):
        ib.put_slice(small.astype("float16"), ..., ib.asarray([np.nan, np.inf, 7e4], "float32", device=device))
    assert ib.put(small, [0, 1], ib.asarray([300, -1], device=device).astype("uint8")).tolist() == [44, 255, 0]


def test_integers_stay_integers_without_a_type():
    assert ib.asarray([np.uint64(2**63 + 1), 1]).tolist() == [2**63 + 1, 1]
    with pytest.raises(ValueError, match="no integer type"):
        ib.asarray([np.uint64(2**63 + 1), np.int8(-1)])


def test_a_number_that_would_become_infinite_in_arithmetic():
    half = ib.asarray([60000, -1], "float16")
    for call in (lambda: half / 100000, lambda: 1e5 * half, lambda: ib.where(half > 0, half, -1e9)):
        with pytest.raises(ValueError, match="out of range for float16"):
            call()
    assert (half < 1e9).tolist() == [True, True]
    assert ib.clip(half, -1e9, 1e9).tolist() == ib.minimum(half, 1e9).tolist() == [60000, -1]
