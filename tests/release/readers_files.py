"""The files that the manual's examples take a reader to have, as small as they can be."""

import json
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from scene.builder import Gltf
from textures.files import ktx2

TOY = "void mainImage(out vec4 color, in vec2 at) { color = texture(iChannel0, at / iResolution.xy) + sin(iTime); }"
FLAT = "float4 ps_main() : SV_Target { return 1; }"
APP = """import rendergraph as rg
graph = rg.Graph()
graph.fullscreen_pass("a", "shaders/a.hlsl", color="screen")
rg.plan(graph, (1, 1))
"""
PLY = """ply
format ascii 1.0
element vertex 2
property float x
property float y
property float z
end_header
0 0 0
1 1 1
"""
PICTURE = Image.fromarray(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))


def _model(path):
    gltf = Gltf(path.parent)
    gltf.node()
    gltf.animate(0, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    gltf.tree["animations"][0]["name"] = "Run"
    gltf.write().rename(path)


def _video(path):
    av = pytest.importorskip("av")
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", Fraction(30), width=8, height=8)
        container.mux([*stream.encode(av.VideoFrame.from_image(PICTURE)), *stream.encode()])


def _panorama(path):
    path.write_bytes(pytest.importorskip("imagecodecs").rgbe_encode(np.ones((4, 8, 3), "f4"), header=True))


def _text(text):
    return lambda path: path.write_text(text, encoding="utf-8")


def _shaders(folder):
    folder.mkdir()
    _text(FLAT)(folder / "a.hlsl")


FILES = {
    **dict.fromkeys(("photo.jpg", "paper.png", "noise.png"), PICTURE.save),
    **dict.fromkeys(("city.glb", "fox.glb"), _model),
    "scan.tif": lambda path: PICTURE.save(path, save_all=True, append_images=[PICTURE]),
    "room.ktx2": lambda path: path.write_bytes(ktx2(37, (2, 2), [bytes(96), bytes(24)], faces=6)),
    "sky.hdr": _panorama,
    "in.mp4": _video,
    "scan.ply": _text(PLY),
    "waves.glsl": _text(TOY),
    "fluid.json": _text(json.dumps({"renderpass": [{"type": "image", "code": TOY, "inputs": []}]})),
    "bake shaders": lambda path: _shaders(path.with_name("shaders")),
    "app.py": _text(APP),
}
