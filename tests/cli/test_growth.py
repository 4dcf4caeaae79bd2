"""Jobs that are large in one way give the right answer, in bounded memory. bench/growth.py has their times."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import xxhash
from capped import run_capped
from driver import assert_same_bits, command_names, computed, printed, refused, run, succeed
from growth_cases import CASES, FIXED_JOBS
from sample_files import csv, svg, write

CASE_NAMED = {f"{case.command}: {case.grows}": case for case in CASES}


def words(name, size):
    case = CASE_NAMED[name]
    return [*case.command.split(), *case.arguments(size)]


def test_every_command_has_a_case():
    assert command_names() == {case.command for case in CASES} | set(FIXED_JOBS)


@pytest.mark.parametrize("name", [name for name, case in CASE_NAMED.items() if case.streams and "ffmpeg" not in name])
def test_what_streams_does_not_hold_its_input(name):
    usual, large = (run_capped(words(name, times * CASE_NAMED[name].usual)) for times in (1, 10))
    assert (usual.status, large.status) == (0, 0)
    assert large.peak_bytes < usual.peak_bytes + 15e6


@pytest.mark.parametrize("lines", [1, 9000, 30_000, 59_999])
def test_a_long_footer_is_cut_at_its_line(lines):
    name = write("t.csv", "a,b\n", *(f"{k},{k % 7}\n" + "\n" * (k % 5 == 0) for k in range(60_000)))
    column = json.loads(succeed("stats", name, "--json", "--skip-footer", str(lines)))["columns"][0]
    assert (column["count"], column["max"]) == (60_000 - lines, 59_999 - lines)


def test_columns_of_one_file_keep_their_own_types():
    csv("n,x,gap,text", ["1,0.1,,a", "2,16777217.0000001,3,b"])
    inputs = ["n=t.csv:n", "x=t.csv:X", "again=t.csv:n", "gap=t.csv:gap"]
    assert printed("n.dtype, x.dtype, gap.dtype, again[1]", *inputs) == "int64\nfloat64\nfloat64\n2"
    assert_same_bits(computed("gap * x + n", *inputs), [np.nan, 3 * 16777217.0000001 + 2])
    assert_same_bits(computed("float32(x) + 0 * float32(n + x)", *inputs), np.float32([0.1, 16777218]))
    assert "column 'text' is text" in refused("eval", "n", *inputs, "t=t.csv:text")
    assert "there is no column 'y'" in refused("eval", "n", *inputs, "y=t.csv:y")


def test_members_of_one_archive():
    np.savez("a.npz", one=[1], two=[2.0])
    np.savez("b.npz", one=[10])
    assert printed("a, b, c, d", "a=a.npz:two", "b=b.npz:one", "c=a.npz:one.npy", "d=a.npz:two").split() == [
        "[2.0]",
        "[10]",
        "[1]",
        "[2.0]",
    ]
    assert "there is no member 'three'" in refused("eval", "a", "a=a.npz:one", "b=a.npz:three")


@pytest.mark.parametrize("name", ["t.csv", "t.npz"])
def test_a_file_is_read_once_for_all_of_its_members(name):
    """A pipe has nothing left for a second reading."""
    csv("x,y", ["1,20"])
    np.savez("t.npz", x=[1], y=[20])
    Path(f"piped_{name}").symlink_to("/dev/stdin")
    assert printed("a + b", f"a=piped_{name}:x", f"b=piped_{name}:y", input=Path(name).read_bytes()) == "[21]"


def test_a_variable_of_integration_hides_a_column():
    csv("x,y", ["3,4"])
    expression = "integrate(float32(x) * 0 + float32(y), x, 0, 1, nodes=1), x, float32(x)"
    assert printed(expression, "x=t.csv:x", "y=t.csv:y").split() == ["[4.0]", "[3]", "[3.0]"]


def test_a_table_of_many_blocks():
    succeed("pack", csv("x", ["7"]), "t.ibt")
    content = Path("t.ibt").read_bytes()
    header, head, chunk, blocks = content[:26], content[34:50], content[58:-20], 70_000
    parts, seal = [], 0
    for part, after in [(header, b""), *[(head, chunk)] * blocks, (struct.pack("<IQ", 0, blocks), b"")]:
        seal = xxhash.xxh3_64_intdigest(part, seal)
        parts.append(part + struct.pack("<Q", seal) + after)
    assert succeed("unpack", write("t.ibt", *parts), "-").split() == [b"x", *[b"7"] * blocks]
    del parts[69_000]
    assert "block 69000: its checksum is wrong" in refused("info", write("t.ibt", *parts))


def test_many_points_from_use_are_drawn_as_if_spelled_out():
    """They are enough to be counted first."""
    shape = f'<path d="M0 0{"h1v1h-1v-1" * 2000}l9 2-4 7z" stroke="red"/>'
    places = [f'transform="translate({3 * k} {2 * k})"' for k in range(80)]
    used = [f'<defs><g id="a">{shape}</g></defs>', *(f'<use href="#a" {place}/>' for place in places)]
    results = [
        run("draw", svg("<text>a</text>", *parts, "<odd/>"), "-", "--skip-unsupported")
        for parts in (used, [f"<g {place}>{shape}</g>" for place in places])
    ]
    assert results[0].stdout.startswith(b"\x89PNG")
    assert results[0].stdout == results[1].stdout
    assert results[0].stderr == results[1].stderr != b""
