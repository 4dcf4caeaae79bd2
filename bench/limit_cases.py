"""The limits that the docs state for the commands. A case writes its input, and returns the command's words."""

import math
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import xxhash
from sample_files import (
    csv,
    jpeg,
    listed,
    noise,
    npy,
    npy_of_zeros,
    packed,
    padded,
    png,
    png_head,
    svg,
    trace,
    wide_csv,
    write,
    y4m,
)

MEMORY_CAP = 10**9
MIB = 2**20


class Limit(NamedTuple):
    command: str
    what: str
    little: int
    """A size just past the limit."""
    lot: int
    message: str
    """A pattern that the error must hold."""
    arguments: Callable[[int], list[str]]
    is_cheap: bool = True
    """Whether the size before `little` is accepted, and quickly done."""


def nested_integrals(depth: int) -> list[str]:
    return ["integrate(" * depth + "x" + ", x, 0, 1, nodes=1)" * depth]


def long_row(size: int) -> list[str]:
    field = "7" * 999_998 + "x,"
    row = (field * (size // len(field) + 1))[: size - 1] + "x"
    columns = row.count(",") + 1
    return [csv(listed(columns, "c{}"), [listed(columns), row])]


def query(sql: str, columns: int = 2) -> list[str]:
    return [packed(wide_csv(columns, stem="c")), sql]


def table(columns: int = 1, names: int = 6, blocks: int = 0, rows: int = 1, chunk: int = 0) -> list[str]:
    """The heads of a .ibt file, with true seals and without its chunks."""
    header = b"\x89IBT\r\n\x1a\n" + struct.pack("<IIIBIc", 1, columns, names, 0, 1, b"x")
    content, seal = bytearray(), 0
    for part in [header, *[struct.pack("<IIQ", rows, chunk, 0)] * blocks, struct.pack("<IQ", 0, rows * blocks)]:
        seal = xxhash.xxh3_64_intdigest(part, seal)
        content += part + seal.to_bytes(8, "little")
    return [write("t.ibt", bytes(content))]


def large_png(height: int) -> str:
    """As long as a file of noise would be."""
    size = min(3 * height * 2**14, 2**31 - 1)
    return padded(write("a.png", png_head(height, 2**14), struct.pack(">I", size), b"IDAT"), size + 64)


def large_jpeg(height: int) -> str:
    content = Path(jpeg(8, 8)).read_bytes()
    at = content.index(b"\xff\xc0") + 5
    return padded(write("a.jpg", content[:at], struct.pack(">HH", height, 2**14), content[at + 4 :]), height * 2**15)


def scans(count: int) -> str:
    """A progressive JPEG of one grey block, which gives its first coefficient again and again."""

    def segment(kind: int, content: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, kind, len(content) + 2) + content

    tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC4, b"\0\1" + bytes(16))
    frame = segment(0xC2, struct.pack(">BHHB3B", 8, 8, 8, 1, 1, 0x11, 0))
    return write("a.jpg", b"\xff\xd8", tables, frame, (segment(0xDA, b"\1\1\0\0\0\0") + b"\x7f") * count, b"\xff\xd9")


def blurred(name: str, *options: str) -> list[str]:
    return [name, "out.png", "--sigma", "1", *options]


def drawn(*parts: str, side: int = 256) -> list[str]:
    return [svg(*parts, side=side), "out.png"]


def drawn_at(width: int, height: int) -> list[str]:
    return [*drawn(), "--width", str(width), "--height", str(height)]


def copies(shape: str, count: int) -> str:
    """At least `count` copies, of which few are spelled out."""
    each = math.isqrt(count - 1) + 1
    group = f'<defs><g id="a">{shape}</g><g id="b">' + '<use href="#a"/>' * each + "</g></defs>"
    return group + '<use href="#b"/>' * math.ceil(count / each)


def chain_of_uses(depth: int) -> str:
    links = "".join(f'<use id="u{k}" href="#u{k + 1}"/>' for k in range(depth - 3))
    return f'<defs>{links}<g id="u{depth - 3}"/></defs><use href="#u0"/>'


def clips_within_clips(levels: int, children: int) -> list[str]:
    child = '<rect width="9" height="9" clip-path="url(#c{})"/>'
    clips = (f'<clipPath id="c{k}">{child.format(k + 1) * children}</clipPath>' for k in range(levels))
    return drawn(*clips, f'<clipPath id="c{levels}"/>', child.format(0))


def gradient_of(stops: int) -> list[str]:
    return drawn('<linearGradient id="g">', "<stop/>" * stops, '</linearGradient><circle r="9" fill="url(#g)"/>')


def curves(points: int, paint: str) -> list[str]:
    """Each becomes 256 lines."""
    return drawn(f'<path {paint} d="M0 0q', "256 256 0 0 " * (points // 256 + 1), '"/>', side=6000)


def corners(points: int) -> list[str]:
    return drawn('<path fill="none" stroke="red" d="M0 0', "h9v9" * (points // 16 + 1), '"/>')


def dashes(points: int) -> list[str]:
    return drawn(f'<path stroke="red" stroke-dasharray="1" d="M0 9h{points}"/>')


def padded_svg(size: int) -> list[str]:
    return [padded(svg(), size), "out.png"]


def frame_of(height: int) -> list[str]:
    name = write("a.y4m", f"YUV4MPEG2 W16384 H{height} F25:1 Cmono\nFRAME\n")
    return [padded(name, Path(name).stat().st_size + 2**14 * height), "out.y4m"]


def video(*options: str) -> list[str]:
    return [y4m(1), "out.y4m", *options]


LIMITS = [
    Limit("eval", "nesting", 201, 60_000, "limit of 200 levels", lambda n: ["(" * n + "1" + ")" * n]),
    Limit("eval", "nesting of signs", 201, 120_000, "limit of 200 levels", lambda n: ["~" * n + "1"]),
    Limit("eval", "nesting of integrals", 8, 190, "at most 7 deep", nested_integrals),
    Limit("eval", "axes", 9, 60_000, "limit of 8", lambda n: [f"zeros(({listed(n, '1')}))"]),
    Limit("eval", "axes of a list", 9, 199, "limit of 8", lambda n: ["[" * n + "1" + "]" * n]),
    Limit("eval", "axes of a file", 9, 300_000, "limit of 8", lambda n: ["a", "a=" + npy_of_zeros([1] * n, 1)]),
    Limit("eval", "elements", 2**60, 2**63 - 1, r"limit of 2\^60", lambda n: [f"zeros({n}).size"]),
    Limit(
        "eval",
        "elements of a file",
        2**60,
        2**63 - 1,
        r"limit of 2\^60",
        lambda n: ["a", "a=" + npy_of_zeros([n])],
        False,
    ),
    Limit("eval", "elements of a list", 2**27 + 1, 2**59, r"limit of 2\^27", lambda n: [f"[zeros({n})]"], False),
    Limit("eval", "bits of an integer", 127, 10**18, "limit of 128 bits", lambda n: [f"2 ** {n}"]),
    Limit("eval", "bits of a literal", 32, 120_000, "limit of 128 bits", lambda n: ["0x" + "f" * n]),
    Limit("eval", "bits beside an array", 63, 126, "int64|64 bits", lambda n: [f"arange(2) + 2 ** {n}"]),
    Limit("eval", "nodes", 4097, 2**31 - 1, "from 1 to 4096", lambda n: [f"integrate(x, x, 0, 1, nodes={n})"], False),
    Limit(
        "eval",
        "`--memory`",
        2**20 + 1,
        2**40,
        "more than --memory",
        lambda n: ["sort(a)", "a=" + npy_of_zeros([n], n), "--memory", "1M", "-o", "out.npy"],
    ),
    Limit(
        "eval", "pixels", 2**14 + 1, 2**31 - 1, "limit of 268435456 pixels", lambda n: ["a", "a=" + large_png(n)], False
    ),
    Limit(
        "stats",
        "columns",
        16_385,
        5_000_000,
        "limit of 16384 columns",
        lambda n: [csv("a," * (n - 1) + "a", ["1," * (n - 1) + "1"])],
    ),
    Limit(
        "stats",
        "field",
        MIB + 1,
        100 * MIB,
        "limit of 1 MiB|over 1 MiB",
        lambda n: [csv("a,b", ["1,2", "3," + "x" * n])],
    ),
    Limit(
        "stats", "quoted field", MIB + 1, 100 * MIB, "1 MiB", lambda n: [csv("a,b", ["1,2", '3,"' + "\n" * n + '"'])]
    ),
    Limit("stats", "row", 16 * MIB + 1, 100 * MIB, "limit of 16 MiB", long_row),
    Limit(
        "stats",
        "footer",
        16 * MIB + 1,
        100 * MIB,
        "limit of 16 MiB",
        lambda n: [
            write("t.csv", "a\n1\n", "total: 1234567\n" * (n // 15), "x" * (n % 15)),
            "--skip-footer",
            str(n // 15 + 1),
        ],
        False,
    ),
    Limit("pack", "columns", 16_385, 200_000, "limit of 16384 columns", lambda n: [wide_csv(n, 2, "c"), "out.ibt"]),
    Limit("info", "columns", 16_385, 2**32 - 1, "from 1 to 16384 columns", lambda n: table(columns=n), False),
    Limit("info", "bytes of names", 2**30 + 1, 2**32 - 1, "at most 1 GiB", lambda n: table(names=n), False),
    Limit("info", "rows of a block", 2**20 + 1, 2**32 - 1, r"at most 2\^20", lambda n: table(blocks=1, rows=n), False),
    Limit("info", "bytes of a chunk", 2**30 + 1, 2**32 - 1, "at most 1 GiB", lambda n: table(blocks=1, chunk=n), False),
    Limit("info", "full blocks", 2**20 + 1, 2**20 + 2**18, r"2\^40", lambda n: table(blocks=n, rows=2**20), False),
    Limit(
        "query",
        "nesting",
        65,
        60_000,
        "at most 64 deep",
        lambda n: query(f"SELECT * FROM t WHERE {'(' * n}1=1{')' * n}"),
    ),
    Limit(
        "query",
        "nesting of `NOT`",
        65,
        30_000,
        "at most 64 deep",
        lambda n: query(f"SELECT * FROM t WHERE {'NOT ' * n}1=1"),
    ),
    Limit(
        "query",
        "conditions",
        257,
        18_000,
        "at most 256 conditions",
        lambda n: query("SELECT * FROM t WHERE " + " OR ".join(["1=1"] * n)),
    ),
    Limit(
        "query",
        "items selected",
        257,
        18_000,
        "at most 256 items",
        lambda n: query(f"SELECT {listed(n, 'c00000')} FROM t"),
    ),
    Limit(
        "query",
        "items after `GROUP BY`",
        257,
        60_000,
        "at most 256 items",
        lambda n: query(f"SELECT c00000 FROM t GROUP BY {listed(n, '1')}"),
    ),
    Limit(
        "query",
        "items after `ORDER BY`",
        257,
        60_000,
        "at most 256 items",
        lambda n: query(f"SELECT * FROM t ORDER BY {listed(n, '1')}"),
    ),
    Limit(
        "query", "columns used", 65, 256, "at most 64", lambda n: query(f"SELECT {listed(n, 'sum(c{:05})')} FROM t", n)
    ),
    Limit(
        "image blur",
        "pixels of PNG",
        2**14 + 1,
        2**31 - 1,
        "limit of 268435456 pixels",
        lambda n: blurred(large_png(n)),
        False,
    ),
    Limit(
        "image blur",
        "pixels of JPEG",
        2**14 + 1,
        65_500,
        "limit of 268435456 pixels",
        lambda n: blurred(large_jpeg(n)),
        False,
    ),
    Limit(
        "image blur",
        "`--max-pixels`",
        101,
        2000,
        "limit of 10000 pixels",
        lambda n: blurred(png(n, 100), "--max-pixels=10000"),
    ),
    Limit("image blur", "scans of JPEG", 257, 1_000_000, "more than 256 scans", lambda n: blurred(scans(n))),
    Limit("image blur", "radius", 16_385, 10**18, "0 to 65536", lambda n: [png(2, 2), "out.png", "--sigma", str(n)]),
    Limit(
        "image blur",
        "quality",
        101,
        10**30,
        "1 to 100",
        lambda n: [png(2, 2), "out.jpg", "--sigma=1", f"--quality={n}"],
    ),
    Limit("image motion", "length", 4097, 10**18, "1 to 4096", lambda n: [png(2, 2), "out.png", "--length", str(n)]),
    Limit(
        "image resize",
        "pixels",
        2**14 + 1,
        2**31 - 1,
        "limit of 268435456 pixels",
        lambda n: [png(2, 2), "out.png", "--width", str(n)],
        False,
    ),
    Limit(
        "image unwrap",
        "width",
        2**16 + 1,
        10**18,
        "to 65536",
        lambda n: [png(2, 2), "out.png", "--from=ball", f"--width={n}"],
        False,
    ),
    Limit(
        "image unwrap",
        "pixels",
        23_172,
        2**16,
        "limit of 268435456 pixels",
        lambda n: [png(2, 2), "out.png", "--from=ball", f"--width={n}"],
        False,
    ),
    Limit(
        "image cube", "side", 2**14 + 1, 10**18, "to 16384", lambda n: [png(2, 4), "out.png", "--side", str(n)], False
    ),
    Limit(
        "image cube",
        "pixels",
        6689,
        2**14,
        "limit of 268435456 pixels",
        lambda n: [png(2, 4), "out.png", "--side", str(n)],
        False,
    ),
    Limit(
        "image stereo",
        "pixels",
        101,
        1000,
        "limit of 10000 pixels",
        lambda n: [png(100, n), "a.png", "out.png", "--mode=side-by-side", "--max-pixels=10000"],
    ),
    Limit(
        "image volume",
        "pixels",
        267,
        1000,
        "limit of 268435456 pixels",
        lambda n: [npy(noise(1, 1000, 1004)), "out.png", f"--spacing=1,{n},1"],
        False,
    ),
    Limit("draw", "side", 2**16 + 1, 2**53, "65536 a side", lambda n: drawn_at(n, 1)),
    Limit("draw", "pixels", 2**14 + 1, 2**16, "limit of 268435456 pixels", lambda n: drawn_at(n, 2**14), False),
    Limit(
        "draw",
        "points of a path",
        2**25 + 1,
        2**26,
        "at most 33554432 points",
        lambda n: drawn('<path d="M0 9t', "1 1 " * (n // 3), '"/>'),
        False,
    ),
    Limit(
        "draw",
        "points of many paths",
        2**25 + 1,
        2**26,
        "at most 33554432 points",
        lambda n: drawn(*[f'<path d="M0 9t{"1 1 " * 2**14}"/>'] * (n // (3 * 2**14) + 1)),
        False,
    ),
    Limit(
        "draw",
        "points from `use`",
        2**25 + 1,
        2**27,
        "at most 33554432 points",
        lambda n: drawn(copies(f'<path d="M0 9t{"1 1 " * 2**14}"/>', n // (3 * 2**14) + 1)),
        False,
    ),
    Limit(
        "draw",
        "points of curves",
        2**25 * 101 // 100,
        2**28,
        "more than 33554432 points",
        lambda n: curves(n, ""),
        False,
    ),
    Limit("draw", "points of a stroke", 2**25 * 101 // 100, 2**26, "more than 33554432 points", corners, False),
    Limit("draw", "points of dashes", 2**25 * 3 // 10, 10**18, "more than 33554432 points", dashes, False),
    Limit(
        "draw",
        "tiles",
        2**11,
        2**16,
        "limit is 2147483647",
        lambda n: drawn('<rect width="256" height="256"/>' * n, side=2**14),
        False,
    ),
    Limit(
        "draw", "distance of a point", 101, 300, r"within 1e\+100 pixels", lambda n: drawn(f'<path d="M0 0h1e{n}v9"/>')
    ),
    Limit(
        "draw",
        "groups with an opacity",
        33,
        255,
        "at most 32 groups",
        lambda n: drawn('<g opacity=".9">' * n, "</g>" * n),
    ),
    Limit("draw", "clips within clips", 16, 100, "at most 32 groups", lambda n: clips_within_clips(n, 1)),
    Limit("draw", "elements from clips", 7, 14, "about a million elements", lambda n: clips_within_clips(n, 8), False),
    Limit("draw", "stops", 2**16 + 1, 2**21, "at most 65536 stops", gradient_of),
    Limit("draw", "bytes", 256 * MIB + 1, 2**40, "at most 256 MiB", padded_svg, False),
    Limit("draw", "nesting", 257, 1_000_000, "more than 256 deep", lambda n: drawn("<g>" * (n - 1), "</g>" * (n - 1))),
    Limit("draw", "nesting of `use`", 257, 100_000, "more than 256 deep", lambda n: drawn(chain_of_uses(n))),
    Limit(
        "draw",
        "elements from `use`",
        2**20,
        10**10,
        "about a million elements",
        lambda n: drawn(copies("<g/>", n // 3)),
        False,
    ),
    Limit(
        "draw",
        "bytes from `use`",
        257,
        10**6,
        "256 MiB",
        lambda n: drawn(copies(f'<g class="{"x" * MIB}"/>', n)),
        False,
    ),
    Limit("diff", "a line of a trace", MIB + 1, 64 * MIB, "longer than 1048576", lambda n: [trace(1, n)] * 2),
    Limit("video", "pixels", 2**13 + 1, 2**24, "134217728 pixels", frame_of, False),
    Limit(
        "video",
        "pixels of `--size`",
        2**13 + 1,
        2**31 - 1,
        "134217728 pixels",
        lambda n: video(f"--size=16384x{n}"),
        False,
    ),
    Limit("video", "`--crf`", 52, 2**31 - 1, "0 to 51", lambda n: [y4m(1), "out.mp4", f"--crf={n}"], False),
    Limit("video", "frame rate", 2**31, 10**18, r"under 2\^31", lambda n: video(f"--fps={n}/1")),
    Limit("video", "radius", 16_385, 10**18, "0 to 65536", lambda n: video(f"--blur={n}"), False),
    Limit("top", "`--interval`", 101, 10**18, "from 0.01", lambda n: ["--once", "--root", ".", f"--interval={1 / n}"]),
    Limit("occupancy", "architecture", 122, 9999, "sm_121", lambda n: [f"--arch=sm_{n}", "--registers=32"]),
]

# Its file takes too long to write for the tests.
MOST_BLOCKS = Limit("info", "blocks", 2**24 + 1, 2**24 + 2**20, r"2\^24 blocks", lambda n: table(blocks=n), False)
