"""rendergraph, through its public API and with all of its ordinary checks."""

import itertools
from collections import deque

import common
import numpy as np
from common import Run

import rendergraph as rg

HEAD = "#version 460\n#define VARYING layout(location = 0)\n"
FRAGMENT = HEAD + "layout(location = 0) out vec4 colour; uniform sampler2D src; uniform U { vec4 params; };"
FLIP = np.array([1, -1, 1, 1], "f4")[:, None]  # the references have clip y = -1 in row 0


def shader(source):
    return rg.Shader(source=source, language="glsl")


def mesh_pipeline(declarations):
    return rg.Pipeline(vertex=shader(HEAD + declarations + common.MESH), fragment=shader(FRAGMENT + common.FLAT))


def as_matrices(inputs):
    return [np.ascontiguousarray(FLIP * columns.transpose(0, 2, 1)) for columns in inputs]


class Peer:
    version = rg.__version__

    def __init__(self):
        self.gpu = rg.Device()
        self.device = self.gpu.info.name
        self.renderer = None

    def drain(self):
        self.renderer.wait()

    def open(self, graph, size):
        if self.renderer:
            self.renderer.close()
        self.renderer = rg.Renderer(graph, size, device=self.gpu)
        return self.renderer

    def chain(self, sizes):
        graph, blur = rg.Graph(), shader(FRAGMENT + common.BLUR)
        source = rg.Texture(common.seed_image(sizes.chain), mips=False)
        for k in range(sizes.passes):
            target = graph.image(f"step {k}") if k + 1 < sizes.passes else "screen"
            graph.fullscreen_pass(f"blur {k}", blur, color=target, bind={"src": source})
            source = target
        renderer = self.open(graph, (sizes.chain,) * 2)

        def frame(params):
            graph["params"] = params
            renderer.render()

        yield "replay", Run(frame, renderer.read)

    def scene(self, sizes):
        graph = rg.Graph()
        graph.image("scene")
        graph.image("depth", "depth")
        scene = graph.render_pass("scene", color="scene", depth="depth")
        graph.fullscreen_pass("invert", shader(FRAGMENT + common.INVERT), color="screen", bind={"src": "scene"})
        return scene, self.open(graph, sizes.scene)

    def draws(self, sizes):
        vertices, indices, ranges = common.meshes()
        parts = (indices[first : first + count] for first, count in ranges)
        meshes = [rg.Mesh(part, position=vertices[:, :3], rgb=vertices[:, 3:]) for part in parts]
        which = np.arange(sizes.objects) % 4
        batched = mesh_pipeline("readonly buffer M { mat4 models[]; };\n#define MODEL models[gl_InstanceIndex]\n")
        single = mesh_pipeline("uniform M { mat4 MODEL; };\n")

        scene, renderer = self.scene(sizes)
        objects = scene.draw_many(batched, meshes, which)

        def moving(matrices):
            objects["models"] = matrices
            renderer.render()

        yield "draw_many", Run(moving, renderer.read, prepare=as_matrices)

        def shuffled(inputs):
            orders = (np.random.default_rng(i).permutation(sizes.objects) for i in itertools.count())
            return [(which[order], each[order]) for each, order in zip(as_matrices(inputs), orders, strict=False)]

        def changing(data):
            objects.which, objects["models"] = data
            renderer.render()

        recorded = renderer.stats.recordings
        yield "which_changes", Run(changing, renderer.read, prepare=shuffled)
        if renderer.stats.recordings != recorded:
            raise RuntimeError("changing `which` recorded commands")

        scene, renderer = self.scene(sizes)
        indexed = mesh_pipeline(
            "readonly buffer M { mat4 models[]; }; uniform O { uint number; };\n#define MODEL models[number]\n"
        )
        for number in range(sizes.objects):
            scene.draw(indexed, meshes[number % 4], bind={"number": number})

        def retained(matrices):
            scene["models"] = matrices
            renderer.render()

        yield "retained", Run(retained, renderer.read, prepare=as_matrices)

        scene, renderer = self.scene(sizes)

        def loop(matrices):
            scene.clear_draws()
            draw = scene.draw
            for matrix, mesh in zip(matrices, itertools.cycle(meshes)):
                draw(single, mesh, bind={"MODEL": matrix})
            renderer.render()

        yield "loop", Run(loop, renderer.read, prepare=as_matrices)

    def two_passes(self, first, sizes, **bind):
        graph = rg.Graph()
        graph.image("input", persistent=True)
        graph.image("first")
        graph.fullscreen_pass("first", shader(FRAGMENT + first), color="first", bind=bind)
        graph.fullscreen_pass("invert", shader(FRAGMENT + common.INVERT), color="screen", bind={"src": "first"})
        return graph, self.open(graph, sizes.readback)

    def readback(self, sizes):
        graph, renderer = self.two_passes(common.PATTERN, sizes)
        for variant, lag in (("blocking", 0), ("pipelined", 2)):
            yield variant, pipelined(renderer, lambda params: graph.__setitem__("params", params), lag)

    def stream(self, sizes):
        _, renderer = self.two_passes(common.MIRROR, sizes, src="input")
        yield "pipelined", pipelined(renderer, lambda picture: renderer.write("input", picture), 2)


def pipelined(renderer, feed, lag):
    """Each picture is the caller's to keep."""
    frames = deque(maxlen=lag + 1)

    def frame(data):
        feed(data)
        frames.append(renderer.render("screen"))
        return frames[0]["screen"]

    return Run(frame, lag=lag)
