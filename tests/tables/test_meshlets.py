"""`rg.meshlets` keeps every triangle, within the limits, with bounds and cones that hold."""

import numpy as np
import pytest

import rendergraph as rg

RNG = np.random.default_rng(0)
MESHES = {
    "torus": rg.shapes.torus(),
    "cube": rg.shapes.cube(),
    "unindexed": rg.Mesh(position=RNG.normal(size=(300, 3))),
    "tangled": rg.Mesh(RNG.integers(0, 500, 6000), position=RNG.normal(size=(500, 3)) + 1000),
    "one point": rg.Mesh(np.arange(900) % 200, position=np.ones((200, 2))),
}


def unpacked(pieces):
    """For each meshlet, its triangles as indices into the mesh."""
    for first, count, first_triangle, triangles in pieces.ranges:
        local = pieces.triangles[first_triangle : first_triangle + triangles, None] >> np.array([0, 8, 16]) & 255
        yield pieces.vertices[first : first + count][local]


@pytest.mark.parametrize("limits", [(64, 124), (3, 5), (256, 256), (128, 1)])
@pytest.mark.parametrize("name", MESHES)
def test_each_triangle_is_in_one_meshlet_and_inside_its_sphere(name, limits):
    mesh = MESHES[name]
    positions = mesh.attributes["position"]
    pieces = rg.meshlets(mesh, max_vertices=limits[0], max_triangles=limits[1])
    triangles = (np.arange(len(positions)) if mesh.indices is None else mesh.indices).reshape(-1, 3)
    assert sorted(pieces.order) == list(range(len(triangles)))
    assert np.array_equal(np.concatenate(list(unpacked(pieces))), triangles[pieces.order])
    assert (pieces.ranges[:, 1::2] <= limits).all()
    assert pieces.ranges[:, 3].all()
    centres = np.repeat(pieces.spheres, pieces.ranges[:, 1], axis=0)
    assert (
        np.linalg.norm(positions[pieces.vertices] - centres[:, : positions.shape[1]], axis=1) <= centres[:, 3] + 1e-6
    ).all()


def test_cones_cull_much_of_what_faces_away_and_nothing_else():
    mesh = rg.shapes.sphere(segments=96)
    pieces, culled = rg.meshlets(mesh), []
    assert pieces.ranges[:, 3].mean() > 60
    corners = mesh.attributes["position"][np.concatenate(list(unpacked(pieces)))]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    for eye in np.random.default_rng(1).normal(size=(30, 3)) * 3:
        ray = pieces.spheres[:, :3] - eye
        away = (ray * pieces.cones[:, :3]).sum(1) > pieces.cones[:, 3] * np.linalg.norm(ray, axis=1) + pieces.spheres[
            :, 3
        ]
        faces_eye = ((eye - corners[:, 0]) * normals).sum(1) > 1e-9
        assert not (faces_eye & np.repeat(away, pieces.ranges[:, 3])).any()
        culled.append(away.mean())
    assert np.mean(culled) > 0.35


def test_an_empty_mesh_has_none():
    assert len(rg.meshlets(rg.Mesh(position=np.zeros((0, 3))))) == 0


@pytest.mark.parametrize(
    ("mesh", "options", "message"),
    [
        (rg.Mesh(position="buffer"), {}, "arrays"),
        (rg.Mesh(corner=np.eye(3)), {}, "position="),
        (rg.Mesh(position=np.eye(4)), {}, "list of triangles"),
        (rg.Mesh(np.uint32([0, 1, 2**32 - 1]), position=np.eye(3)), {}, "list of triangles"),
        (rg.Mesh(position=[(0, 0), (np.nan, 0), (1, 1)]), {}, "vertex 1 is not finite"),
        (MESHES["cube"], {"max_vertices": 257}, "max_vertices"),
        ("cube", {}, "Mesh"),
    ],
)
def test_what_cannot_be_split_is_refused(mesh, options, message):
    with pytest.raises(rg.GraphError, match=message):
        rg.meshlets(mesh, **options)
