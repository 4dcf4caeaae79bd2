#!/usr/bin/env python3
"""Draws the ratios in the table of docs/performance.md as docs/performance.svg."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree as ET

DOCS = Path(__file__).resolve().parent.parent / "docs"
PANELS = {
    "Ratio": "H100, beside the fastest peer",
    "CPU, 2 cores": "Two CPU cores, beside NumPy",
    "CPU, 16 cores": "16 CPU cores, beside NumPy",
}
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64, 128)
LABEL_WIDTH, PANEL_WIDTH, GAP, TOP, ROW_HEIGHT = 230, 240, 50, 50, 17
FASTER, SLOWER = "#2166ac", "#d6604d"


@dataclass(frozen=True)
class Row:
    label: str
    ratios: dict[str, float]


def read_rows(markdown: str) -> list[Row]:
    """The rows of the first table that has every panel's column."""
    lines = ([cell.strip(" *`") for cell in line.split("|")[1:-1]] for line in markdown.splitlines())
    heading = next(cells for cells in lines if set(PANELS) <= set(cells))
    next(lines)
    rows = (dict(zip(heading, cells, strict=True)) for cells in itertools.takewhile(bool, lines))
    return [
        Row(f"{row['Work']}, {row['Type']}", {name: float(row[name]) for name in PANELS if row[name]}) for row in rows
    ]


def add(parent: ET.Element, tag: str, text: str | None = None, **attributes: float | str) -> None:
    values = {name.replace("_", "-"): v if isinstance(v, str) else f"{v:.1f}" for name, v in attributes.items()}
    ET.SubElement(parent, tag, values).text = text


def draw_panel(svg: ET.Element, left: float, column: str, rows: list[Row]) -> None:
    def x_of(ratio: float) -> float:
        shown = min(max(ratio, TICKS[0]), TICKS[-1])
        return left + PANEL_WIDTH * math.log(shown / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])

    bottom = TOP + ROW_HEIGHT * len(rows)
    add(svg, "text", PANELS[column], x=left, y=18, font_weight="bold")
    for tick in TICKS:
        x = x_of(tick)
        add(svg, "line", x1=x, x2=x, y1=TOP - 6, y2=bottom, stroke="#000" if tick == 1 else "#ddd")
        add(svg, "text", f"{tick:g}", x=x, y=TOP - 10, text_anchor="middle")
    for index, row in enumerate(rows):
        if (ratio := row.ratios.get(column)) is not None:
            start, end = sorted((x_of(1), x_of(ratio)))
            colour, y = FASTER if ratio >= 1 else SLOWER, TOP + ROW_HEIGHT * index
            add(svg, "rect", x=start, y=y + 2, width=max(end - start, 1), height=ROW_HEIGHT - 4, fill=colour)
            add(svg, "text", f"{ratio:.2f}", x=end + 4, y=y + 12, fill=colour)


def chart(markdown: str) -> str:
    rows = read_rows(markdown)
    width, height = LABEL_WIDTH + len(PANELS) * (PANEL_WIDTH + GAP), TOP + ROW_HEIGHT * len(rows) + 10
    size = {"width": str(width), "height": str(height), "font-family": "sans-serif", "font-size": "12"}
    svg = ET.Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    add(svg, "rect", width=width, height=height, fill="#fff")
    for index, row in enumerate(rows):
        add(svg, "text", row.label, x=LABEL_WIDTH - 16, y=TOP + ROW_HEIGHT * index + 12, text_anchor="end")
    for index, column in enumerate(PANELS):
        draw_panel(svg, LABEL_WIDTH + index * (PANEL_WIDTH + GAP), column, rows)
    ET.indent(svg, "")
    return ET.tostring(svg, encoding="unicode") + "\n"


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(chart((DOCS / "performance.md").read_text("utf-8")), "utf-8")
