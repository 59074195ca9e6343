"""Surfaces with no window: a user's own, and rendercanvas's offscreen canvas."""

import subprocess
import sys
import warnings
import weakref

import numpy as np
import pytest
from present.watching import ramp
from robustness.stuck import ended_by_ctrl_c, jammed

import rendergraph as rg
from rendergraph.present.glfw_library import attempt


class Panel:
    size, native = (24, 10), None

    def __init__(self):
        self.frames = []

    def present(self, pixels):
        self.frames.append(pixels)


@pytest.fixture
def canvas():
    return pytest.importorskip("rendercanvas.offscreen").RenderCanvas(size=(40, 30), pixel_ratio=2)


def opaque(picture):
    return np.dstack([picture[..., :3], np.full(picture.shape[:2], 255, np.uint8)])


@pytest.mark.parametrize("space", ["default", "opengl"])
@pytest.mark.parametrize("format", ["rgba8", "rgba8_srgb", "bgra8_srgb", "rgba16f"])
def test_pixels_are_the_outputs_eight_bit_values_made_opaque(device, format, space):
    panel = Panel()
    with rg.Renderer(ramp(format, space=space), panel, device=device) as renderer:
        assert not renderer.render()
    (pixels,) = panel.frames
    v, u = (np.indices((10, 24)) + 0.5) / [[[10]], [[24]]]
    color = np.dstack([u, 1 - v if space == "opengl" else v, np.full_like(u, 0.5)])
    color = 1.055 * color ** (1 / 2.4) - 0.055 if "srgb" in format else color
    assert isinstance(panel, rg.Surface) and pixels.dtype == np.uint8
    np.testing.assert_allclose(pixels, opaque(255 * color), atol=1.01)


def test_a_surface_is_followed_through_sizes_and_keeps_its_frames(device):
    graph, panel, expected = ramp(), Panel(), []
    with rg.Renderer(graph, panel, device=device) as renderer:
        for panel.size, graph["blue"] in ((24, 10), 0), ((24, 10), 1), ((0, 0), 0.2), ([np.int64(7), 33], 0.4):
            expected.append(opaque(renderer.render("screen")["screen"]))
        with pytest.raises(rg.GraphError, match="follows the size"):
            renderer.resize((3, 3))
    del expected[2]
    assert [each.shape[:2] for each in panel.frames] == [(10, 24), (10, 24), (33, 7)]
    assert all(map(np.array_equal, panel.frames, expected))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_the_wait_for_pixels_and_the_next_frame_is_right(device):
    graph, panel = ramp("rgba8"), Panel()
    with rg.Renderer(graph, panel, device=device, frames_in_flight=1) as renderer:
        renderer.render()
        with jammed(device), ended_by_ctrl_c():
            renderer.render()
        graph["blue"] = 1
        renderer.render()
    assert len(panel.frames) == 2 and (panel.frames[1][..., 2] == 255).all()


def test_a_steady_surface_records_nothing_and_can_show_another_image(device, vulkan_calls):
    graph, panel = ramp(), Panel()
    graph.render_pass("green", color=graph.image("other", clear=(0, 1, 0, 1)))
    with rg.Renderer(graph, panel, device=device) as renderer:
        for _ in range(8):
            vulkan_calls.clear()
            renderer.render()
        assert vulkan_calls["vkQueueSubmit"] == 1 and not vulkan_calls["vkBeginCommandBuffer"]
        renderer.show("other")
        renderer.render()
    assert (panel.frames[-1] == (0, 255, 0, 255)).all()


@pytest.mark.parametrize(
    ("member", "value"), [("size", (2.5, 3)), ("size", None), ("size", (-1, 3)), ("size", (1, 2, 3)), ("native", 77)]
)
def test_a_wrong_surface_is_named_and_the_renderer_goes_on(device, member, value):
    panel = Panel()
    with rg.Renderer(ramp(), panel, device=device) as renderer:
        setattr(panel, member, value)
        with pytest.raises(rg.GraphError, match=f"Surface.{member}"):
            renderer.render()
        delattr(panel, member)
        renderer.render()
    assert len(panel.frames) == 1


@pytest.mark.parametrize("arguments", [("x12", 1, 1), ("x11", 0, 1), ("x11", 1), ("wayland", 1, None), ("win32", 1.0)])
def test_handles_that_cannot_be_right_are_refused(arguments):
    with pytest.raises(rg.GraphError, match="NativeWindow"):
        rg.NativeWindow(*arguments)


def test_a_canvas_gets_every_physical_pixel_and_closes_its_renderers(device, canvas):
    graph = ramp()
    first, renderer = rg.Renderer(graph, canvas, device=device), rg.Renderer(graph, canvas, device=device)
    canvas.request_draw(renderer.render)
    np.testing.assert_array_equal(canvas.draw(), opaque(rg.render(graph, (80, 60), device=device)))
    canvas.set_logical_size(10.5, 7)
    np.testing.assert_array_equal(canvas.draw(), opaque(rg.render(graph, (21, 14), device=device)))
    canvas.close()
    for closed in first.render, renderer.render, lambda: rg.Renderer(graph, canvas, device=device):
        with pytest.raises(rg.DeviceError, match="closed"):
            closed()


def test_a_canvas_without_a_window_keeps_no_renderer_alive(device, canvas):
    dropped = weakref.ref(rg.Renderer(ramp(), canvas, device=device))
    assert dropped() is None


def test_a_canvas_that_cannot_be_used_says_why(device, canvas):
    with pytest.raises(rg.DeviceError, match="present_method='screen'"):
        rg.Renderer(ramp(), type(canvas)(present_method="screen"), device=device)
    canvas.get_bitmap_context()
    with pytest.raises(rg.DeviceError, match="already drawn to"):
        rg.Renderer(ramp(), canvas, device=device)
    with pytest.raises(rg.GraphError, match="needs a canvas"):
        rg.CanvasInput((3, 4))


def test_importing_the_library_imports_no_toolkit():
    script = (
        "import sys, rendergraph as rg; rg.CanvasInput; print({'rendercanvas', 'PySide6', 'glfw'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_glfws_reason_is_given_as_plain_text():
    def fail():
        warnings.warn(f"(65550) {b'X11: no display'}", stacklevel=1)

    assert attempt(fail) == (None, "X11: no display")
