"""Attributes for each instance, and vertex inputs that are matrices or arrays, against numpy."""

import pickle

import numpy as np
import pytest
from programs import glsl, hlsl
from pyglm import glm

import rendergraph as rg

COUNT = 3
FRAGMENT = glsl("layout(location = 0) flat in vec4 value; out vec4 color; void main() { color = value; }")
V = np.array([1, 10, 100, 1000])
NUMBERS = np.random.default_rng(0).integers(1, 9, (COUNT, 4, 4)).astype(np.float32)


def points(declarations, value, index="gl_InstanceIndex"):
    """Pixel i shows the value for instance i."""
    position = f"gl_Position = vec4(({index} + 0.5) * 2 / {COUNT} - 1, 0, 0, 1);"
    text = f"const vec4 v = vec4(1, 10, 100, 1000); {declarations} layout(location = 0) out vec4 value;"
    vertex = glsl(f"{text} void main() {{ value = vec4({value}); {position} }}")
    return rg.Pipeline(vertex=vertex, fragment=FRAGMENT, topology="points")


def graph_of(pipeline, mesh, **options):
    graph = rg.Graph()
    graph.image("screen", "rgba32f", clear=(0, 0, 0, 0))
    graph.render_pass("p", color="screen").draw(pipeline, mesh, **{"count": 1, "instances": COUNT, **options})
    return graph


def row(device, graph):
    return rg.render(graph, (COUNT, 1), device=device)[0]


def test_each_instance_gets_its_row_and_updates_keep_that(device):
    mesh = rg.Mesh([1], gain=[5, 2], offset=rg.per_instance(NUMBERS[:, 0]))
    graph = graph_of(points("in float gain; in vec4 offset;", "gain * offset"), mesh)
    assert np.array_equal(row(device, pickle.loads(pickle.dumps(graph))), 2 * NUMBERS[:, 0])
    with rg.Renderer(graph, (COUNT, 1), device=device) as renderer:
        for rows in (NUMBERS[:, 1], NUMBERS[:, 2], NUMBERS[0]):
            mesh.update(offset=rows)
            assert np.array_equal(renderer.render("screen")["screen"][0], 2 * rows[:COUNT])
        mesh.update(offset=NUMBERS[:2, 0])
        with pytest.raises(rg.GraphError, match=r'pass "p".*instances=3, but .* 2 rows'):
            renderer.render()


@pytest.mark.parametrize(
    ("declaration", "value", "data", "expected"),
    [
        ("in mat4 m;", "m * v", NUMBERS, NUMBERS @ V),
        (
            "in mat4 m;",
            "m * v",
            [glm.translate((i, 2, 3)) for i in range(COUNT)],
            [V + 1000 * np.array([i, 2, 3, 0]) for i in range(COUNT)],
        ),
        ("in mat4x3 m;", "m * v, 0", NUMBERS[:, :3], NUMBERS @ V * (1, 1, 1, 0)),
        (
            "in mat2 m[2];",
            "m[0] * v.xy, m[1] * v.xy",
            NUMBERS[:, :, :2].reshape(-1, 2, 2, 2),
            NUMBERS[:, :, :2] @ V[:2],
        ),
        ("in vec2 m[3];", "m[2], m[0]", NUMBERS[:, :3, :2], NUMBERS[:, [2, 0], :2].reshape(-1, 4)),
        (
            "in int m[6];",
            "m[5], m[0], m[1], m[4]",
            NUMBERS.reshape(-1, 16)[:, :6],
            NUMBERS.reshape(-1, 16)[:, [5, 0, 1, 4]],
        ),
    ],
    ids=["mat4", "from glm", "mat4x3", "mat2[2]", "vec2[3]", "int[6]"],
)
def test_glsl_matrices_and_arrays_are_numpys(device, declaration, value, data, expected):
    mesh = rg.Mesh(m=rg.per_instance(data), after=[7])
    pipeline = points(declaration + "in float after;", f"vec4({value}) + after")
    assert np.array_equal(row(device, graph_of(pipeline, mesh)), np.array(expected) + 7)


def test_hlsl_matrices_and_arrays_are_numpys(device, hlsl_compiler):
    shader = hlsl("""
    struct In { float4x4 model : WORLD; float2x3 small : SMALL; float2 pairs[3] : PAIRS; float w[2] : W; };
    struct Out { float4 at : SV_Position; nointerpolation float4 value : VALUE; };
    Out vs_main(In i, uint n : SV_VertexID) {
        Out o; float4 v = float4(1, 10, 100, 1000);
        o.value = mul(i.model, v) + float4(mul(i.small, v.xyz), i.pairs[2] * i.w[1]) / 1024;
        o.at = float4((n + 0.5) * 2 / 3 - 1, 0, 0, 1);
        return o;
    }
    float4 ps_main(Out o) : SV_Target { return o.value; }""")
    small, pairs, w = NUMBERS[:, 2:, 1:], NUMBERS[:, 1:, :2], NUMBERS[:, 0, :2]
    mesh = rg.Mesh(world=NUMBERS, small=small, pairs=pairs, w=w)
    found = row(device, graph_of(rg.Pipeline(shader, topology="points"), mesh, count=None, instances=1))
    assert np.array_equal(found, NUMBERS @ V + np.hstack([small @ V[:3], pairs[:, 2] * w[:, 1:]]) / 1024)


def test_a_compute_pass_can_write_the_matrices(device):
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.buffer("Things", np.zeros(COUNT, [("spare", "f4", 4), ("m", "f4", (4, 4))]))
    square = """struct Thing { vec4 spare; mat4 m; }; buffer Things { Thing things[]; }; uniform U { mat4 given[3]; };
    void main() { uint i = gl_GlobalInvocationID.x; things[i].m = given[i] * given[i]; }"""
    graph.compute_pass("square", glsl(square), threads=COUNT, bind={"given": NUMBERS})
    mesh = rg.Mesh(m=rg.per_instance("Things"))
    draw = graph.render_pass("p", color="screen").draw(points("in mat4 m;", "m * v"), mesh, count=1, instances=COUNT)
    assert np.array_equal(row(device, graph), NUMBERS @ NUMBERS @ V)
    draw.instances = 4
    with pytest.raises(rg.GraphError, match=r"instances=4, but .* 3 rows"):
        row(device, graph)


@pytest.mark.parametrize(
    ("declaration", "value", "attributes", "message"),
    [
        (
            "in mat4 m;",
            "m * v",
            {"m": NUMBERS.reshape(-1, 16)},
            r'"m" needs rows of shape \(4, 4\), and got .*\(3, 16\)',
        ),
        ("in mat3 m;", "m * v.xyz, 0", {"m": NUMBERS}, r"needs rows of shape \(3, 3\)"),
        ("in vec4 m;", "m", {"m": NUMBERS}, r"needs rows of 1 to 4 numbers"),
        ("in vec4 m;", "m", {"m": np.ones((3, 5))}, r"needs rows of 1 to 4 numbers"),
        ("in vec4 m;", "m", {"m": NUMBERS[0], "n": NUMBERS[1, :2]}, "one row for each instance"),
    ],
)
def test_a_wrong_shape_is_named(device, declaration, value, attributes, message):
    with pytest.raises(rg.Error, match=message):
        mesh = rg.Mesh(**{name: rg.per_instance(array) for name, array in attributes.items()})
        row(device, graph_of(points(declaration, value), mesh))


def test_draw_many_points_to_bound_arrays_instead(device):
    graph, mesh = rg.Graph(), rg.Mesh([0], m=rg.per_instance(NUMBERS[0]))
    graph.render_pass("p", color="screen").draw_many(points("in vec4 m;", "m"), [mesh], [0])
    with pytest.raises(rg.GraphError, match=r"draw_many.*per_instance"):
        row(device, graph)
