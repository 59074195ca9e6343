"""The options of pipelines and samplers, by value."""

import numpy as np
import pytest
from programs import COPY, FLAT, glsl, hlsl

import rendergraph as rg

PLAIN = hlsl("""cbuffer B { float4 color; };
float4 vs_main(float3 position : POSITION) : SV_Position { return float4(position, 1); }
float4 ps_main() : SV_Target { return color; }""")


def drawn(device, pipeline, mesh, read="screen", **options):
    graph = rg.Graph()
    graph["color"] = (1, 1, 1, 1)
    graph.render_pass("p", color="screen", depth=graph.image("depth", "depth")).draw(pipeline, mesh, **options)
    with rg.Renderer(graph, (16, 16), device=device) as renderer:
        return renderer.render(read)[read].copy()


def fullscreen(device, pipeline, size=(1, 1), clear=(0, 0, 0, 0), **values):
    graph = rg.Graph()
    graph.image("screen", "rgba32f", clear=clear)
    graph.fullscreen_pass("p", pipeline, color="screen", bind=values)
    return rg.render(graph, size, device=device)


@pytest.mark.parametrize("width", [2, 6])
def test_a_line_is_as_wide_as_it_is_told(device, width):
    pipeline = rg.Pipeline(PLAIN, topology="lines", line_width=width)
    column = drawn(device, pipeline, rg.Mesh(position=[(-1, 0), (1, 0)]))[:, 8, 0]
    assert np.flatnonzero(column).tolist() == list(range(8 - width // 2, 8 + width // 2))


BARS = [(x, y) for left in (-1, 0.5) for x in (left, left + 0.5) for y in (-1, 1)]
STRIPS = np.array([0, 1, 2, 3, 0xFFFFFFFF, 4, 5, 6, 7])


@pytest.mark.parametrize("dtype", [np.int64, np.uint16, np.uint32])
def test_a_restart_index_ends_a_strip(device, dtype):
    pipeline = rg.Pipeline(PLAIN, topology="triangle_strip", primitive_restart=True)
    expected = np.tile(np.repeat([255, 0, 0, 255], 4), (16, 1))
    assert np.array_equal(drawn(device, pipeline, rg.Mesh(STRIPS.astype(dtype), position=BARS))[..., 0], expected)
    shifted = rg.Mesh(STRIPS.astype(dtype), position=[(0, 0), *BARS])
    assert np.array_equal(drawn(device, pipeline, shifted, base_vertex=1)[..., 0], expected)


def test_depth_is_clamped_instead_of_clipped(device):
    ramp = rg.Mesh([0, 1, 2, 0, 2, 3], position=[(-1, -1, -1), (1, -1, 2), (1, 1, 2), (-1, 1, -1)])
    z = (np.arange(16) + 0.5) / 16 * 3 - 1
    np.testing.assert_allclose(
        drawn(device, rg.Pipeline(PLAIN), ramp, "depth")[8], np.where(z < 0, 1, z.clip(0, 1)), atol=1e-3
    )
    np.testing.assert_allclose(
        drawn(device, rg.Pipeline(PLAIN, depth_clamp=True), ramp, "depth")[8], z.clip(0, 1), atol=1e-3
    )


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_alpha_decides_the_share_of_samples_and_the_rest_keep_what_they_had(device, alpha):
    graph = rg.Graph()
    graph.image("smooth", samples=4)
    graph.fullscreen_pass("under", FLAT, color="smooth", bind={"color": (0, 1, 0, 1)})
    graph.fullscreen_pass(
        "over", rg.Pipeline(FLAT, alpha_to_coverage=True), color="smooth", bind={"color": (1, 0, 0, alpha)}
    )
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": "smooth"})
    mean = rg.render(graph, (8, 8), device=device).mean((0, 1)) / 255
    np.testing.assert_allclose(mean[:2], (alpha, 1 - alpha), atol=0.07 if alpha == 0.5 else 0)


FIRST, SECOND, TARGET = np.array([[0.9, 0.5, 0.25, 0.5], [0.25, 0.5, 0.75, 0.125], [0.5, 1, 0.25, 1]])
TWO_GLSL = glsl("""uniform U { vec4 a, b; };
layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
void main() { first = a; second = b; }""")
TWO_HLSL = """cbuffer U { float4 a, b; }; struct Out { float4 first : SV_Target0; float4 second : SV_Target1; };
Out ps_main() { Out o; o.first = a; o.second = b; return o; }"""
BY_COLOR, BY_ALPHA = rg.Blend("src1_color", "one_minus_src1_color"), rg.Blend("one_minus_src1_alpha", "src1_alpha")


def blended(device, shader, blend):
    return fullscreen(device, rg.Pipeline(shader, blend=blend), clear=TARGET, a=FIRST, b=SECOND)[0, 0]


def test_the_second_source_weighs_a_blend(device):
    np.testing.assert_allclose(blended(device, TWO_GLSL, BY_COLOR), FIRST * SECOND + TARGET * (1 - SECOND), atol=1e-3)
    np.testing.assert_allclose(blended(device, TWO_GLSL, BY_ALPHA), FIRST * 0.875 + TARGET * 0.125, atol=1e-3)
    np.testing.assert_allclose(blended(device, TWO_GLSL, None), FIRST, atol=1e-6)


@pytest.mark.parametrize("marked", ["", "[[vk::location(0), vk::index(1)]] "], ids=["Direct3D", "Vulkan"])
def test_hlsls_second_source_is_target_1(device, hlsl_compiler, marked):
    text = TWO_HLSL.replace("float4 second", marked + "float4 second")
    text = text.replace("float4 first", marked.replace("1", "0") + "float4 first")
    np.testing.assert_allclose(blended(device, hlsl(text), BY_COLOR), FIRST * SECOND + TARGET * (1 - SECOND), atol=1e-3)


def _two_targets(device):
    graph = rg.Graph()
    pipeline = rg.Pipeline(hlsl(TWO_HLSL), blend=BY_COLOR)
    graph.fullscreen_pass("p", pipeline, color=["screen", graph.image("other")], bind={"a": FIRST, "b": SECOND})
    rg.render(graph, (1, 1), device=device)


# Each mip is flat, and holds its own number.
def lod_read(device, sampler, lod):
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.image("levels", "rgba16f", size=(8, 8), mips=4)
    for mip in range(4):
        graph.render_pass(f"fill {mip}", color=rg.View("levels", mip=mip, clear=(mip, 0, 0, 1)))
    shader = glsl("uniform sampler2D t; in vec2 uv; out vec4 c; void main() { c = texture(t, uv); }")
    graph.fullscreen_pass("p", shader, color="screen", bind={"t": ("levels", sampler)})
    return rg.render(graph, (8 >> lod, 8 >> lod), device=device)[0, 0, 0]


@pytest.mark.parametrize(
    ("options", "lod", "expected"),
    [
        ({}, 1, 1),
        ({"lod_bias": 1.5}, 1, 2.5),
        ({"lod_bias": -1}, 2, 1),
        ({"lod": (2, 3)}, 0, 2),
        ({"lod": (0, 1)}, 2, 1),
        ({"lod": 1.25}, 2, 1.25),
        ({"lod": 1.25, "mip_filter": "nearest"}, 2, 1),
        ({"lod": 1.25, "filter": "nearest", "mip_filter": "linear"}, 2, 1.25),
    ],
    ids=str,
)
def test_a_sampler_chooses_its_mips(device, options, lod, expected):
    assert lod_read(device, rg.Sampler(**options), lod) == pytest.approx(expected, abs=0.07)


AROUND = "uniform {0}sampler2D t; in vec2 uv; out vec4 c; void main() {{ c = vec4(texture(t, uv * 3 - 1)); }}"
TEXELS = np.arange(16, dtype=np.float32).reshape(2, 2, 4) + 2
PADS = {"repeat": "wrap", "mirror": "symmetric", "clamp": "edge"}


@pytest.mark.parametrize("wrap", [("repeat", "clamp"), ["clamp", "mirror", "repeat"]], ids=str)
def test_each_axis_wraps_in_its_own_way(device, wrap):
    expected = np.pad(np.pad(TEXELS, [(0, 0), (2, 2), (0, 0)], PADS[wrap[0]]), [(2, 2), (0, 0), (0, 0)], PADS[wrap[1]])
    texture = rg.Texture(TEXELS, mips=False), rg.Sampler("nearest", wrap)
    assert np.array_equal(fullscreen(device, glsl(AROUND.format("")), (6, 6), t=texture), expected)


@pytest.mark.parametrize(
    ("border", "color", "prefix"),
    [
        (None, 0, ""),
        (1, 1, ""),
        ((0, 0, 0), (0, 0, 0, 1), ""),
        ((0.25, 0.5, 0.75), (0.25, 0.5, 0.75, 1), ""),
        ((7, -8, 9, 0), (7, -8, 9, 0), "i"),
    ],
    ids=str,
)
def test_a_border_has_its_colour(device, border, color, prefix):
    if np.any(np.isin(color, (0, 1), invert=True)) and "border_colors" not in device.features:
        pytest.skip("needs border colours")
    expected = np.full((6, 6, 4), color, np.float32)
    expected[2:4, 2:4] = TEXELS
    texture = rg.Texture(TEXELS.astype("i4" if prefix else "f4"), mips=False)
    found = fullscreen(
        device, glsl(AROUND.format(prefix)), (6, 6), t=(texture, rg.Sampler("nearest", "border", border=border))
    )
    np.testing.assert_allclose(found, expected, atol=1e-6)


LINE = rg.Mesh(position=[(-1, 0), (1, 0)])
MISTAKES = {
    "line_width .*more than 0": lambda device: rg.Pipeline(PLAIN, line_width=0),
    "line_width is 9,000.*lineWidthRange": lambda d: drawn(
        d, rg.Pipeline(PLAIN, topology="lines", line_width=9000), LINE
    ),
    'primitive_restart .*"line_strip"': lambda device: rg.Pipeline(PLAIN, primitive_restart=True),
    "restart index.*primitive_restart=True": lambda d: drawn(d, rg.Pipeline(PLAIN), rg.Mesh(STRIPS, position=BARS)),
    "Mesh indices .*cannot be used": lambda device: rg.Mesh([0, -2], position=BARS),
    "alpha_to_coverage needs an alpha": lambda device: fullscreen(
        device, rg.Pipeline(glsl("out vec3 c; void main() { c = vec3(1); }"), alpha_to_coverage=True)
    ),
    "has no second source": lambda device: fullscreen(device, rg.Pipeline(FLAT, blend=BY_COLOR), color=FIRST),
    "second source of 3 components.*needs 4": lambda device: blended(
        device, hlsl(TWO_HLSL.replace("float4 second", "float3 second").replace("= b", "= b.rgb")), BY_ALPHA
    ),
    "one colour target": _two_targets,
    "wrap .*two or three": lambda device: rg.Sampler(wrap=("clamp",) * 4),
    "lod .*lowest, highest": lambda device: rg.Sampler(lod=(2, 1)),
    'border .*wrap="border"': lambda device: rg.Sampler(border=1),
    "lod_bias is 99.*maxSamplerLodBias": lambda device: lod_read(device, rg.Sampler(lod_bias=-99), 0),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_with_the_users_line(device, message):
    with pytest.raises(rg.Error, match=message) as caught:
        MISTAKES[message](device)
    assert "test_draw_options.py:" in str(caught.value)


@pytest.mark.parametrize(
    ("feature", "name", "options"),
    [
        ("wideLines", "wide_lines", {"line_width": 3, "topology": "lines"}),
        ("depthClamp", "depth_clamp", {"depth_clamp": True}),
        ("dualSrcBlend", "dual_source", {"blend": rg.Blend("src1_alpha")}),
    ],
)
def test_an_option_that_the_device_lacks_is_named(device, monkeypatch, feature, name, options):
    monkeypatch.setattr(device._gpu.adapter, "features", device._gpu.adapter.features - {feature})
    with pytest.raises(rg.DeviceError, match=f'pass "p".*"{name}" in device.features'):
        fullscreen(device, rg.Pipeline(TWO_GLSL, **options), a=FIRST, b=SECOND)
