"""bazalt: Vulkan graphs, built once and replayed wherever the workload allows."""

import itertools

import bazalt as bz
import common
import numpy as np
from common import Run

VERTEX, FRAGMENT = bz.ShaderStage.VERTEX, bz.ShaderStage.FRAGMENT
STATIC, DYNAMIC = bz.MemoryUsage.STATIC, bz.MemoryUsage.DYNAMIC
HEAD = "#version 450\n#define VERTEX gl_VertexIndex\n#define VARYING layout(location = 0)\n"
PIXEL = (
    HEAD
    + """layout(binding = 0) uniform sampler2D src; layout(location = 0) out vec4 colour;
layout(binding = 1) uniform Params { vec4 params; };"""
)
MODELS = "layout(std430, binding = 0) readonly buffer Models { mat4 models[]; };\n"


class Peer:
    def __init__(self):
        self.ctx = bz.Context(
            validation="off",
            frames_in_flight=3,  # prefers a discrete GPU
            optional=[bz.Feature.MULTI_DRAW_INDIRECT],
        )
        self.version, self.device, self.drain = bz.__version__, self.ctx.device_name, self.ctx.wait
        self.pool = self.ctx.create_descriptor_pool()
        self.params = self.ctx.create_buffer(16, bz.BufferUsage.UNIFORM, DYNAMIC)

    def builder(self, vertex, fragment):
        return (
            self.ctx.graphics_pipeline()
            .cull_mode(bz.CullMode.NONE)
            .vertex_shader(self.ctx.compile_shader(source=HEAD + vertex, stage=VERTEX))
            .fragment_shader(self.ctx.compile_shader(source=PIXEL + fragment, stage=FRAGMENT))
        )

    def fullscreen(self, body, like):
        """Returns add(graph, target, source), which adds one full-screen pass."""
        builder = self.builder(common.FULLSCREEN, body).uniform_buffer(1, FRAGMENT)
        pipeline, sets = (builder.texture(0, FRAGMENT) if "src" in body else builder).build(like), {}

        def add(graph, target, source=None):
            if source not in sets:
                sets[source] = self.pool.allocate_frame_set(pipeline)
                sets[source].set_buffer(1, self.params)
                if source:
                    sets[source].set_image(0, source)
            graph.add_pass(target).bind_pipeline(pipeline).bind_descriptor_set(sets[source]).draw(3)

        return add

    def replay(self, graph, buffer, final):
        def frame(data):
            buffer.update(data)
            self.ctx.submit(graph, wait=False)

        return Run(frame, lambda: self.read(final))

    def read(self, target):
        self.ctx.wait()
        return target.color[0].read()

    def chain(self, sizes):
        ctx, n = self.ctx, sizes.chain
        targets = [ctx.create_render_target(n, n), ctx.create_render_target(n, n)]
        blur, graph = self.fullscreen(common.BLUR, targets[0]), ctx.graph()
        source = ctx.create_image(common.seed_image(n))
        for k in range(sizes.passes):
            target = targets[k % 2]
            blur(graph, target, source)
            source = target.color[0]
        yield "replay", self.replay(graph, self.params, target)

    def draws(self, sizes):
        ctx, n = self.ctx, sizes.objects
        vertices, indices, ranges = common.meshes()
        vbo = ctx.create_buffer(vertices, bz.BufferUsage.VERTEX, STATIC)
        ibo = ctx.create_buffer(indices, bz.BufferUsage.INDEX, STATIC)
        scene = ctx.create_render_target(*sizes.scene, depth=bz.Format.D32F)
        final = ctx.create_render_target(*sizes.scene)
        post, colour = self.fullscreen(common.INVERT, final), scene.color[0]
        models = ctx.create_buffer(n * 64, bz.BufferUsage.STORAGE, DYNAMIC)

        def builder(declarations):
            return (
                self.builder(declarations + common.MESH, common.FLAT)
                .depth_test(True)
                .vertex_format([bz.VertexFormat.FLOAT3] * 2)
            )

        def begin(graph, pipeline):
            return graph.add_pass(scene).bind_pipeline(pipeline).bind_vertex_buffer(vbo).bind_index_buffer(ibo)

        single = builder("layout(push_constant) uniform P { mat4 MODEL; };").push_constant(64, VERTEX).build(scene)
        rebuilt = ctx.graph()

        def loop(matrices):
            rebuilt.reset()
            p, data = begin(rebuilt, single), matrices.tobytes()
            push, draw = p.push_constants, p.draw_indexed
            for at, (first, count) in zip(range(0, n * 64, 64), itertools.cycle(ranges)):
                push(single, 0, data[at : at + 64])
                draw(count, first)
            post(rebuilt, final, colour)
            ctx.submit(rebuilt, wait=False)

        yield "loop", Run(loop, lambda: self.read(final))

        # draw_indexed has no first_instance, so the object's number is a push constant.
        def recorded(stride, record):
            pipeline = (
                builder(
                    MODELS + "layout(push_constant) uniform P { int base; };\n"
                    f"#define MODEL models[gl_InstanceIndex * {stride} + base]\n"
                )
                .storage_buffer(0, VERTEX)
                .push_constant(4, VERTEX)
                .build(scene)
            )
            bindings, graph = self.pool.allocate_frame_set(pipeline), ctx.graph()
            bindings.set_buffer(0, models)
            record(begin(graph, pipeline).bind_descriptor_set(bindings))
            post(graph, final, colour)
            return self.replay(graph, models, final)

        def separate(calls, instances):
            def record(p):
                for k, (first, count) in zip(range(calls), itertools.cycle(ranges)):
                    p.push_constants(0, np.int32(k).tobytes()).draw_indexed(count, first, instances=instances)

            return record

        yield "replay", recorded(1, separate(n, 1))

        commands = ctx.create_buffer(common.indirect_commands(n), bz.BufferUsage.STORAGE, STATIC)
        yield (
            "multi_indirect",
            recorded(1, lambda p: p.push_constants(0, bytes(4)).draw_indexed_indirect(commands, count=n)),
        )
        yield "instanced", recorded(4, separate(4, n // 4))

    def readback(self, sizes):
        ctx, (w, h) = self.ctx, sizes.readback
        scene, final = ctx.create_render_target(w, h), ctx.create_render_target(w, h)
        pattern, post = self.fullscreen(common.PATTERN, scene), self.fullscreen(common.INVERT, final)

        def record():
            graph = ctx.graph()
            pattern(graph, scene)
            post(graph, final, scene.color[0])
            return graph

        graph = record()

        def blocking(params):
            self.params.update(params)
            ctx.submit(graph)
            return final.color[0].read()

        yield "blocking", Run(blocking)

        yield "pipelined", self.pipelined(record(), self.params.update, final, sizes.readback)

    def pipelined(self, graph, upload, final, size):
        """A DYNAMIC buffer has one host-visible copy per frame in flight, and read() sees the current one."""
        ctx, (w, h), serials = self.ctx, size, []
        staging = ctx.create_buffer(w * h * 4, bz.BufferUsage.STORAGE, DYNAMIC)
        graph.add_pass().copy_image_to_buffer(final.color[0], staging)

        def frame(data):
            upload(data)
            serials.append(ctx.submit(graph, wait=False))
            if len(serials) == ctx.frames_in_flight:
                ctx.wait(serials.pop(0))
            return staging.read(np.uint8).reshape(h, w, 4)

        return Run(frame, lag=ctx.frames_in_flight - 1)

    def stream(self, sizes):
        ctx, (w, h) = self.ctx, sizes.readback
        source = ctx.create_image(np.zeros((h, w, 4), "u1"))
        scene, final = ctx.create_render_target(w, h), ctx.create_render_target(w, h)
        mirror, post = self.fullscreen(common.MIRROR, scene), self.fullscreen(common.INVERT, final)

        def with_passes(graph):
            mirror(graph, scene, source)
            post(graph, final, scene.color[0])
            return graph

        graph = with_passes(ctx.graph())

        def blocking(picture):
            source.update(picture)
            ctx.submit(graph)
            return final.color[0].read()

        yield "blocking", Run(blocking)
        yield "pipelined", self.pipelined(with_passes(ctx.graph()), source.update, final, sizes.readback)

        ctx.wait()
        staging, uploading = ctx.create_buffer(w * h * 4, bz.BufferUsage.STORAGE, DYNAMIC), ctx.graph()
        uploading.add_pass().copy_buffer_to_image(staging, source)
        yield "pipelined-staged", self.pipelined(with_passes(uploading), staging.update, final, sizes.readback)
