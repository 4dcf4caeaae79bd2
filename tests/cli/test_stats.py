"""`isobit stats` against exact fractions."""

import csv
import json
import math
import os
import pty
import random
import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest
from driver import BINARY, succeed

DATA = os.environ.get("ISOBIT_TEST_DATA")


def rounded(value):
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded_root(value):
    """Half a unit in a place far below the last stands for whatever the integer root drops."""
    scaled = value * 4**1200
    root = math.isqrt(math.floor(scaled))
    return rounded((root + Fraction(root * root != scaled, 2)) / 2**1200)


def expected_figures(values):
    present = [value for value in values if value is not None]
    count = len(present)
    total = sum(map(Fraction, present))
    spread = sum(Fraction(value) ** 2 for value in present) - total**2 / count
    integers = all(isinstance(value, int) for value in present)
    return {
        "type": "integer" if integers else "float",
        "count": count,
        "missing": len(values) - count,
        "sum": int(total) if integers else rounded(total),
        "mean": rounded(total / count),
        "std": rounded_root(spread / (count - 1)) if count > 1 else None,
        "min": min(present),
        "max": max(present),
    }


def figures(path, **options):
    columns = json.loads(succeed("stats", path, "--json", **options))["columns"]
    return {column.pop("name"): column for column in columns}


def write_columns(columns):
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize(
    "values",
    [
        [1e300, 1.0, -1e300],
        [1.0, 2**-53],
        [1.0, 2**-53, 5e-324],
        [1e308, 1e308],
        pytest.param([1.7976931348623157e308] * 20000 + [1.0], id="many of the largest"),
        [1.7e308, -1.7e308, 1.7e308, -1.7e308],
        [5e-324, 1e-323, None],
        [1e9 + 0.1] * 7,
        [2**63 - 1] * 9 + [-(2**63)],
        [-(2**63)] * 5,
        [2**53 + 1, 2**53 + 2, 2**53 + 4],
        [42],
    ],
    ids=str,
)
def test_hard_columns(values):
    write_columns({"x": values})
    assert figures("a.csv") == {"x": expected_figures(values)}


def test_a_file_of_many_chunks_on_any_number_of_threads():
    draw = random.Random(1)
    rows = range(30000)
    columns = {
        "bits": [struct.unpack("d", struct.pack("Q", draw.getrandbits(64) & ~(1 << 62)))[0] for _ in rows],
        "normal": [draw.gauss(1e6, 1) if draw.random() < 0.9 else None for _ in rows],
        "cents": [round(draw.uniform(-100, 100), 2) for _ in rows],
        "wide": [draw.randrange(-(2**63), 2**63) for _ in rows],
    }
    write_columns({**columns, "text": ["a long\nremark " * 8] * len(rows)})
    expected = {name: expected_figures(values) for name, values in columns.items()}
    for threads in (1, 2, 5):
        assert figures("a.csv", env={**os.environ, "ISOBIT_TUNING": f"threads={threads}"}) == expected


def test_infinities_zeros_and_empty_columns():
    Path("a.csv").write_text("up,both,zeros,none\ninf,inf,0.0,\n1,-inf,-0.0,\n")
    found = {
        name: [repr(column[key]) for key in ("sum", "mean", "std", "min", "max")]
        for name, column in figures("a.csv").items()
    }
    assert found == {
        "up": ["inf", "inf", "None", "1.0", "inf"],
        "both": ["None", "None", "None", "-inf", "inf"],
        "zeros": ["0.0", "0.0", "0.0", "-0.0", "0.0"],
        "none": ["0.0", "None", "None", "None", "None"],
    }


def test_names_stay_text():
    name = 'a "b" \\ \x1b[2J é\n'
    write_columns({name: [1, 2]})
    assert list(figures("a.csv")) == [name]
    assert b"\x1b" not in succeed("stats", "a.csv")


def test_only_a_terminal_gets_a_histogram():
    write_columns({"x": [0] * 8 + [6] * 4 + [12]})
    plain = succeed("stats", "a.csv").decode().splitlines()
    assert plain[0].split() == ["column", "count", "missing", "sum", "mean", "std", "min", "max"]
    assert plain[1].split()[:4] == ["x", "13", "0", "36"]

    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "stats", "a.csv"], stdout=theirs, check=True, timeout=60)
    os.close(theirs)
    shown = b""
    while shown.count(b"\n") < len(plain):
        shown += os.read(ours, 4096)
    os.close(ours)
    assert shown.decode().splitlines()[1] == plain[1] + "  █     ▄    ▁"


def parse_column(texts):
    for kind in (int, float):
        try:
            return [None if text in ("", "NA") else kind(text) for text in texts]
        except ValueError:
            continue
    return None


@pytest.mark.skipif(not DATA, reason="ISOBIT_TEST_DATA is not set")
def test_public_files():
    paths = sorted((Path(DATA).resolve() / "csv").glob("*.csv"))
    assert paths
    for path in paths:
        with path.open(newline="", encoding="utf-8") as file:
            columns = {name: parse_column(texts) for name, *texts in zip(*csv.reader(file), strict=True)}
        assert figures(path) == {name: expected_figures(values) for name, values in columns.items() if values}
