"""Writes inputs of any size into the current folder, for growth_cases.py and limit_cases.py. Each returns its name."""

import json
import os
import struct
import subprocess
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
ISOBIT = str(Path(os.environ.get("ISOBIT_CLI", ROOT / "build" / "isobit")).resolve())
SNAPSHOT = ROOT / "tests/doctor/snapshots/h100_sm80_mask7/isobit-snapshot.json"


def write(name: str, *parts: str | bytes) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("wb") as file:
        for part in parts:
            file.write(part.encode() if isinstance(part, str) else part)
    return name


def padded(name: str, size: int) -> str:
    """Lengthens a file with zeros that take no room on the disk."""
    os.truncate(name, size)
    return name


def listed(count: int, item: str = "{}") -> str:
    return ",".join(item.format(k) for k in range(count))


def noise(*shape: int, dtype: str = "float32") -> NDArray[Any]:
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8).astype(dtype)


def npy(array: NDArray[Any], name: str = "a.npy") -> str:
    np.save(name, array)
    return name


def trace(operations: int, last_line_bytes: int = 0) -> str:
    header = {"isobit_trace": 1, "kernels": "native", "torch": "2.11.0", "isobit": "0.1.0"}
    place = {"step": 0, "module": "", "line": "train.py:1", "backward": "", "device": "cpu"}
    operation = {"operator": "aten::ones", **place, "inputs": [], "results": ["float32[] " + 32 * "0"]}
    lines = (json.dumps({"number": number, **operation}) + "\n" for number in range(operations))
    last = json.dumps({"operations": operations}).ljust(last_line_bytes)
    return write("a.trace", json.dumps(header), "\n", *lines, last, "\n")


def npy_of_zeros(shape: Sequence[int], size: int = 0, name: str = "a.npy", spaces: int = 0) -> str:
    """Of uint8, with `size` bytes of data whatever the shape says."""
    text = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {tuple(shape)}}}{' ' * spaces}\n"
    write(name, b"\x93NUMPY\2\0", struct.pack("<I", len(text)), text)
    return padded(name, 12 + len(text) + size)


def npz(members: int) -> str:
    arrays: dict[str, Any] = {f"m{k}": np.arange(4) for k in range(members)}
    np.savez("a.npz", **arrays)
    return "a.npz"


def csv(header: str, rows: Iterable[str], times: int = 1) -> str:
    return write("t.csv", header + "\n", *["".join(row + "\n" for row in rows)] * times)


def long_csv(rows: int) -> str:
    """The same 10,000 rows of a number, a decimal, a date and a text, again and again."""
    block = (f"{k * 7919 % 1000},{k * 0.37:.2f},2024-01-{k % 28 + 1:02},city {k % 50}" for k in range(10_000))
    return csv("n,x,day,city", block, rows // 10_000)


def wide_csv(columns: int, rows: int = 8, stem: str = "reading_of_sensor_") -> str:
    header = ",".join(f"{stem}{c:05}" for c in range(columns))
    return csv(header, (",".join(str((r + c) % 97) for c in range(columns)) for r in range(rows)))


def distinct_csv(rows: int) -> str:
    """Each row has a text and a sparse key of its own."""
    return csv("name,key,x", (f"user {k * 2654435761 % 2**32},{k * 2654435761 % 2**40},{k % 9}" for k in range(rows)))


def packed(name: str) -> str:
    subprocess.run([ISOBIT, "pack", name, "t.ibt"], check=True)
    return "t.ibt"


def png_chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_head(height: int, width: int, colour_type: int = 2) -> bytes:
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0))


def png(height: int, width: int, name: str = "a.png", extra: bytes = b"") -> str:
    """Stripes of RGB, which compress quickly."""
    rows = np.add.outer(np.arange(height, dtype=np.uint8), np.arange(3 * width + 1, dtype=np.uint8) // 16)
    rows[:, 0] = 0
    data = png_chunk(b"IDAT", zlib.compress(rows.tobytes(), 1))
    return write(name, png_head(height, width), extra, data, png_chunk(b"IEND", b""))


def jpeg(height: int, width: int) -> str:
    subprocess.run([ISOBIT, "image", "blur", png(height, width), "a.jpg", "--sigma", "0"], check=True)
    return "a.jpg"


def svg(*parts: str, side: int = 256) -> str:
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{side}" height="{side}" viewBox="0 0 256 256">'
    return write("a.svg", head, *parts, "</svg>")


def y4m(frames: int, width: int = 160, height: int = 90) -> str:
    frame = b"FRAME\n" + noise(width * height * 3 // 2, dtype="uint8").tobytes()
    return write("a.y4m", f"YUV4MPEG2 W{width} H{height} F25:1\n", *[frame] * frames)


def fatbin(*architectures: int) -> bytes:
    entry = struct.Struct("<HHIQIIHHIIIQQQ8s")
    entries = b"".join(entry.pack(2, 0x101, 64, 8, 0, 0, 0, 0, a, 0, 0, 0, 0, 0, b"8 bytes.") for a in architectures)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def elf(sections: Sequence[tuple[str, bytes]], machine: int = 62, flags: int = 0) -> bytes:
    """An object file. Its count of sections is in the first of them, which allows any number."""
    names = b"\0" + b"".join(name.encode() + b"\0" for name, _ in sections)
    entry = struct.Struct("<IIQQQQIIQQ")
    table = [entry.pack(0, 0, 0, 0, 0, len(sections) + 2, 0, 0, 0, 0), entry.pack(0, 3, 0, 0, 64, len(names), *[0] * 4)]
    name_at, offset = 1, 64 + len(names)
    for name, content in sections:
        table.append(entry.pack(name_at, 1, 0, 0, offset, len(content), 0, 0, 0, 0))
        name_at, offset = name_at + len(name) + 1, offset + len(content)
    head = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 1, machine, 1, 0, 0, offset, flags, 64, 0, 0, 64, 0, 1)
    return b"".join([head, names, *(content for _, content in sections), *table])


def archive(member: bytes, count: int) -> str:
    member += b"\n" * (len(member) % 2)
    heads = (f"{f'm{k}.o/':48}{len(member):<10}`\n".encode() for k in range(count))
    return write("a.a", b"!<arch>\n", b"".join(head + member for head in heads))


def cubin(kernels: int) -> str:
    names = [f"kernel{k:07}" for k in range(kernels)]
    symbols = b"".join(struct.pack("<IBBHQQ", 14 * k, 2, 0x10, 0, 0, 0) for k in range(kernels))
    tables = [(".strtab", "".join(name + "\0" for name in names).encode()), (".symtab", symbols)]
    return write("a.cubin", elf([*tables, *((".text." + name, b"code") for name in names)], machine=190, flags=80))


def shared_library(assembly: str) -> str:
    command = ["cc", "-shared", "-Wa,--noexecstack", "-xassembler", "-", "-o", "a.so"]
    subprocess.run(command, input=assembly.encode(), check=True)
    return "a.so"


def snapshot(changes: Mapping[str, Any]) -> str:
    """A real snapshot, in which each fact such as "kernel.log" is replaced."""
    content = json.loads(SNAPSHOT.read_text())
    for path, value in changes.items():
        *parents, last = path.split(".")
        place = content["facts"]
        for parent in parents:
            place = place[parent]
        place[last] = value
    write("root/isobit-snapshot.json", json.dumps(content))
    return "root"


def machine(files: Mapping[str, str]) -> str:
    """A folder for `--root`."""
    for name, content in files.items():
        write(f"root/{name}", content)
    return "root"
