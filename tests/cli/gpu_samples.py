"""Builds GPU binaries and EDIDs for the tests and for the fuzzers' seeds: `python gpu_samples.py FOLDER`."""

import shutil
import struct
import subprocess
import sys
import sysconfig
import zlib
from pathlib import Path

import pytest

KERNELS = """
__global__ void plain(float* x) { x[threadIdx.x] *= 2; }
extern "C" __global__ void __launch_bounds__(128) tiled(float* x) {
  __shared__ float tile[3000];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  asm volatile("bar.sync 5;");
  x[threadIdx.x] = tile[int(x[0])];
}
namespace space {
template <int N> __global__ void hungry(float* x) {
  float kept[N];
  for (int i = 0; i < N; ++i) kept[i] = x[i * threadIdx.x];
  __syncthreads();
  for (int i = 0; i < N; ++i) x[i + threadIdx.x] = kept[i] * kept[N - 1 - i];
}
template __global__ void hungry<70>(float*);
}
int main() {}
"""

PTX, CUBIN = 1, 2
ZSTD, ONE_ARCHITECTURE, ONE_FAMILY = 0x8000, 0x100000, 0x200000


def find_tool(name):
    folders = [Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin", "/usr/local/cuda/bin", "/opt/cuda/bin"]
    return shutil.which(name) or shutil.which(name, path=":".join(map(str, folders)))


def tool(name, *arguments, **options):
    """What the tool prints. Skips the test if it is not installed."""
    path = find_tool(name) or pytest.skip(f"{name} is not installed")
    result = subprocess.run([path, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def gencode(*targets):
    return [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets]


def fatbin_entry(kind, architecture, flags=0, version=(0, 0), payload=b"8 bytes."):
    compressed = len(payload) if flags & ZSTD else 0
    header = struct.pack("<HHIQIIHHI", kind, 0x101, 64, len(payload), compressed, 0, *version[::-1], architecture)
    return header + struct.pack("<IIQQQ", 0, 0, flags, 0, compressed) + payload


def fatbin(*entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def hip_bundle(*targets):
    names = [b"host-x86_64-unknown-linux-gnu-", *(b"hipv4-amdgcn-amd-amdhsa--" + target for target in targets)]
    start = 32 + sum(24 + len(name) for name in names)
    entries = (struct.pack("<QQQ", start + 4 * index, 4, len(name)) + name for index, name in enumerate(names))
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(names)) + b"".join(entries) + b"code" * len(names)


def zlib_hip_bundle(bundle):
    packed = zlib.compress(bundle)
    return b"CCOB" + struct.pack("<HHQQQ", 3, 0, 32 + len(packed), len(bundle), 0) + packed


def object_with(path, section, content):
    Path(f"{path}.raw").write_bytes(content)
    source = f'.section {section},"a"\n.incbin "{path}.raw"\n.section .note.GNU-stack,""\n'
    tool("cc", "-c", "-x", "assembler", "-", "-o", path, input=source)
    return path


def edid_block(content):
    content = content.ljust(127, b"\0")
    return content + bytes([-sum(content) % 256])


def cta_block(data_blocks):
    return edid_block(bytes([2, 3, 4 + len(data_blocks), 0]) + data_blocks)


def display_id_block():
    """One type VII timing: 5120x2880 in 5280x2962 at 938,362 kHz, which is 60 Hz."""
    timing = (938_362 - 1).to_bytes(3, "little") + b"\x04" + struct.pack("<8H", 5119, 159, 47, 31, 2879, 81, 2, 4)
    section = bytes([0x20, 23, 0, 0, 0x22, 0, 20]) + timing
    return edid_block(b"\x70" + section + bytes([-sum(section) % 256]))


def edid(name=b"Test panel", extensions=(), established=b"\0\0\0", descriptor=b"\0\0\0\x10"):
    """A monitor ABC 1234 from 2020 that prefers 1920x1080 at 60 Hz."""
    identity = b"\0" + b"\xff" * 6 + b"\0" + struct.pack(">H", 1 << 10 | 2 << 5 | 3) + struct.pack("<HI", 0x1234, 0)
    features = bytes([1, 30, 1, 4, 0x80, 53, 30, 120, 2]) + bytes(10) + established + b"\1" * 16
    timing = struct.pack("<H", 14850) + bytes([0x80, 0x18, 0x71, 0x38, 45, 0x40, 88, 44, 0x45, 0, 0x13, 0x2B, 0x21])
    descriptors = [timing, b"\0\0\0\xfc\0" + (name + b"\n").ljust(13)[:13], descriptor, b"\0\0\0\x10"]
    body = b"".join(part.ljust(18, b"\0") for part in descriptors)
    return edid_block(identity + features + body + bytes([len(extensions)])) + b"".join(extensions)


def write_seeds(folder):
    elf, packed, monitors = (folder / name for name in ("elf", "fatbin", "edid"))
    for each in (elf, packed, monitors):
        each.mkdir(parents=True, exist_ok=True)
    two_kinds = fatbin(fatbin_entry(CUBIN, 90, ONE_ARCHITECTURE), fatbin_entry(PTX, 75, ZSTD, (9, 0)))
    bundle = hip_bundle(b"gfx90a:xnack+", b"gfx11-generic")
    (packed / "fatbins").write_bytes(two_kinds + bytes(8) + two_kinds)
    (packed / "bundles").write_bytes(bundle + zlib_hip_bundle(bundle))
    (packed / "ptx").write_text(".version 8.7\n.target sm_90a, debug\n")
    members = [object_with(folder / "a_long_member_name.o", ".nv_fatbin", two_kinds)]
    members.append(object_with(folder / "hip.o", ".hip_fatbin", bundle))
    tool("ar", "rc", elf / "archive", *members)
    (folder / "versions").write_text("V1 { global: f; };")
    source = 'int puts(const char*); int f(void) { return puts("libcuda.so.1"); }'
    flags = f"-Wl,--version-script={folder}/versions,-soname,libf.so,-rpath,/x,-z,noseparate-code,-z,norelro"
    tool("cc", "-shared", "-fPIC", "-s", flags, *members, "-x", "c", "-", "-o", elf / "library", input=source)
    if find_tool("nvcc"):
        (folder / "kernels.cu").write_text(KERNELS.replace("<70>", "<2>"))
        tool("nvcc", "-cubin", "-arch=sm_90a", folder / "kernels.cu", "-o", elf / "cubin")
        for mode in ("speed", "size"):
            options = [f"--compress-mode={mode}", "-Xfatbin=-compress-all", "-o", packed / mode]
            tool("nvcc", "-fatbin", "-arch=sm_80", *options, folder / "kernels.cu")
    hdmi = b"\x6c\x03\x0c\0\x10\0\0\0\x20\0\x40\x01\x04"
    extensions = [cta_block(b"\x43\x10\x85\xc2" + hdmi + b"\xe2\x0e\x61"), display_id_block()]
    (monitors / "full").write_bytes(edid(extensions=extensions, descriptor=b"\0\0\0\xf7\0\x0a\xff"))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
