"""moderngl: immediate OpenGL 4.3 through standalone EGL."""

import itertools

import common
import egl
import moderngl
import numpy as np
from common import Run

HEAD = "#version 430\n#define VERTEX gl_VertexID\n#define VARYING\n"
FRAGMENT = (
    HEAD
    + """uniform sampler2D src; out vec4 colour;
layout(std140, binding = 0) uniform Params { vec4 params; };"""
)


class Peer:
    def __init__(self):
        self.ctx = moderngl.create_context(standalone=True, backend="egl", require=430, **egl.options())
        self.version, self.device = moderngl.__version__, self.ctx.info["GL_RENDERER"]
        self.drain = self.ctx.finish
        self.params = self.ctx.buffer(reserve=16, dynamic=True)
        self.params.bind_to_uniform_block(0)

    def fullscreen(self, body):
        program = self.ctx.program(HEAD + common.FULLSCREEN, FRAGMENT + body)
        vao = self.ctx.vertex_array(program, [])
        vao.vertices = 3
        return vao

    def target(self, size, depth=False):
        texture = self.ctx.texture(size, 4)
        return texture, self.ctx.framebuffer(texture, self.ctx.depth_renderbuffer(size) if depth else None)

    @staticmethod
    def read(fbo):
        picture = np.empty((fbo.height, fbo.width, 4), "u1")
        fbo.read_into(picture, components=4)
        return picture

    def chain(self, sizes):
        size, blur = (sizes.chain,) * 2, self.fullscreen(common.BLUR)
        source = self.ctx.texture(size, 4, common.seed_image(sizes.chain))
        steps, targets = [], [self.target(size), self.target(size)]
        for k in range(sizes.passes):
            texture, fbo = targets[k % 2]
            steps.append((source, fbo))
            source = texture

        def frame(params):
            self.params.write(params)
            for source, fbo in steps:
                fbo.use()
                source.use(0)
                blur.render()

        yield "immediate", Run(frame, lambda: self.read(steps[-1][1]))

    def draws(self, sizes):
        ctx, n = self.ctx, sizes.objects
        vertices, indices, ranges = common.meshes()
        mesh, ibo = (ctx.buffer(vertices), "3f 3f", "position", "rgb"), ctx.buffer(indices)
        (colour, scene), (_, final) = self.target(sizes.scene, depth=True), self.target(sizes.scene)
        post, models = self.fullscreen(common.INVERT), ctx.buffer(reserve=n * 64, dynamic=True)

        def program(declarations):
            return ctx.program(HEAD + declarations + common.MESH, FRAGMENT + common.FLAT)

        def run(draw):
            def frame(matrices):
                scene.use()
                scene.clear(0, 0, 0, 1)
                ctx.enable(moderngl.DEPTH_TEST)
                draw(matrices)
                ctx.disable(moderngl.DEPTH_TEST)
                final.use()
                colour.use(0)
                post.render()

            return Run(frame, lambda: self.read(final))

        single = ctx.vertex_array(program("uniform mat4 MODEL;"), [mesh], ibo)

        def loop(matrices):
            write, render = single.program["MODEL"].write, single.render
            for matrix, (first, count) in zip(matrices, itertools.cycle(ranges)):
                write(matrix)
                render(moderngl.TRIANGLES, count, first)

        yield "loop", run(loop)

        multi = ctx.vertex_array(
            program("layout(location = 2) in mat4 MODEL;"), [mesh, (models, "16f/i", "MODEL")], ibo
        )
        commands = ctx.buffer(common.indirect_commands(n))

        def indirect(matrices):
            models.write(matrices)
            multi.render_indirect(commands, moderngl.TRIANGLES, n)

        yield "multi_indirect", run(indirect)

        batch = ctx.vertex_array(
            program("""uniform int mesh;
            layout(std430, binding = 0) readonly buffer Models { mat4 models[]; };
            #define MODEL models[gl_InstanceID * 4 + mesh]\n"""),
            [mesh],
            ibo,
        )
        models.bind_to_storage_buffer(0)

        def instanced(matrices):
            models.write(matrices)
            for k, (first, count) in enumerate(ranges):
                batch.program["mesh"] = k
                batch.render(moderngl.TRIANGLES, count, first, n // 4)

        yield "instanced", run(instanced)

    def two_passes(self, size, body, upload, source=None):
        """W3 and W5: `upload(data)`, a pass of `body`, an inverting pass, and the ways to read the result."""
        w, h = size
        (colour, scene), (_, final) = self.target(size), self.target(size)
        first, post = self.fullscreen(body), self.fullscreen(common.INVERT)
        picture = np.empty((h, w, 4), "u1")

        def render(data):
            upload(data)
            scene.use()
            if source:
                source.use(0)
            first.render()
            final.use()
            colour.use(0)
            post.render()

        def blocking(data):
            render(data)
            final.read_into(picture, components=4)
            return picture

        yield "blocking", Run(blocking)

        ring = [self.ctx.buffer(reserve=w * h * 4, dynamic=True) for _ in range(3)]

        def pipelined(data):
            render(data)
            final.read_into(ring[0], components=4)  # into a pixel buffer: does not wait
            ring.append(ring.pop(0))
            ring[0].read_into(picture)
            return picture

        yield "pipelined", Run(pipelined, lag=2)

    def readback(self, sizes):
        yield from self.two_passes(sizes.readback, common.PATTERN, self.params.write)

    def stream(self, sizes):
        w, h = size = sizes.readback
        source = self.ctx.texture(size, 4)
        yield from self.two_passes(size, common.MIRROR, source.write, source)

        ring = itertools.cycle([self.ctx.buffer(reserve=w * h * 4, dynamic=True) for _ in range(3)])

        def staged(picture):
            staging = next(ring)
            staging.write(picture)
            source.write(staging)

        yield "pipelined-staged", dict(self.two_passes(size, common.MIRROR, staged, source))["pipelined"]
