"""The CPU time that an edit adds, in graphs that are large: python benchmarks/edits.py [WORD...]

The first figure is for the edit and the `render` after it. The second adds the frames that follow until all are steady
again, since each frame in flight has its own recordings. Both are medians, less as many frames with no edit.
The images are tiny, so that a software driver does little. With words, only the rows that contain one of them run.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from planning import BLEND, chain

import rendergraph as rg

SIZE, RUNS = (16, 16), 7
UNTIL_STEADY = 6  # each of three frames in flight is recorded with timestamps, and then without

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


def add_a_pass_and_an_image(device: rg.Device) -> tuple[rg.Renderer, Edit]:
    """Each later image of the chain then shares its memory with other images than before."""
    graph = chain(1000)
    reader = graph.passes["pass 501"]

    def edit(run: int) -> None:
        bind = {"one": reader["one"], "other": reader["one"], "amount": 0.5}
        with graph.before(reader):
            graph.fullscreen_pass(f"added {run}", BLEND, color=graph.image(f"new {run}"), bind=bind)
        reader["one"] = reader["other"] = f"new {run}"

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
    "The same with a new image, halfway along the chain": add_a_pass_and_an_image,
    "One scissor changed among 10,000 passes": change_a_scissor,
    "One texture changed among 5,000 draws": change_a_texture,
    "An unused image declared beside 5,000 draws": declare_an_image,
    "A resize of 15 passes": resize,
}


def seconds(renderer: rg.Renderer, edit: Edit, run: int) -> list[float]:
    """For each frame from the edit on."""
    times = []
    for frame in range(UNTIL_STEADY):
        renderer.wait()
        start = time.thread_time()
        if not frame:
            edit(run)
        renderer.render()
        times.append(time.thread_time() - start)
    return times


def main(words: list[str]) -> None:
    with rg.Device() as device:
        print("| Edit | Next frame | Until steady |\n|---|---|---|")
        for row, make in ROWS.items():
            if words and not any(word in row for word in words):
                continue
            renderer, edit = make(device)
            with renderer:
                unedited = partial(seconds, renderer, lambda _: None, 0)
                unedited()
                added = np.array([np.subtract(seconds(renderer, edit, run), unedited()) for run in range(RUNS)]) * 1e3
            print(f"| {row} | {np.median(added[:, 0]):,.2f} ms | {np.median(added.sum(1)):,.2f} ms |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
