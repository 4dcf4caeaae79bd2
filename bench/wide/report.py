#!/usr/bin/env python3
"""Draws every ratio of some runs' --json files as docs/ratios.svg, and prints their summary and worst rows."""

from __future__ import annotations

import argparse
import json
import math
import statistics
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

sys.path.append(str(Path(__file__).resolve().parents[1]))

from chart import DOCS, FASTER, SLOWER, add

TICKS = (1 / 16, 1 / 4, 1 / 2, 1, 2, 4, 16, 64)
LEFT, WIDTH, GAP, TOP, HEIGHT = 45, 240, 20, 30, 260

Timings = list[dict[str, Any]]


def ratio_of(timing: dict[str, Any]) -> float:
    return float(timing["theirs"] / timing["ours"])


def height_of(ratio: float) -> float:
    shown = min(max(ratio, TICKS[0]), TICKS[-1])
    return TOP + HEIGHT * math.log(TICKS[-1] / shown) / math.log(TICKS[-1] / TICKS[0])


def chart(runs: dict[str, Timings]) -> str:
    width, height = LEFT + len(runs) * (WIDTH + GAP), TOP + HEIGHT + 15
    size = {"width": str(width), "height": str(height), "font-family": "sans-serif", "font-size": "12"}
    svg = ET.Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    add(svg, "rect", width=width, height=height, fill="#fff")
    for tick in TICKS:
        y = height_of(tick)
        add(svg, "line", x1=LEFT, x2=width - GAP, y1=y, y2=y, stroke="#000" if tick == 1 else "#ddd")
        add(svg, "text", f"{tick:.2g}", x=LEFT - 6, y=y + 4, text_anchor="end")
    for panel, (name, timings) in enumerate(runs.items()):
        left, step = LEFT + panel * (WIDTH + GAP), WIDTH / len(timings)
        add(svg, "text", f"{name}: {len(timings)} cases", x=left, y=18, font_weight="bold")
        for colour, is_faster in ((SLOWER, False), (FASTER, True)):
            bars = "".join(
                f"M{left + (k + 0.5) * step:.2f} {height_of(1):.0f}V{height_of(ratio):.0f}"
                for k, ratio in enumerate(map(ratio_of, timings))
                if (ratio >= 1) == is_faster
            )
            add(svg, "path", d=bars, stroke=colour, stroke_width=f"{step:.2f}")
    ET.indent(svg, "")
    return ET.tostring(svg, encoding="unicode") + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="each file's name, less .json, is its run's")
    runs = {path.stem: sorted(json.loads(path.read_bytes()), key=ratio_of) for path in parser.parse_args().files}
    (DOCS / "ratios.svg").write_text(chart(runs), "utf-8")
    for name, timings in runs.items():
        for size in (*sorted({timing["size"] for timing in timings}), "all"):
            ratios = [ratio_of(timing) for timing in timings if size in (timing["size"], "all")]
            mean, under = statistics.geometric_mean(ratios), sum(ratio < 0.5 for ratio in ratios)
            print(
                f"{name}, {size}: geometric mean {mean:.2f}, worst {ratios[0]:.2f}, {under} of {len(ratios)} under 0.5"
            )
        for timing in timings[:10]:
            print(f"  {ratio_of(timing):.2f} {timing['case']}")


if __name__ == "__main__":
    main()
