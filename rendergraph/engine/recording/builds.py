"""The steps that build an acceleration structure inside a frame.

Shaders first gather what a build reads. They take any layout, and let no NaN or singular matrix reach the driver.
"""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from rendergraph.binding.structures import BoundStructure, Floats
from rendergraph.core.bundled import ROOT
from rendergraph.core.rounding import ceil_div
from rendergraph.core.structures import TRIANGLE_BYTES, first_corner
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.structures.resources import GraphStructure
from rendergraph.planner.model import Step, Use
from rendergraph.spirv import Program, Recipe, Source
from rendergraph.spirv.programs import build
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.pipelines import PipelineKey
from rendergraph.vk.rendering import Call, record_calls
from rendergraph.vk.structures import TreeBuild, record_builds

_GROUP, _MOST_GROUPS = 64, 65_535  # beyond these, each thread takes several items
_ROW_BYTES = 256  # of one dispatch's values: the largest alignment that a device may ask for

_Range = tuple[Any, int, int]
_Dispatch = tuple[str, int, dict[str, _Range], tuple[int, ...]]  # shader, items, buffers, values


@cache
def _program(name: str) -> Program:
    return build([Recipe(compute=Source(ROOT / "shaders" / "builtin" / "structures" / f"{name}.comp", None, "glsl"))])[
        0
    ]


def _parts(step: Step, context: RecordingContext) -> tuple[BoundStructure, GraphStructure]:
    resource = context.physical[step.uses[0].resource]
    assert isinstance(resource, GraphStructure)
    return context.graph.structures[resource.spec.name], resource


def _buffer(use: Use, context: RecordingContext) -> Buffer:
    buffer = context.physical[use.resource].held
    assert isinstance(buffer, Buffer)
    return buffer


def _whole(buffer: Buffer) -> _Range:
    buffer.gpu.within(buffer.nbytes, buffer.gpu.limits.maxStorageBufferRange, f"The size in bytes of {buffer.name}")
    return buffer.raw, 0, buffer.nbytes


def record_gather(commands: Commands, step: Step, context: RecordingContext, slot: int) -> object:
    """Returns what must outlive the commands."""
    bound, resource = _parts(step, context)
    given, device = resource.feed.input(context.device, bound, slot), context.device
    sources = {use.view.name: _whole(_buffer(use, context)) for use in step.uses if use.view}
    own = given.buffer.raw, given.table_bytes, given.buffer.nbytes - given.table_bytes
    buffers = {
        "Table": (given.buffer.raw, 0, given.table_bytes),
        "Source": sources[bound.transforms.buffer] if bound.transforms else own,
        "Corners": (resource.held.raw, 0, 4 * bound.spec.objects),
        "Target": _whole(_buffer(step.uses[1], context)),
    }
    dispatches: list[_Dispatch] = [("objects", bound.spec.objects, buffers, ())]
    dispatches += _attribute_dispatches(bound, resource, sources)
    if bound.spec.written:
        dispatches += _triangle_dispatches(bound, resource, sources, _whole(_buffer(step.uses[2], context)))

    values = Buffer(device.gpu, _ROW_BYTES * len(dispatches), bound.label).allocate(device.allocator, "values")
    rows, sets = values.mapped().view(np.uint32).reshape(len(dispatches), -1), DescriptorSets(device.gpu, bound.label)
    calls = []
    for row, (shader, count, buffers, numbers) in enumerate(dispatches):
        program, rows[row, : len(numbers)] = _program(shader), numbers
        pipeline = device.pipelines.get(PipelineKey(program, ()), bound.label)
        ranges = buffers | {"Values": (values.raw, row * _ROW_BYTES, _ROW_BYTES)}
        descriptors = sets.get(pipeline.layout, tuple((ranges[each.name],) for each in program.resources))
        calls.append(
            Call(pipeline, descriptors, [], "vkCmdDispatch", (min(ceil_div(count, _GROUP), _MOST_GROUPS), 1, 1))
        )
    record_calls(commands, calls)
    return given, values, sets, calls


def _layout(array: Floats) -> tuple[int, ...]:
    return array.offset, array.strides[0], (*array.strides, 0)[1], (*array.shape, 1)[1]


def _attribute_dispatches(
    bound: BoundStructure, resource: GraphStructure, sources: dict[str, _Range]
) -> Iterator[_Dispatch]:
    for mesh in (mesh for mesh in bound.meshes if mesh.triangles):
        for table, array in zip(resource.attributes.values(), mesh.attributes, strict=True):
            if isinstance(array, Floats):
                buffers = {"Source": sources[array.buffer], "Target": _whole(table)}
                yield "attribute", mesh.vertices, buffers, (*_layout(array), mesh.vertices, mesh.first_vertex)


def _triangle_dispatches(
    bound: BoundStructure, resource: GraphStructure, sources: dict[str, _Range], target: _Range
) -> Iterator[_Dispatch]:
    first, start = 0, first_corner(bound.spec.objects)
    corners = resource.held.raw, 4 * start, 4 * bound.spec.corners
    for mesh in bound.meshes:
        if mesh.position and mesh.triangles:
            buffers = {"Source": sources[mesh.position.buffer], "Corners": corners, "Target": target}
            numbers = *_layout(mesh.position), mesh.triangles, mesh.first_vertex, mesh.first_corner - start, first
            yield "triangles", mesh.triangles, buffers, numbers
            first += mesh.triangles


def record_build(commands: Commands, step: Step, context: RecordingContext) -> None:
    _, resource = _parts(step, context)
    data, scratch = (_buffer(use, context).address for use in step.uses[1:])
    if step.kind == "build":
        builds = [TreeBuild(resource.top, data)]
    else:
        firsts = accumulate(resource.spec.written, initial=0)
        builds = [
            TreeBuild(tree, data + TRIANGLE_BYTES * at) for tree, at in zip(resource.bottoms, firsts, strict=False)
        ]
    record_builds(commands, builds, scratch)
