"""A sampler's state block in HLSL is its default."""

import numpy as np
import pytest
from programs import hlsl
from spirv.support import needs_slang

import rendergraph as rg
from rendergraph.binding.sampler_states import sampler_of

MAP = rg.Texture(np.float32([[3, 7]]), mips=False)


def sampled(device, declaration, **values):
    """Magnified between the texels, minified there, and outside."""
    shader = hlsl(f"""Texture2D<float> map;\n{declaration}
        float4 ps_main() : SV_Target {{
            float2 between = float2(0.375, 0.5), outside = float2(1.25, 0.5);
            return float4(map.SampleLevel(s, between, 0), map.SampleLevel(s, between, 2), map.SampleLevel(s, outside, 0), 0);
        }}""")  # noqa: E501
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.fullscreen_pass("p", shader, color="screen", bind={"map": MAP} | values)
    return rg.render(graph, (1, 1), device=device)[0, 0, :3].tolist()


@pytest.mark.parametrize("compiler", ["glslc", pytest.param("slang", marks=needs_slang)])
def test_the_block_is_the_default_and_a_bound_sampler_wins(device, monkeypatch, compiler):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", compiler)
    block = """#define HOW MIN_MAG_MIP_POINT
        #if 1
        SamplerState s : register(s0) { Filter = HOW; AddressU = Wrap; };
        #else
        SamplerState s { AddressU = Mirror; };
        #endif"""
    assert sampled(device, block) == [3, 3, 3]
    assert sampled(device, block, s=rg.Sampler()) == [4, 4, 7]
    assert sampled(device, block, map=(MAP, rg.Sampler())) == [4, 4, 7]


def test_blocks_that_differ_make_programs_that_differ(device):
    assert sampled(device, "SamplerState s { Filter = MIN_POINT_MAG_LINEAR_MIP_POINT; };") == [4, 3, 7]
    assert sampled(device, "SamplerState s { Filter = MIN_LINEAR_MAG_MIP_POINT; };") == [3, 4, 7]
    assert sampled(device, "SamplerState s { AddressU = Border; BorderColor = float4(1, 1, 1, 1); };") == [4, 4, 1]


def test_a_state_with_no_counterpart_is_an_error_only_until_a_sampler_is_bound(device):
    block = "SamplerState s { AddressU = MIRROR_ONCE; };"
    with pytest.raises(rg.BindingError, match=r'pass "p".*"s".*MIRROR_ONCE.*Bind a Sampler'):
        sampled(device, block)
    assert sampled(device, block, s=rg.Sampler()) == [4, 4, 7]


@pytest.mark.parametrize(
    ("block", "sampler"),
    [
        ("", rg.Sampler()),
        ("Filter=ANISOTROPIC;MaxAnisotropy=4;", rg.Sampler(anisotropy=4)),
        ("Filter=D3D11_FILTER_MIN_MAG_LINEAR_MIP_POINT;MaxAnisotropy=4;", rg.Sampler(mip_filter="nearest")),
        ("AddressV=TEXTURE_ADDRESS_MIRROR;AddressW=wrap;", rg.Sampler(wrap=("clamp", "mirror", "repeat"))),
        ("MipLODBias=-0.5f;MinLOD=1;MaxLOD=3;", rg.Sampler(lod_bias=-0.5, lod=(1, 3))),
        ("MinLOD=-3.402823466e+38f;MaxLOD=D3D11_FLOAT32_MAX;", rg.Sampler()),
        ("Texture=<map>;MinFilter=Point;MagFilter=POINT;MipFilter=None;", rg.Sampler("nearest", lod=(0, 0))),
        ("AddressU=Border;BorderColor=0xFF0000FF;", rg.Sampler(wrap=("border", "clamp", "clamp"), border=(0, 0, 1, 1))),
        ("Filter=COMPARISON_MIN_MAG_MIP_POINT;", rg.Sampler("nearest", compare="less_equal")),
        ("Filter=COMPARISON_MIN_MAG_MIP_LINEAR;ComparisonFunc=GREATER_EQUAL;", rg.Sampler(compare="greater_equal")),
    ],
)
def test_each_state_has_its_counterpart(block, sampler):
    assert sampler_of(block, compares=sampler.compare is not None) == sampler


@pytest.mark.parametrize("block", ["Filter=MAXIMUM_MIN_MAG_MIP_POINT;", "Filtre=ANISOTROPIC;", "MinLOD=2;MaxLOD=1;"])
def test_other_states_are_refused(block):
    with pytest.raises(ValueError, match=r"MAXIMUM|filtre|lod"):
        sampler_of(block, compares=False)
