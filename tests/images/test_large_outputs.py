"""An output that is larger than its surface is shown with the mean of every texel."""

import numpy as np
import pytest
from robustness.faults import run_python
from textures.files import box_filtered

import rendergraph as rg


def noisy_output(size, **options):
    """A graph, and the picture that is its output."""
    picture = np.random.default_rng(0).integers(0, 2, (*size[::-1], 4), np.uint8) * 255
    graph = rg.Graph(**options)
    graph.image("noise", size=size, persistent=True)
    graph.copy_pass("show", "noise", graph.image("screen", size=size))
    return graph, picture


class Panel:
    size, native = (6, 4), None

    def present(self, pixels):
        self.pixels = pixels


@pytest.mark.parametrize("space", ["default", "opengl"])
@pytest.mark.parametrize("size", [(12, 8), (24, 16), (15, 4), (120, 9)])
def test_in_pixels(device, size, space):
    (graph, picture), panel = noisy_output(size, space=space), Panel()
    with rg.Renderer(graph, panel, device=device) as renderer:
        for each in picture, 255 - picture:
            renderer.write("noise", each)
            renderer.render()
            np.testing.assert_allclose(panel.pixels[..., :3], box_filtered(each, (4, 6))[..., :3], atol=1)


@pytest.mark.parametrize("blits", [True, False])
def test_in_a_window(device, desktop, blits):
    script = f"""
    from images.test_large_outputs import *
    from present.surface_stories import glfw, offer, shows, until, vk

    graph, picture = noisy_output((160, 120))
    if not {blits}:
        offer(pytest.MonkeyPatch(), supportedUsageFlags=vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT)
    with rg.Window((40, 30)) as window, rg.Renderer(graph, window) as renderer:
        renderer.write("noise", picture)
        expected = box_filtered(picture, (30, 40))
        until(lambda: shows(expected, glfw.get_window_pos(window.handle), within=1), renderer.render)
    """
    run_python(script, desktop)
