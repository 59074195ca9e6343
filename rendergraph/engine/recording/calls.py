"""Turns a bound pass into the draws or the dispatch of one slot, with real pipelines, descriptors and buffers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rendergraph.binding.bound import Batch, BoundDraw, BoundPass, Builtin, Values
from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.geometry import checked_range
from rendergraph.core.accesses import Role
from rendergraph.core.checks import Size
from rendergraph.core.errors import DeviceError, GraphError
from rendergraph.core.rounding import ceil_div
from rendergraph.core.state import Sampler
from rendergraph.core.synchronisation import Layout
from rendergraph.core.views import View
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.recording.streams import Streams, streams_of
from rendergraph.engine.resources import DeviceResource
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.graph.texture import Texture
from rendergraph.graph.values import Ref
from rendergraph.planner.model import Step, Use
from rendergraph.spirv import ShaderResource
from rendergraph.vk import lavapipe
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Region
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.pipelines import DevicePipeline, PipelineKey
from rendergraph.vk.rendering import Call, Targets

Elements = tuple[tuple[Any, ...], ...]


@dataclass(frozen=True)
class RecordingContext:
    """All that recording one plan draws on."""

    context: DeviceContext
    value_buffers: ValueBuffers
    passes: Mapping[str, BoundPass]
    layouts: Mapping[str, BufferLayout]
    physical: Mapping[str, DeviceResource]


def region_of(use: Use, physical: Mapping[str, DeviceResource]) -> Region | Buffer:
    return physical[use.resource].region(use)


def image_region_of(use: Use, physical: Mapping[str, DeviceResource]) -> Region:
    region = region_of(use, physical)
    assert isinstance(region, Region)
    return region


class CallBuilder:
    def __init__(self, context: RecordingContext, step: Step, targets: Targets | None, slot: int) -> None:
        self._context, self._bound, self._slot, self._gpu = (
            context,
            context.passes[step.name],
            slot,
            context.context.gpu,
        )
        self._uses = {(use.view, use.role, use.resolved): use for use in step.uses}
        self._formats = targets.formats if targets else None
        self._colors = {at: each.region.image for at, each in enumerate(targets.colors) if each} if targets else {}
        self._size: Size | None = targets.first.extent[:2] if targets else None
        self._sets = DescriptorSets(self._gpu, f'pass "{step.name}"')
        self._fixed: dict[int, list[Elements]] = {}
        self._setups: dict[tuple[int, int | None], tuple[DevicePipeline, Streams]] = {}
        self._areas: dict[object, Any] = {}
        self.needs: list[object] = [self._sets, self._setups, self._bound]

    def calls(self) -> Iterator[Call]:
        for draw in self._bound.draws:
            batch = self._bound.batches[draw.batch]
            pipeline, streams = self._setups.get((draw.batch, draw.geometry)) or self._set_up(draw, batch)
            area = self._area(draw, batch.where) if self._size else None
            if self._size is None:
                function, arguments = self._dispatch(draw, batch)
            else:
                function, arguments = self._draw(draw, streams, batch.where)
            if function and (area or not self._size):
                descriptors = self._descriptors(draw, batch, pipeline)
                yield Call(pipeline, *descriptors, function, arguments, streams.vertices, streams.indices, area)

    def _buffer(self, view: View, role: Role) -> tuple[Buffer, BufferLayout]:
        buffer = self._context.physical[self._uses[view, role, False].resource].held
        assert isinstance(buffer, Buffer)
        return buffer, self._context.layouts[view.name]

    def _set_up(self, draw: BoundDraw, batch: Batch) -> tuple[DevicePipeline, Streams]:
        streams, context, graph = Streams(), self._context.context, self._bound.owner._graph
        if draw.geometry is not None:
            streams = streams_of(
                self._bound.geometries[draw.geometry], graph, context.assets, self._buffer, batch.where
            )
        for location, image in self._colors.items():
            blends = batch.state and batch.state.blend_at(location) and image.format.scalar == "float"
            if blends and not image.stored.can("COLOR_ATTACHMENT_BLEND"):
                raise DeviceError(f'{batch.where}: the device cannot blend into {image.name}. Declare it as "rgba16f".')
        formats = []
        for resource, refs in batch.pairs():
            if resource.kind == "image" and isinstance(refs, tuple):
                numbers = {
                    graph._images[ref.target.name].format.storage for ref in refs if isinstance(ref.target, View)
                }
                if len(numbers) > 1:
                    raise GraphError(f'{batch.where}: the storage images of "{resource.name}" need the same format.')
                formats.append((resource.binding, numbers.pop()))
        key = PipelineKey(batch.program, tuple(formats), batch.state, self._formats, streams.inputs)
        setup = self._setups[draw.batch, draw.geometry] = context.pipelines.get(key, batch.where), streams
        return setup

    def _descriptors(self, draw: BoundDraw, batch: Batch, pipeline: DevicePipeline) -> tuple[Any, list[int]]:
        if draw.batch not in self._fixed:
            self._fixed[draw.batch] = [self._elements(batch, *pair) for pair in batch.pairs()]
        contents, offsets = self._fixed[draw.batch].copy(), []
        for binding, values in enumerate(batch.bindings):
            offset = 0
            if isinstance(values, Values):
                group = self._context.value_buffers.places[self._bound.spec.name, draw.batch, binding]
                offset, nbytes = group.locate(values, draw.number, self._slot)
                contents[binding] = (
                    (group.table.buffer.raw, 0 if binding in pipeline.layout.dynamic else offset, nbytes),
                )
            if binding in pipeline.layout.dynamic:
                offsets.append(offset)
        return self._sets.get(pipeline.layout, tuple(contents)), offsets

    def _elements(self, batch: Batch, resource: ShaderResource, binding: object) -> Elements:
        if isinstance(binding, tuple):
            return tuple(self._picture(batch, resource, ref) for ref in binding)
        if not isinstance(binding, View) or not resource.block:
            return ()
        use = self._uses[binding, Role.UNIFORM if resource.kind == "uniform" else Role.STORAGE, False]
        return (self._context.physical[use.resource].descriptor(use, resource, batch.where),)

    def _picture(self, batch: Batch, resource: ShaderResource, ref: Ref) -> tuple[Any, ...]:
        samples = resource.kind in ("sampler", "combined")
        sampler = self._sampler(batch, resource, ref.sampler) if ref.sampler and samples else vk.NULL
        if ref.target is None:
            return sampler, vk.NULL, 0
        if isinstance(ref.target, View):
            use = self._use(resource, ref)
            return sampler, *self._context.physical[use.resource].descriptor(use, resource, batch.where)
        image, part, layout = self._region(resource, ref)
        return sampler, image.view(part, resource.dimension), layout

    def _region(self, resource: ShaderResource, ref: Ref) -> Region:
        if isinstance(ref.target, Texture):
            resident = self._context.context.assets.texture(ref.target, resource.scalar, resource.name)
            self.needs.append(resident)
            return Region(resident.target, resident.target.whole, Layout.READ_ONLY)
        return image_region_of(self._use(resource, ref), self._context.physical)

    def _use(self, resource: ShaderResource, ref: Ref) -> Use:
        assert isinstance(ref.target, View)
        role = Role.STORAGE if resource.kind == "image" else Role.SAMPLED
        return self._uses[ref.target, role, role is Role.SAMPLED and not resource.multisampled]

    def _sampler(self, batch: Batch, resource: ShaderResource, sampler: Sampler) -> Any:
        textures = [
            (r, refs) for r, refs in batch.pairs() if resource.binding in r.samplers and isinstance(refs, tuple)
        ]
        images = [self._region(texture, ref).image for texture, refs in textures for ref in refs]
        rough = [image for image in images if not image.stored.can("SAMPLED_IMAGE_FILTER_LINEAR")]
        if rough and sampler.filter == "linear" and not sampler.compare:
            only_depth = all(image.format.depth for image in rough)  # Vulkan leaves the filtering of depth optional
            if only_depth and rough == images:
                sampler = replace(sampler, filter="nearest", anisotropy=1)
            elif not (only_depth and lavapipe.drives(self._gpu)):  # Mesa 22 does it without saying so
                fix = 'Sample it with a Sampler("nearest") of its own.'
                raise DeviceError(f"{batch.where}: the device cannot filter {rough[0].name}. {fix}")
        made = self._context.context.assets.sampler(sampler, any(texture.scalar != "float" for texture, _ in textures))
        self.needs.append(made)
        return made.raw

    def _area(self, draw: BoundDraw, where: str) -> Any:
        """None where nothing can be drawn."""
        key = draw.viewport, draw.scissor, draw.stencil_ref
        if key not in self._areas:
            assert self._size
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
        if objects := self._context.value_buffers.objects.get((self._bound.owner, draw.number)):
            self.needs.append(objects.buffer)
            return objects.call(self._slot)
        if draw.indirect:
            return self._indirect_draw(draw, draw.indirect, streams.indices is not None, where)
        count = draw.count
        assert not isinstance(count, View)
        if streams.available is not None:
            count = checked_range(draw.first, count, streams.available, "elements of its buffer", where)
        if count is None:
            raise GraphError(f"{where}: the shader reads none of the mesh's buffers, so the draw needs count=.")
        if not count or not draw.instances:
            return "", ()
        if streams.indices:
            return "vkCmdDrawIndexed", (count, draw.instances, draw.first, draw.base_vertex, 0)
        return "vkCmdDraw", (count, draw.instances, draw.first, 0)

    def _indirect_draw(self, draw: BoundDraw, view: View, indexed: bool, where: str) -> tuple[str, tuple[Any, ...]]:
        buffer, layout = self._buffer(view, Role.INDIRECT)
        function, stride = ("vkCmdDrawIndexedIndirect", 20) if indexed else ("vkCmdDrawIndirect", 16)
        _check_arguments(view, layout, where)
        wanted = None if isinstance(draw.count, View) else draw.count
        count = checked_range(draw.first, wanted, buffer.nbytes // stride, f"commands of {stride} bytes", where)
        if buffer.nbytes < stride:
            raise GraphError(f"{where}: {view} has {buffer.nbytes} bytes, and a draw command needs {stride}.")
        if count > 1:
            self._gpu.require("multiDrawIndirect", where)
        if not isinstance(draw.count, View):
            if limit := self._no_limit:
                return function + "Count", (buffer.raw, draw.first * stride, limit.raw, 0, count, stride)
            return function, (buffer.raw, draw.first * stride, count, stride)
        self._gpu.require("drawIndirectCount", where)
        counter, layout = self._buffer(draw.count, Role.INDIRECT)
        _check_arguments(draw.count, layout, where)
        return function + "Count", (buffer.raw, draw.first * stride, counter.raw, 0, count, stride)

    @cached_property
    def _no_limit(self) -> Buffer | None:
        """A count for indirect draws that have none, where the driver needs one."""
        gpu = self._gpu
        if not lavapipe.keeps_draw_count(gpu):
            return None
        buffer = Buffer(gpu, 4, "no limit on indirect draws").allocate(self._context.context.allocator, "values")
        buffer.mapped().view("u4")[0] = gpu.limits.maxDrawIndirectCount
        self.needs.append(buffer)
        return buffer

    def _dispatch(self, draw: BoundDraw, batch: Batch) -> tuple[str, tuple[Any, ...]]:
        if draw.indirect:
            buffer, layout = self._buffer(draw.indirect, Role.INDIRECT)
            _check_arguments(draw.indirect, layout, batch.where)
            checked_range(0, 3, buffer.nbytes // 4, "counts of groups", batch.where)
            return "vkCmdDispatchIndirect", (buffer.raw, 0)
        threads = self._context.value_buffers.builtins(Builtin(self._bound.extent))
        groups = tuple(ceil_div(count, side) for count, side in zip(threads, batch.program.group_size, strict=True))
        for count, most in zip(groups, self._gpu.limits.maxComputeWorkGroupCount, strict=True):
            self._gpu.within(count, most, f"{batch.where}: the number of groups along an axis")
        return "vkCmdDispatch" if all(groups) else "", groups


def _check_arguments(view: View, layout: BufferLayout, where: str) -> None:
    if layout.packing and layout.packing.leaves[0].dtype not in ("uint32", "int32"):
        raise GraphError(f"{where}: {view} holds {layout.packing.leaves[0].dtype}. Indirect arguments are uint32.")
