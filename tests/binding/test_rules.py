"""The rules of binding, each seen in a picture."""

import copy
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from programs import COPY, FLAT, MANY, MESH, glsl, hlsl, quad
from pyglm import glm
from robustness.scene import EYE, Scene, flat

import rendergraph as rg

VALUES = hlsl("""
struct Light { float4 color; float gain; };
cbuffer Values : register(b0, space1) { Light light; int whole; float4x4 turn; float unused; };
Texture2D never; Texture2D picture : register(t0, space1); SamplerState s : register(s0);
float4 ps_main() : SV_Target {
    return mul(turn, light.color) * light.gain + whole + picture.SampleLevel(s, float2(1.25, 0.5), 0);
}""")
RAMP = np.array([[1.0, 3.0]])  # at u = 1.25: 3 when clamped, 1 when repeated
DEFAULTS = {"light": {"color": (0, 0, 0, 0), "gain": 1}, "whole": 0, "turn": EYE, "picture": rg.Texture(0 * RAMP)}
TWO_BLOCKS = glsl("""
uniform A { float gain; } a; uniform B { float gain; } b;
out vec4 o; void main() { o = vec4(a.gain, b.gain, 0, 1); }""")
LENGTH = glsl("""
readonly buffer Items { float items[]; }; uniform Fixed { float fixed_items[3]; }; out vec4 o;
void main() {
    o = vec4(items.length(), 0, fixed_items[0] + fixed_items[1] + fixed_items[2], 1);
    for (int i = 0; i < items.length(); i++) o.y += items[i];
}""")
TRIANGLE = glsl("void main() { gl_Position = vec4(gl_VertexIndex / 2 * 4 - 1, gl_VertexIndex % 2 * 4 - 1, 0, 1); }")


def float_graph():
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    return graph


def pixel(renderer):
    return renderer.render("screen")["screen"][0, 0].tolist()


def drawn(device, shader, bind, defaults=None):
    graph = float_graph()
    for key, value in (defaults or {}).items():
        graph[key] = value
    graph.fullscreen_pass("p", shader, color="screen", bind=bind)
    return rg.render(graph, (1, 1), device=device)[0, 0].tolist()


def test_the_nearest_scope_wins_and_deleting_uncovers_the_next(device):
    graph = float_graph()
    graph["camera"] = graph["model"] = EYE
    scene = graph.render_pass("scene", color="screen")
    draw = scene.draw(rg.Pipeline(MESH), quad())
    scopes = [graph, scene, draw]
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for value, scope in enumerate(scopes):
            scope["color"] = [value] * 4
            assert pixel(renderer) == [value] * 4 and "color" in scope
        graph["color"] = [9] * 4
        assert pixel(renderer) == [2] * 4
        for value, scope in ((1, draw), (9, scene)):
            del scope["color"]
            assert pixel(renderer) == [value] * 4 and "color" not in scope
        del graph["color"]
        with pytest.raises(rg.BindingError, match='"color", which nothing binds'):
            renderer.render()


TURN = np.arange(16.0).reshape(4, 4)
X = {"light.color": (1, 0, 0, 0)}


@pytest.mark.parametrize(
    ("bind", "expected"),
    [
        ({"light.color": (1, 2, 3, 4)}, [1, 2, 3, 4]),
        ({"light.color": (1, 2, 3)}, [1, 2, 3, 1]),
        ({"light.color": np.uint8([255, 0, 0, 255])}, [1, 0, 0, 1]),
        ({"light": {"color": glm.vec4(1, 2, 3, 4), "gain": 2}}, [2, 4, 6, 8]),
        ({"Values.whole": -5}, [-5] * 4),
        ({"Values": {"whole": 2.0}}, [2] * 4),
        ({"b0, space1": {"whole": True}}, [1] * 4),
        ({"t0, space1": rg.Texture(RAMP)}, [3, 0, 0, 1]),
        ({"picture": (rg.Texture(RAMP), rg.Sampler(wrap="repeat"))}, [1, 0, 0, 1]),
        ({"picture": rg.Texture(RAMP), "s0": rg.Sampler(wrap="repeat")}, [1, 0, 0, 1]),
        ({"unused": 1, "never": rg.Texture(RAMP)}, [0] * 4),
        (X | {"turn": TURN}, TURN[:, 0]),
        (X | {"turn": TURN.T.copy().T}, TURN[:, 0]),
        (X | {"turn": TURN.tolist()}, TURN[:, 0]),
        (X | {"turn": glm.mat4(*TURN.T.ravel())}, TURN[:, 0]),
        (X | {"turn": glm.dmat4(*TURN.T.ravel())}, TURN[:, 0]),
    ],
)
def test_keys_and_values(device, bind, expected):
    from_default_picture = [0, 0, 0, not bind.keys() & {"picture", "t0, space1"}]
    assert drawn(device, VALUES, bind, DEFAULTS) == np.add(expected, from_default_picture).tolist()


@pytest.mark.parametrize("value", [2**31, -(2**31) - 1, np.uint32(2**31), 0.5, float("inf"), float("nan")])
def test_integers_never_wrap(device, value):
    with pytest.raises(rg.BindingError, match='"whole" needs int32'):
        drawn(device, VALUES, {"whole": value}, DEFAULTS)


def test_a_member_of_two_blocks_must_be_qualified(device):
    with pytest.raises(rg.BindingError, match=r'"gain" is ambiguous. Write one of "a.gain", "b.gain"'):
        drawn(device, TWO_BLOCKS, {"gain": 1})
    assert drawn(device, TWO_BLOCKS, {"a.gain": 1, "B": {"gain": 2}}) == [1, 2, 0, 1]


def test_builtins_follow_the_target_and_the_frame(device):
    shader = hlsl("""float2 rg_resolution; uint rg_frame;
        float4 ps_main() : SV_Target { return float4(rg_resolution, rg_frame, 1); }""")
    graph = rg.Graph()
    graph.image("screen", "rgba32f", scale=0.5)
    graph.fullscreen_pass("p", shader, color="screen")
    with rg.Renderer(graph, (8, 4), device=device) as renderer:
        assert [pixel(renderer) for _ in range(4)] == [[4, 2, frame, 1] for frame in range(4)]
        renderer.resize((2, 6))
        assert [pixel(renderer) for _ in range(4)] == [[1, 3, frame, 1] for frame in range(4, 8)]


def test_an_unknown_key_is_an_error_on_a_draw_and_one_warning_elsewhere(device):
    scene = Scene()
    scene.graph["camra"] = scene.pass_["modle"] = EYE
    with rg.Renderer(scene.graph, (1, 1), device=device) as renderer:
        with warnings.catch_warnings(record=True, action="always") as caught:
            for name in "abc":
                scene.graph.image(name)
                scene.check(renderer)
        assert sorted(str(each.message).partition("? ")[0].split('"')[-2] for each in caught) == ["camera", "model"]
        assert {Path(each.filename).name for each in caught} == {"scene.py"}
        scene.draw["colour"] = 1
        with pytest.raises(rg.BindingError, match=r'declares no "colour". Did you mean "color"\? Valid: .*"model"'):
            renderer.render()
        del scene.draw["colour"]
        scene.check(renderer)


def test_values_meshes_and_textures_are_captured_when_they_are_given(device):
    graph, color, pixels = float_graph(), np.ones(4), np.ones((1, 1, 4))
    graph.fullscreen_pass("copy", COPY, color="screen", bind={"src": rg.Texture(pixels)})
    fill = graph.fullscreen_pass("add", rg.Pipeline(FLAT, blend="add"), color="screen", bind={"color": color})
    color[:], pixels[:] = 10, 10
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert pixel(renderer) == [2] * 4
        fill["color"] = color
        color[:] = 100
        assert [pixel(renderer) for _ in range(4)] == [[11] * 4] * 4


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_graph_in_use_can_be_copied_and_the_copy_is_independent(device, clone):
    scene = Scene()
    with rg.Renderer(scene.graph, (2, 2), device=device) as renderer:
        scene.check(renderer)
        scene.set_objects(2)
        other = clone(scene)
        with rg.Renderer(other.graph, (2, 2), device=device) as second:
            for each, value in ((other, 3), (scene, 4), (other, 5)):
                other.check(second), scene.check(renderer)
                each.set_objects(value), each.set_green(value), each.set_red(value)
            other.check(second), scene.check(renderer)


@pytest.mark.parametrize("seed", range(3))
def test_two_renderers_follow_one_graph_through_random_changes(device, seed):
    rng, scene = np.random.default_rng(seed), Scene()

    def refill():
        pipelines = [scene.pass_._state.draws.calls[each._number][0] for each in (scene.draw, scene.many)]
        scene.pass_.clear_draws()
        scene.draw = scene.pass_.draw(pipelines[0], scene.mesh, bind={"model": EYE})
        scene.many = scene.pass_.draw_many(pipelines[1], [scene.mesh], [])
        scene.set_green(rng.integers(100)), scene.set_objects(int(rng.integers(4)))

    def reopen():
        renderers.pop(0).close()
        renderers.append(rg.Renderer(scene.graph, (2, 2), device=device, frames_in_flight=int(rng.integers(1, 4))))

    changes = [
        lambda: scene.set_green(rng.integers(100)),
        lambda: scene.set_red(rng.integers(100), rng.integers(1, 3)),
        lambda: scene.set_objects(int(rng.choice([0, 1, 2, 3, 65, 130]))),
        lambda: scene.set_tint(bool(rng.integers(2))),
        lambda: scene.mesh.update([0, 1, 2, 0, 2, 3] + [0] * 3 * rng.integers(3)),
        lambda: rng.choice(renderers).resize(rng.integers(1, 5, 2)),
        lambda: rng.choice(renderers).render(),
        lambda: rng.choice(renderers).write("numbers", scene.numbers),
        *(refill, reopen),
        *[lambda: scene.check(rng.choice(renderers))] * 6,
    ]
    renderers = [rg.Renderer(scene.graph, (3, 3), device=device) for _ in range(2)]
    for _ in range(250):
        rng.choice(changes)()
    for renderer in renderers:
        with renderer:
            scene.check(renderer)


def test_a_shader_sees_the_length_of_a_bound_array_and_nothing_of_a_longer_one(device):
    graph = float_graph()
    sums = graph.fullscreen_pass("p", LENGTH, color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for length in (3, 1, 0, 200, 2, 2, 2, 2):
            sums["items"], sums["fixed_items"] = np.arange(length) + 1, [1, 2, 3][:length]
            assert pixel(renderer) == [length, length * (length + 1) // 2, sum([1, 2, 3][:length]), 1]


def test_each_draw_has_its_own_array(device):
    graph, pipeline = float_graph(), rg.Pipeline(vertex=TRIANGLE, fragment=LENGTH)
    scene = graph.render_pass("p", color="screen", bind={"fixed_items": [7]})
    lengths = [2, 5, 1]
    draws = [
        scene.draw(pipeline, count=3, scissor=(x, 0, 1, 1), bind={"items": [3] * n}) for x, n in enumerate(lengths)
    ]
    with rg.Renderer(graph, (3, 1), device=device) as renderer:
        for at, length in ((0, 2), (1, 1), (2, 90), (2, 0), (0, 4)):
            lengths[at], draws[at]["items"] = length, [3] * length
            assert renderer.render("screen")["screen"][0].tolist() == [[n, 3 * n, 7, 1] for n in lengths]


@pytest.mark.parametrize("pack", [list, np.array, glm.array])
def test_matrices_in_arrays_are_the_mathematical_ones(device, pack):
    graph, right_half = rg.Graph(), glm.translate(glm.vec3(1, 0, 0))
    scene = graph.render_pass("p", color="screen")
    scene.draw_many(rg.Pipeline(MANY), [quad(color=np.ones((4, 4)))], [0], bind={"models": pack([right_half])})
    assert rg.render(graph, (4, 1), device=device)[0, :, 0].tolist() == [0, 0, 255, 255]


KINDS = hlsl("""
TextureCube cube; Texture2DArray layers; Texture3D volume; SamplerState s;
Texture2D<uint> unsigned_; Texture2D<int> signed_;
float4 ps_main() : SV_Target {
    return float4(cube.SampleLevel(s, float3(0, -1, 0), 0).r, layers.Load(int4(1, 0, 2, 0)).r,
                  volume.Load(int4(1, 0, 2, 0)).r, int(unsigned_.Load(0)) + signed_.Load(0));
}""")


@pytest.mark.parametrize(("unsigned", "signed"), [("u1", "i1"), ("u2", "i2"), ("u4", "i4"), ("u8", ">i8")])
def test_every_kind_of_texture(device, unsigned, signed):
    stack = np.arange(24.0).reshape(6, 2, 2)
    bind = {
        "cube": rg.Texture(np.floor(stack / 4), kind="cube"),
        "layers": rg.Texture(stack, kind="array"),
        "volume": rg.Texture(-stack, kind="3d"),
        "unsigned_": rg.Texture(np.full((1, 1), 200, unsigned)),
        "signed_": rg.Texture(np.full((1, 1), -3, signed)),
    }
    assert drawn(device, KINDS, bind) == [3, 9, -9, 197]


def test_a_mesh_that_write_bound_first_still_follows_its_updates(device):
    scene = Scene()
    with rg.Renderer(scene.graph, (2, 2), device=device) as renderer:
        scene.check(renderer)
        scene.draw.mesh = mesh = rg.Mesh([0, 0, 0], position=quad().attributes["position"])
        scene.write(renderer, 1)
        mesh.update([0, 1, 2, 0, 2, 3])
        scene.check(renderer)


def test_a_mesh_that_no_longer_fits_can_be_taken_out(device):
    shader = glsl("in int id; void main() { gl_Position = vec4(id); }")
    graph, mesh = rg.Graph(), rg.Mesh(id=[0, 0, 0])
    draw = graph.render_pass("p", depth=graph.image("screen", "depth")).draw(rg.Pipeline(vertex=shader), mesh)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render()
        mesh.update(id=[0, 0, 2**40])
        with pytest.raises(rg.BindingError, match=r"int64 of shape \(3,\)"):
            renderer.render()
        draw.remove()
        assert pixel(renderer) == 1


def test_samplers_that_are_no_longer_bound_are_freed(device):
    graph, picture, live = rg.Graph(), rg.Texture(flat(9)), []
    show = graph.fullscreen_pass("p", COPY, color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for step in range(40):
            show["src"] = picture, rg.Sampler(anisotropy=1 + step / 10)
            assert pixel(renderer) == [9] * 4
            renderer.wait()
            live.append(device._gpu.live)
    assert live[-1] <= live[9]


def _drawn_from_a_buffer(graph, position):
    bind = {"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)}
    graph.render_pass("scene", color="screen").draw(rg.Pipeline(MESH), rg.Mesh(position=position), count=3, bind=bind)


COVER = [(-1, -1, 0), (3, -1, 0), (-1, 3, 0)]


def test_a_write_to_a_buffer_of_vertices_goes_by_field_name(device):
    graph, reordered = float_graph(), np.zeros(3, [("weight", "i8"), ("position", "f8", 3)])
    graph.buffer("vertices", np.zeros(3, [("position", "f4", 3), ("weight", "f4")]))
    _drawn_from_a_buffer(graph, "vertices")
    reordered["position"], reordered["weight"] = COVER, 7
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("vertices", reordered)
        assert pixel(renderer) == [1] * 4 and renderer.read("vertices")["weight"].tolist() == [7] * 3
        with pytest.raises(rg.BindingError, match='lacks the field "position"'):
            renderer.write("vertices", reordered[["weight"]])


def test_a_draw_follows_the_layout_that_a_later_pass_gives_its_buffer(device):
    graph = float_graph()
    graph.buffer("points", nbytes=48, persistent=True)
    _drawn_from_a_buffer(graph, "points")
    padded = glsl("""buffer Points { vec3 points[]; }; layout(local_size_x = 1) in;
        void main() { points[0] = vec3(-1, -1, 0); points[1] = vec3(3, -1, 0); points[2] = vec3(-1, 3, 0); }""")
    with rg.Renderer(graph, (4, 4), device=device, frames_in_flight=1) as renderer:
        assert not renderer.render("screen")["screen"].any()
        graph.compute_pass("fill", padded, threads=1)
        renderer.render()
        assert renderer.render("screen")["screen"].all()


def test_a_draws_range_is_checked_again_when_its_indices_change(device):
    graph, mesh = float_graph(), rg.Mesh([0, 1, 2, 3, 3, 3], position=[(0, 0, 0), *COVER])
    bind = {"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)}
    graph.render_pass("scene", color="screen").draw(rg.Pipeline(MESH), mesh, count=3, base_vertex=1, bind=bind)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert pixel(renderer) == [1] * 4
        mesh.update([3, 3, 3, 0, 1, 2])
        with pytest.raises(rg.GraphError, match="vertices 4 to 4 of a mesh of 4"):
            renderer.render()


def test_a_quaternion_has_w_last(device):
    shader = glsl("uniform Q { vec4 one; vec4 two[2]; }; out vec4 color; void main() { color = one + 10 * two[1]; }")
    graph = rg.Graph()
    graph.fullscreen_pass("show", shader, color=graph.image("screen", "rgba32f"), bind={"one": glm.quat(4, 1, 2, 3)})
    for graph["two"] in [glm.dquat()] * 2, glm.array([glm.quat()] * 2):
        assert rg.render(graph, (1, 1), device=device).ravel().tolist() == [1, 2, 3, 14]


@pytest.mark.parametrize("wrap", [lambda color: color, lambda color: {"color": color}])
def test_a_list_may_not_mix_uint8_with_other_numbers(wrap):
    graph, red = rg.Graph(), np.uint8([255, 0, 0])
    graph["lights"] = [wrap(red), wrap(red)]
    with pytest.raises(rg.Error, match=r"test_rules.py.*mixes uint8"):
        graph["lights"] = [wrap((0, 1, 0)), wrap(red)]


@pytest.mark.parametrize(
    "make",
    [
        lambda colors: rg.Mesh(position=np.eye(3), color=colors),
        lambda colors: rg.Texture([colors]),
        lambda colors: rg.Graph().buffer("colors", colors),
    ],
)
def test_nor_may_a_list_for_a_mesh_a_texture_or_a_buffer(make):
    red = np.uint8([255, 0, 0])
    make([red] * 3)
    with pytest.raises(rg.Error, match=r"test_rules.py.*mixes uint8"):
        make([red, red, (0, 0.5, 0)])


def test_single_numbers_of_uint8_are_not_mixed_either_and_come_back_as_uint8():
    graph, pixel = rg.Graph(), np.uint8([255, 0, 0])
    for mixed in (*pixel, 1.0), [(0, 1, 0), tuple(pixel)], [np.ma.array(pixel), (0, 1, 0)]:
        with pytest.raises(rg.Error, match="mixes uint8"):
            graph["color"] = mixed
    graph["color"], graph["red"] = tuple(pixel), pixel[0]
    assert graph["color"].dtype == graph["red"].dtype == np.uint8
