"""A model file as a flat list of parts, for programs that draw with shaders of their own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rendergraph.graph.mesh import Mesh
from rendergraph.graph.texture import Texture
from rendergraph.scene.deform import deformed, placements
from rendergraph.scene.files.folder import MAX_NODES, ModelFolder
from rendergraph.scene.files.load import FilePath, load, read
from rendergraph.scene.materials import TEXCOORDS
from rendergraph.scene.primitives import Primitive, arrays, elements
from rendergraph.scene.scene import Scene
from rendergraph.scene.surfaces import with_tangents

_MIRROR = np.array([-1, 1, 1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class ModelPart:
    """What one draw of a model needs."""

    mesh: Mesh
    """Triangles with the attributes of `rg.shapes`, and an RGBA `color` that is white unless the file has one."""
    transform: NDArray[np.float32]
    """The 4x4 matrix from the mesh to the model's space, with all parent nodes applied."""
    color: tuple[float, float, float, float]
    """The material's base colour: linear RGBA, to multiply the texture by."""
    texture: Texture | None
    """The material's base colour picture, as an sRGB texture. Models expect a sampler that repeats."""


def load_model(path: FilePath, *, root: FilePath | None = None) -> list[ModelPart]:
    """Read the triangles of any file that `load_scene` opens, with its skins, morph weights and instances applied.

    Parts share their meshes and textures where the file does. A mesh without normals is shaded flat. Files that the
    model refers to are read from inside `root`, by default its folder, and never from a URL; a material file or picture
    that is missing gives a warning. No `transform` mirrors: such a part gets a mirrored mesh, so its front stays so.
    """
    return load(path, root, _read_parts, parts_only=True)


def _read_parts(folder: ModelFolder) -> list[ModelPart]:
    if not (parts := list(_parts(read(folder), folder))):
        raise ValueError("it has no triangles")
    return parts


def _parts(scene: Scene, folder: ModelFolder) -> Iterator[ModelPart]:
    pose = scene.pose()
    shown = [node for node in scene.nodes if pose.visible[node.index]]
    if sum(len(node.primitives) * (1 if node.instances is None else len(node.instances)) for node in shown) > MAX_NODES:
        raise ValueError(f"it has more than the limit of {MAX_NODES:,} parts. load_scene keeps instances together")
    drawn = [(node, each) for node in shown for each in node.primitives if each.topology == "triangles"]
    meshes: dict[object, Mesh] = {}
    for node, source in (pair for pair in drawn if len(elements(pair[1]))):
        primitive, material = deformed(source, node, pose), source.material
        # Only glTF says that alpha is to be ignored.
        opaque = material.alpha_mode == "opaque" and folder.path.suffix.lower() in (".gltf", ".glb")
        red, green, blue, alpha = material.color
        picture = material.color_map
        texture = picture.texture if picture else None
        for transform in placements(source, node, pose).astype(np.float32):
            if not np.isfinite(transform).all():
                raise ValueError(f"the transforms above node {node.index} overflow")
            mirrored = bool(np.linalg.det(transform[:3, :3].astype(np.float64)) < 0)
            key = primitive.mesh, picture and (picture.texcoord, picture.transform), opaque, mirrored
            if key not in meshes:
                folder.spend(64 * len(elements(primitive)))
                meshes[key] = _mesh(primitive, opaque, mirrored)
            color = (red, green, blue, 1.0 if opaque else alpha)
            yield ModelPart(meshes[key], transform * _MIRROR if mirrored else transform, color, texture)


def _mesh(primitive: Primitive, opaque: bool, mirrored: bool) -> Mesh:
    given, picture = arrays(primitive.mesh), primitive.material.color_map
    count = len(given["position"])
    texcoord = given.get(TEXCOORDS[picture.texcoord if picture else 0], np.zeros((count, 2)))
    if picture:
        texcoord = np.column_stack([texcoord, np.ones(count)]) @ np.transpose(picture.transform)
    color = np.ones((count, 4))
    if "color" in given:
        width = 3 if opaque else given["color"].shape[1]
        color[:, :width] = given["color"][:, :width]
    kept = {name: given[name] for name in ("position", "normal", "tangent") if name in given}
    whole = with_tangents(Primitive(Mesh(elements(primitive), **kept, texcoord=texcoord, color=color)))
    if not mirrored:
        return whole.mesh
    flips = {"position": (-1, 1, 1), "normal": (-1, 1, 1), "tangent": (-1, 1, 1, -1)}
    attributes = {name: values * flips.get(name, 1) for name, values in arrays(whole.mesh).items()}
    return Mesh(elements(whole)[:, ::-1], **attributes)
