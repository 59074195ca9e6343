"""The vertex and index buffers of a draw, from a mesh's arrays or from graph buffers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rendergraph.binding.bound import Geometry
from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.geometry import check_shape, split_buffer_name
from rendergraph.core.accesses import Role
from rendergraph.core.errors import BindingError
from rendergraph.core.views import View
from rendergraph.engine.recording.fallbacks import widened
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.mesh import shape_of
from rendergraph.spirv import Leaf, Variable
from rendergraph.vk.api import Raw, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.pipelines import VertexInput

_ENCODINGS = {"float": {"f": "SFLOAT", "u": "UNORM"}, "int": {"i": "SINT"}, "uint": {"u": "UINT"}}


class Streams(NamedTuple):
    inputs: tuple[VertexInput, ...] = ()
    vertices: tuple[list[Raw], list[int]] | None = None
    indices: tuple[Raw, int, int] | None = None
    available: int | None = None  # indices or vertices, where a graph buffer decides it
    needs: tuple[object, ...] = ()
    instances: int | None = None  # the rows of the per-instance attributes
    first_vertex: int = 0  # what a draw must add to its own, to find its mesh in a page
    first_index: int = 0


def streams_of(geometry: Geometry, shaders: PassShaders, can_shift: bool, where: str) -> Streams:
    mesh, graph, assets, find = geometry.meshes[0], shaders.context.graph, shaders.context.device.assets, shaders.buffer
    residents, first_vertex = assets.vertices(geometry, can_shift, where), 0
    inputs, buffers, offsets, counts, instances = [], [], [], [], []
    needs: list[object] = []
    for index, (variable, attribute) in enumerate(zip(geometry.inputs, geometry.attributes[0], strict=True)):
        value, per_instance = mesh.attributes[attribute], attribute in shape_of(mesh).per_instance
        if isinstance(value, str):
            name, field = split_buffer_name(value, graph.buffers, where)
            buffer, layout = find(View(name), Role.VERTEX)
            leaf = _vertex_field(layout, field, attribute, variable, f'{where}: buffer "{name}"')
            if not shaders.gpu.adapter.reads_vertices(_format(leaf, variable, where), leaf.strides[0]):
                is_fraction = variable.scalar == "float" and leaf.dtype == "uint8"
                buffer, leaf = widened(shaders, buffer, leaf, is_fraction, where)
        else:
            needs.append(resident := residents[index])
            components = variable.components if geometry.merged or variable.part else (*value.shape, 1)[1]
            first_vertex = resident.run.first if resident.run else 0
            offset = resident.offset - 4 * components * first_vertex  # that of the whole plane
            buffer, leaf = resident.target, _tight(variable, components, len(value), offset)
        if per_instance:
            instances.append(leaf.shape[0])
        elif isinstance(value, str):
            counts.append(leaf.shape[0])
        inputs.append(VertexInput(variable.location, _format(leaf, variable, where), leaf.strides[0], per_instance))
        buffers.append(buffer.raw)
        offsets.append(leaf.offset)

    indices, available, first_index = None, min(counts, default=None), 0
    if isinstance(mesh.indices, str):
        name, field = split_buffer_name(mesh.indices, graph.buffers, where)
        buffer, layout = find(View(name), Role.INDEX)
        indices, available = _graph_indices(buffer, layout, field, f'{where}: buffer "{name}"')
    elif mesh.indices is not None or geometry.merged:
        if available is not None and shape_of(mesh).indices.highest >= available:
            raise BindingError(
                f"{where}: index {shape_of(mesh).indices.highest} is past the buffer's {available} vertices."
            )
        needs.append(resident := assets.indices(geometry, can_shift, where))
        first_index = resident.run.first if resident.run else 0
        indices, available = (resident.target.raw, 0, vk.INDEX_TYPE_UINT32), None
    vertices = (buffers, offsets) if buffers else None
    rows = min(instances, default=None)
    return Streams(tuple(inputs), vertices, indices, available, tuple(needs), rows, first_vertex, first_index)


def _tight(variable: Variable, components: int, count: int, offset: int = 0) -> Leaf:
    return Leaf((), variable.scalar + "32", offset, (count, components), (4 * components, 4), 1, ())


def _vertex_field(layout: BufferLayout, field: str | None, attribute: str, variable: Variable, where: str) -> Leaf:
    leaf = layout.field(field, attribute)
    if leaf is None and (field or layout.packing or layout.users):
        raise BindingError(f'{where} has no field "{field or attribute}". Name the right one as "buffer.field".')
    if variable.part:
        leaf = _part_of(leaf, variable, where)
    if leaf is None:
        return _tight(variable, variable.components, layout.nbytes // (4 * variable.components))
    size = np.dtype(leaf.dtype).itemsize
    if len(leaf.shape) == 1 and leaf.strides[0] == size and not variable.part:  # a flat array of numbers
        shape, strides = (leaf.shape[0] // variable.components, variable.components), (size * variable.components, size)
        return Leaf((), leaf.dtype, leaf.offset, shape, strides, 1, ())
    if not 1 <= len(leaf.shape) <= 2 or (*leaf.shape, 1)[1] > 4 or (*leaf.strides, size)[1] != size:
        raise BindingError(f'{where} gives "{attribute}" the shape {leaf.shape}, not (vertices, 1 to 4).')
    return leaf


def _part_of(leaf: Leaf | None, variable: Variable, where: str) -> Leaf:
    """One vector of each of a buffer's matrices or arrays."""
    if leaf is None:
        raise BindingError(f'{where} has only bytes, and "{variable.name}" needs a shape. Declare it with an array.')
    check_shape(leaf.shape[1:], variable, f"the shape {leaf.shape}", where)
    axes = list(zip((None, *variable.part), leaf.shape, leaf.strides, strict=True))
    _, shape, strides = zip(*(axis for axis in axes if axis[0] is None), strict=True)
    offset = leaf.offset + sum(at * stride for at, _, stride in axes if at)
    return replace(leaf, offset=offset, shape=shape, strides=strides)


def _format(leaf: Leaf, variable: Variable, where: str) -> int:
    dtype, components = np.dtype(leaf.dtype), (*leaf.shape, 1)[1]
    encoding = _ENCODINGS[variable.scalar].get(dtype.kind)
    if not encoding or dtype.itemsize > 4 or (encoding == "UNORM" and dtype.itemsize > 1):
        raise BindingError(
            f'{where}: the vertex input "{variable.name}" is {variable.scalar}, but its buffer has {dtype}.'
        )
    return int(getattr(vk, f"FORMAT_{''.join(f'{c}{8 * dtype.itemsize}' for c in 'RGBA'[:components])}_{encoding}"))


def _graph_indices(
    buffer: Buffer, layout: BufferLayout, field: str | None, where: str
) -> tuple[tuple[Raw, int, int], int]:
    leaf = layout.field(field, "indices")
    if leaf is None and not field and not layout.packing:
        return (buffer.raw, 0, vk.INDEX_TYPE_UINT32), layout.nbytes // 4
    tight = leaf and np.empty(leaf.shape, leaf.dtype).strides == leaf.strides
    if not leaf or not tight or leaf.dtype not in ("uint16", "uint32", "int32"):
        raise BindingError(f"{where} must hold indices as a tight array of uint16 or uint32.")
    kind = vk.INDEX_TYPE_UINT16 if leaf.dtype == "uint16" else vk.INDEX_TYPE_UINT32
    return (buffer.raw, leaf.offset, kind), int(np.prod(leaf.shape))
