"""An output is what its name says, and takes the place of no input that holds more."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from driver import assert_same_bits, computed, refused, succeed

TEXT = "a,b\n1,2.5\n3,\n"


@pytest.fixture(autouse=True)
def _inputs(_in_empty_folder):
    Path("m.csv").write_text(TEXT)
    succeed("pack", "m.csv", "t.ibt")
    np.savez("z.npz", a=[1], b=[2])


def folder():
    return {name: Path(name).read_bytes() for name in os.listdir()}


def content(name):
    return (gzip.decompress(Path(name).read_bytes()) if name.endswith(".gz") else Path(name).read_bytes()).decode()


@pytest.mark.parametrize(
    "arguments",
    [
        "eval a*2 a=z.npz:a -o z.npz",
        "eval a a=m.csv -o m.csv",
        "eval a a=m.csv:b -o link.csv",
        "eval a a=t.ibt -o t.ibt",
        "pack m.csv m.csv",
        "unpack t.ibt t.ibt",
        "eval a a=m.csv:b --trace m.csv",
        "stats m.csv --trace link.csv",
        "eval 1 -o new --trace ./new",
        "pack m.csv new --trace new",
    ],
)
def test_an_output_does_not_replace_an_input(arguments):
    os.symlink("m.csv", "link.csv")
    before = folder()
    assert "would replace the" in refused(*arguments.split())
    assert folder() == before


def test_nor_one_that_is_standard_input():
    with Path("m.csv").open("rb") as file:
        assert "would replace the input" in refused("eval", "a", "a=-", "-o", "m.csv", stdin=file)


@pytest.mark.parametrize(
    ("command", "names", "way_out"),
    [
        ("eval 1 -o", "z.npz o.json o.PARQUET o.npy.gz o.gz o.tif o.ibt o.csv.zst", ".npy"),
        ("unpack t.ibt", "o.parquet o.xlsx o.json o.npy o.ibt o.csv.bz2 o.tar.gz", ".csv"),
        ("pack m.csv", "o.csv o.parquet o.ibt.gz", ".ibt"),
        ("eval 1 -o /dev/null --trace", "o.csv", ".json"),
    ],
)
def test_the_name_of_another_format_is_refused(command, names, way_out):
    before = folder()
    for name in names.split():
        assert f"end the name in {way_out}" in refused(*command.split(), name)
    assert folder() == before


@pytest.mark.parametrize(
    ("name", "delimiter"), [("o.csv", ","), ("o.TSV", "\t"), ("o.csv.gz", ","), ("o.tsv.gz", "\t")]
)
def test_a_table_is_unpacked_as_named(name, delimiter):
    succeed("unpack", "t.ibt", name)
    assert content(name) == TEXT.replace(",", delimiter)


@pytest.mark.parametrize(("name", "delimiter"), [("o.csv", ","), ("o.tsv.gz", "\t"), ("o.txt", " ")])
def test_an_array_is_written_as_named(name, delimiter):
    floats = np.random.default_rng(1).standard_normal((20000, 3)) * [1e-300, 1, 1e300]
    floats[0] = np.nan
    floats[1] = -0.0, np.inf, 5e-324
    for array in (floats, np.array([[-(2**63), 1], [2**63 - 1, 0]])):
        np.save("a", array)
        succeed("eval", "a", "a=a.npy", "-o", name)
        assert_same_bits(np.loadtxt(name, array.dtype, delimiter=delimiter), array)
        assert_same_bits(computed("a", f"a={name}"), array)
    succeed("eval", "arange(2) > 0", "-o", name)
    assert content(name) == "0\n1\n"
    assert "at most two axes" in refused("eval", "zeros((1, 1, 1))", "-o", name)
