"""Parts of images and buffers, read and written, against numpy's slices."""

import time

import numpy as np
import pytest
from planner.harsh import harsh
from programs import COPY, FLAT, glsl

import rendergraph as rg

SPACES = pytest.mark.parametrize("space", ["default", "opengl"])


def numbered(*shape, dtype="f4"):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


@SPACES
@pytest.mark.parametrize(
    ("format", "channels", "dtype"), [("r32f", (), "f4"), ("bgra8", (4,), "u1"), ("r8ui", (), "u1")]
)
def test_a_rectangle_is_read_and_written_from_the_top_left(device, space, format, channels, dtype):
    graph = rg.Graph(space=space)
    graph.image("atlas", format, size=(14, 10), mips=2, layers=2, persistent=True)
    expected, patch = numbered(2, 5, 7, *channels, dtype=dtype), 200 + numbered(2, 3, *channels, dtype=dtype)
    whole, part = rg.View("atlas", mip=1), rg.View("atlas", mip=1, rect=(2, 1, 5, 3))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write(whole, expected)
        for x in 0, 3:
            renderer.write(rg.View("atlas", mip=1, layer=1, rect=(x, 1, 3, 2)), patch)
            expected[1, 1:3, x : x + 3] = patch
        frame = renderer.render([whole, part])
        np.testing.assert_array_equal(frame[whole], expected)
        np.testing.assert_array_equal(frame[part], expected[:, 1:4, 2:7])
        np.testing.assert_array_equal(renderer.read(part), expected[:, 1:4, 2:7])
        assert set(frame) == {whole, part}
        assert "rect (2, 1, 5, 3)" in frame._repr_html_()


@SPACES
def test_a_cube_is_never_turned_over_and_floats_are_fractions(device, space):
    graph, faces = rg.Graph(space=space), numbered(6, 4, 4)
    graph.image("cube", "r32f", size=(4, 4), cube=True, persistent=True)
    pixel, corner = rg.View("cube", rect=(0, 0, 1, 1)), rg.View("cube", rect=(0, 0, 1.0, 0.25))
    assert pixel != rg.View("cube", rect=(0, 0, 1.0, 1.0))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("cube", faces)
        frame = renderer.render([pixel, corner])
    np.testing.assert_array_equal(frame[pixel], faces[:, :1, :1])
    np.testing.assert_array_equal(frame[corner], faces[:, :1])


def test_depth_and_stencil_have_rectangles_of_their_own(device):
    graph = rg.Graph()
    graph.image("z", "depth_stencil", size=(3, 3), clear=(0.5, 7), persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write(rg.View("z", rect=(1, 0, 1, 1)), [[0.25]])
        renderer.write(rg.View("z", rect=(2, 0, 1, 1), stencil=True), [[9]])
        depth, stencil = (rg.View("z", rect=(0, 0, 3, 1), stencil=each) for each in (False, True))
        frame = renderer.render([depth, stencil])
    np.testing.assert_allclose(frame[depth], [[0.5, 0.25, 0.5]], atol=1e-6)
    assert frame[stencil].tolist() == [[7, 7, 9]]


@pytest.mark.parametrize("samples", [1, 4])
def test_picking_under_a_moving_mouse_copies_one_pixel_and_records_no_frame(device, samples):
    graph = rg.Graph()
    graph.image("ids", "r32ui", samples=samples)
    shader = glsl(
        "layout(location = 0) out uint id; void main() { id = uint(gl_FragCoord.x) + 100 * uint(gl_FragCoord.y); }"
    )
    graph.fullscreen_pass("ids", shader, color="ids")
    with rg.Renderer(graph, (64, 48), device=device) as renderer:
        for _ in range(3):
            renderer.render(rg.View("ids", rect=(0, 0, 1, 1)))
        before = renderer.stats
        views = [rg.View("ids", rect=(step, 47 - step, 1, 1)) for step in range(40)]
        frames = [renderer.render(view) for view in views]
        assert {frame._results[view].nbytes for view, frame in zip(views, frames, strict=True)} == {4}
        picked = [np.from_dlpack(frames[0].tensor(views[0]), device="cpu").item()]
        picked += [frame[view].item() for view, frame in zip(views[1:], frames[1:], strict=True)]
        assert picked == [step + 100 * (47 - step) for step in range(40)]
        assert (renderer.stats.plans, renderer.stats.recordings) == (before.plans, before.recordings)


@pytest.mark.parametrize("rect", [(0, 0, 1), (0, 0, 0, 1), (0, 0, 1, -1), (0, np.nan, 1, 1), "left", 3])
def test_what_is_no_rectangle_is_refused_at_once(rect):
    with pytest.raises(rg.GraphError, match='View "a": rect'):
        rg.View("a", rect=rect)


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (rg.View("a", rect=(3, 0, 2, 1)), "reaches outside 4x4. Keep it inside"),
        (rg.View("a", rect=(0, -1, 1, 1)), "reaches outside 4x4"),
        (rg.View("a", rect=(2.0, 2.0, 1, 1)), "give pixels as ints"),
        (rg.View("a", rect=(0, 0, 0.01, 1)), "is empty"),
        (rg.View("b", rect=(0, 0, 1, 1)), "rect= is for images"),
    ],
)
def test_a_rectangle_that_does_not_fit_leaves_the_renderer_usable(device, view, message):
    graph = rg.Graph()
    graph.image("a", "r32f", clear=2, persistent=True)
    graph.buffer("b", [1.0])
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        for attempt in renderer.render, renderer.read, lambda view: renderer.write(view, [[0]]):
            with pytest.raises(rg.GraphError, match=message):
                attempt(view)
        assert renderer.stats.frames == 0
        assert (renderer.render("a")["a"] == 2).all()


@pytest.mark.parametrize(
    "add",
    [
        lambda graph, view: graph.fullscreen_pass("p", FLAT, color=view, bind={"color": (1, 1, 1, 1)}),
        lambda graph, view: graph.fullscreen_pass("p", COPY, color="screen", bind={"src": view}),
        lambda graph, view: graph.fullscreen_pass("p", COPY, color="screen", bind={"src": rg.previous(view)}),
        lambda graph, view: graph.custom_pass("p", print, writes=view),
        lambda graph, view: graph.mipmap_pass("p", view),
    ],
)
def test_passes_that_cannot_use_a_rectangle_refuse_it(add):
    graph = rg.Graph()
    add(graph, rg.View(graph.image("a", mips=True, persistent=True), rect=(0, 0, 1, 1)))
    with pytest.raises(rg.GraphError, match=r'pass "p".*rect'):
        rg.plan(graph, (4, 4))


LIGHT = np.dtype([("color", "f4", 3), ("power", "f4"), ("range", "f4")])
USERS = {
    "none": (None, numbered(6, 3)),
    "doubles": (None, numbered(6, 2, dtype="f8")),
    "padded": ("buffer B { vec3 rows[]; } b; void main() { b.rows[0] += 0; }", numbered(6, 3)),
    "fixed": ("buffer B { vec3 rows[6]; } b; void main() { b.rows[0] += 0; }", numbered(6, 3)),
    "grid": ("buffer B { vec3 rows[]; } b; void main() { b.rows[0] += 0; }", numbered(6, 2, 3)),
    "structs": (
        "struct L { vec3 color; float power, range; }; buffer B { L rows[]; } b; void main() { b.rows[0].power += 0; }",
        numbered(6, 5).view(LIGHT)[:, 0],
    ),
}


@pytest.mark.parametrize("user", USERS)
def test_an_offset_counts_rows_however_the_shader_lays_them_out(device, user):
    (source, data), graph = USERS[user], rg.Graph()
    graph.buffer("b", data)
    if source:
        graph.compute_pass("touch", glsl("layout(local_size_x = 1) in; layout(std430) " + source), threads=1)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("b", data[:2], offset=4)
        renderer.write("b", data[:2], offset=3)
        renderer.write("b", data[5:])
        renderer.write("b", data[:0], offset=1)
        with pytest.raises(rg.BindingError, match="at offset=5 ends at byte"):
            renderer.write("b", data[:2], offset=5)
        np.testing.assert_array_equal(renderer.render("b")["b"], data[[5, 1, 2, 0, 1, 1]])


def test_without_data_an_offset_counts_bytes(device):
    graph = rg.Graph()
    graph.buffer("raw", nbytes=12, persistent=True)
    graph.buffer("one", np.zeros((), LIGHT))
    graph.image("screen", persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("raw", np.uint8([1, 2, 3]), offset=1)
        renderer.write("raw", np.uint32([0x0504]), offset=8)
        assert renderer.render("raw")["raw"].tolist() == [0, 1, 2, 3, 0, 0, 0, 0, 4, 5, 0, 0]
        with pytest.raises(rg.BindingError, match="row by row"):
            renderer.write("one", np.zeros((), LIGHT), offset=1)
        with pytest.raises(rg.GraphError, match="offset= is for buffers"):
            renderer.write("screen", np.zeros((1, 1, 4)), offset=1)
        with pytest.raises(rg.GraphError, match="offset"):
            renderer.write("raw", [1], offset=-1)


def test_a_frame_is_ready_once_it_has_finished_and_asking_never_waits(device, monkeypatch):
    graph = rg.Graph()
    graph.fullscreen_pass("flat", FLAT, color="screen", bind={"color": (1, 1, 1, 1)})
    with harsh(device, monkeypatch), rg.Renderer(graph, (2, 2), device=device) as renderer:  # it runs what is awaited
        first, second = renderer.render("screen"), renderer.render("screen")
        assert (first.ready, second.ready) == (False, False)
        assert (first["screen"] == 255).all()
        assert (first.ready, second.ready) == (True, False)
    assert second.ready
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        frame, deadline = renderer.render(), time.monotonic() + 60
        while not frame.ready:
            assert time.monotonic() < deadline
