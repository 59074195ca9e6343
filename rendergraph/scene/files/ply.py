"""PLY files: meshes, lines and point clouds."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.files.building import check_indices, check_positions, checked_mesh, distinct_rows, far_origin
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.pictures import ModelPictures, linear
from rendergraph.scene.files.ply_elements import PlyElement, read_elements
from rendergraph.scene.files.polygons import strip, triangulate
from rendergraph.scene.materials import Material, TextureMap
from rendergraph.scene.primitives import Primitive
from rendergraph.scene.scene import Scene
from rendergraph.scene.transforms import translation, unit

_NOTHING = PlyElement(0)
_SPLAT_COLOR = 0.5 / np.sqrt(np.pi)  # the constant one of the spherical harmonics


def read_ply(content: bytes, folder: ModelFolder) -> Scene:
    """One node, with the file's faces, or else its edges, or else its points."""
    elements, comments = read_elements(content)
    for name in _picture_names(comments):
        folder.mention(name)
    scene, vertex = Scene(), elements.get("vertex", _NOTHING)
    if not vertex.count:
        return scene
    attributes = _vertex_attributes(vertex)
    exact = (
        np.column_stack([vertex.as_written[axis] for axis in "xyz"]) if vertex.as_written else attributes["position"]
    )
    if (origin := far_origin(exact)).any():
        attributes["position"] = exact - origin
    face, strips = elements.get("face", _NOTHING), elements.get("tristrips", _NOTHING)
    if face.count:
        scene.add(
            Primitive(checked_mesh(indices, own), _material(comments, picture, folder))
            for indices, own, picture in _faces(face, attributes)
        )
    elif strips.count:
        scene.add(checked_mesh(_strips(strips), attributes), _material(comments, 0, folder))
    elif (edges := _columns(elements.get("edge", _NOTHING), "vertex1 vertex2")) is not None:
        scene.add(checked_mesh(edges.astype(np.int64), attributes), topology="lines")
    else:
        seen = np.isfinite(attributes["position"]).all(axis=1)  # A depth camera writes NaN where it saw nothing.
        cloud = {name: values[seen] for name, values in attributes.items()}
        scene.add(checked_mesh(np.arange(seen.sum()), cloud), topology="points")
    scene.nodes[0].transform = translation(origin)
    return scene


def _columns(element: PlyElement, *spellings: str) -> Array | None:
    for names in map(str.split, spellings):
        if all(name in element.columns and name not in element.lengths for name in names):
            return np.column_stack([element.columns[name] for name in names])
    return None


def _vertex_attributes(vertex: PlyElement) -> dict[str, Array]:
    if (position := _columns(vertex, "x y z")) is None:
        raise ValueError(f"its vertices need x, y and z, but have {', '.join(vertex.columns) or 'nothing'}")
    attributes = {"position": position.astype(np.float64)}
    normal = _columns(vertex, "nx ny nz", "normal_x normal_y normal_z")
    if normal is not None and normal.any():
        attributes["normal"] = unit(np.nan_to_num(normal, posinf=0, neginf=0))
    if (uv := _columns(vertex, "s t", "u v", "texture_u texture_v", "texture_s texture_t")) is not None:
        attributes["texcoord"] = uv * (1.0, -1.0) + (0, 1)
    if (color := _color(vertex)) is not None:
        attributes["color"] = color
    return attributes


def _color(element: PlyElement) -> Array | None:
    spellings = ("red green blue alpha", "red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue")
    if (color := _columns(element, *spellings)) is not None:
        top = color.max()
        return linear(color / (65535 if top > 255 else 255 if color.dtype.kind != "f" or top >= 2 else 1))
    if (splats := _columns(element, "f_dc_0 f_dc_1 f_dc_2")) is not None:
        return linear((0.5 + _SPLAT_COLOR * splats).clip(0, 1))
    return None


def _corners(element: PlyElement) -> tuple[Array, Array]:
    for name in element.lengths.keys() & {"vertex_indices", "vertex_index"}:
        return element.columns[name].astype(np.int64), element.lengths[name]
    raise ValueError(f'its faces need a list "vertex_indices", but have {", ".join(element.columns) or "nothing"}')


def _faces(face: PlyElement, attributes: dict[str, Array]) -> list[tuple[Array, dict[str, Array], int]]:
    """The indices and attributes of the faces that use each picture, with its number."""
    corners, sizes = _corners(face)
    check_indices(corners, len(attributes["position"]))
    check_positions(attributes["position"])
    triangles, owners = triangulate(attributes["position"][corners], sizes)
    own = {}  # what the faces give each of their corners
    if "color" not in attributes and (color := _color(face)) is not None:
        own["color"] = color.repeat(sizes, axis=0)
    if np.array_equal(face.lengths.get("texcoord", ()), 2 * sizes):
        own["texcoord"] = face.columns["texcoord"].reshape(-1, 2) * (1.0, -1.0) + (0, 1)
    if not own:
        return [(corners[triangles], attributes, 0)]
    pictures = face.columns.get("texnumber", np.zeros(face.count, int))[owners]
    found = []
    for picture in np.unique(pictures).tolist():
        used = triangles[pictures == picture].ravel()
        first, indices = distinct_rows(np.column_stack([corners, *own.values()])[used])
        kept = {name: values[corners[used[first]]] for name, values in attributes.items()}
        found.append((indices, kept | {name: values[used[first]] for name, values in own.items()}, int(picture)))
    return found


def _strips(element: PlyElement) -> Array:
    """A strip ends with its row, or at an index of -1."""
    corners, sizes = _corners(element)
    corners = np.insert(corners, sizes.cumsum(), -1)
    runs = np.split(corners, np.flatnonzero(corners < 0) + 1)
    return np.concatenate([run[strip(len(run) - 1)] for run in runs])


def _picture_names(comments: list[str]) -> list[str]:
    return [comment.split(None, 1)[-1] for comment in comments if comment.lower().startswith("texturefile ")]


def _material(comments: list[str], number: int, folder: ModelFolder) -> Material:
    names, pictures = _picture_names(comments), ModelPictures(folder)
    pixels = pictures.file(names[number]) if 0 <= number < len(names) else None
    color_map = None if pixels is None else TextureMap(pictures.texture(pixels, srgb=True))
    return Material(color_map=color_map, double_sided=True)
