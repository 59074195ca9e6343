"""Names each acceleration structure that a graph's passes use, and finds all that it is made from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.geometry import plain_name, split_buffer_name
from rendergraph.core.accesses import Access, PassSpec, Role
from rendergraph.core.checks import Array, describe
from rendergraph.core.errors import BindingError, GraphError, quoted
from rendergraph.core.structures import StructureSpec, first_corner
from rendergraph.core.views import View
from rendergraph.graph.boxes import Boxes
from rendergraph.graph.mesh import Mesh, shape_of
from rendergraph.graph.structures import AccelerationStructure, label_of_structure, objects_of, room_of
from rendergraph.spirv import ShaderResource
from rendergraph.spirv.rays import hit_table

if TYPE_CHECKING:
    from rendergraph.binding.bound import BoundPass

_Layouts = Mapping[str, BufferLayout]


class Floats(NamedTuple):
    """An array of float32 in a graph buffer. The offset and strides count floats."""

    buffer: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class PlacedMesh(NamedTuple):
    """A mesh, and where its indices and vertices lie in the structure's tables."""

    mesh: Mesh | Boxes
    triangles: int = 0
    vertices: int = 0
    first_corner: int = 0  # 0 if the table does not have its indices
    first_vertex: int = 0
    position: Floats | None = None  # where passes write it
    attributes: tuple[str | Floats, ...] = ()  # for each of the structure's: its own name for it, or the buffer


@dataclass(frozen=True)
class BoundStructure:
    identity: AccelerationStructure
    spec: StructureSpec
    label: str
    transforms: Floats | None
    meshes: tuple[PlacedMesh, ...]
    site: None = None  # as a declaration has; the label tells it


def structures_in(bound: "BoundPass") -> Iterator[tuple[AccelerationStructure, ShaderResource]]:
    for batch in bound.batches:
        for resource, refs in batch.pairs():
            if isinstance(refs, tuple) and resource.kind in ("structure", "storage"):
                yield from ((ref.target, resource) for ref in refs if isinstance(ref.target, AccelerationStructure))


def bind_structures(passes: Iterable["BoundPass"], layouts: _Layouts, taken: Collection[str]) -> list[BoundStructure]:
    """A structure is named after the first variable that it is bound to. `taken` are the graph's own names."""
    names: dict[AccelerationStructure, str] = {}
    attributes: dict[AccelerationStructure, dict[str, None]] = defaultdict(dict)
    for structure, resource in (each for bound in passes for each in structures_in(bound)):
        if table := hit_table(resource.keys):
            attributes[structure][table.attribute] = None
        if structure not in names:
            wanted = table.structure if table else resource.name
            spellings = (f"{wanted} #{n}" if n > 1 else wanted for n in count(1))
            names[structure] = next(each for each in spellings if each not in taken and each not in names.values())
    return [_bind(structure, name, tuple(attributes[structure]), layouts) for structure, name in names.items()]


def with_structures(bound: "BoundPass", structures: Iterable[BoundStructure]) -> PassSpec:
    """The pass, with its uses of structures and of the buffers that they are made from."""
    specs, accesses = {each.identity: each.spec for each in structures}, []
    for structure, resource in structures_in(bound):
        role, spec = Role.TRACED if resource.kind == "structure" else Role.STORAGE, specs[structure]
        accesses.append(Access(View(spec.name), role, stages=resource.stages))
        accesses += [Access(View(source), Role.BUILD_INPUT) for source in spec.sources]
    return replace(bound.spec, accesses=(*bound.spec.accesses, *dict.fromkeys(accesses))) if accesses else bound.spec


def _bind(structure: AccelerationStructure, name: str, wanted: tuple[str, ...], layouts: _Layouts) -> BoundStructure:
    label, room = label_of_structure(structure, name), room_of(structure)
    transforms = None
    if room.buffer:
        transforms = _floats(room.buffer, "transforms", (4, 4), layouts, label)
        objects = len(objects_of(structure).rows)
        if transforms.shape[1:] not in ((4, 4), (3, 4)) or transforms.shape[0] < objects:
            needed = f"a 4x4 or 3x4 matrix for each of {objects} objects"
            raise BindingError(f'{label}: "{room.buffer}" has the shape {transforms.shape}. It needs {needed}.')
    meshes, corners, vertices = [], 0, 0
    for at, mesh in enumerate(structure.meshes):
        placed = PlacedMesh(mesh) if isinstance(mesh, Boxes) else _mesh(mesh, wanted, layouts, f"{label}, mesh {at}")
        if placed.triangles and (wanted or placed.position):
            placed = placed._replace(first_corner=first_corner(room.capacity) + corners, first_vertex=vertices)
            corners, vertices = corners + 3 * placed.triangles, vertices + placed.vertices
        meshes.append(placed)
    arrays = [transforms, *(each for mesh in meshes if mesh.triangles for each in (mesh.position, *mesh.attributes))]
    sources = tuple(dict.fromkeys(each.buffer for each in arrays if isinstance(each, Floats)))
    written = tuple(mesh.triangles for mesh in meshes if mesh.position and mesh.triangles)
    sizes = room.capacity, len(meshes), sources, written, corners, vertices, wanted
    spec = StructureSpec(name, *sizes, persistent=True, retained=True)
    return BoundStructure(structure, spec, label, transforms, tuple(meshes))


def attribute_named(mesh: Mesh, wanted: str) -> str | None:
    return next((name for name in mesh.attributes if plain_name(name) == plain_name(wanted)), None)


def _mesh(mesh: Mesh, wanted: tuple[str, ...], layouts: _Layouts, where: str) -> PlacedMesh:
    found: list[str | Floats] = []
    lengths = []
    for attribute in ("position", *wanted):
        if (name := attribute_named(mesh, attribute)) is None:
            has = quoted(mesh.attributes) or "nothing"
            raise BindingError(f'{where} lacks "{attribute}". It has: {has}. Give it Mesh({attribute}=...).')
        if name in shape_of(mesh).per_instance:
            raise BindingError(f'{where}: "{name}" has a row for each instance. Bind it as an array, and index that.')
        value: Array | str | Floats = mesh.attributes[name]
        value = _floats(value, name, (3,), layouts, where) if isinstance(value, str) else value
        assert not isinstance(value, str)
        least = 2 if not found and value.shape[0] else 1
        if len(value.shape) > 2 or not least <= (*value.shape, 1)[1] <= 4:
            raise BindingError(f'{where}: "{name}" has the shape {value.shape}, not (vertices, {least} to 4).')
        found.append(value if isinstance(value, Floats) else name)
        lengths.append(value.shape[0])
    vertices, indices = min(lengths), mesh.indices
    if isinstance(indices, str):
        raise GraphError(
            f"{where}: rays need indices in an array. Or leave them out, and write each triangle's corners."
        )
    corners = vertices if indices is None else len(indices)
    if corners % 3 and not (indices is None and isinstance(found[0], Floats)):
        given = f"{vertices} vertices and no indices" if indices is None else describe(indices)
        raise GraphError(f"{where}: rays need triangles, of three corners each, and it has {given}.")
    if indices is not None and corners and (highest := max(shape_of(mesh).indices[1], indices.max())) >= vertices:
        raise BindingError(f"{where}: index {highest} is past its {vertices} vertices.")
    position = found[0] if isinstance(found[0], Floats) else None
    return PlacedMesh(mesh, corners // 3, vertices, position=position, attributes=tuple(found[1:]))


def _floats(name: str, attribute: str, element: tuple[int, ...], layouts: _Layouts, where: str) -> Floats:
    """Bare floats, and bytes that no shader gives a form, are taken as tight rows of `element`."""
    buffer, field = split_buffer_name(name, layouts, where)
    layout = layouts[buffer]
    leaf = layout.field(field, attribute)
    if leaf is None and (field or layout.packing or layout.users):
        raise BindingError(f'{where}: "{buffer}" has no field "{field or attribute}". Name one as "buffer.field".')
    if leaf and leaf.dtype != "float32" and not leaf.untyped:
        raise BindingError(f'{where}: "{name}" holds {leaf.dtype}, and rays need float32.')
    if leaf and (len(leaf.shape), *leaf.strides[:1]) != (1, 4):
        shape, strides = (
            (leaf.shape, leaf.strides) if len(leaf.shape) > leaf.rank else ((1, *leaf.shape), (0, *leaf.strides))
        )
        return Floats(buffer, leaf.offset // 4, shape, tuple(stride // 4 for stride in strides))
    size, row = leaf.shape[0] if leaf else layout.nbytes // 4, np.empty(element, np.uint8)
    return Floats(buffer, leaf.offset // 4 if leaf else 0, (size // row.size, *element), (row.size, *row.strides))
