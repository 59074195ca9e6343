import base64
import io
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scene.builder import TRIANGLE, UP, UV, corners, first_texel, in_world

import rendergraph as rg
from rendergraph.scene.files.folder import MAX_FILE_BYTES

PICTURE = np.uint8([[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (128, 128, 128, 255)]])
OBJ = """mtllib wall.mtl
v 0 0 0
v 1 0 0
v 1 1 0
v 0 1 0
vt 0 0
vt 1 0
vt 1 1
vt 0 1
vn 0 0 1
usemtl brick
f 1/1/1 2/2/1 3/3/1 4/4/1
v 0 0 1
v 0 1 1
v 0 0 2
usemtl paint
f 5 6 7
"""
MTL = "newmtl brick\nKd 0 0 0\nmap_Kd maps/red brick.png\nnewmtl paint\nKd 0.25 0.5 1\nd 0.5\n"


def png():
    Image.fromarray(PICTURE).save(file := io.BytesIO(), "png")
    return file.getvalue()


def write_obj(folder, obj=OBJ, mtl=MTL, encoding="utf-8"):
    (folder / "maps").mkdir()
    (folder / "maps/red brick.png").write_bytes(png())
    (folder / "wall.mtl").write_bytes(mtl.encode(encoding))
    (folder / "wall.obj").write_bytes(obj.encode(encoding))
    return folder / "wall.obj"


def write_gltf(folder, kind="gltf", picture="red%20brick.png", buffer="data.bin"):
    """One triangle, used by two nodes, of which one is the child of the other."""
    data = np.float32([0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 1, 1, 0, 0]).tobytes()
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "scale": [2, 2, 2], "children": [1]}, {"mesh": 0, "translation": [1, 2, 3]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [1, 0.2, 0, 1], "baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"uri": picture}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 3, "type": "VEC2"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)} | ({} if kind == "glb" else {"uri": buffer})],
    }
    content = json.dumps(tree).encode()
    if kind == "glb":
        content += b" " * (-len(content) % 4)
        chunks = struct.pack("<I4s", len(content), b"JSON") + content + struct.pack("<I4s", len(data), b"BIN") + data
        content = struct.pack("<4sII", b"glTF", 2, len(chunks) + 12) + chunks
    for name, file in ((f"scene.{kind}", content), ("data.bin", data), ("red brick.png", png())):
        (folder / name).write_bytes(file)
    return folder / f"scene.{kind}"


def check_upright_in_the_xy_plane(mesh):
    position = mesh.attributes["position"]
    np.testing.assert_array_equal(mesh.attributes["texcoord"], position[:, :2] * (1, -1) + (0, 1))
    assert (mesh.attributes["normal"] == (0, 0, 1)).all()
    assert (mesh.attributes["tangent"] == (1, 0, 0, 1)).all()
    a, b, c = position[mesh.indices.reshape(-1, 3).T]
    assert (np.cross(b - a, c - a) == (0, 0, 1)).all()


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {
            "obj": OBJ.replace("\n", "\r\n"),
            "mtl": MTL.replace("\n", "\r\n").replace("/", "\\"),
            "encoding": "utf-8-sig",
        },
        {"obj": "# see mtllib below, café\n" + OBJ.replace("\n", " # note\n"), "encoding": "cp1252"},
        {"obj": OBJ.replace(" ", "\t").replace("\n", "\n  ").rstrip()},
        {"obj": OBJ.replace("1/1/1 2/2/1 3/3/1 4/4/1", "-4/-4/-1 -3/-3/-1 \\\n-2/-2/-1 -1/-1/-1")},
        {"mtl": MTL.replace("map_Kd", "map_Kd -s 1 1 1 -clamp off")},
    ],
    ids=["clean", "windows", "comments", "tabs", "relative indices", "map options"],
)
def test_an_obj_as_exporters_save_it(tmp_path, saved):
    brick, paint = sorted(rg.load_model(write_obj(tmp_path, **saved)), key=lambda part: part.texture is None)
    assert brick.mesh.indices.size == 6
    check_upright_in_the_xy_plane(brick.mesh)
    assert (brick.color, paint.color, paint.texture) == ((1, 1, 1, 1), (0.25, 0.5, 1, 0.5), None)
    assert (paint.mesh.attributes["normal"] == (1, 0, 0)).all()
    assert (paint.mesh.attributes["tangent"][:, 0] == 0).all()
    np.testing.assert_array_equal(brick.transform, np.eye(4))


def test_an_obj_without_materials_is_white_and_keeps_its_vertex_colours(tmp_path):
    (tmp_path / "a.OBJ").write_text("v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 1\nvt 0 0\nf 1/1 2/1 3/1\n")
    (part,) = rg.load_model(tmp_path / "a.OBJ")
    assert (part.color, part.texture) == ((1, 1, 1, 1), None)
    assert part.mesh.attributes["color"].tolist() == [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    "saved",
    [{}, {"kind": "glb"}, {"picture": "data:image/png;base64," + base64.b64encode(png()).decode()}],
    ids=["gltf", "glb", "embedded picture"],
)
def test_gltf_nodes_compose_and_share(tmp_path, saved):
    parent, child = rg.load_model(write_gltf(tmp_path, **saved))
    assert (parent.transform @ (1, 1, 1, 1)).tolist() == [2, 2, 2, 1]
    assert (child.transform @ (1, 1, 1, 1)).tolist() == [4, 6, 8, 1]
    assert parent.mesh is child.mesh and parent.texture is child.texture is not None
    assert parent.color == pytest.approx((1, 0.2, 0, 1))
    check_upright_in_the_xy_plane(parent.mesh)


def test_gltf_may_write_whole_numbers_with_a_point(tmp_path):
    path = write_gltf(tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)), encoding="utf-8-sig")
    check_upright_in_the_xy_plane(rg.load_model(path)[1].mesh)


SHOW = """
Texture2D albedo;
SamplerState nearest;
struct Varyings { float4 position : SV_Position; float2 uv : TEXCOORD; };
Varyings vs_main(float3 position : POSITION, float2 uv : TEXCOORD) {
    Varyings output = { float4(position.xy * 2 - 1, 0, 1), uv };
    return output;
}
float4 ps_main(Varyings input) : SV_Target { return albedo.SampleLevel(nearest, input.uv, 0); }
"""


def test_a_models_picture_is_drawn_upright_and_decoded_as_srgb(tmp_path, device):
    (part,) = (part for part in rg.load_model(write_obj(tmp_path)) if part.texture is not None)
    graph, pipeline = rg.Graph(), rg.Pipeline(rg.Shader(source=SHOW, language="hlsl"), cull="back")
    values = {"albedo": part.texture, "nearest": rg.Sampler("nearest")}
    graph.render_pass("show", color="screen").draw(pipeline, part.mesh, bind=values)
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        pixels = renderer.render(read=["screen"])["screen"]
    np.testing.assert_allclose(pixels, np.where(PICTURE == 128, 55, PICTURE), atol=1)


@pytest.mark.parametrize(("picture", "cause"), [("gone.png", r"no file.*gone\.png"), ("http://localhost/a.png", "URL")])
def test_a_picture_that_is_not_on_disk_is_a_warning(tmp_path, picture, cause):
    with pytest.warns(UserWarning, match=cause):
        parts = rg.load_model(write_gltf(tmp_path, picture=picture))
    assert [part.texture for part in parts] == [None, None]


@pytest.mark.parametrize(("buffer", "cause"), [("gone.bin", r"no file.*gone\.bin"), ("http://localhost/a.bin", "URL")])
def test_geometry_that_is_not_on_disk_is_an_error(tmp_path, buffer, cause):
    with pytest.raises(rg.GraphError, match=cause):
        rg.load_model(write_gltf(tmp_path, buffer=buffer))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", b"", "no triangles"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\n", "no triangles"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nf 1 2 9\n", "damaged"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv nan 1 0\nf 1 2 3\n", "finite"),
        ("a.obj", OBJ.encode("utf-16"), "UTF-8"),
        ("a.gltf", b'{"asset": ', "not valid JSON"),
        ("a.gltf", b'{"nodes": [{"scale": [NaN, 1, 1]}]}', "not valid JSON"),
        ("a.glb", b"glTF", "damaged"),
        ("a.fbx", b"", r"\.obj, \.gltf or \.glb"),
    ],
)
def test_a_bad_file_is_an_error_with_its_path_and_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(rg.GraphError, match=f"{name}.*{cause}"):
        rg.load_model(tmp_path / name)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.glb").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(rg.GraphError, match="limit of 1024 MiB"):
        rg.load_model(tmp_path / "huge.glb")


def test_a_mirrored_part_keeps_its_front_its_normals_and_its_picture(gltf):
    gltf.node({"NORMAL": UP, "TEXCOORD_0": UV}, scale=[1, 1, -2], translation=[0, 0, 1])
    (part,) = gltf.parts()
    (a, b, c), turn = in_world(part), part.transform[:3, :3]
    assert sorted(in_world(part).tolist()) == sorted((TRIANGLE + UP).tolist())
    assert np.linalg.det(turn) > 0 and np.cross(b - a, c - a).tolist() == [0, 0, -1]
    normal, tangent = part.mesh.attributes["normal"][0], part.mesh.attributes["tangent"][0]
    frame = [tangent[:3], np.cross(normal, tangent[:3]) * tangent[3], normal]
    assert_allclose(frame @ turn.T, np.diag([1, 1, -2]))


def test_a_part_is_morphed_and_then_placed_by_its_joints(gltf):
    influences = {
        "JOINTS_0": gltf.accessor([(0, 99, 0, 0)] * 3, "u1"),
        "JOINTS_1": gltf.accessor([(1, 0, 0, 0)] * 3, "u2"),
    }
    influences |= {"WEIGHTS_0": np.outer([2, 1, 0], [1, 0, 0, 0]), "WEIGHTS_1": np.outer([0, 1, 2], [1, 0, 0, 0])}
    skin = gltf.add("skins", joints=[1, 2])
    gltf.node(
        influences | {"NORMAL": UP, "targets": [{"POSITION": gltf.accessor(UP)}]}, skin=skin, translation=[0, 50, 0]
    )
    gltf.tree["meshes"][0]["weights"] = [0.5]
    gltf.add("nodes", translation=[0, 2, 0])
    gltf.add("nodes", rotation=[0.5**0.5, 0, 0, 0.5**0.5])
    (part,) = gltf.parts()
    assert_allclose(in_world(part), [(0, 2, 0.5), (1, 0.75, 0.25), (0, -0.5, 1)], atol=1e-6)
    assert_allclose(corners(part.mesh, "normal"), [(0, 0, 1), (0, -(0.5**0.5), 0.5**0.5), (0, -1, 0)], atol=1e-6)


def test_a_vertex_follows_its_heaviest_joints_in_whichever_set_they_are(gltf):
    influences = {f"JOINTS_{n}": gltf.accessor([(n // 2, 0, 0, 0)] * 3, "u1") for n in range(3)}
    influences |= {
        f"WEIGHTS_{n}": np.outer(row, [1, 0, 0, 0]) for n, row in enumerate([(1, 1, 0), (0, 0, 0), (0, 1, 1)])
    }
    gltf.node(influences, skin=gltf.add("skins", joints=[1, 2]))
    gltf.add("nodes")
    gltf.add("nodes", translation=[0, 0, 4])
    assert_allclose(in_world(gltf.parts()[0]), TRIANGLE + np.outer([0, 2, 4], [0, 0, 1]))


def test_instances_are_parts_with_one_mesh(gltf):
    attributes = {"TRANSLATION": gltf.accessor([(1, 0, 0), (0, 1, 0)]), "SCALE": gltf.accessor([(1, 1, 1), (3, 3, 3)])}
    gltf.node(scale=[2, 2, 2], extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}})
    one, other = gltf.parts()
    assert one.mesh is other.mesh
    assert_allclose([in_world(one), in_world(other)], [2 * TRIANGLE + (2, 0, 0), 6 * TRIANGLE + (0, 2, 0)])


@pytest.mark.parametrize(("mode", "alpha"), [("OPAQUE", 1), ("BLEND", 0.2)])
def test_an_opaque_part_has_no_alpha_anywhere(gltf, device, mode, alpha):
    pbr = {"baseColorFactor": [0.0015, 1, 1, 0.2], "baseColorTexture": {"index": gltf.texture([[(0, 0, 0, 51)]])}}
    gltf.node(
        {"COLOR_0": np.full((3, 4), 0.2), "material": gltf.add("materials", alphaMode=mode, pbrMetallicRoughness=pbr)}
    )
    (part,) = gltf.parts()
    assert part.color == (0.0015, 1, 1, alpha)
    assert_allclose([part.mesh.attributes["color"][0, 3], first_texel(part.texture, device)[3]], alpha, atol=1e-4)


def test_a_picture_in_a_format_that_is_not_read_is_a_warning(gltf):
    gltf.tree["extensionsRequired"] = ["KHR_texture_basisu"]
    texture = gltf.add("textures", extensions={"KHR_texture_basisu": {"source": 0}})
    gltf.node({"material": gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": texture}})})
    with pytest.warns(UserWarning, match="KHR_texture_basisu|no PNG"):
        assert gltf.parts()[0].texture is None


def test_a_mistake_in_a_changed_copy_names_the_users_line():
    node = rg.Scene().add(rg.shapes.cube())
    for mistake in (lambda: setattr(node, "material", (1, 0, 0)), lambda: replace(node.material, roughness=5)):
        with pytest.raises(rg.GraphError, match=rf"\(test_models.py:{mistake.__code__.co_firstlineno}\)"):
            mistake()
