"""Runs the binary that ISOBIT_CLI names, by default build/isobit. ISOBIT_DEVICE passes through to it."""

import functools
import io
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

BINARY = str(Path(os.environ.get("ISOBIT_CLI", Path(__file__).parents[2] / "build" / "isobit")).resolve())


def run(*arguments, **options):
    return subprocess.run([BINARY, *arguments], capture_output=True, timeout=300, check=False, **options)


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def printed(*arguments, **options):
    return succeed("eval", *arguments, **options).decode().removesuffix("\n")


def computed(*arguments, **options):
    return np.load(io.BytesIO(succeed("eval", *arguments, "-o", "/dev/stdout", **options)))


def refused(*arguments, status=1, **options):
    """The message of a run that must fail cleanly."""
    result = run(*arguments, **options)
    assert result.returncode == status, result.stderr
    assert result.stdout == b""
    assert b"\x1b" not in result.stderr
    message = result.stderr.decode()
    assert "isobit: " in message
    return message


def command_names(*group):
    """As the help lists them, with "image blur" for a command in a group."""
    text = succeed(*group, "--help").decode().partition("Subcommands:")[2].partition("Examples:")[0]
    names = re.findall(r"^  (\w+) ", text, re.MULTILINE)
    return {each for name in names for each in command_names(*group, name)} or {" ".join(group)}


def assert_same_bits(actual, expected):
    expected = np.asarray(expected)
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)
    assert actual.tobytes() == expected.tobytes()


@functools.cache
def devices_under_test():
    """Those in ISOBIT_TEST_DEVICES, or else every usable one."""
    if named := os.environ.get("ISOBIT_TEST_DEVICES"):
        return [name.strip() for name in named.split(",")]
    return [device["name"] for device in json.loads(succeed("devices", "--json"))["devices"] if device["usable"]]
