"""What an edit adds to the next frame's CPU time, in graphs that are large: python benchmarks/edits.py [WORD...]

Each figure is the median time of the edit and the `render` after it, less that of a `render` with no edit. The images
are tiny, so that a software driver does little. With words, only the rows that contain one of them run.
"""

import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np
from planning import BLEND, chain

import rendergraph as rg

SIZE, RUNS = (16, 16), 3

TEXTURED = rg.Shader(
    source="""Texture2D picture; SamplerState linear_clamp;
    float4 vs_main(uint corner : SV_VertexID) : SV_Position { return float4(corner & 1, corner >> 1, 0, 4); }
    float4 ps_main() : SV_Target { return picture.Sample(linear_clamp, 0.5); }"""
)

Edit = Callable[[int], object]


def many_draws(graph: rg.Graph) -> list[rg.Draw]:
    scene, pipeline = graph.render_pass("scene", color="screen"), rg.Pipeline(TEXTURED)
    return [scene.draw(pipeline, count=3, bind={"picture": texel(at)}) for at in range(5000)]


def texel(value: int) -> rg.Texture:
    return rg.Texture(np.full((1, 1, 4), value % 256, np.uint8))


def add_a_pass(device: rg.Device) -> tuple[rg.Renderer, Edit]:
    graph = chain(1000)
    bind = {"one": "image 499", "other": "image 499", "amount": 0.5}

    def edit(run: int) -> None:
        with graph.after("pass 500"):
            graph.fullscreen_pass(f"added {run}", BLEND, color="image 500", bind=bind)

    return rg.Renderer(graph, SIZE, device=device), edit


def change_a_scissor(device: rg.Device) -> tuple[rg.Renderer, Edit]:
    graph = chain(10_000)
    middle = graph.passes["pass 5000"]
    return rg.Renderer(graph, SIZE, device=device), lambda run: setattr(middle, "scissor", (0, 0, run + 1, 8))


def change_a_texture(device: rg.Device) -> tuple[rg.Renderer, Edit]:
    graph = rg.Graph()
    draw = many_draws(graph)[2500]
    return rg.Renderer(graph, SIZE, device=device), lambda run: draw.__setitem__("picture", texel(run))


def declare_an_image(device: rg.Device) -> tuple[rg.Renderer, Edit]:
    graph = rg.Graph()
    many_draws(graph)
    return rg.Renderer(graph, SIZE, device=device), lambda run: graph.image(f"unused {run}")


def resize(device: rg.Device) -> tuple[rg.Renderer, Edit]:
    renderer = rg.Renderer(chain(15), SIZE, device=device)
    return renderer, lambda run: renderer.resize((17 + run, 16))


ROWS = {
    "One pass added to 1,000": add_a_pass,
    "One scissor changed among 10,000 passes": change_a_scissor,
    "One texture changed among 5,000 draws": change_a_texture,
    "An unused image declared beside 5,000 draws": declare_an_image,
    "A resize of 15 passes": resize,
}


def seconds(renderer: rg.Renderer, edit: Edit, run: int) -> float:
    for _ in range(3):  # each frame in flight catches up with the edit before
        renderer.render()
    renderer.wait()
    start = time.thread_time()
    edit(run)
    renderer.render()
    return time.thread_time() - start


def main(words: list[str]) -> None:
    with rg.Device() as device:
        print("| Edit | Adds |\n|---|---|")
        for row, make in ROWS.items():
            if words and not any(word in row for word in words):
                continue
            renderer, edit = make(device)
            with renderer:
                added = [seconds(renderer, edit, run) - seconds(renderer, lambda _: None, run) for run in range(RUNS)]
            print(f"| {row} | {median(added) * 1e3:,.2f} ms |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
