"""The seeded files that commands read. Each is made in the current folder when a command line first names it."""

from __future__ import annotations

import random
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

Values = np.ndarray[Any, Any]


class Files:
    def __init__(self, seed: str, scale: float) -> None:
        """Sizes are within a fifth of `scale` times the large ones."""
        self.seed = seed
        self.scale = scale * random.Random(seed).uniform(0.8, 1.2)

    def words(self, line: str) -> list[str]:
        """A command line that is ready to run."""
        for name, make in MAKERS.items():
            if name in line and not Path(name).exists():
                make(self, name)
        return shlex.split(line)

    def save_output(self, name: str, line: str) -> None:
        """`line` has {} for the name."""
        subprocess.run([word.format(name) for word in self.words(line)], check=True)

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng(list(f"{self.seed} {name}".encode()))

    def length(self, large: int, axes: int = 2) -> int:
        """Even, as video needs."""
        return 2 * int(large * self.scale ** (1 / axes) / 2 + 1)

    def photo(self, name: str, height: int, width: int) -> Image.Image:
        """Detail at every scale, with edges and a sensor's noise. It compresses about as a photograph does."""
        rng = self.rng(name)
        total = np.zeros((height, width, 3), np.float32)
        for step in (2, 5, 16, 50, 200):
            cells = (height // step + 2, width // step + 2)
            coarse = rng.integers(0, 200, (*cells, 1), np.uint8) + rng.integers(0, 56, (*cells, 3), np.uint8)
            layer = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC), np.float32)
            total += ((layer // 64 * 64 + 32 if step == 50 else layer) - 128) * step**0.5 / 24
        total += 128 + 1.5 * rng.standard_normal(total.shape, np.float32)
        return Image.fromarray(total.clip(0, 255).astype(np.uint8))

    def save_photo(self, name: str, height: int, width: int) -> None:
        self.photo(name, height, width).save(name, quality=92)

    def save_matrix(self, name: str) -> None:
        np.save(name, self.rng(name).standard_normal((self.length(4000), self.length(5000)), np.float32))

    def save_volume(self, name: str) -> None:
        cells = self.rng(name).uniform(0, 1, (3, 3, 3))
        waves = np.sin(np.outer(np.linspace(0, np.pi, self.length(160, 3)), [1, 3, 5])) ** 2
        np.save(name, np.einsum("abc,za,yb,xc->zyx", cells, waves, waves, waves, optimize=True).astype(np.float32))

    def save_columns(self, name: str, **columns: Values) -> None:
        rows = zip(*(map(str, column.tolist()) for column in columns.values()), strict=True)
        Path(name).write_text("\n".join([",".join(columns), *map(",".join, rows), ""]))

    def save_sales(self, name: str) -> None:
        rng, rows = self.rng(name), self.length(2_000_000, 1)
        cities = np.array(["Oslo", "Lima", "New York", '"Washington, DC"', *(f"Port {k}" for k in range(60))])
        self.save_columns(
            name,
            id=rng.integers(0, 10**9, rows),
            day=(np.datetime64("2000-01-01") + rng.integers(0, 9000, rows)).astype(str),
            city=cities[rng.zipf(1.5, rows) % cities.size],
            items=rng.integers(1, 100, rows),
            price=rng.lognormal(3, 1, rows).round(2),
            latitude=rng.uniform(-90, 90, rows).round(6),
            wind=np.where(rng.random(rows) < 0.1, "", rng.exponential(5, rows).round(1).astype(str)),
        )

    def save_readings(self, name: str) -> None:
        self.save_columns(
            name, **dict(zip("abcd", self.rng(name).normal(size=(4, self.length(10**6, 1))), strict=True))
        )

    def save_drawing(self, name: str, paths: int, reach: float) -> None:
        rng, side = self.rng(name), self.length(2048)
        parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{side}" height="{side}" viewBox="0 0 1000 1000">']
        for k in range(paths):
            points = rng.uniform(0, 1000, 2) + rng.uniform(-reach, reach, (10, 2))
            start, *rest = (f"{x:.2f},{y:.2f}" for x, y in points)
            colour = f"#{rng.integers(1 << 24):06x}"
            paint = f'fill="{colour}" fill-opacity=".7"' if k % 4 else f'fill="none" stroke="{colour}"'
            parts.append(f'<path d="M{start}C{" ".join(rest)}Z" {paint}/>')
        Path(name).write_text("\n".join([*parts, "</svg>"]))

    def save_clip(self, name: str) -> None:
        """A pan across a photograph."""
        height, width, frames = self.length(1080), self.length(1920), 30
        self.save_photo("scene.bmp", height + frames, width + 3 * frames)
        pan = f"crop={width}:{height}:3*n:n,format=yuv420p"
        self.save_output(name, f"ffmpeg -v error -loop 1 -i scene.bmp -vf {pan} -frames:v {frames} {{}}")


def save_vips_mask(name: str, kernel: str) -> None:
    """libvips is fastest with whole numbers and a divisor."""
    weights = (1000 * np.load(kernel)).round()
    np.savetxt(name, weights, "%d", header=f"{weights.shape[1]} {weights.shape[0]} {weights.sum():.0f}", comments="")


def from_command(line: str) -> Callable[[Files, str], None]:
    return lambda files, name: files.save_output(name, line)


MAKERS: dict[str, Callable[[Files, str], object]] = {
    "a.npy": Files.save_matrix,
    "b.npy": Files.save_matrix,
    "same.npy": from_command("cp a.npy {}"),
    "volume.npy": Files.save_volume,
    "sales.csv": Files.save_sales,
    "readings.csv": Files.save_readings,
    "sales.ibt": from_command("isobit pack sales.csv {}"),
    "sales.parquet": from_command("duckdb -c \"COPY (FROM 'sales.csv') TO '{}'\""),
    "sales.duckdb": from_command("duckdb {} -c \"CREATE TABLE t AS FROM 'sales.csv'\""),
    "photo.jpg": lambda files, name: files.save_photo(name, files.length(3000), files.length(4000)),
    "right.jpg": lambda files, name: files.save_photo(name, files.length(3000), files.length(4000)),
    "photo.png": lambda files, name: files.save_photo(name, files.length(2000), files.length(3000)),
    "cube.jpg": lambda files, name: files.save_photo(name, 6 * files.length(1024), files.length(1024)),
    "map.jpg": lambda files, name: files.save_photo(name, 2 * files.length(1024), 4 * files.length(1024)),
    "kernel.npy": lambda _, name: np.save(name, np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1]) / 81),
    "streak.npy": from_command("isobit eval 'motion_kernel(15, 30)' -o {}"),
    "kernel.mat": lambda files, name: save_vips_mask(name, *files.words("kernel.npy")),
    "streak.mat": lambda files, name: save_vips_mask(name, *files.words("streak.npy")),
    "busy.svg": lambda files, name: files.save_drawing(name, files.length(10_000), 40),
    "plain.svg": lambda files, name: files.save_drawing(name, 30, 300),
    "clip.y4m": Files.save_clip,
    "clip.mp4": from_command("ffmpeg -v error -i clip.y4m -preset veryfast {}"),
}
