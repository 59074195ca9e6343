"""OBJ, MTL, PLY and STL."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scene.builder import TRIANGLE, corners, encoded, first_texel

import rendergraph as rg
from rendergraph.scene.surfaces import with_normals

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


@pytest.fixture
def load(tmp_path):
    def load(name, content, **beside):
        for each, data in {name: content, **{k.replace("_", "."): v for k, v in beside.items()}}.items():
            (tmp_path / each).write_bytes(data.encode() if isinstance(data, str) else data)
        return rg.load_scene(tmp_path / name)

    return load


def areas(mesh):
    a, b, c = corners(mesh).reshape(-1, 3, 3).transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (2, 0, 1), (1, 2, 0), (0, 2, 1)])
@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], 7),
        ([(0, 0), (2, 1), (4, 0), (2, 3)], 4),
        ([(0, 0), (2, 1), (2, 1), (4, 0), (2, 3)], 4),
        ([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)], 8),
    ],
    ids=["u", "dart", "doubled corner", "hole"],
)
def test_a_concave_face_is_covered_once_and_keeps_its_front(load, outline, area, axes):
    pytest.importorskip("mapbox_earcut")
    points = np.array([(x, y, 5) for x, y in outline])[:, axes]
    text = (
        "".join("v {} {} {}\n".format(*point) for point in points) + "f " + " ".join(map(str, range(-len(points), 0)))
    )
    got = areas(load("a.obj", text).meshes[0]) @ np.cross(*np.eye(3)[:2, axes])
    assert got.sum() == area and got.min() >= 0


def test_faces_of_mixed_forms_keep_what_each_has(load):
    faces = "f 1 2 3\nf 1/1 3/1 4/1\nf 1//1 2//1 3//1\nf 1/2/1 2/2/1 3/2/1 4/2/1\nf 1// 2// 3//\n"
    (mesh,) = load("a.obj", SQUARE + "vt 0.25 0.25 0\nvt 0.5\nvn 0 2 0\n" + faces).meshes
    assert corners(mesh, "normal")[::3].tolist() == [[0, 0, 1]] * 2 + [[0, 1, 0]] * 3 + [[0, 0, 1]]
    assert corners(mesh, "texcoord")[::3].tolist() == [[0, 0], [0.25, 0.75], [0, 0], [0.5, 1], [0.5, 1], [0, 0]]


def test_objects_are_nodes_with_their_lines_and_points(load):
    scene = load("a.obj", SQUARE + "o the lid\ng x\nf 1 2 3\nl 1 2 3\nl 4 1\no dots\np 2 4\no the lid\nf 1 3 4\n")
    got = {node.name: [(each.topology, each.mesh.indices.size) for each in node.primitives] for node in scene.nodes}
    assert got == {"the lid": [("triangles", 6), ("lines", 6)], "dots": [("points", 2)]}
    assert [node.name for node in load("b.obj", SQUARE + "g a\nf 1 2 3\ng b\nf 1 3 4\n").nodes] == ["a", "b"]
    assert load("c.obj", SQUARE).nodes[0].primitives[0].topology == "points"


@pytest.mark.parametrize("color", ["1 0.2 0", "255 51 0"])
def test_obj_vertex_colours(load, tmp_path, color):
    (mesh,) = load("a.obj", f"v 0 0 0 {color}\nv 1 0 0 1.0\nv 0 1 0\nf 1 2 3\n").meshes
    assert_allclose(corners(mesh, "color"), [(1, 0.0331, 0), (1, 1, 1), (1, 1, 1)], atol=1e-4)
    assert_allclose(corners(rg.load_model(tmp_path / "a.obj")[0].mesh, "color")[0], (1, 0.2, 0, 1))


def material(load, text, **pictures):
    obj = f"mtllib my a.mtl b.mtl\n{SQUARE}vt 0.5 0.25\nusemtl wet paint\nf 1/1 2/1 3/1\n"
    beside = {"my a_mtl": "", "b_mtl": "newmtl wet paint\n" + text} | {k: encoded([[v]]) for k, v in pictures.items()}
    return load("a.obj", obj, **beside).materials[0]


def test_mtl_numbers(load):
    got = material(load, "Kd 0.5\nTr 0.75\nKe 2 1 0\nNs 510\nNi 1.25\nPm 1\n")
    assert got == rg.Material(
        (0.5, 0.5, 0.5, 0.25), alpha_mode="blend", emissive=(2, 1, 0), roughness=0.25, ior=1.25, metallic=1,
        double_sided=True, name="wet paint",
    )  # fmt: skip
    assert material(load, "d 1\nTr 1\n").alpha_mode == "opaque"
    with pytest.warns(UserWarning, match="kd 0,5 0,5 0,5"):
        material(load, "Kd 0,5 0,5 0,5\n")


def test_mtl_maps_and_their_options(load, tmp_path, device):
    text = "map_Kd -clamp on -s 4 2 1 -o .5 -0.25 -mm 0 1 2 k.png\nmap_d d.png\nmap_Bump -bm 0.5 n.png\nmap_Pr d.png\n"
    got = material(load, text, **{"2 k_png": (255, 0, 0)}, d_png=(51, 51, 51), n_png=(128, 128, 255))
    assert (got.color_map.sampler.wrap, got.alpha_mode, got.normal_scale, got.roughness) == ("clamp", "mask", 0.5, 1)
    assert_allclose(first_texel(got.color_map.texture, device), (1, 0, 0, 0.2), atol=1e-4)
    assert first_texel(got.metallic_roughness_map.texture, device)[1] == pytest.approx(0.2, abs=1e-4)
    assert corners(rg.load_model(tmp_path / "a.obj")[0].mesh, "texcoord")[0].tolist() == [2.5, 1 - 0.25]
    assert material(load, "bump d.png\n").normal_map is None


def ply(form, faces, face_type="uchar int", more=""):
    """Four coloured points, with a property that means nothing in between."""
    vertices = [(0, 0, 0, 9, 255, 0, 0), (1, 0, 0, 9, 0, 255, 0), (1, 1, 0, 9, 0, 0, 255), (0, 1, 0, 9, 51, 51, 51)]
    names = ["float x", "float y", "double z", "short quality", "uchar red", "uint8 green", "uchar blue"]
    header = f"ply\nformat {form} 1.0\ncomment no end_header yet\nelement vertex 4\n"
    header += "".join(f"property {name}\n" for name in names)
    header += f"element face {len(faces)}\nproperty list {face_type} vertex_indices\n{more}end_header\n"
    rows = [("ffdhBBB", row) for row in vertices] + [(f"B{len(face)}i", (len(face), *face)) for face in faces]
    if form == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).replace("\n", "\r\n").encode()
    return header.encode() + b"".join(struct.pack((">" if "big" in form else "<") + code, *row) for code, row in rows)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize(
    ("faces", "indices"),
    [([], "0123"), ([(0, 1, 2), (0, 2, 3)], "012023"), ([(1, 2, 3), (0, 1, 2, 3)], "123012023")],
    ids=["points", "triangles", "mixed"],
)
def test_ply(load, form, faces, indices):
    (primitive,) = load("a.ply", content := ply(form, faces)).nodes[0].primitives
    assert primitive.topology == ("triangles" if faces else "points")
    assert "".join(map(str, primitive.mesh.indices)) == indices
    assert primitive.mesh.attributes["position"][2].tolist() == [1, 1, 0]
    assert_allclose(primitive.mesh.attributes["color"], [*np.eye(3), [0.0331] * 3], atol=1e-4)
    with pytest.raises(rg.GraphError, match=r"a.ply.*cut short"):
        load("a.ply", content[:-5])


POINTS = (
    "ply\nformat ascii 1.0\n{}element vertex 4\nproperty float x\nproperty float y\nproperty float z\n{}end_header\n"
)
POINTS += "0 0 0\n1 0 0\n0 1 0\n1 1 {}\n"


def test_a_ply_with_a_picture_strips_edges_or_holes(load):
    faces = "element face 1\nproperty list uchar int vertex_index\nproperty list uchar float texcoord\n"
    text = POINTS.format("comment TextureFile my skin.png\n", faces, 0) + "3 0 1 2 6 0 0 1 0 0 1\n"
    scene = load("a.ply", text, **{"my skin_png": encoded([[(1, 2, 3)]])})
    assert corners(scene.meshes[0], "texcoord").tolist() == [[0, 1], [1, 1], [0, 0]]
    assert scene.materials[0].color_map is not None
    strips = POINTS.format("", "element tristrips 1\nproperty list int int vertex_indices\n", 0) + "8 0 1 2 3 -1 0 1 3"
    assert areas(load("a.ply", strips).meshes[0])[:, 2].tolist() == [0.5] * 3
    edges = POINTS.format("", "element edge 1\nproperty int vertex1\nproperty int vertex2\n", 0) + "3 1"
    assert load("a.ply", edges).meshes[0].indices.tolist() == [3, 1]
    assert_array_equal(corners(load("a.ply", POINTS.format("", "", "nan")).meshes[0]), TRIANGLE)


FACET = "facet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 1.0E+00 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
BINARY = b"solid, says this binary file".ljust(80) + struct.pack("<I12fH", 1, 0, 0, -1, *TRIANGLE.ravel(), 0)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (BINARY, [""]),
        (BINARY + b"\r\n", [""]),
        (f"solid a b\n{FACET}endsolid a b\nsolid\n{FACET}endsolid", ["a b", ""]),
        (f"\ufeff  solid a\n{FACET}endsolid\n".upper().replace("\n", "\r"), ["A"]),
    ],
)
def test_stl(load, content, names):
    scene = load("a.STL", content)
    assert [node.name for node in scene.nodes] == names
    assert_array_equal(corners(scene.meshes[-1]), TRIANGLE)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", SQUARE + "v 1,5 0 0\n" + SQUARE, "line 5 needs 3 numbers, but has '1,5 0 0'"),
        ("a.obj", SQUARE + "v\n", "line 5 needs 3 numbers"),
        ("a.obj", SQUARE + "f 1 2 3\nf 1 2", "line 6 needs three corners"),
        ("a.obj", SQUARE + "f 0 1 2\n", 'line 5 needs indices of its 4 "v" lines'),
        ("a.obj", SQUARE + "f 1 2 -5\n", "line 5 needs indices"),
        ("a.obj", SQUARE + "vt 0 0\nf 1/1 2/1 3/2\n", 'line 6 needs indices of its 1 "vt" lines'),
        ("a.obj", SQUARE + "f 1 2 " + "9" * 30, "line 5 needs corners"),
        ("a.stl", BINARY[:-9], "cut short"),
        ("a.stl", BINARY[:80] + b"\xff\xff\xff\0", "cut short"),
        ("a.stl", f"solid\n{FACET}", "cut short"),
        ("a.stl", f"solid\n{FACET.replace('vertex 0 1 0', '')}endsolid", "three vertices"),
        ("a.ply", "ply\nformat ascii 1.0\n", "end_header"),
        ("a.ply", POINTS.format("", "", "x"), "damaged.*'x'"),
        ("a.ply", POINTS.format("", "", "0 0"), "more numbers"),
        ("a.ply", POINTS.replace("4", "9" * 12).format("", "", 0), "999,999,999,999"),
        ("a.ply", POINTS.replace("float z", "float w").format("", "", 0), "need x, y and z"),
        ("a.ply", ply("ascii", [(0, 1, 4)]), "vertex 4, but there are 4"),
        ("a.ply", ply("binary_big_endian", [(0, 1, 2)], "uint int"), "cut short"),
        ("a.ply", ply("ascii", [], more="property half x\n"), "property half x"),
    ],
)
def test_a_bad_file_names_the_cause(load, name, content, cause):
    with pytest.raises(rg.GraphError, match=f"{name}.*{cause}"):
        load(name, content)


def test_what_an_obj_loses_is_a_warning(load):
    with pytest.warns(UserWarning, match="line 6 is left out.*'curv'"):
        load("a.obj", SQUARE + "f 1 2 3\ncurv 0 1 1 2\n")
    with pytest.warns(UserWarning, match='no "newmtl rust"'):
        load("a.obj", f"mtllib a.mtl\n{SQUARE}usemtl rust\nf 1 2 3\n", a_mtl="newmtl paint\n")


@pytest.mark.parametrize(
    ("first", "second", "ridge"),
    [("1", "1", [(0, 1, 0)] * 2), ("1", "2", [(-1, 1, 0), (1, 1, 0)]), ("on", "off", [(-1, 1, 0), (1, 1, 0)])],
)
def test_the_faces_of_a_smoothing_group_share_their_normals(load, first, second, ridge):
    """A roof, whose halves are different objects, and meet the ends of the ridge with one triangle and with two."""
    roof = "v 0 1 0\nv 0 1 1\nv -1 0 1\nv -1 0 0\nv 1 0 1\nv 1 0 0\n"
    scene = load("roof.obj", f"{roof}o left\ns {first}\nf 2 1 4 3\no right\ns {second}\nf 1 2 5 6\n")
    for node, want in zip(scene.nodes, ridge, strict=True):
        attributes = with_normals(node.primitives[0]).mesh.attributes
        on_top = attributes["normal"][attributes["position"][:, 1] == 1]
        assert_allclose(on_top, np.broadcast_to(want / np.linalg.norm(want), on_top.shape), atol=1e-6)


def written(kind, points):
    """Triangles, or a cloud, as a file's name and content."""
    rows = [" ".join(map(repr, point)) for point in points.tolist()]
    if kind.startswith("obj"):
        faces = (f"o {n}\nf {n + 1} {n + 2} {n + 3}\n" for n in range(0, len(rows), 3) if kind == "obj")
        return "a.obj", "".join(f"v {row}\n" for row in rows) + "".join(faces)
    if kind == "stl":
        loops = ("".join(f"vertex {row}\n" for row in rows[n : n + 3]) for n in range(0, len(rows), 3))
        return "a.stl", "".join(f"solid\nfacet\nouter loop\n{loop}endloop\nendfacet\nendsolid\n" for loop in loops)
    _, form, number = kind.split()
    header = f"ply\nformat {form} 1.0\nelement vertex {len(rows)}\n" + "".join(
        f"property {number} {x}\n" for x in "xyz"
    )
    if form != "ascii":
        return "a.ply", f"{header}end_header\n".encode() + points.astype(">f8").tobytes()
    header += f"element face {len(rows) // 3}\nproperty list uchar int vertex_indices\nend_header\n"
    return "a.ply", header + "\n".join([*rows, *(f"3 {n} {n + 1} {n + 2}" for n in range(0, len(rows), 3))])


PRECISE_KINDS = ["obj", "obj cloud", "stl", "ply ascii float", "ply ascii double", "ply binary_big_endian double"]
SCATTER = np.random.default_rng(0).random((300, 3))
UTM = np.array([512_345.678, 5_123_456.789, 0])


def placed(scene):
    return np.vstack([corners(node.primitives[0].mesh) + node.transform[:3, 3] for node in scene.nodes])


@pytest.mark.parametrize("kind", PRECISE_KINDS)
@pytest.mark.parametrize(("size", "place"), [(1, UTM), (20_000, -UTM), (0.01, UTM), (0.001, (8.5, 47.3, 0))])
def test_a_model_far_from_the_origin_keeps_its_precision(load, tmp_path, kind, size, place):
    name, content = written(kind, points := SCATTER * size + place)
    scene = load(name, content)
    assert_allclose(placed(scene), points, rtol=0, atol=2e-6 * size)
    assert_allclose(scene.bounds(), [points.min(0), points.max(0)], rtol=0, atol=2e-6 * size)
    if scene.nodes[0].primitives[0].topology == "triangles":
        got = [corners(part.mesh) + part.transform[:3, 3].astype(float) for part in rg.load_model(tmp_path / name)]
        assert_allclose(np.vstack(got), points, rtol=0, atol=2e-6 * size)


def test_a_far_scan_may_have_holes_and_strays(load):
    points = np.vstack([(np.nan, 0, 0), (0, 0, 0), SCATTER + UTM])
    assert_allclose(placed(load(*written(PRECISE_KINDS[-1], points)))[1:], points[2:], rtol=0, atol=1e-6)


@pytest.mark.parametrize("kind", PRECISE_KINDS)
@pytest.mark.parametrize(
    "points",
    [SCATTER, SCATTER + 500, SCATTER * 1e6, SCATTER * 1e-9, np.round(SCATTER * 9 + UTM), np.full((3, 3), 0.1)],
    ids=["plain", "aside", "large", "small", "exact", "one place"],
)
def test_other_models_keep_their_coordinates(load, kind, points):
    scene = load(*written(kind, points))
    assert (scene.pose().world == np.eye(4)).all()
    assert_array_equal(placed(scene), np.float32(points))
