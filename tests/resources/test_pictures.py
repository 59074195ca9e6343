"""1D textures, and indices past the end of arrays of textures."""

import numpy as np
import pytest
from resources.running import computed, glsl, rendered
from spirv.support import fullscreen

import rendergraph as rg
from rendergraph.graph.shader import source_of

ROW = np.float32([1, 3, 7, 15, 31, 63, 127, 255])
ONE = "layout(local_size_x = 1) in; buffer Result { float result[]; };"


def test_1d_textures_are_sampled_fetched_measured_and_stored(device, either):
    shader = either(
        ONE
        + """uniform texture1D row; uniform texture1DArray rows; uniform texture2D flat_one; uniform sampler s;
        layout(r32ui) uniform uimage1D counts;
        void main() {
            result[0] = textureLod(sampler1D(row, s), 0.25, 0).x;
            result[1] = textureLodOffset(sampler1DArray(rows, s), vec2(0.25, 1), 0, 2).x;
            result[2] = texelFetch(sampler1D(row, s), 1, 1).x;
            result[3] = textureGrad(sampler1D(row, s), 0.375, 0.25, 0).x;
            ivec2 size = textureSize(sampler1DArray(rows, s), 0);
            result[4] = size.x * 10 + size.y + texelFetch(sampler2D(flat_one, s), ivec2(0), 0).x;
            imageStore(counts, 1, uvec4(imageSize(counts)));
            imageAtomicAdd(counts, 2, 9u);
        }""",
        """RWStructuredBuffer<float> result; Texture1D row; Texture1DArray rows; Texture2D flat_one; SamplerState s;
        RWTexture1D<uint> counts;
        [numthreads(1, 1, 1)] void cs_main() {
            result[0] = row.SampleLevel(s, 0.25, 0).x;
            result[1] = rows.SampleLevel(s, float2(0.25, 1), 0, 2).x;
            result[2] = row.Load(int2(1, 1)).x;
            result[3] = row.SampleGrad(s, 0.375, 0.25, 0).x;
            uint width, layers, length; rows.GetDimensions(width, layers); counts.GetDimensions(length);
            result[4] = width * 10 + layers + flat_one[int2(0, 0)].x;
            counts[1] = length;
            InterlockedAdd(counts[2], 9u);
        }""",
    )
    graph = rg.Graph()
    graph.image("counts", "r32ui", size=(3, 1))
    graph["row"] = graph["flat_one"] = rg.Texture(ROW, kind="1d")
    graph["rows"], graph["s"] = rg.Texture([ROW, -ROW, ROW], kind="1d_array"), rg.Sampler(wrap="border")
    np.testing.assert_allclose(
        computed(device, shader, np.zeros(5, np.float32), graph=graph), [5, -23, 11, 11, 84], 0.01
    )
    assert rendered(device, graph, "counts").tolist() == [[0, 3, 9]]


def test_a_1d_texture_is_projected_and_picks_its_mip_in_a_fragment_shader(device):
    shader = glsl("""uniform sampler1D row; in vec2 uv; out vec4 c; void main() {
        c = vec4(texture(row, uv.x).x, textureProj(row, vec4(3 * uv.x, 9, 9, 3)).x,
                 textureQueryLod(row, uv.x).y, 1); }""")
    fullscreen(source_of(shader))
    graph = rg.Graph()
    graph["row"] = rg.Texture(ROW, kind="1d"), rg.Sampler(wrap="border")
    graph.fullscreen_pass("p", shader, color=graph.image("screen", "rgba32f"))
    expected = [(mean, mean, 1, 1) for mean in ROW.reshape(4, 2).mean(1)]
    np.testing.assert_allclose(rendered(device, graph, "screen", size=(4, 2))[1], expected, 0.02)


def test_a_1d_texture_must_be_one_row():
    graph = rg.Graph()
    graph.fullscreen_pass(
        "p", glsl("uniform sampler1D t; out vec4 c; void main() { c = texture(t, 0); }"), color="screen"
    )
    graph["t"] = rg.Texture(np.zeros((8, 4)))
    with pytest.raises(rg.BindingError, match=r'8 texels high\. Give it kind="1d"'):
        rg.plan(graph, (8, 4))
    graph["t"] = graph.image("tall")
    with pytest.raises(rg.GraphError, match=r"used as 1D.*size=\(8, 1\)"):
        rg.plan(graph, (8, 4))
    with pytest.raises(rg.Error, match=r"needs the shape \(width\["):
        rg.Texture(np.zeros((2, 8, 4)), kind="1d")


@pytest.mark.parametrize("index", [1, 2, -1, 1 << 30])
def test_an_index_past_the_end_reads_zeros_and_writes_nothing(device, either, index):
    shader = either(
        ONE
        + """uniform texture2D maps[2]; uniform sampler s[2]; layout(r32ui) uniform uimage2D marks[2];
        uniform U { int i; };
        float inner(texture2D map) { return textureLod(sampler2D(map, s[0]), vec2(0), 0).x; }
        float outer(texture2D map) { return inner(map) + inner(maps[0]); }
        float pick(texture2D all[2]) { return textureSize(sampler2D(all[i], s[0]), 0).x; }
        void main() {
            result[0] = outer(maps[i]); result[1] = pick(maps);
            result[2] = textureLod(sampler2D(maps[0], s[i]), vec2(0), 0).x;
            imageStore(marks[i], ivec2(0), uvec4(5)); result[3] = imageAtomicAdd(marks[i], ivec2(1, 0), 1u);
        }""",
        """RWStructuredBuffer<float> result; Texture2D maps[2]; SamplerState s[2]; RWTexture2D<uint> marks[2]; int i;
        float inner(Texture2D map) { return map.SampleLevel(s[0], 0, 0).x; }
        float outer(Texture2D map) { return inner(map) + inner(maps[0]); }
        [numthreads(1, 1, 1)] void cs_main() {
            uint width, height, old; maps[i].GetDimensions(width, height);
            result[0] = outer(maps[i]); result[1] = width; result[2] = maps[0].SampleLevel(s[i], 0, 0).x;
            marks[i][int2(0, 0)] = 5; InterlockedAdd(marks[i][int2(1, 0)], 1u, old); result[3] = old;
        }""",
    )
    graph = rg.Graph()
    marks = [graph.image(name, "r32ui", size=(2, 1), clear=8) for name in "ab"]
    maps = [rg.Texture(np.full((1, 3), value, np.float32)) for value in (10, 200)]
    result = computed(device, shader, np.zeros(4, np.float32), graph=graph, maps=maps, marks=marks, i=index)
    assert result.tolist() == ([210, 3, 10, 8] if index == 1 else [10, 0, 0, 0])
    assert np.ravel(rendered(device, graph, *marks)).tolist() == ([8, 8, 5, 9] if index == 1 else [8] * 4)


def test_a_computed_index_beside_textures_of_other_kinds(device):
    source = """#version 450
    uniform sampler2D maps[2]; uniform samplerCube sky; uniform sampler2DArray stacks[2]; uniform Pick { int i; };
    in vec2 uv; out vec4 color;
    void add(sampler2D one, float gain, sampler2D other) { color += gain * texture(one, uv) + texture(other, uv); }
    vec4 layer(sampler2DArray stack) { return texture(stack, uv.xyx); }
    void main() {
        color = texture(maps[i], uv) + texture(maps[i + 1], uv) + texture(sky, uv.xyx) + layer(stacks[i]);
        add(maps[i], 10, maps[i - 1]);
    }"""
    values = {
        "maps": [rg.Texture(np.full((1, 1, 4), grey, np.uint8)) for grey in (1, 2)],
        "sky": rg.Texture(np.full((6, 1, 1, 4), 10, np.uint8), kind="cube"),
        "stacks": [rg.Texture(np.full((2, 1, 1, 4), grey, np.uint8), kind="array") for grey in (50, 100)],
    }
    graph = rg.Graph()
    graph.fullscreen_pass("p", rg.Shader(source=source, language="glsl"), color="screen", bind=values | {"i": 1})
    assert (rg.render(graph, (2, 2), device=device) == 2 + 0 + 10 + 100 + 20 + 1).all()


def test_an_index_into_a_list_may_differ_from_pixel_to_pixel(device):
    source = """Texture2D maps[]; SamplerState smooth;
    float4 ps_main(float2 uv : UV) : SV_Target { return maps[uint(uv.x * 4)].Sample(smooth, uv); }"""
    graph = rg.Graph()
    graph["maps"] = [rg.Texture(np.full((2, 2), grey, np.uint8)) for grey in (1, 2, 3)]
    graph.fullscreen_pass("p", rg.Shader(source=source, language="hlsl"), color="screen")
    assert rg.render(graph, (4, 1), device=device)[0, :, 0].tolist() == [1, 2, 3, 0]
