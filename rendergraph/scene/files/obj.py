"""Wavefront OBJ files. Python only sorts the lines, and numpy reads the numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.files.building import check_positions, checked_mesh, distinct_rows, far_origin
from rendergraph.scene.files.folder import MAX_NODES, ModelFolder
from rendergraph.scene.files.mtl import MaterialLibrary
from rendergraph.scene.files.pictures import linear
from rendergraph.scene.files.polygons import triangulate
from rendergraph.scene.files.statements import damaged, statements
from rendergraph.scene.primitives import Primitive, PrimitiveKind
from rendergraph.scene.scene import Scene
from rendergraph.scene.surfaces import face_normals, ready_for_normal_maps, smooth_normals
from rendergraph.scene.transforms import translation, unit

_LISTS = ("v", "vt", "vn")  # in the order of a corner's indices
_ELEMENTS: dict[str, PrimitiveKind] = {"f": "triangles", "l": "lines", "p": "points"}
_HARMLESS = {"s", "vp", "mg", "lod", "usemap", "maplib", "bevel", "c_interp", "d_interp", "shadow_obj", "trace_obj"}


@dataclass
class _Lines:
    """All the lines with one keyword."""

    numbers: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def latest(self, numbers: Array) -> tuple[list[str], Array]:
        """The distinct texts, and which of them is in force at each of these lines. Before the first, it is ""."""
        distinct: dict[str, int] = {}
        which = [distinct.setdefault(" ".join(text.split()), len(distinct)) for text in ("", *self.texts)]
        return list(distinct), np.array(which)[np.searchsorted(self.numbers, numbers)]


def read_obj(content: bytes, folder: ModelFolder) -> Scene:
    """A node for each object, or else for each group, with a primitive for each of its materials."""
    lines: dict[str, _Lines] = defaultdict(_Lines)
    for number, keyword, rest in statements(content):
        alike = lines[keyword]
        alike.numbers.append(number)
        alike.texts.append(rest)
    if unknown := [
        each for each in lines if each not in {*_LISTS, *_ELEMENTS, *_HARMLESS, "o", "g", "mtllib", "usemtl"}
    ]:
        folder.warn(f"line {lines[unknown[0]].numbers[0]} is left out, with all that start with {unknown[0][:20]!r}")
    objects = lines["o"] if lines["o"].texts else lines["g"]
    if len(objects.texts) > MAX_NODES:
        raise ValueError(f"it has more than the limit of {MAX_NODES:,} objects")
    library = MaterialLibrary(folder)
    for files in lines["mtllib"].texts:
        library.read(files)

    vertices = _vertices(lines["v"], as_stored=folder.parts_only)
    vertices["position"] -= (origin := far_origin(vertices["position"]))
    uv = _table(_Lines(lines["vt"].numbers, [f"{text} 0" for text in lines["vt"].texts]), 2) * (1, -1) + (0, 1)
    normals = _table(lines["vn"], 3)
    nodes: dict[str, list[Primitive]] = {}
    for keyword, topology in _ELEMENTS.items():
        corners, numbers = _elements(lines, keyword, vertices["position"])
        if keyword == "f":
            normals = _smoothed(corners, numbers, lines["s"], vertices["position"], normals)
        (names, owners), (materials, used) = objects.latest(numbers), lines["usemtl"].latest(numbers)
        for rows in _alike(owners * len(materials) + used):
            indices, attributes = _attributes(corners[rows], vertices, uv, normals)
            material = library.material(materials[used[rows[0]]])
            primitive = Primitive(checked_mesh(indices, attributes), material, topology=topology)
            nodes.setdefault(names[owners[rows[0]]], []).append(ready_for_normal_maps(primitive))

    scene = Scene()
    for name, primitives in nodes.items():
        scene.add(primitives, transform=translation(origin), name=name)
    if not nodes and (count := len(vertices["position"])):
        cloud = vertices | ({"normal": unit(normals)} if len(normals) == count else {})
        scene.add(checked_mesh(np.arange(count), cloud), transform=translation(origin), topology="points")
    return scene


def _table(lines: _Lines, columns: int, delimiter: str | None = None, dtype: type = np.float64) -> Array:
    """The first numbers of each line."""

    def parse(texts: Sequence[str]) -> Array:
        if not all(texts):
            raise ValueError
        return np.loadtxt(texts, dtype, None, delimiter, usecols=range(columns), ndmin=2)

    try:
        return parse(lines.texts) if lines.texts else np.empty((0, columns), dtype)
    except ValueError:
        low, high = 0, len(lines.texts)
    while high - low > 1:  # Halve the way to the first bad line.
        middle = (low + high) // 2
        try:
            parse(lines.texts[low:middle])
            low = middle
        except ValueError:
            high = middle
    if delimiter:
        raise damaged(lines.numbers[low], lines.texts[low].removesuffix("/0/0"), "corners such as 1, 1/2 or 1//3")
    raise damaged(lines.numbers[low], lines.texts[low], f"{columns} numbers")


def _vertices(lines: _Lines, *, as_stored: bool) -> dict[str, Array]:
    check_positions(position := _table(lines, 3))
    colored = [index for index, text in enumerate(lines.texts) if len(text.split()) >= 6]
    if not colored:
        return {"position": position}
    given = _table(_Lines([lines.numbers[i] for i in colored], [lines.texts[i] for i in colored]), 6)[:, 3:]
    color = np.ones_like(position)
    color[colored] = given / 255 if given.max() >= 2 else given
    return {"position": position, "color": color if as_stored else linear(color)}


def _elements(lines: dict[str, _Lines], keyword: str, position: Array) -> tuple[Array, Array]:
    """The triangles, lines or points as (n, corners, 3) indices, of which -1 is none, and the line of each."""
    own = lines[keyword]
    sizes = np.array([len(text.split()) for text in own.texts], np.intp)
    if keyword == "f" and (short := np.flatnonzero(sizes < 3)).size:
        raise damaged(own.numbers[short[0]], own.texts[short[0]], "three corners or more")
    numbers = np.array(own.numbers, np.intp).repeat(sizes)
    words = (" ".join(own.texts) + " ").replace("\t", " ").replace("//", "/0/").replace("/ ", " ").split()
    corners = _table(_Lines(numbers.tolist(), [word + "/0/0" for word in words]), 3, "/", np.int64)
    for column, name in zip(corners.T, _LISTS, strict=True):
        count, given = len(lines[name].numbers), column.copy()
        # A negative index counts back from its own line.
        column += np.where(given < 0, np.searchsorted(lines[name].numbers, numbers), -1)
        if name != "v" and not count:
            column[:] = -1  # Some exporters write indices into a list that they leave out.
        elif (wrong := np.flatnonzero(((column < 0) & ((given != 0) | (name == "v"))) | (column >= count))).size:
            raise damaged(numbers[wrong[0]], words[wrong[0]], f'indices of its {count} "{name}" lines')
    if keyword == "f":
        rows = triangulate(position[corners[:, 0]], sizes)[0]
    elif keyword == "l":
        rows = np.flatnonzero(numbers[1:] == numbers[:-1])[:, None] + np.arange(2)
    else:
        rows = np.arange(len(corners))[:, None]
    return corners[rows], numbers[rows[:, 0]]


def _smoothed(corners: Array, numbers: Array, groups: _Lines, position: Array, normals: Array) -> Array:
    """Gives normals to the faces of a smoothing group that have none. Returns `normals` with those at its end."""
    names, which = groups.latest(numbers)
    is_smooth = np.array([name.lower() not in ("", "0", "off") for name in names])
    if not (faces := np.flatnonzero(is_smooth[which] & (corners[..., 2] < 0).all(axis=1))).size:
        return normals
    triangles = corners[faces, :, 0]
    shared = distinct_rows(np.column_stack([triangles.ravel(), which[faces].repeat(3)]))[1].reshape(-1, 3)
    corners[faces, :, 2] = len(normals) + shared
    return np.vstack([normals, smooth_normals(position, triangles, shared)])


def _alike(keys: Array) -> Iterator[Array]:
    """The places of each distinct key."""
    if len(keys):
        which = distinct_rows(keys[:, None])[1]
        yield from np.split(which.argsort(kind="stable"), np.bincount(which).cumsum()[:-1])


def _attributes(
    corners: Array, vertices: dict[str, Array], uv: Array, normals: Array
) -> tuple[Array, dict[str, Array]]:
    """The indices and attributes of a mesh that has a vertex for each distinct corner."""
    rows, bare = corners.reshape(-1, 3), corners[..., 2] < 0
    if bare.any() and not bare.all() and corners.shape[1] == 3:  # Among faces with normals, those without are flat.
        faces, rows = np.flatnonzero(bare.any(axis=1)), rows.copy()
        rows[bare.ravel(), 2] = len(normals) + faces.searchsorted(bare.nonzero()[0])
        normals = np.vstack([normals, face_normals(vertices["position"], corners[faces, :, 0])])
    first, indices = distinct_rows(rows)
    vertex, texcoord, normal = rows[first].T
    attributes = {name: values[vertex] for name, values in vertices.items()}
    if texcoord.max() >= 0:
        attributes["texcoord"] = np.where(texcoord[:, None] < 0, 0, uv[texcoord])
    if normal.min() >= 0:
        attributes["normal"] = unit(np.nan_to_num(normals[normal], posinf=0, neginf=0))
    return indices, attributes
