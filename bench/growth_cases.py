"""For each command, the ways in which its job can grow. A case writes its input, and returns the command's words."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sample_files import (
    archive,
    csv,
    cubin,
    distinct_csv,
    elf,
    fatbin,
    jpeg,
    listed,
    long_csv,
    machine,
    noise,
    npy,
    npy_of_zeros,
    npz,
    packed,
    png,
    png_chunk,
    shared_library,
    snapshot,
    svg,
    trace,
    wide_csv,
    write,
    y4m,
)


class Case(NamedTuple):
    command: str
    grows: str
    usual: int
    arguments: Callable[[int], list[str]]
    streams: bool = False
    """Whether its memory must not grow."""


FIXED_JOBS = ["devices", "verify", "bench", "completion"]
"""These take no input."""


def side(pixels: float) -> int:
    return 2 * round(math.sqrt(pixels) / 2)


def square(pixels: int, name: str = "a.png") -> str:
    return png(side(pixels), side(pixels), name)


def on_vector(expression: str, length: int = 1000) -> list[str]:
    return [expression, "a=" + npy(noise(length)), "--digest"]


def inputs(count: int, file: Callable[[int], str]) -> list[str]:
    return ["+".join(f"a{k}" for k in range(count)), *(f"a{k}={file(k)}" for k in range(count))]


def all_members(count: int) -> list[str]:
    name = npz(count)
    return inputs(count, lambda k: f"{name}:m{k}")


def all_columns(count: int) -> list[str]:
    name = wide_csv(count, 1000, "c")
    return inputs(count, lambda k: f"{name}:c{k:05}")


def same_file(count: int) -> list[str]:
    name = npy(noise(4))
    return inputs(count, lambda _: name)


def typed_columns(count: int) -> list[str]:
    return [wide_csv(count, stem=""), "--header", "--types", ",".join(f"{c:05}=float" for c in range(count))]


def path_data(segments: int, step: str) -> str:
    """Short steps that wander over the picture."""
    points = (f"{k * 250 / segments:.3f} {128 + 100 * math.sin(k / 50):.2f}" for k in range(segments))
    return "M0 128" + "".join(step.format(point) for point in points)


def triangles(count: int, attributes: str = "") -> str:
    shape = '<path d="M{} {}l9 2-4 7z" opacity=".5" ' + attributes + "/>"
    return "".join(shape.format(k * 7 % 247, k * 13 % 241, k) for k in range(count))


def drawn(*parts: str, side: int = 256) -> list[str]:
    return [svg(*parts, side=side), "out.png"]


def clients(count: int) -> list[str]:
    device = "sys/devices/pci0000:00/0000:03:00.0"
    client = "drm-pdev:\t0000:03:00.0\ndrm-client-id:\t{}\ndrm-memory-vram:\t2048 KiB\n"
    files = {f"proc/{k}/fdinfo/3": client.format(k) for k in range(1, count + 1)}
    root = machine(files | {f"{device}/vendor": "0x1002", f"{device}/drm/card0/dev": "226:0"})
    Path(root, device, "driver").symlink_to("../../../bus/pci/drivers/amdgpu")
    Path(root, device, "drm/card0/device").symlink_to("../../../0000:03:00.0")
    Path(root, "sys/class/drm").mkdir(parents=True)
    Path(root, "sys/class/drm/card0").symlink_to(f"/{device}/drm/card0")
    return ["--once", "--root", root]


def connectors(count: int, modes: int) -> list[str]:
    listed = "".join(f"{k + 1}x768\n" for k in range(modes))
    files = {"status": "connected\n", "modes": listed}
    return ["--root", machine({f"sys/class/drm/card0-DP-{k}/{f}": files[f] for k in range(count) for f in files})]


def package(libraries: int) -> list[str]:
    built = shared_library(".globl f\nf:\n")
    Path("package").mkdir()
    for k in range(libraries):
        shutil.copy(built, f"package/lib{k}.so")
    return ["--python", "./package", "--root", snapshot({})]


def accounts(count: int) -> list[str]:
    passwd = "".join(f"person{k}:x:{1000 + k}:100::/home/person{k}:/bin/sh\n" for k in range(count))
    return ["--root", machine({"etc/passwd": passwd}), "--save", "saved"]


def xids(count: int) -> list[str]:
    return [f"NVRM: Xid (PCI:0000:00:06): {k % 120}, channel {k}" for k in range(count)]


def kernel_log(lines: int) -> list[str]:
    return ["--root", machine({"dev/kmsg": "".join(f"4,{k},0,-;{line}\n" for k, line in enumerate(xids(lines)))})]


def libraries(count: int) -> list[str]:
    found = [{"name": f"lib{k}.so", "searched": True, "needed_by": "app"} for k in range(count)]
    return ["--root", snapshot({"program.libraries": found})]


def search_path(count: int) -> list[str]:
    folders = ":".join(f"/home/person{k}/a=b/lib" for k in range(count))
    return ["--root", snapshot({"environment.LD_LIBRARY_PATH": folders}), "--save", "saved"]


def symbols(count: int) -> list[str]:
    return [
        shared_library("".join(f".globl f{k}\nf{k}:\n" for k in range(count))),
        "--root",
        machine({"etc/hosts": ""}),
    ]


def query(sql: str, table: Callable[[int], str]) -> Callable[[int], list[str]]:
    return lambda n: [packed(table(n)), sql]


def long_fields(length: int) -> str:
    return csv("n,text", (f'{k},"{k}' + 'ab,""c\n' * (length // 7) + '"' for k in range(40)))


def long_numbers(digits: int) -> str:
    return csv("x", (f"{k}." + "7" * digits for k in range(40)))


CASES = [
    Case("eval", "elements", 4_000_000, lambda n: on_vector("sum(exp(-a) * a)", n)),
    Case(
        "eval",
        "elements, with `--memory`",
        20_000_000,
        lambda n: ["var(a)", "a=" + npy_of_zeros([n], n), "--memory", "16M"],
        streams=True,
    ),
    Case("eval", "elements written", 2_000_000, lambda n: [f"normal(1, {n}, dtype=float32)", "-o", "/dev/null"]),
    Case("eval", "elements printed", 50_000, lambda n: [f"normal(1, {n})", "--full"]),
    Case("eval", "elements sorted", 300_000, lambda n: on_vector("sort(a)", n)),
    Case("eval", "elements scanned", 1_000_000, lambda n: on_vector("cumsum(a)", n)),
    Case("eval", "bins", 100_000, lambda n: on_vector(f"histogram(a, bins={n})", 10 * n)),
    Case("eval", "matrices", 20_000, lambda n: [f"det(normal(1, ({n}, 4, 4)))", "--digest"]),
    Case("eval", "integrals", 5000, lambda n: on_vector("integrate(exp(-a*x), x, 0, 1)", n)),
    Case("eval", "terms", 2000, lambda n: on_vector("+".join(["a*2"] * n))),
    Case("eval", "chained calls", 1000, lambda n: on_vector("a" + ".abs()[::-1]" * n)),
    Case("eval", "items of a list", 2000, lambda n: on_vector(f"[{listed(n)}]")),
    Case("eval", "arrays joined", 2000, lambda n: on_vector(f"concatenate([{listed(n, 'a')}])", 10)),
    Case("eval", "nesting", 19, lambda n: on_vector("abs(1-" * n + "a" + ")" * n, 100_000)),
    Case("eval", "inputs", 1500, same_file),
    Case("eval", "members of an archive", 5000, lambda n: ["a", f"a={npz(n)}:m1"]),
    Case("eval", "members, all used", 200, all_members),
    Case("eval", "rows of CSV", 200_000, lambda n: ["sum(a)", f"a={long_csv(n)}:x"]),
    Case("eval", "columns of CSV", 1600, lambda n: ["sum(a)", f"a={wide_csv(n)}"]),
    Case("eval", "columns of CSV, each by name", 30, all_columns),
    Case("diff", "elements", 2_000_000, lambda n: [npy(noise(n)), npy(noise(n), "b.npy")]),
    Case("diff", "operations of traces", 5000, lambda n: [trace(n)] * 2, streams=True),
    Case("stats", "rows", 300_000, lambda n: [long_csv(n)], streams=True),
    Case("stats", "columns", 1600, lambda n: [wide_csv(n)]),
    Case("stats", "columns of one name", 1600, lambda n: [csv(listed(n, "x"), [listed(n)] * 8)]),
    Case("stats", "columns in `--types`", 1000, typed_columns),
    Case("stats", "length of a field", 100_000, lambda n: [long_fields(n)]),
    Case("stats", "digits of a number", 100_000, lambda n: [long_numbers(n)]),
    Case("stats", "lines of a footer", 20_000, lambda n: [long_csv(20 * n), "--skip-footer", str(n)]),
    Case("stats", "rows and words in `--missing`", 300, lambda n: [long_csv(100 * n), "--missing", listed(n, "w{}")]),
    Case("pack", "rows", 2_200_000, lambda n: [csv("n,m", (f"{k},7" for k in range(1000)), n // 1000), "out.ibt"]),
    Case("pack", "columns", 1600, lambda n: [wide_csv(n), "out.ibt"]),
    Case("pack", "distinct values", 50_000, lambda n: [distinct_csv(n), "out.ibt"]),
    Case("pack", "length of a field", 100_000, lambda n: [long_fields(n), "out.ibt"]),
    Case(
        "unpack",
        "rows",
        1_100_000,
        lambda n: [packed(csv("n", map(str, range(1000)), n // 1000)), "/dev/null"],
        streams=True,
    ),
    Case("unpack", "columns", 1600, lambda n: [packed(wide_csv(n)), "/dev/null"]),
    Case("unpack", "distinct values", 50_000, lambda n: [packed(distinct_csv(n)), "/dev/null"]),
    Case("info", "rows", 300_000, lambda n: [packed(long_csv(n))]),
    Case("info", "columns", 1600, lambda n: [packed(wide_csv(n))]),
    Case("query", "rows", 300_000, query("SELECT city, sum(x) FROM t WHERE n > 5 GROUP BY city", long_csv)),
    Case("query", "rows of CSV", 100_000, lambda n: [long_csv(n), "SELECT sum(x) FROM t"]),
    Case("query", "rows selected", 50_000, query("SELECT * FROM t", long_csv)),
    Case("query", "rows sorted", 50_000, query("SELECT * FROM t ORDER BY name", distinct_csv)),
    Case("query", "columns", 1600, query("SELECT * FROM t", wide_csv)),
    Case("query", "groups of text", 50_000, query("SELECT name, avg(x) FROM t GROUP BY name", distinct_csv)),
    Case("query", "sparse groups", 50_000, query("SELECT key, avg(x) FROM t GROUP BY key", distinct_csv)),
    Case(
        "query",
        "items after `IN`",
        2000,
        lambda n: [packed(long_csv(100_000)), f"SELECT count(*) FROM t WHERE x IN ({listed(n)})"],
    ),
    Case(
        "query",
        "conditions",
        25,
        lambda n: [packed(long_csv(100_000)), "SELECT count(*) FROM t WHERE " + listed(n, "x={}").replace(",", " OR ")],
    ),
    Case("draw", "pixels", 500_000, lambda n: drawn(triangles(300), side=side(n))),
    Case("draw", "paths", 10_000, lambda n: drawn(triangles(n))),
    Case("draw", "segments of a fill", 30_000, lambda n: drawn(f'<path d="{path_data(n, "L{}")}"/>')),
    Case(
        "draw",
        "segments of a stroke",
        10_000,
        lambda n: drawn(f'<path fill="none" stroke="red" stroke-dasharray="3" d="{path_data(n, "L{}")}"/>'),
    ),
    Case("draw", "subpaths", 20_000, lambda n: drawn(f'<path d="{path_data(n, "M{}l2 1-1 2z")}"/>')),
    Case("draw", "nesting", 24, lambda n: drawn("<g>" * n, triangles(5000), "</g>" * n)),
    Case("draw", "uses", 5000, lambda n: drawn(triangles(n, 'id="p{}"'), listed(n, '<use href="#p{}"/>'))),
    Case(
        "draw",
        "rules of CSS",
        5000,
        lambda n: drawn("<style>", *(f".c{k}{{fill:red}}" for k in range(n)), "</style>", triangles(n, 'class="c{}"')),
    ),
    Case(
        "draw",
        "clipped paths",
        5000,
        lambda n: drawn('<clipPath id="c"><circle r="200"/></clipPath>', triangles(n, 'clip-path="url(#c)"')),
    ),
    Case("draw", "warnings", 20_000, lambda n: drawn(listed(n, "<odd{}/>\n"))),
    Case(
        "draw",
        "attributes",
        20_000,
        lambda n: drawn("<g ", *(f'a{k}="1" ' for k in range(n)), ">", triangles(n // 10), "</g>"),
    ),
    Case("video", "frames", 100, lambda n: [y4m(n), "out.y4m", "--size", "80x44", "--blur", "1"], streams=True),
    Case("video", "pixels", 100_000, lambda n: [y4m(5, side(n), side(n)), "out.y4m", "--blur", "1"]),
    Case("video", "frames, through ffmpeg", 30, lambda n: [y4m(n), "out.mp4", "--encoder", "software"], streams=True),
    Case("image blur", "pixels of PNG", 300_000, lambda n: [square(n), "out.png", "--sigma", "2"]),
    Case("image blur", "pixels of JPEG", 500_000, lambda n: [jpeg(side(n), side(n)), "out.jpg", "--sigma", "2"]),
    Case("image blur", "sigma", 15, lambda n: [square(200_000), "out.npy", "--sigma", str(n)]),
    Case(
        "image blur",
        "chunks of PNG",
        20_000,
        lambda n: [png(8, 8, extra=png_chunk(b"tEXt", b"a\0b") * n), "out.png", "--sigma", "1"],
    ),
    Case("image motion", "length", 40, lambda n: [square(100_000), "out.npy", "--length", str(n), "--angle", "30"]),
    Case("image motion", "iterations", 10, lambda n: [square(100_000), "out.npy", "--length=5", f"--iterations={n}"]),
    Case("image motion", "blocks", 3000, lambda n: [square(64 * n), "out.npy", "--length", "5", "--block", "8"]),
    Case(
        "image convolve",
        "weights",
        100,
        lambda n: [square(100_000), "out.npy", "--kernel", npy(np.ones((side(n), side(n)), np.float32))],
    ),
    Case("image resize", "pixels in", 500_000, lambda n: [square(n), "out.npy", "--width", "100"]),
    Case("image resize", "pixels out", 500_000, lambda n: [square(10_000), "out.npy", "--width", str(side(n))]),
    Case(
        "image unwrap",
        "pixels of a cube",
        300_000,
        lambda n: [png(6 * side(n / 6), side(n / 6)), "out.npy", "--from=cube"],
    ),
    Case("image unwrap", "pixels of a ball", 100_000, lambda n: [square(n), "out.npy", "--from", "ball"]),
    Case("image cube", "pixels", 300_000, lambda n: [png(side(n / 2), 2 * side(n / 2)), "out.npy"]),
    Case("image stereo", "pixels", 500_000, lambda n: [square(n), square(n, "b.png"), "out.npy"]),
    Case("image volume", "voxels", 200_000, lambda n: [npy(noise(*[round(n ** (1 / 3))] * 3)), "out.png"]),
    Case("image volume", "slices", 200, lambda n: [npy(noise(n, 32, 32)), "out.png"]),
    Case("inspect", "sections", 20_000, lambda n: [write("a.o", elf([(f".text.{k}", b"x") for k in range(n)]))]),
    Case("inspect", "modules", 5000, lambda n: [write("a.fatbin", *(fatbin(80, 90 + k % 30) for k in range(n)))]),
    Case("inspect", "members of an archive", 2000, lambda n: [archive(elf([(".nv_fatbin", fatbin(80))]), n)]),
    Case("occupancy", "kernels", 2000, lambda n: [cubin(n), "--registers", "32"]),
    Case("doctor", "lines of the kernel's log", 5000, kernel_log),
    Case("doctor", "lines of a snapshot's log", 5000, lambda n: ["--root", snapshot({"kernel.log": xids(n)})]),
    Case("doctor", "libraries of a snapshot", 2000, libraries),
    Case("doctor", "symbols of a program", 20_000, symbols),
    Case("doctor", "libraries of a package", 200, package),
    Case("doctor", "accounts, with `--save`", 1500, accounts),
    Case("doctor", "folders of a path, with `--save`", 500, search_path),
    Case("top", "processes", 300, clients),
    Case("displays", "connectors", 100, lambda n: connectors(n, 10)),
    Case("displays", "modes", 500, lambda n: connectors(1, n)),
]
