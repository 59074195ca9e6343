"""What leaves or enters a graph in OpenGL's space has row 0 at the top, and what is built on graphs works in it."""

import re
import subprocess
import sys

import numpy as np
import pytest
from opengl.scenes import MOVED, SHARDS, TINTED, VIEW
from programs import glsl

import rendergraph as rg
from rendergraph import effects

SIZE = 5, 3
ROWS = glsl("out vec4 c; void main() { c = vec4(floor(gl_FragCoord.y) + 1.0) / 255.0; gl_FragDepth = c.r; }")
FROM_THE_BOTTOM = np.array([[3] * 5, [2] * 5, [1] * 5])
NUMBERS = np.arange(15, dtype=np.float32).reshape(3, 5) / 16


def test_reads_have_the_top_row_first_but_for_cubes(device):
    graph = rg.Graph(space="opengl")
    graph.image("z", "depth_stencil")
    graph.image("layers", "bgra8", layers=2, mips=2, size=(10, 6), persistent=True)
    graph.image("samples", samples=4)
    graph.image("cube", size=(3, 3), cube=True, persistent=True)
    marks = rg.Pipeline(ROWS, stencil=rg.Stencil(on_pass="replace"))
    graph.fullscreen_pass("screen", ROWS, color="screen")
    graph.fullscreen_pass("z", marks, depth="z", scissor=(0, 0, 5, 2), stencil_ref=7)
    for name, layer, mip in ("layers", 1, 1), ("samples", None, None), ("cube", 2, None):
        graph.fullscreen_pass(name, ROWS, color=rg.View(name, layer=layer, mip=mip))
    stencil, layers = rg.View("z", stencil=True), rg.View("layers", mip=1)
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        frame = renderer.render(read=["screen", "z", stencil, layers, "samples", "cube"])
        assert renderer.read().tolist() == frame["screen"].tolist()
    for picture in frame["screen"], frame[layers][1], frame["samples"]:
        np.testing.assert_array_equal(picture[..., 0], FROM_THE_BOTTOM)
    assert frame["screen"].flags.c_contiguous and frame["screen"].flags.writeable
    np.testing.assert_allclose(frame["z"][:, 0], [1, 2 / 255, 1 / 255], atol=1e-6)
    assert frame[stencil][:, 0].tolist() == [0, 7, 7]
    assert frame["cube"][2, :, 0, 0].tolist() == [1, 2, 3]


def fetching_graph():
    """Its output holds, in every row, the bottom row of "given"."""
    graph = rg.Graph(space="opengl")
    graph.image("screen", "r32f")
    graph.image("given", "r32f", persistent=True)
    fetch = (
        "uniform sampler2D given; out float c; void main() { c = texelFetch(given, ivec2(gl_FragCoord.x, 0), 0).r; }"
    )
    graph.fullscreen_pass("fetch", glsl(fetch), color="screen")
    return graph


def test_a_write_has_the_top_row_first(device):
    with rg.Renderer(fetching_graph(), SIZE, device=device) as renderer:
        renderer.write("given", NUMBERS)
        frame = renderer.render(read=["screen", "given"])
    np.testing.assert_array_equal(frame["screen"], NUMBERS[[2, 2, 2]])
    np.testing.assert_array_equal(frame["given"], NUMBERS)
    np.testing.assert_array_equal(np.from_dlpack(frame.tensor("given"), device="cpu"), NUMBERS)


def test_cuda_tensors_have_the_top_row_first(device):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    with rg.Renderer(fetching_graph(), SIZE, device=device) as renderer:
        for _ in range(2):  # the second lands in CUDA directly
            renderer.write("given", torch.tensor(NUMBERS, device="cuda"))
            frame = renderer.render(read=["screen", "given"])
            screen, given = (torch.from_dlpack(frame.tensor(name)).cpu().numpy() for name in ("screen", "given"))
            np.testing.assert_array_equal(screen, NUMBERS[[2, 2, 2]])
            np.testing.assert_array_equal(given, NUMBERS)


def test_a_fullscreen_uv_starts_at_the_bottom_and_faces_the_viewer(device):
    graph = rg.Graph(space="opengl")
    graph.image("screen", "rgba32f")
    uv = glsl("in vec2 uv; out vec4 c; void main() { c = vec4(uv, gl_FrontFacing, 1); }")
    graph.fullscreen_pass("uv", rg.Pipeline(uv, cull="back"), color="screen")
    np.testing.assert_allclose(rg.render(graph, (1, 2), device=device)[:, 0], [[0.5, 0.75, 1, 1], [0.5, 0.25, 1, 1]])


def scene(space):
    graph = rg.Graph(space=space)
    graph["projection"] = projection = rg.perspective(0.75, 4 / 3, 0.5, 20, space=space)
    graph.image("scene", "rgba16f", clear=(0.5, 0.5, 0.5, 1))
    graph.image("depth", "depth")
    pipeline = rg.Pipeline(vertex=rg.Shader(source=MOVED), fragment=rg.Shader(source=TINTED))
    graph.render_pass("scene", color="scene", depth="depth").draw(
        pipeline, rg.Mesh(**SHARDS), bind={"matrix": projection * VIEW}
    )
    return graph


EFFECTS = {
    "kernel": (lambda graph: effects.kernel(graph, "scene", [[1, 0, 0], [0, 0, 0], [0, 0, 0]], target="screen"), 0.2),
    "ssao": (lambda graph: effects.ssao(graph, "scene", "depth", radius=1, strength=3, target="screen"), 1.5),
    "bloom": (lambda graph: effects.bloom(graph, "scene", target="screen"), 0.3),
    "fxaa": (lambda graph: effects.fxaa(graph, "scene", target="screen"), 0.5),
}


@pytest.mark.filterwarnings('ignore:the graph binds "projection"')
@pytest.mark.parametrize("name", EFFECTS)
def test_effects_give_the_same_picture_in_both_spaces(device, name):
    add, most = EFFECTS[name]
    pictures = []
    for space in "default", "opengl":
        add(graph := scene(space))
        pictures.append(rg.render(graph, (64, 48), device=device).astype(float))
    assert abs(pictures[0] - pictures[1]).mean() < most


def test_the_overlay_is_the_same_in_both_spaces(device):
    imgui = pytest.importorskip("imgui_bundle").imgui
    pictures = []
    for space in "default", "opengl":
        graph = rg.Graph(space=space)
        with rg.Overlay(graph) as overlay, rg.Renderer(graph, (64, 48), device=device) as renderer:
            with overlay.frame(rg.Tick(), (64, 48)):
                imgui.get_foreground_draw_list().add_text((2, 2), 0xFFFFFFFF, "Top")
            pictures.append(renderer.render("screen")["screen"].astype(int))
    assert pictures[0][:20].any() and abs(pictures[0] - pictures[1]).max() <= 2


def test_the_report_shows_the_same_pictures_in_both_spaces(device, tmp_path):
    shown = []
    for space, top in ("default", "uv.y < 0.3"), ("opengl", "uv.y > 0.7"):
        graph = rg.Graph(space=space)
        graph.fullscreen_pass("p", glsl(f"in vec2 uv; out vec4 c; void main() {{ c = vec4({top}); }}"), color="screen")
        with rg.Renderer(graph, SIZE, device=device) as renderer:
            renderer.report(tmp_path / "report.html")
        shown.append(re.findall(r"data:image/png[^\"')]+", (tmp_path / "report.html").read_text("utf-8")))
    assert shown[0] and shown[0] == shown[1]


WINDOW = """
import rendergraph as rg
from PIL import ImageGrab
graph = rg.Graph(space="opengl")
rows = rg.Shader(source="#version 330\\nout vec4 c; void main() { c = vec4(floor(gl_FragCoord.y) / 255.0); }")
graph.fullscreen_pass("rows", rows, color="screen")
with rg.Window((32, 24)) as window, rg.Renderer(graph, window) as renderer:
    for number, _ in zip(range(500), window.ticks()):
        renderer.render()
        column = [pixel[0] for pixel in map(ImageGrab.grab((0, 0, 1, 24)).getpixel, ((0, 0), (0, 23)))]
        if any(column):
            break
print(column)
"""


def test_a_window_is_upright(desktop):
    done = subprocess.run([sys.executable, "-c", WINDOW], env=desktop, capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == "[23, 0]", done.stderr


def test_what_cannot_follow_opengl_is_refused(device):
    with pytest.raises(rg.GraphError, match=r'Graph: space.*"opengl"'):
        rg.Graph(space="gl")
    graph = rg.Graph(space="opengl")
    top_left = glsl("layout(origin_upper_left) in vec4 gl_FragCoord; out vec4 c; void main() { c = gl_FragCoord; }")
    graph.fullscreen_pass("p", top_left, color="screen")
    with pytest.raises(rg.ShaderError, match="origin_upper_left"):
        rg.render(graph, SIZE, device=device)
