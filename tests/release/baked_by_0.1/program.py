"""A program as it was shipped with version 0.1.0, which made baked_spirv. Do not edit its shaders or bake it again."""

import numpy as np

import rendergraph as rg

SHOW = (
    "Texture2D drawn; SamplerState s; float4 ps_main(float2 uv : UV) : SV_Target { return drawn.Sample(s, uv).bgra; }"
)

graph = rg.Graph()
graph.buffer("corners", np.float32([(-1, -1), (3, -1), (-1, 3)]) / 8)
graph.compute_pass("grow", rg.Shader("grow.comp", defines={"FACTOR": 8}), threads=3)
scene = graph.render_pass("draw", color=graph.image("drawn"), bind={"level": 0.2, "picture": rg.Texture([[0.4]])})
scene.draw(rg.Pipeline(vertex="plain.vert", fragment="plain.frag"), rg.Mesh(position="corners"))
graph.fullscreen_pass("show", rg.Shader(source=SHOW, language="hlsl"), color="screen")
print(rg.render(graph, (2, 2))[0, 1].tolist())
