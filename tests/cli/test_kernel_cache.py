"""The disk cache of the library's kernels and of users', as separate processes meet it."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from driver import BINARY, devices_under_test
from small_disk import small_disk

PROGRAM = os.environ.get("ISOBIT_USE_KERNELS", str(Path(BINARY).parent / "tests/cli/isobit_use_kernels"))
BOTH_COMPILED = ["compiled", "compiled"]
BOTH_CACHED = ["cached", "cached"]


def start(cache):
    device = next((name for name in devices_under_test() if name != "cpu"), None) or pytest.skip("needs CUDA or OpenCL")
    environment = os.environ | {"ISOBIT_CACHE_DIR": str(cache)}
    return subprocess.Popen([PROGRAM, device], env=environment, stdout=subprocess.PIPE, text=True)


def origins(process):
    words = process.communicate(timeout=300)[0].split()
    assert (process.returncode, words[:2]) == (0, ["12", "22"])
    return words[2:]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    assert origins(start(folder)) == BOTH_COMPILED
    assert len(os.listdir(folder)) == 2
    return folder


def flip_a_bit(entry):
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data)


def replace_with(make):
    def damage(entry):
        entry.unlink()
        make(entry)

    return damage


DAMAGE = {
    "a flipped bit": flip_a_bit,
    "cut short": lambda entry: os.truncate(entry, entry.stat().st_size // 2),
    "empty": lambda entry: os.truncate(entry, 0),
    "zeros, as after a power cut": lambda entry: entry.write_bytes(bytes(entry.stat().st_size)),
    "a terabyte": lambda entry: os.truncate(entry, 1 << 40),
    "a pipe": replace_with(os.mkfifo),
    "a link to itself": replace_with(lambda entry: entry.symlink_to(entry.name)),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_entries_are_replaced(filled, kind):
    cache = shutil.copytree(filled, Path("cache"))
    for entry in list(cache.iterdir()):
        DAMAGE[kind](entry)
    assert origins(start(cache)) == BOTH_COMPILED
    assert origins(start(cache)) == BOTH_CACHED
    assert sorted(os.listdir(cache)) == sorted(os.listdir(filled))


def test_an_entry_under_the_name_of_another_is_not_used(filled):
    first, second = filled.iterdir()
    Path("cache").mkdir()
    shutil.copy(first, Path("cache", second.name))
    shutil.copy(second, Path("cache", first.name))
    assert origins(start("cache")) == BOTH_COMPILED


def test_a_read_only_cache_is_used(filled, tmp_path):
    with small_disk(tmp_path / "disk", "16m") as disk:
        shutil.copytree(filled, disk.path / "cache")
        disk.make_read_only()
        assert not os.access(disk.path, os.W_OK)
        assert origins(start(disk.path / "cache")) == BOTH_CACHED
        assert origins(start(disk.path / "absent")) == BOTH_COMPILED


def test_a_full_disk_costs_only_time(tmp_path):
    with small_disk(tmp_path / "disk", "64k") as disk:
        disk.fill()
        assert origins(start(disk.path / "cache")) == BOTH_COMPILED
        assert os.listdir(disk.path / "cache") == []


def test_processes_fill_it_at_once(filled):
    for process in [start("cache") for _ in range(8)]:
        origins(process)
    assert sorted(os.listdir("cache")) == sorted(os.listdir(filled))
    assert origins(start("cache")) == BOTH_CACHED


def test_it_may_be_deleted_while_in_use():
    processes = [start("cache") for _ in range(4)]
    while any(process.poll() is None for process in processes):
        shutil.rmtree("cache", ignore_errors=True)
        time.sleep(0.002)
    for process in processes:
        origins(process)
