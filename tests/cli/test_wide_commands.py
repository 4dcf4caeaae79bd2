"""The benchmark of commands leaves none out, and its cases and checks work. No time is judged here."""

import dataclasses
import os
import shutil
import sys
from pathlib import Path

import pytest
from driver import BINARY, command_names

sys.path.insert(0, str(Path(__file__).parents[2] / "bench/wide"))
pytest.importorskip("PIL")
pytest.importorskip("scipy")

from command_cases import CASES, WITHOUT_PEER
from command_files import Files
from commands import measure


@pytest.fixture
def files(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(BINARY).parent), prepend=os.pathsep)
    monkeypatch.setenv("ISOBIT_DEVICE", "cpu")
    return Files("test", 0.01)


def with_installed_peers(case):
    peers = {name: line for name, line in case.peers.items() if shutil.which(line.split()[0])}
    return dataclasses.replace(case, peers=peers)


def test_every_command_has_a_case_or_no_peer():
    timed = {case.command for case in CASES}
    assert timed | WITHOUT_PEER == command_names()
    assert not timed & WITHOUT_PEER


@pytest.mark.parametrize(
    "case", [case for case in map(with_installed_peers, CASES) if case.peers], ids=lambda case: case.command
)
def test_each_case_agrees_with_the_peers_that_are_installed(case, files):
    assert measure(case, files, 1)["peer"] in case.peers


@pytest.mark.parametrize(("right", "wrong"), [("axis=0)", "axis=0) * 1.01"), ("255 - p", "p")])
def test_a_wrong_result_fails_the_check(files, right, wrong):
    case = with_installed_peers(next(case for case in CASES if right in case.arguments))
    with pytest.raises(SystemExit, match="differs"):
        measure(dataclasses.replace(case, arguments=case.arguments.replace(right, wrong)), files, 1)
