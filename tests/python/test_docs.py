"""Runs the examples of the README and of docs/."""

import gzip
import os
import re
import subprocess

import isobit as ib
import numpy as np
import pytest
import xxhash
from examples_in_docs import PAGES, blocks
from support import BUILD_DIR, ROOT, device_names, need

COMMAND = re.compile(r"(?:^|\| )(?:build/)?isobit (\w+)(.*)")
# Quotes and backslashes carry a command over the end of a line.
SHELL_LINE = re.compile(r"""(?:\\\n|(?<!\S)#.*|"[^"]*"|'[^']*'|.)+""")
# These depend on the machine, or run for long. Only their options are checked here.
NOT_RUN = {"bench", "completion", "displays", "doctor", "inspect", "top", "verify"}
# A newcomer has no files, so these pages run in an empty folder. The others get the files that they name.
SELF_CONTAINED = {"README.md", "tutorial.md"}


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture(autouse=True)
def sample_files(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD_DIR}:{os.environ['PATH']}")
    (tmp_path / "build").symlink_to(BUILD_DIR)
    if "page" in request.fixturenames and request.getfixturevalue("page").name in SELF_CONTAINED:
        return
    matrix = np.arange(12.0).reshape(3, 4)
    np.save("matrix.npy", matrix)
    np.savetxt("matrix.csv", matrix, delimiter=",")
    np.save("p.npy", np.arange(3.0))
    np.savez("signals.npz", ecg=np.sin(np.arange(100)), time=np.arange(100))
    (tmp_path / "clip.y4m").write_bytes(b"YUV4MPEG2 W4 H2\nFRAME\n" + bytes(12))
    (tmp_path / "weather.csv").write_text("station,temp\nOslo,3\nRome,\nRome,18\n")
    (tmp_path / "log.tsv.gz").write_bytes(gzip.compress(b"step\tloss\n1\t0.5\n"))
    (tmp_path / "strikes.csv").write_text("state,size,cost,speed\nOhio,Large,10,140\nIowa,Small,0,\n")
    ib.pack("strikes.csv", "strikes.ibt")
    (tmp_path / "logo.svg").write_text("<svg viewBox='0 0 2 2'><circle cx='1' cy='1' r='1'/></svg>")
    picture = np.indices((400, 600, 3)).sum(0).astype("uint8")
    for name in ("photo.jpg", "cube.png", "left.png", "right.png"):
        ib.image.save(name, picture)
    np.save("head.npy", picture[:8, :8])
    (tmp_path / "app").symlink_to(BUILD_DIR / "isobit")


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page):
    """The blocks of a page share their names."""
    names = {} if page.name in SELF_CONTAINED else {"ib": ib, "a": np.load("matrix.npy"), "xxhash": xxhash}
    for block in blocks(page, "python"):
        for package in re.findall(r"^import (torch|cupy|jax|duckdb|pandas)", block.code, re.MULTILINE):
            need(package)
        exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), names)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands(page):
    text = "".join(block.code for block in blocks(page, "sh"))
    commands = [(line, found) for line in SHELL_LINE.findall(text) if (found := COMMAND.search(line))]
    if not commands:
        pytest.skip("no example on this page calls the command")
    for line, found in commands:
        if found[1] in NOT_RUN:
            usage = output_of("isobit", found[1], "--help")
            assert [option for option in re.findall(r" (--[\w-]+)", found[2]) if option not in usage] == [], line
        else:
            output_of("bash", "-o", "pipefail", "-c", line)


@pytest.mark.parametrize("page", pages_with("console"))
def test_transcripts(page):
    """Each line after a "$" prints just what the page shows."""
    text = "".join(block.code for block in blocks(page, "console"))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE)
    assert steps
    for line, shown in steps:
        if "opencl" not in line or any(name.startswith("opencl") for name in device_names()):
            assert output_of("bash", "-o", "pipefail", "-c", line) == shown, line


def test_cpp():
    output_of("cmake", "--build", BUILD_DIR, "--target", "isobit_doc_examples")
    reached = output_of(BUILD_DIR / "tests/python/isobit_doc_examples")
    assert all(f"{page.name}:{block.line}\n" in reached for page in PAGES for block in blocks(page, "cpp"))
    np.testing.assert_array_equal(np.load("sums.npy"), np.load("matrix.npy").sum(0))
    # These two pages promise that C++ prints what Python computes.
    assert ib.digest(ib.sum(ib.random.normal(1, (4800, 960)), axis=0)) in reached.split()
    assert re.search(r"item\(\) == (\S+)", (ROOT / "docs/tutorial.md").read_text())[1] in reached.split()
