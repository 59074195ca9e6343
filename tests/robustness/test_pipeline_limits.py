"""Each limit that a pipeline can exceed is refused before the driver sees it, at exactly the right amount."""

import re

import numpy as np
import pytest
from programs import glsl, hlsl
from robustness.faults import amend

import rendergraph as rg
from rendergraph.vk.api import vk

# One pipeline that takes a known amount of everything.
EVERYTHING = rg.Pipeline(
    vertex=glsl("""
    layout(location = 1) in vec2 position; layout(location = 4) in float weight;
    uniform A { float a; }; uniform sampler2D first; out vec2 two[2];
    void main() { two[0] = position * a; two[1] = weight * textureLod(first, position, 0).xy; }"""),
    tess_control=glsl("""
    layout(vertices = 5) out; in vec2 two[][2]; out vec3 three[][3]; patch out float once;
    void main() {
        for (int i = 0; i < 3; i++) three[gl_InvocationID][i] = two[0][i % 2].xyx;
        once = 1; gl_TessLevelOuter = float[](1, 1, 1, 1); gl_TessLevelInner = float[](1, 1);
    }"""),
    tess_evaluation=glsl("""
    layout(triangles) in; in vec3 three[][3]; patch in float once; out mat4 four;
    void main() { four = mat4(three[0][2].x + once); gl_Position = vec4(gl_TessCoord, 1); }"""),
    geometry=glsl("""
    layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 7) out; in mat4 four[]; out vec2 uv;
    out float gl_ClipDistance[3]; out float gl_CullDistance[2];
    void main() {
        gl_Position = gl_in[0].gl_Position; uv = four[0][3].xy;
        gl_ClipDistance[2] = gl_CullDistance[1] = 1; EmitVertex();
    }"""),
    fragment=glsl("""
    uniform B { float b; }; uniform C { float c; }; uniform sampler2D second[2];
    readonly buffer D { float d; }; layout(rgba8) writeonly uniform image2D stored;
    in vec2 uv; layout(location = 0) out vec4 color; layout(location = 2) out vec4 spare;
    void main() {
        color = textureOffset(second[0], uv, ivec2(-3, 5), 1.0) + textureGatherOffset(second[1], uv, ivec2(6, -7));
        spare = vec4(b + c + d); imageStore(stored, ivec2(0), color); gl_SampleMask[0] = 1;
    }"""),
    topology="patches",
)
AMOUNTS = {
    "maxVertexInputAttributes": 5,
    "maxVertexInputBindings": 2,
    "maxVertexInputBindingStride": 8,
    "maxVertexOutputComponents": 8,
    "maxTessellationPatchSize": 5,
    "maxTessellationControlPerVertexInputComponents": 8,
    "maxTessellationControlPerVertexOutputComponents": 12,
    "maxTessellationControlPerPatchOutputComponents": 16,  # it comes after the control points' locations
    "maxTessellationControlTotalOutputComponents": 5 * 9 + 1,
    "maxTessellationEvaluationInputComponents": 12,
    "maxTessellationEvaluationOutputComponents": 16 + 4,
    "maxGeometryInputComponents": 16 + 4,
    "maxGeometryOutputComponents": 4 + 4 + 3 + 2,
    "maxGeometryOutputVertices": 7,
    "maxGeometryTotalOutputComponents": 7 * (2 + 4 + 3 + 2),
    "maxGeometryShaderInvocations": 2,
    "maxClipDistances": 3,
    "maxCullDistances": 2,
    "maxCombinedClipAndCullDistances": 5,
    "maxFragmentInputComponents": 4,
    "maxFragmentOutputAttachments": 3,
    "maxFragmentCombinedOutputResources": 4,
    "maxSampleMaskWords": 1,
    "minTexelOffset": -3,
    "maxTexelOffset": 5,
    "minTexelGatherOffset": -7,
    "maxTexelGatherOffset": 6,
    "maxPerStageDescriptorSamplers": 2,
    "maxPerStageDescriptorSampledImages": 2,
    "maxPerStageDescriptorUniformBuffers": 2,
    "maxPerStageDescriptorStorageBuffers": 1,
    "maxPerStageDescriptorStorageImages": 1,
    "maxPerStageResources": 2 + 2 + 1 + 1 + 1,
    "maxDescriptorSetSamplers": 3,
    "maxDescriptorSetSampledImages": 3,
    "maxDescriptorSetUniformBuffers": 3,
    "maxDescriptorSetStorageBuffers": 1,
    "maxDescriptorSetStorageImages": 1,
    "maxColorAttachments": 1,
    "maxFramebufferWidth": 4,
    "maxFramebufferHeight": 2,
    "maxFramebufferLayers": 1,
}


def everything():
    graph, texture = rg.Graph(), rg.Texture(np.zeros((1, 1, 4), np.uint8))
    graph.image("stored")
    values = {"a": 1, "b": 1, "c": 1, "d": 1, "first": texture, "second": [texture] * 2}
    mesh = rg.Mesh(position=np.zeros((3, 2)), weight=np.zeros(3))
    graph.render_pass("p", color={0: "screen"}).draw(EVERYTHING, mesh, bind=values)
    return graph


def refused(renderer, message):
    with pytest.raises(rg.DeviceError, match=message) as caught:
        renderer.render()
    assert re.search(r'pass "p".*test_pipeline_limits.py:\d+', str(caught.value))


def test_a_pipeline_fits_limits_of_exactly_what_it_takes_and_none_that_is_smaller(device, monkeypatch, vulkan_calls):
    for limit, amount in AMOUNTS.items():
        monkeypatch.setattr(device._gpu.limits, limit, amount)
    with rg.Renderer(everything(), (4, 2), device=device) as renderer:
        vulkan_calls.clear()
        for limit, amount in AMOUNTS.items():
            with monkeypatch.context() as smaller:
                smaller.setattr(device._gpu.limits, limit, amount - 1 if amount > 0 else amount + 1)
                refused(renderer, rf"is {amount}, and .* allows at .*\({limit}\)\. \w")
        assert not vulkan_calls["vkCreateGraphicsPipelines"]
        renderer.render()
        renderer.wait()


CORNER = "gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);"


def taps(count):
    fill = f"for (int i = 0; i < {count}; i++) taps[i] = vec2(i);"
    return rg.Pipeline(
        vertex=glsl(f"out vec2 taps[{count}]; void main() {{ {fill} {CORNER} }}"),
        fragment=glsl(f"in vec2 taps[{count}]; out vec4 c; void main() {{ c = taps[{count - 1}].xxxx / 255; }}"),
    )


CALLS = "float f0(float x) { return sin(x); }" + "".join(
    f"float f{n + 1}(float x) {{ return f{n}(x) + f{n}(x + 1); }}" for n in range(30)
)
OUT, AT = "out vec4 c;", "int(gl_FragCoord.x)"
TOO_MUCH = {
    "maxVertexOutputComponents": taps(40),
    "maxFragmentOutputAttachments": glsl(
        OUT + "layout(location = 7) out vec4 d[9]; void main() { c = d[8] = vec4(1); }"
    ),
    "maxTexelOffset": hlsl("Texture2D t; float4 ps_main() : SV_Target { return t.Load(int3(0, 0, 0), int2(99, 0)); }"),
    "arrays of the fragment stage take 4,000,000 bytes": glsl(
        OUT + f"void main() {{ float a[1000000]; a[{AT}] = 1; c = vec4(a[{AT} + 1]); }}"
    ),
    "arrays of the fragment stage take 16,000,000 bytes": glsl(
        OUT + f"struct S {{ vec4 v[1000]; }} a[1000]; void main() {{ a[{AT}].v[1] = vec4(1); c = a[1].v[{AT}]; }}"
    ),
    "with its calls inlined": glsl(OUT + CALLS + "void main() { c = vec4(f30(gl_FragCoord.x)); }"),
}


@pytest.mark.filterwarnings("ignore:.* binds")
@pytest.mark.parametrize("message", TOO_MUCH)
def test_what_would_crash_a_real_driver_is_refused_and_the_renderer_goes_on(device, message):
    graph = rg.Graph()
    graph.fullscreen_pass("p", TOO_MUCH[message], color={0: "screen"}, bind={"t": rg.Texture(np.zeros((1, 1)))})
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        refused(renderer, message)
        graph.passes["p"].remove()
        graph.fullscreen_pass("fits", taps(14), color="screen")
        assert (renderer.render("screen")["screen"] == 13).all()


def test_a_constant_table_counts_once_however_often_it_is_indexed(device, monkeypatch):
    monkeypatch.setattr("rendergraph.vk.limits._PRIVATE_BYTES", {"cpu": 16, "gpu": 16})
    text = f"const float t[] = {{1, 2, 3, 4}}; void main() {{ c = vec4(t[{AT}], t[{AT} + 1], t[{AT} + 2], 0) / 255; }}"
    graph = rg.Graph()
    graph.fullscreen_pass("p", glsl(OUT + text), color="screen")
    assert rg.render(graph, (2, 1), device=device).tolist() == [[[1, 2, 3, 0], [2, 3, 4, 0]]]


@pytest.mark.parametrize(
    ("declaration", "limit"),
    [
        ("layout(local_size_x = 1024, local_size_y = 64) in; shared float s[1];", "maxComputeWorkGroupInvocations"),
        ("shared float s[100000];", "maxComputeSharedMemorySize"),
    ],
)
def test_a_group_that_is_too_large_is_refused(device, declaration, limit):
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    graph.buffer("B", np.zeros(1, np.float32))
    graph.compute_pass("p", glsl(declaration + "buffer B { float b; }; void main() { b = s[int(b)]; }"), threads=1)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        refused(renderer, limit)


def test_a_vertex_format_that_the_device_cannot_read_is_named(device, monkeypatch):
    def no_vertices(adapter, format, properties):
        properties.bufferFeatures *= format != vk.FORMAT_R32G32_SFLOAT

    amend(monkeypatch, "vkGetPhysicalDeviceFormatProperties", no_vertices)
    with rg.Renderer(everything(), (2, 2), device=device) as renderer:
        refused(renderer, "cannot read vertices as VK_FORMAT_R32G32_SFLOAT")


def test_subgroup_operations_in_a_stage_that_lacks_them_are_refused(device, monkeypatch):
    subgroups = device._gpu.adapter.properties_of("SubgroupProperties")
    monkeypatch.setattr(subgroups, "supportedStages", vk.SHADER_STAGE_COMPUTE_BIT)
    graph = rg.Graph()
    text = "#extension GL_KHR_shader_subgroup_basic : require\nout vec4 c; void main() { c = vec4(subgroupElect()); }"
    graph.fullscreen_pass("p", glsl(text), color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        refused(renderer, "lacks subgroup operations in the fragment stage")
