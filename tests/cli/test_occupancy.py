import json
import re
from pathlib import Path

import pytest
from driver import refused, succeed
from gpu_samples import KERNELS, gencode, tool

ARCHITECTURES = ["sm_75", "sm_86", "sm_90", "sm_120"]


def occupancy(arguments):
    return json.loads(succeed("occupancy", *arguments.split(), "--json"))


@pytest.mark.parametrize(
    ("arguments", "blocks", "limited_by"),
    [
        ("--arch sm_90 --threads 256 --registers 64 --shared 8192", 4, ["registers"]),
        ("--arch 9.0 --threads 256 --registers 65", 3, ["registers"]),
        ("--arch sm_90a --threads 128 --registers 32 --shared 49152", 4, ["shared_memory"]),
        ("--arch sm_90 --threads 32 --registers 16 --barriers 4", 16, ["barriers"]),
        ("--arch sm_86 --threads 32 --registers 16", 16, ["blocks"]),
        ("--arch compute_86 --threads 1024 --registers 16", 1, ["warps"]),
        ("--arch sm_80 --threads 256 --registers 32", 8, ["warps", "registers"]),
        ("--arch sm_90 --threads 1024 --registers 65", 0, ["registers"]),
        ("--arch sm_90 --threads 32 --shared 232448", 1, ["shared_memory"]),
        ("--arch sm_90 --threads 32 --shared 232449", 0, ["shared_memory"]),
    ],
)
def test_blocks_and_limits(arguments, blocks, limited_by):
    result = occupancy(arguments)
    assert (result["blocks_per_sm"], result["limited_by"]) == (blocks, limited_by)


def test_waves_and_text():
    arguments = "--arch sm_90 --threads 256 --registers 64 --shared 8192 --sms 132 --blocks"
    result = occupancy(f"{arguments} 1200")
    assert (result["occupancy"], result["best_block_size"]) == (0.5, 1024)
    assert (result["blocks_per_wave"], result["waves"], result["tail_blocks"]) == (528, 3, 144)
    assert result["wave_efficiency"] == 1200 / 1584
    full = occupancy(f"{arguments} 1056")
    assert (full["waves"], full["tail_blocks"], full["wave_efficiency"]) == (2, 0, 1)
    text = succeed("occupancy", *arguments.split(), "1200").decode()
    assert re.search(r"blocks_per_sm +4\n.*50.0%.*\n.*limited by +registers\n(.*\n)*.*tail +144 blocks", text)


def test_a_kernel_that_cannot_launch_has_no_waves():
    result = occupancy("--arch sm_75 --shared 70000 --blocks 10 --sms 40")
    assert (result["blocks_per_sm"], result["best_block_size"], result["waves"]) == (0, None, None)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder of binaries, and what ptxas says that each kernel uses."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "k.cu").write_text(KERNELS)
    log = tool("nvcc", *gencode(*ARCHITECTURES), "-Xptxas=-v", "-c", "k.cu", "-o", "plain", cwd=folder)
    tool("nvcc", "-arch=sm_90", "-cubin", "k.cu", "-o", "cubin", cwd=folder)
    tool("nvcc", "-arch=sm_90", "-dc", "k.cu", "-o", "relocatable", cwd=folder)
    for mode in ("speed", "size"):
        options = [f"--compress-mode={mode}", "-Xfatbin=-compress-all", "-o", mode]
        tool("nvcc", "-arch=sm_90", "-fatbin", *options, "k.cu", cwd=folder)
    pattern = r"entry function '(\w+)' for '(\w+)'.*?Used (\d+) registers, used (\d+) barriers(?:, (\d+) bytes smem)?"
    found = re.findall(pattern, log, re.S)
    return folder, {(symbol, arch): tuple(int(number or 0) for number in rest) for symbol, arch, *rest in found}


def needs(file):
    return {
        (kernel["symbol"], kernel["arch"]): (kernel["registers"], kernel["barriers"], kernel["shared_bytes"])
        for kernel in occupancy(str(file))["kernels"]
    }


def test_needs_agree_with_ptxas(built):
    folder, expected = built
    assert len(expected) == 3 * len(ARCHITECTURES)
    assert needs(folder / "plain") == expected
    for name in ("cubin", "speed", "size"):
        assert needs(folder / name) == {key: value for key, value in expected.items() if key[1] == "sm_90"}
    assert needs(folder / "relocatable")["tiled", "sm_90"][1:] == (6, 12000)


def test_choosing_a_kernel_and_a_card(built):
    file = built[0] / "plain"
    for name in ("hungry", "space::hungry", "hungry<70>", "_ZN5space6hungryILi70EEEvPf"):
        (kernel,) = occupancy(f"{file} --kernel {name} --arch sm_89")["kernels"]
        assert (kernel["kernel"], kernel["arch"]) == ("void space::hungry<70>(float*)", "sm_89")
        assert kernel["registers"] == built[1][kernel["symbol"], "sm_86"][0]
    assert "plain(float*)" in refused("occupancy", str(file), "--kernel", "hung")
    assert "no kernel in NVIDIA machine code for sm_80" in refused("occupancy", str(file), "--arch", "sm_80")


def test_launch_bounds_and_dynamic_shared_memory(built):
    tiled = f"{built[0]}/cubin --kernel tiled"
    (best,) = occupancy(tiled)["kernels"]
    assert (best["threads"], best["blocks_per_sm"], best["limited_by"]) == (128, 10, ["barriers"])
    assert occupancy(f"{tiled} --threads 129")["kernels"][0]["limited_by"] == ["launch_bounds"]
    (larger,) = occupancy(f"{tiled} --shared 60000")["kernels"]
    assert (larger["shared_bytes"], larger["blocks_per_sm"]) == (72000, 3)


def test_damaged_code(built):
    content = bytearray((built[0] / "size").read_bytes())
    start = content.index(b"\x28\xb5\x2f\xfd")
    content[start : start + 4] = b"oops"
    Path("damaged").write_bytes(content)
    assert "damaged: code compressed with zstd" in refused("occupancy", "damaged")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--threads 256", 2, "give --arch"),
        ("--arch sm_90 --threads 0", 2, "from 1 to 1024"),
        ("--arch sm_90 --threads 1025", 2, "from 1 to 1024"),
        ("--arch sm_90 --registers 256", 2, "from 0 to 255"),
        ("--arch sm_90 --shared -1", 2, "not '-1'"),
        ("--arch sm_90 --shared 8k", 2, "not '8k'"),
        ("--arch sm_90 --blocks 5", 2, "go together"),
        ("--arch sm_90 --kernel k", 2, "needs a FILE"),
        ("--arch sm_130", 1, "sm_130 are not known"),
        ("--arch gfx90a", 1, "not an NVIDIA architecture"),
        ("/bin/sh", 1, "has no kernel"),
        ("missing", 1, "missing: No such file"),
    ],
)
def test_bad_requests(arguments, status, message):
    assert message in refused("occupancy", *arguments.split(), status=status)
