"""Small OpenGL programs as plain data, so that moderngl and this library run the very same shaders and arrays."""

from dataclasses import dataclass, field

import numpy as np
from pyglm import glm

SIZE = 64, 48


@dataclass
class Call:
    vertex: str
    fragment: str
    attributes: dict
    uniforms: dict = field(default_factory=dict)
    textures: dict = field(default_factory=dict)  # an array, six of them, or the name of an earlier target
    stages: dict = field(default_factory=dict)
    topology: str = "triangles"
    instances: int = 1
    cull: str = "none"
    front: str = "ccw"
    blend: bool = False
    viewport: tuple | None = None
    scissor: tuple | None = None


@dataclass
class Target:
    calls: list
    name: str = "screen"
    kind: str = "color"  # with a depth buffer of its own; "depth" has nothing else; "cube" is drawn face by face
    face: int | None = None
    size: tuple = SIZE


def glsl(text, version=330):
    return f"#version {version}\n{text}"


def shade(expression, declarations=""):
    return glsl(f"in vec3 tint; in vec3 place; out vec4 color; {declarations}\nvoid main() {{ color = {expression}; }}")


def floats(**arrays):
    return {name: np.array(array, np.float32) for name, array in arrays.items()}


MOVED = glsl("""
uniform mat4 matrix; in vec3 position; in vec3 paint; out vec3 tint; out vec3 place;
void main() { gl_Position = matrix * vec4(position, 1); gl_PointSize = 12.0; tint = paint; place = position; }""")
TINTED = shade("vec4(tint, 1)")

_RANDOM = np.random.default_rng(5)
# Triangles of both windings that cut through each other.
SHARDS = floats(position=_RANDOM.uniform(-1.3, 1.3, (30, 3)), paint=_RANDOM.uniform(0.1, 1, (30, 3)))
COVER = floats(position=[(-1, -1, 0), (3, -1, 0), (-1, 3, 0)], paint=np.eye(3))
FLOOR = floats(position=[(-9, -1.5, 5), (9, -1.5, 5), (0, -1.5, -9)], paint=np.full((3, 3), 0.8))
DOTS = floats(position=[(-0.5, 0.5, 0), (0.25, -0.25, 0), (0.5, 0.75, 0)], paint=np.eye(3))
PICTURE = _RANDOM.integers(0, 256, (3, 4, 4), np.uint8)
FACES = _RANDOM.integers(0, 256, (6, 2, 2, 4), np.uint8)

VIEW = glm.lookAt(glm.vec3(1, 1.5, 3), glm.vec3(0), glm.vec3(0, 1, 0))
CAMERA = {"matrix": glm.perspective(0.75, SIZE[0] / SIZE[1], 0.5, 20) * VIEW}
STILL = {"matrix": glm.mat4()}
SUN = glm.ortho(-3, 3, -3, 3, -3, 3) * glm.lookAt(glm.vec3(0.3, 1, 0.4), glm.vec3(0), glm.vec3(0, 0, -1))
_AXES = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
_UPS = [(0, -1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (0, -1, 0), (0, -1, 0)]
CUBE_VIEWS = [glm.lookAt(glm.vec3(0), glm.vec3(axis), glm.vec3(up)) for axis, up in zip(_AXES, _UPS, strict=True)]

PANORAMA = shade(
    "texture(sky, vec3(sin(place.x * 3.1), tan(place.y * 1.5), cos(place.x * 3.1)))",
    "uniform samplerCube sky;",
)
SHOW = shade("texture(picture, place.xy * 0.49 + 0.5)", "uniform sampler2D picture;")
SHADOWED = shade(
    "vec4(tint * (0.3 + 0.7 * texture(shadow, (sun * vec4(place, 1)).xyz * 0.5 + vec3(0.5, 0.5, 0.48))), 1)",
    "uniform sampler2DShadow shadow; uniform mat4 sun;",
)
FLAT = (
    MOVED.replace("out vec3 tint", "flat out vec3 tint"),
    TINTED.replace("in vec3 tint", "flat in vec3 tint"),
)
INSTANCED = MOVED.replace("vec4(position, 1)", "vec4(position * 0.4 + shifts[gl_InstanceID], 1)").replace(
    "tint = paint", "tint = paint * float(gl_VertexID % 3)"
).replace("uniform", "uniform vec3 shifts[3]; uniform")  # fmt: skip
_CORNER = glsl(
    "in vec3 position; in vec3 paint; out vec3 own; void main() { gl_Position = vec4(position, 1); own = paint; }"
)
_SAILS = glsl("""
layout(points) in; layout(triangle_strip, max_vertices = 3) out; in vec3 own[]; out vec3 tint; out vec3 place;
void corner(vec2 by) { gl_Position = gl_in[0].gl_Position + vec4(by, -0.9, 0); tint = place = own[0]; EmitVertex(); }
void main() { corner(vec2(0)); corner(vec2(0.4, 0)); corner(vec2(0, -0.6) * sign(gl_in[0].gl_Position.y)); }""")
_PATCHES = {
    "tess_control": glsl("""
    layout(vertices = 3) out; in vec3 own[]; out vec3 kept[];
    void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        kept[gl_InvocationID] = own[gl_InvocationID];
        gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = gl_TessLevelInner[0] = 3.0;
    }""", 410),
    "tess_evaluation": glsl("""
    layout(triangles, ccw) in; uniform mat4 matrix; in vec3 kept[]; out vec3 tint; out vec3 place;
    void main() {
        place = mat3(gl_in[0].gl_Position.xyz, gl_in[1].gl_Position.xyz, gl_in[2].gl_Position.xyz) * gl_TessCoord;
        gl_Position = matrix * vec4(place, 1); tint = mat3(kept[0], kept[1], kept[2]) * gl_TessCoord;
    }""", 410),
}  # fmt: skip
_LIT = shade(
    "vec4(texture(material.diffuse, place.xy * 0.3 + 0.5).rgb * (ambient + lit(lights[0]) + lit(lights[1])), 1)",
    """struct Light { vec3 at; vec3 color; }; struct Material { sampler2D diffuse; float gain; };
    uniform Light lights[2] = Light[](Light(vec3(1), vec3(1, 0.5, 0)), Light(vec3(-1, 0, 1), vec3(0, 0.5, 1)));
    uniform Material material; uniform float ambient = 0.2;
    vec3 lit(Light light) { return material.gain * light.color / (1.0 + distance(light.at, place)); }""",
)


def shards(fragment=TINTED, uniforms=None, vertex=MOVED, **options):
    return Call(vertex, fragment, SHARDS, CAMERA | (uniforms or {}), **options)


def cover(fragment, **options):
    return Call(MOVED, fragment, COVER, STILL, **options)


def screen(*calls, **options):
    return [Target(list(calls), **options)]


_SHADOW = {"uniforms": CAMERA | {"sun": SUN}, "textures": {"shadow": "map"}}
_LAMP = glm.perspective(1.5, 1, 1, 5.5) * glm.lookAt(glm.vec3(0, 3, 1), glm.vec3(0), glm.vec3(0, 1, 0))
_TO_TEXTURE = glm.translate(glm.vec3(0.5)) * glm.scale(glm.vec3(0.5))
_SPOTLIT = shade(
    "vec4(tint * textureProj(shadow, sun * vec4(place, 1)), 1)", "uniform sampler2DShadow shadow; uniform mat4 sun;"
)
_LENS = glm.perspective(np.pi / 2, 1, 0.05, 5)

SCENES = {
    "depth test": screen(shards()),
    "near and far planes": screen(shards(uniforms={"matrix": glm.perspective(1.0, 4 / 3, 2.9, 4.0) * VIEW})),
    "back faces culled": screen(shards(cull="back")),
    "clockwise front faces culled": screen(shards(cull="front", front="cw", uniforms=STILL)),
    "gl_FrontFacing": screen(shards(shade("vec4(gl_FrontFacing, tint.gb, 1)"))),
    "gl_FragCoord": screen(shards(shade("vec4(gl_FragCoord.xy / 64.0, fract(gl_FragCoord.z * 2.0), gl_FragCoord.w)"))),
    "gl_FragDepth": screen(shards(), cover(TINTED.replace("{", "{ gl_FragDepth = 0.87 + 0.03 * place.y;"))),
    "dFdy": screen(shards(shade("vec4(normalize(cross(dFdx(place), dFdy(place))) * 0.5 + 0.5, 1)"))),
    "gl_PointCoord": screen(Call(MOVED, shade("vec4(gl_PointCoord, tint.b, 1)"), DOTS, STILL, topology="points")),
    "viewports": screen(shards(viewport=(4, 2, 30, 20)), cover(TINTED, viewport=(36, 20, 20, 24))),
    "scissors": screen(shards(scissor=(8, 4, 40, 22))),
    "flat varyings": screen(shards(FLAT[1], vertex=FLAT[0], topology="triangle_strip")),
    "blending": screen(shards(shade("vec4(tint, 0.5)"), blend=True)),
    "instances": screen(
        shards(uniforms={"shifts": [(-1, 0, 0), (0, 1, 0), (1, -1, 0)]}, vertex=INSTANCED, instances=3)
    ),
    "geometry stage": screen(Call(_CORNER, TINTED, DOTS, stages={"geometry": _SAILS}, topology="points", cull="front")),
    "tessellation": screen(shards(vertex=_CORNER, stages=_PATCHES, topology="patches", cull="back")),
    "texture": screen(cover(SHOW, textures={"picture": PICTURE})),
    "structs": screen(shards(_LIT, {"material.gain": 1.5}, textures={"material.diffuse": PICTURE})),
    "render to texture": [
        Target([shards()], "first", size=(24, 20)),
        *screen(cover(SHOW, textures={"picture": "first"})),
    ],
    "cube texture": screen(cover(PANORAMA, textures={"sky": FACES})),
    "render to a cube": [
        *(
            Target([shards(uniforms={"matrix": _LENS * view}, cull="back")], "cube", "cube", face, (16, 16))
            for face, view in enumerate(CUBE_VIEWS)
        ),
        *screen(cover(PANORAMA, textures={"sky": "cube"})),
    ],
    "shadow map": [
        Target([shards(uniforms={"matrix": SUN})], "map", "depth", size=(64, 64)),
        *screen(*(Call(MOVED, SHADOWED, mesh, **_SHADOW) for mesh in (SHARDS, FLOOR))),
    ],
    "projected shadow map": [
        Target([shards(uniforms={"matrix": _LAMP})], "map", "depth", size=(64, 64)),
        *screen(Call(MOVED, _SPOTLIT, FLOOR, CAMERA | {"sun": _TO_TEXTURE * _LAMP}, {"shadow": "map"})),
    ],
}
