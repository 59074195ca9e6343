"""Scenes built in code, and their poses."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyglm import glm
from scene.builder import TRIANGLE, UP, corners, moved, with_everything

import rendergraph as rg
from rendergraph.scene.surfaces import with_normals, with_tangents
from rendergraph.scene.transforms import compose, decompose

CUBE = rg.shapes.cube()


def random_transforms(rng, count):
    matrices = [
        glm.rotate(glm.translate(rng.normal(size=3).tolist()), a, rng.normal(size=3).tolist()) for a in range(count)
    ]
    return np.array([np.array(matrix) @ moved(scale=rng.choice([-1.5, 0.5, 1], 3)) for matrix in matrices])


def test_world_matrices_follow_parents_and_edits():
    rng, scene = np.random.default_rng(1), rg.Scene()
    for index, matrix in enumerate(random_transforms(rng, 40)):
        scene.add(CUBE, None, matrix, parent=scene.nodes[rng.integers(index)] if index % 7 else None)
    before, revision = scene.pose(), scene.revision
    kept = before.world.copy()
    scene.nodes[0].transform = glm.translate((1, 2, 3))
    scene.set_transforms([scene.nodes[3], 5], random_transforms(rng, 2))
    scene.set_transforms(np.array([8]), [moved(9)])
    scene.nodes[1].visible = False
    assert scene.revision == revision
    scene.nodes[0].parent = scene.add(transform=moved(scale=2))
    assert scene.revision > revision

    def line(node):
        return [*line(node.parent), node] if node else []

    want = [np.linalg.multi_dot([np.eye(4), *(each.transform for each in line(node))]) for node in scene.nodes]
    assert_allclose(scene.pose().world, want, atol=1e-12)
    assert scene.pose().world[0, :3, 3].tolist() == [2, 4, 6] and scene.nodes[8].transform[0, 3] == 9
    assert scene.pose().visible.tolist() == [scene.nodes[1] not in line(node) for node in scene.nodes]
    assert_array_equal(before.world, kept)


def test_a_matrix_survives_being_taken_apart():
    matrices = random_transforms(np.random.default_rng(2), 50)
    assert_allclose(compose(decompose(matrices)), matrices, atol=1e-5)


def test_the_three_interpolations_agree_with_scipy():
    interpolate, transform = pytest.importorskip("scipy.interpolate"), pytest.importorskip("scipy.spatial.transform")
    rng, scene, tracks, curves = np.random.default_rng(3), rg.Scene(), [], []
    for count in (2, 5, 9, 3):
        node, times = scene.add().index, np.sort(rng.uniform(0, 4, count)).astype("f4")
        turns, path, sizes = rng.normal(size=(count, 4)), rng.normal(size=(count, 3, 3)), rng.uniform(1, 2, (count, 3))
        path[:, 2] = path[:, 0]
        tracks += [rg.Track(node, "rotation", times, turns), rg.Track(node, "translation", times, path, "cubic")]
        tracks.append(rg.Track(node, "scale", times, sizes, "step"))
        turn = transform.Slerp(times, transform.Rotation.from_quat(turns))
        curves.append((times, turn, interpolate.CubicHermiteSpline(times, path[:, 1], path[:, 0]), sizes))
    scene.animations.append(rg.Animation(tracks))
    for time in [*np.linspace(-1, 5, 25), *curves[1][0]]:
        for world, (times, turn, path, sizes) in zip(scene.pose(time, loop=False).world, curves, strict=True):
            now = float(np.clip(time, times[0], times[-1]))
            assert_allclose(world[:3, :3], turn(now).as_matrix() * sizes[(times <= now).sum() - 1], atol=1e-5)
            assert_allclose(world[:3, 3], path(now), atol=1e-5)


def test_which_animations_play_and_how_they_loop():
    scene = rg.Scene()
    first, _ = scene.add(), scene.add()
    for name, node, end in (("walk", 0, 2), ("run", 0, 0.1), ("wave", 1, 4)):
        scene.animations.append(rg.Animation([rg.Track(node, "translation", [0, end], [(0, 0, 0), (8, 0, 0)])], name))

    def x(*arguments, **options):
        return pytest.approx(scene.pose(*arguments, **options).world[:, 0, 3].tolist(), abs=1e-5)

    assert (x(), x(1), x(2), x(3), x(-0.5), x(3, loop=False)) == ([0, 0], [4, 2], [8, 4], [4, 6], [6, 7], [8, 6])
    assert (x(0.05, "run"), x(0.1, 1), x(0.05, ["walk", "run", 2]), x(1, [])) == ([4, 0], [8, 0], [4, 0.1], [0, 0])
    first.transform = moved(0, 5, 0, scale=3)
    assert_allclose(scene.pose(1).world[0], moved(4, scale=3), atol=1e-12)
    del scene.animations[0]
    assert x(0.05) == [4, 0.1]


def test_joints_and_weights_lie_end_to_end():
    scene = rg.Scene()
    bones = [scene.add(transform=moved(x)).index for x in (1, 2, 3)]
    mesh = rg.Mesh(position=TRIANGLE, joints=np.zeros((3, 4), int), weights=np.eye(4)[:3])
    nodes = [scene.add(rg.Primitive(mesh, targets={"position": [UP] * n}), transform=moved(0, 50)) for n in (1, 2, 1)]
    nodes[0].skin = nodes[2].skin = rg.Skin(bones[:2], [moved(0, 1), moved(0, 2)])
    nodes[1].skin, nodes[1].weights = rg.Skin(bones[2:], [moved(scale=2)]), (0.5, 0.25)
    pose = scene.pose()
    assert_array_equal(pose.joints, [moved(1, 1), moved(2, 2), moved(3, scale=2)])
    assert (pose.first_joint.tolist(), pose.first_weight.tolist()) == ([-1] * 3 + [0, 2, 0], [-1] * 3 + [0, 1, 3])
    assert pose.weights.tolist() == [0, 0.5, 0.25, 0]
    assert scene.bounds().tolist() == [[1, 0, 0], [5, 2, 1.5]]


def test_bounds_count_instances_and_not_what_is_hidden():
    scene = rg.Scene()
    assert not scene.bounds().any()
    scene.add(CUBE, transform=moved(scale=2), instances=[moved(1), moved(0, -1)])
    scene.add(CUBE, transform=moved(99)).visible = False
    assert scene.bounds().tolist() == [[-1, -3, -1], [3, 1, 1]]


def test_a_new_material_changes_one_node():
    scene, red = rg.Scene(), rg.Material((1, 0, 0), color_map=rg.Texture(np.zeros((1, 1, 4), "u1")))
    first = scene.add(CUBE)
    second = scene.add(first.primitives)
    second.material = red
    assert (first.material, second.material, scene.meshes) == (rg.Material(), red, [CUBE])
    assert red.color == (1, 0, 0, 1) and red.color_map.sampler.wrap == "repeat"


def test_a_pickled_scene_is_a_whole_copy(tmp_path):
    scene = with_everything(tmp_path).scene()
    pose = scene.pose(0.5)
    copy = pickle.loads(pickle.dumps(scene))
    for name in ("world", "joints", "weights"):
        assert_array_equal(getattr(copy.pose(0.5), name), getattr(pose, name))
    copy.nodes[2].transform = moved(7)
    assert (copy.pose().world[2, 0, 3], scene.pose().world[2, 0, 3]) == (7, 1)
    assert copy.nodes[2].parent is copy.nodes[1]


def test_tangents_are_weighted_by_angle_and_ignore_the_indexing():
    # Two triangles meet at the origin, with angles of 90 and 45 degrees. The larger one's u runs along (0, 1).
    position = np.float32([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 0), (0, 9, 0), (-9, 9, 0)])
    texcoord = np.float32([(0, 0), (1, 0), (0, -1), (0, 0), (9, 0), (9, -9)])
    mesh = with_tangents(rg.Primitive(rg.Mesh(position=position, normal=[*UP, *UP], texcoord=texcoord))).mesh
    assert_allclose(corners(mesh, "tangent")[[0, 3]], [(2 / 5**0.5, 1 / 5**0.5, 0, 1)] * 2, atol=1e-6)


def test_a_vertex_on_a_mirror_seam_is_split_with_its_morph_targets():
    position = np.float32([(0, 0, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)])
    mesh = rg.Mesh(
        [0, 1, 2, 0, 2, 3], position=position, normal=[UP[0]] * 4, texcoord=np.abs(position[:, :2]) * (1, -1)
    )
    got = with_tangents(rg.Primitive(mesh, targets={"position": [position]}))
    assert corners(got.mesh, "tangent").tolist() == [[1, 0, 0, 1]] * 3 + [[-1, 0, 0, -1]] * 3
    assert_array_equal(corners(got.mesh), corners(mesh))
    assert_array_equal(got.targets["position"][0], got.mesh.attributes["position"])


def test_made_tangents_match_those_of_a_shape_and_flat_normals_follow_morphs():
    torus = rg.shapes.torus()
    bare = rg.Mesh(torus.indices, **{name: values for name, values in torus.attributes.items() if name != "tangent"})
    assert_allclose(corners(with_tangents(rg.Primitive(bare)).mesh, "tangent"), corners(torus, "tangent"), atol=0.1)
    flat = with_normals(
        rg.Primitive(rg.Mesh(position=TRIANGLE), targets={"position": [[(0, 0, 0)] * 2 + [(0, -1, 1)]]})
    )
    assert_allclose(flat.mesh.attributes["normal"] + flat.targets["normal"][0], [(0, -1, 0)] * 3)


def track(node=0, name="scale", times=(0,), values=((1, 1, 1),)):
    return rg.Animation([rg.Track(node, name, times, values)])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s, n: s.add(CUBE, transform=moved(1).T), "transpose"),
        (lambda s, n: s.add(CUBE, moved(1)), "needs a Material"),
        (lambda s, n: s.add("duck.glb"), "needs a Mesh"),
        (lambda s, n: s.add(rg.Mesh(position="buffer")), "arrays"),
        (lambda s, n: s.add(rg.Mesh(pos=TRIANGLE)), '"position"'),
        (lambda s, n: s.add(rg.Mesh(position=TRIANGLE[:2])), "topology="),
        (lambda s, n: s.add(rg.Mesh(position=TRIANGLE, color=np.uint8(UP))), '"color" needs floats'),
        (lambda s, n: s.add(CUBE, parent=rg.Scene().add()), "another scene"),
        (lambda s, n: s.add(CUBE, light="sun"), "needs a Light"),
        (lambda s, n: setattr(n, "transform", np.eye(3)), r"\(4, 4\)"),
        (lambda s, n: setattr(n, "transform", moved(np.nan)), "finite"),
        (lambda s, n: setattr(n, "parent", n), "own ancestor"),
        (lambda s, n: setattr(n, "weights", [1]), r"\(0,\)"),
        (lambda s, n: setattr(n, "skin", rg.Skin([4], [np.eye(4)])), "node 4"),
        (lambda s, n: s.set_transforms([-1], [np.eye(4)]), "out of range"),
        (lambda s, n: s.set_transforms([0], [np.eye(4)] * 2), "2 matrices"),
        (lambda s, n: s.find("lid"), 'Did you mean "Lid"'),
        (lambda s, n: s.pose(np.nan), "finite"),
        (lambda s, n: s.pose(0, "walk"), "none of the 0 animations"),
        (lambda s, n: s.pose(0, track(5)), "node 5"),
        (lambda s, n: s.pose(0, track(name="weights")), "3 weights"),
        (lambda s, n: track(times=(1, 0)), "rising"),
        (lambda s, n: track(name="rotation"), r"\(1, 4\)"),
        (lambda s, n: rg.Material((255, 0, 0)), "color.*from 0 to 1"),
        (lambda s, n: rg.Material(normal_map="bumps.png"), "normal_map.*TextureMap"),
        (lambda s, n: rg.Light("spot", outer_angle=30), "outer_angle"),
        (lambda s, n: rg.Lens(), "either"),
    ],
)
def test_a_mistake_names_its_line_and_changes_nothing(mistake, message):
    scene = rg.Scene()
    node = scene.add(CUBE, name="Lid")
    with pytest.raises(rg.GraphError, match=message) as caught:
        mistake(scene, node)
    assert "test_scene.py:" in str(caught.value)
    assert_array_equal(scene.pose().world, [np.eye(4)])


def test_a_nodes_matrix_cannot_be_edited_unnoticed():
    node = rg.Scene().add()
    with pytest.raises(ValueError, match="read-only"):
        node.transform[0, 3] = 1
    with pytest.raises(AttributeError):
        node.position = (1, 0, 0)


def test_colours_of_uint8_are_normalised():
    orange = np.uint8([255, 51, 0])
    material, view = rg.Material(color=orange, emissive=orange), rg.draw_scene(rg.Graph(), rg.Scene())
    view.background = orange
    assert material.color == view.background == (1, 0.2, 0, 1)
    assert material.emissive == rg.Light("point", color=orange).color == (1, 0.2, 0)
