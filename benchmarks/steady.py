"""The cost of a steady frame against the size of its graph: python benchmarks/steady.py

Each frame changes one value that every pass or draw uses. `python_us` is the median wall time of the assignment and
`render()`, less `driver_us`, the time inside vkQueueSubmit. Frames come in bursts that fit in flight, so none waits for
the GPU. The last of each burst counts: the first runs on a core that has just slept, for longer with a large graph.
"""

import statistics
import time

import numpy as np

import rendergraph as rg
from rendergraph.vk.api import vk

BURST = 4
STEP = rg.Shader(
    source="""Texture2D src; cbuffer B { float4 shared_value; };
    float4 ps_main(float4 at : SV_Position) : SV_Target { return src.Load(int3(at.xy, 0)) + shared_value; }""",
    language="hlsl",
)
DRAW = """cbuffer Object { float4x4 model; %s };
    float4 vs_main(float3 position : POSITION) : SV_Position { return mul(model, float4(position, 1)) + shared_value; }
    float4 ps_main() : SV_Target { return 1; }"""
OWN_BLOCK = DRAW % "}; cbuffer Camera { float4 shared_value;"
SAME_BLOCK = DRAW % "float4 shared_value;"


def passes(count):
    graph, source = rg.Graph(), rg.Texture(np.zeros((8, 8, 4), "u1"))
    for index in range(count):
        target = graph.image(str(index)) if index + 1 < count else "screen"
        graph.fullscreen_pass(str(index), STEP, color=target, bind={"src": source})
        source = target
    return graph


def draws(count, source):
    graph, pipeline = rg.Graph(), rg.Pipeline(rg.Shader(source=source, language="hlsl"))
    scene, mesh = graph.render_pass("scene", color="screen"), rg.Mesh(position=np.eye(3))
    for _ in range(count):
        scene.draw(pipeline, mesh, bind={"model": np.eye(4)})
    return graph


def measure(graph, device, bursts=100):
    submit, inside, whole = vk.vkQueueSubmit, [], []

    def timed_submit(*arguments):
        start = time.perf_counter()
        result = submit(*arguments)
        inside.append(time.perf_counter() - start)
        return result

    vk.vkQueueSubmit, value = timed_submit, np.zeros(4, "f4")
    with rg.Renderer(graph, (8, 8), device=device, frames_in_flight=BURST) as renderer:
        for _ in range(bursts):
            for _ in range(BURST):
                start = time.perf_counter()
                graph["shared_value"] = value
                renderer.render()
            whole.append(time.perf_counter() - start - inside[-1])
            renderer.wait()
    vk.vkQueueSubmit = submit
    return statistics.median(whole) * 1e6, statistics.median(inside[BURST - 1 :: BURST]) * 1e6


def main():
    cases = {f"{count:,} passes": (passes, count) for count in (2, 1000)}
    for where, source in (("a block of its own", OWN_BLOCK), ("each draw's block", SAME_BLOCK)):
        cases |= {f"{count:,} draws, camera in {where}": (draws, count, source) for count in (10, 10_000)}
    with rg.Device() as device:
        print(device.info.name)
        for name, (build, *arguments) in cases.items():
            python, driver = measure(build(*arguments), device)
            print(f"{name}: python_us={python:.1f} driver_us={driver:.1f}")


if __name__ == "__main__":
    main()
