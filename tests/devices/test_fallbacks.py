"""What the library does for itself where a device cannot. Each result is checked against numpy, under validation."""

from dataclasses import replace

import numpy as np
import pytest
from devices.profiles import AMD, APPLE, INTEL_MAC, MINIMAL, PLAIN
from programs import FLAT, glsl, hlsl
from textures.files import box_filtered, linear, seen

import rendergraph as rg

COUNT = 5


def attribute_graph(data, kind):
    """Each vertex lights one pixel with its attribute."""
    graph = rg.Graph("out")
    graph.image("out", {"vec4": "rgba32f", "ivec4": "rgba32i", "uvec4": "rgba32ui"}[kind], size=(COUNT, 1))
    graph.buffer("values", data)
    vertex = glsl(f"""in {kind} value; flat out {kind} passed;
        void main() {{ passed = value; gl_Position = vec4((2 * gl_VertexIndex + 1.0) / {COUNT} - 1, 0, 0, 1); }}""")
    fragment = glsl(f"flat in {kind} passed; out {kind} c; void main() {{ c = passed; }}")
    pipeline = rg.Pipeline(vertex=vertex, fragment=fragment, topology="points")
    graph.render_pass("p", color="out").draw(pipeline, rg.Mesh(value="values"))
    return graph


@pytest.mark.parametrize("profile", [INTEL_MAC, AMD], ids=["strides of 4", "no narrow triples"])
@pytest.mark.parametrize(
    ("dtype", "components", "kind"),
    [
        ("u1", 3, "vec4"),
        ("f2", 3, "vec4"),
        ("i1", 3, "ivec4"),
        ("u2", 3, "uvec4"),
        ("u1", 2, "uvec4"),
        ("i2", 1, "ivec4"),
    ],
)
def test_vertices_that_the_device_cannot_read_are_widened_in_each_frame(device_as, profile, dtype, components, kind):
    random, scale = np.random.default_rng(0), 255 if (dtype, kind) == ("u1", "vec4") else 1
    frames = random.integers(0 if dtype[0] == "u" else -100, 100, (3, COUNT, components)).astype(dtype)
    with rg.Renderer(attribute_graph(frames[0], kind), (1, 1), device=device_as(profile)) as renderer:
        for data in frames:
            renderer.write("values", data)
            expected = np.hstack([data / scale, np.tile([0, 0, 1], (COUNT, 1))[:, components - 1 :]])
            np.testing.assert_allclose(renderer.render("out")["out"][0], expected, rtol=1e-6)


@pytest.mark.parametrize("indexed", [False, True])
def test_a_count_in_a_buffer_limits_indirect_draws_without_the_feature(device_as, indexed):
    """Command n draws point n. The first is skipped, and the count may pass the end."""
    commands = np.zeros((COUNT, 5 if indexed else 4), "u4")
    commands[:, :2], commands[:, 2] = 1, range(COUNT)
    graph = rg.Graph()
    graph.buffer("commands", commands)
    graph.buffer("count", nbytes=4)
    count = glsl(
        "layout(local_size_x = 1) in; uniform U { uint draws; };"
        " buffer B { uint count; }; void main() { count = draws; }"
    )
    graph.compute_pass("count", count, threads=1)
    vertex = hlsl("float4 vs_main(float3 position : POSITION) : SV_Position { return float4(position, 1); }")
    points = [((2 * at + 1) / COUNT - 1, 0, 0) for at in range(COUNT)]
    mesh = rg.Mesh(range(COUNT) if indexed else None, position=points)
    pipeline = rg.Pipeline(vertex=vertex, fragment=FLAT, topology="points")
    scene = graph.render_pass("p", color="screen", bind={"color": (1, 1, 1)})
    scene.draw(pipeline, mesh, indirect="commands", first=1, count="count")
    with rg.Renderer(graph, (COUNT, 1), device=device_as(APPLE)) as renderer:
        for graph["draws"] in (2, 0, 1000, 1):
            lit = renderer.render("screen")["screen"][0, :, 0] > 0
            assert lit.tolist() == [0 < at <= graph["draws"] for at in range(COUNT)]


@pytest.mark.parametrize(("dtype", "srgb"), [("u1", False), ("u1", True), ("f4", False)])
def test_a_volume_gets_its_mips_where_nothing_can_draw_to_one(device_as, dtype, srgb):
    other, random = device_as(INTEL_MAC), np.random.default_rng(0)
    texels = (random.random((3, 5, 6, 4)) * (255 if dtype == "u1" else 9)).astype(dtype)
    expected = texels / (255 if dtype == "u1" else 1)
    expected[..., :3] = linear(expected[..., :3]) if srgb else expected[..., :3]
    levels = seen(other, rg.Texture(texels, kind="3d", srgb=srgb))
    assert [level.shape[:3] for level in levels] == [(3, 5, 6), (1, 2, 3), (1, 1, 1)]
    for level in levels:
        expected = box_filtered(expected, level.shape[:3])
        np.testing.assert_allclose(level, expected, atol=(1 if srgb else 0.51) / 255 if dtype == "u1" else 1e-5)


def test_mips_that_the_host_makes_follow_an_update(device_as):
    other = device_as(replace(PLAIN, formats={"R32G32B32A32_SFLOAT": "SAMPLED_IMAGE.* TRANSFER_.* STORAGE_IMAGE"}))
    texture = rg.Texture(np.zeros((2, 2, 4), "f4"))
    assert not seen(other, texture)[1].any()
    texture.update(np.ones((1, 1, 4), "f4"), rect=(1, 0, 1, 1))
    assert (seen(other, texture)[1] == 0.25).all()


def test_a_persistent_image_needs_only_the_uses_that_it_gets(device_as):
    graph = rg.Graph()
    graph.image("signed", "rg8_snorm", size=(2, 1), persistent=True)
    graph.render_pass("clear", color="screen")
    with rg.Renderer(graph, (1, 1), device=device_as(MINIMAL)) as renderer:
        renderer.write("signed", texels := np.int8([[[-127, 5], [6, 127]]]))
        assert np.array_equal(renderer.render("signed")["signed"], texels)
        store = hlsl("RWTexture2D<float2> target; [numthreads(1, 1, 1)] void cs_main() { target[int2(0, 0)] = 1; }")
        for doing, declare in {
            "drawing": lambda: graph.fullscreen_pass("p", FLAT, color="signed", bind={"color": (1, 1, 1)}),
            "storing": lambda: graph.compute_pass("p", store, threads=1, bind={"target": "signed"}),
        }.items():
            added = declare()
            with pytest.raises(
                rg.DeviceError, match=rf'"signed" \(test_fallbacks.py:\d+\).*lacks {doing} to "rg8_snorm"'
            ):
                renderer.render("signed")
            added.remove()
        assert np.array_equal(renderer.render("signed")["signed"], texels)


def test_of_two_depth_formats_the_one_that_can_be_sampled_is_taken(device_as):
    other = device_as(replace(PLAIN, formats={"D32_SFLOAT_S8_UINT": "DEPTH_STENCIL_ATTACHMENT"}))
    graph = rg.Graph()
    graph.render_pass("clear", depth=graph.image("depth", "depth_stencil", clear=0.2))
    show = hlsl("Texture2D depth; float4 ps_main() : SV_Target { return depth.Load(0).x; }")
    graph.fullscreen_pass("show", show, color="screen")
    assert (rg.render(graph, (1, 1), device=other)[..., :3] == 51).all()
