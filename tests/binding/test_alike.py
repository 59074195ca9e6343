"""A pass that is bound by copying another equals the same pass bound by itself."""

from random import Random

import numpy as np
import pytest
from programs import hlsl

import rendergraph as rg
from rendergraph.binding import alike
from rendergraph.binding.binder import Binder

MIX = hlsl("""Texture2D one, other; SamplerState s; float amount; float2 rg_resolution;
float4 ps_main(float2 uv : TEXCOORD) : SV_Target {
    return lerp(one.Sample(s, uv), other.Sample(s, uv), amount) * rg_resolution.x;
}""")
SPREAD = hlsl("""Texture2D one; RWTexture2D<float4> result; float amount; uint3 rg_threads;
[numthreads(4, 4, 1)] void cs_main(uint3 at : SV_DispatchThreadID) {
    result[at.xy] = one[at.xy] * amount * rg_threads.x;
}""")
NAMES = ["one", "other", "result", *(f"image {at}" for at in range(9))]  # the shaders declare the first three
TEXTURE = rg.Texture(np.zeros((1, 1, 4), "u1"))


def mostly(random, usual, *others):
    return random.choice(others) if random.random() < 0.08 else usual


def declare(graph, random, name):
    graph.image(name, mostly(random, "rgba8", "rgba16f", "r8"), mips=mostly(random, 2, 3), layers=1)


def add_pass(graph, random, name):
    target, *rest = random.sample(NAMES, 3)
    target = mostly(random, target, rg.View(target, mip=1))

    def source():
        name = random.choice(rest)
        return mostly(random, name, rg.previous(name), rg.View(name, mip=1), (name, rg.Sampler("nearest")), TEXTURE)

    bind = {"one": source(), "other": source(), "amount": 0.5}
    bind.pop(mostly(random, None, *bind), None)
    if random.random() < 0.3:
        bind.pop("other", None)
        threads = mostly(random, target, rest[0], (4, 4))
        return graph.compute_pass(name, SPREAD, threads=threads, bind={**bind, "result": target})
    shader = mostly(random, MIX, rg.Pipeline(MIX, blend="add"))
    return graph.fullscreen_pass(name, shader, color=target, bind=bind, scissor=mostly(random, None, (0, 0, 1, 1)))


def edit(graph, random):
    name, key = random.choice(NAMES), random.choice(["one", "other", "amount"])
    scope = random.choice([graph, *graph.groups.values(), *random.sample(list(graph.passes.values()), 3)])
    if random.random() < 0.3:
        graph.remove(name)
        declare(graph, random, name)
    elif key in scope:
        del scope[key]
    else:
        scope[key] = 0.25 if key == "amount" else name


@pytest.mark.filterwarnings("ignore:.*none of its shaders declares")
@pytest.mark.parametrize("seed", range(6))
def test_copies_are_right_and_follow_edits(monkeypatch, seed):
    graph, random, copies = rg.Graph(), Random(seed), []
    for name in NAMES:
        declare(graph, random, name)
    for at in range(60):
        add_pass(graph, random, f"pass {at}")
    for group in range(4):
        with graph.loop(f"group {group}", 2) if group == 3 else graph.group(f"group {group}") as scope:
            scope["amount"] = group
            for at in range(10):
                add_pass(graph, random, f"pass {group}.{at}")
    renamed, binder = alike._renamed, Binder(graph)
    monkeypatch.setattr(alike, "_renamed", lambda *given: copies.append(given) or renamed(*given))
    for _ in range(12):
        with monkeypatch.context() as patch:
            patch.setattr(alike, "_likeness_of", lambda *_: None)
            expected = Binder(graph).bound().passes
        assert binder.bound().passes == expected
        edit(graph, random)
    assert len(copies) >= 5
