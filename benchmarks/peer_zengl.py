"""zengl: self-contained OpenGL 3.3 pipelines on a glcontext EGL context."""

import ctypes
import itertools
from importlib import metadata

import common
import egl
import glcontext
import numpy as np
import zengl
from common import Run

HEAD = "#version 330 core\n#define VERTEX gl_VertexID\n#define VARYING\n"
FRAGMENT = (
    HEAD
    + """uniform sampler2D src; out vec4 colour;
layout(std140) uniform Params { vec4 params; };"""
)


class Peer:
    def __init__(self):
        self.gl = glcontext.get_backend_by_name("egl")(glversion=330, mode="standalone", **egl.options())
        zengl.init(self.gl)
        self.ctx = zengl.context()
        self.device = self.ctx.info["renderer"]
        self.drain = ctypes.CFUNCTYPE(None)(self.gl.load_opengl_function("glFinish"))  # zengl has none
        self.params = self.ctx.buffer(size=16, uniform=True)

    @property
    def version(self):
        return metadata.version("zengl")

    def fullscreen(self, body, target, source=None):
        layout, resources = [], []
        if "params" in body:
            layout.append({"name": "Params", "binding": 0})
            resources.append({"type": "uniform_buffer", "binding": 0, "buffer": self.params})
        if source:
            layout.append({"name": "src", "binding": 0})
            resources.append({"type": "sampler", "binding": 0, "image": source})
        fragment = FRAGMENT if "params" in body else FRAGMENT.rsplit("\n", 1)[0]
        return self.ctx.pipeline(
            vertex_shader=HEAD + common.FULLSCREEN,
            fragment_shader=fragment + body,
            layout=layout,
            resources=resources,
            framebuffer=[target],
            vertex_count=3,
        )

    @staticmethod
    def read(image):
        return np.frombuffer(image.read(), "u1").reshape(image.size[1], image.size[0], 4)

    def chain(self, sizes):
        ctx, size = self.ctx, (sizes.chain,) * 2
        source = ctx.image(size, "rgba8unorm", common.seed_image(sizes.chain))
        steps, targets = [], [ctx.image(size), ctx.image(size)]
        for k in range(sizes.passes):
            steps.append(self.fullscreen(common.BLUR, targets[k % 2], source))
            source = targets[k % 2]

        def frame(params):
            ctx.new_frame(clear=False)
            self.params.write(params)
            for step in steps:
                step.render()
            ctx.end_frame()

        yield "pipelines", Run(frame, lambda: self.read(source))

    def draws(self, sizes):
        ctx, n = self.ctx, sizes.objects
        vertices, indices, ranges = common.meshes()
        mesh = zengl.bind(ctx.buffer(vertices), "3f 3f", 0, 1)
        colour, final = ctx.image(sizes.scene), ctx.image(sizes.scene)
        depth, post = ctx.image(sizes.scene, "depth24plus"), self.fullscreen(common.INVERT, final, colour)

        def pipeline(k, declarations, **settings):
            first, count = ranges[k]
            return ctx.pipeline(
                vertex_shader=HEAD + declarations + common.MESH,
                fragment_shader=HEAD + "out vec4 colour;" + common.FLAT,
                framebuffer=[colour, depth],
                index_buffer=ibo,
                first_vertex=first,
                vertex_count=count,
                **settings,
            )

        def run(draw):
            def frame(matrices):
                ctx.new_frame(clear=False)
                colour.clear()
                depth.clear()
                draw(matrices)
                post.render()
                ctx.end_frame()

            return Run(frame, lambda: self.read(final))

        ibo = ctx.buffer(indices, index=True)
        singles = [
            pipeline(k, "uniform mat4 MODEL;", vertex_buffers=mesh, uniforms={"MODEL": [0.0] * 16}) for k in range(4)
        ]
        calls = [(p.uniforms["MODEL"], p.render) for p in singles]

        def loop(matrices):
            data = memoryview(matrices).cast("B")
            for at, (uniform, render) in zip(range(0, n * 64, 64), itertools.cycle(calls)):
                uniform[:] = data[at : at + 64]
                render()

        yield "loop", run(loop)

        models = ctx.buffer(size=n * 64)
        columns = "".join(f"layout(location = {2 + c}) in vec4 c{c};" for c in range(4))  # zengl refuses mat4
        batches = [
            pipeline(
                k,
                columns + "\n#define MODEL mat4(c0, c1, c2, c3)\n",
                instance_count=n // 4,
                vertex_buffers=mesh + zengl.bind(models, "4f 4f 4f 4f 192x /i", 2, 3, 4, 5, offset=64 * k),
            )
            for k in range(4)
        ]

        def instanced(matrices):
            models.write(matrices)
            for batch in batches:
                batch.render()

        yield "instanced", run(instanced)

    def two_passes(self, size, body, upload, source=None):
        """W3 and W5: `upload(data)`, a pass of `body`, an inverting pass, and the ways to read the result."""
        ctx, (w, h) = self.ctx, size
        colour, final = ctx.image(size), ctx.image(size)
        first, post = self.fullscreen(body, colour, source), self.fullscreen(common.INVERT, final, colour)
        picture = np.empty((h, w, 4), "u1")
        memory = memoryview(picture).cast("B")

        def render(data, into):
            ctx.new_frame(clear=False)
            upload(data)
            first.render()
            post.render()
            final.read(into=into)
            ctx.end_frame()

        def blocking(data):
            render(data, memory)
            return picture

        yield "blocking", Run(blocking)

        ring = [ctx.buffer(size=w * h * 4, access="stream_read") for _ in range(3)]

        def pipelined(data):
            render(data, ring[0])  # into a pixel buffer: does not wait
            ring.append(ring.pop(0))
            ring[0].read(into=memory)
            return picture

        yield "pipelined", Run(pipelined, lag=2)

    def readback(self, sizes):
        yield from self.two_passes(sizes.readback, common.PATTERN, self.params.write)

    def stream(self, sizes):
        w, h = size = sizes.readback
        source = self.ctx.image(size)
        yield from self.two_passes(size, common.MIRROR, source.write, source)

        ring = itertools.cycle([self.ctx.buffer(size=w * h * 4, access="stream_draw") for _ in range(3)])

        def staged(picture):
            staging = next(ring)
            staging.write(picture)
            source.write(staging)

        yield "pipelined-staged", dict(self.two_passes(size, common.MIRROR, staged, source))["pipelined"]
