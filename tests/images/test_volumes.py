"""Volumes, and copies of parts of images, against numpy."""

from itertools import pairwise

import numpy as np
import pytest
from programs import COPY, FLAT, glsl, hlsl
from textures.files import box_filtered

import rendergraph as rg
from rendergraph import View

SPACES = pytest.mark.parametrize("space", ["default", "opengl"])
COUNT = hlsl("""
Texture3D<float> before; RWTexture3D<float> volume; uint3 rg_threads;
[numthreads(2, 2, 2)] void cs_main(uint3 at : SV_DispatchThreadID) {
    if (all(at < rg_threads)) volume[at] = before[at] + at.x + 10 * at.y + 100 * at.z + 1000 * rg_threads.z;
}""")


def noise(*shape):
    return np.random.default_rng(len(shape)).random(shape, "f4")


def fill(graph, name, target, value, **options):
    return graph.fullscreen_pass(name, FLAT, color=target, bind={"color": (value, 0, 0, 1)}, **options)


@SPACES
def test_a_volume_follows_the_size_and_has_threads_and_a_history(device, space):
    graph = rg.Graph(space=space)
    graph.image("volume", "r32f", scale=0.5, slices=3, clear=5)
    graph.compute_pass("count", COUNT, threads="volume", bind={"before": rg.previous("volume")})
    assert graph.frame_buffer["volume"].slices == 3
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for width, height in (5, 3), (1, 4):
            renderer.resize((2 * width, 2 * height))
            z, y, x = np.indices((3, height, width))
            step = x + 10 * y + 100 * z + 3000
            for frames in 1, 2:
                np.testing.assert_array_equal(renderer.render("volume")["volume"], 5 + frames * step)
            renderer.write(View("volume", layer=1), np.zeros((height, width)))
            views = View("volume", layer=1), View("volume", rect=(0, 1, 1, 2))
            frame, expected = renderer.render(views), np.where(z == 1, step, 5 + 3 * step)
            np.testing.assert_array_equal(
                np.from_dlpack(frame.tensor(views[0]), device="cpu"), expected[1], strict=False
            )
            np.testing.assert_array_equal(frame[views[1]], expected[:, 1:3, :1])
            np.testing.assert_array_equal(renderer.read("volume"), expected)


def test_sampling_blends_slices(device):
    graph, volume = rg.Graph(), noise(4, 2, 2, 4).astype("f2")
    graph.image("volume", "rgba16f", size=(2, 2), slices=4, persistent=True)
    shader = glsl(
        "uniform sampler3D volume; in vec2 uv; out vec4 o; void main() { o = texture(volume, vec3(uv, 0.5)); }"
    )
    graph.fullscreen_pass("middle", shader, color=graph.image("screen", "rgba32f"))
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        renderer.write("volume", volume)
        np.testing.assert_allclose(renderer.render("screen")["screen"], volume[1:3].mean(0), atol=2e-3)


@pytest.mark.parametrize("persistent", [False, True])
def test_drawing_to_a_slice_keeps_the_others(device, persistent, tmp_path):
    graph = rg.Graph()
    graph.image("volume", "r32f", slices=8, mips=2, clear=9, persistent=persistent)
    graph.image("spare", "r32f", slices=8, mips=2, clear=6, persistent=True)
    fill(graph, "one", View("volume", layer=1), 1)
    fill(graph, "two", View("volume", layer=2, clear=7), 2, scissor=(0, 0, 1, 2))
    fill(graph, "three", View("volume", layer=3), 3, enabled=False, bypass={"volume": "spare"})
    fill(graph, "small", View("volume", mip=1, layer=3), 4)
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        frame = renderer.render(["volume", View("volume", mip=1)])
        assert frame["volume"][:, 0].tolist() == [[9, 9], [1, 1], [2, 7], [6, 6], *[[9, 9]] * 4]
        assert frame[View("volume", mip=1)].tolist() == [[[9]], [[9]], [[9]], [[4]]]
        assert frame._repr_html_().count("<img") == 2
        renderer.report(tmp_path / "report.html")
        assert "volume mip 0 slice 2 of 8" in (tmp_path / "report.html").read_text()


def test_a_shader_picks_slices_as_it_picks_layers(device, tmp_path):
    graph = rg.Graph()
    graph.image("volume", "r32f", slices=7, clear=9)
    vertex = glsl("void main() { gl_Position = vec4(0, 0, 0, 1); }")
    geometry = glsl("""layout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Layer = 2 * gl_PrimitiveIDIn + 1; gl_Position = gl_in[0].gl_Position; EmitVertex(); }""")
    pipeline = rg.Pipeline(vertex=vertex, geometry=geometry, fragment=FLAT, topology="points")
    graph.render_pass("odd", color="volume").draw(pipeline, count=3, bind={"color": (1, 0, 0, 1)})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.render("volume")["volume"].ravel().tolist() == [9, 1, 9, 1, 9, 1, 9]
        renderer.report(tmp_path / "report.html")
        assert "slice 6 of 7" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("reduce", "function"), [("average", np.mean), ("max", np.max)])
@pytest.mark.parametrize(("format", "shape"), [("r32f", (9, 3, 5)), ("r16f", (2, 4, 4))])
def test_each_mip_halves_the_slices_too(device, reduce, function, format, shape):
    graph = rg.Graph()
    graph.image("volume", format, slices=shape[0], mips=True, persistent=True)
    graph.mipmap_pass("mips", "volume", reduce=reduce)
    views = [View("volume", mip=mip) for mip in range(max(shape).bit_length())]
    with rg.Renderer(graph, shape[:0:-1], device=device) as renderer:
        renderer.write("volume", noise(*shape))
        frame = renderer.render(views)
    assert frame[views[-1]].shape == (1, 1, 1)
    for above, below in pairwise(frame[view] for view in views):
        assert below.shape == tuple(max(1, side // 2) for side in above.shape)
        np.testing.assert_allclose(below, box_filtered(above.astype(float), below.shape, function), atol=2e-3)


def test_a_volume_is_copied_to_layers_buffers_slices_and_other_sizes(device):
    graph, volume = rg.Graph(), noise(3, 4, 6)
    graph.image("volume", "r32f", slices=3, persistent=True)
    graph.copy_pass("to layers", "volume", graph.image("layers", "r32f", layers=3))
    graph.copy_pass("from layers", "layers", graph.image("again", "r32f", slices=3))
    graph.copy_pass("to bytes", "again", graph.buffer("bytes", nbytes=volume.nbytes))
    graph.copy_pass("from bytes", "bytes", graph.image("last", "r32f", slices=3))
    graph.copy_pass("shrink", "last", graph.image("small", "r32f", scale=0.5, slices=2))
    graph.copy_pass("to 2D", View("last", layer=2), graph.image("flat", "r16f"))
    graph.copy_pass("to a slice", "flat", View(graph.image("stack", "r32f", slices=2, clear=4), layer=1))
    graph.copy_pass("shrink a slice", View("last", layer=1), View("stack", layer=0, rect=(1, 1, 3, 2)))
    with rg.Renderer(graph, (6, 4), device=device) as renderer:
        renderer.write("volume", volume)
        frame = renderer.render(["layers", "last", "small", "stack"])
    np.testing.assert_array_equal([frame["layers"], frame["last"]], [volume, volume])
    np.testing.assert_allclose(frame["small"], box_filtered(volume, (2, 2, 3)), atol=1e-6)
    expected = np.stack([np.full((4, 6), 4.0), volume[2]])
    expected[0, 1:3, 1:4] = box_filtered(volume[1], (2, 3))
    np.testing.assert_allclose(frame["stack"], expected, atol=1e-3)


def test_integers_reach_the_slice_that_is_named(device):
    graph = rg.Graph()
    graph.image("flat", "r16ui", size=(3, 1), persistent=True)
    graph.copy_pass("in", "flat", View(graph.image("volume", "r32ui", size=(1, 1), slices=3, clear=9), layer=2))
    graph.copy_pass("out", View("volume", layer=2), graph.image("screen", "r8ui"))
    with rg.Renderer(graph, (2, 1), device=device) as renderer:
        renderer.write("flat", [[1, 2, 3]])
        frame = renderer.render(["volume", "screen"])
    assert (frame["volume"].ravel().tolist(), frame["screen"].tolist()) == ([9, 9, 2], [[2, 2]])


@SPACES
@pytest.mark.parametrize(
    ("formats", "size"),
    [
        (("r32f", "r32f"), (4, 2)),
        (("r32f", "r16f"), (4, 2)),
        (("r32f", "r32f"), (3, 1)),
        (("depth", "depth"), (4, 2)),
        (("depth", "r32f"), (4, 2)),
        (("depth_stencil", "r16"), (2, 1)),
    ],
)
def test_a_copy_into_a_rectangle_keeps_the_rest(device, space, formats, size):
    graph, source, (width, height) = rg.Graph(space=space), noise(2, 5, 7), size
    graph.image("source", formats[0], size=(7, 5), layers=2, persistent=True)
    graph.image("target", formats[1], size=(6, 6), layers=2, mips=2, clear=0.25)
    graph.copy_pass("copy", View("source", rect=(2, 1, 4, 2)), View("target", rect=(1, 3, *size)))
    expected = np.full((2, 6, 6), 0.25)
    expected[:, 3 : 3 + height, 1 : 1 + width] = box_filtered(source[:, 1:3, 2:6], (2, height, width))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("source", source)
        target = renderer.render("target")["target"]
    np.testing.assert_allclose(target / (65535 if formats[1] == "r16" else 1), expected, atol=1e-3)


@pytest.mark.parametrize("format", ["r16f", "r32ui"])
def test_an_enlarged_rectangle_takes_nothing_from_around_it(device, format):
    graph = rg.Graph()
    graph.image("atlas", format, size=(3, 3), persistent=True)
    graph.copy_pass("zoom", View("atlas", rect=(1, 2, 1, 1)), graph.image("screen", format))
    graph.copy_pass("pick", View("atlas", rect=(1, 1, 2, 1)), graph.buffer("picked", nbytes=8))
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        renderer.write("atlas", np.arange(9).reshape(3, 3))
        frame = renderer.render(["screen", "picked"])
    assert (frame["screen"] == 7).all()
    assert frame["picked"].view(frame["screen"].dtype)[:2].tolist() == [4, 5]


@pytest.mark.parametrize(
    "options",
    [{"layers": 2}, {"cube": True}, {"samples": 4}, {"format": "depth"}, {"slices": 0}, {"size": (2, 2), "mips": 4}],
)
def test_what_no_volume_can_be_is_refused_at_once(options):
    with pytest.raises(rg.GraphError, match='image "v"'):
        rg.Graph().image("v", **{"slices": 4} | options)


SLICE = View("volume", layer=1)
MISTAKES = {
    "is a volume. Declare it as 3D": lambda g: g.fullscreen_pass("p", COPY, color="screen", bind={"src": SLICE}),
    "is no volume": lambda g: g.compute_pass("p", COUNT, threads=1, bind={"before": "flat"}),
    "is a slice": lambda g: g.compute_pass("p", COUNT, threads=1, bind={"before": rg.previous(SLICE)}),
    "2 slices in mip 1": lambda g: g.render_pass("p", color=View("volume", mip=1, layer=2)),
    "4 slices and the other 1 layers": lambda g: g.copy_pass("p", "volume", "flat"),
    "between slices and layers": lambda g: g.copy_pass("p", "volume", g.image("four", "r16f", layers=4)),
    "count as one": lambda g: g.copy_pass("p", SLICE, View("volume", layer=2)),
    "cannot be given mips": lambda g: g.mipmap_pass("p", SLICE),
    "shader= fills 2D mips": lambda g: g.mipmap_pass("p", "volume", shader=COPY),
    "targets differ": lambda g: g.render_pass("p", color=["volume", "flat"]),
    "cannot be resolved": lambda g: g.render_pass("p", color=View(g.image("ms", "r32f", samples=4), resolve=SLICE)),
    "threads= as numbers": lambda g: g.compute_pass("p", COUNT, threads=View("flat", rect=(0, 0, 1, 1))),
    "does not convert": lambda g: g.copy_pass("p", "flat", g.image("z", "depth")),
    "only with its depth": lambda g: g.copy_pass("p", View(g.image("z", "depth_stencil"), stencil=True), "flat"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_names_the_pass_and_the_cause(message):
    graph = rg.Graph()
    graph.image("volume", "r32f", slices=4, mips=2, persistent=True)
    graph.image("flat", "r32f", persistent=True)
    MISTAKES[message](graph)
    with pytest.raises(rg.Error, match=f'pass "p".*{message}'):
        rg.plan(graph, (4, 4))


@SPACES
def test_a_plan_names_slices_and_rectangles(space):
    graph = rg.Graph(space=space)
    graph.image("volume", slices=4, persistent=True)
    graph.copy_pass("p", View("volume", layer=3), View("screen", rect=(1, 0, 2, 1)))
    text = str(rg.plan(graph, (4, 4)))
    assert 'reads "volume" slice 3 (' in text and 'writes "screen" rect (1, 0, 2, 1) (' in text
