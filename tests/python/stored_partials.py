"""The stored form of a partial result, written from docs/distributed.md in exact arithmetic."""

import math
import struct
import zlib
from fractions import Fraction


def signed_digits(number):
    """The nonzero ones, by their place."""
    digits, place, rest = {}, -68, int(number * 2 ** (32 * 68))
    while rest:
        digit = (rest + 2**31) % 2**32 - 2**31
        if digit:
            digits[place] = digit
        place, rest = place + 1, (rest - digit) >> 32
    return digits


def block(numbers):
    spelled = [signed_digits(number) for number in numbers]
    used = [place for digits in spelled for place in digits]
    first, end = (min(used), max(used) + 1) if used else (0, 0)
    words = [first, end, *(digits.get(place, 0) for digits in spelled for place in range(first, end))]
    return struct.pack(f"<{len(words)}i", *words)


def stored(rows, dtype, squares):
    """For a list of rows of Python's numbers, each of which is reduced."""
    finite = [[Fraction(value) for value in row if math.isfinite(value)] for row in rows]
    content = struct.pack("<HH8sqq", squares, 1, dtype.encode(), len(rows[0]), len(rows))
    content += block(sum(row) for row in finite)
    content += block(sum(value * value for value in row) * squares for row in finite)
    content += block(sum(map(math.isnan, row)) for row in rows)
    content += block(math.inf in row for row in rows) + block(-math.inf in row for row in rows)
    return b"\x89IBP\r\n\x1a\n" + struct.pack("<II", 1, zlib.crc32(content)) + content
