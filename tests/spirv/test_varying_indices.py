"""Each pixel takes another element of an array, on a device that can index so and on one that cannot."""

import numpy as np
import pytest

import rendergraph as rg
from rendergraph.vk import lavapipe

SOURCE = """#version 450
uniform sampler2D maps[4];
uniform texture2D plain[2];
uniform sampler ways[2];
layout(r32f) readonly uniform image2D images[2];
layout(r32ui) uniform uimage2D counts[2];
writeonly uniform image2D marks[2];
struct Look { mat2 turn; float gains[2]; };
uniform Looks { Look look; float level; } looks[2];
layout(location = 0) out vec4 first;
layout(location = 1) out vec4 second;

float passed(sampler2D map) { return textureLod(map, vec2(0.5), 0).r; }

void main() {
    int i = int(gl_FragCoord.x), odd = i & 1;
    Look look = looks[odd].look;
    first = vec4(texture(maps[i], vec2(0.5)).r, textureSize(maps[i], 0).x, passed(maps[3 - i]),
                 texture(sampler2D(plain[i >> 1], ways[odd]), vec2(1.25, 0.5)).r);
    second = vec4(imageLoad(images[odd], ivec2(0)).r, looks[odd].level, look.turn[1][1], look.gains[1]);
    imageAtomicAdd(counts[int(i == 3)], ivec2(0), 1);
    imageStore(marks[odd], ivec2(i, 0), vec4(1));
}"""


@pytest.mark.parametrize("lacking", [False, True], ids=["as it is", "without non-uniform indexing"])
def test_an_index_may_vary_in_every_kind_of_array(device, monkeypatch, lacking):
    if lacking:
        monkeypatch.setattr(lavapipe, "confuses_indexed_textures", lambda gpu: True)
    graph = rg.Graph()
    graph["maps"] = [rg.Texture(np.full((1, n), 10 * n, "f4")) for n in (1, 2, 3, 4)]
    graph["plain"] = [rg.Texture(np.float32([pair]), mips=False) for pair in ((1, 2), (3, 4))]
    graph["ways"] = [rg.Sampler("nearest", "repeat"), rg.Sampler("nearest", "clamp")]
    graph["images"] = [graph.image(f"image {n}", "r32f", clear=5 + n, persistent=True) for n in (0, 1)]
    graph["counts"] = counts = [graph.image(f"count {n}", "r32ui", size=(1, 1)) for n in (0, 1)]
    graph["marks"] = marks = [graph.image(f"mark {n}", "r32f") for n in (0, 1)]
    graph["looks"] = [{"look": {"turn": n * np.eye(2), "gains": [0, -n]}, "level": n / 4} for n in (1, 2)]
    targets = [graph.image(name, "rgba32f") for name in ("screen", "second")]
    graph.fullscreen_pass("pick", rg.Shader(source=SOURCE + "\n" * lacking), color=targets)
    with rg.Renderer(graph, (4, 1), device=device) as renderer:
        frame = renderer.render([*targets, *counts, *marks])
    assert frame["screen"][0].T.tolist() == [[10, 20, 30, 40], [1, 2, 3, 4], [40, 30, 20, 10], [1, 2, 3, 4]]
    assert frame["second"][0].tolist() == [[5, 0.25, 1, -1], [6, 0.5, 2, -2]] * 2
    assert [frame[name].item() for name in counts] == [3, 1]
    assert [frame[name][0].tolist() for name in marks] == [[1, 0, 1, 0], [0, 1, 0, 1]]


def test_each_pixel_measures_its_own_texture(device):
    source = """#version 450
    uniform sampler2D maps[4];
    out vec4 color;
    int width(sampler2D map) { return textureSize(map, 0).x; }
    void main() { int i = int(gl_FragCoord.x); color = vec4(width(maps[i]), textureQueryLevels(maps[i]), 0, 0); }"""
    graph = rg.Graph()
    graph["maps"] = [rg.Texture(np.ones((1, n), "f4")) for n in (1, 2, 4, 8)]
    graph.fullscreen_pass("pick", rg.Shader(source=source), color=graph.image("screen", "rgba32f"))
    assert rg.render(graph, (4, 1), device=device)[0].T[:2].tolist() == [[1, 2, 4, 8], [1, 2, 3, 4]]
