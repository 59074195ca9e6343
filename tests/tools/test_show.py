"""`Renderer.show`. Most tests have no window, and read the picture that one would get."""

import subprocess
import sys

import numpy as np
import pytest
from programs import COPY, FLAT, hlsl

import rendergraph as rg
from rendergraph.app.renderer import engine_of
from rendergraph.binding.texels import Texels
from rendergraph.core.formats import FORMATS
from rendergraph.engine.results.previews import preview
from rendergraph.graph.display import Display, checked_sight
from rendergraph.tools.overlay_images import images_of

PICTURE, SIZE = "renderer.show/picture", (6, 4)
COUNT = hlsl("Texture2D<float> before; float ps_main() : SV_Target { return before[uint2(0, 0)] + 1; }")


def show(renderer, name, after=None, range=None):
    engine = engine_of(renderer)
    engine.show(name and checked_sight(engine.graph, name, after, range, "show"))


def shown(renderer, name, **options):
    show(renderer, name, **options)
    return renderer.render(PICTURE)[PICTURE][..., :3].astype(int)


def blank(space="default"):
    graph = rg.Graph(space=space)
    graph.render_pass("clear", color="screen")
    return graph


def numbers(format, low, high):
    values = np.random.default_rng(1).uniform(low, high, (4, 6, format.channels))
    return (values if format.channels > 1 else values[..., 0]).astype(format.dtype)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("r8", 0, 255),
        ("bgra8_srgb", 0, 255),
        ("rg16", 0, 65535),
        ("rgba8_snorm", -127, 127),
        ("rgb10a2", 0, 1),
        ("rg11b10f", 0, 30),
        ("rgba16f", 0, 1),
        ("rg16f", -0.01, 0.02),
        ("r32f", 2, 900),
        ("r8ui", 0, 4),
        ("rg32ui", 0, 2**32 - 1),
        ("rgba16i", -999, 999),
        ("depth", 0.97, 0.99),
    ],
)
def test_each_kind_of_format_looks_as_in_a_report(device, name, low, high):
    graph, format = blank(), FORMATS[name]
    graph.image("x", name, persistent=True)
    content = numbers(format, low, high)
    if name == "r32f":
        content[0, :2] = np.nan, np.inf
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        renderer.write("x", content)
        picture = shown(renderer, "x")
        expected = preview(renderer.read("x"), Texels(format, SIZE, 1, False, False)).pixels
    assert np.abs(picture - expected).max() <= 1 and np.ptp(picture) > 100


@pytest.mark.parametrize("space", ["default", "opengl"])
@pytest.mark.parametrize("kind", [{"layers": 3}, {"cube": True}, {"slices": 6}])
def test_a_part_is_upright_and_keeps_its_shape(device, space, kind):
    graph = blank(space)
    graph.image("x", "r8", size=(4, 4), mips=2, persistent=True, **kind)
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        content = np.random.default_rng(2).integers(0, 256, renderer.read(rg.View("x", mip=1)).shape, np.uint8)
        renderer.write(rg.View("x", mip=1), content)
        picture = shown(renderer, rg.View("x", mip=1, layer=2))
    assert np.array_equal(picture[:, 1:5, 0], content[2].repeat(2, 0).repeat(2, 1))
    assert np.abs(picture[:, [0, 5]] - 25.5).max() < 1


@pytest.mark.parametrize("space", ["default", "opengl"])
def test_a_picked_texel_is_exact_and_counted_from_the_top_left(device, space):
    graph, content = blank(space), numbers(FORMATS["rg32i"], -(2**31), 2**31 - 1)
    graph.image("x", "rg32i", persistent=True)
    display = Display(graph, "look", rg.View("x"), images_of(graph, SIZE)["x"], own_size=True)
    display.pick(5, 1, SIZE)
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        renderer.write("x", content)
        measures = display.decode(renderer.render(display.measures)[display.measures])
    assert measures.picked == tuple(content[1, 5]) and measures.span == pytest.approx((content.min(), content.max()))


@pytest.mark.parametrize("samples", [1, 4])
def test_depth_stencil_and_several_samples(device, samples):
    graph = blank()
    graph.image("z", "depth_stencil", clear=(0.4, 9), samples=samples)
    graph.image("ids", "r32i", clear=-3, samples=samples)
    graph.render_pass("draw", color="ids", depth="z")
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        assert (shown(renderer, "z") == 102).all()
        assert (shown(renderer, rg.View("z", stencil=True), range=(0, 15)) == 153).all()
        assert (shown(renderer, "ids", range=(-2, -7)) == 51).all()


def test_it_is_as_that_pass_group_or_last_turn_left_it(device):
    graph, add = blank(), rg.Pipeline(FLAT, blend="add")
    graph.image("sum", "rgba16f")
    with graph.group("first") as group:
        first = graph.fullscreen_pass("first", add, color="sum", bind={"color": (1, 1, 1, 1)})
        with graph.loop("loop", 3):
            graph.fullscreen_pass("turn", add, color="sum", bind={"color": (2, 2, 2, 2)})
            graph.fullscreen_pass("more", add, color="sum", bind={"color": (10, 10, 10, 10)})
    graph.fullscreen_pass("last", add, color="sum", bind={"color": (100, 100, 100, 100)})
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        for after, expected in (first, 1), ("turn", 27), ("loop", 37), ("first", 37), (group, 37), (None, 137):
            assert (shown(renderer, "sum", after=after, range=(0, 255)) == expected).all(), after
        graph.groups["loop"].times = 0
        assert (shown(renderer, "sum", after="turn", range=(0, 255)) == 1).all()


def test_looking_changes_no_result_and_a_steady_frame_records_nothing(device):
    graph = rg.Graph()
    graph.image("count", "r32f")
    graph.fullscreen_pass("count", COUNT, color="count", bind={"before": rg.previous("count")})
    bake = rg.Pipeline(FLAT, blend="add")
    graph.image("baked", "rgba16f", persistent=True)
    graph.fullscreen_pass("bake", bake, color="baked", bind={"color": (0.25, 0, 0, 1)}, once=True)
    graph.fullscreen_pass("copy", COPY, color="screen", bind={"src": "baked"})
    names = list(graph.passes), list(graph.frame_buffer)
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        sights = [(None,), ("count", "count"), ("baked", "bake"), (rg.previous("count"),), ("screen",), (None,)]
        for number, sight in enumerate(sights, 1):
            show(renderer, *sight)
            frame = renderer.render(["screen", "count"])
            assert (frame["count"] == number).all() and (frame["screen"] == (64, 0, 0, 255)).all()
            assert set(frame) == {"screen", "count"}
            assert (list(graph.passes), list(graph.frame_buffer)) == names
        for _ in range(4):
            shown(renderer, "baked", range=(0, 1))
        before = renderer.stats
        assert [shown(renderer, "baked", range=(0, high))[0, 0, 0] for high in (0.25, 1.25, 1)] == [255, 51, 64]
        assert (renderer.stats.plans, renderer.stats.recordings) == (before.plans, before.recordings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("depht",), 'no image "depht". Did you mean "depth"'),
        (("numbers",), "That is a buffer"),
        (("depth", "drwa"), 'no pass or group "drwa"'),
        (("depth", "clear"), '"depth", which no pass has written by the end of "clear".*"draw"'),
        (("unused",), '"unused", which no pass has written'),
        ((rg.View("depth", stencil=True),), "has no stencil"),
        ((rg.View("depth", layer=1),), "has 1 mips and 1 layers"),
        ((rg.View("depth", rect=(0, 0, 1, 1)),), "no rect="),
        (("depth", None, (1, 1)), "two different numbers"),
        (("depth", None, 3), "two different numbers"),
        (("depth", 3), "after"),
    ],
)
def test_a_mistake_is_named_and_the_renderer_goes_on(device, arguments, message):
    graph = blank()
    graph.buffer("numbers", nbytes=4)
    graph.image("unused")
    graph.render_pass("draw", depth=graph.image("depth", "depth"))
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        with pytest.raises(rg.GraphError, match=message):
            show(renderer, *arguments)
            renderer.render()
        with pytest.raises(rg.GraphError, match="has no window"):
            renderer.show("depth")
        renderer.show(None)
        renderer.render()


IN_A_WINDOW = """
import time
from PIL import ImageGrab
import rendergraph as rg
from rendergraph.spirv import slang

slang.find_library = lambda: None
graph = rg.Graph()
graph.image("screen", "rgba8_srgb", clear=(1, 0, 0, 1))
graph.image("other", clear=(0, 0.2, 1, 1))
graph.render_pass("clear", color=["screen", "other"], depth=graph.image("z", "depth", clear=0.4))
with rg.Window((320, 240)) as window, rg.Renderer(graph, window) as renderer:
    ticks = window.ticks()
    for name, colour in ("z", (102, 102, 102)), ("other", (0, 51, 255)), (None, (255, 0, 0)):
        renderer.show(name)
        while ImageGrab.grab().getpixel((160, 120)) != colour:
            assert next(ticks).time < 30, name
            assert (renderer.render("screen")["screen"] == (255, 0, 0, 255)).all()
"""


def test_a_real_window_shows_it_with_no_compiler(desktop, tmp_path):
    env = desktop | {"PATH": str(tmp_path), "RENDERGRAPH_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", IN_A_WINDOW], env=env, check=True, timeout=90)


@pytest.mark.parametrize(("persistent", "expected"), [(False, 10), (True, 15)])
def test_an_image_that_a_later_once_pass_draws_over(device, persistent, expected):
    graph, add = blank(), rg.Pipeline(hlsl("float k; float ps_main() : SV_Target { return k; }"), blend="add")
    graph.image("x", "r32f", persistent=persistent)
    graph.fullscreen_pass("first", add, color="x", bind={"k": 10}, once=True)
    graph.fullscreen_pass("second", add, color="x", bind={"k": 5}, once=True)
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        renderer.render("x")
        show(renderer, "x", after="first", range=(0, 255))
        for _ in range(2):
            frame = renderer.render([PICTURE, "x"])
            assert (frame[PICTURE][..., 0] == expected).all() and (frame["x"] == 15).all()
