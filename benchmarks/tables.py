"""The CPU time of swapping one texture of a table, and of splitting a mesh: python benchmarks/tables.py"""

import statistics
import time

import numpy as np

import rendergraph as rg

SHADER = """
Texture2D maps[]; SamplerState s;
float4 ps_main(float4 at : SV_Position) : SV_Target { return maps[uint(at.x)].Sample(s, 0.5); }"""
FRAMES = 300


def texture(value):
    return rg.Texture(np.full((4, 4, 4), value % 256, np.uint8), mips=False)


def frame_seconds(renderer, edit):
    """The median time of an edit and the frame that shows it, without the wait for the GPU."""
    times = []
    for frame in range(FRAMES):
        start = time.perf_counter()
        edit(frame)
        renderer.render()
        times.append(time.perf_counter() - start)
        renderer.wait()
    return statistics.median(times)


def swaps(device, length):
    textures = [texture(index) for index in range(length)]
    table, graph, fresh = rg.TextureTable(textures), rg.Graph(), [texture(frame) for frame in range(FRAMES)]
    graph.fullscreen_pass("show", rg.Shader(source=SHADER, language="hlsl"), color="screen", bind={"maps": table})
    with rg.Renderer(graph, (8, 1), device=device) as renderer:
        steady = frame_seconds(renderer, lambda frame: None)
        swap = frame_seconds(renderer, lambda frame: table.__setitem__(3, textures[frame % length]))
        upload = frame_seconds(renderer, lambda frame: table.__setitem__(3, fresh[frame]))
    print(
        f"{length:6,} textures: a frame {1e3 * steady:.3f} ms; a swap adds {1e3 * (swap - steady):.3f} ms, "
        f"or {1e3 * (upload - steady):.3f} ms with a new texture's upload"
    )


def splitting():
    mesh, start = rg.shapes.plane(segments=708), time.process_time()
    count = len(rg.meshlets(mesh))
    print(f"{len(mesh.indices) // 3:,} triangles into {count:,} meshlets: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    with rg.Device() as device:
        print(device.info.name)
        for length in (100, 10_000):
            swaps(device, length)
    splitting()
