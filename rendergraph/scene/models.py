"""OBJ and glTF files as meshes and textures. trimesh parses them."""

from __future__ import annotations

import io
import json
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from rendergraph.core.errors import Error, GraphError, missing_extra, user_site
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.pictures import decode_picture
from rendergraph.graph.texture import Texture

MAX_BYTES = 1 << 30
"""The largest model file, and the largest file that a model may refer to."""

_WHITE = (1.0, 1.0, 1.0, 1.0)
_REMOTE = re.compile(r"//|[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")
_MAP_OPTIONS = re.compile(r"^(map_kd)( -[a-z]+( (on|off|[-+.\d]+)(?= ))+)+", re.IGNORECASE)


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


def load_model(path: str | os.PathLike[str]) -> list[ModelPart]:
    """Read the triangles of an OBJ, glTF or GLB file. This needs the extra `[models]`.

    Parts share their meshes and textures where the file does. A mesh without normals is shaded flat. Files that the
    model refers to are read from disk, never from a URL; a material file or picture that is missing gives a warning.
    """
    path = Path(path)
    files = _Files(path.parent)
    try:
        parts = list(_parts(_parse(path, files), path))
        if not parts:
            raise ValueError("it has no triangles")
    except Error:
        raise
    except Exception as error:  # trimesh raises whatever a damaged file leads it into.
        reason = error if isinstance(error, OSError | ValueError) else f"it is damaged ({error!r})"
        raise GraphError(f'The model "{path}" ({user_site()}) cannot be read: {reason}.') from error
    for problem in files.problems:
        warnings.warn(f'The model "{path}" is loaded without some of its materials: {problem}.', stacklevel=2)
    return parts


def _parse(path: Path, files: Any) -> dict[str, Any]:
    try:
        from trimesh.exchange import gltf, obj
    except ImportError:
        raise missing_extra("Loading a model", "models") from None
    scene: dict[str, Any]
    match path.suffix.lower():
        case ".obj":
            scene = obj.load_obj(io.StringIO("\n".join(_absolute_indices(_statements(_read(path))))), files)
        case ".gltf":
            scene = gltf.load_gltf(io.StringIO(_plain_json(_read(path))), files)
        case ".glb":
            scene = gltf.load_glb(io.BytesIO(_read(path)), files)
        case _:
            raise ValueError("its name must end in .obj, .gltf or .glb")
    return scene


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise FileNotFoundError(f'there is no file "{path}"')
    if path.stat().st_size > MAX_BYTES:
        raise OSError(f'"{path}" is larger than the limit of {MAX_BYTES >> 20} MiB')
    return path.read_bytes()


class _Files:
    """Gives trimesh the files that a model refers to, and notes the failures that trimesh would keep quiet about."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: list[str] = []

    def get(self, name: str) -> bytes | str:
        try:
            content = _read(self._locate(name.strip('"').replace("\\", "/")))
        except OSError as error:
            self.problems.append(str(error))
            raise
        if name.strip('"').lower().endswith(".mtl"):
            return "\n".join(_MAP_OPTIONS.sub(r"\1", line) for line in _statements(content))
        return content

    __getitem__ = get

    def _locate(self, name: str) -> Path:
        if _REMOTE.match(name):
            raise OSError(f'"{name}" is a URL, and only local files are read')
        # glTF escapes names as URLs do, and some exporters write the full path on the author's machine.
        places = [self.folder / name, self.folder / unquote(name), self.folder / Path(name).name]
        return next((place for place in places if place.is_file()), places[0])


def _plain_json(content: bytes) -> str:
    """glTF may write an index as 1.0, which trimesh does not take. It may not hold NaN, which trimesh does."""
    try:
        tree = json.loads(content, parse_float=lambda text: int(x) if (x := float(text)).is_integer() else x)
        return json.dumps(tree, allow_nan=False)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None


def _statements(content: bytes) -> Iterator[str]:
    """The lines of an OBJ or MTL file in the one spelling that trimesh reads: no comments, and single spaces."""
    text = content.decode("utf-8-sig", errors="surrogateescape")
    if "\0" in text:
        raise OSError("OBJ and MTL files must be UTF-8 text")
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        yield " ".join((_COMMENT.sub("", line) if "#" in line else line).split())


def _absolute_indices(lines: Iterator[str]) -> Iterator[str]:
    """A negative index counts back from its own line, but trimesh would count from the end of the file."""
    seen = {"v": 0, "vt": 0, "vn": 0}
    for line in lines:
        keyword, _, rest = line.partition(" ")
        if keyword in seen:
            seen[keyword] += 1
        elif keyword == "f" and "-" in rest:
            line = "f " + " ".join(_absolute_corner(corner, seen) for corner in rest.split())
        yield line


def _absolute_corner(corner: str, seen: dict[str, int]) -> str:
    indices = zip(corner.split("/"), seen.values(), strict=False)
    return "/".join(str(count + 1 + int(index)) if index.startswith("-") else index for index, count in indices)


def _parts(scene: dict[str, Any], path: Path) -> Iterator[ModelPart]:
    meshes = {name: _mesh(source) for name, source in scene.get("geometry", {}).items() if "faces" in source}
    textures: dict[int, Texture] = {}
    world: dict[str | None, NDArray[Any]] = {}
    for node in scene.get("graph", ()):  # parents come before their children
        parent = world.get(node.get("frame_from"), np.eye(4))
        transform = world[node["frame_to"]] = parent @ node.get("matrix", np.eye(4))
        if node.get("geometry") in meshes:
            color, image = _base_color(getattr(scene["geometry"][node["geometry"]].get("visual"), "material", None))
            if image is not None and id(image) not in textures:
                textures[id(image)] = _texture(image, path)
            yield ModelPart(meshes[node["geometry"]], transform.astype("f4"), color, textures.get(id(image)))


def _base_color(material: Any) -> tuple[tuple[float, float, float, float], Any]:
    if material is None:
        return _WHITE, None
    if hasattr(material, "baseColorFactor"):
        factor = material.baseColorFactor
        red, green, blue, alpha = _WHITE if factor is None else (factor / 255).tolist()
        return (red, green, blue, alpha), material.baseColorTexture
    # Where an OBJ has no material, trimesh makes up a grey picture. Beside a picture, exporters write any Kd, even 0.
    image = material.image if material.image and "file_path" in material.image.info else None
    red, green, blue = np.broadcast_to(1.0 if image else material.kwargs.get("kd", 1.0), 3).tolist()
    return (red, green, blue, float(material.kwargs.get("d", [1])[-1])), image


def _texture(image: Any, path: Path) -> Texture:
    name = f"{image.info.get('file_path', 'base colour')} of {path}"
    pixels = decode_picture(lambda: image, name, upright=False)  # texture coordinates refer to the stored rows
    return Texture((pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels, srgb=True)


def _mesh(source: dict[str, Any]) -> Mesh:
    position, faces, visual = source["vertices"], np.asarray(source["faces"]), source.get("visual")
    if position.dtype.kind != "f" or not position.any():
        raise ValueError("its meshes are compressed or quantised. Export it without mesh compression")
    if position.shape[1:] != (3,) or not np.isfinite(position).all():
        raise ValueError("a vertex is not three finite numbers")
    triangles = np.concatenate([faces[:, [0, i, i + 1]] for i in range(1, faces.shape[1] - 1)])
    uv = getattr(visual, "uv", None)
    colors = source.get("vertex_colors")
    if visual is not None and "color" in visual.vertex_attributes:
        colors = visual.vertex_attributes["color"]
    attributes = {
        "position": position,
        "texcoord": np.zeros((len(position), 2)) if uv is None else uv * (1, -1) + (0, 1),  # trimesh's v runs up
        "color": _rgba(colors, len(position)),
    }
    if "vertex_normals" in source:
        attributes["normal"] = _unit(source["vertex_normals"])
    else:
        attributes = {name: values[triangles.ravel()] for name, values in attributes.items()}
        triangles = np.arange(triangles.size).reshape(-1, 3)
        attributes["normal"] = _unit(np.cross(*_edges(attributes["position"], triangles))).repeat(3, axis=0)
    attributes["tangent"] = _tangents(attributes["position"], attributes["normal"], attributes["texcoord"], triangles)
    return Mesh(triangles.astype("u4").ravel(), **{name: np.array(values, "f4") for name, values in attributes.items()})


def _rgba(colors: NDArray[Any] | None, count: int) -> NDArray[Any]:
    rgba = np.ones((count, 4))
    if colors is not None:
        rgba[:, : colors.shape[1]] = colors / (np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else 1)
    return rgba


def _tangents(
    position: NDArray[Any], normal: NDArray[Any], texcoord: NDArray[Any], triangles: NDArray[Any]
) -> NDArray[Any]:
    """Sum, at each vertex, the directions in which its triangles' u grows and v falls."""
    (edge1, edge2), (step1, step2) = _edges(position, triangles), _edges(texcoord, triangles)
    (u1, v1), (u2, v2) = step1.T[..., None], step2.T[..., None]
    handed = np.sign(u1 * v2 - u2 * v1)
    right, up = np.zeros((2, len(position), 3))
    np.add.at(right, triangles, ((edge1 * v2 - edge2 * v1) * handed)[:, None])
    np.add.at(up, triangles, ((edge1 * u2 - edge2 * u1) * handed)[:, None])
    right -= normal * np.vecdot(normal, right)[:, None]
    # Without usable texture coordinates, any direction along the surface will do.
    lost = np.linalg.norm(right, axis=1) < 1e-20
    right[lost] = np.cross(normal[lost], np.eye(3)[np.abs(normal[lost]).argmin(axis=1)])
    return np.column_stack([_unit(right), np.where(np.vecdot(np.cross(normal, right), up) < 0, -1, 1)])


def _edges(values: NDArray[Any], triangles: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    first, second, third = values[triangles.T]
    return second - first, third - first


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Unit vectors; one of no length, as a triangle without area has, points up."""
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(length > 0, vectors / np.where(length > 0, length, 1), (0, 1, 0))
