"""How each command is called, and how other programs do the same work.

A command line names files of command_files.py. Its result is the file `out.*`, or else what it prints.
"""

from __future__ import annotations

import csv
import io
import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from command_files import Values
from PIL import Image

Check = Callable[[Path, Path], bool]


@dataclass(frozen=True)
class Case:
    command: str
    arguments: str
    # By the peer's name.
    peers: dict[str, str]
    # Of our result and a peer's.
    agrees: Check


def same_bytes(ours: Path, theirs: Path) -> bool:
    return ours.read_bytes() == theirs.read_bytes()


def close(ours: Values, theirs: Values) -> bool:
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, 1e-4, 1e-4 * np.abs(theirs).mean()))


def close_arrays(ours: Path, theirs: Path) -> bool:
    return close(np.load(ours), np.load(theirs))


def close_cells(ours: str, theirs: str) -> bool:
    try:
        return ours == theirs or bool(np.isclose(float(ours), float(theirs), 1e-9, 0))
    except ValueError:
        return False


def close_tables(ours: list[list[str]], theirs: Path) -> bool:
    """The peer's has a header."""
    rows = list(csv.reader(io.StringIO(theirs.read_text())))[1:]
    return len(ours) == len(rows) and all(
        a == b or (len(a) == len(b) and all(map(close_cells, a, b))) for a, b in zip(ours, rows, strict=True)
    )


def close_csv(ours: Path, theirs: Path) -> bool:
    return close_tables(list(csv.reader(io.StringIO(ours.read_text())))[1:], theirs)


def close_fields(*fields: str) -> Check:
    """Ours has JSON for each column, and the peer's one row of them all."""
    return lambda ours, theirs: close_tables(
        [[str(column[field]) for column in json.loads(ours.read_text())["columns"] for field in fields]], theirs
    )


def samples(path: Path) -> Values:
    if path.suffix == ".npy":
        return np.asarray(np.load(path), np.float32)
    if path.suffix in (".png", ".jpg"):
        picture = Image.open(path)
        return np.asarray(picture.convert("RGBa") if picture.mode == "RGBA" else picture, np.float32)
    decode = ["ffmpeg", "-v", "error", "-i", str(path), "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.run(decode, capture_output=True, check=True).stdout, np.uint8).astype(np.int16)


def look_alike(mean_error: float) -> Check:
    """Peers differ in their weights, borders and rounding."""

    def agrees(ours: Path, theirs: Path) -> bool:
        a, b = samples(ours), samples(theirs)
        return a.shape == b.shape and bool(np.abs(a - b).mean() <= mean_error)

    return agrees


def python(code: str) -> str:
    return shlex.join([sys.executable, "-c", code])


def numpy(code: str) -> dict[str, str]:
    return {"NumPy": python(f"import numpy as np\nload = lambda name: np.load(name, mmap_mode='r')\n{code}")}


def pillow(picture: str, out: str) -> dict[str, str]:
    save = f"save('{out}', quality=95, subsampling=0)"
    return {"Pillow": python(f"from PIL import Image, ImageChops, ImageFilter\n{picture}.{save}")}


def vips(words: str) -> dict[str, str]:
    return {"libvips": "vips " + words.replace("out.jpg", "out.jpg[Q=95]")}


def ffmpeg(words: str) -> dict[str, str]:
    return {"ffmpeg": "ffmpeg -v error " + words.replace("out.jpg", "-q:v 2 -pix_fmt yuvj444p out.jpg")}


def duckdb(sql: str, *files: str) -> dict[str, str]:
    """Once for each file, as the table t."""
    return {
        f"DuckDB on {Path(file).suffix}": f"duckdb -csv -nullvalue '' -readonly {file} -c {shlex.quote(sql)}"
        if file.endswith(".duckdb")
        else "duckdb -csv -nullvalue '' -c " + shlex.quote(sql.replace("FROM t", f"FROM '{file}'"))
        for file in files
    }


def arrays() -> Iterator[Case]:
    for ours, theirs in [
        ("sum(a, axis=0)", "load('a.npy').sum(0)"),
        ("exp(-a * a) + b", "np.exp(-np.square(load('a.npy'))) + load('b.npy')"),
        ("sort(a)", "np.sort(load('a.npy'))"),
    ]:
        files = "a=a.npy b=b.npy" if "b" in ours else "a=a.npy"
        yield Case("eval", f"'{ours}' {files} -o out.npy", numpy(f"np.save('out.npy', {theirs})"), close_arrays)
    negative = vips("invert photo.png out.png") | pillow("ImageChops.invert(Image.open('photo.png'))", "out.png")
    yield Case("eval", "'255 - p' p=photo.png -o out.png", negative, look_alike(0))
    yield Case(
        "eval",
        "'mean(x * y)' x=sales.csv:price y=sales.csv:items",
        duckdb("SELECT avg(price * items) FROM t", "sales.csv"),
        lambda ours, theirs: close_tables([[ours.read_text()]], theirs),
    )
    yield Case(
        "diff",
        "a.npy same.npy --json",
        numpy("print(np.count_nonzero(load('a.npy') != load('same.npy')))"),
        lambda ours, theirs: bool(json.loads(ours.read_text())["differing"] == int(theirs.read_text())),
    )


def tables() -> Iterator[Case]:
    stored = ("sales.duckdb", "sales.parquet")
    for file, columns, theirs in [
        ("sales.csv", "id items price latitude wind", ["sales.csv"]),
        ("readings.csv", "a b c d", ["readings.csv"]),
        ("sales.ibt", "id items price latitude wind", list(stored)),
    ]:
        figures = ", ".join(f"{f}({c})" for c in columns.split() for f in ("count", "sum", "stddev", "min", "max"))
        peers = duckdb(f"SELECT {figures} FROM t", *theirs)
        yield Case("stats", f"{file} --json", peers, close_fields("count", "sum", "std", "min", "max"))
    for sql in [
        "SELECT city, count(*), avg(price) FROM t WHERE items > 10 GROUP BY city ORDER BY city",
        "SELECT day, sum(price), max(latitude) FROM t GROUP BY day ORDER BY day",
        "SELECT * FROM t ORDER BY price DESC, id LIMIT 5",
        "SELECT id, day, price FROM t WHERE wind > 20 ORDER BY id, day",
    ]:
        yield Case("query", f'sales.ibt "{sql}"', duckdb(sql, *stored), close_csv)
        yield Case("query", f'sales.csv "{sql}"', duckdb(sql, "sales.csv"), close_csv)
    to_parquet = duckdb("COPY (FROM t) TO 'out.parquet'", "sales.csv")
    yield Case("pack", "sales.csv out.ibt", to_parquet, same_rows)
    yield Case("unpack", "sales.ibt out.csv", duckdb("COPY (FROM t) TO 'out.csv'", *stored), close_csv)
    names = ("id", "day", "city", "items", "price", "latitude", "wind")
    counts = ", ".join(f"count(*) - count({name}) + 0 * entropy({name})" for name in names)
    yield Case("info", "sales.ibt --json", duckdb(f"SELECT {counts} FROM t", *stored), close_fields("missing"))


def same_rows(table: Path, parquet: Path) -> bool:
    subprocess.run(["isobit", "unpack", table, "ours.csv"], check=True)
    subprocess.run(["duckdb", "-c", f"COPY (FROM '{parquet}') TO 'theirs.csv'"], check=True)
    return close_csv(Path("ours.csv"), Path("theirs.csv"))


def filters() -> Iterator[Case]:
    for photo, out in [("photo.jpg", "out.jpg"), ("photo.png", "out.png"), ("photo.jpg", "out.png")]:
        peers = vips(f"gaussblur {photo} {out} 2") | ffmpeg(f"-i {photo} -vf format=gbrp,gblur=2 {out}")
        peers |= pillow(f"Image.open('{photo}').filter(ImageFilter.GaussianBlur(2))", out)
        yield Case("image blur", f"{photo} {out} --sigma 2", peers, look_alike(2))
    streak, box = (vips(f"conv photo.jpg out.jpg {mask}.mat --precision integer") for mask in ("streak", "kernel"))
    yield Case("image motion", "photo.jpg out.jpg --length 15 --angle 30", streak, look_alike(2))
    yield Case("image convolve", "photo.jpg out.jpg --kernel kernel.npy", box, look_alike(2))
    for photo, out, width in [("photo.jpg", "out.jpg", 400), ("photo.png", "out.png", 1200)]:
        size = (width, 3 * width // 4)
        peers = vips(f"thumbnail {photo} {out} {width} --height {size[1]} --size force")
        peers |= ffmpeg(f"-i {photo} -vf scale={width}:{size[1]}:flags=lanczos {out}")
        peers |= pillow(f"Image.open('{photo}').resize({size}, Image.Resampling.LANCZOS)", out)
        arguments = f"{photo} {out} --width {width} --height {size[1]} --method lanczos"
        yield Case("image resize", arguments, peers, look_alike(4))


VOLUME_PAIR = """
from scipy.ndimage import affine_transform
v = load('volume.npy')
side = v.shape[2] + 2 * int(np.ceil((np.hypot(v.shape[0], v.shape[2]) - v.shape[2]) / 2))
def view(angle):
    c, s = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turn, shape = np.array([[c, 0, s], [0, 1, 0], [-s, 0, c]]), np.array([side, v.shape[1], side])
    return affine_transform(v, turn, (np.array(v.shape) - 1 - turn @ (shape - 1)) / 2, tuple(shape), order=1).max(0)
np.save('out.npy', np.hstack([view(27), view(33)]))
"""


def views() -> Iterator[Case]:
    unwrap = ffmpeg("-i cube.jpg -vf v360=c1x6:e out.jpg")
    yield Case("image unwrap", "cube.jpg out.jpg --from cube", unwrap, look_alike(5))
    yield Case("image cube", "map.jpg out.jpg", ffmpeg("-i map.jpg -vf v360=e:c1x6 out.jpg"), look_alike(5))
    peers = vips("join photo.jpg right.jpg out.jpg horizontal")
    peers |= ffmpeg("-i photo.jpg -i right.jpg -lavfi hstack out.jpg")
    yield Case("image stereo", "photo.jpg right.jpg out.jpg --mode side-by-side", peers, look_alike(3))
    arguments = "volume.npy out.npy --angle 30 --mode side-by-side"
    yield Case("image volume", arguments, numpy(VOLUME_PAIR), look_alike(0.1))
    for drawing in ("busy.svg", "plain.svg"):
        yield Case("draw", f"{drawing} out.png", {"resvg": f"resvg {drawing} out.png"}, look_alike(5))


def videos() -> Iterator[Case]:
    yield Case("video", "clip.y4m out.y4m --blur 2", ffmpeg("-i clip.y4m -vf gblur=2 out.y4m"), look_alike(2))
    scale = "-vf scale=640:360:flags=bilinear"
    yield Case("video", "clip.y4m out.y4m --size 640x360", ffmpeg(f"-i clip.y4m {scale} out.y4m"), look_alike(2))
    to_nv12 = ffmpeg("-i clip.y4m -f rawvideo -pix_fmt nv12 out.nv12")
    yield Case("video", "clip.y4m out.nv12 --matrix bt709 --input-matrix bt709", to_nv12, same_bytes)
    yield Case("video", "clip.mp4 out.y4m", ffmpeg("-i clip.mp4 out.y4m"), look_alike(2))
    arguments = "clip.mp4 out.mp4 --size 640x360 --encoder software"
    yield Case("video", arguments, ffmpeg(f"-i clip.mp4 {scale} -crf 18 out.mp4"), look_alike(3))


CASES = [case for area in (arrays, tables, filters, views, videos) for case in area()]

# These report on the machine or on the program, and process no data.
WITHOUT_PEER = {"bench", "completion", "devices", "displays", "doctor", "inspect", "occupancy", "top", "verify"}
