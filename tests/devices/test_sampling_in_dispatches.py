"""SwiftShader prepares an image for sampling only when a draw names it. A dispatch must see the same."""

import numpy as np
import pytest
from programs import glsl
from textures.files import ktx2

import rendergraph as rg

BC1_RGBA = 133
SAMPLES = """layout(local_size_x = 1) in; uniform {} source; buffer B {{ vec4 seen; }};
void main() {{ seen = textureLod(source, {}, 0); }}"""
STORES = """layout(local_size_x = 1) in; layout(rgba16f) writeonly uniform image2DArray faces;
uniform U { float gain; };
void main() { imageStore(faces, ivec3(gl_GlobalInvocationID), vec4(gain * (1 + gl_GlobalInvocationID.z))); }"""


def sampling(graph, kind, at, source, **dispatch):
    graph.buffer("seen", np.zeros(4, "f4"))
    graph.compute_pass("p", glsl(SAMPLES.format(kind, at)), bind={"source": source, "B": "seen"}, **dispatch)


@pytest.mark.parametrize("is_indirect", [False, True])
def test_a_cube_is_filtered_across_its_edges_as_it_changes(device, is_indirect):
    graph = rg.Graph()
    graph.image("faces", "rgba16f", size=(4, 4), cube=True)
    graph.buffer("groups", np.ones(3, "u4"))
    graph.compute_pass("fill", glsl(STORES), threads=(4, 4, 6))
    dispatch = {"indirect": "groups"} if is_indirect else {"threads": 1}
    sampling(graph, "samplerCube", "vec3(1, 0.999, 0)", "faces", **dispatch)  # between the first face and the third
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for graph["gain"] in 1, 2, 3, 4:
            np.testing.assert_allclose(renderer.render("seen")["seen"], 2 * graph["gain"], rtol=0.01)


def test_compressed_blocks_are_decoded(device, tmp_path):
    (tmp_path / "red.ktx2").write_bytes(ktx2(BC1_RGBA, (4, 4), [bytes([0, 0xF8, 0, 0, 0, 0, 0, 0])]))
    sampling(graph := rg.Graph(), "sampler2D", "vec2(0.5)", rg.Texture(tmp_path / "red.ktx2", mips=False), threads=1)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.render("seen")["seen"].ravel().tolist() == [1, 0, 0, 1]
