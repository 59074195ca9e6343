"""Small meshes share vertex buffers, and no shader can tell."""

import gc

import numpy as np
import pytest
from programs import glsl, hlsl

import rendergraph as rg
from rendergraph.vk import vertex_pages

TINTED = rg.Pipeline(
    hlsl("""struct V { float4 at : SV_Position; nointerpolation float4 color : COLOR; };
    V vs_main(float2 position : POSITION, float4 color : COLOR) { V v = { float4(position, 0, 1), color }; return v; }
    float4 ps_main(V v) : SV_Target { return v.color; }""")
)
WIDTH = 24


def column(index, level, indexed=True, spare=0):
    """It covers one pixel with a red of `level`. `spare` vertices come first, and are not for drawing."""
    left, right = 2 * index / WIDTH - 1, 2 * (index + 1) / WIDTH - 1
    corners, order = np.array([(left, -1), (right, -1), (right, 1), (left, 1)]), [0, 1, 2, 0, 2, 3]
    position = np.concatenate([np.zeros((spare, 2)), corners if indexed else corners[order]])
    color = np.zeros((len(position), 4), "u1")
    color[spare:] = level
    return rg.Mesh(order if indexed else None, position=position, color=color)


def reds(frame):
    return frame["screen"][0, :, 0].tolist()


def test_small_meshes_are_drawn_with_one_binding_of_vertices_and_indices(device, vulkan_calls):
    graph = rg.Graph()
    scene = graph.render_pass("scene", color="screen")
    for index in range(WIDTH):
        mesh = column(index, index + 1, indexed=index % 2, spare=index % 3)
        scene.draw(TINTED, mesh, **{"base_vertex" if index % 2 else "first": index % 3})
    with rg.Renderer(graph, (WIDTH, 1), device=device, frames_in_flight=1) as renderer:
        assert reds(renderer.render("screen")) == list(range(1, WIDTH + 1))
    assert vulkan_calls["vkCmdDraw"] == WIDTH // 2 and vulkan_calls["vkCmdBindVertexBuffers"] == 1
    assert vulkan_calls["vkCmdBindIndexBuffer"] == 1


def test_each_mesh_keeps_its_own_indices_through_an_update(device):
    graph, meshes = rg.Graph(), [column(index, index + 1, spare=index) for index in range(WIDTH)]
    scene = graph.render_pass("scene", color="screen")
    for index, mesh in enumerate(meshes):
        mesh.update(indices=[0, 0, 0, *mesh.indices + index])
        scene.draw(TINTED, mesh, first=3)
    with rg.Renderer(graph, (WIDTH, 1), device=device) as renderer:
        assert reds(renderer.render("screen")) == list(range(1, WIDTH + 1))
        meshes[7].update(indices=[0] * 9)
        assert reds(renderer.render("screen")) == [0 if index == 7 else index + 1 for index in range(WIDTH)]


@pytest.mark.parametrize("number", ["gl_VertexIndex", "gl_BaseVertex"])
def test_a_shader_sees_the_numbers_of_its_own_vertices(device, number):
    vertex = f"""#version 460
        in vec2 position; in vec4 color; flat out vec4 tint;
        void main() {{ gl_Position = vec4(position, 0, 1); tint = color + ({number} > 3 ? 1 : 0); }}"""
    fragment = glsl("flat in vec4 tint; out vec4 o; void main() { o = tint; }")
    pipeline, graph = rg.Pipeline(vertex=rg.Shader(source=vertex, language="glsl"), fragment=fragment), rg.Graph()
    scene = graph.render_pass("scene", color="screen")
    for index in range(WIDTH):
        scene.draw(pipeline, column(index, index + 1))
    assert rg.render(graph, (WIDTH, 1), device=device)[0, :, 0].tolist() == list(range(1, WIDTH + 1))


def test_indirect_and_counted_draws_find_their_own_vertices(device):
    graph = rg.Graph()
    graph.buffer("indexed", np.array([[6, 1, 0, 2, 0]], "u4"))
    graph.buffer("plain", np.array([[6, 1, 1, 0]], "u4"))
    graph.buffer("found", np.zeros(4, "u4"))
    append = hlsl("AppendStructuredBuffer<uint> found; [numthreads(1, 1, 1)] void cs_main() { found.Append(1); }")
    graph.compute_pass("find", append, threads=1)
    scene, both = graph.render_pass("scene", color="screen"), column(1, 2, spare=2)
    scene.draw(TINTED, column(0, 1))
    scene.draw(TINTED, both, base_vertex=2, instances=0)
    scene.draw(TINTED, both, indirect="indexed")
    scene.draw(TINTED, column(2, 3, indexed=False, spare=1), indirect="plain")
    scene.draw(TINTED, column(3, 4, spare=1), base_vertex=1, instances="found/count")
    scene.draw(TINTED, column(4, 5, indexed=False, spare=2), first=2, instances="found/count")
    assert rg.render(graph, (WIDTH, 1), device=device)[0, :6, 0].tolist() == [1, 2, 3, 4, 5, 0]


def test_meshes_that_come_go_and_change_leave_their_neighbours_and_earlier_frames_alone(device, monkeypatch):
    monkeypatch.setattr(vertex_pages, "_PAGE_VERTICES", 600)
    random, graph, frames = np.random.default_rng(0), rg.Graph(), []
    scene, levels = graph.render_pass("scene", color="screen"), [0] * WIDTH
    draws = [scene.draw(TINTED, column(index, 0)) for index in range(WIDTH)]
    with rg.Renderer(graph, (WIDTH, 1), device=device) as renderer:
        for step in range(1, 40):
            for index in random.choice(WIDTH, 3).tolist():
                draw, levels[index] = draws[index], step
                spare = int(random.choice([draw.base_vertex, 0, 100, 508, 509]))
                mesh, draw.base_vertex = column(index, step, spare=spare), spare
                if step % 2:
                    draw.mesh.update(**mesh.attributes)
                else:
                    draw.mesh = mesh
            frames.append((renderer.render("screen"), levels.copy()))
        assert [reds(frame) for frame, _ in frames] == [expected for _, expected in frames]


def test_the_room_of_a_dropped_mesh_is_used_again_and_an_empty_page_goes(device):
    with device._gpu.lock:
        pages = vertex_pages.VertexPages(device._context.allocator)
        kept = [pages.take((12, 8), 3)]
        for _ in range(100):
            passing = pages.take((12, 8), 500)
            kept.append(pages.take((12, 8), 3))
        assert len({run.page for run in kept}) == 1
        firsts = sorted(run.first for run in kept)
        assert min(np.diff(firsts)) >= 3 and not any(passing.first <= first < passing.first + 500 for first in firsts)
        del kept, passing
        gc.collect()
        assert [page() for page in pages._pages[12, 8]] == [None]


@pytest.mark.parametrize("count", [3, vertex_pages.MOST_VERTICES + 1])
def test_a_flat_attribute_is_no_vector_though_another_shader_has_read_it(device, count):
    def drawn_as(kind):
        graph, source = rg.Graph(), f"float4 vs_main({kind} x : X) : SV_Position {{ return x.x; }}"
        pipeline = rg.Pipeline(hlsl(source + "float4 ps_main() : SV_Target { return 1; }"))
        graph.render_pass("scene", color="screen").draw(pipeline, mesh)
        return rg.render(graph, (1, 1), device=device)

    mesh = rg.Mesh(x=np.ones(count))
    drawn_as("float")
    with pytest.raises(rg.BindingError, match="got a flat"):
        drawn_as("float2")
