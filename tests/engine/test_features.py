"""One picture for each of the graph's features."""

import numpy as np
import pytest
from programs import ADD, COPY, FLAT, MESH, glsl, hlsl, quad

import rendergraph as rg

IDENTITY = {"camera": np.eye(4), "model": np.eye(4)}


def test_clip_y_is_up_and_counter_clockwise_is_the_front(device):
    graph = rg.Graph()
    scene = graph.render_pass("scene", color="screen", bind={**IDENTITY, "color": (1, 1, 1)})
    top = [(-1, 0, 0), (3, 0, 0), (-1, 4, 0)]
    draw = scene.draw(rg.Pipeline(MESH, cull="back"), rg.Mesh(position=top))
    assert rg.render(graph, (2, 4), device=device)[:, 0, 0].tolist() == [255, 255, 0, 0]
    draw.mesh = rg.Mesh(position=top[::-1])
    assert not rg.render(graph, (2, 4), device=device).any()


def test_several_targets_at_explicit_locations_with_their_own_blend_and_mask(device):
    shader = hlsl("""struct O { float4 a : SV_Target0; float4 b : SV_Target1; uint c : SV_Target3; };
        O ps_main() { O o; o.a = float4(1, 0, 0, 0.5); o.b = 1; o.c = 7; return o; }""")
    graph = rg.Graph()
    graph.image("screen", "rgba32f", clear=(0, 1, 1, 1))
    graph.image("ids", "r32ui")
    pipeline = rg.Pipeline(shader, blend=["alpha", None, None, None], color_write="rg")
    graph.fullscreen_pass("both", pipeline, color={0: "screen", 3: "ids"})
    with rg.Renderer(graph, (3, 2), device=device) as renderer:
        frame = renderer.render(["screen", "ids"])
        assert (frame["screen"] == (0.5, 0.5, 1, 1)).all()
        assert frame["ids"].tolist() == [[7] * 3] * 2


@pytest.mark.parametrize(
    ("operation", "expected"),
    [("keep", 255), ("zero", 0), ("replace", 9), ("increment", 255), ("decrement", 254), ("invert", 0),
     ("increment_wrap", 0), ("decrement_wrap", 254)],
)  # fmt: skip
def test_stencil_operations_faces_and_masks(device, operation, expected):
    graph = rg.Graph()
    graph.image("depth", "depth_stencil", clear=(1, 255))
    scene = graph.render_pass("scene", color="screen", depth="depth", bind={**IDENTITY, "color": (1, 1, 1)})
    stencil = rg.Stencil(on_pass=operation, back=rg.Stencil("never", on_fail="zero", write_mask=0x0F))
    for x, front in enumerate(("ccw", "cw")):
        scene.draw(rg.Pipeline(MESH, stencil=stencil, front=front), quad(0.25), stencil_ref=9, scissor=(x, 0, 1, 1))
    with rg.Renderer(graph, (2, 1), device=device) as renderer:
        frame = renderer.render(["depth", rg.View("depth", stencil=True)])
        assert frame[rg.View("depth", stencil=True)].tolist() == [[expected, 0xF0]]
        assert frame["depth"].tolist() == [[0.25, 1]]


def test_a_multisampled_image_is_resolved_for_whoever_wants_one_sample(device):
    graph = rg.Graph()
    graph.image("scene", samples=4)
    graph.image("depth", "depth", samples=4)
    scene = graph.render_pass("scene", color="scene", depth="depth", bind={**IDENTITY, "color": (1, 1, 1)})
    scene.draw(rg.Pipeline(MESH), rg.Mesh(position=[(-1, -1, 0.5), (1, -1, 0.5), (-1, 0.8, 0.5)]))
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": "scene"})
    with rg.Renderer(graph, (16, 16), device=device) as renderer:
        frame = renderer.render(["screen", "scene", "depth"])
        assert len(np.unique(frame["screen"][..., 0])) == 5
        assert (frame["screen"] == frame["scene"]).all()
        assert np.unique(frame["depth"]).tolist() == [0.5, 1]


def test_mips_and_layers_are_tracked_apart(device):
    pixels = np.random.default_rng(0).random((8, 8, 4), "f4")
    graph = rg.Graph()
    graph.image("stack", "rgba32f", layers=2, mips=True)
    for layer in range(2):
        target = rg.View("stack", layer=layer)
        graph.fullscreen_pass(
            f"layer {layer}", ADD, color=target, bind={"src": rg.Texture(pixels), "amount": [layer] * 4}
        )
    graph.mipmap_pass("mips", "stack")
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        (smallest,) = renderer.render(rg.View("stack", mip=3)).values()
        assert np.allclose(smallest[:, 0, 0], [pixels.mean((0, 1)), pixels.mean((0, 1)) + 1], atol=1e-5)


def test_a_geometry_shader_draws_into_layers(device):
    geometry = glsl("""layout(triangles, invocations = 3) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) out float shade;
        void main() { for (int i = 0; i < 3; i++) {
            gl_Layer = gl_InvocationID; shade = gl_InvocationID; gl_Position = gl_in[i].gl_Position;
            EmitVertex(); } }""")
    vertex = glsl("layout(location = 0) in vec3 position; void main() { gl_Position = vec4(position, 1); }")
    fragment = glsl("""layout(location = 0) in float shade;
        layout(location = 0) out float o; void main() { o = shade; }""")
    graph = rg.Graph()
    graph.image("screen", "r32f", layers=3)
    graph.render_pass("all", color="screen").draw(
        rg.Pipeline(vertex=vertex, geometry=geometry, fragment=fragment), quad()
    )
    assert np.allclose(rg.render(graph, (2, 2), device=device), np.arange(3)[:, None, None])


def test_compute_feeds_vertices_indices_and_counted_indirect_arguments(device):
    fill = glsl("""layout(local_size_x = 1) in; layout(push_constant) uniform P { uint draws; };
        struct Corner { float unused; vec3 position; };
        buffer A { Corner corners[]; }; buffer B { uint order[]; }; buffer C { uint args[]; }; buffer D { uint count; };
        void main() {
            for (int i = 0; i < 6; i++) {
                corners[i].position = vec3(i / 3 - 1 + float(i % 3 == 1), i % 3 == 2 ? 9 : -1, 0); order[i] = i; }
            for (int i = 0; i < 2; i++) { args[5 * i] = 3; args[5 * i + 1] = 1; args[5 * i + 2] = 3 * i; }
            count = draws;
        }""")
    graph = rg.Graph()
    for name, nbytes in {"corners": 6 * 32, "order": 24, "args": 40, "count": 4}.items():
        graph.buffer(name, nbytes=nbytes)
    graph.buffer("groups", np.array([1, 1, 1], "u4"))
    graph.compute_pass("fill", fill, indirect="groups")
    scene = graph.render_pass("scene", color="screen", bind={**IDENTITY, "color": (1, 1, 1)})
    scene.draw(rg.Pipeline(MESH), rg.Mesh("order", position="corners"), indirect="args", count="count")
    with rg.Renderer(graph, (2, 1), device=device) as renderer:
        for graph["draws"], expected in enumerate(([0, 0], [255, 0], [255, 255])):
            assert renderer.render("screen")["screen"][0, :, 0].tolist() == expected


def test_a_structured_buffer_is_repacked_and_reads_back_as_it_was_given(device):
    move = glsl("""layout(local_size_x = 4) in; struct P { vec3 at; mat2 turn; int age; }; buffer B { P particles[]; };
        uniform U { uint rg_threads; };
        void main() { uint i = gl_GlobalInvocationID.x; if (i >= rg_threads) return;
            particles[i].at.xy = particles[i].turn * particles[i].at.xy; particles[i].age += particles.length(); }""")
    data = np.zeros(6, [("age", "i8"), ("turn", "f8", (2, 2)), ("at", "f4", 3), ("note", "u1")])
    data["turn"], data["at"], data["note"] = [[0, -1], [2, 0]], np.arange(18).reshape(6, 3), 5
    graph = rg.Graph()
    graph.buffer("particles", data)
    graph.compute_pass("move", move, threads=5)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render()
        expected = data.copy()
        expected["at"][:5, :2], expected["age"][:5] = data["at"][:5, :2] @ data["turn"][0].T, 6
        assert (renderer.read("particles") == expected).all()


def test_history_starts_at_the_clear_value_and_takes_writes(device):
    graph = rg.Graph("sum")
    graph.image("sum", "rgba32f", clear=10)
    graph.fullscreen_pass("add", ADD, color="sum", bind={"src": rg.previous("sum"), "amount": [1] * 4})
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        frames = [renderer.render("sum") for _ in range(3)]
        renderer.write("sum", np.full((2, 2, 4), 100))
        frames.append(renderer.render("sum"))
        renderer.resize((3, 3))
        frames.append(renderer.render("sum"))
        assert [frame["sum"].mean() for frame in frames] == [11, 12, 13, 101, 11]


def test_a_bake_runs_again_only_when_something_that_it_uses_changes(device):
    graph = rg.Graph()
    graph.image("input", size=(2, 2))
    graph.image("baked", size=(2, 2))
    source = graph.fullscreen_pass("source", FLAT, color="input", bind={"color": (0.2, 0, 0)})
    graph.fullscreen_pass("bake", ADD, color="baked", bind={"src": "input", "amount": (0.2, 0, 0, 0)}, once=True)
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": "baked"})
    with rg.Renderer(graph, (2, 2), device=device) as renderer:

        def frame():
            return renderer.render("screen")["screen"][0, 0, 0], renderer.plan.passes

        assert frame() == (102, ["source", "bake", "show"])
        assert frame() == (102, ["show"])
        source["color"] = (0.2, 0, 0)
        renderer.resize((4, 4))
        assert frame() == (102, ["show"])
        source["color"] = (0.4, 0, 0)
        assert frame() == (153, ["source", "bake", "show"])
        assert frame() == (153, ["show"])


def test_a_comparison_sampler_sees_biased_depth(device):
    shadow = hlsl("""Texture2D depth; SamplerComparisonState s;
        float4 ps_main(float2 uv : TEXCOORD) : SV_Target { return depth.SampleCmpLevelZero(s, uv, 0.50001); }""")
    graph = rg.Graph()
    graph.image("depth", "depth")
    caster = graph.render_pass("cast", depth="depth", bind={**IDENTITY, "color": (1, 1, 1)})
    for x, bias in enumerate((None, 1000)):
        caster.draw(rg.Pipeline(MESH, depth_bias=bias), quad(0.5), viewport=(x / 2, 0, 0.5, 1.0))
    graph.fullscreen_pass("shade", shadow, color="screen")
    assert rg.render(graph, (2, 1), device=device)[0, :, 0].tolist() == [0, 255]


def test_a_custom_pass_gets_raw_handles_with_barriers_in_place(device):
    import vulkan

    def record(commands, handles):
        image, buffer = handles["screen"], handles["bytes"]
        region = (0, 0, 0, (1, 0, 0, 1), (0, 0, 0), (*image.size, 1))
        vulkan.lib.vkCmdCopyImageToBuffer(commands, image.handle, image.layout, buffer.handle, 1, [region])

    graph = rg.Graph()
    graph.buffer("bytes", nbytes=12)
    graph.fullscreen_pass("fill", FLAT, color="screen", bind={"color": (1, 0.2, 0, 1)})
    graph.custom_pass("copy", record, reads="screen", writes="bytes")
    with rg.Renderer(graph, (2, 1), device=device) as renderer:
        assert renderer.render("bytes")["bytes"].tolist() == [255, 51, 0, 255] * 2 + [0] * 4


def test_passes_and_images_come_and_go_between_frames(device):
    graph = rg.Graph()
    graph.fullscreen_pass("red", FLAT, color="screen", bind={"color": (1, 0, 0)})
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        for _ in range(2):
            assert (renderer.render("screen")["screen"] == (255, 0, 0, 255)).all()
            graph.image("small", "rgba16f", size=(1, 1))
            added = [graph.fullscreen_pass("green", FLAT, color="small", bind={"color": (0, 1, 0)})]
            added.append(graph.copy_pass("scale", "small", "screen"))
            assert (renderer.render("screen")["screen"] == (0, 255, 0, 255)).all()
            assert renderer.plan.culled == ["red"]
            for each in added:
                each.remove()
            graph.remove("small")


def test_depth_can_be_sampled_with_the_default_sampler(device):
    graph = rg.Graph()
    graph.image("depth", "depth")
    caster = graph.render_pass("cast", depth="depth", bind={**IDENTITY, "color": (1, 1, 1)})
    caster.draw(rg.Pipeline(MESH), quad(0.2), scissor=(0, 0, 1, 1))
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": "depth"})
    assert rg.render(graph, (2, 1), device=device)[0, :, 0].tolist() == [51, 255]


def test_a_view_goes_wherever_a_name_does(device):
    graph = rg.Graph(rg.View("out"))
    graph.image("chain", mips=2)
    graph.image("out", like=rg.View("chain", mip=1))
    target = rg.View("chain", mip=0, clear=(0.2, 0.4, 0.6, 1))
    graph.render_pass("clear", color=target)
    show = graph.fullscreen_pass("show", COPY, color="out", bind={"src": target}, bypass={rg.View("out"): target})
    with rg.Renderer(graph, (7, 4), device=device) as renderer:
        for show.enabled in (True, False):
            frame = renderer.render([target, "out"])
            assert (frame["out"].shape, frame[target].shape) == ((2, 3, 4), (4, 7, 4))
            assert (frame["out"] == (51, 102, 153, 255)).all()
