"""Each part of the portability subset that the library uses: switched on where a device has it, and else not used."""

import numpy as np
import pytest
from devices.profiles import APPLE, INTEL_MAC, SUBSET
from programs import COPY, FLAT, glsl, hlsl
from textures.files import ktx2, seen

import rendergraph as rg
from rendergraph.vk import portability

WHITE = {"color": (1, 1, 1, 1)}
VERTEX = glsl("void main() { gl_Position = vec4(0, 0, 0, 1); }")
CONTROL = """layout(vertices = 1) out;
void main() { for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = gl_TessLevelInner[i / 2] = 1; }"""


def tessellated(layout):
    evaluation = f"layout({layout}) in; void main() {{ gl_Position = vec4(2 * gl_TessCoord.x - 1, 0.2, 0, 1); }}"

    def declare(graph):
        stages = {
            "vertex": VERTEX,
            "tess_control": glsl(CONTROL),
            "tess_evaluation": glsl(evaluation),
            "fragment": FLAT,
        }
        pipeline = rg.Pipeline(**stages, topology="patches", patch_size=1)
        graph.render_pass("p", color="screen").draw(pipeline, count=1, bind=WHITE)

    return declare


def biased(graph):
    bind = {"src": rg.Texture(np.ones((2, 2, 4))), "s": rg.Sampler(lod_bias=1)}
    graph.fullscreen_pass("p", COPY, color="screen", bind=bind)


def compared(graph):
    graph.render_pass("shadow", depth=graph.image("depth", "depth"))
    shader = hlsl("""Texture2D depth; SamplerComparisonState s;
        float4 ps_main() : SV_Target { return depth.SampleCmp(s, 0.5, 0.5); }""")
    graph.fullscreen_pass("p", shader, color="screen")


def interpolated(graph):
    shader = glsl("in vec2 uv; out vec4 c; void main() { c = vec4(1 + interpolateAtOffset(uv, vec2(0.1)).x); }")
    graph.fullscreen_pass("p", shader, color="screen")


def into_slice(**options):
    def declare(graph):
        part = rg.View(graph.image("part", slices=2, **options), layer=1)
        graph.fullscreen_pass("p", FLAT, color=part, bind=WHITE)
        graph.copy_pass("show", part, "screen")

    return declare


def into_layers(graph):
    graph.render_pass("p", color=graph.image("part", layers=2, samples=4, clear=(1, 0, 0, 1)))
    shader = hlsl("Texture2DMSArray<float4> part; float4 ps_main() : SV_Target { return part.Load(int3(0, 0, 1), 2); }")
    graph.fullscreen_pass("show", shader, color="screen")


USES = [
    ("samplerMipLodBias", biased),
    ("mutableComparisonSamplers", compared),
    ("shaderSampleRateInterpolationFunctions", interpolated),
    ("tessellationIsolines", tessellated("isolines")),
    ("tessellationPointMode", tessellated("quads, point_mode")),
    ("imageView2DOn3DImage", into_slice()),
    ("imageView2DOn3DImage", into_slice(persistent=True)),
    ("multisampleArrayImage", into_layers),
]


def test_the_library_and_the_mask_agree_on_the_struct():
    assert tuple(SUBSET.split()) == portability.SUBSET


@pytest.mark.parametrize(("feature", "declare"), USES)
def test_a_part_works_where_the_device_has_it_and_is_named_where_not(device, device_as, feature, declare):
    graph = rg.Graph()
    declare(graph)
    expected = rg.render(graph, (4, 4), device=device)
    assert expected[..., 0].any()
    whole = APPLE.with_all(feature)
    assert np.array_equal(rg.render(graph, (4, 4), device=device_as(whole)), expected)
    with pytest.raises(rg.DeviceError, match=rf"test_portability.py:\d+\).*needs the feature {feature}"):
        rg.render(graph, (4, 4), device=device_as(APPLE.without(feature)))


def test_users_can_ask_for_the_parts_that_macs_lack(device, device_as):
    parts = {"lod_bias", "volume_targets"}
    assert [parts & each.features for each in (device, device_as(APPLE), device_as(INTEL_MAC))] == [
        parts,
        {"volume_targets"},
        set(),
    ]


def test_a_texture_is_swizzled_without_the_devices_help(device_as, tmp_path):
    (tmp_path / "a.ktx2").write_bytes(ktx2(16, (2, 1), [bytes([51, 102, 153, 204])], KTXswizzle="rr0g"))
    top, mean = seen(device_as(APPLE.without("imageViewFormatSwizzle")), rg.Texture(tmp_path / "a.ktx2"))
    np.testing.assert_allclose(top.reshape(2, 4), [(0.2, 0.2, 0, 0.4), (0.6, 0.6, 0, 0.8)], atol=1e-6)
    np.testing.assert_allclose(mean.ravel(), (0.4, 0.4, 0, 0.6), atol=1e-6)
