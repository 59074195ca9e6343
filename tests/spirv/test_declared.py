"""Which names of a source can be bound."""

import pytest
from spirv.support import RED, fullscreen, glsl, hlsl, leaves, needs_slang

import rendergraph as rg
from rendergraph.spirv import Source

TRIANGLE = rg.Shader(source="float4 vs_main() : SV_Position { return 0; }")
HLSL = """
static const float fixed[2] = {1, 2}, also_fixed = 3;
static float scratch;
groupshared float tile[4];
struct Varyings { float4 p : SV_Position; float3 colour : COLOR; };
struct Falloff { float reach; };
struct Light { float3 direction; Falloff falloff; };
struct Wind { float speed; };
typedef Wind Weather;
float helper(float argument);
cbuffer Scene { Weather weather; float time, step_size; }
[[vk::binding(3)]] StructuredBuffer<Light> lights;
float gain = 2;
namespace fog { static const float e = 2.7; }
Texture2D<float4> maps[2];
float helper(float argument) { float local = argument; return local; }
SamplerState smooth;
"""
GLSL = """
const float fixed_gain = 2.0;
float scratch;
struct Light { vec3 direction; };
struct Hit { float reach; };
in vec2 uv;
layout(location = 0) out vec4 colour;
layout(std140) uniform Scene { Light lights[2]; float time; } scene;
readonly buffer Cells { float cells[]; };
uniform sampler2D first, second;
void main() { colour = uv.xyxy; }
"""


def test_only_uniforms_resources_and_their_members_are_declared_in_hlsl(hlsl_compiler):
    assert fullscreen(hlsl(HLSL + RED)).declared == {
        *("Scene", "weather", "speed", "time", "step_size", "gain", "maps", "smooth"),
        *("lights", "direction", "falloff", "reach", "binding 3", "binding 3, set 0"),
    }


def test_only_uniforms_resources_and_their_members_are_declared_in_glsl():
    expected = {"Scene", "scene", "lights", "direction", "time", "Cells", "cells", "first", "second"}
    assert fullscreen(glsl(GLSL)).declared == expected


@needs_slang
def test_slang_needs_no_semicolon_after_a_struct():
    text = "struct Hit { float t; }\nstruct Look { float gain; float f() { return gain; } }\nLook look;\n"
    assert fullscreen(Source(None, text + RED, "slang")).declared == {"look", "gain"}


@pytest.mark.parametrize("qualifiers", ["const", "static const", "static"])
def test_binding_a_constant_is_reported(qualifiers):
    shader = rg.Shader(source=f"{qualifiers} float k = .5; float4 ps_main() : SV_Target {{ return k; }}")
    graph = rg.Graph()
    graph.render_pass("draw", color="screen").draw(
        rg.Pipeline(vertex=TRIANGLE, fragment=shader), count=3, bind={"k": 1}
    )
    with pytest.raises(rg.BindingError, match='declares no "k"'):
        rg.plan(graph, (1, 1))
    graph = rg.Graph()
    graph.fullscreen_pass("pass", shader, color="screen", bind={"k": 1})
    with pytest.warns(UserWarning, match='binds "k"'):
        rg.plan(graph, (1, 1))


def test_a_bool_is_unsigned_and_an_int_is_not(hlsl_compiler):
    built = fullscreen(
        hlsl("""
        struct Item { bool on; int n; };
        struct Twin { int on; bool n; };
        cbuffer Flags { bool2 pair; bool many[2]; Twin twin; };
        StructuredBuffer<Item> items;
        bool loose;
        float4 ps_main() : SV_Target { return float4(pair.x, items[0].on, loose, 1); }""")
    )
    assert {name: leaf.dtype for resource in built.resources for name, leaf in leaves(resource).items()} == {
        **dict.fromkeys(("pair", "many", "twin.n", ".on", "loose"), "uint32"),
        **dict.fromkeys(("twin.on", ".n"), "int32"),
    }
