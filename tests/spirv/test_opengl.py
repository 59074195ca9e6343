"""OpenGL's GLSL, unchanged."""

import numpy as np
import pytest
from spirv.support import assert_valid, by_name, disassemble, file, fullscreen, glsl, leaves, program, spv_file

import rendergraph as rg
from rendergraph.spirv import Source
from rendergraph.tools.cli import main

LOOSE_VERTEX = """
uniform float shared_gain = 3.0;
uniform mat4 turn = mat4(1);
void main() { gl_Position = turn * vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, gl_InstanceID, 1); }"""
LOOSE_FRAGMENT = """
struct Layer { sampler2D maps[2]; float weight; };
struct Material { bool on; sampler2D diffuse; Layer layers[2]; };
uniform Material material;
uniform float shared_gain;
uniform uint which = 1u;
layout(pixel_center_integer) in vec4 gl_FragCoord;
out vec4 color;
float red(sampler2D map) { return texture(map, vec2(0.5)).r; }
float second(sampler2D maps[2]) { return red(maps[1]); }
float weighted(Layer layer) { return layer.weight * (red(layer.maps[0]) + 10 * second(layer.maps)); }
vec4 shade(Material m) { return vec4(red(m.diffuse), weighted(m.layers[0]), weighted(m.layers[which]), m.on); }
void main() { color = shade(material) * shared_gain + gl_FragCoord.x + gl_FragCoord.y; }"""


def text(source):
    return Source(None, source, "glsl")


def row(device, source, width=1, **bind):
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.fullscreen_pass("p", rg.Shader(source=source), color="screen", bind=bind)
    fullscreen(text(source))
    return rg.render(graph, (width, 1), device=device)[0]


def flat(value):
    return rg.Texture(np.full((1, 1), value, np.float32))


EVERY_TYPE = """#version 330 core
struct Light { vec3 at; bool on; mat3 turn; float falloff[2]; };
uniform Light lights[2] = Light[](Light(vec3(1, 2, 3), false, mat3(1), float[](4, 5)),
                                  Light(vec3(6, 7, 8), true, mat3(1, 2, 3, 4, 5, 6, 7, 8, 9), float[](9, 10)));
uniform float gain = 0.5;
uniform bvec3 flags = bvec3(true, false, true);
uniform mat2x3 tall = mat2x3(1, 2, 3, 4, 5, 6);
uniform ivec2 cell = ivec2(-1, 2);
uniform uint index = 1u;
uniform vec2 unused;
out vec4 color;
vec4 whole(Light light) { return vec4(light.turn * light.at, light.on ? light.falloff[1] : -1.0); }
float last(Light all[2]) { return all[1].falloff[0]; }
void main() {
    color = vec4[](
        whole(lights[0]), whole(lights[index]), vec4(flags, flags[index]), vec4(tall * vec2(cell), gain),
        vec4(lights[index].turn[index], last(lights))
    )[int(gl_FragCoord.x)];
}"""


def test_initialisers_hold_until_a_value_is_bound(device):
    initial = [[1, 2, 3, -1], [90, 111, 132, 10], [1, 0, 1, 0], [7, 8, 9, 0.5], [4, 5, 6, 9]]
    assert row(device, EVERY_TYPE, 5).tolist() == initial
    turn, tall = np.arange(9).reshape(3, 3) ** 2, np.arange(6).reshape(3, 2)
    lights = [{"at": (1, 0, n), "on": n == 0, "turn": turn + n, "falloff": (n, n + 20)} for n in range(2)]
    got = row(device, EVERY_TYPE, 5, lights=lights, flags=(False, True, False), tall=tall, unused=(0, 0))
    first, second = turn @ (1, 0, 0), (turn + 1) @ (1, 0, 1)
    expected = [[*first, 20], [*second, -1], [0, 1, 0, 1], [*tall @ (-1, 2), 0.5], [*turn[:, 1] + 1, 1]]
    np.testing.assert_array_equal(got, expected)


def test_an_initialiser_returns_when_its_name_is_unbound(device):
    graph = rg.Graph()
    shader = rg.Shader(source="#version 330\nuniform float level = 0.2; out vec4 c; void main() { c = vec4(level); }")
    graph.fullscreen_pass("p", shader, color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        seen = []
        for change in (lambda: None, lambda: graph.__setitem__("level", 1), lambda: graph.__delitem__("level")):
            change()
            seen.append(renderer.render(read=["screen"])["screen"][0, 0, 0])
    assert seen == [51, 255, 51]


def test_a_variable_may_have_the_name_of_a_newer_lookup(device):
    source = """#version 120
        uniform sampler2D texture; uniform float textureProj;
        void main() { gl_FragColor = texture2D(texture, vec2(0.5)) + textureProj * texture2DProj(texture, vec3(1)); }"""
    assert row(device, source, texture=flat(2), textureProj=3)[0, 0] == 8


def test_samplers_inside_structs_reach_functions(device):
    vertex, fragment = glsl(LOOSE_VERTEX), glsl(LOOSE_FRAGMENT)
    built = program(vertex=vertex, fragment=fragment)
    assert {r.name: r.count for r in built.resources if not r.block} == {
        "material.diffuse": 1,
        "material.layers.maps": 4,
    }
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    bind = {
        "material.diffuse": flat(7),
        "material.layers.maps": [flat(n) for n in (1, 2, 3, 4)],
        "material": {"on": True, "layers": [{"weight": 1}, {"weight": 100}]},
    }
    pipeline = rg.Pipeline(vertex=rg.Shader(source=vertex.text), fragment=rg.Shader(source=fragment.text))
    graph.render_pass("p", color="screen").draw(pipeline, count=3, bind=bind)
    expected = 3 * np.array([7, 21, 4300, 1])
    np.testing.assert_array_equal(rg.render(graph, (2, 1), device=device)[0], [expected, expected + 1])


def test_a_uniform_with_no_initialiser_must_be_bound():
    graph = rg.Graph()
    shader = rg.Shader(source="#version 330\nuniform float level; out vec4 c; void main() { c = vec4(level); }")
    graph.fullscreen_pass("p", shader, color="screen")
    with pytest.raises(rg.BindingError, match='reads "level", which nothing binds'):
        rg.plan(graph, (1, 1))


def test_draw_many_indexes_a_uniform_array_by_gl_instance_id(device):
    vertex = """#version 330
    uniform vec2 places[2]; in vec2 position;
    void main() { gl_Position = vec4(position + places[gl_InstanceID], 0, 1); }"""
    white = "#version 330\nout vec4 c; void main() { c = vec4(1); }"
    pipeline = rg.Pipeline(vertex=rg.Shader(source=vertex), fragment=rg.Shader(source=white), topology="points")
    graph, meshes = rg.Graph(), [rg.Mesh(position=[(x, 0)]) for x in (-0.75, -0.25)]
    graph.render_pass("p", color="screen").draw_many(pipeline, meshes, [0, 1], bind={"places": [(0, 0), (1, 0)]})
    assert rg.render(graph, (4, 1), device=device)[0, :, 0].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize(
    "source",
    [
        "\n  #version 300 es\nprecision mediump float; uniform sampler2D map; out vec4 c;\n"
        "void main() { c = texture(map, vec2(0)) * float(__VERSION__ == 300); }",
        "// old habits\n#version 330 core\nuniform sampler2D map;"
        "void main() { gl_FragColor = texture2D(map, vec2(0)); }",
        "#version 130\nuniform sampler2D map; uniform float k = 1; out vec4 c;"
        "void main() { c = k * texture(map, vec2(0)); }",
        "#version 120\nuniform sampler2D map; varying vec2 uv; void main() { gl_FragData[0] = texture2D(map, uv); }",
        "#version 330\nlayout(binding = 1) uniform sampler2D map; layout(location = 0) in vec2 uv; out vec4 c;"
        "void main() { c = texture(map, uv); }",
        "#version 420 compatibility\nuniform sampler2D map; out vec4 c; layout(shared) uniform Unused { float u; };\n"
        "vec4 f(sampler2D sampler) { return texture(sampler, vec2(0)); } void main() { c = f(map); }",
    ],
    ids=["300 es", "gl_FragColor", "130", "120", "extensions", "compatibility"],
)
def test_other_versions_and_old_spellings(device, source):
    assert row(device, source, map=flat(70001.5))[0, 0] == 70001.5
    assert "RelaxedPrecision" not in disassemble(fullscreen(text(source)).stages[-1])


def test_a_varying_that_is_declared_and_never_written_is_zero(device):
    vertex = "#version 330\nout vec2 uv; out mat3 spare; out Data { float f; } data;" + LOOSE_VERTEX
    fragment = (
        "#version 330\nin vec2 uv; in Data { float f; } data; out vec4 c; void main() { c = vec4(uv, data.f, 1); }"
    )
    program(vertex=text(vertex), fragment=text(fragment))
    graph, pipeline = rg.Graph(), rg.Pipeline(vertex=rg.Shader(source=vertex), fragment=rg.Shader(source=fragment))
    graph.render_pass("p", color="screen").draw(pipeline, count=3)
    assert rg.render(graph, (1, 1), device=device).tolist() == [[[0, 0, 0, 255]]]


def test_doubles_and_arrays_of_arrays_are_laid_out_validly():
    source = """uniform float a; uniform dvec3 b; uniform dmat3 c[2]; uniform float d[2][3]; uniform sampler2D e[2][2];
    uniform int i; out vec4 o; void main() { o = vec4(c[1] * b, a * d[1][2]) + texture(e[i][1], vec2(0)); }"""
    resources = by_name(fullscreen(glsl(source)))
    offsets = {name: leaf.offset for name, leaf in leaves(resources["$Global"]).items()}
    assert sorted(offsets) == list("abcdi") and all(offsets[name] % 32 == 0 for name in "bc")
    assert resources["e"].count == 4


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "#version 330\nuniform float gain;\nvoid main() {\n  gian; }",
            r"\A[^\n]*source>:4: 'gian'[^\n]*\n +gian; }\Z",
        ),
        ("\n\n#version 300 es\nvoid main() {\n  gian; }", r"source>:5: 'gian'"),
        ("\n#version 330\nvoid main() { gl_FragColor = vec4(1);\n  gian; }", r"\A[^\n]*source>:4: 'gian'"),
        ("#version 450\nuniform texture2D t;\nvoid main() { gian; }", r"\A[^\n]*source>:3: 'gian'"),
        (
            "#version 450\nuniform float a; layout(push_constant) uniform P { float b; };\nvoid main() {}",
            "OpenGL's GLSL",
        ),
        (
            "#version 450\nlayout(binding = 0) uniform atomic_uint n; void main() { atomicCounterIncrement(n); }",
            "atomicAdd",
        ),
    ],
)
def test_errors_are_those_of_the_dialect_at_the_users_line(source, message):
    with pytest.raises(rg.ShaderError, match=message):
        fullscreen(text(source))


def test_short_suffixes_are_glsl_with_a_version_line_and_can_be_baked(tmp_path, no_compiler):
    (tmp_path / "a.vs").write_bytes(("\ufeff/* one\r\ntwo */\r\n#version 430" + LOOSE_VERTEX).encode())
    (tmp_path / "a.fs").write_text("#version 430" + LOOSE_FRAGMENT)
    (tmp_path / "Program.cs").write_text("// #version\nclass Program { static void main() {} }")
    with pytest.raises(rg.ShaderError, match=r"Program\.cs has no #version line"):
        rg.Shader(tmp_path / "Program.cs")
    assert main(["bake", str(tmp_path)]) == 0
    compiled = program(vertex=file(tmp_path / "a.vs"), shared=file(tmp_path / "a.fs"))
    no_compiler()
    graph = rg.Graph()
    graph.render_pass("p", color="screen").draw(rg.Pipeline(tmp_path / "a.fs", vertex=tmp_path / "a.vs"), count=3)
    with pytest.raises(rg.BindingError, match=r"material\.diffuse|material\.on"):
        rg.plan(graph, (1, 1))
    assert [
        leaf.initial for r in compiled.resources if r.block for leaf in r.block.leaves if "gain" in leaf.path[0]
    ] == [3]


def test_spirv_that_was_compiled_for_opengl(tmp_path):
    flags = "--target-env=opengl", "-fauto-map-locations", "-fauto-bind-uniforms"
    built = fullscreen(file(spv_file(tmp_path, "a.frag", EVERY_TYPE, *flags)))
    assert_valid(built.stages)
    assert leaves(built.resources[0])["tall"].initial == ((1, 4), (2, 5), (3, 6))
