"""A glTF file as a scene: its nodes, and what they carry."""

import math
from contextlib import suppress
from functools import cache

import numpy as np

from rendergraph.core.checks import Array, is_whole
from rendergraph.core.errors import suggestion
from rendergraph.scene.files.folder import MAX_NODES, ModelFolder
from rendergraph.scene.files.gltf.accessors import Accessors
from rendergraph.scene.files.gltf.animations import read_animation, read_skin
from rendergraph.scene.files.gltf.document import JsonObject, parse
from rendergraph.scene.files.gltf.extensions import check_extensions
from rendergraph.scene.files.gltf.materials import GltfMaterials
from rendergraph.scene.files.gltf.meshes import GltfMeshes
from rendergraph.scene.hierarchy import depths
from rendergraph.scene.optics import Lens, Light, LightKind
from rendergraph.scene.scene import Scene
from rendergraph.scene.transforms import NO_CHANGE, PARTS, affine, compose

_LIGHTS: dict[str, LightKind] = {kind: kind for kind in ("directional", "point", "spot")}
_IDENTITY = tuple(np.eye(4).ravel().tolist())


def read_gltf(content: bytes, folder: ModelFolder, which: int | str | None) -> Scene:
    document, binary = parse(content)
    check_extensions(document, folder)
    _mention_files(document, folder)
    if document.count("nodes") > MAX_NODES:
        raise ValueError(f"it has more than the limit of {MAX_NODES:,} nodes")
    sources = document.children("nodes")
    parents = _parents(sources)
    scene = Scene._of_tree([source.text("name", "") for source in sources], parents, *_transforms(sources))
    shown = _shown_roots(document, which, parents)
    accessors = Accessors(binary, folder)
    meshes = GltfMeshes(accessors, GltfMaterials(accessors, folder), folder)
    skin = cache(lambda index: read_skin(document.item("skins", index), accessors))
    lights = document.extension("KHR_lights_punctual")

    if other_roots := [root for root in np.flatnonzero(parents < 0).tolist() if root not in shown]:
        for root in other_roots:
            scene.nodes[root].visible = False
        scene._elsewhere = frozenset(np.flatnonzero(~scene.pose().visible).tolist())
    for node, source in zip(scene.nodes, sources, strict=True):
        node.visible = node.visible and source.extension("KHR_node_visibility").flag("visible", True)
        with source.blamed():
            if "mesh" in source:
                node.primitives = meshes.primitives(mesh := source.follow("mesh", "meshes"))
                folder.spend(1024 * len(node.primitives))  # what drawing them takes
                if count := len(node.weights):
                    node.weights = (source if source.count("weights") else mesh).numbers("weights", (0,) * count)
                if "skin" in source:
                    node.skin = skin(source.index("skin", "skins"))
                if instancing := source.extension("EXT_mesh_gpu_instancing"):
                    node.instances = _instances(instancing.child("attributes"), accessors, folder)
            if "camera" in source and not folder.parts_only:
                node.camera = _lens(source.follow("camera", "cameras"))
            if (lit := source.extension("KHR_lights_punctual")) and not folder.parts_only:
                node.light = _light(lights.item("lights", lit.index("light", "lights", lights)))
    if not sources:  # a library of meshes
        for mesh in document.children("meshes"):
            scene.add(meshes.primitives(mesh), name=mesh.text("name", ""))
    if not folder.parts_only:
        scene.animations += [read_animation(each, accessors, scene) for each in document.children("animations")]
    return scene


def _parents(sources: list[JsonObject]) -> Array:
    parents = np.full(len(sources), -1)
    for index, source in enumerate(sources):
        for child in source.indices("children", "nodes"):
            if parents[child] not in (-1, index):
                raise source.damaged(f"has the child {child}, and so has nodes[{parents[child]}]")
            parents[child] = index
    depths(parents)  # refuses a cycle
    return parents


def _transforms(sources: list[JsonObject]) -> tuple[Array, Array]:
    """Each node's matrix, and its parts where the file gives those."""
    rows = [[x for key, at in PARTS.items() for x in source.numbers(key, NO_CHANGE[at])] for source in sources]
    parts = np.array(rows, np.float64).reshape(-1, len(NO_CHANGE))
    matrices = compose(parts)
    for index, source in enumerate(sources):
        if (numbers := source.numbers("matrix", _IDENTITY)) != _IDENTITY:
            with source.blamed():
                matrices[index], parts[index] = affine(np.reshape(numbers, (4, 4)).T, "matrix"), np.nan
    return matrices, parts


def _shown_roots(document: JsonObject, which: int | str | None, parents: Array) -> set[int]:
    scenes = document.children("scenes")
    names = [each.text("name", "") for each in scenes]
    if which is None and not scenes:
        return set(range(len(parents)))
    if which is None:
        chosen = document.follow("scene", "scenes") if "scene" in document else scenes[0]
    elif isinstance(which, str) and which in names:
        chosen = scenes[names.index(which)]
    elif is_whole(which, 0, len(scenes) - 1):
        chosen = scenes[int(which)]
    else:
        hint = f". {suggestion(which, named)}" if (named := set(names) - {""}) else ", which are numbered from 0"
        raise ValueError(f"{which!r} is none of its {len(scenes)} scenes{hint}")
    shown: set[int] = set()
    for node in chosen.indices("nodes", "nodes"):
        while node >= 0 and node not in shown:  # Some exporters list nodes that are no roots.
            shown.add(node)
            node = int(parents[node])
    return shown


def _mention_files(document: JsonObject, folder: ModelFolder) -> None:
    for kind in ("buffers", "images"):
        with suppress(ValueError):  # damage is reported where it is used
            for each in document.children(kind):
                if not (uri := each.text("uri", "data:")).startswith("data:"):
                    folder.mention(uri)


def _instances(attributes: JsonObject, accessors: Accessors, folder: ModelFolder) -> Array | None:
    given = [
        (at, accessors.floats(attributes, key.upper(), len(NO_CHANGE[at])))
        for key, at in PARTS.items()
        if key.upper() in attributes
    ]
    if len(counts := {attributes.follow(name, "accessors").whole("count") for name in attributes.names}) > 1:
        raise attributes.damaged("differ in length")
    if not counts:
        return None
    folder.spend(512 * (count := counts.pop()))
    parts = np.tile(NO_CHANGE, (count, 1))
    for at, values in given:
        parts[:, at] = values
    return compose(parts)


def _lens(source: JsonObject) -> Lens:
    with source.blamed():
        if source.choice("type", {"perspective": True, "orthographic": False}):
            lens = source.child("perspective")
            far = lens.number("zfar", math.inf)
            return Lens(lens.number("yfov"), lens.number("znear"), far, aspect=lens.number("aspectRatio", 0) or None)
        lens = source.child("orthographic")
        width, height = (2 * abs(lens.number(key)) for key in ("xmag", "ymag"))
        return Lens(None, lens.number("znear"), lens.number("zfar"), height=height, aspect=width / (height or 1))


def _light(source: JsonObject) -> Light:
    spot = source.child("spot")
    outer = min(spot.number("outerConeAngle", math.pi / 4), math.pi / 2)
    red, green, blue = source.numbers("color", (1, 1, 1))
    with source.blamed():
        return Light(
            source.choice("type", _LIGHTS),
            (red, green, blue),
            source.number("intensity", 1),
            range=source.number("range", 0) or math.inf,
            inner_angle=min(spot.number("innerConeAngle", 0), outer),
            outer_angle=outer,
        )
