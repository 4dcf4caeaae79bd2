"""--profile, --trace and --device auto."""

import json
import os
import re

import numpy as np
import pytest
from driver import devices_under_test, refused, run, succeed

AUTOMATIC = {name: value for name, value in os.environ.items() if name != "ISOBIT_DEVICE"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.arange(6000, dtype=np.float32).reshape(60, 100))
    np.savez("a.npz", a=np.arange(6.0))
    (tmp_path / "t.csv").write_text("k,v\n" + "".join(f"{i % 3},{i}\n" for i in range(1000)))
    succeed("pack", "t.csv", "t.ibt")


def slices(*arguments, **options):
    succeed(*arguments, "--trace", "trace.json", **options)
    with open("trace.json", encoding="utf-8") as file:
        return [event for event in json.load(file)["traceEvents"] if event["ph"] == "X"]


@pytest.mark.parametrize("device", devices_under_test())
def test_the_table_goes_to_standard_error(device):
    arguments = ["eval", "max(abs(a), axis=1)", "a=a.npy", "--device", device]
    result = run(*arguments, "--profile")
    assert (result.returncode, result.stdout) == (0, succeed(*arguments))
    table = result.stderr.decode()
    assert re.match(rf"Profile of [\d.]+ ms; {device}\S* copies at [\d.]+ GB/s\n", table)
    assert re.search(rf"\n  max\(abs\) float32 +{device}\S* +1 +[\d.]+ +[\d.]+ +23.7 KiB +[\d.]+ +0.50 +\d+%\n", table)
    assert re.search(r"\nTransfers.*\n(  .*\n)*  upload .* 23.4 KiB", table)
    assert ("\nCompilation" in table) == (device != "cpu")


@pytest.mark.parametrize("device", devices_under_test())
def test_slices_of_a_track_nest(device):
    events = slices("eval", "sort(a)", "a=a.npy", "--device", device)
    kernels = [event for event in events if event["cat"] == "kernel"]
    assert (kernels[0]["name"], kernels[0]["args"]["bytes"]) == ("sort", 8 * 6000)
    spans = [(event["tid"], round(event["ts"] * 1e3), round((event["ts"] + event["dur"]) * 1e3)) for event in events]
    for track, start, end in spans:
        assert 0 <= start <= end
        assert not [other for other in spans if other[0] == track and start < other[1] < end < other[2]]


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["stats", "t.csv"], "parse CSV"),
        (["pack", "t.csv", "u.ibt"], "parse CSV"),
        (["unpack", "t.ibt", "u.csv"], "isobit unpack"),
        (["info", "t.ibt"], "isobit info"),
        (["query", "t.ibt", "SELECT sum(v) FROM t", "--device", "cpu"], "aggregate table"),
        (["diff", "a.npy", "a.npy"], "upload"),
        (["verify", "--areas", "random", "--device", "cpu"], "download"),
    ],
)
def test_each_command_that_computes(arguments, name):
    assert name in {event["name"] for event in slices(*arguments)}


def test_a_trace_that_cannot_be_written_costs_no_result():
    assert "missing/trace.json" in refused("eval", "a", "a=a.npy", "-o", "b.npy", "--trace", "missing/trace.json")
    np.testing.assert_array_equal(np.load("b.npy"), np.load("a.npy"))


def looks_for_a_gpu(*arguments, environment=AUTOMATIC, **options):
    """By the loader's own log. With one thread, the CPU is as slow on every machine."""
    result = run(*arguments, env={**environment, "LD_DEBUG": "files", "ISOBIT_TUNING": "threads=1"}, **options)
    return bool(re.search(rb"file=lib(cuda|OpenCL|nvrtc)", result.stderr)), result


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "1 + 1"],
        ["eval", "sum(a @ a.T), sort(z), mean(t)", "a=a.npy", "z=a.npz", "t=t.csv:v"],
        ["eval", "sum(normal(1, 1000))", "--digest"],
        ["eval", "arange(10**12) * 2.5"],
        ["query", "t.ibt", "SELECT k, sum(v) FROM t GROUP BY k"],
        ["query", "t.csv", "SELECT count(*) FROM t"],
    ],
)
def test_a_small_job_loads_no_driver(arguments):
    looked, result = looks_for_a_gpu(*arguments)
    assert (looked, result.returncode) == (False, 0)
    assert result.stdout == succeed(*arguments, "--device", "cpu")


def test_auto_can_be_named():
    assert not looks_for_a_gpu("eval", "1", environment={**AUTOMATIC, "ISOBIT_DEVICE": "auto"})[0]
    looked, result = looks_for_a_gpu(
        "eval", "1", "--device", "auto", environment={**AUTOMATIC, "ISOBIT_DEVICE": "cuda:99"}
    )
    assert (looked, result.stdout) == (False, b"1\n")


# Each would take minutes, but for an index that only the real run finds out of range.
@pytest.mark.parametrize(
    "arguments",
    [
        ["sum(sin(arange(10**11)))"],
        ["sum(exp(a.reshape(-1, 1, 1) * a.reshape(-1, 1) * a.reshape(-1)))", "a=a.npy"],
        ["sum(exp(t.reshape(-1, 1, 1, 1) * t.reshape(-1, 1, 1) * t.reshape(-1, 1) * t))", "t=t.csv:v"],
    ],
)
def test_a_large_job_looks_for_a_gpu(arguments):
    looked, result = looks_for_a_gpu("eval", f"take(arange(3), arange(9)), {arguments[0]}", *arguments[1:])
    assert looked
    assert b"out of range" in result.stderr


def test_standard_input_is_read_once():
    _, result = looks_for_a_gpu("eval", "sum(t)", "t=-:v", input=b"v\n1\n2\n")
    assert result.stdout == b"3\n"


def test_a_command_about_devices_looks_for_a_gpu():
    assert looks_for_a_gpu("verify", "--device", "auto", "--areas", "no-such-area")[0]
