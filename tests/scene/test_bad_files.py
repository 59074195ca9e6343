"""A file that is damaged, absurd or nosy gets an error that names it and the cause."""

import contextlib
import os
import random
import warnings

import pytest
from scene.builder import encoded, with_everything

import rendergraph as rg
from rendergraph.scene.files import folder


def put(tree, place, value):
    *way, last = place
    for key in way:
        tree = tree[key]
    before, tree[last] = tree[last] if isinstance(tree, list) else tree.get(last), value
    return before


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield (key,)
        yield from ((key, *place) for place in places(value))


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("nodes", 2, "children"), [1], "is its own ancestor"),
        (("nodes", 0, "children"), [0], "node 0 is its own ancestor"),
        (("nodes", 0, "children"), [2], r"nodes\[1\] has the child 2, and so has nodes\[0\]"),
        (("nodes", 0, "mesh"), -1, r"nodes\[0\].mesh needs the index of one of the 2 meshes, but is -1"),
        (("nodes", 0, "weights"), [1, 1], r"nodes\[0\].weights needs 1 numbers"),
        (("nodes", 1, "rotation"), [0, 0, "1", 0], "rotation needs finite numbers"),
        (("nodes", 2, "matrix", 3), 5, r"nodes\[2\].*last row"),
        (("accessors", 0, "count"), 10**12, r"accessors\[0\] has 1,000,000,000,000 rows"),
        (("accessors", 3, "count"), 10**12, r"accessors\[3\].count needs a whole number from 0 to 16777216"),
        (("accessors", 3, "count"), 1, "replaces row 1 of 1"),
        (("accessors", 5, "count"), 2, "differ in length"),
        (("accessors", 4, "type"), "VEC2", "is a VEC2, which .*inverseBindMatrices cannot be"),
        (("meshes", 0, "primitives", 0, "attributes", "JOINTS_0"), 1, "follows joint 255, but the skin has 1"),
        (("bufferViews", 3, "byteLength"), 10**6, r"buffers\[0\] is cut short"),
        (("cameras", 0, "perspective", "yfov"), 45, r"cameras\[0\].*fov_y"),
        (("asset", "version"), "1.0", "glTF 1.0"),
    ],
)
def test_a_damaged_gltf_names_the_place(tmp_path, place, value, cause):
    put((gltf := with_everything(tmp_path)).tree, place, value)
    with pytest.raises(rg.GraphError, match=rf"model.glb. \(builder.py:.*{cause}"):
        gltf.scene()


def loads_or_is_refused(path):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            scene = rg.load_scene(path)
        except rg.GraphError as error:
            assert path.name in str(error)
            return False
        assert scene.bounds(scene.pose(0.5)).shape == (2, 3)
        with contextlib.suppress(rg.GraphError):
            rg.load_model(path)
        return True


def test_any_value_anywhere_loads_or_is_refused(tmp_path):
    gltf, rng = with_everything(tmp_path), random.Random(1)
    junk = [None, -1, 0, 1, 2, 1.5, 10**30, 1e38, "x", True, [], [0], [[]], {}]
    outcomes = set()
    for place in list(places(gltf.tree)):
        before = put(gltf.tree, place, rng.choice(junk))
        outcomes.add(loads_or_is_refused(gltf.write()))
        put(gltf.tree, place, before)
    assert outcomes == {True, False}


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    content = (path := with_everything(tmp_path).write(suffix)).read_bytes()
    for length in [*range(24), *range(24, len(content), 97)]:
        path.write_bytes(content[:length])
        assert not loads_or_is_refused(path)


def test_deep_nesting_is_refused_and_a_long_chain_of_nodes_loads(gltf, tmp_path):
    (tmp_path / "deep.gltf").write_text("[" * 1_000_000)
    assert not loads_or_is_refused(tmp_path / "deep.gltf")
    gltf.tree["nodes"] = [{"translation": [1, 0, 0], "children": [i - 1] if i else []} for i in range(2000)]
    assert gltf.scene().pose().world[0, 0, 3] == 2000


def test_the_same_bytes_cannot_be_used_without_end(gltf, monkeypatch):
    monkeypatch.setattr(folder, "MAX_UNPACKED_BYTES", 100_000)
    position = gltf.accessor([(0, 0, 0)] * 999)
    gltf.node({"POSITION": position})
    gltf.scene()
    for number in range(10):
        gltf.node({"POSITION": position, "extras": number})
    with pytest.raises(rg.GraphError, match="unpacks to more than the limit"):
        gltf.scene()


@pytest.fixture
def nested(gltf, tmp_path):
    """Gives a model in a folder of its own that refers to a picture, with `private.png` one folder up."""
    (tmp_path / "private.png").write_bytes(encoded([[(1, 2, 3)]]))
    gltf.folder = tmp_path / "model"
    gltf.folder.mkdir()
    gltf.node({"material": gltf.add("materials", emissiveTexture={"index": gltf.texture()})})

    def picture(uri, **options):
        gltf.tree["images"] = [{"uri": uri}]
        return gltf.scene(**options).materials[0].emissive_map

    return picture


@pytest.mark.parametrize(
    "uri", ["../private.png", "..\\private.png", "%2e%2e%2fprivate.png", "{}/private.png", "LINK.png"]
)
def test_a_reference_stays_inside_the_root(nested, tmp_path, uri):
    (tmp_path / "model/link.png").symlink_to(tmp_path / "private.png")
    with pytest.warns(UserWarning, match="leads out of the folder.*root=|no file"):
        assert nested(uri.format(tmp_path)) is None
    assert nested(uri.format(tmp_path), root=tmp_path) is not None


@pytest.mark.parametrize(
    "uri", ["MAPS/Wood.PNG", "C:\\Users\\me\\oak.png", "file:///home/me/oak.png", "./maps/../oak.png"]
)
def test_a_reference_from_another_machine_is_found(nested, tmp_path, uri):
    (tmp_path / "model/maps").mkdir()
    for name in ("maps/wood.png", "oak.png"):
        (tmp_path / "model" / name).write_bytes(encoded([[(1, 2, 3)]]))
    assert nested(uri) is not None


@pytest.mark.parametrize(
    "uri", ["pipe", ".", "a%00b", "x" * 5000, "data:image/png;base64,AAAA", "data:;base64,A", "loop"]
)
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_what_is_no_picture_is_a_warning(nested, tmp_path, uri):
    os.mkfifo(tmp_path / "model/pipe")
    (tmp_path / "model/loop").symlink_to("loop")
    with pytest.warns(UserWarning, match="model.glb"):
        assert nested(uri) is None
