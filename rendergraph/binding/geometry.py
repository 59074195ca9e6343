"""Matches meshes to vertex inputs, and checks a draw's ranges, which Vulkan leaves undefined."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from rendergraph.binding.bound import BoundDraw, Geometry
from rendergraph.binding.lookups import Lookups
from rendergraph.core.accesses import Access, Role
from rendergraph.core.checks import Array, describe, is_whole
from rendergraph.core.errors import BindingError, GraphError, quoted, suggestion
from rendergraph.core.state import PipelineState
from rendergraph.core.views import View, as_view
from rendergraph.graph.arrays import convert
from rendergraph.graph.draws import DrawCall
from rendergraph.graph.mesh import RESTART, IndexRange, Mesh, shape_of
from rendergraph.spirv import Program, Variable


def plain_name(name: str) -> str:
    return name.rpartition(".")[2].lower().removeprefix("in_")


def _attribute_for(variable: Variable, mesh: Mesh, label: str, where: str) -> str:
    known = {plain_name(name): name for name in mesh.attributes}
    semantic = variable.semantic.lower()
    for name in (plain_name(variable.name), semantic, semantic.removesuffix("0"), semantic + "0"):
        if name in known:
            return known[name]
    wanted = f'"{plain_name(variable.name)}"' + (f" ({variable.semantic})" if semantic else "")
    raise BindingError(
        f"{where}: {label} reads the vertex input {wanted}, which the mesh lacks. It has: "
        f"{quoted(mesh.attributes) or 'nothing'}. Give it Mesh({plain_name(variable.name)}=...)."
    )


def bind_geometry(program: Program, meshes: tuple[Mesh, ...], merged: bool, where: str) -> Geometry:
    attributes = tuple(
        tuple(_attribute_for(variable, mesh, program.label, where) for variable in program.inputs) for mesh in meshes
    )
    geometry = Geometry(meshes, program.inputs, attributes, merged)
    if merged and any(isinstance(part, str) for part, _ in parts_of(geometry)):
        raise GraphError(f"{where}: draw_many needs meshes of arrays. For graph buffers, use draw(indirect=...).")
    if merged and any(
        shape_of(m).per_instance.intersection(names) for m, names in zip(meshes, attributes, strict=True)
    ):
        raise GraphError(
            f"{where}: draw_many takes no per_instance attributes. Bind an array for the instance to index."
        )
    return geometry


def check_restarts(meshes: tuple[Mesh, ...], state: PipelineState | None, where: str) -> None:
    if not (state and state.primitive_restart):
        for indices in (shape_of(mesh).indices for mesh in meshes):
            if isinstance(indices, IndexRange) and indices.restarts:
                raise GraphError(
                    f"{where}: the mesh has the restart index, which is out of range for this pipeline. "
                    "Draw it as a strip with Pipeline(primitive_restart=True)."
                )


def check_shape(shape: tuple[int, ...], variable: Variable, got: str, where: str) -> None:
    """`shape` is that of one row."""
    if not variable.shape:
        fits, wanted = len(shape) <= 1 and math.prod(shape) <= 4, "1 to 4 numbers"
    else:
        axes = zip(shape, variable.shape, variable.part, strict=False)
        fits = len(shape) == len(variable.shape) and all(n == size if size else n > (at or 0) for n, size, at in axes)
        wanted = f"shape ({', '.join(str(size or 'n') for size in variable.shape)})"
    if not fits:
        raise BindingError(f'{where}: the vertex input "{variable.name}" needs rows of {wanted}, and got {got}.')


def vertex_data(array: Array, variable: Variable, where: str) -> Array:
    """An attribute as (vertices, components) of the 32-bit type that the shader reads."""
    if not array.size and variable.part:
        return np.empty((0, variable.components), variable.scalar + "32")
    check_shape(array.shape[1:], variable, describe(array), where)
    if variable.part:
        index = slice(None), *(slice(None) if at is None else at for at in variable.part)
        array = np.ascontiguousarray(array[index])
    if array.ndim == 1 and variable.components > 1 and array.size:
        raise BindingError(
            f'{where}: the vertex input "{variable.name}" has {variable.components} components, and got a flat '
            f"{describe(array)}. Give it a row for each vertex, with reshape(-1, n)."
        )
    try:
        return convert(array, variable.scalar + "32").reshape(len(array), *array.shape[1:] or (1,))
    except ValueError as error:
        raise BindingError(
            f'{where}: the vertex input "{variable.name}" is {variable.scalar}, and got {describe(array)}: {error}.'
        ) from None


def split_buffer_name(name: str, buffers: Collection[str], where: str) -> tuple[str, str | None]:
    """The buffer and the field in "buffer" or "buffer.field"."""
    buffer, _, field = name.rpartition(".")
    if name in buffers or buffer in buffers:
        return (name, None) if name in buffers else (buffer, field)
    raise GraphError(f'{where}: the graph has no buffer "{name}". {suggestion(name, buffers)}')


def parts_of(geometry: Geometry) -> Iterator[tuple[Array | str | None, Role]]:
    for mesh, names in zip(geometry.meshes, geometry.attributes, strict=True):
        yield mesh.indices, Role.INDEX
        yield from ((mesh.attributes[name], Role.VERTEX) for name in names)


def geometry_accesses(geometry: Geometry, graph: Lookups, where: str) -> Iterator[Access]:
    for part, role in parts_of(geometry):
        if isinstance(part, str):
            yield Access(View(split_buffer_name(part, graph.buffers, where)[0]), role)


def buffer_view(value: Any, graph: Lookups, where: str) -> View:
    view = as_view(value, where)
    if view.name not in graph.buffers:
        raise GraphError(f"{where}: the graph has no buffer {view}. {suggestion(view.name, graph.buffers)}")
    return view


def bind_draw(number: int, batch: int, geometry: int | None, call: DrawCall, graph: Lookups, where: str) -> BoundDraw:
    if call.groups is not None:
        raise GraphError(f"{where}: the pipeline has no mesh stage, which groups= is for. Give a Mesh, or count=.")
    counter = as_view(call.instances, where) if isinstance(call.instances, str | View) else None
    if counter and call.indirect is None:
        plain = bind_draw(number, batch, geometry, call._replace(instances=0), graph, where)
        return plain._replace(instances=counter)
    for name, least, most in (
        ("first", 0, 2**31 - 1),
        ("base_vertex", -(2**31), 2**31 - 1),
        ("instances", 0, 2**31 - 1),
        ("stencil_ref", 0, 255),
    ):
        if not is_whole(getattr(call, name), least, most):
            raise GraphError(f"{where}: {name}= needs a whole number from {least} to {most}: {getattr(call, name)!r}.")
    indirect = None if call.indirect is None else buffer_view(call.indirect, graph, where)
    count = call.count
    if indirect and isinstance(count, str | View):
        count = buffer_view(count, graph, where)
    elif count is not None and not is_whole(count):
        raise GraphError(f"{where}: count= needs a whole number that is not negative, not {count!r}.")
    elif not indirect:
        count = _checked_count(call, where)
    if indirect and (call.instances != 1 or call.base_vertex):
        raise GraphError(f"{where}: with indirect=, instances and base_vertex come from the buffer. Leave them out.")
    numbers = int(call.first), int(call.base_vertex), int(call.instances), indirect, int(call.stencil_ref)
    return BoundDraw(number, batch, geometry, count, *numbers, call.viewport, call.scissor)


def _checked_count(call: DrawCall, where: str) -> int | None:
    mesh: Mesh | None = call.mesh
    indices, vertices = (mesh.indices, shape_of(mesh).vertex_count) if mesh else (None, None)
    if indices is None and call.base_vertex:
        raise GraphError(f"{where}: base_vertex= is added to indices, and there are none. Use first=.")
    if call.count is None and not (
        mesh and (mesh.attributes.keys() - shape_of(mesh).per_instance or indices is not None)
    ):
        raise GraphError(f"{where}: a draw without a mesh of vertices needs count=, the number of vertices.")
    available = vertices if indices is None else None if isinstance(indices, str) else len(indices)
    if available is None:
        return None if call.count is None else int(call.count)
    count = checked_range(call.first, call.count, available, "vertices" if indices is None else "indices", where)
    if call.base_vertex and count and isinstance(indices, np.ndarray) and vertices is not None:
        used = indices[call.first : call.first + count]
        used = used[used != RESTART]
        low, high = int(used.min(initial=RESTART)) + call.base_vertex, int(used.max(initial=0)) + call.base_vertex
        if used.size and (low < 0 or high >= vertices):
            raise GraphError(f"{where}: with base_vertex=, it uses vertices {low} to {high} of a mesh of {vertices}.")
    return count


def checked_range(first: int, count: int | None, available: int, unit: str, where: str) -> int:
    count = max(available - first, 0) if count is None else int(count)
    if first + count > available:
        raise GraphError(f"{where}: first={first} and count={count} run past the {available} {unit} that there are.")
    return count
