"""`Graph(space="opengl")` draws what OpenGL draws, from the same shaders, arrays and matrices."""

import os
import re
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import pytest
from opengl.scenes import SCENES, SIZE

import rendergraph as rg


@pytest.fixture(scope="module")
def with_opengl(tmp_path_factory):
    """Runs a program that saves arrays to the file that it is given, and returns those."""
    pytest.importorskip("moderngl")
    if not (find_library("EGL_mesa") and find_library("GL")) and not os.environ.get("CI"):
        pytest.skip("needs Mesa's OpenGL and EGL")
    # Without the libraries that select another Vulkan driver.
    env = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "LD_PRELOAD")}

    def run(*program):
        file = tmp_path_factory.mktemp("opengl") / "pictures.npz"
        done = subprocess.run([sys.executable, *program, file], env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        with np.load(file) as saved:
            return dict(saved)

    return run


@pytest.fixture(scope="module")
def pictures(with_opengl):
    return with_opengl(Path(__file__).with_name("on_moderngl.py"))


def graph_of(targets):
    graph = rg.Graph(space="opengl")
    for number, target in enumerate(targets):
        if target.name not in graph.frame_buffer:
            format = "depth" if target.kind == "depth" else "rgba8"
            graph.image(target.name, format, size=target.size, cube=target.kind == "cube")
        if target.kind == "depth":
            drawn = graph.render_pass(f"pass {number}", depth=target.name)
        else:
            depth = graph.image(f"depth {number}", "depth", size=target.size)
            drawn = graph.render_pass(f"pass {number}", color=rg.View(target.name, layer=target.face), depth=depth)
        for call in target.calls:
            add_draw(drawn, call)
    return graph


def add_draw(drawn, call):
    texts = {"vertex": call.vertex, "fragment": call.fragment, **call.stages}
    pipeline = rg.Pipeline(
        **{stage: rg.Shader(source=text) for stage, text in texts.items()},
        topology=call.topology,
        cull=call.cull,
        front=call.front,
        blend=rg.Blend("src_alpha", "one_minus_src_alpha") if call.blend else None,
    )
    textures = {
        name: given
        if isinstance(given, str)
        else rg.Texture(given, kind="cube" if given.ndim == 4 else "2d", mips=False)
        for name, given in call.textures.items()
    }
    rectangles = {"viewport": call.viewport, "scissor": call.scissor}
    drawn.draw(
        pipeline, rg.Mesh(**call.attributes), bind=call.uniforms | textures, instances=call.instances, **rectangles
    )


def share_that_differs(one, other):
    """Two rasterisers may round differently, and disagree about a pixel on an edge."""
    return (abs(one.astype(int) - other).max(axis=-1) > 3).mean()


@pytest.mark.parametrize("name", SCENES)
def test_the_pixels_are_opengls(device, pictures, name, request):
    if "shadow map" in name or name.startswith("render to"):  # these magnify the edges of an earlier pass
        request.getfixturevalue("fine_edges")
    expected = pictures[name]
    assert share_that_differs(expected, expected[::-1]) > 0.04, "the scene shows too little"
    assert share_that_differs(rg.render(graph_of(SCENES[name]), SIZE, device=device), expected) < 0.004


def test_the_manuals_port_draws_what_its_original_does(with_opengl):
    page = (Path(__file__).parents[2] / "docs" / "from-d3d11-and-opengl.md").read_text("utf-8")
    shared, original, port = re.findall(r"```py\w*\n(.*?)```", page.partition("## A moderngl program")[2], re.DOTALL)
    headless = original.replace("_context()", '_context(backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")')
    expected = with_opengl("-c", f"{shared}{headless}import sys; np.savez(sys.argv[1], pixels=pixels)")["pixels"]
    exec(shared + port, ported := {})
    assert share_that_differs(expected, expected[::-1]) > 0.04
    assert share_that_differs(ported["pixels"], expected) < 0.004
