"""`Shader(language="shadertoy")`."""

import numpy as np
import pytest
from spirv.support import fullscreen

import rendergraph as rg
from rendergraph.spirv import Source, baked
from rendergraph.spirv.units import Entry
from rendergraph.tools.cli import main

BOTH_SPACES = pytest.mark.parametrize("graph", ["default", "opengl"], indirect=True)
SIZE = 4, 3
UP, RIGHT = np.mgrid[SIZE[1] - 1 : -1 : -1, : SIZE[0]]  # each pixel's row from the bottom, and its column
PICTURE = np.arange(12, dtype=np.float32).reshape(3, 4) ** 2


@pytest.fixture
def graph(request):
    graph = rg.Graph(space=getattr(request, "param", "default"))
    graph.image("screen", "rgba32f")
    return graph


def toy(body, before="", **options):
    text = f"{before}\nvoid mainImage(out vec4 c, in vec2 p) {{ {body} }}"
    fullscreen(Source(None, text, "shadertoy", None, tuple(options.get("defines", {}).items())))
    return rg.Shader(source=text, language="shadertoy", **options)


@BOTH_SPACES
def test_it_is_upright_and_knows_its_size_and_frame(device, graph):
    shader = toy("c = vec4(p / iResolution.xy, dFdy(gl_FragCoord.y) * iResolution.z, float(iFrame) + iTime);")
    graph.fullscreen_pass("toy", shader, color="screen")
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        first, second = (renderer.render("screen")["screen"] for _ in range(2))
        graph["iTime"], graph["iFrame"] = 0.5, 70
        bound = renderer.render("screen")["screen"]
    np.testing.assert_allclose(first, np.dstack([(RIGHT + 0.5) / 4, (UP + 0.5) / 3, UP * 0 + 1, UP * 0]), atol=1e-6)
    assert (second[..., 3] == 1).all() and (bound[..., 3] == 70.5).all()


@BOTH_SPACES
def test_images_are_upright_and_a_textures_first_row_is_at_the_bottom(device, graph):
    shader = toy(
        "c = vec4(look(iChannel0, p), texelFetch(iChannel0, ivec2(p), 0).r, look(iChannel1, p), "
        "textureLodOffset(iChannel0, p / iChannelResolution[0].xy, 0., ivec2(0, 1)).r);",
        "float look(sampler2D s, vec2 p) { return texture(s, p / vec2(textureSize(s, 0))).r; }",
    )
    graph.image("picture", "r32f", persistent=True)
    channels = {"iChannel0": "picture", "iChannel1": rg.Texture(PICTURE, mips=False)}
    graph.fullscreen_pass(
        "toy", shader, color="screen", bind={k: (v, rg.Sampler("nearest")) for k, v in channels.items()}
    )
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        renderer.write("picture", PICTURE)
        got = renderer.render("screen")["screen"]
    np.testing.assert_array_equal(got, np.dstack([PICTURE, PICTURE, PICTURE[::-1], PICTURE[[0, 0, 1]]]))


def test_webgls_habits_hold(device, graph):
    before = """#version 300 es
        precision highp float; precision lowp sampler2D;
        uniform float iTime; uniform samplerCube iChannel2;
        #define iTimeDelta 7.
        struct Pair { float a, b; };
        float total, list[2], late = iTime + 1.;
        float noise1(float x) { return x + 1.; }
        float fma(float a, float b, float c) { return a * b - c; }
        vec4 texture3D(lowp sampler2D s, vec3 at) { return texture(s, at.xy); }
        float shadowed(float iTime, int iFrame) { return iTime + float(iFrame); }
        #define TWICE(x) \\
            (x + x)"""
    body = """
        for (float i, n = 3.; i++ < n;) for (int j; j < 2; j++) { vec2 fresh, other = vec2(1, 2); total += ++fresh.x; }
        Pair pair;
        c += vec4(total, pair.b + list[1] + late, TWICE(noise1(1.)) + fma(2., 3., 1.), shadowed(iTimeDelta, 1));
        c.x += unpackHalf2x16(packHalf2x16(vec2(.5))).x + texture(iChannel2, vec3(0, -1, 0)).r
            + texture(iChannel3, vec3(.5)).r;"""
    cube = rg.Texture(np.arange(6, dtype=np.float32).reshape(6, 1, 1).repeat(4, 1).repeat(4, 2) * 10, kind="cube")
    bind = {"iChannel2": cube, "iChannel3": rg.Texture(np.full((1, 1, 1), 100, np.float32), kind="3d")}
    graph.fullscreen_pass("toy", toy(body, before, defines={"iChannel3_type": "sampler3D"}), color="screen", bind=bind)
    assert rg.render(graph, (1, 1), device=device).tolist() == [[[136.5, 1, 9, 8]]]


def test_every_kind_of_variable_is_zero_in_each_turn_of_a_loop(device, graph):
    before = """#define V vec3
        #define W V
        #define R return
        #define COUNT(name) ; Hit name; c.w += ++name.t;
        struct Hit { float t; }; Hit last;
        float same(
        #ifdef GL_ES
            float x,
        #endif
            float y) { R x; }"""
    body = """for (int i; i < 3; i++) {
        V a; W b = V(1), d; Hit h, hits[2]; float list[2]; float[2] other;
        #if 1
        float e;
        #endif
        c.xyz += vec3(++a.x + ++d.x, ++h.t + ++hits[1].t, ++list[0] + ++other[1] + same(++e, 0.));
        COUNT(first) COUNT(second)
    }"""
    graph.fullscreen_pass("toy", toy(body, before), color="screen")
    assert rg.render(graph, (1, 1), device=device).tolist() == [[[6, 6, 9, 6]]]


def test_a_variable_that_macros_declare_is_zero_in_each_turn_too(device, graph):
    before = """#define FIRST float a; c.x += ++a;
        #define NEW(type, name) type name;
        #define LOOP for (int i; i < 3; i++)
        #define NAME z
        #define END ;
        struct Hit { float t; };"""
    body = "LOOP { FIRST NEW(vec2, b) NEW(Hit, h) float NAME END c.yzw += vec3(++b.y, ++h.t, ++z); }"
    graph.fullscreen_pass("toy", toy(body, before), color="screen")
    assert rg.render(graph, (1, 1), device=device).tolist() == [[[3, 3, 3, 3]]]


@BOTH_SPACES
@pytest.mark.parametrize("height", [4, 64])
def test_the_edge_between_rows_belongs_to_the_upper_one(device, graph, height):
    graph.image("rows", "r32f")
    graph.fullscreen_pass("rows", toy("c = floor(p.yyyy);"), color="rows")
    shader = toy("c = texture(iChannel0, floor(p) / iResolution.xy);")
    graph.fullscreen_pass("toy", shader, color="screen", bind={"iChannel0": ("rows", rg.Sampler("nearest"))})
    assert rg.render(graph, (1, height), device=device)[::-1, 0, 0].tolist() == list(range(height))


def test_main_image_may_be_a_macro(device, graph):
    shader = rg.Shader(source="#define mainImage(o, u) o = u.xyxy", language="shadertoy")
    graph.fullscreen_pass("toy", shader, color="screen")
    assert rg.render(graph, (1, 1), device=device).tolist() == [[[0.5] * 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "/* a\nb */\nvoid mainImage(out vec4 c, vec2 p) {\n  float x; c = oops; }",
            r"source>:4: 'oops'.*\n +float x; c = oops",
        ),
        ("void mainImage(out vec4 c, vec2 p) {\n c = iChannel0; }", r"source>:2: (?!.*rg_).*sampler2D"),
        ("\n#error no\nvoid mainImage(out vec4 c, vec2 p) {}", r"source>:2: "),
        ("void mainimage(out vec4 c, vec2 p) {}", 'no entry point "mainImage".*"mainimage"'),
    ],
)
def test_an_error_has_the_users_line(text, message):
    with pytest.raises(rg.ShaderError, match=message):
        fullscreen(Source(None, text, "shadertoy"))


@pytest.mark.parametrize("language", ["glsl", "hlsl"])
def test_another_language_gets_a_hint(language):
    with pytest.raises(rg.ShaderError, match='language="shadertoy"'):
        fullscreen(Source(None, "void mainImage(out vec4 c, vec2 p) {}", language))


def test_it_is_only_a_fragment_shader(graph):
    graph.compute_pass("toy", rg.Shader(source="void mainImage() {}", language="shadertoy"), threads=1)
    with pytest.raises(rg.ShaderError, match="fragment shader"):
        rg.plan(graph, SIZE)


def test_it_can_be_baked(tmp_path, device, graph, no_compiler):
    (tmp_path / "toy.glsl").write_text("void mainImage(out vec4 c, vec2 p) { c = vec4(iTimeDelta * 60.); }")
    baked.bake(Source(tmp_path / "toy.glsl", None, "shadertoy"), [Entry("fragment", "mainImage")])
    assert main(["bake", "--check", str(tmp_path)]) == 0
    no_compiler()
    graph.fullscreen_pass("toy", rg.Shader(tmp_path / "toy.glsl", language="shadertoy"), color="screen")
    np.testing.assert_allclose(rg.render(graph, SIZE, device=device), 1, rtol=1e-6)
