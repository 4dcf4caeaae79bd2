"""isobit draw."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from driver import devices_under_test, refused, run, succeed
from PIL import Image

FLAG = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 2">
<rect width="2" height="2" fill="#39d"/><rect x="2" width="1" height="2" fill="red" opacity=".4"/>
</svg>"""
FLAG_ROW = [[51, 153, 221, 255]] * 2 + [[255, 0, 0, 102], [0, 0, 0, 0]]


def pixels(name):
    return np.asarray(Image.open(name))


def drawn(content, *options):
    Path("in.svg").write_bytes(content.encode() if isinstance(content, str) else content)
    result = run("draw", "in.svg", "out.png", *options)
    assert (result.returncode, result.stdout) == (0, b""), result.stderr
    return pixels("out.png"), result.stderr.decode()


def test_sizes_and_background():
    picture, warnings = drawn(FLAG)
    assert (picture.tolist(), warnings) == ([FLAG_ROW] * 2, "")
    np.testing.assert_array_equal(drawn(FLAG, "--width", "40")[0], picture.repeat(10, 0).repeat(10, 1))
    assert drawn(FLAG, "--height", "6")[0].shape == (6, 12, 4)
    assert drawn(FLAG, "--width", "4", "--height", "4")[0][:, 0, 3].tolist() == [0, 255, 255, 0]
    assert drawn(FLAG, "--background", "white")[0][0, 2:].tolist() == [[255, 153, 153, 255], [255] * 4]
    succeed("draw", "in.svg", "out.jpg", "--width", "64")
    assert pixels("out.jpg")[16, 60].tolist() == [255] * 3


def test_every_device_writes_the_same_file():
    content = (Path(__file__).parents[1] / "paths/svg_seeds/paths.svg").read_bytes()
    files = {succeed("draw", "-", "-", "--device", device, input=content) for device in ["cpu", *devices_under_test()]}
    assert [file[:4] for file in files] == [b"\x89PNG"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_encodings_and_line_ends(encoding):
    text = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n<!-- caf\xe9 -->\n{FLAG}\n'
    assert drawn(text.replace("\n", "\r\n").encode(encoding))[0].tolist() == [FLAG_ROW] * 2


def test_warnings_name_what_is_not_drawn():
    content = FLAG.replace("</svg>", "<text>a</text>\n<g filter='url(#f)' fill='&#27;[2J'/></svg>")
    picture, warnings = drawn(content)
    assert picture.tolist() == [FLAG_ROW] * 2
    assert warnings.splitlines()[0] == "isobit: warning: in.svg: line 3: <text> is not supported, and is not drawn"
    assert "line 4: the attribute 'filter'" in warnings
    assert "\x1b" not in warnings
    assert "--strict" in refused("draw", "in.svg", "strict.png", "--strict")
    assert not Path("strict.png").exists()


def test_nothing_outside_the_file_is_opened():
    # Opening a pipe that has no writer would block until the test's time runs out.
    os.mkfifo("pipe")
    picture, warnings = drawn(
        f"""<?xml-stylesheet href="pipe"?><!DOCTYPE svg SYSTEM "pipe" [<!ENTITY outer SYSTEM "{Path("pipe").resolve()}">
        <!ENTITY inner "<rect width='2' height='2'/>">]><svg width="2" height="2">&outer;&inner;
        <style>@import "pipe";</style><use href="pipe#a"/><image href="pipe"/>
        <rect width="2" height="2" fill="url(pipe#a)"/></svg>"""
    )
    assert not picture.any()
    for name in ("xml-stylesheet", "entities are not expanded", "@import", "<use>", "<image>", "a fill refers"):
        assert name in warnings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "in.svg: this is not SVG: it is empty"),
        (b"\x89PNG\r\n", "in.svg: this is not SVG"),
        (gzip.compress(FLAG.encode(), mtime=0), "gunzip"),
        (FLAG[:-20].encode(), "in.svg: line 2: the XML is malformed or truncated"),
        (b"<svg viewBox='0 0 9 9'>\n<path d='M0 0L9 nan'/></svg>", "in.svg: line 2: <path>: path data, at character 8"),
        (b"<svg width='1e6' height='1e6'/>", "1000000 x 1000000 is past the limit of 268435456 pixels"),
    ],
)
def test_bad_input_leaves_the_output_alone(content, message):
    Path("in.svg").write_bytes(content)
    Path("out.png").write_text("old")
    assert message in refused("draw", "in.svg", "out.png")
    assert (sorted(os.listdir()), Path("out.png").read_text()) == (["in.svg", "out.png"], "old")


def test_bad_arguments():
    Path("in.svg").write_text(FLAG)
    for option, value in [("--width", "0"), ("--width", "1.5"), ("--height", "9" * 30), ("--background", "bleu")]:
        assert option in refused("draw", "in.svg", "out.png", option, value, status=2)
    assert ".png" in refused("draw", "in.svg", "out.svg", status=2)
    assert "absent.svg: cannot open" in refused("draw", "absent.svg", "out.png")
    assert "absent/out.png" in refused("draw", "in.svg", "absent/out.png")
    assert "256 MiB" in refused("draw", "/dev/zero", "out.png")
    Path("link.png").symlink_to("in.svg")
    assert "would replace the input" in refused("draw", "in.svg", "link.png")
    assert (sorted(os.listdir()), Path("in.svg").read_text()) == (["in.svg", "link.png"], FLAG)
