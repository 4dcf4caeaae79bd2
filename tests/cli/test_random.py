"""Random numbers, against a plain reading of the definition in docs/random.md."""

import math

import pytest
from driver import computed, printed

KEY = 0xFEDCBA9876543210
INDICES = range(2**35 - 3, 2**35 + 10)
MASK = 2**32 - 1


def word(index, width, purpose, attempt=0):
    number, lane = divmod(index, 128 // width)
    a, b, c, d = number & MASK, number >> 32, attempt, purpose
    low, high = KEY & MASK, KEY >> 32
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ low, second & MASK, first >> 32 ^ d ^ high, first & MASK
        low, high = (low + 0x9E3779B9) & MASK, (high + 0xBB67AE85) & MASK
    return (a | b << 32 | c << 64 | d << 96) >> (lane * width) & (2**width - 1)


def drawn(name, arguments):
    return computed(f"{name}({KEY}, {INDICES.stop}, {arguments})[{INDICES.start}:]").tolist()


@pytest.mark.parametrize(("width", "precision"), [(32, 24), (64, 53)])
def test_floats(width, precision):
    def exponential(index, purpose):
        return -math.log((word(index, width, purpose) + 0.5) / 2**width)

    def normal(index):
        angle = math.tau * word(index | 1, width, 2) / 2**width
        return math.sqrt(2 * exponential(index & -2, 2)) * (math.sin if index % 2 else math.cos)(angle)

    dtype, error = f"dtype=float{width}", 2.0 ** (5 - precision)
    assert drawn("uniform", dtype) == [(word(i, width, 1) >> (width - precision)) / 2**precision for i in INDICES]
    assert drawn("exponential", dtype) == pytest.approx([exponential(i, 3) for i in INDICES], rel=0, abs=error)
    assert drawn("normal", dtype) == pytest.approx([normal(i) for i in INDICES], rel=0, abs=error)


@pytest.mark.parametrize(("width", "count"), [(32, 6), (32, 2**31 + 1), (64, 2**63 + 1)])
def test_integers(width, count):
    def integer(index, attempt=0):
        high, low = divmod(word(index, width, 4, attempt) * count, 2**width)
        return high if low >= 2**width % count else integer(index, attempt + 1)

    assert drawn("integers", f"-7, {count - 7}") == [integer(i) - 7 for i in INDICES]


def test_bits_and_keys():
    assert drawn("random_bits", "") == [word(i, 32, 0) for i in INDICES]
    assert drawn("bernoulli", "0.25") == [word(i, 64, 0) < 2**62 for i in INDICES]
    assert printed(f"child_key({KEY}, 3)") == str(word(6, 64, 5))
    assert printed("random_key()") != printed("random_key()")
