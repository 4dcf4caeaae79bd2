"""Help, options, progress, and the commands other than eval."""

import json
import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from driver import BINARY, devices_under_test, printed, run, succeed


def test_version():
    assert re.fullmatch(rb"isobit \d+\.\d+\.\d+\n", succeed("--version"))


def test_no_arguments_is_wrong_usage():
    result = run()
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"Examples:" in result.stderr


@pytest.mark.parametrize("command", ["eval", "devices", "verify", "diff", "bench"])
def test_help_has_examples(command):
    assert f"\n  isobit {command}" in succeed("--help").decode()
    assert f"\n  isobit {command}" in succeed(command, "--help").decode()


def test_the_examples_of_eval_run():
    np.save("matrix", np.ones((2, 3)))
    np.savez("signals", ecg=[1, 2, 3])
    with open("weather.csv", "w") as file:
        file.write("temperature\n1.5\n")
    examples = re.findall(r"^  isobit (eval .*)$", succeed("eval", "--help").decode(), re.MULTILINE)
    assert [succeed(*shlex.split(example)) for example in examples][-1] == b"1.0\n"
    assert np.load("sums.npy").tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-o1", "o1=a.npy"],
        ["--device", "cpu", "-a", "a=a.npy"],
        ["-a", "--device=cpu", "a=a.npy", "--full"],
        ["--", "---a", "a=a.npy"],
        ["[-1,-2]"],
        ["-bench", "bench=a.npy"],
    ],
)
def test_an_expression_is_not_mistaken_for_an_option(arguments):
    np.save("a", [1, 2])
    assert printed(*arguments) == "[-1, -2]"


def test_the_device_option_overrides_the_environment():
    expression = "sqrt(4) + sum(arange(3)) + [1] + 1 / 2"
    for device in devices_under_test():
        assert printed(expression, "--device", device, env={**os.environ, "ISOBIT_DEVICE": "cuda:99"}) == "[6.5]"


def test_a_failure_to_print_is_a_failure():
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([BINARY, "eval", "1"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_devices():
    report = json.loads(succeed("devices", "--json"))
    cpu = report["devices"][0]
    assert " ".join(cpu) == "name usable problem model software is_gpu has_f64 compute_units memory_bytes"
    assert (cpu["name"], cpu["usable"], cpu["problem"], cpu["is_gpu"]) == ("cpu", True, None, False)
    assert report["default"] in [device["name"] for device in report["devices"] if device["usable"]]
    lines = succeed("devices").decode().splitlines()
    assert [line.split()[0] for line in lines] == [device["name"] for device in report["devices"]]


def test_devices_works_when_the_default_does_not():
    report = json.loads(succeed("devices", "--json", env={**os.environ, "ISOBIT_DEVICE": "cuda:99"}))
    assert report["default"] is None
    assert report["devices"][0]["usable"]


def test_bench_figures_are_consistent():
    report = json.loads(succeed("bench", "--json"))
    whole = report["cases"][0]
    assert (whole["name"], whole["dtype"]) == ("sum", "float32")
    assert whole["gb_per_second"] == pytest.approx(4 * whole["shape"][0] / whole["milliseconds"] / 1e6, rel=1e-4)
    for case in report["cases"]:
        assert case["milliseconds"] > 0
        assert case["share_of_copy"] == pytest.approx(case["gb_per_second"] / report["copy_gb_per_second"])


def test_a_terminal_sees_progress_that_is_then_erased():
    np.save("a", [1, 2])
    controller, terminal = pty.openpty()
    with subprocess.Popen(
        [BINARY, "eval", "sum(a)", "a=/dev/stdin"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
    ) as process:
        shown = b""
        while b"loading a" not in shown and select.select([controller], [], [], 60)[0]:
            shown += os.read(controller, 4096)
        output, _ = process.communicate(Path("a.npy").read_bytes())
    while select.select([controller], [], [], 0.2)[0]:
        shown += os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
    assert output == b"3\n"
    assert b"loading a" in shown
    assert shown.endswith(b"\r\x1b[K")
