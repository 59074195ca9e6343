"""Short ways to run a shader. Each program also passes spirv-val."""

import numpy as np
from spirv.support import program

import rendergraph as rg
from rendergraph.graph.shader import source_of


def glsl(text, **options):
    return rg.Shader(source="#version 450\n" + text, **options)


def rendered(device, graph, *names, size=(8, 4)):
    with rg.Renderer(graph, size, device=device) as renderer:
        frame = renderer.render(read=names)
        arrays = [np.array(frame[name]) for name in names]
    return arrays[0] if len(arrays) == 1 else arrays


def computed(device, shader, result, threads=1, graph=None, **bind):
    """What the shader leaves in the buffer "result", which starts as that array."""
    program(compute=source_of(shader))
    graph = graph or rg.Graph()
    graph.buffer("result", result)
    graph.compute_pass("run", shader, threads=threads, bind=bind)
    return rendered(device, graph, "result")
