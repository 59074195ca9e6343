"""glTF files, made in code."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

import rendergraph as rg

TRIANGLE = np.float32([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
UV = np.float32([(0, 1), (1, 1), (0, 0)])
UP = np.float32([(0, 0, 1)] * 3)
CODES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


def encoded(pixels, kind="png"):
    Image.fromarray(np.uint8(pixels)).save(file := io.BytesIO(), kind, lossless=True, exact=True)
    return file.getvalue()


def moved(x=0, y=0, z=0, scale=1):
    matrix = np.diag([*np.broadcast_to(scale, 3), 1.0])
    matrix[:3, 3] = x, y, z
    return matrix


def corners(mesh, name="position"):
    return mesh.attributes[name][mesh.indices]


def in_world(part):
    return corners(part.mesh) @ part.transform[:3, :3].T + part.transform[:3, 3]


SAMPLE = """
Texture2D picture;
float4 ps_main(float4 at : SV_Position) : SV_Target { return picture.Load(int3(0, 0, 0)); }
"""


def first_texel(texture, device):
    """As a shader sees it."""
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.fullscreen_pass("p", rg.Shader(source=SAMPLE, language="hlsl"), color="screen", bind={"picture": texture})
    return rg.render(graph, (1, 1), device=device)[0, 0]


class Gltf:
    def __init__(self, folder):
        self.folder, self.tree, self.data = folder, {"asset": {"version": "2.0"}}, b""

    def add(self, kind, **values):
        self.tree.setdefault(kind, []).append(values)
        return len(self.tree[kind]) - 1

    def view(self, content, **more):
        start, self.data = len(self.data), self.data + content + bytes(-len(content) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(content), **more)

    def accessor(self, rows, dtype="f4", *, stored=True, **more):
        rows = np.array(rows, dtype).reshape(len(rows), -1)
        kind = {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}")
        place = {"bufferView": self.view(rows.tobytes())} if stored else {}
        return self.add("accessors", componentType=CODES[rows.dtype.name], count=len(rows), type=kind, **place | more)

    def primitive(self, **given):
        """Keys in capitals are attributes: arrays, or indices of accessors."""
        given = {"POSITION": TRIANGLE} | given
        attributes = {k: v if isinstance(v, int) else self.accessor(v) for k, v in given.items() if k.isupper()}
        return {"attributes": attributes} | {k: v for k, v in given.items() if not k.isupper()}

    def node(self, primitive=None, **values):
        mesh = self.add("meshes", primitives=[self.primitive(**primitive or {})])
        return self.add("nodes", mesh=mesh, **values)

    def texture(self, pixels=(((255, 128, 0, 64),),), **values):
        return self.add("textures", source=self.add("images", bufferView=self.view(encoded(pixels))), **values)

    def animate(self, node, path, times, values, interpolation="LINEAR", **more):
        sampler = {"input": self.accessor(times), "output": self.accessor(values, **more)}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        return self.add("animations", samplers=[sampler | {"interpolation": interpolation}], channels=[channel])

    def write(self, suffix=".glb"):
        buffer = {"byteLength": len(self.data)}
        if suffix == ".gltf":
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        content = json.dumps(self.tree | {"buffers": [buffer, *self.tree.get("buffers", [])]}).encode()
        if suffix == ".glb":
            content += b" " * (-len(content) % 4)
            chunks = b"".join(struct.pack("<I4s", len(x), k) + x for k, x in ((b"JSON", content), (b"BIN", self.data)))
            content = struct.pack("<4sII", b"glTF", 2, len(chunks) + 12) + chunks
        (path := self.folder / f"model{suffix}").write_bytes(content)
        return path

    def scene(self, **options):
        return rg.load_scene(self.write(), **options)

    def first(self):
        return self.scene().nodes[0].primitives[0]

    def parts(self):
        return rg.load_model(self.write())


def with_everything(folder):
    """A small file that reaches most of the reader."""
    gltf = Gltf(folder)
    info = {"index": gltf.texture(sampler=gltf.add("samplers", wrapS=33071, minFilter=9728))}
    shifted = info | {"extensions": {"KHR_texture_transform": {"offset": [0, 1], "rotation": 1}}}
    material = gltf.add(
        "materials",
        pbrMetallicRoughness={"baseColorTexture": shifted, "baseColorFactor": [1, 1, 1, 1]},
        normalTexture=info | {"scale": 2},
        alphaMode="MASK",
        extensions={"KHR_materials_ior": {"ior": 1.2}},
    )
    sparse = {"count": 1, "indices": {"bufferView": gltf.view(b"\1"), "componentType": 5121}}
    sparse["values"] = {"bufferView": gltf.view(UP.tobytes())}
    primitive = {
        "TEXCOORD_0": UV,
        "JOINTS_0": gltf.accessor([[0] * 4] * 3, "u1"),
        "WEIGHTS_0": gltf.accessor([[255, 0, 0, 0]] * 3, "u1", normalized=True),
        "indices": gltf.accessor([0, 1, 2], "u2"),
        "targets": [{"POSITION": gltf.accessor(UP, stored=False, sparse=sparse)}],
        "material": material,
        "mode": 4,
    }
    gltf.node(
        primitive, skin=gltf.add("skins", joints=[1], inverseBindMatrices=gltf.accessor([np.eye(4)])), weights=[1]
    )
    camera = gltf.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1})
    gltf.add(
        "nodes", children=[2], rotation=[0, 0, 0, 1], camera=camera, extensions={"KHR_lights_punctual": {"light": 0}}
    )
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": gltf.accessor(TRIANGLE)}}}
    gltf.node(matrix=moved(1).T.ravel().tolist(), extensions=instancing)
    gltf.tree["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "spot", "spot": {"outerConeAngle": 1}}]}}
    gltf.animate(1, "translation", [0, 1, 2], TRIANGLE)
    gltf.animate(0, "weights", [0, 1], [0, 1])
    gltf.tree["scene"] = gltf.add("scenes", nodes=[0, 1])
    return gltf
