"""isobit.paths. The drawing itself is tested in C++; here each argument must reach its place."""

import copy
from concurrent.futures import ThreadPoolExecutor

import isobit as ib
import numpy as np
import pytest
from isobit.paths import Color, Gradient, Path, PreparedScene, Scene, SvgWarning, Transform, draw, load_svg, parse_svg
from support import assert_same, device_names


def svg(content):
    return np.asarray(draw(parse_svg(f"<svg width='60' height='50'>{content}</svg>")))


def test_methods_draw_what_svg_does():
    path = Path().move_to(5, 6).line_to(40, 9).quad_to(55, 12, 50, 30).cubic_to(45, 60, 30, 20, 25, 40)
    path.arc_to(9, 5, 30, True, False, 12, 35).close().append("M0 0 30 2 9 20", Transform.translate(15, 9))
    data = "M5 6 40 9 Q55 12 50 30 C45 60 30 20 25 40 A9 5 30 1 0 12 35 Z M15 9 45 11 24 29"
    scene = Scene(60, 50)
    with scene.group(0.8, Transform.rotate(9, (30, 20)) @ Transform.skew_x(5) @ "skewY(3)"):
        scene.fill(path, "#39d", rule="evenodd", transform=Transform.scale(0.9))
        scene.stroke(data, (1, 0, 0, 0.5), 3, join="bevel", cap="round", dashes=np.array([19, 5]), dash_offset=2)
    scene.stroke(path, Color(0, 0, 1), 2, miter_limit=1.2, transform=(1, 0, 0, 0.5, 2, 3))
    expected = svg(f"""<g opacity='.8' transform='rotate(9 30 20) skewX(5) skewY(3)'>
        <path d='{data}' fill='#39d' fill-rule='evenodd' transform='scale(.9)'/>
        <path d='{data}' fill='none' stroke='red' stroke-opacity='.5' stroke-width='3' stroke-linejoin='bevel'
         stroke-linecap='round' stroke-dasharray='19 5' stroke-dashoffset='2'/></g>
        <path d='{data}' fill='none' stroke='blue' stroke-width='2' stroke-miterlimit='1.2'
         transform='matrix(1 0 0 .5 2 3)'/>""")
    assert expected[..., 3].mean() > 50
    assert repr(scene) == "<Scene of 60 x 50, with 3 shapes>"
    for device in device_names():
        picture = draw(scene, device=device)
        assert picture.device == ib.Device(device)
        assert_same(picture.to_device("cpu"), expected)


@pytest.mark.parametrize(
    ("path", "element"),
    [
        (Path.rect(3, 4, 40, 30, 9), "rect x='3' y='4' width='40' height='30' rx='9'"),
        (Path.rect(3, 4, 40, 30, 9, 2), "rect x='3' y='4' width='40' height='30' rx='9' ry='2'"),
        (Path.circle(20, 25, 9), "circle cx='20' cy='25' r='9'"),
        (Path.ellipse(20, 25, 9, 4), "ellipse cx='20' cy='25' rx='9' ry='4'"),
        (Path.polyline(np.array([[1, 40, 9], [2, 5, 30]]).T), "polyline points='1 2 40 5 9 30'"),
        (Path.polygon([(1, 2), (40, 5), (9, 30)]), "polygon points='1 2 40 5 9 30'"),
        (Path.polygon([]), "polygon"),
    ],
)
def test_shapes(path, element):
    assert_same(draw(Scene(60, 50).stroke(path, "red")), svg(f"<{element} fill='none' stroke='red'/>"))


def test_a_prepared_scene_is_a_snapshot():
    path = Path("M0 0 H1 V1 H0")
    scene = Scene(2, 1).fill(path, "red")
    twin = copy.copy(path)
    path.line_to(9, 0)
    prepared = PreparedScene(scene, width=4, background="blue")
    scene.fill(path, "lime")
    assert (prepared.shape, prepared.edges, prepared.device) == ((2, 4, 4), 4, ib.Device("cpu"))
    assert prepared.draw().tolist() == [[[255, 0, 0, 255]] * 2 + [[0, 0, 255, 255]] * 2] * 2
    assert_same(draw(Scene(2, 1).fill(twin, "red"), height=2, background=(0, 0, 1)), prepared.draw())


def test_threads_can_share_a_scene():
    scene = Scene(400, 1)

    def add(x):
        scene.fill(Path.rect(x, 0, 1, 1), "red")
        return draw(scene)[0, x, 3].item()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(add, range(400))) == {255}


def test_gradients_clips_and_masks_draw_what_svg_does():
    stops = [(0, "red"), (1, (0, 0, 1, 0.5))]
    scene = Scene(60, 50)
    with scene.group():
        with scene.clip("M0 0H50V40H0M9 9H20V20", rule="evenodd", transform="translate(3 4)"):
            scene.fill("M0 0H60V50", Gradient.linear((5, 0), (20, 9), stops, spread="reflect", transform="scale(2)"))
            glow = Gradient.radial((30, 20), 15, stops, focus=(25, 20), focus_radius=2)
            scene.antialias(False).stroke("M0 9L60 40", glow, 9, dashes=[1], path_length=5).antialias(True)
        with scene.mask("luminance"):
            scene.fill(Path.circle(30, 25, 24), "#ccc")
    expected = svg("""<linearGradient id='l' gradientUnits='userSpaceOnUse' x1='5' x2='20' y2='9' spreadMethod='reflect'
        gradientTransform='scale(2)'><stop stop-color='red'/><stop offset='1' stop-color='blue' stop-opacity='.5'/>
        </linearGradient><radialGradient id='r' href='#l' cx='30' cy='20' r='15' fx='25' fr='2' spreadMethod='pad'
        gradientTransform=''/>
        <mask id='m' maskUnits='userSpaceOnUse'><circle cx='30' cy='25' r='24' fill='#ccc'/></mask>
        <clipPath id='c' transform='translate(3 4)'><path d='M0 0H50V40H0M9 9H20V20' clip-rule='evenodd'/></clipPath>
        <g clip-path='url(#c)' mask='url(#m)'><path d='M0 0H60V50' fill='url(#l)'/><path d='M0 9L60 40' stroke='url(#r)'
        stroke-width='9' stroke-dasharray='1' pathLength='5' shape-rendering='crispEdges'/></g>""")
    assert len(np.unique(expected.reshape(-1, 4), axis=0)) > 100
    assert_same(draw(scene), expected)


def test_a_str_is_text_whatever_encoding_it_declares():
    with pytest.warns(SvgWarning, match="'#\xe9'"):
        parse_svg("<?xml version='1.0' encoding='latin1'?><svg><use href='#\xe9'/></svg>")


def test_svg_files_warn_and_fail(tmp_path):
    file = tmp_path / "a.svg"
    file.write_text("<svg viewBox='0 0 4 2'><text>a</text></svg>")
    with pytest.raises(OSError, match=r"line 1: <text> cannot be drawn.*skip_unsupported"):
        load_svg(file)
    with pytest.warns(SvgWarning, match="<text>") as caught:
        scene = load_svg(file, skip_unsupported=True)
    assert (caught[0].filename, scene.warnings, scene.width) == (__file__, (str(caught[0].message),), 4)
    file.write_text("<svg viewBox='0 0 4 2'><path d='M0'/></svg>")
    with pytest.raises(OSError, match=r"a\.svg: line 1: <path>"):
        load_svg(file)
    with pytest.raises(FileNotFoundError):
        load_svg(tmp_path / "absent.svg")


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda s: Path("M0 0 L"), ValueError, "character 7"),
        (lambda s: Path().move_to(np.nan, 0), ValueError, "finite"),
        (lambda s: Path().move_to("1", 0), TypeError, "a number"),
        (lambda s: Path.polygon([[0, np.inf]]), ValueError, "finite"),
        (lambda s: Path.polyline([1, 2, 3, 4]), ValueError, r"shape \(4,\)"),
        (lambda s: s.fill("", (255, 0, 0)), ValueError, "from 0 to 1, not 255"),
        (lambda s: s.fill("", (0, 0)), ValueError, "3 or 4 numbers"),
        (lambda s: s.fill("", "red", rule="odd"), ValueError, "nonzero, evenodd"),
        (lambda s: s.fill("", "red", transform=(1, 2)), ValueError, "6 numbers"),
        (lambda s: s.fill(s, "red"), TypeError, "expected a Path"),
        (lambda s: draw("a.svg"), TypeError, "load_svg"),
        (lambda s: draw(s, width=0), ValueError, "at least 1"),
        (lambda s: draw(s, width=10**5), ValueError, "past the limit"),
        (lambda s: parse_svg("<svg"), ValueError, "malformed"),
    ],
)
def test_a_mistake_names_its_cause(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(Scene(1, 1))
