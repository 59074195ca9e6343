"""Times `rg.plan` on graphs of 100 and 1,000 passes. It needs no GPU.

    python benchmarks/planning.py

It fails if 1,000 passes take over 0.3 s, or over 15 times as long as 100. The times are of this process's CPU use,
the median of a few runs, with the shaders already compiled.
"""

import gc
import sys
import time
from random import Random
from statistics import median

import rendergraph as rg

SIZE = (1920, 1080)
MOST_SECONDS, MOST_GROWTH, RUNS = 0.3, 15, 9

BLEND = rg.Shader(
    source="""Texture2D one, other; SamplerState linear_clamp; cbuffer Values { float amount; };
    float4 ps_main(float2 uv : TEXCOORD) : SV_Target {
        return lerp(one.Sample(linear_clamp, uv), other.Sample(linear_clamp, uv), amount);
    }"""
)


def chain(passes: int) -> rg.Graph:
    """Each pass reads the image of the one before it."""
    graph = rg.Graph()
    names = [*(graph.image(f"image {at}") for at in range(passes - 1)), "screen"]
    graph.render_pass("pass 0", color=names[0])
    for at in range(1, passes):
        bind = {"one": names[at - 1], "other": names[at - 1], "amount": 0.5}
        graph.fullscreen_pass(f"pass {at}", BLEND, color=names[at], bind=bind)
    return graph


def wide(passes: int) -> rg.Graph:
    """Images of mixed sizes and formats, with up to a tenth of them live at once. Every pass feeds the output."""
    graph, random = rg.Graph(), Random(0)
    names: list[str] = []
    unread: list[str] = []
    for at in range(passes):
        format, scale = random.choice(["r8", "rgba8", "rgba16f"]), random.choice([1, 0.5, 0.25])
        target = "screen" if at == passes - 1 else graph.image(f"image {at}", format, scale=scale)  # type: ignore[arg-type]
        if at < passes // 10:
            graph.render_pass(f"pass {at}", color=target)
        else:
            one = unread.pop(random.randrange(len(unread)))
            must_narrow = len(unread) >= passes - 1 - at
            other = unread.pop() if unread and must_narrow else random.choice(names[-10:])
            graph.fullscreen_pass(f"pass {at}", BLEND, color=target, bind={"one": one, "other": other, "amount": 0.5})
        names.append(target)
        unread.append(target)
    return graph


def seconds(graph: rg.Graph) -> float:
    gc.collect()
    start = time.process_time()
    plan = rg.plan(graph, SIZE)
    elapsed = time.process_time() - start
    assert not plan.culled
    return elapsed


def main() -> int:
    print("| Graph | 100 passes | 1,000 passes | Ratio |\n|---|---|---|---|")
    missed = False
    for make in (chain, wide):
        graphs = make(100), make(1000)
        # They take turns, so that a machine whose speed drifts does not tilt the ratio. The first run compiles.
        runs = [[seconds(graph) for graph in graphs] for _ in range(RUNS + 1)][1:]
        small, large = map(median, zip(*runs, strict=True))
        print(f"| {make.__name__} | {small * 1e3:.1f} ms | {large * 1e3:.0f} ms | {large / small:.1f} |")
        missed |= large > MOST_SECONDS or large > MOST_GROWTH * small
    return missed


if __name__ == "__main__":
    sys.exit(main())
