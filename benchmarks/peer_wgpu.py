"""wgpu-py on Vulkan. The layers are off; wgpu-core's own checks cannot be turned off."""

import collections
import itertools

import common
import numpy as np
import wgpu
from common import Run
from wgpu.backends.wgpu_native import extras

# Clip y is negated so that row 0 is y = -1, as in the other peers.
SCREEN = """
@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var<uniform> params: vec4f;
@vertex fn fullscreen(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
}
@fragment fn blur(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let p = vec2i(at.xy); let top = vec2i(textureDimensions(src)) - 1;
    var sum = vec4f(0);
    TAPS
    return mix(textureLoad(src, p, 0), sum / 9, params.x);
}
@fragment fn invert(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return vec4f(1 - textureLoad(src, vec2i(at.xy), 0).rgb, 1);
}
@fragment fn mirror(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return textureLoad(src, vec2i(i32(textureDimensions(src).x) - 1 - i32(at.x), i32(at.y)), 0).bgra;
}
@fragment fn pattern(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return vec4f(vec2f(vec2i(at.xy) & vec2i(255)) / 255, params.y, 1);
}""".replace(
    "TAPS",
    "".join(  # unrolled: naga adds a guard counter to every loop
        f"sum += textureLoad(src, clamp(p + vec2i({x}, {y}), vec2i(0), top), 0);"
        for y in (-1, 0, 1)
        for x in (-1, 0, 1)
    ),
)
MESH = """
@group(0) @binding(0) var<storage> models: array<mat4x4f>;
struct Out { @builtin(position) at: vec4f, @location(0) tint: vec3f }
@vertex fn mesh(@location(0) position: vec3f, @location(1) rgb: vec3f, @builtin(instance_index) i: u32) -> Out {
    let p = models[INDEX] * vec4f(position, 1);
    return Out(p * vec4f(1, -1, 1, 1), rgb * (1 - p.z));
}
@fragment fn shade(v: Out) -> @location(0) vec4f { return vec4f(v.tint, 1); }"""
RGBA, DEPTH = "rgba8unorm", "depth32float"


def attachment(view):
    return [{"view": view, "load_op": "clear", "store_op": "store", "clear_value": (0, 0, 0, 1)}]


class Peer:
    def __init__(self):
        extras.set_instance_extras(backends=["Vulkan"], flags=["DiscardHalLabels"])
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        self.gpu = adapter.request_device_sync(required_features=["indirect-first-instance"])
        self.version, self.device = wgpu.__version__, adapter.info["device"]
        self.queue = self.gpu.queue
        self.drain = self.queue.on_submitted_work_done_sync
        self.screen = self.gpu.create_shader_module(code=SCREEN)
        self.params = self.gpu.create_buffer(size=16, usage="UNIFORM|COPY_DST")

    def target(self, size, format=RGBA):
        usage = "RENDER_ATTACHMENT" + "|TEXTURE_BINDING|COPY_SRC|COPY_DST" * (format == RGBA)
        return self.gpu.create_texture(size=(*size, 1), format=format, usage=usage).create_view()

    def bind(self, pipeline, resources):
        entries = [{"binding": k, "resource": r} for k, r in enumerate(resources) if r]
        return self.gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def fullscreen(self, entry):
        return self.gpu.create_render_pipeline(
            layout="auto",
            vertex={"module": self.screen, "entry_point": "fullscreen"},
            fragment={"module": self.screen, "entry_point": entry, "targets": [{"format": RGBA}]},
        )

    def step(self, pipeline, target, resources):
        """Returns encode(encoder), which adds one full-screen pass held in a bundle."""
        recorder = self.gpu.create_render_bundle_encoder(color_formats=[RGBA])
        recorder.set_pipeline(pipeline)
        recorder.set_bind_group(0, self.bind(pipeline, resources))
        recorder.draw(3)
        bundles, colour = [recorder.finish()], attachment(target)

        def encode(encoder):
            p = encoder.begin_render_pass(color_attachments=colour)
            p.execute_bundles(bundles)
            p.end()

        return encode

    def submit(self, buffer, data, steps):
        self.queue.write_buffer(buffer, 0, data)
        self.encode(steps)

    def encode(self, steps):
        encoder = self.gpu.create_command_encoder()
        for encode in steps:
            encode(encoder)
        self.queue.submit([encoder.finish()])

    def read(self, view):
        w, h, _ = view.texture.size
        data = self.queue.read_texture({"texture": view.texture}, {"bytes_per_row": w * 4}, (w, h, 1))
        return np.frombuffer(data, "u1").reshape(h, w, 4)

    def chain(self, sizes):
        n, blur, steps = sizes.chain, self.fullscreen("blur"), []
        source, *targets = (self.target((n, n)) for _ in range(3))
        self.queue.write_texture({"texture": source.texture}, common.seed_image(n), {"bytes_per_row": n * 4}, (n, n, 1))
        for k in range(sizes.passes):
            steps.append(self.step(blur, targets[k % 2], [source, self.params]))
            source = targets[k % 2]
        yield "bundles", Run(lambda params: self.submit(self.params, params, steps), lambda: self.read(source))

    def draws(self, sizes):
        gpu, n = self.gpu, sizes.objects
        vertices, indices, ranges = common.meshes()
        vbo = gpu.create_buffer_with_data(data=vertices, usage="VERTEX")
        ibo = gpu.create_buffer_with_data(data=indices, usage="INDEX")
        models = gpu.create_buffer(size=n * 64, usage="STORAGE|COPY_DST")
        colour, final = self.target(sizes.scene), self.target(sizes.scene)
        depth = {
            "view": self.target(sizes.scene, DEPTH),
            "depth_clear_value": 1.0,
            "depth_load_op": "clear",
            "depth_store_op": "discard",
        }
        post = self.step(self.fullscreen("invert"), final, [colour])

        def binder(index):
            module = gpu.create_shader_module(code=MESH.replace("INDEX", index))
            attributes = [{"format": "float32x3", "offset": 12 * k, "shader_location": k} for k in (0, 1)]
            pipeline = gpu.create_render_pipeline(
                layout="auto",
                vertex={"module": module, "buffers": [{"array_stride": 24, "attributes": attributes}]},
                fragment={"module": module, "targets": [{"format": RGBA}]},
                depth_stencil={"format": DEPTH, "depth_write_enabled": True, "depth_compare": "less"},
            )
            group = self.bind(pipeline, [models])

            def bind(p):
                p.set_pipeline(pipeline)
                p.set_bind_group(0, group)
                p.set_vertex_buffer(0, vbo)
                p.set_index_buffer(ibo, "uint32")

            return bind

        def run(draw):
            def scene(encoder):
                p = encoder.begin_render_pass(color_attachments=attachment(colour), depth_stencil_attachment=depth)
                draw(p)
                p.end()

            return Run(lambda matrices: self.submit(models, matrices, (scene, post)), lambda: self.read(final))

        def bundled(draw):
            recorder = gpu.create_render_bundle_encoder(color_formats=[RGBA], depth_stencil_format=DEPTH)
            draw(recorder)
            bundles = [recorder.finish()]
            return run(lambda p: p.execute_bundles(bundles))

        by_object, by_mesh = binder("i"), binder(f"i % {n // 4} * 4 + i / {n // 4}")

        def loop(p):  # first_instance picks the matrix: one call per object
            by_object(p)
            draw = p.draw_indexed
            for k, (first, count) in zip(range(n), itertools.cycle(ranges)):
                draw(count, 1, first, 0, k)

        yield "loop", run(loop)
        yield "bundle", bundled(loop)

        commands = gpu.create_buffer_with_data(data=common.indirect_commands(n), usage="INDIRECT")

        def indirect(p):
            by_object(p)
            extras.multi_draw_indexed_indirect(p, commands, count=n)

        yield "multi_indirect", run(indirect)

        def instanced(p):
            by_mesh(p)
            for k, (first, count) in enumerate(ranges):
                p.draw_indexed(count, n // 4, first, 0, k * (n // 4))

        yield "instanced", bundled(instanced)

    def readers(self, send, final):
        """W3 and W5: the ways to read `final`, where `send(data, more_steps)` submits a frame."""
        w, h, _ = final.texture.size

        def blocking(data):
            send(data, [])
            return self.read(final)

        yield "blocking", Run(blocking)

        ring = itertools.cycle([self.gpu.create_buffer(size=w * h * 4, usage="MAP_READ|COPY_DST") for _ in range(3)])
        pending, picture = collections.deque(), np.empty((h, w, 4), "u1")

        def pipelined(data):
            staging = next(ring)
            into = {"buffer": staging, "bytes_per_row": w * 4}
            send(data, [lambda encoder: encoder.copy_texture_to_buffer({"texture": final.texture}, into, (w, h, 1))])
            pending.append((staging, staging.map_async("READ")))
            if len(pending) == 3:
                oldest, promise = pending.popleft()
                promise.sync_wait()
                picture.reshape(-1)[:] = np.frombuffer(oldest.read_mapped(copy=False), "u1")
                oldest.unmap()
            return picture

        yield "pipelined", Run(pipelined, lag=2)
        for _, promise in pending:
            promise.sync_wait()

    def readback(self, sizes):
        colour, final = self.target(sizes.readback), self.target(sizes.readback)
        steps = [
            self.step(self.fullscreen("pattern"), colour, [None, self.params]),
            self.step(self.fullscreen("invert"), final, [colour]),
        ]
        yield from self.readers(lambda params, more: self.submit(self.params, params, steps + more), final)

    def stream(self, sizes):
        w, h = sizes.readback
        source, colour, final = (self.target((w, h)) for _ in range(3))
        steps = [
            self.step(self.fullscreen("mirror"), colour, [source]),
            self.step(self.fullscreen("invert"), final, [colour]),
        ]

        def written(picture, more):
            self.queue.write_texture({"texture": source.texture}, picture, {"bytes_per_row": w * 4}, (w, h, 1))
            self.encode(steps + more)

        yield from self.readers(written, final)

        buffers = [self.gpu.create_buffer(size=w * h * 4, usage="MAP_WRITE|COPY_SRC") for _ in range(4)]
        mapping = collections.deque((buffer, buffer.map_async("WRITE")) for buffer in buffers)

        def staged(picture, more):
            staging, promise = mapping.popleft()
            promise.sync_wait()
            staging.write_mapped(picture)
            staging.unmap()
            copy = {"buffer": staging, "bytes_per_row": w * 4}, {"texture": source.texture}, (w, h, 1)
            self.encode([lambda encoder: encoder.copy_buffer_to_texture(*copy), *steps, *more])
            mapping.append((staging, staging.map_async("WRITE")))

        for variant, run in self.readers(staged, final):
            yield f"{variant}-staged", run
        for _, promise in mapping:
            promise.sync_wait()
