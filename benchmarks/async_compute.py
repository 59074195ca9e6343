"""Times a frame with shadow maps beside a compute pass, with and without `queue="async"`.

    python benchmarks/async_compute.py

Depth-only draws keep the rasteriser busy and most shader cores idle, which leaves them to the compute pass. Its work
is first scaled to take about as long as the shadows. The two renderers then take turns, and the figures are medians.
It fails if their results differ.
"""

import sys
import time
from statistics import median

import numpy as np

import rendergraph as rg

SIZE, MAPS, ROUNDS, SECONDS_A_TURN = (256, 256), 4, 9, 0.3

SHADOW = rg.Shader(
    source="""float shift;
    float4 vs_main(uint corner : SV_VertexID, uint sheet : SV_InstanceID) : SV_Position {
        float2 at = float2(corner & 1, corner >> 1) * 4 - 1;
        return float4(at, 0.9 - sheet * 1e-3 - shift + 0.01 * sin(at.x + sheet), 1);
    }"""
)
STIR = rg.Shader(
    source="""RWTexture2D<uint> field; uint steps;
    [numthreads(8, 8, 1)] void cs_main(uint3 at : SV_DispatchThreadID) {
        uint x = at.x * 7919 + at.y;
        for (uint i = 0; i < steps; i++) x = (x ^ x >> 15) * 2246822519u + i;
        field[at.xy] = x;
    }"""
)
LIGHT = rg.Shader(
    source="""Texture2DArray<float> shadows; Texture2D<uint> field;
    float4 ps_main(float4 at : SV_Position) : SV_Target {
        int2 p = int2(at.xy);
        return float4(shadows[int3(p, (p.x + p.y) % 4)], (field[p] & 255) / 255.0, (field[p] >> 24) / 255.0, 1);
    }"""
)


def frame(queue: str, side: int, sheets: int) -> rg.Graph:
    graph = rg.Graph()
    graph.image("shadows", "depth", size=(side, side), layers=MAPS)
    graph.image("field", "r32ui", size=(max(SIZE[0], side // 2),) * 2)
    graph.compute_pass("stir", STIR, threads="field", queue=queue)
    pipeline = rg.Pipeline(vertex=SHADOW, cull="none")
    for layer in range(MAPS):
        shadow = graph.render_pass(f"shadow {layer}", depth=rg.View("shadows", layer=layer), bind={"shift": layer / 50})
        shadow.draw(pipeline, count=3, instances=sheets)
    graph.fullscreen_pass("light", LIGHT, color="screen")
    graph["steps"] = 64
    return graph


def seconds_a_frame(renderer: rg.Renderer, frames: int) -> float:
    renderer.wait()
    start = time.perf_counter()
    for _ in range(frames):
        renderer.render()
    renderer.wait()
    return (time.perf_counter() - start) / frames


def balanced_steps(graph: rg.Graph, renderer: rg.Renderer) -> int:
    steps = 64
    for _ in range(3):
        for _ in range(5):
            renderer.render()
            renderer.wait()
            times = renderer.timings
        shadows = sum(times[f"shadow {layer}"] for layer in range(MAPS))
        graph["steps"] = steps = int(np.clip(steps * shadows / times["stir"], 1, 60_000))
    return steps


def main() -> int:
    with rg.Device() as device:
        work = (256, 4) if device.info.kind == "cpu" else (2048, 24)
        plain, hinted = frame("main", *work), frame("async", *work)
        with rg.Renderer(plain, SIZE, device=device) as one, rg.Renderer(hinted, SIZE, device=device) as two:
            hinted["steps"] = steps = balanced_steps(plain, one)
            pictures = [each.render("screen")["screen"] for each in (one, two)]
            frames = max(3, round(SECONDS_A_TURN / seconds_a_frame(one, 10)))
            seconds_a_frame(two, 10)
            turns = [[seconds_a_frame(each, frames) for each in (one, two)] for _ in range(ROUNDS)]
            pictures += [each.read() for each in (one, two)]
            print(f"{device.info.name}: {steps:,} steps a thread, on the {two.plan.queues['stir']} queue with the hint")
    without, with_hint = zip(*turns, strict=True)
    for name, times in {"no hint": without, 'queue="async"': with_hint}.items():
        print(f"{name:14} {median(times) * 1e3:8.3f} ms a frame ({min(times) * 1e3:.3f} to {max(times) * 1e3:.3f})")
    print(f"{median(without) / median(with_hint):.2f} times as many frames a second")
    drawn = pictures[0][..., 0].max() < 255 and pictures[0][..., 1].std() > 50
    if not (drawn and all(np.array_equal(each, pictures[0]) for each in pictures)):
        print("The results differ, or are blank.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
