"""The draws of a render pass, each with all of its state."""

from functools import cached_property
from typing import Any

from rendergraph.binding.bound import Batch, BoundDraw
from rendergraph.binding.geometry import check_restarts, checked_range
from rendergraph.core.errors import DeviceError, GraphError
from rendergraph.core.views import View
from rendergraph.engine.recording.counts import counted_draw
from rendergraph.engine.recording.fallbacks import limited
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.engine.recording.streams import Streams, streams_of
from rendergraph.graph.addresses import ManyAddress
from rendergraph.vk import lavapipe
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.mesh_limits import check_mesh_draw
from rendergraph.vk.pipelines import DevicePipeline
from rendergraph.vk.rendering import Call, Targets

_INDIRECT = {  # the function for each kind of command, and a command's bytes
    "vertices": ("vkCmdDrawIndirect{}", 16),
    "indices": ("vkCmdDrawIndexedIndirect{}", 20),
    "groups": ("vkCmdDrawMeshTasksIndirect{}EXT", 12),
}


class DrawCalls:
    def __init__(self, shaders: PassShaders, targets: Targets) -> None:
        self._shaders, self._context, self._bound, self._gpu = shaders, shaders.context, shaders.bound, shaders.gpu
        self._formats, self._size = targets.formats, targets.first.extent[:2]
        self._layers = targets.first.part.layers
        self._colors = {at: each.region.image for at, each in enumerate(targets.colors) if each}
        self._setups: dict[tuple[int, int | None, bool], tuple[DevicePipeline, Streams]] = {}
        self._areas: dict[object, Any] = {}

    def call(self, draw: BoundDraw) -> Call | None:
        """None where nothing would be drawn."""
        batch = self._bound.batches[draw.batch]
        if batch.program.meshes:
            self._check_mesh_draw(draw, batch)  # before the driver sees its pipeline
        can_shift = not (draw.indirect or batch.program.numbers_vertices)
        if (key := (draw.batch, draw.geometry, can_shift)) not in self._setups:
            self._setups[key] = self._set_up(draw, batch, can_shift)
        pipeline, streams = self._setups[key]
        area = self._area(draw, batch.where)
        function, arguments = self._draw(draw, streams, batch.where)
        if not (function and area):
            return None
        textures = self._shaders.own_textures(batch, draw) if draw.textures else {}
        sets, offsets = self._shaders.descriptors(draw.batch, draw.number, pipeline, textures)
        needs = self._shaders.needs, textures
        return Call(pipeline, sets, offsets, function, arguments, streams.vertices, streams.indices, area, needs)

    def _set_up(self, draw: BoundDraw, batch: Batch, can_shift: bool) -> tuple[DevicePipeline, Streams]:
        streams, shaders = Streams(), self._shaders
        if draw.geometry is not None:
            geometry = self._bound.geometries[draw.geometry]
            check_restarts(geometry.meshes, batch.state, batch.where)
            streams = streams_of(geometry, shaders, can_shift, batch.where)
            shaders.needs.append(streams)
        for location, image in self._colors.items():
            blends = batch.state and batch.state.blend_at(location) and image.format.scalar == "float"
            if blends and not image.stored.can("COLOR_ATTACHMENT_BLEND"):
                raise DeviceError(
                    f'{batch.where}: {self._gpu.adapter.info.name} lacks blending of "{image.format.name}", so it '
                    f'cannot blend into {image.name}. Declare it as "rgba16f".'
                )
        return shaders.pipeline(batch, self._formats, streams.inputs), streams

    def _area(self, draw: BoundDraw, where: str) -> Any:
        """None where nothing can be drawn."""
        key = draw.viewport, draw.scissor, draw.stencil_ref
        if key not in self._areas:
            whole = (0, 0, *self._size)
            viewport = draw.viewport.within(self._size) if draw.viewport else whole
            x, y, width, height = draw.scissor.within(self._size) if draw.scissor else whole
            left, right = (min(max(round(edge), 0), self._size[0]) for edge in (x, x + width))
            top, bottom = (min(max(round(edge), 0), self._size[1]) for edge in (y, y + height))
            reach = max(*map(abs, viewport), viewport[0] + viewport[2], viewport[1] + viewport[3])
            self._gpu.within(
                round(reach), min(self._gpu.limits.maxViewportDimensions), f"{where}: the viewport's reach"
            )
            scissor = (left, top), (right - left, bottom - top)
            self._areas[key] = (viewport, scissor, draw.stencil_ref) if min(*viewport[2:], *scissor[1]) > 0 else None
        return self._areas[key]

    def _draw(self, draw: BoundDraw, streams: Streams, where: str) -> tuple[str, tuple[Any, ...]]:
        if objects := self._context.value_buffers.objects.get(ManyAddress(self._bound.owner, draw.number)):
            self._shaders.needs.append(objects.buffer)
            return objects.call(self._shaders.slot)
        if draw.groups:
            return "vkCmdDrawMeshTasksEXT" if all(draw.groups) else "", draw.groups
        meshes = self._bound.batches[draw.batch].program.meshes
        kind = "groups" if meshes else "indices" if streams.indices else "vertices"
        if draw.indirect:
            return self._indirect_draw(draw, draw.indirect, kind, where)
        count = draw.count
        assert not isinstance(count, View)
        if streams.available is not None:
            count = checked_range(draw.first, count, streams.available, "elements of its buffer", where)
        if count is None:
            raise GraphError(f"{where}: the shader reads none of the mesh's buffers, so the draw needs count=.")
        if streams.instances is not None and isinstance(draw.instances, int) and draw.instances > streams.instances:
            raise GraphError(
                f"{where}: instances={draw.instances}, but the per_instance attributes have {streams.instances} rows."
            )
        if not count or not draw.instances:
            return "", ()
        shift = streams.first_vertex
        first = draw.first + (streams.first_index if streams.indices else shift)
        base = draw.base_vertex + shift if streams.indices else 0
        if isinstance(draw.instances, View):
            words = count, 0, first, base  # which is 0 without indices, as the first instance must be
            command = counted_draw(self._shaders, draw.instances, words, streams.instances, where)
            return self._commands_of(command, kind, 0, 1)
        if streams.indices:
            return "vkCmdDrawIndexed", (count, draw.instances, first, base, 0)
        return "vkCmdDraw", (count, draw.instances, first, 0)

    def _check_mesh_draw(self, draw: BoundDraw, batch: Batch) -> None:
        if self._bound.statistics:
            raise GraphError(f"{batch.where}: statistics=True cannot count a mesh stage. Draw it in a pass of its own.")
        check_mesh_draw(self._gpu, batch.program, draw.groups, self._layers, self._bound.multiview, batch.where)

    def _indirect_draw(self, draw: BoundDraw, view: View, kind: str, where: str) -> tuple[str, tuple[Any, ...]]:
        buffer = self._shaders.arguments(view, where)
        function, stride = _INDIRECT[kind]
        wanted = None if isinstance(draw.count, View) else draw.count
        count = checked_range(draw.first, wanted, buffer.nbytes // stride, f"commands of {stride} bytes", where)
        if buffer.nbytes < stride:
            raise GraphError(f"{where}: {view} has {buffer.nbytes} bytes, and a draw command needs {stride}.")
        if count > 1:
            self._gpu.require("multiDrawIndirect", where)
            self._gpu.within(count, self._gpu.limits.maxDrawIndirectCount, f"{where}: the number of indirect commands")
        if not isinstance(draw.count, View):
            return self._commands_of(buffer, kind, draw.first, count)
        counter = self._shaders.arguments(draw.count, where)
        if "drawIndirectCount" not in self._gpu.adapter.features:
            span = range(draw.first, draw.first + count)
            return self._commands_of(limited(self._shaders, buffer, span, stride, counter, where), kind, 0, count)
        return function.format("Count"), (buffer.raw, draw.first * stride, counter.raw, 0, count, stride)

    def _commands_of(self, buffer: Buffer, kind: str, first: int, count: int) -> tuple[str, tuple[Any, ...]]:
        function, stride = _INDIRECT[kind]
        if limit := self._no_limit:
            return function.format("Count"), (buffer.raw, first * stride, limit.raw, 0, count, stride)
        return function.format(""), (buffer.raw, first * stride, count, stride)

    @cached_property
    def _no_limit(self) -> Buffer | None:
        """A count for indirect draws that have none, where the driver needs one."""
        gpu = self._gpu
        if not lavapipe.keeps_draw_count(gpu):
            return None
        buffer = Buffer(gpu, 4, "no limit on indirect draws").allocate(self._context.device.allocator, "values")
        buffer.mapped().view("u4")[0] = gpu.limits.maxDrawIndirectCount
        self._shaders.needs.append(buffer)
        return buffer
