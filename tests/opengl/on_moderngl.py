"""Draws the scenes with OpenGL, into the .npz file that it is given. A process of its own keeps two drivers apart."""

import sys

import moderngl
import numpy as np
from pyglm import glm
from scenes import SCENES


def upload(context, pixels):
    if pixels.ndim == 4:
        return context.texture_cube(pixels.shape[1:3], 4, pixels.tobytes())
    return context.texture(pixels.shape[1::-1], 4, pixels.tobytes())


def draw(context, call, frame, made):
    stages = {f"{stage}_shader": text for stage, text in call.stages.items()}
    program = context.program(vertex_shader=call.vertex, fragment_shader=call.fragment, **stages)
    for name, value in call.uniforms.items():
        program[name].write(value.to_bytes() if isinstance(value, glm.mat4) else np.float32(value).tobytes())
    for unit, (name, source) in enumerate(call.textures.items()):
        texture = made[source] if isinstance(source, str) else upload(context, source)
        texture.repeat_x = texture.repeat_y = False
        texture.use(unit)
        program[name] = unit
    flags = moderngl.DEPTH_TEST | moderngl.PROGRAM_POINT_SIZE | moderngl.BLEND * call.blend
    context.enable_only(flags | moderngl.CULL_FACE * (call.cull != "none"))
    context.cull_face, context.front_face = call.cull.replace("none", "back"), call.front
    context.blend_func, context.patch_vertices = (moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA), 3
    frame.viewport, frame.scissor = call.viewport or (0, 0, *frame.size), call.scissor
    buffers = [(context.buffer(array), "3f", name) for name, array in call.attributes.items() if name in program]
    context.vertex_array(program, buffers).render(getattr(moderngl, call.topology.upper()), instances=call.instances)


def render(context, targets):
    made = {}
    for target in targets:
        depth = context.depth_texture(target.size)
        colors = [] if target.kind == "depth" else [context.texture(target.size, 4)]
        frame = context.framebuffer(colors, depth)
        frame.use()
        frame.clear()
        for call in target.calls:
            draw(context, call, frame, made)
        if target.kind == "cube":  # moderngl cannot attach a face, and a copy leaves the same texels
            made.setdefault(target.name, context.texture_cube(target.size, 4)).write(target.face, colors[0].read())
        else:
            made[target.name] = [*colors, depth][0]
    assert context.error == "GL_NO_ERROR"
    return np.frombuffer(made["screen"].read(), np.uint8).reshape(*made["screen"].size[::-1], 4)[::-1]


if __name__ == "__main__":
    opened = moderngl.create_context(410, standalone=True, backend="egl", libgl="libGL.so.1", libegl="libEGL.so.1")
    np.savez(sys.argv[1], **{name: render(opened, targets) for name, targets in SCENES.items()})
